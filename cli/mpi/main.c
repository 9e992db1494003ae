/* The `lockstep-mpi` command. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/fault.h"
#include "cli/interrupt.h"
#include "cli/mpi/run.h"
#include "cli/mpi/world.h"
#include "cli/process.h"

static const Command commands[] = {
    {"run", "Run a plan on the ranks that mpirun starts, and write its results.",
     TAKES_FILE | TAKES_PLAN | TAKES_VALUES | TAKES_OUTPUTS | TAKES_RANKS, command_run_on_ranks},
    {0},
};

/* Only the root speaks. */
static void fall_silent(void) {
    notes_silence();
    if (!freopen("/dev/null", "w", stdout))
        fault_record_system("write", "/dev/null");
}

int main(int count, char **words) {
    process_open_standard_streams();
    /* This part of Open MPI, which only shared file pointers need, writes beside every file that is
     * opened, and crashes on a long path. */
    setenv("OMPI_MCA_sharedfp", "^lockedfile", 0);
    /* Ranks take turns at an HDF5 file by a lock of their own, which on NFS would be in HDF5's way.
     */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &(int){0});
    interrupt_install();
    if (!world_is_root())
        fall_silent();
    Options options;
    options_parse(count, words, commands, &options);
    if (world_agree() && options.command)
        options.command->perform(&options);
    process_check();
    process_settle_outputs(world_agree());
    if (fault_status() && world_is_root())
        fault_print(options.json);
    fflush(stdout);
    options_free(&options);
    MPI_Barrier(MPI_COMM_WORLD); /* mpirun kills the other ranks as soon as one has failed */
    MPI_Finalize();
    return process_exit_status();
}
