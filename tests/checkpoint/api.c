/* Checkpoints through the C interface. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "tests/checkpoint/everything.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"
#include "tests/embedding/scratch.h"

static lk_engine *engine;
static lk_program *program;
static lk_run *unbroken;

static int start(void **state) {
    (void)state;
    engine = engine_with((lk_engine_options){.threads = 3});
    program = everything_compile(engine);
    return everything_run(program, (lk_run_options){0}, &unbroken) || lk_run_execute(unbroken);
}

static int end(void **state) {
    (void)state;
    lk_run_free(unbroken);
    lk_program_free(program);
    lk_engine_free(engine);
    return 0;
}

static size_t bytes_of(const lk_view *view) {
    size_t bytes = lk_type_size(view->type);
    for (int axis = 0; axis < view->rank; axis++)
        bytes *= (size_t)view->shape[axis];
    return bytes;
}

static void expect_unbroken_results(lk_run *run) {
    lk_plan *plan = NULL;
    expect_ok(lk_program_plan(program, NULL, &plan));
    lk_port port = {.size = sizeof port};
    for (int i = 0; lk_plan_result(plan, i, &port); i++) {
        lk_view expected, actual;
        expect_ok(lk_run_result(unbroken, port.name, &expected));
        expect_ok(lk_run_result(run, port.name, &actual));
        assert_memory_equal(expected.shape, actual.shape, sizeof expected.shape);
        if (bytes_of(&expected))
            assert_memory_equal(expected.data, actual.data, bytes_of(&expected));
    }
}

static size_t count_files(void **state) {
    glob_t found = scratch_files(state, "*");
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static lk_run *run_with(void **state, lk_run_options options) {
    lk_run *run = NULL;
    options.checkpoint = scratch_path(state, "run.ck");
    expect_ok(everything_run(program, options, &run));
    return run;
}

static void advance(lk_run *run, int rounds) {
    while (rounds--) {
        lk_run_suspend(run);
        expect_status(lk_run_execute(run), LK_ERROR_CANCELLED, "saved in");
    }
}

/* A place that could not be saved would be passed in silence, so the stops are counted: one for
 * each smoothing, each round of `t` and each test of `again`, and 31 between other statements. */
static void resumes_before_every_round_on_any_backend(void **state) {
    enum { STOPS = 46 + 3 + 9 + 31 };
    lk_run *runs[] = {run_with(state, (lk_run_options){.threads = 1}),
                      run_with(state, (lk_run_options){.backend = LK_BACKEND_REFERENCE}),
                      run_with(state, (lk_run_options){.threads = 3, .grain = 1})};
    for (int stop = 0; stop < STOPS; stop++)
        advance(runs[stop % 3], 1);
    lk_run_suspend(runs[0]);
    expect_ok(lk_run_execute(runs[0]));
    expect_unbroken_results(runs[0]);
    lk_report report = {.size = sizeof report};
    expect_ok(lk_run_report(runs[0], &report));
    assert_true(report.resumed);
    assert_int_equal(count_files(state), 0);

    expect_ok(lk_run_execute(runs[0]));
    expect_ok(lk_run_report(runs[0], &report));
    assert_false(report.resumed);
    for (int i = 0; i < 3; i++)
        lk_run_free(runs[i]);
}

static void a_plan_with_no_loop_is_saved_between_its_statements(void **state) {
    static const char SOURCE[] =
        "kernel turn(z: c64[n] wrap) -> c64 over (i: n) { return z[i - 1] * c64(0, 1); }\n"
        "plan deeper(z: c64[n], depth: i32) -> z {\n"
        "    z = turn(z);\n"
        "    if depth > 0 { z = deeper(z, depth - 1); }\n"
        "}\n"
        "plan chain() -> total {\n"
        "    var z = zeros(c64, 5);\n"
        "    let halves = f16(re(z)) + 0.5;\n"
        "    z = deeper(z + 3, 4);\n"
        "    let total = sum(im(z) * f32(halves));\n"
        "}";
    enum { STOPS = 3 + 5 }; /* after each step but the last */
    lk_program *chain = NULL;
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    lk_run_options options = {sizeof options, .checkpoint = scratch_path(state, "run.ck")};
    expect_ok(lk_compile(engine, SOURCE, sizeof SOURCE - 1, NULL, &chain));
    expect_ok(lk_program_plan(chain, NULL, &plan));
    expect_ok(lk_run_create(plan, &options, &run));
    advance(run, STOPS);
    lk_run_suspend(run);
    expect_ok(lk_run_execute(run));
    lk_view total;
    expect_ok(lk_run_result(run, "total", &total));
    assert_true(*(float *)total.data == 7.5f);
    lk_run_free(run);
    lk_program_free(chain);
}

static void a_kept_checkpoint_stays_locked_until_it_is_removed(void **state) {
    lk_run *first = run_with(state, (lk_run_options){.keep_checkpoint = true});
    lk_run *second = run_with(state, (lk_run_options){0});
    advance(first, 20);
    expect_ok(lk_run_remove_checkpoint(first)); /* which has not finished, so it does nothing */
    expect_ok(lk_run_execute(first));
    expect_status(lk_run_execute(second), LK_ERROR_CHECKPOINT, "in use by another run");
    assert_int_equal(access(scratch_path(state, "run.ck"), F_OK), 0);
    expect_ok(lk_run_remove_checkpoint(first));
    assert_int_equal(count_files(state), 0);
    expect_ok(lk_run_execute(second));
    lk_run_free(first);
    lk_run_free(second);
}

static void diagnostics_leave_it_alone(void **state) {
    lk_run *run = run_with(state, (lk_run_options){.repeats = 1});
    advance(run, 5);
    lk_findings *findings = NULL;
    expect_ok(lk_run_profile(run, &findings));
    assert_int_equal(count_files(state), 2);
    lk_findings_free(findings);
    lk_run_free(run);
}

static void flip_bit(const char *path, long at) {
    int file = open(path, O_RDWR);
    unsigned char byte = 0;
    assert_int_equal(pread(file, &byte, 1, at), 1);
    byte ^= 1U << at % 8;
    assert_int_equal(pwrite(file, &byte, 1, at), 1);
    close(file);
}

static bool refuse_item(void *context, const char *result, const lk_view *item) {
    (void)result, (void)item;
    return !*(bool *)context;
}

static void damage_to_any_byte_is_found_before_any_item_is_emitted(void **state) {
    bool is_damaged = false;
    lk_run *run = run_with(state, (lk_run_options){.backend = LK_BACKEND_REFERENCE,
                                                   .on_emit = refuse_item,
                                                   .context = &is_damaged});
    advance(run, 28);
    is_damaged = true;
    for (int i = 0; i < 2; i++) {
        const char *path = scratch_path(state, i ? "run.ck.items" : "run.ck");
        struct stat status = {0};
        assert_true(stat(path, &status) == 0 && status.st_size > 200);
        for (long at = 0; at < status.st_size; at++) {
            flip_bit(path, at);
            expect_status(lk_run_execute(run), LK_ERROR_CHECKPOINT, "damaged");
            flip_bit(path, at);
        }
    }
    is_damaged = false;
    expect_ok(lk_run_execute(run));
    lk_run_free(run);
}

static void lack_of_memory_loses_nothing(void **state) {
    lk_run *run = run_with(state, (lk_run_options){.backend = LK_BACKEND_REFERENCE});
    advance(run, 28);
    lk_status status = LK_ERROR_MEMORY;
    for (long allowed = 0; status == LK_ERROR_MEMORY; allowed++) {
        lk_run_suspend(run);
        memory_fail_after(allowed);
        status = lk_run_execute(run);
        memory_fail_after(-1);
    }
    assert_int_equal(status, LK_ERROR_CANCELLED);
    expect_ok(lk_run_execute(run));
    expect_unbroken_results(run);
    lk_run_free(run);
}

static void bad_options_are_refused(void **state) {
    lk_run *run = NULL;
    expect_status(everything_run(program, (lk_run_options){.checkpoint_every = 1}, &run),
                  LK_ERROR_USAGE, "needs a checkpoint");
    const char *paths[] = {"", *state, scratch_path(state, "missing/run.ck")};
    for (int i = 0; i < 3; i++) {
        expect_ok(everything_run(program, (lk_run_options){.checkpoint = paths[i]}, &run));
        expect_status(lk_run_execute(run), LK_ERROR_CHECKPOINT,
                      i < 2 ? "must be a plain file" : "No such file");
        lk_run_free(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(resumes_before_every_round_on_any_backend),
        SCRATCH_TEST(a_plan_with_no_loop_is_saved_between_its_statements),
        SCRATCH_TEST(a_kept_checkpoint_stays_locked_until_it_is_removed),
        SCRATCH_TEST(diagnostics_leave_it_alone),
        SCRATCH_TEST(damage_to_any_byte_is_found_before_any_item_is_emitted),
        SCRATCH_TEST(lack_of_memory_loses_nothing),
        SCRATCH_TEST(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, start, end);
}
