/* Sizes that are too great for the interpreter, or for a case's arguments. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "base/text.h"
#include "tests/support/check.h"
#include "tests/support/outcome.h"
#include "tests/support/views.h"

static Error error;
static Arena arena = {.error = &error};

/* The first element of the first result of the kernel `main`. */
static double result_of(const char *source, NamedViews arguments, Configuration configuration) {
    lk_engine *engine = test_engine(NULL);
    lk_program *program = NULL;
    lk_plan *plan = NULL;
    assert_int_equal(lk_compile(engine, source, strlen(source), NULL, &program), LK_OK);
    assert_int_equal(lk_program_plan(program, "main", &plan), LK_OK);
    Outcome outcome = outcome_of(&arena, plan, &arguments, &configuration, NULL);
    lk_program_free(program);
    lk_engine_free(engine);
    assert_string_equal(outcome.message, "");
    double result = (double)view_get(&outcome.results.items[0].view, 0);
    arena_free(&arena);
    return result;
}

static void a_hundred_million_ones_sum_exactly(void **state) {
    (void)state;
    const char *source = "kernel main() -> (n: sum f32) over (i: 100000000) { emit 1 to n; }";
    assert_true(result_of(source, (NamedViews){0}, (Configuration){.compiles = true}) == 1e8);
}

/* Added one by one in f32, a bin would stop growing at 2^24. */
static void a_float_bin_counts_past_its_precision(void **state) {
    (void)state;
    const char *source = "kernel main() -> (bins: sum f32[2]) over (i: 20000000) {"
                         "    emit 1 to bins[i < 18000000 ? 0 : 1];"
                         "}";
    assert_true(result_of(source, (NamedViews){0}, (Configuration){.compiles = true}) == 18e6);
}

static void a_flat_chain_may_have_a_thousand_arms(void **state) {
    (void)state;
    Text text = {.arena = &arena};
    text_add(&text, "kernel main() -> (total: sum i32) over (i: 1001) { var v = 0; ");
    for (int arm = 0; arm < 1000; arm++)
        text_add(&text, "if i == %d { v = %d; } else ", arm, 2 * arm);
    text_add(&text, "{ v = 7; } emit v to total; emit ");
    for (int arm = 0; arm < 300; arm++)
        text_add(&text, "i == %d ? %d : ", arm, arm);
    text_add(&text, "0 to total; }");
    assert_true(result_of(text_string(&text), (NamedViews){0}, (Configuration){.compiles = true}) ==
                999000 + 7 + 44850);
}

/* Only the pages that are touched take memory. */
static void an_array_may_pass_two_to_the_32_elements(void **state) {
    (void)state;
    enum { SIDE = 70000 };
    const char *source = "kernel main(a: u8[h, w]) -> (total: sum i32) over (i: 40) {"
                         "    emit i32(a[h - 1, w - 40 + i]) + i32(a[h - 1 - i * i, 5]) to total;"
                         "}";
    Named a = {"a", {LK_U8, 2, .shape = {SIDE, SIDE}}};
    a.view.data = mmap(NULL, view_bytes(&a.view), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(a.view.data != MAP_FAILED);
    view_set(&a.view, (int64_t)SIDE * SIDE - 3, 100);
    view_set(&a.view, (int64_t)SIDE * (SIDE - 1 - 9) + 5, 23);
    NamedViews arguments = {&a, 1, 1};
    assert_true(result_of(source, arguments, REFERENCE_CONFIGURATION) == 123);
    for (int lanes = 4; lanes <= 16; lanes *= 2)
        assert_true(result_of(source, arguments, (Configuration){.options.lanes = lanes}) == 123);
    munmap(a.view.data, view_bytes(&a.view));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hundred_million_ones_sum_exactly),
        cmocka_unit_test(a_float_bin_counts_past_its_precision),
        cmocka_unit_test(a_flat_chain_may_have_a_thousand_arms),
        cmocka_unit_test(an_array_may_pass_two_to_the_32_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
