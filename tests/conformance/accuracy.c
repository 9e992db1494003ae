/* Every math built-in holds its stated bound at every exponent, against long double. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "tests/support/check.h"
#include "tests/support/dice.h"
#include "tests/support/outcome.h"
#include "tests/support/views.h"

enum { SAMPLES_OF_EXPONENT = 12 };

typedef struct BuiltIn {
    const char *call;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double strict, fast; /* in units in the last place */
    double exponent;     /* if not 0, it is the second argument */
} BuiltIn;

#define UNARY(name, fast) {#name "(x)", name##l, NULL, 1, fast, 0}
#define POWER(exponent) {"pow(x, " #exponent ")", NULL, powl, 1, 1, exponent}

static const BuiltIn BUILT_INS[] = {
    UNARY(cbrt, 1),
    UNARY(exp, 1),
    UNARY(exp2, 1),
    UNARY(expm1, 1),
    UNARY(log2, 1),
    UNARY(log10, 1),
    UNARY(log1p, 1),
    UNARY(erf, 1),
    UNARY(sinh, 1),
    UNARY(cosh, 1),
    UNARY(tanh, 1),
    UNARY(asinh, 1),
    UNARY(acosh, 1),
    UNARY(atanh, 1),
    UNARY(log, 3.5),
    UNARY(sin, 3.5),
    UNARY(cos, 3.5),
    UNARY(tan, 3.5),
    UNARY(asin, 3.5),
    UNARY(acos, 3.5),
    UNARY(atan, 3.5),
    {"atan2(x, y)", NULL, atan2l, 1, 3.5, 0},
    {"pow(x, y)", NULL, powl, 1, 1, 0},
    POWER(3),
    POWER(-12),
    POWER(-0.5),
    POWER(2.5),
    {"hypot(x, y)", NULL, hypotl, 0.501, 0.501, 0},
    {"rem(x, y)", NULL, fmodl, 0, 0, 0},
};

typedef struct Format {
    lk_type type;
    int digits, least_exponent, most_exponent;
} Format;

static const Format FORMATS[] = {{LK_F32, FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX_EXP},
                                 {LK_F64, DBL_MANT_DIG, DBL_MIN_EXP, DBL_MAX_EXP}};

static Error error;
static Arena arena = {.error = &error};

static long double number_at(Dice *dice, int exponent) {
    return ldexpl(0.5L + dice_fraction(dice) / 2, exponent) * (dice_chance(dice, 50) ? 1 : -1);
}

/* Of any size, or near the first's; for `pow`, one that gives a result near an end of the range. */
static long double second_argument(Dice *dice, const BuiltIn *built_in, const Format *format,
                                   long double x) {
    if (built_in->exponent)
        return built_in->exponent;
    if (built_in->binary == powl) {
        int end = dice_chance(dice, 50) ? format->most_exponent : format->least_exponent;
        return (end + 2 - (dice_chance(dice, 50) ? 4 : end) * dice_fraction(dice)) /
               log2l(fabsl(x));
    }
    int near = (int)least(ilogbl(x) + dice_between(dice, -8, 3), format->most_exponent);
    int any = dice_between(dice, format->least_exponent - format->digits, format->most_exponent);
    return number_at(dice, dice_chance(dice, 50) ? near : any);
}

static NamedViews arguments_for(const BuiltIn *built_in, const Format *format, lk_math math) {
    int lowest = format->least_exponent - (math == LK_MATH_FAST ? 0 : format->digits - 1);
    int count = (format->most_exponent - lowest + 1) * SAMPLES_OF_EXPONENT;
    lk_view shape = {format->type, 1, .shape = {2 * (int64_t)count}};
    lk_view a = view_zeros(&arena, shape), b = view_zeros(&arena, shape);
    long double smallest = ldexpl(0.5, lowest);
    Dice dice = {1};
    for (int i = 0; i < 2 * count; i++) {
        /* The second half lies where exponentials overflow. */
        long double x = i < count ? number_at(&dice, lowest + i / SAMPLES_OF_EXPONENT)
                                  : (format->most_exponent + 3 - 6 * dice_fraction(&dice)) *
                                        (i % 3 ? M_LN2 : 1) * (i % 2 ? 1 : -1);
        long double y = second_argument(&dice, built_in, format, x);
        view_set(&a, i, x);
        view_set(&b, i, fabsl(y) < smallest ? 1 : y);
    }
    NamedViews arguments = {0};
    PUSH(&arena, arguments, (Named){"a", a});
    PUSH(&arena, arguments, (Named){"b", b});
    return arguments;
}

static long double units_off(long double got, long double right, const Format *format,
                             lk_math math) {
    long double top = ldexpl(1, format->most_exponent),
                normal = ldexpl(0.5, format->least_exponent);
    if (isnan(right) || isnan(got))
        return isnan(right) && isnan(got) ? 0 : INFINITY;
    if (math == LK_MATH_FAST && got == 0 && fabsl(right) < normal * 1.00001L)
        return 0;
    got = fmaxl(fminl(got, top), -top);
    right = fmaxl(fminl(right, top), -top);
    return fabsl(got - right) / ldexpl(1, ilogbl(fmaxl(fabsl(right), normal)) + 1 - format->digits);
}

static int count_faults(lk_engine *engine, const BuiltIn *built_in, const Format *format,
                        lk_math math) {
    const char *type = lk_type_name(format->type);
    const char *source = text_format(&arena,
                                     "kernel main(a: %s[n], b: %s[n]) -> %s over (i: n) {"
                                     "    let (x, y) = (a[i], b[i]); return %s; }",
                                     type, type, type, built_in->call);
    lk_compile_options options = {.size = sizeof options, .math = math};
    lk_program *program = NULL;
    assert_int_equal(lk_compile(engine, source, strlen(source), &options, &program), LK_OK);
    lk_plan *plan = lk_program_plan_at(program, 0);
    NamedViews arguments = arguments_for(built_in, format, math);
    Outcome reference = outcome_of(&arena, plan, &arguments, &REFERENCE_CONFIGURATION, NULL);
    Outcome compiled =
        outcome_of(&arena, plan, &arguments, &(Configuration){.compiles = true}, NULL);
    lk_program_free(program);
    const char *difference = outcome_difference(&arena, &reference, &compiled, 0);
    int faults = difference != NULL;
    if (difference)
        print_error("%s in %s: %s\n", built_in->call, type, difference);

    const lk_view *results = &compiled.results.items[0].view;
    for (int64_t i = 0; i < view_count(results) && faults < 3; i++) {
        long double x = view_get(&arguments.items[0].view, i),
                    y = view_get(&arguments.items[1].view, i), got = view_get(results, i);
        long double right = built_in->unary ? built_in->unary(x) : built_in->binary(x, y);
        long double off = units_off(got, right, format, math);
        if (off <= (math == LK_MATH_FAST ? built_in->fast : built_in->strict))
            continue;
        print_error("%s in %s, %s math, x = %La, y = %La: %La, not %La, which is %.2Lg units off\n",
                    built_in->call, type, math == LK_MATH_FAST ? "fast" : "strict", x, y, got,
                    right, off);
        faults++;
    }
    arena_reset(&arena);
    return faults;
}

static void built_ins_hold_their_bounds(void **state) {
    (void)state;
    lk_engine *engine = test_engine(NULL);
    int faults = 0;
    for (int i = 0; i < COUNT_OF(BUILT_INS); i++)
        for (int format = 0; format < COUNT_OF(FORMATS); format++)
            for (lk_math math = LK_MATH_FAST; math <= LK_MATH_STRICT; math++)
                faults += count_faults(engine, &BUILT_INS[i], &FORMATS[format], math);
    lk_engine_free(engine);
    arena_free(&arena);
    assert_int_equal(faults, 0);
}

/* Some square roots are found without the divider. The floats from 1 to 4 have every significand,
 * and each of a group's four vectors gets them all in turn. */
static void every_square_root_is_rounded_rightly(void **state) {
    (void)state;
    static const char SOURCE[] =
        "fn number(i: i32) -> f32 { return (1 + f32(i >> 1 & 0x7FFFFF) / 8388608) * f32(1 + (i & "
        "1)); }"
        "kernel numbers(first: i32) -> f32 over (i: 1 << 20) { return number(first + i); }"
        "kernel roots(a: f32[n]) -> f32 over (i: n) { return sqrt(a[i]); }"
        "kernel count(a: f32[n], root: f32[n]) -> (wrong: sum i32) over (i: n) {"
        "    emit i32(root[i] != f32(sqrt(f64(a[i])))) to wrong; }"
        "plan main() -> wrong { var wrong = 0;"
        "    for part in 0..64 { let a = numbers((part << 20) + part / 16 * 16);"
        "                        wrong += count(a, roots(a)); } }";
    lk_engine *engine = test_engine(NULL);
    lk_program *program = NULL;
    assert_int_equal(lk_compile(engine, SOURCE, strlen(SOURCE), NULL, &program), LK_OK);
    lk_run_options options = {.size = sizeof options, .disabled = LK_INLINE};
    lk_run *run = NULL;
    lk_view wrong;
    lk_plan *plan = NULL;
    assert_int_equal(lk_program_plan(program, "main", &plan), LK_OK);
    assert_int_equal(lk_run_create(plan, &options, &run), LK_OK);
    assert_int_equal(lk_run_execute(run), LK_OK);
    assert_int_equal(lk_run_result(run, "wrong", &wrong), LK_OK);
    assert_int_equal(*(const int32_t *)wrong.data, 0);
    lk_run_free(run);
    lk_program_free(program);
    lk_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(built_ins_hold_their_bounds),
                                       cmocka_unit_test(every_square_root_is_rounded_rightly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
