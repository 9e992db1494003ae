#include "diagnose/causes.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/accesses.h"
#include "diagnose/forecast.h"
#include "diagnose/locality.h"
#include "diagnose/wording.h"

static const double FEW_REREADS = 256; /* of each element */
static const double ITEM_CYCLES = 30;  /* to emit one to the cells near it */

/* ---- Lanes that lie apart ---- */

static void add_gathers(Arena *arena, BottleneckList *list, const Account *account,
                        const AccessNote *note) {
    int lanes = account->compiled->layout.lanes;
    if (note->kind < ACCESS_STRIDED || note->is_transposed || lanes == 1 ||
        follows_sweep(account, note) ||
        (note->lands_anywhere && PRICES.miss * note->misses > PRICES.gather * note->count))
        return;
    bool is_strided = note->kind == ACCESS_STRIDED;
    double step = (double)llabs(note->step);
    double cycles = is_strided && step <= WIDEST_SHUFFLED_STEP ? step / lanes : PRICES.gather;
    const char *name = note->array->name;
    const char *order = account->kernel->is_built_in
                            ? "its elements in the order that this line takes them"
                            : "the cell's last index last";
    PUSH(arena, *list,
         (Bottleneck){
             GATHERS, note->place, account,
             is_strided
                 ? text_format(
                       arena,
                       "%s '%s' with a stride of %s, so a vector's elements are not side by side",
                       note->writes ? "writes" : "reads", name, say_number(arena, step))
                 : text_format(arena, "%s '%s' one lane at a time",
                               note->writes ? "scatters to" : "gathers from", name),
             is_strided ? text_format(arena, "Store '%s' with %s", name, order) : NULL,
             .seconds = seconds_for(account, note->count * cycles)});
}

static const char *how_to_sort(Arena *arena, const Account *account, const AccessNote *note) {
    const char *name = note->array->name;
    if (note->is_in_loop)
        return text_format(
            arena,
            "Number the elements of '%s' so that those which nearby cells use are close together",
            name);
    return text_format(arena,
                       "Sort the items along %s by the element of '%s' that each %s (sort by cell)",
                       account->kernel->index_name[account->kernel->rank - 1], name,
                       note->writes ? "emits to" : "reads");
}

/* All of an array's misses are put at the access that has the most. */
static void add_misses(Arena *arena, BottleneckList *list, const Account *account,
                       AccessNotes notes, const AccessNote *note) {
    double misses = 0, count = 0;
    FOR_EACH (other, notes) {
        if (other->array != note->array || !other->lands_anywhere)
            continue;
        if (other->misses > note->misses || (other->misses == note->misses && other < note))
            return;
        misses += other->misses;
        count += other->count;
    }
    if (!note->lands_anywhere || misses == 0)
        return;
    PUSH(arena, *list,
         (Bottleneck){
             GATHERS, note->place, account,
             text_format(arena, "%s '%s' where the data says, and %s%s of those %s miss the cache",
                         note->writes ? "scatters to" : "gathers from", note->array->name,
                         account->nodes ? "" : "if that is in no order ",
                         say_percent(arena, misses / count),
                         say_count(arena, count, note->writes ? "emit" : "read")),
             how_to_sort(arena, account, note), .seconds = seconds_for_misses(account, misses)});
}

/* ---- Loops ---- */

/* The share of the lanes that work in a loop's rounds. */
static double loop_occupancy(const Account *account, const Node *loop) {
    if (!account->nodes)
        return 1 / RAGGED_SLOWDOWN;
    const NodeCounts *counts = counts_of(account, loop->body.first);
    return counts->vectors ? (double)counts->lanes / (double)counts->vectors / account->layout.lanes
                           : 1;
}

static void add_ragged(Arena *arena, BottleneckList *list, const Account *account,
                       const Node *loop) {
    const Origins *origins = &account->analysis.origins;
    if (!is_ragged(origins, loop) || !loop->body.first || loop_round(origins, loop))
        return;
    const char *index = account->kernel->index_name[account->kernel->rank - 1];
    Bottleneck found = {
        RAGGED_ROWS, loop->place, account,
        .change =
            text_format(arena, "Sort the rows along %s by their length (sort by degree)", index)};
    if (account->compiled->layout.lanes > 1) {
        double occupancy = loop_occupancy(account, loop);
        found.words =
            text_format(arena,
                        "has a loop whose length differs from cell to cell, so %s%s of its lanes "
                        "wait for the longest",
                        account->nodes ? "" : "about ", say_percent(arena, 1 - occupancy));
        found.seconds = account->forecast.times.arithmetic * (1 - occupancy);
    } else {
        found.words = "has short loops whose lengths differ from cell to cell, so the processor "
                      "mispredicts their ends";
        found.seconds = seconds_for(account, PRICES.mispredict * times_run(account, loop));
    }
    PUSH(arena, *list, found);
}

/* Whether what a cell reads in a loop has nothing to do with where the cell is. */
static bool is_read_by_all(const Origins *origins, const Node *load) {
    Sources place = 0;
    for (int axis = 0; axis < load->array->rank; axis++)
        place |= sources_of(origins, load->arguments[axis]);
    const Node *loop = loop_round(origins, load);
    return loop && changes_in(origins, load, loop) && !(place & FROM_AXES);
}

static void add_rereads(Arena *arena, BottleneckList *list, const Account *account) {
    const Origins *origins = &account->analysis.origins;
    const Node *worst = NULL;
    Sources used = 0;
    FOR_EACH (node, origins->nodes) {
        if (!is_read(*node))
            continue;
        used |= sources_of(origins, *node) & FROM_AXES;
        if (is_read_by_all(origins, *node) &&
            (!worst || times_run(account, *node) > times_run(account, worst)))
            worst = *node;
    }
    if (!worst || pattern_of_kind(&account->analysis, SCAN_PER_BIN) ||
        pattern_of_kind(&account->analysis, PREFIX_PER_CELL))
        return;
    FOR_EACH_INSIDE (node, origins, loop_round(origins, worst)) /* as in a filter, or a product */
        if (is_read(*node) && changes_in(origins, *node, loop_round(origins, worst)) &&
            !is_read_by_all(origins, *node))
            return;
    const Slot *slot = &account->largest->slots[worst->array->slot];
    double items =
        (double)shape_elements(slot->extent, worst->array->rank) * (double)account->calls;
    double cells = account->work.cells / (double)account->calls;
    if (times_run(account, worst) < FEW_REREADS * items ||
        items < FEW_REREADS * (double)account->calls ||
        times_run(account, worst) < 0.25 * cells * (double)slot->extent[0] * (double)account->calls)
        return;
    double direct = seconds_for(account, ITEM_CYCLES * items + 4 * account->work.cells);
    PUSH(arena, *list,
         (Bottleneck){
             REREADS, worst->place, account,
             text_format(arena,
                         "goes through all of '%s' for each of its %s, so it makes %s: a read "
                         "amplification of %s",
                         worst->array->name, say_count(arena, cells, "cell"),
                         say_count(arena, account->work.reads, "read"),
                         say_number(arena, ratio_of(account->work.reads, account->work.elements))),
             used ? "If only nearby items matter to a cell, sort them by cell, and go through only "
                    "the neighbours'"
                  : text_format(arena,
                                "If each item matters to only a few cells, push instead of pull: "
                                "run over '%s', and emit to those cells",
                                worst->array->name),
             .seconds = fmax(predicted_seconds(account) - (used ? 30 : 1) * direct, 0),
             .changes_work = true});
}

/* ---- Collectors ---- */

static void add_merging(Arena *arena, BottleneckList *list, const Account *account) {
    const Array *collector = account->forecast.merged;
    if (!collector)
        return;
    int copies = account->forecast.copies;
    Bottleneck found = {MERGING, collector->place, account,
                        .seconds = account->forecast.times.merging};
    found.words =
        copies ? text_format(arena, "clears and adds up the bins of '%s' at each call%s",
                             collector->name,
                             copies > 1 ? text_format(arena, ", in %d copies", copies) : "")
               : text_format(arena, "keeps its emits to '%s' in a log, and applies them afterwards",
                             collector->name);
    if (!copies && account->kernel->results.count > 1)
        found.change = text_format(arena, "Emit to '%s' from a kernel that has no other result",
                                   collector->name);
    PUSH(arena, *list, found);
}

void add_causes(Arena *arena, BottleneckList *list, const Account *account) {
    if (!account->compiled || account->is_rewritten || account->is_part_of_built_in)
        return;
    AccessNotes notes = merge_by_line(arena, accesses_of(arena, account));
    FOR_EACH (note, notes) {
        add_gathers(arena, list, account, note);
        add_misses(arena, list, account, notes, note);
    }
    FOR_EACH (node, account->analysis.origins.nodes)
        add_ragged(arena, list, account, *node);
    add_rereads(arena, list, account);
    add_merging(arena, list, account);
}
