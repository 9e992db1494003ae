/* A tiny run that is executed again and again, which may then skip its walk, must notice every
 * change. It is compared with the reference, through the same random changes. */
#include "base/numbers.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"
#include "tests/support/dice.h"

enum { CELLS = 96, ROUNDS = 4000 };

#define PORTS "(a: i32[n], b: i32[m], k: f32)"
#define ADD "kernel add" PORTS " -> i32 over (i: n) { return (a[i] + i32(k * f32(b[i]))) % 100; }"

static const char *const SOURCES[] = {
    ADD, "kernel some" PORTS " -> i32 over (i: 4 + i32(k)) { return a[i % n] + b[0] % 2; }",
    "kernel look" PORTS
    " -> i32 over (i: n) { assert a[i] != 7, \"7\"; return b[(i + i32(k)) % m]; }",
    ADD "plan p" PORTS " -> result { let result = add(a, b, f32(b[0] % 2) + k); }",
    ADD "plan p" PORTS " -> result { var result = b; if k > 0 { result = add(b, a, k); } }"};

typedef struct Side {
    lk_run *run;
    int32_t memory[CELLS];
} Side;

static void change(Side *side, int what, int place, int length) {
    lk_view view = {LK_I32, 1, {length}, side->memory + place};
    if (what < 2)
        expect_ok(lk_run_set(side->run, what ? "b" : "a", &view));
    else if (what == 2)
        expect_ok(lk_run_set_number(side->run, "k", place % 3));
    else if (what < 5)
        expect_ok(lk_run_set_output(side->run, "result", &view));
    else if (what == 5)
        expect_ok(lk_run_give_up(side->run, place % 3 ? "a" : "b", "result"));
    else if (what == 6 && place % 3 == 0)
        expect_ok(lk_run_set_strided(side->run, "a", &view, (int64_t[]){8}));
    else if (what == 7)
        lk_run_cancel(side->run);
    else
        side->memory[place] = place % 11;
}

static void compare_executions(Side sides[2]) {
    lk_status status = lk_run_execute(sides[0].run);
    assert_int_equal(lk_run_execute(sides[1].run), status);
    if (status) /* which leaves the outputs unspecified */
        memcpy(sides[0].memory, sides[1].memory, sizeof sides[0].memory);
    assert_memory_equal(sides[0].memory, sides[1].memory, sizeof sides[0].memory);
    lk_view results[2];
    for (int i = 0; i < 2 && !status; i++)
        expect_ok(lk_run_result(sides[i].run, "result", &results[i]));
    if (!status)
        assert_int_equal((int32_t *)results[0].data - sides[0].memory,
                         (int32_t *)results[1].data - sides[1].memory);
}

static void every_change_is_noticed(void **state) {
    (void)state;
    lk_engine *engine = engine_with((lk_engine_options){0});
    for (int source = 0; source < COUNT_OF(SOURCES); source++) {
        Side sides[2] = {0};
        Dice dice = {(uint64_t)source};
        for (int i = 0; i < 2; i++) {
            lk_run_options options = {sizeof options,
                                      .backend = i ? LK_BACKEND_REFERENCE : LK_BACKEND_CPU};
            expect_ok(run_from_source(engine, SOURCES[source], &options, &sides[i].run));
            for (int what = 0; what < 4; what++)
                change(&sides[i], what, 8 * what, 5);
        }
        for (int round = 0; round < ROUNDS; round++) {
            int what = dice_between(&dice, 0, 19), place = 4 * dice_between(&dice, 0, 19),
                length = 5 - dice_chance(&dice, 8);
            for (int i = 0; i < 2; i++)
                change(&sides[i], what, place, length);
            compare_executions(sides);
        }
        lk_run_free(sides[0].run);
        lk_run_free(sides[1].run);
    }
    lk_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_change_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
