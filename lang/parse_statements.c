/* Parses statements. */
#include "base/numbers.h"
#include "base/text.h"
#include "lang/parser.h"

/* variable = NAME (":" type)? */
Named parse_variable(Parser *parser) {
    Named made = {.name = expect_name(parser, "a name")};
    if (accept_token(parser, ":"))
        made.type = parse_type(parser);
    if (made.type.domain)
        FAIL(parser, made.type.domain->place, "only a kernel's output can have '..' for extents");
    return made;
}

/* item | "(" (item ("," item)*)? ")" */
NamedList parse_one_or_list(Parser *parser, Named (*item)(Parser *parser)) {
    NamedList list = {0};
    if (!accept_token(parser, "("))
        PUSH(parser->arena, list, item(parser));
    else
        while (list_goes_on(parser, ")", list.count))
            PUSH(parser->arena, list, item(parser));
    return list;
}

static Statement *statement(Parser *parser);

/* block = "{" statement* "}" */
StatementList parse_block(Parser *parser) {
    StatementList list = {0};
    expect_token(parser, "{");
    while (!accept_token(parser, "}")) {
        const Token *next = parser->token;
        if (next->kind == TOKEN_END || token_is(next, "fn") || token_is(next, "kernel") ||
            token_is(next, "plan"))
            fail_expected(parser, "'}'");
        if (!accept_token(parser, ";"))
            PUSH(parser->arena, list, statement(parser));
    }
    return list;
}

/* "if" expression block ("else" "if" expression block)* ("else" block)? */
static void branch(Parser *parser, Statement *made) {
    for (;; made = made->next_arm) {
        made->value = parse_expression(parser);
        if (token_is(parser->token, "="))
            FAIL(parser, parser->token->place,
                 "expected '{', but found '='; to compare, write '=='");
        made->body = parse_block(parser);
        if (!accept_token(parser, "else"))
            return;
        if (!token_is(parser->token, "if"))
            break;
        made->next_arm = NEW(parser->arena, Statement);
        *made->next_arm = (Statement){STATEMENT_IF, .token = parser->token++};
    }
    made->otherwise = parse_block(parser);
}

/* "for" NAME "in" expression ".." expression ("by" expression)? block */
static void counted_loop(Parser *parser, Statement *made) {
    PUSH(parser->arena, made->names,
         (Named){.name = expect_name(parser, "a counter, as in 'for i in 0..n'")});
    expect_token(parser, "in");
    made->value = parse_expression(parser);
    expect_token(parser, "..");
    made->end = parse_expression(parser);
    made->step = accept_token(parser, "by") ? parse_expression(parser) : NULL;
    made->body = parse_block(parser);
}

/* expression (ASSIGNMENT expression)? */
static void assignment_or_call(Parser *parser, Statement *made) {
    static const char *const compound[] = {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"};
    made->value = parse_expression(parser);
    const Token *sign = parser->token;
    for (int i = 0; i < COUNT_OF(compound) && sign->kind == TOKEN_SIGN; i++)
        if (strncmp(sign->text, compound[i], strlen(compound[i])) == 0 &&
            strcmp(sign->text + strlen(compound[i]), "=") == 0)
            made->sign = compound[i];
    if (made->sign || token_is(sign, "=")) {
        made->kind = STATEMENT_ASSIGN;
        made->token = parser->token++;
        made->target = made->value;
        made->value = parse_expression(parser);
    } else if (made->value->kind != EXPRESSION_CALL) {
        fail_expected(parser,
                      "'=' (a statement starts with let, var, if, for, while, return, emit or "
                      "assert, or is an assignment)");
    }
}

/* shown = (STRING | expression) ("," (STRING | expression))* */
static void parse_shown(Parser *parser, Statement *made) {
    enum { MOST_SHOWN = 64 };
    do {
        const Token *start = parser->token;
        if (made->shown.count == MOST_SHOWN)
            FAIL(parser, start->place, "a message has at most %d parts", MOST_SHOWN);
        Expression *part =
            start->kind == TOKEN_STRING ? NEW(parser->arena, Expression) : parse_expression(parser);
        if (start->kind == TOKEN_STRING)
            *part = (Expression){EXPRESSION_STRING, parser->token++, .place = start->place};
        part->text = text_since(parser, start);
        PUSH(parser->arena, made->shown, part);
    } while (accept_token(parser, ","));
}

/* `print` is no keyword. Before a bracket it is a name, which the checker looks up. */
static bool starts_print(const Token *token) {
    if (!token_is(token, "print") || !starts_expression(token + 1) || token_is(token + 1, "["))
        return false;
    const Token *after = token + 1;
    for (int depth = 0; token_is(after, "(") || (depth && after->kind != TOKEN_END);) {
        depth += token_is(after, "(") - token_is(after, ")");
        if (after++, depth == 0)
            return !token_is(after, ";");
    }
    return true;
}

/* ("let" | "var") variables ("=" expression)? | "return" expression? | "assert" expression (","
 * STRING ("," shown)?)? | "print" shown | "emit" expression "to" unary | "break" | "continue" |
 * assignment_or_call */
static void simple_statement(Parser *parser, Statement *made) {
    switch (made->kind) {
    case STATEMENT_DECLARE:
        made->is_mutable = token_is(made->token, "var");
        made->names = parse_one_or_list(parser, parse_variable);
        made->value = accept_token(parser, "=") ? parse_expression(parser) : NULL;
        break;
    case STATEMENT_RETURN:
        made->value = token_is(parser->token, ";") ? NULL : parse_expression(parser);
        break;
    case STATEMENT_ASSERT:
        made->value = parse_expression(parser);
        made->message =
            text_format(parser->arena, "failed: %.200s", text_since(parser, made->token));
        if (!accept_token(parser, ","))
            break;
        if (parser->token->kind != TOKEN_STRING)
            fail_expected(parser, "a message in double quotes");
        made->message = parser->token++->text;
        if (accept_token(parser, ","))
            parse_shown(parser, made);
        break;
    case STATEMENT_PRINT: parse_shown(parser, made); break;
    case STATEMENT_EMIT:
        made->value = parse_expression(parser);
        expect_token(parser, "to");
        made->target = parse_unary(parser);
        break;
    case STATEMENT_CALL: assignment_or_call(parser, made); break;
    default: break;
    }
    expect_token(parser, ";");
}

/* statement = block | branch | counted_loop | "while" expression block | simple_statement ";" */
static Statement *statement(Parser *parser) {
    static const struct {
        const char *keyword;
        StatementKind kind;
    } starts[] = {{"let", STATEMENT_DECLARE},
                  {"var", STATEMENT_DECLARE},
                  {"if", STATEMENT_IF},
                  {"for", STATEMENT_FOR},
                  {"while", STATEMENT_WHILE},
                  {"break", STATEMENT_BREAK},
                  {"continue", STATEMENT_CONTINUE},
                  {"return", STATEMENT_RETURN},
                  {"assert", STATEMENT_ASSERT},
                  {"emit", STATEMENT_EMIT}};
    nest_deeper(parser);
    Statement *made = NEW(parser->arena, Statement);
    *made = (Statement){token_is(parser->token, "{") ? STATEMENT_BLOCK : STATEMENT_CALL,
                        .token = parser->token};
    for (int i = 0; i < COUNT_OF(starts) && made->kind == STATEMENT_CALL; i++)
        if (accept_token(parser, starts[i].keyword))
            made->kind = starts[i].kind;
    if (made->kind == STATEMENT_CALL && starts_print(parser->token) &&
        accept_token(parser, "print"))
        made->kind = STATEMENT_PRINT;

    if (made->kind == STATEMENT_IF) {
        branch(parser, made);
    } else if (made->kind == STATEMENT_FOR) {
        counted_loop(parser, made);
    } else if (made->kind == STATEMENT_WHILE || made->kind == STATEMENT_BLOCK) {
        made->value = made->kind == STATEMENT_WHILE ? parse_expression(parser) : NULL;
        made->body = parse_block(parser);
    } else {
        simple_statement(parser, made);
    }
    parser->depth--;
    return made;
}
