#include "mpi/command/world.h"

#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <sched.h>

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

int world_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    int users[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++)
        users[core] = CPU_ISSET(core, &allowed);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
    MPI_Comm_free(&machine);

    double cores = 1e-6; /* so that three thirds make one */
    for (int core = 0; core < CPU_SETSIZE; core++)
        cores += CPU_ISSET(core, &allowed) ? 1.0 / users[core] : 0;
    return (int)fmax(cores, 1);
}
