/* What the process may use: the affinity mask, and control groups as laid out under cgroups/. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "threads/resources.h"
#include "threads/topology.h"

#define CGROUPS SOURCE_DIR "/tests/threads/cgroups/"
#define GROUPS_OF(layout, membership) cgroups_read(CGROUPS layout "/" membership, CGROUPS layout)
#define GIBIBYTE (INT64_C(1) << 30)

/* A process on a machine of 64 GiB, which may use `count` cores from `first`. */
static Resources process(int first, int count, Cgroups groups) {
    Resources resources = {.cgroups = groups, .memory = 64 * GIBIBYTE};
    for (int core = first; core < first + count; core++)
        CPU_SET_S(core, sizeof resources.affinity.mask, resources.affinity.mask);
    return resources;
}

/* What a process gets beside `count` others that are all alike. */
static void expect_part(Resources own, Resources other, int count, int threads, int64_t memory) {
    Sharers sharers = {0};
    for (int i = 0; i < count; i++)
        sharers_add(&sharers, &own, &other);
    Allowance allowance = resources_divide(&own, &sharers);
    assert_int_equal(allowance.threads, threads);
    assert_int_equal(allowance.memory, memory);
}

static void version_2_takes_the_tightest_ancestor(void **state) {
    (void)state;
    Resources own = process(0, 16, GROUPS_OF("nested", "membership"));
    expect_part(own, own, 0, 2, GIBIBYTE); /* of 2.5 cores */
}

static void version_1_finds_a_container_at_the_mount(void **state) {
    (void)state;
    Resources own = process(0, 16, GROUPS_OF("container", "membership"));
    expect_part(own, own, 0, 1, GIBIBYTE / 2); /* of 0.5 cores */
    expect_part(own, own, 1, 1, GIBIBYTE / 4);
}

static void without_groups_there_are_no_limits(void **state) {
    (void)state;
    Resources own = process(0, 2000, GROUPS_OF("missing", "membership"));
    expect_part(own, own, 0, 2000, 64 * GIBIBYTE);
}

static void processes_divide_the_cores_that_they_share(void **state) {
    (void)state;
    Resources own = process(0, 6, (Cgroups){0});
    expect_part(own, own, 2, 2, 64 * GIBIBYTE / 3);
    expect_part(own, own, 7, 1, 8 * GIBIBYTE);
    expect_part(own, process(6, 6, (Cgroups){0}), 1, 6, 32 * GIBIBYTE);
    expect_part(own, process(4, 6, (Cgroups){0}), 1, 5, 32 * GIBIBYTE);
}

/* The job has 12 cores and 12 GiB. Its first task has 5 cores, and its second 2 GiB. */
static void processes_divide_the_groups_that_they_share(void **state) {
    (void)state;
    Resources first = process(0, 64, GROUPS_OF("tasks", "in_first"));
    Resources second = process(0, 64, GROUPS_OF("tasks", "in_second"));
    expect_part(first, second, 1, 5, 6 * GIBIBYTE);
    expect_part(second, first, 1, 6, 2 * GIBIBYTE);
    expect_part(first, second, 3, 3, 3 * GIBIBYTE);
    expect_part(first, first, 1, 2, 6 * GIBIBYTE);
    expect_part(second, process(64, 64, (Cgroups){0}), 1, 12, 2 * GIBIBYTE);
}

static void threads_follow_the_affinity_mask(void **state) {
    (void)state;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    Topology topology = topology_read();
    assert_int_equal(topology.threads, 1);
    assert_true(topology.cache[0] >= 4096 && topology.cache[0] < topology.cache[1]);
    assert_true(topology.memory > 1 << 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_tightest_ancestor),
        cmocka_unit_test(version_1_finds_a_container_at_the_mount),
        cmocka_unit_test(without_groups_there_are_no_limits),
        cmocka_unit_test(processes_divide_the_cores_that_they_share),
        cmocka_unit_test(processes_divide_the_groups_that_they_share),
        cmocka_unit_test(threads_follow_the_affinity_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
