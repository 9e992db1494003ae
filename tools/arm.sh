#!/usr/bin/env bash
# Builds the library for AArch64, and runs the language's tests under QEMU: LLVM then compiles
# kernels for NEON, and they must give the interpreter's bits. Arguments name the test files.
source "$(dirname "$0")/common.sh"

TRIPLE=aarch64-linux-gnu
SYSROOT=$DEPS/arm
LIBRARIES=$SYSROOT/usr/lib/$TRIPLE
BUILD=$BUILD-arm
LOCKSTEP_LLVM_VERSION=19

# The cross compiler has the C library's headers, so the -dev packages come without what they need.
unpack_libraries() (
    say "unpacking the system's libraries for arm64"
    enter_arm_apt "$SYSROOT/apt"
    arm_apt_get install -y --download-only --no-install-recommends \
        libllvm19 libsleef3 libhwloc15 libxxhash0 libcjson1 libcmocka0
    arm_apt_get download libsleef-dev libhwloc-dev libatomic-ops-dev libxxhash-dev libcjson-dev \
        libcmocka-dev
    find . -name '*.deb' -exec dpkg-deb --extract {} "$SYSROOT" \;
    rm -r "$SYSROOT/apt"
    touch "$SYSROOT/installed"
)

need_build_packages
need_packages "gcc-$TRIPLE" libc6-dev-arm64-cross qemu-user
[[ -e $SYSROOT/installed ]] || unpack_libraries

export PKG_CONFIG_SYSROOT_DIR=$SYSROOT PKG_CONFIG_LIBDIR=$LIBRARIES/pkgconfig
export CFLAGS="-isystem $SYSROOT/usr/include/$TRIPLE -isystem $SYSROOT/usr/include"
export LDFLAGS="-Wl,-rpath-link,$LIBRARIES:$SYSROOT/lib/$TRIPLE"
configure -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    "-DCMAKE_C_COMPILER=$TRIPLE-gcc" "-DCMAKE_FIND_ROOT_PATH=$SYSROOT" \
    -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY "-Dllvm_library=$LIBRARIES/libLLVM-19.so" \
    -DLOCKSTEP_COMMAND=OFF -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
build test_conformance
(($#)) || set -- tests/conformance/*.lk tests/errors/run_*.lk
printf '%s\0' "$@" | XDG_CACHE_HOME=$BUILD/cache xargs -0 -n 1 -P "$(nproc)" \
    qemu-aarch64 -cpu neoverse-n1 -L "$SYSROOT" "$BUILD/test_conformance"
