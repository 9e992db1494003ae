/* Reads and writes single elements. The IR has one mode for both ends of an axis, no `odd`, and
 * only `wrap` for emits, so the rest is built here from those. */
#include "ir/range.h"
#include "lang/kernel.h"

static const Edge NO_EDGES[2];

static const Edge *edges_of(View view, int axis) {
    return view.modes ? view.modes->of[axis] : NO_EDGES;
}

static bool has_mode(const Edge *edges, Mode mode) {
    return edges[0].mode == mode || edges[1].mode == mode;
}

static bool ends_differ(const Edge *edges) {
    return edges[0].mode != edges[1].mode || edges[0].fill.real != edges[1].fill.real ||
           edges[0].fill.imaginary != edges[1].fill.imaginary;
}

void apply_modes(Checker *checker, View *view, Type type, const ModeSyntax *syntax, int rank) {
    Modes *modes = NULL;
    for (int axis = 0; axis < rank; axis++) {
        if (syntax[axis].mode[0] == MODE_NONE)
            continue;
        if (!modes)
            view->modes = modes =
                view->modes ? arena_copy(checker->module->scratch, view->modes, sizeof *modes)
                            : NEW(checker->module->scratch, Modes);
        Edge *edges = modes->of[axis];
        for (int side = 0; side < 2; side++) {
            Expression *fill = syntax[axis].fill[side];
            edges[side] = (Edge){.mode = syntax[axis].mode[side]};
            if (fill)
                edges[side].fill = side && fill == syntax[axis].fill[0]
                                       ? edges[0].fill
                                       : check_number(checker, fill, type, "a fill value");
        }
        if (type == LK_BOOL && has_mode(edges, MODE_ODD))
            FAIL(checker, view->array->place, "'odd' changes a sign, and a bool has none");
    }
}

void apply_type_modes(Checker *checker, View *view, const TypeSyntax *type) {
    ModeSyntax modes[MOST_AXES];
    for (int axis = 0; axis < type->modes.count; axis++)
        modes[axis] = type->modes.items[axis].mode[0] ? type->modes.items[axis] : type->shared;
    if (type->modes.count)
        apply_modes(checker, view, check_type(checker, type->name), modes, type->modes.count);
}

/* ---- Where an index lands ---- */

static Landing reflect(Builder *builder, Mode mode, Node *index, Node *extent) {
    bool repeats_edge = mode != MODE_MIRROR;
    Node *half = build_cast(builder, LK_U32, build_with(builder, OP_SUB, extent, !repeats_edge));
    Node *period = build_binary(builder, OP_ADD, half, half);
    Node *distance = repeats_edge
                         ? build_binary(builder, OP_MAX, index, build_unary(builder, OP_NOT, index))
                         : build_unary(builder, OP_ABS, index);
    Node *phase = build_binary(builder, OP_MOD, build_cast(builder, LK_U32, distance), period);
    Node *image =
        build_binary(builder, OP_SUB, build_with(builder, OP_SUB, period, repeats_edge), phase);
    Landing landing = {
        .index = build_cast(builder, LK_I32, build_binary(builder, OP_MIN, phase, image))};
    if (mode == MODE_ODD)
        landing.is_negated = build_binary(builder, OP_NE, build_binary(builder, OP_LE, half, phase),
                                          build_with(builder, OP_LT, index, 0));
    return landing;
}

static Landing land_outside(Builder *builder, Mode mode, int side, Node *index, Node *extent) {
    Landing landing = {.index = index};
    if (mode == MODE_CLAMP)
        landing.index =
            side ? build_with(builder, OP_SUB, extent, 1) : build_number(builder, LK_I32, 0);
    else if (mode == MODE_WRAP)
        landing.index = build_binary(builder, OP_MOD, index, extent);
    else if (mode != MODE_NONE && mode != MODE_FILL)
        landing = reflect(builder, mode, index, extent);
    landing.is_filled = build_number(builder, LK_BOOL, mode == MODE_FILL);
    landing.is_negated =
        landing.is_negated ? landing.is_negated : build_number(builder, LK_BOOL, false);
    return landing;
}

Landing land_index(Builder *builder, const Edge *edges, Node *index, Node *extent) {
    Landing landing = land_outside(builder, MODE_NONE, 0, index, extent);
    for (int side = 0; side < 2 && edges[side].mode != MODE_NONE; side++) {
        Node *is_beyond = side ? build_binary(builder, OP_LE, extent, index)
                               : build_with(builder, OP_LT, index, 0);
        Landing beyond = land_outside(builder, edges[side].mode, side, index, extent);
        Node **kept[] = {&landing.index, &landing.is_filled, &landing.is_negated};
        Node *moved[] = {beyond.index, beyond.is_filled, beyond.is_negated};
        for (int i = 0; i < 3; i++)
            *kept[i] = moved[i] == *kept[i] ? moved[i]
                                            : build_select(builder, is_beyond, moved[i], *kept[i]);
    }
    return landing;
}

static Number negate_if(Checker *checker, Node *condition, Number number) {
    Operation negation =
        unary_operation(&(Token){TOKEN_SIGN, "-", .place = checker->builder->place});
    return select_number(checker->builder, condition, negation.apply(checker, &negation, &number),
                         number);
}

/* ---- Reads ---- */

typedef struct Read {
    Checker *checker;
    View view;
    Node *const *index;
    const Edge *edge[MOST_AXES]; /* that counts on each axis */
} Read;

static Node *load_part(const Read *read, int part) {
    static const Boundary boundaries[] = {BOUNDARY_CHECK,  BOUNDARY_CLAMP,     BOUNDARY_WRAP,
                                          BOUNDARY_MIRROR, BOUNDARY_SYMMETRIC, BOUNDARY_SYMMETRIC,
                                          BOUNDARY_FILL};
    Array *array = read->view.array;
    Node *arguments[2 * MAX_RANK] = {0};
    Node load = {OP_LOAD, array->type, .count = 2 * array->rank, .arguments = arguments,
                 .array = array};
    for (int axis = 0; axis < array_rank(array); axis++) {
        const Edge *edge = read->edge[axis];
        arguments[axis] = read->index[axis];
        arguments[array->rank + axis] = part ? edge->fill.imaginary : edge->fill.real;
        load.boundary[axis] = boundaries[edge->mode];
    }
    if (array->is_complex)
        arguments[array->rank - 1] = build_number(read->checker->builder, LK_I32, part);
    return build(read->checker->builder, load);
}

/* An earlier axis's fill wins, over a later one's sign too. */
static Number load_signed(const Read *read) {
    Builder *builder = read->checker->builder;
    Array *array = read->view.array;
    Number number = {.real = load_part(read, 0)};
    number.imaginary = array->is_complex ? load_part(read, 1) : NULL;
    for (int axis = 0; axis < array_rank(array); axis++) {
        if (read->edge[axis]->mode != MODE_ODD)
            continue;
        Node *is_negated = NULL;
        for (int other = axis; other >= 0; other--) {
            if (other < axis && read->edge[other]->mode != MODE_FILL)
                continue;
            Landing landing = land_index(builder, (Edge[]){*read->edge[other], *read->edge[other]},
                                         read->index[other], build_extent(builder, array, other));
            is_negated = other == axis
                             ? landing.is_negated
                             : build_binary(builder, OP_AND, is_negated,
                                            build_unary(builder, OP_NOT, landing.is_filled));
        }
        number = negate_if(read->checker, is_negated, number);
    }
    return number;
}

/* The only end of its axis that an index can pass, or -1. */
static int end_in_reach(const Read *read, int axis) {
    const Function *function = read->checker->builder->function;
    Affine form = affine_of(read->index[axis]);
    int along = affine_axis(&form);
    if (form.count == 0)
        return form.constant >= 0;
    if (form.count > 1 || along < 0 || form.terms[0].factor != 1)
        return -1;
    return form.constant >= 0                                          ? 1
           : function->domain[along] == read->view.array->extent[axis] ? 0
                                                                       : -1;
}

static Number load_from_axis(Read *read, int axis) {
    Builder *builder = read->checker->builder;
    if (axis == array_rank(read->view.array))
        return load_signed(read);
    const Edge *edges = edges_of(read->view, axis);
    int end = ends_differ(edges) ? end_in_reach(read, axis) : 0;
    if (end >= 0) {
        read->edge[axis] = &edges[end];
        return load_from_axis(read, axis + 1);
    }
    Number element = new_variables(builder, "element", array_type(read->view.array), (Number){0});
    Node *branch = build_begin(
        builder, (Node){OP_IF, ARGUMENTS(build_with(builder, OP_LT, read->index[axis], 0))});
    for (end = 0; end < 2; end++) {
        if (end)
            build_otherwise(builder, branch);
        read->edge[axis] = &edges[end];
        set_number(builder, element, load_from_axis(read, axis + 1));
    }
    build_end(builder, branch);
    return get_number(builder, element);
}

Number load_element(Checker *checker, View view, Node *const *index) {
    return load_from_axis(&(Read){checker, view, .index = index}, 0);
}

Number read_element_of(Checker *checker, View view, Node *const *index) {
    return (view.array->is_swept ? read_swept : load_element)(checker, view, index);
}

/* ---- Writes ---- */

static void write_parts(Checker *checker, Node model, Node *const *index, int count, Number value) {
    Array *array = model.array;
    Node *arguments[MAX_RANK + 1];
    for (int axis = 0; axis < count; axis++)
        arguments[axis] = index[axis];
    model.arguments = arguments;
    model.count = count + array->is_complex + 1;
    for (int part = 0; part <= array->is_complex; part++) {
        if (array->is_complex)
            arguments[count] = build_number(checker->builder, LK_I32, part);
        arguments[model.count - 1] = part ? value.imaginary : value.real;
        if (array->kind == ARRAY_VARIABLE)
            add_operation(checker, OP_SET_SLICE, arguments, model.count, array, NULL, array);
        else
            build(checker->builder, model);
    }
}

void write_element_of(Checker *checker, View view, Node *const *index, int count, Number value) {
    Builder *builder = checker->builder;
    Array *array = view.array;
    Node model = {array->kind == ARRAY_COLLECTOR ? OP_EMIT : OP_STORE, array->type, .array = array};
    Node *moved[MOST_AXES] = {0}, *is_dropped = NULL;
    for (int axis = 0; axis < count; axis++) {
        const Edge *edges = edges_of(view, axis);
        moved[axis] = index[axis];
        model.boundary[axis] = edges->mode == MODE_WRAP ? BOUNDARY_WRAP : BOUNDARY_CHECK;
        if (edges->mode == MODE_NONE || edges->mode == MODE_WRAP)
            continue;
        Landing landing = land_index(builder, edges, index[axis], array->extent[axis]);
        moved[axis] = landing.index;
        if (has_mode(edges, MODE_ODD))
            value = negate_if(checker, landing.is_negated, value);
        if (has_mode(edges, MODE_FILL))
            is_dropped = is_dropped ? build_binary(builder, OP_OR, is_dropped, landing.is_filled)
                                    : landing.is_filled;
    }
    Node *branch =
        is_dropped ? build_begin(builder,
                                 (Node){OP_IF, ARGUMENTS(build_unary(builder, OP_NOT, is_dropped))})
                   : NULL;
    write_parts(checker, model, moved, count, value);
    if (branch)
        build_end(builder, branch);
}
