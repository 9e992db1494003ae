/* Complex arithmetic, as arithmetic on the parts. */
#include <math.h>

#include "lang/checker.h"

static bool is_zero(const Node *part) {
    return part->op == OP_CONSTANT && part->constant.whole == 0;
}

static Node *real_constant(Builder *builder, Type type, double value) {
    return build_constant(builder, type, scalar_cast(type, LK_F64, (Scalar){.f64 = value}));
}

/* A part that is a literal 0 is left out, so that a real or an imaginary factor costs what it would
 * by hand. Null stands for such a product. */
static Node *product(Builder *builder, Node *a, Node *b) {
    return is_zero(a) || is_zero(b) ? NULL : build_binary(builder, OP_MUL, a, b);
}

static Node *combine(Builder *builder, Op op, Type type, Node *a, Node *b) {
    if (a && b)
        return build_binary(builder, op, a, b);
    return a              ? a
           : !b           ? build_number(builder, type, 0)
           : op == OP_SUB ? build_unary(builder, OP_NEG, b)
                          : b;
}

/* Each use of a variable reads it afresh. */
static bool is_same(const Node *first, const Node *second) {
    if (first->op != OP_GET || second->op != OP_GET || first->target != second->target)
        return first == second;
    while (first && first != second && first->op == OP_GET)
        first = first->next;
    return first == second;
}

static Number multiply(Builder *builder, Number a, Number b) {
    Type type = a.real->type;
    Node *products[] = {
        product(builder, a.real, b.real), product(builder, a.imaginary, b.imaginary),
        product(builder, a.real, b.imaginary), product(builder, a.imaginary, b.real)};
    Node *real = combine(builder, OP_SUB, type, products[0], products[1]);
    if (is_same(a.real, b.real) && is_same(a.imaginary, b.imaginary) && products[2]) /* a square */
        return (Number){real,
                        build_binary(builder, OP_MUL, build_binary(builder, OP_ADD, a.real, a.real),
                                     a.imaginary)};
    return (Number){real, combine(builder, OP_ADD, type, products[2], products[3])};
}

static Number divide_parts(Builder *builder, Number a, Node *divisor) {
    Node *real = build_binary(builder, OP_DIV, a.real, divisor);
    return (Number){real, build_binary(builder, OP_DIV, a.imaginary, divisor)};
}

/* Smith's method: dividing through by the divisor's larger part keeps its square from overflowing.
 */
static Number divide(Builder *builder, Number a, Number b) {
    if (is_zero(b.imaginary))
        return divide_parts(builder, a, b.real);
    Node *is_flat = build_binary(builder, OP_LE, build_unary(builder, OP_ABS, b.imaginary),
                                 build_unary(builder, OP_ABS, b.real));
    Number turned_a = {a.imaginary, build_unary(builder, OP_NEG, a.real)};
    Number turned_b = {b.imaginary, build_unary(builder, OP_NEG, b.real)};
    a = select_number(builder, is_flat, a, turned_a);
    b = select_number(builder, is_flat, b, turned_b);
    Node *ratio = build_select(builder, build_with(builder, OP_EQ, b.real, 0),
                               build_number(builder, b.real->type, 0),
                               build_binary(builder, OP_DIV, b.imaginary, b.real));
    Node *sums[] = {
        build_binary(builder, OP_ADD, a.real, build_binary(builder, OP_MUL, a.imaginary, ratio)),
        build_binary(builder, OP_SUB, a.imaginary, build_binary(builder, OP_MUL, a.real, ratio)),
        build_binary(builder, OP_ADD, b.real, build_binary(builder, OP_MUL, b.imaginary, ratio))};
    return divide_parts(builder, (Number){sums[0], sums[1]}, sums[2]);
}

Number complex_binary(Checker *checker, const Token *token, Op op, Number a, Number b) {
    Builder *builder = checker->builder;
    if (op == OP_MUL || op == OP_DIV)
        return (op == OP_MUL ? multiply : divide)(builder, a, b);
    if (op != OP_ADD && op != OP_SUB && op != OP_EQ && op != OP_NE)
        FAIL(checker, token->place, "'%s' is not defined for %s; take re(...), im(...) or abs(...)",
             token->text, type_name(number_type(a)));
    Node *real = build_binary(builder, op, a.real, b.real);
    Node *imaginary = build_binary(builder, op, a.imaginary, b.imaginary);
    return op_is(op, COMPARES)
               ? (Number){.real =
                              build_binary(builder, op == OP_EQ ? OP_AND : OP_OR, real, imaginary)}
               : (Number){real, imaginary};
}

/* Only where the squares would overflow or vanish does it need `hypot`, which is slow. */
static Node *size_of(Builder *builder, Number z) {
    Type type = z.real->type;
    Node *real = build_binary(builder, OP_MUL, z.real, z.real);
    Node *square = build_binary(builder, OP_ADD, real,
                                build_binary(builder, OP_MUL, z.imaginary, z.imaginary));
    Node *size = build_variable(builder, "size", type, build_unary(builder, OP_SQRT, square));
    Node *is_usual = build_binary(
        builder, OP_AND,
        build_binary(builder, OP_LT,
                     real_constant(builder, type, type == LK_F32 ? 0x1p-96 : 0x1p-960), square),
        build_binary(builder, OP_LT, square, real_constant(builder, type, INFINITY)));
    Node *is_origin = build_binary(builder, OP_AND, build_with(builder, OP_EQ, z.real, 0),
                                   build_with(builder, OP_EQ, z.imaginary, 0));
    Node *is_odd = build_unary(builder, OP_NOT, build_binary(builder, OP_OR, is_usual, is_origin));
    if (is_odd->invariant) /* which a variable would not be */
        return build_select(builder, is_odd, build_binary(builder, OP_HYPOT, z.real, z.imaginary),
                            size->arguments[0]);
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(is_odd)});
    build_set(builder, size, build_binary(builder, OP_HYPOT, z.real, z.imaginary));
    build_end(builder, branch);
    return build_get(builder, size);
}

/* The larger part comes from a sum with no cancellation, and the smaller from that. */
static Number root_of(Builder *builder, Number z) {
    Node *half = real_constant(builder, z.real->type, 0.5), *size = size_of(builder, z);
    Node *across = build_binary(builder, OP_MUL, half, build_unary(builder, OP_ABS, z.real));
    Node *height = build_unary(builder, OP_ABS, z.imaginary);
    Node *larger = build_unary(
        builder, OP_SQRT,
        build_binary(builder, OP_ADD, across, build_binary(builder, OP_MUL, half, size)));
    Node *smaller =
        build_binary(builder, OP_DIV, height, build_binary(builder, OP_ADD, larger, larger));
    Node *is_infinite = build_is_infinite(builder, z.imaginary);
    smaller = build_select(builder, build_with(builder, OP_EQ, larger, 0), larger, smaller);
    Number root = select_number(builder, build_with(builder, OP_LT, z.real, 0),
                                (Number){smaller, larger}, (Number){larger, smaller});
    root = select_number(builder, is_infinite, (Number){height, height}, root);
    return (Number){root.real, build_copysign(builder, root.imaginary, z.imaginary)};
}

static Number exponential_of(Builder *builder, Number z) {
    Node *cosine = build_unary(builder, OP_COS, z.imaginary);
    Number turn = {cosine, build_unary(builder, OP_SIN, z.imaginary)};
    if (is_zero(z.real))
        return turn;
    Node *size = build_unary(builder, OP_EXP, z.real);
    Node *real = build_binary(builder, OP_MUL, size, turn.real);
    return (Number){real,
                    build_select(builder, build_with(builder, OP_EQ, z.imaginary, 0), z.imaginary,
                                 build_binary(builder, OP_MUL, size, turn.imaginary))};
}

static Node *test_part(Builder *builder, const Token *name, Node *part) {
    Node *is_nan = build_binary(builder, OP_NE, part, part),
         *is_infinite = build_is_infinite(builder, part);
    return token_is(name, "isnan")   ? is_nan
           : token_is(name, "isinf") ? is_infinite
                                     : build_binary(builder, OP_OR, is_nan, is_infinite);
}

Number complex_built_in(Checker *checker, const Token *name, Number z) {
    Builder *builder = checker->builder;
    builder->place = name->place;
    if (token_is(name, "re") || token_is(name, "im"))
        return (Number){.real = token_is(name, "re") ? z.real : z.imaginary};
    if (token_is(name, "conj"))
        return (Number){z.real, build_unary(builder, OP_NEG, z.imaginary)};
    if (token_is(name, "abs"))
        return (Number){.real = size_of(builder, z)};
    if (token_is(name, "sqrt") || token_is(name, "exp"))
        return (token_is(name, "exp") ? exponential_of : root_of)(builder, z);
    if (token_is(name, "log")) {
        Node *real = build_unary(builder, OP_LOG, size_of(builder, z));
        return (Number){real, build_binary(builder, OP_ATAN2, z.imaginary, z.real)};
    }
    if (!token_is(name, "isnan") && !token_is(name, "isinf") && !token_is(name, "isfinite"))
        FAIL(checker, name->place,
             "'%s' is not defined for %s, which has abs, sqrt, exp, log, conj, re and im",
             name->text, type_name(number_type(z)));
    Node *real = test_part(builder, name, z.real);
    Node *either = build_binary(builder, OP_OR, real, test_part(builder, name, z.imaginary));
    return (Number){.real =
                        token_is(name, "isfinite") ? build_unary(builder, OP_NOT, either) : either};
}
