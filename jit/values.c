/* Types, constants, and the small steps that everything else is made of. */
#include <string.h>

#include "jit/emitter.h"

enum { MOST_LANES = 256 };

LLVMTypeRef scalar_type(const Emitter *emitter, Type type) {
    if (type_is_float(type))
        return type == LK_F32 ? LLVMFloatTypeInContext(emitter->context)
                              : LLVMDoubleTypeInContext(emitter->context);
    return type == LK_BOOL ? emitter->i1
                           : LLVMIntTypeInContext(emitter->context, 8 * (unsigned)type_size(type));
}

LLVMTypeRef element_type(const Emitter *emitter, Type type) {
    return type == LK_BOOL ? emitter->i8 : scalar_type(emitter, type);
}

LLVMTypeRef vector_type(const Emitter *emitter, Type type) {
    return type == LK_BOOL ? emitter->mask_type
                           : LLVMVectorType(scalar_type(emitter, type), (unsigned)emitter->lanes);
}

bool is_vector(Ref value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

static int length_of(Ref vector) {
    return (int)LLVMGetVectorSize(LLVMTypeOf(vector));
}

LLVMTypeRef type_like(LLVMTypeRef element, Ref model) {
    return is_vector(model) ? LLVMVectorType(element, (unsigned)length_of(model)) : element;
}

static Ref whole_of(LLVMTypeRef type, int64_t value) {
    unsigned spare = 64 - LLVMGetIntTypeWidth(type);
    return LLVMConstInt(type, (uint64_t)value << spare >> spare, false);
}

Ref whole_like(Ref model, int64_t value) {
    if (!is_vector(model))
        return whole_of(LLVMTypeOf(model), value);
    Ref lanes[MOST_LANES];
    for (int i = 0; i < length_of(model); i++)
        lanes[i] = whole_of(LLVMGetElementType(LLVMTypeOf(model)), value);
    return LLVMConstVector(lanes, (unsigned)length_of(model));
}

Ref whole32(const Emitter *emitter, int64_t value) {
    return whole_of(emitter->i32, value);
}

Ref whole64(const Emitter *emitter, int64_t value) {
    return whole_of(emitter->i64, value);
}

Ref constant(Emitter *emitter, Type type, Scalar value) {
    if (!type_is_float(type))
        return whole_of(scalar_type(emitter, type), value.whole);
    /* LLVM would fold x * 1 to x and the like, which is wrong where subnormals are flushed. So in
     * fast math it is not shown any float. */
    Ref bits = whole64(emitter, value.whole);
    if (emitter->layout->general.kernel->math == LK_MATH_FAST)
        bits = LLVMBuildXor(emitter->prologue, bits, emitter->hidden_zero, "");
    if (type == LK_F32)
        bits = LLVMBuildTrunc(emitter->prologue, bits, emitter->i32, "");
    return LLVMBuildBitCast(emitter->prologue, bits, scalar_type(emitter, type), "");
}

Ref real(Emitter *emitter, Type type, double value) {
    return constant(emitter, type, scalar_cast(type, LK_F64, (Scalar){.f64 = value}));
}

Ref shuffle(Emitter *emitter, Ref a, Ref b, const int *lanes, int count) {
    Ref numbers[MOST_LANES];
    for (int i = 0; i < count; i++)
        numbers[i] = whole32(emitter, lanes[i]);
    return LLVMBuildShuffleVector(emitter->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(numbers, (unsigned)count), "");
}

Ref splat(Emitter *emitter, Ref scalar) {
    static const int zeros[MOST_LANES];
    if (LLVMTypeOf(scalar) == emitter->i1 && !emitter->target->has_mask_registers)
        scalar =
            LLVMBuildSExt(emitter->builder, scalar, LLVMGetElementType(emitter->mask_type), "");
    Ref empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), (unsigned)emitter->lanes));
    return shuffle(emitter,
                   LLVMBuildInsertElement(emitter->builder, empty, scalar, whole32(emitter, 0), ""),
                   NULL, zeros, emitter->lanes);
}

Ref ramp(const Emitter *emitter, LLVMTypeRef element, int64_t step) {
    Ref lanes[MOST_LANES];
    for (int i = 0; i < emitter->lanes; i++)
        lanes[i] = whole_of(element, i * step);
    return LLVMConstVector(lanes, (unsigned)emitter->lanes);
}

static Ref run_of_lanes(Emitter *emitter, Ref a, Ref b, int first, int count) {
    int lanes[MOST_LANES];
    for (int i = 0; i < count; i++)
        lanes[i] = first + i;
    return shuffle(emitter, a, b, lanes, count);
}

Ref slice(Emitter *emitter, Ref vector, int first, int count) {
    return count == length_of(vector) ? vector : run_of_lanes(emitter, vector, NULL, first, count);
}

/* `count` is a power of two. */
Ref concatenate(Emitter *emitter, Ref *vectors, int count) {
    if (count == 1)
        return vectors[0];
    Ref low = concatenate(emitter, vectors, count / 2),
        high = concatenate(emitter, vectors + count / 2, count / 2);
    return run_of_lanes(emitter, low, high, 0, 2 * length_of(low));
}

/* ---- Integers and conditions ---- */

Ref add(Emitter *emitter, Ref a, Ref b) {
    return LLVMBuildAdd(emitter->builder, a, b, "");
}

Ref subtract(Emitter *emitter, Ref a, Ref b) {
    return LLVMBuildSub(emitter->builder, a, b, "");
}

Ref multiply(Emitter *emitter, Ref a, Ref b) {
    return LLVMBuildMul(emitter->builder, a, b, "");
}

Ref both(Emitter *emitter, Ref a, Ref b) {
    return LLVMBuildAnd(emitter->builder, a, b, "");
}

Ref either(Emitter *emitter, Ref a, Ref b) {
    return LLVMBuildOr(emitter->builder, a, b, "");
}

Ref negated(Emitter *emitter, Ref a) {
    return LLVMBuildNot(emitter->builder, a, "");
}

Ref compare(Emitter *emitter, LLVMIntPredicate predicate, Ref a, Ref b) {
    return to_mask(emitter, LLVMBuildICmp(emitter->builder, predicate, a, b, ""));
}

Ref choose(Emitter *emitter, Ref condition, Ref a, Ref b) {
    return LLVMBuildSelect(emitter->builder, to_bits(emitter, condition), a, b, "");
}

Ref lesser(Emitter *emitter, Ref a, Ref b) {
    return apply_intrinsic(emitter, "llvm.smin", (Ref[]){a, b}, 2);
}

Ref greater(Emitter *emitter, Ref a, Ref b) {
    return apply_intrinsic(emitter, "llvm.smax", (Ref[]){a, b}, 2);
}

Ref widen(Emitter *emitter, Ref whole) {
    return LLVMBuildSExtOrBitCast(emitter->builder, whole, type_like(emitter->i64, whole), "");
}

Ref offset_by(Emitter *emitter, Ref pointer, Ref bytes) {
    return LLVMBuildGEP2(emitter->builder, emitter->i8, pointer, &bytes, 1, "");
}

/* ---- Masks ---- */

Ref to_mask(Emitter *emitter, Ref bits) {
    return is_vector(bits)
               ? LLVMBuildSExtOrBitCast(emitter->builder, bits,
                                        type_like(LLVMGetElementType(emitter->mask_type), bits), "")
               : bits;
}

Ref to_bits(Emitter *emitter, Ref mask) {
    if (LLVMTypeOf(mask) == type_like(emitter->i1, mask))
        return mask;
    return LLVMBuildICmp(emitter->builder, LLVMIntSLT, mask, whole_like(mask, 0), "");
}

Ref mask_as_number(Emitter *emitter, Ref mask) {
    Ref packed =
        LLVMBuildBitCast(emitter->builder, to_bits(emitter, mask),
                         LLVMIntTypeInContext(emitter->context, (unsigned)emitter->lanes), "");
    return LLVMBuildZExtOrBitCast(emitter->builder, packed, emitter->i64, "");
}

Ref lanes_within(Emitter *emitter, Ref start, Ref extent) {
    if (emitter->layout->lane_bytes >= 4)
        return compare(emitter, LLVMIntULT,
                       add(emitter, splat(emitter, start), ramp(emitter, emitter->i32, 1)),
                       splat(emitter, extent));
    /* Narrow lanes are compared as bytes, against bounds that are worked out once. */
    Ref low = subtract(emitter, whole64(emitter, 0), widen(emitter, start)),
        high = add(emitter, low, widen(emitter, extent));
    LLVMTypeRef number = emitter->i8;
    Ref lanes = ramp(emitter, number, 1), bounds[] = {low, high};
    for (int i = 0; i < 2; i++) {
        bounds[i] = lesser(emitter, greater(emitter, bounds[i], whole64(emitter, 0)),
                           whole64(emitter, emitter->lanes));
        bounds[i] = compare(
            emitter, LLVMIntSGT,
            splat(emitter, LLVMBuildTruncOrBitCast(emitter->builder, bounds[i], number, "")),
            lanes);
    }
    return both(emitter, negated(emitter, bounds[0]), bounds[1]);
}

Ref any_lane(Emitter *emitter, Ref mask) {
    return apply_intrinsic(emitter, "llvm.vector.reduce.or", (Ref[]){to_bits(emitter, mask)}, 1);
}

Ref all_lanes(Emitter *emitter, Ref mask) {
    return apply_intrinsic(emitter, "llvm.vector.reduce.and", (Ref[]){to_bits(emitter, mask)}, 1);
}

/* ---- Memory and calls ---- */

Ref new_slot(Emitter *emitter, LLVMTypeRef type) {
    return LLVMBuildAlloca(emitter->prologue, type, "");
}

Ref get(Emitter *emitter, Ref slot) {
    return LLVMBuildLoad2(emitter->builder, LLVMGetAllocatedType(slot), slot, "");
}

void put(Emitter *emitter, Ref slot, Ref value) {
    LLVMBuildStore(emitter->builder, value, slot);
}

void keep_for_reuse(Emitter *emitter, Ref value) {
    Ref arguments[] = {LLVMConstAllOnes(emitter->i1)};
    Ref function = LLVMGetIntrinsicDeclaration(
        emitter->module, LLVMLookupIntrinsicID("llvm.assume", strlen("llvm.assume")), NULL, 0);
    LLVMOperandBundleRef bundle = LLVMCreateOperandBundle("noundef", strlen("noundef"), &value, 1);
    LLVMBuildCallWithOperandBundles(emitter->builder, LLVMGlobalGetValueType(function), function,
                                    arguments, 1, &bundle, 1, "");
    LLVMDisposeOperandBundle(bundle);
}

Ref load_as(Emitter *emitter, LLVMTypeRef type, Ref address) {
    Ref load = LLVMBuildLoad2(emitter->builder, type, address, "");
    LLVMSetAlignment(load, 1);
    return load;
}

Ref store_at(Emitter *emitter, Ref address, Ref value) {
    Ref store = LLVMBuildStore(emitter->builder, value, address);
    LLVMSetAlignment(store, 1);
    return store;
}

Ref load_field(Emitter *emitter, LLVMTypeRef type, Ref base, size_t offset) {
    Ref bytes = whole64(emitter, (int64_t)offset);
    return LLVMBuildLoad2(emitter->prologue, type,
                          LLVMBuildGEP2(emitter->prologue, emitter->i8, base, &bytes, 1, ""), "");
}

Ref call_intrinsic(Emitter *emitter, const char *name, LLVMTypeRef *types, int type_count,
                   Ref *arguments, int count) {
    Ref function = LLVMGetIntrinsicDeclaration(
        emitter->module, LLVMLookupIntrinsicID(name, strlen(name)), types, (size_t)type_count);
    return LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(function), function, arguments,
                          (unsigned)count, "");
}

Ref apply_intrinsic(Emitter *emitter, const char *name, Ref *arguments, int count) {
    return call_intrinsic(emitter, name, (LLVMTypeRef[]){LLVMTypeOf(arguments[0])}, 1, arguments,
                          count);
}

Ref call_routine(Emitter *emitter, size_t offset, LLVMTypeRef result, Ref *arguments, int count) {
    LLVMTypeRef types[8];
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result ? result : LLVMVoidTypeInContext(emitter->context),
                                        types, (unsigned)count, false);
    return LLVMBuildCall2(emitter->builder, type,
                          load_field(emitter, emitter->pointer, emitter->routines, offset),
                          arguments, (unsigned)count, "");
}

/* ---- Packs ---- */

int part_offset(const Emitter *emitter, int axis, int part) {
    int from_last = emitter->version->kernel->rank - 1 - axis, across = emitter->group.across;
    return from_last == 0   ? part % across * emitter->lanes
           : from_last == 1 ? part / across << emitter->version->is_paired
                            : 0;
}

int source_part(const Emitter *emitter, const Node *node, int part) {
    const Lanes *lanes = emitter->version->lanes;
    int across = emitter->group.across;
    return (lanes->of[node->id].by_row ? part / across * across : 0) +
           (is_uniform(lanes, node) ? 0 : part % across);
}

Ref part_of(const Emitter *emitter, const Node *value, int part) {
    return emitter->version->packs[value->id].part[source_part(emitter, value, part)];
}

Ref vector_of(Emitter *emitter, const Node *value, int part) {
    Ref held = part_of(emitter, value, part);
    if (is_vector(held))
        return held;
    int32_t step = emitter->version->lanes->of[value->id].step;
    return step ? add(emitter, splat(emitter, held), ramp(emitter, emitter->i32, step))
                : splat(emitter, held);
}
