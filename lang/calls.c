/* Calls: of casts and built-ins, of functions, which are inlined, and of kernels and plans. */
#include "base/text.h"
#include "lang/checker.h"

static Item pack(Item *items, int count) {
    return count == 1 ? items[0] : (Item){.parts = items, .count = count};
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
            arguments[i].scalar = build_constant(
                checker->builder, type, check_default(module, callee, parameter->value, type));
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

/* ---- Parameters and bodies, of functions and kernels alike ---- */

static bool is_new_name(Checker *checker, const Expression *extent) {
    return extent->kind == EXPRESSION_NAME && !find_symbol(checker, extent->token->text) &&
           !find_constant(checker, extent);
}

static void bind_extent(Checker *checker, Array *array, int axis, Expression *extent, bool is_own,
                        Place call) {
    Builder *builder = checker->builder;
    Node *value = NULL;
    if (is_new_name(checker, extent))
        value = declare(checker, extent->token,
                        (Symbol){.fixed = "an extent", .value = build_extent(builder, array, axis)})
                    ->value;
    else
        value = check_extent_value(checker, extent);
    builder->place = call;
    if (is_own) {
        array->extent[axis] = value;
        array->extent_text[axis] = extent->text;
    } else {
        require_extent(checker, build_extent(builder, array, axis), value, array->name);
    }
}

void bind_parameters(Checker *checker, Item *arguments, bool is_own) {
    NamedList parameters = checker->global->declaration->parameters;
    Place call = checker->builder->place;
    Symbol **symbols = NEW_ARRAY(checker->module->scratch, Symbol *, parameters.count);
    for (int i = 0; i < parameters.count; i++) {
        const Token *name = parameters.items[i].name;
        if (find_symbol(checker, name->text))
            FAIL(checker, name->place, "there are two parameters called '%s'", name->text);
        symbols[i] = declare(checker, name,
                             (Symbol){.fixed = "a parameter",
                                      .value = arguments[i].scalar,
                                      .view = arguments[i].view});
    }
    /* Bare names come first, so that an expression may use an extent of a later parameter. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < parameters.count; i++) {
            ExpressionList extents = parameters.items[i].type.extents;
            for (int axis = 0; axis < extents.count; axis++)
                if ((extents.items[axis]->kind != EXPRESSION_NAME) == pass)
                    bind_extent(checker, arguments[i].view.array, axis, extents.items[axis], is_own,
                                call);
        }
    }
    for (int i = 0; i < parameters.count; i++)
        apply_modes(checker, &symbols[i]->view, &parameters.items[i].type);
}

static int count_returns(StatementList statements) {
    int count = 0;
    FOR_EACH (statement, statements)
        for (const Statement *arm = *statement; arm; arm = arm->next_arm)
            count += (arm->kind == STATEMENT_RETURN) + count_returns(arm->body) +
                     count_returns(arm->otherwise);
    return count;
}

/* A body that returns only at its end gives its values directly, with no variable or exit. */
static bool returns_only_at_end(StatementList body) {
    return body.count && body.items[body.count - 1]->kind == STATEMENT_RETURN &&
           count_returns(body) == 1;
}

void check_returning_body(Checker *checker) {
    Builder *builder = checker->builder;
    const Declaration *declaration = checker->global->declaration;
    const char *name = declaration->named.name->text;
    FOR_EACH (result, declaration->results) {
        if (result->collects)
            continue;
        Item place = {0};
        if (result->type.extents.count)
            place = (Item){.view.array = new_declared_array(checker, name, &result->type),
                           .is_fresh = true};
        else
            place.scalar =
                build_variable(builder, name, check_type(checker, result->type.name), NULL);
        PUSH(checker->module->scratch, checker->returned, place);
    }
    if (returns_only_at_end(declaration->body)) {
        check_statements(checker, declaration->body);
        return;
    }
    checker->return_target = build_begin(builder, (Node){.op = OP_BLOCK});
    if (check_statements(checker, declaration->body) && checker->returned.count)
        FAIL(
            checker, declaration->end,
            "missing return: '%s' can reach its end without returning a value; add a 'return' here",
            name);
    build_end(builder, checker->return_target);
    FOR_EACH (place, checker->returned)
        place->scalar = place->scalar ? build_get(builder, place->scalar) : NULL;
}

Item inline_function(Checker *checker, Item *arguments) {
    Global *global = checker->global;
    FOR_EACH (result, global->declaration->results)
        if (result->collects)
            FAIL(checker, result->name->place, "only a kernel can have collectors");
    global->state = CHECKING;
    checker->module->depth += 16;
    bind_parameters(checker, arguments, false);
    check_returning_body(checker);
    checker->module->depth -= 16;
    global->state = CHECKED;
    return pack(checker->returned.items, checker->returned.count);
}

/* ---- Calls ---- */

static Item call_function(Checker *checker, Expression *call, Global *callee) {
    Item *arguments = check_call_arguments(checker, call, callee);
    if (callee->state == CHECKING)
        FAIL(checker, call->place,
             "'%s' is recursive, and functions cannot recurse; write a loop, or make it a plan",
             call->token->text);
    Checker inner = {checker->module, checker->builder, .global = callee};
    return inline_function(&inner, arguments);
}

static Item call_callable(Checker *checker, Expression *call, Global *global) {
    Arena *scratch = checker->module->scratch;
    if (!in_plan(checker) || in_setup(checker))
        FAIL(checker, call->place,
             "'%s' is a %s, which only a plan's body can call; to share code, use a 'fn'",
             call->token->text, global->declaration->kind == DECLARE_PLAN ? "plan" : "kernel");
    Site *site = global->declaration->kind == DECLARE_PLAN ? new_site(checker, call->token) : NULL;
    Item *arguments = check_call_arguments(checker, call, global);
    const Function *callee = check_callable(checker->module, global);
    NodeList scalars = {0};
    ArrayList arrays = {0};
    for (int i = 0; i < callee->parameters.count; i++) {
        Array *array = arguments[i].view.array;
        if (!array)
            PUSH(scratch, scalars, arguments[i].scalar);
        else
            PUSH(scratch, arrays,
                 array->kind == ARRAY_LOCAL
                     ? own_array(checker, arguments[i], array->name).view.array
                     : array);
    }
    FOR_EACH (port, callee->results)
        if (port->type == ANY_TYPE && !foresee_result(checker->module, global, port))
            FAIL(checker, call->place,
                 "the type of the result '%s' of '%s' is not known yet; declare it before this "
                 "recursive call, or write its type where it is declared",
                 port->name, callee->name);
    global->was_called = true;

    const Call *made = compose_call(checker->builder, callee, scalars.items, arrays.items);
    checker->builder->block->last->site = site;
    Item *results = NEW_ARRAY(scratch, Item, callee->results.count);
    for (int i = 0, written = 0, assigned = 0; i < callee->results.count; i++) {
        if (callee->results.items[i].rank)
            results[i] = (Item){.view.array = made->writes.items[written++], .is_fresh = true};
        else
            results[i].scalar = build_get(checker->builder, made->variables.items[assigned++]);
    }
    return pack(results, callee->results.count);
}

static Item call_cast(Checker *checker, Expression *call, Type type) {
    if (call->parts.count != 1)
        FAIL(checker, call->place, "the cast '%s' takes one argument, but got %d",
             call->token->text, call->parts.count);
    Expression *value = call->parts.items[0];
    if (adapts(checker, value))
        return (Item){.scalar = check_adapting(checker, value, type, true)};
    Item item = check_item(checker, value, ANY_TYPE);
    if (item.view.array && in_plan(checker) && !in_setup(checker))
        return cast_array(checker, item.view, type, call->place);
    return (Item){.scalar = build_cast(checker->builder, type, require_scalar(checker, item))};
}

static Node *call_random(Checker *checker, Expression *call) {
    Node **keys = NEW_ARRAY(checker->module->scratch, Node *, call->parts.count);
    if (call->parts.count == 0)
        FAIL(checker, call->place,
             "'random' hashes its arguments, so it needs some, as in random(seed, y, x)");
    for (int i = 0; i < call->parts.count; i++) {
        Expression *key = call->parts.items[i];
        keys[i] = adapts(checker, key) ? check_untyped(checker, key).value
                                       : check_scalar(checker, key, ANY_TYPE);
        if (!type_is_integer(keys[i]->type))
            FAIL(checker, key->place,
                 "'random' takes integers, but this is not one; convert it with i32(...)");
    }
    return build_random(checker->builder, keys, call->parts.count);
}

Item check_call(Checker *checker, Expression *call) {
    Global *global = find_global(checker->module, call->token->text);
    if (global && global->declaration->kind == DECLARE_FUNCTION)
        return call_function(checker, call, global);
    if (global && global->declaration->kind >= DECLARE_KERNEL)
        return call_callable(checker, call, global);
    Type type = find_type(checker, call->token->text);
    if (type != ANY_TYPE)
        return call_cast(checker, call, type);
    if (token_is(call->token, "random"))
        return (Item){.scalar = call_random(checker, call)};
    const BuiltIn *built_in = find_built_in(checker, call);
    if (!built_in)
        return check_array_built_in(checker, call);
    Node **values = NEW_ARRAY(checker->module->scratch, Node *, call->parts.count);
    check_alike(checker, call->parts.items, call->parts.count,
                built_in_needs_floats(built_in) ? LK_F64 : ANY_TYPE, call->token, values);
    return (Item){.scalar =
                      apply_built_in(checker, built_in, call->token, values, call->parts.count)};
}
