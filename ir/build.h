/* Builds a function, node by node.
 *
 * The builder folds constants and identities, reuses a value that is already in scope, and puts
 * what is the same for all cells into the setup block. So a call may return an older node. */
#pragma once

#include "ir/ir.h"

enum { MAX_NODES = 1 << 22 }; /* in one function, which bounds the time that any pass takes */

typedef struct Builder {
    Arena *arena;
    Function *function;
    Block *block;    /* where nodes go */
    Place place;     /* where they come from */
    bool keeps_form; /* it folds only what is the same for all cells */
    Node **known;    /* a hash set of the values that can be reused */
    int known_count, known_capacity;
} Builder;

/* Starts in the body of a new function, or at the end of the body of an existing one. */
Builder builder_new(Arena *arena, const char *name, Place place, bool is_kernel, lk_math math);
Builder builder_resume(Arena *arena, Function *function);

/* Adds an array. Those with slots must be added in order: parameters, then a kernel's results. */
Array *build_array(Builder *builder, ArrayKind kind, const char *name, Type type, int rank);
Array *build_table(Builder *builder, const char *name, Type type, int rank, const int64_t *shape,
                   const void *data);
/* Adds a parameter. The caller fills in an array's extents, often with build_extent(). */
Port *build_parameter(Builder *builder, const char *name, Type type, int rank);

/* Adds a node like `model`, with a copy of its arguments. All the rest are shorthands for this. */
Node *build(Builder *builder, Node model);

#define ARGUMENTS(...)                                                                             \
    .arguments = (Node *[]){__VA_ARGS__},                                                          \
    .count = (int)(sizeof((Node *[]){__VA_ARGS__}) / sizeof(Node *))

Node *build_constant(Builder *builder, Type type, Scalar value);
Node *build_number(Builder *builder, Type type, int64_t value);
Node *build_index(Builder *builder, int axis);
Node *build_extent(Builder *builder, Array *array, int axis);
Node *build_unary(Builder *builder, Op op, Node *a);
Node *build_binary(Builder *builder, Op op, Node *a, Node *b);
Node *build_select(Builder *builder, Node *condition, Node *a, Node *b);
/* With a number of the first argument's type. */
Node *build_with(Builder *builder, Op op, Node *a, int64_t b);
Node *build_cast(Builder *builder, Type type, Node *a);
Node *build_bitcast(Builder *builder, Type type, Node *a);
Node *build_is_power_of_two(Builder *builder, Node *a);
Node *build_random(Builder *builder, Node *const *keys, int count);

/* `initial` may be null, for zero. */
Node *build_variable(Builder *builder, const char *name, Type type, Node *initial);
Node *build_get(Builder *builder, Node *variable);
void build_set(Builder *builder, Node *variable, Node *value);
/* A load that checks every axis. */
Node *build_load(Builder *builder, Array *array, Node *const *indices);
void build_exit(Builder *builder, Node *target);

/* Starts a node that NESTS, and moves into its body. It joins its block when it is ended. */
Node *build_begin(Builder *builder, Node model);
void build_otherwise(Builder *builder, Node *branch);
void build_end(Builder *builder, Node *nest);
