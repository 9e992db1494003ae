/* Plans: their results, and what is done round their bodies. */
#include "base/numbers.h"
#include "lang/checker.h"

static int find_result(const Function *plan, const char *name) {
    for (int index = 0; index < plan->results.count; index++)
        if (strcmp(plan->results.items[index].name, name) == 0)
            return index;
    return -1;
}

static Port typed_port(const char *name, Type type, int rank) {
    bool is_complex = type_is_complex(type);
    return (Port){name, "", part_type(type), rank + (rank && is_complex), .is_complex = is_complex};
}

static Port port_for(const char *name, Item value) {
    Port port = typed_port(name, item_type(value), item_rank(value));
    port.array = value.view.array;
    return port;
}

/* It adds or drops the port that follows a complex scalar's. */
static void set_result(Arena *arena, Function *plan, int index, Port port) {
    PortList ports = {0};
    for (int i = 0; i < plan->results.count; i++) {
        const Port *old = &plan->results.items[i];
        if (i != index + 1 || !old->is_imaginary)
            PUSH(arena, ports, i == index ? port : *old);
        if (i == index && port.is_complex && port.rank == 0)
            PUSH(arena, ports, imaginary_port(arena, port));
    }
    plan->results = ports;
}

static Item item_of(const Symbol *symbol) {
    return (Item){symbol->number, .view = symbol->view};
}

void offer_result(Checker *checker, const Symbol *symbol, Place place) {
    Function *plan = checker->builder->function;
    int index = find_result(plan, symbol->name);
    if (index < 0)
        return;
    const Port *port = &plan->results.items[index];
    Port offered = port_for(symbol->name, item_of(symbol));
    if (port->streamed)
        FAIL(checker, place, "'%s' is a result that is emitted to, so it cannot also be a variable",
             port->name);
    if (checker->global->was_called && (offered.type != port->type || offered.rank != port->rank ||
                                        offered.is_complex != port->is_complex))
        FAIL(checker, place, "the result '%s' changes its type after a recursive call has used it",
             port->name);
    set_result(checker->builder->arena, plan, index, offered);
}

/* A plan may assign to its parameters, so each becomes a variable. */
static void make_parameters_variables(Checker *checker) {
    FOR_EACH (named, checker->global->declaration->parameters) {
        Symbol *symbol = find_symbol(checker, named->name->text);
        if (!symbol)
            continue;
        symbol->fixed = NULL;
        if (symbol->number.real)
            symbol->number = new_variables(checker->builder, symbol->name,
                                           number_type(symbol->number), symbol->number);
        else
            symbol->view = own_array(checker, (Item){.view = symbol->view}, symbol->name).view;
    }
    for (const Symbol *symbol = checker->symbols; symbol; symbol = symbol->earlier)
        offer_result(checker, symbol, checker->builder->function->place);
}

/* `port` is followed by the imaginary part's, if there is one. */
static void hold_in_variables(Builder *builder, Port *port, Number number) {
    if (number.real->op != OP_VARIABLE)
        number = new_variables(builder, port->name, number_type(number), number);
    port->variable = number.real;
    if (number.imaginary)
        port[1].variable = number.imaginary;
}

void add_plan_result(Builder *builder, const char *name, const char *declared, Item value) {
    PortList *results = &builder->function->results;
    int index = results->count;
    Port port = port_for(name, value);
    port.declared = declared;
    PUSH(builder->arena, *results, port);
    set_result(builder->arena, builder->function, index, port);
    if (port.rank == 0)
        hold_in_variables(builder, &results->items[index], value.number);
}

static void finish_result(Checker *checker, const Token *name) {
    const Function *plan = checker->builder->function;
    Port *port = &plan->results.items[find_result(plan, name->text)];
    if (port->type == ANY_TYPE) {
        Spelling spelling = {.wrong = name->text};
        for (const Symbol *symbol = checker->symbols; symbol; symbol = symbol->earlier)
            spelling_consider(&spelling, symbol->name);
        FAIL(checker, name->place,
             "the result '%s' is never set: declare it in the plan's outermost block, or emit to "
             "it%s",
             name->text, spelling_advice(&spelling));
    }
    if (port->rank == 0)
        hold_in_variables(checker->builder, port, find_symbol(checker, port->name)->number);
    port->declared = unnamed_shape(checker->module->arena, port_type(port), port_rank(port));
}

static void number_append(Node *node, void *plan) {
    if (node->op == OP_APPEND)
        node->number = find_result(plan, node->text);
}

void check_plan(Module *module, Global *global) {
    const Declaration *declaration = global->declaration;
    const Token *name = declaration->named.name;
    Builder builder = builder_new(module->arena, name->text, name->place, false, module->math);
    Checker checker = {module, &builder, global, .has_variables = true};
    Function *plan = global->function = builder.function;
    plan->is_built_in = module->is_built_in;
    FOR_EACH (named, declaration->results) {
        if (find_result(plan, named->name->text) >= 0)
            FAIL(&checker, named->name->place, "there are two results called '%s'",
                 named->name->text);
        PUSH(builder.arena, plan->results, (Port){named->name->text, .type = ANY_TYPE});
    }
    bind_parameters(&checker, add_parameters(&checker), true);
    builder.block = &plan->body;
    make_parameters_variables(&checker);
    check_statements(&checker, declaration->body);
    FOR_EACH (named, declaration->results)
        finish_result(&checker, named->name);
    function_visit(plan, number_append, plan);
    compose_finish(&builder);
}

/* ---- Results that are declared only after a recursive call ---- */

static bool takes_written_type(Checker *checker, const Statement *declaration, Port *result) {
    FOR_EACH (named, declaration->names)
        if (named->type.name && token_is(named->name, result->name))
            *result = typed_port(result->name, check_type(checker, named->type.name),
                                 named->type.extents.count);
    return result->type != ANY_TYPE;
}

/* Only the declarations of the outermost block bear on it. They are checked by themselves, in a
 * function that is thrown away. */
static Port foresee_result(Module *module, Global *plan, Port result) {
    plan->is_foreseen = true;
    module->depth += 16;
    Builder builder =
        builder_new(module->scratch, result.name, plan->function->place, false, module->math);
    Checker checker = {module, &builder, plan, .has_variables = true};
    bind_parameters(&checker, add_parameters(&checker), true);
    builder.block = &builder.function->body;
    FOR_EACH (statement, plan->declaration->body) {
        if ((*statement)->kind != STATEMENT_DECLARE)
            continue;
        if (takes_written_type(&checker, *statement, &result))
            break;
        check_statements(&checker, (StatementList){statement, 1, 0});
        const Symbol *symbol = find_symbol(&checker, result.name);
        if (symbol) {
            result =
                typed_port(result.name, item_type(item_of(symbol)), item_rank(item_of(symbol)));
            break;
        }
    }
    module->depth -= 16;
    plan->is_foreseen = false;
    return result;
}

void foresee_results(Checker *caller, Global *plan, Place call) {
    Function *function = plan->function;
    for (int index = 0; index < function->results.count; index++) {
        Port port = function->results.items[index];
        if (port.type != ANY_TYPE)
            continue;
        port = plan->is_foreseen ? port : foresee_result(caller->module, plan, port);
        if (port.type == ANY_TYPE)
            FAIL(caller, call,
                 "the type of the result '%s' of '%s' is not known yet; declare it before this "
                 "recursive call, or write its type where it is declared",
                 port.name, function->name);
        set_result(caller->module->arena, function, index, port);
    }
}
