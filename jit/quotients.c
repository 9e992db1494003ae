/* Division by multiplies and adds, with the bits that the divider would give.
 *
 * Intel's divider takes as long over one vector as its other units do over thirty multiplies. So a
 * kernel that would wait for it does some of its divisions on those (see simd/layout.c).
 *
 * An estimate of 1/b is refined to a bound on either side. A first quotient's remainder, times each
 * bound, corrects it to just above and just below a/b. Rounding is monotonic, so if both round to
 * one float, that is the answer. If not, or if some value is so small or large that a step may have
 * lost bits, the group is in doubt. It then stores nothing, and is run again with the divider. */
#include "base/memory.h"
#include "jit/emitter.h"

/* `slack` covers the error of the refined estimate, and the roundings of it and of the remainder. A
 * dividend that is still normal when multiplied by `scale` has a remainder that is no subnormal. */
static const struct Format {
    const char *estimate;
    double slack, scale;
} FORMATS[] = {{"llvm.x86.avx512.rcp14.ps.512", 0x1p-22, 0x1p-50},
               {"llvm.x86.avx512.rcp14.pd.512", 0x1p-50, 0x1p-110}};

static Ref divide(Emitter *emitter, Type type, Ref a, Ref b) {
    LLVMBuilderRef builder = emitter->builder;
    const struct Format *format = &FORMATS[type == LK_F64];
    Ref zero = LLVMConstNull(LLVMTypeOf(a)), minus_b = LLVMBuildFNeg(builder, b, "");
    Ref all = LLVMConstAllOnes(LLVMIntTypeInContext(emitter->context, (unsigned)emitter->lanes));
    Ref estimate = call_intrinsic(emitter, format->estimate, NULL, 0, (Ref[]){b, zero, all}, 3);
    if (type == LK_F64) /* from 14 bits to 28 */
        estimate = fused(emitter,
                         fused(emitter, minus_b, estimate, splat(emitter, real(emitter, type, 1))),
                         estimate, estimate);
    Ref bounds[2];
    for (int side = 0; side < 2; side++) {
        Ref one = splat(emitter, real(emitter, type, side ? 1 + format->slack : 1 - format->slack));
        bounds[side] = fused(emitter, fused(emitter, minus_b, estimate, one), estimate, estimate);
    }
    Ref first = LLVMBuildFMul(builder, a, bounds[0], ""),
        remainder = fused(emitter, minus_b, first, a);
    Ref is_nonzero =
        compare_reals(emitter, LLVMRealUNE, a, zero); /* a correction could change a zero's sign */
    Ref other = fused(emitter, remainder, bounds[1], first);
    Ref quotient = choose(emitter, is_nonzero, fused(emitter, remainder, bounds[0], first), first);

    /* This is flushed to zero if either factor is too small. */
    Ref size = LLVMBuildFMul(
        builder, LLVMBuildFMul(builder, a, splat(emitter, real(emitter, type, format->scale)), ""),
        first, "");
    Estimates *estimates = &emitter->estimates;
    put(emitter, estimates->are_sure,
        both(emitter, get(emitter, estimates->are_sure),
             compare_reals(emitter, LLVMRealOEQ, quotient, other)));
    put(emitter, estimates->are_lost,
        either(emitter, get(emitter, estimates->are_lost),
               both(emitter, is_nonzero, compare_reals(emitter, LLVMRealOEQ, size, zero))));
    return quotient;
}

void estimates_begin_group(Emitter *emitter, Label on_doubt) {
    if (!emitter->layout->estimated_share)
        return;
    emitter->estimates = (Estimates){on_doubt, new_slot(emitter, emitter->mask_type),
                                     .are_lost = new_slot(emitter, emitter->mask_type)};
    put(emitter, emitter->estimates.are_sure, LLVMConstAllOnes(emitter->mask_type));
    put(emitter, emitter->estimates.are_lost, LLVMConstNull(emitter->mask_type));
}

/* LLVM would put the divider's work after the check, where it cannot overlap the rest. */
static Ref pinned(Emitter *emitter, Ref vector) {
    LLVMTypeRef argument = LLVMTypeOf(vector);
    LLVMTypeRef type =
        LLVMFunctionType(LLVMVoidTypeInContext(emitter->context), &argument, 1, false);
    LLVMBuildCall2(
        emitter->builder, type,
        LLVMGetInlineAsm(type, "", 0, "v", 1, true, false, LLVMInlineAsmDialectATT, false), &vector,
        1, "");
    return vector;
}

/* The divisions take turns. */
Ref estimate_quotient(Emitter *emitter, const Node *node, Ref *arguments) {
    Estimates *estimates = &emitter->estimates;
    if (!estimates->on_doubt || node->op != OP_DIV || !type_is_float(node->type) ||
        !emitter->is_full || !is_vector(arguments[0]) ||
        emitter->lanes * type_size(node->type) != CACHE_LINE)
        return NULL;
    if (!take_turn(&estimates->due, emitter->layout->estimated_share))
        return pinned(emitter, LLVMBuildFDiv(emitter->builder, arguments[0], arguments[1], ""));
    return divide(emitter, node->type, arguments[0], arguments[1]);
}

void estimates_check(Emitter *emitter) {
    Estimates *estimates = &emitter->estimates;
    if (!estimates->on_doubt)
        return;
    Ref doubts = either(emitter, negated(emitter, get(emitter, estimates->are_sure)),
                        get(emitter, estimates->are_lost));
    jump_if(emitter, any_lane(emitter, doubts), estimates->on_doubt, HARDLY_EVER);
    estimates->on_doubt = NULL;
}
