#include "base/numbers.h"
#include "base/text.h"
#include "lang/syntax.h"

typedef struct Parser {
    Arena *arena;
    const Token *first, *token;
    int depth;
} Parser;

#define FAIL(parser, place, ...)                                                                   \
    error_throw((parser)->arena->error, LK_ERROR_COMPILE, place, __VA_ARGS__)

/* ---- Tokens ---- */

_Noreturn static void expected(const Parser *parser, const char *what) {
    const Token *found = parser->token;
    Place place = found->place;
    /* What is missing at the end of a line is shown there, not on the next. */
    if (found > parser->first && (found->kind == TOKEN_END || strcmp(what, "';'") == 0))
        place.offset = found[-1].end;
    if (found->kind == TOKEN_END)
        FAIL(parser, place, "expected %s, but the text ends here", what);
    if (token_is(found, "++"))
        FAIL(parser, found->place, "there is no '++': write '+= 1'");
    FAIL(parser, place, "expected %s, but found %s'%.60s'", what,
         found->kind == TOKEN_KEYWORD ? "the keyword " : "", found->text);
}

static bool accept(Parser *parser, const char *text) {
    bool found = token_is(parser->token, text);
    parser->token += found;
    return found;
}

static void expect(Parser *parser, const char *text) {
    if (!accept(parser, text))
        expected(parser, text_format(parser->arena, "'%s'", text));
}

static const Token *expect_name(Parser *parser, const char *what) {
    if (parser->token->kind != TOKEN_NAME)
        expected(parser, what);
    return parser->token++;
}

/* Whether a list that ends with `closer` has another item. A comma may follow the last. */
static bool list_goes_on(Parser *parser, const char *closer, int count) {
    if (count > 0 && !token_is(parser->token, closer) && !accept(parser, ","))
        expected(parser, text_format(parser->arena, "',' or '%s'", closer));
    return !accept(parser, closer);
}

static void descend(Parser *parser) {
    if (++parser->depth > DEEPEST_NESTING)
        FAIL(parser, parser->token->place, "this is nested too deeply: the limit is %d levels",
             DEEPEST_NESTING);
}

static const char *text_since(const Parser *parser, const Token *start) {
    return arena_string(parser->arena, start->place.source->text + start->place.offset,
                        (size_t)(parser->token[-1].end - start->place.offset));
}

/* ---- Expressions ---- */

static Expression *expression(Parser *parser);

static Expression *new_expression(Parser *parser, ExpressionKind kind, const Token *token) {
    Expression *made = NEW(parser->arena, Expression);
    *made = (Expression){kind, token, token->text, .place = token->place};
    return made;
}

static void add_part(Parser *parser, Expression *whole, Expression *part) {
    if (part->place.offset < whole->place.offset)
        whole->place = part->place;
    whole->height = (int)most(whole->height, part->height + 1);
    if (whole->height > LONGEST_CHAIN)
        FAIL(parser, whole->token->place,
             "this expression is too long: the limit is %d operators in a row", LONGEST_CHAIN);
    PUSH(parser->arena, whole->parts, part);
}

static Expression *with_list(Parser *parser, Expression *whole, const char *closer) {
    for (int count = 0; list_goes_on(parser, closer, count); count++)
        add_part(parser, whole, expression(parser));
    return whole;
}

/* primary = NUMBER | "true" | "false" | NAME ("(" list ")")? | "(" list ")" | "[" list "]" */
static Expression *primary(Parser *parser) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_WHOLE || token->kind == TOKEN_REAL || token_is(token, "true") ||
        token_is(token, "false"))
        return new_expression(parser, EXPRESSION_LITERAL, parser->token++);
    if (accept(parser, "["))
        return with_list(parser, new_expression(parser, EXPRESSION_LIST, token), "]");
    if (accept(parser, "(")) {
        if (token_is(parser->token, ")"))
            expected(parser, "an expression");
        Expression *tuple = with_list(parser, new_expression(parser, EXPRESSION_TUPLE, token), ")");
        return tuple->parts.count == 1 ? tuple->parts.items[0] : tuple;
    }
    expect_name(parser, "an expression");
    return accept(parser, "(")
               ? with_list(parser, new_expression(parser, EXPRESSION_CALL, token), ")")
               : new_expression(parser, EXPRESSION_NAME, token);
}

/* unary = ("-" | "+" | "!" | "~") unary | primary ("[" list "]")* */
static Expression *unary(Parser *parser) {
    const Token *token = parser->token;
    Expression *made = NULL;
    descend(parser);
    if (accept(parser, "-") || accept(parser, "+") || accept(parser, "!") || accept(parser, "~")) {
        made = new_expression(parser, EXPRESSION_UNARY, token);
        add_part(parser, made, unary(parser));
    } else {
        made = primary(parser);
        if (token_is(parser->token, "[")) {
            Expression *array = made;
            made = new_expression(parser, EXPRESSION_INDEX, parser->token);
            add_part(parser, made, array);
        }
        while (accept(parser, "[")) {
            if (token_is(parser->token, "]"))
                expected(parser, "an index");
            with_list(parser, made, "]");
        }
    }
    parser->depth--;
    return made;
}

/* C's order, from the loosest. Zero for what is no binary operator. */
static int precedence(const Token *token) {
    static const char *const levels[][4] = {{"||"},
                                            {"&&"},
                                            {"|"},
                                            {"^"},
                                            {"&"},
                                            {"==", "!="},
                                            {"<", "<=", ">", ">="},
                                            {"<<", ">>"},
                                            {"+", "-"},
                                            {"*", "/", "%"}};
    for (int level = 0; level < COUNT_OF(levels) && token->kind == TOKEN_SIGN; level++)
        for (int i = 0; i < 4 && levels[level][i]; i++)
            if (token_is(token, levels[level][i]))
                return level + 1;
    return 0;
}

/* binary = unary (OPERATOR unary)* */
static Expression *binary(Parser *parser, int loosest) {
    Expression *left = unary(parser);
    for (int level = precedence(parser->token); level >= loosest;
         level = precedence(parser->token)) {
        Expression *made = new_expression(parser, EXPRESSION_BINARY, parser->token++);
        add_part(parser, made, left);
        add_part(parser, made, binary(parser, level + 1));
        left = made;
    }
    return left;
}

/* expression = (binary "?" expression ":")* binary */
static Expression *expression(Parser *parser) {
    ExpressionList choices = {0};
    Expression *last = binary(parser, 1);
    for (; token_is(parser->token, "?"); last = binary(parser, 1)) {
        Expression *choice = new_expression(parser, EXPRESSION_CHOICE, parser->token++);
        add_part(parser, choice, last);
        descend(parser);
        add_part(parser, choice, expression(parser));
        parser->depth--;
        expect(parser, ":");
        PUSH(parser->arena, choices, choice);
    }
    while (choices.count) {
        add_part(parser, choices.items[--choices.count], last);
        last = choices.items[choices.count];
    }
    return last;
}

/* ---- Types ---- */

/* mode = "clamp" | "wrap" | "mirror" | "fill" "(" expression ")" */
static void mode(Parser *parser, TypeSyntax *type, int axis) {
    for (Boundary boundary = BOUNDARY_CLAMP; boundary <= BOUNDARY_FILL; boundary++) {
        if (!accept(parser, boundary_name(boundary)))
            continue;
        type->boundary[axis] = boundary;
        if (boundary == BOUNDARY_FILL) {
            expect(parser, "(");
            type->fill[axis] = expression(parser);
            expect(parser, ")");
        }
        return;
    }
    if (parser->token->kind == TOKEN_NAME && !token_is(parser->token, "from") &&
        !token_is(parser->token, "over"))
        expected(parser, "a boundary mode (clamp, wrap, mirror or fill(v))");
}

/* A mode for every axis that has none of its own. */
static void shared_mode(Parser *parser, TypeSyntax *type) {
    TypeSyntax shared = {0};
    mode(parser, &shared, 0);
    for (int axis = 0; axis < type->extents.count; axis++) {
        if (type->boundary[axis] == BOUNDARY_CHECK) {
            type->boundary[axis] = shared.boundary[0];
            type->fill[axis] = shared.fill[0];
        }
    }
}

/* type = NAME ("[" expression mode? ("," expression mode?)* "]" mode?)? */
static TypeSyntax type(Parser *parser) {
    TypeSyntax made = {expect_name(parser, "a type"), .text = ""};
    const Token *bracket = parser->token;
    if (!accept(parser, "["))
        return made;
    if (token_is(parser->token, "]"))
        expected(parser, "an extent");
    while (list_goes_on(parser, "]", made.extents.count)) {
        const Token *start = parser->token;
        if (made.extents.count == MAX_RANK)
            FAIL(parser, start->place, "an array has at most %d axes", MAX_RANK);
        Expression *extent = expression(parser);
        extent->text = text_since(parser, start);
        PUSH(parser->arena, made.extents, extent);
        mode(parser, &made, made.extents.count - 1);
    }
    made.text = text_since(parser, bracket);
    shared_mode(parser, &made);
    return made;
}

/* variable = NAME (":" type)? */
static Named variable(Parser *parser) {
    Named made = {.name = expect_name(parser, "a name")};
    if (accept(parser, ":"))
        made.type = type(parser);
    return made;
}

/* item | "(" (item ("," item)*)? ")" */
static NamedList one_or_list(Parser *parser, Named (*item)(Parser *parser)) {
    NamedList list = {0};
    if (!accept(parser, "("))
        PUSH(parser->arena, list, item(parser));
    else
        while (list_goes_on(parser, ")", list.count))
            PUSH(parser->arena, list, item(parser));
    return list;
}

/* ---- Statements ---- */

static Statement *statement(Parser *parser);

/* block = "{" statement* "}" */
static StatementList block(Parser *parser) {
    StatementList list = {0};
    expect(parser, "{");
    while (!accept(parser, "}")) {
        const Token *next = parser->token;
        if (next->kind == TOKEN_END || token_is(next, "fn") || token_is(next, "kernel") ||
            token_is(next, "plan"))
            expected(parser, "'}'");
        if (!accept(parser, ";"))
            PUSH(parser->arena, list, statement(parser));
    }
    return list;
}

/* "if" expression block ("else" "if" expression block)* ("else" block)? */
static void branch(Parser *parser, Statement *made) {
    for (;; made = made->next_arm) {
        made->value = expression(parser);
        if (token_is(parser->token, "="))
            FAIL(parser, parser->token->place,
                 "expected '{', but found '='; to compare, write '=='");
        made->body = block(parser);
        if (!accept(parser, "else"))
            return;
        if (!token_is(parser->token, "if"))
            break;
        made->next_arm = NEW(parser->arena, Statement);
        *made->next_arm = (Statement){STATEMENT_IF, .token = parser->token++};
    }
    made->otherwise = block(parser);
}

/* "for" NAME "in" expression ".." expression ("by" expression)? block */
static void counted_loop(Parser *parser, Statement *made) {
    PUSH(parser->arena, made->names,
         (Named){.name = expect_name(parser, "a counter, as in 'for i in 0..n'")});
    expect(parser, "in");
    made->value = expression(parser);
    expect(parser, "..");
    made->end = expression(parser);
    made->step = accept(parser, "by") ? expression(parser) : NULL;
    made->body = block(parser);
}

/* expression (ASSIGNMENT expression)? */
static void assignment_or_call(Parser *parser, Statement *made) {
    static const char *const compound[] = {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"};
    made->value = expression(parser);
    const Token *sign = parser->token;
    for (int i = 0; i < COUNT_OF(compound) && sign->kind == TOKEN_SIGN; i++)
        if (strncmp(sign->text, compound[i], strlen(compound[i])) == 0 &&
            strcmp(sign->text + strlen(compound[i]), "=") == 0)
            made->sign = compound[i];
    if (made->sign || token_is(sign, "=")) {
        made->kind = STATEMENT_ASSIGN;
        made->token = parser->token++;
        made->target = made->value;
        made->value = expression(parser);
    } else if (made->value->kind != EXPRESSION_CALL) {
        expected(parser, "'=' (a statement starts with let, var, if, for, while, return, emit or "
                         "assert, or is an assignment)");
    }
}

/* ("let" | "var") variables ("=" expression)? | "return" expression? | "assert" expression (","
 * STRING)? | "emit" expression "to" unary | "break" | "continue" | assignment_or_call */
static void simple_statement(Parser *parser, Statement *made) {
    switch (made->kind) {
    case STATEMENT_DECLARE:
        made->is_mutable = token_is(made->token, "var");
        made->names = one_or_list(parser, variable);
        made->value = accept(parser, "=") ? expression(parser) : NULL;
        break;
    case STATEMENT_RETURN:
        made->value = token_is(parser->token, ";") ? NULL : expression(parser);
        break;
    case STATEMENT_ASSERT:
        made->value = expression(parser);
        made->message =
            text_format(parser->arena, "failed: %.200s", text_since(parser, made->token));
        if (!accept(parser, ","))
            break;
        if (parser->token->kind != TOKEN_STRING)
            expected(parser, "a message in double quotes");
        made->message = parser->token++->text;
        break;
    case STATEMENT_EMIT:
        made->value = expression(parser);
        expect(parser, "to");
        made->target = unary(parser);
        break;
    case STATEMENT_CALL: assignment_or_call(parser, made); break;
    default: break;
    }
    expect(parser, ";");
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
    descend(parser);
    Statement *made = NEW(parser->arena, Statement);
    *made = (Statement){token_is(parser->token, "{") ? STATEMENT_BLOCK : STATEMENT_CALL,
                        .token = parser->token};
    for (int i = 0; i < COUNT_OF(starts) && made->kind == STATEMENT_CALL; i++)
        if (accept(parser, starts[i].keyword))
            made->kind = starts[i].kind;

    if (made->kind == STATEMENT_IF) {
        branch(parser, made);
    } else if (made->kind == STATEMENT_FOR) {
        counted_loop(parser, made);
    } else if (made->kind == STATEMENT_WHILE || made->kind == STATEMENT_BLOCK) {
        made->value = made->kind == STATEMENT_WHILE ? expression(parser) : NULL;
        made->body = block(parser);
    } else {
        simple_statement(parser, made);
    }
    parser->depth--;
    return made;
}

/* ---- Declarations ---- */

/* parameter = NAME ":" type ("=" expression)? */
static Named parameter(Parser *parser) {
    Named made = {.name = expect_name(parser, "a parameter's name")};
    expect(parser, ":");
    made.type = type(parser);
    made.value = accept(parser, "=") ? expression(parser) : NULL;
    return made;
}

/* output = type | NAME ":" ("sum" | "min" | "max" | "set" | "list") type ("from" NAME mode?)? */
static Named output(Parser *parser) {
    Named made = {0};
    if (parser->token->kind == TOKEN_NAME && token_is(parser->token + 1, ":")) {
        made.name = parser->token;
        parser->token += 2;
        while (made.collect <= COLLECT_LIST && !accept(parser, collect_name(made.collect)))
            made.collect++;
        if (made.collect > COLLECT_LIST)
            expected(parser, "a collector's kind (sum, min, max, set or list)");
        made.collects = true;
    }
    made.type = type(parser);
    if (made.collects && accept(parser, "from")) {
        made.from = expect_name(parser, "the parameter that it starts from");
        shared_mode(parser, &made.type);
    }
    return made;
}

static Named result_name(Parser *parser) {
    return (Named){.name = expect_name(parser, "a result's name")};
}

/* axis = NAME ":" expression */
static Named axis(Parser *parser) {
    Named made = {.name = expect_name(parser, "an index, as in 'over (y: h, x: w)'")};
    expect(parser, ":");
    made.value = expression(parser);
    return made;
}

/* "(" parameters ")" ("->" results)? ("over" axes)? block */
static void callable(Parser *parser, Declaration *made) {
    if (!token_is(parser->token, "("))
        expected(parser, "'('");
    made->parameters = one_or_list(parser, parameter);
    if (accept(parser, "->"))
        made->results = one_or_list(parser, made->kind == DECLARE_PLAN ? result_name : output);
    if (made->kind == DECLARE_KERNEL) {
        if (!accept(parser, "over"))
            expected(parser, made->results.count ? "'over' and the kernel's domain"
                                                 : "'->' and the kernel's outputs");
        made->axes = one_or_list(parser, axis);
    }
    made->body = block(parser);
    made->end = parser->token[-1].place;
}

/* declaration = "type" NAME "=" NAME ";" | "const" variable "=" expression ";"
 *             | ("fn" | "kernel" | "plan") NAME callable */
static Declaration declaration(Parser *parser) {
    static const char *const keywords[] = {"type", "const", "fn", "kernel", "plan"};
    Declaration made = {0};
    while (made.kind <= DECLARE_PLAN && !accept(parser, keywords[made.kind]))
        made.kind++;
    if (made.kind > DECLARE_PLAN)
        expected(parser, "'kernel', 'plan', 'fn', 'const' or 'type'");
    made.named = made.kind == DECLARE_CONSTANT ? variable(parser)
                                               : (Named){.name = expect_name(parser, "a name")};
    if (made.kind >= DECLARE_FUNCTION) {
        callable(parser, &made);
        return made;
    }
    expect(parser, "=");
    if (made.kind == DECLARE_TYPE)
        made.named.type.name = expect_name(parser, "a scalar type");
    else
        made.named.value = expression(parser);
    expect(parser, ";");
    return made;
}

DeclarationList parse_program(Arena *arena, const Source *source) {
    const Token *tokens = lex(arena, source);
    Parser parser = {arena, tokens, tokens, 0};
    DeclarationList list = {0};
    while (parser.token->kind != TOKEN_END)
        if (!accept(&parser, ";"))
            PUSH(arena, list, declaration(&parser));
    return list;
}

Expression *parse_value(Arena *arena, const Source *source) {
    const Token *tokens = lex(arena, source);
    Parser parser = {arena, tokens, tokens, 0};
    Expression *value = expression(&parser);
    if (parser.token->kind != TOKEN_END)
        expected(&parser, "the end of the value");
    return value;
}
