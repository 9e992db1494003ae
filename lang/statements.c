/* Statements. Each that can end the flow of control returns whether control goes on after it. */
#include "lang/checker.h"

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
    if (token_is(call->token, "print") && !find_global(checker->module, "print")) {
        check_print(checker, call->token, call->parts);
        return;
    }
    Item item = check_item(checker, call, ANY_TYPE);
    int count = is_one_value(item) ? 1 : item.count;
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
    Node *bounds[3] = {0};
    Item ends[3] = {0};
    int count = statement->step ? 3 : 2;
    check_alike(checker, (Expression *[]){statement->value, statement->end, statement->step}, count,
                ANY_TYPE, statement->token, ends);
    for (int i = 0; i < count; i++)
        bounds[i] = require_number(checker, ends[i]).real;
    Type type = item_type(ends[0]);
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
    loop->text = in_plan(checker) && !checker->module->is_built_in
                     ? statement->names.items[0].name->text
                     : NULL;
    begin_statement(checker); /* the bounds are not worked out again */
    loop->site = new_site(checker, statement->token);
    declare(checker, statement->names.items[0].name,
            (Symbol){.fixed = "a loop's counter", .number.real = loop});
    check_loop_body(checker, loop, statement->body);
    leave_scope(checker, mark);
}

/* A kernel's last statement need not copy a local array: nothing changes it afterwards. */
static bool can_stand_for(const Checker *checker, Item value, Item place) {
    const Array *from = value.view.array, *to = place.view.array;
    bool can = from && to && !checker->return_target &&
               checker->global->declaration->kind == DECLARE_KERNEL && from->kind == ARRAY_LOCAL &&
               item_type(value) == item_type(place) && from->rank == to->rank;
    for (int axis = 0; can && axis < to->rank; axis++)
        can = from->extent[axis] == to->extent[axis];
    return can;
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
    for (int i = 0; i < count; i++)
        wanted[i] = item_type(checker->returned.items[i]);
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
        if (place->number.real && !checker->return_target) {
            require_item(checker, values[i], wanted[i], 0, role);
            place->number = values[i].number;
        } else if (can_stand_for(checker, values[i], *place)) {
            place->view.array = values[i].view.array;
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
    case STATEMENT_DECLARE: check_with_site(checker, statement, check_declaration); return true;
    case STATEMENT_ASSIGN: check_with_site(checker, statement, check_assignment); return true;
    case STATEMENT_CALL: check_call_statement(checker, statement->value); return true;
    case STATEMENT_BLOCK: return check_scope(checker, statement->body);
    case STATEMENT_IF: return check_branch(checker, statement);
    case STATEMENT_FOR: check_for(checker, statement); return true;
    case STATEMENT_WHILE: return check_while(checker, statement);
    case STATEMENT_RETURN: check_return(checker, statement); return false;
    case STATEMENT_EMIT: check_with_site(checker, statement, check_emit); return true;
    case STATEMENT_ASSERT: return check_assert(checker, statement);
    case STATEMENT_PRINT: check_print(checker, statement->token, statement->shown); return true;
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
