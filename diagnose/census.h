/* Holds what the instrumented builds count, and enters it in the kernels' accounts. */
#pragma once

#include "diagnose/ledger.h"

/* A kernel that runs for an account: its own, or one of its rewrite's. */
typedef struct Counted {
    const Function *kernel;
    Account *account;
    Anatomy anatomy;
    NodeCounts *counts; /* a row for each worker */
    int row;
} Counted;

typedef struct Census {
    Ledger *ledger;
    LIST(Counted) kernels;
} Census;

/* Makes room for the steps of a batch, before it runs. */
void census_prepare(Census *census, StepList steps);
/* A CpuCounter, whose context is the census. */
NodeCounts *census_counts(void *census, int worker, const Function *kernel);
void census_close(const Census *census);
