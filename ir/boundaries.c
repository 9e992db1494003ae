/* Most programs do their own edges: `(x + n - 1) % n`, `& (n - 1)`, `min` and `max`, or an `if`
 * that resets a local. As boundary modes, the same reads are contiguous at the edges too, and have
 * the footprints that time tiling needs.
 *
 * The spelling suggests a mode, and the index before it was moved. The requirement is that the two
 * agree with what was written, before the axis, within it and after it. */
#include <stdlib.h>

#include "base/numbers.h"
#include "ir/build_affine.h"
#include "ir/rebuild.h"
#include "ir/segment.h"
#include "ir/variants.h"

enum { NEAR = 4, MOST_PIECES = 64, MOST_EDGES = 256 };

/* ---- Guessing ---- */

typedef struct Guess {
    Affine base; /* the index before it was moved */
    bool has_base, has_remainder, jumps, reverses;
    int pieces;
} Guess;

static bool is_far(const Affine *form) {
    return form->count > 0 || llabs(form->constant) > NEAR;
}

/* Of `x + 1`, `x` and `x + 1 - n`, the first is the likeliest base. */
static int64_t oddness(const Affine *form) {
    return ((int64_t)form->count << 40) + (form->constant ? 2 * llabs(form->constant) : 3);
}

static void add_leaf(Guess *guess, Affine leaf, const Affine *modulus) {
    Affine rest = leaf;
    int axis = affine_axis(&leaf);
    int64_t factor = axis < 0 ? 0 : affine_take_index(&rest, axis);
    guess->reverses |= factor == -1;
    if (factor != 1 || (modulus && !affine_add(&leaf, -affine_turns(&leaf, modulus), modulus)))
        return;
    Affine apart = leaf;
    guess->jumps |= guess->has_base && affine_add(&apart, -1, &guess->base) && is_far(&apart);
    if (!guess->has_base || oddness(&leaf) < oddness(&guess->base))
        guess->base = leaf;
    guess->has_base = true;
}

/* Whether a test of one end of the axis chooses an index at the other. */
static bool chooses_other_end(const Node *select) {
    const Node *test = select->arguments[0];
    for (int arm = 1; arm < 3 && op_is(test->op, COMPARES); arm++) {
        for (int side = 0; side < 2; side++) {
            if (!select->arguments[arm]->invariant || !test->arguments[side]->invariant)
                continue;
            Affine chosen = affine_of(select->arguments[arm]),
                   end = affine_of(test->arguments[side]);
            return is_far(&chosen) != is_far(&end);
        }
    }
    return false;
}

static bool is_piecewise(const Node *value) {
    return !value->invariant &&
           (value->op == OP_SELECT || value->op == OP_MIN || value->op == OP_MAX ||
            value->op == OP_ABS || value->op == OP_MOD || value->op == OP_AND);
}

/* Finds the affine forms that `outer + sign * value` may come to. */
static void find_leaves(Guess *guess, Node *value, Affine outer, int64_t sign,
                        const Affine *modulus) {
    Affine form = affine_of(value), divisor;
    if (++guess->pieces > MOST_PIECES || !affine_add(&outer, sign, &form))
        return;
    int at = 0;
    while (at < outer.count && !is_piecewise(outer.terms[at].value))
        at++;
    if (at == outer.count) {
        add_leaf(guess, outer, modulus);
        return;
    }
    Node *piece = outer.terms[at].value;
    sign = outer.terms[at].factor;
    outer.terms[at] = outer.terms[--outer.count];
    if (affine_modulus(piece, &divisor)) {
        guess->has_remainder = true;
        find_leaves(guess, piece->arguments[0], outer, sign, &divisor);
        return;
    }
    guess->jumps |= piece->op == OP_SELECT && chooses_other_end(piece);
    if (piece->op == OP_ABS)
        find_leaves(guess, piece->arguments[0], outer, -sign, modulus);
    for (int i = piece->op == OP_SELECT; i < piece->count; i++)
        find_leaves(guess, piece->arguments[i], outer, sign, modulus);
}

/* Returns false if the index is not moved by hand. */
static bool guess_edge(const Node *load, int axis, Affine *base, Boundary *boundary) {
    Guess guess = {0};
    if (load->boundary[axis] == BOUNDARY_INSIDE)
        return false;
    Affine extent = affine_of(load->array->extent[axis]);
    guess.has_remainder = load->boundary[axis] == BOUNDARY_WRAP;
    find_leaves(&guess, load->arguments[axis], (Affine){0}, 1,
                guess.has_remainder ? &extent : NULL);
    *base = guess.base;
    *boundary = guess.has_remainder ? BOUNDARY_WRAP
                : guess.reverses    ? BOUNDARY_MIRROR
                : guess.jumps       ? BOUNDARY_WRAP
                                    : BOUNDARY_CLAMP;
    return guess.has_base && guess.pieces > 1;
}

/* ---- Checking ---- */

static Node *wide(Builder *builder, int64_t value) {
    return build_number(builder, LK_I64, value);
}

/* The values of a form over the whole domain, as a stretch that is linear if they fit an i32. */
static Segment find_stretch(Builder *builder, const Affine *form) {
    Range range;
    if (!range_of(builder->arena, form, &range))
        return (Segment){0};
    Segment stretch = segment_between(builder, affine_extreme(builder, range.low, -1),
                                      affine_extreme(builder, range.high, 1));
    require(builder, &stretch.is_linear,
            build_binary(builder, OP_LE, wide(builder, INT32_MIN), stretch.end[0]));
    require(builder, &stretch.is_linear,
            build_binary(builder, OP_LE, stretch.end[1], wide(builder, INT32_MAX)));
    FOR_EACH (condition, range.provided)
        require(builder, &stretch.is_linear,
                build_binary(builder, OP_LE, wide(builder, 0),
                             affine_extreme(builder, *condition, -1)));
    return stretch;
}

/* A remainder by the extent is a wrap, however many turns the dividend makes. */
static Node *check_remainder(Builder *builder, const Node *index, Node *extent,
                             const Affine *base) {
    Node *divisor = build_modulus(builder, index);
    if (!divisor)
        return NULL;
    Affine dividend = affine_of(index->arguments[0]), apart = dividend, size = affine_of(divisor);
    if (!affine_add(&apart, -1, base) || !affine_add(&apart, -affine_turns(&apart, &size), &size) ||
        apart.count || apart.constant)
        return NULL;
    /* Nor may the divisor's own form have wrapped, since turns of it were taken off. */
    Node *holds = find_stretch(builder, &dividend).is_linear;
    if (!holds)
        return NULL;
    require(builder, &holds,
            build_binary(builder, OP_EQ, affine_build(builder, &size),
                         build_cast(builder, LK_I64, extent)));
    require(builder, &holds,
            index->op == OP_AND
                ? build_is_power_of_two(builder, divisor)
                : build_binary(builder, OP_LT, build_number(builder, LK_I32, 0), divisor));
    return holds;
}

static Node *check_pieces(Builder *builder, const Node *load, int axis, const Affine *base,
                          Boundary boundary, Segment whole) {
    Node *extent = load->array->extent[axis], *size = build_cast(builder, LK_I64, extent);
    Node *starts[] = {whole.end[0], wide(builder, 0), size,
                      build_binary(builder, OP_ADD, whole.end[1], wide(builder, 1))};
    Node *holds = build_binary(builder, OP_LT, wide(builder, 0), size);
    for (int part = 0; part < 3; part++) {
        Node *last = build_binary(builder, OP_SUB, starts[part + 1], wide(builder, 1));
        Segment stretch =
            segment_between(builder, build_binary(builder, OP_MAX, starts[part], whole.end[0]),
                            build_binary(builder, OP_MIN, last, whole.end[1]));
        Segment written = segment_of(builder, load->arguments[axis], base, stretch);
        if (!written.end[0])
            return NULL;
        Node *agree =
            segments_agree(builder, segment_moved(builder, load->boundary[axis], written, extent),
                           segment_moved(builder, boundary, stretch, extent));
        Node *is_empty = build_binary(builder, OP_LT, stretch.end[1], stretch.end[0]);
        require(builder, &holds, build_binary(builder, OP_OR, is_empty, agree));
    }
    return holds;
}

/* Whether reading `base` in this mode is what the load does, or null if that cannot be said. */
static Node *check_edge(Builder *builder, const Node *load, int axis, const Affine *base,
                        Boundary boundary) {
    Segment whole = find_stretch(builder, base);
    if (!whole.is_linear)
        return NULL;
    Node *holds = check_remainder(builder, load->arguments[axis], load->array->extent[axis], base);
    holds = holds ? holds : check_pieces(builder, load, axis, base, boundary, whole);
    return holds ? build_binary(builder, OP_AND, holds, whole.is_linear) : NULL;
}

/* ---- The pass ---- */

typedef struct Namer {
    bool *has_edges; /* by array id */
    bool found;
    int checked;
    Node *requirement;
} Namer;

static bool reads_parameter(const Node *node) {
    return node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER && !node->invariant;
}

/* With no offset anywhere, as in `table[x % 3]`, an array is more likely a table than a grid. */
static void look(Node *node, void *context) {
    Namer *state = context;
    Affine base;
    Boundary boundary = BOUNDARY_CHECK;
    for (int axis = 0; reads_parameter(node) && axis < node->array->rank; axis++)
        if (guess_edge(node, axis, &base, &boundary) && (base.count > 1 || base.constant))
            state->found = state->has_edges[node->array->id] = true;
}

static Node *name_edges(void *context, Builder *builder, const Node *old, Node *model) {
    Namer *state = context;
    if (!reads_parameter(old) || !state->has_edges[old->array->id])
        return NULL;
    for (int axis = 0; axis < old->array->rank && state->checked < MOST_EDGES; axis++) {
        Affine base;
        Boundary boundary = BOUNDARY_CHECK;
        if (!guess_edge(model, axis, &base, &boundary))
            continue;
        state->checked++;
        Node *holds = check_edge(builder, model, axis, &base, boundary);
        if (!holds || node_is_whole(holds, 0))
            continue;
        require(builder, &state->requirement, holds);
        model->arguments[axis] = affine_build_index(builder, &base);
        model->boundary[axis] = boundary;
    }
    return NULL;
}

Function *name_boundaries(Arena *arena, const Function *kernel) {
    Namer state = {.has_edges = NEW_ARRAY(arena, bool, kernel->arrays.count)};
    block_visit(&kernel->body, look, &state);
    if (!state.found)
        return NULL;
    Function *copy = rebuild(arena, kernel, name_edges, &state);
    return with_requirement(arena, copy, state.requirement);
}
