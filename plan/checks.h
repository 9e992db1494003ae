/* The checks of shapes, with their messages. */
#pragma once

#include "graph/binding.h"

/* What a function's setup block came to: gives a value, or UNKNOWN_EXTENT. */
typedef struct Facts {
    int64_t (*of)(const void *context, const Node *value);
    const void *context;
    const struct Facts *caller; /* if not null, of the plan that passed the scalars in `call` */
    const Node *call;
} Facts;

/* Each of these throws an error that names the arrays, if a known extent is wrong. The place is
 * that of the call, or nowhere if the function is the run's own plan. */

/* `shapes` has the extents of each array argument. */
void check_arguments(Arena *arena, const Function *function, const int64_t *const *shapes,
                     Facts facts, Place place);
/* That a kernel's domain and results have extents that can be. */
void check_results(Arena *arena, const Function *kernel, Facts facts, Place place);
/* That an extent is not negative, and that no arithmetic overflowed on the way to it. */
void check_extent(Arena *arena, Facts facts, const Node *extent, const char *of, Place place);
/* That the caller's memory suits a result, whose unknown extents are negative. */
void check_output(Arena *arena, const Port *result, const int64_t *output, const int64_t *shape);
/* That `part` fits a slice of `whole`. */
void check_slice(Arena *arena, const Node *set_slice, const int64_t *whole, const int64_t *part);
