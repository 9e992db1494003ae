/* The diagnostics through the C interface. What they find is tested in tests/cli. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/memory.h"
#include "lockstep.h"

enum { KEYS = 4096, BINS = 32 };

static const char SOURCE[] =
    "kernel scatter(keys: i32[n]) -> (count: sum i32[32]) over (i: n) {\n"
    "    emit 1 to count[keys[i]];\n"
    "}\n"
    "kernel gather(keys: i32[n]) -> i32 over (bin: 32) {\n"
    "    var count = 0;\n"
    "    for i in 0..n { if keys[i] == bin { count += 1; } }\n"
    "    return count;\n"
    "}\n"
    "plan twice(keys: i32[n]) -> counts { for t in 0..2 { emit gather(keys) to counts; } }\n";

static lk_engine *engine;
static lk_program *program;
static int32_t keys[KEYS];

static lk_run *run_of(const char *name, void *data, const lk_run_options *options) {
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    assert_int_equal(lk_program_plan(program, name, &plan), LK_OK);
    assert_int_equal(lk_run_create(plan, options, &run), LK_OK);
    assert_int_equal(lk_run_set(run, "keys", &(lk_view){LK_I32, 1, {KEYS}, data}), LK_OK);
    return run;
}

static void assert_says(const lk_findings *findings, lk_format format, const char *phrase) {
    assert_non_null(lk_findings_text(findings, format));
    assert_non_null(strstr(lk_findings_text(findings, format), phrase));
}

static void explaining_needs_only_shapes(void **state) {
    (void)state;
    lk_run *run = run_of("gather", NULL, NULL);
    lk_findings *findings = NULL, *profile = NULL;
    assert_int_equal(lk_run_explain(run, &findings), LK_OK);
    assert_int_equal(lk_run_profile(run, &profile), LK_ERROR_ARGUMENT);
    assert_null(profile);
    assert_int_equal(lk_run_explain(run, NULL), LK_ERROR_USAGE);
    assert_int_equal(lk_run_compare(run, NULL, &profile), LK_ERROR_ARGUMENT);
    lk_run_free(run);
    assert_says(findings, LK_FORMAT_TEXT, "once for each of 32 bins");
    assert_says(findings, LK_FORMAT_JSON, "\"read_amplification\":32,");
    assert_null(lk_findings_text(findings, LK_FORMAT_TRACE));
    lk_findings_free(findings);
}

static bool count_item(void *count, const char *result, const lk_view *item) {
    (void)result;
    *(int *)count += ((const int32_t *)item->data)[0];
    return true;
}

static void a_profile_emits_once_and_leaves_a_report(void **state) {
    (void)state;
    int count = 0;
    lk_run_options options = {sizeof options, .on_emit = count_item, .context = &count,
                              .repeats = 3};
    lk_run *run = run_of("twice", keys, &options);
    lk_findings *findings = NULL;
    lk_report report = {.size = sizeof report};
    assert_int_equal(lk_run_profile(run, &findings), LK_OK);
    assert_int_equal(count, 2 * KEYS / BINS);
    assert_int_equal(lk_run_report(run, &report), LK_OK);
    assert_int_equal(report.steps, 2);
    assert_says(findings, LK_FORMAT_JSON, "\"executions\":3,");
    assert_says(findings, LK_FORMAT_TRACE, "traceEvents");
    assert_says(findings, LK_FORMAT_ROOFLINE, "<svg");
    lk_findings_free(findings);
    lk_run_free(run);
}

static void a_cancelled_diagnostic_leaves_the_run_usable(void **state) {
    (void)state;
    lk_run *run = run_of("gather", keys, NULL);
    lk_findings *findings = NULL;
    lk_run_cancel(run);
    assert_int_equal(lk_run_profile(run, &findings), LK_ERROR_CANCELLED);
    assert_int_equal(lk_run_report(run, &(lk_report){.size = sizeof(lk_report)}), LK_ERROR_USAGE);
    assert_int_equal(lk_run_execute(run), LK_OK);
    lk_run_free(run);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    lk_run_options options = {sizeof options, .threads = 1, .repeats = 1};
    lk_run *first = run_of("scatter", keys, &options), *second = run_of("gather", keys, &options);
    for (int compares = 0; compares < 2; compares++) {
        lk_findings *findings = NULL;
        long allowed = 0;
        for (; !findings; allowed += 1 + allowed / 16) {
            memory_fail_after(allowed);
            lk_status status = compares ? lk_run_compare(first, second, &findings)
                                        : lk_run_explain(second, &findings);
            memory_fail_after(-1);
            assert_int_equal(status, findings ? LK_OK : LK_ERROR_MEMORY);
        }
        assert_true(allowed > 3);
        assert_says(findings, LK_FORMAT_TEXT, compares ? "bit for bit" : "scan-per-bin");
        lk_findings_free(findings);
    }
    lk_run_free(first);
    lk_run_free(second);
}

int main(void) {
    for (int i = 0; i < KEYS; i++)
        keys[i] = i * 7 % BINS;
    if (lk_engine_create(NULL, &engine) ||
        lk_compile(engine, SOURCE, sizeof SOURCE - 1, NULL, &program))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(explaining_needs_only_shapes),
        cmocka_unit_test(a_profile_emits_once_and_leaves_a_report),
        cmocka_unit_test(a_cancelled_diagnostic_leaves_the_run_usable),
        cmocka_unit_test(any_allocation_may_fail),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lk_program_free(program);
    lk_engine_free(engine);
    return failures;
}
