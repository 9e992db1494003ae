/* The examples on points, bodies and signals, each against an answer found another way. */
#include <complex.h>
#include <math.h>

#include "base/numbers.h"
#include "tests/examples/fixture.h"

static int escape_steps(float complex c, int limit) {
    float complex z = 0;
    int steps = 0;
    for (; steps < limit && crealf(z * conjf(z)) <= 4; steps++)
        z = z * z + c;
    return steps;
}

static void mandelbrot_equals_complex_arithmetic(void **state) {
    (void)state;
    enum { H = 30, W = 50, LIMIT = 60 };
    example_open("mandelbrot", "mandelbrot", LK_MATH_STRICT);
    example_set_number("h", H);
    example_set_number("w", W);
    example_set_number("limit", LIMIT);
    example_execute();
    lk_view steps = ARRAY(LK_I32, H, W);
    const float pixel = 3.2F / W;
    for (int i = 0; i < H * W; i++) {
        int x = i % W - W / 2;
        int y = i / W - H / 2;
        view_set(&steps, i, escape_steps(-0.6F + pixel * (float)x + pixel * (float)y * I, LIMIT));
    }
    assert_result("steps", steps, 0);
}

/* Masses 3 and 1, a unit apart, circle their centre with angular speed 2. */
static void a_binary_makes_a_quarter_turn(void **state) {
    (void)state;
    enum { STEPS = 200 };
    example_open("nbody", "orbit", LK_MATH_FAST);
    example_set("position", (lk_view){LK_F32, 2, {2, 3}, (float[]){-0.25F, 0, 0, 0.75F, 0, 0}});
    example_set("velocity",
                (lk_view){LK_F32, 2, {2, 3}, (float[]){0, -0.3F, -0.4F, 0, 0.9F, 1.2F}});
    example_set("mass", (lk_view){LK_F32, 1, {2}, (float[]){3, 1}});
    example_set_number("steps", STEPS);
    example_set_number("dt", M_PI / 4 / STEPS);
    example_execute();
    assert_result("position",
                  (lk_view){LK_F32, 2, {2, 3}, (float[]){0, -0.15F, -0.2F, 0, 0.45F, 0.6F}}, 1e-4);
}

static void fft_equals_the_defining_sum(void **state) {
    (void)state;
    enum { N = 128 };
    lk_view re = NOISE(LK_F32, N);
    lk_view im = NOISE(LK_F32, N);
    example_open("fft", "fft", LK_MATH_FAST);
    example_set("re", re);
    example_set("im", im);
    example_execute();
    lk_view spectrum_re = ARRAY(LK_F32, N);
    lk_view spectrum_im = ARRAY(LK_F32, N);
    for (int k = 0; k < N; k++) {
        double complex total = 0;
        for (int i = 0; i < N; i++)
            total += (at(re, i) + at(im, i) * I) * cexp(-2 * M_PI * I * k * i / N);
        view_set(&spectrum_re, k, creal(total));
        view_set(&spectrum_im, k, cimag(total));
    }
    assert_result("re", spectrum_re, 5e-5);
    assert_result("im", spectrum_im, 5e-5);
}

static void histogram_counts_a_known_spread(void **state) {
    (void)state;
    lk_view values = ARRAY(LK_F32, 1001);
    for (int i = 0; i <= 1000; i++)
        view_set(&values, i * 37 % 1001, i * i - 5);
    example_open("histogram", "histogram", LK_MATH_FAST);
    example_set("values", values);
    example_set_number("bins", 4);
    example_execute();
    /* The squares pass a quarter of their range at 500, half at 707.1, three quarters at 866.03. */
    assert_result("counts", (lk_view){LK_I32, 1, {4}, (int[]){500, 208, 159, 134}}, 0);
    assert_true(example_number("low") == -5 && example_number("high") == 999995);
}

static void compaction_keeps_the_peaks_in_order(void **state) {
    (void)state;
    enum { N = 3000 };
    lk_view signal = NOISE(LK_F32, N);
    example_open("compaction", "peaks", LK_MATH_FAST);
    example_set("signal", signal);
    example_execute();
    lk_view places = ARRAY(LK_I32, N);
    lk_view heights = ARRAY(LK_F32, N);
    int count = 0;
    for (int i = 1; i < N - 1; i++)
        if (at(signal, i) >= 0.5 && at(signal, i) > fmax(at(signal, i - 1), at(signal, i + 1))) {
            view_set(&places, count, i);
            view_set(&heights, count++, at(signal, i));
        }
    places.shape[0] = heights.shape[0] = count;
    assert_result("places", places, 0);
    assert_result("heights", heights, 0);
    assert_int_equal(example_number("count"), count);
}

static void assert_scatter_plan(const char *plan, Named argument, Named expected) {
    example_open("scatter", plan, LK_MATH_FAST);
    example_set(argument.name, argument.view);
    example_execute();
    assert_result(expected.name, expected.view, 0);
}

static void scatters_and_gathers_equal_a_plain_loop(void **state) {
    (void)state;
    enum { N = 2000, BINS = 64 };
    Named v = {"v", NOISE(LK_F32, N)};
    Named codes = {"codes", ARRAY(LK_I32, N)};
    Named count = {"count", ARRAY(LK_I32, BINS)};
    Named kept = {"kept", ARRAY(LK_F32, N)};
    kept.view.shape[0] = 0;
    for (int i = 0; i < N; i++) {
        int code = (int)(at(v.view, i) * BINS);
        view_set(&codes.view, i, code);
        view_set(&count.view, code, at(count.view, code) + 1);
        if (at(v.view, i) >= 0.5)
            view_set(&kept.view, kept.view.shape[0]++, at(v.view, i));
    }
    assert_scatter_plan("histogram_scatter", codes, count);
    assert_scatter_plan("histogram_gather", codes, count);
    assert_scatter_plan("compact_scatter", v, kept);
    assert_scatter_plan("compact_gather", v, kept);
}

static void demos_run_with_no_input_file(void **state) {
    (void)state;
    static const struct {
        const char *example, *result;
        int n;
    } DEMOS[] = {
        {"adi", "u", 16},
        {"compaction", "heights", 999},
        {"conjugate_gradients", "u", 9},
        {"fft", "spectrum", 128},
        {"histogram", "counts", 999},
        {"multigrid", "u", 15},
        {"nbody", "position", 9},
        {"lattice_boltzmann", "vorticity", 3},
    };
    for (int i = 0; i < COUNT_OF(DEMOS); i++) {
        example_open(DEMOS[i].example, NULL, LK_MATH_FAST);
        example_set_number("n", DEMOS[i].n);
        example_execute();
        lk_view result = example_result(DEMOS[i].result);
        double size = 0;
        for (int64_t k = 0; k < view_count(&result); k++)
            size += fabs(at(result, k));
        assert_true(isfinite(size) && size > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mandelbrot_equals_complex_arithmetic),
        cmocka_unit_test(a_binary_makes_a_quarter_turn),
        cmocka_unit_test(fft_equals_the_defining_sum),
        cmocka_unit_test(histogram_counts_a_known_spread),
        cmocka_unit_test(compaction_keeps_the_peaks_in_order),
        cmocka_unit_test(scatters_and_gathers_equal_a_plain_loop),
        cmocka_unit_test(demos_run_with_no_input_file),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
