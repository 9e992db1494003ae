/* Sums, products and extremes of arrays, along an axis or over all. */
#include <math.h>

#include "lang/formula.h"

enum { PRODUCT_BLOCK = 1024 }; /* elements of a long row that one cell multiplies */

static int drop_axis(Node *const *all, int rank, int axis, Node **rest) {
    int count = 0;
    for (int each = 0; each < rank && axis != NO_AXIS; each++)
        if (each != axis)
            rest[count++] = all[each];
    return count;
}

/* ---- Combining two ---- */

Number collect_identity_number(Builder *builder, Collect collect, Type type) {
    if (collect != COLLECT_MIN && collect != COLLECT_MAX)
        return zero_number(builder, type);
    Scalar far = {.f64 = collect == COLLECT_MIN ? INFINITY : type == LK_BOOL ? 0 : -INFINITY};
    return (Number){.real = build_constant(builder, type, scalar_cast(type, LK_F64, far))};
}

static void require_fit(Checker *checker, const Token *name, Node *fits, Type type) {
    Message message = {.text.arena = checker->module->arena};
    text_add(&message.text, "this %s overflows %s; convert its terms with %s(...)",
             token_is(name, "product") ? "product" : "sum", type_name(type),
             type_size(type) == 8 ? "f64" : "i64");
    if (!node_is_whole(fits, 1))
        build(checker->builder,
              (Node){OP_ASSERT, ARGUMENTS(fits), .text = text_string(&message.text)});
}

static Number apply_collect(Checker *checker, const Operation *operation, const Number *operands) {
    Builder *builder = checker->builder;
    Node *a = operands[0].real, *b = operands[1].real;
    builder->place = operation->token->place;
    Node *real = build_binary(builder, operation->op, a, b);
    if (operands[0].imaginary)
        return (Number){real, build_binary(builder, operation->op, operands[0].imaginary,
                                           operands[1].imaginary)};
    if (operation->op == OP_ADD && type_is_integer(a->type) && type_size(a->type) == 8)
        require_fit(checker, operation->token,
                    build_binary(builder, OP_EQ, build_with(builder, OP_LT, b, 0),
                                 build_binary(builder, OP_LT, real, a)),
                    a->type);
    return (Number){.real = real};
}

Operation collect_operation(const Token *name, Collect collect) {
    return (Operation){apply_collect, name, 2,
                       .op = collect == COLLECT_SUM   ? OP_ADD
                             : collect == COLLECT_MIN ? OP_MIN
                                                      : OP_MAX};
}

static Number apply_narrowing(Checker *checker, const Operation *operation,
                              const Number *operands) {
    Builder *builder = checker->builder;
    Node *wide = operands[0].real;
    builder->place = operation->token->place;
    Number narrow = cast_number(builder, operation->type, operands[0]);
    if (type_is_integer(wide->type))
        require_fit(
            checker, operation->token,
            build_binary(builder, OP_EQ, build_cast(builder, wide->type, narrow.real), wide),
            operation->type);
    return narrow;
}

Item narrow_total(Checker *checker, const Token *name, Type type, Item total) {
    return item_type(total) == type
               ? total
               : operate(checker, (Operation){apply_narrowing, name, 1, .type = type}, &total);
}

/* ---- By loops ---- */

typedef struct Fold {
    Evaluator *evaluator;
    const Formula *formula;
    Operation operation;
    Number identity;
} Fold;

/* Over `count` indices of an axis from `start`; or else over all axes. `rest` are the others'. */
static Number fold_line(const Fold *fold, int axis, Node *const *rest, Node *start, Node *count) {
    Checker *checker = fold->evaluator->checker;
    Builder *builder = checker->builder;
    const Formula *formula = fold->formula;
    int loops = axis == NO_AXIS ? formula->rank : 1;
    Number total = new_variables(builder, "total", formula->type, fold->identity);
    Node *counters[MOST_AXES], *index[MOST_AXES];
    begin_loops(builder, axis == NO_AXIS ? formula->shape : &count, loops, counters);
    for (int each = 0; each < formula->rank; each++)
        index[each] = axis == NO_AXIS ? counters[each]
                      : each != axis  ? *rest++
                      : start         ? build_binary(builder, OP_ADD, counters[0], start)
                                      : counters[0];
    Number operands[2] = {get_number(builder, total)};
    operands[1] = element_at(fold->evaluator, formula, index);
    set_number(builder, total, fold->operation.apply(checker, &fold->operation, operands));
    end_loops(builder, counters, loops);
    return get_number(builder, total);
}

static Item fold_locally(Checker *checker, Item array, int axis, Operation operation,
                         Number identity) {
    Evaluator evaluator = new_evaluator(checker);
    Formula *formula = formula_of(checker, array);
    Fold fold = {&evaluator, formula, operation, identity};
    Node *shape[MOST_AXES], *index[MOST_AXES];
    measure(&evaluator, formula);
    int rank = drop_axis(formula->shape, formula->rank, axis, shape);
    if (rank == 0)
        return (Item){.number = fold_line(&fold, NO_AXIS, NULL, NULL, NULL)};
    Array *totals = new_array(checker, operation.token->text, formula->type, rank, shape);
    begin_loops(checker->builder, shape, rank, index);
    write_element_of(checker, (View){.array = totals}, index, rank,
                     fold_line(&fold, axis, index, NULL, formula->shape[axis]));
    end_loops(checker->builder, index, rank);
    return fresh_item(totals);
}

/* ---- Sums and extremes ---- */

/* A complex scalar is two collectors. */
static Item collect_by_kernel(Checker *checker, const Token *name, Collect collect, Item array,
                              int axis) {
    Formula *formula = formula_of(checker, array);
    Generated *kernel = begin_generated(checker, name->text, name->place);
    Node *shape[MOST_AXES], *index[MOST_AXES];
    measure(&kernel->evaluator, formula);
    set_domain(kernel, formula->shape, formula->rank);
    int rank = drop_axis(formula->shape, formula->rank, axis, shape);
    drop_axis(kernel->cell, formula->rank, axis, index);
    bool is_pair = rank == 0 && type_is_complex(formula->type);
    Array *collectors[2] = {0};
    for (int part = 0; part <= is_pair; part++) {
        collectors[part] =
            add_generated_result(kernel, ARRAY_COLLECTOR,
                                 is_pair ? part_type(formula->type) : formula->type, shape, rank);
        collectors[part]->collect = collect;
    }
    Port *ports = kernel->builder.function->results.items;
    if (is_pair)
        ports[0].is_complex = ports[1].is_imaginary = true;
    Number element = element_at(&kernel->evaluator, formula, kernel->cell);
    for (int part = 0; part <= is_pair; part++)
        write_element_of(&kernel->checker, (View){.array = collectors[part]}, index, rank,
                         part ? (Number){.real = element.imaginary} : element);
    return call_generated(kernel);
}

Item reduce(Checker *checker, const Token *name, Collect collect, Item array, int axis) {
    Type element = item_type(array), type = collect == COLLECT_SUM ? sum_type(element) : element;
    if (collect != COLLECT_SUM && type_is_complex(type))
        FAIL(checker, name->place,
             "%s has no order, so '%s' is not defined for it; take abs(...) first", type_name(type),
             name->text);
    bool is_local_count = !checker->has_variables && collect == COLLECT_SUM && element == LK_I32;
    Type wide = type == LK_F16 ? LK_F32 : is_local_count ? LK_I64 : type;
    array = cast_item(checker, name, wide, array);
    Item total = checker->has_variables
                     ? collect_by_kernel(checker, name, collect, array, axis)
                     : fold_locally(checker, array, axis, collect_operation(name, collect),
                                    collect_identity_number(checker->builder, collect, wide));
    return narrow_total(checker, name, type, total);
}

/* ---- Products ---- */

static Number one_of(Builder *builder, Type type) {
    return cast_number(builder, type, (Number){.real = build_number(builder, part_type(type), 1)});
}

/* A 1-D array comes to one product for each block, and any other loses the axis. */
static Item multiply_by_kernel(Checker *checker, const Token *name, Item array, int axis,
                               int block) {
    Formula *formula = formula_of(checker, array);
    Generated *kernel = begin_generated(checker, "product", name->place);
    Builder *builder = &kernel->builder;
    Node *shape[MOST_AXES], *start = NULL;
    measure(&kernel->evaluator, formula);
    Node *count = formula->shape[axis];
    int rank = drop_axis(formula->shape, formula->rank, axis, shape);
    if (rank == 0) {
        Node *last = build_with(builder, OP_MAX, build_with(builder, OP_SUB, count, 1), 0);
        shape[rank++] = build_with(builder, OP_ADD, build_with(builder, OP_DIV, last, block), 1);
    }
    set_domain(kernel, shape, rank);
    Array *output = add_generated_result(kernel, ARRAY_OUTPUT, formula->type, shape, rank);
    if (formula->rank == 1) {
        start = build_with(builder, OP_MUL, kernel->cell[0], block);
        count = build_with(builder, OP_MIN, build_binary(builder, OP_SUB, count, start), block);
    }
    Fold fold = {&kernel->evaluator, formula, binary_operation(name, "*"),
                 one_of(builder, formula->type)};
    output_number(builder, output, NULL, 0, fold_line(&fold, axis, kernel->cell, start, count));
    return call_generated(kernel);
}

static Item multiply_in(Checker *checker, const Token *name, Type type, Item array, int axis) {
    array = cast_item(checker, name, type, array);
    if (!checker->has_variables)
        return fold_locally(checker, array, axis, binary_operation(name, "*"),
                            one_of(checker->builder, type));
    if (axis != NO_AXIS && item_rank(array) > 1)
        return multiply_by_kernel(checker, name, array, axis, 0);
    while (item_rank(array) > 1)
        array = multiply_by_kernel(checker, name, array, item_rank(array) - 1, 0);
    array = multiply_by_kernel(checker, name, array, 0, PRODUCT_BLOCK);
    array = multiply_by_kernel(checker, name, array, 0, INT32_MAX);
    return (Item){.number = load_element(checker, array.view,
                                         (Node *[]){build_number(checker->builder, LK_I32, 0)})};
}

/* The product that wraps is the true one if the product in f64 is near it. That is NaN only where a
 * zero has met an overflow. */
static Number apply_product_check(Checker *checker, const Operation *operation,
                                  const Number *operands) {
    Builder *builder = checker->builder;
    Node *wrapped = operands[0].real, *rough = operands[1].real,
         *kept = build_cast(builder, LK_F64, wrapped);
    builder->place = operation->token->place;
    Node *error = build_unary(builder, OP_ABS, build_binary(builder, OP_SUB, rough, kept));
    Node *allowed = build_with(builder, OP_DIV, build_unary(builder, OP_ABS, kept), 1024);
    require_fit(checker, operation->token,
                build_unary(builder, OP_NOT, build_binary(builder, OP_LT, allowed, error)),
                wrapped->type);
    return operands[0];
}

Item multiply_out(Checker *checker, const Token *name, Item array, int axis) {
    Type type = sum_type(item_type(array));
    if (type == LK_F16)
        return cast_item(checker, name, type, multiply_in(checker, name, LK_F32, array, axis));
    if (!type_is_integer(type) || type == LK_U32)
        return multiply_in(checker, name, type, array, axis);
    array = realise(checker, array);
    Item products[2] = {multiply_in(checker, name, type, array, axis)};
    products[1] = multiply_in(checker, name, LK_F64, array, axis);
    return operate(checker, (Operation){apply_product_check, name, .count = 2}, products);
}

/* ---- Where the extreme is ---- */

/* The operands are an element, the extreme, and the element's index. A NaN is the extreme. */
static Number apply_match(Checker *checker, const Operation *operation, const Number *operands) {
    Builder *builder = checker->builder;
    Node *element = operands[0].real;
    (void)operation;
    Node *is_match =
        build_binary(builder, OP_OR, build_binary(builder, OP_EQ, element, operands[1].real),
                     build_binary(builder, OP_NE, element, element));
    return (Number){.real = build_select(builder, is_match, operands[2].real,
                                         build_number(builder, LK_I32, INT32_MAX))};
}

Item find_extreme(Checker *checker, const Token *name, Collect collect, Item array, int axis) {
    array = realise(checker,
                    item_type(array) == LK_F16 ? cast_item(checker, name, LK_F32, array) : array);
    Item operands[3] = {array, reduce(checker, name, collect, array, axis)};
    int rank = item_rank(array), axes[MOST_AXES];
    for (int each = 0; each < rank; each++)
        axes[each] = each == axis ? NO_AXIS : each - (each > axis);
    checker->builder->place = name->place;
    if (item_rank(operands[1]))
        operands[1] = arrange_item(checker, operands[1], axes, rank);
    operands[2] = index_item(checker, array, axis);
    return reduce(checker, name, COLLECT_MIN,
                  operate(checker, (Operation){apply_match, name, .count = 3}, operands), axis);
}
