/* The math built-ins: calls to SLEEF, and the short forms of ir/short_form.h. */
#include "base/numbers.h"
#include "ir/short_form.h"
#include "jit/emitter.h"
#include "jit/routines.h"

static Ref call_lane_by_lane(Emitter *emitter, Op op, Type type, Ref *arguments) {
    size_t slot = math_slot(op, type, type_size(type), emitter->version->kernel->math);
    Ref results = LLVMGetPoison(LLVMTypeOf(arguments[0]));
    for (int lane = 0; lane < emitter->lanes; lane++) {
        Ref own[2] = {0}, index = whole32(emitter, lane);
        for (int i = 0; i < OP_INFO[op].arity; i++)
            own[i] = LLVMBuildExtractElement(emitter->builder, arguments[i], index, "");
        Ref result = call_routine(emitter, slot, LLVMTypeOf(own[0]), own, OP_INFO[op].arity);
        results = LLVMBuildInsertElement(emitter->builder, results, result, index, "");
    }
    return results;
}

static Ref call_sleef(Emitter *emitter, Op op, Type type, Ref *arguments) {
    lk_math math = emitter->version->kernel->math;
    int count = OP_INFO[op].arity, size = type_size(type);
    if (!is_vector(arguments[0]))
        return call_routine(emitter, math_slot(op, type, size, math), LLVMTypeOf(arguments[0]),
                            arguments, count);
    if (emitter->target->is_wasm)
        return call_lane_by_lane(emitter, op, type, arguments);
    int width = (int)least(emitter->lanes, emitter->target->vector_bytes / size);
    Ref results[32];
    for (int piece = 0; piece < emitter->lanes / width; piece++) {
        Ref pieces[2] = {0};
        for (int i = 0; i < count; i++)
            pieces[i] = slice(emitter, arguments[i], piece * width, width);
        results[piece] = call_routine(emitter, math_slot(op, type, width * size, math),
                                      LLVMTypeOf(pieces[0]), pieces, count);
    }
    return concatenate(emitter, results, emitter->lanes / width);
}

static Ref number_like(Emitter *emitter, Ref model, double value) {
    LLVMTypeRef type = LLVMTypeOf(model);
    Ref scalar = LLVMConstReal(is_vector(model) ? LLVMGetElementType(type) : type, value);
    return is_vector(model) ? splat(emitter, scalar) : scalar;
}

static Ref size_of(Emitter *emitter, Ref x) {
    return apply_intrinsic(emitter, "llvm.fabs", &x, 1);
}

static Ref is_beyond(Emitter *emitter, Ref size, LLVMRealPredicate side, double limit) {
    return LLVMBuildFCmp(emitter->builder, side, size, number_like(emitter, size, limit), "");
}

static Ref is_tiny(Emitter *emitter, Ref size, double limit) {
    return both(emitter, is_beyond(emitter, size, LLVMRealOGT, 0),
                is_beyond(emitter, size, LLVMRealOLT, limit));
}

static Ref is_rare(Emitter *emitter, const MathRange *range, Ref size) {
    Ref low = range->low ? is_tiny(emitter, size, range->low) : NULL;
    Ref high = range->high ? is_beyond(emitter, size, LLVMRealOGT, range->high) : NULL;
    return low && high ? either(emitter, low, high) : low ? low : high;
}

static Ref in_memory(Emitter *emitter, Ref value) {
    Ref slot = new_slot(emitter, LLVMTypeOf(value));
    put(emitter, slot, value);
    return slot;
}

static Ref mend_rare_lanes(Emitter *emitter, Op op, Type type, Ref a, Ref b, Ref result) {
    const MathRange *range = math_range(op, type);
    Ref first = size_of(emitter, range->of_result ? result : a), second = size_of(emitter, b);
    if (range->of_larger)
        first = first_if_beyond(emitter, OP_MAX, type, first, second);
    Ref rare = is_rare(emitter, range, first), kept = in_memory(emitter, result);
    if (a != b && !range->of_larger && !range->of_result)
        rare = either(emitter, rare, is_rare(emitter, range, second));

    Branch branch = begin_if(emitter, is_vector(a) ? any_lane(emitter, rare) : rare, HARDLY_EVER);
    Ref mended = in_memory(emitter, result);
    Ref call[] = {whole32(emitter, op),
                  whole32(emitter, type),
                  whole32(emitter, emitter->version->kernel->math),
                  is_vector(a) ? mask_as_number(emitter, rare) : whole64(emitter, 1),
                  in_memory(emitter, a),
                  in_memory(emitter, b),
                  mended};
    call_routine(emitter, offsetof(Routines, mend_lanes), NULL, call, COUNT_OF(call));
    put(emitter, kept, get(emitter, mended));
    end_if(emitter, &branch);
    return get(emitter, kept);
}

/* As math_evaluate() does. */
static Ref call_math(Emitter *emitter, Op op, Type type, Ref *arguments) {
    const MathRange *range = math_range(op, type);
    Ref a = arguments[0], result = call_sleef(emitter, op, type, arguments);
    if (range->low || range->high)
        result = mend_rare_lanes(emitter, op, type, a, arguments[OP_INFO[op].arity - 1], result);
    if (!range->identity_below)
        return result;
    return choose(emitter, is_tiny(emitter, size_of(emitter, a), range->identity_below), a, result);
}

static Ref multiply_add(Emitter *emitter, Ref a, Ref b, Ref c) {
    return apply_intrinsic(emitter, "llvm.fma", (Ref[]){a, b, c}, 3);
}

/* Takes whole periods off `*rest`, and returns a float that has their number in its low bits. */
static Ref reduce(Emitter *emitter, const ShortForm *form, Ref *rest) {
    LLVMBuilderRef builder = emitter->builder;
    Ref rounder = number_like(emitter, *rest, form->rounder),
        shift = number_like(emitter, *rest, form->shift);
    Ref rounded = multiply_add(emitter, *rest, number_like(emitter, *rest, form->per_period),
                               form->shift ? shift : rounder);
    rounded = form->shift ? LLVMBuildFAdd(builder, rounded, rounder, "") : rounded;
    Ref periods = LLVMBuildFSub(builder, LLVMBuildFSub(builder, rounded, rounder, ""), shift, "");
    for (int i = 0; i < form->part_count; i++)
        *rest =
            multiply_add(emitter, periods, number_like(emitter, *rest, -form->period[i]), *rest);
    return rounded;
}

static Ref emit_short_form(Emitter *emitter, const ShortForm *form, Op op, Ref x) {
    LLVMBuilderRef builder = emitter->builder;
    bool is_wave = op != OP_EXP;
    Ref rest = is_wave ? x
                       : first_if_beyond(emitter, OP_MAX, LK_F32,
                                         number_like(emitter, x, LEAST_EXPONENT), x);
    Ref count = as_bits(emitter, LK_F32, reduce(emitter, form, &rest));
    count = LLVMBuildShl(builder, count, whole_like(count, is_wave ? 31 : 23), "");

    Ref power = is_wave ? LLVMBuildFMul(builder, rest, rest, "") : rest;
    Ref sum = number_like(emitter, x, form->terms[0]);
    for (int i = 1; i < form->term_count; i++)
        sum = multiply_add(emitter, sum, power, number_like(emitter, x, form->terms[i]));
    if (!is_wave)
        return LLVMBuildFMul(builder, sum, LLVMBuildBitCast(builder, count, LLVMTypeOf(x), ""), "");
    Ref bits = as_bits(emitter, LK_F32, LLVMBuildFMul(builder, sum, rest, ""));
    return LLVMBuildBitCast(builder, LLVMBuildXor(builder, bits, count, ""), LLVMTypeOf(x), "");
}

/* A quotient with a bit for its halves is rounded by less than one, so one fused step leaves the
 * exact remainder, or that less the divisor. Nothing is subnormal if the operands are not close to
 * it. */
static Ref emit_remainder(Emitter *emitter, Type type, Ref *arguments) {
    LLVMBuilderRef builder = emitter->builder;
    Ref a = size_of(emitter, arguments[0]), b = size_of(emitter, arguments[1]);
    Ref quotient = LLVMBuildFDiv(builder, a, b, ""), slot = new_slot(emitter, LLVMTypeOf(a));
    Ref turns = apply_intrinsic(emitter, "llvm.floor", &quotient, 1);
    Ref rest = multiply_add(emitter, LLVMBuildFNeg(builder, turns, ""), b, a);
    rest =
        choose(emitter, LLVMBuildFCmp(builder, LLVMRealOLT, rest, number_like(emitter, a, 0), ""),
               LLVMBuildFAdd(builder, rest, b, ""), rest);
    put(emitter, slot, apply_intrinsic(emitter, "llvm.copysign", (Ref[]){rest, arguments[0]}, 2));

    Ref tiny = number_like(emitter, a, 0x1p-60F), bits = as_bits(emitter, type, a);
    Ref unusual = both(emitter, LLVMBuildFCmp(builder, LLVMRealOLT, a, tiny, ""),
                       LLVMBuildIsNotNull(builder, bits, ""));
    Ref lesser_pairs[][2] = {{b, tiny},
                             {number_like(emitter, a, 0x1p60F), b},
                             {number_like(emitter, a, type == LK_F32 ? 0x1p23 : 0x1p52), quotient}};
    for (int i = 0; i < COUNT_OF(lesser_pairs); i++)
        unusual =
            either(emitter, unusual,
                   LLVMBuildFCmp(builder, LLVMRealULT, lesser_pairs[i][0], lesser_pairs[i][1], ""));
    Branch branch =
        begin_if(emitter, is_vector(a) ? any_lane(emitter, unusual) : unusual, HARDLY_EVER);
    put(emitter, slot, call_math(emitter, OP_FMOD, type, arguments));
    end_if(emitter, &branch);
    return get(emitter, slot);
}

Ref emit_math(Emitter *emitter, Op op, Type type, Ref *arguments) {
    if (op == OP_FMOD && (type == LK_F32 || emitter->target->has_fma))
        return emit_remainder(emitter, type, arguments);
    const ShortForm *form = short_form_of(op, type, emitter->version->kernel->math);
    if (!form || !emitter->target->has_fma)
        return call_math(emitter, op, type, arguments);
    Ref x = arguments[0], slot = new_slot(emitter, LLVMTypeOf(x));
    Ref size = op == OP_EXP ? x : size_of(emitter, x);
    Ref beyond = LLVMBuildFCmp(emitter->builder, LLVMRealUGT, size,
                               number_like(emitter, x, form->limit), "");
    put(emitter, slot, emit_short_form(emitter, form, op, x));
    Branch branch =
        begin_if(emitter, is_vector(x) ? any_lane(emitter, beyond) : beyond, HARDLY_EVER);
    put(emitter, slot,
        choose(emitter, beyond, call_math(emitter, op, type, arguments), get(emitter, slot)));
    end_if(emitter, &branch);
    return get(emitter, slot);
}
