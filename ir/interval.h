/* Constant bounds on values, by interval arithmetic. */
#pragma once

#include "ir/ir.h"

/* Inclusive. Only an i32, a u8 or a bool is ever less than ANY_INTERVAL. */
typedef struct Interval {
    int64_t low, high;
} Interval;

static const Interval ANY_INTERVAL = {INT32_MIN, INT32_MAX};

static inline Interval point_interval(int64_t value) {
    return (Interval){value, value};
}

static inline bool is_point(Interval interval) {
    return interval.low == interval.high;
}

/* The interval itself if a value of this type holds all of it, and otherwise the type's own. */
Interval interval_in_type(Interval interval, Type type);
/* Of a constant or a pure operation, from those of its arguments in `values`, by node id. Any other
 * node gets its type's. */
Interval interval_of(const Node *node, const Interval *values);
