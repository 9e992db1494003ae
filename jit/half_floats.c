/* Conversions between f16 and f32: one instruction where the target has it, or else by their bits.
 */
#include "jit/emitter.h"

static Ref like(Emitter *emitter, Type type, Ref value) {
    return LLVMBuildBitCast(emitter->builder, value, type_like(scalar_type(emitter, type), value),
                            "");
}

static Ref shifted(Emitter *emitter, Ref bits, int left) {
    return left > 0 ? LLVMBuildShl(emitter->builder, bits, whole_like(bits, left), "")
                    : LLVMBuildLShr(emitter->builder, bits, whole_like(bits, -left), "");
}

static Ref plus(Emitter *emitter, Ref bits, int64_t more) {
    return add(emitter, bits, whole_like(bits, more));
}

static Ref masked(Emitter *emitter, Ref bits, int64_t mask) {
    return both(emitter, bits, whole_like(bits, mask));
}

static Ref is_below(Emitter *emitter, Ref bits, int64_t limit) {
    return compare(emitter, LLVMIntULT, bits, whole_like(bits, limit));
}

/* A half's last unit, 2^-24, is that of the f32s from one half up. */
enum { ONE_HALF = 0x3F000000, EXPONENT_GAP = (127 - 15) << 23 };

static Ref widen_by_bits(Emitter *emitter, Ref half) {
    Ref bits = LLVMBuildZExt(emitter->builder, half, type_like(emitter->i32, half), "");
    Ref size = masked(emitter, bits, 0x7FFF), moved = shifted(emitter, size, 13);
    Ref tiny = LLVMBuildFSub(emitter->builder, like(emitter, LK_F32, plus(emitter, size, ONE_HALF)),
                             like(emitter, LK_F32, whole_like(size, ONE_HALF)), "");
    Ref beyond = choose(emitter, is_below(emitter, size, 0x7C01), whole_like(size, 0x7F800000),
                        either(emitter, moved, whole_like(size, 0x7FC00000)));
    Ref wide = choose(emitter, is_below(emitter, size, 0x400), like(emitter, LK_I32, tiny),
                      choose(emitter, is_below(emitter, size, 0x7C00),
                             plus(emitter, moved, EXPONENT_GAP), beyond));
    return like(emitter, LK_F32,
                either(emitter, wide, shifted(emitter, masked(emitter, bits, 0x8000), 16)));
}

static Ref narrow_by_bits(Emitter *emitter, Ref real) {
    Ref bits = like(emitter, LK_I32, real), size = masked(emitter, bits, INT32_MAX);
    Ref tiny = LLVMBuildFAdd(emitter->builder, like(emitter, LK_F32, size),
                             like(emitter, LK_F32, whole_like(size, ONE_HALF)), "");
    Ref kept = shifted(emitter, size, -13);
    Ref rounded = add(emitter, plus(emitter, size, 0xFFF - EXPONENT_GAP), masked(emitter, kept, 1));
    Ref beyond = choose(emitter, is_below(emitter, size, 0x7F800001), whole_like(size, 0x7C00),
                        either(emitter, masked(emitter, kept, 0x3FF), whole_like(size, 0x7E00)));
    Ref half = choose(emitter, is_below(emitter, size, 0x38800000),
                      plus(emitter, like(emitter, LK_I32, tiny), -ONE_HALF),
                      choose(emitter, is_below(emitter, size, 0x47800000),
                             shifted(emitter, rounded, -13), beyond));
    half = either(emitter, half, masked(emitter, shifted(emitter, bits, -16), 0x8000));
    return LLVMBuildTrunc(emitter->builder, half, type_like(scalar_type(emitter, LK_F16), half),
                          "");
}

Ref convert_half(Emitter *emitter, Op op, Ref value) {
    LLVMBuilderRef builder = emitter->builder;
    /* Every processor with AVX2 has F16C. */
    if (emitter->target->is_x86 && !emitter->target->has_avx2)
        return op == OP_FROM_HALF ? widen_by_bits(emitter, value) : narrow_by_bits(emitter, value);
    LLVMTypeRef half = type_like(LLVMHalfTypeInContext(emitter->context), value);
    if (op == OP_TO_HALF)
        return like(emitter, LK_F16, LLVMBuildFPTrunc(builder, value, half, ""));
    return LLVMBuildFPExt(builder, LLVMBuildBitCast(builder, value, half, ""),
                          type_like(scalar_type(emitter, LK_F32), value), "");
}
