/* Strided arrays and arguments that are given up: what is copied, and what is refused. Every
 * conformance test checks their results as well. */
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

enum { HEIGHT = 40, WIDTH = 200, ROWS = 30, COLUMNS = 90 };

#define ADD                                                                                        \
    "kernel add(b: f32[h, w], a: f32[h, w]) -> f32 over (y: h, x: w) {"                            \
    "    return a[y, x] + b[y, x]; }"

static lk_engine *engine;
static float grid[HEIGHT][WIDTH];
static const int64_t IN_ROWS[] = {sizeof grid[0], sizeof(float)};

static float first_value(int y, int x) {
    return (float)(y * WIDTH + x);
}

static lk_view block_at(int y, int x) {
    return (lk_view){LK_F32, 2, {ROWS, COLUMNS}, &grid[y][x]};
}

/* With `a` as the block at [2, 3]. */
static lk_run *run_on_block(const char *source, const lk_run_options *options) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            grid[y][x] = first_value(y, x);
    lk_run *run = NULL;
    lk_view a = block_at(2, 3);
    expect_ok(run_from_source(engine, source, options, &run));
    expect_ok(lk_run_set_strided(run, "a", &a, IN_ROWS));
    return run;
}

static lk_report report_of(lk_run *run) {
    lk_report report = {.size = sizeof report};
    expect_ok(lk_run_report(run, &report));
    return report;
}

/* That `a` has had the block this far from it added, and that nothing else has changed. */
static void expect_sums(int down, int across) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            bool is_inside = y >= 2 && y < 2 + ROWS && x >= 3 && x < 3 + COLUMNS;
            assert_true(grid[y][x] ==
                        first_value(y, x) + (is_inside ? first_value(y + down, x + across) : 0));
        }
    }
}

static lk_report add_block(const lk_run_options *options, int down, int across) {
    lk_run *run =
        run_on_block(ADD "plan p(b: f32[h, w], a: f32[h, w]) -> s { let s = add(b, a); }", options);
    lk_view b = block_at(2 + down, 3 + across);
    expect_ok(lk_run_set_strided(run, "b", &b, IN_ROWS));
    expect_ok(lk_run_give_up(run, "a", "s"));
    expect_ok(lk_run_execute(run));
    expect_sums(down, across);
    lk_report report = report_of(run);
    lk_run_free(run);
    return report;
}

static void a_block_is_updated_where_it_lies(void **state) {
    (void)state;
    lk_report report = add_block(SHARED_RUN(), 1, 100);
    assert_int_equal(report.peak_bytes + report.copied_bytes, 0);
}

static void overlapping_arguments_are_read_first(void **state) {
    (void)state;
    assert_int_equal(add_block(SHARED_RUN(), -1, -1).copied_bytes, ROWS * COLUMNS * sizeof(float));
    add_block(SHARED_RUN(), 0, 0);
}

static void other_backends_get_copies(void **state) {
    (void)state;
    assert_int_equal(add_block(SHARED_RUN(.backend = LK_BACKEND_REFERENCE), 1, 100).copied_bytes,
                     3 * sizeof(float) * ROWS * COLUMNS);
}

static void stores_touch_only_their_elements(void **state) {
    (void)state;
    static const char *const sources[] = {
        "plan p(a: f32[h, w]) -> a { a[0, 0] = -1; a[0, w - 1] = -2; a[h - 1, 1] -= 1; }",
        "kernel k(a: f32[h, w]) -> (s: set f32[h, w] from a) over (i: 2) {"
        "    emit f32(-1 - i) to s[0, i * (w - 1)]; }"
        "plan p(a: f32[h, w]) -> a { a = k(a); }"};
    for (int i = 0; i < 2; i++) {
        lk_run *run = run_on_block(sources[i], SHARED_RUN());
        expect_ok(lk_run_give_up(run, "a", "a"));
        expect_ok(lk_run_execute(run));
        assert_true(grid[2][3] == -1 && grid[2][2 + COLUMNS] == -2);
        assert_true(grid[1 + ROWS][4] == first_value(1 + ROWS, 4) - (i == 0));
        assert_int_equal(report_of(run).copied_bytes, 0);
        assert_in_range(report_of(run).peak_bytes, 0, ROWS * COLUMNS);
        lk_run_free(run);
    }
}

static void a_scatter_fails_before_it_stores(void **state) {
    (void)state;
    lk_run *run = run_on_block(
        "kernel k(a: f32[h, w], at: i32[n, 2]) -> (s: set f32[h, w] from a) over (i: n) {"
        "    emit -1 to s[at[i, 0], at[i, 1]]; }",
        SHARED_RUN());
    int32_t at[][2] = {{0, 0}, {1, COLUMNS}};
    expect_ok(lk_run_set(run, "at", &(lk_view){LK_I32, 2, {2, 2}, at}));
    expect_ok(lk_run_give_up(run, "a", "s"));
    expect_status(lk_run_execute(run), LK_ERROR_RUN, "s[1, 90] is outside");
    assert_true(grid[2][3] == first_value(2, 3));
    at[1][1] = 1;
    expect_ok(lk_run_execute(run));
    assert_true(grid[2][3] == -1 && grid[3][4] == -1);
    assert_int_equal(report_of(run).copied_bytes, 0);
    lk_run_free(run);
}

static void a_stopped_run_and_a_profile_keep_the_argument(void **state) {
    (void)state;
    lk_run *run = run_on_block(ADD "plan p(a: f32[h, w], n: i32) -> a {"
                                   "    for t in 0..n { a = add(a, a); } }",
                               SHARED_RUN(.timeout = 0.3, .repeats = 1));
    expect_ok(lk_run_give_up(run, "a", "a"));
    expect_ok(lk_run_set_number(run, "n", 2e9));
    expect_status(lk_run_execute(run), LK_ERROR_TIMEOUT, "");
    expect_ok(lk_run_set_number(run, "n", 1));
    lk_findings *findings = NULL;
    lk_run_profile(run, &findings); /* which may time out too, as it compiles */
    lk_findings_free(findings);
    expect_ok(lk_run_execute(run));
    expect_sums(0, 0);
    lk_run_free(run);
}

/* Mixed orders are copied, but give the same. */
static void fortran_order_is_used_where_it_lies(void **state) {
    (void)state;
    enum { TALL = 150, WIDE = 131 };
    static int32_t a[WIDE][TALL], b[WIDE][TALL + 2], b_by_rows[TALL][WIDE];
    lk_run *run = NULL;
    expect_ok(
        run_from_source(engine,
                        "kernel k(a: i32[h, w], b: i32[h, w] wrap) -> i32 over (y: h, x: w) {"
                        "    return a[y, x] + b[y, x + 1] * y; }"
                        "plan p(a: i32[h, w], b: i32[h, w]) -> a { a = k(a, b); a[1, 2] = -1; }",
                        SHARED_RUN(), &run));
    expect_ok(lk_run_set_strided(run, "a", &(lk_view){LK_I32, 2, {TALL, WIDE}, a},
                                 (int64_t[]){4, sizeof a[0]}));
    expect_ok(lk_run_give_up(run, "a", "a"));
    for (int is_mixed = 0; is_mixed < 2; is_mixed++) {
        for (int i = 0; i < TALL * WIDE; i++)
            a[i % WIDE][i / WIDE] = b[i % WIDE][i / WIDE] = b_by_rows[i / WIDE][i % WIDE] = i;
        lk_view view = {LK_I32, 2, {TALL, WIDE}, is_mixed ? (void *)b_by_rows : b};
        expect_ok(
            lk_run_set_strided(run, "b", &view, is_mixed ? NULL : (int64_t[]){4, sizeof b[0]}));
        expect_ok(lk_run_execute(run));
        assert_int_equal(report_of(run).copied_bytes, is_mixed * sizeof a);
        for (int i = 0; i < TALL * WIDE; i++)
            assert_int_equal(a[i % WIDE][i / WIDE],
                             i == WIDE + 2 ? -1 : i + b[(i + 1) % WIDE][i / WIDE] * (i / WIDE));
    }
    lk_run_free(run);
}

static void bad_memory_is_refused(void **state) {
    (void)state;
    lk_run *run = run_on_block(ADD "plan p(a: f32[h, w], k: f32 = 1) -> (s, t, n) {"
                                   "    let s = add(a, a); let t = s; let n = sum(a); }",
                               SHARED_RUN());
    lk_view out = block_at(0, 100);
    expect_status(lk_run_set_strided(run, "a", &out, (int64_t[]){802, 4}), LK_ERROR_ARGUMENT,
                  "'a' has a stride of 802 bytes, which leaves its elements unaligned");
    expect_status(lk_run_set_strided(run, "a", &out, (int64_t[]){INT64_MIN, 4}), LK_ERROR_ARGUMENT,
                  "past all memory");
    expect_status(lk_run_give_up(run, "k", "s"), LK_ERROR_ARGUMENT, "'k' is a scalar");
    expect_status(lk_run_give_up(run, "a", "n"), LK_ERROR_ARGUMENT, "'n' is a scalar");
    expect_ok(lk_run_set_output_strided(run, "s", &out, (int64_t[]){0, 4}));
    expect_status(lk_run_execute(run), LK_ERROR_ARGUMENT, "elements that share memory");
    out.shape[0]--;
    expect_ok(lk_run_set_output_strided(run, "s", &out, IN_ROWS));
    expect_status(lk_run_execute(run), LK_ERROR_ARGUMENT, "[29, 90]");
    expect_ok(lk_run_give_up(run, "a", "s"));
    expect_ok(lk_run_give_up(run, "a", "t"));
    expect_status(lk_run_execute(run), LK_ERROR_ARGUMENT, "'t' overlaps the memory of 's'");
    expect_ok(lk_run_set_output(run, "t", NULL));
    expect_ok(lk_run_execute(run));
    expect_sums(0, 0);
    expect_ok(lk_run_result(run, "t", &out));
    expect_ok(lk_run_set(run, "a", &out));
    expect_ok(lk_run_execute(run));
    assert_true(*(float *)out.data == 4 * first_value(2, 3));
    lk_array *kept = NULL;
    expect_ok(lk_run_result_array(run, "t", &kept));
    expect_ok(lk_run_set_array(run, "a", kept));
    expect_status(lk_run_execute(run), LK_ERROR_ARGUMENT, "'a' cannot be given up");
    lk_array_free(kept);
    lk_run_free(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_is_updated_where_it_lies),
        cmocka_unit_test(overlapping_arguments_are_read_first),
        cmocka_unit_test(other_backends_get_copies),
        cmocka_unit_test(stores_touch_only_their_elements),
        cmocka_unit_test(a_scatter_fails_before_it_stores),
        cmocka_unit_test(a_stopped_run_and_a_profile_keep_the_argument),
        cmocka_unit_test(fortran_order_is_used_where_it_lies),
        cmocka_unit_test(bad_memory_is_refused),
    };
    engine = engine_with((lk_engine_options){.threads = 2});
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lk_engine_free(engine);
    return failures;
}
