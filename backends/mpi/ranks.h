/* The ranks of a run, and how they stay together when one of them fails.
 *
 * A rank that fails, anywhere, goes straight to one last vote, which the others meet as their next.
 * So every other MPI call comes after a vote, with nothing in between that could throw. */
#pragma once

#include "base/error.h"
#include "lockstep_mpi.h"

typedef struct Ranks {
    MPI_Comm communicator;
    int own, count;
    Error *error;
    bool have_failed; /* all know of the error, so there is no more voting */
    lk_mpi_report traffic;
} Ranks;

/* Makes an MPI call that all ranks make together, and accounts for it. */
#define TOGETHER(ranks, call)                                                                      \
    do {                                                                                           \
        double start_ = MPI_Wtime();                                                               \
        call;                                                                                      \
        (ranks)->traffic.collectives++;                                                            \
        (ranks)->traffic.wait_ms += 1e3 * (MPI_Wtime() - start_);                                  \
    } while (0)

/* Each rank gives its status. Returns the one that counts, whose error every rank then has: that of
 * the lowest rank, which holds the lowest cell, unless another's is more than a fault in a cell. */
lk_status ranks_vote(Ranks *ranks, lk_status status);
/* Votes, and throws on every rank if any has failed. */
void ranks_agree(Ranks *ranks, lk_status status);
/* The same for a rank that has not failed. Returns the least of the ranks' numbers. */
int ranks_least(Ranks *ranks, int number);
/* Throws an error that every rank has. */
_Noreturn void ranks_fail(Ranks *ranks);
/* Calls `body` on every rank, and returns the same status on all. */
lk_status ranks_try(Ranks *ranks, void (*body)(void *context), void *context);

/* Fills `starts`, which has room for one more than the ranks, with the running total of each
 * rank's count. */
void ranks_line_up(Ranks *ranks, int64_t count, int64_t *starts);
/* Whether all are on one machine. It takes no vote, and so comes before anything can fail. */
bool ranks_share_memory(const Ranks *ranks);
/* Whether every rank gives the same number. */
bool ranks_match(Ranks *ranks, uint64_t number);
