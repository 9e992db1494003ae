/* What the diagnostics share: a CPU backend of their own, and the costs of the steps through it. */
#pragma once

#include "diagnose/bottlenecks.h"
#include "diagnose/proxy.h"
#include "runtime/findings.h"
#include "runtime/run.h"

typedef struct Diagnostic {
    Proxy proxy;
    lk_run *run;
    Arena arena, scratch;
    PlanCosts costs;
    Bottlenecks bottlenecks;
    Json json; /* an empty object, for the report */
} Diagnostic;

/* Checks the arguments of a public call, and reports its own failure. */
lk_status diagnostic_check(const lk_run *run, const char *command, bool needs_data,
                           lk_findings **findings);

/* Starts one that is all zeros, which must be closed even if this throws. */
void diagnostic_open(Diagnostic *diagnostic, lk_run *run);
/* Gives it a new backend, whose proxy does nothing. */
void diagnostic_renew_backend(Diagnostic *diagnostic);
void diagnostic_close(Diagnostic *diagnostic);

/* Calls `body`, which throws to the run's error, and reports its failure. */
lk_status diagnostic_try(lk_run *run, void (*body)(void *context), void *context);

/* Adds a graph that has run to the accounts. */
void diagnostic_add_graph(Proxy *proxy, const Graph *graph);
/* And to the forecast and the bottlenecks, after that. */
void diagnostic_add_bottlenecks(Proxy *proxy, const Graph *graph);

static inline bool rewrites_are_on(const lk_run *run) {
    return !(run->options.disabled & LK_REWRITES);
}

/* explain.c: prints the first graphs that a run would have on the CPU. Throws. */
void list_graphs(lk_run *run, Text *text);
/* Makes the code that such a walk asks for. Reports its own failure. */
lk_status compile_by_dry_walk(lk_run *run);
