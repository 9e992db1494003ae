#!/usr/bin/env bash
# The WebGPU bridge's part of ./dev. Takes deps, test, lint, bench or install-check.
source "$(dirname "$0")/common.sh"

HOW="install micromamba, or set LOCKSTEP_WGPU to a folder that holds wgpu-native 27 (docs/gpu.md)"

find_wgpu() {
    [[ -n ${LOCKSTEP_WGPU:-} ]] || need_conda_packages webgpu wgpu-native=27 webgpu-headers
}

case ${1:-} in
deps) find_wgpu || skip "the WebGPU bridge: $HOW" ;;
test)
    find_wgpu || {
        skip "the WebGPU bridge: $HOW"
        exit
    }
    need_packages mesa-vulkan-drivers libvulkan1
    build webgpu_tests
    ctest --test-dir "$BUILD" --output-on-failure --no-tests=error --parallel "$(nproc)" \
        --build-config webgpu --label-regex '^webgpu$'
    ;;
bench) find_wgpu || fail "the WebGPU bridge is missing: $HOW" ;;
lint | install-check) ;;
*) fail "usage: $0 deps|test|lint|bench|install-check" ;;
esac
