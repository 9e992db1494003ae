/* Parses expressions. */
#include "base/numbers.h"
#include "lang/parser.h"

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

static Expression *with_list(Parser *parser, Expression *whole, const char *closer,
                             Expression *(*item)(Parser *parser)) {
    for (int count = 0; list_goes_on(parser, closer, count); count++)
        add_part(parser, whole, item(parser));
    return whole;
}

bool starts_expression(const Token *token) {
    return token->kind == TOKEN_SIGN      ? strchr("([-+!~", token->text[0]) && !token->text[1]
           : token->kind == TOKEN_KEYWORD ? token_is(token, "true") || token_is(token, "false")
                                          : token->kind != TOKEN_END;
}

/* argument = STRING | (NAME "=")? expression */
static Expression *argument(Parser *parser) {
    if (parser->token->kind == TOKEN_STRING)
        return new_expression(parser, EXPRESSION_STRING, parser->token++);
    if (parser->token->kind != TOKEN_NAME || !token_is(parser->token + 1, "="))
        return parse_expression(parser);
    Expression *named = new_expression(parser, EXPRESSION_NAMED, parser->token);
    parser->token += 2;
    add_part(parser, named, parse_expression(parser));
    return named;
}

/* A variable may be called `by` too. In `..by - 1` it is one, and in `.. by -1` it is not. */
static bool starts_step(const Token *token) {
    const Token *next = token + 1;
    if (!token_is(token, "by") || !starts_expression(next) || token_is(next, "by") ||
        token_is(next, "["))
        return false;
    return (!token_is(next, "-") && !token_is(next, "+")) ||
           (next->place.offset > token->end && next[1].place.offset == next->end);
}

/* subscript = expression | expression? ".." expression? ("by" expression)? */
Expression *parse_subscript(Parser *parser) {
    Expression *parts[3] = {token_is(parser->token, "..") ? NULL : parse_expression(parser)};
    if (!token_is(parser->token, ".."))
        return parts[0];
    Expression *range = new_expression(parser, EXPRESSION_RANGE, parser->token++);
    if (starts_expression(parser->token) && !starts_step(parser->token))
        parts[1] = parse_expression(parser);
    if (accept_token(parser, "by"))
        parts[2] = parse_expression(parser);
    for (int i = 0; i < 3; i++) {
        if (parts[i])
            add_part(parser, range, parts[i]);
        else
            PUSH(parser->arena, range->parts, NULL);
    }
    return range;
}

/* primary = NUMBER | "true" | "false" | NAME ("(" arguments ")")? | "(" list ")" | "[" list "]" */
static Expression *primary(Parser *parser) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_WHOLE || token->kind == TOKEN_REAL || token_is(token, "true") ||
        token_is(token, "false"))
        return new_expression(parser, EXPRESSION_LITERAL, parser->token++);
    if (accept_token(parser, "["))
        return with_list(parser, new_expression(parser, EXPRESSION_LIST, token), "]",
                         parse_expression);
    if (accept_token(parser, "(")) {
        if (token_is(parser->token, ")"))
            fail_expected(parser, "an expression");
        Expression *tuple = with_list(parser, new_expression(parser, EXPRESSION_TUPLE, token), ")",
                                      parse_expression);
        return tuple->parts.count == 1 ? tuple->parts.items[0] : tuple;
    }
    expect_name(parser, "an expression");
    return accept_token(parser, "(")
               ? with_list(parser, new_expression(parser, EXPRESSION_CALL, token), ")", argument)
               : new_expression(parser, EXPRESSION_NAME, token);
}

/* `a[i][j]` is `a[i, j]`, unless the first brackets have a range. */
static Expression *subscripted(Parser *parser, Expression *made) {
    for (bool is_open = false; token_is(parser->token, "[");) {
        if (!is_open) {
            Expression *array = made;
            made = new_expression(parser, EXPRESSION_INDEX, parser->token);
            add_part(parser, made, array);
        } else {
            made->before_last_brackets = arena_copy(parser->arena, made, sizeof *made);
        }
        if (token_is(++parser->token, "]"))
            fail_expected(parser, "an index");
        int first = made->parts.count;
        with_list(parser, made, "]", parse_subscript);
        for (is_open = true; first < made->parts.count; first++)
            is_open &= made->parts.items[first]->kind != EXPRESSION_RANGE;
    }
    return made;
}

/* unary = ("-" | "+" | "!" | "~") unary | primary ("[" subscripts "]")* */
Expression *parse_unary(Parser *parser) {
    const Token *token = parser->token;
    Expression *made = NULL;
    nest_deeper(parser);
    if (accept_token(parser, "-") || accept_token(parser, "+") || accept_token(parser, "!") ||
        accept_token(parser, "~")) {
        made = new_expression(parser, EXPRESSION_UNARY, token);
        add_part(parser, made, parse_unary(parser));
    } else {
        made = subscripted(parser, primary(parser));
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
    Expression *left = parse_unary(parser);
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
Expression *parse_expression(Parser *parser) {
    ExpressionList choices = {0};
    Expression *last = binary(parser, 1);
    for (; token_is(parser->token, "?"); last = binary(parser, 1)) {
        Expression *choice = new_expression(parser, EXPRESSION_CHOICE, parser->token++);
        add_part(parser, choice, last);
        nest_deeper(parser);
        add_part(parser, choice, parse_expression(parser));
        parser->depth--;
        expect_token(parser, ":");
        PUSH(parser->arena, choices, choice);
    }
    while (choices.count) {
        add_part(parser, choices.items[--choices.count], last);
        last = choices.items[choices.count];
    }
    return last;
}
