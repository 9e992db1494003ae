/* Square roots of f32 by multiplies and adds, with the bits that the divider would give, in a third
 * of its time. A kernel that would wait for the divider takes some of its roots so.
 *
 * This is Markstein's iteration, from AVX-512's estimate of 14 bits. Its last step rounds rightly
 * for every significand, which tests/conformance/accuracy.c checks. */
#include "base/memory.h"
#include "jit/emitter.h"

/* For vfixupimmps, a digit for each class of argument, from NaN on the right: a NaN is made quiet,
 * zero and infinity are their own roots, and a negative number's is the default NaN. */
enum { SPECIAL_ROOTS = 0x03130122 };
/* With neither of these bits, a number is so small that the remainder could be subnormal. */
enum { TOP_OF_EXPONENT = 0x60000000 };

static Ref iterate(Emitter *emitter, Ref x) {
    LLVMBuilderRef builder = emitter->builder;
    Ref all = LLVMConstAllOnes(LLVMInt16TypeInContext(emitter->context));
    Ref half = splat(emitter, real(emitter, LK_F32, 0.5));
    Ref inverse = call_intrinsic(emitter, "llvm.x86.avx512.rsqrt14.ps.512", NULL, 0,
                                 (Ref[]){x, LLVMConstNull(LLVMTypeOf(x)), all}, 3);
    Ref root = LLVMBuildFMul(builder, x, inverse, ""),
        slope = LLVMBuildFMul(builder, half, inverse, "");
    Ref error = fused(emitter, LLVMBuildFNeg(builder, root, ""), slope, half);
    root = fused(emitter, root, error, root);
    slope = fused(emitter, slope, error, slope);
    root = fused(emitter, fused(emitter, LLVMBuildFNeg(builder, root, ""), root, x), slope, root);
    Ref specials = splat(emitter, whole32(emitter, SPECIAL_ROOTS));
    Ref arguments[] = {root, x, specials, whole32(emitter, 0), all, whole32(emitter, 4)};
    return call_intrinsic(emitter, "llvm.x86.avx512.mask.fixupimm.ps.512", NULL, 0, arguments, 6);
}

static Ref has_any(Emitter *emitter, Ref bits, int32_t which) {
    return compare(emitter, LLVMIntNE, both(emitter, bits, whole_like(bits, which)),
                   whole_like(bits, 0));
}

/* The roots take turns. */
Ref iterate_root(Emitter *emitter, const Node *node, Ref x) {
    if (node->type != LK_F32 || !is_vector(x) || emitter->lanes * type_size(LK_F32) != CACHE_LINE ||
        emitter->version->kernel != emitter->layout->interior.kernel ||
        !take_turn(&emitter->roots_due, emitter->layout->iterated_share))
        return NULL;
    Ref bits = as_bits(emitter, LK_F32, x), slot = new_slot(emitter, LLVMTypeOf(x));
    Ref are_tiny = both(emitter, has_any(emitter, bits, INT32_MAX),
                        negated(emitter, has_any(emitter, bits, TOP_OF_EXPONENT)));
    Branch tiny = begin_if(emitter, any_lane(emitter, are_tiny), HARDLY_EVER);
    put(emitter, slot, apply_intrinsic(emitter, "llvm.sqrt", &x, 1));
    begin_else(emitter, &tiny);
    put(emitter, slot, iterate(emitter, x));
    end_if(emitter, &tiny);
    return get(emitter, slot);
}
