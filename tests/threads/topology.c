/* What the process may use: the affinity mask, and control groups as laid out under cgroups/. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "threads/cgroup.h"
#include "threads/topology.h"

#define CGROUPS SOURCE_DIR "/tests/threads/cgroups/"
#define LIMITS_OF(layout) cgroup_limits(CGROUPS layout "/membership", CGROUPS layout)

static void version_2_takes_the_tightest_ancestor(void **state) {
    (void)state;
    CgroupLimits limits = LIMITS_OF("nested");
    assert_int_equal(limits.cores, 2); /* of 2.5 */
    assert_int_equal(limits.memory, 1 << 30);
}

static void version_1_finds_a_container_at_the_mount(void **state) {
    (void)state;
    CgroupLimits limits = LIMITS_OF("container");
    assert_int_equal(limits.cores, 1); /* of 0.5 */
    assert_int_equal(limits.memory, 1 << 29);
}

static void without_groups_there_are_no_limits(void **state) {
    (void)state;
    CgroupLimits limits = LIMITS_OF("missing");
    assert_true(limits.cores == INT64_MAX && limits.memory == INT64_MAX);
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
        cmocka_unit_test(threads_follow_the_affinity_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
