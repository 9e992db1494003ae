/* Literals, untyped constants and expressions of those: worked out in i64 or f64, and rounded once,
 * to the type that receives them. */
#include <math.h>

#include "ir/print.h"
#include "lang/checker.h"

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
static void require_float_holds(Checker *checker, Untyped untyped, Type type, Place place) {
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    double wide = scalar_to_double(untyped.value->type, untyped.value->constant);
    double narrow = scalar_to_double(type, scalar_cast(type, LK_F64, (Scalar){.f64 = wide}));
    bool vanishes = wide != 0 && narrow == 0;
    float_mode_restore(mode);
    if (isfinite(wide) && isinf(narrow))
        FAIL(checker, place, "%g does not fit in %s, which ends near %s; use f64, or write inf",
             wide, type_name(type), type == LK_F32 ? "3.4e38" : "65504");
    if (untyped.is_literal && vanishes)
        FAIL(checker, place, "%g does not fit in %s, where it would be 0; use f64, or write 0",
             wide, type_name(type));
}

static bool keeps_value(const Node *value, const Node *converted) {
    return converted->constant.whole == value->constant.whole &&
           (value->constant.whole >= 0 || (value->type != LK_U64 && converted->type != LK_U64));
}

Node *give_type(Checker *checker, Untyped untyped, Type type, Place place, bool is_cast) {
    Node *value = untyped.value;
    if (type == ANY_TYPE)
        type = value->type == LK_F64 ? LK_F32 : LK_I32;
    if (is_real_type(type) && untyped.inexact)
        fail_inexact(checker, untyped.inexact);
    if ((type == LK_F32 || type == LK_F16) && value->op == OP_CONSTANT)
        require_float_holds(checker, untyped, type, place);
    Node *converted = build_cast(checker->builder, type, value);
    if (is_cast || type == value->type || is_real_type(type))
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
    if (value->op == OP_CONSTANT && !keeps_value(value, converted)) {
        Text number = {.arena = checker->module->scratch};
        print_scalar(&number, value->type, value->constant);
        FAIL(checker, place, "%s does not fit in %s; use a wider type, or write %s(...) to wrap it",
             text_string(&number), type_name(type), type_name(type));
    }
    return converted;
}

Type wider_untyped(Type a, Type b) {
    return a == LK_F64 || b == LK_I64 ? a : b;
}

/* Brings the parts to one type, and returns the first inexact division among them. */
static const Expression *check_parts(Checker *checker, const Expression *expression, Type type,
                                     Number *values) {
    int count = expression->parts.count;
    Untyped *parts = NEW_ARRAY(checker->module->scratch, Untyped, count);
    const Expression *inexact = NULL;
    for (int i = 0; i < count; i++) {
        parts[i] = check_untyped(checker, expression->parts.items[i]);
        type = wider_untyped(type, parts[i].value->type);
        inexact = inexact ? inexact : parts[i].inexact;
    }
    for (int i = 0; i < count; i++)
        values[i].real = give_type(checker, parts[i], type, expression->place, false);
    return inexact;
}

/* Of the negatives that are past 2^63 - 1 in size, an i64 holds one. */
static Node *negate_huge(Checker *checker, const Expression *negation, const Node *huge) {
    if (huge->op != OP_CONSTANT || huge->constant.whole != INT64_MIN)
        FAIL(checker, negation->place,
             "this number is too large for i64; write it with a decimal point if it is a float");
    return build_number(checker->builder, LK_I64, INT64_MIN);
}

static Untyped check_operation(Checker *checker, Expression *expression) {
    const Token *token = expression->token;
    int count = expression->parts.count;
    const BuiltIn *built_in =
        expression->kind == EXPRESSION_CALL ? find_built_in(checker, expression) : NULL;
    Number *values = NEW_ARRAY(checker->module->scratch, Number, count);
    Untyped result = {.inexact = check_parts(
                          checker, expression,
                          built_in && built_in_needs_floats(built_in) ? LK_F64 : LK_I64, values)};
    Operation operation = built_in     ? built_in_operation(built_in, token, count)
                          : count == 1 ? unary_operation(token)
                                       : binary_operation(token, expression->sign);
    result.value = count == 1 && token_is(token, "-") && values[0].real->type == LK_U64
                       ? negate_huge(checker, expression, values[0].real)
                       : operation.apply(checker, &operation, values).real;

    /* A quotient that is not known yet, such as WEIGHTS[k] / 4, counts as inexact. */
    if (token_is(token, "/") && result.value->type != LK_F64 &&
        build_binary(checker->builder, OP_MUL, result.value, values[1].real) != values[0].real)
        result.inexact = expression;
    return result;
}

static Node *read_table(Checker *checker, Expression *access, Type type) {
    Expression *name = access->parts.items[0];
    View view = {.array = constant_table(checker, find_constant(checker, name), name, type)};
    Node *index[MOST_AXES];
    check_indices(checker, access, view.array->name, view.array->rank, index);
    return load_element(checker, view, index).real;
}

static Item untyped_side(Checker *checker, Expression *side, Type wanted, void *inexact) {
    Untyped value = check_untyped(checker, side);
    if (value.inexact)
        *(const Expression **)inexact = value.inexact;
    return (Item){.number.real = give_type(checker, value, wanted, side->place, false),
                  .place = side->place};
}

Untyped check_untyped(Checker *checker, Expression *expression) {
    descend(checker, expression->place);
    Builder *builder = checker->builder;
    const Token *token = expression->token;
    Untyped result = {0};
    if (expression->kind == EXPRESSION_LITERAL) {
        result.value = token->kind == TOKEN_WHOLE
                           ? build_number(builder, token->is_huge ? LK_U64 : LK_I64, token->whole)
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
                .number.real;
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
    return (Item){.number = check_adapting(checker, side, wanted, *(bool *)is_cast),
                  .place = side->place};
}

bool is_hexadecimal(const Expression *expression) {
    return strncasecmp(expression->token->text, "0x", 2) == 0;
}

/* Bit patterns, such as ~3 in a u32 or 0x9E3779B9 in an i32, fit by their width, not their sign. */
static bool is_bit_pattern(Checker *checker, const Expression *expression, const Node *value,
                           Type type) {
    if (value->op != OP_CONSTANT || value->type != LK_I64 || !type_is_integer(type))
        return false;
    bool complement = token_is(expression->token, "~");
    uint64_t bits = (uint64_t)(complement ? ~value->constant.whole : value->constant.whole);
    const Constant *constant = find_constant(checker, expression);
    return (complement || is_hexadecimal(expression) ||
            (type == LK_U64 && constant && constant->is_hexadecimal)) &&
           bits >> (8 * type_size(type) - 1) <= 1;
}

static Node *check_real(Checker *checker, Expression *expression, Type wanted, bool is_cast) {
    bool is_received = wanted != ANY_TYPE;
    if (!is_received)
        wanted = is_real(checker, expression) ? LK_F32 : LK_I32;
    /* These two take the type directly, which is the same and leaves nothing wide for run time. */
    if (expression->kind == EXPRESSION_CHOICE)
        return check_choice(checker, expression, wanted, adapting_side, &is_cast).number.real;
    if (expression->kind == EXPRESSION_INDEX &&
        (is_real_type(wanted) || (wanted != LK_BOOL && !is_cast)))
        return read_table(checker, expression, wanted);
    Untyped untyped = check_untyped(checker, expression);
    is_cast |= is_received && is_bit_pattern(checker, expression, untyped.value, wanted);
    return give_type(checker, untyped, wanted, expression->place, is_cast);
}

Number check_adapting(Checker *checker, Expression *expression, Type wanted, bool is_cast) {
    if (wanted == ANY_TYPE || !type_is_complex(wanted))
        return (Number){.real = check_real(checker, expression, wanted, is_cast)};
    Node *real = check_real(checker, expression, part_type(wanted), is_cast);
    return (Number){real, build_number(checker->builder, real->type, 0)};
}
