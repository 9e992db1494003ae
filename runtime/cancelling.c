/* Cancelling one execution of a run, from any thread or a signal handler.
 *
 * A cancel raises the stop flag only while its number is the run's. As an execution ends, the
 * number moves on, the cancels that may have seen the old one are waited for, and only then is the
 * flag lowered. That could drop a cancel of the new number, which is why the number is kept too. */
#include <sched.h>

#include "runtime/run.h"

uint64_t lk_run_execution(const lk_run *run) {
    return run ? atomic_load(&run->executions_ended) + 1 : 0;
}

void lk_run_cancel_execution(lk_run *run, uint64_t execution) {
    if (!run)
        return;
    atomic_fetch_add(&run->cancels_under_way, 1);
    if (execution == lk_run_execution(run)) {
        uint64_t latest = atomic_load(&run->cancelled_execution);
        while (latest < execution &&
               !atomic_compare_exchange_weak(&run->cancelled_execution, &latest, execution))
            continue;
        stop_flag_raise(&run->stop, LK_ERROR_CANCELLED);
    }
    atomic_fetch_sub(&run->cancels_under_way, 1);
}

void lk_run_cancel(lk_run *run) {
    if (run)
        stop_flag_raise(&run->stop, LK_ERROR_CANCELLED);
}

void run_end_execution(lk_run *run, bool has_begun) {
    uint64_t ended = atomic_fetch_add(&run->executions_ended, 1) + 1;
    while (atomic_load(&run->cancels_under_way))
        sched_yield();
    if (has_begun || atomic_load(&run->cancelled_execution) >= ended)
        atomic_store_explicit(&run->stop, 0, memory_order_release);
}

lk_status run_begin_execution(lk_run *run) {
    if (atomic_load(&run->cancelled_execution) == lk_run_execution(run))
        stop_flag_raise(&run->stop, LK_ERROR_CANCELLED);
    return (lk_status)atomic_load(&run->stop);
}
