/* Finds that a group's steps come in rounds, which repeat the same kernels with the same flow of
 * arrays. A backend can then run them as one loop, with what each round passes on in registers. */
#pragma once

#include "graph/graph.h"

enum { MOST_ROUND_STEPS = 4, MOST_ROUND_SLOTS = 12, MOST_LEVELS = 16, NO_LEVEL = -1 };

/* A time level: what one output of one step was, `age` rounds ago. Those with an age are carried
 * from round to round, and so are loaded first and stored last. */
typedef struct TimeLevel {
    int step, slot, age;
} TimeLevel;

/* Compared as bytes, so it must start zeroed. */
typedef struct Round {
    const Function *kernels[MOST_ROUND_STEPS];
    uint64_t late[MOST_ROUND_STEPS];                      /* see Binding */
    int16_t level_of[MOST_ROUND_STEPS][MOST_ROUND_SLOTS]; /* by slot */
    TimeLevel levels[MOST_LEVELS];
    int rank, step_count, level_count;
    int scalars_vary; /* from round to round */
} Round;

/* The number of a level, or NO_LEVEL. */
int round_find_level(const Round *round, TimeLevel level);

typedef struct StencilLoop {
    const Step *steps; /* of its first round, and on from there */
    int first;         /* the place of those in the graph */
    int rounds;
    Round shape;
    Value *initial[MOST_LEVELS];       /* what the levels that have an age start as */
    int low[MAX_RANK], high[MAX_RANK]; /* how far one round reads levels, on either side */
} StencilLoop;

/* Looks for two rounds or more, and at most `most_rounds`, in a group's steps from `first` up to
 * `end`. Their results are all one value for each cell, on one domain. */
bool stencil_loop_find(StencilLoop *loop, const Graph *graph, int first, int end, int most_rounds);
/* Cuts it to at most `rounds`, and then so that it keeps every array that is needed afterwards. */
void stencil_loop_cut(StencilLoop *loop, int rounds);
/* What a level that has an age holds once the loop has ended. */
Value *stencil_loop_final(const StencilLoop *loop, int level);
