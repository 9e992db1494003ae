#include "diagnose/accesses.h"

#include <string.h>

#include "diagnose/locality.h"
#include "diagnose/sweeps.h"
#include "diagnose/wording.h"

static void classify(AccessNote *note, const Lanes *lanes, const Node *node,
                     const Binding *binding) {
    const int64_t *extent = binding->slots[node->array->slot].extent;
    if (node->op == OP_OUTPUT) {
        note->step = 1;
        for (int axis = node->array->rank - 1; axis >= 0 && node->array->components >> axis & 1;
             axis--)
            note->step *= extent[axis];
        note->kind = note->step == 1 ? ACCESS_CONTIGUOUS : ACCESS_STRIDED;
    } else if (node->op == OP_EMIT && node->array->collect == COLLECT_LIST) {
        note->kind = ACCESS_CONTIGUOUS;
    } else {
        note->kind = classify_access(lanes, node).kind;
        note->step = 0;
        for (int axis = 0; axis < node_index_count(node); axis++)
            note->step = note->step * extent[axis] + lanes->of[node->arguments[axis]->id].step;
    }
    if (note->array->is_complex && note->kind == ACCESS_STRIDED && note->step == 2)
        note->kind = ACCESS_CONTIGUOUS; /* the two parts are one element */
}

/* A sweep's reads of its own output are shown too. */
static bool is_shown_read(const Node *node) {
    return is_read(node) || (node->op == OP_LOAD && node->array->is_swept);
}

/* Passes keep places and names, but not arrays' numbers. */
static bool is_noted_by(const AccessNote *note, const Node *node) {
    return (note->writes ? is_write(node) : is_shown_read(node)) &&
           node->place.source == note->place.source && node->place.offset == note->place.offset &&
           strcmp(node->array->name, note->array->name) == 0;
}

/* For the costliest copy of an access in one version of a kernel. */
typedef struct Search {
    AccessNote note;
    const Binding *binding;
    const Lanes *lanes;
    const RowRead *row_reads;
    bool is_found;
} Search;

static void search_node(Node *node, void *context) {
    Search *search = context;
    AccessNote copy = search->note;
    if (!is_noted_by(&copy, node))
        return;
    classify(&copy, search->lanes, node, search->binding);
    const RowRead *row = search->row_reads ? &search->row_reads[node->id] : NULL;
    copy.is_transposed = row && (row->loop || row->piece[0] || row->follows);
    if (!search->is_found || copy.kind > search->note.kind)
        search->note = copy;
    search->is_found = true;
}

/* Nearly all cells run the interior version, where a wrapped or clamped index is a plain one. */
static bool find_access(AccessNote *note, const Layout *layout, const Binding *binding) {
    Search search = {*note, binding, &layout->interior, .row_reads = layout->row_reads};
    if (layout->interior.kernel)
        block_visit(&layout->interior.kernel->body, search_node, &search);
    if (!search.is_found) {
        search = (Search){*note, binding, .lanes = &layout->general};
        block_visit(&layout->general.kernel->body, search_node, &search);
    }
    *note = search.note;
    return search.is_found;
}

AccessNote compiled_access(const Account *account, const Node *node) {
    AccessNote note = {node->array, node->place, .writes = is_write(node)};
    const Compiled *compiled = account->compiled;
    if (compiled && find_access(&note, &compiled->layout, compiled->binding))
        return note;
    find_access(&note, &account->layout, account->largest);
    note.in_registers = compiled && compiled->binding->kernel != account->kernel;
    if (note.in_registers && note.kind > ACCESS_CONTIGUOUS)
        note.kind = ACCESS_CONTIGUOUS;
    return note;
}

bool follows_sweep(const Account *account, const AccessNote *note) {
    return is_sweep(account) && !note->lands_anywhere &&
           (note->kind >= ACCESS_STRIDED || sweep_is_serial(account));
}

static void add_counts(AccessNote *note, const Account *account, const Node *node) {
    const Analysis *analysis = &account->analysis;
    note->lands_anywhere |= lands_anywhere(&analysis->origins, node);
    note->is_in_loop |= loop_round(&analysis->origins, node) != NULL;
    if (account->compiled && account->compiled->layout.lanes == 1 && node->op != OP_OUTPUT)
        note->kind = note->lands_anywhere ? ACCESS_GATHER : ACCESS_CONTIGUOUS;
    if (account->nodes && !account->is_rewritten) {
        const NodeCounts *counts = counts_of(account, node);
        note->count += (double)counts->lanes;
        note->misses += (double)counts->misses;
        note->collisions += (double)counts->collisions;
        return;
    }
    note->count += times_run(account, node);
    note->misses += likely_misses(account->processor, analysis, account->largest, node,
                                  times_run(account, node));
}

AccessNotes accesses_of(Arena *arena, const Account *account) {
    AccessNotes notes = {0};
    if (!account->largest)
        return notes;
    FOR_EACH (each, account->analysis.origins.nodes) {
        const Node *node = *each;
        if (!is_shown_read(node) && !is_write(node))
            continue;
        int at = 0;
        while (at < notes.count && !is_noted_by(&notes.items[at], node))
            at++;
        if (at == notes.count)
            PUSH(arena, notes, compiled_access(account, node));
        add_counts(&notes.items[at], account, node);
        notes.items[at].by_data |= runs_by_data(&account->analysis, node);
    }
    return notes;
}

static bool share_a_line(const AccessNote *a, const AccessNote *b) {
    return a->array == b->array && a->writes == b->writes && a->kind == b->kind &&
           a->in_registers == b->in_registers && line_of(a->place) == line_of(b->place) &&
           (a->kind != ACCESS_STRIDED || a->step == b->step);
}

AccessNotes merge_by_line(Arena *arena, AccessNotes notes) {
    AccessNotes lines = {0};
    FOR_EACH (note, notes) {
        int at = 0;
        while (at < lines.count && !share_a_line(&lines.items[at], note))
            at++;
        if (at == lines.count) {
            PUSH(arena, lines, *note);
        } else {
            lines.items[at].count += note->count;
            lines.items[at].misses += note->misses;
            lines.items[at].collisions += note->collisions;
            lines.items[at].lands_anywhere |= note->lands_anywhere;
            lines.items[at].by_data |= note->by_data;
        }
    }
    return lines;
}

bool has_estimated_reads(const Account *account) {
    FOR_EACH (node, account->analysis.origins.nodes)
        if (is_read(*node) && runs_by_data(&account->analysis, *node))
            return true;
    return account->is_estimate;
}
