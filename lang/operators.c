/* Operators and the scalar built-ins, on values whose types already agree. */
#include <limits.h>

#include "base/numbers.h"
#include "lang/checker.h"

static void require_operand(Checker *checker, const Token *token, Op op, Type type) {
    checker->builder->place = token->place;
    if (op_accepts(op, type))
        return;
    if (!op_is(op, ON_INTEGERS))
        FAIL(checker, token->place, "'%s' needs a float, but this is %s; convert it with f32(...)",
             token->text, type_name(type));
    FAIL(checker, token->place, "'%s' needs %s, but this is %s; convert it with i32(...)",
         token->text, op_is(op, ON_FLOATS) ? "numbers" : "integers", type_name(type));
}

static Node *zero_of(Builder *builder, const Node *value) {
    return build_number(builder, value->type, 0);
}

static Node *is_negative(Builder *builder, Node *value) {
    return build_binary(builder, OP_LT, value, zero_of(builder, value));
}

/* Whether a remainder that is not zero differs in sign from `other`. */
static Node *has_other_sign(Builder *builder, Node *remainder, Node *other) {
    return build_binary(
        builder, OP_AND, build_binary(builder, OP_NE, remainder, zero_of(builder, remainder)),
        build_binary(builder, OP_NE, is_negative(builder, remainder), is_negative(builder, other)));
}

/* As NumPy's: with the divisor's sign, even when it is zero. */
static Node *float_modulo(Builder *builder, Node *a, Node *b) {
    Node *remainder = build_binary(builder, OP_FMOD, a, b);
    Node *size = build_unary(builder, OP_ABS, remainder);
    return build_select(
        builder, has_other_sign(builder, remainder, b), build_binary(builder, OP_ADD, remainder, b),
        build_select(builder, is_negative(builder, b), build_unary(builder, OP_NEG, size), size));
}

Node *apply_unary(Checker *checker, const Token *sign, Node *a) {
    Op op = token_is(sign, "!") || token_is(sign, "~") ? OP_NOT : OP_NEG;
    require_operand(checker, sign, op, a->type);
    return token_is(sign, "+") ? a : build_unary(checker->builder, op, a);
}

static const struct {
    const char *sign;
    Op op;
    bool swapped;
} OPERATORS[] = {
    {"+", OP_ADD, false},  {"-", OP_SUB, false},  {"*", OP_MUL, false}, {"/", OP_DIV, false},
    {"%", OP_MOD, false},  {"&", OP_AND, false},  {"|", OP_OR, false},  {"^", OP_XOR, false},
    {"<<", OP_SHL, false}, {">>", OP_SHR, false}, {"==", OP_EQ, false}, {"!=", OP_NE, false},
    {"<", OP_LT, false},   {"<=", OP_LE, false},  {">", OP_LT, true},   {">=", OP_LE, true}};

bool is_comparison(const char *sign) {
    for (int i = 0; i < COUNT_OF(OPERATORS); i++)
        if (strcmp(sign, OPERATORS[i].sign) == 0)
            return op_is(OPERATORS[i].op, COMPARES);
    return false;
}

bool is_shift(const char *sign) {
    return strcmp(sign, "<<") == 0 || strcmp(sign, ">>") == 0;
}

Node *check_shift_count(Checker *checker, Expression *count, Type shifted) {
    Node *value = check_scalar(checker, count, shifted);
    if (!type_is_integer(value->type) && type_is_integer(shifted))
        FAIL(checker, count->place,
             "a shift counts in integers, but this is %s; convert it with i32(...)",
             type_name(value->type));
    return build_cast(checker->builder, shifted, value); /* which keeps it modulo the width */
}

Node *apply_binary(Checker *checker, const Token *token, const char *sign, Node *a, Node *b) {
    int i = 0;
    while (i < COUNT_OF(OPERATORS) - 1 && strcmp(sign, OPERATORS[i].sign) != 0)
        i++;
    Op op = OPERATORS[i].op;
    checker->builder->place = token->place;
    if (op == OP_MOD && type_is_float(a->type))
        return float_modulo(checker->builder, a, b);
    require_operand(checker, token, op == OP_MOD ? OP_DIV : op, a->type);
    if (checker->in_extent && a->op == OP_CONSTANT && b->op == OP_CONSTANT && a->type != LK_U32 &&
        op_overflows(op, a->type, a->type, (Scalar[]){a->constant, b->constant}))
        FAIL(checker, token->place,
             "this overflows %s, in an extent; an axis has at most %d elements", type_name(a->type),
             INT32_MAX);
    return OPERATORS[i].swapped ? build_binary(checker->builder, op, b, a)
                                : build_binary(checker->builder, op, a, b);
}

/* ---- Built-ins ---- */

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
    Node *a = arguments[0], *zero = zero_of(builder, a);
    Node *rest = build_select(builder, build_binary(builder, OP_EQ, a, zero), zero, a);
    rest = build_select(builder, is_negative(builder, a), build_number(builder, a->type, -1), rest);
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
    root = build_select(builder, is_negative(builder, a), build_unary(builder, OP_NEG, root), root);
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

#define PLAIN(spelling, operation) {.name = (spelling), .op = OP_##operation}

static const BuiltIn BUILT_INS[] = {{"min", OP_MIN, 2, INT_MAX, NULL},
                                    {"max", OP_MAX, 2, INT_MAX, NULL},
                                    {"clamp", OP_ADD, 3, 3, make_clamp},
                                    {"sign", OP_ADD, 1, 1, make_sign},
                                    {"rem", OP_ADD, 2, 2, make_rem},
                                    {"isnan", OP_SQRT, 1, 1, make_isnan},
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
        if (built_in->most == INT_MAX && count == 1)
            return NULL; /* over a whole array */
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
    return built_in->make != make_isnan;
}

Node *apply_built_in(Checker *checker, const BuiltIn *built_in, const Token *name, Node **arguments,
                     int count) {
    Builder *builder = checker->builder;
    require_operand(checker, name, built_in->op, arguments[0]->type);
    if (built_in->make)
        return built_in->make(builder, arguments);
    if (built_in->most != INT_MAX)
        return build(builder, (Node){built_in->op, arguments[0]->type, .count = count,
                                     .arguments = arguments});
    Node *result = arguments[0];
    for (int i = 1; i < count; i++)
        result = extreme(builder, built_in->op, result, arguments[i]);
    return result;
}

void consider_built_ins(Spelling *spelling) {
    static const char *const others[] = {"random", "zeros", "sum",  "scan",
                                         "len",    "pi",    "true", "false"};
    for (int i = 0; i < COUNT_OF(BUILT_INS); i++)
        spelling_consider(spelling, BUILT_INS[i].name);
    for (int i = 0; i < COUNT_OF(others); i++)
        spelling_consider(spelling, others[i]);
}
