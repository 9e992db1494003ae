/* Parameters and bodies, of functions and kernels alike. A function is inlined where it is called.
 */
#include "lang/checker.h"

/* An extent may be called `inf` or `nan`, which no extent could equal. */
static bool is_new_name(Checker *checker, const Expression *extent) {
    const char *name = extent->token->text;
    return extent->kind == EXPRESSION_NAME && !find_symbol(checker, name) &&
           (!find_constant(checker, extent) ||
            (!find_global(checker->module, name) && !token_is(extent->token, "pi")));
}

static void bind_extent(Checker *checker, Array *array, int axis, Expression *extent, bool is_own,
                        Place call) {
    Builder *builder = checker->builder;
    Node *value = NULL;
    if (is_new_name(checker, extent))
        value = declare(checker, extent->token,
                        (Symbol){.fixed = "an extent",
                                 .number.real = build_extent(builder, array, axis)})
                    ->number.real;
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
                                      .number = arguments[i].number,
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
        apply_type_modes(checker, &symbols[i]->view, &parameters.items[i].type);
}

static int count_statements(StatementList statements, StatementKind kind) {
    int count = 0;
    FOR_EACH (statement, statements)
        for (const Statement *arm = *statement; arm; arm = arm->next_arm)
            count += (arm->kind == kind) + count_statements(arm->body, kind) +
                     count_statements(arm->otherwise, kind);
    return count;
}

/* A body that returns only at its end gives its values directly, with no variable or exit. */
static bool returns_only_at_end(StatementList body) {
    return body.count && body.items[body.count - 1]->kind == STATEMENT_RETURN &&
           count_statements(body, STATEMENT_RETURN) == 1;
}

static Item place_for(Checker *checker, const char *name, const TypeSyntax *syntax) {
    Type type = check_type(checker, syntax->name);
    int rank = syntax->extents.count;
    if (rank == 0)
        return (Item){.number = new_variables(checker->builder, name, type, (Number){0})};
    return fresh_item(checker->has_variables
                          ? add_array(checker->builder, ARRAY_VARIABLE, name, type, rank)
                          : new_declared_array(checker, name, syntax));
}

void check_returning_body(Checker *checker) {
    Builder *builder = checker->builder;
    const Declaration *declaration = checker->global->declaration;
    const char *name = declaration->named.name->text;
    FOR_EACH (result, declaration->results)
        if (!result->collects)
            PUSH(checker->module->scratch, checker->returned,
                 place_for(checker, name, &result->type));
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
        if (place->number.real)
            place->number = get_number(builder, place->number);
}

/* A variable takes the shape of what it is given, so that is checked afterwards. */
static void require_returned_shapes(Checker *checker, Symbol *parameters) {
    const Named *result = checker->global->declaration->results.items;
    leave_scope(checker, parameters);
    FOR_EACH (place, checker->returned) {
        Array *array = place->view.array;
        for (int axis = 0; array && axis < array_rank(array); axis++)
            require_extent(checker, build_extent(checker->builder, array, axis),
                           check_extent_value(checker, result->type.extents.items[axis]),
                           array->name);
        result++;
    }
}

Item inline_function(Checker *checker, Item *arguments) {
    Global *global = checker->global;
    FOR_EACH (result, global->declaration->results) {
        Place place = result->type.name->place;
        if (result->collects)
            FAIL(checker, result->name->place, "only a kernel can have collectors");
        if (result->from || result->type.domain)
            FAIL(checker, place, "only a kernel's output can have %s",
                 result->from ? "'from'" : "'..' for extents");
    }
    global->state = CHECKING;
    checker->module->depth += 16;
    bind_parameters(checker, arguments, false);
    Symbol *parameters = checker->symbols;
    check_returning_body(checker);
    if (checker->has_variables)
        require_returned_shapes(checker, parameters);
    checker->module->depth -= 16;
    global->state = CHECKED;
    return pack_items(checker->returned.items, checker->returned.count);
}

static bool has_free_extent(Checker *checker, NamedList list) {
    FOR_EACH (named, list) {
        FOR_EACH (extent, named->type.extents) {
            const Global *global = find_global(checker->module, (*extent)->token->text);
            if ((*extent)->kind != EXPRESSION_LITERAL &&
                !(global && global->declaration->kind == DECLARE_CONSTANT))
                return true;
        }
    }
    return false;
}

/* A plan's function of arrays of any size works on them by kernels, as the plan does. One that only
 * loops over elements keeps its own arrays local, where an element costs no step. */
bool works_on_whole_arrays(Checker *caller, const Declaration *function) {
    return caller->has_variables && !in_setup(caller) &&
           has_free_extent(caller, function->parameters) &&
           (has_free_extent(caller, function->results) ||
            count_statements(function->body, STATEMENT_FOR) +
                    count_statements(function->body, STATEMENT_WHILE) ==
                0);
}
