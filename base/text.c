#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(2, 0) static void add(Text *text, const char *format, va_list values) {
    va_list measured;
    va_copy(measured, values);
    size_t length = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (text->length + length >= text->capacity) {
        size_t capacity = 2 * text->length + length + 1;
        text->bytes = memcpy(arena_alloc(text->arena, capacity), text_string(text), text->length);
        text->capacity = capacity;
    }
    vsnprintf(text->bytes + text->length, length + 1, format, values);
    text->length += length;
}

void text_add(Text *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    add(text, format, values);
    va_end(values);
}

const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}

const char *text_format(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list values;
    va_start(values, format);
    add(&text, format, values);
    va_end(values);
    return text_string(&text);
}
