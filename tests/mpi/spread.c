#include "tests/mpi/spread.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/support/dice.h"
#include "tests/support/views.h"

typedef struct Execution {
    Arena *arena;
    const Spreading *spreading;
    int rank, ranks;
    lk_run *run;
    lk_mpi *mpi;
    LIST(lk_view) fenced;
    const char *printed;
} Execution;

/* Where the rank's share starts, if each takes a random part of what is left. */
static int64_t uneven_start(int64_t total, int rank, int ranks, uint64_t seed) {
    Dice dice = {seed + (uint64_t)total};
    int64_t start = 0;
    for (int earlier = 0; earlier < rank; earlier++)
        start += dice_between(&dice, 0, (int)(total - start));
    return rank == ranks ? total : start;
}

static lk_view rows_of(const lk_view *whole, int64_t first, int64_t end) {
    lk_view rows = *whole;
    rows.shape[0] = first;
    rows.data = (char *)whole->data + view_bytes(&rows);
    rows.shape[0] = end - first;
    return rows;
}

static lk_status set_argument(Execution *self, const Named *argument, uint64_t number) {
    const lk_view *whole = &argument->view;
    uint64_t small = self->spreading->mpi.small_bytes;
    if (whole->rank == 0 || view_bytes(whole) <= (small ? small : LK_MPI_SMALL_BYTES))
        return lk_run_set(self->run, argument->name, whole);
    int64_t total = whole->shape[0];
    lk_mpi_rows even = lk_mpi_even_rows(total, self->rank, self->ranks);
    lk_view share = self->spreading->is_uneven
                        ? rows_of(whole, uneven_start(total, self->rank, self->ranks, number),
                                  uneven_start(total, self->rank + 1, self->ranks, number))
                        : rows_of(whole, even.first, even.first + even.count);
    share = fenced_input(self->arena->error, &share, self->spreading->fence);
    PUSH(self->arena, self->fenced, share);
    return lk_mpi_set_share(self->mpi, argument->name, &share);
}

static bool take_line(void *context, const char *line) {
    Execution *self = context;
    self->printed = text_format(self->arena, "%s%s\n", self->printed, line);
    return true;
}

static const char *shared_path(Arena *arena) {
    int process = (int)getpid();
    MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return text_format(arena, "/dev/shm/lockstep-test-%d", process);
}

static lk_status execute_in_parts(Execution *self, const char *path) {
    lk_status status = LK_ERROR_CANCELLED;
    for (int left = self->spreading->suspensions; left >= 0 && status == LK_ERROR_CANCELLED;
         left--) {
        if (left && left % self->ranks == self->rank)
            lk_run_suspend(self->run);
        status = lk_mpi_execute(self->mpi);
    }
    if (self->rank == 0) { /* a failed run leaves them */
        unlink(path);
        unlink(text_format(self->arena, "%s.items", path));
    }
    return status;
}

static lk_status execute(Execution *self, lk_plan *plan, const NamedViews *arguments) {
    lk_run_options run_options = self->spreading->run;
    lk_mpi_options mpi_options = self->spreading->mpi;
    run_options.size = sizeof run_options;
    run_options.on_print = take_line;
    run_options.context = self;
    mpi_options.size = sizeof mpi_options;
    run_options.checkpoint = self->spreading->suspensions ? shared_path(self->arena) : NULL;
    lk_status status = lk_run_create(plan, &run_options, &self->run);
    if (status == LK_OK)
        status = lk_mpi_create(self->run, MPI_COMM_WORLD, &mpi_options, &self->mpi);
    for (int i = 0; status == LK_OK && i < arguments->count; i++)
        status = set_argument(self, &arguments->items[i], (uint64_t)i);
    if (status == LK_OK && run_options.checkpoint)
        return execute_in_parts(self, run_options.checkpoint);
    if (status == LK_OK && self->spreading->twice)
        lk_mpi_execute(self->mpi);
    self->printed = "";
    return status == LK_OK ? lk_mpi_execute(self->mpi) : status;
}

static lk_status gather(Execution *self, const char *result, lk_view *whole) {
    lk_view share;
    lk_mpi_rows rows;
    lk_status status = lk_mpi_result(self->mpi, result, &share, &rows);
    if (status != LK_OK || !rows.is_split) {
        *whole = status == LK_OK ? view_copy(self->arena, &share) : (lk_view){0};
        return status;
    }
    *whole = share;
    whole->shape[0] = rows.total;
    *whole = view_zeros(self->arena, *whole);
    if (view_bytes(&share))
        memcpy(rows_of(whole, rows.first, rows.total).data, share.data, view_bytes(&share));
    MPI_Allreduce(MPI_IN_PLACE, whole->data, (int)view_bytes(whole), MPI_BYTE, MPI_BOR,
                  MPI_COMM_WORLD);
    return LK_OK;
}

Outcome spread_outcome(Arena *arena, lk_plan *plan, const NamedViews *arguments,
                       const Spreading *spreading) {
    Execution self = {arena, .spreading = spreading, .printed = ""};
    MPI_Comm_rank(MPI_COMM_WORLD, &self.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self.ranks);
    Outcome outcome = {.status = execute(&self, plan, arguments)};
    outcome.printed = self.printed;
    lk_port port = {.size = sizeof port};
    for (int i = 0; outcome.status == LK_OK && lk_plan_result(plan, i, &port); i++) {
        Named result = {.name = port.name};
        outcome.status = gather(&self, port.name, &result.view);
        PUSH(arena, outcome.results, result);
    }
    const char *message = outcome.status == LK_OK ? "" : lk_last_error();
    outcome.message = arena_string(arena, message, strlen(message));
    lk_mpi_free(self.mpi);
    lk_run_free(self.run);
    FOR_EACH (view, self.fenced)
        fenced_free(view);
    return outcome;
}
