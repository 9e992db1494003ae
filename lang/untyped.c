/* Literals, untyped constants and expressions of those: worked out in i64 or f64, and rounded once,
 * to the type that receives them. */
#include <inttypes.h>
#include <math.h>

#include "lang/checker.h"

static bool all_adapt(Checker *checker, ExpressionList parts, int first) {
    for (int i = first; i < parts.count; i++)
        if (!adapts(checker, parts.items[i]))
            return false;
    return true;
}

static bool find_whether_adapts(Checker *checker, Expression *expression) {
    const Constant *constant = NULL;
    switch (expression->kind) {
    case EXPRESSION_LITERAL: return expression->token->kind != TOKEN_KEYWORD;
    case EXPRESSION_NAME:
        constant = find_constant(checker, expression);
        return constant && constant->adapts && constant->rank == 0;
    case EXPRESSION_INDEX:
        constant = find_constant(checker, expression->parts.items[0]);
        return constant && constant->adapts && constant->rank == expression->parts.count - 1;
    case EXPRESSION_UNARY:
    case EXPRESSION_BINARY:
        return !is_comparison(expression->sign) && !token_is(expression->token, "!") &&
               !token_is(expression->token, "&&") && !token_is(expression->token, "||") &&
               all_adapt(checker, expression->parts, 0);
    case EXPRESSION_CHOICE: return all_adapt(checker, expression->parts, 1);
    case EXPRESSION_CALL: {
        const BuiltIn *built_in = find_built_in(checker, expression);
        return built_in && built_in_keeps_type(built_in) &&
               all_adapt(checker, expression->parts, 0);
    }
    default: return false;
    }
}

bool adapts(Checker *checker, Expression *expression) {
    if (expression->adapts == ADAPTS_UNKNOWN) {
        descend(checker, expression->place);
        expression->adapts = find_whether_adapts(checker, expression) ? ADAPTS_YES : ADAPTS_NO;
        ascend(checker);
    }
    return expression->adapts == ADAPTS_YES;
}

_Noreturn static void fail_inexact(Checker *checker, const Expression *division) {
    const Source *source = division->place.source;
    const Expression *divisor = division->parts.items[1];
    const char *dividend = source->text + division->place.offset;
    int length = (int)strspn(dividend, "-0123456789");
    if (length && divisor->kind == EXPRESSION_LITERAL &&
        dividend[length + (int)strspn(dividend + length, " ")] == '/')
        FAIL(checker, division->token->place,
             "this division of whole numbers drops its remainder, but is used as a float; write "
             "%.*s.0 / %s",
             length, dividend, divisor->token->text);
    FAIL(checker, division->token->place,
         "this division of whole numbers drops its remainder, but is used as a float; make one "
         "side a float, as in 4.0 / 9");
}

/* A result of arithmetic may still round to zero, as the far end of a table of weights does. */
static void require_f32_holds(Checker *checker, Untyped untyped, Place place) {
    double wide = untyped.value->constant.f64;
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    Scalar narrow = scalar_cast(LK_F32, LK_F64, untyped.value->constant);
    float_mode_restore(mode);
    if (isfinite(wide) && isinf(narrow.f32))
        FAIL(checker, place,
             "%g does not fit in f32, which ends near 3.4e38; use f64, or write 1.0 / 0 for "
             "infinity",
             wide);
    if (untyped.is_literal && wide != 0 && (narrow.whole & INT32_MAX) == 0)
        FAIL(checker, place, "%g does not fit in f32, where it would be 0; use f64, or write 0",
             wide);
}

Node *give_type(Checker *checker, Untyped untyped, Type type, Place place, bool is_cast) {
    Node *value = untyped.value;
    if (type == ANY_TYPE)
        type = value->type == LK_I64 ? LK_I32 : LK_F32;
    if (type_is_float(type) && untyped.inexact)
        fail_inexact(checker, untyped.inexact);
    if (type == LK_F32 && value->type == LK_F64 && value->op == OP_CONSTANT)
        require_f32_holds(checker, untyped, place);
    Node *converted = build_cast(checker->builder, type, value);
    if (is_cast || type == value->type || type_is_float(type))
        return converted;
    if (type == LK_BOOL)
        FAIL(checker, place,
             "expected a bool, but this is a number; write true or false, or compare it, as in x "
             "!= 0");
    if (value->type == LK_F64)
        FAIL(checker, place,
             "mixed types: this number is a float, but %s is needed here; write a whole number, or "
             "convert the other side with f32(...)",
             type_name(type));
    if (value->op == OP_CONSTANT && converted->constant.whole != value->constant.whole)
        FAIL(checker, place,
             "%" PRId64 " does not fit in %s; use a wider type, or write %s(...) to wrap it",
             value->constant.whole, type_name(type), type_name(type));
    return converted;
}

/* Brings the parts to one type, and returns the first inexact division among them. */
static const Expression *check_parts(Checker *checker, const Expression *expression, Type type,
                                     Node **values) {
    int count = expression->parts.count;
    Untyped *parts = NEW_ARRAY(checker->module->scratch, Untyped, count);
    const Expression *inexact = NULL;
    for (int i = 0; i < count; i++) {
        parts[i] = check_untyped(checker, expression->parts.items[i]);
        type = parts[i].value->type == LK_F64 ? LK_F64 : type;
        inexact = inexact ? inexact : parts[i].inexact;
    }
    for (int i = 0; i < count; i++)
        values[i] = give_type(checker, parts[i], type, expression->place, false);
    return inexact;
}

static Untyped check_operation(Checker *checker, Expression *expression) {
    const BuiltIn *built_in =
        expression->kind == EXPRESSION_CALL ? find_built_in(checker, expression) : NULL;
    Node **values = NEW_ARRAY(checker->module->scratch, Node *, expression->parts.count);
    Untyped result = {.inexact = check_parts(
                          checker, expression,
                          built_in && built_in_needs_floats(built_in) ? LK_F64 : LK_I64, values)};
    if (built_in)
        result.value =
            apply_built_in(checker, built_in, expression->token, values, expression->parts.count);
    else if (expression->kind == EXPRESSION_UNARY)
        result.value = apply_unary(checker, expression->token, values[0]);
    else
        result.value =
            apply_binary(checker, expression->token, expression->sign, values[0], values[1]);

    /* A quotient that is not known yet, such as WEIGHTS[k] / 4, counts as inexact. */
    if (token_is(expression->token, "/") && result.value->type == LK_I64 &&
        build_binary(checker->builder, OP_MUL, result.value, values[1]) != values[0])
        result.inexact = expression;
    return result;
}

static Node *read_table(Checker *checker, Expression *access, Type type) {
    Expression *name = access->parts.items[0];
    View view = {.array = constant_table(checker, find_constant(checker, name), name, type)};
    Node *indices[MAX_RANK];
    return read_array(checker, view, indices, check_indices(checker, access, view.array, indices))
        .scalar;
}

/* Whether it is worked out in f64. */
static bool is_real(Checker *checker, Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_LITERAL: return expression->token->kind == TOKEN_REAL;
    case EXPRESSION_NAME: return find_constant(checker, expression)->type == LK_F64;
    case EXPRESSION_INDEX: return is_real(checker, expression->parts.items[0]);
    default: break;
    }
    bool real = expression->kind == EXPRESSION_CALL &&
                built_in_needs_floats(find_built_in(checker, expression));
    for (int i = expression->kind == EXPRESSION_CHOICE; i < expression->parts.count && !real; i++)
        real = is_real(checker, expression->parts.items[i]);
    return real;
}

static Item untyped_side(Checker *checker, Expression *side, Type wanted, void *inexact) {
    Untyped value = check_untyped(checker, side);
    if (value.inexact)
        *(const Expression **)inexact = value.inexact;
    return (Item){give_type(checker, value, wanted, side->place, false), .place = side->place};
}

Untyped check_untyped(Checker *checker, Expression *expression) {
    descend(checker, expression->place);
    Builder *builder = checker->builder;
    const Token *token = expression->token;
    Untyped result = {0};
    if (expression->kind == EXPRESSION_LITERAL) {
        result.value = token->kind == TOKEN_WHOLE
                           ? build_number(builder, LK_I64, token->whole)
                           : build_constant(builder, LK_F64, (Scalar){.f64 = token->real});
    } else if (expression->kind == EXPRESSION_NAME) {
        const Constant *constant = find_constant(checker, expression);
        result = (Untyped){build_constant(builder, constant->type, constant->elements.items[0]),
                           .inexact = constant->inexact};
    } else if (expression->kind == EXPRESSION_INDEX) {
        const Constant *constant = find_constant(checker, expression->parts.items[0]);
        result = (Untyped){read_table(checker, expression, constant->type),
                           .inexact = constant->inexact};
    } else if (expression->kind == EXPRESSION_CHOICE) {
        result.value =
            check_choice(checker, expression, is_real(checker, expression) ? LK_F64 : LK_I64,
                         untyped_side, (void *)&result.inexact)
                .scalar;
    } else {
        result = check_operation(checker, expression);
    }
    const Expression *bare =
        expression->kind == EXPRESSION_UNARY ? expression->parts.items[0] : expression;
    result.is_literal = bare->kind == EXPRESSION_LITERAL || bare->kind == EXPRESSION_NAME;
    ascend(checker);
    return result;
}

static Item adapting_side(Checker *checker, Expression *side, Type wanted, void *is_cast) {
    return (Item){check_adapting(checker, side, wanted, *(bool *)is_cast), .place = side->place};
}

/* Bit patterns, such as ~3 in a u32 or 0x9E3779B9 in an i32, fit by their width, not their sign. */
static bool is_bit_pattern(const Expression *expression, const Node *value, Type type) {
    if (value->op != OP_CONSTANT || value->type != LK_I64 || !type_is_integer(type))
        return false;
    bool complement = token_is(expression->token, "~");
    uint64_t bits = (uint64_t)(complement ? ~value->constant.whole : value->constant.whole);
    return (complement || strncasecmp(expression->token->text, "0x", 2) == 0) &&
           bits >> (8 * type_size(type) - 1) <= 1;
}

Node *check_adapting(Checker *checker, Expression *expression, Type wanted, bool is_cast) {
    bool is_received = wanted != ANY_TYPE;
    if (!is_received)
        wanted = is_real(checker, expression) ? LK_F32 : LK_I32;
    /* These two take the type directly, which is the same and leaves nothing wide for run time. */
    if (expression->kind == EXPRESSION_CHOICE)
        return check_choice(checker, expression, wanted, adapting_side, &is_cast).scalar;
    if (expression->kind == EXPRESSION_INDEX &&
        (type_is_float(wanted) || (wanted != LK_BOOL && !is_cast)))
        return read_table(checker, expression, wanted);
    Untyped untyped = check_untyped(checker, expression);
    is_cast |= is_received && is_bit_pattern(expression, untyped.value, wanted);
    return give_type(checker, untyped, wanted, expression->place, is_cast);
}
