/* Steps over tokens, and says which one was expected. */
#include "base/text.h"
#include "lang/parser.h"

void fail_expected(const Parser *parser, const char *what) {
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

bool accept_token(Parser *parser, const char *text) {
    bool found = token_is(parser->token, text);
    parser->token += found;
    return found;
}

void expect_token(Parser *parser, const char *text) {
    if (!accept_token(parser, text))
        fail_expected(parser, text_format(parser->arena, "'%s'", text));
}

const Token *expect_name(Parser *parser, const char *what) {
    if (parser->token->kind != TOKEN_NAME)
        fail_expected(parser, what);
    return parser->token++;
}

bool list_goes_on(Parser *parser, const char *closer, int count) {
    if (count > 0 && !token_is(parser->token, closer) && !accept_token(parser, ","))
        fail_expected(parser, text_format(parser->arena, "',' or '%s'", closer));
    return !accept_token(parser, closer);
}

void nest_deeper(Parser *parser) {
    if (++parser->depth > DEEPEST_NESTING)
        FAIL(parser, parser->token->place, "this is nested too deeply: the limit is %d levels",
             DEEPEST_NESTING);
}

const char *text_since(const Parser *parser, const Token *start) {
    return arena_string(parser->arena, start->place.source->text + start->place.offset,
                        (size_t)(parser->token[-1].end - start->place.offset));
}
