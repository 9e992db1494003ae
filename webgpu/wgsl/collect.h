/* How a kernel's shader collects what its cells emit. WGSL's atomics are 32-bit integers alone, so
 * each kind of collector has its own method, and its own use for a scratch buffer. */
#pragma once

#include "webgpu/wgsl/kernel.h"

typedef enum Method {
    /* A scalar. Each workgroup leaves its total in the scratch, for a reduction. */
    METHOD_TOTAL,
    /* A list. Each cell has an element of the data, and a flag in the scratch, which starts as
     * zero. A scan of the flags then says where each goes. */
    METHOD_LIST,
    /* Atomic updates of the elements themselves. */
    METHOD_ATOMIC,
    /* `set`. A first pass leaves in the scratch, for each element, the last cell that emits to it.
     * In the second, that cell alone writes. */
    METHOD_CLAIM,
    /* 64-bit elements, gathered in WIDE_WORDS words of scratch each, which start as zero. A first
     * pass finds the high half of the extreme, or the largest exponent; the second finds the low
     * half, or adds in 96-bit fixed point. */
    METHOD_WIDE
} Method;

enum {
    WIDE_WORDS = 4,
    MOST_PRIVATE_BINS = 1024 /* of a collector that a workgroup gathers in its own memory */
};

Method collect_method(const Array *collector);
bool collect_needs_claims(const Function *kernel);

/* Expressions for a cell's number in C order, and for whether it is in the domain. */
typedef struct Cell {
    const char *number, *exists;
} Cell;

/* Every invocation of a workgroup must reach the first and the last of these. */
void collect_begin(Body *body, KernelShape shape);
void collect_emit(Body *body, KernelShape shape, const Access *access, Cell cell,
                  const char *value);
void collect_end(Body *body, KernelShape shape);

/* Combines the variable `total` over the workgroup, into that of its first invocation. */
void collect_across_group(Shader *shader, const Array *collector, const char *total);
/* Combines the variable `value` with what the words from `wide[at]` on have gathered. */
void collect_settle_wide(Shader *shader, const Array *collector, const char *wide);
const char *collect_element_count(Body *body, const Array *array);
