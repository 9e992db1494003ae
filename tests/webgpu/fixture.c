#include "tests/webgpu/fixture.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 8 };

const char COUNTING[] = "kernel up(u: i32[n] wrap) -> i32 over (i: n) { return u[i + 1] + 1; }\n"
                        "plan count(n: i32, steps: i32) -> (u, total) {\n"
                        "    var u = zeros(i32, n);\n"
                        "    for t in 0..steps { u = up(u); }\n"
                        "    let total = sum(u);\n"
                        "}";

static lk_engine *engine;
static lk_run *runs[MOST_RUNS];
static int run_count;

static void assert_ok(lk_status status) {
    if (status != LK_OK)
        fail_msg("%s", lk_last_error());
}

void free_runs(void) {
    while (run_count)
        lk_run_free(runs[--run_count]);
}

int close_engine(void **state) {
    (void)state;
    free_runs();
    lk_engine_free(engine);
    engine = NULL;
    return 0;
}

lk_engine *fresh_engine(const lk_engine_options *options) {
    close_engine(NULL);
    lk_engine_options chosen = options ? *options : (lk_engine_options){0};
    chosen.size = sizeof chosen;
    chosen.no_cache = true;
    assert_ok(lk_engine_create(&chosen, &engine));
    return engine;
}

lk_run *new_run(const char *source, lk_run_options options) {
    lk_program *program = NULL;
    lk_plan *plan = NULL;
    options.size = sizeof options;
    assert_true(run_count < MOST_RUNS);
    assert_ok(
        lk_compile(engine ? engine : fresh_engine(NULL), source, strlen(source), NULL, &program));
    for (int i = 0; lk_program_plan_at(program, i); i++)
        plan = lk_program_plan_at(program, i);
    assert_ok(lk_run_create(plan, &options, &runs[run_count]));
    lk_program_free(program);
    return runs[run_count++];
}

lk_run *new_gpu_run(const char *source) {
    return new_run(source, (lk_run_options){.backend = LK_BACKEND_WEBGPU});
}

lk_run *new_counting_run(lk_run_options options, int n, int steps) {
    lk_run *run = new_run(COUNTING, options);
    set_number(run, "n", n);
    set_number(run, "steps", steps);
    return run;
}

void set_number(lk_run *run, const char *name, double value) {
    assert_ok(lk_run_set_number(run, name, value));
}

void assert_runs(lk_run *run) {
    assert_ok(lk_run_execute(run));
}

void assert_holds(const char *text, const char *phrase) {
    if (!text || !strstr(text, phrase))
        fail_msg("expected \"%s\" in: %s", phrase, text ? text : "nothing");
}

void assert_fails(lk_run *run, lk_status status, const char *phrase) {
    lk_status actual = lk_run_execute(run);
    assert_holds(actual ? lk_last_error() : "success", phrase);
    assert_int_equal(actual, status);
}

int32_t whole_result(lk_run *run, const char *name) {
    lk_view view;
    assert_ok(lk_run_result(run, name, &view));
    assert_int_equal(view.type, LK_I32);
    return *(const int32_t *)view.data;
}

lk_report report_of(lk_run *run) {
    lk_report report = {.size = sizeof report};
    assert_ok(lk_run_report(run, &report));
    return report;
}

int scheduled(lk_run *run, const char *label) {
    const char *schedule = report_of(run).schedule, *found = strstr(schedule, label);
    assert_holds(schedule, label);
    return found ? (int)strtol(found + strlen(label), NULL, 10) : 0;
}
