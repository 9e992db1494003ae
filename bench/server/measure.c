/* Thin wrappers round the public API. */
#include "bench/server/measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void require(bool holds, const char *what) {
    if (holds)
        return;
    (void)fprintf(stderr, "bench_server: %s\n", what);
    exit(1);
}

void check(lk_status status) {
    require(status == LK_OK, lk_last_error());
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double samples[SAMPLES]) {
    qsort(samples, SAMPLES, sizeof(double), compare);
    return samples[SAMPLES / 2];
}

lk_run *prepare(const char *source, lk_engine_options options) {
    options.size = sizeof options;
    options.no_cache = !options.cache_path;
    options.compile_first = true;
    lk_engine *engine = NULL;
    lk_program *program = NULL;
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    check(lk_engine_create(&options, &engine));
    check(lk_compile(engine, source, strlen(source), NULL, &program));
    check(lk_program_plan(program, NULL, &plan));
    check(lk_run_create(plan, NULL, &run));
    lk_program_free(program);
    lk_engine_free(engine);
    return run;
}

lk_report report_of(lk_run *run) {
    lk_report report = {.size = sizeof report};
    check(lk_run_report(run, &report));
    return report;
}

float total_of(lk_run *run) {
    lk_view total;
    check(lk_run_result(run, "total", &total));
    return *(const float *)total.data;
}
