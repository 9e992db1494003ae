/* Plain control flow, in pairs of begin and end. Whatever crosses it goes through a slot. */
#include "jit/emitter.h"

static const Odds OPPOSITE[] = {EITHER_WAY, USUALLY, RARELY, NEARLY_ALWAYS, HARDLY_EVER};
static const int WEIGHTS[] = {1, 1, 64, 1, 1024};

Label new_label(Emitter *emitter, const char *name) {
    return LLVMAppendBasicBlockInContext(emitter->context, emitter->function, name);
}

static void go_on_at(Emitter *emitter, Label next) {
    LLVMMoveBasicBlockAfter(next, LLVMGetInsertBlock(emitter->builder));
    LLVMPositionBuilderAtEnd(emitter->builder, next);
}

void jump(Emitter *emitter, Label to, Label next) {
    LLVMBuildBr(emitter->builder, to);
    go_on_at(emitter, next ? next : new_label(emitter, "unreached"));
}

void jump_if(Emitter *emitter, Ref condition, Label to, Odds odds) {
    static const char weights[] = "branch_weights";
    Label next = new_label(emitter, "");
    Ref branch = LLVMBuildCondBr(emitter->builder, condition, to, next);
    go_on_at(emitter, next);
    if (odds == EITHER_WAY)
        return;
    LLVMMetadataRef parts[] = {
        LLVMMDStringInContext2(emitter->context, weights, sizeof weights - 1),
        LLVMValueAsMetadata(whole32(emitter, WEIGHTS[odds])),
        LLVMValueAsMetadata(whole32(emitter, WEIGHTS[OPPOSITE[odds]]))};
    LLVMSetMetadata(
        branch, LLVMGetMDKindIDInContext(emitter->context, "prof", 4),
        LLVMMetadataAsValue(emitter->context, LLVMMDNodeInContext2(emitter->context, parts, 3)));
}

void fail_if(Emitter *emitter, Ref condition) {
    jump_if(emitter, condition, emitter->failed, HARDLY_EVER);
}

Branch begin_if(Emitter *emitter, Ref condition, Odds odds) {
    Branch branch = {new_label(emitter, "else"), NULL};
    jump_if(emitter, negated(emitter, condition), branch.otherwise, OPPOSITE[odds]);
    return branch;
}

void begin_else(Emitter *emitter, Branch *branch) {
    branch->end = new_label(emitter, "joined");
    jump(emitter, branch->end, branch->otherwise);
}

void end_if(Emitter *emitter, Branch *branch) {
    Label end = branch->end ? branch->end : branch->otherwise;
    jump(emitter, end, end);
}

static Loop begin_rounds(Emitter *emitter, Ref start) {
    Loop loop = {new_label(emitter, "loop"), new_label(emitter, "done"),
                 new_slot(emitter, emitter->i64), NULL};
    put(emitter, loop.slot, start);
    jump(emitter, loop.top, loop.top);
    loop.value = get(emitter, loop.slot);
    return loop;
}

static Loop begin_counting(Emitter *emitter, Ref start, Ref end, Odds of_leaving) {
    Loop loop = begin_rounds(emitter, start);
    jump_if(emitter, compare(emitter, LLVMIntSGE, loop.value, end), loop.end, of_leaving);
    return loop;
}

Loop begin_loop(Emitter *emitter, Ref start, Ref end) {
    return begin_counting(emitter, start, end, EITHER_WAY);
}

Loop begin_hot_loop(Emitter *emitter, Ref start, Ref end) {
    return begin_counting(emitter, start, end, HARDLY_EVER);
}

void end_loop(Emitter *emitter, const Loop *loop, Ref step) {
    /* Were LLVM to see the counter advance, it would take a sixth of its time to give each row of
     * each array a pointer of its own, and would keep those on the stack. */
    Ref next = LLVMBuildNSWAdd(emitter->builder, loop->value, step, "");
    put(emitter, loop->slot, LLVMBuildXor(emitter->builder, next, emitter->hidden_zero, ""));
    jump(emitter, loop->top, loop->end);
}

Loop begin_each_lane(Emitter *emitter, Ref mask, Odds odds) {
    Loop loop = begin_rounds(emitter, mask_as_number(emitter, mask));
    Ref left = loop.value;
    jump_if(emitter, compare(emitter, LLVMIntEQ, left, whole64(emitter, 0)), loop.end,
            OPPOSITE[odds]);
    put(emitter, loop.slot, both(emitter, left, add(emitter, left, whole64(emitter, -1))));
    loop.value =
        apply_intrinsic(emitter, "llvm.cttz", (Ref[]){left, LLVMConstAllOnes(emitter->i1)}, 2);
    return loop;
}

void end_each_lane(Emitter *emitter, const Loop *loop) {
    jump(emitter, loop->top, loop->end);
}
