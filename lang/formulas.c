/* Puts formulas together. */
#include "base/numbers.h"
#include "lang/formula.h"

static Formula *new_formula(Checker *checker, Formula model, const Item *parts) {
    Arena *scratch = checker->module->scratch;
    model.place = model.place.source ? model.place : checker->builder->place;
    model.parts = NEW_ARRAY(scratch, Formula *, model.count);
    for (int i = 0; i < model.count; i++)
        model.parts[i] = formula_of(checker, parts[i]);
    return arena_copy(scratch, &model, sizeof model);
}

static Item formula_item(Formula *formula) {
    return (Item){.formula = formula, .place = formula->place};
}

/* A formula of one part, with its type. */
static Item view_of(Checker *checker, Formula model, Item array) {
    model.type = model.kind == FORMULA_INDEX ? LK_I32 : item_type(array);
    model.count = 1;
    return formula_item(new_formula(checker, model, &array));
}

Formula *formula_of(Checker *checker, Item item) {
    if (item.formula)
        return item.formula;
    Formula model = {item.number.real ? FORMULA_SCALAR : FORMULA_ARRAY,
                     item_type(item),
                     item_rank(item),
                     item.place,
                     .number = item.number,
                     .view = item.view};
    if (item.view.array)
        model.view.array = plan_array(checker, item.view.array);
    return new_formula(checker, model, NULL);
}

/* Tries it on stand-ins, in a function that is thrown away. That also finds any fault in it. */
static Type result_type(Checker *checker, const Operation *operation, const Item *operands) {
    Module *module = checker->module;
    Builder *builder = checker->builder;
    Builder aside = builder_new(module->scratch, "", builder->place, true, module->math);
    Number *numbers = NEW_ARRAY(module->scratch, Number, operation->count);
    for (int i = 0; i < operation->count; i++)
        numbers[i] = add_scalar_parameter(&aside, "", item_type(operands[i]));
    checker->builder = &aside;
    Type type = number_type(operation->apply(checker, operation, numbers));
    checker->builder = builder;
    return type;
}

Item operate(Checker *checker, Operation operation, const Item *operands) {
    int rank = 0;
    for (int i = 0; i < operation.count; i++)
        rank = (int)most(rank, item_rank(operands[i]));
    if (rank)
        return formula_item(new_formula(
            checker,
            (Formula){FORMULA_OPERATION, result_type(checker, &operation, operands), rank,
                      operation.token->place, .count = operation.count, .operation = operation},
            operands));
    Number *numbers = NEW_ARRAY(checker->module->scratch, Number, operation.count);
    for (int i = 0; i < operation.count; i++)
        numbers[i] = require_number(checker, operands[i]);
    return (Item){.number = operation.apply(checker, &operation, numbers),
                  .place = operation.token->place};
}

Item cast_item(Checker *checker, const Token *token, Type type, Item item) {
    return item_type(item) == type ? item : operate(checker, cast_operation(token, type), &item);
}

Item slice_item(Checker *checker, Item array, const Subscript *subscripts) {
    Formula model = {FORMULA_SLICE, .subscripts = subscripts};
    for (int axis = 0; axis < item_rank(array); axis++)
        model.rank += subscripts[axis].is_range;
    return view_of(checker, model, array);
}

Item arrange_item(Checker *checker, Item array, const int *axes, int rank) {
    Formula model = {FORMULA_AXES, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        model.axes[axis] = axes[axis];
    return view_of(checker, model, array);
}

Item reshape_item(Checker *checker, Item array, Node *const *extents, int rank) {
    Formula model = {FORMULA_RESHAPE, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        model.extents[axis] = extents[axis];
    return view_of(checker, model, array);
}

Item index_item(Checker *checker, Item array, int axis) {
    return view_of(checker, (Formula){FORMULA_INDEX, .rank = item_rank(array), .axes = {axis}},
                   array);
}

Item take_item(Checker *checker, Item array, Item indices) {
    int rank = item_rank(indices) + item_rank(array) - 1;
    if (rank > MOST_AXES)
        FAIL(checker, checker->builder->place, "this would have %d axes, and the most is %d", rank,
             MOST_AXES);
    return formula_item(new_formula(checker,
                                    (Formula){FORMULA_TAKE, item_type(array), rank, .count = 2},
                                    (Item[]){array, indices}));
}

bool formula_reads(const Formula *formula, const Array *array) {
    bool reads = formula->view.array == array;
    for (int i = 0; i < formula->count && !reads; i++)
        reads = formula_reads(formula->parts[i], array);
    return reads;
}
