/* Prints the cases of a conformance test, each as a line of JSON with what the interpreter makes of
 * it in strict math. replay.mjs runs them on an exported module. */
#include <cJSON.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "tests/support/cases.h"
#include "tests/support/files.h"
#include "tests/support/outcome.h"
#include "tests/support/views.h"

typedef struct Printer {
    Arena arena;
    const char *path;
    lk_engine *engine;
    lk_program *program;
} Printer;

static void add_views(Arena *arena, cJSON *line, const char *title, NamedViews views) {
    cJSON *all = cJSON_AddObjectToObject(line, title);
    FOR_EACH (named, views) {
        cJSON *own = cJSON_AddObjectToObject(all, named->name);
        cJSON_AddStringToObject(own, "type", lk_type_name(named->view.type));
        cJSON *shape = cJSON_AddArrayToObject(own, "shape");
        for (int axis = 0; axis < named->view.rank; axis++)
            cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)named->view.shape[axis]));
        Text hex = {.arena = arena};
        for (size_t i = 0; i < view_bytes(&named->view); i++)
            text_add(&hex, "%02x", ((const unsigned char *)named->view.data)[i]);
        cJSON_AddStringToObject(own, "hex", text_string(&hex));
    }
}

static void print_case(Arena *arena, const Case *test, lk_plan *plan) {
    NamedViews arguments = {0};
    FOR_EACH (binding, test->arguments) {
        lk_type type = parameter_type(plan, binding->name);
        PUSH(arena, arguments,
             (Named){binding->name, literal_view(arena, &binding->literal, type, binding->name)});
    }
    Outcome outcome = outcome_of(arena, plan, &arguments, &REFERENCE_CONFIGURATION, NULL);
    cJSON *line = cJSON_CreateObject();
    cJSON_AddNumberToObject(line, "line", place_position(test->place).line);
    cJSON_AddStringToObject(line, "plan", test->plan);
    cJSON_AddStringToObject(line, "status", lk_status_name(outcome.status));
    cJSON_AddStringToObject(line, "message", outcome.status ? outcome.message : "");
    add_views(arena, line, "values", arguments);
    add_views(arena, line, "results", outcome.results);
    char *text = cJSON_PrintUnformatted(line);
    puts(text);
    cJSON_free(text);
    cJSON_Delete(line);
}

static void print_cases(void *context) {
    Printer *printer = context;
    Arena *arena = &printer->arena;
    Source source = file_read(arena, printer->path);
    lk_compile_options options = {sizeof options, source.name, LK_MATH_STRICT,
                                  .read_imports = true};
    if (lk_engine_create(NULL, &printer->engine) ||
        lk_compile(printer->engine, source.text, strlen(source.text), &options, &printer->program))
        error_throw(arena->error, LK_ERROR_COMPILE, NOWHERE, "%s", lk_last_error());
    Cases cases = cases_read(arena, &source);
    FOR_EACH (test, cases) {
        lk_plan *plan = NULL;
        if (!test->defines.count && !lk_program_plan(printer->program, test->plan, &plan))
            print_case(arena, test, plan);
    }
}

int main(int count, char **words) {
    Error error = {0};
    Printer printer = {{.error = &error}, .path = count > 1 ? words[1] : ""};
    lk_status status = error_try(&error, print_cases, &printer);
    if (status)
        fprintf(stderr, "%s\n", error.message);
    lk_program_free(printer.program);
    lk_engine_free(printer.engine);
    arena_free(&printer.arena);
    return status != LK_OK;
}
