#!/usr/bin/env bash
# The MPI library and lockstep-mpi. Takes deps, test or bench; the C linters cover the rest.
source "$(dirname "$0")/common.sh"

need_mpi() {
    need_packages libopenmpi-dev openmpi-bin
}

# Ranks stay on this machine: shared memory for messages, and the loopback for starting them.
keep_ranks_local() {
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_plm=isolated
    export OMPI_MCA_oob_tcp_if_include=lo
    # Containers often run as root, and forbid one process to read another's memory.
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_btl_vader_single_copy_mechanism=${OMPI_MCA_btl_vader_single_copy_mechanism:-none}
}

# prepare [TARGET]...: builds both commands and these targets.
prepare() {
    need_mpi
    need_packages time
    build lockstep_command lockstep_mpi_command "$@"
    keep_ranks_local
}

case ${1:-} in
deps) need_mpi ;;
test)
    need_file_packages
    prepare test_mpi_programs test_mpi_calls
    need_python_packages numpy pillow pytest h5py netCDF4 xarray
    "$VENV/bin/pytest" --quiet tests/mpi "${@:2}"
    ;;
bench)
    prepare
    need_python_packages numpy
    if [[ ${2:-} == solvers ]]; then
        "$VENV/bin/python" bench/mpi/solvers.py "${@:3}"
    else
        "$VENV/bin/python" bench/mpi/scaling.py "${@:2}"
    fi
    ;;
lint) ;;
*) fail "usage: $0 deps|test|bench" ;;
esac
