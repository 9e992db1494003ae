/* A loop whose rounds are the lanes of a vector. See simd/loop_lanes.h. */
#include "jit/emitter.h"

/* Neighbours are joined in order, so that a tie between zeros goes as it would in turn. */
static Ref fold_lanes(Emitter *wide, const Node *set) {
    const Node *step = set->arguments[0];
    int side = folded_side(set), picks[64];
    Array kind = {.type = step->type, .collect = step->op == OP_MIN ? COLLECT_MIN : COLLECT_MAX};
    Ref identity =
        constant(wide, step->type, step->op == OP_ADD ? (Scalar){0} : collect_identity(&kind));
    Ref pair[2], all = choose(wide, active_lanes(wide, 0),
                              vector_of(wide, step->arguments[!side], 0), splat(wide, identity));
    for (int apart = 1; apart < wide->lanes; apart *= 2) {
        for (int lane = 0; lane < wide->lanes; lane++)
            picks[lane] = lane ^ apart;
        pair[side] = all;
        pair[!side] = shuffle(wide, all, NULL, picks, wide->lanes);
        all = emit_operation(wide, step->op, step->type, step->type, pair);
    }
    return LLVMBuildExtractElement(wide->builder, all, whole32(wide, 0), "");
}

static void emit_fold(Emitter *emitter, Emitter *wide, const Node *set) {
    const Node *step = set->arguments[0];
    Ref slot = emitter->version->packs[set->target->id].part[0], pair[2];
    pair[folded_side(set)] = get(emitter, slot);
    pair[!folded_side(set)] = fold_lanes(wide, set);
    put(emitter, slot, emit_operation(emitter, step->op, step->type, step->type, pair));
}

static void set_counter(Emitter *emitter, const Node *loop, Ref counter) {
    emitter->version->open[loop->id].counter = counter;
    emitter->version->packs[loop->id].part[0] =
        LLVMBuildTrunc(emitter->builder, counter, emitter->i32, "");
}

/* `count` rounds from `first`, at most a vector of them. */
static void emit_vector(Emitter *emitter, Emitter *wide, const Node *loop, Ref first, Ref count) {
    const RoundPart *part = emitter->layout->loops->part;
    Pack *packs = emitter->version->packs;
    Ref *kept = NEW_ARRAY(emitter->arena, Ref, emitter->version->kernel->node_count);
    bool has_turns = false;
    set_counter(emitter, loop, first);
    FOR_EACH_NODE (node, loop->body) {
        RoundPart own = part[node->id];
        has_turns |= own == ROUND_IN_TURN;
        if (own == ROUND_SCALAR)
            emit_node(emitter, node);
        else if (own == ROUND_AHEAD || own == ROUND_KEPT)
            (node->op == OP_LOAD ? emit_load : emit_pure)(wide, node);
        else if (own == ROUND_FOLDED && node->op == OP_SET)
            emit_fold(emitter, wide, node);
        if (own != ROUND_KEPT)
            continue;
        Ref elements = to_element(wide, node->type, vector_of(wide, node, 0));
        kept[node->id] = new_slot(emitter, LLVMTypeOf(elements));
        put(emitter, kept[node->id], elements);
    }
    if (!has_turns)
        return;

    Loop turn = begin_hot_loop(emitter, whole64(emitter, 0), count);
    set_counter(emitter, loop, add(emitter, first, turn.value));
    FOR_EACH_NODE (node, loop->body) {
        if (!kept[node->id])
            continue;
        LLVMTypeRef element = element_type(emitter, node->type);
        Ref address = LLVMBuildGEP2(emitter->builder, element, kept[node->id], &turn.value, 1, "");
        packs[node->id].part[0] =
            from_element(emitter, node->type, load_as(emitter, element, address));
    }
    emit_block(emitter, &loop->body);
    end_loop(emitter, &turn, whole64(emitter, 1));
}

void emit_in_lanes(Emitter *emitter, const Node *loop, Ref start, Ref end) {
    const LoopLanes *loops = emitter->layout->loops;
    Version along = *emitter->version;
    along.lanes = &loops->lanes;
    Emitter wide = *emitter;
    wide.version = &along;
    wide.lanes = loops->width;
    wide.mask_type = LLVMVectorType(LLVMGetElementType(emitter->mask_type), (unsigned)wide.lanes);
    wide.mask.part[0] = new_slot(emitter, wide.mask_type);
    wide.is_full = wide.is_unmasked = false;

    Ref width = whole64(emitter, wide.lanes);
    Loop vectors = begin_loop(emitter, start, end);
    poll_stop_flag(emitter, loop);
    Ref count = lesser(emitter, subtract(emitter, end, vectors.value), width);
    put(emitter, wide.mask.part[0],
        lanes_within(&wide, whole32(emitter, 0),
                     LLVMBuildTrunc(emitter->builder, count, emitter->i32, "")));
    emit_vector(emitter, &wide, loop, vectors.value, count);
    end_loop(emitter, &vectors, width);
}
