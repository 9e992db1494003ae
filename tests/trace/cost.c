/* What a long trace costs when its steps follow no pattern, so that it cannot be rolled up. */
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/embedding/expect.h"
#include "tests/support/dice.h"
#include "tests/trace/host.h"

static size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Returns the bytes that the trace and its plan take. */
static size_t trace_at_random(Host *host, uint32_t steps) {
    begin_trace(host);
    size_t before = heap_in_use();
    Field u = host->input;
    Field v = captured(host, 1);
    Dice dice = {steps};
    for (uint32_t step = 0; step < steps; step++) {
        if (dice_between(&dice, 0, 1))
            cross(host, &u, &v);
        else
            u = mix(host, u, v, number(host, step));
    }
    add_result(host, u);
    lk_program *program = finish_and_check(host);
    size_t bytes = heap_in_use() - before;
    lk_program_free(program);
    return bytes;
}

/* The map for perf has a line for each load of machine code. */
static int take_count_of_loads(void) {
    char path[64];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    FILE *map = fopen(path, "r");
    int lines = 0;
    for (char line[256]; map && fgets(line, sizeof line, map);)
        lines++;
    assert_true(!map || (fclose(map) == 0 && unlink(path) == 0));
    return lines;
}

static void each_kernel_is_compiled_once_and_memory_is_in_proportion(void **state) {
    Host *host = *state;
    take_count_of_loads();
    trace_at_random(host, 100);
    assert_int_equal(take_count_of_loads(), 2);
    size_t shorter = trace_at_random(host, 10000);
    size_t longer = trace_at_random(host, 100000);
    print_message("%zu bytes, and %zu at ten times the length\n", shorter, longer);
    assert_true(longer <= 20 * shorter); /* a list may have just doubled */
    assert_int_equal(take_count_of_loads(), 0);
}

int main(void) {
    lk_engine_options options = {sizeof options, .perf_map = true, .compile_first = true};
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate_setup_teardown(
        each_kernel_is_compiled_once_and_memory_is_in_proportion, host_create, host_free,
        &options)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
