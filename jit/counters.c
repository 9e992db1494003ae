/* The instrumented build, which counts what its vectors do. See NodeCounts in ir/launch.h. */
#include "jit/emitter.h"

enum { LINE_BITS = 6, MOST_LANES = 64 };

static void add_to_count(Emitter *emitter, const Node *node, size_t field, Ref amount) {
    Ref counts = load_field(emitter, emitter->pointer, emitter->launch, offsetof(Launch, counts));
    size_t position = (size_t)origin_of(emitter->layout->counted, node)->position;
    Ref count = offset_by(emitter, counts,
                          whole64(emitter, (int64_t)(position * sizeof(NodeCounts) + field)));
    store_at(emitter, count, add(emitter, load_as(emitter, emitter->i64, count), amount));
}

static Ref count_lanes(Emitter *emitter, Ref mask) {
    return apply_intrinsic(emitter, "llvm.ctpop", (Ref[]){mask_as_number(emitter, mask)}, 1);
}

/* The active lanes whose line no earlier active lane has. */
static Ref count_lines(Emitter *emitter, const Node *load, Ref active) {
    Resolved at = resolve_indices(emitter, load, 0, load->array->rank);
    Ref addresses = element_address(emitter, load->array, at.index);
    Ref lines = LLVMBuildPtrToInt(emitter->builder, addresses, vector_type(emitter, LK_I64), "");
    lines = LLVMBuildLShr(emitter->builder, lines, whole_like(lines, LINE_BITS), "");
    lines = LLVMBuildTrunc(emitter->builder, lines, vector_type(emitter, LK_I32), "");
    Ref none = whole_like(lines, -1), is_first = active;
    lines = choose(emitter, active, lines, none);
    for (int shift = 1; shift < emitter->lanes; shift++) {
        int picks[MOST_LANES];
        for (int lane = 0; lane < emitter->lanes; lane++)
            picks[lane] = lane >= shift ? lane - shift : emitter->lanes;
        is_first = both(emitter, is_first,
                        compare(emitter, LLVMIntNE, lines,
                                shuffle(emitter, lines, none, picks, emitter->lanes)));
    }
    return count_lanes(emitter, is_first);
}

void emit_counts(Emitter *emitter, const Node *node) {
    const Origins *origins = emitter->layout->counted;
    int position = origin_of(origins, node)->position;
    if (!origins->nodes.count || origins->nodes.items[position] != node) /* it is in the setup */
        return;
    Ref active = active_lanes(emitter, 0);
    add_to_count(emitter, node, offsetof(NodeCounts, lanes), count_lanes(emitter, active));
    add_to_count(emitter, node, offsetof(NodeCounts, vectors), whole64(emitter, 1));
    if (node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER &&
        classify_access(emitter->version->lanes, node).kind >= ACCESS_STRIDED)
        add_to_count(emitter, node, offsetof(NodeCounts, lines),
                     count_lines(emitter, node, active));
}
