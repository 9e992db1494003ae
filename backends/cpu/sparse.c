#include "backends/cpu/sparse.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/interpret.h"

/* One patch or probe. */
typedef struct Sparse {
    Executor *executor;
    const Step *step;
    PointSet **sets; /* by slot; null for an array that no member makes */
} Sparse;

static int compare_points(const void *a, const void *b) {
    const Point *first = a, *second = b;
    int order = memcmp(first->index, second->index, sizeof first->index);
    return first->row != second->row ? (first->row < second->row ? -1 : 1)
           : order                   ? order
                                     : first->order - second->order;
}

/* Each element's emits are combined, in cell order. A probe has no collector. */
static void sort_points(PointList *points, const Array *collector) {
    if (points->count > 1)
        qsort(points->items, (size_t)points->count, sizeof(Point), compare_points);
    int count = 0;
    FOR_EACH (point, *points) {
        bool is_same =
            count && !memcmp(points->items[count - 1].index, point->index, sizeof point->index);
        if (collector)
            point->partial = partial_combine(collector,
                                             is_same ? points->items[count - 1].partial
                                                     : partial_of_nothing(collector),
                                             point->partial);
        count += !is_same;
        points->items[count - 1] = *point;
    }
    points->count = count;
}

static void add_point(const Sparse *sparse, int slot, Point point) {
    PointList *points = &sparse->sets[slot]->points;
    point.row = point.index[sparse->sets[slot]->row_axis];
    point.order = points->count;
    PUSH(&sparse->executor->arena, *points, point);
}

static Point point_at(const Value *value, int64_t element) {
    Point point = {0};
    for (int axis = value->rank - 1; axis >= 0; element /= value->extent[axis--])
        point.index[axis] = element % value->extent[axis];
    return point;
}

/* A launch over the whole step, with no memory for what the members make. */
static Launch launch_of(const Sparse *sparse) {
    const Step *step = sparse->step;
    Launch launch = {step->binding->domain, step->binding->scalars,
                     NEW_ARRAY(&sparse->executor->arena, Window, step->count),
                     .stop = sparse->executor->stop};
    for (int slot = 0; slot < step->count; slot++) {
        bool is_placed = slot < step->input_count ? !sparse->sets[slot] : step->role == ROLE_PROBE;
        launch.windows[slot] =
            is_placed ? window_of(step->values[slot]) : value_window(step->values[slot], NULL);
    }
    return launch;
}

static bool run_cells(void *context, Launch launch) {
    const Sparse *sparse = context;
    return run_box(&(Worker){.executor = sparse->executor}, sparse->step,
                   code_for(sparse->executor, sparse->step->binding->kernel), &launch);
}

/* On the run's own thread. */
static void run_step(Sparse *sparse, Launch launch) {
    Executor *executor = sparse->executor;
    const Step *step = sparse->step;
    launch.workspace =
        arena_alloc(&executor->arena,
                    (size_t)capped_product(step->binding->local_bytes,
                                           code_for(executor, step->binding->kernel)->group_cells));
    launch.counts = counts_for(&(Worker){.executor = executor}, step);
    if (!run_cells(sparse, launch) || (launch.sinks && has_lost_order(step, launch.sinks) &&
                                       !emit_cell_by_cell(step, launch, run_cells, sparse))) {
        flush_tasks(executor); /* which throws if the run was stopped */
        throw_fault(executor);
    }
}

/* ---- Patches ---- */

static void add_emit(void *context, Record record) {
    const Sparse *sparse = context;
    const Step *step = sparse->step;
    Point point = point_at(step->values[step->count - 1], record.element & ~RECORD_CARRY);
    point.partial = partial_of_record(step->binding->slots[step->count - 1].array, record);
    add_point(sparse, patched_slot(step), point);
}

static void find_emits(Sparse *sparse) {
    Executor *executor = sparse->executor;
    const Step *step = sparse->step;
    Launch launch = launch_of(sparse);
    launch.sinks = new_sinks(executor, step, 1);
    run_step(sparse, launch);
    Sink *sink = &launch.sinks[step->count - 1];
    sinks_check_memory(executor->error, sink, 1, 1);
    sink_visit(sink, add_emit, sparse);
    sink_free(sink);
    sort_points(&sparse->sets[patched_slot(step)]->points, sink->collector);
}

/* ---- Probes ---- */

static Scalar read_for_probe(Interpreter *interpreter, const Node *load, const int64_t *index) {
    const Sparse *sparse = interpreter->context;
    const Array *array = load->array;
    const PointSet *set = sparse->sets[array->slot];
    if (!set)
        return scalar_load(array->type, window_element(&interpreter->launch->windows[array->slot],
                                                       array->rank, index));
    Point point = {0};
    memcpy(point.index, index, sizeof point.index);
    add_point(sparse, array->slot, point);
    return (Scalar){0};
}

static void interpret_probe(void *context) {
    Sparse *sparse = context;
    Launch launch = launch_of(sparse);
    Interpreter interpreter =
        interpreter_new(&sparse->executor->arena, sparse->step->binding->kernel, &launch);
    interpreter.context = sparse;
    interpreter.read = read_for_probe;
    interpret_box(&interpreter);
}

static bool reads_alike(const Sparse *a, const Sparse *b) {
    bool does = bindings_touch_alike(a->step->binding, b->step->binding);
    for (int slot = 0; does && slot < a->step->input_count; slot++)
        does = a->sets[slot] ? b->sets[slot] && a->sets[slot]->row_axis == b->sets[slot]->row_axis
                             : !b->sets[slot] && a->step->values[slot] == b->step->values[slot];
    return does;
}

/* Probes run one at a time, so all can have the same for a slot. */
static Window stand_in_for(Executor *executor, int slot, const Value *value) {
    FOR_EACH (known, executor->stand_ins)
        if (known->slot == slot && values_are_alike(known->model, value))
            return dense_window(value, known->data);
    PUSH(&executor->lasting, executor->stand_ins, (struct StandIn){slot, .model = value});
    void *data = executor->stand_ins.items[executor->stand_ins.count - 1].data =
        memory_new((size_t)most(value_bytes(value), 1));
    if (!data)
        throw_out_of_memory(executor->error, value_bytes(value), "an array");
    return dense_window(value, data);
}

/* The rounds of a loop mostly read the same elements. */
static void find_reads(Sparse *sparse) {
    enum { REMEMBERED = 16 };
    Executor *executor = sparse->executor;
    const Sparse *known = NULL;
    for (int i = (int)most(executor->probes.count - REMEMBERED, 0); i < executor->probes.count; i++)
        known =
            reads_alike(&executor->probes.items[i], sparse) ? &executor->probes.items[i] : known;
    lk_status status = known ? LK_OK : error_try(executor->error, interpret_probe, sparse);
    if (status == LK_ERROR_RUN) /* an earlier step may fail too */
        throw_fault(executor);
    if (status)
        error_rethrow(executor->error);
    for (int slot = 0; slot < sparse->step->input_count; slot++) {
        PointSet *set = sparse->sets[slot];
        if (!set)
            continue;
        if (known)
            set->points = known->sets[slot]->points;
        else
            sort_points(&set->points, NULL);
        set->read = NEW_ARRAY(&executor->arena, Scalar, set->points.count);
    }
    if (!known)
        PUSH(&executor->arena, executor->probes, *sparse);
}

static void run_probe(Sparse *sparse) {
    Launch launch = launch_of(sparse);
    for (int slot = 0; slot < sparse->step->input_count; slot++) {
        const Value *value = sparse->step->values[slot];
        const PointSet *set = sparse->sets[slot];
        if (!set)
            continue;
        launch.windows[slot] = stand_in_for(sparse->executor, slot, value);
        FOR_EACH (point, set->points)
            scalar_store(value->type,
                         window_element(&launch.windows[slot], value->rank, point->index),
                         set->read[point - set->points.items]);
    }
    run_step(sparse, launch);
}

/* ---- A piece's ---- */

static Sparse sparse_of(Executor *executor, const Graph *graph, int first, const PointSets *sets,
                        const Step *step) {
    Sparse sparse = {executor, step, .sets = NEW_ARRAY(&executor->arena, PointSet *, step->count)};
    for (int slot = 0; slot < step->input_count; slot++) {
        int maker = maker_of(graph, first, step->values[slot]).step;
        for (int i = 0; maker >= 0 && i < sets[maker - first].count; i++) {
            PointSet *set = &sets[maker - first].items[i];
            sparse.sets[slot] = set->step == step && set->slot == slot ? set : sparse.sets[slot];
        }
    }
    return sparse;
}

static bool is_sparse(const Step *step) {
    return step->role == ROLE_PATCH || step->role == ROLE_PROBE;
}

PointSets *find_points(Executor *executor, const Graph *graph, int first, int end) {
    PointSets *sets = NEW_ARRAY(&executor->arena, PointSets, end - first);
    const Step *steps = graph->steps.items;
    for (const Step *step = steps + first; step < steps + end; step++) {
        for (int slot = step->input_count;
             step->role == ROLE_PROBE && step->binding && slot < step->count; slot++)
            place_value(executor, step->values[slot]);
        if (!is_sparse(step) || executor->is_dry)
            continue;
        for (int slot = 0; slot < step->input_count; slot++) {
            Maker maker = maker_of(graph, first, step->values[slot]);
            if (maker.step >= 0)
                PUSH(&executor->arena, sets[maker.step - first],
                     (PointSet){step, slot, maker.slot,
                                .row_axis = axis_following(
                                    steps[maker.step].binding->slots[maker.slot].array, 0)});
        }
        Sparse sparse = sparse_of(executor, graph, first, sets, step);
        if (step->binding) {
            flush_tasks(executor);
            (step->role == ROLE_PATCH ? find_emits : find_reads)(&sparse);
        } else if (sparse.sets[0]) {
            add_point(&sparse, 0, point_at(step->values[0], step->offset));
            sparse.sets[0]->read = NEW(&executor->arena, Scalar);
        }
    }
    return sets;
}

void finish_probes(Executor *executor, const Graph *graph, int first, int end,
                   const PointSets *sets) {
    for (int index = first; index < end && !executor->is_dry; index++) {
        const Step *step = &graph->steps.items[index];
        if (step->role != ROLE_PROBE)
            continue;
        flush_tasks(executor);
        Sparse sparse = sparse_of(executor, graph, first, sets, step);
        if (step->binding) {
            run_probe(&sparse);
        } else if (sparse.sets[0]) {
            step->values[1]->single = sparse.sets[0]->read[0];
        } else {
            schedule_built_in(executor, step, index);
        }
    }
}

static bool apply_set(const PointSet *set, const Array *grid, const Window *window, lk_math math,
                      const Box *box) {
    const Step *step = set->step;
    const Point *points = set->points.items;
    if (!set->points.count || points[set->points.count - 1].row < box->low[0] ||
        points[0].row >= box->high[0])
        return true;
    int first = 0;
    for (int end = set->points.count; first < end;) {
        int middle = (first + end) / 2;
        if (points[middle].row < box->low[0])
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < set->points.count && points[first].row < box->high[0]; first++) {
        const Point *point = &points[first];
        bool inside = true;
        for (int axis = 0; axis < grid->rank; axis++) {
            int along = grid->map[axis].cell_axis;
            inside &= grid->components >> axis & 1 || (point->index[axis] >= box->low[along] &&
                                                       point->index[axis] < box->high[along]);
        }
        if (!inside)
            continue;
        char *address = window_element(window, grid->rank, point->index);
        if (step->role == ROLE_PROBE)
            set->read[first] = scalar_load(grid->type, address);
        else if (!step->binding)
            update_element(step, math, address);
        else if (!partial_apply(step->binding->slots[step->count - 1].array, address,
                                point->partial))
            return false;
    }
    return true;
}

bool apply_points(const PointSets *sets, const Step *member, const Window *windows, lk_math math,
                  const Box *made, const Box *owned) {
    FOR_EACH (set, *sets)
        if (!apply_set(set, member->binding->slots[set->made_slot].array, &windows[set->made_slot],
                       math, set->step->role == ROLE_PATCH ? made : owned))
            return false;
    return true;
}

PointRows point_rows(const PointSets *sets) {
    PointRows rows = {INT64_MAX, INT64_MIN};
    FOR_EACH (set, *sets)
        if (set->points.count)
            rows = (PointRows){least(rows.low, set->points.items[0].row),
                               most(rows.high, set->points.items[set->points.count - 1].row + 1)};
    return rows;
}
