/* Which runs are interpreted, and how they come to be compiled. Every conformance test checks their
 * results as well. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/embedding/child.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

static lk_engine *lazy_engine(void) {
    lk_engine *engine = NULL;
    lk_engine_options options = {sizeof options, .threads = 2, .no_cache = true};
    return lk_engine_create(&options, &engine) ? NULL : engine;
}

static int open_engine(void **state) {
    return !(*state = lazy_engine());
}

static int close_engine(void **state) {
    lk_engine_free(*state);
    return 0;
}

/* Only `salt` changes its structure. */
static lk_run *ramp_run(lk_engine *engine, int name, int salt, int cells) {
    char source[128];
    (void)snprintf(source, sizeof source,
                   "kernel t%d(n: i32) -> i32 over (i: n) { return 3 * i + %d; }", name, salt);
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, source, NULL, &run));
    expect_ok(lk_run_set_number(run, "n", cells));
    return run;
}

/* The result's last element must be this. */
static lk_report execute(lk_run *run, int last) {
    lk_report report = {.size = sizeof report};
    lk_view result;
    expect_ok(lk_run_execute(run));
    expect_ok(lk_run_result(run, "result", &result));
    assert_int_equal(((int32_t *)result.data)[result.shape[0] - 1], last);
    expect_ok(lk_run_report(run, &report));
    return report;
}

static void a_small_run_is_interpreted_until_it_is_hot(void **state) {
    lk_run *run = ramp_run(*state, 0, 1, 64);
    lk_report report = execute(run, 190);
    assert_string_equal(report.executor, "interpreter");
    assert_true(report.interpreted_steps == 1 && report.compile_ms == 0);
    while (report.interpreted_steps)
        report = execute(run, 190);
    assert_string_equal(report.executor, "fused-sync");
    assert_true(report.compile_ms == 0);
    lk_run_free(run);
}

static void large_and_long_runs_wait_for_their_code(void **state) {
    lk_run *run = ramp_run(*state, 0, 2, 1000000);
    assert_int_equal(execute(run, 2999999).interpreted_steps, 0);
    lk_run_free(run);
    expect_ok(run_from_source(*state,
                              "kernel k(n: i32) -> i32 over (i: 2) {"
                              "    var k = i; while k < n { k += 2; } return k; }",
                              NULL, &run));
    expect_ok(lk_run_set_number(run, "n", 10));
    assert_int_equal(execute(run, 11).interpreted_steps, 1);
    expect_ok(lk_run_set_number(run, "n", 1e8));
    assert_int_equal(execute(run, 100000001).interpreted_steps, 0);
    lk_run_free(run);
}

static void a_loop_changes_to_machine_code_on_its_way(void **state) {
    lk_run *run = NULL;
    expect_ok(run_from_source(*state,
                              "kernel up(u: i32[n]) -> i32 over (i: n) { return u[i] + 1; }"
                              "plan p(n: i32 = 1000000) -> result { var result = zeros(i32, 8);"
                              "    while result[3] < n { result = up(result); } }",
                              NULL, &run));
    assert_in_range(execute(run, 1000000).interpreted_steps, 1, 999999);
    lk_run_free(run);
}

static void programs_that_come_and_go_share_their_heat(void **state) {
    lk_report report = {.interpreted_steps = 1};
    for (int name = 0; report.interpreted_steps; name++) {
        lk_run *run = ramp_run(*state, name, 3, 5000);
        report = execute(run, 15000);
        lk_run_free(run);
    }
    assert_true(report.compile_ms == 0);
}

static void runs_can_be_compiled_now(void **state) {
    enum { RUNS = 4 };
    lk_run *runs[RUNS + 1];
    for (int i = 0; i < RUNS; i++)
        runs[i] = ramp_run(*state, i, 10 + i, 2);
    expect_ok(lk_run_compile(runs[0]));
    expect_ok(lk_runs_compile(runs + 1, RUNS - 1));
    for (int i = 0; i < RUNS; i++) {
        lk_report report = execute(runs[i], 13 + i);
        assert_true(report.interpreted_steps == 0 && report.compile_ms == 0);
    }
    runs[RUNS] = runs[1];
    expect_status(lk_runs_compile(runs, RUNS + 1), LK_ERROR_USAGE, "runs 1 and 4 are the same");
    expect_ok(lk_run_set_number(runs[2], "n", -1));
    expect_status(lk_runs_compile(runs, RUNS), LK_ERROR_RUN, "negative");
    for (int i = 0; i < RUNS; i++)
        lk_run_free(runs[i]);
}

/* It has been interpreted for long enough. */
static lk_run *run_being_compiled(lk_engine *engine, int salt) {
    lk_run *run = ramp_run(engine, 0, salt, 20000);
    for (int i = 0; i < 3; i++)
        execute(run, 59997 + salt);
    return run;
}

static int become_hot(void *run) {
    while (execute(run, 59997 + 20).interpreted_steps)
        continue;
    return 0;
}

static int exit_while_compiling(void *delay) {
    run_being_compiled(lazy_engine(), 21);
    usleep(*(unsigned *)delay);
    exit(0); // NOLINT(concurrency-mt-unsafe): that is the test
}

__attribute__((unused)) static void the_compiler_outlasts_frees_forks_and_exits(void **state) {
    for (unsigned delay = 0; delay < 12000; delay += 3000) {
        lk_engine *engine = lazy_engine();
        lk_run *run = run_being_compiled(engine, 20);
        lk_engine_free(engine);
        usleep(delay);
        lk_run_free(run);
        assert_int_equal(status_of_child(exit_while_compiling, &delay), 0);
    }
    lk_run *run = run_being_compiled(*state, 20);
    assert_int_equal(status_of_child(become_hot, run), 0);
    lk_run_free(run);
}

#define ENGINE_TEST(test) cmocka_unit_test_setup_teardown(test, open_engine, close_engine)

int main(void) {
    const struct CMUnitTest tests[] = {
#if !defined(__SANITIZE_THREAD__) /* which lets no child of a threaded process start a thread */
        ENGINE_TEST(the_compiler_outlasts_frees_forks_and_exits),
#endif
        ENGINE_TEST(a_small_run_is_interpreted_until_it_is_hot),
        ENGINE_TEST(large_and_long_runs_wait_for_their_code),
        ENGINE_TEST(a_loop_changes_to_machine_code_on_its_way),
        ENGINE_TEST(programs_that_come_and_go_share_their_heat),
        ENGINE_TEST(runs_can_be_compiled_now),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
