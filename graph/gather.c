/* The gather pass turns a kernel whose cells emit to elements that their own indices give into a
 * kernel over the elements. Each works out the cells that would emit to it, and runs them. So a
 * store that is reversed, transposed, shifted or to a finer grid becomes a read, and a reduction
 * along a short axis or to a coarser grid needs no bins. A long axis is better left to those, as
 * memory is then read in order. */
#include <stdlib.h>

#include "base/numbers.h"
#include "graph/collected.h"
#include "graph/outputs.h"
#include "graph/partition.h"
#include "graph/pass.h"
#include "graph/routes.h"
#include "ir/build_affine.h"
#include "ir/emits.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "ir/sink.h"

enum {
    MOST_SOURCES = 32, /* cells that emit to one element */
    MOST_NODES = 6000
};
static const uint64_t PASS = LK_INVERT | UINT64_C(2) << 32;

/* The facts: by the cell's axis, how many of its indices come to one element, or 0 if one does; and
 * whether every cell that an element works out exists. */
enum { REDUCED = 0, IS_COVERED = MAX_RANK };

/* ---- The kernel ---- */

typedef struct Gatherer {
    Builder builder;
    const Function *old;
    const Array *collector;
    const signed char *facts;
    Array **arrays;
    const Splice *setup;
    const EmitSite *site; /* the one that the copy under way keeps */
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
    if (old == state->site->emit)
        build_set(builder, state->value,
                  build_cast(builder, state->value->type, model->arguments[model->count - 1]));
    return model->arguments[0];
}

/* Finds a cell that emits to this element, along one axis: the `nth`, where several do. Returns
 * whether there is one. */
static Node *solve(Gatherer *state, int axis, int nth) {
    Builder *builder = &state->builder;
    Route route = state->site->routes[axis];
    Node *zero = build_number(builder, LK_I32, 0), *extent = builder->function->domain[axis];
    for (int i = 0; i < route.offset.count; i++)
        route.offset.terms[i].value = splice_value(state->setup, route.offset.terms[i].value);
    Node *offset = affine_build_index(builder, &route.offset);
    Node *index = build_with(
        builder, OP_ADD, build_with(builder, OP_MUL, build_index(builder, axis), route.over), nth);
    offset = route.wraps ? build_binary(builder, OP_MOD, offset, extent) : offset;
    Node *cell = route.times > 0 ? build_binary(builder, OP_SUB, index, offset)
                                 : build_binary(builder, OP_SUB, offset, index);
    if (route.wraps)
        cell = build_select(builder, build_binary(builder, OP_LT, cell, zero),
                            build_binary(builder, OP_ADD, cell, extent), cell);
    Node *exists =
        build_with(builder, OP_EQ, build_with(builder, OP_MOD, cell, abs(route.times)), 0);
    cell = state->cell[route.along] = build_with(builder, OP_DIV, cell, abs(route.times));
    if (state->facts[IS_COVERED])
        return exists;
    Node *cells = splice_value(state->setup, state->old->domain[route.along]);
    return build_binary(builder, OP_AND, exists,
                        build_binary(builder, OP_AND, build_binary(builder, OP_LE, zero, cell),
                                     build_binary(builder, OP_LT, cell, cells)));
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

/* Runs the cells that differ on the axes from `along` on, if those before have one. */
static void run_cells(Gatherer *state, int along, Node *exists) {
    Builder *builder = &state->builder;
    int rank = state->old->rank;
    bool is_row = along == rank - 1 && sums_in_blocks(state->collector);
    if (along == rank || is_row) {
        Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(exists)});
        Node *value = is_row ? run_row(state, along) : run_cell(state);
        if (value)
            build_set(builder, state->total,
                      combine(state, build_get(builder, state->total), value));
        build_end(builder, branch);
        return;
    }
    int axis = state->collector->rank - 1;
    while (axis >= 0 && state->site->routes[axis].along != along)
        axis--;
    for (int nth = 0; nth < most(state->facts[REDUCED + along], 1); nth++) {
        state->cell[along] = build_number(builder, LK_I32, nth);
        run_cells(state, along + 1,
                  axis < 0 ? exists
                           : build_binary(builder, OP_AND, exists, solve(state, axis, nth)));
    }
}

static Function *gathering_kernel(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    const Array *collector = old->results.items[0].array;
    Gatherer state = {begin_like(scratch, old, old->name), old, collector, derivation->facts,
                      .arrays = NEW_ARRAY(scratch, Array *, old->slot_count)};
    Builder *builder = &state.builder;
    Function *kernel = builder->function;
    const Sites *sites = find_sites(scratch, old);
    for (int slot = 0; slot < old->input_count; slot++)
        state.arrays[slot] = build_port_like(builder, old->arrays.items[slot]);
    Array model = *collector;
    model.kind = ARRAY_OUTPUT;
    Array *output = build_port_like(builder, &model);
    state.setup = splice_begin(builder, old, state.arrays, NULL, NULL);
    Node *own[MAX_RANK] = {0};
    kernel->rank = collector->rank;
    for (int axis = 0; axis < kernel->rank; axis++) {
        kernel->index_name[axis] = old->index_name[sites->items[0].routes[axis].along];
        kernel->domain[axis] = output->extent[axis] =
            splice_value(state.setup, collector->extent[axis]);
        own[axis] = build_index(builder, axis);
    }
    builder->place = collector->place;
    Node *start =
        collector->from ? build_load(builder, state.arrays[collector->from->slot], own) : NULL;
    bool sets = collector->collect == COLLECT_SET;
    state.total = build_variable(builder, collector->name, partial_type(collector),
                                 sets && start ? start : build_nothing(builder, collector));
    for (state.site = sites->items; state.site < sites->items + sites->count; state.site++)
        run_cells(&state, 0, build_number(builder, LK_BOOL, true));
    Node *total = build_get(builder, state.total);
    store_output(
        builder, output,
        &(HeldOutput){.value = sets ? total : build_applied(builder, collector, start, total),
                      .place = collector->place});
    return prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

/* Whether all the cells that emit to an element are in one chunk, or else no chunk has bins. */
static bool adds_in_cell_order(const Binding *binding, const Slot *collector, const Sites *sites,
                               const signed char *facts) {
    bool are_together = sites->count == 1;
    for (int axis = 0; axis <= scatter_chunks(binding).axis; axis++)
        are_together &= !facts[REDUCED + axis];
    return are_together || scatter_adds_in_cell_order(binding, collector);
}

/* Null unless every emit of every cell is inside the collector. */
static const Sites *sites_of(Arena *arena, const Step *step) {
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    const Slot *slot = &binding->slots[step->count - 1];
    const Array *collector = slot->array;
    if (kernel->results.count != 1 || !kernel_scatters(kernel) || collector->is_swept ||
        binding->late || collector->collect == COLLECT_LIST ||
        count_emit_sites(kernel, collector) > MOST_SITES ||
        (collector_is_checked(collector) && type_size(collector->type) == 8))
        return NULL;
    const Sites *sites = find_sites(arena, kernel);
    for (int i = 0; sites && i < sites->count; i++)
        for (int axis = 0; axis < collector->rank; axis++)
            if (!route_fits(arena, binding, &sites->items[i].routes[axis], slot->extent[axis]))
                return NULL;
    return sites;
}

static bool find_facts(Arena *arena, const Step *step, signed char *facts) {
    const Sites *sites = sites_of(arena, step);
    if (!sites)
        return false;
    const Binding *binding = step->binding;
    const Slot *slot = &binding->slots[step->count - 1];
    int rank = binding->kernel->rank;
    int64_t sources = 1, finer = 1, elements = shape_elements(slot->extent, slot->array->rank);
    for (int along = 0; along < rank; along++) {
        int64_t extent = binding->domain.high[along];
        for (const Route *route = sites->items->routes;
             route < sites->items->routes + slot->array->rank; route++) {
            extent = route->along != along ? extent : route->over > 1 ? route->over : 0;
            finer *= route->along == along ? abs(route->times) : 1;
        }
        facts[REDUCED + along] = (signed char)least(extent, INT8_MAX);
        sources = capped_product(sources, most(extent, 1));
    }
    bool is_exact = true;
    for (int axis = 0; axis < slot->array->rank; axis++) {
        const Route *route = &sites->items->routes[axis];
        is_exact &= binding->domain.high[route->along] * abs(route->times) ==
                    slot->extent[axis] * route->over;
    }
    facts[IS_COVERED] = (signed char)is_exact;
    /* Several sites on one grid are for the pull pass, which runs each cell once. */
    if (sites->count > 1 && (finer == 1 || rank != slot->array->rank))
        return false;
    return sources <= MOST_SOURCES &&
           sources * sites->count * block_size(&binding->kernel->body) <= MOST_NODES &&
           binding->cells / sources * sites->count * (finer > 1 ? 4 : 2) >= elements &&
           (!collector_is_float_sum(slot->array) ||
            adds_in_cell_order(binding, slot, sites, facts));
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
