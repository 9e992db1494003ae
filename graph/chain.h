/* A chain is some members of a group in a row, whose arrays a backend can keep in registers from
 * one step to the next. It may be one round of a loop, and then says what a round passes on. */
#pragma once

#include "graph/graph.h"

enum { CHAIN_RANK = 4, MOST_CHAIN_STEPS = 16, MOST_CHAIN_SLOTS = 20, MOST_CHAIN_ARRAYS = 56 };

/* Cells on either side of one, by axis of the domain. */
typedef struct Halo {
    uint8_t low[CHAIN_RANK], high[CHAIN_RANK];
} Halo;

typedef enum Origin {
    ORIGIN_OUTSIDE, /* the chain only reads it */
    ORIGIN_MADE,
    ORIGIN_CARRIED /* from round to round, and so loaded first and stored last */
} Origin;

typedef struct ChainArray {
    uint8_t origin;
    uint8_t step, slot; /* an output that is like it; or if it is from outside, its first reader */
    uint8_t next;       /* if it is carried: the array that it will be in the next round */
    bool is_stored;
    Halo spoilt; /* at a tile's edges, since the round's start */
} ChainArray;

/* Compared as bytes. */
typedef struct Chain {
    const Function *kernels[MOST_CHAIN_STEPS];
    uint64_t late[MOST_CHAIN_STEPS]; /* see Binding */
    uint8_t array_of[MOST_CHAIN_STEPS][MOST_CHAIN_SLOTS];
    Halo reach[MOST_CHAIN_STEPS][MOST_CHAIN_SLOTS]; /* zero where the reads are no stencil's */
    ChainArray arrays[MOST_CHAIN_ARRAYS];
    Halo rim; /* that all of it spoils, or one round */
    int rank, step_count, array_count;
    /* A bit for each axis on which domains differ, and on which reads of its own arrays wrap. */
    unsigned staggered, wraps;
    bool is_loop, scalars_vary; /* from round to round */
} Chain;

/* A chain in a graph. */
typedef struct ChainRun {
    Chain chain;
    int64_t extent[CHAIN_RANK]; /* the most of any domain */
    const Step *steps;
    int first, end; /* in the graph; a loop may be run as far as that */
    int rounds;
    Value *values[MOST_CHAIN_ARRAYS]; /* in the first round */
    Value *finals[MOST_CHAIN_ARRAYS]; /* where those that are stored go */
} ChainRun;

/* Takes as many steps as it can from `first` and before `end`, and returns their number. */
int chain_find(ChainRun *run, const Graph *graph, int first, int end);
/* Looks for a loop of two rounds or more there, and takes up to so many. */
bool chain_find_loop(ChainRun *run, const Graph *graph, int first, int end, int most_rounds);
/* Takes up to so many rounds instead, such that nothing is lost that is needed afterwards. */
void chain_take_rounds(ChainRun *run, int most_rounds);

/* The array of a kernel that has the shape and layout of one of the chain's. */
const Array *chain_model(const Chain *chain, int array);
/* The elements that each cell has of it. */
int chain_components(const Chain *chain, int array);
