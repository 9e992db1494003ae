#include "lang/powers.h"

#include <math.h>
#include <stdlib.h>

#include "lang/checker.h"

enum { LARGEST_EXPONENT = 16 };

Node *whole_power(Builder *builder, Node *base, Node *exponent) {
    Type type = base->type;
    Node *power = build_number(builder, type, 1);
    if (exponent->op == OP_CONSTANT && exponent->constant.whole >= 0) {
        for (int64_t bits = exponent->constant.whole; bits; bits >>= 1) {
            power = bits & 1 ? build_binary(builder, OP_MUL, power, base) : power;
            base = build_binary(builder, OP_MUL, base, base);
        }
        return power;
    }
    build(builder,
          (Node){OP_ASSERT,
                 ARGUMENTS(build_binary(builder, OP_LE, build_number(builder, type, 0), exponent)),
                 .text = "an integer has no negative powers; convert it with f32(...)"});
    Node *product = build_variable(builder, "power", type, power), *round = NULL;
    Node *square = build_variable(builder, "square", type, base);
    begin_loops(builder, (Node *[]){build_number(builder, LK_I32, INT64_C(8) * type_size(type))}, 1,
                &round);
    Node *bits = build_binary(builder, OP_SHR, exponent, build_cast(builder, type, round));
    Node *done =
        build_begin(builder, (Node){OP_IF, ARGUMENTS(build_with(builder, OP_EQ, bits, 0))});
    build_exit(builder, round);
    build_end(builder, done);
    base = build_get(builder, square);
    Node *is_set = build_with(builder, OP_NE, build_with(builder, OP_AND, bits, 1), 0);
    build_set(builder, product,
              build_binary(builder, OP_MUL, build_get(builder, product),
                           build_select(builder, is_set, base, power)));
    build_set(builder, square, build_binary(builder, OP_MUL, base, base));
    end_loops(builder, &round, 1);
    return build_get(builder, product);
}

/* ---- Floats, in twice their precision, so that the result is within the library's bound ---- */

/* The sum of the two. `low` is null for zero. */
typedef struct Pair {
    Node *high, *low;
} Pair;

static Node *real(Builder *builder, Type type, double value) {
    return build_constant(builder, type, scalar_cast(type, LK_F64, (Scalar){.f64 = value}));
}

static Node *fused(Builder *builder, Node *a, Node *b, Node *c) {
    return build(builder, (Node){OP_FMA, a->type, ARGUMENTS(a, b, c)});
}

static Pair product_of(Builder *builder, Pair a, Pair b) {
    Node *high = build_binary(builder, OP_MUL, a.high, b.high);
    Node *low = fused(builder, a.high, b.high, build_unary(builder, OP_NEG, high));
    low = a.low ? fused(builder, a.low, b.high, low) : low;
    return (Pair){high, b.low ? fused(builder, a.high, b.low, low) : low};
}

static Pair power_of(Builder *builder, Pair base, int exponent) {
    if (exponent == 1)
        return base;
    Pair half = power_of(builder, base, exponent / 2), square = product_of(builder, half, half);
    return exponent % 2 ? product_of(builder, square, base) : square;
}

static Pair root_of(Builder *builder, Node *a) {
    Node *root = build_unary(builder, OP_SQRT, a);
    Node *rest = fused(builder, build_unary(builder, OP_NEG, root), root, a);
    return (Pair){root,
                  build_binary(builder, OP_DIV, rest, build_binary(builder, OP_ADD, root, root))};
}

static Node *reciprocal_of(Builder *builder, Pair a) {
    Node *one = real(builder, a.high->type, 1), *guess = build_binary(builder, OP_DIV, one, a.high);
    Node *negated = build_unary(builder, OP_NEG, guess);
    Node *error = fused(builder, negated, a.low, fused(builder, negated, a.high, one));
    return fused(builder, guess, error, guess);
}

/* Whether the low parts on the way to it have kept their bits, and nothing has overflowed. */
static Node *is_moderate(Builder *builder, Node *a) {
    double limit = a->type == LK_F32 ? 0x1p90 : 0x1p900;
    Node *size = build_unary(builder, OP_ABS, a);
    return build_binary(builder, OP_AND,
                        build_binary(builder, OP_LT, real(builder, a->type, 1 / limit), size),
                        build_binary(builder, OP_LT, size, real(builder, a->type, limit)));
}

/* The library takes the rare bases that are near the ends of the type. Zero is not rare. */
static Node *by_multiplying(Builder *builder, Node *base, Node *exponent, int halves) {
    bool is_whole = halves % 2 == 0;
    Pair power = is_whole ? power_of(builder, (Pair){.high = base}, abs(halves) / 2)
                          : power_of(builder, root_of(builder, base), abs(halves));
    Node *value = halves < 0 ? reciprocal_of(builder, power)
                             : build_binary(builder, OP_ADD, power.high, power.low);
    Node *is_right = is_moderate(builder, halves == -1 ? base : power.high);
    if (halves > 0) {
        Node *zero = real(builder, base->type, 0),
             *is_zero = build_binary(builder, OP_EQ, base, zero);
        value = build_select(builder, is_zero, halves % 4 == 2 ? power.high : zero, value);
        is_right = build_binary(builder, OP_OR, is_right, is_zero);
    }
    Node *result = build_variable(builder, "power", base->type, value);
    Node *branch =
        build_begin(builder, (Node){OP_IF, ARGUMENTS(build_unary(builder, OP_NOT, is_right))});
    build_set(builder, result, build_binary(builder, OP_POW, base, exponent));
    build_end(builder, branch);
    return build_get(builder, result);
}

Node *real_power(Builder *builder, Node *base, Node *exponent) {
    Type type = base->type;
    double halves =
        exponent->op == OP_CONSTANT ? 2 * scalar_to_double(type, exponent->constant) : 0;
    if (halves == 4)
        return build_binary(builder, OP_MUL, base, base);
    if (halves == -2)
        return build_binary(builder, OP_DIV, real(builder, type, 1), base);
    if (halves == 1) /* which differs from a root at -0 and at minus infinity */
        return build_select(builder,
                            build_binary(builder, OP_EQ, base, real(builder, type, -INFINITY)),
                            real(builder, type, INFINITY),
                            build_unary(builder, OP_ABS, build_unary(builder, OP_SQRT, base)));
    bool is_small = halves == trunc(halves) && fabs(halves) <= 2 * LARGEST_EXPONENT;
    return is_small && halves != 0 && halves != 2 && builder->function->is_kernel &&
                   !base->invariant
               ? by_multiplying(builder, base, exponent, (int)halves)
               : build_binary(builder, OP_POW, base, exponent);
}
