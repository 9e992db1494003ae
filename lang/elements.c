/* Builds one element of a formula that has been measured. */
#include "lang/formula.h"

static Node *times(Evaluator *evaluator, Node *index, Node *factor) {
    Builder *builder = evaluator->checker->builder;
    if (node_is_whole(factor, 1) || node_is_whole(factor, 0))
        return node_is_whole(factor, 1) ? index : factor;
    FOR_EACH (known, evaluator->quotients) {
        if (known->divisor == factor && known->quotient == index)
            return known->dividend;
        if (known->divisor == factor && index->op == OP_MUL && index->arguments[1]->invariant)
            return build_binary(builder, OP_MUL, times(evaluator, index->arguments[0], factor),
                                index->arguments[1]);
    }
    return build_binary(builder, OP_MUL, index, factor);
}

Number broadcast_element(Evaluator *evaluator, const Formula *formula, Node *const *scales,
                         Node *const *index, int rank) {
    Node *own[MOST_AXES] = {0};
    for (int axis = 0; axis < formula->rank; axis++)
        own[axis] = times(evaluator, index[rank - formula->rank + axis], scales[axis]);
    return element_at(evaluator, formula, own);
}

void slice_indices(Evaluator *evaluator, const Formula *slice, Node *const *index, Node **into) {
    for (int axis = 0; axis < slice->parts[0]->rank; axis++) {
        Span span = slice->spans[axis];
        Node *offset =
            slice->subscripts[axis].is_range ? times(evaluator, *index++, span.step) : NULL;
        into[axis] = slice->cell ? slice->cell[axis]
                     : !offset   ? span.start
                     : node_is_whole(span.start, 0)
                         ? offset
                         : build_binary(evaluator->checker->builder, OP_ADD, offset, span.start);
    }
}

static Node *position_in(Builder *builder, Type type, const Formula *formula, Node *const *index) {
    Node *position = build_cast(builder, type, index[0]);
    for (int axis = 1; axis < formula->rank; axis++) {
        position = build_binary(builder, OP_MUL, position,
                                build_cast(builder, type, formula->shape[axis]));
        position = build_binary(builder, OP_ADD, position, build_cast(builder, type, index[axis]));
    }
    return position;
}

static void find_position(Builder *builder, Node *position, const Formula *formula, Node **index) {
    for (int axis = formula->rank - 1; axis > 0; axis--) {
        Node *extent = build_cast(builder, position->type, formula->shape[axis]);
        index[axis] = build_cast(builder, LK_I32, build_binary(builder, OP_MOD, position, extent));
        position = build_binary(builder, OP_DIV, position, extent);
    }
    index[0] = build_cast(builder, LK_I32, position);
}

/* Of the three ways, a launch keeps the one that its shapes need. */
static void reshape_indices(Builder *builder, const Formula *reshape, Node *const *index,
                            Node **into) {
    const Formula *part = reshape->parts[0];
    Node *narrow[MOST_AXES] = {0}, *wide[MOST_AXES] = {0};
    find_position(builder, position_in(builder, LK_I32, reshape, index), part, narrow);
    find_position(builder, position_in(builder, LK_I64, reshape, index), part, wide);
    for (int axis = 0, own = -1; axis < part->rank; axis++) {
        bool is_long = !node_is_whole(part->shape[axis], 1);
        own = is_long ? next_long_axis(reshape, own) : own;
        Node *same = is_long && own < reshape->rank ? index[own] : build_number(builder, LK_I32, 0);
        into[axis] =
            build_select(builder, reshape->is_rearranged,
                         build_select(builder, reshape->is_vast, wide[axis], narrow[axis]), same);
    }
}

static Number operation_element(Evaluator *evaluator, const Formula *formula, Node *const *index) {
    Checker *checker = evaluator->checker;
    Number *operands = NEW_ARRAY(checker->module->scratch, Number, formula->count);
    for (int i = 0; i < formula->count; i++)
        operands[i] = broadcast_element(evaluator, formula->parts[i], formula->scales[i], index,
                                        formula->rank);
    checker->builder->place = formula->place;
    return formula->operation.apply(checker, &formula->operation, operands);
}

/* A read from a kernel's own array is checked by itself, or is excused by a mode. */
static void take_indices(Evaluator *evaluator, const Formula *take, Node *const *index,
                         Node **into) {
    const Formula *whole = take->parts[0], *indices = take->parts[1];
    into[0] = element_at(evaluator, indices, index).real;
    for (int axis = 1; axis < whole->rank; axis++)
        into[axis] = index[indices->rank + axis - 1];
    Node *one = build_number(evaluator->checker->builder, LK_I32, 1);
    if (evaluator->caller || !whole->view.array)
        require_inside(evaluator->checker, (Subscript){.place = take->place},
                       (Span){into[0], one, .length = one},
                       whole->view.array ? whole->view.array->name : NULL, whole->shape,
                       whole->rank, 0);
}

Number element_at(Evaluator *evaluator, const Formula *formula, Node *const *index) {
    Builder *builder = evaluator->checker->builder;
    Node *inner[MOST_AXES] = {0};
    builder->place = formula->place;
    switch (formula->kind) {
    case FORMULA_SCALAR: return formula->own_number;
    case FORMULA_ARRAY: return read_element_of(evaluator->checker, formula->own_view, index);
    case FORMULA_OPERATION: return operation_element(evaluator, formula, index);
    case FORMULA_INDEX:
        return (Number){.real = formula->axes[0] == NO_AXIS
                                    ? position_in(builder, LK_I32, formula, index)
                                    : index[formula->axes[0]]};
    case FORMULA_SLICE: slice_indices(evaluator, formula, index, inner); break;
    case FORMULA_RESHAPE: reshape_indices(builder, formula, index, inner); break;
    case FORMULA_TAKE: take_indices(evaluator, formula, index, inner); break;
    case FORMULA_AXES:
        for (int axis = 0; axis < formula->rank; axis++)
            if (formula->axes[axis] != NO_AXIS)
                inner[formula->axes[axis]] = index[axis];
    }
    return element_at(evaluator, formula->parts[0], inner);
}
