#include "diagnose/form.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "ir/evaluate.h"

enum { LARGEST_MODULUS = 64 }; /* for which a space is cut into interleaved parts */
static const double LARGEST_VALUE = 0x1p60;

static Form curved(Cut cut) {
    return (Form){FORM_CURVED, .cut = cut};
}

Cut form_cut(const Space *space, const Form *form) {
    if (form->kind == FORM_CURVED)
        return form->cut;
    int outermost = __builtin_ctz(form->moving);
    return (Cut){outermost, .at = space->count[outermost] / 2};
}

static double magnitude(const Space *space, const Form *form) {
    double sum = fabs((double)form->constant.whole);
    for (int d = 0; form->moving >> d; d++)
        sum += fabs((double)form->factor[d]) * (double)space->count[d];
    return sum;
}

Form form_add(const Space *space, const Form *a, int64_t factor, const Form *b) {
    if (magnitude(space, a) + fabs((double)factor) * magnitude(space, b) > LARGEST_VALUE)
        return a->moving || b->moving ? curved(form_cut(space, a->moving ? a : b)) : (Form){0};
    Form sum = form_constant((Scalar){a->constant.whole + factor * b->constant.whole});
    for (int d = 0; (a->moving | b->moving) >> d; d++) {
        sum.factor[d] = a->factor[d] + factor * b->factor[d];
        sum.moving |= (unsigned)(sum.factor[d] != 0) << d;
    }
    return sum;
}

Form form_step(const Space *space, int dimension) {
    Form step = form_constant((Scalar){0});
    step.factor[dimension] = space->count[dimension] > 1;
    step.moving = (unsigned)step.factor[dimension] << dimension;
    return step;
}

void form_range(const Space *space, const Form *form, int64_t *low, int64_t *high) {
    *low = *high = form->constant.whole;
    for (int d = 0; form->moving >> d; d++)
        *(form->factor[d] < 0 ? low : high) += form->factor[d] * (space->count[d] - 1);
}

static int sign_of(int64_t value) {
    return (value > 0) - (value < 0);
}

/* A cut at the place where a form changes its sign, if one dimension moves it. */
static Cut cut_at_zero(const Space *space, const Form *form) {
    Cut cut = form_cut(space, form);
    if (form->moving == 1U << cut.dimension)
        cut.at =
            clamped(ceiling_divide(llabs(form->constant.whole), llabs(form->factor[cut.dimension])),
                    1, space->count[cut.dimension] - 1);
    return cut;
}

/* `a op b` for a comparison, as a constant if the whole space agrees. */
static Form compare(const Space *space, Op op, const Form *a, const Form *b) {
    Form difference = form_add(space, a, -1, b);
    if (difference.kind != FORM_AFFINE)
        return difference;
    int64_t low = 0, high = 0;
    form_range(space, &difference, &low, &high);
    bool decided = op == OP_LT   ? (low < 0) == (high < 0)
                   : op == OP_LE ? (low <= 0) == (high <= 0)
                                 : sign_of(low) == sign_of(high);
    if (!decided)
        return curved(cut_at_zero(space, &difference));
    return form_constant(op_evaluate(op, LK_BOOL, LK_I64, (Scalar[]){{low}, {0}}, LK_MATH_STRICT));
}

static Form choose(Form condition, const Form *yes, const Form *no) {
    return !form_is_constant(&condition) ? condition : condition.constant.whole ? *yes : *no;
}

/* The quotient is affine where every factor divides, or where it does not change. */
static Form divide(const Space *space, const Form *a, int64_t divisor) {
    Form quotient = form_constant((Scalar){floor_divide(a->constant.whole, divisor)});
    int64_t low = 0, high = 0;
    form_range(space, a, &low, &high);
    if (floor_divide(low, divisor) == floor_divide(high, divisor))
        return quotient;
    for (int d = 0; a->moving >> d; d++) {
        if (a->factor[d] % divisor == 0) {
            quotient.factor[d] = a->factor[d] / divisor;
            continue;
        }
        return curved(divisor <= LARGEST_MODULUS ? (Cut){d, .modulus = divisor}
                                                 : form_cut(space, a));
    }
    quotient.moving = a->moving;
    return quotient;
}

static Form modulo(const Space *space, const Form *a, int64_t divisor) {
    Form quotient = divide(space, a, divisor);
    return quotient.kind == FORM_AFFINE ? form_add(space, a, -divisor, &quotient) : quotient;
}

/* An operation on affine integers, of which at least one moves. */
static Form evaluate_moving(const Space *space, Op op, const Form *a, const Form *b) {
    const Form zero = form_constant((Scalar){0});
    int64_t by = b->moving ? -1 : b->constant.whole;
    bool is_shift = by >= 0 && by < 31;
    if (op_is(op, COMPARES))
        return compare(space, op, a, b);
    if (op == OP_ADD || op == OP_SUB)
        return form_add(space, a, op == OP_ADD ? 1 : -1, b);
    if (op == OP_MIN || op == OP_MAX)
        return choose(compare(space, OP_LE, a, b), op == OP_MIN ? a : b, op == OP_MIN ? b : a);
    if (op == OP_NEG || op == OP_ABS) {
        Form negated = form_add(space, &zero, -1, a);
        return op == OP_NEG ? negated : choose(compare(space, OP_LT, a, &zero), &negated, a);
    }
    if (op == OP_CAST)
        return *a;
    if (op == OP_MUL && !(a->moving && b->moving))
        return form_add(space, &zero, (a->moving ? b : a)->constant.whole, a->moving ? a : b);
    if (op == OP_SHL && is_shift)
        return form_add(space, &zero, INT64_C(1) << by, a);
    if ((op == OP_SHR && is_shift) || (op == OP_DIV && by > 0))
        return divide(space, a, op == OP_SHR ? INT64_C(1) << by : by);
    if (op == OP_MOD && by > 0)
        return modulo(space, a, by);
    if (op == OP_AND && by > 0 && by < INT32_MAX && (by & (by + 1)) == 0)
        return modulo(space, a, by + 1);
    return curved(form_cut(space, a->moving ? a : b));
}

static bool fits(const Space *space, const Form *form, Type type) {
    int64_t low = 0, high = 0;
    form_range(space, form, &low, &high);
    return scalar_wrap(type, (uint64_t)low).whole == low &&
           scalar_wrap(type, (uint64_t)high).whole == high;
}

/* One side of `&&` or `||` can settle it, even where the data decides the other. */
static Form evaluate_logic(Op op, const Form *a, const Form *b) {
    if (form_is_constant(a))
        return a->constant.whole == (op == OP_OR) ? *a : *b;
    if (form_is_constant(b))
        return evaluate_logic(op, b, a);
    return a->kind == FORM_CURVED ? *a : *b;
}

Form form_evaluate(const Space *space, const Node *node, const Form *const *arguments,
                   lk_math math) {
    if (node->op == OP_SELECT)
        return choose(*arguments[0], arguments[1], arguments[2]);
    if (node->type == LK_BOOL && (node->op == OP_AND || node->op == OP_OR))
        return evaluate_logic(node->op, arguments[0], arguments[1]);

    const Form *moving = NULL, *bent = NULL;
    Scalar constants[3] = {0};
    for (int i = 0; i < node->count; i++) {
        if (arguments[i]->kind == FORM_UNKNOWN)
            return (Form){0};
        bent = arguments[i]->kind == FORM_CURVED ? arguments[i] : bent;
        moving = arguments[i]->moving ? arguments[i] : moving;
        constants[i] = arguments[i]->constant;
    }
    Type operand = node->arguments[node->count - 1]->type;
    if (bent)
        return *bent;
    if (!moving)
        return form_constant(op_evaluate(node->op, node->type, operand, constants, math));
    if (node->op == OP_CAST && !type_is_integer(node->type))
        return curved(form_cut(space, moving));

    Form result = evaluate_moving(space, node->op, arguments[0], arguments[node->count - 1]);
    return result.kind != FORM_AFFINE || fits(space, &result, node->type)
               ? result
               : curved(form_cut(space, moving));
}
