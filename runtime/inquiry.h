/* What the diagnostics share: a CPU backend of their own, with a ledger of the steps through it. */
#pragma once

#include "diagnose/json.h"
#include "diagnose/ledger.h"
#include "diagnose/tap.h"
#include "runtime/findings.h"
#include "runtime/run.h"

typedef struct Inquiry {
    Tap tap;
    lk_run *run;
    Arena arena, scratch;
    Ledger ledger;
    Json json; /* an empty object, for the report */
} Inquiry;

/* Checks the arguments of a public call, and reports its own failure. */
lk_status inquiry_check(const lk_run *run, const char *command, bool needs_data,
                        lk_findings **findings);

/* Starts one that is all zeros, which must be closed even if this throws. Its tap fills the ledger.
 */
void inquiry_open(Inquiry *inquiry, lk_run *run);
/* Gives it a new backend, whose tap does nothing. */
void inquiry_renew_backend(Inquiry *inquiry);
void inquiry_close(Inquiry *inquiry);

/* Calls `body`, which throws to the run's error, and reports its failure. */
lk_status inquiry_try(lk_run *run, void (*body)(void *context), void *context);

void inquiry_enter(Tap *tap, const Graph *graph);

static inline bool rewrites_are_on(const lk_run *run) {
    return !(run->options.disabled & LK_REWRITES);
}

/* explain.c: prints the first graphs that a run would have on the CPU. Throws. */
void list_graphs(lk_run *run, Text *text);
