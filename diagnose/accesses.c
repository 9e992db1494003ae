#include "diagnose/accesses.h"

static int64_t step_of(const Lanes *lanes, const Node *node, const Binding *binding) {
    const int64_t *extent = binding->slots[node->array->slot].extent;
    int64_t step = 0;
    for (int axis = 0; axis < node_index_count(node); axis++)
        step = step * extent[axis] + lanes->of[node->arguments[axis]->id].step;
    return step;
}

static void classify(AccessNote *note, const Lanes *lanes, const Node *node,
                     const Binding *binding) {
    const Slot *slot = &binding->slots[node->array->slot];
    if (node->op == OP_OUTPUT) {
        note->step = node->count == 2 ? slot->extent[node->array->rank - 1] : 1;
        note->kind = note->step == 1 ? ACCESS_CONTIGUOUS : ACCESS_STRIDED;
    } else if (node->op == OP_EMIT && node->array->collect == COLLECT_LIST) {
        note->kind = ACCESS_CONTIGUOUS;
    } else {
        note->kind = classify_access(lanes, node).kind;
        note->step = step_of(lanes, node, binding);
    }
}

static bool is_noted_by(const AccessNote *note, const Node *node) {
    return (is_read(node) || is_write(node)) && node->array->id == note->array->id &&
           node->place.source == note->place.source && node->place.offset == note->place.offset;
}

typedef struct Refining {
    const Account *account;
    AccessNotes notes;
    bool *is_refined;
} Refining;

/* Nearly all cells run the interior version, where a wrapped or clamped index is a plain one. */
static void refine(Node *node, void *context) {
    Refining *state = context;
    for (int i = 0; i < state->notes.count; i++) {
        AccessNote *note = &state->notes.items[i], inner = *note;
        if (!is_noted_by(note, node))
            continue;
        classify(&inner, &state->account->layout.interior, node, state->account->largest);
        if (!state->is_refined[i] || inner.kind > note->kind)
            *note = inner;
        state->is_refined[i] = true;
    }
}

AccessNotes accesses_of(Arena *arena, const Account *account) {
    AccessNotes notes = {0};
    if (!account->kernel)
        return notes;
    FOR_EACH (each, account->analysis.origins.nodes) {
        const Node *node = *each;
        if (!is_read(node) && !is_write(node))
            continue;
        AccessNote own = {node->array, node->place, .writes = is_write(node)};
        classify(&own, &account->layout.general, node, account->largest);
        int at = 0;
        while (at < notes.count && !is_noted_by(&notes.items[at], node))
            at++;
        if (at == notes.count)
            PUSH(arena, notes, own);
        AccessNote *note = &notes.items[at];
        if (own.kind > note->kind) {
            note->kind = own.kind;
            note->step = own.step;
        }
        note->count += times_run(account, node);
        note->by_data |= runs_by_data(&account->analysis, node);
    }
    if (account->layout.interior.kernel)
        block_visit(&account->layout.interior.kernel->body, refine,
                    &(Refining){account, notes, NEW_ARRAY(arena, bool, notes.count)});
    return notes;
}

bool has_estimated_reads(const Account *account) {
    FOR_EACH (node, account->analysis.origins.nodes)
        if (is_read(*node) && runs_by_data(&account->analysis, *node))
            return true;
    return account->is_estimate;
}
