/* Array collectors whose elements no 32-bit atomic can hold: 64-bit ones, and f32 sums.
 *
 * Each element gathers in WIDE_WORDS words of scratch, which start as zero. For an extreme, a first
 * pass finds its high half, and a second its low half. For a sum, the first pass finds the largest
 * exponent, and the second adds in 96-bit fixed point. So no invocation waits for another, and the
 * order of the emits does not matter. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

enum { WIDE_WORDS = 4, SUM_WORDS = 3 /* the last ones */ };

/* The two passes, for the variable `value` and the element `at` of the scratch `words`. If `bins`
 * is not null, a sum goes there instead, with SUM_WORDS words an element. */
void wide_claim(Shader *shader, const Array *collector, const char *words);
void wide_emit(Shader *shader, const Array *collector, const char *words, const char *bins);
/* Adds element `at` of such bins to the scratch. */
void wide_add_bin(Shader *shader, const char *words, const char *bins);
/* Combines the variable `value` with an element's words, which are in the vector `word`. Returns a
 * condition for the result to fit its type, or null if it always does. */
const char *wide_settle(Shader *shader, const Array *collector);
/* For a float sum whose cells see to their own elements: one zeroes the words of element `at`, and
 * the other declares `word`, whose first is zero for all but one of those that ask. */
void wide_clear(Shader *shader, const char *words);
void wide_take(Shader *shader, const char *words);
