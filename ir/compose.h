/* Builds plans. A plan is an IR function whose array variables are moved between calls. */
#pragma once

#include "ir/build.h"

/* Adds an operation that PLANS. The caller then lists its arrays in the node's call. */
Node *compose_operation(Builder *builder, Op op, Node *const *scalars, int count);
void compose_move(Builder *builder, Array *to, Array *from);

/* Calls a kernel or plan with its scalar and its array arguments. Each result, in order, comes back
 * in a new array of `call->writes`, or if it is a scalar in a new variable of `call->variables`. */
Call *compose_call(Builder *builder, const Function *callee, Node *const *scalars,
                   Array *const *arrays);

/* Ends a plan whose results are set: marks where each array dies, and verifies it. */
void compose_finish(Builder *builder);

/* A plan of one call, with the kernel's own parameters and results. */
Function *compose_kernel_plan(Arena *arena, const Function *kernel);

typedef LIST(const Function *) FunctionList;

/* The plan and all that it calls, each once, in the order of their first calls. */
FunctionList plan_functions(Arena *arena, const Function *plan);
