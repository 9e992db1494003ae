/* The gather pass turns a kernel whose cells each emit once, to an element that their own indices
 * give, into a kernel over the elements. Each works out the cells that would emit to it, and runs
 * them. So a store that is reversed, transposed or shifted becomes a read, and a reduction along a
 * short axis needs no bins. A long axis is better left to those, as memory is then read in order.
 */
#include "base/numbers.h"
#include "graph/collected.h"
#include "graph/outputs.h"
#include "graph/partition.h"
#include "graph/pass.h"
#include "ir/build_affine.h"
#include "ir/emits.h"
#include "ir/interpret.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "ir/sink.h"

enum {
    MOST_SOURCES = 32, /* cells that emit to one element */
    MOST_NODES = 6000,
    LONGEST_AXIS = 1 << 29 /* so that an index plus its extent does not overflow */
};
static const uint64_t PASS = LK_INVERT | UINT64_C(2) << 32;

/* The facts: by the cell's axis, its extent if it is reduced, or else 0; and whether every element
 * has its cells. */
enum { REDUCED = 0, IS_COVERED = MAX_RANK };

/* ---- The emit ---- */

/* One index of it: `sign` times the cell's on an axis, plus an offset that all cells share. */
typedef struct Route {
    int along, sign;
    Affine offset;
    bool wraps;
} Route;

static void find_emit(Node *node, void *emit) {
    if (node->op == OP_EMIT)
        *(const Node **)emit = node;
}

static bool find_routes(const Function *kernel, Route *routes) {
    const Node *emit = NULL;
    block_visit(&kernel->body, find_emit, (void *)&emit);
    unsigned followed = 0;
    for (int axis = 0; axis < emit->array->rank; axis++) {
        Node *index = emit->arguments[axis];
        bool is_remainder = index->op == OP_MOD && index->arguments[1] == emit->array->extent[axis];
        Affine form = affine_of(is_remainder ? index->arguments[0] : index);
        int along = affine_axis(&form);
        int64_t sign = along < 0 ? 0 : affine_take_index(&form, along);
        if (sign * sign != 1 || followed >> along & 1)
            return false;
        for (int i = 0; i < form.count; i++)
            if (!form.terms[i].value->invariant)
                return false;
        followed |= 1U << along;
        routes[axis] =
            (Route){along, (int)sign, form, is_remainder || emit->boundary[axis] == BOUNDARY_WRAP};
    }
    return true;
}

/* ---- The kernel ---- */

typedef struct Gatherer {
    Builder builder;
    const Function *old;
    const Array *collector;
    const signed char *facts;
    Array **arrays;
    Node *cell[MAX_RANK]; /* of the copy under way */
    Node *value;          /* a variable, for what that emits */
    Node *total;          /* a variable, of the partial type */
} Gatherer;

static Node *replace(void *context, Builder *builder, const Node *old, Node *model) {
    Gatherer *state = context;
    if (old->op == OP_INDEX)
        return state->cell[old->number];
    /* An access was inside for the old cells, and is so only in the lanes that have one. */
    for (int axis = 0; op_is(old->op, ACCESSES) && axis < node_index_count(old); axis++)
        if (model->boundary[axis] == BOUNDARY_INSIDE)
            model->boundary[axis] = BOUNDARY_CHECK;
    if (old->op != OP_EMIT)
        return NULL;
    build_set(builder, state->value,
              build_cast(builder, state->value->type, model->arguments[model->count - 1]));
    return model->arguments[0];
}

/* Finds the cell that emits to this element, along one axis. Returns whether there is one. */
static Node *solve(Gatherer *state, const Splice *setup, Route route, int axis) {
    Builder *builder = &state->builder;
    Node *zero = build_number(builder, LK_I32, 0), *extent = builder->function->domain[axis];
    for (int i = 0; i < route.offset.count; i++)
        route.offset.terms[i].value = splice_value(setup, route.offset.terms[i].value);
    Node *offset = affine_build_index(builder, &route.offset), *index = build_index(builder, axis);
    offset = route.wraps ? build_binary(builder, OP_MOD, offset, extent) : offset;
    Node *cell = route.sign > 0 ? build_binary(builder, OP_SUB, index, offset)
                                : build_binary(builder, OP_SUB, offset, index);
    if (route.wraps)
        cell = build_select(builder, build_binary(builder, OP_LT, cell, zero),
                            build_binary(builder, OP_ADD, cell, extent), cell);
    state->cell[route.along] = cell;
    return build_binary(
        builder, OP_AND, build_binary(builder, OP_LE, zero, cell),
        build_binary(builder, OP_LT, cell, splice_value(setup, state->old->domain[route.along])));
}

static Node *combine(Gatherer *state, Node *earlier, Node *later) {
    return build_combined(&state->builder, state->collector, earlier, later);
}

/* Runs one cell, and returns what it emits. A `set` that it does not make leaves the total. */
static Node *run_cell(Gatherer *state) {
    Builder *builder = &state->builder;
    state->value = state->collector->collect == COLLECT_SET
                       ? state->total
                       : build_variable(builder, "value", state->total->type,
                                        build_nothing(builder, state->collector));
    splice_body(splice_begin(builder, state->old, state->arrays, replace, state));
    return state->value == state->total ? NULL : build_get(builder, state->value);
}

/* What a row comes to, in the order of ir/sink.h. */
static Node *run_row(Gatherer *state, int last) {
    Node *partials[SUM_LANES] = {0};
    for (int x = 0; x < state->facts[REDUCED + last]; x++) {
        state->cell[last] = build_number(&state->builder, LK_I32, x);
        partials[x % SUM_LANES] = combine(state, partials[x % SUM_LANES], run_cell(state));
    }
    return build_block_total(&state->builder, state->collector, partials);
}

/* Runs the cells that differ on the reduced axes from `axis` on. */
static void run_cells(Gatherer *state, int axis) {
    Builder *builder = &state->builder;
    int rank = state->old->rank;
    bool is_row = axis == rank - 1 && sums_in_blocks(state->collector);
    if (axis == rank || is_row) {
        Node *value = is_row ? run_row(state, axis) : run_cell(state);
        if (value)
            build_set(builder, state->total,
                      combine(state, build_get(builder, state->total), value));
        return;
    }
    for (int index = 0; index < most(state->facts[REDUCED + axis], 1); index++) {
        if (state->facts[REDUCED + axis])
            state->cell[axis] = build_number(builder, LK_I32, index);
        run_cells(state, axis + 1);
    }
}

static Function *gathering_kernel(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    const Array *collector = old->results.items[0].array;
    Gatherer state = {begin_like(scratch, old, old->name), old, collector, derivation->facts,
                      .arrays = NEW_ARRAY(scratch, Array *, old->slot_count)};
    Builder *builder = &state.builder;
    Function *kernel = builder->function;
    Route routes[MAX_RANK] = {0};
    find_routes(old, routes);
    for (int slot = 0; slot < old->input_count; slot++)
        state.arrays[slot] = build_port_like(builder, old->arrays.items[slot]);
    Array model = *collector;
    model.kind = ARRAY_OUTPUT;
    Array *output = build_port_like(builder, &model);
    const Splice *setup = splice_begin(builder, old, state.arrays, NULL, NULL);
    Node *own[MAX_RANK] = {0}, *exists = build_number(builder, LK_BOOL, true);
    kernel->rank = collector->rank;
    for (int axis = 0; axis < kernel->rank; axis++) {
        kernel->index_name[axis] = old->index_name[routes[axis].along];
        kernel->domain[axis] = output->extent[axis] = splice_value(setup, collector->extent[axis]);
        own[axis] = build_index(builder, axis);
        Node *has_cell = solve(&state, setup, routes[axis], axis);
        exists = state.facts[IS_COVERED] ? exists : build_binary(builder, OP_AND, exists, has_cell);
    }
    builder->place = collector->place;
    Node *start =
        collector->from ? build_load(builder, state.arrays[collector->from->slot], own) : NULL;
    bool sets = collector->collect == COLLECT_SET;
    state.total = build_variable(builder, collector->name, partial_type(collector),
                                 sets && start ? start : build_nothing(builder, collector));
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(exists)});
    run_cells(&state, 0);
    build_end(builder, branch);
    Node *total = build_get(builder, state.total);
    store_output(
        builder, output,
        &(HeldOutput){.value = sets ? total : build_applied(builder, collector, start, total),
                      .place = collector->place});
    return prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

static const int64_t *bound_extents(Interpreter *interpreter, const Array *array) {
    return ((const Binding *)interpreter->context)->slots[array->slot].extent;
}

static int64_t offset_at_launch(Arena *arena, const Binding *binding, const Affine *offset) {
    static const atomic_int never_stops;
    Launch launch = {.scalars = binding->scalars, .stop = &never_stops};
    Interpreter setup = interpreter_new(arena, binding->kernel, &launch);
    setup.context = (void *)binding;
    setup.extents_of = bound_extents;
    interpret_block(&setup, &binding->kernel->setup);
    int64_t sum = offset->constant;
    for (int i = 0; i < offset->count; i++)
        sum += offset->terms[i].factor * setup.values[offset->terms[i].value->id].whole;
    return sum;
}

/* Whether every cell's index is inside the collector, and no two are the same. */
static bool fits(Arena *arena, const Binding *binding, const Route *route, int64_t extent) {
    int64_t cells = binding->domain.high[route->along];
    int64_t first = offset_at_launch(arena, binding, &route->offset);
    int64_t low = route->sign > 0 ? first : first - (cells - 1);
    return cells <= extent && extent <= LONGEST_AXIS &&
           (route->wraps ? low > -LONGEST_AXIS && low < LONGEST_AXIS
                         : low >= 0 && low + cells <= extent);
}

/* Whether all the cells that emit to an element are in one chunk, or else no chunk has bins. */
static bool adds_in_cell_order(const Binding *binding, const Slot *collector,
                               const signed char *facts) {
    bool are_together = true;
    for (int axis = 0; axis <= scatter_chunks(binding).axis; axis++)
        are_together &= !facts[REDUCED + axis];
    return are_together || scatter_adds_in_cell_order(binding, collector);
}

static bool find_facts(Arena *arena, const Step *step, signed char *facts) {
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    const Slot *slot = &binding->slots[step->count - 1];
    const Array *collector = slot->array;
    Route routes[MAX_RANK] = {0};
    if (kernel->results.count != 1 || !kernel_scatters(kernel) || collector->is_swept ||
        binding->late || collector->collect == COLLECT_LIST ||
        count_emit_sites(kernel, collector) != 1 ||
        (collector_is_checked(collector) && type_size(collector->type) == 8) ||
        !find_routes(kernel, routes))
        return false;
    unsigned kept = 0;
    for (int axis = 0; axis < collector->rank; axis++) {
        if (!fits(arena, binding, &routes[axis], slot->extent[axis]))
            return false;
        kept |= 1U << routes[axis].along;
    }
    int64_t sources = 1, elements = shape_elements(slot->extent, collector->rank);
    for (int axis = 0; axis < kernel->rank; axis++) {
        int64_t extent = kept >> axis & 1 ? 0 : binding->domain.high[axis];
        facts[REDUCED + axis] = (signed char)least(extent, INT8_MAX);
        sources = capped_product(sources, most(extent, 1));
    }
    facts[IS_COVERED] = (signed char)(binding->cells / sources == elements);
    return sources <= MOST_SOURCES && sources * block_size(&kernel->body) <= MOST_NODES &&
           2 * (binding->cells / sources) >= elements &&
           (!collector_is_float_sum(collector) || adds_in_cell_order(binding, slot, facts));
}

StepList gather_steps(Optimiser *optimiser) {
    FOR_EACH (step, optimiser->graph->steps) {
        if (!optimiser->target.has_whole_arrays || !pass_applies(optimiser, LK_INVERT, step) ||
            !can_hold_partials(optimiser, step))
            continue;
        Derivation derivation = {{step->binding->kernel}, .pass = PASS};
        const Binding *binding = find_facts(optimiser->graph->arena, step, derivation.facts)
                                     ? bind_derived(optimiser, &derivation, gathering_kernel,
                                                    step->binding, NULL, step->values)
                                     : NULL;
        if (binding) {
            step->binding = binding;
            optimiser->graph->applied |= LK_INVERT;
        }
    }
    return optimiser->graph->steps;
}
