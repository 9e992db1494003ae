#include "cli/mpi/world.h"

#include <limits.h>
#include <mpi.h>

#include "cli/fault.h"

int world_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int world_size(void) {
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

bool world_is_root(void) {
    return world_rank() == 0;
}

bool world_agree(void) {
    int lowest = fault_status() ? world_rank() : INT_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (lowest != INT_MAX)
        MPI_Bcast(fault_state(), sizeof(Fault), MPI_BYTE, lowest, MPI_COMM_WORLD);
    return lowest == INT_MAX;
}
