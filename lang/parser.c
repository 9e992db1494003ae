/* Parses declarations. */
#include "lang/parser.h"

/* parameter = NAME ":" type ("=" expression)? */
static Named parameter(Parser *parser) {
    if (parser->token->kind != TOKEN_NAME)
        fail_expected(parser, "a parameter's name");
    Named made = parse_variable(parser);
    if (!made.type.name)
        fail_expected(parser, "':'");
    made.value = accept_token(parser, "=") ? parse_expression(parser) : NULL;
    return made;
}

/* A collector's kind is followed by its type, and an output's type by a mode at most. */
static void collector_kind(Parser *parser, Named *made) {
    const Token *next = parser->token + 1;
    while (made->collect <= COLLECT_LIST && !token_is(parser->token, collect_name(made->collect)))
        made->collect++;
    made->collects = made->collect <= COLLECT_LIST;
    if (made->collects)
        parser->token++;
    else if (parser->token->kind == TOKEN_NAME && next->kind == TOKEN_NAME && !starts_mode(next) &&
             !token_is(next, "from") && !token_is(next, "over"))
        fail_expected(parser, "a collector's kind (sum, min, max, set or list)");
}

/* output = (NAME ":" ("sum" | "min" | "max" | "set" | "list")?)? type mode? ("from" NAME mode?)? */
static Named output(Parser *parser) {
    Named made = {0};
    if (parser->token->kind == TOKEN_NAME && token_is(parser->token + 1, ":")) {
        made.name = parser->token;
        parser->token += 2;
        collector_kind(parser, &made);
    }
    made.type = parse_type(parser);
    if (starts_mode(parser->token))
        parse_mode(parser, &made.type.shared);
    if (accept_token(parser, "from")) {
        made.from = expect_name(parser, "the parameter that it starts from");
        parse_mode(parser, &made.type.shared);
    }
    return made;
}

static Named result_name(Parser *parser) {
    return (Named){.name = expect_name(parser, "a result's name")};
}

/* axis = NAME ":" subscript ("ascending" | "descending")? */
static Named axis(Parser *parser) {
    Named made = {.name = expect_name(parser, "an index, as in 'over (y: h, x: w)'")};
    expect_token(parser, ":");
    made.value = parse_subscript(parser);
    if (made.value->kind == EXPRESSION_RANGE && !made.value->parts.items[1])
        fail_expected(parser, "the end of the range");
    made.direction = accept_token(parser, "ascending") ? 1 : -accept_token(parser, "descending");
    return made;
}

/* "(" parameters ")" ("->" results)? ("over" axes)? block */
static void callable(Parser *parser, Declaration *made) {
    if (!token_is(parser->token, "("))
        fail_expected(parser, "'('");
    made->parameters = parse_one_or_list(parser, parameter);
    if (accept_token(parser, "->"))
        made->results =
            parse_one_or_list(parser, made->kind == DECLARE_PLAN ? result_name : output);
    if (made->kind == DECLARE_KERNEL) {
        if (!accept_token(parser, "over"))
            fail_expected(parser, made->results.count ? "'over' and the kernel's domain"
                                                      : "'->' and the kernel's outputs");
        made->axes = parse_one_or_list(parser, axis);
    }
    made->body = parse_block(parser);
    made->end = parser->token[-1].place;
}

/* declaration = "type" NAME "=" NAME ";" | "const" variable "=" expression ";"
 *             | ("fn" | "kernel" | "plan") NAME callable | "import" STRING ";" */
static Declaration declaration(Parser *parser) {
    static const char *const keywords[] = {"type", "const", "fn", "kernel", "plan"};
    Declaration made = {0};
    if (accept_token(parser, "import")) {
        if (parser->token->kind != TOKEN_STRING)
            fail_expected(parser, "a file's name in double quotes");
        made = (Declaration){DECLARE_IMPORT, .named.name = parser->token++};
        expect_token(parser, ";");
        return made;
    }
    while (made.kind <= DECLARE_PLAN && !accept_token(parser, keywords[made.kind]))
        made.kind++;
    if (made.kind > DECLARE_PLAN)
        fail_expected(parser, "'kernel', 'plan', 'fn', 'const', 'type' or 'import'");
    made.named = made.kind == DECLARE_CONSTANT ? parse_variable(parser)
                                               : (Named){.name = expect_name(parser, "a name")};
    if (made.kind >= DECLARE_FUNCTION) {
        callable(parser, &made);
        return made;
    }
    expect_token(parser, "=");
    if (made.kind == DECLARE_TYPE)
        made.named.type.name = expect_name(parser, "a scalar type");
    else
        made.named.value = parse_expression(parser);
    expect_token(parser, ";");
    return made;
}

DeclarationList parse_program(Arena *arena, const Source *source) {
    const Token *tokens = lex(arena, source);
    Parser parser = {arena, tokens, tokens, 0};
    DeclarationList list = {0};
    while (parser.token->kind != TOKEN_END)
        if (!accept_token(&parser, ";"))
            PUSH(arena, list, declaration(&parser));
    return list;
}

Expression *parse_value(Arena *arena, const Source *source) {
    const Token *tokens = lex(arena, source);
    Parser parser = {arena, tokens, tokens, 0};
    Expression *value = parse_expression(&parser);
    if (parser.token->kind != TOKEN_END)
        fail_expected(&parser, "the end of the value");
    return value;
}
