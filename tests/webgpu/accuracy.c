/* The math built-ins, and a plan's arithmetic, are as close to the interpreter's as docs/gpu.md
 * says. */
#include <math.h>
#include <stdio.h>

#include "tests/webgpu/fixture.h"

enum { SAMPLES = 2000, LONGEST_SOURCE = 4096 };

/* `u` lies between -1 and 1, `x` between -30 and 30, and `p` between 1e-9 and 1e9. */
static const char *const CALLS[] = {
    "exp(x)",   "exp2(x)",      "expm1(x)",    "expm1(u)",    "log(p)",    "log2(p)",
    "log10(p)", "log1p(p)",     "sqrt(p)",     "cbrt(x)",     "pow(p, u)", "sin(x)",
    "cos(x)",   "tan(u)",       "asin(u)",     "acos(u)",     "atan(x)",   "sinh(x)",
    "cosh(x)",  "tanh(x)",      "tanh(u)",     "asinh(x)",    "atanh(u)",  "erf(x)",
    "erf(u)",   "acosh(1 + p)", "atan2(x, u)", "hypot(x, u)", "x / p"};
enum { CALL_COUNT = sizeof CALLS / sizeof *CALLS };

static lk_view results_on(lk_backend backend, const char *type) {
    char source[LONGEST_SOURCE];
    int length =
        snprintf(source, sizeof source,
                 "type real = %s;\n"
                 "kernel calls() -> real[%d] over (i: %d) {\n"
                 "    let u = real(i32(random(i, 1) * 32766) - 16383) / 16384;\n"
                 "    let x = real(i32(random(i, 2) * 61440) - 30720) / 1024;\n"
                 "    let p = real(1 + i) / real(1 << 30) * real(i64(1) << i64(i %% 50));\n"
                 "    var v: real[%d];\n",
                 type, CALL_COUNT, SAMPLES, CALL_COUNT);
    for (int i = 0; i < CALL_COUNT; i++)
        length +=
            snprintf(source + length, sizeof source - (size_t)length, "v[%d] = %s;\n", i, CALLS[i]);
    snprintf(source + length, sizeof source - (size_t)length, "return v; }");
    lk_run *run = new_run(source, (lk_run_options){.backend = backend});
    lk_view view;
    assert_runs(run);
    assert_int_equal(lk_run_result(run, "result", &view), LK_OK);
    return view;
}

static double element(const lk_view *view, int at) {
    return view->type == LK_F32 ? ((const float *)view->data)[at]
                                : ((const double *)view->data)[at];
}

static void assert_accurate(const char *type, double tolerance) {
    lk_view exact = results_on(LK_BACKEND_REFERENCE, type),
            got = results_on(LK_BACKEND_WEBGPU, type);
    int wrong = 0;
    for (int call = 0; call < CALL_COUNT; call++) {
        double worst = 0;
        for (int at = call; at < SAMPLES * CALL_COUNT; at += CALL_COUNT) {
            double wanted = element(&exact, at);
            double error = fabs(element(&got, at) - wanted) / fmax(1, fabs(wanted));
            worst = isnan(error) ? INFINITY : fmax(worst, error);
        }
        if (worst > tolerance)
            print_error("%s in %s is %g out\n", CALLS[call], type, worst);
        wrong += worst > tolerance;
    }
    assert_int_equal(wrong, 0);
}

static void in_f32(void **state) {
    (void)state;
    assert_accurate("f32", 1e-5);
}

static void in_f64(void **state) {
    (void)state;
    assert_accurate("f64", 1e-13);
}

/* The plan's own arithmetic, which the GPU does since a step stores each result. */
static lk_view plans_results_on(lk_backend backend, const char *type) {
    char source[LONGEST_SOURCE];
    snprintf(
        source, sizeof source,
        "type real = %s;\n"
        "kernel draw() -> i32[4] over (i: 400) {\n"
        "    var v: i32[4];\n"
        "    for k in 0..4 { v[k] = i32(random(i, k) * 16777216) - 8388608; }\n"
        "    return v;\n"
        "}\n"
        "plan sums() -> result {\n"
        "    let v = draw();\n"
        "    var result = zeros(real, 400, 5);\n"
        "    for i in 0..400 {\n"
        "        let a = real(v[i, 0]) * real(v[i, 1]) * 1e-9;\n"
        "        let b = i %% 4 == 0 ? real(v[i, 2] %% 9 + 1) : real(v[i, 2]) * real(v[i, 3]);\n"
        "        result[i, 0] = a / b;\n"
        "        result[i, 1] = sqrt(abs(b));\n"
        "        result[i, 2] = a * b - b * 1e3;\n"
        "        result[i, 3] = sqrt(b * b) / b;\n"
        "        result[i, 4] = real(f32(a)) + real(i32(a)) - max(floor(a), -b);\n"
        "    }\n"
        "}",
        type);
    lk_run *run = new_run(source, (lk_run_options){.backend = backend});
    lk_view view;
    assert_runs(run);
    assert_int_equal(lk_run_result(run, "result", &view), LK_OK);
    return view;
}

static void plans_arithmetic_has_the_hosts_bits(void **state) {
    (void)state;
    for (int wide = 0; wide <= 1; wide++) {
        lk_view exact = plans_results_on(LK_BACKEND_REFERENCE, wide ? "f64" : "f32");
        lk_view got = plans_results_on(LK_BACKEND_WEBGPU, wide ? "f64" : "f32");
        for (int at = 0; at < exact.shape[0] * exact.shape[1]; at++)
            if (element(&got, at) != element(&exact, at))
                fail_msg("element %d is %a, not %a", at, element(&got, at), element(&exact, at));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_f32), cmocka_unit_test(in_f64),
        cmocka_unit_test_setup(plans_arithmetic_has_the_hosts_bits, close_engine)};
    return cmocka_run_group_tests(tests, NULL, close_engine);
}
