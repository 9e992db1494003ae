/* Keeps in a register what a loop's next round reads again. See simd/recurrences.h. The store's own
 * pack holds the slots. */
#include "base/memory.h"
#include "jit/transposes.h"

static const Recurrence *recurrence_of(const Emitter *emitter, const Node *node) {
    static const Recurrence none;
    const Layout *layout = emitter->layout;
    return emitter->version->lanes == &layout->interior && layout->recurrences
               ? &layout->recurrences[node->id]
               : &none;
}

typedef struct Entering {
    Emitter *emitter;
    const Node *loop;
    bool *is_inside; /* by node id */
} Entering;

/* The first round may never run, or may fail, so its element need not exist. */
static void load_first(Node *node, void *context) {
    Entering *entering = context;
    Emitter *emitter = entering->emitter;
    const Recurrence *recurrence = recurrence_of(emitter, node);
    entering->is_inside[node->id] = true;
    if (node->op != OP_LOAD || recurrence->loop != entering->loop)
        return;
    foresee(emitter, entering->is_inside, node->arguments[0]);
    Resolved at = {.index = {first_index(emitter, node, 0, 0)}};
    Ref length = widen(emitter, part_of(emitter, node->array->extent[0], 0));
    LLVMTypeRef type = vector_type(emitter, node->type);
    Pack *slots = &emitter->version->packs[recurrence->store->id];
    FOR_EACH_PART (part, emitter) {
        slots->part[part] = new_slot(emitter, type);
        put(emitter, slots->part[part], LLVMConstNull(type));
    }
    Branch exists = begin_if(emitter, compare(emitter, LLVMIntULT, at.index[0], length), USUALLY);
    FOR_EACH_PART (part, emitter)
        put(emitter, slots->part[part],
            load_as(emitter, type, local_address(emitter, node->array, &at, part)));
    end_if(emitter, &exists);
}

void recurrences_begin_loop(Emitter *emitter, const Node *loop, Ref start) {
    if (!emitter->layout->recurrences || emitter->version->lanes != &emitter->layout->interior ||
        loop->type != LK_I32)
        return;
    set_counter(emitter, loop, start);
    block_visit(&loop->body, load_first,
                &(Entering){emitter, loop,
                            NEW_ARRAY(emitter->arena, bool, emitter->version->kernel->node_count)});
}

bool emit_recurrence(Emitter *emitter, const Node *access) {
    const Recurrence *recurrence = recurrence_of(emitter, access);
    if (!recurrence->store)
        return false;
    const Pack *slots = &emitter->version->packs[recurrence->store->id];
    FOR_EACH_PART (part, emitter) {
        if (access == recurrence->store) {
            put(emitter, slots->part[part], vector_of(emitter, access->arguments[1], part));
        } else {
            resolve_indices(emitter, access, part, 1);
            emitter->version->packs[access->id].part[part] = get(emitter, slots->part[part]);
        }
    }
    return true;
}
