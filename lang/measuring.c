/* Works out the shapes of formulas, with NumPy's broadcasting, and checks them. */
#include "ir/build_affine.h"
#include "lang/formula.h"

enum { DEEPEST_PLACE = 8 };

static Builder *builder_of(const Evaluator *evaluator) {
    return evaluator->checker->builder;
}

static Message new_message(const Evaluator *evaluator) {
    return (Message){.text.arena = evaluator->checker->module->arena};
}

/* ---- What a kernel of its own takes from its caller, and has compiled in ---- */

/* The base must be the older, so that a copy of the setup block meets it first. */
static Node *add_key(Evaluator *evaluator, Node *value, Node *base, bool is_place) {
    Builder *builder = builder_of(evaluator);
    Lowering *lowering = builder->function->lowering;
    if (!evaluator->caller || value->op == OP_CONSTANT || (base && base->id >= value->id))
        return value;
    FOR_EACH (key, lowering->keys)
        if (key->value == value)
            return value;
    PUSH(builder->arena, lowering->keys, (ShapeKey){value, base, is_place});
    return value;
}

static Node *add_test(Evaluator *evaluator, Node *test) {
    return add_key(evaluator, test, NULL, false);
}

static Node *capture_scalar(Evaluator *evaluator, Node *value) {
    Builder *builder = builder_of(evaluator);
    Arena *scratch = evaluator->checker->module->scratch;
    if (!evaluator->caller || !value)
        return value;
    if (value->op == OP_CONSTANT)
        return build_constant(builder, value->type, value->constant);
    for (int i = 0; i < evaluator->scalars.count; i++) {
        const Node *known = evaluator->scalars.items[i];
        if (known == value ||
            (known->op == OP_GET && value->op == OP_GET && known->target == value->target))
            return evaluator->scalar_copies.items[i];
    }
    Node *copy =
        add_scalar_parameter(
            builder, text_format(builder->arena, "scalar%d", evaluator->scalars.count), value->type)
            .real;
    PUSH(scratch, evaluator->scalars, value);
    PUSH(scratch, evaluator->scalar_copies, copy);
    return copy;
}

/* Whether it follows from a plan's parameters and extents alone, as a loop's counter does not. */
static bool is_steady(const Node *value, int depth) {
    if (value->op == OP_GET)
        return value->target->count && value->target->arguments[0]->op == OP_ARGUMENT;
    bool is = value->op == OP_EXTENT || (op_is(value->op, PURE) && depth < DEEPEST_PLACE);
    for (int i = 0; is && !value->invariant && i < value->count; i++)
        is = is_steady(value->arguments[i], depth + 1);
    return is;
}

/* A place on an axis with this extent. */
static Node *capture_place(Evaluator *evaluator, Node *value, Node *extent) {
    Node *copy = capture_scalar(evaluator, value);
    return value && is_steady(value, 0) ? add_key(evaluator, copy, extent, true) : copy;
}

static Node *like_extent(const Evaluator *evaluator, int from_last) {
    FOR_EACH (array, evaluator->array_copies)
        if (array_rank(*array) > from_last)
            return (*array)->extent[array_rank(*array) - 1 - from_last];
    return NULL;
}

static Array *capture_array(Evaluator *evaluator, Array *array) {
    Builder *builder = builder_of(evaluator);
    Arena *scratch = evaluator->checker->module->scratch;
    for (int i = 0; i < evaluator->arrays.count; i++)
        if (evaluator->arrays.items[i] == array)
            return evaluator->array_copies.items[i];
    int rank = array_rank(array);
    Array *copy = add_array_parameter(builder, array->name, array_type(array), rank);
    for (int axis = 0; axis < rank; axis++) {
        Node *like = like_extent(evaluator, rank - 1 - axis);
        copy->extent[axis] = build_extent(builder, copy, axis);
        if (like)
            add_key(evaluator, copy->extent[axis], like, false);
    }
    PUSH(scratch, evaluator->arrays, array);
    PUSH(scratch, evaluator->array_copies, copy);
    return copy;
}

/* ---- Slices ---- */

static Node *is_positive(Builder *builder, Node *value) {
    return build_binary(builder, OP_LT, build_number(builder, LK_I32, 0), value);
}

/* In `x - 1..x + 2` the cell's index cancels. */
static Node *difference(Builder *builder, Node *a, Node *b) {
    Node *plain = build_binary(builder, OP_SUB, a, b);
    if (plain->invariant || a->is_named || b->is_named)
        return plain;
    Affine form = affine_of(plain);
    return affine_build_index(builder, &form);
}

Node *range_length(Builder *builder, Node *start, Node *end, Node *step) {
    Node *distance = difference(builder, end, start);
    if (node_is_whole(step, 1))
        return distance;
    distance = build_select(builder, is_positive(builder, step), distance,
                            build_unary(builder, OP_NEG, distance));
    Node *steps = build_binary(builder, OP_DIV, build_with(builder, OP_SUB, distance, 1),
                               build_unary(builder, OP_ABS, step));
    return build_with(builder, OP_ADD, steps, 1);
}

/* Both are i64. */
static Node *is_within(Builder *builder, Node *index, Node *extent) {
    return build_binary(builder, OP_AND,
                        build_binary(builder, OP_LE, build_number(builder, LK_I64, 0), index),
                        build_binary(builder, OP_LT, index, extent));
}

static Node *span_is_inside(Builder *builder, Span span, Node *extent) {
    Node *first = build_cast(builder, LK_I64, span.start);
    Node *steps = build_with(builder, OP_SUB, build_cast(builder, LK_I64, span.length), 1);
    Node *last =
        build_binary(builder, OP_ADD, first,
                     build_binary(builder, OP_MUL, steps, build_cast(builder, LK_I64, span.step)));
    extent = build_cast(builder, LK_I64, extent);
    Node *is_inside = is_within(builder, first, extent);
    is_inside = build_binary(builder, OP_AND, is_inside, is_within(builder, last, extent));
    return build_binary(builder, OP_OR, build_with(builder, OP_LT, steps, 0), is_inside);
}

void require_step(Checker *checker, Node *step, Place place) {
    Message message = {.text.arena = checker->module->arena};
    text_add(&message.text, "a range's step is zero");
    require_at_run(checker, build_with(checker->builder, OP_NE, step, 0), &message, place);
}

static Span measure_range(Evaluator *evaluator, Subscript *range, Node *extent) {
    Builder *builder = builder_of(evaluator);
    Node *zero = build_number(builder, LK_I32, 0);
    Span span = {zero, range->step ? range->step : build_number(builder, LK_I32, 1),
                 .length = extent};
    if (!range->start && !range->end && node_is_whole(span.step, 1))
        return span;
    require_step(evaluator->checker, span.step, range->place);
    Node *falls =
        add_test(evaluator, build_unary(builder, OP_NOT, is_positive(builder, span.step)));
    if (!range->start)
        range->start = build_select(builder, falls, build_with(builder, OP_SUB, extent, 1), zero);
    if (!range->end)
        range->end = build_select(builder, falls, build_number(builder, LK_I32, -1), extent);
    span.start = range->start;
    span.end = range->end;
    Node *length = range_length(builder, span.start, range->end, span.step);
    /* A select would become a `max`, which no key settles. */
    Node *is_empty = add_test(evaluator, build_with(builder, OP_LE, length, 0));
    span.length = build_binary(builder, OP_MUL, length,
                               build_cast(builder, LK_I32, build_unary(builder, OP_NOT, is_empty)));
    return span;
}

void require_inside(Checker *checker, Subscript subscript, Span span, const char *name,
                    Node *const *shape, int rank, int axis) {
    Message message = {.text.arena = checker->module->arena};
    text_add(&message.text, "the %s ", subscript.is_range ? "range" : "index");
    add_value(&message, span.start);
    if (subscript.is_range) {
        text_add(&message.text, "..");
        add_value(&message, span.end);
    }
    if (!node_is_whole(span.step, 1)) {
        text_add(&message.text, " by ");
        add_value(&message, span.step);
    }
    text_add(&message.text, " %s outside %s%s%s on axis %d; ",
             subscript.is_range ? "reaches" : "is", name ? "'" : "", name ? name : "the array",
             name ? "'" : "", axis);
    if (span.start->op == OP_CONSTANT && span.start->constant.whole < 0) {
        text_add(&message.text, "a negative index does not count from the end");
    } else {
        text_add(&message.text, "its shape is ");
        add_shape(&message, shape, rank);
    }
    require_at_run(checker, span_is_inside(checker->builder, span, shape[axis]), &message,
                   subscript.place);
}

/* In a kernel each read is checked, or is excused by a mode. */
static void measure_slice(Evaluator *evaluator, Formula *slice) {
    Builder *builder = builder_of(evaluator);
    const Formula *whole = slice->parts[0];
    const Array *array = whole->view.array;
    Node *one = build_number(builder, LK_I32, 1);
    slice->spans = NEW_ARRAY(evaluator->checker->module->scratch, Span, whole->rank);
    for (int axis = 0, own = 0; axis < whole->rank; axis++) {
        Subscript subscript = slice->subscripts[axis];
        Node *extent = whole->shape[axis];
        Node **parts[] = {&subscript.start, &subscript.end, &subscript.step};
        for (int i = 0; i < 3; i++)
            *parts[i] = capture_place(evaluator, *parts[i], extent);
        bool may_leave = subscript.start || subscript.end;
        Span span = slice->spans[axis] = subscript.is_range
                                             ? measure_range(evaluator, &subscript, extent)
                                             : (Span){subscript.start, one, .length = one};
        if (subscript.is_range)
            slice->shape[own++] = span.length;
        if (may_leave && (evaluator->caller || !array))
            require_inside(evaluator->checker, subscript, span, array ? array->name : NULL,
                           whole->shape, whole->rank, axis);
    }
}

/* ---- Broadcasting ---- */

static Node *fits(Builder *builder, Node *extent, Node *result) {
    return extent == result
               ? build_number(builder, LK_BOOL, true)
               : build_binary(builder, OP_OR, build_binary(builder, OP_EQ, extent, result),
                              build_with(builder, OP_EQ, extent, 1));
}

static Node *joint_extent(Evaluator *evaluator, Node *a, Node *b) {
    Builder *builder = builder_of(evaluator);
    if (!a || node_is_whole(a, 1))
        return b;
    if (a == b || node_is_whole(b, 1))
        return a;
    Node *is_spread = build_binary(builder, OP_AND, build_with(builder, OP_EQ, a, 1),
                                   build_binary(builder, OP_NE, a, b));
    return build_select(builder, add_test(evaluator, is_spread), b, a);
}

static void find_scales(Evaluator *evaluator, const Formula *part, Node *const *shape, int rank,
                        Node **scales) {
    Builder *builder = builder_of(evaluator);
    for (int axis = 0; axis < part->rank; axis++) {
        Node *own = part->shape[axis], *joint = shape[rank - part->rank + axis];
        scales[axis] =
            own == joint || node_is_whole(own, 1)
                ? build_number(builder, LK_I32, own == joint)
                : build_cast(
                      builder, LK_I32,
                      build_unary(builder, OP_NOT,
                                  add_test(evaluator, build_binary(builder, OP_NE, own, joint))));
    }
}

static Node *all_fit(Builder *builder, const Formula *part, Node *const *shape, int rank) {
    Node *all = build_number(builder, LK_BOOL, true);
    for (int axis = 0; axis < part->rank; axis++)
        all = build_binary(builder, OP_AND, all,
                           fits(builder, part->shape[axis], shape[rank - part->rank + axis]));
    return all;
}

/* `so_far` is the rank of the earlier parts, whose shape is the end of the operation's. */
static void broadcast_with(Evaluator *evaluator, Formula *operation, int so_far,
                           const Formula *part) {
    Node **shape = operation->shape;
    int rank = operation->rank;
    Message message = new_message(evaluator);
    if (so_far && part->rank) {
        text_add(&message.text, "mismatched shapes: '%s' has ", operation->operation.token->text);
        add_shape(&message, shape + rank - so_far, so_far);
        text_add(&message.text, " and ");
        add_shape(&message, part->shape, part->rank);
        text_add(&message.text,
                 ", which do not broadcast: from the last axis back, extents must be equal or 1");
    }
    for (int axis = rank - part->rank; axis < rank; axis++)
        shape[axis] = joint_extent(evaluator, shape[axis], part->shape[axis - rank + part->rank]);
    if (so_far && part->rank)
        require_at_run(evaluator->checker, all_fit(builder_of(evaluator), part, shape, rank),
                       &message, operation->place);
}

static void require_dot(Evaluator *evaluator, const Formula *products) {
    Node *extents[2];
    for (int i = 0; i < 2; i++)
        extents[i] = products->parts[i]
                         ->shape[products->axes[0] - products->rank + products->parts[i]->rank];
    Message message = new_message(evaluator);
    text_add(&message.text, "mismatched shapes: 'dot' pairs ");
    add_value(&message, extents[0]);
    text_add(&message.text, " elements with ");
    add_value(&message, extents[1]);
    require_at_run(evaluator->checker,
                   build_binary(builder_of(evaluator), OP_EQ, extents[0], extents[1]), &message,
                   products->place);
}

static void measure_operation(Evaluator *evaluator, Formula *operation) {
    if (operation->is_dot)
        require_dot(evaluator, operation);
    for (int i = 0, so_far = 0; i < operation->count; i++) {
        broadcast_with(evaluator, operation, so_far, operation->parts[i]);
        so_far = operation->parts[i]->rank > so_far ? operation->parts[i]->rank : so_far;
    }
    operation->scales = arena_alloc(evaluator->checker->module->scratch,
                                    sizeof *operation->scales * (size_t)operation->count);
    for (int i = 0; i < operation->count; i++)
        find_scales(evaluator, operation->parts[i], operation->shape, operation->rank,
                    operation->scales[i]);
}

Node **measure_stored(Evaluator *evaluator, Formula *value, const Formula *target) {
    measure(evaluator, value);
    Message message = new_message(evaluator);
    text_add(&message.text, "mismatched shapes: this slice of '%s' has the shape ",
             target->parts[0]->view.array->name);
    add_shape(&message, target->shape, target->rank);
    text_add(&message.text, ", but what is stored in it has ");
    add_shape(&message, value->shape, value->rank);
    require_at_run(evaluator->checker,
                   all_fit(builder_of(evaluator), value, target->shape, target->rank), &message,
                   target->place);
    Node **scales = NEW_ARRAY(evaluator->checker->module->scratch, Node *, MOST_AXES);
    find_scales(evaluator, value, target->shape, target->rank, scales);
    return scales;
}

/* ---- Reshaping ---- */

Node *count_elements(Builder *builder, Node *const *shape, int rank) {
    Node *count = build_number(builder, LK_I64, 1);
    for (int axis = 0; axis < rank; axis++)
        count = build_binary(builder, OP_MUL, count, build_cast(builder, LK_I64, shape[axis]));
    return count;
}

static Node *is_vast(Builder *builder, const Formula *formula) {
    return build_binary(builder, OP_LT, build_number(builder, LK_I64, INT32_MAX),
                        count_elements(builder, formula->shape, formula->rank));
}

/* An extent that is written as -1 is what the others leave. A product in f64 cannot wrap round. */
static Node *settle_extents(Builder *builder, Formula *reshape, Node *count) {
    Node **shape = reshape->shape, *holds = build_number(builder, LK_BOOL, true);
    Node *rough = build_number(builder, LK_F64, 1);
    for (int axis = 0, has_rest = false; axis < reshape->rank; axis++) {
        if (node_is_whole(shape[axis], -1) && !has_rest++) {
            Node *others =
                build_unary(builder, OP_NEG, count_elements(builder, shape, reshape->rank));
            shape[axis] = build_cast(builder, LK_I32, build_binary(builder, OP_DIV, count, others));
        }
        holds = build_binary(
            builder, OP_AND, holds,
            build_binary(builder, OP_LE, build_number(builder, LK_I32, 0), shape[axis]));
        rough = build_binary(builder, OP_MUL, rough, build_cast(builder, LK_F64, shape[axis]));
    }
    holds =
        build_binary(builder, OP_AND, holds, build_with(builder, OP_LT, rough, INT64_C(1) << 62));
    return build_binary(
        builder, OP_AND, holds,
        build_binary(builder, OP_EQ, count, count_elements(builder, shape, reshape->rank)));
}

static void measure_reshape(Evaluator *evaluator, Formula *reshape) {
    Builder *builder = builder_of(evaluator);
    const Formula *part = reshape->parts[0];
    for (int axis = 0, theirs = -1; axis < reshape->rank; axis++) {
        if (!node_is_whole(reshape->extents[axis], 1))
            theirs = next_long_axis(part, theirs);
        Node *extent = reshape->shape[axis] = capture_scalar(evaluator, reshape->extents[axis]);
        if (theirs >= 0 && theirs < part->rank)
            add_key(evaluator, extent, part->shape[theirs], false);
    }
    Message message = new_message(evaluator);
    text_add(&message.text, "mismatched shapes: an array of shape ");
    add_shape(&message, part->shape, part->rank);
    text_add(&message.text, " cannot be reshaped to ");
    add_shape(&message, reshape->shape, reshape->rank);
    require_at_run(
        evaluator->checker,
        settle_extents(builder, reshape, count_elements(builder, part->shape, part->rank)),
        &message, reshape->place);

    Node *differs = build_number(builder, LK_BOOL, false);
    int own = next_long_axis(reshape, -1), theirs = next_long_axis(part, -1);
    for (; own < reshape->rank && theirs < part->rank;
         own = next_long_axis(reshape, own), theirs = next_long_axis(part, theirs))
        differs =
            build_binary(builder, OP_OR, differs,
                         build_binary(builder, OP_NE, reshape->shape[own], part->shape[theirs]));
    reshape->is_rearranged = own < reshape->rank || theirs < part->rank
                                 ? build_number(builder, LK_BOOL, true)
                                 : add_test(evaluator, differs);
    reshape->is_vast = add_test(evaluator, is_vast(builder, part));
}

int next_long_axis(const Formula *formula, int axis) {
    for (axis++; axis < formula->rank && node_is_whole(formula->shape[axis], 1);)
        axis++;
    return axis;
}

/* ---- The rest ---- */

/* They are there to be searched, so there must be some. */
static void measure_indices(Evaluator *evaluator, Formula *indices) {
    Builder *builder = builder_of(evaluator);
    int axis = indices->axes[0];
    memcpy(indices->shape, indices->parts[0]->shape, sizeof indices->shape);
    Node *count = axis == NO_AXIS ? count_elements(builder, indices->shape, indices->rank)
                                  : count_elements(builder, indices->shape + axis, 1);
    Message message = new_message(evaluator);
    text_add(&message.text, "this search needs from 1 to %d elements, but the array's shape is ",
             INT32_MAX);
    add_shape(&message, indices->shape, indices->rank);
    require_at_run(evaluator->checker,
                   is_within(builder, build_with(builder, OP_SUB, count, 1),
                             build_number(builder, LK_I64, INT32_MAX)),
                   &message, indices->place);
}

static void measure_leaf(Evaluator *evaluator, Formula *leaf) {
    leaf->own_number.real = capture_scalar(evaluator, leaf->number.real);
    leaf->own_number.imaginary = capture_scalar(evaluator, leaf->number.imaginary);
    leaf->own_view = evaluator->caller && leaf->rank
                         ? (View){.array = capture_array(evaluator, leaf->view.array)}
                         : leaf->view;
    for (int axis = 0; axis < leaf->rank; axis++)
        leaf->shape[axis] = build_extent(builder_of(evaluator), leaf->own_view.array, axis);
}

void measure(Evaluator *evaluator, Formula *formula) {
    if (formula->measured_by == evaluator->number)
        return;
    formula->measured_by = evaluator->number;
    formula->cell = NULL;
    memset(formula->shape, 0, sizeof formula->shape);
    for (int i = 0; i < formula->count; i++)
        measure(evaluator, formula->parts[i]);
    builder_of(evaluator)->place = formula->place;
    switch (formula->kind) {
    case FORMULA_OPERATION: measure_operation(evaluator, formula); break;
    case FORMULA_SLICE: measure_slice(evaluator, formula); break;
    case FORMULA_RESHAPE: measure_reshape(evaluator, formula); break;
    case FORMULA_INDEX: measure_indices(evaluator, formula); break;
    case FORMULA_TAKE:
        for (int axis = 0, leading = formula->parts[1]->rank; axis < formula->rank; axis++)
            formula->shape[axis] = axis < leading ? formula->parts[1]->shape[axis]
                                                  : formula->parts[0]->shape[axis - leading + 1];
        break;
    case FORMULA_AXES:
        for (int axis = 0; axis < formula->rank; axis++)
            formula->shape[axis] = formula->axes[axis] == NO_AXIS
                                       ? build_number(builder_of(evaluator), LK_I32, 1)
                                       : formula->parts[0]->shape[formula->axes[axis]];
        break;
    default: measure_leaf(evaluator, formula);
    }
}

Evaluator new_evaluator(Checker *checker) {
    return (Evaluator){checker, .number = ++checker->module->evaluators};
}
