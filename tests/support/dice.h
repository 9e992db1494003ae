/* Seeded pseudo-random choices, the same on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/numbers.h"

typedef struct Dice {
    uint64_t state; /* starts as the seed */
} Dice;

/* SplitMix64. */
static inline uint64_t dice_bits(Dice *dice) {
    uint64_t bits = dice->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

/* From `low` to `high`, both included. */
static inline int dice_between(Dice *dice, int low, int high) {
    return low + (int)(dice_bits(dice) % (uint64_t)(high - low + 1));
}

static inline bool dice_chance(Dice *dice, int percent) {
    return dice_between(dice, 0, 99) < percent;
}

/* In [0, 1). */
static inline double dice_fraction(Dice *dice) {
    return (double)(dice_bits(dice) >> 11) * 0x1p-53;
}

#define DICE_PICK(dice, array) ((array)[dice_between(dice, 0, COUNT_OF(array) - 1)])
