/* However long a host's loop runs, the plan that it yields holds only a few calls. */
#include "runtime/program.h"
#include "tests/embedding/expect.h"
#include "tests/trace/host.h"

static void count_call(Node *node, void *calls) {
    *(int *)calls += node->op == OP_CALL;
}

static void expect_at_most(Host *host, int most_calls) {
    lk_program *program = finish_and_check(host);
    int calls = 0;
    function_visit(lk_program_plan_at(program, 0)->function, count_call, &calls);
    assert_in_range(calls, 1, most_calls);
    lk_program_free(program);
}

/* In each, the first calls stand apart, as they read the parameter. */

static void a_hundred_thousand_steps_with_their_own_scalars(void **state) {
    Host *host = *state;
    Field u = host->input;
    for (uint32_t step = 0; step < 100000; step++)
        u = mix(host, u, captured(host, 0), number(host, step));
    add_result(host, u);
    expect_at_most(host, 2);
}

static void an_array_for_each_step(void **state) {
    Host *host = *state;
    Field u = host->input;
    for (uint32_t step = 0; step < 500; step++)
        u = mix(host, u, captured(host, step), number(host, 1));
    add_result(host, u);
    expect_at_most(host, 2);
}

static void leapfrog(void **state) {
    Host *host = *state;
    Field now = host->input;
    Field before = captured(host, 1);
    for (int step = 0; step < 1001; step++) {
        Field next = mix(host, now, before, number(host, 1));
        before = now;
        now = next;
    }
    add_result(host, now);
    add_result(host, before);
    expect_at_most(host, 5);
}

static void two_fields_and_a_computed_scalar(void **state) {
    Host *host = *state;
    Field u = host->input;
    Field v = captured(host, 1);
    for (int step = 0; step < 500; step++) {
        cross(host, &u, &v);
        u = mix(host, u, v, total(host, v));
    }
    add_result(host, u);
    expect_at_most(host, 9);
}

static void nested_loops(void **state) {
    Host *host = *state;
    Field u = host->input;
    Field v = captured(host, 1);
    for (uint32_t outer = 0; outer < 30; outer++) {
        for (uint32_t inner = 0; inner < 100; inner++)
            u = mix(host, u, v, number(host, outer * inner));
        cross(host, &u, &v);
    }
    add_result(host, u);
    expect_at_most(host, 7);
}

static void a_snapshot_on_the_way(void **state) {
    Host *host = *state;
    Field u = host->input;
    for (int step = 1; step <= 1000; step++) {
        u = twice(host, u, number(host, 1));
        if (step % 500 == 0)
            add_result(host, u);
    }
    expect_at_most(host, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_hundred_thousand_steps_with_their_own_scalars),
        HOST_TEST(an_array_for_each_step),
        HOST_TEST(leapfrog),
        HOST_TEST(two_fields_and_a_computed_scalar),
        HOST_TEST(nested_loops),
        HOST_TEST(a_snapshot_on_the_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
