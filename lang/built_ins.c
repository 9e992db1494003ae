/* The built-in functions of scalars, on values whose types already agree. */
#include <limits.h>
#include <math.h>

#include "base/numbers.h"
#include "lang/checker.h"
#include "lang/powers.h"

struct BuiltIn {
    const char *name;
    Op op; /* what it is, or if it has a `make`, an operation that takes the same types */
    int fewest, most; /* arguments; 0 for the operation's own number */
    Node *(*make)(Builder *builder, Node **arguments);
};

/* A constant goes first, where it spares the test for NaN. */
static Node *extreme(Builder *builder, Op op, Node *a, Node *b) {
    return b->op == OP_CONSTANT ? build_binary(builder, op, b, a) : build_binary(builder, op, a, b);
}

static Node *make_clamp(Builder *builder, Node **arguments) {
    return extreme(builder, OP_MIN, extreme(builder, OP_MAX, arguments[0], arguments[1]),
                   arguments[2]);
}

static Node *make_sign(Builder *builder, Node **arguments) {
    Node *a = arguments[0], *zero = build_number(builder, a->type, 0);
    Node *rest = build_select(builder, build_binary(builder, OP_EQ, a, zero), zero, a);
    rest = build_select(builder, build_with(builder, OP_LT, a, 0),
                        build_number(builder, a->type, -1), rest);
    return build_select(builder, build_binary(builder, OP_LT, zero, a),
                        build_number(builder, a->type, 1), rest);
}

static Node *make_isnan(Builder *builder, Node **arguments) {
    return build_binary(builder, OP_NE, arguments[0], arguments[0]);
}

static Node *make_rem(Builder *builder, Node **arguments) {
    Node *a = arguments[0], *b = arguments[1];
    if (type_is_float(a->type))
        return build_binary(builder, OP_FMOD, a, b);
    Node *modulo = build_binary(builder, OP_MOD, a, b);
    return build_select(builder, has_other_sign(builder, modulo, a),
                        build_binary(builder, OP_SUB, modulo, b), modulo);
}

/* SLEEF squares the argument, so a huge one is first brought down: out there both functions are
 * log(2x), which is 4 log(2r) for the fourth root r of x / 8. */
static Node *inverse_hyperbolic(Builder *builder, Op op, Node *a) {
    Node *size = build_unary(builder, OP_ABS, a), *one = build_number(builder, a->type, 1);
    Node *is_huge =
        build_binary(builder, OP_LT,
                     a->type == LK_F32 ? build_number(builder, LK_F32, INT64_C(1) << 60)
                                       : build_constant(builder, LK_F64, (Scalar){.f64 = 0x1p200}),
                     size);
    Node *eighth = build_binary(builder, OP_DIV, size, build_number(builder, a->type, 8));
    Node *root = build_unary(builder, OP_SQRT, build_unary(builder, OP_SQRT, eighth));
    root = build_select(builder, build_with(builder, OP_LT, a, 0),
                        build_unary(builder, OP_NEG, root), root);
    Node *reduced = build_unary(builder, op, build_select(builder, is_huge, root, a));
    return build_binary(builder, OP_MUL, reduced,
                        build_select(builder, is_huge, build_number(builder, a->type, 4), one));
}

static Node *make_asinh(Builder *builder, Node **arguments) {
    return inverse_hyperbolic(builder, OP_ASINH, arguments[0]);
}

static Node *make_acosh(Builder *builder, Node **arguments) {
    return inverse_hyperbolic(builder, OP_ACOSH, arguments[0]);
}

static Node *size_against_infinity(Builder *builder, Op op, Node *a) {
    return build_binary(
        builder, op, build_unary(builder, OP_ABS, a),
        build_constant(builder, a->type, scalar_cast(a->type, LK_F64, (Scalar){.f64 = INFINITY})));
}

Node *build_is_infinite(Builder *builder, Node *a) {
    return size_against_infinity(builder, OP_EQ, a);
}

static Node *make_isinf(Builder *builder, Node **arguments) {
    return build_is_infinite(builder, arguments[0]);
}

static Node *make_isfinite(Builder *builder, Node **arguments) {
    return size_against_infinity(builder, OP_LT, arguments[0]);
}

Node *build_copysign(Builder *builder, Node *size, Node *sign) {
    Node *bits = build_bitcast(builder, sign->type == LK_F32 ? LK_I32 : LK_I64, sign);
    size = build_unary(builder, OP_ABS, size);
    return build_select(builder, build_with(builder, OP_LT, bits, 0),
                        build_unary(builder, OP_NEG, size), size);
}

static Node *make_copysign(Builder *builder, Node **arguments) {
    return build_copysign(builder, arguments[0], arguments[1]);
}

static Node *make_itself(Builder *builder, Node **arguments) {
    (void)builder;
    return arguments[0];
}

static Node *make_zero(Builder *builder, Node **arguments) {
    return build_number(builder, arguments[0]->type, 0);
}

/* By squaring. It wraps, as a product does. */
#define PLAIN(spelling, operation) {.name = (spelling), .op = OP_##operation}

static const BuiltIn BUILT_INS[] = {{"min", OP_MIN, 2, INT_MAX, NULL},
                                    {"max", OP_MAX, 2, INT_MAX, NULL},
                                    {"clamp", OP_ADD, 3, 3, make_clamp},
                                    {"sign", OP_ADD, 1, 1, make_sign},
                                    {"rem", OP_ADD, 2, 2, make_rem},
                                    {"isnan", OP_SQRT, 1, 1, make_isnan},
                                    {"isinf", OP_SQRT, 1, 1, make_isinf},
                                    {"isfinite", OP_SQRT, 1, 1, make_isfinite},
                                    {"copysign", OP_HYPOT, 2, 2, make_copysign},
                                    {"re", OP_SQRT, 1, 1, make_itself},
                                    {"im", OP_SQRT, 1, 1, make_zero},
                                    {"conj", OP_SQRT, 1, 1, make_itself},
                                    PLAIN("abs", ABS),
                                    PLAIN("floor", FLOOR),
                                    PLAIN("ceil", CEIL),
                                    PLAIN("round", ROUND),
                                    PLAIN("trunc", TRUNC),
                                    PLAIN("sqrt", SQRT),
                                    PLAIN("cbrt", CBRT),
                                    PLAIN("fma", FMA),
                                    PLAIN("pow", POW),
                                    PLAIN("exp", EXP),
                                    PLAIN("exp2", EXP2),
                                    PLAIN("expm1", EXPM1),
                                    PLAIN("log", LOG),
                                    PLAIN("log2", LOG2),
                                    PLAIN("log10", LOG10),
                                    PLAIN("log1p", LOG1P),
                                    PLAIN("sin", SIN),
                                    PLAIN("cos", COS),
                                    PLAIN("tan", TAN),
                                    PLAIN("asin", ASIN),
                                    PLAIN("acos", ACOS),
                                    PLAIN("atan", ATAN),
                                    PLAIN("atan2", ATAN2),
                                    PLAIN("sinh", SINH),
                                    PLAIN("cosh", COSH),
                                    PLAIN("tanh", TANH),
                                    {"asinh", OP_ASINH, 1, 1, make_asinh},
                                    {"acosh", OP_ACOSH, 1, 1, make_acosh},
                                    PLAIN("atanh", ATANH),
                                    PLAIN("hypot", HYPOT),
                                    PLAIN("erf", ERF),
                                    PLAIN("popcount", POPCOUNT)};

const BuiltIn *find_built_in(Checker *checker, const Expression *call) {
    const Token *name = call->token;
    const Global *global = find_global(checker->module, name->text);
    if (global && global->declaration->kind != DECLARE_CONSTANT)
        return NULL;
    for (const BuiltIn *built_in = BUILT_INS; built_in < BUILT_INS + COUNT_OF(BUILT_INS);
         built_in++) {
        if (!token_is(name, built_in->name))
            continue;
        int count = call->parts.count, arity = OP_INFO[built_in->op].arity;
        int fewest = built_in->fewest ? built_in->fewest : arity;
        if (built_in->most == INT_MAX &&
            (count == 1 || (count == 2 && call->parts.items[1]->kind == EXPRESSION_NAMED)))
            return NULL; /* of one array */
        if (count < fewest || count > (built_in->most ? built_in->most : arity))
            FAIL(checker, name->place, "'%s' takes %d argument%s, but got %d", name->text, fewest,
                 fewest == 1 ? "" : "s", count);
        return built_in;
    }
    return NULL;
}

bool built_in_needs_floats(const BuiltIn *built_in) {
    return !op_is(built_in->op, ON_INTEGERS);
}

bool built_in_keeps_type(const BuiltIn *built_in) {
    return built_in->make != make_isnan && built_in->make != make_isinf &&
           built_in->make != make_isfinite;
}

static Node *apply_to_reals(Checker *checker, const Operation *operation, Node **arguments) {
    Builder *builder = checker->builder;
    const BuiltIn *built_in = operation->built_in;
    Type type = arguments[0]->type;
    builder->place = operation->token->place;
    if (built_in->op == OP_POW && type_is_integer(type))
        return whole_power(builder, arguments[0], arguments[1]);
    require_operand(checker, operation->token, built_in->op, type);
    if (built_in->op == OP_POW)
        return real_power(builder, arguments[0], arguments[1]);
    if (built_in->make)
        return built_in->make(builder, arguments);
    if (built_in->most != INT_MAX)
        return build(builder,
                     (Node){built_in->op, type, .count = operation->count, .arguments = arguments});
    Node *result = arguments[0];
    for (int i = 1; i < operation->count; i++)
        result = extreme(builder, built_in->op, result, arguments[i]);
    return result;
}

static Number apply_built_in(Checker *checker, const Operation *operation, const Number *operands) {
    if (operands[0].imaginary)
        return complex_built_in(checker, operation->token, operands[0]);
    if (operands[0].real->type == LK_F16 && op_is(operation->built_in->op, ON_FLOATS))
        return apply_to_halves(checker, operation, operands);
    Node **arguments = NEW_ARRAY(checker->module->scratch, Node *, operation->count);
    for (int i = 0; i < operation->count; i++)
        arguments[i] = operands[i].real;
    return (Number){.real = apply_to_reals(checker, operation, arguments)};
}

Operation built_in_operation(const BuiltIn *built_in, const Token *name, int count) {
    return (Operation){apply_built_in, name, count, .built_in = built_in};
}

void consider_built_ins(Spelling *spelling) {
    static const char *const others[] = {"random", "bitcast", "pi", "true", "false"};
    for (int i = 0; i < COUNT_OF(BUILT_INS); i++)
        spelling_consider(spelling, BUILT_INS[i].name);
    for (int i = 0; i < COUNT_OF(others); i++)
        spelling_consider(spelling, others[i]);
    consider_array_functions(spelling);
}
