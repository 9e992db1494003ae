/* The executions behind a profile or a comparison. Each call throws to the run's error. */
#pragma once

#include "diagnose/gpu_profile.h"
#include "diagnose/roofline.h"
#include "diagnose/run_counts.h"
#include "diagnose/timeline.h"
#include "runtime/diagnostic.h"

typedef struct Measurement {
    Diagnostic diagnostic;
    RunCounts run_counts;
    Timeline timeline;
    lk_report report; /* of the plain executions, with their median time */
    int executions;
} Measurement;

/* Executes the instrumented build, which fills the accounts, and then the usual one, which shows
 * the bottlenecks. It comes first. */
void measure_counts(Measurement *measurement);
/* Times plain executions. The run then has the results and the report of the last, and only that
 * one passes on what the plan emits. */
void measure_time(Measurement *measurement);
/* Executes with a clock on each piece of work, and leaves each kernel's share of the time as its
 * seconds. */
void measure_shares(Measurement *measurement);
/* Executes on a GPU, and times each step there. */
void measure_gpu_steps(lk_run *run, GpuProfile *profile);

/* See runtime/ceilings.c. */
Ceilings measure_ceilings(lk_run *run, const Processor *processor);
