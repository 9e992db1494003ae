/* `assert` and `print`, and the checker's own checks, whose messages may hold values. */
#include "ir/print.h"
#include "lang/checker.h"

void add_value(Message *message, Node *value) {
    text_add(&message->text, "%c", '\0');
    PUSH(message->text.arena, message->values, value);
}

void add_shape(Message *message, Node *const *extents, int rank) {
    text_add(&message->text, "[");
    for (int axis = 0; axis < rank; axis++) {
        text_add(&message->text, "%s", axis ? ", " : "");
        add_value(message, extents[axis]);
    }
    text_add(&message->text, "]");
}

static Node assertion_of(Checker *checker, Node *condition, const Message *message) {
    int count = 1 + message->values.count;
    Node **arguments = NEW_ARRAY(checker->module->scratch, Node *, count);
    for (int i = 0; i < count; i++)
        arguments[i] = i ? message->values.items[i - 1] : condition;
    return (Node){OP_ASSERT, .count = count, .arguments = arguments,
                  .text = text_string(&message->text)};
}

void require_at_run(Checker *checker, Node *condition, const Message *message, Place place) {
    if (node_is_whole(condition, 1))
        return;
    Node assertion = assertion_of(checker, condition, message);
    if (node_is_whole(condition, 0)) {
        Text text = {.arena = checker->module->scratch};
        print_message(&text, &assertion, NULL);
        FAIL(checker, place, "%s", text_string(&text));
    }
    Place before = checker->builder->place;
    checker->builder->place = place;
    build(checker->builder, assertion);
    checker->builder->place = before;
}

static void add_shown(Checker *checker, Message *message, Expression *part) {
    if (part->kind == EXPRESSION_STRING) {
        text_add(&message->text, "%s", part->token->text);
        return;
    }
    Number number = require_number(checker, check_operand(checker, part, ANY_TYPE));
    text_add(&message->text, "%s", number.imaginary ? "(" : "");
    add_value(message, number.real);
    if (!number.imaginary)
        return;
    text_add(&message->text, ", ");
    add_value(message, number.imaginary);
    text_add(&message->text, ")");
}

static void add_plan_message(Checker *checker, Op op, const Message *message) {
    compose_operation(checker->builder, op, message->values.items, message->values.count)->text =
        text_string(&message->text);
}

/* The values are worked out only if it fails. */
static void fail_with_values(Checker *checker, const Statement *statement, Node *condition) {
    Builder *builder = checker->builder;
    Node *branch =
        build_begin(builder, (Node){OP_IF, ARGUMENTS(build_unary(builder, OP_NOT, condition))});
    Message message = {.text.arena = checker->module->arena};
    text_add(&message.text, "%s", statement->message);
    FOR_EACH (part, statement->shown) {
        text_add(&message.text, "%s", part == statement->shown.items ? " (" : ", ");
        if ((*part)->kind != EXPRESSION_STRING)
            text_add(&message.text, "%.60s = ", (*part)->text);
        add_shown(checker, &message, *part);
    }
    text_add(&message.text, ")");
    builder->place = statement->token->place;
    if (builder->function->is_kernel)
        build(builder, assertion_of(checker, condition, &message));
    else
        add_plan_message(checker, OP_FAIL, &message);
    build_end(builder, branch);
}

bool check_assert(Checker *checker, const Statement *statement) {
    Node *condition = check_typed(checker, statement->value, LK_BOOL, "a condition");
    checker->builder->place = statement->token->place;
    if (statement->shown.count)
        fail_with_values(checker, statement, condition);
    else
        build(checker->builder,
              (Node){OP_ASSERT, ARGUMENTS(condition), .text = statement->message});
    return !node_is_whole(condition, 0);
}

void check_print(Checker *checker, const Token *token, ExpressionList parts) {
    if (!in_plan(checker))
        FAIL(checker, token->place,
             "only a plan can print; here, 'assert c, \"message\", a, b;' shows values");
    Message message = {.text.arena = checker->module->arena};
    FOR_EACH (part, parts) {
        text_add(&message.text, "%s", part == parts.items ? "" : " ");
        add_shown(checker, &message, *part);
    }
    checker->builder->place = token->place;
    add_plan_message(checker, OP_PRINT, &message);
}
