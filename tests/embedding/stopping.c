/* A run stops at its timeout, wherever its time goes, and a cancel stops only its own execution. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/numbers.h"
#include "tests/embedding/child.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

/* Each would take hours. */
static const char *const ENDLESS[] = {
    "kernel scratch(n: i32 = 9000000) -> f32 over (i: n) {\n"
    "    var a: f32[1000000]; a[i % 1000] = 1; return a[i * 7 % 1000]; }",
    "kernel count(n: i32 = 65536) -> (t: sum i64) over (i: n, j: n, k: n, l: n) { emit 1 to t; }",
    "kernel bin(n: i32 = 65536) -> (t: sum f32[9]) over (i: n, j: n, k: n) { emit 1 to t[k % 9]; }",
    "kernel seek(n: i32 = 65536) -> (t: list i32) over (i: n, j: n, k: n) {\n"
    "    if i + j + k < 0 { emit i to t; } }",
    "plan fork(n: i32 = 60) -> s { var s = 0; if n > 0 { s = fork(n - 1) + fork(n - 1); } }",
    "plan idle(n: i32 = 2000000000) -> s {\n"
    "    var s = 0; for i in 0..n { for j in 0..n { s = s * 3 + j; } } }",
};

/* In a child, whose alarm ends a run that does not stop. */
static int count_unstopped(void *backend) {
    lk_engine *engine = engine_with((lk_engine_options){0});
    lk_run_options options = {sizeof options, .backend = *(lk_backend *)backend, .timeout = 0.1};
    int count = 0;
    for (int i = 0; i < COUNT_OF(ENDLESS); i++) {
        lk_run *run = NULL;
        count += run_from_source(engine, ENDLESS[i], &options, &run) != LK_OK ||
                 lk_run_execute(run) != LK_ERROR_TIMEOUT;
        lk_run_free(run);
    }
    lk_engine_free(engine);
    return count;
}

static void endless_work_stops_at_the_timeout(void **state) {
    (void)state;
    assert_int_equal(status_of_child(count_unstopped, &(lk_backend){LK_BACKEND_CPU}), 0);
    assert_int_equal(status_of_child(count_unstopped, &(lk_backend){LK_BACKEND_REFERENCE}), 0);
}

static lk_run *counting_run(void) {
    lk_engine *engine = engine_with((lk_engine_options){0});
    lk_run *run = NULL;
    expect_ok(run_from_source(
        engine,
        "plan count(n: i32) -> s { var s = 0; for i in 0..n { for j in 0..n { s += j; } } }", NULL,
        &run));
    lk_engine_free(engine);
    return run;
}

static void a_cancel_stops_only_its_own_execution(void **state) {
    (void)state;
    lk_run *run = counting_run();
    uint64_t refused = lk_run_execution(run);
    lk_run_cancel_execution(run, refused);
    expect_status(lk_run_execute(run), LK_ERROR_ARGUMENT, "missing");
    expect_ok(lk_run_set_number(run, "n", 3));
    uint64_t ended = lk_run_execution(run);
    expect_ok(lk_run_execute(run));
    lk_run_cancel_execution(run, ended);
    expect_ok(lk_run_execute(run));

    lk_run_cancel_execution(run, lk_run_execution(run));
    expect_status(lk_run_execute(run), LK_ERROR_CANCELLED, "");
    expect_ok(lk_run_start(run));
    assert_true(lk_run_poll(run, 60));
    lk_run_cancel_execution(run, lk_run_execution(run));
    expect_ok(lk_run_wait(run));
    expect_ok(lk_run_execute(run));

    expect_ok(lk_run_set_number(run, "n", 2e9));
    expect_ok(lk_run_start(run));
    lk_run_cancel_execution(run, lk_run_execution(run));
    expect_status(lk_run_wait(run), LK_ERROR_CANCELLED, "");
    lk_run_free(run);
}

static atomic_bool race_is_over;

static void *cancel_odd_executions(void *run) {
    while (!atomic_load(&race_is_over)) {
        uint64_t execution = lk_run_execution(run);
        if (execution % 2)
            lk_run_cancel_execution(run, execution);
    }
    return NULL;
}

static void a_late_cancel_never_reaches_the_next(void **state) {
    (void)state;
    lk_run *run = counting_run();
    pthread_t thread;
    int wrongly_stopped = 0;
    expect_ok(lk_run_set_number(run, "n", 2));
    assert_int_equal(pthread_create(&thread, NULL, cancel_odd_executions, run), 0);
    for (int i = 0; i < 20000; i++) {
        bool is_even = lk_run_execution(run) % 2 == 0;
        wrongly_stopped += lk_run_execute(run) != LK_OK && is_even;
    }
    atomic_store(&race_is_over, true);
    pthread_join(thread, NULL);
    lk_run_free(run);
    assert_int_equal(wrongly_stopped, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(endless_work_stops_at_the_timeout),
                                       cmocka_unit_test(a_cancel_stops_only_its_own_execution),
                                       cmocka_unit_test(a_late_cancel_never_reaches_the_next)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
