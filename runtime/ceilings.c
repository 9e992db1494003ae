/* Measures the machine with the plainest kernels there are, on the run's own engine and threads. */
#include <math.h>

#include "backends/cpu/store.h"
#include "base/numbers.h"
#include "runtime/measure.h"

static const char SOURCE[] =
    "kernel nudge(u: f32[n]) -> f32 over (i: n) { return u[i] + 1; }\n"
    "plan stream(n: i32, rounds: i32) -> first {\n"
    "    var u = zeros(f32, n);\n"
    "    for round in 0..rounds { u = nudge(u); }\n"
    "    let first = u[0];\n"
    "}\n"
    "kernel spin(n: i32, rounds: i32, gain: f32 = 0.5) -> f32 over (i: n) {\n"
    "    var v: f32[5];\n"
    "    for k in 0..5 { v[k] = f32(i + k); }\n"
    "    for round in 0..rounds {\n"
    "        for k in 0..5 { v[k] = (v[k] * gain + gain) * gain + gain; }\n"
    "    }\n"
    "    return v[0] + v[1] + v[2] + v[3] + v[4];\n"
    "}\n";

enum { SPIN_OPERATIONS = 20, SPIN_CELLS = 4096, SPIN_ROUNDS = 2048, TRIES = 4 };
static const int64_t STREAMED_BYTES = 128 << 20; /* by each thread in one try, at least */
static const int64_t LARGEST_ARRAY = 1 << 30;

typedef struct Probe {
    lk_program *program;
    int threads;
    lk_status status; /* the first failure */
    int lanes;
} Probe;

static double best_seconds(Probe *probe, const char *name, int64_t cells, int64_t rounds) {
    lk_run_options options = {sizeof options, .threads = probe->threads,
                              .disabled = LK_TIME_TILING | LK_FUSION};
    lk_plan *plan = NULL;
    lk_run *run = NULL;
    lk_status status = probe->status ? probe->status : lk_program_plan(probe->program, name, &plan);
    status = status ? status : lk_run_create(plan, &options, &run);
    status = status ? status : lk_run_set_number(run, "n", (double)cells);
    status = status ? status : lk_run_set_number(run, "rounds", (double)rounds);
    double best = INFINITY;
    for (int attempt = 0; !status && attempt < TRIES; attempt++) {
        lk_report report = {.size = sizeof report};
        status = lk_run_execute(run);
        status = status ? status : lk_run_report(run, &report);
        best = fmin(best, report.run_ms / 1e3);
        probe->lanes = report.lanes;
    }
    lk_run_free(run);
    probe->status = status;
    return best;
}

static double bytes_per_second(Probe *probe, int64_t bytes) {
    int64_t rounds = most(STREAMED_BYTES * probe->threads / bytes, 2);
    /* Zeroing the array writes it once. */
    return (double)bytes * (double)(2 * rounds + 1) /
           best_seconds(probe, "stream", bytes / (int64_t)sizeof(float), rounds);
}

Ceilings measure_ceilings(lk_run *run, const Processor *processor) {
    const Machine *machine = run->engine->machine;
    Probe probe = {.threads = processor->threads};
    probe.status = lk_compile(run->engine, SOURCE, sizeof SOURCE - 1, NULL, &probe.program);
    int64_t second = processor->cache[1] * processor->threads;
    int64_t third = processor->cache[2] * processor->cores;
    int64_t sizes[LEVEL_COUNT] = {second / 2, most(third / 6, 2 * second), 4 * most(third, second)};
    Ceilings ceilings = {0};
    for (CacheLevel level = 0; level < LEVEL_COUNT; level++)
        ceilings.bytes[level] = bytes_per_second(
            &probe,
            most(least(sizes[level], least(store_limit(machine->store) / 4, LARGEST_ARRAY)), 4096));
    int64_t cells = (int64_t)SPIN_CELLS * processor->threads;
    ceilings.operations = (double)cells * SPIN_ROUNDS * SPIN_OPERATIONS /
                          best_seconds(&probe, "spin", cells, SPIN_ROUNDS);
    ceilings.lanes = probe.lanes;
    lk_program_free(probe.program);
    if (probe.status)
        error_throw(&run->error, probe.status, NOWHERE, "cannot measure the machine's ceilings: %s",
                    lk_last_error_cause(NULL, NULL));
    return ceilings;
}
