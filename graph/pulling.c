#include "graph/pulling.h"

#include "base/numbers.h"
#include "graph/outputs.h"
#include "graph/pushes.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "ir/sink.h"

enum { MOST_VALUES_EACH = 9 /* component, so that memory follows the result */, MOST_NODES = 6000 };

typedef struct Puller {
    Builder builder;
    const Array *collector;
    int old_rank;
    LIST(const Push *) pushes;
    const int *along; /* see Push */
    int64_t components, excess[MAX_RANK], extent[MAX_RANK];
    Node *grid[MAX_RANK]; /* the extents of the pushing cells */
    Array *values, *flags, *from, *output;
    /* Instead of the first two, where an element works out its one pushing cell by itself: the
     * variables for what that keeps. */
    Node **own_values, **own_flags;
} Puller;

/* ---- Ports ---- */

/* Whether all pushes follow the cell's axes alike and in order, and stay inside the others. */
static bool find_shape(Puller *state, const signed char *facts, int rank) {
    int next = 0;
    state->along = state->pushes.items[0]->along;
    state->components = 1;
    for (int axis = 0; axis < state->collector->rank; axis++) {
        int along = state->along[axis];
        state->extent[axis] = along == NO_AXIS ? facts[EXTENTS + axis] : 1;
        state->excess[axis] = along == NO_AXIS ? 0 : facts[EXCESSES + axis * MAX_RANK + along];
        state->components *= state->extent[axis];
        if (state->extent[axis] == FAR || state->excess[axis] == FAR ||
            (along != NO_AXIS && along != next++))
            return false;
        FOR_EACH (each, state->pushes)
            if ((*each)->along[axis] != along ||
                (along == NO_AXIS ? (uint64_t)(*each)->index[axis] >= (uint64_t)state->extent[axis]
                                  : (*each)->wraps >> axis & 1 && state->excess[axis]))
                return false;
    }
    return next == rank && state->components <= MOST_PULLED_COMPONENTS;
}

static bool goes_to(const Puller *state, const Push *push, const int64_t *component) {
    bool does = true;
    for (int axis = 0; axis < state->collector->rank; axis++)
        does &= state->along[axis] != NO_AXIS || push->index[axis] == component[axis];
    return does;
}

static void find_component(const Puller *state, int64_t number, int64_t *component) {
    for (int axis = state->collector->rank - 1; axis >= 0; axis--) {
        component[axis] = number % state->extent[axis];
        number /= state->extent[axis];
    }
}

/* Whether every element of its component gets it. */
static bool is_sure(const Puller *state, const Push *push) {
    bool sure = push->flag == EVERY_CELL;
    for (int axis = 0; axis < state->collector->rank; axis++)
        sure &= state->along[axis] == NO_AXIS || push->wraps >> axis & 1 ||
                (push->index[axis] <= 0 && state->excess[axis] <= push->index[axis]);
    return sure;
}

static bool needs_from(const Puller *state) {
    bool are_all_set = state->collector->collect == COLLECT_SET;
    for (int64_t number = 0; number < state->components && are_all_set; number++) {
        int64_t component[MAX_RANK] = {0};
        find_component(state, number, component);
        are_all_set = false;
        FOR_EACH (each, state->pushes)
            are_all_set |= goes_to(state, *each, component) && is_sure(state, *each);
    }
    return state->collector->from && !are_all_set;
}

static Array *add_kept_input(Puller *state, const char *name, Type type, int count) {
    Builder *builder = &state->builder;
    Array model = {ARRAY_PARAMETER, .name = name, .place = state->collector->place, .type = type,
                   .rank = 1 + builder->function->rank};
    Array *array = build_port_like(builder, &model);
    array->extent[0] = build_number(builder, LK_I32, count);
    for (int axis = 1; axis < array->rank; axis++)
        array->extent[axis] = state->grid[axis - 1] =
            state->values ? state->grid[axis - 1] : build_extent(builder, array, axis);
    return array;
}

static void add_kept_inputs(Puller *state, const Pushes *pushes) {
    const Array *collector = state->collector;
    state->values = add_kept_input(state, collector->name, collector->type,
                                   pushes->value_counts[collector->slot]);
    if (pushes->flag_count)
        state->flags = add_kept_input(state, "flags", LK_U32,
                                      (int)ceiling_divide(pushes->flag_count, FLAG_BITS));
    state->from = needs_from(state) ? build_port_like(&state->builder, collector->from) : NULL;
}

static void add_output(Puller *state) {
    Builder *builder = &state->builder;
    Array model = *state->collector;
    model.kind = ARRAY_OUTPUT;
    state->output = build_port_like(builder, &model);
    for (int axis = 0; axis < model.rank; axis++) {
        int along = state->along[axis];
        Node *extent = along == NO_AXIS
                           ? build_number(builder, LK_I32, state->extent[axis])
                           : build_binary(builder, OP_ADD, state->grid[along],
                                          build_number(builder, LK_I32, state->excess[axis]));
        state->output->extent[axis] = extent;
        state->output->components |= (unsigned)(along == NO_AXIS) << axis;
        if (state->from && !state->from->extent[axis])
            state->from->extent[axis] = extent;
        if (along == NO_AXIS)
            continue;
        builder->function->domain[along] = extent;
        builder->function->index_name[along] = unnamed_index(along);
    }
}

/* ---- One push ---- */

/* The index of the cell that would make a push to this one, before it is wrapped. */
static Node *source_index(Puller *state, const Push *push, int axis) {
    Builder *builder = &state->builder;
    return build_binary(builder, OP_SUB, build_index(builder, state->along[axis]),
                        build_number(builder, LK_I32, push->index[axis]));
}

static Node *is_past_end(Puller *state, const Push *push, int axis) {
    Builder *builder = &state->builder;
    Node *index = source_index(state, push, axis), *no = build_number(builder, LK_BOOL, false);
    return build_binary(builder, OP_OR,
                        push->index[axis] > 0
                            ? build_binary(builder, OP_LT, index, build_number(builder, LK_I32, 0))
                            : no,
                        push->index[axis] < state->excess[axis]
                            ? build_binary(builder, OP_LE, state->grid[state->along[axis]], index)
                            : no);
}

/* It is zero where there is no such cell. */
static Node *load_kept(Puller *state, bool is_flag, int component, const Push *push) {
    Builder *builder = &state->builder;
    if (state->own_values)
        return build_get(builder, (is_flag ? state->own_flags : state->own_values)[component]);
    Array *array = is_flag ? state->flags : state->values;
    Node *arguments[2 * MAX_RANK] = {build_number(builder, LK_I32, component)};
    Node model = {OP_LOAD, array->type, .count = 2 * array->rank, .arguments = arguments,
                  .array = array};
    for (int axis = 0; axis < state->collector->rank; axis++) {
        int own = 1 + state->along[axis];
        if (state->along[axis] == NO_AXIS)
            continue;
        arguments[own] = source_index(state, push, axis);
        arguments[array->rank + own] = build_number(builder, array->type, 0);
        model.boundary[own] = push->wraps >> axis & 1 ? BOUNDARY_WRAP : BOUNDARY_FILL;
    }
    return build(builder, model);
}

static Node *has_source(Puller *state, const Push *push) {
    Builder *builder = &state->builder;
    Node *is_missing = build_number(builder, LK_BOOL, false);
    for (int axis = 0; axis < state->collector->rank; axis++)
        if (state->along[axis] != NO_AXIS && !(push->wraps >> axis & 1))
            is_missing = build_binary(builder, OP_OR, is_missing, is_past_end(state, push, axis));
    return build_unary(builder, OP_NOT, is_missing);
}

static Node *is_made(Puller *state, const Push *push) {
    Builder *builder = &state->builder;
    if (push->flag != EVERY_CELL) {
        Node *bit = build_number(builder, LK_U32, INT64_C(1) << push->flag % FLAG_BITS);
        Node *word = load_kept(state, true, push->flag / FLAG_BITS, push);
        return build_binary(builder, OP_NE, build_binary(builder, OP_AND, word, bit),
                            build_number(builder, LK_U32, 0));
    }
    return has_source(state, push);
}

/* ---- Pushes that all come from one cell, as in an update of a grid's inner cells ---- */

static bool have_one_source(const Puller *state) {
    bool have = true;
    FOR_EACH (each, state->pushes) {
        for (int axis = 0; axis < state->collector->rank; axis++) {
            int64_t offset = (*each)->index[axis];
            have &=
                state->along[axis] == NO_AXIS || (offset == state->pushes.items[0]->index[axis] &&
                                                  offset >= 0 && offset <= state->excess[axis]);
        }
    }
    return have;
}

static Node *replace_in_source(void *context, Builder *builder, const Node *old, Node *model) {
    Puller *state = context;
    for (int axis = 0; old->op == OP_INDEX && axis < state->collector->rank; axis++)
        if (state->along[axis] == old->number)
            return source_index(state, state->pushes.items[0], axis);
    /* An access is inside only in the lanes that have such a cell. */
    for (int axis = 0; op_is(old->op, ACCESSES) && axis < node_index_count(old); axis++)
        if (model->boundary[axis] == BOUNDARY_INSIDE)
            model->boundary[axis] = BOUNDARY_CHECK;
    if (old->op != OP_OUTPUT)
        return NULL;
    Node **variables =
        old->array->slot == builder->function->input_count ? state->own_values : state->own_flags;
    build_set(builder, variables[model->arguments[1]->constant.whole], model->arguments[0]);
    return model->arguments[0];
}

static void add_source(Puller *state, const Function *pushing) {
    Builder *builder = &state->builder;
    Array **arrays = NEW_ARRAY(builder->arena, Array *, pushing->slot_count);
    for (int slot = 0; slot < pushing->input_count; slot++)
        arrays[slot] = build_port_like(builder, pushing->arrays.items[slot]);
    state->from = state->collector->from ? arrays[state->collector->from->slot] : NULL;
    Splice *splice = splice_begin(builder, pushing, arrays, replace_in_source, state);
    for (int along = 0; along < pushing->rank; along++)
        state->grid[along] = splice_value(splice, pushing->domain[along]);
    add_output(state);
    FOR_EACH (port, pushing->results) {
        int64_t count = port->array->extent[0]->constant.whole;
        Node **variables = NEW_ARRAY(builder->arena, Node *, count);
        for (int64_t i = 0; i < count; i++)
            variables[i] = build_variable(builder, port->name, port->type, NULL);
        *(state->own_values ? &state->own_flags : &state->own_values) = variables;
    }
    Node *branch =
        build_begin(builder, (Node){OP_IF, ARGUMENTS(has_source(state, state->pushes.items[0]))});
    splice_body(splice);
    build_end(builder, branch);
}

/* ---- The order of the pushes to one element ---- */

/* Where only one of two cells lies across a seam, they change places. */
static Node *comes_before(Puller *state, const Push *a, const Push *b, unsigned unrolled) {
    Builder *builder = &state->builder;
    int old = 0, along = 0;
    for (; old < state->old_rank && a->order[old] == b->order[old]; old++)
        along += !(unrolled >> old & 1);
    if (old == state->old_rank)
        return build_number(builder, LK_BOOL, a < b);
    Node *does = build_number(builder, LK_BOOL, a->order[old] < b->order[old]);
    for (int axis = 0; axis < state->collector->rank && !(unrolled >> old & 1); axis++)
        for (int side = 0; side < 2 && state->along[axis] == along; side++)
            if ((side ? b : a)->wraps >> axis & 1)
                does = build_binary(builder, OP_XOR, does, is_past_end(state, side ? b : a, axis));
    return does;
}

/* What an element may get from one push. */
typedef struct Term {
    const Push *push;
    Node *value, *is_made;
    Node *turn; /* how many others come before it */
} Term;

typedef LIST(Term) TermList;

static TermList find_terms(Puller *state, const int64_t *component, unsigned unrolled) {
    Builder *builder = &state->builder;
    TermList terms = {0};
    FOR_EACH (each, state->pushes)
        if (goes_to(state, *each, component))
            PUSH(builder->arena, terms,
                 (Term){*each, load_kept(state, false, (*each)->value, *each),
                        is_made(state, *each), build_number(builder, LK_I32, 0)});
    FOR_EACH (term, terms) {
        FOR_EACH (other, terms) {
            Node *is_earlier = comes_before(state, other->push, term->push, unrolled);
            term->turn =
                build_binary(builder, OP_ADD, term->turn, build_cast(builder, LK_I32, is_earlier));
        }
    }
    return terms;
}

/* What the terms make of an element that starts as `old`. See partial_apply(). */
static Node *combine(Puller *state, TermList terms, Node *old) {
    Builder *builder = &state->builder;
    bool adds = state->collector->collect == COLLECT_SUM;
    Type wide = partial_type(state->collector);
    Node *zero = build_number(builder, old->type, 0), *nothing = build_number(builder, wide, 0);
    Node *total = nothing, *latest = old;
    for (int turn = 0; turn < terms.count; turn++) {
        latest = adds ? zero : latest;
        FOR_EACH (term, terms) {
            Node *is_due =
                build_binary(builder, OP_EQ, term->turn, build_number(builder, LK_I32, turn));
            bool is_filled = adds && term->push->flag == EVERY_CELL;
            latest = build_select(
                builder, is_filled ? is_due : build_binary(builder, OP_AND, is_due, term->is_made),
                term->value, latest);
        }
        total =
            adds ? build_binary(builder, OP_ADD, total, build_cast(builder, wide, latest)) : total;
    }
    if (!adds)
        return latest;
    Node *sum = build_cast(
        builder, old->type,
        state->from ? build_binary(builder, OP_ADD, build_cast(builder, wide, old), total) : total);
    sum = build_select(builder, build_binary(builder, OP_EQ, sum, zero), zero, sum);
    return state->from
               ? build_select(builder, build_binary(builder, OP_EQ, total, nothing), old, sum)
               : sum;
}

/* ---- The kernel ---- */

static Node *load_start(Puller *state, const int64_t *component) {
    Builder *builder = &state->builder;
    Node *index[MAX_RANK] = {0};
    for (int axis = 0; axis < state->collector->rank; axis++)
        index[axis] = state->along[axis] == NO_AXIS ? build_number(builder, LK_I32, component[axis])
                                                    : build_index(builder, state->along[axis]);
    return state->from ? build_load(builder, state->from, index)
                       : build_number(builder, state->collector->type, 0);
}

Function *pulling_kernel(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    unsigned unrolled = (unsigned char)derivation->facts[UNROLLED];
    Puller state = {begin_like(scratch, old, old->name), old->arrays.items[derivation->facts[SLOT]],
                    .old_rank = old->rank};
    Function *kernel = state.builder.function;
    Pushes pushes;
    find_pushes(scratch, old, unrolled, &pushes);
    FOR_EACH (each, pushes.list)
        if (each->slot == state.collector->slot)
            PUSH(scratch, state.pushes, each);
    kernel->rank = old->rank - __builtin_popcount(unrolled);
    if (!state.pushes.count || !find_shape(&state, derivation->facts, kernel->rank) ||
        pushes.value_counts[state.collector->slot] > MOST_VALUES_EACH * state.components)
        return NULL;
    if (!derivation->facts[IS_ALONE]) {
        add_kept_inputs(&state, &pushes);
        add_output(&state);
    } else if (have_one_source(&state)) {
        add_source(&state, keep_pushes(scratch, old, unrolled, &pushes));
    } else {
        return NULL;
    }
    HeldOutput *held = NEW_ARRAY(scratch, HeldOutput, state.components);
    for (int64_t i = 0; i < state.components; i++) {
        find_component(&state, i, held[i].components);
        TermList terms = find_terms(&state, held[i].components, unrolled);
        held[i].value = combine(&state, terms, load_start(&state, held[i].components));
        held[i].place = state.collector->place;
    }
    for (int64_t i = 0; i < state.components; i++)
        store_output(&state.builder, state.output, &held[i]);
    return block_size(&kernel->body) > MOST_NODES ? NULL : prepare_derived(arena, scratch, kernel);
}
