#!/usr/bin/env bash
# The Python package. Takes deps, build, test, lint, bench or install-check.
# After a build, PYTHONPATH=build/python makes the checkout's package importable.
source "$(dirname "$0")/common.sh"

PEERS=(numba==0.68.1 halide==21.0.0 taichi==1.7.4)

need_python_headers() {
    need_python_packages numpy
    [[ -e $("$VENV/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
        need_packages python3-dev
}

# The option is turned off again, so that other builds in this folder need no Python.
build_package() {
    need_build_packages
    need_python_headers
    configure -DLOCKSTEP_PYTHON=ON "-DPython_EXECUTABLE=$VENV/bin/python"
    trap 'configure -DLOCKSTEP_PYTHON=OFF' EXIT
    build lockstep_python lockstep_command
    export PYTHONPATH=$BUILD/python
}

# check_installed NAME REQUIREMENT: installs it afresh, and runs a stencil by module and by command.
check_installed() {
    local home=$WORK/$1
    "$VENV/bin/python" -m venv "$home"
    "$home/bin/pip" install --quiet --disable-pip-version-check "$2"
    "$home/bin/python" -I "$ROOT/bindings/python/tests/installed.py" "$ROOT/examples/heat.lk"
    "$home/bin/lockstep" run "$ROOT/examples/gray_scott.lk" n=64 steps=10 --out "v=$home/v.png" \
        >/dev/null
    [[ -s $home/v.png ]] || fail "the installed command wrote no picture"
}

check_wheel() {
    "$VENV/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir wheels "$ROOT"
    check_installed wheel "$(echo "$WORK"/wheels/lockstep-*.whl)"
}

# pip builds in a temporary folder, which is gone before anything runs.
install_check() {
    need_build_packages
    need_python_headers
    WORK=$(mktemp -d)
    trap 'rm -rf "$WORK"' EXIT
    export XDG_CACHE_HOME=$WORK/cache
    cd "$WORK"
    say "the wheel, and beside it pip install git+file:// of the last commit"
    check_wheel &
    local wheel=$! failed=()
    check_installed git "git+file://$ROOT" &
    wait $! || failed+=(git)
    wait "$wheel" || failed+=(wheel)
    ((${#failed[@]} == 0)) || fail "these ways to install failed: ${failed[*]}"
}

case ${1:-} in
deps) need_python_headers ;;
build) build_package ;;
test)
    need_python_packages numpy pytest tqdm h5py netCDF4 pandas xarray
    build_package
    # The peers hold NumPy back, so they have an environment of their own, shared with bench/.
    if bash -c 'source tools/common.sh; VENV=$DEPS/bench; need_python_packages "$@"' - "${PEERS[@]}"; then
        export LOCKSTEP_PEERS_PYTHON=$DEPS/bench/bin/python
    else
        skip "Numba, Halide and Taichi could not be installed for this Python"
    fi
    XDG_CACHE_HOME=$BUILD/cache "$VENV/bin/python" -m pytest --quiet bindings/python/tests "${@:2}"
    ;;
lint)
    need_packages clang-tidy-19
    need_python_packages numpy mypy
    build_package
    clang-tidy-19 -p "$BUILD" --quiet bindings/python/native/*.c
    PYTHONPATH='' "$VENV/bin/mypy" --strict --cache-dir "$BUILD/mypy-python" bindings/python/lockstep
    ;;
bench) tools/bench.sh python ;;
install-check) install_check ;;
*) fail "usage: $0 deps|build|test|lint|bench|install-check" ;;
esac
