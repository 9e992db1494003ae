/* Holds what the instrumented builds count, and enters it in the kernels' accounts. */
#pragma once

#include "diagnose/costs.h"

/* A kernel that runs for an account: its own, or one of its rewrite's. */
typedef struct Counted {
    const Function *kernel;
    Account *account;
    Analysis analysis;
    NodeCounts *counts; /* a row for each worker */
    int row;
    bool makes_results; /* and not a rewrite's tables */
} Counted;

typedef struct RunCounts {
    PlanCosts *costs;
    LIST(Counted) kernels;
    struct Tally **tallies; /* by worker */
} RunCounts;

/* Makes room for the steps of a batch, before it runs. */
void run_counts_prepare(RunCounts *run_counts, StepList steps);
/* A CpuCounter, whose context is the run_counts. */
NodeCounts *run_counts_row(void *run_counts, int worker, const Function *kernel);
void run_counts_close(const RunCounts *run_counts);
