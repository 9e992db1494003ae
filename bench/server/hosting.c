/* What a host that generates source sees: its first calls, its compiling, and its own arrays. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "bench/server/measure.h"

static void print_ratio(const char *name, const char *unit, double ours[SAMPLES], const char *other,
                        double theirs[SAMPLES]) {
    printf("| %s | %.3g %s | %s | %.3g %s | %.3g |\n", name, median(ours), unit, other,
           median(theirs), unit, median(ours) / median(theirs));
    (void)fflush(stdout);
}

static lk_engine *new_engine(int threads, bool compile_first) {
    lk_engine *engine = NULL;
    lk_engine_options options = {sizeof options, threads, .no_cache = true,
                                 .compile_first = compile_first};
    check(lk_engine_create(&options, &engine));
    return engine;
}

static lk_run *new_run(lk_engine *engine, const char *source, lk_backend backend) {
    lk_program *program = NULL;
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    check(lk_compile(engine, source, strlen(source), NULL, &program));
    check(lk_program_plan(program, NULL, &plan));
    check(lk_run_create(plan, &(lk_run_options){sizeof(lk_run_options), .backend = backend}, &run));
    lk_program_free(program);
    return run;
}

static double seconds_of(lk_run *run) {
    double start = clock_seconds();
    check(lk_run_execute(run));
    return clock_seconds() - start;
}

/* ---- First calls ---- */

static double first_call(lk_engine *engine, lk_backend backend, int name, int constant) {
    enum { CELLS = 64 };
    float a[CELLS];
    char source[256];
    for (int i = 0; i < CELLS; i++)
        a[i] = (float)i;
    (void)snprintf(source, sizeof source,
                   "kernel t%d(a: f32[n]) -> f32 over (i: n) { return a[i] * a[i] + %d; }"
                   "plan main(a: f32[n]) -> b { let b = t%d(a); }",
                   name, constant, name);
    lk_run *run = new_run(engine, source, backend);
    lk_view b;
    check(lk_run_set(run, "a", &(lk_view){LK_F32, 1, {CELLS}, a}));
    double seconds = seconds_of(run);
    check(lk_run_result(run, "b", &b));
    require(((float *)b.data)[9] == (float)(81 + constant), "a first call's result is wrong");
    lk_run_free(run);
    return seconds;
}

static void bench_first_calls(void) {
    enum { PROGRAMS = 200 };
    double ours[SAMPLES] = {0}, interpreted[SAMPLES] = {0}, renamed[SAMPLES], unseen[SAMPLES];
    lk_engine *engine = new_engine(0, false), *eager = new_engine(0, true);
    for (int i = 0; i < SAMPLES * PROGRAMS; i++) {
        ours[i / PROGRAMS] += first_call(engine, LK_BACKEND_CPU, i, i) * 1e6 / PROGRAMS;
        interpreted[i / PROGRAMS] +=
            first_call(engine, LK_BACKEND_REFERENCE, i, i) * 1e6 / PROGRAMS;
    }
    print_ratio("a new kernel's first call, on 64 cells", "µs", ours, "the interpreter",
                interpreted);
    for (int i = 0; i < SAMPLES; i++) {
        unseen[i] = first_call(eager, LK_BACKEND_CPU, 0, i + 1) * 1e6;
        first_call(eager, LK_BACKEND_CPU, 1, i + 1);
        renamed[i] = first_call(eager, LK_BACKEND_CPU, 2, i + 1) * 1e6;
    }
    print_ratio("with `compile_first`, a known kernel under a new name", "µs", renamed,
                "an unknown one", unseen);
    lk_engine_free(engine);
    lk_engine_free(eager);
}

/* ---- Many kernels ---- */

static double compile_all(const char *source, int threads, float *total) {
    lk_engine *engine = new_engine(threads, true);
    lk_run *run = new_run(engine, source, LK_BACKEND_CPU);
    double seconds = seconds_of(run);
    *total = total_of(run);
    lk_run_free(run);
    lk_engine_free(engine);
    return seconds;
}

static void bench_many_kernels(void) {
    enum { KERNELS = 50 };
    Error error = {0};
    Arena arena = {.error = &error};
    Text text = {.arena = &arena};
    for (int i = 0; i < KERNELS; i++)
        text_add(&text, "kernel k%d(u: f32[n]) -> f32 over (i: n) { return u[i] / 2 + %d; }\n", i,
                 i);
    text_add(&text, "plan main() -> total { var u = zeros(f32, 64); ");
    for (int i = 0; i < KERNELS; i++)
        text_add(&text, "u = k%d(u); ", i);
    text_add(&text, "let total = sum(u); }");
    double together[SAMPLES], in_turn[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        float totals[2];
        together[i] = compile_all(text_string(&text), 2, &totals[0]) * 1e3;
        in_turn[i] = compile_all(text_string(&text), 1, &totals[1]) * 1e3;
        require(totals[0] == totals[1], "the threads' code gives another result");
    }
    print_ratio("compiling 50 kernels on two threads", "ms", together, "one thread", in_turn);
    arena_free(&arena);
}

/* ---- The host's own arrays, on one thread ---- */

enum { SIDE = 2048, ROUNDS = 20 };

/* The blocks that are added: `lines` runs of `length` elements, which start `pitch` apart. */
typedef struct Blocks {
    const char *name;
    int lines, length, pitch, first;
    bool is_fortran;
} Blocks;

static void add_in_c(float *restrict a, const float *restrict b, Blocks blocks) {
    for (ptrdiff_t line = 0; line < blocks.lines; line++)
        for (int i = 0; i < blocks.length; i++)
            a[line * blocks.pitch + i] += b[line * blocks.pitch + i];
}

static void set_block(lk_run *run, const char *name, float *data, Blocks blocks) {
    lk_view view = {LK_F32, .rank = 2, .data = data};
    int64_t strides[2];
    view.shape[blocks.is_fortran] = blocks.lines;
    view.shape[!blocks.is_fortran] = blocks.length;
    strides[blocks.is_fortran] = blocks.pitch * (int64_t)sizeof(float);
    strides[!blocks.is_fortran] = sizeof(float);
    check(lk_run_set_strided(run, name, &view, strides));
}

static void bench_adding(lk_engine *engine, float *a, float *b, Blocks blocks) {
    lk_run *run = new_run(engine,
                          "kernel add(a: f32[h, w], b: f32[h, w]) -> f32 over (y: h, x: w) {"
                          "    return a[y, x] + b[y, x]; }"
                          "plan main(a: f32[h, w], b: f32[h, w]) -> a { a = add(a, b); }",
                          LK_BACKEND_CPU);
    memset(a, 0, sizeof(float) * SIDE * SIDE);
    set_block(run, "a", a + blocks.first, blocks);
    set_block(run, "b", b + blocks.first, blocks);
    check(lk_run_give_up(run, "a", "a"));
    seconds_of(run);
    for (int i = 0; i < SIDE * SIDE; i++) {
        int at = i - blocks.first;
        bool is_inside =
            at >= 0 && at / blocks.pitch < blocks.lines && at % blocks.pitch < blocks.length;
        require(a[i] == (is_inside ? b[i] : 0), "a += b is wrong");
    }
    double ours[SAMPLES] = {0}, plain[SAMPLES] = {0};
    for (int i = 0; i < SAMPLES * ROUNDS; i++) {
        ours[i / ROUNDS] += seconds_of(run) * 1e3 / ROUNDS;
        double start = clock_seconds();
        add_in_c(a + blocks.first, b + blocks.first, blocks);
        plain[i / ROUNDS] += (clock_seconds() - start) * 1e3 / ROUNDS;
    }
    print_ratio(blocks.name, "ms", ours, "plain C", plain);
    lk_run_free(run);
}

static double four_stores(lk_engine *engine, float *a, int side) {
    enum { CALLS = 2000 };
    lk_run *run =
        new_run(engine,
                "plan main(a: f32[h, w]) -> a {"
                "    a[0, 0] = 1; a[0, w - 1] = 2; a[h - 1, 0] = 3; a[h - 1, w - 1] = 4; }",
                LK_BACKEND_CPU);
    a[side * side - 1] = 0;
    check(lk_run_set(run, "a", &(lk_view){LK_F32, 2, {side, side}, a}));
    check(lk_run_give_up(run, "a", "a"));
    double seconds = 0;
    for (int i = 0; i < CALLS; i++)
        seconds += seconds_of(run);
    require(a[side * side - 1] == 4, "a store was lost");
    lk_run_free(run);
    return seconds / CALLS;
}

static void bench_arrays(void) {
    static const Blocks rows[] = {
        {"`a += b`, 2048²", SIDE, SIDE, SIDE, 0, false},
        {"on blocks of 1500²", 1500, 1500, SIDE, 100 * SIDE + 37, false},
        {"on padded rows of 2000", SIDE, 2000, SIDE, 0, false},
        {"in Fortran order", SIDE, SIDE, SIDE, 0, true},
        {"on blocks of 1500², in Fortran order", 1500, 1500, SIDE, 100 * SIDE + 37, true}};
    lk_engine *engine = new_engine(1, true);
    float *a = malloc(sizeof(float) * SIDE * SIDE), *b = malloc(sizeof(float) * SIDE * SIDE);
    require(a && b, "out of memory");
    for (int i = 0; i < SIDE * SIDE; i++)
        b[i] = (float)(i % 1009);
    for (int i = 0; i < COUNT_OF(rows); i++)
        bench_adding(engine, a, b, rows[i]);
    double large[SAMPLES], small[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        large[i] = four_stores(engine, a, SIDE) * 1e6;
        small[i] = four_stores(engine, a, 2) * 1e6;
    }
    print_ratio("four stores to an array of 2048²", "µs", large, "one of 2²", small);
    free(a);
    free(b);
    lk_engine_free(engine);
}

void bench_hosting(void) {
    printf("| | time | against | its time | ratio |\n|---|--:|---|--:|--:|\n");
    bench_first_calls();
    bench_many_kernels();
    bench_arrays();
}
