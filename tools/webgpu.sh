#!/usr/bin/env bash
# The WebGPU bridge's part of ./dev. Takes deps, test, lint, bench or install-check.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

HOW="install micromamba, or set LOCKSTEP_WGPU to a folder that holds wgpu-native 27 (docs/gpu.md)"

find_wgpu() {
    [[ -n ${LOCKSTEP_WGPU:-} ]] || need_conda_packages webgpu wgpu-native=27 webgpu-headers
}

# Dawn holds WGSL to its specification, which wgpu does not.
validate_shaders() {
    local example
    for example in examples/*.lk; do
        "$BUILD/lockstep" check "$example" --print wgsl >"$WGSL_FOLDER/${example##*/}.wgsl"
    done
    need_node "validating shaders with Dawn"
    need_npm_packages tests/webgpu/dawn
    node tests/webgpu/dawn/validate.mjs "$WGSL_FOLDER"
}

run_tests() {
    need_packages mesa-vulkan-drivers libvulkan1 libegl1 libegl-mesa0 libgl1-mesa-dri
    build webgpu_tests
    local recorder=$BUILD/libwgsl_recorder.so
    export WGSL_FOLDER=$BUILD/shaders
    rm -rf "$WGSL_FOLDER"
    mkdir "$WGSL_FOLDER"
    LD_PRELOAD=$recorder ctest --test-dir "$BUILD" --output-on-failure --no-tests=error \
        --parallel "$(nproc)" --build-config webgpu --label-regex '^webgpu$'
    tools/python.sh deps
    NODEVICE_SELECT=1 "$VENV/bin/python" -m bench.gpu --small --without jax
    validate_shaders
}

run_benchmarks() {
    need_packages libvulkan1
    build lockstep bench_wgsl
    tools/python.sh deps
    VENV=$DEPS/gpu
    need_python_packages numpy
    ! command -v nvidia-smi >/dev/null || need_python_packages 'jax[cuda13]'
    exec "$VENV/bin/python" -m bench.gpu "$@"
}

case ${1:-} in
deps) find_wgpu || skip "the WebGPU bridge: $HOW" ;;
test) if find_wgpu; then run_tests; else skip "the WebGPU bridge: $HOW"; fi ;;
bench)
    find_wgpu || fail "the WebGPU bridge is missing: $HOW"
    run_benchmarks "${@:2}"
    ;;
lint | install-check) ;;
*) fail "usage: $0 deps|test|lint|bench|install-check" ;;
esac
