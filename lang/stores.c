/* Stores to slices. In a plan each is a kernel with two forms. One runs on the whole array, and
 * keeps what lies outside the slice: that is a stencil, which fuses and tiles. The other sets the
 * slice's own elements, in place. A launch takes that one if the slice is thin. */
#include "lang/formula.h"

enum { CELLS_PER_THIN_CELL = 8 };

Node *is_thin_part(Builder *builder, Node *const *part, int part_rank, Node *const *whole,
                   int rank) {
    Node *cells =
        build_with(builder, OP_MUL, count_elements(builder, part, part_rank), CELLS_PER_THIN_CELL);
    return build_binary(builder, OP_LE, cells, count_elements(builder, whole, rank));
}

bool span_is_whole(Span span, const Node *extent) {
    return node_is_whole(span.start, 0) && node_is_whole(span.step, 1) && span.length == extent;
}

Node *is_in_span(Builder *builder, Span span, Node *index) {
    if (node_is_whole(span.length, 1))
        return build_binary(builder, OP_EQ, index, span.start);
    Node *is_in = build_binary(builder, OP_AND, build_binary(builder, OP_LE, span.start, index),
                               build_binary(builder, OP_LT, index, span.end));
    if (node_is_whole(span.step, 1))
        return is_in;
    Node *phase =
        build_binary(builder, OP_MOD, build_binary(builder, OP_SUB, index, span.start), span.step);
    return build_binary(builder, OP_AND, is_in, build_with(builder, OP_EQ, phase, 0));
}

/* Stores the value's element at an index of the slice. */
static void store_element(Evaluator *evaluator, View view, Formula *target, const Formula *value,
                          Node *const *scales, Node *const *index) {
    Node *cell[MOST_AXES];
    slice_indices(evaluator, target, index, cell);
    target->cell = cell;
    Number element = broadcast_element(evaluator, value, scales, index, target->rank);
    target->cell = NULL;
    evaluator->checker->builder->place = target->place;
    write_element_of(evaluator->checker, view, cell, array_rank(view.array), element);
}

static void store_by_loops(Checker *checker, Formula *target, Formula *value) {
    Array *array = target->parts[0]->view.array;
    if (formula_reads(value, array))
        value = formula_of(checker, own_array(checker, (Item){.formula = value}, array->name));
    Evaluator evaluator = new_evaluator(checker);
    Node *index[MOST_AXES];
    measure(&evaluator, target);
    Node **scales = measure_stored(&evaluator, value, target);
    begin_loops(checker->builder, target->shape, target->rank, index);
    store_element(&evaluator,
                  array->kind == ARRAY_COLLECTOR ? target->parts[0]->view : (View){.array = array},
                  target, value, scales, index);
    end_loops(checker->builder, index, target->rank);
}

/* Both forms measure alike, and so take the same arguments. */
static Generated *begin_store(Checker *checker, Formula *target, Formula *value, Node ***scales) {
    Generated *kernel = begin_generated(checker, "store", target->place);
    measure(&kernel->evaluator, target);
    *scales = measure_stored(&kernel->evaluator, value, target);
    return kernel;
}

static Generated *build_thin_form(Checker *checker, Formula *target, Formula *value) {
    Node **scales = NULL;
    Generated *kernel = begin_store(checker, target, value, &scales);
    const Formula *whole = target->parts[0];
    set_domain(kernel, target->shape, target->rank);
    Array *collector =
        add_generated_result(kernel, ARRAY_COLLECTOR, whole->type, whole->shape, whole->rank);
    collector->collect = COLLECT_SET;
    collector->from = whole->own_view.array;
    store_element(&kernel->evaluator, (View){.array = collector}, target, value, scales,
                  kernel->cell);
    return kernel;
}

/* Returns whether the cell is in the slice, or null if every cell is. */
static Node *find_in_slice(Generated *kernel, const Formula *target, Node **index) {
    Builder *builder = &kernel->builder;
    const Formula *whole = target->parts[0];
    Node *is_in = NULL;
    for (int axis = 0; axis < whole->rank; axis++) {
        Span span = target->spans[axis];
        Node *offset = kernel->cell[axis];
        if (!span_is_whole(span, whole->shape[axis])) {
            Node *is_on_axis = is_in_span(builder, span, offset);
            is_in = is_in ? build_binary(builder, OP_AND, is_in, is_on_axis) : is_on_axis;
            offset = build_binary(builder, OP_SUB, offset, span.start);
        }
        if (!target->subscripts[axis].is_range)
            continue;
        *index =
            node_is_whole(span.step, 1) ? offset : build_binary(builder, OP_DIV, offset, span.step);
        PUSH(kernel->checker.module->scratch, kernel->evaluator.quotients,
             (Quotient){*index, span.step, offset});
        index++;
    }
    return is_in;
}

static Generated *build_whole_form(Checker *checker, Formula *target, Formula *value) {
    Node **scales = NULL, *index[MOST_AXES];
    Generated *kernel = begin_store(checker, target, value, &scales);
    Builder *builder = &kernel->builder;
    const Formula *whole = target->parts[0];
    builder->function->lowering->is_thin =
        is_thin_part(builder, target->shape, target->rank, whole->shape, whole->rank);
    set_domain(kernel, whole->shape, whole->rank);
    Array *output =
        add_generated_result(kernel, ARRAY_OUTPUT, whole->type, whole->shape, whole->rank);
    Node *is_in = find_in_slice(kernel, target, index);
    Number element = new_variables(builder, "element", whole->type, (Number){0});
    Node *branch = is_in ? build_begin(builder, (Node){OP_IF, ARGUMENTS(is_in)}) : NULL;
    target->cell = kernel->cell;
    set_number(builder, element,
               broadcast_element(&kernel->evaluator, value, scales, index, target->rank));
    if (branch) {
        build_otherwise(builder, branch);
        set_number(builder, element, element_at(&kernel->evaluator, whole, kernel->cell));
        build_end(builder, branch);
    }
    output_number(builder, output, NULL, 0, get_number(builder, element));
    if (branch)
        builder->function->lowering->thin =
            finish_generated(build_thin_form(checker, target, value));
    return kernel;
}

void store_formula(Checker *checker, Formula *target, Formula *value) {
    Array *array = target->parts[0]->view.array;
    if (array->kind != ARRAY_VARIABLE) {
        store_by_loops(checker, target, value);
        return;
    }
    bool runs_upwards = true;
    for (int axis = 0; axis < array_rank(array); axis++) {
        const Node *step = target->subscripts[axis].step;
        runs_upwards &= !step || (step->op == OP_CONSTANT && step->constant.whole > 0);
    }
    Item stored =
        call_generated((runs_upwards ? build_whole_form : build_thin_form)(checker, target, value));
    assign_array(checker, array, stored);
}
