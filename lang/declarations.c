/* Kernels and plans: their signatures, and what is done round their bodies. */
#include "base/text.h"
#include "ir/prepare.h"
#include "ir/verify.h"
#include "lang/checker.h"

static const char *declared_text(Checker *checker, Type type, const TypeSyntax *syntax) {
    return text_format(checker->module->arena, "%s%s", type_name(type), syntax->text);
}

/* Gives the function the declaration's parameters, and leaves the builder in its setup block. */
static Item *add_parameters(Checker *checker) {
    Builder *builder = checker->builder;
    NamedList parameters = checker->global->declaration->parameters;
    Item *items = NEW_ARRAY(checker->module->scratch, Item, parameters.count);
    builder->block = &builder->function->setup;
    for (int i = 0; i < parameters.count; i++) {
        const Named *named = &parameters.items[i];
        Type type = check_type(checker, named->type.name);
        builder->place = named->name->place;
        Port *port = build_parameter(builder, named->name->text, type, named->type.extents.count);
        port->declared = declared_text(checker, type, &named->type);
        if (named->value && port->rank)
            FAIL(checker, named->value->place, "only a scalar parameter can have a default");
        port->has_default = named->value != NULL;
        if (named->value)
            port->default_value[0] =
                check_default(checker->module, checker->global, named->value, type);
        items[i].view.array = port->array;
        if (!port->array)
            items[i].scalar = build(
                builder, (Node){OP_ARGUMENT, type, .number = builder->function->scalar_count - 1});
    }
    return items;
}

/* ---- Kernels ---- */

static void add_domain(Checker *checker) {
    const Declaration *declaration = checker->global->declaration;
    Function *kernel = checker->builder->function;
    if (declaration->axes.count < 1 || declaration->axes.count > MAX_RANK)
        FAIL(checker, kernel->place,
             "a kernel's domain has from one to %d axes, but that of '%s' has %d", MAX_RANK,
             kernel->name, declaration->axes.count);
    FOR_EACH (axis, declaration->axes) {
        kernel->index_name[kernel->rank] = axis->name->text;
        kernel->domain[kernel->rank++] = check_extent_value(checker, axis->value);
    }
}

static void finish_collector(Checker *checker, const Named *named, Array *array) {
    Place place = named->name->place;
    const TypeSyntax *type = &named->type;
    array->collect = named->collect;
    if (named->collect == COLLECT_LIST && (type->extents.count || named->from))
        FAIL(checker, place, "a list has no extents and no 'from': write '%s: list %s'",
             array->name, type->name->text);
    if (named->collect == COLLECT_SET && array->rank == 0)
        FAIL(checker, place, "a 'set' collector is an array, as in '%s: set f32[h, w] from u'",
             array->name);
    if (named->collect == COLLECT_SUM && array->type == LK_BOOL)
        FAIL(checker, place, "a sum cannot be of bool; make it i32");
    if (find_symbol(checker, array->name))
        FAIL(checker, place,
             "the name '%s' is already taken in this kernel; give the collector another",
             array->name);

    Symbol *symbol =
        declare(checker, named->name, (Symbol){.fixed = "a collector", .view.array = array});
    for (int axis = 0; axis < type->extents.count; axis++) {
        symbol->view.boundary[axis] = type->boundary[axis];
        if (type->boundary[axis] != BOUNDARY_CHECK && type->boundary[axis] != BOUNDARY_WRAP)
            FAIL(checker, place, "a collector may be marked 'wrap', but not '%s'",
                 boundary_name(type->boundary[axis]));
    }
    if (!named->from)
        return;
    const Symbol *from = find_symbol(checker, named->from->text);
    if (!from)
        fail_unknown(checker, named->from, "parameter");
    if (!from->view.array || from->view.array->kind != ARRAY_PARAMETER)
        FAIL(checker, named->from->place,
             "a collector starts from an array parameter, and '%s' is not one", from->name);
    require_item(checker, (Item){.view = from->view, .place = named->from->place}, array->type,
                 array->rank, "what this collector starts from");
    array->from = from->view.array;
}

static void add_outputs(Checker *checker) {
    Builder *builder = checker->builder;
    Function *kernel = builder->function;
    NamedList results = checker->global->declaration->results;
    int per_cell = 0;
    FOR_EACH (named, results)
        per_cell += !named->collects;
    if (results.count == 0)
        FAIL(checker, kernel->place, "the kernel '%s' needs an output, as in '-> f32'",
             kernel->name);

    for (int i = 0; i < results.count; i++) {
        const Named *named = &results.items[i];
        ExpressionList extents = named->type.extents;
        Type type = check_type(checker, named->type.name);
        int leading = named->collects ? 0 : kernel->rank;
        builder->place = named->collects ? named->name->place : named->type.name->place;
        if (named->collects != (i >= per_cell))
            FAIL(checker, builder->place, "collectors come after the per-cell outputs");
        if (leading && (extents.count > 1 || leading + extents.count > MAX_RANK))
            FAIL(checker, builder->place,
                 "a cell may add one axis to its output, which then has at most %d", MAX_RANK);
        const char *name = named->collects ? named->name->text
                           : per_cell == 1 ? "result"
                                           : text_format(checker->module->arena, "result%d", i);
        bool is_list = named->collects && named->collect == COLLECT_LIST;
        Array *array = build_array(builder, named->collects ? ARRAY_COLLECTOR : ARRAY_OUTPUT, name,
                                   type, is_list ? 1 : leading + extents.count);
        for (int axis = 0; axis < leading + extents.count; axis++)
            array->extent[axis] = axis < leading
                                      ? kernel->domain[axis]
                                      : check_extent_value(checker, extents.items[axis - leading]);
        if (named->collects)
            finish_collector(checker, named, array);
        const char *declared = named->collects && array->collect == COLLECT_LIST
                                   ? text_format(checker->module->arena, "%s[_]", type_name(type))
                                   : declared_text(checker, type, &named->type);
        PUSH(builder->arena, kernel->results,
             (Port){name, declared, type, array->rank, .array = array});
        if (!named->collects && array->rank > builder->function->rank)
            array->components = 1U << (array->rank - 1);
    }
}

static void store_outputs(Checker *checker) {
    Builder *builder = checker->builder;
    for (int i = 0; i < checker->returned.count; i++) {
        Item value = checker->returned.items[i];
        Array *output = builder->function->results.items[i].array;
        builder->place = output->place;
        if (value.scalar) {
            build(builder,
                  (Node){OP_OUTPUT, output->type, ARGUMENTS(value.scalar), .array = output});
            continue;
        }
        Node *component = build_begin(builder, (Node){OP_FOR, LK_I32,
                                                      ARGUMENTS(build_number(builder, LK_I32, 0),
                                                                output->extent[output->rank - 1],
                                                                build_number(builder, LK_I32, 1))});
        build(builder,
              (Node){OP_OUTPUT, output->type,
                     ARGUMENTS(build_load(builder, value.view.array, &component), component),
                     .array = output});
        build_end(builder, component);
    }
}

static Function *check_kernel(Checker *checker) {
    Module *module = checker->module;
    Builder *builder = checker->builder;
    Function *kernel = builder->function;
    bind_parameters(checker, add_parameters(checker), true);
    add_domain(checker);
    add_outputs(checker);

    builder->block = &kernel->body;
    for (int axis = 0; axis < kernel->rank; axis++) {
        const Token *name = checker->global->declaration->axes.items[axis].name;
        if (find_symbol(checker, name->text))
            FAIL(checker, name->place,
                 "the name '%s' is already taken in this kernel; give the index another",
                 name->text);
        declare(checker, name, (Symbol){.fixed = "an index", .value = build_index(builder, axis)});
    }
    check_returning_body(checker);
    store_outputs(checker);
    verify(module->scratch, kernel, "the checker");

    return prepare_kernel(module->arena, module->scratch, kernel);
}

/* ---- Plans ---- */

static Port result_port(const Symbol *symbol) {
    Array *array = symbol->view.array;
    return (Port){symbol->name, "", array ? array->type : symbol->value->type,
                  array ? array->rank : 0, .array = array};
}

void offer_result(Checker *checker, const Symbol *symbol, Place place) {
    FOR_EACH (port, checker->builder->function->results) {
        if (strcmp(port->name, symbol->name) != 0)
            continue;
        Port offered = result_port(symbol);
        if (port->streamed)
            FAIL(checker, place,
                 "'%s' is a result that is emitted to, so it cannot also be a variable",
                 port->name);
        if (checker->global->was_called &&
            (offered.type != port->type || offered.rank != port->rank))
            FAIL(checker, place,
                 "the result '%s' changes its type after a recursive call has used it", port->name);
        *port = offered;
    }
}

/* A plan may assign to its parameters, so each becomes a variable. */
static void make_parameters_variables(Checker *checker) {
    FOR_EACH (named, checker->global->declaration->parameters) {
        Symbol *symbol = find_symbol(checker, named->name->text);
        if (!symbol)
            continue;
        symbol->fixed = NULL;
        if (symbol->value)
            symbol->value =
                build_variable(checker->builder, symbol->name, symbol->value->type, symbol->value);
        else
            symbol->view = own_array(checker, (Item){.view = symbol->view}, symbol->name).view;
    }
    for (const Symbol *symbol = checker->symbols; symbol; symbol = symbol->earlier)
        offer_result(checker, symbol, checker->builder->function->place);
}

static void finish_result(Checker *checker, const Token *name, Port *port) {
    const Symbol *symbol = find_symbol(checker, port->name);
    if (port->type == ANY_TYPE) {
        Spelling spelling = {.wrong = name->text};
        for (symbol = checker->symbols; symbol; symbol = symbol->earlier)
            spelling_consider(&spelling, symbol->name);
        FAIL(checker, name->place,
             "the result '%s' is never set: declare it in the plan's outermost block, or emit to "
             "it%s",
             name->text, spelling_advice(&spelling));
    }
    if (port->rank == 0)
        port->variable =
            symbol->value->op == OP_VARIABLE
                ? symbol->value
                : build_variable(checker->builder, port->name, port->type, symbol->value);
    port->declared = text_format(checker->module->arena, "%s%s%.*s%s", type_name(port->type),
                                 port->rank ? "[" : "", port->rank ? 3 * port->rank - 2 : 0,
                                 "_, _, _, _, _", port->rank ? "]" : "");
}

static void check_plan(Checker *checker) {
    Builder *builder = checker->builder;
    Function *plan = checker->global->function = builder->function;
    const Declaration *declaration = checker->global->declaration;
    FOR_EACH (named, declaration->results) {
        FOR_EACH (port, plan->results)
            if (token_is(named->name, port->name))
                FAIL(checker, named->name->place, "there are two results called '%s'", port->name);
        PUSH(builder->arena, plan->results, (Port){named->name->text, .type = ANY_TYPE});
    }
    bind_parameters(checker, add_parameters(checker), true);
    builder->block = &plan->body;
    make_parameters_variables(checker);
    check_statements(checker, declaration->body);
    for (int i = 0; i < plan->results.count; i++)
        finish_result(checker, declaration->results.items[i].name, &plan->results.items[i]);
    compose_finish(builder);
}

static bool takes_written_type(Checker *checker, const Statement *declaration, Port *result) {
    FOR_EACH (named, declaration->names) {
        if (named->type.name && token_is(named->name, result->name)) {
            result->type = check_type(checker, named->type.name);
            result->rank = named->type.extents.count;
        }
    }
    return result->type != ANY_TYPE;
}

/* Only the declarations of the outermost block bear on it. They are checked by themselves, in a
 * function that is thrown away. */
bool foresee_result(Module *module, Global *plan, Port *result) {
    if (plan->is_foreseen)
        return false;
    plan->is_foreseen = true;
    module->depth += 16;
    Builder builder =
        builder_new(module->scratch, result->name, plan->function->place, false, module->math);
    Checker checker = {module, &builder, .global = plan};
    bind_parameters(&checker, add_parameters(&checker), true);
    builder.block = &builder.function->body;
    FOR_EACH (statement, plan->declaration->body) {
        if ((*statement)->kind != STATEMENT_DECLARE)
            continue;
        if (takes_written_type(&checker, *statement, result))
            break;
        check_statements(&checker, (StatementList){statement, 1, 0});
        const Symbol *symbol = find_symbol(&checker, result->name);
        if (symbol) {
            *result = result_port(symbol);
            result->array = NULL;
            break;
        }
    }
    module->depth -= 16;
    plan->is_foreseen = false;
    return result->type != ANY_TYPE;
}

const Function *check_callable(Module *module, Global *global) {
    if (global->state != UNCHECKED)
        return global->function;
    const Token *name = global->declaration->named.name;
    bool is_kernel = global->declaration->kind == DECLARE_KERNEL;
    Builder builder = builder_new(module->arena, name->text, name->place, is_kernel, module->math);
    builder.keeps_form = is_kernel;
    Checker checker = {module, &builder, .global = global};
    global->state = CHECKING;
    module->depth += 16;
    if (is_kernel)
        global->function = check_kernel(&checker);
    else
        check_plan(&checker);
    module->depth -= 16;
    global->state = CHECKED;
    return global->function;
}

void check_unused_function(Module *module, Global *global) {
    const Token *name = global->declaration->named.name;
    Builder builder = builder_new(module->scratch, name->text, name->place, true, module->math);
    Checker checker = {module, &builder, .global = global};
    inline_function(&checker, add_parameters(&checker));
}
