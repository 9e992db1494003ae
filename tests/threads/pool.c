/* The pool does each item once, in dependence order, with any number of workers, until stopped. */
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "tests/threads/checks.h"
#include "threads/watchdog.h"

static void on_team(int threads, int size, void (*check)(Team *team, int size)) {
    Pool *pool = pool_create((PoolOptions){.threads = threads});
    Team *team = team_create(pool, size);
    check(team, size);
    team_free(team);
    pool_free(pool);
}

static void check_random_lists(Team *team, int size) {
    assert_true(random_lists_hold(team, size, 300, 3, 1));
    assert_true(random_lists_hold(team, size, 20, 40, 2));
    assert_true(random_lists_hold(team, size, 2, 3000, 4));
}

static void items_are_done_once_and_in_order(void **state) {
    (void)state;
    static const int sizes[] = {1, 2, 3, 7, 17};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        on_team(sizes[i], sizes[i], check_random_lists);
}

static void the_caller_alone_finishes_any_list(void **state) {
    (void)state;
    on_team(1, 5, check_random_lists);
}

static void count_item(void *context, int pass, int item, int worker) {
    (void)pass, (void)worker;
    ((char *)context)[item]++;
}

static void check_many_items(Team *team, int size) {
    static char times_done[100003];
    StopFlag stop = 0;
    Pass pass = {COUNT_OF(times_done), size, false};
    assert_true(team_run(team, (Pass[]){pass, pass}, 2, count_item, times_done, &stop));
    for (int item = 0; item < pass.items; item++)
        assert_int_equal(times_done[item], 2);
}

static void a_share_may_hold_very_many_items(void **state) {
    (void)state;
    on_team(3, 3, check_many_items);
}

static void wait_for_other_items(void *context, int pass, int item, int worker) {
    (void)pass, (void)worker;
    atomic_int *left = context;
    atomic_fetch_sub(left, 1);
    while (item == 10 && atomic_load(left) > 0)
        sched_yield();
}

static void check_stalled_item(Team *team, int size) {
    atomic_int left = 20;
    StopFlag stop = 0;
    assert_true(team_run(team, &(Pass){20, size, false}, 1, wait_for_other_items, &left, &stop));
    assert_int_equal(left, 0);
}

static void a_stalled_worker_delays_only_its_item(void **state) {
    (void)state;
    on_team(2, 2, check_stalled_item);
}

static void wait_for_a_later_pass(void *context, int pass, int item, int worker) {
    (void)worker;
    atomic_bool *overtaken = context;
    if (pass == 1 && item == 2)
        atomic_store(overtaken, true);
    while (pass == 0 && item == 0 && !atomic_load(overtaken))
        sched_yield();
}

static void check_overtaking(Team *team, int size) {
    atomic_bool overtaken = false;
    StopFlag stop = 0;
    const Pass passes[] = {{size, size, false}, {size, size, true}};
    assert_true(team_run(team, passes, 2, wait_for_a_later_pass, &overtaken, &stop));
    assert_true(overtaken);
}

static void a_share_does_not_wait_for_distant_ones(void **state) {
    (void)state;
    on_team(4, 4, check_overtaking);
}

typedef struct Stopper {
    StopFlag stop;
    atomic_int under_way, last_pass;
} Stopper;

static void stop_in_third_pass(void *context, int pass, int item, int worker) {
    (void)item, (void)worker;
    Stopper *stopper = context;
    stopper->under_way++;
    stopper->last_pass = pass;
    if (pass == 2)
        stop_flag_raise(&stopper->stop, LK_ERROR_CANCELLED);
    sched_yield();
    stopper->under_way--;
}

static void check_stop(Team *team, int size) {
    static Pass passes[2000];
    for (int i = 0; i < COUNT_OF(passes); i++)
        passes[i] = (Pass){i < 2 ? size : INT_MAX, size, false};
    Stopper stopper = {0};
    assert_true(
        team_run(team, passes, COUNT_OF(passes), stop_in_third_pass, &stopper, &stopper.stop));
    assert_int_equal(stopper.last_pass, 2);
    assert_int_equal(stopper.under_way, 0);
    assert_true(random_lists_hold(team, size, 10, 10, 5));
}

static void a_stop_ends_the_list_and_leaves_the_team_usable(void **state) {
    (void)state;
    on_team(1, 1, check_stop);
    on_team(3, 3, check_stop);
}

static void *use_teams(void *pool) {
    bool held = true;
    for (int round = 0; round < 60; round++) {
        int size = 1 + round % 4;
        Team *team = team_create(pool, size);
        held = held && random_lists_hold(team, size, 4, 6, (uintptr_t)&held + (uint64_t)round);
        team_free(team);
    }
    return held ? pool : NULL;
}

static void many_teams_use_one_pool(void **state) {
    (void)state;
    Pool *pool = pool_create((PoolOptions){.threads = 4});
    pthread_t hosts[5];
    for (int i = 0; i < COUNT_OF(hosts); i++)
        assert_int_equal(pthread_create(&hosts[i], NULL, use_teams, pool), 0);
    for (int i = 0; i < COUNT_OF(hosts); i++) {
        void *held = NULL;
        pthread_join(hosts[i], &held);
        assert_non_null(held);
    }
    pool_free(pool);
}

static void a_new_team_gets_a_fair_number_of_helpers(void **state) {
    (void)state;
    Pool *pool = pool_create((PoolOptions){.threads = 5});
    Team *first = team_create(pool, 5);
    Team *second = team_create(pool, 5);
    assert_true(run_barrier(first, 5, NULL));
    assert_true(run_barrier(second, 3, NULL));
    team_release_helpers(first);
    assert_true(run_barrier(second, 5, NULL));
    team_free(first);
    team_free(second);
    pool_free(pool);
}

static void each_failed_request_is_reported(void **state) {
    (void)state;
    int failures = 0;
    for (bool failed = true; failed; failures += failed) {
        memory_fail_after(failures);
        Pool *pool = pool_create((PoolOptions){.threads = 3});
        Team *team = pool ? team_create(pool, 3) : NULL;
        failed = !team || !run_barrier(team, 3, NULL);
        memory_fail_after(-1);
        if (team)
            assert_true(run_barrier(team, 3, NULL));
        team_free(team);
        pool_free(pool);
    }
    assert_int_equal(failures, 5); /* the pool, the team, its queue and two threads */
}

static void a_watchdog_raises_the_flag_unless_it_is_stopped(void **state) {
    (void)state;
    StopFlag stop = 0;
    watchdog_stop(watchdog_start(&stop, 1000));
    watchdog_stop(watchdog_start(&stop, INFINITY));
    assert_int_equal(stop, 0);
    Watchdog *watchdog = watchdog_start(&stop, 0.001);
    while (!stop)
        sched_yield();
    watchdog_stop(watchdog);
    assert_int_equal(stop, LK_ERROR_TIMEOUT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_are_done_once_and_in_order),
        cmocka_unit_test(the_caller_alone_finishes_any_list),
        cmocka_unit_test(a_share_may_hold_very_many_items),
        cmocka_unit_test(a_stalled_worker_delays_only_its_item),
        cmocka_unit_test(a_share_does_not_wait_for_distant_ones),
        cmocka_unit_test(a_stop_ends_the_list_and_leaves_the_team_usable),
        cmocka_unit_test(many_teams_use_one_pool),
        cmocka_unit_test(a_new_team_gets_a_fair_number_of_helpers),
        cmocka_unit_test(each_failed_request_is_reported),
        cmocka_unit_test(a_watchdog_raises_the_flag_unless_it_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
