/* Declarations of names, and assignments. */
#include "lang/formula.h"

Item *check_several(Checker *checker, Expression *value, const Type *wanted, int count) {
    Item item = check_items(checker, value, wanted, count);
    bool single = is_one_value(item);
    if ((single ? 1 : item.count) != count)
        FAIL(checker, value->place, "expected %d value%s, but this gives %d", count,
             count == 1 ? "" : "s", single ? 1 : item.count);
    Item *items = single ? arena_copy(checker->module->scratch, &item, sizeof item) : item.parts;
    for (int i = 0; i < count; i++) {
        items[i].place = items[i].place.source ? items[i].place : value->place;
        if (!is_one_value(items[i]))
            FAIL(checker, items[i].place, "expected one value here, but this gives %d",
                 items[i].count);
    }
    return items;
}

void assign_to(Checker *checker, Item place, Item value, const char *role) {
    require_item(checker, value, item_type(place), item_rank(place), role);
    if (place.view.array)
        assign_array(checker, place.view.array, value);
    else
        set_number(checker->builder, place.number, value.number);
}

static const char *value_of(Checker *checker, const char *name) {
    return text_format(checker->module->scratch, "the value of '%s'", name);
}

static Symbol initial_symbol(Checker *checker, const Statement *statement, const Named *named,
                             Item value) {
    const char *name = named->name->text;
    const TypeSyntax *type = &named->type;
    Symbol symbol = {.fixed = statement->is_mutable ? NULL : "declared with 'let'"};
    if (type->name)
        require_item(checker, value, check_type(checker, type->name), type->extents.count,
                     value_of(checker, name));
    if (value.number.real) {
        symbol.number = statement->is_mutable
                            ? new_variables(checker->builder, name, item_type(value), value.number)
                            : value.number;
        return symbol;
    }
    for (int axis = 0; statement->value && axis < type->extents.count; axis++)
        require_extent(checker, build_extent(checker->builder, value.view.array, axis),
                       check_extent_value(checker, type->extents.items[axis]), name);
    bool unchanging =
        value.view.array->kind == ARRAY_PARAMETER || value.view.array->kind == ARRAY_TABLE;
    symbol.view = unchanging && !statement->is_mutable && !checker->has_variables
                      ? value.view
                      : own_array(checker, value, name).view;
    apply_type_modes(checker, &symbol.view, type);
    return symbol;
}

static Item zero_value(Checker *checker, const Named *named) {
    if (!named->type.name)
        FAIL(checker, named->name->place, "'%s' needs a value or a type", named->name->text);
    if (named->type.extents.count)
        return fresh_item(new_declared_array(checker, named->name->text, &named->type));
    return (Item){.number = zero_number(checker->builder, check_type(checker, named->type.name))};
}

static bool hides_outer_array(const Checker *checker, const Token *name) {
    const Symbol *outer = find_symbol(checker, name->text);
    return outer && outer->view.array && outer->block_depth < checker->block_depth;
}

void check_declaration(Checker *checker, const Statement *statement) {
    NamedList names = statement->names;
    if (names.count == 1 && token_is(names.items->name, "_") && !names.items->type.name &&
        statement->value) {
        check_item(checker, statement->value, ANY_TYPE); /* which may give several values */
        return;
    }
    Type *wanted = NEW_ARRAY(checker->module->scratch, Type, names.count);
    for (int i = 0; i < names.count; i++)
        wanted[i] =
            names.items[i].type.name ? check_type(checker, names.items[i].type.name) : ANY_TYPE;
    Item *values =
        statement->value ? check_several(checker, statement->value, wanted, names.count) : NULL;
    for (int i = 0; i < names.count; i++) {
        const Named *named = &names.items[i];
        Symbol initial = initial_symbol(checker, statement, named,
                                        values ? values[i] : zero_value(checker, named));
        initial.unread = hides_outer_array(checker, named->name) ? named->name : NULL;
        const Symbol *symbol = declare(checker, named->name, initial);
        if (in_plan(checker) && checker->block_depth == 0)
            offer_result(checker, symbol, named->name->place);
    }
}

/* Somewhere to assign: a symbol, or an element or slice of it. Without a symbol it is `_`. */
typedef struct Target {
    const Symbol *symbol;
    Subscript *subscripts; /* or null */
} Target;

static Target check_target(Checker *checker, Expression *expression) {
    Expression *name =
        expression->kind == EXPRESSION_INDEX ? expression->parts.items[0] : expression;
    if (name->kind != EXPRESSION_NAME)
        FAIL(checker, name->place, "expected a variable to assign to%s",
             name->kind == EXPRESSION_INDEX ? "; put all of its subscripts in one pair of brackets"
                                            : "");
    Target target = {.symbol = find_symbol(checker, name->token->text)};
    if (token_is(expression->token, "_"))
        return target;
    if (find_constant(checker, name))
        FAIL(checker, name->place, "cannot assign to '%s', which is a constant", name->token->text);
    if (!target.symbol)
        fail_unknown(checker, name->token, "variable");
    const Array *array = target.symbol->view.array;
    if (array && !in_plan(checker) && array->kind <= ARRAY_COLLECTOR)
        FAIL(checker, name->place,
             "cannot assign to '%s', which is %s; a kernel returns its own cell's value, and "
             "writes elsewhere with 'emit'",
             name->token->text,
             array->is_swept                  ? "an output"
             : array->kind == ARRAY_COLLECTOR ? "a collector"
                                              : "a read-only parameter");
    if (target.symbol->fixed)
        FAIL(checker, name->place,
             "cannot assign to '%s', which is %s; use 'var' for a variable that changes",
             name->token->text, target.symbol->fixed);
    if (expression->kind == EXPRESSION_INDEX) {
        Item whole = check_item(checker, name, ANY_TYPE);
        require_array(checker, whole);
        target.subscripts =
            check_subscripts(checker, expression, whole.view.array->name, item_rank(whole));
    }
    return target;
}

static Item place_of(const Symbol *symbol) {
    return (Item){symbol->number, .view = symbol->view};
}

static void check_compound(Checker *checker, const Statement *statement) {
    Target target = statement->target->kind == EXPRESSION_TUPLE
                        ? (Target){0}
                        : check_target(checker, statement->target);
    const Symbol *symbol = target.symbol;
    if (!symbol)
        FAIL(checker, statement->token->place, "'%s' needs one variable on its left",
             statement->token->text);
    Array *array = symbol->view.array;
    Type type = item_type(place_of(symbol));
    if (array && !target.subscripts) {
        check_item(checker, statement->target, ANY_TYPE);
        target.subscripts = check_subscripts(checker, NULL, array->name, array_rank(array));
    }
    Item other = is_shift(statement->sign) ? check_shift_count(checker, statement->value, type)
                                           : check_value(checker, statement->value, type);
    if (item_type(other) != type)
        FAIL(checker, statement->value->place,
             "mixed types: the right side of '%s' must be %s, but this is %s; convert it with "
             "%s(...), or declare '%s' as %s",
             statement->token->text, type_name(type), type_name(item_type(other)), type_name(type),
             symbol->name, type_name(item_type(other)));
    Operation operation = binary_operation(statement->token, statement->sign);
    checker->builder->place = statement->target->place;
    if (array) {
        write_subscripted(checker, array, target.subscripts, other, &operation);
        return;
    }
    Number operands[] = {get_number(checker->builder, symbol->number),
                         require_number(checker, other)};
    set_number(checker->builder, symbol->number, operation.apply(checker, &operation, operands));
}

void check_assignment(Checker *checker, const Statement *statement) {
    Arena *scratch = checker->module->scratch;
    if (statement->sign) {
        check_compound(checker, statement);
        return;
    }
    bool several = statement->target->kind == EXPRESSION_TUPLE;
    int count = several ? statement->target->parts.count : 1;
    Target *targets = NEW_ARRAY(scratch, Target, count);
    Type *wanted = NEW_ARRAY(scratch, Type, count);
    for (int i = 0; i < count; i++) {
        targets[i] =
            check_target(checker, several ? statement->target->parts.items[i] : statement->target);
        wanted[i] = targets[i].symbol ? item_type(place_of(targets[i].symbol)) : ANY_TYPE;
    }
    bool is_store = !several && targets->subscripts; /* which works out its own right side */
    Item stored = is_store ? check_value(checker, statement->value, *wanted) : (Item){0};
    Item *values = is_store ? &stored : check_several(checker, statement->value, wanted, count);
    for (int i = 0; i < count && several; i++) /* all are read before any is written */
        if (values[i].view.array)
            values[i] = own_array(checker, values[i], values[i].view.array->name);
    for (int i = 0; i < count; i++) {
        const Symbol *symbol = targets[i].symbol;
        checker->builder->place = statement->target->place;
        if (targets[i].subscripts)
            write_subscripted(checker, symbol->view.array, targets[i].subscripts, values[i], NULL);
        else if (symbol)
            assign_to(checker, place_of(symbol), values[i], value_of(checker, symbol->name));
    }
}
