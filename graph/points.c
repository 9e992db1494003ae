#include "graph/points.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/group.h"
#include "ir/access.h"
#include "ir/evaluate.h"
#include "ir/interpret.h"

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
    PUSH(sparse->arena, *points, point);
}

static Point point_at(const Value *value, int64_t element) {
    Point point = {0};
    for (int axis = value->rank - 1; axis >= 0; element /= value->extent[axis--])
        point.index[axis] = element % value->extent[axis];
    return point;
}

Sparse sparse_of(Arena *arena, const Graph *graph, int first, const PointSets *sets,
                 const Step *step) {
    Sparse sparse = {arena, step, .sets = NEW_ARRAY(arena, PointSet *, step->count)};
    for (int slot = 0; slot < step->input_count; slot++) {
        int maker = maker_of(graph, first, step->values[slot]).step;
        for (int i = 0; maker >= 0 && i < sets[maker - first].count; i++) {
            PointSet *set = &sets[maker - first].items[i];
            sparse.sets[slot] = set->step == step && set->slot == slot ? set : sparse.sets[slot];
        }
    }
    return sparse;
}

Sparse add_point_sets(Arena *arena, const Graph *graph, int first, PointSets *sets,
                      const Step *step) {
    for (int slot = 0; slot < step->input_count; slot++) {
        Maker maker = maker_of(graph, first, step->values[slot]);
        if (maker.step < 0)
            continue;
        const Array *grid = graph->steps.items[maker.step].binding->slots[maker.slot].array;
        PUSH(arena, sets[maker.step - first],
             (PointSet){step, slot, maker.slot, .row_axis = axis_following(grid, 0)});
    }
    Sparse sparse = sparse_of(arena, graph, first, sets, step);
    if (!step->binding && sparse.sets[0]) {
        add_point(&sparse, 0, point_at(step->values[0], step->offset));
        sparse.sets[0]->read = NEW(arena, Scalar);
    }
    return sparse;
}

/* ---- Patches ---- */

static const Array *collector_of(const Step *patch) {
    return patch->binding->slots[patch->count - 1].array;
}

void add_emit(void *sparse, Record record) {
    const Step *step = ((const Sparse *)sparse)->step;
    Point point = point_at(step->values[step->count - 1], record.element & ~RECORD_CARRY);
    point.partial = partial_of_record(collector_of(step), record);
    add_point(sparse, patched_slot(step), point);
}

void end_emits(const Sparse *sparse) {
    sort_points(&sparse->sets[patched_slot(sparse->step)]->points, collector_of(sparse->step));
}

/* ---- Probes ---- */

static Scalar read_for_probe(Interpreter *interpreter, const Node *load, const int64_t *index) {
    const Sparse *sparse = interpreter->context;
    const Array *array = load->array;
    if (!sparse->sets[array->slot])
        return scalar_load(array->type, window_element(&interpreter->launch->windows[array->slot],
                                                       array->rank, index));
    Point point = {0};
    memcpy(point.index, index, sizeof point.index);
    add_point(sparse, array->slot, point);
    return (Scalar){0};
}

/* Returns a copy of the probe that lasts as long as the arena. */
static Sparse interpret_probe(Arena *arena, const Sparse *sparse, Launch launch) {
    const Step *step = sparse->step;
    Sparse listed = {arena, step, .sets = NEW_ARRAY(arena, PointSet *, step->count)};
    for (int slot = 0; slot < step->input_count; slot++)
        if (sparse->sets[slot])
            listed.sets[slot] = arena_copy(arena, sparse->sets[slot], sizeof(PointSet));
    Interpreter interpreter = interpreter_new(sparse->arena, step->binding->kernel, &launch);
    interpreter.context = &listed;
    interpreter.read = read_for_probe;
    interpret_box(&interpreter);
    for (int slot = 0; slot < step->input_count; slot++)
        if (listed.sets[slot])
            sort_points(&listed.sets[slot]->points, NULL);
    return listed;
}

static bool reads_alike(const Sparse *a, const Sparse *b) {
    bool does = bindings_touch_alike(a->step->binding, b->step->binding);
    for (int slot = 0; does && slot < a->step->input_count; slot++)
        does = a->sets[slot] ? b->sets[slot] && a->sets[slot]->row_axis == b->sets[slot]->row_axis
                             : !b->sets[slot] && a->step->values[slot] == b->step->values[slot];
    return does;
}

/* The rounds of a loop mostly read the same elements. */
void find_reads(const Sparse *sparse, Launch launch, const Graph *graph, KnownProbes *known) {
    enum { REMEMBERED = 16 };
    int at = (int)most(known->count - REMEMBERED, 0);
    while (at < known->count && !reads_alike(&known->items[at], sparse))
        at++;
    if (at == known->count) {
        Sparse listed = interpret_probe(graph->arena, sparse, launch);
        PUSH(graph->arena, *known, listed);
    }
    for (int slot = 0; slot < sparse->step->input_count; slot++) {
        PointSet *set = sparse->sets[slot];
        if (!set)
            continue;
        set->points = known->items[at].sets[slot]->points;
        set->read = NEW_ARRAY(sparse->arena, Scalar, set->points.count);
    }
}

void fill_stand_in(const PointSet *set, const Window *window) {
    const Value *value = set->step->values[set->slot];
    FOR_EACH (point, set->points)
        scalar_store(value->type, window_element(window, value->rank, point->index),
                     set->read[point - set->points.items]);
}

/* ---- As the cells are made ---- */

void update_element(const Step *step, lk_math math, char *element) {
    Type type = step->values[0]->type;
    Scalar operands[] = {scalar_load(type, element), step->values[1]->single};
    scalar_store(type, element,
                 step->kind == STEP_UPDATE ? op_evaluate(step->op, type, type, operands, math)
                                           : operands[1]);
}

static int first_point_from(const PointList *points, int64_t row) {
    int first = 0;
    for (int end = points->count; first < end;) {
        int middle = (first + end) / 2;
        if (points->items[middle].row < row)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static bool is_among(const Point *point, const Array *grid, const Box *cells) {
    bool is = true;
    for (int axis = 0; axis < grid->rank; axis++) {
        int along = grid->map[axis].cell_axis;
        is &= grid->components >> axis & 1 ||
              (point->index[axis] >= cells->low[along] && point->index[axis] < cells->high[along]);
    }
    return is;
}

bool apply_point_set(const PointSet *set, const Step *member, const Window *window, lk_math math,
                     const Box *made, const Box *owned) {
    const Step *step = set->step;
    const Array *grid = member->binding->slots[set->made_slot].array;
    const Box *cells = step->role == ROLE_PATCH ? made : owned;
    const Point *points = set->points.items;
    int count = set->points.count;
    if (!count || points[count - 1].row < cells->low[0] || points[0].row >= cells->high[0])
        return true;
    for (int at = first_point_from(&set->points, cells->low[0]);
         at < count && points[at].row < cells->high[0]; at++) {
        if (!is_among(&points[at], grid, cells))
            continue;
        char *address = window_element(window, grid->rank, points[at].index);
        if (step->role == ROLE_PROBE)
            set->read[at] = scalar_load(grid->type, address);
        else if (!step->binding)
            update_element(step, math, address);
        else if (!partial_apply(collector_of(step), address, points[at].partial))
            return false;
    }
    return true;
}
