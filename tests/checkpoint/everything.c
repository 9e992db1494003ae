#include "tests/checkpoint/everything.h"

#include <stdio.h>

enum { ROWS = 6, COLUMNS = 9 };

lk_program *everything_compile(lk_engine *engine) {
    static char source[1 << 13];
    FILE *file = fopen(SOURCE_DIR "/tests/checkpoint/everything.lk", "rb");
    if (!file)
        return NULL;
    size_t length = fread(source, 1, sizeof source, file);
    fclose(file);
    lk_program *program = NULL;
    lk_compile(engine, source, length,
               &(lk_compile_options){sizeof(lk_compile_options), .math = LK_MATH_STRICT}, &program);
    return program;
}

lk_status everything_run(lk_program *program, lk_run_options options, lk_run **run) {
    static float k[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        k[i] = (float)(i % 7) / 8;
    lk_plan *plan = NULL;
    options.size = sizeof options;
    lk_status status = lk_program_plan(program, NULL, &plan);
    status = status ? status : lk_run_create(plan, &options, run);
    return status ? status : lk_run_set(*run, "k", &(lk_view){LK_F32, 2, {ROWS, COLUMNS}, k});
}
