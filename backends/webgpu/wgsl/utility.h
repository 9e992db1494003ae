/* The shaders that are not kernels: a plan's built-in steps, and the ends of collectors.
 * The tag of each resource is its position in the list below. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

typedef enum Utility {
    /* Words: to[second + i] = a half of `bits`, by the parity of i. For a packed type, elements. */
    UTILITY_FILL, /* to */
    /* Words: to[second + i] = from[first + i]. */
    UTILITY_COPY, /* from, to */
    /* Elements: the same, between any two layouts. */
    UTILITY_MOVE, /* from, to */
    /* Combines each run of UTILITY_SPAN totals from `first` on, and stores those from `second` on.
     * See backends/webgpu/wgsl/total.h. */
    UTILITY_REDUCE, /* from, to */
    /* Running sums in rows of length `first`, cut into `second` blocks each, and blocks' totals. */
    UTILITY_SCAN, /* from, to, totals */
    /* Adds to each of those blocks the running sum of the totals before it. */
    UTILITY_CARRY, /* totals, to, and if it is final the scan's own `from` */
    /* Moves each element whose flag is set to the place that the flags' running sums give. */
    UTILITY_COMPACT, /* from, sums, to */
    /* Combines the elements from `first` on with what METHOD_WIDE gathered for them. */
    UTILITY_SETTLE, /* words, to */
    /* Looks for an overflow in sums that METHOD_ATOMIC has made. */
    UTILITY_CHECK, /* wraps, sums */
    /* Combines each run of FOLD_FAN_IN totals of an element. If it is final, that is all of them.
     */
    UTILITY_FOLD /* from, to */
} Utility;

enum { UTILITY_SPAN = 8 * GROUP_SIZE }; /* the elements that one workgroup takes */

enum { FOLD_FAN_IN = 64 };

typedef struct UtilityShape {
    Utility utility;
    Type type;
    Collect collect;
    int is_final; /* a reduction, scan or carry ends an integer sum, which must fit its type */
    int from_words, to_words; /* a move has a whole word for each element on that side */
} UtilityShape;

/* An array [..., length, components] that is stored as [..., components, length]. */
typedef struct Planes {
    uint32_t length, components;
} Planes;

/* The totals that METHOD_FOLD leaves, as [totals / width, elements, width], and where they go. */
typedef struct Fold {
    uint32_t elements, totals, width_bits;
    uint32_t first, spacing; /* in the collector */
    uint32_t has_start;      /* or else they replace all that it holds */
} Fold;

/* Follows the LaunchHeader. */
typedef struct UtilityFields {
    uint32_t count, first, second;
    uint32_t slot; /* for Control, if a sum overflows */
    uint64_t bits, padding;
    Planes from, to; /* of a move */
    Fold fold;
    uint32_t unused[2];
} UtilityFields;

void utility_shader(Shader *shader, UtilityShape shape);
