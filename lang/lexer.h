/* Cuts a source into tokens. */
#pragma once

#include <string.h>

#include "base/arena.h"

enum { LARGEST_SOURCE = 16 << 20 };

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_KEYWORD,
    TOKEN_SIGN,
    TOKEN_WHOLE,
    TOKEN_REAL,
    TOKEN_STRING
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text; /* a string's is without its quotes */
    Place place;
    int end; /* the offset after it */
    int64_t whole;
    bool is_huge; /* a decimal one that only a u64 holds */
    double real;
} Token;

/* Copies a file's text into the arena, without a byte-order mark. Throws if it cannot be source. */
const Source *source_new(Arena *arena, const char *name, const char *bytes, size_t length);

/* The last token is TOKEN_END. */
const Token *lex(Arena *arena, const Source *source);

static inline bool token_is(const Token *token, const char *text) {
    return token->kind != TOKEN_STRING && strcmp(token->text, text) == 0;
}
