/* A run stops at its timeout, wherever its time goes. */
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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(endless_work_stops_at_the_timeout)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
