/* The math built-ins are as close to long double's as docs/gpu.md says, at every exponent, and a
 * plan's arithmetic is exact. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/webgpu/fixture.h"

enum { SAMPLES = 16384, LONGEST_SOURCE = 4096 };

static long double quotient(long double a, long double b) {
    return a / b;
}

#define OF_ONE(name) {#name "(a)", .of_one = name##l}
#define OF_TWO(name) {#name "(a, b)", .of_two = name##l}

static const struct Call {
    const char *text;
    long double (*of_one)(long double), (*of_two)(long double, long double);
    bool is_exact;
} CALLS[] = {OF_ONE(exp),
             OF_ONE(exp2),
             OF_ONE(expm1),
             OF_ONE(log),
             OF_ONE(log2),
             OF_ONE(log10),
             OF_ONE(log1p),
             OF_ONE(sqrt),
             OF_ONE(cbrt),
             OF_ONE(sin),
             OF_ONE(cos),
             OF_ONE(tan),
             OF_ONE(asin),
             OF_ONE(acos),
             OF_ONE(atan),
             OF_ONE(sinh),
             OF_ONE(cosh),
             OF_ONE(tanh),
             OF_ONE(asinh),
             OF_ONE(acosh),
             OF_ONE(atanh),
             OF_ONE(erf),
             OF_TWO(pow),
             OF_TWO(atan2),
             OF_TWO(hypot),
             {"a / b", .of_two = quotient},
             {"rem(a, b)", .of_two = fmodl},
             {"round(a)", rintl, .is_exact = true},
             {"trunc(a)", truncl, .is_exact = true},
             {"floor(a)", floorl, .is_exact = true},
             {"ceil(a)", ceill, .is_exact = true}};

typedef struct Format {
    const char *name;
    lk_type type;
    int digits, top; /* bits of the mantissa, and the exponent at which numbers end */
    double largest, tolerance;
} Format;

static double rounded(const Format *format, double x) {
    x = fmax(fmin(x, format->largest), -format->largest);
    return format->type == LK_F32 ? (float)x : x;
}

static double at_exponent(int exponent) {
    return ldexp(copysign(1 + drand48(), drand48() - 0.5), exponent);
}

/* Every exponent in turn, and the places where formulas cancel or overflow. */
static void draw(const Format *format, int i, double *a, double *b) {
    int top = format->top, turn = i / 8, exponents = 2 * top - 2;
    *b = at_exponent((int)(lrand48() % exponents) + 2 - top);
    switch (i % 8) {
    case 0: *a = fabs(at_exponent(turn % exponents + 2 - top)); break;
    case 1: *a = at_exponent(turn % exponents + 2 - top), *b = *a * (0.5 + drand48()); break;
    case 2: *a = at_exponent(top - 1 - turn % 3), *b = at_exponent(top - 1 - turn % 4); break;
    case 3: *a = 60 * drand48() - 30, *b = turn % 2 ? turn % 41 - 20 : 8 * drand48(); break;
    case 4: *a = copysign(top * (turn % 2 ? M_LN2 : 1) + 2 * drand48() - 1, *b); break;
    case 5: *a = M_PI_2 * rint(at_exponent(turn % 30)); break;
    case 6: *a = rint(at_exponent(turn % 60)) / 2; break;
    default: *a = 1 + at_exponent(-1 - turn % (format->digits - 2));
    }
    *a = rounded(format, fabs(*a) < 1e-3 && i % 8 > 1 ? 0.75 : *a);
    if (i % 8 == 7 || (i % 8 == 0 && turn % 3)) /* a power that is in range */
        *b = top * (2 * drand48() - 1) / log2(fabs(*a));
    *b = rounded(format, fabs(*b) < ldexp(1, 2 - top) ? *a : *b);
}

static double element(const lk_view *view, int at) {
    return view->type == LK_F32 ? ((const float *)view->data)[at]
                                : ((const double *)view->data)[at];
}

static lk_view call_on_gpu(const Format *format, const char *call, double (*arguments)[2]) {
    char source[LONGEST_SOURCE];
    snprintf(source, sizeof source,
             "type real = %s;\n"
             "kernel calls(given: f64[n, 2]) -> real over (i: n) {\n"
             "    let (a, b) = (real(given[i, 0]), real(given[i, 1]));\n"
             "    return %s;\n"
             "}",
             format->name, call);
    lk_run *run = new_gpu_run(source);
    lk_view view = {.data = arguments, .type = LK_F64, .rank = 2, .shape = {SAMPLES, 2}};
    assert_int_equal(lk_run_set(run, "given", &view), LK_OK);
    assert_runs(run);
    assert_int_equal(lk_run_result(run, "result", &view), LK_OK);
    return view;
}

static bool is_accurate(const Format *format, const struct Call *call, double (*arguments)[2]) {
    lk_view got = call_on_gpu(format, call->text, arguments);
    int compared = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double a = arguments[i][0], b = arguments[i][1];
        long double wanted = call->of_one ? call->of_one(a) : call->of_two(a, b);
        if (!(fabsl(wanted) < format->largest * (1 - format->tolerance)))
            continue;
        compared++;
        long double error = fabsl(element(&got, i) - wanted) / fmaxl(1, fabsl(wanted));
        if (!(error <= (call->is_exact ? 0 : format->tolerance))) {
            print_error("%s in %s is %.17g and not %.17Lg, for a = %.17g and b = %.17g\n",
                        call->text, format->name, element(&got, i), wanted, a, b);
            return false;
        }
    }
    return compared > SAMPLES / 16;
}

static void assert_accurate(const Format *format) {
    static double arguments[SAMPLES][2];
    srand48(1);
    for (int i = 0; i < SAMPLES; i++)
        draw(format, i, &arguments[i][0], &arguments[i][1]);
    int wrong = 0;
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++) {
        wrong += !is_accurate(format, &CALLS[i], arguments);
        free_runs();
    }
    assert_int_equal(wrong, 0);
}

static void in_f32(void **state) {
    (void)state;
    assert_accurate(&(Format){"f32", LK_F32, FLT_MANT_DIG, FLT_MAX_EXP, FLT_MAX, 1e-5});
}

static void in_f64(void **state) {
    (void)state;
    assert_accurate(&(Format){"f64", LK_F64, DBL_MANT_DIG, DBL_MAX_EXP, DBL_MAX, 1e-13});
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
