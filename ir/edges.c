/* Reads at a fixed place, by cells that a branch has pinned to a fixed place, are made relative. */
#include "ir/build_affine.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"

/* By axis: the invariant that the cell's index is known to equal, or null. */
typedef struct Pins {
    const Node *at[MAX_RANK];
} Pins;

typedef struct Anchoring {
    const Function *kernel;
    Pins *pins;  /* by id, of loads that are to be anchored */
    Node **copy; /* by id, of invariants */
    bool found;
} Anchoring;

static void add_pins(Pins *pins, const Node *condition) {
    for (int side = 0; side < 2; side++) {
        if (condition->op == OP_AND)
            add_pins(pins, condition->arguments[side]);
        else if (condition->op == OP_EQ && condition->arguments[side]->op == OP_INDEX &&
                 condition->arguments[!side]->invariant)
            pins->at[condition->arguments[side]->number] = condition->arguments[!side];
    }
}

static void find_loads(Anchoring *state, const Block *block, Pins pins) {
    const Function *kernel = state->kernel;
    FOR_EACH_NODE (node, *block) {
        Pins inner = pins;
        if (node->op == OP_IF)
            add_pins(&inner, node->arguments[0]);
        find_loads(state, &node->body, inner);
        find_loads(state, &node->otherwise, pins);
        if (node->op != OP_LOAD || node->array->kind != ARRAY_PARAMETER ||
            node->array->rank < kernel->rank)
            continue;
        for (int axis = 0; axis < kernel->rank; axis++) {
            if (!pins.at[axis] || !node->arguments[axis]->invariant ||
                node->array->extent[axis] != kernel->domain[axis])
                continue;
            state->pins[node->id].at[axis] = pins.at[axis];
            state->found = true;
        }
    }
}

static Node *anchor(void *context, Builder *builder, const Node *old, Node *model) {
    Anchoring *state = context;
    if (old->invariant)
        return state->copy[old->id] = build(builder, *model);
    for (int axis = 0; axis < MAX_RANK; axis++) {
        const Node *pin = state->pins[old->id].at[axis];
        if (!pin)
            continue;
        Affine offset = affine_of(model->arguments[axis]), place = affine_of(state->copy[pin->id]);
        if (!affine_add(&offset, -1, &place))
            continue;
        model->arguments[axis] = build_binary(builder, OP_ADD, build_index(builder, axis),
                                              affine_build_index(builder, &offset));
        if (model->boundary[axis] == BOUNDARY_INSIDE) /* which other lanes now are not */
            model->boundary[axis] = BOUNDARY_CHECK;
    }
    return NULL;
}

static void find_impure(Node *node, void *found) {
    *(bool *)found |= !op_is(node->op, PURE) && node->op != OP_EXTENT;
}

Function *anchor_edge_reads(Arena *arena, Function *kernel) {
    bool has_impure_setup = false;
    block_visit(&kernel->setup, find_impure, &has_impure_setup);
    Anchoring state = {kernel, NEW_ARRAY(arena, Pins, kernel->node_count),
                       .copy = NEW_ARRAY(arena, Node *, kernel->node_count)};
    find_loads(&state, &kernel->body, (Pins){0});
    return state.found && !has_impure_setup
               ? simplify(arena, rebuild(arena, kernel, anchor, &state))
               : kernel;
}
