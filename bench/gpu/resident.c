/* Runs a plan on arrays that stay on the GPU, as only the C API can. A failure ends the process. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lockstep.h"

/* One for the whole process, since an array stays on the device of the engine that made it. */
static lk_engine *engine;

static void check(lk_status status) {
    if (status == LK_OK)
        return;
    fprintf(stderr, "%s\n", lk_last_error());
    exit(1);
}

/* `tile` has the last axis first. */
lk_run *resident_create(const char *source, const char *name, unsigned disabled, int depth,
                        const int tile[4]) {
    lk_run_options options = {sizeof options, LK_BACKEND_WEBGPU, .disabled = disabled,
                              .tile_depth = depth};
    memcpy(options.tile, tile, sizeof options.tile);
    lk_program *program = NULL;
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    if (!engine)
        check(lk_engine_create(NULL, &engine));
    check(lk_compile(engine, source, strlen(source), NULL, &program));
    check(lk_program_plan(program, name, &plan));
    check(lk_run_create(plan, &options, &run));
    lk_program_free(program);
    return run;
}

void resident_set_number(lk_run *run, const char *parameter, double value) {
    check(lk_run_set_number(run, parameter, value));
}

/* `copying` is the source of a kernel `copy`, whose result is its argument `a`. */
void resident_set_array(lk_run *run, const char *parameter, const char *copying, const char *type,
                        int rank, const int64_t *shape, void *data) {
    lk_view view = {.rank = rank, .data = data};
    while (strcmp(lk_type_name(view.type), type) != 0)
        view.type++;
    memcpy(view.shape, shape, rank * sizeof *shape);
    lk_run *copier = resident_create(copying, "copy", 0, 0, (int[4]){0});
    lk_array *array = NULL;
    check(lk_run_set(copier, "a", &view));
    check(lk_run_execute(copier));
    check(lk_run_result_array(copier, "result", &array));
    check(lk_run_set_array(run, parameter, array));
    lk_array_free(array);
    lk_run_free(copier);
}

void resident_execute(lk_run *run) {
    check(lk_run_execute(run));
}

void resident_read(lk_run *run, const char *result, void *to, size_t bytes) {
    lk_view view;
    check(lk_run_result(run, result, &view));
    memcpy(to, view.data, bytes);
}

void resident_free(lk_run *run) {
    lk_run_free(run);
}
