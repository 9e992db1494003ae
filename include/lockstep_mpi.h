/* Runs a Lockstep plan on the ranks of an MPI communicator, with the bits that one process gives.
 *
 * Each rank compiles the same source and makes its own lk_run. Scalars, and arrays that every rank
 * holds whole, are set with lk_run_set() as usual. A large array is given and returned in shares:
 * each rank has some rows of its first axis. In between, the library may cut it on any axes.
 *
 * A call marked collective is made by every rank, in the same order. If it fails on any rank it
 * fails on all, with the same status and the same lk_last_error().
 *
 * Only the calling thread makes MPI calls, so MPI_THREAD_FUNNELED is enough. Link with
 * -llockstep_mpi -llockstep, of one release. */
#ifndef LOCKSTEP_MPI_H
#define LOCKSTEP_MPI_H

#include <mpi.h>

#include "lockstep.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Collective, and comes before lk_engine_create(). Where `threads` or `memory_limit` is 0, sets it
 * to this rank's part of the cores, cgroup quota and memory that it shares with other ranks. */
LK_API lk_status lk_mpi_divide_machine(MPI_Comm communicator, lk_engine_options *options);

/* A run that is spread over ranks. */
typedef struct lk_mpi lk_mpi;

#define LK_MPI_SMALL_BYTES 16384

typedef struct lk_mpi_options {
    size_t size;
    int halo; /* the most rows of halo to exchange for a run of steps; 0: from a share's size */
    uint64_t small_bytes; /* any rank may hold all of such an array; 0: LK_MPI_SMALL_BYTES */
    bool overlap; /* compute while halos travel even on one machine, where that seldom pays */
} lk_mpi_options;

/* Collective. The run's backend is cpu or reference, and the run must outlast the handle. Messages
 * travel on a duplicate of the communicator, so they cannot meet the caller's. */
LK_API lk_status lk_mpi_create(lk_run *run, MPI_Comm communicator, const lk_mpi_options *options,
                               lk_mpi **mpi);
/* Collective, and comes before MPI_Finalize(). */
LK_API void lk_mpi_free(lk_mpi *mpi);

/* Where a rank's share lies in its array. */
typedef struct lk_mpi_rows {
    int64_t first, count;
    int64_t total;
    bool is_split; /* or else every rank has all the rows */
} lk_mpi_rows;

/* The share of `total` rows that the library would give to a rank. Any other split works too. */
LK_API lk_mpi_rows lk_mpi_even_rows(int64_t total, int rank, int ranks);

/* Collective. Sets an array parameter from the ranks' shares, which follow each other in rank order
 * and may have any number of rows, or none. A share has no halo. It is never written, and must
 * outlast the execution. Null data gives a shape alone, for lk_mpi_check(). */
LK_API lk_status lk_mpi_set_share(lk_mpi *mpi, const char *parameter, const lk_view *share);

/* Collective. Fails with LK_ERROR_UNAVAILABLE, and the place in the source, if the plan cannot be
 * split with arguments of these shapes. An execution begins with this. */
LK_API lk_status lk_mpi_check(lk_mpi *mpi);

/* Collective. Takes the place of lk_run_execute(). Cancelling the run on one rank ends it on all.
 * The run's `on_emit` is called on every rank, with that rank's share of the item. */
LK_API lk_status lk_mpi_execute(lk_mpi *mpi);

/* Where the item lies that `on_emit` has been given, if it is an array. */
LK_API lk_mpi_rows lk_mpi_item_rows(const lk_mpi *mpi);

/* This rank's share of a result of the last execution, valid until the next. A result is split as
 * the input of the same length that it was computed from, unless a float sum has moved the borders.
 * Scalars and small collectors are the same on all ranks. `rows` may be null. */
LK_API lk_status lk_mpi_result(lk_mpi *mpi, const char *result, lk_view *share, lk_mpi_rows *rows);

/* Collective. Copies an array result into the caller's own split of it, given as for
 * lk_mpi_set_share(). */
LK_API lk_status lk_mpi_copy_result(lk_mpi *mpi, const char *result, const lk_view *share);

/* What this rank exchanged in the last execution. lk_run_report() has the rest. */
typedef struct lk_mpi_report {
    size_t size;
    int ranks;
    int deepest_steps;        /* the most kernel calls that ran on one exchange of halos */
    uint64_t exchanges;       /* of halos, or of other parts of arrays */
    uint64_t messages, bytes; /* that those sent */
    uint64_t collectives;     /* calls of MPI that all ranks make together */
    double wait_ms;           /* inside MPI */
} lk_mpi_report;

LK_API lk_status lk_mpi_get_report(const lk_mpi *mpi, lk_mpi_report *report);

#ifdef __cplusplus
}
#endif

#endif
