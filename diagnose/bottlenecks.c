#include "diagnose/bottlenecks.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "diagnose/accesses.h"
#include "diagnose/wording.h"

static const double NOTABLE_SHARE = 0.1; /* of the time */
static const double FEW_LANES = 0.75;    /* filled; above that, a row's end counts as an edge */
static const double MASKED_SLOWDOWN = 3;
/* In cycles. */
static const double STEP = 2000, VECTOR_OPERATION = 0.5, GATHERED_LANE = 1.5;
enum {
    MOST_LISTED = 4,
    NEAR_STEP = 4,   /* in elements: up to here, a strided access is a few loads and shuffles */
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
    entry->cycles += more.cycles * more.count;
    entry->count += more.count;
    if (entry->account && more.cycles <= entry->costliest)
        return NULL;
    more.costliest = more.cycles;
    more.cycles = entry->cycles;
    more.count = entry->count;
    *entry = more;
    return entry;
}

/* ---- What was compiled ---- */

static bool has_test_at(const Origins *origins, Place place) {
    FOR_EACH (node, origins->nodes)
        if (op_is((*node)->op, COMPARES) && (*node)->place.offset == place.offset)
            return true;
    return false;
}

/* The first test of the index on this axis that the interior version does without, or else the
 * first read that may pass the ends of that axis. */
static Place edge_on(const Origins *origins, const Origins *interior, int axis) {
    const Node *read = NULL;
    FOR_EACH (each, origins->nodes) {
        const Node *node = *each;
        Sources sources = sources_of(origins, node);
        if (!node->place.source || !(sources & from_axis(axis)))
            continue;
        if (op_is(node->op, COMPARES) && !has_test_at(interior, node->place))
            return node->place;
        for (int i = 0; !read && is_read(node) && i < node->array->rank; i++)
            if (node->boundary[i] != BOUNDARY_INSIDE &&
                sources_of(origins, node->arguments[i]) & from_axis(axis))
                read = node;
    }
    return read ? read->place : NOWHERE;
}

static const Compiled *compiled_for(Bottlenecks *state, const Binding *binding) {
    Arena *arena = state->costs->arena;
    Compiled *found = NULL;
    FOR_EACH (each, state->compiled)
        found = (*each)->binding->kernel == binding->kernel ? *each : found;
    if (!found) {
        found = NEW(arena, Compiled);
        found->layout = choose_layout(arena, binding->kernel, state->costs->unit);
        if (found->layout.interior.kernel) {
            Origins general = find_origins(arena, binding->kernel);
            Origins interior = find_origins(arena, found->layout.interior.kernel);
            for (int axis = 0; axis < binding->kernel->rank; axis++)
                found->edges[axis] = edge_on(&general, &interior, axis);
        }
        PUSH(arena, state->compiled, found);
    }
    if (!found->binding || binding->cells > found->binding->cells)
        found->binding = keep_binding(arena, binding);
    return found;
}

/* Returns the account of the heaviest kernel that the step does. */
static Account *tell_accounts(PlanCosts *costs, const Graph *graph, const Step *step,
                              const Compiled *compiled) {
    if (step->merged[0]) {
        Account *first = tell_accounts(costs, graph, step->merged[0], compiled);
        Account *second = tell_accounts(costs, graph, step->merged[1], compiled);
        return step_work(step->merged[1]) > step_work(step->merged[0]) ? second : first;
    }
    const Step *source = &graph->sources.items[step->source];
    Account *account = account_of(costs, source);
    double work = step_work(source) * source->times;
    if (!account->compiled || work > account->compiled_work) {
        account->compiled = compiled;
        account->compiled_work = work;
    }
    return account;
}

/* ---- Lanes and masks ---- */

/* The cells for which a region's version, which may be null, is valid. */
static Box valid_box(Arena *scratch, const Function *region, const Binding *binding) {
    const Scalar *setup = region ? evaluate_setup(scratch, region, binding) : NULL;
    Box box = {0};
    for (int axis = 0; region && axis < region->rank; axis++) {
        box.low[axis] = setup[region->valid_low[axis]->id].whole;
        box.high[axis] = setup[region->valid_high[axis]->id].whole;
    }
    return box_overlap(box, &binding->domain, binding->kernel->rank);
}

/* The share of the vectors along each axis that lie in a region with code of its own. */
static void find_unmasked(Arena *scratch, const Layout *layout, const Binding *binding,
                          double *shares) {
    Box interior = valid_box(scratch, layout->interior.kernel, binding);
    int last = binding->kernel->rank - 1, lanes = layout->lanes;
    for (int axis = 0; axis <= last; axis++)
        shares[axis] =
            (double)most(box_length(&interior, axis), 0) / (double)binding->domain.high[axis];
    if (layout->has_whole_rows)
        return;
    int64_t width = binding->domain.high[last], vectors = ceiling_divide(width, lanes);
    int64_t first = ceiling_divide(interior.low[last], lanes), end = interior.high[last] / lanes;
    Box head = valid_box(scratch, layout->head.kernel, binding),
        tail = valid_box(scratch, layout->tail.kernel, binding);
    bool has_head = first > 0 && head.low[last] == 0 && head.high[last] >= lanes;
    bool has_tail =
        end < vectors && tail.low[last] <= (vectors - 1) * lanes && tail.high[last] == width;
    shares[last] =
        (double)least(most(end - first, 0) + has_head + has_tail, vectors) / (double)vectors;
}

static void add_kernel(Bottlenecks *state, const Step *step, const Compiled *compiled,
                       const Account *account, int times) {
    Arena *arena = state->costs->arena, *scratch = state->costs->scratch;
    const Layout *layout = &compiled->layout;
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    int last = kernel->rank - 1, worst = last;
    double shares[MAX_RANK] = {0}, unmasked = 1;
    arena_reset(scratch);
    if (layout->interior.kernel)
        find_unmasked(scratch, layout, binding, shares);
    for (int axis = 0; axis <= last && !binding->reads_elements; axis++) {
        unmasked *= shares[axis];
        worst = shares[axis] < shares[worst] ? axis : worst;
    }
    double filled = filled_share(layout, binding);
    double ideal = VECTOR_OPERATION * step_work(step) / layout->lanes;
    double cycles = ideal * (unmasked + MASKED_SLOWDOWN * (1 - unmasked)) / filled;
    state->cycles += times * cycles;
    if (!account || account->is_rewritten || cycles - ideal < NOTABLE_SHARE * STEP)
        return;

    bool is_short = filled < FEW_LANES;
    Place place =
        is_short || !compiled->edges[worst].source ? account->place : compiled->edges[worst];
    Bottleneck *entry = add(arena, &state->found,
                            (Bottleneck){is_short ? EMPTY_LANES : MASKED_CELLS, place, account,
                                         .cycles = cycles - ideal, .count = times});
    if (!entry)
        return;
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
                         const Account *account) {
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
                        .cycles = 2 * stored * byte_cycles(&state->processor, stored + read),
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

static void add_group(Bottlenecks *state, const Graph *graph, const Group *group) {
    Arena *arena = state->costs->arena;
    const Account *account = NULL;
    double most_work = 0;
    for (int index = group->first; index < group->end; index++) {
        const Step *step = &graph->steps.items[index];
        state->cycles += STEP * graph->times;
        if (!step->binding || !step->binding->cells)
            continue;
        const Compiled *compiled = compiled_for(state, step->binding);
        const Account *own =
            step->is_added ? NULL : tell_accounts(state->costs, graph, step, compiled);
        add_kernel(state, step, compiled, own, graph->times);
        if (own && step_work(step) > most_work) {
            account = own;
            most_work = step_work(step);
        }
    }
    if (group->is_joined)
        return;
    Bottleneck end = end_of(state, graph, group, account);
    state->cycles += end.cycles * end.count;
    if (!account || account->is_rewritten)
        return;
    if (group->end == graph->steps.count) {
        end.kind = WAIT;
        end.place = awaited_step(graph)->place;
        Bottleneck *wait =
            graph->occasion == BATCH_IS_AWAITED ? add(arena, &state->found, end) : NULL;
        if (wait)
            wait->words = "cannot share tiles with later steps, so its arrays leave the cache: the "
                          "plan waits for a value from this line";
        return;
    }
    Obstacle obstacle = group->ended_by;
    Bottleneck *entry = add(arena, &state->found, end);
    if (entry)
        entry->words = text_format(
            arena,
            "cannot share tiles with the later call of '%s', so its arrays leave the cache: %s%s",
            step_name(&graph->steps.items[group->end]), obstacle.reason,
            obstacle.name ? text_format(arena, " '%s'", obstacle.name) : "");
}

void bottlenecks_add_graph(Bottlenecks *state, const Graph *graph) {
    FOR_EACH (group, graph->groups)
        add_group(state, graph, group);
}

/* ---- Gathers, which the accounts have counted ---- */

/* Returns their cycles. */
static double add_gathers(Arena *arena, BottleneckList *list, const Account *account) {
    AccessNotes notes = merge_by_line(arena, accesses_of(arena, account));
    double total = 0;
    FOR_EACH (note, notes) {
        if (note->kind < ACCESS_STRIDED || note->is_transposed || account->is_rewritten)
            continue;
        bool is_near = note->kind == ACCESS_STRIDED && llabs(note->step) <= NEAR_STEP;
        double cycles =
            note->count *
            (is_near ? (double)llabs(note->step) / account->compiled->layout.lanes : GATHERED_LANE);
        total += cycles;
        Bottleneck *entry = add(
            arena, list, (Bottleneck){GATHERS, note->place, account, .cycles = cycles, .count = 1});
        if (!entry)
            continue;
        const char *name = note->array->name;
        entry->words =
            note->kind == ACCESS_STRIDED
                ? text_format(
                      arena,
                      "%s '%s' with a stride of %s, so a vector's elements are not side by side",
                      note->writes ? "writes" : "reads", name,
                      say_number(arena, (double)llabs(note->step)))
                : text_format(arena, "%s '%s' one lane at a time",
                              note->writes ? "scatters to" : "gathers from", name);
    }
    return total;
}

/* ---- Reports ---- */

static int by_falling_cost(const void *a, const void *b) {
    double first = ((const Bottleneck *)a)->cycles, second = ((const Bottleneck *)b)->cycles;
    return (first < second) - (first > second);
}

BottleneckList worst_bottlenecks(const Bottlenecks *state) {
    Arena *arena = state->costs->arena;
    BottleneckList all = {0}, worst = {0};
    double cycles = state->cycles, lost = 0, waits = 0;
    FOR_EACH (each, state->found)
        waits += each->kind == WAIT ? each->count : 0;
    FOR_EACH (each, state->found)
        if (each->kind != WAIT || waits >= FEWEST_WAITS)
            PUSH(arena, all, *each);
    FOR_EACH (account, state->costs->accounts)
        cycles += add_gathers(arena, &all, *account);
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, by_falling_cost);
    /* Many slight ones can add up, and then the worst of them stands for all. */
    FOR_EACH (each, all)
        lost += each->cycles;
    FOR_EACH (each, all)
        if (worst.count < MOST_LISTED && (each->cycles >= NOTABLE_SHARE * cycles ||
                                          (!worst.count && lost >= 3 * NOTABLE_SHARE * cycles)))
            PUSH(arena, worst, *each);
    return worst;
}

const char *bottleneck_sentence(Arena *arena, const Bottleneck *bottleneck) {
    return text_format(arena, "'%s' (%s) %s.", bottleneck->account->name,
                       say_place(arena, bottleneck->place), bottleneck->words);
}

void add_bottlenecks(Text *text, Json json, BottleneckList list, const Bottleneck *told) {
    static const char *const names[] = {"empty-lanes", "masked-cells", "gathers", "end-of-group",
                                        "wait"};
    Json array = json_array(json, "bottlenecks");
    const char *heading = "\nThese hold it back too:\n";
    FOR_EACH (each, list) {
        const char *sentence = bottleneck_sentence(text->arena, each);
        Json object = json_object(array, NULL);
        json_string(object, "kind", names[each->kind]);
        json_string(object, "kernel", each->account->name);
        json_number(object, "line", line_of(each->place));
        json_string(object, "finding", sentence);
        if (each == told)
            continue;
        text_add(text, "%s", heading);
        add_paragraph(text, 2, sentence);
        heading = "";
    }
}
