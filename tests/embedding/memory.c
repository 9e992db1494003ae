/* Limits on memory, and memory that the host gives twice. */
#include "base/numbers.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

enum { MEBIBYTE = 1 << 20 };

#define SHIFT "kernel shift(u: u8[h, w] wrap) -> u8 over (y: h, x: w) { return u[y - 1, x] + 1; }\n"

/* Each needs two arrays of `rows` mebibytes. */
static const char AT_ONCE[] = SHIFT "plan pair(rows: i32) -> (u, v) {\n"
                                    "    let u = zeros(u8, rows, 1048576);\n"
                                    "    let v = shift(u);\n"
                                    "}";
static const char AT_THE_END[] = SHIFT "plan late(rows: i32) -> (u, v) {\n"
                                       "    var small = zeros(u8, 9, 9);\n"
                                       "    for t in 0..1000 { small = shift(small); }\n"
                                       "    let u = zeros(u8, rows, 1048576);\n"
                                       "    let v = shift(u);\n"
                                       "}";
static const char IN_TURN[] = SHIFT "plan turn(rows: i32) -> u {\n"
                                    "    var u = zeros(u8, rows, 1048576);\n"
                                    "    for t in 0..3 { u = shift(u); }\n"
                                    "}";

/* Returns the bytes that had been set aside when the plan was refused. */
static uint64_t check_refusal(const char *source, uint64_t limit, lk_backend backend, int rows) {
    lk_engine *engine = engine_with((lk_engine_options){.memory_limit = limit});
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, source, SHARED_RUN(.backend = backend), &run));
    expect_ok(lk_run_set_number(run, "rows", rows));
    expect_status(lk_run_execute(run), LK_ERROR_MEMORY, "memory");
    lk_report report = {.size = sizeof report};
    expect_ok(lk_run_report(run, &report));
    assert_int_equal(report.steps, 0);
    expect_ok(lk_run_set_number(run, "rows", backend == LK_BACKEND_CPU));
    expect_ok(lk_run_execute(run));
    lk_run_free(run);
    lk_engine_free(engine);
    return report.peak_bytes;
}

static void a_plan_past_the_limit_is_refused_before_it_allocates(void **state) {
    (void)state;
    const uint64_t limit = 32 * (uint64_t)MEBIBYTE;
    assert_int_equal(check_refusal(AT_ONCE, limit, LK_BACKEND_CPU, 20), 0);
    assert_int_equal(check_refusal(AT_ONCE, limit, LK_BACKEND_REFERENCE, 20), 0);
    assert_int_equal(check_refusal(AT_THE_END, limit, LK_BACKEND_CPU, 20), 0);
    assert_in_range(check_refusal(IN_TURN, limit, LK_BACKEND_CPU, 20), 0, limit);
}

static void so_is_one_past_the_machines_memory(void **state) {
    (void)state;
    assert_int_equal(check_refusal(IN_TURN, 0, LK_BACKEND_CPU, 100000000), 0);
    assert_int_equal(check_refusal(IN_TURN, UINT64_MAX, LK_BACKEND_CPU, 100000000), 0);
}

static void growth_on_the_way_stops_at_the_limit(void **state) {
    (void)state;
    static const char *const sources[] = {
        "plan hoard() -> all { for t in 0..500 { emit zeros(f32, 100000) to all; } }",
        "kernel double(u: u8[n]) -> u8 over (i: 2 * n) { return u[i / 2]; }\n"
        "plan swell() -> u { var u = zeros(u8, 9); while sum(u) == 0 && len(u) < 99999999 { u = "
        "double(u); } }",
        "kernel all() -> (kept: list i32) over (y: 9999, x: 9999) { emit x to kept; }",
        ("kernel line(n: i32 = 9999999) -> f32 over (i: 4) {\n"
         "    var a: f32[n]; a[i] = 1; return a[0]; }"),
    };
    lk_engine *engine = engine_with((lk_engine_options){.memory_limit = 16 * MEBIBYTE});
    for (int i = 0; i < COUNT_OF(sources); i++) {
        lk_run *run = NULL;
        expect_ok(run_from_source(engine, sources[i], NULL, &run));
        expect_status(lk_run_execute(run), LK_ERROR_MEMORY, "memory");
        lk_run_free(run);
    }
    expect_ok(sample_round(engine, 0, SHARED_RUN()));
    lk_engine_free(engine);
}

static void memory_follows_the_result_and_not_the_emits(void **state) {
    (void)state;
    static const char source[] =
        "kernel splat(m: i32) -> (image: sum f32[m]) over (i: 40000) {\n"
        "    for j in 0..100 { emit 1 to image[i32(random(i, j) * f32(m - 1))]; }\n"
        "}\n"
        "kernel busy() -> (last: set i32[9]) over (i: 9) {\n"
        "    for k in 0..500000 { emit k to last[i]; }\n"
        "}\n"
        "kernel rare() -> (kept: list i32) over (y: 3000, x: 3000) {\n"
        "    if x == y { emit x to kept; }\n"
        "}\n"
        "plan all() -> total { let total = i32(sum(splat(100000))) + sum(busy()) + len(rare()); }";
    lk_engine *engine = engine_with((lk_engine_options){.memory_limit = 16 * MEBIBYTE});
    lk_run *run = NULL;
    lk_view total = {0};
    expect_ok(run_from_source(engine, source, NULL, &run));
    expect_ok(lk_run_execute(run));
    expect_ok(lk_run_result(run, "total", &total));
    assert_int_equal(*(int32_t *)total.data, 4000000 + 9 * 499999 + 3000);
    lk_run_free(run);
    lk_engine_free(engine);
}

static void the_interpreters_local_arrays_stop_at_the_limit(void **state) {
    (void)state;
#define LINE "fn line(i: i32) -> f32 { var a: f32[9999999]; a[i] = 1; return a[0]; }\n"
    static const char *const sources[] = {
        LINE "kernel in_kernel() -> f32 over (i: 4) { return line(i); }",
        LINE "plan in_plan(i: i32 = 0) -> a { let a = line(i); }",
    };
    lk_engine *engine = engine_with((lk_engine_options){.memory_limit = 16 * MEBIBYTE});
    for (int i = 0; i < COUNT_OF(sources); i++) {
        lk_run *run = NULL;
        expect_ok(
            run_from_source(engine, sources[i], SHARED_RUN(.backend = LK_BACKEND_REFERENCE), &run));
        expect_status(lk_run_execute(run), LK_ERROR_MEMORY, "the local array 'a' needs 38.1 MiB");
        lk_run_free(run);
    }
    lk_engine_free(engine);
}

static void the_limit_covers_all_that_the_engine_holds(void **state) {
    (void)state;
    lk_engine *engine = engine_with((lk_engine_options){.memory_limit = 16 * MEBIBYTE});
    lk_run *run = NULL;
    expect_ok(
        run_from_source(engine, "plan ten() -> u { let u = zeros(u8, 10000000); }", NULL, &run));
    expect_ok(lk_run_execute(run));
    expect_ok(lk_run_execute(run));
    lk_array *kept = NULL;
    expect_ok(lk_run_result_array(run, "u", &kept));
    expect_status(lk_run_execute(run), LK_ERROR_MEMORY, "memory");
    lk_array_free(kept);
    expect_ok(lk_run_execute(run));
    lk_run_free(run);
    lk_engine_free(engine);
}

static lk_status split_within(lk_run *run, int32_t *memory, int input, int left, int right) {
    lk_status status = lk_run_set(run, "u", &(lk_view){LK_I32, 1, {4}, memory + input});
    status = status ? status
                    : lk_run_set_output(run, "result0", &(lk_view){LK_I32, 1, {4}, memory + left});
    status = status ? status
                    : lk_run_set_output(run, "result1", &(lk_view){LK_I32, 1, {4}, memory + right});
    return status ? status : lk_run_execute(run);
}

static const char SPLIT[] =
    "kernel split(u: i32[n] wrap) -> (i32, i32) over (i: n) { return (u[i - 1], u[i + 1]); }";

static void overlapping_memory_is_refused(void **state) {
    (void)state;
    lk_engine *engine = engine_with((lk_engine_options){0});
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, SPLIT, NULL, &run));
    int32_t memory[12] = {1, 2, 3, 4};
    expect_status(split_within(run, memory, 0, 0, 8), LK_ERROR_ARGUMENT, "overlap");
    expect_status(split_within(run, memory, 0, 3, 8), LK_ERROR_ARGUMENT, "overlap");
    expect_status(split_within(run, memory, 0, 4, 7), LK_ERROR_ARGUMENT, "overlap");
    expect_ok(split_within(run, memory, 0, 4, 8));
    assert_memory_equal(memory, ((int32_t[]){1, 2, 3, 4, 4, 1, 2, 3, 2, 3, 4, 1}), sizeof memory);
    lk_run_free(run);
    lk_engine_free(engine);
}

static void a_result_may_be_the_next_argument(void **state) {
    (void)state;
    lk_engine *engine = engine_with((lk_engine_options){0});
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, SPLIT, NULL, &run));
    lk_view view = {LK_I32, 1, {4}, (int32_t[]){1, 2, 3, 4}};
    for (int round = 0; round < 3; round++) {
        expect_ok(lk_run_set(run, "u", &view));
        expect_ok(lk_run_execute(run));
        expect_ok(lk_run_result(run, "result0", &view));
    }
    assert_memory_equal(view.data, ((int32_t[]){2, 3, 4, 1}), 4 * sizeof(int32_t));

    expect_ok(lk_run_set(run, "u", &(lk_view){LK_I32, 1, {3}, (int32_t *)view.data + 1}));
    expect_status(lk_run_execute(run), LK_ERROR_ARGUMENT, "overlaps the last result");
    lk_run_free(run);
    lk_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_past_the_limit_is_refused_before_it_allocates),
        cmocka_unit_test(so_is_one_past_the_machines_memory),
        cmocka_unit_test(growth_on_the_way_stops_at_the_limit),
        cmocka_unit_test(memory_follows_the_result_and_not_the_emits),
        cmocka_unit_test(the_interpreters_local_arrays_stop_at_the_limit),
        cmocka_unit_test(the_limit_covers_all_that_the_engine_holds),
        cmocka_unit_test(overlapping_memory_is_refused),
        cmocka_unit_test(a_result_may_be_the_next_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
