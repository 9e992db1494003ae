#include "diagnose/forecast.h"

#include <math.h>

#include "diagnose/locality.h"
#include "ir/idioms/rewrite.h"
#include "ir/sink.h"

static const double WALK_CYCLES = 700; /* for each step of a batch that is not repeated */
static const double RUN_CYCLES = 5000;
static const double SWEPT_TRAFFIC = 3; /* over the bytes set: they are read first, in short runs */
static const double STALLS = 1.25;     /* of a kernel's traffic with memory, over the best rate */

static double running(const PlanCosts *costs, int threads) {
    return fmax(fmin(threads, costs->processor.cores), 1);
}

/* ---- Memory ---- */

/* Of the slot's array, as far as the step's cells can reach. */
static double touched_bytes(const Step *step, int slot) {
    const Value *value = step->values[slot];
    if (!step->binding)
        return step->kind == STEP_SLICE || step->kind == STEP_SET_SLICE || step->kind >= STEP_UPDATE
                   ? (double)value_bytes(
                         step->values[step->kind == STEP_SLICE ? step->count - 1 : 1])
                   : (double)value_bytes(value);
    const Binding *binding = step->binding;
    const Array *array = binding->slots[slot].array;
    if (array->kind == ARRAY_COLLECTOR && array->collect == COLLECT_LIST)
        return (double)binding->cells * type_size(value->type);
    if (slot < step->input_count && !count_reads(binding->kernel, slot))
        return 0;
    if (array->kind == ARRAY_COLLECTOR && !array->from)
        return (double)value_bytes(value);
    Box box = binding_box(binding, slot, &binding->domain);
    double elements = fmin((double)box_cells(&box, value->rank), (double)value_elements(value));
    return fmin(elements, step_work(step)) * type_size(value->type);
}

/* The arrays that a graph starts from are those that its loop keeps coming back to. */
static double live_bytes(const Graph *graph) {
    double bytes = 0;
    for (int index = 0; index < graph->steps.count; index++) {
        const Step *step = &graph->steps.items[index];
        for (int slot = 0; slot < step->input_count; slot++) {
            const Value *value = step->values[slot];
            if (value->first_step < 0 && value->last_step == index &&
                step_slot(step, 0, value) == slot)
                bytes += (double)value_bytes(value);
        }
    }
    return bytes;
}

typedef struct Traffic {
    double passed;  /* bytes that its cells read and write */
    double outside; /* those that come from beyond its tiles, or go there */
} Traffic;

/* Its traffic with the second cache, over the bytes that it passes. A stencil's planes do not stay
 * in the first, as its rows do. A tile of small grids stays there whole. */
static double second_cache_share(const Compiled *compiled, bool is_tiled, double pace) {
    if (compiled && compiled->layout.has_whole_rows)
        return (is_tiled ? 0.5 : 2) / pace;
    return compiled && compiled->layout.general.kernel->rank > 2 ? 4 / sqrt(pace) : 2 / pace;
}

static bool is_read_earlier(const Graph *graph, int first, int index, const Value *value) {
    for (int at = index - 1; at >= first; at--)
        if (step_slot(&graph->steps.items[at], 0, value) >= 0)
            return true;
    return false;
}

static Traffic traffic_of(const Graph *graph, int index, const StepSchedule *schedule) {
    const Step *step = &graph->steps.items[index];
    Traffic traffic = {0};
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        double bytes = step_slot(step, 0, value) == slot ? touched_bytes(step, slot) : 0;
        traffic.passed += bytes;
        if (slot < step->input_count)
            traffic.outside += is_read_earlier(graph, schedule->first, index, value) ? 0 : bytes;
        else if (value->holders || value->last_step >= schedule->end ||
                 schedule->end == schedule->first + 1)
            traffic.outside += bytes;
    }
    return traffic;
}

/* ---- Collectors ---- */

/* To clear and add up a step's bins, and to go through its logs: on one thread. */
static double merging_cycles(const PlanCosts *costs, const Step *step, const StepSchedule *schedule,
                             Account *account) {
    double total = 0;
    for (int index = step->input_count; schedule->destinations && index < step->count; index++) {
        const Slot *slot = &step->binding->slots[index];
        Destination destination = schedule->destinations[index];
        if (slot->array->kind != ARRAY_COLLECTOR || !slot->array->rank ||
            slot->array->collect == COLLECT_LIST || destination == TO_RESULT)
            continue;
        double bins = (double)value_elements(step->values[index]) *
                      (destination == TO_PRIVATE_BINS ? schedule->boxes : 1);
        double bytes = bins * bin_size(slot->array);
        double cycles = destination == TO_LOG
                            ? PRICES.logged * (double)scatter_likely_emits(step->binding, slot)
                            : bins + 2 * bytes * byte_cycles(&costs->processor, bytes);
        if (account && cycles > account->forecast.costliest_merge) {
            account->forecast.costliest_merge = cycles;
            account->forecast.merged = slot->array;
            account->forecast.copies = destination == TO_LOG            ? 0
                                       : destination == TO_PRIVATE_BINS ? schedule->boxes
                                                                        : 1;
        }
        total += cycles;
    }
    return total;
}

/* ---- Steps ---- */

/* Shares a step's time among the kernels that it does. Returns the heaviest's account. */
static Account *charge(PlanCosts *costs, const Graph *graph, const Step *step,
                       const StepForecast *forecast, Times times) {
    if (step->merged[0]) {
        double work[] = {step_work(step->merged[0]), step_work(step->merged[1])};
        Account *accounts[2];
        for (int i = 0; i < 2; i++) {
            double share = work[i] / (work[0] + work[1]);
            accounts[i] = charge(costs, graph, step->merged[i], forecast,
                                 (Times){share * times.all, share * times.arithmetic,
                                         share * times.memory, share * times.merging});
        }
        return accounts[work[1] > work[0] || !accounts[0]];
    }
    const Step *source = &graph->sources.items[step->source];
    if (source->kind == STEP_ELEMENT)
        return NULL;
    Account *account = account_of(costs, source);
    Times *sum = &account->forecast.times;
    *sum = (Times){sum->all + times.all, sum->arithmetic + times.arithmetic,
                   sum->memory + times.memory, sum->merging + times.merging};
    account->forecast.threads = fmax(account->forecast.threads, forecast->threads);
    double work = source->binding ? step_work(source) * source->times : 0;
    if (forecast->compiled && !step->is_added &&
        (!account->compiled || work > account->compiled_work)) {
        account->compiled = forecast->compiled;
        account->compiled_work = work;
    }
    return account;
}

static StepForecast forecast_step(PlanCosts *costs, const Graph *graph, int index,
                                  const StepSchedule *schedule, double live) {
    const Step *step = &graph->steps.items[index];
    double pace = costs->processor.pace;
    StepForecast forecast = {.threads = running(costs, schedule->threads)};
    if (step->binding && step->binding->cells) {
        Compiled *compiled = compiled_for(costs, step->binding);
        forecast.compiled = compiled;
        forecast.call = price_call(costs, compiled, step->binding);
    } else if (step->kind == STEP_SCAN) {
        forecast.call.cycles = PRICES.running_sum * (double)value_elements(step->values[0]);
    }
    Account *own = step->binding && !step->merged[0]
                       ? account_of(costs, &graph->sources.items[step->source])
                       : NULL;
    Traffic traffic = traffic_of(graph, index, schedule);
    /* A diagonal touches far less than the box round it. */
    if (own && kernel_sweeps(step->binding->kernel)) {
        double bytes = SWEPT_TRAFFIC * ratio_of(own->work.bytes, own->work.cells) *
                       (double)step->binding->cells;
        traffic = (Traffic){fmin(traffic.passed, bytes), fmin(traffic.outside, bytes)};
    }
    double members = schedule->end - schedule->first;
    double arithmetic =
        schedule->overlap * forecast.call.cycles * (1 + 0.3 * (schedule->owners - 1));
    double near = schedule->overlap * traffic.passed * L2_BYTE_CYCLES *
                  second_cache_share(forecast.compiled, members > 1, pace);
    double kept = fmax(live, traffic.passed);
    double far = STALLS * traffic.outside * byte_cycles(&costs->processor, kept) /
                 (level_for(&costs->processor, kept) == LEVEL_MEMORY
                      ? fmax(costs->processor.memory_pace / sqrt(forecast.threads), 1)
                      : 1);
    double merging = merging_cycles(costs, step, schedule, own);
    double memory = hypot(near, far);
    double shared = step_by_step_cycles(arithmetic, memory) + merging;
    double once = pass_cycles((int)forecast.threads) / members +
                  (CALL_CYCLES + (graph->times > 1 ? 0 : WALK_CYCLES * step_sources(step))) / pace;
    double scale = graph->times / forecast.threads / CYCLES_PER_SECOND;
    forecast.account = charge(costs, graph, step, &forecast,
                              (Times){scale * (shared + once * forecast.threads),
                                      scale * arithmetic, scale * memory, scale * merging});
    return forecast;
}

const StepForecast *forecast_graph(PlanCosts *costs, const Graph *graph,
                                   const StepSchedule *schedules) {
    StepForecast *forecasts = NEW_ARRAY(graph->arena, StepForecast, graph->steps.count + 1);
    double live = live_bytes(graph);
    for (int index = 0; index < graph->steps.count; index++)
        forecasts[index] = forecast_step(costs, graph, index, &schedules[index], live);
    return forecasts;
}

/* ---- Accounts ---- */

double seconds_for(const Account *account, double cycles) {
    return cycles / account->processor->pace / fmax(account->forecast.threads, 1) /
           CYCLES_PER_SECOND;
}

double seconds_for_misses(const Account *account, double misses) {
    return misses ? seconds_for(account, misses * miss_cycles(account->processor,
                                                              &account->analysis, account->largest))
                  : 0;
}

/* A fold goes once through the terms of each line, and only an integer scan shares a line. */
static double rewritten_seconds(const Account *account) {
    const Rewrite *rewrite = account->kernel->rewrite;
    if (rewrite->kind == SEARCH_PER_SLOT)
        return PRICES.shared_search * account->forecast.times.all;
    double rounds = 0, line = (double)rewrite_line(rewrite, &account->largest->domain);
    FOR_EACH (pattern, account->analysis.patterns)
        rounds = fmax(rounds, times_run(account, pattern->load));
    bool is_shared = (double)account->largest->cells > line ||
                     (rewrite->kind == SCAN_PER_BIN && fold_commutes(rewrite->folds));
    double cycles = rewrite->kind == SCAN_PER_BIN ? PRICES.folded : 2 * PRICES.folded_alone;
    return seconds_for(account,
                       cycles * rounds / line + PRICES.folded_alone * account->work.cells) *
           rewrite->fold_count * (is_shared ? 1 : account->forecast.threads);
}

double predicted_seconds(const Account *account) {
    return account->is_rewritten
               ? rewritten_seconds(account)
               : account->forecast.times.all + seconds_for_misses(account, account->work.misses);
}

double predicted_total(const PlanCosts *costs) {
    double seconds = RUN_CYCLES / CYCLES_PER_SECOND;
    FOR_EACH (account, costs->accounts)
        seconds += predicted_seconds(*account);
    return seconds;
}

double seconds_of(const Account *account) {
    return account->measures.seconds > 0 ? account->measures.seconds : predicted_seconds(account);
}

double total_seconds(const PlanCosts *costs) {
    double seconds = RUN_CYCLES / CYCLES_PER_SECOND;
    FOR_EACH (account, costs->accounts)
        seconds += seconds_of(*account);
    return seconds;
}

double gain_of(double total, double saved) {
    return total / fmax(total - saved, RUN_CYCLES / CYCLES_PER_SECOND);
}

const Account *costliest_account(const PlanCosts *costs) {
    const Account *worst = NULL;
    FOR_EACH (account, costs->accounts)
        if (!worst || seconds_of(*account) > seconds_of(worst))
            worst = *account;
    return worst;
}
