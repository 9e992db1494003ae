/* Rounds of compile, run and free leave nothing behind: no heap, no machine code, no threads. The
 * argument is the number of rounds. Each round's kernel is a new one. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"
#include "tests/threads/checks.h"

static int rounds = 60;

typedef struct Holdings {
    long heap, code; /* bytes */
    long threads;
} Holdings;

static Holdings holdings(void) {
    struct mallinfo2 heap = mallinfo2();
    Holdings held = {(long)(heap.uordblks + heap.hblkhd), .threads = threads_in_process()};
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    while (maps && fgets(line, sizeof line, maps)) { /* FROM-TO PERMISSIONS ... */
        char *rest = NULL;
        unsigned long from = strtoul(line, &rest, 16);
        unsigned long to = strtoul(rest + 1, &rest, 16);
        held.code += rest[3] == 'x' ? (long)(to - from) : 0;
    }
    assert_true(maps && fclose(maps) == 0);
    return held;
}

static void play_round(lk_engine *engine, int round) {
    char source[128];
    (void)snprintf(source, sizeof source, "kernel k%d() -> i32 over (i: 99) { return i + %d; }",
                   round, round);
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, source, SHARED_RUN(.timeout = 1000), &run));
    expect_ok(lk_run_execute(run));
    lk_view result;
    expect_ok(lk_run_result(run, "result", &result));
    assert_int_equal(((int32_t *)result.data)[98], 98 + round);
    lk_run_free(run);
}

/* A null `lasting` engine means one for each round. */
static void play_rounds(lk_engine *lasting, int from, int to) {
    for (int round = from; round < to; round++) {
        lk_engine *own = lasting ? NULL : engine_with((lk_engine_options){.threads = 2});
        play_round(lasting ? lasting : own, round);
        lk_engine_free(own);
    }
}

static void check_growth(lk_engine *lasting, int count) {
    enum { WARM_UP = 10, HEAP_NOISE = 96 << 10 }; /* malloc counts its caches as in use */
    play_rounds(lasting, 0, WARM_UP);
    Holdings before = holdings();
    play_rounds(lasting, WARM_UP, WARM_UP + count);
    Holdings after = holdings();
    print_message("%d rounds: heap %+ld bytes, code %+ld bytes\n", count, after.heap - before.heap,
                  after.code - before.code);
    assert_true(after.heap <= before.heap + HEAP_NOISE);
    assert_int_equal(after.code, before.code);
    assert_in_range(after.threads, 1, before.threads + 1); /* a joined one may still be listed */
}

static void on_one_engine(void **state) {
    (void)state;
    lk_engine *engine = engine_with((lk_engine_options){.threads = 2});
    check_growth(engine, rounds);
    lk_engine_free(engine);
}

static void with_an_engine_each(void **state) {
    (void)state;
    check_growth(NULL, rounds / 5);
}

int main(int count, char **arguments) {
    if (count > 1)
        rounds = (int)strtol(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_one_engine),
        cmocka_unit_test(with_an_engine_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
