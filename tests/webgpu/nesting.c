/* Long chains and deep nests of every kind give the interpreter's results. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/webgpu/fixture.h"

enum { CELLS = 300 };

/* `opening` is repeated with each `#` as its level, and then `closing` as often. */
typedef struct Nest {
    int levels;
    const char *opening;
    const char *core, *closing, *before, *after; /* each may be null */
} Nest;

static void write_levels(FILE *source, const char *pattern, int levels) {
    for (int level = 0; level < levels; level++)
        for (const char *c = pattern; c && *c; c++)
            *c == '#' ? fprintf(source, "%d", level) : fputc(*c, source);
}

static lk_run *new_nest(const Nest *nest, lk_run_options options) {
    char *text = NULL;
    size_t length = 0;
    FILE *source = open_memstream(&text, &length);
    fputs("fn nest(a: i32[n], i: i32, once: i32) -> i32 { var v = 1;\n", source);
    write_levels(source, nest->before, 1);
    write_levels(source, nest->opening, nest->levels);
    write_levels(source, nest->core, 1);
    write_levels(source, nest->closing, nest->levels);
    write_levels(source, nest->after, 1);
    fprintf(source,
            "\nreturn v; }\n"
            "kernel ramp() -> i32 over (i: %d) { return i; }\n"
            "kernel each(a: i32[n]) -> i32 over (i: n) { return nest(a, i, n / %d); }\n"
            "plan main() -> result { let result = each(ramp()); }",
            CELLS, CELLS);
    fclose(source);
    lk_run *run = new_run(text, options);
    free(text);
    return run;
}

static const void *result_of(const Nest *nest, lk_run_options options) {
    lk_run *run = new_nest(nest, options);
    lk_view view;
    assert_runs(run);
    assert_int_equal(lk_run_result(run, "result", &view), LK_OK);
    return view.data;
}

static void deep_nests_agree(void **state) {
    (void)state;
    static const Nest NESTS[] = {
        {200, .opening = "if i == # { v = a[#] * # + 7; } else ", "{ v = a[i - 200]; }"},
        {100, .opening = "if a[i - #] > 0 { v += #; ", "v *= 3;", "v ^= #; } else { v -= #; }"},
        {150, .opening = "if i == # { return a[#] + v; } v += i;"},
        {90, .opening = "if i > # { if i % 97 == # { return v; } v += #; ", "", "v *= 3; }"},
        {40, .opening = "if i > # { for k in 0..3 { if k + i == 3 * # { return v; } v += k; } ", "",
         "v += 1; }"},
        {1, .opening = "for k in 0..4 { ",
         "if i > 0 { if i > 1 { if i > 2 { if i > 3 { if i > 4 { if i > 5 { if i > 6 { if i > 7 {"
         "if i > 8 { if i > 9 { if i > 10 { if i > 11 { if i > 12 { if i > 13 { if i > 14 {"
         "if i % 5 == k { break; } if i % 7 == k { continue; } if i % 11 == k { return v; }"
         "v += 1; } v += 2; } } } } } } } } } } } } v *= 3; } v += 5; }",
         "v += k; }"},
        {18, .opening = "for k# in 0..once { if i == # { break; } v += #; ", "v *= i;",
         "v += 1; }"},
        {100, .opening = "i == # ? a[#] + 1 : ", "a[i - 100];", "", "v = "},
        {100, .opening = "a[i - #] > 0 && (", "a[i - 100] > 5", ")",
         "let holds = ", "; v = i32(holds);"}};
    for (size_t i = 0; i < sizeof NESTS / sizeof *NESTS; i++) {
        const void *wanted =
            result_of(&NESTS[i], (lk_run_options){.backend = LK_BACKEND_REFERENCE});
        for (int grain = 0; grain <= 1; grain++) {
            lk_run_options options = {.backend = LK_BACKEND_WEBGPU, .grain = grain};
            assert_memory_equal(result_of(&NESTS[i], options), wanted, CELLS * sizeof(int32_t));
        }
        free_runs();
    }
}

static void fault_deep_in_a_chain(void **state) {
    (void)state;
    Nest nest = {100, .opening = "if a[i + # * 3] < 200 { v = #; } else ", "{ v = 0; }"};
    assert_fails(new_nest(&nest, (lk_run_options){.backend = LK_BACKEND_WEBGPU}), LK_ERROR_RUN,
                 "a[302]");
}

static void loops_beyond_what_wgsl_allows(void **state) {
    (void)state;
    Nest nest = {60, .opening = "for k# in 0..once { v += i; ", "", "}"};
    assert_fails(new_nest(&nest, (lk_run_options){.backend = LK_BACKEND_WEBGPU}),
                 LK_ERROR_UNAVAILABLE, "kernel 'each' has loops nested too deeply");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(deep_nests_agree),
                                       cmocka_unit_test(fault_deep_in_a_chain),
                                       cmocka_unit_test(loops_beyond_what_wgsl_allows)};
    return cmocka_run_group_tests(tests, NULL, close_engine);
}
