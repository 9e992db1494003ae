/* Arrays of more than 2^32 elements: stores, stencil reads, gathers, scatters and sums. */
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

enum { HEIGHT = 65600, WIDTH = 65521 };

static const char SOURCE[] =
    "kernel fill(h: i32, w: i32) -> u8 over (y: h, x: w) { return u8(y * 7 + x * 3 + y / 256); }\n"
    "kernel shift(u: u8[h, w] wrap) -> u8 over (y: h, x: w) { return u[y - 1, x + 1]; }\n"
    "kernel mark(u: u8[h, w]) -> (marked: set u8[h, w] from u) over (i: 20) {\n"
    "    emit 0 to marked[h - 1 - i, w - 1 - i];\n"
    "}\n"
    "kernel column(u: u8[h, w]) -> u8 over (y: h) { return u[y, (y * 5) % w]; }\n"
    "kernel add(u: u8[h, w]) -> (total: sum i64) over (y: h, x: w) { emit i64(u[y, x]) to total; "
    "}\n"
    "plan huge(h: i32, w: i32) -> (u, picked, total) {\n"
    "    var u = fill(h, w);\n"
    "    for t in 0..2 { u = shift(u); }\n"
    "    u = mark(u);\n"
    "    let picked = column(u);\n"
    "    let total = add(u);\n"
    "}";

static uint8_t expected_at(int y, int x) {
    if (HEIGHT - y == WIDTH - x && HEIGHT - y <= 20)
        return 0;
    int from_y = y >= 2 ? y - 2 : y - 2 + HEIGHT;
    int from_x = x + 2 < WIDTH ? x + 2 : x + 2 - WIDTH;
    return (uint8_t)(from_y * 7 + from_x * 3 + from_y / 256);
}

static const void *result(lk_run *run, const char *name) {
    lk_view view;
    expect_ok(lk_run_result(run, name, &view));
    return view.data;
}

static void every_element_is_right(void **state) {
    (void)state;
    _Static_assert((int64_t)HEIGHT * WIDTH > INT64_C(1) << 32, "past 32 bits");
    lk_engine *engine = engine_with((lk_engine_options){0});
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, SOURCE, NULL, &run));
    expect_ok(lk_run_set_number(run, "h", HEIGHT));
    expect_ok(lk_run_set_number(run, "w", WIDTH));
    expect_ok(lk_run_execute(run));

    const uint8_t(*u)[WIDTH] = result(run, "u");
    const uint8_t *picked = result(run, "picked");
    int64_t total = 0;
    for (int y = 0; y < HEIGHT; y++) {
        int wrong = picked[y] != expected_at(y, y * 5 % WIDTH);
        for (int x = 0; x < WIDTH; x++) {
            wrong += u[y][x] != expected_at(y, x);
            total += u[y][x];
        }
        if (wrong)
            fail_msg("row %d has %d wrong elements", y, wrong);
    }
    assert_int_equal(*(const int64_t *)result(run, "total"), total);
    lk_run_free(run);
    lk_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_element_is_right)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
