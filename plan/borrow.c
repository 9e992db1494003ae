/* Lends the caller's strided arrays to the backend, and lets it overwrite what was given up.
 *
 * A fault is found by walking the plan again from its arguments. So those stay whole until the last
 * graph, and until after it unless nothing in it can fail. Once one may be overwritten, the run can
 * no longer be stopped, so the caller is left with either the argument or the result. */
#include <math.h>

#include "graph/cost.h"
#include "graph/faults.h"
#include "plan/frame.h"

/* A graph with more work must stay stoppable, and a copy at its end costs little beside it. */
static const double MOST_WORK_FOR_ELEMENT = 1000, NEGLIGIBLE_WORK = 1e9;

static const Loan *output_loans(const Execution *execution) {
    return execution->loans + execution->plan->parameters.count;
}

void lend_memory(Walker *walker) {
    const Execution *execution = walker->execution;
    Backend *backend = execution->backend;
    const PortList *parameters = &execution->plan->parameters;
    Value **inputs = walker->root.values.items;
    for (int i = 0; i < parameters->count; i++)
        if (execution->loans[i].is_lent)
            backend->borrower->read_from(backend, inputs[parameters->items[i].array->slot],
                                         &execution->loans[i]);
    walker->given_up.count = 0;
    for (int i = 0; i < execution->plan->results.count; i++) {
        const Loan *loan = &output_loans(execution)[i];
        if (!loan->is_lent)
            continue;
        backend->borrower->write_to(backend, i, loan);
        if (loan->given_up >= 0)
            PUSH(&walker->batch.lasting, walker->given_up,
                 (struct GivenUp){i, inputs[parameters->items[loan->given_up].array->slot]});
    }
}

static const Step *first_that_may_fail(const Batch *batch) {
    FOR_EACH (step, batch->steps)
        if (step_may_fail(step))
            return step;
    return NULL;
}

static bool may_overwrite_early(const Walker *walker, const Value *value, const Step *doubtful) {
    const Batch *batch = &walker->batch;
    double work = 0;
    FOR_EACH (step, batch->steps)
        work += !step->binding                        ? 0
                : step->binding->kernel->may_run_long ? INFINITY
                                                      : step_work(step);
    return !batch->deferred.asserted && !walker->owed.count && batch->replay_from < 0 &&
           work <= MOST_WORK_FOR_ELEMENT * (double)value_elements(value) + NEGLIGIBLE_WORK &&
           (!doubtful || (doubtful == &batch->steps.items[batch->steps.count - 1] &&
                          step_fails_before_changing(doubtful, value)));
}

void give_up_arguments(Walker *walker, bool has_run) {
    Backend *backend = backend_of(walker);
    const Step *doubtful = walker->given_up.count ? first_that_may_fail(&walker->batch) : NULL;
    FOR_EACH (each, walker->given_up) {
        if (!each->value || !(has_run || may_overwrite_early(walker, each->value, doubtful)))
            continue;
        backend->borrower->overwrite(backend, each->value, each->result);
        walker->execution->after_batch = NULL; /* which could stop the run */
        batch_release(&walker->batch, each->value);
        each->value = NULL;
    }
}
