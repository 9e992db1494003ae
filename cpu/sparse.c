/* Steps of few cells inside a chain, such as a wave's sources and receivers.
 *
 * Neither kind needs the grid to know which elements it touches. So an injection runs before the
 * tiles, into a log, and each tile adds the entries that fall in its rows. A sampling step is
 * interpreted twice: first to list its reads, which the tiles then fill in, and again with those.
 */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cpu/chain.h"
#include "ir/interpret.h"

/* ---- Whether addresses depend on the data ---- */

typedef struct Taint {
    uint64_t slots;
    bool *tainted;
    bool changed, steers;
} Taint;

static void spread_taint(Node *node, void *context) {
    Taint *taint = context;
    bool tainted = node->op == OP_GET && taint->tainted[node->target->id];
    if (node->op == OP_LOAD)
        tainted = node->array->kind == ARRAY_LOCAL ||
                  (node->array->slot >= 0 && taint->slots >> node->array->slot & 1);
    for (int i = 0; i < node->count; i++) {
        bool from_data = node->arguments[i] && taint->tainted[node->arguments[i]->id];
        tainted |= from_data;
        taint->steers |= from_data && (op_is(node->op, ACCESSES)
                                           ? i < node_index_count(node)
                                           : op_is(node->op, NESTS) || node->op == OP_ASSERT);
    }
    bool *flag = &taint->tainted[node->op == OP_SET ? node->target->id : node->id];
    taint->changed |= tainted && !*flag;
    *flag |= tainted;
}

bool reads_blindly(Arena *arena, const Function *kernel, uint64_t slots) {
    Taint taint = {slots, NEW_ARRAY(arena, bool, kernel->node_count), .changed = true};
    while (taint.changed) {
        taint.changed = false;
        function_visit(kernel, spread_taint, &taint);
    }
    return !taint.steers;
}

/* ---- Points ---- */

static int compare_order(const void *a, const void *b) {
    return ((const Point *)a)->order - ((const Point *)b)->order;
}

static int compare_points(const void *a, const void *b) {
    const Point *first = a, *second = b;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (first->index[axis] != second->index[axis])
            return first->index[axis] < second->index[axis] ? -1 : 1;
    return compare_order(a, b);
}

static void sort_points(PointList points, int (*compare)(const void *, const void *)) {
    if (points.count > 1)
        qsort(points.items, (size_t)points.count, sizeof(Point), compare);
}

/* A launch over the whole of a sparse step, with no memory for what the chain makes. */
static Launch sparse_launch(Executor *executor, const Chain *chain, const Step *step) {
    Launch launch = {step->binding->domain, step->binding->scalars,
                     NEW_ARRAY(&executor->arena, Window, step->count), .stop = executor->stop};
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        bool is_placed =
            value->first_step < chain->first ||
            (slot >= step->input_count && step->binding->slots[slot].array->kind == ARRAY_OUTPUT);
        launch.windows[slot] = is_placed
                                   ? window_of(value)
                                   : window_dense(NULL, value->type, value->rank, value->extent);
    }
    return launch;
}

typedef struct Injection {
    Executor *executor;
    const Step *step;
    const Code *code;
    const Touch *touch;
    PointList points;
} Injection;

static bool run_injection(void *context, Launch launch) {
    const Injection *injection = context;
    return run_box(&(Worker){.executor = injection->executor}, injection->step, injection->code,
                   &launch);
}

static void add_point(void *context, Record record) {
    Injection *injection = context;
    const Value *grid = injection->step->values[injection->touch->slot];
    Point point = {.partial = partial_of_record(injection->touch->collector, record),
                   .order = injection->points.count};
    for (int64_t axis = grid->rank - 1, element = record.element & ~RECORD_CARRY; axis >= 0;
         element /= grid->extent[axis--])
        point.index[axis] = element % grid->extent[axis];
    PUSH(&injection->executor->arena, injection->points, point);
}

static void find_emits(Executor *executor, const Chain *chain, Touch *touch) {
    const Step *step = touch->step;
    Injection injection = {executor, step, code_for(executor, step->binding->kernel),
                           .touch = touch};
    Launch launch = sparse_launch(executor, chain, step);
    launch.sinks = new_sinks(executor, step, 1);
    launch.workspace =
        arena_alloc(&executor->arena, (size_t)capped_product(step->binding->local_bytes,
                                                             injection.code->group_cells));
    if (!run_injection(&injection, launch) ||
        (has_lost_order(step, launch.sinks) &&
         !emit_cell_by_cell(step, launch, run_injection, &injection))) {
        flush_tasks(executor); /* which throws if the run was stopped */
        throw_fault(executor);
    }
    Sink *sink = &launch.sinks[step->count - 1];
    sinks_check_memory(executor->error, sink, 1, 1);
    sink_visit(sink, add_point, &injection);
    sink_free(sink);

    sort_points(injection.points, compare_points);
    FOR_EACH (point,
              injection.points) { /* each element's emits are combined first, in cell order */
        Point *last = touch->points.count ? &touch->points.items[touch->points.count - 1] : NULL;
        Partial before = last && memcmp(last->index, point->index, sizeof last->index) == 0
                             ? touch->points.items[--touch->points.count].partial
                             : partial_of_nothing(touch->collector);
        point->partial = partial_combine(touch->collector, before, point->partial);
        PUSH(&executor->arena, touch->points, *point);
    }
}

typedef struct Sampler {
    Executor *executor;
    const Chain *chain;
    const Step *step;
    Touch **touches; /* by slot */
    int *taken;      /* by slot, the second time */
} Sampler;

static Scalar sample(Interpreter *interpreter, const Node *load, const int64_t *index) {
    const Sampler *sampler = interpreter->context;
    const Array *array = load->array;
    Touch *touch = sampler->touches[array->slot];
    if (!touch)
        return scalar_load(array->type, window_element(&interpreter->launch->windows[array->slot],
                                                       array->rank, index));
    if (sampler->taken)
        return touch->points.items[sampler->taken[array->slot]++].partial.value;
    Point point = {.order = touch->points.count};
    memcpy(point.index, index, sizeof point.index);
    PUSH(&sampler->executor->arena, touch->points, point);
    return (Scalar){0};
}

static void interpret_sampling(void *context) {
    Sampler *sampler = context;
    Launch launch = sparse_launch(sampler->executor, sampler->chain, sampler->step);
    Interpreter interpreter =
        interpreter_new(&sampler->executor->arena, sampler->step->binding->kernel, &launch);
    interpreter.context = sampler;
    interpreter.read = sample;
    interpret_box(&interpreter);
}

static void run_sampling(Executor *executor, const Chain *chain, const Step *step,
                         bool has_samples) {
    Sampler sampler = {executor, chain, step, NEW_ARRAY(&executor->arena, Touch *, step->count),
                       has_samples ? NEW_ARRAY(&executor->arena, int, step->count) : NULL};
    FOR_EACH (member, chain->members)
        FOR_EACH (touch, member->touches)
            if (touch->step == step)
                sampler.touches[touch->slot] = touch;
    for (int slot = 0; has_samples && slot < step->count; slot++)
        if (sampler.touches[slot])
            sort_points(sampler.touches[slot]->points, compare_order);
    lk_status status = error_try(executor->error, interpret_sampling, &sampler);
    if (status == LK_ERROR_RUN) /* an earlier step may fail too */
        throw_fault(executor);
    if (status)
        error_rethrow(executor->error);
    for (int slot = 0; !has_samples && slot < step->count; slot++)
        if (sampler.touches[slot])
            sort_points(sampler.touches[slot]->points, compare_points);
}

static void run_samplings(Executor *executor, const Chain *chain, bool has_samples) {
    for (int i = 0; i < chain->roles.count && !executor->is_dry; i++) {
        if (chain->roles.items[i] != ROLE_SAMPLES)
            continue;
        flush_tasks(executor);
        run_sampling(executor, chain, &chain->steps[chain->first + i], has_samples);
    }
}

void find_points(Executor *executor, Chain *chain) {
    FOR_EACH (member, chain->members) {
        FOR_EACH (touch, member->touches) {
            if (!touch->collector || executor->is_dry)
                continue;
            flush_tasks(executor);
            find_emits(executor, chain, touch);
        }
    }
    run_samplings(executor, chain, false);
}

void finish_sampling(Executor *executor, const Chain *chain) {
    run_samplings(executor, chain, true);
}

bool touch_box(const Touch *touch, int rank, const Window *window, const Box *made,
               const Box *owned) {
    const Box *box = touch->collector ? made : owned;
    const Array *array = touch->step->binding->slots[touch->slot].array;
    int first = 0;
    for (int end = touch->points.count; first < end;) {
        int middle = (first + end) / 2;
        if (touch->points.items[middle].index[0] < box->low[0])
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < touch->points.count && touch->points.items[first].index[0] < box->high[0];
         first++) {
        Point *point = &touch->points.items[first];
        bool inside = true;
        for (int axis = 1; axis < rank; axis++)
            inside &= point->index[axis] >= box->low[axis] && point->index[axis] < box->high[axis];
        if (!inside)
            continue;
        char *address = window_element(window, array->rank, point->index);
        if (!touch->collector)
            point->partial.value = scalar_load(array->type, address);
        else if (!partial_apply(touch->collector, address, point->partial))
            return false;
    }
    return true;
}
