#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { QUOTED_BYTES = 160 }; /* a longer line is quoted only round the caret */

static bool starts_character(char byte) {
    return (byte & 0xC0) != 0x80;
}

Position place_position(Place place) {
    if (!place.source)
        return (Position){.line_text = ""};
    const char *text = place.source->text;
    Position position = {.line = 1, .column = 1, .line_text = text};
    for (int i = 0; i < place.offset; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))
            position = (Position){position.line + 1, 1, text + i + 1, 0};
        else
            position.column += starts_character(text[i]);
    }
    position.line_length = (int)strcspn(position.line_text, "\r\n");
    return position;
}

UserPlace user_place(Place place) {
    const AtMark *mark = place.source->last_mark;
    while (mark && mark->offset > place.offset)
        mark = mark->earlier;
    if (mark && mark->where.file)
        return mark->where;
    Position position = place_position(place);
    return (UserPlace){place.source->name, position.line, position.column};
}

/* Copies as much as fits, with the characters that a terminal would obey spelt out, as \x1b. Those
 * from U+0080 take two bytes. */
static void escape(char *to, size_t size, const char *text, size_t length) {
    const unsigned char *at = (const unsigned char *)text, *end = at + length;
    for (const char *last = to + size - sizeof "\\x00"; at < end && to <= last; at++) {
        bool is_wide = at[0] == 0xC2 && at + 1 < end && at[1] >= 0x80 && at[1] < 0xA0;
        at += is_wide;
        if (is_wide || *at == 0x7F || (*at < ' ' && *at != '\t' && *at != '\n'))
            to += sprintf(to, "\\x%02x", *at);
        else
            *to++ = (char)*at;
    }
    *to = '\0';
}

static void compose_message(Error *error, Place place) {
    Position position = place_position(place);
    UserPlace where = place.source ? user_place(place) : (UserPlace){.file = ""};
    snprintf(error->file, sizeof error->file, "%s", where.file);
    error->line = where.line;
    error->column = where.column;
    if (!place.source) {
        snprintf(error->message, sizeof error->message, "%s", error->cause);
        return;
    }
    const char *at = place.source->text + place.offset;
    const char *start = position.line_text;
    const char *end = start + position.line_length;
    if (at - start > QUOTED_BYTES)
        start = at - QUOTED_BYTES / 2;
    if (end - at > QUOTED_BYTES)
        end = at + QUOTED_BYTES / 2;
    while (start < at && !starts_character(*start))
        start++;
    while (end > at && !starts_character(*end))
        end--;

    char name[400], before[QUOTED_BYTES + 24], after[sizeof before], indent[sizeof before] = "";
    escape(name, sizeof name, error->file, strlen(error->file));
    escape(before, sizeof before, start, (size_t)(at - start));
    escape(after, sizeof after, at, end > at ? (size_t)(end - at) : 0);
    int width = 0;
    for (const char *byte = before; *byte; byte++)
        if (starts_character(*byte))
            indent[width++] = *byte == '\t' ? '\t' : ' ';
    char column[16] = "";
    if (where.column)
        snprintf(column, sizeof column, ":%d", where.column);
    snprintf(error->message, sizeof error->message, "%s:%d%s: error: %s\n  %s%s\n  %s^", name,
             where.line, column, error->cause, before, after, indent);
}

PRINTF_LIKE(4, 0)
static void fill(Error *error, lk_status status, Place place, const char *format, va_list values) {
    char cause[sizeof error->cause]; /* the values may point into the error itself */
    vsnprintf(cause, sizeof cause, format, values);
    escape(error->cause, sizeof error->cause, cause, strlen(cause));
    error->status = status;
    error->lacks_counters = false;
    error->fault = (FaultValues){0};
    compose_message(error, place);
}

lk_status error_set(Error *error, lk_status status, Place place, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fill(error, status, place, format, values);
    va_end(values);
    return status;
}

void error_extend(Error *error, const char *more) {
    Error old = *error;
    const char *cause = strstr(old.message, old.cause);
    int end = cause ? (int)(cause - old.message + (ptrdiff_t)strlen(old.cause)) : 0;
    if (!cause || strlen(old.cause) + strlen(more) >= sizeof old.cause)
        return;
    strcat(error->cause, more); // NOLINT(clang-analyzer-security.insecureAPI.strcpy): it has room
    snprintf(error->message + end, sizeof error->message - (size_t)end, "%s%s", more,
             old.message + end);
}

lk_status error_try(Error *error, void (*body)(void *context), void *context) {
    jmp_buf handler;
    jmp_buf *outer = error->handler;
    error->handler = &handler;
    if (setjmp(handler)) {
        error->handler = outer;
        return error->status;
    }
    body(context);
    error->handler = outer;
    return LK_OK;
}

void error_throw(Error *error, lk_status status, Place place, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fill(error, status, place, format, values);
    va_end(values);
    error_rethrow(error);
}

void error_throw_as(Error *error, lk_status status, lk_fault kind, Place place, const char *format,
                    ...) {
    va_list values;
    va_start(values, format);
    fill(error, status, place, format, values);
    va_end(values);
    error->fault.kind = kind;
    error_rethrow(error);
}

void error_rethrow(Error *error) {
    longjmp(*error->handler, 1);
}

lk_status error_set_out_of_memory(Error *error, int64_t bytes, const char *purpose) {
    enum { MIB = 1 << 20 };
    char size[32];
    if (bytes < MIB)
        snprintf(size, sizeof size, "%d bytes", (int)bytes);
    else
        snprintf(size, sizeof size, "%.1f MiB", (double)bytes / MIB);
    return error_set(error, LK_ERROR_MEMORY, NOWHERE, "out of memory: %s more were wanted for %s",
                     bytes ? size : "a few bytes", purpose);
}

void throw_out_of_memory(Error *error, int64_t bytes, const char *purpose) {
    error_set_out_of_memory(error, bytes, purpose);
    error_rethrow(error);
}

void *error_need_for(Error *error, void *block, const char *purpose) {
    if (!block)
        throw_out_of_memory(error, (int64_t)memory_refused_bytes(), purpose);
    return block;
}

void *error_need(Error *error, void *block) {
    return error_need_for(error, block, OWN_RECORDS);
}

void throw_over_limit(Error *error, int64_t needed, int64_t limit, const char *purpose) {
    error_throw(error, LK_ERROR_MEMORY, NOWHERE,
                "the plan needs at least %.1f MiB, with the memory for %s, but the engine's memory "
                "limit is %.1f MiB",
                (double)needed / (1 << 20), purpose, (double)limit / (1 << 20));
}
