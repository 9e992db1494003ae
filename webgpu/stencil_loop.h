/* Finds, in a batch, rounds of steps that repeat the same kernels with the same flow of arrays. */
#pragma once

#include "plan/backend.h"
#include "webgpu/wgsl/tile.h"

typedef struct StencilLoop {
    const Step *steps; /* of its first round, and on from there */
    int first;         /* the place of those in the batch */
    int rounds;
    TileShape shape;                     /* its kernels and fields */
    Value *initial[MOST_FIELDS];         /* what the fields that have an age start as */
    int low[TILE_RANK], high[TILE_RANK]; /* how far one round reads fields, on either side */
} StencilLoop;

/* Looks for two rounds or more of `period` steps, from `first` up to `end`. Those must all be
 * kernels whose results are one value for each cell, on one domain. */
bool stencil_loop_find(StencilLoop *loop, const Step *batch, int first, int end, int period);
/* Cuts it to at most `rounds`, and then so that it keeps every array that is needed afterwards. */
void stencil_loop_cut(StencilLoop *loop, int rounds);
/* What a field that has an age holds once the loop has ended. */
Value *stencil_loop_final(const StencilLoop *loop, int field);
