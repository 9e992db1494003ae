#include "simd/regions.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/build_affine.h"
#include "ir/evaluate.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"
#include "simd/choices.h"

/* The grid on which tests are guessed. */
enum { TYPICAL_EXTENT = 512, TYPICAL_RADIUS = 2, DEEPEST_GUESS = 8 };
/* The thickest edge that is left out of the interior. A test that is the same along a row costs
 * little where it stays, so across rows only thin ones are. */
enum { EDGE_OF_ROW = 64, EDGE_ROWS = 8, FURTHEST_MOVED_ROW = 32 };

/* Code generation splits an index into a cell's own and a small constant, which needs this room. */
enum { LONGEST_INTERIOR = INT32_MAX - (1 << 17) };

typedef enum Role { ROLE_UNKNOWN, ROLE_RADIUS, ROLE_PLACE, ROLE_EXTENT } Role;

typedef struct Specialiser {
    Builder *builder;
    Role *roles;    /* by the number of a scalar parameter */
    bool *in_setup; /* by old id */
    bool *in_layer; /* by old id: only cells that pass a test of their indices come here */
    Region region;
    int lanes;
    bool at_last_cell; /* of the region, and not at its first, is where guesses are made */
    bool decides_accesses;
    bool is_in_layer;      /* so what it assumes must be likely to hold for the other cells too */
    bool keeps_rows;       /* it assumes nothing that is likely to leave one out */
    bool guessed_blindly;  /* the last guess used a parameter with no known role */
    bool guessed_radius;   /* or one that was taken for a radius */
    bool guessed_place;    /* or one that is known to lie well inside the grid */
    bool doubts_radii;     /* so that tests on those stay */
    bool wraps_neighbours; /* some remainder is of a cell's index plus an offset */
    bool changed;
} Specialiser;

/* ---- Guessing ---- */

static void give_role(Specialiser *state, const Node *value, Role role, int depth) {
    if (value->op == OP_ARGUMENT && state->roles[value->number] < role)
        state->roles[value->number] = role;
    for (int i = 0; i < value->count && op_is(value->op, PURE) && depth < DEEPEST_GUESS / 2; i++)
        give_role(state, value->arguments[i], role, depth + 1);
}

static void find_radii(Node *node, void *context) {
    int count = node->op == OP_FOR ? 1 : node->op == OP_LOAD ? node->array->rank : 0;
    for (int i = 0; i < count; i++) {
        Affine form = affine_of(node->arguments[i]);
        for (int term = 0;
             term < form.count && (node->op == OP_FOR || affine_axis(&form) != NO_AXIS); term++)
            if (form.terms[term].value->invariant)
                give_role(context, form.terms[term].value, ROLE_RADIUS, 0);
    }
}

static void find_extents(Node **root, void *context) {
    if ((*root)->type == LK_I32)
        give_role(context, *root, ROLE_EXTENT, 0);
}

/* Whether the region is to have all the cells on an axis at which guesses are made. */
static bool is_taken_whole(const Specialiser *state, int axis) {
    return axis == state->builder->function->rank - 1 ? state->region != REGION_INTERIOR
                                                      : axis >= 0 && state->keeps_rows;
}

static int64_t edge_of(const Specialiser *state, int axis, int64_t extent) {
    return axis == state->builder->function->rank - 1 ? least(extent / 4, EDGE_OF_ROW)
           : extent < EDGE_ROWS                       ? 0
                                                      : least(extent / 8, EDGE_ROWS);
}

static int64_t guess_index(const Specialiser *state, int axis, int64_t extent) {
    int64_t first = 0, end = extent;
    bool is_last = axis == state->builder->function->rank - 1;
    if (!is_taken_whole(state, axis))
        end -= first = edge_of(state, axis, extent);
    else if (is_last && state->region == REGION_HEAD)
        end = least(state->lanes, extent);
    else if (is_last && state->region == REGION_TAIL)
        first = round_down(most(extent - 1, 0), state->lanes);
    return state->at_last_cell ? end - 1 : first;
}

static bool is_made_of(const Node *value, const Node *part, int depth) {
    bool is = value == part;
    for (int i = 0; i < value->count && op_is(value->op, PURE) && depth < DEEPEST_GUESS / 2; i++)
        is |= is_made_of(value->arguments[i], part, depth + 1);
    return is;
}

/* The length of a table, such as a layer's profile, says nothing of the grid's. */
static bool is_grid_extent(const Function *kernel, const Node *extent) {
    bool is = extent->array->rank > 1 || kernel->rank == 1;
    for (int axis = 0; axis < kernel->rank; axis++)
        is |= is_made_of(kernel->domain[axis], extent, 0);
    return is;
}

static Scalar guess_value(Specialiser *state, const Node *value, int depth) {
    Scalar arguments[3] = {0};
    if (value->op == OP_CONSTANT)
        return value->constant;
    if (value->op == OP_INDEX)
        return (Scalar){guess_index(
            state, value->number,
            guess_value(state, state->builder->function->domain[value->number], depth).whole)};
    if (op_is(value->op, PURE) && value->count && depth < DEEPEST_GUESS) {
        for (int i = 0; i < value->count; i++)
            arguments[i] = guess_value(state, value->arguments[i], depth + 1);
        return op_evaluate(value->op, value->type, value->arguments[value->count - 1]->type,
                           arguments, LK_MATH_STRICT);
    }
    Role role = value->op == OP_EXTENT && is_grid_extent(state->builder->function, value)
                    ? ROLE_EXTENT
                : value->op == OP_ARGUMENT ? state->roles[value->number]
                                           : ROLE_UNKNOWN;
    state->guessed_blindly |= role == ROLE_UNKNOWN || role == ROLE_PLACE;
    state->guessed_place |= role == ROLE_PLACE;
    state->guessed_radius |= role == ROLE_RADIUS;
    return scalar_cast(value->type, LK_I64,
                       (Scalar){role == ROLE_RADIUS ? TYPICAL_RADIUS : TYPICAL_EXTENT});
}

static int64_t guess_at(Specialiser *state, const Affine *form, bool at_last_cell) {
    int64_t sum = form->constant;
    state->at_last_cell = at_last_cell;
    for (int i = 0; i < form->count; i++)
        sum += form->terms[i].factor * guess_value(state, form->terms[i].value, 0).whole;
    return sum;
}

static int64_t guess_least(Specialiser *state, const Affine *form) {
    return least(guess_at(state, form, false), guess_at(state, form, true));
}

static int64_t guess_most(Specialiser *state, const Affine *form) {
    return most(guess_at(state, form, false), guess_at(state, form, true));
}

/* ---- Narrowing the box ---- */

static Node *number(const Specialiser *state, int64_t value) {
    return build_number(state->builder, LK_I64, value);
}

/* Keeps only the cells where `form` is at least zero. */
static void assume(Specialiser *state, Affine form) {
    Builder *builder = state->builder;
    Function *kernel = builder->function;
    int axis = affine_axis(&form);
    int64_t factor = affine_take_index(&form, axis);
    Node *rest = affine_build(builder, &form);
    if (factor == 0) {
        kernel->valid_high[0] =
            build_select(builder, build_binary(builder, OP_LE, number(state, 0), rest),
                         kernel->valid_high[0], number(state, 0));
        return;
    }
    Node *quotient = build_binary(builder, OP_DIV, rest, number(state, llabs(factor)));
    if (factor > 0)
        kernel->valid_low[axis] = build_binary(builder, OP_MAX, kernel->valid_low[axis],
                                               build_unary(builder, OP_NEG, quotient));
    else
        kernel->valid_high[axis] =
            build_binary(builder, OP_MIN, kernel->valid_high[axis],
                         build_binary(builder, OP_ADD, quotient, number(state, 1)));
}

/* Assumes all of the forms, or none if the cells where they hold are no box, or there are none, or
 * they are unlikely to take in all that this region must. */
static bool assume_all(Specialiser *state, AffineList forms) {
    FOR_EACH (form, forms)
        if (affine_axis(form) == MANY_AXES || (form->count == 0 && form->constant < 0) ||
            ((is_taken_whole(state, affine_axis(form)) ||
              (state->is_in_layer && affine_axis(form) >= 0)) &&
             guess_least(state, form) < 0))
            return false;
    FOR_EACH (form, forms)
        assume(state, *form);
    state->changed = true;
    return true;
}

/* Adds `sign` times `form`, less `least`. */
static bool add_bound(Specialiser *state, AffineList *forms, int sign, const Affine *form,
                      int64_t least) {
    Affine bound = {.constant = -least};
    bool fits = affine_add(&bound, sign, form);
    PUSH(state->builder->arena, *forms, bound);
    return fits;
}

static void add_all(Specialiser *state, AffineList *forms, AffineList more) {
    FOR_EACH (form, more)
        PUSH(state->builder->arena, *forms, *form);
}

/* ---- Deciding ---- */

/* Decides whether a - b is at least `above` (returning 1) or at most `below` (-1), or returns 0. */
static int decide_order(Specialiser *state, Node *a, Node *b, int above, int below) {
    Arena *arena = state->builder->arena;
    Range first, second, difference;
    Affine form = affine_of(a), other = affine_of(b);
    if (!range_of_value(arena, a, &first) || !range_of_value(arena, b, &second) ||
        !affine_add(&form, -1, &other) || !range_of(arena, &form, &difference))
        return 0;
    int axis = affine_axis(&difference.low);
    if (axis < 0 || axis != affine_axis(&difference.high))
        return 0;

    /* Only a test that turns near an edge is decided, as the cells beyond it leave the interior. */
    Node *domain = state->builder->function->domain[axis];
    bool is_equality = above - below > 1; /* which further in marks a point, and not a layer */
    int64_t edge = is_equality ? EDGE_ROWS : edge_of(state, axis, TYPICAL_EXTENT);
    if (domain->op != OP_CONSTANT && difference.low.count == 1 &&
        llabs(difference.low.constant) > edge * llabs(difference.low.terms[0].factor))
        return 0;
    state->guessed_blindly = state->guessed_radius = state->guessed_place = false;
    int order = guess_least(state, &difference.low) >= above   ? 1
                : guess_most(state, &difference.high) <= below ? -1
                                                               : 0;
    /* A parameter could be anywhere, unless it is used as a size is: `x == width - 1`. */
    bool is_like_size = form.constant != 0 && form.count <= 2 && !state->guessed_place;
    if (order == 0 || (state->guessed_blindly && !is_like_size) ||
        (state->guessed_radius && state->doubts_radii))
        return 0;
    AffineList forms = first.provided;
    add_all(state, &forms, second.provided);
    bool fits = order > 0 ? add_bound(state, &forms, 1, &difference.low, above)
                          : add_bound(state, &forms, -1, &difference.high, -below);
    return fits && assume_all(state, forms) ? order : 0;
}

/* Assumes that an index lies from 0 up to `extent`. For a quotient, that bounds its dividend. */
static bool decide_inside(Specialiser *state, Node *index, Node *extent) {
    Arena *arena = state->builder->arena;
    Range range, size;
    Affine form = affine_of(index);
    int over = affine_divisor(&form);
    if (!(over > 1 ? range_of_value(arena, form.terms[0].value->arguments[0], &range)
                   : range_of(arena, &form, &range)) ||
        !range_of_value(arena, extent, &size) || !affine_add(&range.high, -over, &size.low))
        return false;
    range.low.constant += over > 1 ? over * form.constant : 0;
    range.high.constant += over > 1 ? over * form.constant : 0;
    AffineList forms = range.provided;
    add_all(state, &forms, size.provided);
    return add_bound(state, &forms, 1, &range.low, 0) &&
           add_bound(state, &forms, -1, &range.high, 1) && assume_all(state, forms);
}

static bool is_offset_index(Node *index) {
    Affine form = affine_of(index);
    return affine_axis(&form) >= 0 && index->op != OP_INDEX;
}

static void find_wraps(Node *node, void *context) {
    Specialiser *state = context;
    if ((node->op == OP_MOD || node->op == OP_AND) && node->type == LK_I32)
        state->wraps_neighbours |= is_offset_index(node->arguments[0]);
    for (int axis = 0; node->op == OP_LOAD && axis < node->array->rank; axis++)
        state->wraps_neighbours |= node->boundary[axis] == BOUNDARY_WRAP;
}

/* Alone, `x % n` is a place in a block. Among a stencil's wraps it is the cell itself. */
static bool cuts_into_blocks(const Specialiser *state, const Node *index, const Node *extent) {
    return index->op == OP_INDEX && !state->wraps_neighbours &&
           extent != state->builder->function->domain[index->number];
}

/* A remainder by the grid's own size is a wrap-around, which changes only the edges. */
static Node *decide_wrap(Specialiser *state, Node *index, Node *extent) {
    Builder *builder = state->builder;
    Range range;
    Affine size = affine_of(extent);
    if (!extent->invariant || cuts_into_blocks(state, index, extent) ||
        !range_of_value(builder->arena, index, &range) || affine_axis(&range.low) < 0)
        return NULL;
    int64_t typical = guess_least(state, &size);
    int64_t domain =
        guess_value(state, builder->function->domain[affine_axis(&range.low)], 0).whole;
    if (typical <= 0 || 4 * typical < 3 * domain ||
        (state->guessed_blindly && extent->op != OP_ARGUMENT))
        return NULL;
    int64_t middle = (guess_least(state, &range.low) + guess_most(state, &range.low)) / 2;
    Node *turns = build_number(builder, LK_I32, floor_divide(middle, typical));
    Node *moved =
        build_binary(builder, OP_SUB, index, build_binary(builder, OP_MUL, extent, turns));
    return assume_all(state, range.provided) && decide_inside(state, moved, extent) ? moved : NULL;
}

/* A mask is such a remainder if it is one less than a power of two. */
static Node *decide_mask(Specialiser *state, const Node *model) {
    Builder *builder = state->builder;
    Node *size = build_modulus(builder, model);
    Node *is_remainder = size ? build_is_power_of_two(builder, size) : NULL;
    state->guessed_blindly = false;
    Node *moved = size && !node_is_whole(is_remainder, 0)
                      ? decide_wrap(state, model->arguments[0], size)
                      : NULL;
    if (moved)
        assume(state, (Affine){-1, 1, {{is_remainder, 1}}});
    return moved;
}

static Node *decide_test(Specialiser *state, const Node *model) {
    Node *a = model->arguments[0], *b = model->arguments[1];
    int order = 0;
    switch (model->op) {
    case OP_EQ:
    case OP_NE:
        return decide_order(state, a, b, 1, -1)
                   ? build_number(state->builder, LK_BOOL, model->op == OP_NE)
                   : NULL;
    case OP_LT:
    case OP_LE:
        order =
            model->op == OP_LT ? decide_order(state, a, b, 0, -1) : decide_order(state, a, b, 1, 0);
        return order ? build_number(state->builder, LK_BOOL, order < 0) : NULL;
    case OP_MIN:
    case OP_MAX:
        order = decide_order(state, a, b, 0, 0);
        return order == 0 ? NULL : (order < 0) == (model->op == OP_MIN) ? a : b;
    case OP_MOD: state->guessed_blindly = false; return decide_wrap(state, a, b);
    case OP_AND: return decide_mask(state, model);
    default: return NULL;
    }
}

/* Whether a wrapped read is shifted by a parameter, so that its seam may fall anywhere. Deciding it
 * would leave all that lies beyond the seam out of the interior. */
static bool has_moving_seam(const Node *load, int axis) {
    Affine form = affine_of(load->arguments[axis]);
    for (int i = 0; i < form.count && load->boundary[axis] == BOUNDARY_WRAP; i++)
        if (form.terms[i].value->op == OP_ARGUMENT &&
            form.terms[i].value != load->array->extent[axis])
            return form.count == 2 && affine_axis(&form) >= 0;
    return false;
}

/* ---- Boundary modes that cost nothing along a row ---- */

/* Whether the cells of a row read along one row of a parameter, and any fill is zero. */
static bool reads_along_row(const Function *kernel, const Node *load) {
    int last = load->array->rank - 1;
    if (load->op != OP_LOAD || load->array->kind != ARRAY_PARAMETER)
        return false;
    Affine column = affine_of(load->arguments[last]);
    bool does = affine_take_index(&column, kernel->rank - 1) == 1;
    for (int i = 0; i < column.count; i++)
        does &= is_same_along_row(kernel, column.terms[i].value, false);
    for (int axis = 0; axis <= last; axis++) {
        const Node *fill = load->arguments[last + 1 + axis];
        does &= (axis == last || is_same_along_row(kernel, load->arguments[axis], false)) &&
                (!fill || (fill->op == OP_CONSTANT && fill->constant.whole == 0));
    }
    return does;
}

/* Assumes what lets the mode be applied with no branch: see row_boundary(). */
static bool decide_by_row(Specialiser *state, const Node *load, int axis) {
    const Array *array = load->array;
    AffineList forms = {0};
    if (load->boundary[axis] == BOUNDARY_FILL)
        return add_bound(state, &forms, -1, &(Affine){0, 1, {{array->extent[array->rank - 1], 1}}},
                         -LONGEST_FILLED_ROW) &&
               assume_all(state, forms);
    Affine index = affine_of(load->arguments[axis]), extent = {0, 1, {{array->extent[axis], 1}}};
    int64_t offset = llabs(index.constant);
    return index.count == 1 && index.terms[0].factor == 1 && affine_axis(&index) >= 0 &&
           offset <= FURTHEST_MOVED_ROW && add_bound(state, &forms, 1, &extent, offset + 1) &&
           affine_add(&index, -2, &extent) && add_bound(state, &forms, -1, &index, 2) &&
           assume_all(state, forms);
}

/* ---- The kernel ---- */

/* An array that only a layer of cells reads may be no thicker than the layer. */
static bool spans_domain(const Function *kernel, const Node *access, int axis) {
    Affine index = affine_of(access->arguments[axis]);
    int along = affine_axis(&index);
    if (along < 0)
        return true;
    Affine extent = affine_of(access->array->extent[axis]), own = affine_of(kernel->domain[along]);
    return affine_same_terms(&extent, &own) && llabs(extent.constant - own.constant) <= EDGE_ROWS;
}

static void decide_access(Specialiser *state, Node *model) {
    const Function *kernel = state->builder->function;
    bool is_along_row = state->lanes && reads_along_row(kernel, model);
    for (int axis = 0; axis < node_index_count(model); axis++) {
        Node **index = &model->arguments[axis], *extent = model->array->extent[axis];
        Boundary boundary = model->boundary[axis];
        if (boundary == BOUNDARY_INSIDE || has_moving_seam(model, axis))
            continue;
        if (is_along_row && boundary != BOUNDARY_CHECK && axis < model->array->rank - 1 &&
            decide_by_row(state, model, axis)) {
            model->number |= (int)boundary << ROW_BOUNDARY_BITS * axis;
            model->boundary[axis] = BOUNDARY_INSIDE;
            continue;
        }
        if (state->is_in_layer && !spans_domain(kernel, model, axis))
            continue;
        state->guessed_blindly = false;
        /* A tile holds what a stencil reads as it is written, so such a read may not move. */
        bool may_move = boundary == BOUNDARY_WRAP && !map_is_stencil(&model->array->map[axis]);
        Node *moved = may_move ? decide_wrap(state, *index, extent) : NULL;
        *index = moved ? moved : *index;
        if (moved || decide_inside(state, *index, extent))
            model->boundary[axis] = BOUNDARY_INSIDE;
    }
}

static Node *decide(void *context, Builder *builder, const Node *old, Node *model) {
    Specialiser *state = context;
    state->builder = builder;
    if (state->in_setup[old->id])
        return NULL;
    state->is_in_layer = state->in_layer[old->id];
    if (op_is(old->op, ACCESSES) && state->decides_accesses)
        decide_access(state, model);
    state->is_in_layer = false;
    bool is_test = op_is(old->op, PURE) && old->count == 2 && old->arguments[0]->type == LK_I32;
    return is_test ? decide_test(state, model) : NULL;
}

static void mark(Node *node, void *flags) {
    ((bool *)flags)[node->id] = true;
}

/* Whether a condition compares an index with something that all cells share. */
static bool marks_off_layer(Node *test, int depth) {
    if (test->type == LK_BOOL && op_is(test->op, COMPARES) && test->arguments[0]->type == LK_I32) {
        Affine form = affine_of(test->arguments[0]), other = affine_of(test->arguments[1]);
        return affine_add(&form, -1, &other) && affine_axis(&form) >= 0;
    }
    bool does = false;
    for (int i = 0; i < test->count && op_is(test->op, PURE) && depth < DEEPEST_GUESS; i++)
        does |=
            test->arguments[i]->type == LK_BOOL && marks_off_layer(test->arguments[i], depth + 1);
    return does;
}

static void mark_layer(Node *node, void *flags) {
    if (node->op != OP_IF || ((bool *)flags)[node->id] || !marks_off_layer(node->arguments[0], 0))
        return;
    block_visit(&node->body, mark, flags);
    block_visit(&node->otherwise, mark, flags);
}

static Function *decide_all(Specialiser *state, Arena *arena, Function *kernel) {
    state->in_layer = NEW_ARRAY(arena, bool, kernel->node_count);
    block_visit(&kernel->body, mark_layer, state->in_layer);
    state->in_setup = NEW_ARRAY(arena, bool, kernel->node_count);
    state->changed = false;
    block_visit(&kernel->setup, mark, state->in_setup);
    Function *decided = rebuild(arena, kernel, decide, state);
    return state->changed ? simplify(arena, decided) : kernel;
}

/* Tests that rule out most reads have gone the way of an early return. Their parameter is then more
 * likely a place than a radius, as a wavefront's diagonal is. */
static Function *decide_tests(Specialiser *state, Arena *arena, Function *kernel) {
    Function *decided = decide_all(state, arena, kernel);
    state->doubts_radii = 2 * count_reads(decided, -1) < count_reads(kernel, -1);
    return state->doubts_radii ? decide_all(state, arena, kernel) : decided;
}

static Function *specialise(Arena *arena, const Function *general, Specialiser state) {
    Function *kernel = rebuild(arena, general, NULL, NULL);
    Builder builder = builder_resume(arena, kernel);
    state.builder = &builder;
    state.roles = NEW_ARRAY(arena, Role, kernel->scalar_count);
    function_visit(kernel, find_radii, &state);
    for (int i = 0; i < kernel->scalar_count; i++) {
        Magnitude magnitude = scalar_parameter(kernel, i)->magnitude;
        if (magnitude)
            state.roles[i] = magnitude == A_PLACE ? ROLE_PLACE : ROLE_UNKNOWN;
    }
    function_visit(kernel, find_wraps, &state);
    function_visit_roots(kernel, find_extents, &state);
    for (int axis = 0; axis < kernel->rank; axis++) {
        kernel->valid_low[axis] = number(&state, 0);
        kernel->valid_high[axis] = number(&state, LONGEST_INTERIOR);
    }
    /* Tests come first, so that an access which they rule out does not narrow the box. */
    kernel = split_choices(arena, decide_tests(&state, arena, kernel));
    state.decides_accesses = true;
    for (int round = 0; round < 2; round++)
        kernel = decide_all(&state, arena, kernel);
    return kernel;
}

Function *specialise_region(Arena *arena, const Function *kernel, Region region, int lanes) {
    return specialise(arena, kernel, (Specialiser){.region = region, .lanes = lanes});
}

Function *specialise_along_rows(Arena *arena, const Function *kernel, Region region, int lanes) {
    return specialise(arena, kernel,
                      (Specialiser){.region = region, .lanes = lanes, .keeps_rows = true});
}

/* Edges mostly come in pairs, and the first is the plainer to see. */
bool leaves_out_rows(const Function *region) {
    bool does = false;
    for (int axis = 0; axis < region->rank - 1; axis++)
        does |= !node_is_whole(region->valid_low[axis], 0);
    return does;
}
