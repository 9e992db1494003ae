/* The IR's pure operations as WGSL expressions. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

const char *wgsl_constant(Shader *shader, Type type, Scalar value);
/* An operation that is not a conversion or a select, on operands of `type`. */
const char *wgsl_operation(Shader *shader, Op op, Type type, const char *const *operands);
/* Wraps a word to a type that may be narrower. */
const char *wgsl_narrow(Shader *shader, Type type, const char *word);
/* Null unless the operation converts from one type to another. */
const char *wgsl_conversion(Shader *shader, Op op, Type to, Type from, const char *value);
/* The f32 operation that a node rounds to f16, if the GPU can do both in one f16 operation; and
 * that, on the f32 operation's operands. */
const Node *wgsl_half_arithmetic(const Shader *shader, const Node *node);
const char *wgsl_in_halves(Shader *shader, Op op, const char *a, const char *b);
/* A pure node that has arguments. */
const char *wgsl_expression(Shader *shader, const Node *node, const char *const *operands);

/* A collector's identity, and two of its values combined, in its own type. */
const char *wgsl_identity(Shader *shader, const Array *collector);
const char *wgsl_combine(Shader *shader, const Array *collector, const char *a, const char *b);
