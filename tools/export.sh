#!/usr/bin/env bash
# `lockstep export`: the toolchains of its other targets, and its tests. Takes deps, test or lint.
source "$(dirname "$0")/common.sh"

# Has $BUILD make an executor for each target whose toolchain can be had.
enable_targets() {
    local targets=()
    need_build_packages
    [[ $(uname -m) == aarch64 ]] || need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    if command -v aarch64-linux-gnu-gcc >/dev/null; then
        targets+=(aarch64-linux-gnu)
    else
        skip "exporting for AArch64: install aarch64-linux-gnu-gcc"
    fi
    configure "-DLOCKSTEP_EXPORT_TARGETS=$(IFS=';' && echo "${targets[*]}")"
}

case ${1:-} in
deps) enable_targets ;;
test)
    enable_targets
    need_packages gfortran qemu-user
    need_python_packages numpy pytest
    build all
    "$VENV/bin/pytest" --quiet tests/export
    ;;
lint | install-check) ;;
*) fail "usage: $0 deps|test|lint" ;;
esac
