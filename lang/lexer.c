#include "lang/lexer.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"

enum { LONGEST_NAME = 255 };

static const char *const KEYWORDS[] = {"assert", "break",  "const", "continue", "else",   "emit",
                                       "false",  "fn",     "for",   "if",       "kernel", "let",
                                       "plan",   "return", "true",  "var",      "while"};

/* A sign comes before those that it starts with. */
static const char *const SIGNS[] = {
    "<<=", ">>=", "->", "..", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+=", "-=", "*=",
    "/=",  "%=",  "&=", "|=", "^=", "++", "(",  ")",  "[",  "]",  "{",  "}",  ",",  ";",  ":",
    "?",   "=",   "+",  "-",  "*",  "/",  "%",  "&",  "|",  "^",  "~",  "!",  "<",  ">"};

/* What word processors and web pages put in place of ASCII. */
static const struct {
    const char *bytes, *advice;
} LOOKALIKES[] = {
    {"\u201C", "a curly quote; write \" instead"},
    {"\u201D", "a curly quote; write \" instead"},
    {"\u2018", "a curly quote; write \" instead"},
    {"\u2019", "a curly quote; write \" instead"},
    {"\u2212", "a Unicode minus sign; write - instead"},
    {"\u2013", "a Unicode dash; write - for minus"},
    {"\u2014", "a Unicode dash; write - for minus"},
    {"\u00D7", "a Unicode multiplication sign; write * instead"},
    {"\u00A0", "a non-breaking space; write a plain space instead"},
    {"\u200B", "a zero-width space; delete it"},
    {"\uFEFF", "a byte-order mark in the middle of the file; delete it"},
    {"#", "'#'; a comment starts with //"},
    {"'", "a single quote; a message goes in double quotes"},
};

typedef struct Lexer {
    Arena *arena;
    const Source *source;
    const char *at;
} Lexer;

static Place place_of(const Lexer *lexer, const char *at) {
    return (Place){lexer->source, (int)(at - lexer->source->text)};
}

#define FAIL(lexer, at, ...)                                                                       \
    error_throw((lexer)->arena->error, LK_ERROR_COMPILE, place_of(lexer, at), __VA_ARGS__)

const Source *source_new(Arena *arena, const char *name, const char *bytes, size_t length) {
    if (length > LARGEST_SOURCE)
        error_throw(arena->error, LK_ERROR_COMPILE, NOWHERE,
                    "%s is too large: a source may have up to %d MiB", name, LARGEST_SOURCE >> 20);
    if (memchr(bytes, 0, length))
        error_throw(
            arena->error, LK_ERROR_COMPILE, NOWHERE,
            "%s is not UTF-8 text: it has NUL bytes, as a UTF-16 file does; save it as UTF-8",
            name);
    size_t mark = length >= 3 && memcmp(bytes, "\uFEFF", 3) == 0 ? 3 : 0;
    Source *source = NEW(arena, Source);
    *source = (Source){arena_string(arena, name, strlen(name)),
                       .text = arena_string(arena, bytes + mark, length - mark)};
    return source;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_in_name(char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool starts_with(const char *text, const char *start) {
    return *text == *start && strncmp(text, start, strlen(start)) == 0;
}

static int lex_mark_number(Lexer *lexer) {
    lexer->at += strspn(lexer->at, " \t");
    char *end = NULL;
    long number = is_digit(*lexer->at) ? strtol(lexer->at, &end, 10) : 0;
    if (number > INT32_MAX)
        FAIL(lexer, lexer->at, "this number is too large for a line or a column");
    lexer->at = end ? end : lexer->at;
    return (int)number;
}

/* mark: "#at" (NUMBER (":" NUMBER)? FILE)?, where FILE is the rest of the line, as it stands */
static void lex_mark(Lexer *lexer) {
    const char *start = lexer->at;
    UserPlace where = {0};
    lexer->at += strlen("#at");
    where.line = lex_mark_number(lexer);
    if (where.line && *lexer->at == ':') {
        lexer->at++;
        where.column = lex_mark_number(lexer);
    }
    size_t blanks = strspn(lexer->at, " \t"), length = strcspn(lexer->at + blanks, "\r\n");
    if (where.line ? !blanks || !length : length)
        FAIL(lexer, start, "expected '#at LINE FILE', '#at LINE:COLUMN FILE', or '#at' alone");
    where.file = length ? arena_string(lexer->arena, lexer->at + blanks, length) : NULL;
    lexer->at += blanks + length;
    AtMark mark = {place_of(lexer, lexer->at).offset, where, lexer->source->last_mark};
    ((Source *)lexer->source)->last_mark = arena_copy(lexer->arena, &mark, sizeof mark);
}

static void skip_blanks(Lexer *lexer) {
    for (;;) {
        lexer->at += strspn(lexer->at, " \t\r\n\f\v");
        if (starts_with(lexer->at, "//")) {
            lexer->at += strcspn(lexer->at, "\r\n");
        } else if (starts_with(lexer->at, "/*")) {
            const char *end = strstr(lexer->at + 2, "*/");
            if (!end)
                FAIL(lexer, lexer->at, "this comment never ends: expected '*/'");
            lexer->at = end + 2;
        } else if (starts_with(lexer->at, "#at") && !is_in_name(lexer->at[3])) {
            lex_mark(lexer);
        } else {
            return;
        }
    }
}

static void lex_name(Lexer *lexer, Token *token) {
    const char *start = lexer->at;
    while (is_in_name(*lexer->at))
        lexer->at++;
    if (lexer->at - start > LONGEST_NAME)
        FAIL(lexer, start, "this name is too long: a name may have up to %d characters",
             LONGEST_NAME);
    token->text = arena_string(lexer->arena, start, (size_t)(lexer->at - start));
    token->kind = TOKEN_NAME;
    for (int i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (token_is(token, KEYWORDS[i]))
            token->kind = TOKEN_KEYWORD;
}

static void lex_number(Lexer *lexer, Token *token) {
    const char *start = lexer->at;
    bool hexadecimal = start[0] == '0' && (start[1] | 0x20) == 'x';
    char *end = NULL;
    errno = 0;
    unsigned long long whole = strtoull(start, &end, hexadecimal ? 16 : 10);
    if ((end[0] == '.' && end[1] != '.') || (end[0] | 0x20) == (hexadecimal ? 'p' : 'e') ||
        (hexadecimal && start[2] == '.' && start[3] != '.')) {
        locale_t plain = error_need(lexer->arena->error, newlocale(LC_ALL_MASK, "C", NULL));
        errno = 0;
        *token = (Token){TOKEN_REAL, .place = token->place, .real = strtod_l(start, &end, plain)};
        freelocale(plain);
        if (isinf(token->real))
            FAIL(lexer, start, "this number is too large for f64");
        if (errno == ERANGE && token->real == 0)
            FAIL(lexer, start, "this number is too small for f64, where it would be 0");
    } else {
        *token = (Token){TOKEN_WHOLE, .place = token->place, .whole = (int64_t)whole,
                         .is_huge = !hexadecimal && whole > INT64_MAX};
        if (errno == ERANGE)
            FAIL(lexer, start,
                 "this number is too large for any integer type; write it with a decimal point if "
                 "it is a float");
    }
    if (is_in_name(*end))
        FAIL(lexer, end,
             "a number has no suffix: it takes the type that it is used with, or write a cast such "
             "as f32(1.5)");
    lexer->at = end;
    token->text = arena_string(lexer->arena, start, (size_t)(end - start));
}

static void lex_string(Lexer *lexer, Token *token) {
    const char *start = lexer->at++;
    Text text = {.arena = lexer->arena};
    for (; *lexer->at != '"'; lexer->at++) {
        lexer->at += starts_with(lexer->at, "\\\"") || starts_with(lexer->at, "\\\\");
        if (strchr("\r\n", *lexer->at))
            FAIL(lexer, start, "this message never ends: expected '\"' on the same line");
        text_add(&text, "%c", *lexer->at);
    }
    lexer->at++;
    token->kind = TOKEN_STRING;
    token->text = text_string(&text);
}

static void lex_sign(Lexer *lexer, Token *token) {
    const char *at = lexer->at;
    for (int i = 0; i < COUNT_OF(SIGNS); i++) {
        if (starts_with(at, SIGNS[i])) {
            token->kind = TOKEN_SIGN;
            token->text = SIGNS[i];
            lexer->at += strlen(SIGNS[i]);
            return;
        }
    }
    for (int i = 0; i < COUNT_OF(LOOKALIKES); i++)
        if (starts_with(at, LOOKALIKES[i].bytes))
            FAIL(lexer, at, "found %s", LOOKALIKES[i].advice);
    if (*at > ' ' && *at < 0x7F)
        FAIL(lexer, at, "unexpected character '%c'", *at);
    FAIL(lexer, at,
         "unexpected character (byte 0x%02X): outside comments and messages, a program is plain "
         "ASCII",
         (unsigned char)*at);
}

const Token *lex(Arena *arena, const Source *source) {
    Lexer lexer = {arena, source, source->text};
    LIST(Token) tokens = {0};
    for (bool ended = false; !ended;) {
        skip_blanks(&lexer);
        const char *at = lexer.at;
        Token token = {TOKEN_END, "", .place = place_of(&lexer, at)};
        ended = *at == 0;
        if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
            lex_number(&lexer, &token);
        else if (is_in_name(*at))
            lex_name(&lexer, &token);
        else if (*at == '"')
            lex_string(&lexer, &token);
        else if (!ended)
            lex_sign(&lexer, &token);
        token.end = place_of(&lexer, lexer.at).offset;
        PUSH(arena, tokens, token);
    }
    return tokens.items;
}
