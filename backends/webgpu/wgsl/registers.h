/* Where a tile's cells are held, and how they reach their neighbours: in the same invocation's
 * registers, by a shuffle in the subgroup, or through workgroup memory. See tile.h. */
#pragma once

#include "backends/webgpu/wgsl/body.h"
#include "graph/chain.h"

/* The tags of resources: the number of one of the chain's arrays, plus one of the first two. */
enum { TAG_BEFORE = 0, TAG_AFTER = MOST_CHAIN_ARRAYS, TAG_DEFERRED = 2 * MOST_CHAIN_ARRAYS };

/* Compared as bytes, so it must start zeroed. */
typedef struct TileLayout {
    int invocations[CHAIN_RANK], block[CHAIN_RANK]; /* by axis; both 1 on one that is streamed */
    unsigned whole;    /* a bit for each axis that one tile has all of */
    bool stores_words; /* blocks fill whole words of packed arrays */
} TileLayout;

typedef struct TileShape {
    Chain chain;
    TileLayout layout;
    const Function *interiors[MOST_CHAIN_STEPS];
} TileShape;

typedef struct Register {
    int array, component;
    int age; /* in planes, if the tile streams */
    int cell;
    int lanes[CHAIN_RANK]; /* how far off the invocation is that has it */
} Register;

typedef struct Exchanged {
    Register held;
    int row; /* of the workgroup's array for its type */
} Exchanged;

typedef struct TileWriter {
    Body body;
    const TileShape *shape;
    int cells, invocations;
    int lag[MOST_CHAIN_STEPS];   /* planes by which each step is behind the stream's head */
    int ages[MOST_CHAIN_ARRAYS]; /* that are held; 0 for an array that is only read from memory */

    /* What is being written. */
    bool is_interior;
    bool only_checks; /* a round that looks for faults, with no data */
    int step, cell;
    const bool *is_late[2][MOST_CHAIN_STEPS];
    LIST(Exchanged) exchanged; /* what is in workgroup memory */
    LIST(Register) fetched;    /* from other invocations, and in scope */
    int rows[TYPE_COUNT];      /* that workgroup memory needs */
} TileWriter;

/* Whether each read of the chain's own arrays has a constant component, and one of a few cells. */
bool chain_suits_registers(const Chain *chain);
/* Whether neighbours along the last axis come by shuffles. */
bool tile_shuffles(const TileLayout *layout, int rank, int subgroup_lanes);

int place_in_block(const TileShape *shape, int cell, int axis);
int invocation_stride(const TileShape *shape, int axis);
void turn_to_step(TileWriter *writer, int step, bool is_interior);

/* Works out the lags and ages, and declares the registers. */
void registers_begin(TileWriter *writer);
/* Declares the workgroup memory that was used. */
void registers_end(TileWriter *writer);
const char *register_name(Shader *shader, Register held);
/* The planes by which an array from outside is loaded ahead of the step that first reads it. */
int preload_lead(const Chain *chain, int array);

/* Puts in workgroup memory what other invocations read in these steps. All must reach it. */
void registers_exchange(TileWriter *writer, int first, int end);
/* Fetches what the step needs by shuffles. All must reach it. */
void registers_shuffle(TileWriter *writer);
/* Fetches the rest that the cell needs, ahead of its body, so that branches hold no loads. */
void registers_fetch(TileWriter *writer);

/* For the Body. */
const char *registers_load(Body *body, const BoundedAccess *access);
void registers_output(Body *body, const Node *output, int cell);
