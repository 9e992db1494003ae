/* lk_run_profile() and lk_run_compare(). */
#include "diagnose/profile.h"

#include <string.h>

#include "diagnose/comparison.h"
#include "runtime/measure.h"

typedef struct Profiling {
    Measurement measurement;
    lk_run *run;
    lk_findings **findings;
} Profiling;

static void measure_plan(void *context) {
    Profiling *state = context;
    Measurement *measurement = &state->measurement;
    diagnostic_open(&measurement->diagnostic, state->run);
    measure_counts(measurement);
    measure_shares(measurement);
    measure_time(measurement);
    scale_measures(&measurement->diagnostic.costs, measurement->report.run_ms / 1e3);
}

static void profile(void *context) {
    Profiling *state = context;
    Measurement *measurement = &state->measurement;
    Diagnostic *diagnostic = &measurement->diagnostic;
    lk_run *run = state->run;
    measure_plan(state);
    Profile found = {run->plan->function->name,
                     &diagnostic->costs,
                     worst_bottlenecks(&diagnostic->bottlenecks),
                     measurement->report,
                     measurement->executions,
                     measure_ceilings(run, &diagnostic->costs.processor),
                     rewrites_are_on(run)};

    Json report = json_object(diagnostic->json, "report"),
         trace = json_object(diagnostic->json, "trace");
    Texts texts = {{write_profile(&found, report)}};
    write_trace(&measurement->timeline, trace);
    texts.of[LK_FORMAT_JSON] = json_print(report);
    texts.of[LK_FORMAT_TRACE] = json_print(trace);
    texts.of[LK_FORMAT_ROOFLINE] =
        draw_roofline(&diagnostic->arena, &found.ceilings, found.costs, found.plan);
    *state->findings = findings_new(&run->error, texts);
}

static void profile_on_gpu(void *context) {
    Profiling *state = context;
    Measurement *measurement = &state->measurement;
    Diagnostic *diagnostic = &measurement->diagnostic;
    diagnostic_open(diagnostic, state->run);
    GpuProfile found = {&diagnostic->arena, .plan = state->run->plan->function->name};
    measure_gpu_steps(state->run, &found);
    measure_time(measurement);
    found.report = measurement->report;
    found.executions = measurement->executions;
    Texts texts = {{write_gpu_profile(&found, diagnostic->json)}};
    texts.of[LK_FORMAT_JSON] = json_print(diagnostic->json);
    *state->findings = findings_new(&state->run->error, texts);
}

lk_status lk_run_profile(lk_run *run, lk_findings **findings) {
    lk_status status = diagnostic_check(run, "profile", true, findings);
    if (status)
        return status;
    Profiling state = {.run = run, .findings = findings};
    status = diagnostic_try(
        run, run->options.backend == LK_BACKEND_WEBGPU ? profile_on_gpu : profile, &state);
    diagnostic_close(&state.measurement.diagnostic);
    return status;
}

/* ---- Comparing ---- */

static int result_named(const lk_run *run, const char *name) {
    const PortList *results = &run->plan->function->results;
    FOR_EACH (port, *results)
        if (strcmp(port->name, name) == 0)
            return (int)(port - results->items);
    return -1;
}

/* Results are paired by name, or by position if the plans share no names. */
static Agreement compare_results(const Profiling *sides, Arena *arena,
                                 const ComparedPlan *compared) {
    const PortList *first = &sides[0].run->plan->function->results;
    const PortList *second = &sides[1].run->plan->function->results;
    bool by_name = false;
    FOR_EACH (port, *first)
        by_name |= result_named(sides[1].run, port->name) >= 0;
    if (!by_name && first->count != second->count)
        error_throw(arena->error, LK_ERROR_ARGUMENT, NOWHERE,
                    "'%s' and '%s' cannot be compared: no result of one has the name of a result "
                    "of the other, and they have %d and %d",
                    compared[0].plan, compared[1].plan, first->count, second->count);
    const char *plans[] = {compared[0].label, compared[1].label};
    Agreement agreement = {.has_same_bits = true};
    for (int i = 0; i < first->count; i++) {
        const char *name = first->items[i].name;
        int other = by_name ? result_named(sides[1].run, name) : i;
        lk_view views[2];
        if (other >= 0 && lk_run_result(sides[0].run, name, &views[0]) == LK_OK &&
            lk_run_result(sides[1].run, second->items[other].name, &views[1]) == LK_OK)
            check_agreement(arena, plans, name, views, &agreement);
    }
    return agreement;
}

typedef struct Verdict {
    const Profiling *sides;
    ComparedPlan compared[2];
    Agreement agreement;
} Verdict;

static void judge(void *context) {
    Verdict *verdict = context;
    verdict->agreement = compare_results(
        verdict->sides, verdict->sides->measurement.diagnostic.json.arena, verdict->compared);
}

/* Two runs of one plan differ in their values or options, so their results may differ too. */
static void conclude(void *context) {
    Profiling *sides = context;
    Json json = sides->measurement.diagnostic.json;
    Error *error = json.arena->error;
    const char *names[] = {sides[0].run->plan->function->name, sides[1].run->plan->function->name};
    bool is_one_plan = strcmp(names[0], names[1]) == 0;
    Verdict verdict = {.sides = sides};
    for (int i = 0; i < 2; i++)
        verdict.compared[i] =
            (ComparedPlan){names[i],
                           is_one_plan ? text_format(json.arena, "Run %d", i + 1)
                                       : text_format(json.arena, "'%s'", names[i]),
                           &sides[i].measurement.diagnostic.costs,
                           sides[i].measurement.report.run_ms / 1e3, rewrites_are_on(sides[i].run)};
    lk_status status = error_try(error, judge, &verdict);
    if (status && (!is_one_plan || status != LK_ERROR_RUN))
        error_rethrow(error);
    const char *difference =
        status ? text_format(json.arena, "%s", strchr(error->cause, ':') + 2) : NULL;
    Texts texts = {{write_comparison(verdict.compared, verdict.agreement, difference, json)}};
    texts.of[LK_FORMAT_JSON] = json_print(json);
    *sides->findings = findings_new(&sides->run->error, texts);
}

lk_status lk_run_compare(lk_run *first, lk_run *second, lk_findings **findings) {
    lk_status status = diagnostic_check(first, "compare", true, findings);
    status = status ? status : diagnostic_check(second, "compare", true, findings);
    if (status)
        return status;
    Profiling sides[2] = {{.run = first, .findings = findings}, {.run = second}};
    for (int i = 0; i < 2 && !status; i++)
        status = diagnostic_try(sides[i].run, measure_plan, &sides[i]);
    status = status ? status : diagnostic_try(first, conclude, sides);
    for (int i = 0; i < 2; i++)
        diagnostic_close(&sides[i].measurement.diagnostic);
    return status;
}
