/* How the pool behaves in a host process: starting threads, sleep, signals, lent threads, fork. */
#include <glob.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "tests/threads/checks.h"

static void threads_start_only_when_a_pass_needs_them(void **state) {
    (void)state;
    int before = threads_in_process();
    Pool *pool = pool_create((PoolOptions){.threads = 8});
    Team *team = team_create(pool, 8);
    assert_true(random_lists_hold(team, 1, 10, 10, 1));
    assert_int_equal(threads_in_process(), before);
    assert_true(run_barrier(team, 2, NULL));
    int with_two = threads_in_process();
    assert_true(run_barrier(team, 4, NULL));
    assert_int_equal(threads_in_process(), with_two + 2);
    team_free(team);
    pool_free(pool);
}

static int sleeping_helpers(void) {
    glob_t found;
    glob("/proc/self/task/*/stat", 0, NULL, &found);
    int count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char line[64];
        FILE *file = fopen(found.gl_pathv[i], "r");
        if (!file)
            continue;
        count += fgets(line, sizeof line, file) && strstr(line, "(lockstep) S");
        (void)fclose(file);
    }
    globfree(&found);
    return count;
}

static void await_sleeping_helpers(int count) {
    for (int tries = 0; sleeping_helpers() != count; tries++) {
        assert_true(tries < 30000);
        usleep(1000);
    }
}

static void idle_helpers_sleep_and_wake_again(void **state) {
    (void)state;
    Pool *pool = pool_create((PoolOptions){.threads = 4});
    Team *team = team_create(pool, 4);
    assert_true(run_barrier(team, 4, NULL));
    await_sleeping_helpers(3);
    assert_true(run_barrier(team, 4, NULL));
    team_release_helpers(team);
    await_sleeping_helpers(3);
    assert_true(run_barrier(team, 4, NULL));
    team_free(team);
    pool_free(pool);
}

static sigset_t masks[2];

static void note_mask(int worker) {
    pthread_sigmask(SIG_SETMASK, NULL, &masks[worker]);
}

static void helpers_block_signals_but_not_faults(void **state) {
    (void)state;
    Pool *pool = pool_create((PoolOptions){.threads = 2});
    Team *team = team_create(pool, 2);
    assert_true(run_barrier(team, 2, note_mask));
    assert_false(sigismember(&masks[0], SIGTERM));
    assert_true(sigismember(&masks[1], SIGTERM) && sigismember(&masks[1], SIGINT));
    assert_false(sigismember(&masks[1], SIGSEGV));
    team_free(team);
    pool_free(pool);
}

static void lend_last_first(void *calls, int count, void (*work)(void *job, int i), void *job) {
    ++*(int *)calls;
    for (int i = count - 1; i >= 0; i--)
        work(job, i);
}

static void one_lent_thread_is_enough(void **state) {
    (void)state;
    int calls = 0;
    Pool *pool =
        pool_create((PoolOptions){.threads = 4, .lend = lend_last_first, .lend_context = &calls});
    Team *team = team_create(pool, 4);
    assert_true(random_lists_hold(team, 4, 50, 20, 1));
    assert_true(calls > 0);
    assert_int_equal(sleeping_helpers(), 0);
    team_free(team);
    pool_free(pool);
}

/* ThreadSanitizer cannot follow threads that start after a fork of several. */
#if defined(__SANITIZE_THREAD__)
#define CANNOT_FORK 1
#elif defined(__has_feature)
#define CANNOT_FORK __has_feature(thread_sanitizer)
#else
#define CANNOT_FORK 0
#endif

static atomic_bool forks_are_over;

static void *keep_pool_busy(void *pool) {
    Team *team = team_create(pool, 3);
    StopFlag stopped = LK_ERROR_CANCELLED;
    while (!forks_are_over) { /* requesting and releasing helpers take the pool's lock */
        team_run(team, &(Pass){3, 3, false}, 1, NULL, NULL, &stopped);
        team_release_helpers(team);
    }
    team_free(team);
    return NULL;
}

static void the_child_of_a_fork_gets_new_helpers(void **state) {
    (void)state;
    if (CANNOT_FORK)
        skip();
    Pool *pool = pool_create((PoolOptions){.threads = 5});
    Team *team = team_create(pool, 3);
    assert_true(run_barrier(team, 3, NULL));
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, keep_pool_busy, pool), 0);
    for (int round = 0; round < 20; round++) {
        pid_t child = fork();
        if (child == 0) {
            bool passed = run_barrier(team, 3, NULL);
            team_free(team);
            pool_free(pool);
            _exit(!passed);
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
    forks_are_over = true;
    pthread_join(other, NULL);
    team_free(team);
    pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_start_only_when_a_pass_needs_them),
        cmocka_unit_test(idle_helpers_sleep_and_wake_again),
        cmocka_unit_test(helpers_block_signals_but_not_faults),
        cmocka_unit_test(one_lent_thread_is_enough),
        cmocka_unit_test(the_child_of_a_fork_gets_new_helpers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
