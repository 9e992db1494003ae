/* Which pairs of results `compare` takes to agree. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "diagnose/agreement.h"

enum { COUNT = 1000, TERMS = 2000 };

static float first[COUNT], second[COUNT];

static void check(void *arena) {
    lk_view views[] = {{LK_F32, 1, {COUNT}, first}, {LK_F32, 1, {COUNT}, second}};
    check_agreement(arena, (const char *[]){"first", "second"}, "result", views, &(Agreement){0});
}

static bool agree(void) {
    Error error = {0};
    Arena arena = {.error = &error};
    bool agrees = !error_try(&error, check, &arena);
    arena_free(&arena);
    return agrees;
}

static void fill(int begin, int end, float a, float b) {
    for (int i = begin; i < end; i++) {
        first[i] = a;
        second[i] = b;
    }
}

static void equal_outliers_hide_nothing(void **state) {
    (void)state;
    const float outliers[] = {1e9F, -3e38F, INFINITY, NAN, 0};
    const int counts[] = {1, COUNT / 2, COUNT - 1};
    for (size_t k = 0; k < sizeof outliers / sizeof *outliers; k++)
        for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
            fill(0, COUNT, outliers[k], outliers[k]);
            assert_true(agree());
            int begin = counts[c] / 2, end = begin + COUNT - counts[c];
            fill(begin, end, 1, 500);
            assert_false(agree());
            fill(begin, end, 1e-20F, 1.001e-20F);
            assert_false(agree());
            fill(begin, end, 1, 1.00001F);
            assert_true(agree());
        }
}

static void rounded_outliers_hide_nothing(void **state) {
    (void)state;
    fill(0, COUNT, 1, 1);
    fill(0, COUNT / 3, 1e9F, nextafterf(1e9F, 0));
    assert_true(agree());
    fill(COUNT / 3, COUNT / 3 + 1, 1, 500);
    assert_false(agree());
}

static void special_values_match_only_themselves(void **state) {
    (void)state;
    const float values[] = {INFINITY, -INFINITY, NAN, 3e38F, 0};
    for (size_t a = 0; a < sizeof values / sizeof *values; a++)
        for (size_t b = 0; b < sizeof values / sizeof *values; b++) {
            fill(0, COUNT, 1e38F, nextafterf(1e38F, 0));
            fill(5, 6, values[a], values[b]);
            assert_int_equal(agree(), a == b);
        }
    fill(0, COUNT, 0, 1e-40F);
    assert_true(agree());
}

/* Sums random terms forwards and backwards. Every tenth sum cancels to nothing. */
static void sum_both_ways(int element, float amplitude) {
    static uint32_t seed = 1;
    float terms[TERMS];
    for (int k = 0; k < TERMS; k++) {
        seed = seed * 1664525 + 1013904223;
        bool cancels = element % 10 == 5 && k >= TERMS / 2;
        terms[k] = cancels ? -terms[k - TERMS / 2] : amplitude * ((float)seed * 0x1p-31F - 1);
    }
    first[element] = second[element] = 0;
    for (int k = 0; k < TERMS; k++) {
        first[element] += terms[k];
        second[element] += terms[TERMS - 1 - k];
    }
}

static void sums_in_another_order_agree(void **state) {
    (void)state;
    for (int i = 0; i < COUNT; i++)
        sum_both_ways(i, 1e3F);
    assert_true(agree());
    second[5] += 100;
    assert_false(agree());
}

static void a_pulse_may_cross_zero(void **state) {
    (void)state;
    for (int i = 0; i < COUNT; i++) {
        float x = (float)(i - 500) / 60;
        first[i] = x * expf(-x * x);
        second[i] = first[i] + 2e-7F * expf(-x * x);
    }
    assert_true(agree());
    second[700] *= 2;
    assert_false(agree());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_outliers_hide_nothing),
        cmocka_unit_test(rounded_outliers_hide_nothing),
        cmocka_unit_test(special_values_match_only_themselves),
        cmocka_unit_test(sums_in_another_order_agree),
        cmocka_unit_test(a_pulse_may_cross_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
