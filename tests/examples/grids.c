/* The examples on grids, each against an analytic answer or the same arithmetic in plain C. */
#include <math.h>
#include <string.h>

#include "tests/examples/fixture.h"

static void heat_equals_plain_c(void **state) {
    (void)state;
    enum { H = 37, W = 53, STEPS = 25 };
    lk_view plate = NOISE(LK_F32, H, W);
    example_open("heat", "heat", LK_MATH_STRICT);
    example_set("u", plate);
    example_set_number("steps", STEPS);
    example_execute();

    float(*next)[W] = plate.data;
    float u[H][W];
    for (int t = 0; t < STEPS; t++) {
        memcpy(u, next, sizeof u);
        for (int y = 1; y < H - 1; y++)
            for (int x = 1; x < W - 1; x++)
                next[y][x] +=
                    0.2F * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1] - 4 * u[y][x]);
    }
    assert_result("u", plate, 0);
}

enum { TORUS = 64 };

static float torus_laplacian(float a[TORUS][TORUS], int y, int x) {
    return a[(y + TORUS - 1) % TORUS][x] + a[(y + 1) % TORUS][x] + a[y][(x + TORUS - 1) % TORUS] +
           a[y][(x + 1) % TORUS] - 4 * a[y][x];
}

static void react(float next_u[TORUS][TORUS], float next_v[TORUS][TORUS]) {
    const float feed = 0.037F;
    const float kill = 0.06F;
    float u[TORUS][TORUS];
    float v[TORUS][TORUS];
    memcpy(u, next_u, sizeof u);
    memcpy(v, next_v, sizeof v);
    for (int y = 0; y < TORUS; y++)
        for (int x = 0; x < TORUS; x++) {
            float rate = u[y][x] * v[y][x] * v[y][x];
            next_u[y][x] = u[y][x] + 0.2F * torus_laplacian(u, y, x) - rate + feed * (1 - u[y][x]);
            next_v[y][x] =
                v[y][x] + 0.1F * torus_laplacian(v, y, x) + rate - (feed + kill) * v[y][x];
        }
}

static void gray_scott_equals_plain_c(void **state) {
    (void)state;
    enum { STEPS = 12 };
    example_open("gray_scott", "sprinkle", LK_MATH_STRICT);
    example_set_number("n", TORUS);
    example_execute();
    lk_view u = example_result("result0");
    lk_view v = example_result("result1");
    assert_non_null(memmem(v.data, view_bytes(&v), &(float){0.25F}, sizeof(float)));

    example_open("gray_scott", "gray_scott", LK_MATH_STRICT);
    example_set_number("n", TORUS);
    example_set_number("steps", STEPS);
    example_execute();
    for (int t = 0; t < STEPS; t++)
        react(u.data, v.data);
    assert_result("u", u, 0);
    assert_result("v", v, 0);
}

/* The source for which `u` solves the five-point Poisson equation, with zeros outside it. */
static lk_view source_of(lk_view u) {
    int h = (int)u.shape[0];
    int w = (int)u.shape[1];
    lk_view q = ARRAY(u.type, h, w);
    for (int i = 0; i < h * w; i++) {
        double vertical = (i >= w ? at(u, i - w) : 0) + (i + w < h * w ? at(u, i + w) : 0);
        double horizontal = (i % w > 0 ? at(u, i - 1) : 0) + (i % w < w - 1 ? at(u, i + 1) : 0);
        view_set(&q, i, 4 * at(u, i) - vertical - horizontal);
    }
    return q;
}

static void solve_for(const char *example, const char *plan, lk_view u, double tolerance) {
    example_open(example, plan, LK_MATH_FAST);
    example_set("q", source_of(u));
    example_execute();
    assert_result("u", u, tolerance);
}

static void jacobi_finds_a_known_solution(void **state) {
    (void)state;
    solve_for("poisson", "poisson", NOISE(LK_F32, 12, 19), 1e-3);
    assert_true(example_number("change") <= 1e-5);
    assert_in_range(example_number("sweeps"), 64, 1024);
}

static void multigrid_finds_a_known_solution(void **state) {
    (void)state;
    solve_for("multigrid", "multigrid", NOISE(LK_F32, 31, 31), 1e-5);
}

static void conjugate_gradients_find_a_known_solution(void **state) {
    (void)state;
    solve_for("conjugate_gradients", "solve", NOISE(LK_F64, 20, 27), 1e-8);
    assert_in_range(example_number("iterations"), 20, 150); /* steepest descent takes thousands */
}

/* sin(ky * (y + 1)) * sin(kx * (x + 1)) vanishes just outside the plate, and keeps its shape. */
static lk_view sine_mode(int h, int w, double ky, double kx, double amplitude) {
    lk_view u = ARRAY(LK_F32, h, w);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            view_set(&u, y * w + x, amplitude * sin(ky * (y + 1)) * sin(kx * (x + 1)));
    return u;
}

static double adi_factor(double r, double k) {
    double eigenvalue = 2 - 2 * cos(k);
    return (1 - r * eigenvalue) / (1 + r * eigenvalue);
}

static void adi_damps_a_mode_at_the_analytic_rate(void **state) {
    (void)state;
    enum { H = 23, W = 34, STEPS = 4, R = 2 };
    double ky = M_PI / (H + 1);
    double kx = 2 * M_PI / (W + 1);
    example_open("adi", "adi", LK_MATH_FAST);
    example_set("u", sine_mode(H, W, ky, kx, 1));
    example_set_number("steps", STEPS);
    example_set_number("r", R);
    example_execute();
    double left = pow(adi_factor(R, ky) * adi_factor(R, kx), STEPS);
    assert_result("u", sine_mode(H, W, ky, kx, left), 1e-5);
}

enum { CHANNEL = 32, CHANNEL_WIDTH = 5 };

static lk_view shear_wave(double amplitude, double shift) {
    lk_view ux = ARRAY(LK_F32, CHANNEL, CHANNEL_WIDTH);
    for (int y = 0; y < CHANNEL; y++)
        for (int x = 0; x < CHANNEL_WIDTH; x++)
            view_set(&ux, y * CHANNEL_WIDTH + x, amplitude * sin(2 * M_PI * (y - shift) / CHANNEL));
    return ux;
}

static void a_shear_wave_drifts_and_decays(void **state) {
    (void)state;
    enum { STEPS = 100 };
    const double viscosity = 1.0 / 6;
    const double drift = 0.03;
    const double k = 2 * M_PI / CHANNEL;
    lk_view uy = ARRAY(LK_F32, CHANNEL, CHANNEL_WIDTH);
    for (int64_t i = 0; i < view_count(&uy); i++)
        view_set(&uy, i, drift);
    example_open("lattice_boltzmann", "flow", LK_MATH_FAST);
    example_set("ux", shear_wave(0.02, 0));
    example_set("uy", uy);
    example_set_number("steps", STEPS);
    example_set_number("viscosity", viscosity);
    example_execute();
    assert_result("ux", shear_wave(0.02 * exp(-viscosity * k * k * STEPS), drift * STEPS), 1e-4);
}

static double ricker(double time) {
    double phase = M_PI * (time - 13) / 13;
    return (1 - 2 * phase * phase) * exp(-phase * phase);
}

/* At distance r, a point source is heard r / c later and 4 pi r c^2 times weaker. */
static void a_wave_arrives_as_from_a_point(void **state) {
    (void)state;
    enum { SIDE = 23, MIDDLE = 11, DISTANCE = 4, STEPS = 34 };
    const double courant = 0.4;
    lk_view courant2 = ARRAY(LK_F32, SIDE, SIDE, SIDE);
    for (int64_t i = 0; i < view_count(&courant2); i++)
        view_set(&courant2, i, courant * courant);
    lk_view wavelet = ARRAY(LK_F32, STEPS);
    lk_view heard = ARRAY(LK_F32, STEPS, 1);
    for (int t = 0; t < STEPS; t++) {
        view_set(&wavelet, t, 4 * M_PI * DISTANCE * courant * courant * ricker(t));
        view_set(&heard, t, ricker(t + 1 - DISTANCE / courant));
    }
    example_open("wave", "shot", LK_MATH_FAST);
    example_set("courant2", courant2);
    example_set("wavelet", wavelet);
    example_set("sources", (lk_view){LK_I32, 2, {1, 3}, (int[]){MIDDLE, MIDDLE, MIDDLE}});
    example_set("receivers",
                (lk_view){LK_I32, 2, {1, 3}, (int[]){MIDDLE, MIDDLE + DISTANCE, MIDDLE}});
    example_execute();
    assert_result("traces", heard, 0.1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heat_equals_plain_c),
        cmocka_unit_test(gray_scott_equals_plain_c),
        cmocka_unit_test(jacobi_finds_a_known_solution),
        cmocka_unit_test(multigrid_finds_a_known_solution),
        cmocka_unit_test(conjugate_gradients_find_a_known_solution),
        cmocka_unit_test(adi_damps_a_mode_at_the_analytic_rate),
        cmocka_unit_test(a_shear_wave_drifts_and_decays),
        cmocka_unit_test(a_wave_arrives_as_from_a_point),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
