#!/usr/bin/env bash
# The Python package. Takes deps, build, test, lint, bench or install-check.
# After a build, PYTHONPATH=build/python makes the checkout's package importable.
source "$(dirname "$0")/common.sh"

# The option is turned off again, so that other builds in this folder need no Python.
build_package() {
    need_build_packages
    need_python_headers
    configure -DLOCKSTEP_PYTHON=ON "-DPython_EXECUTABLE=$VENV/bin/python"
    trap 'configure -DLOCKSTEP_PYTHON=OFF' EXIT
    build lockstep_python lockstep_command
    export PYTHONPATH=$BUILD/python
}

# pip builds a wheel in a temporary folder, which is gone before anything runs.
install_check() {
    need_build_packages
    need_python_headers
    WORK=$(mktemp -d)
    trap 'rm -rf "$WORK"' EXIT
    export XDG_CACHE_HOME=$WORK/cache
    cd "$WORK"
    say "pip install git+file://$ROOT, which takes the last commit"
    "$VENV/bin/python" -m venv --without-pip home
    "$VENV/bin/pip" --python home install --quiet --disable-pip-version-check --no-compile \
        "git+file://$ROOT"
    home/bin/python -I "$ROOT/bindings/python/tests/installed.py" "$ROOT/examples/heat.lk"
    home/bin/lockstep run "$ROOT/examples/gray_scott.lk" n=64 steps=10 --out v=v.png >/dev/null
    [[ -s v.png ]] || fail "the installed command wrote no picture"
}

case ${1:-} in
deps) need_python_headers ;;
build) build_package ;;
test)
    need_python_packages numpy pytest tqdm h5py netCDF4 pandas xarray
    build_package
    need_peers_python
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
