#include "graph/points.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "graph/group.h"
#include "ir/access.h"
#include "ir/evaluate.h"
#include "ir/interpret.h"

enum { REMEMBERED = 16 }; /* patches, and probes */

/* ---- Sorting ---- */

/* An emit or a read. */
typedef struct Touch {
    int64_t element; /* in C order */
    int point;
} Touch;

typedef LIST(Touch) TouchList;

typedef struct Sorted {
    const Value *grid;
    int row_axis;
    TouchList touches;
    Points points;
} Sorted;

typedef struct Key {
    int64_t element;
    int row, touch;
} Key;

static int compare_keys(const void *a, const void *b) {
    const Key *first = a, *second = b;
    return first->row != second->row
               ? first->row - second->row
               : (first->element > second->element) - (first->element < second->element);
}

static Point point_at(const Value *value, int64_t element) {
    Point point = {0};
    for (int axis = value->rank - 1; axis >= 0; element /= value->extent[axis--])
        point.index[axis] = (int32_t)(element % value->extent[axis]);
    return point;
}

static Points index_rows(Arena *arena, const Point *items, int count, int row_axis) {
    int rows = count ? items[count - 1].index[row_axis] - items[0].index[row_axis] : 0, shift = 0;
    while (rows >> shift > count)
        shift++;
    int *starts = NEW_ARRAY(arena, int, (rows >> shift) + 1);
    for (int at = 0, run = 0; at < count; at++)
        while (run <= (items[at].index[row_axis] - items[0].index[row_axis]) >> shift)
            starts[run++] = at;
    return (Points){items, count, starts, shift};
}

/* Finds the points, and tells each touch which is its own. */
static void sort_touches(Arena *arena, Sorted *sorted) {
    TouchList touches = sorted->touches;
    Key *keys = NEW_ARRAY(arena, Key, touches.count);
    Point *points = NEW_ARRAY(arena, Point, touches.count);
    int count = 0;
    for (int i = 0; i < touches.count; i++) {
        int64_t element = touches.items[i].element;
        keys[i] = (Key){element, point_at(sorted->grid, element).index[sorted->row_axis], i};
    }
    qsort(keys, (size_t)touches.count, sizeof *keys, compare_keys);
    for (int i = 0; i < touches.count; i++) {
        if (!i || keys[i].element != keys[i - 1].element)
            points[count++] = point_at(sorted->grid, keys[i].element);
        touches.items[keys[i].touch].point = count - 1;
    }
    sorted->points = index_rows(arena, points, count, sorted->row_axis);
}

static char *point_address(const Window *window, int rank, const Point *point) {
    int64_t index[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        index[axis] = point->index[axis];
    return window_element(window, rank, index);
}

/* ---- Sets ---- */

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
        Point point = point_at(step->values[0], step->offset);
        sparse.sets[0]->points = index_rows(arena, arena_copy(arena, &point, sizeof point), 1, 0);
        sparse.sets[0]->read = NEW(arena, Scalar);
    }
    return sparse;
}

/* ---- Patches ---- */

static const Array *collector_of(const Step *patch) {
    return patch->binding->slots[patch->count - 1].array;
}

void add_emit(void *known_points, Record record) {
    KnownPoints *known = known_points;
    PUSH(known->arena, known->emits, record);
}

static bool has_these_emits(const Sorted *sorted, const PointSet *set, const KnownPoints *known) {
    bool has = sorted->row_axis == set->row_axis && sorted->touches.count == known->emits.count &&
               values_are_alike(sorted->grid, set->step->values[set->slot]);
    for (int i = 0; has && i < known->emits.count; i++)
        has = sorted->touches.items[i].element == (known->emits.items[i].element & ~RECORD_CARRY);
    return has;
}

static const Sorted *sort_emits(const PointSet *set, KnownPoints *known) {
    for (int i = known->patches.count; i > most(known->patches.count - REMEMBERED, 0); i--)
        if (has_these_emits(known->patches.items[i - 1], set, known))
            return known->patches.items[i - 1];
    Sorted *sorted = NEW(known->arena, Sorted);
    *sorted = (Sorted){set->step->values[set->slot], .row_axis = set->row_axis};
    FOR_EACH (record, known->emits)
        PUSH(known->arena, sorted->touches, (Touch){.element = record->element & ~RECORD_CARRY});
    sort_touches(known->arena, sorted);
    PUSH(known->arena, known->patches, sorted);
    return sorted;
}

void end_emits(const Sparse *sparse, KnownPoints *known) {
    PointSet *set = sparse->sets[patched_slot(sparse->step)];
    const Array *collector = collector_of(sparse->step);
    const Sorted *sorted = sort_emits(set, known);
    Partial nothing = partial_of_nothing(collector);
    set->points = sorted->points;
    set->added = NEW_ARRAY(sparse->arena, Partial, set->points.count);
    for (int i = 0; i < set->points.count; i++)
        set->added[i] = nothing;
    for (int i = 0; i < known->emits.count; i++) {
        Partial *added = &set->added[sorted->touches.items[i].point];
        *added =
            partial_combine(collector, *added, partial_of_record(collector, known->emits.items[i]));
    }
    known->emits.count = 0;
}

/* ---- Probes ---- */

typedef struct Listing {
    Arena *arena;
    Sorted *reads; /* by slot; one with no grid is of an array that no member makes */
} Listing;

static Scalar read_for_probe(Interpreter *interpreter, const Node *load, const int64_t *index) {
    const Listing *listing = interpreter->context;
    const Array *array = load->array;
    Sorted *reads = &listing->reads[array->slot];
    if (!reads->grid)
        return scalar_load(array->type, window_element(&interpreter->launch->windows[array->slot],
                                                       array->rank, index));
    Touch touch = {0};
    for (int axis = 0; axis < array->rank; axis++)
        touch.element = touch.element * reads->grid->extent[axis] + index[axis];
    PUSH(listing->arena, reads->touches, touch);
    return (Scalar){0};
}

/* Returns a copy of the probe that lasts as long as the arena. */
static Sparse interpret_probe(Arena *arena, const Sparse *sparse, Launch launch) {
    const Step *step = sparse->step;
    Listing listing = {arena, NEW_ARRAY(arena, Sorted, step->count)};
    for (int slot = 0; slot < step->input_count; slot++)
        if (sparse->sets[slot])
            listing.reads[slot] =
                (Sorted){step->values[slot], .row_axis = sparse->sets[slot]->row_axis};
    Interpreter interpreter = interpreter_new(sparse->arena, step->binding->kernel, &launch);
    interpreter.context = &listing;
    interpreter.read = read_for_probe;
    interpret_box(&interpreter);
    Sparse listed = {arena, step, .sets = NEW_ARRAY(arena, PointSet *, step->count)};
    for (int slot = 0; slot < step->input_count; slot++) {
        if (!sparse->sets[slot])
            continue;
        sort_touches(arena, &listing.reads[slot]);
        listed.sets[slot] = arena_copy(arena, sparse->sets[slot], sizeof(PointSet));
        listed.sets[slot]->points = listing.reads[slot].points;
    }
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
void find_reads(const Sparse *sparse, Launch launch, KnownPoints *known) {
    int at = (int)most(known->probes.count - REMEMBERED, 0);
    while (at < known->probes.count && !reads_alike(&known->probes.items[at], sparse))
        at++;
    if (at == known->probes.count) {
        Sparse listed = interpret_probe(known->arena, sparse, launch);
        PUSH(known->arena, known->probes, listed);
    }
    for (int slot = 0; slot < sparse->step->input_count; slot++) {
        PointSet *set = sparse->sets[slot];
        if (!set)
            continue;
        set->points = known->probes.items[at].sets[slot]->points;
        set->read = NEW_ARRAY(sparse->arena, Scalar, set->points.count);
    }
}

void fill_stand_in(const PointSet *set, const Window *window) {
    const Value *value = set->step->values[set->slot];
    for (int i = 0; i < set->points.count; i++)
        scalar_store(value->type, point_address(window, value->rank, &set->points.items[i]),
                     set->read[i]);
}

/* ---- As the cells are made ---- */

void update_element(const Step *step, lk_math math, char *element) {
    Type type = step->values[0]->type;
    Scalar operands[] = {scalar_load(type, element), step->values[1]->single};
    scalar_store(type, element,
                 step->kind == STEP_UPDATE ? op_evaluate(step->op, type, type, operands, math)
                                           : operands[1]);
}

static int first_point_from(const PointSet *set, int64_t row) {
    const Points *points = &set->points;
    if (!points->count || row > point_row(set, points->count - 1))
        return points->count;
    int first = points->starts[most(row - point_row(set, 0), 0) >> points->shift];
    while (point_row(set, first) < row)
        first++;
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
    for (int at = first_point_from(set, cells->low[0]);
         at < set->points.count && point_row(set, at) < cells->high[0]; at++) {
        const Point *point = &set->points.items[at];
        if (!is_among(point, grid, cells))
            continue;
        char *address = point_address(window, grid->rank, point);
        if (step->role == ROLE_PROBE)
            set->read[at] = scalar_load(grid->type, address);
        else if (!step->binding)
            update_element(step, math, address);
        else if (!partial_apply(collector_of(step), address, set->added[at]))
            return false;
    }
    return true;
}
