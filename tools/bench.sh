#!/usr/bin/env bash
# Runs the benchmarks with these arguments, after installing and building what they need.
# The one word lint or test checks the benchmark's own code instead.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

# Pinned, since the peers' schedules were tuned for these releases.
PEERS=(halide==21.0.0 devito==4.8.23 taichi==1.7.4 numba==0.68.1 pystencils==2.0 scipy)

case ${1:-} in
lint)
    need_python_packages numpy mypy
    exec "$VENV/bin/mypy" --config-file bench/mypy.ini --cache-dir "$BUILD/mypy-bench"
    ;;
test)
    build lockstep
    need_python_packages numpy threadpoolctl pytest
    tools/python.sh deps
    exec "$VENV/bin/python" -m pytest --quiet tests/bench
    ;;
install-check) exit 0 ;;
esac

# The peers hold NumPy and SymPy back, so they are kept apart from the other tools.
VENV=$DEPS/bench
need_python_packages numpy threadpoolctl
if [[ -x bench/${1:-}/run || " $* " == *" --help "* ]]; then
    : # such a suite gets what it needs by itself
elif [[ " $* " == *" --page "* ]]; then
    need_python_packages matplotlib
else
    build lockstep
    tools/python.sh deps
    # In a process of its own, so that `set -e` holds there and a failure is not noted as installed.
    bash -c 'source tools/common.sh; VENV=$1; need_python_packages "${@:2}"' - "$VENV" "${PEERS[@]}" ||
        say "the peers could not be installed for this Python"
    need_conda_packages ispc ispc=1.17 ||
        say "ISPC comes from conda-forge, with micromamba, mamba or conda"
fi

export PATH=$VENV/bin:$DEPS/ispc/bin:$PATH
exec python -m bench "$@"
