/* The running total of a scalar collector, in an invocation, a workgroup or a reduction.
 *
 * It is of the collector's own type, except that a sum which must not overflow has twice the bits,
 * as a vector of words, and is checked only at the end. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

/* Its WGSL type and its size in memory. */
const char *total_element_type(const Array *collector);
int total_bytes(const Array *collector);

/* Declares the variable `total`. If `is_long`, it may get so many terms that an f32 sum must
 * compensate for its rounding. */
void total_declare(Shader *shader, const Array *collector, const char *total, bool is_long);
void total_add_value(Shader *shader, const Array *collector, const char *total, bool is_long,
                     const char *value);
/* Combines it with another total, which is in memory. */
void total_add_element(Shader *shader, const Array *collector, const char *total,
                       const char *element);
/* Combines it over the workgroup, into that of the first invocation. All must reach this. */
void total_across_group(Shader *shader, const Array *collector, const char *total);

/* Declares `before` as the sum of the variable `own` over the workgroup's earlier invocations, and
 * spoils `own`. All must reach this. */
void total_scan_group(Shader *shader, Type type, const char *own, const char *before);

/* An element of the collector's type, and whether that is the whole total: null if it always is. */
const char *total_result(Shader *shader, const Array *collector, const char *total);
const char *total_fits(Shader *shader, const Array *collector, const char *total);
/* Reports an overflow in the collector of this slot unless `fits`, which may be null, holds. */
void total_require_fit(Shader *shader, const char *fits, const char *slot);
