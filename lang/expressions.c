/* Expressions that have a type of their own. */
#include "base/text.h"
#include "lang/checker.h"

static const char *describe_type(Checker *checker, Type type, int rank) {
    return rank ? text_format(checker->module->scratch, "a %d-D array of %s", rank, type_name(type))
                : type_name(type);
}

const char *describe(Checker *checker, Item item) {
    if (item.scalar)
        return type_name(item.scalar->type);
    if (item.view.array)
        return describe_type(checker, item.view.array->type, item.view.array->rank);
    return item.count ? text_format(checker->module->scratch, "%d values", item.count) : "no value";
}

void require_item(Checker *checker, Item item, Type type, int rank, const char *role) {
    const Array *array = item.view.array;
    if (rank ? array && array->type == type && array->rank == rank
             : item.scalar && item.scalar->type == type)
        return;
    if (rank || !item.scalar)
        FAIL(checker, item.place, "%s must be %s, but this is %s", role,
             describe_type(checker, type, rank), describe(checker, item));
    if (type == LK_BOOL)
        FAIL(checker, item.place, "%s must be bool, but this is %s; compare it, as in x != 0", role,
             describe(checker, item));
    FAIL(checker, item.place, "mixed types: %s must be %s, but this is %s; convert it with %s(...)",
         role, type_name(type), describe(checker, item), type_name(type));
}

Node *require_scalar(Checker *checker, Item item) {
    if (!item.scalar)
        FAIL(checker, item.place, "expected a scalar, but this is %s%s", describe(checker, item),
             item.view.array ? "; index it to get an element, or write a kernel to work on all"
                             : "");
    return item.scalar;
}

Node *check_scalar(Checker *checker, Expression *expression, Type wanted) {
    return require_scalar(checker, check_item(checker, expression, wanted));
}

Node *check_typed(Checker *checker, Expression *expression, Type type, const char *role) {
    Item item = check_item(checker, expression, type);
    require_item(checker, item, type, 0, role);
    return item.scalar;
}

_Noreturn static void fail_mixed(Checker *checker, const Token *user, Type a, Type b) {
    bool prefer_b =
        type_is_float(a) == type_is_float(b) ? type_size(b) > type_size(a) : type_is_float(b);
    FAIL(checker, user->place,
         "mixed types: '%s' has %s and %s; nothing converts by itself, so convert one with %s(...)",
         user->text, type_name(a), type_name(b), type_name(prefer_b ? b : a));
}

void check_alike(Checker *checker, Expression *const *expressions, int count, Type wanted,
                 const Token *user, Node **values) {
    Type type = ANY_TYPE;
    for (int i = 0; i < count; i++) {
        values[i] = adapts(checker, expressions[i])
                        ? NULL
                        : check_scalar(checker, expressions[i], ANY_TYPE);
        if (values[i] && type != ANY_TYPE && values[i]->type != type)
            fail_mixed(checker, user, type, values[i]->type);
        type = values[i] ? values[i]->type : type;
    }
    type = type == ANY_TYPE ? wanted : type;
    if (type != ANY_TYPE) {
        for (int i = 0; i < count; i++)
            values[i] =
                values[i] ? values[i] : check_adapting(checker, expressions[i], type, false);
        return;
    }
    Untyped *untyped = NEW_ARRAY(checker->module->scratch, Untyped, count);
    bool real = false, wide = is_comparison(user->text);
    for (int i = 0; i < count; i++) {
        untyped[i] = check_untyped(checker, expressions[i]);
        real |= untyped[i].value->type == LK_F64;
    }
    type = real ? (wide ? LK_F64 : LK_F32) : (wide ? LK_I64 : LK_I32);
    for (int i = 0; i < count; i++)
        values[i] = give_type(checker, untyped[i], type, expressions[i]->place, false);
}

/* ---- Choices ---- */

static bool is_empty(const Node *branch) {
    return !branch->body.first && !branch->otherwise.first;
}

/* Leaves the builder after a branch whose two sides have come to `values`, and returns the one
 * taken. */
static Node *join_scalars(Builder *builder, Node *branch, Node *variable, Node *const *values) {
    if (is_empty(branch)) {
        build_end(builder, branch);
        return build_select(builder, branch->arguments[0], values[0], values[1]);
    }
    variable->type = values[0]->type;
    build_set(builder, variable, values[1]);
    builder->block = &branch->body;
    build_set(builder, variable, values[0]);
    branch->otherwise.open = false;
    build_end(builder, branch);
    return build_get(builder, variable);
}

static Item join_arrays(Checker *checker, Node *branch, const Item *sides) {
    Builder *builder = checker->builder;
    const Array *model = sides[0].view.array;
    Item chosen = {.view.array =
                       build_array(builder, ARRAY_VARIABLE, model->name, model->type, model->rank),
                   .is_fresh = true};
    require_item(checker, sides[1], model->type, model->rank, "the other side of this choice");
    assign_array(checker, chosen.view.array, sides[1]);
    builder->block = &branch->body;
    assign_array(checker, chosen.view.array, sides[0]);
    branch->otherwise.open = branch->body.open = false;
    build_end(builder, branch);
    return chosen;
}

/* The type of a long chain of choices between scalars, which is that of its first side that does
 * not adapt. That side is checked in a block that is thrown away. ANY_TYPE for any other choice. */
static Type long_chain_type(Checker *checker, Expression *choice, Type wanted, CheckSide *side,
                            void *context) {
    Expression *typed = NULL;
    int arms = 0;
    for (; choice->kind == EXPRESSION_CHOICE; choice = choice->parts.items[2], arms++)
        if (!typed && !adapts(checker, choice->parts.items[1]))
            typed = choice->parts.items[1];
    if (arms <= LONGEST_NESTED_CHAIN)
        return ANY_TYPE;
    Builder *builder = checker->builder;
    Node *aside = build_begin(builder, (Node){.op = OP_BLOCK});
    Item item = side(checker, typed ? typed : choice, wanted, context);
    aside->body.open = false;
    builder->block = aside->home;
    return item.scalar ? item.scalar->type : ANY_TYPE;
}

/* `condition` is the first, which has been checked. */
static Node *check_long_chain(Checker *checker, Expression *choice, Node *condition, Type type,
                              CheckSide *side, void *context) {
    Builder *builder = checker->builder;
    Node *variable = build_variable(builder, "choice", type, NULL);
    Node *chain = build_begin(builder, (Node){.op = OP_BLOCK});
    for (;; choice = choice->parts.items[2], condition = NULL) {
        if (!condition && choice->kind == EXPRESSION_CHOICE)
            condition = check_typed(checker, choice->parts.items[0], LK_BOOL, "a condition");
        Node *branch = condition ? build_begin(builder, (Node){OP_IF, ARGUMENTS(condition)}) : NULL;
        Item item = side(checker, branch ? choice->parts.items[1] : choice, type, context);
        require_item(checker, item, type, 0, "each side of this choice");
        build_set(builder, variable, item.scalar);
        if (!branch)
            break;
        build_exit(builder, chain);
        build_end(builder, branch);
    }
    build_end(builder, chain);
    return build_get(builder, variable);
}

Item check_choice(Checker *checker, Expression *choice, Type wanted, CheckSide *side,
                  void *context) {
    Builder *builder = checker->builder;
    Expression *const *parts = choice->parts.items;
    Node *condition = check_typed(checker, parts[0], LK_BOOL, "a condition");
    /* A constant or an extent must stay one, and only the nested form folds. */
    Type type =
        condition->invariant ? ANY_TYPE : long_chain_type(checker, choice, wanted, side, context);
    if (type != ANY_TYPE)
        return (Item){.scalar = check_long_chain(checker, choice, condition, type, side, context)};
    /* A side that adapts must wait for the other's type. */
    bool swap = adapts(checker, parts[1]) && !adapts(checker, parts[2]);
    condition = swap ? build_unary(builder, OP_NOT, condition) : condition;

    Node *variable = build_variable(builder, "choice", LK_BOOL, NULL);
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(condition)});
    Item sides[2] = {side(checker, parts[1 + swap], wanted, context)};
    build_otherwise(builder, branch);
    sides[1] =
        side(checker, parts[2 - swap], sides[0].scalar ? sides[0].scalar->type : wanted, context);

    if (sides[0].view.array && in_plan(checker))
        return join_arrays(checker, branch, sides);
    for (int i = 0; i < 2; i++)
        if (!sides[i].scalar)
            FAIL(checker, sides[i].place, "'?:' chooses between scalars, but this is %s; use 'if'",
                 describe(checker, sides[i]));
    if (sides[0].scalar->type != sides[1].scalar->type)
        fail_mixed(checker, choice->token, sides[swap].scalar->type, sides[!swap].scalar->type);
    return (Item){.scalar = join_scalars(builder, branch, variable,
                                         (Node *[]){sides[0].scalar, sides[1].scalar})};
}

static Item typed_side(Checker *checker, Expression *side, Type wanted, void *context) {
    (void)context;
    return check_item(checker, side, wanted);
}

/* `a && b` is `a ? b : false`, and `a || b` is `!a ? b : true`. */
static Node *check_logic(Checker *checker, Expression *logic) {
    Builder *builder = checker->builder;
    bool is_or = token_is(logic->token, "||");
    const char *role = is_or ? "each side of '||'" : "each side of '&&'";
    Node *left = check_typed(checker, logic->parts.items[0], LK_BOOL, role);
    Node *condition = is_or ? build_unary(builder, OP_NOT, left) : left;
    Node *variable = build_variable(builder, "choice", LK_BOOL, NULL);
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(condition)});
    Node *right = check_typed(checker, logic->parts.items[1], LK_BOOL, role);
    build_otherwise(builder, branch);
    return join_scalars(builder, branch, variable,
                        (Node *[]){right, build_number(builder, LK_BOOL, is_or)});
}

/* ---- The rest ---- */

static Node *check_binary(Checker *checker, Expression *binary) {
    Expression *const *parts = binary->parts.items;
    Node *values[2];
    if (token_is(binary->token, "&&") || token_is(binary->token, "||"))
        return check_logic(checker, binary);
    if (is_shift(binary->sign) && !adapts(checker, parts[0])) {
        values[0] = check_scalar(checker, parts[0], ANY_TYPE);
        values[1] = check_shift_count(checker, parts[1], values[0]->type);
    } else {
        check_alike(checker, parts, 2, ANY_TYPE, binary->token, values);
    }
    return apply_binary(checker, binary->token, binary->sign, values[0], values[1]);
}

static Item check_name(Checker *checker, Expression *name, Type wanted) {
    Symbol *symbol = find_symbol(checker, name->token->text);
    const Constant *constant = find_constant(checker, name);
    if (constant && constant->rank == 0)
        return (Item){.scalar = build_constant(checker->builder, constant->type,
                                               constant->elements.items[0])};
    if (constant) {
        Type natural = constant->type == LK_I64 ? LK_I32 : LK_F32;
        Type type = !constant->adapts ? constant->type : wanted == ANY_TYPE ? natural : wanted;
        return (Item){.view.array = constant_table(checker, constant, name, type)};
    }
    if (!symbol)
        fail_unknown(checker, name->token, "name");
    symbol->unread = NULL;
    if (symbol->view.array)
        note_named_array(checker, symbol->view.array);
    if (symbol->value)
        return (Item){.scalar = symbol->value->op == OP_VARIABLE
                                    ? build_get(checker->builder, symbol->value)
                                    : symbol->value};
    if (symbol->view.array->kind == ARRAY_COLLECTOR)
        FAIL(checker, name->place,
             "'%s' is a collector, which a kernel cannot read; write 'emit value to %s'",
             symbol->name, symbol->name);
    return (Item){.view = symbol->view};
}

static Item check_typed_item(Checker *checker, Expression *expression, Type wanted) {
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        return (Item){
            .scalar = build_number(checker->builder, LK_BOOL, token_is(expression->token, "true"))};
    case EXPRESSION_NAME: return check_name(checker, expression, wanted);
    case EXPRESSION_UNARY: {
        Expression *operand = expression->parts.items[0];
        Node *value = token_is(expression->token, "!")
                          ? check_typed(checker, operand, LK_BOOL, "what follows '!'")
                          : check_scalar(checker, operand, ANY_TYPE);
        return (Item){.scalar = apply_unary(checker, expression->token, value)};
    }
    case EXPRESSION_BINARY: return (Item){.scalar = check_binary(checker, expression)};
    case EXPRESSION_CHOICE: return check_choice(checker, expression, wanted, typed_side, NULL);
    case EXPRESSION_CALL: return check_call(checker, expression);
    case EXPRESSION_LIST: return check_list(checker, expression, wanted);
    case EXPRESSION_TUPLE: return check_items(checker, expression, NULL, 0);
    default: {
        View view = check_view(checker, expression->parts.items[0], wanted);
        Node *indices[MAX_RANK];
        return read_array(checker, view, indices,
                          check_indices(checker, expression, view.array, indices));
    }
    }
}

Item check_item(Checker *checker, Expression *expression, Type wanted) {
    bool is_untyped = adapts(checker, expression);
    descend(checker, expression->place);
    Item item = is_untyped ? (Item){.scalar = check_adapting(checker, expression, wanted, false)}
                           : check_typed_item(checker, expression, wanted);
    item.place = expression->place;
    ascend(checker);
    return item;
}

Item check_items(Checker *checker, Expression *expression, const Type *wanted, int count) {
    if (expression->kind != EXPRESSION_TUPLE)
        return check_item(checker, expression, count == 1 ? wanted[0] : ANY_TYPE);
    Item tuple = {.parts = NEW_ARRAY(checker->module->scratch, Item, expression->parts.count),
                  .count = expression->parts.count,
                  .place = expression->place};
    for (int i = 0; i < tuple.count; i++)
        tuple.parts[i] = check_item(checker, expression->parts.items[i],
                                    count == 0 ? ANY_TYPE : wanted[i < count ? i : count - 1]);
    return tuple;
}
