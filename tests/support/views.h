/* Making, reading and comparing the arrays and scalars that pass through the public API. */
#pragma once

#include "base/arena.h"
#include "lockstep.h"

bool type_is_float(lk_type type);
bool type_is_complex(lk_type type);
/* A complex value as reals, with a last axis for the two parts. Any other stays as it is. */
lk_view view_of_parts(lk_view view);

int64_t view_count(const lk_view *view);
size_t view_bytes(const lk_view *view);

/* Zeros, with the type and shape of `like`. */
lk_view view_zeros(Arena *arena, lk_view like);
lk_view view_copy(Arena *arena, const lk_view *view);

/* Elements by their position in C order. A long double holds every value of every real type. */
long double view_get(const lk_view *view, int64_t position);
void view_set(lk_view *view, int64_t position, long double value);

/* Says where two values first differ, or returns null. With no tolerance their bits must be equal,
 * except that any NaN equals any other. Otherwise floats may differ by `tolerance`, times the
 * expected size where that is over 1. */
const char *view_difference(Arena *arena, const lk_view *expected, const lk_view *actual,
                            double tolerance);
