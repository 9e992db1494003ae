#include "backends/mpi/ranks.h"

#include <limits.h>
#include <stddef.h>

/* Every vote also finds the least of a number, so that asking for one costs no more. */
static lk_status vote(Ranks *ranks, lk_status status, int *number) {
    /* A fault in a cell comes last, since ranks that hear of one go on to look for the earliest. */
    int ballot = !status ? INT_MAX : ranks->own + (status == LK_ERROR_RUN ? ranks->count : 0);
    int votes[] = {ballot, *number};
    TOGETHER(ranks, MPI_Allreduce(MPI_IN_PLACE, votes, 2, MPI_INT, MPI_MIN, ranks->communicator));
    *number = votes[1];
    if (votes[0] == INT_MAX)
        return LK_OK;
    MPI_Bcast(ranks->error, offsetof(Error, handler), MPI_BYTE, votes[0] % ranks->count,
              ranks->communicator);
    return ranks->error->status;
}

lk_status ranks_vote(Ranks *ranks, lk_status status) {
    return vote(ranks, status, &(int){0});
}

void ranks_fail(Ranks *ranks) {
    ranks->have_failed = true;
    error_rethrow(ranks->error);
}

void ranks_agree(Ranks *ranks, lk_status status) {
    if (ranks->have_failed || ranks_vote(ranks, status))
        ranks_fail(ranks);
}

int ranks_least(Ranks *ranks, int number) {
    if (vote(ranks, LK_OK, &number))
        ranks_fail(ranks);
    return number;
}

lk_status ranks_try(Ranks *ranks, void (*body)(void *context), void *context) {
    ranks->have_failed = false;
    lk_status status = error_try(ranks->error, body, context);
    return ranks->have_failed ? status : ranks_vote(ranks, status);
}

void ranks_line_up(Ranks *ranks, int64_t count, int64_t *starts) {
    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks, MPI_Allgather(&count, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T,
                                  ranks->communicator));
    starts[0] = 0;
    for (int rank = 0; rank < ranks->count; rank++)
        starts[rank + 1] += starts[rank];
}

bool ranks_match(Ranks *ranks, uint64_t number) {
    uint64_t bits[] = {number, ~number};
    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks,
             MPI_Allreduce(MPI_IN_PLACE, bits, 2, MPI_UINT64_T, MPI_BAND, ranks->communicator));
    return bits[0] == ~bits[1];
}

bool ranks_share_memory(const Ranks *ranks) {
    MPI_Comm machine = MPI_COMM_NULL;
    int count = 0;
    MPI_Comm_split_type(ranks->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &count);
    MPI_Comm_free(&machine);
    return count == ranks->count;
}
