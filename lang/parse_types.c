/* Parses types, with their extents and boundary modes. */
#include "lang/parser.h"

static const char *const MODE_NAMES[] = {"", "clamp", "wrap", "mirror", "symmetric", "odd", "fill"};

static Mode mode_of(const Token *token) {
    Mode mode = MODE_FILL;
    while (mode != MODE_NONE && !token_is(token, MODE_NAMES[mode]))
        mode--;
    return mode;
}

bool starts_mode(const Token *token) {
    return mode_of(token) != MODE_NONE || token_is(token, "low");
}

/* side = "clamp" | "wrap" | "mirror" | "symmetric" | "odd" | "fill" "(" expression ")" */
static void parse_side(Parser *parser, ModeSyntax *mode, int side) {
    mode->mode[side] = mode_of(parser->token);
    if (mode->mode[side] == MODE_NONE)
        fail_expected(parser, "a boundary mode (clamp, wrap, mirror, symmetric, odd, fill(v), or "
                              "one for each end, as in 'low clamp high odd')");
    parser->token++;
    if (mode->mode[side] != MODE_FILL)
        return;
    expect_token(parser, "(");
    mode->fill[side] = parse_expression(parser);
    expect_token(parser, ")");
}

/* mode = side | "low" side "high" side */
void parse_mode(Parser *parser, ModeSyntax *mode) {
    const Token *first = parser->token;
    if (first->kind != TOKEN_NAME || token_is(first, "from") || token_is(first, "over"))
        return;
    if (!accept_token(parser, "low")) {
        parse_side(parser, mode, 0);
        *mode = (ModeSyntax){{mode->mode[0], mode->mode[0]}, {mode->fill[0], mode->fill[0]}};
        return;
    }
    parse_side(parser, mode, 0);
    expect_token(parser, "high");
    parse_side(parser, mode, 1);
    if (mode->mode[0] == MODE_WRAP || mode->mode[1] == MODE_WRAP)
        FAIL(parser, first->place, "'wrap' joins both ends of an axis, so it cannot be for one");
}

/* extent = (expression | "..") mode? */
static void parse_extent(Parser *parser, TypeSyntax *type) {
    const Token *start = parser->token;
    if (!type->domain && accept_token(parser, "..")) {
        type->domain = start;
        type->domain_at = type->extents.count;
        parse_mode(parser, &type->domain_mode);
        return;
    }
    if (type->extents.count == MOST_AXES)
        FAIL(parser, start->place, "an array has at most %d axes", MOST_AXES);
    Expression *extent = parse_expression(parser);
    extent->text = text_since(parser, start);
    PUSH(parser->arena, type->extents, extent);
    ModeSyntax mode = {0};
    parse_mode(parser, &mode);
    PUSH(parser->arena, type->modes, mode);
}

/* type = NAME ("[" extent ("," extent)* "]" mode?)? */
TypeSyntax parse_type(Parser *parser) {
    TypeSyntax made = {expect_name(parser, "a type"), .text = ""};
    const Token *bracket = parser->token;
    if (!accept_token(parser, "["))
        return made;
    if (token_is(parser->token, "]"))
        fail_expected(parser, "an extent");
    for (int count = 0; list_goes_on(parser, "]", count); count++)
        parse_extent(parser, &made);
    made.text = text_since(parser, bracket);
    parse_mode(parser, &made.shared);
    return made;
}
