/* Arrays of more than 2^32 elements. The input's untouched pages take no memory, so reading it is
 * cheap. With an argument, an array as large is also written, which takes 4.3 GB. */
#include <sys/mman.h>

#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

enum { HEIGHT = 65600, WIDTH = 65521, FILLED_ROWS = 100, MARKS = 20 };
_Static_assert((int64_t)(HEIGHT - MARKS) * WIDTH > INT64_C(1) << 32, "past 32 bits");

#define READERS                                                                                    \
    "kernel column(u: u8[h, w]) -> u8 over (y: h) { return u[y, (y * 5) % w]; }\n"                 \
    "kernel add(u: u8[h, w]) -> (total: sum i64) over (y: h, x: w) {\n"                            \
    "    emit i64(u[y, x]) to total;\n"                                                            \
    "}\n"

static const char READING[] = READERS "plan read(a: u8[h, w]) -> (picked, total) {\n"
                                      "    let picked = column(a);\n"
                                      "    let total = add(a);\n"
                                      "}";

static const char WRITING[] =
    READERS "kernel shift(u: u8[h, w] wrap) -> u8 over (y: h, x: w) {\n"
            "    return u8(i32(u[y - 1, x + 1]) + y * 7 + x + y / 256);\n"
            "}\n"
            "kernel mark(u: u8[h, w]) -> (marked: set u8[h, w] from u) over (i: 20) {\n"
            "    emit 0 to marked[h - 1 - i, w - 1 - i];\n"
            "}\n"
            "plan write(a: u8[h, w]) -> (u, picked, total) {\n"
            "    let u = mark(shift(a));\n"
            "    let picked = column(u);\n"
            "    let total = add(u);\n"
            "}";

static uint8_t (*input)[WIDTH];

static uint8_t input_at(int y, int x) {
    return y >= HEIGHT - FILLED_ROWS ? (uint8_t)(y * 11 + x * 3) : 0;
}

static uint8_t output_at(int y, int x) {
    if (HEIGHT - y == WIDTH - x && HEIGHT - y <= MARKS)
        return 0;
    return (uint8_t)(input_at(y ? y - 1 : HEIGHT - 1, x + 1 < WIDTH ? x + 1 : 0) + y * 7 + x +
                     y / 256);
}

static int map_input(void **state) {
    (void)state;
    input = mmap(NULL, HEIGHT * sizeof *input, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (input == MAP_FAILED)
        return -1;
    madvise(input, HEIGHT * sizeof *input, MADV_HUGEPAGE);
    for (int y = HEIGHT - FILLED_ROWS; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            input[y][x] = input_at(y, x);
    return 0;
}

static lk_run *executed(const char *source) {
    lk_engine *engine = engine_with((lk_engine_options){0});
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, source, NULL, &run));
    lk_engine_free(engine);
    expect_ok(lk_run_set(run, "a", &(lk_view){LK_U8, 2, {HEIGHT, WIDTH}, input}));
    expect_ok(lk_run_execute(run));
    return run;
}

static const void *result(lk_run *run, const char *name) {
    lk_view view;
    expect_ok(lk_run_result(run, name, &view));
    return view.data;
}

static void check_readers(lk_run *run, uint8_t (*expected_at)(int y, int x), int64_t total) {
    const uint8_t *picked = result(run, "picked");
    for (int y = 0; y < HEIGHT; y++)
        assert_int_equal(picked[y], expected_at(y, y * 5 % WIDTH));
    assert_int_equal(*(const int64_t *)result(run, "total"), total);
}

static void gathers_and_sums_reach_the_end(void **state) {
    (void)state;
    lk_run *run = executed(READING);
    int64_t total = 0;
    for (int y = HEIGHT - FILLED_ROWS; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            total += input[y][x];
    check_readers(run, input_at, total);
    lk_run_free(run);
}

static void so_do_stencils_and_scatters(void **state) {
    (void)state;
    lk_run *run = executed(WRITING);
    const uint8_t(*u)[WIDTH] = result(run, "u");
    int64_t total = 0;
    for (int y = 0; y < HEIGHT; y++) {
        int wrong = 0;
        for (int x = 0; x < WIDTH; x++) {
            wrong += u[y][x] != output_at(y, x);
            total += u[y][x];
        }
        if (wrong)
            fail_msg("row %d has %d wrong elements", y, wrong);
    }
    check_readers(run, output_at, total);
    lk_run_free(run);
}

int main(int count, char **arguments) {
    (void)arguments;
    const struct CMUnitTest reading[] = {cmocka_unit_test(gathers_and_sums_reach_the_end)};
    const struct CMUnitTest writing[] = {cmocka_unit_test(so_do_stencils_and_scatters)};
    return count > 1 ? cmocka_run_group_tests(writing, map_input, NULL)
                     : cmocka_run_group_tests(reading, map_input, NULL);
}
