/* The calls of lockstep_mpi.h, as an application makes them. Every rank runs every test. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lockstep_mpi.h"

enum { ROWS = 6000, STEPS = 12 };

static const char SOURCE[] =
    "kernel roll(a: i32[n] wrap) -> i32 over (i: n) { return a[i - 1]; }\n"
    "kernel chase(a: i32[n]) -> i32 over (i: n) { return a[a[i]]; }\n"
    "plan rolled(a: i32[n], steps: i32) -> a { for t in 0..steps { a = roll(a); } }\n"
    "plan chased(a: i32[n], steps: i32) -> (a, seen) { emit a to seen; a = chase(a); }\n"
    "plan film(a: i32[n], steps: i32) -> frames {\n"
    "    for t in 0..steps { a = roll(a); emit a to frames; }\n"
    "}\n";

/* A run whose `a` is 0, 1, 2 and so on. */
typedef struct Application {
    lk_engine *engine;
    lk_program *program;
    lk_run *run;
    lk_mpi *mpi;
    int rank, ranks;
    int items, wrong_items;
    int cancelling_rank;
    int32_t a[ROWS];
} Application;

static bool take_item(void *context, const char *result, const lk_view *item) {
    (void)result;
    Application *self = context;
    lk_mpi_rows rows = lk_mpi_item_rows(self->mpi);
    self->items++;
    self->wrong_items += rows.total != ROWS || rows.count != item->shape[0];
    for (int64_t i = 0; i < rows.count; i++)
        self->wrong_items +=
            ((int32_t *)item->data)[i] != (rows.first + i - self->items + ROWS) % ROWS;
    return self->rank != self->cancelling_rank;
}

static void start(Application *self, const char *name, MPI_Comm communicator) {
    MPI_Comm_rank(communicator, &self->rank);
    MPI_Comm_size(communicator, &self->ranks);
    lk_plan *plan = NULL;
    lk_run_options options = {sizeof options, .on_emit = take_item, .context = self};
    assert_int_equal(lk_program_plan(self->program, name, &plan), LK_OK);
    assert_int_equal(lk_run_create(plan, &options, &self->run), LK_OK);
    assert_int_equal(lk_mpi_create(self->run, communicator, NULL, &self->mpi), LK_OK);
    lk_mpi_rows rows = lk_mpi_even_rows(ROWS, self->rank, self->ranks);
    lk_view share = {LK_I32, 1, {rows.count}, self->a + rows.first};
    assert_int_equal(lk_mpi_set_share(self->mpi, "a", &share), LK_OK);
    assert_int_equal(lk_run_set_number(self->run, "steps", STEPS), LK_OK);
}

static int set_up(void **state) {
    Application *self = *state = calloc(1, sizeof *self);
    if (!self)
        return -1;
    self->cancelling_rank = -1;
    for (int i = 0; i < ROWS; i++)
        self->a[i] = i;
    lk_engine_options options = {sizeof options, .threads = 1};
    return lk_engine_create(&options, &self->engine) ||
           lk_compile(self->engine, SOURCE, strlen(SOURCE), NULL, &self->program);
}

static int tear_down(void **state) {
    Application *self = *state;
    lk_mpi_free(self->mpi);
    lk_run_free(self->run);
    lk_program_free(self->program);
    lk_engine_free(self->engine);
    free(self);
    return 0;
}

/* The last rank takes all of the result, whatever the split. */
static void assert_rolls(Application *self) {
    static int32_t rolled[ROWS];
    int count = self->rank == self->ranks - 1 ? ROWS : 0;
    assert_int_equal(lk_mpi_execute(self->mpi), LK_OK);
    assert_int_equal(lk_mpi_copy_result(self->mpi, "a", &(lk_view){LK_I32, 1, {count}, rolled}),
                     LK_OK);
    for (int i = 0; i < count; i++)
        assert_int_equal(rolled[i], (i - STEPS + ROWS) % ROWS);
}

static void one_exchange_serves_many_steps(void **state) {
    Application *self = *state;
    start(self, "rolled", MPI_COMM_WORLD);
    assert_rolls(self);
    assert_int_equal(lk_mpi_execute(self->mpi), LK_OK);
    lk_mpi_report report = {.size = sizeof report};
    assert_int_equal(lk_mpi_get_report(self->mpi, &report), LK_OK);
    assert_int_equal(report.exchanges, self->ranks > 1);
    assert_int_equal(report.deepest_steps, self->ranks > 1 ? STEPS : 0);
    assert_in_range(report.bytes, self->ranks > 1, sizeof(int32_t) * 2 * STEPS);
}

static void the_callers_communicator_and_messages_are_its_own(void **state) {
    Application *self = *state;
    int rank = 0, heard = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Request waiting = MPI_REQUEST_NULL;
    MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &waiting);
    start(self, "rolled", half);
    assert_rolls(self);
    MPI_Send(&(int){42}, 1, MPI_INT, self->rank, 0, half);
    MPI_Wait(&waiting, MPI_STATUS_IGNORE);
    assert_int_equal(heard, 42);
    MPI_Comm_free(&half);
}

static void each_rank_takes_its_share_of_an_item(void **state) {
    Application *self = *state;
    start(self, "film", MPI_COMM_WORLD);
    assert_int_equal(lk_mpi_execute(self->mpi), LK_OK);
    assert_int_equal(self->items, STEPS);
    assert_int_equal(self->wrong_items, 0);
}

static void one_rank_cancels_all(void **state) {
    Application *self = *state;
    start(self, "film", MPI_COMM_WORLD);
    self->cancelling_rank = self->ranks - 1;
    assert_int_equal(lk_mpi_execute(self->mpi), LK_ERROR_CANCELLED);
    assert_int_equal(self->items, 1);
    self->cancelling_rank = -1;
    if (self->rank == 0)
        lk_run_cancel(self->run);
    assert_int_equal(lk_mpi_execute(self->mpi), LK_ERROR_CANCELLED);
    assert_int_equal(lk_mpi_execute(self->mpi), LK_OK);
}

static void a_far_gather_is_refused_before_anything_runs(void **state) {
    Application *self = *state;
    start(self, "chased", MPI_COMM_WORLD);
    assert_int_equal(lk_mpi_check(self->mpi), LK_ERROR_UNAVAILABLE);
    assert_int_equal(lk_mpi_execute(self->mpi), LK_ERROR_UNAVAILABLE);
    int line = 0;
    assert_non_null(strstr(lk_last_error_cause(&line, NULL), "kernel 'chase' reads 'a'"));
    assert_int_equal(line, 2);
    assert_int_equal(self->items, 0);
}

static void ranks_that_differ_fail_together(void **state) {
    Application *self = *state;
    start(self, "rolled", MPI_COMM_WORLD);
    bool is_last = self->rank == self->ranks - 1;
    lk_run_set_number(self->run, "steps", self->rank);
    assert_int_equal(lk_mpi_execute(self->mpi), self->ranks > 1 ? LK_ERROR_ARGUMENT : LK_OK);
    lk_view share = {is_last ? LK_F32 : LK_I32, 1, {1}, self->a};
    assert_int_equal(lk_mpi_set_share(self->mpi, "a", &share), LK_ERROR_ARGUMENT);
    assert_int_equal(lk_mpi_set_share(self->mpi, "a", is_last ? NULL : &share), LK_ERROR_USAGE);
    lk_run_set_number(self->run, "steps", STEPS);
    assert_rolls(self);
    share = (lk_view){LK_I32, 1, {1}, self->a};
    assert_int_equal(lk_mpi_copy_result(self->mpi, "a", &share), LK_ERROR_ARGUMENT);
}

static void the_core_refuses_a_split_array(void **state) {
    Application *self = *state;
    start(self, "rolled", MPI_COMM_WORLD);
    assert_int_equal(lk_run_execute(self->run), LK_ERROR_USAGE);
    assert_rolls(self);
    assert_int_equal(lk_run_result(self->run, "a", &(lk_view){0}), LK_ERROR_USAGE);
    assert_non_null(strstr(lk_last_error(), "lk_mpi_result"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv) {
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* a rank that left a test would keep the others waiting */
    const struct CMUnitTest tests[] = {
        TEST(one_exchange_serves_many_steps),
        TEST(the_callers_communicator_and_messages_are_its_own),
        TEST(each_rank_takes_its_share_of_an_item),
        TEST(one_rank_cancels_all),
        TEST(a_far_gather_is_refused_before_anything_runs),
        TEST(ranks_that_differ_fail_together),
        TEST(the_core_refuses_a_split_array),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
