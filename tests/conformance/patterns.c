/* The kernels of index_patterns.lk become vector loads, and their loops are tiled in time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/numbers.h"
#include "tests/support/check.h"
#include "tests/support/files.h"

enum { SIDE = 96 };

static lk_engine *engine;
static lk_program *program;

static int compile(void **state) {
    (void)state;
    engine = test_engine(NULL);
    Error error = {0};
    Arena arena = {.error = &error};
    Source source = file_read(&arena, SOURCE_DIR "/tests/conformance/index_patterns.lk");
    lk_status status = lk_compile(engine, source.text, strlen(source.text), NULL, &program);
    arena_free(&arena);
    return status != LK_OK;
}

static int release(void **state) {
    (void)state;
    lk_program_free(program);
    lk_engine_free(engine);
    return 0;
}

static lk_run *run_of(const char *name) {
    lk_run_options options = {.size = sizeof options, .tile_depth = 4};
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    assert_int_equal(lk_program_plan(program, name, &plan), LK_OK);
    assert_int_equal(lk_run_create(plan, &options, &run), LK_OK);
    return run;
}

/* Checks the version with this heading of the best variant, or of the kernel if it has none. */
static void check_no_gather(const char *name, const char *heading) {
    lk_run *run = run_of(name);
    char *listing = NULL;
    assert_int_equal(lk_run_listing(run, LK_LISTING_IR, NULL, &listing), LK_OK);
    char *best = strstr(listing, "; variant 1");
    char *code = strstr(best ? best : listing, heading), *end = code ? strstr(code, "\n\n") : NULL;
    if (end)
        *end = '\0';
    if (!code || !strstr(code, "contiguous") || strstr(code, "gather"))
        fail_msg("'%s' is not all vector loads:\n%s", name, listing);
    lk_text_free(listing);
    lk_run_free(run);
}

static void edges_by_hand_are_contiguous_at_the_edges_too(void **state) {
    (void)state;
    const char *const names[] = {"wrap_by_remainder", "wrap_by_mask",   "wrap_by_reset",
                                 "shifted",           "clamp_by_reset", "mirror_by_hand",
                                 "in_floats",         "far_in_floats"};
    for (int i = 0; i < COUNT_OF(names); i++)
        check_no_gather(names[i], "; at edges");
}

static void choices_and_guards_are_contiguous_in_the_interior(void **state) {
    (void)state;
    const char *const names[] = {"butterfly", "exchange", "steered", "guarded", "diagonal", "flat"};
    for (int i = 0; i < COUNT_OF(names); i++)
        check_no_gather(names[i], "; in the interior");
}

static void loops_with_edges_by_hand_are_tiled(void **state) {
    (void)state;
    static float cells[SIDE][SIDE];
    const char *const names[] = {"torus", "smooth", "drift"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        lk_run *run = run_of(names[i]);
        lk_view u = {LK_F32, 2, .shape = {SIDE, SIDE}, .data = cells};
        lk_report report = {.size = sizeof report};
        assert_int_equal(lk_run_set(run, "u", &u), LK_OK);
        assert_int_equal(lk_run_execute(run), LK_OK);
        assert_int_equal(lk_run_report(run, &report), LK_OK);
        if (!strstr(report.schedule, "time-tiled"))
            fail_msg("%s: %s", names[i], report.schedule);
        lk_run_free(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_by_hand_are_contiguous_at_the_edges_too),
        cmocka_unit_test(choices_and_guards_are_contiguous_in_the_interior),
        cmocka_unit_test(loops_with_edges_by_hand_are_tiled),
    };
    return cmocka_run_group_tests(tests, compile, release);
}
