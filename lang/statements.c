/* Statements. Each that can end the flow of control returns whether control goes on after it. */
#include "base/text.h"
#include "lang/checker.h"

/* ---- Declarations and assignments ---- */

/* The values of an expression that must have `count` of them. */
static Item *check_several(Checker *checker, Expression *value, const Type *wanted, int count) {
    Item item = check_items(checker, value, wanted, count);
    bool single = item.scalar || item.view.array;
    if ((single ? 1 : item.count) != count)
        FAIL(checker, value->place, "expected %d value%s, but this gives %d", count,
             count == 1 ? "" : "s", single ? 1 : item.count);
    Item *items = single ? arena_copy(checker->module->scratch, &item, sizeof item) : item.parts;
    for (int i = 0; i < count; i++) {
        items[i].place = items[i].place.source ? items[i].place : value->place;
        if (!items[i].scalar && !items[i].view.array)
            FAIL(checker, items[i].place, "expected one value here, but this gives %d",
                 items[i].count);
    }
    return items;
}

void assign_to(Checker *checker, Item place, Item value, const char *role) {
    Array *array = place.view.array;
    require_item(checker, value, array ? array->type : place.scalar->type, array ? array->rank : 0,
                 role);
    if (array)
        assign_array(checker, array, value);
    else
        build_set(checker->builder, place.scalar, value.scalar);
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
    if (value.scalar) {
        symbol.value = statement->is_mutable ? build_variable(checker->builder, name,
                                                              value.scalar->type, value.scalar)
                                             : value.scalar;
        return symbol;
    }
    for (int axis = 0; statement->value && axis < type->extents.count; axis++)
        require_extent(checker, build_extent(checker->builder, value.view.array, axis),
                       check_extent_value(checker, type->extents.items[axis]), name);
    bool unchanging =
        value.view.array->kind == ARRAY_PARAMETER || value.view.array->kind == ARRAY_TABLE;
    symbol.view = unchanging && !statement->is_mutable && !in_plan(checker)
                      ? value.view
                      : own_array(checker, value, name).view;
    apply_modes(checker, &symbol.view, type);
    return symbol;
}

static Item zero_value(Checker *checker, const Named *named) {
    if (!named->type.name)
        FAIL(checker, named->name->place, "'%s' needs a value or a type", named->name->text);
    if (named->type.extents.count)
        return (Item){.view.array = new_declared_array(checker, named->name->text, &named->type),
                      .is_fresh = true};
    return (Item){.scalar =
                      build_number(checker->builder, check_type(checker, named->type.name), 0)};
}

static bool hides_outer_array(const Checker *checker, const Token *name) {
    const Symbol *outer = find_symbol(checker, name->text);
    return outer && outer->view.array && outer->block_depth < checker->block_depth;
}

static void check_declaration(Checker *checker, const Statement *statement) {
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

/* The argument that a user most likely expects a call to change. */
static const char *likely_target(const Checker *checker, const Expression *call, int index) {
    FOR_EACH (argument, call->parts) {
        const Symbol *symbol = (*argument)->kind == EXPRESSION_NAME
                                   ? find_symbol(checker, (*argument)->token->text)
                                   : NULL;
        if (symbol && (symbol->view.array || !in_plan(checker)) && index-- == 0)
            return symbol->name;
    }
    return "result";
}

static void check_call_statement(Checker *checker, Expression *call) {
    Item item = check_item(checker, call, ANY_TYPE);
    int count = item.scalar || item.view.array ? 1 : item.count;
    if (count == 0)
        return;
    Text targets = {.arena = checker->module->scratch};
    for (int i = 0; i < count; i++)
        text_add(&targets, "%s%s", i ? ", " : "", likely_target(checker, call, i));
    const char *name = call->token->text;
    FAIL(
        checker, call->place,
        "what '%s' returns is dropped, and a call never changes its arguments; write '%s%.200s%s = "
        "%s(...);', or 'let _ = %s(...);' to drop it on purpose",
        name, count > 1 ? "(" : "", text_string(&targets), count > 1 ? ")" : "", name, name);
}

/* Somewhere to assign: a symbol, or an element or slice of it. Without a symbol it is `_`. */
typedef struct Target {
    const Symbol *symbol;
    Node *indices[MAX_RANK];
    int count;
} Target;

static Target check_target(Checker *checker, Expression *expression) {
    Expression *name =
        expression->kind == EXPRESSION_INDEX ? expression->parts.items[0] : expression;
    if (name->kind != EXPRESSION_NAME)
        FAIL(checker, name->place, "expected a variable to assign to");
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
             array->kind == ARRAY_COLLECTOR ? "a collector" : "a read-only parameter");
    if (target.symbol->fixed)
        FAIL(checker, name->place,
             "cannot assign to '%s', which is %s; use 'var' for a variable that changes",
             name->token->text, target.symbol->fixed);
    if (expression->kind == EXPRESSION_INDEX)
        target.count = check_indices(checker, expression, check_view(checker, name, ANY_TYPE).array,
                                     target.indices);
    return target;
}

static Type type_of_target(const Target *target) {
    const Symbol *symbol = target->symbol;
    return !symbol ? ANY_TYPE : symbol->value ? symbol->value->type : symbol->view.array->type;
}

static Item check_compound(Checker *checker, const Statement *statement, const Target *target) {
    const Symbol *symbol = target->symbol;
    if (!symbol || (!symbol->value && target->count < symbol->view.array->rank))
        FAIL(checker, statement->token->place, "'%s' needs one scalar on its left",
             statement->token->text);
    Node *old = symbol->value ? build_get(checker->builder, symbol->value)
                              : read_array(checker, (View){.array = symbol->view.array},
                                           target->indices, target->count)
                                    .scalar;
    Node *other = is_shift(statement->sign)
                      ? check_shift_count(checker, statement->value, old->type)
                      : check_scalar(checker, statement->value, old->type);
    if (other->type != old->type)
        FAIL(checker, statement->value->place,
             "mixed types: the right side of '%s' must be %s, but this is %s; convert it with "
             "%s(...), or declare '%s' as %s",
             statement->token->text, type_name(old->type), type_name(other->type),
             type_name(old->type), symbol->name, type_name(other->type));
    return (Item){.scalar = apply_binary(checker, statement->token, statement->sign, old, other)};
}

static void check_assignment(Checker *checker, const Statement *statement) {
    Arena *scratch = checker->module->scratch;
    bool several = statement->target->kind == EXPRESSION_TUPLE && !statement->sign;
    int count = several ? statement->target->parts.count : 1;
    Target *targets = NEW_ARRAY(scratch, Target, count);
    Type *wanted = NEW_ARRAY(scratch, Type, count);
    for (int i = 0; i < count; i++) {
        targets[i] =
            check_target(checker, several ? statement->target->parts.items[i] : statement->target);
        wanted[i] = type_of_target(&targets[i]);
    }
    Item combined = statement->sign ? check_compound(checker, statement, targets) : (Item){0};
    Item *values =
        statement->sign ? &combined : check_several(checker, statement->value, wanted, count);
    checker->builder->place = statement->target->place;
    for (int i = 0; i < count && several; i++) /* all are read before any is written */
        if (values[i].view.array)
            values[i] = own_array(checker, values[i], values[i].view.array->name);
    for (int i = 0; i < count; i++) {
        const Symbol *symbol = targets[i].symbol;
        if (targets[i].count)
            write_array(checker, symbol->view.array, targets[i].indices, targets[i].count,
                        values[i]);
        else if (symbol)
            assign_to(checker, (Item){symbol->value, .view = symbol->view}, values[i],
                      value_of(checker, symbol->name));
    }
}

/* ---- Emits ---- */

static void check_append(Checker *checker, const Statement *statement) {
    Function *plan = checker->builder->function;
    const Token *name = statement->target->token;
    int index = 0;
    while (index < plan->results.count && !token_is(name, plan->results.items[index].name))
        index++;
    if (statement->target->kind != EXPRESSION_NAME || index == plan->results.count)
        FAIL(checker, statement->target->place,
             "a plan emits to one of its results, named after '->'");
    Port *port = &plan->results.items[index];
    if (port->type != ANY_TYPE && !port->streamed)
        FAIL(checker, name->place,
             "'%s' is a variable; a result that is emitted to needs a name of its own", name->text);

    Item item = *check_several(checker, statement->value, &port->type, 1);
    Array *array = item.scalar ? NULL : own_array(checker, item, item.view.array->name).view.array;
    if (port->streamed)
        require_item(checker, item, port->type, port->rank - 1,
                     text_format(checker->module->scratch, "each item of '%s'", port->name));
    *port = (Port){port->name, "", array ? array->type : item.scalar->type,
                   array ? array->rank + 1 : 1, .streamed = true};
    checker->builder->place = statement->token->place;
    Node *append = compose_operation(checker->builder, OP_APPEND, &item.scalar, !array);
    append->number = index;
    if (array)
        PUSH(checker->builder->arena, append->call->reads, array);
}

static void check_emit(Checker *checker, const Statement *statement) {
    Expression *target = statement->target;
    const Token *name =
        target->kind == EXPRESSION_INDEX ? target->parts.items[0]->token : target->token;
    const Symbol *symbol = find_symbol(checker, name->text);
    if (checker->global->declaration->kind != DECLARE_KERNEL)
        FAIL(checker, statement->token->place,
             "a function cannot emit; return the value, and emit it in the kernel");
    if (!symbol)
        fail_unknown(checker, name, "collector");
    Array *collector = symbol->view.array;
    if (!collector || collector->kind != ARRAY_COLLECTOR)
        FAIL(checker, name->place,
             "'%s' is not a collector; declare one among the outputs, as in '-> (total: sum f32)'",
             name->text);
    bool indexed = collector->rank > 0 && collector->collect != COLLECT_LIST;
    if (indexed != (target->kind == EXPRESSION_INDEX))
        FAIL(checker, target->place,
             indexed ? "'%s' is an array, so say which element to emit to" : "'%s' takes no index",
             name->text);

    Node *arguments[MAX_RANK + 1];
    Node *value =
        check_typed(checker, statement->value, collector->type,
                    text_format(checker->module->scratch, "a value emitted to '%s'", name->text));
    int count = indexed ? check_indices(checker, target, collector, arguments) : 0;
    arguments[count] = value;
    Node emit = {OP_EMIT, collector->type, .count = count + 1, .arguments = arguments,
                 .array = collector};
    memcpy(emit.boundary, symbol->view.boundary, sizeof emit.boundary);
    checker->builder->place = target->place;
    build(checker->builder, emit);
}

/* ---- Control flow ---- */

static bool check_scope(Checker *checker, StatementList statements) {
    Symbol *mark = checker->symbols;
    checker->block_depth++;
    bool goes_on = check_statements(checker, statements);
    checker->block_depth--;
    leave_scope(checker, mark);
    return goes_on;
}

static Node *begin_arm(Checker *checker, const Statement *arm) {
    begin_statement(checker);
    Node *condition = check_typed(checker, arm->value, LK_BOOL, "a condition");
    return build_begin(checker->builder, (Node){OP_IF, ARGUMENTS(condition)});
}

static bool check_nested_arms(Checker *checker, const Statement *arm) {
    Node *branch = begin_arm(checker, arm);
    bool goes_on = check_scope(checker, arm->body);
    build_otherwise(checker->builder, branch);
    goes_on |= arm->next_arm ? check_nested_arms(checker, arm->next_arm)
                             : check_scope(checker, arm->otherwise);
    build_end(checker->builder, branch);
    return goes_on;
}

static bool check_flat_arms(Checker *checker, const Statement *first) {
    Node *chain = build_begin(checker->builder, (Node){.op = OP_BLOCK});
    bool goes_on = false;
    for (const Statement *arm = first; arm; arm = arm->next_arm) {
        Node *branch = begin_arm(checker, arm);
        goes_on |= check_scope(checker, arm->body);
        build_exit(checker->builder, chain);
        build_end(checker->builder, branch);
        goes_on |= !arm->next_arm && check_scope(checker, arm->otherwise);
    }
    build_end(checker->builder, chain);
    return goes_on;
}

static bool check_branch(Checker *checker, const Statement *statement) {
    int arms = 0;
    for (const Statement *arm = statement; arm; arm = arm->next_arm)
        arms++;
    return (arms > LONGEST_NESTED_CHAIN ? check_flat_arms : check_nested_arms)(checker, statement);
}

/* Checks the body of a loop that has been begun, and ends it. Returns whether it has a `break`. */
static bool check_loop_body(Checker *checker, Node *loop, StatementList body) {
    Node *outer_break = checker->break_target, *outer_continue = checker->continue_target;
    bool outer_has_break = checker->has_break;
    checker->break_target = loop;
    checker->continue_target = build_begin(checker->builder, (Node){.op = OP_BLOCK});
    checker->has_break = false;
    check_scope(checker, body);
    build_end(checker->builder, checker->continue_target);
    build_end(checker->builder, loop);
    bool has_break = checker->has_break;
    checker->break_target = outer_break;
    checker->continue_target = outer_continue;
    checker->has_break = outer_has_break;
    return has_break;
}

static bool check_while(Checker *checker, const Statement *statement) {
    Builder *builder = checker->builder;
    Node *loop = build_begin(builder, (Node){OP_LOOP, .site = new_site(checker, statement->token)});
    begin_statement(checker);
    Node *condition = check_typed(checker, statement->value, LK_BOOL, "a condition");
    Node *done =
        build_begin(builder, (Node){OP_IF, ARGUMENTS(build_unary(builder, OP_NOT, condition))});
    build_exit(builder, loop);
    build_end(builder, done);
    return check_loop_body(checker, loop, statement->body) || !node_is_whole(condition, 1);
}

static void check_for(Checker *checker, const Statement *statement) {
    Builder *builder = checker->builder;
    Node *bounds[3];
    check_alike(checker, (Expression *[]){statement->value, statement->end, statement->step},
                statement->step ? 3 : 2, ANY_TYPE, statement->token, bounds);
    Type type = bounds[0]->type;
    if (!type_is_integer(type))
        FAIL(checker, statement->value->place,
             "a loop counts in integers, but these bounds are %s; convert them with i32(...)",
             type_name(type));
    if (!statement->step)
        bounds[2] = build_number(builder, type, 1);
    else if (node_is_whole(bounds[2], 0))
        FAIL(checker, statement->step->place, "a loop's step cannot be zero");
    builder->place = statement->token->place;
    if (bounds[2]->op != OP_CONSTANT)
        build(builder, (Node){OP_ASSERT,
                              ARGUMENTS(build_binary(builder, OP_NE, bounds[2],
                                                     build_number(builder, type, 0))),
                              .text = "a loop's step is zero"});

    Symbol *mark = checker->symbols;
    Node *loop = build_begin(builder, (Node){OP_FOR, type, .count = 3, .arguments = bounds});
    begin_statement(checker); /* the bounds are not worked out again */
    loop->site = new_site(checker, statement->token);
    declare(checker, statement->names.items[0].name,
            (Symbol){.fixed = "a loop's counter", .value = loop});
    check_loop_body(checker, loop, statement->body);
    leave_scope(checker, mark);
}

static void check_return(Checker *checker, const Statement *statement) {
    const char *name = checker->global->declaration->named.name->text;
    int count = checker->returned.count;
    if (in_plan(checker))
        FAIL(checker, statement->token->place,
             "a plan has no 'return': its results are the last values of the variables named after "
             "'->'");
    if (!statement->value != !count)
        FAIL(checker, statement->token->place,
             count ? "'%s' must return a value" : "'%s' has no value to return; write 'return;'",
             name);
    Type *wanted = NEW_ARRAY(checker->module->scratch, Type, count);
    for (int i = 0; i < count; i++) {
        const Item *place = &checker->returned.items[i];
        wanted[i] = place->scalar ? place->scalar->type : place->view.array->type;
    }
    Expression *value = statement->value;
    bool one_each = count > 1 && value->kind == EXPRESSION_TUPLE && value->parts.count == count;
    for (int i = 0; i < count && (count == 1 || one_each); i++) {
        Expression *part = one_each ? value->parts.items[i] : value;
        if (checker->returned.items[i].view.array && part->kind == EXPRESSION_TUPLE)
            part->kind = EXPRESSION_LIST; /* `return (r, g, b);` gives the components */
    }
    Item *values = count ? check_several(checker, value, wanted, count) : NULL;
    const char *role = text_format(checker->module->scratch, "what '%s' returns", name);
    for (int i = 0; i < count; i++) {
        Item *place = &checker->returned.items[i];
        if (place->scalar && !checker->return_target) {
            require_item(checker, values[i], wanted[i], 0, role);
            place->scalar = values[i].scalar;
        } else {
            assign_to(checker, *place, values[i], role);
        }
    }
    if (checker->return_target)
        build_exit(checker->builder, checker->return_target);
}

static void check_jump(Checker *checker, const Statement *statement) {
    if (!checker->break_target)
        FAIL(checker, statement->token->place, "'%s' is outside any loop", statement->token->text);
    checker->has_break |= statement->kind == STATEMENT_BREAK;
    build_exit(checker->builder, statement->kind == STATEMENT_BREAK ? checker->break_target
                                                                    : checker->continue_target);
}

static bool check_statement(Checker *checker, const Statement *statement) {
    switch (statement->kind) {
    case STATEMENT_DECLARE: check_declaration(checker, statement); return true;
    case STATEMENT_ASSIGN: check_assignment(checker, statement); return true;
    case STATEMENT_CALL: check_call_statement(checker, statement->value); return true;
    case STATEMENT_BLOCK: return check_scope(checker, statement->body);
    case STATEMENT_IF: return check_branch(checker, statement);
    case STATEMENT_FOR: check_for(checker, statement); return true;
    case STATEMENT_WHILE: return check_while(checker, statement);
    case STATEMENT_RETURN: check_return(checker, statement); return false;
    case STATEMENT_EMIT:
        (in_plan(checker) ? check_append : check_emit)(checker, statement);
        return true;
    case STATEMENT_ASSERT: {
        Node *condition = check_typed(checker, statement->value, LK_BOOL, "a condition");
        checker->builder->place = statement->token->place;
        build(checker->builder,
              (Node){OP_ASSERT, ARGUMENTS(condition), .text = statement->message});
        return !node_is_whole(condition, 0);
    }
    default: check_jump(checker, statement); return false;
    }
}

bool check_statements(Checker *checker, StatementList statements) {
    bool goes_on = true;
    FOR_EACH (statement, statements) {
        descend(checker, (*statement)->token->place);
        begin_statement(checker);
        goes_on &= check_statement(checker, *statement);
        ascend(checker);
    }
    return goes_on;
}
