/* Division by a value that all cells share, such as a grid's spacing, with the bits that the
 * divider would give. A kernel that would wait for the divider does some of its divisions so.
 *
 * The product with the rounded reciprocal is corrected once, by its exact remainder. Brisebarre,
 * Muller and Raina (2004) show that this rounds rightly, if nothing overflows or is subnormal. A
 * vector with a dividend for which that is not sure goes to the divider. */
#include "jit/emitter.h"

/* With a moderate dividend, such divisors leave the quotient and the remainder normal. */
static double largest_divisor(Type type) {
    return type == LK_F32 ? 0x1p40 : 0x1p400;
}

static int64_t top_of_exponent(Type type) {
    return INT64_C(1) << (8 * type_size(type) - 2);
}

static void find_reciprocal(Node *node, void *context) {
    Emitter *emitter = context;
    if (!divides_by_invariant(node))
        return;
    Type type = node->type;
    Ref divisor = part_of(emitter, node->arguments[1], 0);
    Ref size = apply_intrinsic(emitter, "llvm.fabs", &divisor, 1);
    Ref is_usable = both(
        emitter,
        compare_reals(emitter, LLVMRealOLE, size, real(emitter, type, largest_divisor(type))),
        compare_reals(emitter, LLVMRealOGE, size, real(emitter, type, 1 / largest_divisor(type))));
    /* Any other divisor has only zeros multiplied, and by what it makes of zero. */
    Ref dividend = choose(emitter, is_usable, real(emitter, type, 1), real(emitter, type, 0));
    Ref bits = as_bits(emitter, type, divisor);
    emitter->version->reciprocals[node->id] = (Reciprocal){
        LLVMBuildFDiv(emitter->builder, dividend, divisor, ""),
        choose(emitter, is_usable, whole_like(bits, top_of_exponent(type)), whole_like(bits, 0))};
}

void find_reciprocals(Emitter *emitter) {
    Version *version = emitter->version;
    if (!emitter->layout->multiplied_share)
        return;
    version->reciprocals = NEW_ARRAY(emitter->arena, Reciprocal, version->kernel->node_count);
    block_visit(&version->kernel->body, find_reciprocal, emitter);
}

/* A number is moderate if the top two bits of its exponent differ. */
static Ref are_extreme(Emitter *emitter, Type type, Ref bits, Ref moderate_bit) {
    Ref carried = add(emitter, bits, whole_like(bits, top_of_exponent(type) / 2));
    return compare(emitter, LLVMIntEQ, both(emitter, carried, splat(emitter, moderate_bit)),
                   whole_like(bits, 0));
}

/* The divisions take turns. */
Ref multiply_by_reciprocal(Emitter *emitter, const Node *node, Ref *arguments) {
    const Reciprocal *reciprocals = emitter->version->reciprocals;
    if (!reciprocals || !divides_by_invariant(node) || !is_vector(arguments[0]) ||
        !take_turn(&emitter->reciprocals_due, emitter->layout->multiplied_share))
        return NULL;
    LLVMBuilderRef builder = emitter->builder;
    Ref x = arguments[0], divisor = arguments[1], slot = new_slot(emitter, LLVMTypeOf(x));
    Ref bits = as_bits(emitter, node->type, x);
    Ref size = both(emitter, bits, whole_like(bits, (top_of_exponent(node->type) - 1) * 2 + 1));
    Ref are_nonzero = compare(emitter, LLVMIntNE, size, whole_like(bits, 0));
    Ref are_unsure =
        both(emitter, are_nonzero,
             are_extreme(emitter, node->type, bits, reciprocals[node->id].moderate_bit));
    Branch unsure = begin_if(emitter, any_lane(emitter, are_unsure), HARDLY_EVER);
    put(emitter, slot, LLVMBuildFDiv(builder, x, divisor, ""));
    begin_else(emitter, &unsure);
    Ref reciprocal = splat(emitter, reciprocals[node->id].value);
    Ref first = LLVMBuildFMul(builder, x, reciprocal, "");
    Ref remainder = fused(emitter, LLVMBuildFNeg(builder, first, ""), divisor, x);
    /* A correction could change a zero's sign. */
    put(emitter, slot,
        choose(emitter, are_nonzero, fused(emitter, remainder, reciprocal, first), first));
    end_if(emitter, &unsure);
    return get(emitter, slot);
}
