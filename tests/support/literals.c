#include "tests/support/literals.h"

#include <float.h>
#include <math.h>

#include "tests/support/dice.h"
#include "tests/support/views.h"

static const long double AWKWARD_FLOATS[] = {
    0,       -0.0,     1,       -1,       0.5,     -0.5,         1.5,          2.5,
    255.5,   256,      0x1p24,  0x1p31,   -0x1p31, 0x1p32,       0x1p63,       -0x1p63,
    FLT_MAX, -FLT_MAX, FLT_MIN, -FLT_MIN, DBL_MIN, FLT_TRUE_MIN, DBL_TRUE_MIN, -FLT_MIN / 2,
    1e-20,   1e20,     DBL_MAX, NAN,      NAN,     INFINITY,     -INFINITY,
};

static const long double AWKWARD_INTEGERS[] = {
    0,   0,   1,   -1,        -1,        2,          31,        32,        63,         64,
    127, 128, 255, INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN, 0x1000001L, 0x100000000L,
};

static long double noise(Dice *dice, lk_type type) {
    if (type == LK_BOOL)
        return dice_between(dice, 0, 1);
    return type_is_float(type) ? 2 * dice_fraction(dice) - 1 : dice_between(dice, -100, 99);
}

static long double awkward(Dice *dice, lk_type type) {
    if (type == LK_BOOL || dice_chance(dice, 50))
        return noise(dice, type);
    return type_is_float(type) ? DICE_PICK(dice, AWKWARD_FLOATS)
                               : DICE_PICK(dice, AWKWARD_INTEGERS);
}

static long double element(const Literal *literal, lk_type type, int64_t position, Dice *dice) {
    const long double *numbers = literal->numbers.items;
    switch (literal->filling) {
    case LISTED: return numbers[position];
    case ZEROS: return 0;
    case RAMP: return position;
    case NOISE: return noise(dice, type);
    case WHOLE: return dice_between(dice, (int)numbers[0], (int)numbers[1] - 1);
    case AWKWARD: return awkward(dice, type);
    }
    return NAN;
}

lk_view literal_view(Arena *arena, const Literal *literal, lk_type type, const char *name) {
    Dice dice = {0};
    for (; *name; name++)
        dice.state = dice_bits(&dice) ^ (uint8_t)*name;
    lk_view view = literal->shape;
    view.type = type;
    if (type_is_complex(type) && literal->filling == LISTED && view.rank)
        view.shape[--view.rank] = 0;
    view = view_zeros(arena, view);
    lk_view parts = view_of_parts(view);
    int64_t count = view_count(&parts);
    for (int64_t i = 0; i < count; i++)
        view_set(&parts, i, element(literal, parts.type, i, &dice));
    return view;
}
