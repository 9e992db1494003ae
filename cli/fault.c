/* The command's one fault, and its printing. */
#include "cli/fault.h"

#include <cJSON.h>
#include <errno.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static Fault fault;
static cJSON *partials;
static bool is_silent;

Fault *fault_state(void) {
    return &fault;
}

void fault_record(int status, const char *format, ...) {
    if (fault.status)
        return;
    fault.status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.message, sizeof fault.message, format, arguments);
    va_end(arguments);
}

void fault_record_system(const char *verb, const char *path) {
    fault_record(EXIT_FAULT, "cannot %s %s: %s", verb, path, strerror(errno));
}

bool succeeded(lk_status status) {
    if (status != LK_OK && !fault.status) {
        const char *cause = lk_last_error_cause(&fault.line, &fault.column);
        fault_record(status == LK_ERROR_USAGE ? EXIT_USAGE : EXIT_FAULT, "%s",
                     fault.line ? lk_last_error() : cause);
    }
    return status == LK_OK;
}

int fault_status(void) {
    return fault.status;
}

const char *fault_message(void) {
    return fault.message;
}

/* Paths and source lines need not be the UTF-8 that JSON is. */
static void add_text(cJSON *object, const char *key, const char *bytes) {
    char text[sizeof fault.message] = "";
    char *from = (char *)bytes, *to = text;
    size_t left = strlen(from), room = sizeof text - 1;
    iconv_t filter = iconv_open("UTF-8//IGNORE", "UTF-8");
    iconv(filter, &from, &left, &to, &room);
    iconv_close(filter);
    cJSON_AddStringToObject(object, key, text);
}

void fault_add_partial(const char *result, int64_t items, const char *path) {
    cJSON *partial = cJSON_CreateObject();
    add_text(partial, "result", result);
    cJSON_AddNumberToObject(partial, "items", (double)items);
    add_text(partial, "path", path);
    partials = partials ? partials : cJSON_CreateArray();
    if (!cJSON_AddItemToArray(partials, partial))
        cJSON_Delete(partial);
}

static void print_partials(void) {
    for (const cJSON *partial = partials ? partials->child : NULL; partial;
         partial = partial->next) {
        double items = cJSON_GetNumberValue(cJSON_GetObjectItem(partial, "items"));
        note("kept the first %.0f item%s of %s in %s", items, items == 1 ? "" : "s",
             cJSON_GetStringValue(cJSON_GetObjectItem(partial, "result")),
             cJSON_GetStringValue(cJSON_GetObjectItem(partial, "path")));
    }
}

static void print_json(void) {
    cJSON *object = cJSON_CreateObject();
    add_text(object, "error", fault.message);
    if (partials)
        cJSON_AddItemReferenceToObject(object, "partial", partials);
    if (fault.line) {
        cJSON_AddNumberToObject(object, "line", fault.line);
        cJSON_AddNumberToObject(object, "column", fault.column);
    }
    char *printed = cJSON_Print(object);
    puts(printed ? printed : "{}");
    cJSON_free(printed);
    cJSON_Delete(object);
}

void fault_print(bool json) {
    const char *program = program_invocation_short_name;
    if (fault.line)
        fprintf(stderr, "%s\n", fault.message);
    else
        fprintf(stderr, "%s: error: %s\n", program, fault.message);
    if (fault.status == EXIT_USAGE)
        fprintf(stderr, "See '%s --help'.\n", program);
    print_partials();
    if (json)
        print_json();
}

void notes_silence(void) {
    is_silent = true;
}

void note(const char *format, ...) {
    if (is_silent)
        return;
    fprintf(stderr, "%s: note: ", program_invocation_short_name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}
