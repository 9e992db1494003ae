/* Each fault of a GPU gives a status and its cause, and leaves the engine usable. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wgpu.h>

#include "tests/webgpu/driver.h"
#include "tests/webgpu/fixture.h"

static const lk_run_options ON_GPU = {.backend = LK_BACKEND_WEBGPU};
static const lk_run_options ON_EITHER = {.backend = LK_BACKEND_AUTO};

static bool spoils_dispatches;

/* The bridge finds this before wgpu's own. */
LK_API void wgpuComputePassEncoderDispatchWorkgroups(WGPUComputePassEncoder pass, uint32_t x,
                                                     uint32_t y, uint32_t z) {
    WGPUProcComputePassEncoderDispatchWorkgroups dispatch = dlsym(RTLD_NEXT, __func__);
    dispatch(pass, x, y, spoils_dispatches ? UINT32_MAX : z);
}

static int mend(void **state) {
    driver = (Driver){0};
    spoils_dispatches = false;
    unsetenv("LOCKSTEP_GPU_PATIENCE");
    return close_engine(state);
}

static void assert_counts(lk_run *run) {
    set_number(run, "n", 100);
    set_number(run, "steps", 3);
    assert_runs(run);
    assert_int_equal(whole_result(run, "total"), 300);
    assert_string_equal(report_of(run).backend, "webgpu");
}

/* ---- What a GPU lacks ---- */

static void no_adapter(void **state) {
    (void)state;
    driver.is_absent = true;
    assert_fails(new_counting_run(ON_GPU, 4, 1), LK_ERROR_UNAVAILABLE, "no GPU adapter was found");
}

static void no_adapter_of_that_name(void **state) {
    (void)state;
    fresh_engine(&(lk_engine_options){.adapter = "abacus"});
    assert_fails(new_counting_run(ON_GPU, 4, 1), LK_ERROR_UNAVAILABLE, "matches 'abacus'");
    fresh_engine(&(lk_engine_options){.adapter = "0"});
    assert_counts(new_run(COUNTING, ON_GPU));
}

static void missing_feature(void **state) {
    (void)state;
    driver.lacks_f64 = true;
    assert_fails(new_gpu_run("kernel root() -> f64 over (i: 4) { return sqrt(f64(i)); }"),
                 LK_ERROR_UNAVAILABLE, "kernel 'root' needs f64");
    assert_counts(new_run(COUNTING, ON_GPU));
}

static void array_with_too_many_elements(void **state) {
    (void)state;
    assert_fails(new_gpu_run("plan vast() -> u { let u = zeros(f32, 65536, 65536); }"),
                 LK_ERROR_UNAVAILABLE, "can have at most");
    assert_counts(new_run(COUNTING, ON_GPU));
}

static void too_many_bindings(void **state) {
    (void)state;
    driver.has_few_bindings = true;
    lk_run *run = new_gpu_run("kernel many() -> (i32, i32, i32, i32, i32, i32, i32, i32)\n"
                              "over (i: 4) { return (i, i, i, i, i, i, i, i); }");
    assert_fails(run, LK_ERROR_UNAVAILABLE, "kernel 'many' has too many bindings");
}

static void scalar_collectors_beyond_the_bindings_and_workgroup_memory(void **state) {
    (void)state;
    enum { SUMS = 34 };
    driver.has_few_bindings = true;
    char *text = NULL;
    size_t length = 0;
    FILE *source = open_memstream(&text, &length);
    fputs("kernel many() -> (cells: sum i32", source);
    for (int i = 0; i < SUMS; i++)
        fprintf(source, ", m%d: sum f64", i);
    fputs(") over (i: 1000) { emit 1 to cells;", source);
    for (int i = 0; i < SUMS; i++)
        fprintf(source, "emit f64(i * %d) to m%d;", i, i);
    fputs("}", source);
    fclose(source);
    lk_run *run = new_gpu_run(text);
    free(text);
    assert_runs(run);
    assert_int_equal(whole_result(run, "cells"), 1000);
    for (int i = 0; i < SUMS; i++) {
        char name[16];
        lk_view view;
        snprintf(name, sizeof name, "m%d", i);
        assert_int_equal(lk_run_result(run, name, &view), LK_OK);
        assert_true(*(const double *)view.data == 499500.0 * i);
    }
}

static void strict_math(void **state) {
    (void)state;
    lk_compile_options strict = {.size = sizeof strict, .math = LK_MATH_STRICT};
    lk_run_options options = {.size = sizeof options, .backend = LK_BACKEND_WEBGPU};
    lk_program *program = NULL;
    lk_run *run = NULL;
    const char *source = "kernel one() -> f32 over (i: 1) { return 1; }";
    assert_int_equal(lk_compile(fresh_engine(NULL), source, strlen(source), &strict, &program), 0);
    assert_int_equal(lk_run_create(lk_program_plan_at(program, 0), &options, &run), LK_OK);
    assert_fails(run, LK_ERROR_UNAVAILABLE, "strict math cannot run on a GPU");
    lk_run_free(run);
    lk_program_free(program);
}

/* ---- What goes wrong on the way ---- */

static void over_the_engines_memory_limit(void **state) {
    (void)state;
    fresh_engine(&(lk_engine_options){.memory_limit = 1 << 20});
    lk_run *run = new_counting_run(ON_GPU, 200000, 1);
    assert_fails(run, LK_ERROR_MEMORY, "851968 bytes for 'result', the run needs");
    assert_counts(run);
}

static void out_of_memory(void **state) {
    (void)state;
    lk_run *run = new_run(COUNTING, ON_GPU);
    assert_counts(run);
    driver.is_out_of_memory = true;
    set_number(run, "n", 30e6);
    assert_fails(run, LK_ERROR_MEMORY, "is out of memory: 125829120 bytes were wanted for 'zeros'");
    driver.is_out_of_memory = false;
    assert_counts(run);
}

static void validation_error(void **state) {
    (void)state;
    lk_run *run = new_counting_run(ON_GPU, 4, 1);
    spoils_dispatches = true;
    assert_fails(run, LK_ERROR_DEVICE, "a validation error");
    spoils_dispatches = false;
    assert_counts(run);
}

static void device_lost_at_a_submit(void **state) {
    (void)state;
    lk_run *run = new_counting_run(ON_GPU, 4, 1);
    driver.submits_to_loss = 1;
    assert_fails(run, LK_ERROR_DEVICE, "was lost");
    assert_counts(run);
}

/* The first look is a submit's, and the later ones are a wait's. */
static void device_lost_in_a_wait(void **state) {
    (void)state;
    lk_run *run = new_run(COUNTING, ON_GPU);
    for (int looks = 1; looks <= 9; looks += 8) {
        assert_counts(run);
        driver.looks_to_loss = looks;
        driver.is_stuck = true;
        assert_fails(run, LK_ERROR_DEVICE, "was lost");
        driver.is_stuck = false;
    }
    assert_counts(run);
}

static void array_on_a_lost_device(void **state) {
    (void)state;
    lk_run *maker = new_counting_run(ON_GPU, 1 << 19, 1), *loser = new_counting_run(ON_GPU, 4, 1);
    assert_runs(maker);
    driver.submits_to_loss = 1;
    assert_fails(loser, LK_ERROR_DEVICE, "was lost");
    lk_view view;
    assert_int_equal(lk_run_result(maker, "u", &view), LK_ERROR_DEVICE);
    assert_holds(lk_last_error(), "was lost");
    assert_counts(maker);
}

static void wait_that_never_ends(void **state) {
    (void)state;
    setenv("LOCKSTEP_GPU_PATIENCE", "0.2", 1);
    lk_run *run = new_counting_run(ON_GPU, 4, 1);
    driver.is_stuck = true;
    assert_fails(run, LK_ERROR_DEVICE, "did not answer within 0.2 seconds");
    driver.is_stuck = false;
    unsetenv("LOCKSTEP_GPU_PATIENCE");
    assert_counts(run);
}

static void timeout_while_waiting(void **state) {
    (void)state;
    lk_run *run =
        new_counting_run((lk_run_options){.backend = LK_BACKEND_WEBGPU, .timeout = 0.5}, 4, 1);
    driver.is_stuck = true;
    assert_int_equal(lk_run_execute(run), LK_ERROR_TIMEOUT);
    driver.is_stuck = false;
    assert_counts(new_run(COUNTING, ON_GPU));
}

/* ---- Loops ---- */

static const char LOOPING[] =
    "kernel spin(rounds: i32) -> (last: max i32) over (i: 1) {\n"
    "    var state: u32 = 1;\n"
    "    var done = 0;\n"
    "    for k in 0..rounds { state = state * 69069 + 2; done += i32(state & 1); }\n"
    "    emit done to last;\n"
    "}";

/* Lavapipe cuts this loop short. Other drivers finish it. */
static void long_loop_is_whole_or_an_error(void **state) {
    (void)state;
    lk_run *run = new_gpu_run(LOOPING);
    set_number(run, "rounds", 1e6);
    if (lk_run_execute(run) == LK_OK)
        assert_int_equal(whole_result(run, "last"), 1000000);
    else
        assert_holds(lk_last_error(), "cut a loop short in kernel 'spin'");
    set_number(run, "rounds", 5000);
    assert_runs(run);
    assert_int_equal(whole_result(run, "last"), 5000);
}

static void loop_over_the_budget(void **state) {
    (void)state;
    lk_run *run = new_gpu_run(LOOPING);
    set_number(run, "rounds", 1e9);
    assert_fails(run, LK_ERROR_RUN, "iteration budget of 67108864");
}

static void endless_loop(void **state) {
    (void)state;
    lk_run *run = new_gpu_run("kernel spin() -> i32 over (i: 3) {\n"
                              "    var odd = 2 * i + 1;\n"
                              "    while odd != 0 { odd *= 3; }\n"
                              "    return odd;\n"
                              "}");
    assert_int_not_equal(lk_run_execute(run), LK_OK);
    assert_holds(lk_last_error(), "loop");
}

/* Any GPU would take minutes over the step, and the next run would have to wait for that. */
static void timeout_within_a_long_step(void **state) {
    (void)state;
    setenv("LOCKSTEP_GPU_PATIENCE", "20", 1);
    lk_run *run = new_run("kernel churn() -> (top: max u32) over (y: 65536, x: 8192) {\n"
                          "    var state = u32(x + y);\n"
                          "    for k in 0..100000 { state = state * state + 1; }\n"
                          "    emit state to top;\n"
                          "}",
                          (lk_run_options){.backend = LK_BACKEND_WEBGPU, .timeout = 0.5});
    assert_int_equal(lk_run_execute(run), LK_ERROR_TIMEOUT);
    assert_counts(new_run(COUNTING, ON_GPU));
}

/* ---- `auto` ---- */

/* It looks heavy, so that `auto` wants a GPU, but its loop ends at once. */
static lk_run *new_heavy_run(lk_run_options options) {
    return new_run("kernel up(u: i32[n]) -> i32 over (i: n) {\n"
                   "    for k in 0..100000000 { if k > u[i] { return k; } }\n"
                   "    return 0;\n"
                   "}\n"
                   "plan count() -> (total, history) {\n"
                   "    var u = zeros(i32, 10000);\n"
                   "    for t in 0..6 { u = up(u); emit u[0] to history; }\n"
                   "    let total = sum(u);\n"
                   "}",
                   options);
}

static void assert_falls_back(lk_run *run, const char *reason) {
    assert_runs(run);
    assert_string_equal(report_of(run).backend, "cpu");
    assert_holds(report_of(run).fallback_reason, reason);
}

static void auto_keeps_small_plans_on_the_cpu(void **state) {
    (void)state;
    driver.is_discrete = true;
    assert_falls_back(new_counting_run(ON_EITHER, 1000, 10), "too small to repay");
}

static void auto_takes_hardware_alone(void **state) {
    (void)state;
    driver.is_software = true;
    assert_falls_back(new_heavy_run(ON_EITHER), "no hardware GPU");
    fresh_engine(NULL);
    driver.is_absent = true;
    assert_falls_back(new_heavy_run(ON_EITHER), "no GPU adapter");
}

static bool take_next_number(void *context, const char *result, const lk_view *item) {
    (void)result;
    return *(const int32_t *)item->data == ++*(int *)context;
}

static void auto_finishes_on_the_cpu(void **state) {
    (void)state;
    int taken = 0;
    driver.is_discrete = true;
    lk_run *run = new_heavy_run((lk_run_options){
        .backend = LK_BACKEND_AUTO, .on_emit = take_next_number, .context = &taken});
    driver.submits_to_loss = 4;
    assert_falls_back(run, "was lost");
    assert_int_equal(whole_result(run, "total"), 60000);
    assert_int_equal(taken, 6);

    taken = 0;
    assert_runs(run);
    assert_string_equal(report_of(run).backend, "webgpu");
    assert_null(report_of(run).fallback_reason);
    assert_int_equal(whole_result(run, "total"), 60000);
}

#define TEST(name) cmocka_unit_test_teardown(name, mend)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(no_adapter),
        TEST(no_adapter_of_that_name),
        TEST(missing_feature),
        TEST(array_with_too_many_elements),
        TEST(too_many_bindings),
        TEST(scalar_collectors_beyond_the_bindings_and_workgroup_memory),
        TEST(strict_math),
        TEST(over_the_engines_memory_limit),
        TEST(out_of_memory),
        TEST(validation_error),
        TEST(wait_that_never_ends),
        TEST(timeout_while_waiting),
        TEST(long_loop_is_whole_or_an_error),
        TEST(loop_over_the_budget),
        TEST(endless_loop),
        TEST(timeout_within_a_long_step),
        TEST(auto_keeps_small_plans_on_the_cpu),
        TEST(auto_takes_hardware_alone),
        TEST(device_lost_at_a_submit),
        TEST(device_lost_in_a_wait),
        TEST(array_on_a_lost_device),
        TEST(auto_finishes_on_the_cpu),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
