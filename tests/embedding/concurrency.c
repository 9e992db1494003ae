/* Many host threads on one engine, and runs that are started, watched and stopped. */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "base/numbers.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

/* Each goes on for ever, or for years. */
static const char *const ENDLESS[] = {
    "kernel spin(n: i32 = 999) -> u32 over (i: n) {\n"
    "    var v = u32(i) * 2;\n"
    "    while v != 1 { v += 2; }\n"
    "    return v;\n"
    "}",
    "kernel count(n: i32 = 2000000000) -> f32 over (i: 99) {\n"
    "    var v = f32(i);\n"
    "    for a in 0..n { for b in 0..n { v = v * 0.5 + 1; } }\n"
    "    return v;\n"
    "}",
    "kernel vast(n: i32 = 2000000000) -> (top: max f32) over (y: n, x: n) {\n"
    "    emit random(y, x) to top;\n"
    "}",
    "plan idle(v: u32 = 0) -> v { while v != 1 { v += 2; } }",
    "kernel shift(u: f32[n] wrap) -> f32 over (i: n) { return u[i - 1] + 1; }\n"
    "plan turn() -> u {\n"
    "    var u = zeros(f32, 500);\n"
    "    while true { u = shift(u); }\n"
    "}",
};

static const char LONG_LOOP[] =
    "kernel shift(u: f32[n] wrap) -> f32 over (i: n) { return u[i - 1] + 1; }\n"
    "plan turn(steps: i32 = 2000000000) -> u {\n"
    "    var u = zeros(f32, 5000);\n"
    "    for t in 0..steps { u = shift(u); }\n"
    "}";

static lk_engine *engine;

static int create_engine(void **state) {
    (void)state;
    engine = engine_with((lk_engine_options){.threads = 3});
    return !engine;
}

static int free_engine(void **state) {
    (void)state;
    lk_engine_free(engine);
    return 0;
}

typedef struct Host {
    pthread_t thread;
    int salt;
    lk_program *program; /* shared by all; null: each compiles its own */
    lk_status status;
} Host;

static void *serve_requests(void *argument) {
    Host *host = argument;
    if (!host->program)
        host->status = sample_round(engine, host->salt, SHARED_RUN());
    for (int round = 0; round < 10 && host->program && !host->status; round++)
        host->status = sample_run(host->program, 0, SHARED_RUN(.threads = 1 + round % 3));
    return NULL;
}

static void serve_from_many_threads(lk_program *program) {
    Host hosts[6];
    for (int i = 0; i < COUNT_OF(hosts); i++) {
        hosts[i] = (Host){.salt = i / 2, .program = program};
        assert_int_equal(pthread_create(&hosts[i].thread, NULL, serve_requests, &hosts[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(hosts); i++)
        pthread_join(hosts[i].thread, NULL);
    for (int i = 0; i < COUNT_OF(hosts); i++)
        assert_int_equal(hosts[i].status, LK_OK);
}

static void threads_compile_at_once(void **state) {
    (void)state;
    serve_from_many_threads(NULL);
}

static void threads_run_one_plan_at_once(void **state) {
    (void)state;
    lk_program *program = NULL;
    expect_ok(sample_compile(engine, 0, &program));
    serve_from_many_threads(program);
    lk_program_free(program);
}

static void endless_runs_time_out(void **state) {
    (void)state;
    static const lk_backend backends[] = {LK_BACKEND_CPU, LK_BACKEND_REFERENCE};
    for (int i = 0; i < COUNT_OF(ENDLESS) * 2; i++) {
        lk_run *run = NULL;
        expect_ok(run_from_source(engine, ENDLESS[i / 2],
                                  SHARED_RUN(.backend = backends[i % 2], .timeout = 0.03), &run));
        /* The first may run out while it compiles. */
        expect_status(lk_run_execute(run), LK_ERROR_TIMEOUT, "");
        expect_status(lk_run_execute(run), LK_ERROR_TIMEOUT, "");
        lk_run_free(run);
    }
    expect_ok(sample_round(engine, 0, SHARED_RUN(.timeout = 1000)));
}

static void an_endless_run_holds_up_no_other_and_can_be_cancelled(void **state) {
    (void)state;
    lk_program *program = NULL;
    expect_ok(sample_compile(engine, 0, &program));
    for (int i = 0; i < COUNT_OF(ENDLESS); i++) {
        lk_run *run = NULL;
        expect_ok(run_from_source(engine, ENDLESS[i], SHARED_RUN(), &run));
        expect_ok(lk_run_start(run));
        assert_false(lk_run_poll(run, 0.05));
        expect_ok(sample_run(program, 0, SHARED_RUN()));
        lk_run_cancel(run);
        assert_true(lk_run_poll(run, 1000));
        expect_status(lk_run_wait(run), LK_ERROR_CANCELLED, "cancel");
        lk_run_free(run);
    }
    lk_program_free(program);
}

static void a_started_run_refuses_changes_and_may_be_freed(void **state) {
    (void)state;
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, ENDLESS[0], SHARED_RUN(), &run));
    expect_status(lk_run_wait(run), LK_ERROR_USAGE, "");
    expect_ok(lk_run_start(run));
    expect_status(lk_run_start(run), LK_ERROR_USAGE, "");
    expect_status(lk_run_execute(run), LK_ERROR_USAGE, "");
    expect_status(lk_run_set_number(run, "n", 1), LK_ERROR_USAGE, "");
    lk_run_free(run);
}

static void a_cancel_stops_one_execution(void **state) {
    (void)state;
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, LONG_LOOP, SHARED_RUN(), &run));
    lk_run_cancel(run);
    expect_status(lk_run_execute(run), LK_ERROR_CANCELLED, "");
    expect_ok(lk_run_set_number(run, "steps", 7));
    expect_ok(lk_run_start(run));
    expect_ok(lk_run_wait(run));
    lk_view result;
    expect_ok(lk_run_result(run, "u", &result));
    assert_true(((float *)result.data)[4999] == 7);
    assert_true(lk_run_progress(run) == 1);
    lk_run_free(run);
}

static lk_run *_Atomic interrupted;

static void cancel_on_signal(int number) {
    (void)number;
    lk_run_cancel(interrupted); /* NOLINT(bugprone-signal-handler): it is documented as safe */
}

static void a_signal_handler_may_cancel(void **state) {
    (void)state;
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, LONG_LOOP, SHARED_RUN(), &run));
    interrupted = run;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = cancel_on_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    expect_status(lk_run_execute(run), LK_ERROR_CANCELLED, "");
    lk_run_free(run);
}

/* Its items are run in pieces, so that it can be stopped between them. */
static void a_vast_collecting_kernel_misses_no_cell(void **state) {
    (void)state;
    static const char source[] =
        "kernel count(h: i32, w: i32) -> (all: sum f64, odd: sum i32[2]) over (y: h, x: w) {\n"
        "    emit f64(x % 4) to all;\n"
        "    emit 1 to odd[(x + y) % 2];\n"
        "}";
    enum { CELLS = 60000000 };
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, source, SHARED_RUN(.threads = 1), &run));
    for (int height = 1; height <= 1000; height *= 1000) {
        expect_ok(lk_run_set_number(run, "h", height));
        expect_ok(lk_run_set_number(run, "w", (double)CELLS / height));
        expect_ok(lk_run_execute(run));
        lk_view result;
        expect_ok(lk_run_result(run, "all", &result));
        assert_true(*(double *)result.data == 1.5 * CELLS);
        expect_ok(lk_run_result(run, "odd", &result));
        assert_memory_equal(result.data, ((int32_t[]){CELLS / 2, CELLS / 2}), 2 * sizeof(int32_t));
    }
    lk_run_free(run);
}

typedef struct Watcher {
    pthread_t thread;
    double fraction;
    int rises;
    bool misled;
} Watcher;

static bool watch_progress(void *context, double fraction) {
    Watcher *watcher = context;
    watcher->misled |= fraction < watcher->fraction || fraction >= 1 ||
                       !pthread_equal(pthread_self(), watcher->thread);
    watcher->rises += fraction > watcher->fraction;
    watcher->fraction = fraction;
    return watcher->rises < 2 && !watcher->misled;
}

static void progress_rises_and_its_callback_may_cancel(void **state) {
    (void)state;
    Watcher watcher = {.thread = pthread_self()};
    lk_run *run = NULL;
    expect_ok(run_from_source(
        engine, LONG_LOOP, SHARED_RUN(.on_progress = watch_progress, .context = &watcher), &run));
    expect_status(lk_run_execute(run), LK_ERROR_CANCELLED, "");
    assert_false(watcher.misled);
    lk_run_free(run);
}

static void handles_may_be_freed_in_any_order(void **state) {
    (void)state;
    lk_engine *brief = engine_with((lk_engine_options){.threads = 2});
    lk_run *run = NULL;
    expect_ok(run_from_source(brief, LONG_LOOP, SHARED_RUN(), &run));
    lk_engine_free(brief);
    expect_ok(lk_run_set_number(run, "steps", 3));
    expect_ok(lk_run_execute(run));
    lk_array *array = NULL;
    expect_ok(lk_run_result_array(run, "u", &array));
    expect_ok(lk_run_set_number(run, "steps", 5));
    expect_ok(lk_run_execute(run));
    lk_run_free(run);
    lk_view view;
    expect_ok(lk_array_view(array, &view));
    assert_true(((float *)view.data)[0] == 3);
    lk_array_free(array);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_compile_at_once),
        cmocka_unit_test(threads_run_one_plan_at_once),
        cmocka_unit_test(endless_runs_time_out),
        cmocka_unit_test(an_endless_run_holds_up_no_other_and_can_be_cancelled),
        cmocka_unit_test(a_started_run_refuses_changes_and_may_be_freed),
        cmocka_unit_test(a_cancel_stops_one_execution),
        cmocka_unit_test(a_signal_handler_may_cancel),
        cmocka_unit_test(a_vast_collecting_kernel_misses_no_cell),
        cmocka_unit_test(progress_rises_and_its_callback_may_cancel),
        cmocka_unit_test(handles_may_be_freed_in_any_order),
    };
    return cmocka_run_group_tests(tests, create_engine, free_engine);
}
