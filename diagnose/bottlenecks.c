#include "diagnose/bottlenecks.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "diagnose/forecast.h"
#include "diagnose/sweeps.h"
#include "diagnose/wording.h"

static const double NOTABLE_SHARE = 0.1; /* of the time */
static const double FEW_LANES = 0.75;    /* filled; above that, a row's end counts as an edge */
static const double MOST_SAVED = 0.85;   /* of a kernel's time, by a change that keeps its work */
static const double SLIGHT_CYCLES = 200;
enum {
    MOST_LISTED = 4,
    FEWEST_WAITS = 4 /* a loop that goes on to speculate waits in its first rounds too */
};

static bool is_same(const Bottleneck *a, const Bottleneck *b) {
    return a->kind == b->kind && a->place.source == b->place.source &&
           a->place.offset == b->place.offset;
}

/* Returns the entry if its words are still to be written. */
static Bottleneck *add(Arena *arena, BottleneckList *list, Bottleneck more) {
    int at = 0;
    while (at < list->count && !is_same(&list->items[at], &more))
        at++;
    if (at == list->count)
        PUSH(arena, *list, (Bottleneck){more.kind, .place = more.place});
    Bottleneck *entry = &list->items[at];
    entry->seconds += more.seconds * more.count;
    entry->count += more.count;
    if (entry->account && more.seconds <= entry->costliest)
        return NULL;
    more.costliest = more.seconds;
    more.seconds = entry->seconds;
    more.count = entry->count;
    *entry = more;
    return entry;
}

/* ---- Lanes and masks ---- */

static void word_sweep(Bottleneck *entry, const Account *account) {
    entry->words = sweep_is_serial(account)
                       ? "is a sweep whose cells run one at a time, on one thread"
                       : "is a sweep along diagonals, whose ends leave lanes empty";
    entry->change = "Sweep a batch of problems at once, along an axis that has no order";
}

static void add_kernel(Bottlenecks *state, const Step *step, const StepForecast *forecast,
                       int times) {
    Arena *arena = state->costs->arena;
    const Account *account = forecast->account;
    const Layout *layout = &forecast->compiled->layout;
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    double filled = forecast->call.filled, unmasked = forecast->call.unmasked;
    double lost = forecast->call.cycles - forecast->call.ideal;
    int last = kernel->rank - 1, worst = forecast->call.worst_axis;
    bool is_short = filled < FEW_LANES;
    if (step->is_added || account->is_rewritten || account->is_part_of_built_in ||
        lost < SLIGHT_CYCLES || (!is_short && unmasked == 1))
        return;

    Place edge = forecast->compiled->edges[worst];
    Bottleneck *entry =
        add(arena, &state->found,
            (Bottleneck){is_short ? EMPTY_LANES : MASKED_CELLS,
                         is_short || !edge.source ? account->place : edge, account,
                         .seconds = lost / forecast->threads / CYCLES_PER_SECOND, .count = times});
    if (!entry)
        return;
    if (is_sweep(account) && !sweep_has_own_axis(account)) {
        word_sweep(entry, account);
        return;
    }
    entry->change =
        is_short ? "Put the longest axis last"
        : layout->interior.kernel
            ? text_format(arena, "Make the grid longer along %s, or the layers at its ends thinner",
                          kernel->index_name[worst])
            : "Split the kernel, or use a loop";
    if (is_short)
        entry->words = text_format(
            arena,
            "leaves %s of its lanes empty: its last axis, %s, has %s, and a vector has %d lanes",
            say_percent(arena, 1 - filled), kernel->index_name[last],
            say_count(arena, (double)binding->domain.high[last], "cell"), layout->lanes);
    else if (layout->interior.kernel)
        entry->words = text_format(
            arena,
            "runs %s of its cells in slower, masked code, because they are near an edge or a test "
            "of their index. Most is lost along %s, which has %s",
            say_percent(arena, 1 - unmasked), kernel->index_name[worst],
            say_count(arena, (double)binding->domain.high[worst], "cell"));
    else
        entry->words = "is so large that all of its cells run in slower, masked code";
}

/* ---- Groups ---- */

/* What a group makes for later steps goes out to memory, and is read back. */
static Bottleneck end_of(Bottlenecks *state, const Graph *graph, const Group *group,
                         const Account *account, double threads) {
    double stored = 0, read = 0;
    for (int index = group->first; index < group->end; index++) {
        const Step *step = &graph->steps.items[index];
        double inputs = 0;
        for (int slot = 0; slot < step->count; slot++) {
            const Value *value = step->values[slot];
            if (slot < step->input_count)
                inputs += (double)value_bytes(value);
            else if (value->holders || value->last_step >= group->end)
                stored += (double)value_bytes(value);
        }
        read = fmax(read, inputs);
    }
    return (Bottleneck){END_OF_GROUP, group->ended_by.place, account,
                        .seconds = 2 * stored *
                                   byte_cycles(&state->costs->processor, stored + read) / threads /
                                   CYCLES_PER_SECOND,
                        .count = graph->times};
}

/* The last that leaves a scalar, or else the last of all. */
static const Step *awaited_step(const Graph *graph) {
    for (int index = graph->sources.count - 1; index >= 0; index--) {
        const Step *step = &graph->sources.items[index];
        for (int slot = step->input_count; slot < step->count; slot++)
            if (step->values[slot]->rank == 0)
                return step;
    }
    return &graph->sources.items[graph->sources.count - 1];
}

static void add_group(Bottlenecks *state, const Graph *graph, const Group *group,
                      const StepForecast *forecasts) {
    Arena *arena = state->costs->arena;
    const StepForecast *heaviest = NULL;
    for (int index = group->first; index < group->end; index++) {
        const StepForecast *forecast = &forecasts[index];
        if (!forecast->compiled)
            continue;
        add_kernel(state, &graph->steps.items[index], forecast, graph->times);
        heaviest = !heaviest || forecast->call.cycles > heaviest->call.cycles ? forecast : heaviest;
    }
    if (group->is_joined || !heaviest || heaviest->account->is_rewritten)
        return;
    if (is_sweep(heaviest->account) || heaviest->account->is_part_of_built_in)
        return; /* whose steps the user cannot arrange */
    Bottleneck end = end_of(state, graph, group, heaviest->account, heaviest->threads);
    if (group->end == graph->steps.count) {
        end.kind = WAIT;
        end.change = "Compute that value only every few steps";
        end.place = awaited_step(graph)->place;
        Bottleneck *wait =
            graph->occasion == BATCH_IS_AWAITED ? add(arena, &state->found, end) : NULL;
        if (wait)
            wait->words = "cannot share tiles with later steps, so its arrays leave the cache: the "
                          "plan waits for a value from this line";
        return;
    }
    Obstacle obstacle = group->ended_by;
    const Binding *last = graph->steps.items[group->end - 1].binding,
                  *next = graph->steps.items[group->end].binding;
    if (last && next && !kernel_scatters(last->kernel) && !kernel_scatters(next->kernel))
        end.change = "Give the kernels one domain, and read only near each cell's own index";
    Bottleneck *entry = add(arena, &state->found, end);
    if (entry)
        entry->words = text_format(
            arena,
            "cannot share tiles with the later call of '%s', so its arrays leave the cache: %s%s",
            step_name(&graph->steps.items[group->end]), obstacle.reason,
            obstacle.name ? text_format(arena, " '%s'", obstacle.name) : "");
}

void bottlenecks_add_graph(Bottlenecks *state, const Graph *graph, const StepSchedule *schedules) {
    const StepForecast *forecasts = forecast_graph(state->costs, graph, schedules);
    FOR_EACH (group, graph->groups)
        add_group(state, graph, group, forecasts);
}

/* ---- Reports ---- */

static int by_falling_cost(const void *a, const void *b) {
    double first = ((const Bottleneck *)a)->seconds, second = ((const Bottleneck *)b)->seconds;
    return (first < second) - (first > second);
}

/* Where a kernel was timed, the model says only how that time divides. */
static void weigh(Bottleneck *bottleneck, double total) {
    const Account *account = bottleneck->account;
    if (account->measures.seconds > 0)
        bottleneck->seconds *= ratio_of(account->measures.seconds,
                                        account->forecast.times.all +
                                            seconds_for_misses(account, account->measures.misses));
    bool is_shared = bottleneck->kind == END_OF_GROUP || bottleneck->kind == WAIT ||
                     account->compiled->binding->kernel != account->kernel;
    if (!bottleneck->changes_work)
        bottleneck->seconds =
            fmin(bottleneck->seconds, MOST_SAVED * (is_shared ? total : seconds_of(account)));
    bottleneck->gain = gain_of(total, bottleneck->seconds);
}

BottleneckList worst_bottlenecks(const Bottlenecks *state) {
    Arena *arena = state->costs->arena;
    BottleneckList all = {0}, worst = {0};
    double total = total_seconds(state->costs), lost = 0, waits = 0;
    FOR_EACH (each, state->found)
        waits += each->kind == WAIT ? each->count : 0;
    FOR_EACH (each, state->found)
        if ((each->kind != WAIT || waits >= FEWEST_WAITS) && each->account->compiled)
            PUSH(arena, all, *each);
    FOR_EACH (account, state->costs->accounts)
        add_causes(arena, &all, *account);
    FOR_EACH (each, all) {
        weigh(each, total);
        lost += each->seconds;
    }
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, by_falling_cost);
    /* Many slight ones can add up, and then the worst of them stands for all. */
    FOR_EACH (each, all)
        if (worst.count < MOST_LISTED && (each->seconds >= NOTABLE_SHARE * total ||
                                          (!worst.count && lost >= 3 * NOTABLE_SHARE * total)))
            PUSH(arena, worst, *each);
    return worst;
}

const char *bottleneck_sentence(Arena *arena, const Bottleneck *bottleneck) {
    return text_format(arena, "'%s' (%s) %s.", bottleneck->account->name,
                       say_place(arena, bottleneck->place), bottleneck->words);
}

static const char *advice_sentence(Arena *arena, const Bottleneck *bottleneck) {
    return bottleneck->change ? text_format(arena, "%s. The plan would then run %s.",
                                            bottleneck->change, say_gain(arena, bottleneck->gain))
                              : NULL;
}

void add_bottlenecks(Text *text, Json json, BottleneckList list, const Bottleneck *told) {
    static const char *const names[] = {"empty-lanes", "masked-cells", "gathers", "end-of-group",
                                        "wait",        "ragged-rows",  "rereads", "merging"};
    Json array = json_array(json, "bottlenecks");
    const char *heading = "\nThese hold it back too:\n";
    if (told && told->change) {
        text_add(text, "\n");
        add_paragraph(text, 0, advice_sentence(text->arena, told));
    }
    FOR_EACH (each, list) {
        const char *sentence = bottleneck_sentence(text->arena, each);
        const char *advice = advice_sentence(text->arena, each);
        Json object = json_object(array, NULL);
        json_string(object, "kind", names[each->kind]);
        json_string(object, "kernel", each->account->name);
        json_number(object, "line", line_of(each->place));
        json_string(object, "finding", sentence);
        json_number(object, "cost_ms", 1e3 * each->seconds);
        json_string(object, "advice", advice);
        json_number(object, "predicted_gain", advice ? each->gain : NAN);
        if (each == told)
            continue;
        text_add(text, "%s", heading);
        add_paragraph(text, 2, sentence);
        if (advice)
            add_paragraph(text, 4, advice);
        heading = "";
    }
}
