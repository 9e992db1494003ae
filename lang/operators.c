/* Operators and casts, on scalars whose types already agree. */
#include "base/numbers.h"
#include "lang/checker.h"

void require_operand(Checker *checker, const Token *token, Op op, Type type) {
    checker->builder->place = token->place;
    if (op_accepts(op, type))
        return;
    if (!op_is(op, ON_INTEGERS))
        FAIL(checker, token->place, "'%s' needs a float, but this is %s; convert it with f32(...)",
             token->text, type_name(type));
    FAIL(checker, token->place, "'%s' needs %s, but this is %s; convert it with i32(...)",
         token->text, op_is(op, ON_FLOATS) ? "numbers" : "integers", type_name(type));
}

Number apply_to_halves(Checker *checker, const Operation *operation, const Number *operands) {
    Builder *builder = checker->builder;
    Number *wide = NEW_ARRAY(checker->module->scratch, Number, operation->count);
    for (int i = 0; i < operation->count; i++)
        wide[i].real = build_cast(builder, LK_F32, operands[i].real);
    Number result = operation->apply(checker, operation, wide);
    return result.real->type == LK_F32 ? cast_number(builder, LK_F16, result) : result;
}

static Node *is_negative(Builder *builder, Node *value) {
    return build_with(builder, OP_LT, value, 0);
}

Node *has_other_sign(Builder *builder, Node *remainder, Node *other) {
    return build_binary(
        builder, OP_AND, build_with(builder, OP_NE, remainder, 0),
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

static Number apply_unary(Checker *checker, const Operation *operation, const Number *operands) {
    const Token *sign = operation->token;
    Number a = operands[0];
    Op op = token_is(sign, "!") || token_is(sign, "~") ? OP_NOT : OP_NEG;
    if (a.real->type == LK_F16 && op == OP_NEG)
        return apply_to_halves(checker, operation, operands);
    require_operand(checker, sign, op, op == OP_NEG ? a.real->type : number_type(a));
    if (token_is(sign, "+"))
        return a;
    Node *real = build_unary(checker->builder, op, a.real);
    return (Number){real, a.imaginary ? build_unary(checker->builder, op, a.imaginary) : NULL};
}

Operation unary_operation(const Token *sign) {
    return (Operation){apply_unary, sign, .count = 1};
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

static Number apply_binary(Checker *checker, const Operation *operation, const Number *operands) {
    const Token *token = operation->token;
    int i = 0;
    while (i < COUNT_OF(OPERATORS) - 1 && strcmp(operation->sign, OPERATORS[i].sign) != 0)
        i++;
    Op op = OPERATORS[i].op;
    Node *a = operands[OPERATORS[i].swapped].real, *b = operands[!OPERATORS[i].swapped].real;
    checker->builder->place = token->place;
    if (operands[0].imaginary)
        return complex_binary(checker, token, op, operands[0], operands[1]);
    if (a->type == LK_F16 && (op == OP_MOD || op_is(op, ON_FLOATS)))
        return apply_to_halves(checker, operation, operands);
    if (op == OP_MOD && type_is_float(a->type))
        return (Number){.real = float_modulo(checker->builder, a, b)};
    require_operand(checker, token, op == OP_MOD ? OP_DIV : op, a->type);
    if (checker->in_extent && a->op == OP_CONSTANT && b->op == OP_CONSTANT && a->type != LK_U32 &&
        a->type != LK_U64 &&
        op_overflows(op, a->type, a->type, (Scalar[]){a->constant, b->constant}))
        FAIL(checker, token->place,
             "this overflows %s, in an extent; an axis has at most %d elements", type_name(a->type),
             INT32_MAX);
    return (Number){.real = build_binary(checker->builder, op, a, b)};
}

Operation binary_operation(const Token *token, const char *sign) {
    return (Operation){apply_binary, token, 2, .sign = sign};
}

Number cast_number(Builder *builder, Type type, Number number) {
    Node *real = build_cast(builder, part_type(type), number.real);
    if (!type_is_complex(type))
        return (Number){.real = real};
    return (Number){real, number.imaginary ? build_cast(builder, real->type, number.imaginary)
                                           : build_number(builder, real->type, 0)};
}

static Number apply_cast(Checker *checker, const Operation *operation, const Number *operands) {
    if (operands[0].imaginary && !type_is_complex(operation->type))
        FAIL(checker, operation->token->place,
             "a cast to %s would drop the imaginary part; take re(...), im(...) or abs(...) first",
             type_name(operation->type));
    return cast_number(checker->builder, operation->type, operands[0]);
}

Operation cast_operation(const Token *token, Type type) {
    return (Operation){apply_cast, token, 1, .type = type};
}

static Number apply_select(Checker *checker, const Operation *operation, const Number *operands) {
    (void)operation;
    return select_number(checker->builder, operands[0].real, operands[1], operands[2]);
}

Operation select_operation(const Token *token) {
    return (Operation){apply_select, token, .count = 3};
}

static Number apply_pair(Checker *checker, const Operation *operation, const Number *operands) {
    (void)checker, (void)operation;
    return (Number){operands[0].real, operands[1].real};
}

Operation pair_operation(const Token *token) {
    return (Operation){apply_pair, token, .count = 2};
}
