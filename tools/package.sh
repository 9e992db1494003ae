#!/usr/bin/env bash
# The packages that stand alone: they need no compiler, and of the system only glibc 2.28.
#   wheel          writes the wheel into dist/
#   prebuild       fills bindings/node/prebuilt/ from a wheel's libraries, for `npm pack`
#   install-check  makes both, and tries them outside the checkout
#   test           tries them with each Python, and runs the product's own tests on the wheel
source "$(dirname "$0")/common.sh"

# conda-forge builds everything for an old glibc. This libxml2 is the build without ICU's 30 MB.
# SLEEF is the version of Debian 12 and Ubuntu 24.04, so that results have the bits of builds there.
PACKAGES=(gxx_impl_linux-64=14 sysroot_linux-64=2.28 llvmdev=19 sleef=3.5.1 libhwloc=2 xxhash
    libatomic_ops libpng zlib zstd hdf5=1.14 'libnetcdf=4.9=nompi*' 'libxml2-16=2.15.4=hbdfff7e*'
    patchelf)
PLATFORM=manylinux_2_28_x86_64
PREFIX=$DEPS/wheel
VENV=$DEPS/packaging
BUILD=$BUILD-wheel
TREE=$BUILD/unpacked
PREBUILT=$ROOT/bindings/node/prebuilt
HOW="its toolchain, for x86-64, could not be had from conda-forge with micromamba, mamba or conda"

find_toolchain() {
    [[ $(uname -m) == x86_64 ]] && need_conda_packages wheel "${PACKAGES[@]}"
}

# describe MODULE VERSION COMPILER_FLAGS LINKER_FLAGS: writes a file for pkg-config.
describe() {
    printf 'Name: %s\nDescription:\nVersion: %s\nCflags: %s\nLibs: %s\n' "$@" >"$BUILD/extra/$1.pc"
}

# conda-forge has no cJSON. The system's is plain C89, and auditwheel checks what it needs of glibc.
# Only its own headers may be seen, or the system's glibc would come in with them.
describe_other_libraries() {
    need_packages libcjson-dev
    mkdir -p "$BUILD/extra"
    ln -sfn /usr/include/cjson "$(pkg-config --variable=libdir libcjson)/libcjson.so" "$BUILD/extra"
    describe libcjson "$(pkg-config --modversion libcjson)" \
        "-I\${pcfiledir} -I\${pcfiledir}/cjson" "-L\${pcfiledir} -lcjson"
    describe hdf5 1.14 "-I$PREFIX/include" "-L$PREFIX/lib -lhdf5"
    describe hwloc 2 "-I$PREFIX/include" "-L$PREFIX/lib -lhwloc" # its own asks for libxml2's headers
}

# compile CMAKE_SETTING...: leaves a wheel that still uses the libraries under $PREFIX.
compile() {
    local settings=(LOCKSTEP_STATIC_LLVM=ON LOCKSTEP_LLVM_VERSION=19
        "LOCKSTEP_LLVM_CONFIG=$PREFIX/bin/llvm-config"
        "CMAKE_C_STANDARD_LIBRARIES=-L$PREFIX/lib -Wl,--as-needed -liconv" "$@")
    CC=$PREFIX/bin/x86_64-conda-linux-gnu-gcc \
        LDFLAGS="-pthread -Wl,-rpath,$PREFIX/lib,-rpath-link,$PREFIX/lib" \
        PKG_CONFIG_LIBDIR=$BUILD/extra:$PREFIX/lib/pkgconfig:$PREFIX/share/pkgconfig \
        SKBUILD_BUILD_DIR=$BUILD/cmake "$VENV/bin/pip" wheel --quiet --disable-pip-version-check \
        --no-deps --no-build-isolation --wheel-dir "$BUILD/linked" \
        "${settings[@]/#/--config-settings=cmake.define.}" "$ROOT"
}

# auditwheel gives each library a name of its own, so that another copy may share the process.
bundle() {
    local output
    output=$(PATH=$PREFIX/bin:$PATH "$VENV/bin/auditwheel" repair --plat "$PLATFORM" --only-plat \
        --zip-compression-level 0 --wheel-dir "$BUILD/repaired" "$BUILD"/linked/*.whl 2>&1) ||
        fail "$output"
    "$VENV/bin/wheel" unpack --dest "$BUILD/repaired" "$BUILD"/repaired/*.whl >/dev/null
    mv "$BUILD"/repaired/lockstep-*/ "$TREE"
}

# add_licences FOLDER LIBRARY... [--debian PACKAGE...]: theirs, and those of what is linked in.
add_licences() {
    "$VENV/bin/python" tools/licences.py --into "$1" --conda "$PREFIX" "$DEPS/webgpu" \
        --packages llvmdev libstdcxx libatomic_ops wgpu-native --libraries "${@:2}"
}

# build_wheel CMAKE_SETTING...: leaves the wheel in $BUILD/dist, and its files in $TREE.
build_wheel() {
    local for_wasm=()
    [[ $* != *wasm32* ]] || for_wasm=(libsleef3 wasi-libc libclang-rt-19-dev-wasm32)
    need_packages cmake ninja-build pkg-config
    need_conda_packages webgpu wgpu-native=27 webgpu-headers
    need_python_packages scikit-build-core numpy 'auditwheel>=6.4' wheel
    need_python_headers
    rm -rf "$TREE" "$BUILD"/{linked,repaired,dist,cmake/lockstep-executors}
    describe_other_libraries
    say "compiling for glibc 2.28"
    compile "$@"
    say "bundling the libraries"
    bundle
    add_licences "$(echo "$TREE"/lockstep-*.dist-info)/licenses/bundled" "$TREE"/lockstep.libs/* \
        --debian "${for_wasm[@]}"
    mkdir "$BUILD/dist"
    "$VENV/bin/wheel" pack --dest-dir "$BUILD/dist" "$TREE" >/dev/null
}

write_wheel() {
    local found settings
    found=$(tools/export.sh settings)
    mapfile -t settings <<<"$found"
    build_wheel LOCKSTEP_NODE=OFF "${settings[@]}"
    mkdir -p dist
    cp "$BUILD"/dist/*.whl dist
    echo "The wheel is dist/$(basename "$BUILD"/dist/*.whl)"
}

prebuild() {
    local library=$TREE/lockstep/lib/liblockstep.so.0 bundled
    need_npm_packages .
    build_wheel LOCKSTEP_NODE=ON LOCKSTEP_EXPORT_TARGETS=
    mapfile -t bundled < <(ldd "$library" | grep -oP '=> \K.*/lockstep\.libs/\S+')
    rm -rf "$PREBUILT"
    mkdir "$PREBUILT"
    cp "$BUILD/cmake/lockstep.node" "$library" "${bundled[@]}" \
        "$TREE"/lockstep/lib/{liblockstep_webgpu.so,lockstep/libwgpu_native.so} "$PREBUILT"
    "$PREFIX/bin/patchelf" --force-rpath --set-rpath "\$ORIGIN" "$PREBUILT"/*lockstep*
    add_licences "$PREBUILT/licenses" "${bundled[@]}"
}

# check_packages [PYTEST_OPTION]...: by default on the wheel that the tarball was made from.
check_packages() {
    need_node "the prebuilt package"
    need_npm_packages .
    need_packages libvulkan1 mesa-vulkan-drivers
    need_peers_python
    WORK=$(mktemp -d)
    trap 'rm -rf "$WORK"' EXIT
    LOCKSTEP_BUILD=$WORK/build npm pack --silent --pack-destination "$WORK" >/dev/null
    mv "$WORK"/build-wheel/dist/*.whl "$WORK"
    rm -r "$WORK/build-wheel"
    VENV=$DEPS/venv need_python_packages pytest numpy tqdm
    "$DEPS/venv/bin/pytest" --quiet tests/install --packages "$WORK" --toolchain "$PREFIX" "$@"
}

check_thoroughly() {
    local version options=()
    for version in 3.10 3.11 3.12 3.13 3.14; do
        need_conda_packages "python$version" "python=$version" pip
        options+=(--python "$DEPS/python$version/bin/python")
    done
    BUILD=$LOCKSTEP_BUILD build test_conformance test_accuracy
    write_wheel
    check_packages --wheel "$(echo "$BUILD"/dist/*.whl)" --thorough "${options[@]}"
}

case ${1:-} in
wheel)
    find_toolchain || fail "the wheel: $HOW"
    write_wheel
    ;;
prebuild) if find_toolchain; then prebuild >&2; else skip "the prebuilt library: $HOW"; fi ;;
install-check) if find_toolchain; then check_packages; else skip "the wheel: $HOW"; fi ;;
test) if find_toolchain; then check_thoroughly; else skip "the wheel: $HOW"; fi ;;
*) fail "usage: $0 wheel|prebuild|install-check|test" ;;
esac
