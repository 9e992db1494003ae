/* What the disk cache saves, and how compiling and tracing grow with size. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "bench/server/measure.h"

enum { LINES = 70, TRACE_STEPS = 10000, FACTOR = 10 }; /* LINES is about the largest example's */

#define STENCIL "(u: f32[h, w] clamp) -> f32 over (y: h, x: w) {\n"
#define PLAN_HEAD "plan main() -> total {\n    var u = zeros(f32, 20, 40);\n"
#define PLAN_TAIL "    let total = sum(u);\n}\n"

typedef void Writer(Text *text, int lines);

static void write_many_kernels(Text *text, int lines) {
    int kernels = lines / 8;
    for (int i = 0; i < kernels; i++)
        text_add(text,
                 "kernel k%d" STENCIL "    let c = u[y, x];\n"
                 "    if y == 0 || x == 0 { return c + %d; }\n"
                 "    let across = u[y, x - 1] + u[y, x + 1];\n"
                 "    let down = u[y - 1, x] + u[y + 1, x];\n"
                 "    return c + 0.2 * (across + down - 4 * c);\n}\n",
                 i, i + 1);
    text_add(text, PLAN_HEAD);
    for (int i = 0; i < kernels; i++)
        text_add(text, "    u = k%d(u);\n", i);
    text_add(text, PLAN_TAIL);
}

static void write_long_kernel(Text *text, int lines) {
    text_add(text, "kernel k" STENCIL "    var s = u[y, x];\n");
    for (int i = 0; i < lines; i++)
        text_add(text, "    s = s * 0.5 + u[y + %d, x + %d] + %d;\n", i % 3 - 1, i % 5 - 2, i);
    text_add(text, "    return s;\n}\n" PLAN_HEAD "    u = k(u);\n" PLAN_TAIL);
}

static void write_branches(Text *text, int lines) {
    text_add(text, "kernel k" STENCIL "    var s = u[y, x] + f32(x);\n");
    for (int i = 0; i < lines / 4; i++)
        text_add(text,
                 "    if s > %d {\n        while s > 2 { s = s / 2; }\n"
                 "    } else { s += u[y, x + %d] + 1; }\n    if s == -%d { return 0; }\n",
                 i % 7 + 2, i % 3 - 1, i + 1);
    text_add(text, "    return s;\n}\n" PLAN_HEAD "    u = k(u);\n" PLAN_TAIL);
}

static void write_wide_stencil(Text *text, int lines) {
    text_add(text, "kernel k" STENCIL "    var s = 1.0;\n");
    for (int i = 0; i < lines; i++)
        text_add(text, "    s += %d.5 * u[y + %d, x + %d];\n", i, i / 27 - 13, i % 27 - 13);
    text_add(text, "    return s;\n}\n" PLAN_HEAD "    u = k(u);\n" PLAN_TAIL);
}

static void write_long_plan(Text *text, int lines) {
    text_add(text, "kernel k" STENCIL "    return u[y, x - 1] + 1;\n}\n" PLAN_HEAD);
    text_add(text, "    let u0 = u;\n");
    for (int i = 0; i < lines; i++)
        text_add(text, "    let u%d = k(u%d);\n", i + 1, i);
    text_add(text, "    u = u%d;\n" PLAN_TAIL, lines);
}

static const char *source_of(Arena *arena, Writer *write, int lines) {
    Text text = {.arena = arena};
    write(&text, lines);
    return text_string(&text);
}

/* From source to the first result, on arrays so small that running takes no time. */
static double first_result_ms(const char *source) {
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        double start = clock_seconds();
        lk_run *run = prepare(source, (lk_engine_options){0});
        check(lk_run_execute(run));
        samples[i] = (clock_seconds() - start) * 1e3;
        require(total_of(run) > 0, "the result is wrong");
        lk_run_free(run);
    }
    return median(samples);
}

static lk_program *trace_steps(lk_engine *engine, lk_program *kernels, int steps, bool repeats) {
    lk_trace *trace = NULL;
    lk_handle arguments[2];
    check(lk_trace_create(engine, "traced", &trace));
    check(lk_trace_constant(trace, &(lk_view){LK_F32, 1, {1}, &(float){0}}, &arguments[0]));
    uint64_t chance = 1;
    for (int step = 0; step < steps; step++) {
        chance = chance * 6364136223846793005U + 1;
        lk_plan *kernel = lk_program_plan_at(kernels, repeats ? 0 : (int)(chance >> 63));
        float added = (float)(step % 2);
        check(lk_trace_constant(trace, &(lk_view){LK_F32, .data = &added}, &arguments[1]));
        check(lk_trace_call(trace, kernel, arguments, 2, arguments, 1));
    }
    lk_program *program = NULL;
    check(lk_trace_result(trace, "total", arguments[0]));
    check(lk_trace_finish(trace, &program));
    lk_trace_free(trace);
    return program;
}

static double traced_result_ms(int steps, bool repeats) {
    static const char source[] =
        "kernel add(u: f32[n], v: f32) -> f32 over (i: n) { return u[i] + v; }\n"
        "kernel turn(u: f32[n] wrap, v: f32) -> f32 over (i: n) { return u[i + 1] + v; }";
    double samples[SAMPLES];
    lk_engine *engine = NULL;
    lk_program *kernels = NULL;
    check(lk_engine_create(&(lk_engine_options){sizeof(lk_engine_options), .compile_first = true},
                           &engine));
    check(lk_compile(engine, source, sizeof source - 1, NULL, &kernels));
    for (int i = 0; i < SAMPLES; i++) {
        double start = clock_seconds();
        lk_program *program = trace_steps(engine, kernels, steps, repeats);
        lk_run *run = NULL;
        check(lk_run_create(lk_program_plan_at(program, 0), NULL, &run));
        check(lk_run_execute(run));
        samples[i] = (clock_seconds() - start) * 1e3;
        require(total_of(run) * 2 == (float)steps, "the trace's result is wrong");
        lk_run_free(run);
        lk_program_free(program);
    }
    lk_program_free(kernels);
    lk_engine_free(engine);
    return median(samples);
}

static void print_growth(const char *name, double small, double large) {
    printf("| %s | %.1f ms | %.1f ms | %.1f× |\n", name, small, large, large / small);
    (void)fflush(stdout);
}

static void empty_folder(const char *folder) {
    glob_t files = {0};
    char pattern[64];
    (void)snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
}

static double compile_ms(const char *source, const char *folder, float *total) {
    lk_run *run = prepare(source, (lk_engine_options){.cache_path = folder});
    check(lk_run_execute(run));
    double milliseconds = report_of(run).compile_ms;
    *total = total_of(run);
    lk_run_free(run);
    return milliseconds;
}

static void print_cache_saving(const char *source) {
    char folder[] = P_tmpdir "/lockstep-XXXXXX";
    require(mkdtemp(folder), "cannot make a folder for the cache");
    double cold[SAMPLES];
    double warm[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        float totals[2];
        cold[i] = compile_ms(source, folder, &totals[0]);
        warm[i] = compile_ms(source, folder, &totals[1]);
        require(totals[0] == totals[1], "the cached code gives another result");
        empty_folder(folder);
    }
    rmdir(folder);
    printf("A stencil and a sum compile in %.1f ms, and load from the disk cache in %.2f ms: "
           "%.3f of it.\n\n",
           median(cold), median(warm), median(warm) / median(cold));
}

void bench_compiling(void) {
    static const struct {
        const char *name;
        Writer *write;
    } shapes[] = {{"many kernels", write_many_kernels},
                  {"one long kernel", write_long_kernel},
                  {"one kernel of branches and loops", write_branches},
                  {"one wide stencil", write_wide_stencil},
                  {"one long plan", write_long_plan}};
    Error error = {0};
    Arena arena = {.error = &error};
    print_cache_saving(source_of(&arena, write_many_kernels, 8));
    printf("| source to first result | %d lines | %d lines | growth |\n|---|---|---|---|\n", LINES,
           LINES * FACTOR);
    for (int i = 0; i < COUNT_OF(shapes); i++)
        print_growth(shapes[i].name, first_result_ms(source_of(&arena, shapes[i].write, LINES)),
                     first_result_ms(source_of(&arena, shapes[i].write, LINES * FACTOR)));
    printf("\n| trace to first result | %d steps | %d steps | growth |\n|---|---|---|---|\n",
           TRACE_STEPS, TRACE_STEPS * FACTOR);
    for (int repeats = 1; repeats >= 0; repeats--)
        print_growth(repeats ? "steps that repeat" : "steps in no order",
                     traced_result_ms(TRACE_STEPS, repeats),
                     traced_result_ms(TRACE_STEPS * FACTOR, repeats));
    arena_free(&arena);
}
