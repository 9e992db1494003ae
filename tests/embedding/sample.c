/* The sample computes in integers, so that its answer is exact. */
#include "tests/embedding/sample.h"

#include <stdio.h>
#include <string.h>

enum { HEIGHT = 23, WIDTH = 41, STEPS = 6, BINS = 8 };

static const char SAMPLE[] =
    "const SALT = 0;\n"
    "kernel stir(u: u32[h, w] wrap) -> u32 over (y: h, x: w) {\n"
    "    return u[y - 1, x] + 3 * u[y, x + 1] + SALT;\n"
    "}\n"
    "kernel survey(u: u32[h, w]) -> (bins: sum i32[8], odd: list u32) over (y: h, x: w) {\n"
    "    emit 1 to bins[i32(u[y, x] % 8)];\n"
    "    if u[y, x] % 2 == 1 { emit u[y, x] to odd; }\n"
    "}\n"
    "plan sample(u: u32[h, w], steps: i32) -> (u, bins, odd, totals) {\n"
    "    for t in 0..steps { u = stir(u); }\n"
    "    emit sum(u) to totals;\n"
    "    let (bins, odd) = survey(u);\n"
    "}\n";

typedef struct Grid {
    uint32_t cells[HEIGHT][WIDTH];
} Grid;

lk_engine *engine_with(lk_engine_options options) {
    options.size = sizeof options;
    options.no_cache = options.no_cache || !options.cache_path;
    options.compile_first = true;
    lk_engine *engine = NULL;
    return lk_engine_create(&options, &engine) == LK_OK ? engine : NULL;
}

lk_status run_of_program(lk_program *program, const lk_run_options *options, lk_run **run) {
    int last = 0;
    while (lk_program_plan_at(program, last + 1))
        last++;
    return lk_run_create(lk_program_plan_at(program, last), options, run);
}

lk_status run_from_source(lk_engine *engine, const char *source, const lk_run_options *options,
                          lk_run **run) {
    lk_program *program = NULL;
    lk_status status = lk_compile(engine, source, strlen(source), NULL, &program);
    if (!status)
        status = run_of_program(program, options, run);
    lk_program_free(program);
    return status;
}

lk_status sample_compile(lk_engine *engine, int salt, lk_program **program) {
    char define[32];
    (void)snprintf(define, sizeof define, "SALT=%d", salt);
    const lk_compile_options options = {
        .size = sizeof options, .defines = (const char *[]){define}, .define_count = 1};
    return lk_compile(engine, SAMPLE, sizeof SAMPLE - 1, &options, program);
}

static Grid stirred(const Grid *grid, int salt) {
    Grid next;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            next.cells[y][x] = grid->cells[(y + HEIGHT - 1) % HEIGHT][x] +
                               3 * grid->cells[y][(x + 1) % WIDTH] + (uint32_t)salt;
    return next;
}

static lk_status check_result(lk_run *run, const char *name, const void *words, int count) {
    lk_view view;
    lk_status status = lk_run_result(run, name, &view);
    if (status)
        return status;
    bool right = view.shape[0] * (view.rank == 2 ? view.shape[1] : 1) == count &&
                 memcmp(view.data, words, sizeof(uint32_t) * (size_t)count) == 0;
    return right ? LK_OK : LK_ERROR_INTERNAL;
}

static lk_status check_results(lk_run *run, Grid grid, int salt) {
    for (int step = 0; step < STEPS; step++)
        grid = stirred(&grid, salt);
    int32_t bins[BINS] = {0};
    uint32_t odd[HEIGHT * WIDTH];
    int odd_count = 0;
    uint32_t total = 0;
    for (int i = 0; i < HEIGHT * WIDTH; i++) {
        uint32_t value = grid.cells[i / WIDTH][i % WIDTH];
        total += value;
        bins[value % BINS]++;
        if (value % 2)
            odd[odd_count++] = value;
    }
    lk_status status = check_result(run, "u", &grid, HEIGHT * WIDTH);
    status = status ? status : check_result(run, "bins", bins, BINS);
    status = status ? status : check_result(run, "odd", odd, odd_count);
    return status ? status : check_result(run, "totals", &total, 1);
}

lk_status sample_run(lk_program *program, int salt, const lk_run_options *options) {
    Grid grid;
    for (int i = 0; i < HEIGHT * WIDTH; i++)
        grid.cells[i / WIDTH][i % WIDTH] = (uint32_t)i * 2654435761U >> 7;
    lk_run *run = NULL;
    lk_status status = run_of_program(program, options, &run);
    status = status ? status : lk_run_set(run, "u", &(lk_view){LK_U32, 2, {HEIGHT, WIDTH}, &grid});
    status = status ? status : lk_run_set_number(run, "steps", STEPS);
    status = status ? status : lk_run_execute(run);
    status = status ? status : check_results(run, grid, salt);
    lk_run_free(run);
    return status;
}

lk_status sample_round(lk_engine *engine, int salt, const lk_run_options *options) {
    lk_program *program = NULL;
    lk_status status = sample_compile(engine, salt, &program);
    status = status ? status : sample_run(program, salt, options);
    lk_program_free(program);
    return status;
}
