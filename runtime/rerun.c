#include "runtime/rerun.h"

#include <string.h>

#include "base/memory.h"
#include "plan/passed_on.h"

enum { MOST_PORTS = 16 };

/* A parameter or result, as the last execution had it. */
typedef struct Seen {
    lk_view view;
    Scalar scalar;
    int given_up; /* for a result, the parameter that it overwrote; or -1 */
} Seen;

typedef struct Rerun {
    bool is_possible; /* for this plan */
    bool is_ready;
    LoneLaunch launch;
    int ports[LONE_SLOTS]; /* whose memory each slot is: a parameter, or past those a result */
    int passed_on[LONE_SCALARS]; /* the parameter that each scalar is, if it may change; or -1 */
    unsigned may_change;         /* a bit for each of those parameters */
    Seen seen[MOST_PORTS];
} Rerun;

static int port_count(const Function *plan) {
    return plan->parameters.count + plan->results.count;
}

static int given_up_for(const lk_run *run, int port) {
    return run->loans ? run->loans[port].given_up : -1;
}

/* It has no data for a scalar, a strided array, or a result that has no output of its own. */
static const lk_view *memory_of(const lk_run *run, int port) {
    int parameters = run->plan->function->parameters.count;
    return port < parameters ? &run->arguments[port].view : &run->results[port - parameters].output;
}

static bool is_scalar_parameter(const Function *plan, int port) {
    return port < plan->parameters.count && plan->parameters.items[port].rank == 0;
}

/* ---- Noting ---- */

static void look_at_node(Node *node, void *is_possible) {
    if (node->op == OP_LOAD || node->op == OP_PRINT || node->op == OP_APPEND ||
        (node->op == OP_CALL && !node->call->callee->is_kernel))
        *(bool *)is_possible = false;
}

static void study_plan(const Function *plan, Rerun *rerun) {
    rerun->is_possible = true;
    function_visit(plan, look_at_node, &rerun->is_possible);
    find_passed_on(plan, rerun->passed_on, LONE_SCALARS);
    for (int i = 0; i < LONE_SCALARS; i++)
        rerun->may_change |= rerun->passed_on[i] < 0 ? 0 : 1U << rerun->passed_on[i];
}

/* Returns -1 unless there is exactly one. */
static int port_at(const lk_run *run, uintptr_t address) {
    const Function *plan = run->plan->function;
    int found = -1, count = 0;
    for (int port = 0; port < port_count(plan); port++) {
        if (!is_scalar_parameter(plan, port) && (uintptr_t)memory_of(run, port)->data == address) {
            found = port;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

static bool note_launch(const lk_run *run, Rerun *rerun) {
    const Function *plan = run->plan->function;
    if (!cpu_lone_launch(run->execution.backend, &rerun->launch))
        return false;
    for (int slot = 0; slot < rerun->launch.slot_count; slot++)
        if ((rerun->ports[slot] = port_at(run, rerun->launch.windows[slot].origin)) < 0)
            return false;
    for (int port = 0; port < port_count(plan); port++) {
        Seen *seen = &rerun->seen[port];
        *seen = (Seen){*memory_of(run, port), .given_up = given_up_for(run, port)};
        if (is_scalar_parameter(plan, port))
            seen->scalar = run->arguments[port].scalar;
        else if (!seen->view.data && seen->given_up < 0)
            return false;
    }
    return true;
}

/* A run that is executed only once pays nothing. Without the memory, it just goes without. */
void rerun_note(lk_run *run, lk_status status) {
    const Function *plan = run->plan->function;
    if (!run->rerun && lk_run_execution(run) > 1 && port_count(plan) <= MOST_PORTS &&
        !run->checkpoint_path && (run->rerun = memory_new(sizeof(Rerun))))
        study_plan(plan, run->rerun);
    if (run->rerun)
        run->rerun->is_ready = run->rerun->is_possible && status == LK_OK && !run->is_measured &&
                               run->execution.backend == run->backends[LK_BACKEND_CPU] &&
                               !run->report.copied_bytes && note_launch(run, run->rerun);
}

/* ---- Repeating ---- */

static bool is_as_seen(const lk_run *run, int port, const Seen *seen) {
    if (is_scalar_parameter(run->plan->function, port))
        return run->arguments[port].scalar.whole == seen->scalar.whole;
    const lk_view *view = memory_of(run, port);
    bool is_alike = given_up_for(run, port) == seen->given_up && !view->data == !seen->view.data;
    for (int axis = 0; axis < seen->view.rank; axis++)
        is_alike &= view->shape[axis] == seen->view.shape[axis];
    return is_alike &&
           !(port < run->plan->function->parameters.count && run->arguments[port].owned);
}

static bool overlaps_others(const lk_run *run, int own, int64_t bytes) {
    const Function *plan = run->plan->function;
    uintptr_t first = (uintptr_t)memory_of(run, own)->data;
    for (int port = 0; port < port_count(plan); port++) {
        const lk_view *other = memory_of(run, port);
        if (port != own && !is_scalar_parameter(plan, port) && other->data &&
            (uintptr_t)other->data < first + (uintptr_t)bytes &&
            first < (uintptr_t)other->data + (uintptr_t)view_bytes(other))
            return true;
    }
    return false;
}

bool rerun_try(lk_run *run) {
    const Function *plan = run->plan->function;
    Rerun *rerun = run->rerun;
    if (!rerun || !rerun->is_ready || run->is_measured)
        return false;
    for (int port = 0; port < port_count(plan); port++)
        if (!(rerun->may_change >> port & 1) && !is_as_seen(run, port, &rerun->seen[port]))
            return false;
    LoneLaunch *lone = &rerun->launch;
    for (int slot = 0; slot < lone->slot_count; slot++) {
        Window *window = &lone->windows[slot];
        uintptr_t bytes = window->end - window->begin;
        if (slot >= lone->input_count && overlaps_others(run, rerun->ports[slot], (int64_t)bytes))
            return false;
        window->origin = window->begin = (uintptr_t)memory_of(run, rerun->ports[slot])->data;
        window->end = window->begin + bytes;
    }
    for (int i = 0, port = plan->parameters.count; i < plan->results.count; i++, port++) {
        int given_up = rerun->seen[port].given_up;
        run->results[i].view.data = memory_of(run, given_up < 0 ? port : given_up)->data;
    }
    for (int i = 0; rerun->may_change && i < LONE_SCALARS; i++)
        if (rerun->passed_on[i] >= 0)
            lone->scalars[i] = run->arguments[rerun->passed_on[i]].scalar;
    static const StopFlag never_stops;
    FloatMode mode = float_mode_enter(plan->math);
    float_exceptions_take();
    bool succeeded = code_run(
        lone->code, &(Launch){lone->box, lone->scalars, lone->windows, .stop = &never_stops});
    atomic_store_explicit(&run->execution.backend->float_exceptions, float_exceptions_take(),
                          memory_order_relaxed);
    float_mode_restore(mode);
    return succeeded;
}
