/* Calls: of casts and built-ins, of functions, which are inlined, and of kernels and plans. */
#include "lang/formula.h"

static Number default_number(Checker *checker, Global *callee, Expression *value, Type type) {
    Constant constant = check_default(checker->module, callee, value, type);
    return constant_number(checker->builder, &constant);
}

static Item *check_call_arguments(Checker *checker, Expression *call, Global *callee) {
    Module *module = checker->module;
    NamedList parameters = callee->declaration->parameters;
    const char *name = call->token->text;
    if (call->parts.count > parameters.count)
        FAIL(checker, call->parts.items[parameters.count]->place,
             "'%s' takes %d argument%s, but got %d", name, parameters.count,
             parameters.count == 1 ? "" : "s", call->parts.count);
    Item *arguments = NEW_ARRAY(module->scratch, Item, parameters.count);
    for (int i = 0; i < parameters.count; i++) {
        const Named *parameter = &parameters.items[i];
        Type type = check_type(checker, parameter->type.name);
        if (i < call->parts.count)
            arguments[i] = check_item(checker, call->parts.items[i], type);
        else if (parameter->value)
            arguments[i].number = default_number(checker, callee, parameter->value, type);
        else
            FAIL(checker, call->place, "'%s' takes %d argument%s, but got %d: '%s' is missing",
                 name, parameters.count, parameters.count == 1 ? "" : "s", call->parts.count,
                 parameter->name->text);
        require_item(checker, arguments[i], type, parameter->type.extents.count,
                     text_format(module->scratch, "the parameter '%s' of '%s'",
                                 parameter->name->text, name));
    }
    checker->builder->place = call->place;
    return arguments;
}

static Item call_function(Checker *checker, Expression *call, Global *callee) {
    Item *arguments = check_call_arguments(checker, call, callee);
    if (callee->state == CHECKING)
        FAIL(checker, call->place,
             "'%s' is recursive, and functions cannot recurse; write a loop, or make it a plan",
             call->token->text);
    Checker *inner = NEW(checker->module->scratch, Checker);
    *inner =
        (Checker){checker->module, checker->builder, callee,
                  works_on_whole_arrays(checker, callee->declaration), .sweep = checker->sweep};
    return inline_function(inner, arguments);
}

Item call_function_with(Checker *checker, const Function *callee, Node *const *scalars,
                        Array *const *arrays) {
    Builder *builder = checker->builder;
    const Call *made = compose_call(builder, callee, scalars, arrays);
    Item *results = NEW_ARRAY(checker->module->scratch, Item, callee->results.count);
    int count = 0, written = 0, assigned = 0;
    FOR_EACH (port, callee->results) {
        if (port->is_imaginary)
            results[count - 1].number.imaginary =
                build_get(builder, made->variables.items[assigned++]);
        else
            results[count++] =
                port->rank ? fresh_item(made->writes.items[written++])
                           : real_item(build_get(builder, made->variables.items[assigned++]));
    }
    return pack_items(results, count);
}

Item call_with_items(Checker *checker, const Function *callee, const Item *arguments, int count) {
    Arena *scratch = checker->module->scratch;
    NodeList scalars = {0};
    ArrayList arrays = {0};
    for (const Item *argument = arguments; argument < arguments + count; argument++) {
        if (argument->view.array)
            PUSH(scratch, arrays, plan_array(checker, argument->view.array));
        else
            PUSH(scratch, scalars, argument->number.real);
        if (argument->number.imaginary)
            PUSH(scratch, scalars, argument->number.imaginary);
    }
    return call_function_with(checker, callee, scalars.items, arrays.items);
}

static Item call_callable(Checker *checker, Expression *call, Global *global) {
    if (!in_plan(checker) || in_setup(checker))
        FAIL(checker, call->place,
             "'%s' is a %s, which only a plan's body can call; to share code, use a 'fn'",
             call->token->text, global->declaration->kind == DECLARE_PLAN ? "plan" : "kernel");
    Site *site = global->declaration->kind == DECLARE_PLAN ? new_site(checker, call->token) : NULL;
    Item *arguments = check_call_arguments(checker, call, global);
    const Function *callee = check_callable(checker->module, global);
    foresee_results(checker, global, call->place);
    global->was_called = true;

    Node *before = checker->builder->block->last;
    Item results =
        call_with_items(checker, callee, arguments, global->declaration->parameters.count);
    Node *made = before ? before->next : checker->builder->block->first;
    while (made->op != OP_CALL)
        made = made->next;
    made->site = site;
    return results;
}

static Item call_cast(Checker *checker, Expression *call, Type type) {
    Expression *const *parts = call->parts.items;
    if (call->parts.count == 2 && type_is_complex(type)) {
        Item halves[2];
        for (int i = 0; i < 2; i++) {
            halves[i] = check_value(checker, parts[i], part_type(type));
            if (type_is_complex(item_type(halves[i])))
                FAIL(checker, parts[i]->place,
                     "each part of a complex number is real, but this is %s",
                     describe(checker, halves[i]));
            halves[i] = cast_item(checker, call->token, part_type(type), halves[i]);
        }
        return operate(checker, pair_operation(call->token), halves);
    }
    if (call->parts.count != 1)
        FAIL(checker, call->place, "the cast '%s' takes one argument, but got %d",
             call->token->text, call->parts.count);
    if (adapts(checker, parts[0]))
        return (Item){.number = check_adapting(checker, parts[0], type, true)};
    /* Literal floats are rounded once, to the type that they are cast to. */
    bool guides = takes_any_type(checker, parts[0]) && is_real(checker, parts[0]) &&
                  parts[0]->kind == EXPRESSION_CHOICE && is_real_type(part_type(type));
    return cast_item(checker, call->token, type,
                     check_value(checker, parts[0], guides ? type : ANY_TYPE));
}

static Number apply_bitcast(Checker *checker, const Operation *operation, const Number *operands) {
    Type from = number_type(operands[0]), to = operation->type;
    if (type_size(from) != type_size(to) || from == LK_BOOL || to == LK_BOOL ||
        type_is_complex(from) || type_is_complex(to))
        FAIL(checker, operation->token->place,
             "'bitcast' needs two real types of one width, but has %s and %s", type_name(to),
             type_name(from));
    return (Number){.real = build_bitcast(checker->builder, to, operands[0].real)};
}

static Item call_bitcast(Checker *checker, Expression *call) {
    static const Type reals[] = {
        [1] = LK_F16, [2] = LK_F16, [4] = LK_F32, [8] = LK_F64, [16] = LK_F64};
    static const Type wholes[] = {
        [1] = LK_U8, [2] = LK_U16, [4] = LK_U32, [8] = LK_U64, [16] = LK_U64};
    Expression *const *parts = call->parts.items;
    if (call->parts.count != 2 || parts[0]->kind != EXPRESSION_NAME)
        FAIL(checker, call->place, "'bitcast' takes a type and a value, as in bitcast(u32, v)");
    Type type = check_type(checker, parts[0]->token);
    Item value =
        adapts(checker, parts[1])
            ? (Item){.number = check_adapting(
                         checker, parts[1],
                         (is_real(checker, parts[1]) ? reals : wholes)[type_size(type)], true)}
            : check_value(checker, parts[1], ANY_TYPE);
    return operate(checker, (Operation){apply_bitcast, call->token, 1, .type = type}, &value);
}

static Number apply_random(Checker *checker, const Operation *operation, const Number *operands) {
    Node **keys = NEW_ARRAY(checker->module->scratch, Node *, operation->count);
    for (int i = 0; i < operation->count; i++)
        keys[i] = operands[i].real;
    return (Number){.real = build_random(checker->builder, keys, operation->count)};
}

static Item call_random(Checker *checker, Expression *call) {
    Item *keys = NEW_ARRAY(checker->module->scratch, Item, call->parts.count);
    if (call->parts.count == 0)
        FAIL(checker, call->place,
             "'random' hashes its arguments, so it needs some, as in random(seed, y, x)");
    for (int i = 0; i < call->parts.count; i++) {
        Expression *key = call->parts.items[i];
        keys[i] = adapts(checker, key) ? real_item(check_untyped(checker, key).value)
                                       : check_value(checker, key, ANY_TYPE);
        if (!type_is_integer(item_type(keys[i])))
            FAIL(checker, key->place,
                 "'random' takes integers, but this is not one; convert it with i32(...)");
    }
    return operate(checker, (Operation){apply_random, call->token, .count = call->parts.count},
                   keys);
}

static Item call_built_in(Checker *checker, Expression *call, const BuiltIn *built_in,
                          Type wanted) {
    int count = call->parts.count;
    Item *operands = NEW_ARRAY(checker->module->scratch, Item, count);
    if (!takes_any_type(checker, call))
        wanted = built_in_needs_floats(built_in) ? LK_F64 : ANY_TYPE;
    else if (wanted == ANY_TYPE && built_in_needs_floats(built_in))
        wanted = LK_F32;
    check_alike(checker, call->parts.items, count, wanted, call->token, operands);
    return operate(checker, built_in_operation(built_in, call->token, count), operands);
}

Item check_call(Checker *checker, Expression *call, Type wanted) {
    Global *global = find_global(checker->module, call->token->text);
    if (global && global->declaration->kind == DECLARE_FUNCTION)
        return call_function(checker, call, global);
    if (global && global->declaration->kind >= DECLARE_KERNEL)
        return call_callable(checker, call, global);
    Type type = find_type(checker, call->token->text);
    if (type != ANY_TYPE)
        return call_cast(checker, call, type);
    if (token_is(call->token, "random"))
        return call_random(checker, call);
    if (token_is(call->token, "bitcast"))
        return call_bitcast(checker, call);
    const BuiltIn *built_in = find_built_in(checker, call);
    return built_in ? call_built_in(checker, call, built_in, wanted)
                    : check_array_function(checker, call);
}
