#include "simd/colours.h"

#include "ir/range.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"

typedef struct Pairing {
    Arena *arena;
    const Lanes *lanes;
    const Node *test;
    bool outcome;     /* that the copy under way takes it to have */
    int row;          /* of an idle copy */
    Node *is_first;   /* whether a lane's work is in the first row */
    Node **in_row[2]; /* by old id: of arithmetic on indices, in the working copy */
    NodeList outputs; /* of the copy under way; these nodes are in no block */
    bool has_failed;
} Pairing;

/* ---- The test ---- */

/* Whether the lowest bit of a value flips from one cell to the next along this axis. */
static bool flips(Node *value, int axis, bool *is_plain) {
    if (value->op == OP_XOR)
        return flips(value->arguments[0], axis, is_plain) !=
               flips(value->arguments[1], axis, is_plain);
    Affine form = affine_of(value);
    for (int i = 0; i < form.count; i++)
        *is_plain &= form.terms[i].value->op == OP_INDEX || form.terms[i].value->invariant;
    return affine_take_index(&form, axis) & 1;
}

/* The side of a comparison that is not the cell's colour, or null if it is no such comparison. */
static const Node *colour_wanted(const Function *kernel, const Node *test) {
    for (int side = 0; side < 2 && (test->op == OP_EQ || test->op == OP_NE); side++) {
        const Node *bit = test->arguments[side], *wanted = test->arguments[!side];
        bool is_plain = wanted->invariant && bit->type == LK_I32 && bit->op == OP_AND &&
                        node_is_whole(bit->arguments[1], 1);
        if (is_plain && flips(bit->arguments[0], kernel->rank - 1, &is_plain) &&
            flips(bit->arguments[0], kernel->rank - 2, &is_plain) && is_plain)
            return wanted;
    }
    return NULL;
}

static Node *decide(void *context, Builder *builder, const Node *old, Node *model) {
    const Pairing *state = context;
    (void)model;
    return old == state->test ? build_number(builder, LK_BOOL, state->outcome) : NULL;
}

/* The nodes that are left with this outcome. It is too many if any lane could come to harm. */
static int size_if_idle(Pairing *state, bool outcome) {
    state->outcome = outcome;
    const Function *kernel =
        simplify(state->arena, rebuild(state->arena, state->lanes->kernel, decide, state));
    FOR_EACH_NODE (node, kernel->body)
        if (node->op == OP_LOAD ? node_may_fault(node)
                                : node->op != OP_OUTPUT && !op_is(node->op, PURE))
            return INT32_MAX;
    return block_size(&kernel->body);
}

/* ---- Copies of the body ---- */

static Node *row_index(Builder *builder, const Node *index, int row) {
    return build_with(builder, OP_ADD, build_index(builder, index->number),
                      index->number == builder->function->rank - 2 ? row : 0);
}

static Node *replace_in_any(Pairing *state, Builder *builder, const Node *old, Node *model) {
    model->array = old->array ? builder->function->arrays.items[old->array->id] : NULL;
    if (old->op != OP_OUTPUT)
        return decide(state, builder, old, model);
    Node *held = arena_copy(state->arena, model, sizeof *model);
    held->arguments = (Node **)arena_copy(state->arena, (const void *)model->arguments,
                                          sizeof(Node *) * (size_t)model->count);
    PUSH(state->arena, state->outputs, held);
    return model->arguments[0];
}

static Node *replace_in_idle(void *context, Builder *builder, const Node *old, Node *model) {
    Pairing *state = context;
    if (old == state->test && state->row == 0)
        state->is_first = build_with(builder, OP_XOR, build(builder, *model), state->outcome);
    return old->op == OP_INDEX ? row_index(builder, old, state->row)
                               : replace_in_any(state, builder, old, model);
}

/* Null unless its arguments are all arithmetic on indices. */
static Node *copy_in_row(const Pairing *state, Builder *builder, const Node *old, Node model,
                         int row) {
    if (old->op == OP_INDEX)
        return row_index(builder, old, row);
    Node *arguments[2 * MAX_RANK] = {0};
    for (int i = 0; i < old->count; i++) {
        const Node *argument = old->arguments[i];
        arguments[i] = !argument || argument->invariant ? model.arguments[i]
                                                        : state->in_row[row][argument->id];
        if (argument && !arguments[i])
            return NULL;
    }
    model.arguments = arguments;
    return build(builder, model);
}

/* Indices and reads are worked out for both rows, where they are cheap, and then chosen between. */
static Node *replace_in_working(void *context, Builder *builder, const Node *old, Node *model) {
    Pairing *state = context;
    Node *instead = replace_in_any(state, builder, old, model), *both[2] = {0};
    bool is_index = op_is(old->op, PURE) && !old->invariant && !state->lanes->of[old->id].varying;
    if (instead || !(is_index || (old->op == OP_LOAD && state->lanes->of[old->id].by_row)))
        return instead;
    for (int row = 0; row < 2; row++)
        both[row] = copy_in_row(state, builder, old, *model, row);
    if (!both[0])
        return NULL;
    for (int row = 0; is_index && row < 2; row++)
        state->in_row[row][old->id] = both[row];
    state->has_failed |= old->op == OP_LOAD && node_may_fault(old);
    return build_select(builder, state->is_first, both[0], both[1]);
}

static NodeList add_copy(Pairing *state, Builder *builder, Replacer *replace) {
    state->outputs = (NodeList){0};
    splice_body(splice_begin(builder, state->lanes->kernel, builder->function->arrays.items,
                             replace, state));
    return state->outputs;
}

static void add_outputs(Builder *builder, Node *is_first, NodeList working, const NodeList *idle) {
    for (int i = 0; i < working.count; i++) {
        for (int row = 0; row < 2; row++) {
            Node output = *idle[row].items[i];
            Node *values[] = {working.items[i]->arguments[0], output.arguments[0]};
            output.arguments[0] = build_select(builder, is_first, values[row], values[!row]);
            output.number = row;
            build(builder, output);
        }
    }
}

/* With a colour that is neither 0 nor 1, the rows do not take turns. */
static void require_colour(Builder *builder, Node *colour) {
    Function *kernel = builder->function;
    kernel->valid_high[0] = build_select(
        builder, build_binary(builder, OP_EQ, build_with(builder, OP_AND, colour, 1), colour),
        kernel->valid_high[0], build_number(builder, LK_I64, 0));
}

static bool has_plain_outputs(const Function *kernel) {
    int count = 0;
    FOR_EACH_NODE (node, kernel->body)
        count += node->op == OP_OUTPUT && !(node->array->components >> (node->array->rank - 1) & 1);
    return count == count_operations(kernel, OP_OUTPUT) && !kernel_collects(kernel);
}

const Function *with_paired_rows(Arena *arena, const Lanes *interior) {
    const Function *old = interior->kernel;
    Pairing state = {arena, interior, .test = old->body.first};
    while (state.test && !colour_wanted(old, state.test))
        state.test = state.test->next;
    if (!state.test || !has_plain_outputs(old))
        return NULL;
    int sizes[] = {size_if_idle(&state, false), size_if_idle(&state, true)};
    state.outcome = sizes[1] < sizes[0];
    if (sizes[state.outcome] == INT32_MAX)
        return NULL;

    Function empty = *old;
    empty.body = (Block){0};
    Builder builder = builder_resume(arena, rebuild(arena, &empty, NULL, NULL));
    const Splice *setup = splice_begin(&builder, old, builder.function->arrays.items, NULL, NULL);
    require_colour(&builder, splice_value(setup, colour_wanted(old, state.test)));
    NodeList idle[2];
    for (state.row = 0; state.row < 2; state.row++) {
        idle[state.row] = add_copy(&state, &builder, replace_in_idle);
        state.in_row[state.row] = NEW_ARRAY(arena, Node *, old->node_count);
    }
    state.outcome = !state.outcome;
    add_outputs(&builder, state.is_first, add_copy(&state, &builder, replace_in_working), idle);
    return state.has_failed ? NULL : simplify(arena, builder.function);
}
