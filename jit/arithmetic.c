/* The pure operations, on scalars and vectors alike, each with the bits that op_evaluate() gives.
 */
#include <math.h>

#include "base/numbers.h"
#include "ir/range.h"
#include "jit/emitter.h"

Ref as_bits(Emitter *emitter, Type type, Ref real) {
    return LLVMBuildBitCast(emitter->builder, real,
                            type_like(type == LK_F32 ? emitter->i32 : emitter->i64, real), "");
}

static Ref real_like(Emitter *emitter, Type type, Ref model, double value) {
    Ref scalar = LLVMConstReal(scalar_type(emitter, type), value);
    return is_vector(model) ? splat(emitter, scalar) : scalar;
}

Ref compare_reals(Emitter *emitter, LLVMRealPredicate predicate, Ref a, Ref b) {
    return LLVMBuildFCmp(emitter->builder, predicate, a, b, "");
}

Ref fused(Emitter *emitter, Ref a, Ref b, Ref c) {
    return apply_intrinsic(emitter, "llvm.fma", (Ref[]){a, b, c}, 3);
}

/* The same value, of which LLVM then knows nothing. */
static Ref disguised(Emitter *emitter, Type type, Ref real) {
    Ref zero = LLVMBuildTruncOrBitCast(emitter->prologue, emitter->hidden_zero,
                                       type == LK_F32 ? emitter->i32 : emitter->i64, "");
    return LLVMBuildBitCast(emitter->builder,
                            either(emitter, as_bits(emitter, type, real),
                                   is_vector(real) ? splat(emitter, zero) : zero),
                            LLVMTypeOf(real), "");
}

/* ---- Casts ---- */

static Ref saturate(Emitter *emitter, Type to, Type from, Ref value) {
    LLVMTypeRef result = type_like(scalar_type(emitter, to), value);
    if (!is_vector(value) || !emitter->target->is_x86 || type_size(to) == 8 || to == LK_U32)
        return call_intrinsic(emitter, type_is_signed(to) ? "llvm.fptosi.sat" : "llvm.fptoui.sat",
                              (LLVMTypeRef[]){result, LLVMTypeOf(value)}, 2, &value, 1);
    /* LLVM would take this apart lane by lane. What is out of range converts to poison, and is
     * never chosen. */
    Ref whole = LLVMBuildFPToSI(emitter->builder, value, type_like(emitter->i32, value), "");
    int64_t low = TYPE_INFO[to].lowest, high = TYPE_INFO[to].highest;
    whole = choose(
        emitter,
        compare_reals(emitter, LLVMRealOGT, value, real_like(emitter, from, value, (double)low)),
        whole, whole_like(whole, low));
    whole = choose(
        emitter,
        compare_reals(emitter, LLVMRealOGE, value, real_like(emitter, from, value, (double)high)),
        whole_like(whole, high), whole);
    if (type_is_signed(to))
        whole = choose(emitter, compare_reals(emitter, LLVMRealUNO, value, value),
                       whole_like(whole, 0), whole);
    return LLVMBuildTruncOrBitCast(emitter->builder, whole, result, "");
}

/* For NEON, LLVM takes an i64 to an f32 by way of an f64, and so rounds twice. The first rounding
 * does nothing once the bits that an f64 may lack are folded into the one above them. */
static Ref fitted_to_f64(Emitter *emitter, Type type, Ref whole) {
    LLVMBuilderRef builder = emitter->builder;
    Ref low = whole_like(whole, 0x7FF);
    Ref carried = LLVMBuildAdd(builder, both(emitter, whole, low), low, "");
    Ref folded = both(emitter, either(emitter, whole, carried), LLVMBuildNot(builder, low, ""));
    int64_t below = (int64_t)type_is_signed(type) << 53;
    Ref raised = LLVMBuildAdd(builder, whole, whole_like(whole, below), "");
    return choose(
        emitter,
        compare(emitter, LLVMIntUGT, raised, whole_like(whole, below + (INT64_C(1) << 53))), folded,
        whole);
}

static Ref cast(Emitter *emitter, Type to, Type from, Ref value) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef result = type_like(scalar_type(emitter, to), value);
    if (to == from)
        return value;
    if (to == LK_BOOL && type_is_float(from))
        return to_mask(
            emitter, compare_reals(emitter, LLVMRealUNE, value, LLVMConstNull(LLVMTypeOf(value))));
    if (to == LK_BOOL)
        return compare(emitter, LLVMIntNE, value, whole_like(value, 0));
    if (from == LK_BOOL)
        value = to_bits(emitter, value);
    if (type_is_float(from) && to == LK_F32) /* LLVM would undo a widening, and keep a subnormal */
        value = disguised(emitter, from, value);
    if (type_is_float(from))
        return type_is_float(to) ? LLVMBuildFPCast(builder, value, result, "")
                                 : saturate(emitter, to, from, value);
    if (type_size(from) == 8 && to == LK_F32 && is_vector(value) && !emitter->target->is_x86)
        value = fitted_to_f64(emitter, from, value);
    if (type_is_float(to))
        return type_is_signed(from) ? LLVMBuildSIToFP(builder, value, result, "")
                                    : LLVMBuildUIToFP(builder, value, result, "");
    return LLVMBuildIntCast2(builder, value, result, type_is_signed(from), "");
}

/* LLVM would see a constant float, which in fast math it must not. */
static Ref bitcast(Emitter *emitter, Type to, Ref value) {
    value =
        LLVMBuildBitCast(emitter->builder, value, type_like(scalar_type(emitter, to), value), "");
    return type_is_float(to) ? disguised(emitter, to, value) : value;
}

/* ---- Integers ---- */

/* No processor divides vectors of integers, but an f64 holds any quotient of 32-bit ones closely
 * enough for its floor to be exact. The divisor is not 0 or -1.
 *
 * A divisor that lanes share mostly stays the same for long, and its reciprocal is found once. That
 * is off by far less than half of itself in the product, so adding that half keeps the floor. */
static Ref divide_as_reals(Emitter *emitter, Type type, Ref a, Ref b, bool is_shared) {
    LLVMBuilderRef builder = emitter->builder;
    Ref dividend = cast(emitter, LK_F64, type, a), divisor = cast(emitter, LK_F64, type, b),
        quotient = NULL;
    if (is_shared) {
        Ref one = splat(emitter, LLVMConstReal(scalar_type(emitter, LK_F64), 1));
        Ref half = splat(emitter, LLVMConstReal(scalar_type(emitter, LK_F64), 0.5));
        Ref reciprocal = LLVMBuildFDiv(builder, one, divisor, "");
        Ref nudge =
            LLVMBuildFMul(builder, apply_intrinsic(emitter, "llvm.fabs", &reciprocal, 1), half, "");
        quotient =
            apply_intrinsic(emitter, "llvm.fmuladd", (Ref[]){dividend, reciprocal, nudge}, 3);
    } else {
        quotient = LLVMBuildFDiv(builder, dividend, divisor, "");
    }
    quotient = apply_intrinsic(emitter, "llvm.floor", &quotient, 1);
    return type_is_signed(type) ? LLVMBuildFPToSI(emitter->builder, quotient, LLVMTypeOf(a), "")
                                : LLVMBuildFPToUI(emitter->builder, quotient, LLVMTypeOf(a), "");
}

static Ref divide(Emitter *emitter, Type type, Ref a, Ref b) {
    LLVMBuilderRef builder = emitter->builder;
    Ref zero = whole_like(a, 0), one = whole_like(a, 1);
    bool is_signed = type_is_signed(type);
    /* Dividing by 0 or -1 is multiplying by it, and would trap. */
    Ref trivial = is_signed ? compare(emitter, LLVMIntULE, add(emitter, b, one), one)
                            : compare(emitter, LLVMIntEQ, b, zero);
    Ref divisor = choose(emitter, trivial, one, b), quotient = NULL;
    if (is_vector(a) && !LLVMIsConstant(b) && type_size(type) < 8) {
        quotient = divide_as_reals(emitter, type, a, divisor, LLVMIsAShuffleVectorInst(b));
    } else if (!is_signed) {
        quotient = LLVMBuildUDiv(builder, a, divisor, "");
    } else {
        quotient = LLVMBuildSDiv(builder, a, divisor, "");
        Ref remainder = subtract(emitter, a, multiply(emitter, quotient, divisor));
        Ref rounded_up =
            both(emitter, compare(emitter, LLVMIntNE, remainder, zero),
                 compare(emitter, LLVMIntSLT, LLVMBuildXor(builder, remainder, divisor, ""), zero));
        quotient = choose(emitter, rounded_up, subtract(emitter, quotient, one), quotient);
    }
    return choose(emitter, trivial, multiply(emitter, a, b), quotient);
}

static Ref modulo(Emitter *emitter, Type type, Ref a, Ref b) {
    Ref zero = whole_like(a, 0);
    return choose(emitter, compare(emitter, LLVMIntEQ, b, zero), zero,
                  subtract(emitter, a, multiply(emitter, divide(emitter, type, a, b), b)));
}

static Ref operate_on_wholes(Emitter *emitter, Op op, Type type, Ref a, Ref b) {
    LLVMBuilderRef builder = emitter->builder;
    bool is_signed = type_is_signed(type);
    if (op == OP_SHL || op == OP_SHR)
        b = both(emitter, b, whole_like(b, 8 * type_size(type) - 1));
    switch (op) {
    case OP_ADD: return add(emitter, a, b);
    case OP_SUB: return subtract(emitter, a, b);
    case OP_MUL: return multiply(emitter, a, b);
    case OP_DIV: return divide(emitter, type, a, b);
    case OP_MOD: return modulo(emitter, type, a, b);
    case OP_NEG: return LLVMBuildNeg(builder, a, "");
    case OP_ABS:
        return is_signed
                   ? apply_intrinsic(emitter, "llvm.abs", (Ref[]){a, LLVMConstNull(emitter->i1)}, 2)
                   : a;
    case OP_MIN:
        return apply_intrinsic(emitter, is_signed ? "llvm.smin" : "llvm.umin", (Ref[]){a, b}, 2);
    case OP_MAX:
        return apply_intrinsic(emitter, is_signed ? "llvm.smax" : "llvm.umax", (Ref[]){a, b}, 2);
    case OP_AND: return both(emitter, a, b);
    case OP_OR: return either(emitter, a, b);
    case OP_XOR: return LLVMBuildXor(builder, a, b, "");
    case OP_NOT: return negated(emitter, a);
    case OP_SHL: return LLVMBuildShl(builder, a, b, "");
    case OP_SHR:
        return is_signed ? LLVMBuildAShr(builder, a, b, "") : LLVMBuildLShr(builder, a, b, "");
    case OP_POPCOUNT: return apply_intrinsic(emitter, "llvm.ctpop", &a, 1);
    case OP_EQ: return compare(emitter, LLVMIntEQ, a, b);
    case OP_NE: return compare(emitter, LLVMIntNE, a, b);
    case OP_LT: return compare(emitter, is_signed ? LLVMIntSLT : LLVMIntULT, a, b);
    default: return compare(emitter, is_signed ? LLVMIntSLE : LLVMIntULE, a, b);
    }
}

/* ---- Floats ---- */

/* On x86 it is asked for by name, so that the flushing does not depend on what LLVM recognises. */
Ref first_if_beyond(Emitter *emitter, Op op, Type type, Ref a, Ref b) {
    static const char *const names[2][2][3] = {
        {{"llvm.x86.sse.min.ps", "llvm.x86.avx.min.ps.256", "llvm.x86.avx512.min.ps.512"},
         {"llvm.x86.sse2.min.pd", "llvm.x86.avx.min.pd.256", "llvm.x86.avx512.min.pd.512"}},
        {{"llvm.x86.sse.max.ps", "llvm.x86.avx.max.ps.256", "llvm.x86.avx512.max.ps.512"},
         {"llvm.x86.sse2.max.pd", "llvm.x86.avx.max.pd.256", "llvm.x86.avx512.max.pd.512"}}};
    int bytes = is_vector(a) ? (int)LLVMGetVectorSize(LLVMTypeOf(a)) * type_size(type) : 0;
    if (emitter->target->is_x86 && bytes >= 16 && bytes <= emitter->target->vector_bytes)
        return call_intrinsic(emitter, names[op == OP_MAX][type == LK_F64][bytes / 32], NULL, 0,
                              (Ref[]){a, b, whole32(emitter, 4)}, bytes == 64 ? 3 : 2);
    Ref chosen = choose(
        emitter, compare_reals(emitter, op == OP_MIN ? LLVMRealOLT : LLVMRealOGT, a, b), a, b);
    Ref one = constant(emitter, type, scalar_cast(type, LK_I64, (Scalar){1}));
    return LLVMBuildFMul(
        emitter->builder, chosen,
        is_vector(a) ? slice(emitter, splat(emitter, one), 0, bytes / type_size(type)) : one, "");
}

static Ref operate_on_reals(Emitter *emitter, Op op, Type type, Ref *arguments) {
    LLVMBuilderRef builder = emitter->builder;
    Ref a = arguments[0], b = arguments[OP_INFO[op].arity - 1];
    switch (op) {
    case OP_ADD: return LLVMBuildFAdd(builder, a, b, "");
    case OP_SUB: return LLVMBuildFSub(builder, a, b, "");
    case OP_MUL: return LLVMBuildFMul(builder, a, b, "");
    case OP_DIV: return LLVMBuildFDiv(builder, a, b, "");
    case OP_NEG: return LLVMBuildFNeg(builder, a, "");
    case OP_ABS: return apply_intrinsic(emitter, "llvm.fabs", arguments, 1);
    case OP_MIN:
    case OP_MAX: {
        Ref chosen = first_if_beyond(emitter, op, type, a, b);
        Ref is_nan = compare_reals(emitter, LLVMRealUNO, a, a);
        if (emitter->target->has_mask_registers)
            return choose(emitter, is_nan, a, chosen);
        chosen = as_bits(emitter, type, chosen); /* all ones is a NaN, and quicker than a blend */
        Ref nan = LLVMBuildSExt(builder, is_nan, LLVMTypeOf(chosen), "");
        return LLVMBuildBitCast(builder, either(emitter, chosen, nan), LLVMTypeOf(a), "");
    }
    case OP_FMA: return apply_intrinsic(emitter, "llvm.fma", arguments, 3);
    case OP_SQRT: return apply_intrinsic(emitter, "llvm.sqrt", arguments, 1);
    case OP_FLOOR: return apply_intrinsic(emitter, "llvm.floor", arguments, 1);
    case OP_CEIL: return apply_intrinsic(emitter, "llvm.ceil", arguments, 1);
    case OP_ROUND: return apply_intrinsic(emitter, "llvm.rint", arguments, 1);
    case OP_TRUNC: return apply_intrinsic(emitter, "llvm.trunc", arguments, 1);
    case OP_EQ: return to_mask(emitter, compare_reals(emitter, LLVMRealOEQ, a, b));
    case OP_NE: return to_mask(emitter, compare_reals(emitter, LLVMRealUNE, a, b));
    case OP_LT: return to_mask(emitter, compare_reals(emitter, LLVMRealOLT, a, b));
    case OP_LE: return to_mask(emitter, compare_reals(emitter, LLVMRealOLE, a, b));
    default: return emit_math(emitter, op, type, arguments);
    }
}

Ref emit_operation(Emitter *emitter, Op op, Type result, Type operand, Ref *arguments) {
    if (op == OP_SELECT)
        return choose(emitter, arguments[0], arguments[1], arguments[2]);
    if (op == OP_CAST)
        return cast(emitter, result, operand, arguments[0]);
    if (op == OP_BITCAST)
        return bitcast(emitter, result, arguments[0]);
    if (op == OP_FROM_HALF || op == OP_TO_HALF)
        return convert_half(emitter, op, arguments[0]);
    return type_is_float(operand) ? operate_on_reals(emitter, op, operand, arguments)
                                  : operate_on_wholes(emitter, op, operand, arguments[0],
                                                      arguments[OP_INFO[op].arity - 1]);
}

/* ---- Nodes ---- */

/* LLVM turns `a < b ? a : b` into a minimum, which flushes a subnormal that a choice must not. */
static bool looks_like_extreme(const Emitter *emitter, const Node *select) {
    const Node *test = select->arguments[0];
    return emitter->version->kernel->math == LK_MATH_FAST && type_is_float(select->type) &&
           op_is(test->op, COMPARES) &&
           (test->arguments[0] == select->arguments[1] ||
            test->arguments[1] == select->arguments[1]);
}

static Ref index_in_part(Emitter *emitter, int axis, int part) {
    int offset = part_offset(emitter, axis, part);
    return LLVMBuildTrunc(emitter->builder,
                          add(emitter, emitter->cell[axis], whole64(emitter, offset)), emitter->i32,
                          "");
}

static Ref argument_value(Emitter *emitter, const Node *node) {
    Ref scalars = load_field(emitter, emitter->pointer, emitter->launch, offsetof(Launch, scalars));
    return from_element(emitter, node->type,
                        load_field(emitter, element_type(emitter, node->type), scalars,
                                   sizeof(Scalar) * (size_t)node->number));
}

/* Vectors start at multiples of the lane count, so the low bits of `x + y` are the same in each of
 * a row's. Returns a value that has them and does not depend on x, or null. */
static Ref low_bits_along_row(Emitter *emitter, const Node *node, int part) {
    const Lanes *lanes = emitter->version->lanes;
    if (node->op != OP_AND || node->type != LK_I32 || node->arguments[1]->op != OP_CONSTANT ||
        (uint64_t)node->arguments[1]->constant.whole >= (uint64_t)emitter->lanes)
        return NULL;
    Affine form = affine_of(node->arguments[0]);
    int64_t step = affine_take_index(&form, emitter->version->kernel->rank - 1);
    Ref first = whole32(emitter, form.constant);
    for (int i = 0; i < form.count; i++) {
        if (!is_uniform(lanes, form.terms[i].value))
            return NULL;
        first = add(emitter, first,
                    multiply(emitter, part_of(emitter, form.terms[i].value, part),
                             whole32(emitter, form.terms[i].factor)));
    }
    return step ? add(emitter, splat(emitter, first), ramp(emitter, emitter->i32, step)) : NULL;
}

/* LLVM drops a widening that the next operation narrows again. */
static Ref operate_on_halves(Emitter *emitter, const Node *node, Half half, Ref *arguments) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef narrow =
        LLVMVectorType(LLVMInt16TypeInContext(emitter->context), (unsigned)emitter->lanes);
    for (int i = node->op == OP_SELECT; i < node->count; i++)
        arguments[i] = LLVMBuildTrunc(builder, arguments[i], narrow, "");
    Ref result = emit_operation(emitter, node->op, node->type,
                                half == SIGNED_HALF ? LK_I32 : LK_U32, arguments);
    return node->type == LK_BOOL ? result
                                 : LLVMBuildIntCast2(builder, result, vector_type(emitter, LK_I32),
                                                     half == SIGNED_HALF, "");
}

Ref pure_in_part(Emitter *emitter, const Node *node, int part) {
    const Lanes *lanes = emitter->version->lanes;
    if (node->op == OP_CONSTANT)
        return constant(emitter, node->type, node->constant);
    if (node->op == OP_ARGUMENT)
        return argument_value(emitter, node);
    if (node->op == OP_INDEX)
        return index_in_part(emitter, node->number, part);
    Ref arguments[3] = {0};
    for (int i = 0; i < node->count; i++) {
        bool as_it_is = !lanes->of[node->id].varying || (node->op == OP_SELECT && i == 0);
        arguments[i] = as_it_is ? part_of(emitter, node->arguments[i], part)
                                : vector_of(emitter, node->arguments[i], part);
    }
    const Node *first = node->arguments[0];
    Ref low_bits = low_bits_along_row(emitter, node, part);
    arguments[0] = low_bits ? low_bits : arguments[0];
    const Half *halves = emitter->version->halves;
    if (halves && halves[node->id] && node->op != OP_CAST)
        return operate_on_halves(emitter, node, halves[node->id], arguments);
    Ref without_divider = node->op == OP_SQRT ? iterate_root(emitter, node, arguments[0])
                                              : multiply_by_reciprocal(emitter, node, arguments);
    if (!without_divider)
        without_divider = estimate_quotient(emitter, node, arguments);
    if (without_divider)
        return without_divider;
    if (node->op == OP_SELECT && looks_like_extreme(emitter, node))
        arguments[1] = disguised(emitter, node->type, arguments[1]);
    if ((node->op == OP_MIN || node->op == OP_MAX) && type_is_float(node->type) &&
        first->op == OP_CONSTANT && !isnan(scalar_to_double(first->type, first->constant)))
        return first_if_beyond(emitter, node->op, node->type, arguments[0], arguments[1]);
    return emit_operation(emitter, node->op, node->type, node->arguments[node->count - 1]->type,
                          arguments);
}

void emit_pure(Emitter *emitter, const Node *node) {
    FOR_EACH_PART (part, emitter)
        if (source_part(emitter, node, part) == part)
            emitter->version->packs[node->id].part[part] = pure_in_part(emitter, node, part);
}
