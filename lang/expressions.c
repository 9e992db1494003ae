/* Expressions that have a type of their own. */
#include "lang/formula.h"

Number check_number(Checker *checker, Expression *expression, Type type, const char *role) {
    Item item = check_operand(checker, expression, type);
    require_item(checker, item, type, 0, role);
    return item.number;
}

Node *check_typed(Checker *checker, Expression *expression, Type type, const char *role) {
    return check_number(checker, expression, type, role).real;
}

static int breadth(Type type) {
    return type_size(type) + (type_is_complex(type) ? 64 : is_real_type(type) ? 32 : 0);
}

void fail_mixed(Checker *checker, const Token *user, Type a, Type b) {
    FAIL(checker, user->place,
         "mixed types: '%s' has %s and %s; nothing converts by itself, so convert one with %s(...)",
         user->text, type_name(a), type_name(b), type_name(breadth(b) > breadth(a) ? b : a));
}

/* For scalars that all adapt, with nothing to say what to. */
static void give_natural_types(Checker *checker, Expression *const *expressions, int count,
                               const Token *user, Item *items) {
    Untyped *untyped = NEW_ARRAY(checker->module->scratch, Untyped, count);
    bool real = false, wide = is_comparison(user->text);
    for (int i = 0; i < count; i++) {
        untyped[i] = check_untyped(checker, expressions[i]);
        real |= untyped[i].value->type == LK_F64;
    }
    Type type = real ? (wide ? LK_F64 : LK_F32) : (wide ? LK_I64 : LK_I32);
    for (int i = 0; i < count; i++) {
        items[i] = real_item(give_type(checker, untyped[i], type, expressions[i]->place, false));
        items[i].place = expressions[i]->place;
    }
}

void check_alike(Checker *checker, Expression *const *expressions, int count, Type wanted,
                 const Token *user, Item *items) {
    Type type = ANY_TYPE;
    bool all_adapt = true;
    for (int i = 0; i < count; i++) {
        all_adapt &= adapts(checker, expressions[i]);
        if (takes_any_type(checker, expressions[i]))
            continue;
        items[i] = check_value(checker, expressions[i], ANY_TYPE);
        if (type != ANY_TYPE && item_type(items[i]) != type)
            fail_mixed(checker, user, type, item_type(items[i]));
        type = item_type(items[i]);
    }
    type = type == ANY_TYPE ? wanted : type;
    if (type == ANY_TYPE && all_adapt) {
        give_natural_types(checker, expressions, count, user, items);
        return;
    }
    for (int i = 0; i < count && (type == ANY_TYPE); i++)
        type = is_real(checker, expressions[i]) ? LK_F32 : ANY_TYPE;
    for (int i = 0; i < count; i++)
        if (takes_any_type(checker, expressions[i]))
            items[i] = check_operand(checker, expressions[i], type == ANY_TYPE ? LK_I32 : type);
}

Item check_shift_count(Checker *checker, Expression *count, Type shifted) {
    Item item = check_value(checker, count, shifted);
    if (!type_is_integer(item_type(item)) && type_is_integer(shifted))
        FAIL(checker, count->place,
             "a shift counts in integers, but this is %s; convert it with i32(...)",
             type_name(item_type(item)));
    return cast_item(checker, count->token, shifted, item); /* which keeps it modulo the width */
}

static Item check_binary(Checker *checker, Expression *binary, Type wanted) {
    Expression *const *parts = binary->parts.items;
    if (token_is(binary->token, "&&") || token_is(binary->token, "||"))
        return check_logic(checker, binary);
    Item *operands = NEW_ARRAY(checker->module->scratch, Item, 2);
    if (is_shift(binary->sign) && !takes_any_type(checker, parts[0])) {
        operands[0] = check_value(checker, parts[0], ANY_TYPE);
        operands[1] = check_shift_count(checker, parts[1], item_type(operands[0]));
    } else {
        check_alike(checker, parts, 2, is_comparison(binary->sign) ? ANY_TYPE : wanted,
                    binary->token, operands);
    }
    return operate(checker, binary_operation(binary->token, binary->sign), operands);
}

static Item check_unary(Checker *checker, Expression *unary, Type wanted) {
    bool negates = token_is(unary->token, "!");
    Item operand = check_value(checker, unary->parts.items[0], negates ? LK_BOOL : wanted);
    if (negates)
        require_item(checker, operand, LK_BOOL, item_rank(operand), "what follows '!'");
    return operate(checker, unary_operation(unary->token), &operand);
}

static Item check_name(Checker *checker, Expression *name, Type wanted) {
    Symbol *symbol = find_symbol(checker, name->token->text);
    const Constant *constant = find_constant(checker, name);
    if (constant && constant->rank == 0)
        return (Item){.number = constant_number(checker->builder, constant)};
    if (constant) {
        Type natural = constant->type == LK_F64 ? LK_F32 : LK_I32;
        Type type = !constant->adapts ? constant->type : wanted == ANY_TYPE ? natural : wanted;
        return (Item){.view.array = constant_table(checker, constant, name, type)};
    }
    if (!symbol)
        fail_unknown(checker, name->token, "name");
    symbol->unread = NULL;
    if (symbol->number.real)
        return (Item){.number = symbol->number.real->op == OP_VARIABLE
                                    ? get_number(checker->builder, symbol->number)
                                    : symbol->number};
    note_named_array(checker, symbol->view.array);
    if (symbol->view.array->kind == ARRAY_COLLECTOR && !symbol->view.array->is_swept)
        FAIL(checker, name->place,
             "'%s' is a collector, which a kernel cannot read; write 'emit value to %s'",
             symbol->name, symbol->name);
    return (Item){.view = symbol->view};
}

static Item check_subscripted(Checker *checker, Expression *access, Type wanted) {
    separate_brackets(checker, access);
    Item array = check_operand(checker, access->parts.items[0], wanted);
    require_array(checker, array);
    Expression *first = access->parts.items[1];
    bool is_lone = access->parts.count == 2 && first->kind != EXPRESSION_RANGE;
    Subscript *subscripts = check_subscripts(
        checker, is_lone ? NULL : access, array.view.array ? array.view.array->name : "this array",
        item_rank(array));
    if (!is_lone)
        return read_subscripted(checker, array, subscripts);
    Item index = check_operand(checker, first, LK_I32);
    require_item(checker, index, LK_I32, item_rank(index), "an index");
    checker->builder->place = access->place;
    *subscripts = (Subscript){.start = index.number.real, .place = first->place};
    return item_rank(index) ? take_item(checker, array, index)
                            : read_subscripted(checker, array, subscripts);
}

static Item check_typed_item(Checker *checker, Expression *expression, Type wanted) {
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        return real_item(
            build_number(checker->builder, LK_BOOL, token_is(expression->token, "true")));
    case EXPRESSION_NAME: return check_name(checker, expression, wanted);
    case EXPRESSION_UNARY: return check_unary(checker, expression, wanted);
    case EXPRESSION_BINARY: return check_binary(checker, expression, wanted);
    case EXPRESSION_CHOICE: return check_typed_choice(checker, expression, wanted);
    case EXPRESSION_CALL: return check_call(checker, expression, wanted);
    case EXPRESSION_LIST: return check_list(checker, expression, wanted);
    case EXPRESSION_TUPLE: return check_items(checker, expression, NULL, 0);
    case EXPRESSION_INDEX: return check_subscripted(checker, expression, wanted);
    case EXPRESSION_NAMED:
        FAIL(checker, expression->place,
             "this call takes no argument called '%s': give its arguments in order",
             expression->token->text);
    default: FAIL(checker, expression->place, "only 'print' and 'assert' take text");
    }
}

Item check_operand(Checker *checker, Expression *expression, Type wanted) {
    bool is_untyped = adapts(checker, expression);
    descend(checker, expression->place);
    Item item = is_untyped ? (Item){.number = check_adapting(checker, expression, wanted, false)}
                           : check_typed_item(checker, expression, wanted);
    item.place = expression->place;
    ascend(checker);
    return item;
}

Item check_value(Checker *checker, Expression *expression, Type wanted) {
    Item item = check_operand(checker, expression, wanted);
    if (!is_one_value(item))
        require_number(checker, item);
    return item;
}

Item check_item(Checker *checker, Expression *expression, Type wanted) {
    return realise(checker, check_operand(checker, expression, wanted));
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
