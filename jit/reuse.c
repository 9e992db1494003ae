/* Works out a group's terms in the turns that simd/reuse.h gives. */
#include "jit/emitter.h"

/* Lanes `from` on of `a` and then `b`. As integers, for which LLVM knows the instruction. */
static Ref joined(Emitter *emitter, Type type, Ref a, Ref b, int from) {
    int picks[64];
    for (int lane = 0; lane < emitter->lanes; lane++)
        picks[lane] = from + lane;
    LLVMTypeRef bits =
        LLVMVectorType(LLVMIntTypeInContext(emitter->context, 8 * (unsigned)type_size(type)),
                       (unsigned)emitter->lanes);
    Ref lanes = shuffle(emitter, LLVMBuildBitCast(emitter->builder, a, bits, ""),
                        LLVMBuildBitCast(emitter->builder, b, bits, ""), picks, emitter->lanes);
    return LLVMBuildBitCast(emitter->builder, lanes, LLVMTypeOf(a), "");
}

static Ref value_of_turn(Emitter *emitter, const Turn *turn) {
    const Node *node = turn->made.node;
    NodePart from = turn->from;
    if (!from.node)
        return (node->op == OP_LOAD ? read_for_rows : pure_in_part)(emitter, node, turn->made.part);
    if (!turn->shift)
        return part_of(emitter, from.node, from.part);
    Ref before = turn->carry == NO_CARRY ? vector_of(emitter, from.node, from.part - 1)
                                         : get(emitter, emitter->carries[turn->carry]);
    return joined(emitter, node->type, before, vector_of(emitter, from.node, from.part),
                  emitter->lanes - turn->shift);
}

static void take_turns(Emitter *emitter, TurnList turns) {
    FOR_EACH (turn, turns)
        emitter->version->packs[turn->made.node->id].part[turn->made.part] =
            value_of_turn(emitter, turn);
}

void reuse_begin_loop(Emitter *emitter) {
    const Reuse *reuse = emitter->reuse;
    take_turns(emitter, reuse->opening);
    emitter->streams.count = 0;
    emitter->carries = NEW_ARRAY(emitter->arena, Ref, reuse->carries.count);
    for (int i = 0; i < reuse->carries.count; i++) {
        const Carry *carry = &reuse->carries.items[i];
        Ref first = vector_of(emitter, carry->first.node, carry->first.part);
        emitter->carries[i] = new_slot(emitter, LLVMTypeOf(first));
        put(emitter, emitter->carries[i],
            joined(emitter, carry->first.node->type, first, first, carry->shift));
    }
}

void emit_terms(Emitter *emitter) {
    const Reuse *reuse = emitter->reuse;
    take_turns(emitter, reuse->turns);
    for (int i = 0; i < reuse->carries.count; i++) {
        NodePart kept = reuse->carries.items[i].kept;
        put(emitter, emitter->carries[i], vector_of(emitter, kept.node, kept.part));
    }
}
