/* The built-in functions of whole arrays, and their arguments. */
#include "base/numbers.h"
#include "lang/formula.h"

static Item first_array(Checker *checker, const Expression *call) {
    if (call->parts.count == 0)
        FAIL(checker, call->place, "'%s' takes one array, but got 0 arguments", call->token->text);
    Item array = check_operand(checker, call->parts.items[0], ANY_TYPE);
    require_array(checker, array);
    checker->builder->place = call->place;
    return array;
}

static void require_count(Checker *checker, const Expression *call, int count) {
    if (call->parts.count != count)
        FAIL(checker, call->place, "'%s' takes %s, but got %d arguments", call->token->text,
             count == 1 ? "one array" : "two arrays", call->parts.count);
}

static void require_plan(Checker *checker, const Expression *call) {
    if (!checker->has_variables)
        FAIL(checker, call->place, "only a plan can take '%s' of a whole array; here, write a loop",
             call->token->text);
}

/* A negative one counts from the end, as in NumPy. */
static int check_axis(Checker *checker, Expression *expression, int rank) {
    const Node *axis = check_typed(checker, expression, LK_I32, "an axis");
    if (axis->op != OP_CONSTANT)
        FAIL(checker, expression->place, "an axis must be a constant");
    if (axis->constant.whole < -rank || axis->constant.whole >= rank)
        FAIL(checker, expression->place, "there is no axis %d: this array has %d, counted from 0",
             (int)axis->constant.whole, rank);
    return (int)floor_modulo(axis->constant.whole, rank);
}

/* What follows the array. NO_AXIS if nothing does. */
static int optional_axis(Checker *checker, const Expression *call, Item array) {
    const Expression *named = call->parts.count == 2 ? call->parts.items[1] : NULL;
    if (call->parts.count == 1)
        return NO_AXIS;
    if (!named || named->kind != EXPRESSION_NAMED || !token_is(named->token, "axis"))
        FAIL(checker, call->place,
             "'%s' takes one array, but got %d arguments; an axis is given as in %s(a, axis = 0)",
             call->token->text, call->parts.count, call->token->text);
    int axis = check_axis(checker, named->parts.items[0], item_rank(array));
    checker->builder->place = call->place;
    return axis;
}

/* ---- The functions ---- */

static Item check_zeros(Checker *checker, Expression *call) {
    ExpressionList parts = call->parts;
    if (parts.count < 2 || parts.count > MOST_AXES + 1 || parts.items[0]->kind != EXPRESSION_NAME)
        FAIL(checker, call->place,
             "'zeros' takes a type and from one to %d extents, as in zeros(f32, h, w)", MOST_AXES);
    TypeSyntax type = {parts.items[0]->token, .extents = {parts.items + 1, parts.count - 1, 0}};
    return fresh_item(new_declared_array(checker, "zeros", &type));
}

static Item check_len(Checker *checker, Expression *call) {
    Item array = first_array(checker, call);
    int axis = (int)most(optional_axis(checker, call, array), 0);
    return real_item(build_extent(checker->builder, realise(checker, array).view.array, axis));
}

static Item check_reduction(Checker *checker, Expression *call) {
    const Token *name = call->token;
    Item array = first_array(checker, call);
    int axis = optional_axis(checker, call, array);
    Collect collect = strstr(name->text, "min")   ? COLLECT_MIN
                      : strstr(name->text, "max") ? COLLECT_MAX
                                                  : COLLECT_SUM;
    if (token_is(name, "product"))
        return multiply_out(checker, name, array, axis);
    return (strstr(name->text, "arg") ? find_extreme : reduce)(checker, name, collect, array, axis);
}

static Item swap_with_last(Checker *checker, Item array, int axis) {
    int rank = item_rank(array), axes[MOST_AXES];
    for (int each = 0; each < rank; each++)
        axes[each] = each == axis ? rank - 1 : each == rank - 1 ? axis : each;
    return axis == NO_AXIS || axis == rank - 1 ? array : arrange_item(checker, array, axes, rank);
}

static Number apply_part(Checker *checker, const Operation *operation, const Number *operands) {
    (void)checker;
    return (Number){.real = *operation->sign == 'r' ? operands[0].real : operands[0].imaginary};
}

static Item scan_rows(Checker *checker, const Token *name, Item array) {
    Type element = item_type(array), type = sum_type(element);
    if (type_is_complex(type)) {
        Item parts[2] = {array = realise(checker, array)};
        for (int i = 0; i < 2; i++)
            parts[i] = scan_rows(checker, name,
                                 operate(checker,
                                         (Operation){apply_part, name, 1, .sign = i ? "im" : "re"},
                                         &array));
        return operate(checker, pair_operation(name), parts);
    }
    Type wide = type == LK_F16 ? LK_F32 : type;
    bool is_read_as_it_is = element == LK_U8 || element == LK_BOOL;
    Array *terms =
        realise(checker, is_read_as_it_is ? array : cast_item(checker, name, wide, array))
            .view.array;
    checker->builder->place = name->place;
    Array *sums = add_array(checker->builder, ARRAY_VARIABLE, "scan", wide, terms->rank);
    add_operation(checker, OP_SCAN, NULL, 0, plan_array(checker, terms), NULL, sums);
    return cast_item(checker, name, type, fresh_item(sums));
}

static Item check_along_rows(Checker *checker, Expression *call) {
    const Token *name = call->token;
    require_plan(checker, call);
    Item array = first_array(checker, call);
    int axis = optional_axis(checker, call, array);
    array = swap_with_last(checker, array, axis);
    array = token_is(name, "scan") ? scan_rows(checker, name, array)
                                   : sort_item(checker, name, array, token_is(name, "argsort"));
    return swap_with_last(checker, array, axis);
}

static Item check_transpose(Checker *checker, Expression *call) {
    Item array = first_array(checker, call);
    int rank = item_rank(array), axes[MOST_AXES], taken = 0;
    if (call->parts.count != 1 && call->parts.count != 1 + rank)
        FAIL(checker, call->place,
             "'transpose' takes an array, and then either none of its %d axes or all", rank);
    for (int axis = 0; axis < rank; axis++) {
        axes[axis] = call->parts.count == 1
                         ? rank - 1 - axis
                         : check_axis(checker, call->parts.items[1 + axis], rank);
        if (taken >> axes[axis] & 1)
            FAIL(checker, call->parts.items[1 + axis]->place, "axis %d is given twice", axes[axis]);
        taken |= 1 << axes[axis];
    }
    checker->builder->place = call->place;
    return arrange_item(checker, array, axes, rank);
}

static Item check_reshape(Checker *checker, Expression *call) {
    Item array = first_array(checker, call);
    int rank = call->parts.count - 1;
    if (rank < 1 || rank > MOST_AXES)
        FAIL(checker, call->place,
             "'reshape' takes an array and from one to %d extents, as in reshape(a, h, w)",
             MOST_AXES);
    Node *extents[MOST_AXES];
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = check_extent_value(checker, call->parts.items[1 + axis]);
    checker->builder->place = call->place;
    return reshape_item(checker, array, extents, rank);
}

/* As NumPy's: the first array's last axis goes with the second's last but one, or its only one. */
static Item check_dot(Checker *checker, Expression *call) {
    require_count(checker, call, 2);
    Item factors[2];
    check_alike(checker, call->parts.items, 2, ANY_TYPE, call->token, factors);
    for (int i = 0; i < 2; i++)
        require_array(checker, factors[i]);
    int first = item_rank(factors[0]), second = item_rank(factors[1]), rank = first + second - 1;
    if (rank > MOST_AXES)
        FAIL(checker, call->place, "an array has at most %d axes", MOST_AXES);
    int shared = (int)most(second - 2, 0), along = first - 1 + shared, axes[MOST_AXES];
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = axis < first - 1 ? axis : axis == along ? first - 1 : NO_AXIS;
    checker->builder->place = call->place;
    factors[0] = second == 1 ? factors[0] : arrange_item(checker, factors[0], axes, rank);
    Item products = operate(checker, binary_operation(call->token, "*"), factors);
    products.formula->axes[0] = along;
    products.formula->is_dot = true;
    return reduce(checker, call->token, COLLECT_SUM, products, along);
}

/* ---- The table ---- */

static int highest(Checker *checker, Expression *call, int less) {
    return call->parts.count ? (int)most(rank_of(checker, call->parts.items[0]) - less, 0) : 0;
}

static int rank_of_scalar(Checker *checker, Expression *call) {
    (void)checker, (void)call;
    return 0;
}

static int rank_of_extents(Checker *checker, Expression *call) {
    (void)checker;
    return (int)most(call->parts.count - 1, 0);
}

static int rank_of_same(Checker *checker, Expression *call) {
    return highest(checker, call, 0);
}

static int rank_of_reduction(Checker *checker, Expression *call) {
    return call->parts.count == 2 ? highest(checker, call, 1) : 0;
}

static int rank_of_dot(Checker *checker, Expression *call) {
    return call->parts.count == 2
               ? highest(checker, call, 2 - rank_of(checker, call->parts.items[1]))
               : 0;
}

static const struct ArrayFunction {
    const char *name;
    Item (*check)(Checker *checker, Expression *call);
    int (*rank)(Checker *checker, Expression *call);
} FUNCTIONS[] = {
    {"zeros", check_zeros, rank_of_extents},        {"len", check_len, rank_of_scalar},
    {"sum", check_reduction, rank_of_reduction},    {"product", check_reduction, rank_of_reduction},
    {"min", check_reduction, rank_of_reduction},    {"max", check_reduction, rank_of_reduction},
    {"argmin", check_reduction, rank_of_reduction}, {"argmax", check_reduction, rank_of_reduction},
    {"scan", check_along_rows, rank_of_same},       {"sort", check_along_rows, rank_of_same},
    {"argsort", check_along_rows, rank_of_same},    {"transpose", check_transpose, rank_of_same},
    {"reshape", check_reshape, rank_of_extents},    {"dot", check_dot, rank_of_dot},
};

static const struct ArrayFunction *find_function(const Token *name) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (token_is(name, FUNCTIONS[i].name))
            return &FUNCTIONS[i];
    return NULL;
}

Item check_array_function(Checker *checker, Expression *call) {
    const struct ArrayFunction *function = find_function(call->token);
    if (!function)
        fail_unknown(checker, call->token, "function");
    return function->check(checker, call);
}

int array_function_rank(Checker *checker, Expression *call) {
    const struct ArrayFunction *function = find_function(call->token);
    return function && !find_built_in(checker, call) ? function->rank(checker, call) : -1;
}

void consider_array_functions(Spelling *spelling) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        spelling_consider(spelling, FUNCTIONS[i].name);
}
