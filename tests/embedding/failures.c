/* Each of the library's requests for memory or a thread is made to fail in turn. The sanitizer
 * build then reports any leak. */
#include "base/memory.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"
#include "tests/embedding/scratch.h"

typedef lk_status Job(lk_engine *engine);

/* Returns whether the failure that was asked for has happened, and asks for no more. */
static bool failure_came(long successes) {
    bool pending = false;
    for (long i = 0; i <= successes && !pending; i++)
        pending = memory_request_fails();
    return !pending;
}

static void fail_each_request(const char *cache_path, Job *job) {
    /* With compiled code on disk, the rounds do not wait for LLVM, whose memory is its own. */
    const lk_engine_options options = {.threads = 3, .cache_path = cache_path};
    lk_engine *engine = engine_with(options);
    expect_ok(job(engine));
    lk_engine_free(engine);

    int errors = 0;
    for (long successes = 0, came = true; came; successes++) {
        memory_fail_after(successes);
        engine = engine_with(options);
        lk_status status = engine ? job(engine) : LK_ERROR_MEMORY;
        came = failure_came(successes);
        if (status != LK_OK) { /* it may also do without, as it does without the cache */
            assert_true(came);
            expect_status(status, LK_ERROR_MEMORY, "");
            errors++;
        }
        if (engine)
            expect_ok(job(engine));
        lk_engine_free(engine);
    }
    assert_true(errors > 5);
}

static lk_status run_on_cpu(lk_engine *engine) {
    return sample_round(engine, 0, SHARED_RUN(.timeout = 1000));
}

static lk_status run_tiled(lk_engine *engine) {
    return sample_round(engine, 0, SHARED_RUN(.tile_depth = 3, .tile = {16, 8}));
}

static lk_status run_in_interpreter(lk_engine *engine) {
    return sample_round(engine, 0, SHARED_RUN(.backend = LK_BACKEND_REFERENCE));
}

static const char RAMP[] = "kernel ramp() -> f32 over (i: 999) { return f32(i); }";

static lk_status start_and_keep_result(lk_engine *engine) {
    lk_run *run = NULL;
    lk_array *array = NULL;
    lk_status status = run_from_source(engine, RAMP, SHARED_RUN(), &run);
    status = status ? status : lk_run_start(run);
    status = status ? status : lk_run_wait(run);
    status = status ? status : lk_run_result_array(run, "result", &array);
    lk_run_free(run);
    lk_array_free(array);
    return status;
}

static lk_status print_a_listing(lk_engine *engine) {
    lk_run *run = NULL;
    char *text = NULL;
    lk_status status = run_from_source(engine, RAMP, NULL, &run);
    status = status ? status : lk_run_listing(run, LK_LISTING_LLVM, NULL, &text);
    lk_text_free(text);
    lk_run_free(run);
    return status;
}

static lk_status explain_a_plan(lk_engine *engine) {
    lk_run *run = NULL;
    lk_findings *findings = NULL;
    lk_status status = run_from_source(engine, RAMP, NULL, &run);
    status = status ? status : lk_run_explain(run, &findings);
    lk_findings_free(findings);
    lk_run_free(run);
    return status;
}

static lk_status record_trace(lk_engine *engine) {
    static const char source[] = "kernel add(u: f32[n], v: f32) -> f32 over (i: n) {\n"
                                 "    return u[i] + v;\n"
                                 "}";
    lk_program *kernels = NULL;
    lk_program *traced = NULL;
    lk_trace *trace = NULL;
    lk_handle arguments[2];
    lk_status status = lk_compile(engine, source, sizeof source - 1, NULL, &kernels);
    status = status ? status : lk_trace_create(engine, "traced", &trace);
    status = status ? status : lk_trace_parameter(trace, "u", LK_F32, 1, &arguments[0]);
    for (int step = 0; step < 50 && !status; step++) {
        status = lk_trace_constant(trace, &(lk_view){.data = &(float){(float)step}}, &arguments[1]);
        status = status ? status
                        : lk_trace_call(trace, lk_program_plan_at(kernels, 0), arguments, 2,
                                        arguments, 1);
    }
    status = status ? status : lk_trace_result(trace, "u", arguments[0]);
    status = status ? status : lk_trace_finish(trace, &traced);
    lk_trace_free(trace);
    lk_program_free(traced);
    lk_program_free(kernels);
    return status;
}

#define FAILURE_TEST(job)                                                                          \
    static void while_they_##job(void **state) {                                                   \
        fail_each_request(*state, job);                                                            \
    }

FAILURE_TEST(run_on_cpu)
FAILURE_TEST(run_tiled)
FAILURE_TEST(run_in_interpreter)
FAILURE_TEST(start_and_keep_result)
FAILURE_TEST(print_a_listing)
FAILURE_TEST(explain_a_plan)
FAILURE_TEST(record_trace)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(while_they_run_on_cpu),         SCRATCH_TEST(while_they_run_tiled),
        SCRATCH_TEST(while_they_run_in_interpreter), SCRATCH_TEST(while_they_start_and_keep_result),
        SCRATCH_TEST(while_they_print_a_listing),    SCRATCH_TEST(while_they_explain_a_plan),
        SCRATCH_TEST(while_they_record_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
