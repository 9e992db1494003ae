#include "runtime/loans.h"

#include "plan/checks.h"
#include "runtime/array.h"

/* One execution's view of all its arrays, loans or not. */
typedef struct Lending {
    lk_run *run;
    const Function *plan;
    Loan *inputs, *outputs; /* the second follow the first */
    Argument *arguments;    /* with dense copies, which this holds */
    bool *is_staged;        /* by result: the engine holds it, and it is copied to the output */
    lk_view *plain_outputs; /* as the results have them between executions */
    bool backend_borrows;
    int64_t copied_bytes;
} Lending;

static Loan output_of(const Lending *lending, int result) {
    const lk_run *run = lending->run;
    Loan own = run->loans[lending->plan->parameters.count + result];
    if (run->is_measured || (own.given_up < 0 && !own.view.data))
        return loan_dense(run->results[result].output);
    if (own.given_up < 0)
        return own;
    if (run->arguments[own.given_up].is_handle)
        error_throw(run->scratch.error, LK_ERROR_ARGUMENT, NOWHERE,
                    "'%s' cannot be given up: it is the engine's array, and those never change",
                    lending->plan->parameters.items[own.given_up].name);
    lending->arguments[own.given_up].owned =
        NULL; /* the last result, which a device may have too */
    Loan loan = lending->inputs[own.given_up];
    loan.given_up = own.given_up;
    return loan;
}

/* Returns whether it may overlap an argument that was not given up for it. */
static bool check_output_loan(const Lending *lending, int result) {
    const Function *plan = lending->plan;
    const Loan *output = &lending->outputs[result];
    bool is_shared = false;
    if (output->view.data && loan_overlaps_itself(output))
        error_throw(&lending->run->error, LK_ERROR_ARGUMENT, NOWHERE,
                    "the output for '%s' has elements that share memory",
                    plan->results.items[result].name);
    for (int i = 0; i < plan->parameters.count; i++)
        is_shared |= i != output->given_up && loans_overlap(output, &lending->inputs[i]);
    for (int i = 0; i < result; i++)
        if (loans_overlap(output, &lending->outputs[i]))
            error_throw(&lending->run->error, LK_ERROR_ARGUMENT, NOWHERE, OUTPUT_OVERLAPS,
                        plan->results.items[result].name, plan->results.items[i].name);
    return is_shared;
}

static void check_old_results(const Lending *lending) {
    lk_run *run = lending->run;
    const Function *plan = lending->plan;
    for (int i = 0; i < plan->parameters.count + plan->results.count; i++) {
        if (!run_has_loan(run, i))
            continue;
        Window window = loan_window(&run->loans[i]);
        lk_view bytes = {LK_U8,
                         1,
                         {(int64_t)(window.end - window.begin)},
                         (char *)run->loans[i].view.data - (window.origin - window.begin)};
        int result = i - plan->parameters.count;
        if (run_check_old_result(run, &bytes,
                                 result < 0 ? plan->parameters.items[i].name
                                            : plan->results.items[result].name))
            error_rethrow(&run->error);
    }
}

static void lend_input(Lending *lending, int parameter) {
    lk_run *run = lending->run;
    Loan *loan = &lending->inputs[parameter];
    Argument *argument = &lending->arguments[parameter];
    if (lending->backend_borrows) {
        loan->is_lent = true;
        return;
    }
    argument->owned = run->services->allocate(run, view_bytes(&loan->view));
    argument->view.data = argument->owned->view.data;
    argument->owned->view = argument->view;
    Loan copy = loan_dense(argument->view);
    cpu_copy_loan(&copy, loan);
    lending->copied_bytes += view_bytes(&loan->view);
}

static void lend_output(Lending *lending, int result) {
    Loan *loan = &lending->outputs[result];
    bool is_shared = check_output_loan(lending, result);
    if (!loan->view.data || (!is_shared && loan->given_up < 0 && loan_is_dense(loan)))
        return;
    if (lending->plan->results.items[result].streamed)
        error_throw(&lending->run->error, LK_ERROR_ARGUMENT, NOWHERE, STREAM_NEEDS_OWN_OUTPUT,
                    lending->plan->results.items[result].name);
    if (lending->run->execution.backend->ranked)
        error_throw(&lending->run->error, LK_ERROR_USAGE, NOWHERE,
                    "'%s' has an output; with ranks, use lk_mpi_copy_result() instead",
                    lending->plan->results.items[result].name);
    loan->is_lent = lending->backend_borrows && !is_shared;
    lending->is_staged[result] = !loan->is_lent;
    lending->run->results[result].output = loan->is_lent ? loan->view : (lk_view){0};
    if (loan->is_lent && loan->given_up >= 0)
        lending->inputs[loan->given_up].is_lent = true;
}

/* As far as they are known, so that a long run is not wasted. */
static void check_staged_shapes(const Lending *lending) {
    lk_run *run = lending->run;
    const lk_view *shapes = NULL;
    for (int i = 0; i < lending->plan->results.count; i++) {
        if (!lending->is_staged[i])
            continue;
        if (!shapes)
            shapes =
                preview_plan(&run->loans_arena, lending->plan, run->arguments, NULL, NULL).results;
        check_output(&run->loans_arena, &lending->plan->results.items[i],
                     lending->outputs[i].view.shape, shapes[i].shape);
    }
}

static void lend(void *context) {
    Lending *lending = context;
    lk_run *run = lending->run;
    Arena *arena = &run->loans_arena;
    int parameters = lending->plan->parameters.count, results = lending->plan->results.count;
    arena_reset(arena);
    lending->is_staged = NEW_ARRAY(arena, bool, results);
    lending->arguments = arena_copy(arena, run->arguments, sizeof(Argument) * (size_t)parameters);
    lending->plain_outputs = NEW_ARRAY(arena, lk_view, results);
    for (int i = 0; i < results; i++)
        lending->plain_outputs[i] = run->results[i].output;
    lending->inputs = NEW_ARRAY(arena, Loan, parameters + results);
    lending->outputs = lending->inputs + parameters;
    check_old_results(lending);
    for (int i = 0; i < parameters; i++)
        if (lending->plan->parameters.items[i].rank)
            lending->inputs[i] =
                run_has_loan(run, i) ? run->loans[i] : loan_dense(run->arguments[i].view);
    for (int i = 0; i < results; i++) {
        lending->outputs[i] = output_of(lending, i);
        lend_output(lending, i);
    }
    check_staged_shapes(lending);
    for (int i = 0; i < parameters; i++)
        if (run_has_loan(run, i))
            lend_input(lending, i);
}

/* Nothing is written until all is known to fit. */
static void deliver_staged(void *context) {
    Lending *lending = context;
    lk_run *run = lending->run;
    for (int i = 0; i < lending->plan->results.count; i++) {
        if (!lending->is_staged[i])
            continue;
        check_output(&run->loans_arena, &lending->plan->results.items[i],
                     lending->outputs[i].view.shape, run->results[i].view.shape);
        if (owned_fetch(run->results[i].owned, &run->error))
            error_rethrow(&run->error);
    }
    for (int i = 0; i < lending->plan->results.count; i++) {
        Result *result = &run->results[i];
        if (!lending->is_staged[i])
            continue;
        Loan held = loan_dense(result->owned->view);
        cpu_copy_loan(&lending->outputs[i], &held);
        lending->copied_bytes += view_bytes(&held.view);
        owned_release(result->owned);
        result->owned = NULL;
        result->view = lending->outputs[i].view;
    }
}

static void take_back(const Lending *lending) {
    lk_run *run = lending->run;
    for (int i = 0; lending->outputs && i < lending->plan->parameters.count; i++)
        if (lending->arguments[i].owned != run->arguments[i].owned)
            owned_release(lending->arguments[i].owned);
    for (int i = 0; lending->outputs && i < lending->plan->results.count; i++)
        run->results[i].output = lending->plain_outputs[i];
}

/* A checkpoint knows the arguments by their dense elements. */
lk_status walk_with_loans(lk_run *run) {
    Lending lending = {run, run->plan->function,
                       .backend_borrows = run->execution.backend->borrower && !run->checkpoint};
    lk_status status = error_try(&run->error, lend, &lending);
    if (!status) {
        run->execution.arguments = lending.arguments;
        run->execution.loans = lending.inputs;
        status = walk(run->walker, &run->execution);
    }
    status = status ? status : error_try(&run->error, deliver_staged, &lending);
    take_back(&lending);
    run->report.copied_bytes = (uint64_t)lending.copied_bytes;
    return status;
}
