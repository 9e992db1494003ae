#include "diagnose/costs.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "diagnose/locality.h"
#include "diagnose/static_counts.h"
#include "ir/interpret.h"

/* In nodes visited. Past the plan's budget, a call is taken to be like the last one counted. */
enum { CALL_BUDGET = 1 << 21, PLAN_BUDGET = 1 << 25 };

Account *account_of(PlanCosts *costs, const Step *step) {
    const Function *kernel = step->binding ? step->binding->kernel : NULL;
    FOR_EACH (account, costs->accounts)
        if ((*account)->kernel == kernel && (*account)->name == step_name(step) &&
            (!(*account)->is_part_of_built_in || (*account)->place.offset == step->place.offset))
            return *account;
    Arena *arena = costs->arena;
    Account *account = NEW(arena, Account);
    *account = (Account){step_name(step), kernel ? kernel->place : step->place, .kernel = kernel};
    if (kernel && kernel->is_built_in && kernel->place.source != step->place.source) {
        account->is_part_of_built_in = true;
        account->place = step->place;
    }
    account->unread = NEW_ARRAY(arena, int64_t, step->count);
    account->measures.merging = NEW_ARRAY(arena, double, step->count);
    account->processor = &costs->processor;
    if (kernel) {
        account->analysis = analyse_kernel(arena, kernel);
        account->layout = choose_layout(arena, kernel, costs->unit);
        account->counts = NEW_ARRAY(arena, double, account->analysis.segment_count);
        account->last_counts = NEW_ARRAY(arena, double, account->analysis.segment_count);
        account->setup = NEW_ARRAY(arena, Scalar, kernel->node_count);
    }
    PUSH(arena, costs->accounts, account);
    return account;
}

/* ---- One call of a kernel ---- */

const Binding *keep_binding(Arena *arena, const Binding *binding) {
    Binding *copy = arena_copy(arena, binding, sizeof *binding);
    copy->scalars = NULL;
    copy->slots =
        arena_copy(arena, binding->slots, sizeof(Slot) * (size_t)binding->kernel->slot_count);
    for (int slot = 0; slot < binding->kernel->slot_count; slot++) {
        const Array *array = binding->slots[slot].array;
        for (int place = 0; place < array->rank; place++)
            copy->slots[slot].extent[place] =
                binding->slots[slot].extent[memory_axis(array->rank, array->planes, place)];
    }
    return copy;
}

double filled_share(const Layout *layout, const Binding *binding) {
    int64_t width = binding->domain.high[binding->kernel->rank - 1];
    return filled_lanes(width, layout->lanes) / layout->lanes;
}

static const int64_t *bound_extents(Interpreter *interpreter, const Array *array) {
    return ((const Binding *)interpreter->context)->slots[array->slot].extent;
}

static Scalar read_nothing(Interpreter *interpreter, const Node *load, const int64_t *index) {
    (void)interpreter, (void)load, (void)index;
    return (Scalar){0};
}

const Scalar *evaluate_setup(Arena *arena, const Function *kernel, const Binding *binding) {
    static const atomic_int never;
    Launch launch = {.scalars = binding->scalars, .stop = &never};
    Interpreter setup = interpreter_new(arena, kernel, &launch);
    setup.context = (void *)keep_binding(arena, binding);
    setup.extents_of = bound_extents;
    setup.read = read_nothing;
    interpret_block(&setup, &kernel->setup);
    return setup.values;
}

/* Whether a call has the shapes of the last one counted, and steers as it did. */
static bool is_like_last(const Account *account, const Scalar *setup) {
    const Function *kernel = account->kernel;
    bool alike = account->calls > 0;
    FOR_EACH_NODE (node, kernel->setup)
        if (account->analysis.steers[node->id] || node->op == OP_EXTENT)
            alike &= setup[node->id].whole == account->setup[node->id].whole;
    for (int axis = 0; axis < kernel->rank; axis++)
        alike &=
            setup[kernel->domain[axis]->id].whole == account->setup[kernel->domain[axis]->id].whole;
    return alike;
}

static Work work_of(Arena *arena, const Account *account, const Binding *binding) {
    const Analysis *analysis = &account->analysis;
    Work work = {.cells = (double)binding->cells};
    double *accesses = NEW_ARRAY(arena, double, binding->kernel->slot_count);
    FOR_EACH (each, analysis->origins.nodes) {
        const Node *node = *each;
        double count = account->last_counts[analysis->segment[node->id]];
        if (is_read(node) || is_write(node))
            accesses[node->array->slot] += count;
        work.operations += count * operations_of(analysis, node);
        work.misses += likely_misses(account->processor, analysis, binding, node, count);
    }
    for (int index = 0; index < binding->kernel->slot_count; index++) {
        const Slot *slot = &binding->slots[index];
        double elements = slot->extent[0] < 0
                              ? accesses[index]
                              : (double)shape_elements(slot->extent, slot->array->rank);
        work.bytes += fmin(accesses[index], elements) * type_size(slot->array->type);
        if (index < binding->kernel->input_count && accesses[index] > 0) {
            work.reads += accesses[index];
            work.elements += elements;
        }
    }
    return work;
}

static void count_call(PlanCosts *costs, Account *account, const Binding *binding) {
    Arena *scratch = costs->scratch;
    arena_reset(scratch);
    const Scalar *setup = evaluate_setup(scratch, binding->kernel, binding);
    if (is_like_last(account, setup))
        return;
    if (account->last_work.cells > 0 && costs->spent > PLAN_BUDGET) {
        account->is_estimate = true;
        return;
    }
    StaticCounts counted =
        count_statically(scratch, &account->analysis, binding, setup, CALL_BUDGET);
    costs->spent += counted.spent;
    account->is_estimate |= counted.is_estimate;
    memcpy(account->setup, setup, sizeof(Scalar) * (size_t)binding->kernel->node_count);
    memcpy(account->last_counts, counted.counts,
           sizeof(double) * (size_t)account->analysis.segment_count);
    account->last_work = work_of(scratch, account, binding);
}

static void add_work(Work *sum, const Work *more, double times) {
    sum->cells += times * more->cells;
    sum->reads += times * more->reads;
    sum->elements += times * more->elements;
    sum->operations += times * more->operations;
    sum->bytes += times * more->bytes;
    sum->misses += times * more->misses;
}

static void enter_kernel(PlanCosts *costs, Account *account, const Binding *binding,
                         Scheduling scheduling) {
    count_call(costs, account, binding);
    double times = scheduling.times * ratio_of((double)binding->cells, account->last_work.cells);
    add_work(&account->work, &account->last_work, times);
    for (int segment = 0; segment < account->analysis.segment_count; segment++)
        account->counts[segment] += times * account->last_counts[segment];
    if (account->largest && account->largest->cells >= binding->cells)
        return;
    account->largest = keep_binding(costs->arena, binding);
    account->is_rewritten = scheduling.is_rewritten;
}

/* ---- Steps ---- */

static void enter_built_in(Account *account, const Step *step, int times) {
    const Value *output = step->values[step->count - 1];
    const Value *moved = step->kind == STEP_SET_SLICE ? step->values[1] : output;
    Work work = {.cells = (double)value_elements(moved)};
    work.reads = work.elements = step->kind == STEP_ZEROS ? 0 : work.cells;
    work.operations = step->kind == STEP_SCAN ? work.cells : 0;
    work.bytes = (double)value_bytes(moved) + work.reads * type_size(step->values[0]->type);
    add_work(&account->work, &work, times);
}

void costs_add_step(PlanCosts *costs, const Step *step, int index, Scheduling scheduling) {
    Account *account = account_of(costs, step);
    if (step->binding)
        enter_kernel(costs, account, step->binding, scheduling);
    else
        enter_built_in(account, step, scheduling.times);
    int64_t bytes = 0;
    for (int slot = 0; slot < step->count; slot++) {
        bytes += value_bytes(step->values[slot]);
        if (step->binding && slot >= step->input_count)
            account->unread[slot] +=
                value_dies_at(step->values[slot], index) ? scheduling.times : 0;
    }
    account->footprint = bytes > account->footprint ? bytes : account->footprint;
    account->calls += scheduling.times;
}

Work total_work(const PlanCosts *costs) {
    Work total = {0};
    FOR_EACH (account, costs->accounts)
        add_work(&total, &(*account)->work, 1);
    return total;
}

void scale_measures(const PlanCosts *costs, double factor) {
    FOR_EACH (account, costs->accounts) {
        Measures *measures = &(*account)->measures;
        measures->seconds *= factor;
        measures->waiting *= factor;
        for (int slot = 0; (*account)->kernel && slot < (*account)->kernel->slot_count; slot++)
            measures->merging[slot] *= factor;
    }
}
