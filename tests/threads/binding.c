/* An OpenMP runtime that binds the main thread does not take the process's other cores away. */
#include <dlfcn.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "threads/pool.h"
#include "threads/topology.h"

static cpu_set_t own_cores(void) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    return cores;
}

static bool has_cores(const cpu_set_t *expected) {
    cpu_set_t cores = own_cores();
    return CPU_EQUAL(&cores, expected);
}

/* Loads libgomp as a plugin would, and returns the number of the check that failed, or 0. */
static int load_and_check(const char *variable, const char *value) {
    cpu_set_t given = own_cores();
    int threads = topology_read().threads;
    setenv(variable, value, 1);
    if (!dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL))
        return 1;
    cpu_set_t bound = own_cores();
    if (topology_read().threads != threads)
        return 2;
    Pool *pool = pool_create((PoolOptions){.threads = 2});
    if (!has_cores(&bound)) /* the host's thread stays where OpenMP put it */
        return 3;
    pool_place_thread(pool);
    pool_free(pool);
    return has_cores(&given) ? 0 : 4;
}

/* A runtime reads the environment once, so each case has a process of its own. */
static void expect_all_cores(const cpu_set_t *given, const char *variable, const char *value) {
    pid_t child = fork();
    if (child == 0)
        _exit(sched_setaffinity(0, sizeof *given, given) ? 5 : load_and_check(variable, value));
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
}

static void expect_under_each_binding(cpu_set_t given) {
    expect_all_cores(&given, "OMP_PROC_BIND", "true");
    expect_all_cores(&given, "OMP_PROC_BIND", "spread");
    expect_all_cores(&given, "OMP_PROC_BIND", "false");
    expect_all_cores(&given, "OMP_PLACES", "threads");
}

static void the_whole_mask_is_used(void **state) {
    (void)state;
    expect_under_each_binding(own_cores());
}

static void taskset_is_obeyed(void **state) {
    (void)state;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    expect_under_each_binding(one);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_mask_is_used),
        cmocka_unit_test(taskset_is_obeyed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
