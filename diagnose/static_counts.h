/* Counts how often each part of a kernel runs, from its shapes and scalars alone.
 *
 * It follows only what steers, and for whole spaces of cells and rounds at once. It cuts a space
 * where a branch or a bound differs within it, so edge tests, checkerboards and triangular loops
 * cost a few evaluations at any size, and come out exact. */
#pragma once

#include "diagnose/analysis.h"
#include "graph/binding.h"

typedef struct StaticCounts {
    double *counts; /* by segment */
    /* It sampled cells, or guessed at more than runs_by_data() admits. */
    bool is_estimate;
    int64_t spent; /* nodes visited */
} StaticCounts;

/* `setup` has the values of the kernel's setup block. After about `budget` nodes it turns to a
 * sample of the cells. */
StaticCounts count_statically(Arena *arena, const Analysis *analysis, const Binding *binding,
                              const Scalar *setup, int64_t budget);

/* One of `count` things, for each `sample`: evenly spread however many samples are taken, and
 * unrelated from one `axis` to the next. */
int64_t spread_sample(int64_t sample, int axis, int64_t count);
