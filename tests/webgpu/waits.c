/* Where the host waits for the GPU, and where it need not. scalars.lk checks the values. */
#include <stdio.h>

#include "tests/webgpu/driver.h"
#include "tests/webgpu/fixture.h"

/* A plan that starts with 50 ones in `u`. */
static lk_run *new_plan(const char *results, const char *body, lk_run_options options) {
    char source[2048];
    snprintf(source, sizeof source,
             "kernel ones() -> i32 over (i: 50) { return 1; }\n"
             "kernel add(u: i32[n], k: i32) -> i32 over (i: n) { return u[i] + k; }\n"
             "kernel scale(u: i32[n], by: f32) -> i32 over (i: n) { return u[i] * i32(1 / by); }\n"
             "kernel pick(u: i32[n], k: i32) -> i32 over (i: n) { return u[i + k]; }\n"
             "kernel spin(u: i32[n]) -> i32 over (i: n) {\n"
             "    var odd = 1; for k in 0..1000000000 { odd *= u[i]; } return odd;\n"
             "}\n"
             "fn half(k: i32) -> i32 { if k < 2 { return 1; } return k / 2; }\n"
             "plan mean(u: i32[n]) -> m { let m = sum(u) / n; }\n"
             "plan main() -> (%s) { var u = ones(); %s }",
             results, body);
    options.backend = LK_BACKEND_WEBGPU;
    return new_run(source, options);
}

static int submits_of(lk_run *run) {
    assert_runs(run);
    driver.submits = 0;
    assert_runs(run);
    return driver.submits;
}

static void plan_with_a_fixed_course_is_one_submit(void **state) {
    static const struct {
        const char *results, *body;
        int first_element;
    } PLANS[] = {
        {"u", "u = add(u, sum(u));", 51},
        {"u", "u = scale(u, 1 / sqrt(f32(sum(u) + 14)));", 8},
        {"u", "for t in 0..5 { u = add(u, mean(u)); }", 32},
        {"u", "for t in 0..5 { u = add(u, half(max(u))); }", 9},
        {"u", "var k = 0; let m = max(u); if m > 0 && m < 2 { k = 3; } u = add(u, k);", 4},
        {"u", "u = add(u, u[7]); u[0] = u[1] + sum(u);", 102},
        {"u", "var k: i32[2]; k[1] = sum(u); u = add(u, k[0] + k[1]);", 51},
        {"u", "for t in 0..5 { assert min(u) > t, \"rises\"; u = add(u, 1); }", 6},
        {"u, total", "let total = f64(sum(u)) / 3; u = add(u, 1);", 2},
        {"u, sums, frames",
         "for t in 0..99 { emit sum(u) to sums; emit u to frames; u = add(u, 1); }", 100},
    };
    for (size_t i = 0; i < sizeof PLANS / sizeof *PLANS; i++) {
        lk_run *run = new_plan(PLANS[i].results, PLANS[i].body, (lk_run_options){0});
        int submits = submits_of(run);
        if (submits != 1 || scheduled(run, "compute passes: ") != 1)
            fail_msg("%d submits for: %s", submits, PLANS[i].body);
        assert_int_equal(whole_result(run, "u"), PLANS[i].first_element);
        close_engine(state);
    }
}

static void loop_with_a_late_scalar_is_tiled(void **state) {
    (void)state;
    lk_run *run = new_plan("u", "let k = sum(u); for t in 0..64 { u = add(u, k + t); }",
                           (lk_run_options){.tile_depth = 8});
    assert_int_equal(submits_of(run), 1);
    assert_int_equal(whole_result(run, "u"), 1 + 64 * 50 + 63 * 32);
    assert_in_range(scheduled(run, "dispatches: "), 8, 24);
}

static void convergence_is_tested_on_the_gpu(void **state) {
    (void)state;
    lk_run *run = new_gpu_run("kernel fall(u: f32[n]) -> (f32, top: max f32) over (i: n) {\n"
                              "    emit u[i] - 1 to top;\n"
                              "    return u[i] - 1;\n"
                              "}\n"
                              "plan settle(depth: f32) -> (rounds, left) {\n"
                              "    var u = zeros(f32, 9);\n"
                              "    var top: f32 = 0;\n"
                              "    var rounds = 0;\n"
                              "    while sqrt(-top) < depth { (u, top) = fall(u); rounds += 1; }\n"
                              "    let left = i32(sum(u));\n"
                              "}");
    for (int depth = 1; depth <= 29; depth += 7) {
        set_number(run, "depth", depth);
        assert_runs(run);
        assert_int_equal(whole_result(run, "rounds"), depth * depth);
        assert_int_equal(whole_result(run, "left"), -9 * depth * depth);
        assert_in_range(scheduled(run, "submits: "), 1, 16);
    }
}

static void test_of_many_scalars_is_decided_on_the_gpu(void **state) {
    (void)state;
    lk_run *run = new_plan("u",
                           "var time = 0;\n"
                           "while time < 500 && sum(u) > 0 {\n"
                           "    let step = max(u) % 2 + 1;\n"
                           "    u = add(u, 1);\n"
                           "    time += step;\n"
                           "}",
                           (lk_run_options){0});
    assert_in_range(submits_of(run), 2, 16);
    assert_int_equal(whole_result(run, "u"), 334);
}

static void host_does_what_the_gpu_cannot(void **state) {
    (void)state;
    driver.lacks_f64 = true;
    lk_run *run = new_plan("u", "u = add(u, i32(f64(sum(u)) / 4));", (lk_run_options){0});
    assert_int_equal(submits_of(run), 2);
    assert_int_equal(whole_result(run, "u"), 13);
}

static bool take_next_number(void *context, const char *result, const lk_view *item) {
    (void)result;
    return *(const int32_t *)item->data == ++*(int *)context;
}

static void items_before_a_fault_reach_the_host(void **state) {
    static const struct {
        const char *statement, *message;
    } FAULTS[] = {
        {"assert max(u) < 8, \"too large\";", "too large"},
        {"if t == 6 { assert max(u) < 8, \"at last\"; emit 0 to tops; break; }", "at last"},
        {"u = pick(u, max(u) / 8);", "is outside"},
        {"u[max(u) * 7 - 1] = 0;", "write to u[55]"}};
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++) {
        char body[256];
        snprintf(body, sizeof body, "for t in 0..20 { emit max(u) to tops; u = add(u, 1); %s }",
                 FAULTS[i].statement);
        int taken = 0;
        assert_fails(new_plan("tops", body,
                              (lk_run_options){.on_emit = take_next_number, .context = &taken}),
                     LK_ERROR_RUN, FAULTS[i].message);
        assert_int_equal(taken, 7);
        close_engine(state);
    }
}

static bool decline(void *context, const char *result, const lk_view *item) {
    (void)context, (void)result, (void)item;
    return false;
}

static void host_gets_an_item_long_before_the_end(void **state) {
    (void)state;
    lk_run *run = new_plan("tops", "emit max(u) to tops; for t in 0..100000 { u = add(u, 1); }",
                           (lk_run_options){.on_emit = decline});
    assert_fails(run, LK_ERROR_CANCELLED, "cancelled");
    assert_in_range(report_of(run).steps, 1, 10000);
}

static bool count_in_order(void *context, const char *result, const lk_view *item) {
    assert_true(take_next_number(context, result, item));
    return true;
}

static void items_before_a_stop_or_a_failure_reach_the_host(void **state) {
    static const struct {
        const char *ending;
        lk_status status;
    } ENDINGS[] = {{"var odd = 1; while odd != 0 { odd *= 3; }", LK_ERROR_TIMEOUT},
                   {"var v = zeros(i32, 4000000); while true { v = add(v, 1); }", LK_ERROR_TIMEOUT},
                   {"u = add(zeros(i32, 2000000000), 1);", LK_ERROR_UNAVAILABLE},
                   {"u = spin(u);", LK_ERROR_RUN},
                   {"u = scan(add(u, 2000000000));", LK_ERROR_RUN},
                   {"emit sum(add(u, 2000000000)) to tops;", LK_ERROR_RUN}};
    for (size_t i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++) {
        char body[256];
        snprintf(body, sizeof body,
                 "for t in 0..4 { emit max(u) to tops; u = add(u, 1); emit u to frames; "
                 "u = add(u, 1); } %s",
                 ENDINGS[i].ending);
        int taken = 0;
        assert_runs(new_plan("u", "u = add(u, max(u));", (lk_run_options){0})); /* compiles */
        lk_run *run =
            new_plan("tops, frames", body,
                     (lk_run_options){.on_emit = count_in_order,
                                      .context = &taken,
                                      .timeout = ENDINGS[i].status == LK_ERROR_TIMEOUT ? 1 : 0});
        assert_int_equal(lk_run_execute(run), ENDINGS[i].status);
        assert_int_equal(taken, 8);
        close_engine(state);
    }
}

static bool take_three(void *context, const char *result, const lk_view *item) {
    return take_next_number(context, result, item) && *(int *)context < 3;
}

static void host_that_declines_an_item_gets_no_more(void **state) {
    (void)state;
    int taken = 0;
    assert_fails(new_plan("tops", "for t in 0..9 { emit max(u) to tops; u = add(u, 1); }",
                          (lk_run_options){.on_emit = take_three, .context = &taken}),
                 LK_ERROR_CANCELLED, "cancelled");
    assert_int_equal(taken, 3);
}

static int mend(void **state) {
    driver.lacks_f64 = false;
    return close_engine(state);
}

#define TEST(name) cmocka_unit_test_teardown(name, mend)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(plan_with_a_fixed_course_is_one_submit),
        TEST(loop_with_a_late_scalar_is_tiled),
        TEST(convergence_is_tested_on_the_gpu),
        TEST(test_of_many_scalars_is_decided_on_the_gpu),
        TEST(host_does_what_the_gpu_cannot),
        TEST(items_before_a_fault_reach_the_host),
        TEST(host_gets_an_item_long_before_the_end),
        TEST(items_before_a_stop_or_a_failure_reach_the_host),
        TEST(host_that_declines_an_item_gets_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
