/* An OpenMP application gets the same results on its own team, and no second pool. */
#include "tests/embedding/child.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"
#include "tests/threads/checks.h"

/* Run with OMP_NUM_THREADS=3. */
enum { TEAM = 3 };

static void runs_start_no_threads_beyond_the_team(void **state) {
    (void)state;
    for (int threads = 2; threads <= TEAM + 1; threads++) {
        lk_engine *engine = engine_with((lk_engine_options){.threads = threads, .openmp = true});
        expect_ok(sample_round(engine, 0, SHARED_RUN()));
        assert_int_equal(threads_in_process(), TEAM);
        lk_engine_free(engine);
    }
}

static void members_of_the_team_may_run_plans(void **state) {
    (void)state;
    lk_engine *engine = engine_with((lk_engine_options){.threads = TEAM, .openmp = true});
    lk_program *program = NULL;
    expect_ok(sample_compile(engine, 0, &program));
    int right = 0;
#pragma omp parallel reduction(+ : right)
    right += sample_run(program, 0, SHARED_RUN()) == LK_OK;
    assert_int_equal(right, TEAM);
    assert_int_equal(threads_in_process(), TEAM);
    lk_program_free(program);
    lk_engine_free(engine);
}

static int run_sample(void *engine) {
    return (int)sample_round(engine, 0, SHARED_RUN());
}

static void the_child_of_a_fork_does_not_wait_for_the_team(void **state) {
    (void)state;
    lk_engine *engine = engine_with((lk_engine_options){.threads = TEAM, .openmp = true});
    expect_ok(sample_round(engine, 0, SHARED_RUN()));
    assert_int_equal(status_of_child(run_sample, engine), LK_OK);
    lk_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_start_no_threads_beyond_the_team),
        cmocka_unit_test(members_of_the_team_may_run_plans),
        cmocka_unit_test(the_child_of_a_fork_does_not_wait_for_the_team),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
