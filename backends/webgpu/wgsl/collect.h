/* How a kernel's shader collects what its cells emit. WGSL's atomics are 32-bit integers alone, so
 * each kind of collector has its own method, and its own use for a scratch buffer. */
#pragma once

#include "backends/webgpu/wgsl/body.h"
#include "backends/webgpu/wgsl/shape.h"
#include "backends/webgpu/wgsl/wide.h"

typedef enum Method {
    /* A scalar. Each workgroup leaves its total in the scratch, for a reduction. */
    METHOD_TOTAL,
    /* A list. Each cell has an element of the data, and a flag in the scratch, which starts as
     * zero. A scan of the flags then says where each goes. */
    METHOD_LIST,
    /* A reduction along some axes. Each invocation stays at one place on the others, and leaves its
     * total in the scratch. UTILITY_FOLD then combines those of each element, in a fixed order. */
    METHOD_FOLD,
    /* Atomic updates of the elements, each in a whole word. For a sum that must not overflow, the
     * scratch starts as zero, and counts each element's wraps upwards less those downwards. */
    METHOD_ATOMIC,
    /* No two cells emit to one element, so each changes its own. */
    METHOD_DIRECT,
    /* `set`. A first pass leaves in the scratch, for each element, the last cell that emits to it.
     * In the second, that cell alone writes. */
    METHOD_CLAIM,
    /* See backends/webgpu/wgsl/wide.h. The scratch covers a window of the elements. */
    METHOD_WIDE
} Method;

enum { MOST_PRIVATE_BINS = 1024 }; /* of a collector that a workgroup gathers in its own memory */

Method collect_method(const KernelShape *shape, const Array *collector);
bool collect_uses(const KernelShape *shape, const Array *array, Method method);
/* Whether the kernel needs PHASE_CLAIM. */
bool collect_needs_claims(const KernelShape *shape, const Function *kernel);
/* The workgroup memory that its private bins would take, or 0 if it can have none. */
int collect_private_bytes(const KernelShape *shape, const Array *array);

/* Scalar collectors whose totals are of one type share the first one's scratch, so that any number
 * of them take few bindings. Each has a row, with an element for each workgroup. */
typedef struct TotalRows {
    const Array *first;
    int own, count;
} TotalRows;

TotalRows collect_total_rows(const Function *kernel, const Array *collector);

/* Expressions for a cell's number in C order, and for whether it is in the domain. */
typedef struct Cell {
    const char *number, *exists;
} Cell;

/* Every invocation of a workgroup must reach the first and the last of these. */
void collect_begin(Body *body, KernelShape shape);
void collect_emit(Body *body, KernelShape shape, const BoundedAccess *access, Cell cell,
                  const char *value);
void collect_end(Body *body, KernelShape shape);

const char *collect_element_count(Body *body, const Array *array);
