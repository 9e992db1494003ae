/* What the parts of the parser share. The grammar's rule stands above each of their functions. */
#pragma once

#include "lang/syntax.h"

typedef struct Parser {
    Arena *arena;
    const Token *first, *token;
    int depth;
} Parser;

#define FAIL(parser, place, ...)                                                                   \
    error_throw((parser)->arena->error, LK_ERROR_COMPILE, place, __VA_ARGS__)

/* ---- parse_tokens.c ---- */

_Noreturn void fail_expected(const Parser *parser, const char *what);
bool accept_token(Parser *parser, const char *text);
void expect_token(Parser *parser, const char *text);
const Token *expect_name(Parser *parser, const char *what);
/* Whether a list that ends with `closer` has another item. A comma may follow the last. */
bool list_goes_on(Parser *parser, const char *closer, int count);
/* The caller counts the depth down again. */
void nest_deeper(Parser *parser);
const char *text_since(const Parser *parser, const Token *start);

/* ---- parse_expressions.c ---- */

Expression *parse_expression(Parser *parser);
Expression *parse_unary(Parser *parser);
/* An expression, or a range. */
Expression *parse_subscript(Parser *parser);
bool starts_expression(const Token *token);

/* ---- parse_types.c ---- */

TypeSyntax parse_type(Parser *parser);
/* With no mode there, it leaves `mode` as it was. */
void parse_mode(Parser *parser, ModeSyntax *mode);
bool starts_mode(const Token *token);

/* ---- parse_statements.c ---- */

StatementList parse_block(Parser *parser);
Named parse_variable(Parser *parser);
NamedList parse_one_or_list(Parser *parser, Named (*item)(Parser *parser));
