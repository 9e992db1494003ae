#!/usr/bin/env bash
# Installs the C library in each way that is offered, and runs a stencil from each. The build tree
# is deleted first, and the prefix is moved.
source "$(dirname "$0")/../../tools/common.sh"

need_build_packages
need_packages file libvulkan1 mesa-vulkan-drivers
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
PREFIX="$WORK/moved prefix"
CONSUMER=$ROOT/tests/install/consumer
export XDG_CACHE_HOME=$WORK/cache

quietly() {
    "$@" >"$WORK/log" 2>&1 || fail "$* failed:"$'\n'"$(cat "$WORK/log")"
}

# run_stencil PREFIX [OPTION]...
run_stencil() {
    local prefix=$1
    shift
    rm -f "$WORK/v.png"
    quietly "$prefix/bin/lockstep" run "$prefix/share/doc/lockstep/examples/gray_scott.lk" \
        n=64 steps=10 --out "v=$WORK/v.png" "$@"
    [[ $(file "$WORK/v.png") == *"PNG image data, 64 x 64"* ]] || fail "no picture from $prefix"
}

# run_consumer NAME CMAKE_OPTION
run_consumer() {
    quietly cmake -S "$CONSUMER" -B "$WORK/$1" -G Ninja "$2"
    quietly cmake --build "$WORK/$1"
    quietly "$WORK/$1/blur_c"
    quietly "$WORK/$1/blur_cpp"
}

# names_missing PACKAGE SETTING CMAKE_OPTION...: configuring with this setting must ask for it.
names_missing() {
    local output
    ! output=$(env "$2" "$(command -v cmake)" -B "$(mktemp -dp "$WORK")" "${@:3}" 2>&1) ||
        fail "configuring succeeded without $1"
    [[ $output == *"sudo apt-get install "*"$1"* ]] || fail "unhelpful message: $output"
}

check_missing_packages() {
    say "missing packages are named"
    (unset CC CMAKE_TOOLCHAIN_FILE && names_missing build-essential "PATH=$WORK" -S "$ROOT")
    names_missing libsleef-dev "PKG_CONFIG_LIBDIR=$WORK" -S "$ROOT"
    names_missing libhwloc-dev "PKG_CONFIG_LIBDIR=$WORK" -S "$CONSUMER" "-DLOCKSTEP_SOURCE=$ROOT"
    names_missing llvm-19-dev "PATH=$PATH" -S "$ROOT" -DLOCKSTEP_LLVM_CONFIG=false
}

build_and_install() {
    say "cmake --install and cpack"
    BUILD=$WORK/build
    configure -DCMAKE_BUILD_TYPE=Release -DLOCKSTEP_TESTS=OFF
    quietly cmake --build "$BUILD"
    quietly cmake --install "$BUILD" --prefix "$WORK/prefix"
    quietly cpack --config "$BUILD/CPackConfig.cmake" -B "$WORK/packages"
    rm -rf "$BUILD"
    mv "$WORK/prefix" "$PREFIX"
}

check_prefix() {
    say "the moved prefix"
    run_stencil "$PREFIX" --out "u=$WORK/u.nc"
    [[ $(file "$WORK/u.nc") == *"Hierarchical Data Format"* ]] || fail "no netCDF file from $PREFIX"
    if [[ -n $(find "$PREFIX" -name '*lockstep_webgpu.so') ]]; then
        run_stencil "$PREFIX" --backend webgpu
    else
        skip "the installed WebGPU bridge, which was not built"
    fi
    ! grep -rlF -e "$WORK" -e "$ROOT/" "$PREFIX" || fail "these name the source or the build tree"
    local library others
    library=$(find "$PREFIX" -name 'liblockstep.so.0')
    others=$(nm --dynamic --defined-only "$library" | awk '$3 !~ /^lk_/')
    [[ -z $others ]] || fail "the library exports more than its API: $others"

    say "find_package, from C and C++"
    run_consumer found "-DCMAKE_PREFIX_PATH=$PREFIX"

    say "pkg-config"
    local folder=${library%/*}
    # xargs undoes the quoting of the space in the prefix.
    PKG_CONFIG_PATH=$folder/pkgconfig pkg-config --cflags --libs lockstep |
        xargs cc "$CONSUMER/blur.c" -o "$WORK/blur"
    LD_LIBRARY_PATH=$folder "$WORK/blur"
}

# Only CI's machine is changed by a real install. Elsewhere apt plans one, and the files are unpacked.
check_deb() {
    say "the .deb"
    local deb depends name
    deb=$(echo "$WORK"/packages/lockstep_*.deb)
    depends=$(dpkg-deb --field "$deb" Depends)
    for name in libllvm libsleef libhwloc libpng libcjson; do
        [[ $depends == *"$name"* ]] || fail "the .deb does not depend on $name: $depends"
    done
    [[ $depends != *mpi* ]] || fail "the .deb depends on MPI: $depends"
    if [[ ${CI:-} == true ]]; then
        quietly alone apt apt_get install -y --no-install-recommends "$deb"
        run_stencil /usr
        quietly alone apt apt_get purge -y lockstep
    else
        quietly apt-get install --simulate "$deb"
        dpkg-deb --extract "$deb" "$WORK/root"
        run_stencil "$WORK/root/usr"
    fi
}

check_missing_packages
build_and_install
cd "$WORK"
check_prefix
check_deb
say "add_subdirectory"
run_consumer included "-DLOCKSTEP_SOURCE=$ROOT"
