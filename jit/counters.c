/* The instrumented build, which counts what its vectors do. See NodeCounts in ir/launch.h. */
#include "jit/emitter.h"
#include "jit/routines.h"

static Ref counts_at(Emitter *emitter, const Node *node, size_t field) {
    Ref counts = load_field(emitter, emitter->pointer, emitter->launch, offsetof(Launch, counts));
    size_t position = (size_t)origin_of(emitter->layout->counted, node)->position;
    return offset_by(emitter, counts,
                     whole64(emitter, (int64_t)(position * sizeof(NodeCounts) + field)));
}

static void add_to_count(Emitter *emitter, const Node *node, size_t field, Ref amount) {
    Ref count = counts_at(emitter, node, field);
    store_at(emitter, count, add(emitter, load_as(emitter, emitter->i64, count), amount));
}

static Ref count_lanes(Emitter *emitter, Ref mask) {
    return apply_intrinsic(emitter, "llvm.ctpop", (Ref[]){mask_as_number(emitter, mask)}, 1);
}

/* A collector may have no memory yet, so each is given a range of addresses that nothing has. */
static Ref addresses_of(Emitter *emitter, const Node *access) {
    enum { SLOT_BIT = 56 };
    const Array *array = access->array;
    Resolved at = resolve_indices(emitter, access, 0, array->rank);
    if (access->op == OP_LOAD) {
        Ref addresses = element_address(emitter, array, at.index);
        return LLVMBuildPtrToInt(emitter->builder,
                                 is_vector(addresses) ? addresses : splat(emitter, addresses),
                                 vector_type(emitter, LK_I64), "");
    }
    Ref elements = LLVMConstNull(vector_type(emitter, LK_I64));
    for (int axis = 0; axis < array->rank; axis++) {
        Ref index = widen(emitter, at.index[axis]);
        Ref extent = splat(emitter, widen(emitter, part_of(emitter, array->extent[axis], 0)));
        elements = add(emitter, multiply(emitter, elements, extent),
                       is_vector(index) ? index : splat(emitter, index));
    }
    int size = array->collect == COLLECT_SET ? type_size(array->type) : bin_size(array);
    return add(emitter, multiply(emitter, elements, whole_like(elements, size)),
               whole_like(elements, (int64_t)(array->slot % 64 + 1) << SLOT_BIT));
}

static bool is_tallied(const Emitter *emitter, const Node *node) {
    if (node->op == OP_EMIT)
        return node_index_count(node) > 0;
    return node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER &&
           (emitter->lanes == 1 ||
            classify_access(emitter->version->lanes, node).kind >= ACCESS_STRIDED);
}

void emit_counts(Emitter *emitter, const Node *node) {
    const Origins *origins = emitter->layout->counted;
    int position = origin_of(origins, node)->position;
    if (!origins->nodes.count || origins->nodes.items[position] != node) /* it is in the setup */
        return;
    Ref active = active_lanes(emitter, 0);
    add_to_count(emitter, node, offsetof(NodeCounts, lanes), count_lanes(emitter, active));
    add_to_count(emitter, node, offsetof(NodeCounts, vectors), whole64(emitter, 1));
    if (is_tallied(emitter, node))
        call_routine(
            emitter, offsetof(Routines, tally), NULL,
            (Ref[]){counts_at(emitter, node, 0), spill(emitter, addresses_of(emitter, node)),
                    mask_as_number(emitter, active), whole64(emitter, node->op == OP_EMIT)},
            4);
}
