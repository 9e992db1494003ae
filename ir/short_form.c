#include "ir/short_form.h"

#include <math.h>

/* The terms are minimax fits for relative error, rounded to f32 one at a time. */
static const ShortForm EXPONENTIAL = {88,
                                      0x1.715476p0F,
                                      0x1.8p23F + 127,
                                      .part_count = 2,
                                      .term_count = 7,
                                      .period = {0x1.62e42ep-1F, 0x1.efa39ep-25F},
                                      .terms = {0x1.6a4ec8p-10F, 0x1.12398p-7F, 0x1.5558aep-5F,
                                                0x1.555492p-3F, 0x1.fffffcp-2F, 1, 1}};

#define WAVE(shift)                                                                                \
    {32768,                                                                                        \
     0x1.45f306p-2F,                                                                               \
     0x1.8p23F,                                                                                    \
     shift,                                                                                        \
     .part_count = 3,                                                                              \
     .term_count = 5,                                                                              \
     .period = {0x1.921fb4p1F, 0x1.4442dp-23F, 0x1.846988p-47F},                                   \
     .terms = {0x1.5da83p-19F, -0x1.9f6f22p-13F, 0x1.110ed4p-7F, -0x1.55554cp-3F, 1}}

static const ShortForm SINE = WAVE(0), COSINE = WAVE(0.5F);

const ShortForm *short_form_of(Op op, Type type, lk_math math) {
    if (type != LK_F32 || math != LK_MATH_FAST || !math_has_fma())
        return NULL;
    return op == OP_EXP ? &EXPONENTIAL : op == OP_SIN ? &SINE : op == OP_COS ? &COSINE : NULL;
}

typedef union Bits {
    float real;
    uint32_t whole;
} Bits;

bool short_form_evaluate(const ShortForm *form, Op op, float x, float *result) {
    bool is_wave = op != OP_EXP;
    if (!((is_wave ? fabsf(x) : x) <= form->limit))
        return false;
    float rest = is_wave ? x : fmaxf(x, LEAST_EXPONENT);
    Bits rounded = {form->shift ? fmaf(rest, form->per_period, form->shift) + form->rounder
                                : fmaf(rest, form->per_period, form->rounder)};
    float periods = rounded.real - form->rounder - form->shift;
    for (int i = 0; i < form->part_count; i++)
        rest = fmaf(periods, -form->period[i], rest);

    float power = is_wave ? rest * rest : rest, sum = form->terms[0];
    for (int i = 1; i < form->term_count; i++)
        sum = fmaf(sum, power, form->terms[i]);
    *result = is_wave ? (Bits){.whole = (Bits){sum * rest}.whole ^ rounded.whole << 31}.real
                      : sum * (Bits){.whole = rounded.whole << 23}.real;
    return true;
}
