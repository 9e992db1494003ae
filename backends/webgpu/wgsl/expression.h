/* The IR's pure operations as WGSL expressions. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

const char *wgsl_constant(Shader *shader, Type type, Scalar value);
/* An operation that is not a cast or a select, on operands of `type`. */
const char *wgsl_operation(Shader *shader, Op op, Type type, const char *const *operands);
/* Wraps or rounds a word to a type that may be narrower. */
const char *wgsl_narrow(Shader *shader, Type type, const char *word);
const char *wgsl_cast(Shader *shader, Type to, Type from, const char *value);
/* A pure node that has arguments. */
const char *wgsl_expression(Shader *shader, const Node *node, const char *const *operands);

/* A collector's identity, and two of its values combined, in its own type. */
const char *wgsl_identity(Shader *shader, const Array *collector);
const char *wgsl_combine(Shader *shader, const Array *collector, const char *a, const char *b);
