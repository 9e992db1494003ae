#include "ir/access.h"

#include "base/numbers.h"
#include "ir/build_affine.h"

enum { DEEPEST_CHOICE = 6, SMALL_AXIS = 32 };

typedef struct Finder {
    Builder builder;
    bool (*is_met)[MAX_RANK]; /* by array id: the axis has had its first access */
} Finder;

static Node *number(Builder *builder, int64_t value) {
    return build_number(builder, LK_I64, value);
}

/* ---- One index ---- */

/* Where an index follows several axes, the small ones only widen its range. */
static void absorb_small_axes(const Function *kernel, Range *range) {
    for (int axis = 0; axis < kernel->rank && affine_axis(&range->low) == MANY_AXES; axis++) {
        const Node *extent = kernel->domain[axis];
        if (extent->op != OP_CONSTANT || extent->constant.whole > SMALL_AXIS)
            continue;
        int64_t last = extent->constant.whole - 1;
        range->low.constant += least(0, last * affine_take_index(&range->low, axis));
        range->high.constant += most(0, last * affine_take_index(&range->high, axis));
    }
}

static bool map_index(Builder *builder, Node *index, bool is_exact, AxisMap *map) {
    Affine form = affine_of(index);
    Range range;
    map->over = affine_divisor(&form);
    int64_t shift = map->over > 1 ? form.constant : 0;
    if (map->over > 1)
        index = form.terms[0].value->arguments[0];
    if (!(is_exact || map->over > 1 ? range_of_value(builder->arena, index, &range)
                                    : range_of(builder->arena, &form, &range)))
        return false;
    absorb_small_axes(builder->function, &range);
    int axis = map->cell_axis = affine_axis(&range.low);
    if (axis == MANY_AXES || axis != affine_axis(&range.high))
        return false;
    int64_t times = affine_take_index(&range.low, axis);
    if (times != affine_take_index(&range.high, axis) ||
        (axis != NO_AXIS && (times < 1 || times > LARGEST_SCALE)))
        return false;
    map->times = (int)times;
    range.low.constant += shift * map->over;
    range.high.constant += shift * map->over + map->over - 1;
    Node *over = number(builder, map->over);
    map->low = build_binary(builder, OP_DIV, affine_build(builder, &range.low), over);
    map->high = build_binary(builder, OP_DIV, affine_build(builder, &range.high), over);
    FOR_EACH (condition, range.provided) {
        Node *holds = build_binary(builder, OP_LE, number(builder, 0),
                                   affine_extreme(builder, *condition, -1));
        map->high = build_select(builder, holds, map->high, number(builder, UNBOUNDED_REACH));
    }
    return true;
}

static void join(Builder *builder, AxisMap *map, const AxisMap *other) {
    bool agree = map->low && other->low && map->cell_axis == other->cell_axis &&
                 map->times == other->times && map->over == other->over;
    map->low = agree ? build_binary(builder, OP_MIN, map->low, other->low) : NULL;
    map->high = agree ? build_binary(builder, OP_MAX, map->high, other->high) : NULL;
}

/* Whether `bound`, as the other side of a min or max, can only pull an index towards the cell. */
static bool is_beyond_domain(const Builder *builder, Op op, Node *bound, int axis) {
    if (op == OP_MAX)
        return bound->op == OP_CONSTANT && bound->constant.whole <= 0;
    Affine last = affine_of(builder->function->domain[axis]), form = affine_of(bound);
    return affine_same_terms(&form, &last) &&
           (form.constant == last.constant - 1 || form.constant == last.constant);
}

static AxisMap map_choices(Builder *builder, Node *index, int depth) {
    if (depth < DEEPEST_CHOICE && index->op == OP_SELECT) {
        AxisMap map = map_choices(builder, index->arguments[1], depth + 1),
                other = map_choices(builder, index->arguments[2], depth + 1);
        join(builder, &map, &other);
        return map;
    }
    bool is_limited = depth < DEEPEST_CHOICE && (index->op == OP_MIN || index->op == OP_MAX);
    for (int side = 0; is_limited && side < 2; side++) {
        if (!index->arguments[side]->invariant)
            continue;
        AxisMap map = map_choices(builder, index->arguments[!side], depth + 1);
        if (!map_is_stencil(&map) ||
            !is_beyond_domain(builder, index->op, index->arguments[side], map.cell_axis))
            continue;
        join(builder, &map,
             &(AxisMap){map.cell_axis, 1, 1, number(builder, 0), number(builder, 0), 0});
        return map;
    }
    AxisMap map = {0};
    return map_index(builder, index, depth > 0, &map) ? map : (AxisMap){0};
}

/* ---- A kernel ---- */

/* Such a read has no map, which leaves an interior free to take the turns off. */
static bool adds_turns(const Node *access, int axis) {
    Affine form = affine_of(access->arguments[axis]), size = affine_of(access->array->extent[axis]);
    return access->boundary[axis] == BOUNDARY_WRAP && affine_turns(&form, &size) != 0;
}

static void add_access(Node *node, void *context) {
    Finder *finder = context;
    if (!op_is(node->op, ACCESSES) || node->array->slot < 0)
        return;
    for (int axis = 0; axis < node_index_count(node); axis++) {
        AxisMap *map = &node->array->map[axis];
        bool *is_met = &finder->is_met[node->array->id][axis];
        unsigned modes = map->modes | 1U << node->boundary[axis];
        AxisMap own = (*is_met && !map->low) || adds_turns(node, axis)
                          ? (AxisMap){0}
                          : map_choices(&finder->builder, node->arguments[axis], 0);
        if (*is_met)
            join(&finder->builder, map, &own);
        else
            *map = own;
        map->modes = modes;
        *is_met = true;
    }
}

static void follow_scalars(Node *node, void *context) {
    uint64_t *sources = context;
    if (node->op == OP_ARGUMENT && node->number < 64)
        sources[node->id] = UINT64_C(1) << node->number;
    for (int i = 0; i < node->count && op_is(node->op, PURE); i++)
        sources[node->id] |= sources[node->arguments[i]->id];
}

uint64_t *find_scalar_sources(Arena *arena, const Function *kernel) {
    uint64_t *sources = NEW_ARRAY(arena, uint64_t, kernel->node_count);
    function_visit(kernel, follow_scalars, sources);
    return sources;
}

typedef struct ScalarUses {
    Function *kernel;
    const uint64_t *sources;
    uint64_t wholes; /* the parameters that are i32 */
} ScalarUses;

static bool compares_index(const Node *node) {
    if (!(op_is(node->op, COMPARES) || node->op == OP_MIN || node->op == OP_MAX) ||
        node->arguments[0]->type != LK_I32)
        return false;
    Affine first = affine_of(node->arguments[0]), second = affine_of(node->arguments[1]);
    return affine_axis(&first) >= 0 || affine_axis(&second) >= 0;
}

static void note_scalar_uses(Node *node, void *context) {
    ScalarUses *state = context;
    if (compares_index(node))
        state->kernel->bounding_scalars |= state->sources[node->id] & state->wholes;
    for (int i = 0; i < node->count; i++) {
        uint64_t scalars = node->arguments[i] ? state->sources[node->arguments[i]->id] : 0;
        bool indexes =
            node->op == OP_FOR || (op_is(node->op, ACCESSES) && i < node_index_count(node));
        state->kernel->indexing_scalars |= indexes ? scalars & state->wholes : 0;
        if (indexes || !(op_is(node->op, PURE) || node->op == OP_EMIT || node->op == OP_OUTPUT))
            state->kernel->steering_scalars |= scalars;
    }
    state->wholes |= node->op == OP_ARGUMENT && node->type == LK_I32 ? state->sources[node->id] : 0;
}

static void find_long_loop(Node *node, void *kernel) {
    bool is_fixed = node->op != OP_LOOP;
    for (int i = 0; node->op == OP_FOR && i < node->count; i++) {
        Affine form = affine_of(node->arguments[i]);
        for (int term = 0; term < form.count; term++) {
            const Node *value = form.terms[term].value;
            is_fixed &= value->invariant || value->op == OP_INDEX || value->op == OP_FOR;
        }
    }
    ((Function *)kernel)->may_run_long |= !is_fixed;
}

/* An array that is never read counts as read at the cell's own place, which constrains nothing. */
void find_access_maps(Arena *arena, Function *kernel) {
    Finder finder = {builder_resume(arena, kernel),
                     arena_alloc(arena, sizeof *finder.is_met * (size_t)kernel->arrays.count)};
    Node *zero = number(&finder.builder, 0);
    FOR_EACH (each, kernel->arrays) {
        Array *array = *each;
        for (int axis = 0, cell_axis = 0; axis < array->rank; axis++) {
            bool follows = array->kind <= ARRAY_OUTPUT && cell_axis < kernel->rank &&
                           !(array->components >> axis & 1);
            array->map[axis] = follows ? (AxisMap){cell_axis++, 1, 1, zero, zero, 0} : (AxisMap){0};
        }
    }
    function_visit(kernel, add_access, &finder);
    kernel->indexing_scalars = kernel->bounding_scalars = kernel->steering_scalars = 0;
    const uint64_t *sources = find_scalar_sources(arena, kernel);
    function_visit(kernel, note_scalar_uses, &(ScalarUses){kernel, .sources = sources});
    kernel->shaping_scalars = kernel->steering_scalars;
    FOR_EACH_NODE (node, kernel->setup)
        kernel->shaping_scalars |= type_is_float(node->type) ? 0 : sources[node->id];
    kernel->may_run_long = false;
    block_visit(&kernel->body, find_long_loop, kernel);
}

int axis_moving_with(const Array *array, int cell_axis) {
    int found = axis_following(array, cell_axis);
    for (int axis = 0; found == NO_AXIS && axis < array->rank; axis++) {
        const AxisMap *map = &array->map[axis];
        if (map->low && map->cell_axis == cell_axis && map->times == 2 && map->over == 1)
            found = axis;
    }
    return found;
}

int axis_following(const Array *array, int cell_axis) {
    for (int axis = 0; axis < array->rank; axis++)
        if (map_is_stencil(&array->map[axis]) && array->map[axis].cell_axis == cell_axis)
            return axis;
    return NO_AXIS;
}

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

bool is_oblivious_to(Arena *arena, const Function *kernel, uint64_t slots) {
    Taint taint = {slots, NEW_ARRAY(arena, bool, kernel->node_count), .changed = true};
    while (taint.changed) {
        taint.changed = false;
        function_visit(kernel, spread_taint, &taint);
    }
    return !taint.steers;
}

const Array *array_in_slot(const Function *kernel, int slot) {
    FOR_EACH (array, kernel->arrays)
        if ((*array)->slot == slot)
            return *array;
    return NULL;
}

static bool ignores_axis(const Node *value, int axis, bool may_load, int *budget) {
    if (!value || value->invariant)
        return true;
    if (value->op == OP_INDEX)
        return value->number != axis;
    bool does = --*budget > 0 && (op_is(value->op, PURE) || (may_load && value->op == OP_LOAD &&
                                                             value->array->kind != ARRAY_LOCAL));
    for (int i = 0; does && i < value->count; i++)
        does = ignores_axis(value->arguments[i], axis, may_load, budget);
    return does;
}

bool is_same_along_row(const Function *kernel, const Node *value, bool may_load) {
    enum { MOST_NODES = 64 };
    return ignores_axis(value, kernel->rank - 1, may_load, &(int){MOST_NODES});
}
