/* Tests of a cell's index are decided where the domain, or a branch round them, has settled them.
 * Merged boundary conditions are mostly such tests. */
#include <stdlib.h>

#include "base/numbers.h"
#include "ir/build.h"
#include "ir/range.h"
#include "ir/simplify.h"

enum { SMALL = 64, FAR = 1 << 30, DEEPEST_CONDITION = 8 };
enum { FROM_START, FROM_END, ORIGINS };

typedef struct Bounds {
    int low, high;
} Bounds;

/* Of each index, and of that less the domain's extent. */
typedef struct Known {
    Bounds of[MAX_RANK][ORIGINS];
} Known;

/* It holds where an index, counted from an origin, is within the bounds; or is not, if
 * `is_inverse`.
 */
typedef struct Test {
    int axis, origin;
    Bounds bounds;
    bool is_inverse;
} Test;

/* False unless both sides are near the domain, so that neither can have overflowed. */
static bool read_test(const Function *kernel, const Known *known, const Node *node, Test *test) {
    if (!op_is(node->op, COMPARES) || node->arguments[0]->type != LK_I32)
        return false;
    bool is_flipped = node->arguments[0]->invariant;
    Affine index = affine_of(node->arguments[is_flipped]);
    Affine place = affine_of(node->arguments[!is_flipped]);
    int axis = affine_axis(&index);
    if (axis < 0 || index.count != 1 || index.terms[0].factor != 1 || index.constant < -SMALL)
        return false;
    int origin = place.count ? FROM_END : FROM_START;
    Affine end = affine_of(kernel->domain[axis]);
    bool is_equality = node->op == OP_EQ || node->op == OP_NE;
    if ((origin == FROM_END && !affine_add(&place, -1, &end)) || place.count ||
        llabs(place.constant) > SMALL || index.constant > SMALL ||
        (!is_equality && (index.constant + known->of[axis][FROM_END].high > 0 ||
                          (origin == FROM_END && place.constant > 0))))
        return false;
    int at = (int)(place.constant - index.constant), strict = node->op == OP_LT;
    *test = (Test){axis, origin,
                   is_equality  ? (Bounds){at, at}
                   : is_flipped ? (Bounds){at + strict, FAR}
                                : (Bounds){-FAR, at - strict},
                   .is_inverse = node->op == OP_NE};
    return true;
}

typedef enum Outcome { NEVER, ALWAYS, SOMETIMES } Outcome;

static Outcome opposite(Outcome outcome) {
    return outcome == SOMETIMES ? outcome : (Outcome)!outcome;
}

static Outcome decide(const Function *kernel, const Known *known, const Node *condition,
                      int depth) {
    if (condition->invariant || depth == DEEPEST_CONDITION)
        return SOMETIMES;
    if (condition->op == OP_NOT)
        return opposite(decide(kernel, known, condition->arguments[0], depth + 1));
    if (condition->op == OP_AND || condition->op == OP_OR) {
        Outcome a = decide(kernel, known, condition->arguments[0], depth + 1),
                b = decide(kernel, known, condition->arguments[1], depth + 1),
                final = condition->op == OP_AND ? NEVER : ALWAYS;
        return a == final || b == final ? final : a == b ? a : SOMETIMES;
    }
    Test test;
    if (!read_test(kernel, known, condition, &test))
        return SOMETIMES;
    Bounds own = known->of[test.axis][test.origin];
    Outcome outcome = own.high < test.bounds.low || test.bounds.high < own.low     ? NEVER
                      : test.bounds.low <= own.low && own.high <= test.bounds.high ? ALWAYS
                                                                                   : SOMETIMES;
    return test.is_inverse ? opposite(outcome) : outcome;
}

static void learn(const Function *kernel, Known *known, const Node *condition, bool holds,
                  int depth) {
    bool splits = condition->op == OP_NOT || condition->op == (holds ? OP_AND : OP_OR);
    for (int i = 0; splits && depth < DEEPEST_CONDITION && i < condition->count; i++)
        learn(kernel, known, condition->arguments[i], holds != (condition->op == OP_NOT),
              depth + 1);
    Test test;
    if (!read_test(kernel, known, condition, &test))
        return;
    Bounds *own = &known->of[test.axis][test.origin];
    if (holds != test.is_inverse)
        *own =
            (Bounds){(int)most(own->low, test.bounds.low), (int)least(own->high, test.bounds.high)};
    else if (test.bounds.low <= own->low && own->low <= test.bounds.high && test.bounds.high < FAR)
        own->low = test.bounds.high + 1;
    else if (test.bounds.low <= own->high && own->high <= test.bounds.high &&
             test.bounds.low > -FAR)
        own->high = test.bounds.low - 1;
}

static void decide_in(Builder *builder, const Block *block, const Known *known) {
    const Function *kernel = builder->function;
    FOR_EACH_NODE (node, *block) {
        for (Node **argument = node->arguments; argument < node->arguments + node->count;
             argument++) {
            Outcome outcome = *argument && (*argument)->type == LK_BOOL
                                  ? decide(kernel, known, *argument, 0)
                                  : SOMETIMES;
            if (outcome != SOMETIMES)
                *argument = build_number(builder, LK_BOOL, outcome);
        }
        for (int side = 0; side < 2 && op_is(node->op, NESTS); side++) {
            Known inner = *known;
            if (node->op == OP_IF)
                learn(kernel, &inner, node->arguments[0], side == 0, 0);
            decide_in(builder, side ? &node->otherwise : &node->body, &inner);
        }
    }
}

void decide_guarded_tests(Arena *arena, Function *kernel) {
    Builder builder = builder_resume(arena, kernel);
    Known known;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        known.of[axis][FROM_START] = (Bounds){0, FAR};
        known.of[axis][FROM_END] = (Bounds){-FAR, -1};
    }
    decide_in(&builder, &kernel->body, &known);
}
