#include "backends/cpu/sharing.h"

#include <math.h>

#include "backends/cpu/spans.h"
#include "base/numbers.h"
#include "graph/footprint.h"
#include "ir/emits.h"

/* In cycles: to apply an emit at once, and to put it in a log and take it out again. */
static const double DIRECT_EMIT = 4, LOGGED_EMIT = 20;
/* A range smaller than this was in cache already, so an owner would save little. */
enum { SMALLEST_OWNED_BYTES = 1 << 17, MOST_OWNERS = 16 };

static bool is_scattered(const Slot *slot) {
    return slot->array->kind == ARRAY_COLLECTOR && slot->array->rank &&
           slot->array->collect != COLLECT_LIST;
}

bool needs_copy_to_store(Arena *arena, const Step *step, const Array *collector) {
    const Value *from = step->values[collector->from->slot];
    for (int slot = 0; slot < step->input_count; slot++)
        if (step->values[slot] == from && count_reads(step->binding->kernel, slot) &&
            (slot != collector->from->slot ||
             !footprint_sets_unread(arena, step->binding, collector)))
            return true;
    return false;
}

/* Whether each box emits only to rows that follow its own. */
static bool has_rows_apart(const Slot *collector, const Partition *boxes) {
    Reach reach = collector->reach[0];
    return boxes->axis == 0 && reach_is_own_index(reach, 0) && !reach.wraps;
}

static bool can_store(Arena *arena, const Step *step, const Slot *collector, bool keeps_order) {
    const Array *array = collector->array;
    const Value *output = step->values[array->slot];
    if (output->planes || (array->from && step_work(step) < (double)value_elements(output) &&
                           needs_copy_to_store(arena, step, array)))
        return false;
    return (keeps_order && value_elements(output) <= INT32_MAX) ||
           scatter_is_one_to_one(step->binding, collector);
}

Destination destination_of(const Executor *executor, const Step *step, const Slot *collector,
                           const Sharing *sharing) {
    const Binding *binding = step->binding;
    bool is_free = !step->part && is_enabled(executor, LK_INVERT);
    if (!is_scattered(collector))
        return TO_LOG;
    /* A rank gives a collector elements only if its cells may store to them. */
    if (collector->array->is_swept ||
        (step->part && value_elements(step->values[collector->array->slot])))
        return TO_RESULT;
    if (collector->array->collect == COLLECT_SET)
        return is_free && can_store(executor->graph->arena, step, collector, sharing->keeps_order)
                   ? TO_RESULT
                   : TO_LOG;
    if (is_free && has_rows_apart(collector, &sharing->boxes) &&
        scatter_is_dense(binding, collector))
        return TO_SHARED_BINS;
    return scatter_wants_bins(binding, collector, sharing->boxes.count) ? TO_PRIVATE_BINS : TO_LOG;
}

void assign_elements(Sink *sink, const Slot *collector, const Sharing *sharing,
                     Destination destination, int item) {
    int64_t first = 0, end = sink->elements;
    int box = item / sharing->owners, owner = item % sharing->owners;
    if (destination == TO_SHARED_BINS && sink->elements) {
        Box cells = partition_box(&sharing->boxes, box);
        int64_t rows = collector->extent[0], shift = collector->reach[0].low;
        if (box > 0)
            first = clamped(cells.low[0] + shift, 0, rows) * (sink->elements / rows);
        if (box < sharing->boxes.count - 1)
            end = clamped(cells.high[0] + shift, 0, rows) * (sink->elements / rows);
    }
    int64_t piece = ceiling_divide(end - first, sharing->owners);
    sink->first_owned = least(first + piece * owner, end);
    sink->owned = least(piece, end - sink->first_owned);
    sink->has_rivals = sharing->owners > 1;
}

/* ---- Choosing ---- */

typedef struct Outlook {
    double emits, logged;
    int64_t bytes;   /* of the largest bins */
    bool may_repeat; /* running a cell twice does no harm */
} Outlook;

static Outlook outlook_of(const Executor *executor, const Step *step, const Sharing *sharing) {
    Outlook outlook = {.may_repeat = true};
    for (int index = step->input_count; index < step->count; index++) {
        const Slot *slot = &step->binding->slots[index];
        Destination destination = destination_of(executor, step, slot, sharing);
        bool is_stored = destination == TO_RESULT;
        outlook.may_repeat &=
            !slot->array->rank ||
            (destination != TO_LOG &&
             !(is_stored && emits_may_be_apart(step->binding->kernel, slot->array)));
        if (!is_scattered(slot))
            continue;
        double emits = (double)scatter_likely_emits(step->binding, slot);
        outlook.emits += emits;
        outlook.logged += destination == TO_LOG ? emits : 0;
        outlook.bytes = most(
            outlook.bytes, value_elements(step->values[index]) *
                               (is_stored ? type_size(slot->array->type) : bin_size(slot->array)));
    }
    return outlook;
}

/* Gives the boxes owners, if threads are left over. Returns the cycles that the step then takes. */
static double add_owners(Executor *executor, const Step *step, const Code *code, int shares,
                         Sharing *sharing) {
    Outlook outlook = outlook_of(executor, step, sharing);
    int boxes = (int)least(sharing->boxes.count, shares);
    int64_t worth = executor->options.grain ? MOST_OWNERS : outlook.bytes / SMALLEST_OWNED_BYTES;
    if (outlook.may_repeat && !executor->counter)
        sharing->owners = (int)clamped(least(shares / boxes, worth), 1, MOST_OWNERS);
    sharing->shares = boxes * sharing->owners;
    if (sharing->owners > 1 && sharing->boxes.count == 1)
        sharing->spans = find_spans(executor, step);
    double part = sharing->spans ? fmin(sharing->spans->share + 1.0 / sharing->owners, 1) : 1;
    return cell_cycles(step, code) * (double)step->binding->cells * part / boxes +
           (DIRECT_EMIT * outlook.emits + LOGGED_EMIT * outlook.logged) / sharing->shares;
}

/* Whether the whole domain may be one box, with the same bits. */
static bool may_join(const Step *step) {
    bool may = true;
    for (int index = step->input_count; index < step->count; index++) {
        const Slot *slot = &step->binding->slots[index];
        may &= !is_scattered(slot) || !collector_is_float_sum(slot->array) ||
               scatter_adds_in_cell_order(step->binding, slot);
    }
    return may;
}

/* See jit/scatters.c. */
static bool stores_in_order(const Step *step, const Code *code) {
    const Function *kernel = step->binding->kernel;
    bool does = true;
    FOR_EACH (port, kernel->results)
        does &= code->lanes == 1 || port->array->collect != COLLECT_SET ||
                count_emit_sites(kernel, port->array) <=
                    (emits_may_be_apart(kernel, port->array) ? 1 : MOST_HELD_EMITS);
    return does;
}

Sharing choose_sharing(Executor *executor, const Step *step, const Code *code, Partition boxes,
                       int shares) {
    const Function *kernel = step->binding->kernel;
    Sharing apart = {boxes, 1, .shares = (int)least(shares, boxes.count)};
    if (!kernel_scatters(kernel) || kernel_sweeps(kernel) || step->part ||
        !is_enabled(executor, LK_INVERT))
        return apart;
    double cycles = add_owners(executor, step, code, shares, &apart);
    if (!outlook_of(executor, step, &apart).logged || !may_join(step))
        return apart;
    Sharing joined = {partition_of(&boxes.domain, kernel->rank, 1, 1), 1,
                      .keeps_order = stores_in_order(step, code)};
    return add_owners(executor, step, code, shares, &joined) < cycles ? joined : apart;
}
