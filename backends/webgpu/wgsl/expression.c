#include "backends/webgpu/wgsl/expression.h"

#include <inttypes.h>
#include <math.h>

#include "ir/sink.h"

static const char *float_constant(Shader *shader, Type type, double value) {
    const char *name = type_name(type);
    if (isnan(value))
        return SHADER_TEXT(shader, "lk_nan_%s()", name);
    if (isinf(value))
        return SHADER_TEXT(shader, "(%slk_infinity_%s())", value < 0 ? "-" : "", name);
    /* Written from integers, since the host's locale may have a decimal comma. */
    int exponent = 0, digits = type == LK_F32 ? 24 : 53;
    int64_t mantissa = (int64_t)ldexp(frexp(fabs(value), &exponent), digits);
    for (exponent -= digits; mantissa && mantissa % 2 == 0; mantissa /= 2)
        exponent++;
    return SHADER_TEXT(shader, "%s(%s0x%" PRIx64 "p%d)", name, signbit(value) ? "-" : "", mantissa,
                       mantissa ? exponent : 0);
}

const char *wgsl_constant(Shader *shader, Type type, Scalar value) {
    if (type_is_float(type))
        return float_constant(shader, type, scalar_to_double(type, value));
    if (type == LK_BOOL)
        return value.whole ? "true" : "false";
    if (type == LK_U64)
        return SHADER_TEXT(shader, "%" PRIu64 "lu", (uint64_t)value.whole);
    if (value.whole == INT64_MIN)
        return "i64(-9223372036854775807 - 1)";
    if (type == LK_I64 || value.whole < 0)
        return SHADER_TEXT(shader, "%s(%" PRId64 ")", wgsl_type(type), value.whole);
    return SHADER_TEXT(shader, "%" PRId64 "%c", value.whole, wgsl_type(type)[0]);
}

static const char *call(Shader *shader, const char *function, int arity,
                        const char *const *operands) {
    Text text = {.arena = shader->arena};
    text_add(&text, "%s(", function);
    for (int i = 0; i < arity; i++)
        text_add(&text, "%s%s", operands[i], i + 1 < arity ? ", " : ")");
    return text_string(&text);
}

static bool is_in_library(Op op, Type type) {
    if (type_is_float(type))
        return op_is(op, ROUTINE) || op == OP_MIN || op == OP_MAX ||
               (type == LK_F64 &&
                (op == OP_ROUND || op == OP_TRUNC || op == OP_FLOOR || op == OP_CEIL));
    return op == OP_DIV || op == OP_MOD || (op == OP_POPCOUNT && type_size(type) == 8);
}

static const char *on_bools(Shader *shader, Op op, const char *a, const char *b) {
    if (op == OP_NOT)
        return SHADER_TEXT(shader, "!%s", a);
    const char *sign = op == OP_AND || op == OP_MIN  ? "&"
                       : op == OP_OR || op == OP_MAX ? "|"
                       : op == OP_EQ                 ? "=="
                                                     : "!=";
    return SHADER_TEXT(shader, "(%s %s %s)", a, sign, b);
}

static const char *on_numbers(Shader *shader, Op op, Type type, const char *const *operands) {
    static const char *const signs[OP_COUNT] = {
        [OP_ADD] = "+", [OP_SUB] = "-", [OP_MUL] = "*", [OP_DIV] = "/", [OP_AND] = "&",
        [OP_OR] = "|",  [OP_XOR] = "^", [OP_EQ] = "==", [OP_LT] = "<",  [OP_LE] = "<="};
    int arity = OP_INFO[op].arity;
    const char *a = operands[0], *b = operands[arity > 1];
    if (is_in_library(op, type))
        return call(shader, SHADER_TEXT(shader, "lk_%s_%s", OP_INFO[op].name, wgsl_type(type)),
                    arity, operands);
    if (signs[op])
        return SHADER_TEXT(shader, "(%s %s %s)", a, signs[op], b);
    switch (op) {
    case OP_NE: return SHADER_TEXT(shader, "!(%s == %s)", a, b); /* true of NaN, unlike != */
    case OP_NOT: return SHADER_TEXT(shader, "~%s", a);
    case OP_ABS: /* OpenGL would take an unsigned number for a signed one */
        return type_is_float(type) || type_is_signed(type) ? call(shader, "abs", 1, operands) : a;
    case OP_NEG:
        return type_is_float(type) ? SHADER_TEXT(shader, "(-%s)", a)
                                   : SHADER_TEXT(shader, "(0 - %s)", a);
    case OP_SHL:
    case OP_SHR:
        return SHADER_TEXT(shader, "(%s %s (u32(%s) & %du))", a, op == OP_SHL ? "<<" : ">>", b,
                           8 * type_size(type) - 1);
    case OP_POPCOUNT:
        return type_size(type) < 4
                   ? SHADER_TEXT(shader, "countOneBits(%s & %d)", a, (1 << 8 * type_size(type)) - 1)
                   : call(shader, "countOneBits", 1, operands);
    default: return call(shader, OP_INFO[op].name, arity, operands);
    }
}

const char *wgsl_narrow(Shader *shader, Type type, const char *word) {
    if (type_size(type) >= 4 || type == LK_BOOL)
        return word;
    int bits = 8 * type_size(type);
    return type_is_signed(type) ? SHADER_TEXT(shader, "lk_narrow_i32(%s, %du)", word, 32 - bits)
                                : SHADER_TEXT(shader, "(%s & %uu)", word, (1U << bits) - 1);
}

const char *wgsl_operation(Shader *shader, Op op, Type type, const char *const *operands) {
    if (type == LK_BOOL)
        return on_bools(shader, op, operands[0], operands[OP_INFO[op].arity > 1]);
    const char *value = on_numbers(shader, op, type, operands);
    return op_is(op, COMPARES) ? value : wgsl_narrow(shader, type, value);
}

static const char *cast(Shader *shader, Type to, Type from, const char *value) {
    if (to == LK_BOOL)
        return SHADER_TEXT(shader, "!(%s == 0)", value);
    if (type_is_float(from) && !type_is_float(to))
        return SHADER_TEXT(shader, "lk_to%s_%s(%s)", type_name(to), type_name(from), value);
    if (type_is_integer(to) && type_size(to) == 8 && type_size(from) < 8)
        return SHADER_TEXT(shader, from == LK_U32 ? "%s(u64(%s))" : "%s(lk_widen_i32(i32(%s)))",
                           type_name(to), value);
    return wgsl_narrow(shader, to, SHADER_TEXT(shader, "%s(%s)", wgsl_type(to), value));
}

const char *wgsl_conversion(Shader *shader, Op op, Type to, Type from, const char *value) {
    switch (op) {
    case OP_CAST: return cast(shader, to, from, value);
    case OP_FROM_HALF: return SHADER_TEXT(shader, "lk_fromhalf_f32(%s)", value);
    case OP_TO_HALF: return SHADER_TEXT(shader, "lk_tohalf_f32(%s)", value);
    case OP_BITCAST:
        return wgsl_narrow(shader, to,
                           SHADER_TEXT(shader, "bitcast<%s>(%s)", wgsl_type(to), value));
    default: return NULL;
    }
}

static bool is_half(const Node *node) {
    return node->op == OP_FROM_HALF ||
           (node->op == OP_CONSTANT &&
            scalar_to_double(LK_F16, scalar_cast(LK_F16, LK_F32, node->constant)) ==
                node->constant.f32);
}

/* An f32 has so many more bits that rounding to it first changes nothing. */
const Node *wgsl_half_arithmetic(const Shader *shader, const Node *node) {
    const Node *wide = node->op == OP_TO_HALF ? node->arguments[0] : NULL;
    return shader->abilities.has_f16 && wide && !wide->invariant &&
                   (wide->op == OP_ADD || wide->op == OP_SUB || wide->op == OP_MUL) &&
                   is_half(wide->arguments[0]) && is_half(wide->arguments[1])
               ? wide
               : NULL;
}

const char *wgsl_in_halves(Shader *shader, Op op, const char *a, const char *b) {
    shader->uses_f16 = true;
    return SHADER_TEXT(shader, "lk_half%s_f32(%s, %s)", OP_INFO[op].name, a, b);
}

/* ---- Constants that mislead NVIDIA's driver 580 ---- */

/* It gets `(a + i64(b)) & 1` wrong for a bool b, and `i64(x) * 2147483648` for an i32 x. */
static bool misleads(const Node *node, const Node *argument) {
    if (argument->op != OP_CONSTANT || argument->type == LK_BOOL || type_is_float(argument->type))
        return false;
    int64_t value = argument->constant.whole;
    switch (node->op) {
    case OP_AND: return value == 1;
    case OP_MOD: return value == 2 && argument == node->arguments[1];
    case OP_MUL: return type_size(node->type) == 8 && value != (int32_t)value;
    case OP_SHL:
        return type_size(node->type) == 8 && value % 64 == 31 && argument == node->arguments[1];
    default: return false;
    }
}

static const char *with_hidden_constant(Shader *shader, const Node *node, int constant,
                                        const char *const *operands) {
    const char *type = wgsl_type(node->type);
    const char *pair[3] = {operands[1 - constant],
                           SHADER_TEXT(shader, "lk_hidden_%s(%s)", type,
                                       node->op == OP_MOD ? "1" : operands[constant])};
    return wgsl_operation(shader, node->op == OP_MOD ? OP_AND : node->op, node->type, pair);
}

/* ---- Nodes ---- */

/* Programs count on floor(m / 7) at multiples of 7. An invariant divisor's reciprocal is free, so
 * its quotients are refined. */
static const char *division_routine(const Node *divisor) {
    if (divisor->op == OP_CONSTANT && fabs(scalar_to_double(LK_F32, divisor->constant)) < 1e37)
        return "lk_quotient_f32";
    return divisor->invariant ? "lk_shrunkquotient_f32" : "lk_ratio_f32";
}

const char *wgsl_expression(Shader *shader, const Node *node, const char *const *operands) {
    Node *const *arguments = node->arguments;
    Type type = arguments[node->count - 1]->type;
    const char *converted = wgsl_conversion(shader, node->op, node->type, type, operands[0]);
    if (converted)
        return converted;
    if (node->op == OP_SELECT)
        return call(shader, "select", 3, (const char *[]){operands[2], operands[1], operands[0]});
    if ((node->op == OP_NE || node->op == OP_EQ) && arguments[0] == arguments[1] &&
        type_is_float(type))
        return SHADER_TEXT(shader, "%slk_isnan_%s(%s)", node->op == OP_EQ ? "!" : "",
                           type_name(type), operands[0]);
    for (int i = node->count - 1; i >= 0; i--)
        if (misleads(node, arguments[i]))
            return with_hidden_constant(shader, node, i, operands);
    /* wgpu cannot narrow a constant i64, so such a count is narrowed here. */
    if ((node->op == OP_SHL || node->op == OP_SHR) && arguments[1]->op == OP_CONSTANT)
        return wgsl_operation(
            shader, node->op, type,
            (const char *[3]){
                operands[0], SHADER_TEXT(shader, "%du", (int)(arguments[1]->constant.whole & 63))});
    /* The IR has fused all that may be, so that a difference of equal products is zero. */
    if (node->op == OP_MUL && type_is_float(type))
        return call(shader, SHADER_TEXT(shader, "lk_product_%s", wgsl_type(type)), 2, operands);
    if (node->op == OP_DIV && type == LK_F32)
        return call(shader, division_routine(arguments[1]), 2, operands);
    return wgsl_operation(shader, node->op, type, operands);
}

const char *wgsl_identity(Shader *shader, const Array *collector) {
    return wgsl_constant(
        shader, collector->type,
        scalar_cast(collector->type, partial_type(collector), collect_identity(collector)));
}

const char *wgsl_combine(Shader *shader, const Array *collector, const char *a, const char *b) {
    static const Op ops[] = {
        [COLLECT_SUM] = OP_ADD, [COLLECT_MIN] = OP_MIN, [COLLECT_MAX] = OP_MAX};
    return wgsl_operation(shader, ops[collector->collect], collector->type,
                          (const char *[3]){a, b});
}
