/* Stores formulas: in a plan by a kernel that is made for each, and elsewhere by loops. */
#include "ir/prepare.h"
#include "ir/verify.h"
#include "lang/formula.h"

Generated *begin_generated(Checker *caller, const char *name, Place place) {
    Module *module = caller->module;
    if (in_setup(caller))
        FAIL(caller, place, "only a plan's body can work on whole arrays");
    Generated *kernel = NEW(module->scratch, Generated);
    Builder *builder = &kernel->builder;
    *builder = builder_new(module->arena, name, place, true, module->math);
    builder->keeps_form = builder->function->is_built_in = true;
    builder->block = &builder->function->setup;
    builder->function->lowering = NEW(module->arena, Lowering);
    kernel->checker.module = module;
    kernel->checker.builder = builder;
    kernel->checker.global = caller->global;
    kernel->evaluator = new_evaluator(&kernel->checker);
    kernel->evaluator.caller = caller;
    return kernel;
}

void set_domain(Generated *kernel, Node *const *shape, int rank) {
    Function *function = kernel->builder.function;
    kernel->builder.block = &function->body;
    function->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        function->domain[axis] = shape[axis];
        function->index_name[axis] = unnamed_index(axis);
        kernel->cell[axis] = build_index(&kernel->builder, axis);
    }
}

Array *add_generated_result(Generated *kernel, ArrayKind kind, Type type, Node *const *shape,
                            int rank) {
    Builder *builder = &kernel->builder;
    Array *array = add_array(builder, kind, "result", type, rank);
    for (int axis = 0; axis < rank; axis++)
        array->extent[axis] = shape[axis];
    array->components = (unsigned)(kind == ARRAY_OUTPUT && array->is_complex) << rank;
    PUSH(builder->arena, builder->function->results,
         (Port){array->name, type_name(type), array->type, array->rank, array,
                .is_complex = array->is_complex});
    return array;
}

void output_number(Builder *builder, Array *output, Node *const *components, int count,
                   Number value) {
    Node *arguments[1 + MAX_RANK];
    for (int i = 0; i < count; i++)
        arguments[1 + i] = components[i];
    for (int part = 0; part <= output->is_complex; part++) {
        arguments[0] = part ? value.imaginary : value.real;
        if (output->is_complex)
            arguments[1 + count] = build_number(builder, LK_I32, part);
        build(builder, (Node){OP_OUTPUT, output->type, .count = 1 + count + output->is_complex,
                              .arguments = arguments, .array = output});
    }
}

const Function *finish_generated(Generated *kernel) {
    Module *module = kernel->checker.module;
    verify(module->scratch, kernel->builder.function, "the checker");
    return prepare_kernel(module->arena, module->scratch, kernel->builder.function);
}

Item call_generated(Generated *kernel) {
    const Evaluator *evaluator = &kernel->evaluator;
    const Function *callee = finish_generated(kernel);
    evaluator->caller->builder->place = callee->place;
    return call_function_with(evaluator->caller, callee, evaluator->scalars.items,
                              evaluator->arrays.items);
}

bool is_run(const Formula *formula) {
    const Array *whole =
        formula && formula->kind == FORMULA_SLICE ? formula->parts[0]->view.array : NULL;
    bool is = whole != NULL;
    for (int axis = 0; is && axis < array_rank(whole); axis++) {
        const Subscript *subscript = &formula->subscripts[axis];
        is = axis < array_rank(whole) - formula->rank
                 ? !subscript->is_range
                 : !subscript->start && !subscript->end && !subscript->step;
    }
    return is;
}

static Array *take_run(Checker *checker, const Formula *slice) {
    Array *whole = slice->parts[0]->view.array;
    Node *index[MOST_AXES];
    int count = array_rank(whole) - slice->rank;
    for (int axis = 0; axis < count; axis++)
        index[axis] = slice->subscripts[axis].start;
    Array *run = add_array(checker->builder, ARRAY_VARIABLE, whole->name, slice->type, slice->rank);
    if (count)
        add_operation(checker, OP_SLICE, index, count, whole, NULL, run);
    else
        compose_move(checker->builder, run, whole);
    return run;
}

static Array *realise_by_kernel(Checker *checker, Formula *formula) {
    const char *name = formula->kind == FORMULA_SLICE     ? "slice"
                       : formula->kind == FORMULA_AXES    ? "transpose"
                       : formula->kind == FORMULA_RESHAPE ? "reshape"
                                                          : "expression";
    Generated *kernel = begin_generated(checker, name, formula->place);
    measure(&kernel->evaluator, formula);
    set_domain(kernel, formula->shape, formula->rank);
    Array *output =
        add_generated_result(kernel, ARRAY_OUTPUT, formula->type, formula->shape, formula->rank);
    output_number(&kernel->builder, output, NULL, 0,
                  element_at(&kernel->evaluator, formula, kernel->cell));
    return call_generated(kernel).view.array;
}

static Array *realise_by_loops(Checker *checker, Formula *formula) {
    Evaluator evaluator = new_evaluator(checker);
    Node *index[MOST_AXES];
    measure(&evaluator, formula);
    Array *local = new_array(checker, "expression", formula->type, formula->rank, formula->shape);
    begin_loops(checker->builder, formula->shape, formula->rank, index);
    write_element_of(checker, (View){.array = local}, index, formula->rank,
                     element_at(&evaluator, formula, index));
    end_loops(checker->builder, index, formula->rank);
    return local;
}

Item realise(Checker *checker, Item item) {
    if (!item.formula)
        return item;
    checker->builder->place = item.formula->place;
    Array *array = !checker->has_variables ? realise_by_loops(checker, item.formula)
                   : is_run(item.formula)  ? take_run(checker, item.formula)
                                           : realise_by_kernel(checker, item.formula);
    return (Item){.view.array = array, .is_fresh = true, .place = item.place};
}
