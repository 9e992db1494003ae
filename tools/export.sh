#!/usr/bin/env bash
# `lockstep export`: the toolchains of its other targets, and its tests. Takes settings, deps,
# test, lint or bench.
source "$(dirname "$0")/common.sh"

ARM_SLEEF=$DEPS/arm-sleef/libsleef.so

# It is kept only if it can be translated for WebAssembly too.
download_arm_sleef() (
    [[ ! -e $ARM_SLEEF ]] || return 0
    say "unpacking SLEEF for arm64"
    enter_arm_apt "${ARM_SLEEF%/*}/apt"
    trap 'rm -rf "$PWD"' EXIT
    arm_apt_get download libsleef3 && dpkg-deb --extract ./*.deb . &&
        python3 "$ROOT/tools/translate_sleef.py" usr/lib/*/libsleef.so.3 sleef.c &&
        cp usr/lib/*/libsleef.so.3 "$ARM_SLEEF"
)

# Prints, as a list for CMake, the targets whose toolchains can be had.
find_targets() {
    local targets=()
    [[ $(uname -m) == aarch64 ]] || need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    if command -v aarch64-linux-gnu-gcc >/dev/null; then
        targets+=(aarch64-linux-gnu)
    else
        skip "exporting for AArch64: install aarch64-linux-gnu-gcc"
    fi
    need_packages clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32 esbuild
    if [[ -d /usr/lib/wasm32-wasi ]]; then
        targets+=(wasm32)
    else
        skip "exporting for WebAssembly: install clang, wasm-ld, wasi-libc and esbuild"
    fi
    (IFS=';' && echo "${targets[*]}")
}

# Prints CMake's settings for those targets, one to a line.
find_settings() {
    local targets
    need_build_packages
    targets=$(find_targets)
    echo "LOCKSTEP_EXPORT_TARGETS=$targets"
    if alone arm-sleef download_arm_sleef; then
        echo "LOCKSTEP_AARCH64_SLEEF=$ARM_SLEEF"
    else
        skip "math built-ins in exports for other targets: apt has no SLEEF 3.5 for arm64"
    fi
}

enable_targets() {
    local found settings
    found=$(find_settings)
    mapfile -t settings <<<"$found"
    configure "${settings[@]/#/-D}"
}

bench() {
    local name
    if [[ ${1:-} != wasm ]]; then
        build lockstep_command
        tools/python.sh deps
        need_python_packages numpy
        exec "$VENV/bin/python" -m bench.export "$@"
    fi
    enable_targets
    need_node "the benchmark of WebAssembly"
    need_npm_packages bench/node
    build lockstep_command lockstep_executor_wasm32
    for name in heat gray_scott life; do
        "$BUILD/lockstep" export "bench/programs/$name.lk" --target wasm32 --into "$BUILD/exports" >&2
    done
    node bench/node/wasm.js "$BUILD/exports"
}

case ${1:-} in
settings) find_settings ;;
deps) enable_targets ;;
test)
    enable_targets
    need_packages gfortran qemu-user chromium
    need_node "the tests of exported programs"
    need_npm_packages .
    need_python_packages numpy pytest
    build all
    "$VENV/bin/pytest" --quiet tests/export "${@:2}"
    ;;
bench) bench "${@:2}" ;;
lint)
    need_node "the lint of exported modules"
    need_npm_packages .
    npx eslint --config bindings/node/eslint.config.mjs bindings/wasm tests/export/*.mjs
    npx tsc -p bindings/wasm
    npx prettier --log-level warn --check bindings/wasm 'tests/export/*.m[jt]s' examples/export/*.html
    ;;
install-check) ;;
*) fail "usage: $0 settings|deps|test|lint|bench" ;;
esac
