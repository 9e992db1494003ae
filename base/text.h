/* A string builder in an arena. */
#pragma once

#include "base/arena.h"

/* Starts as `{.arena = arena}`. */
typedef struct Text {
    Arena *arena;
    char *bytes;
    size_t length, capacity;
} Text;

PRINTF_LIKE(2, 3) void text_add(Text *text, const char *format, ...);
const char *text_string(const Text *text);

/* A whole string in one call. */
PRINTF_LIKE(2, 3) const char *text_format(Arena *arena, const char *format, ...);
