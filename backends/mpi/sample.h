/* Runs a kernel of few cells that reads split arrays at listed places, and is no probe.
 *
 * Every rank interprets all the cells, and notes the elements that they read. The rank that owns
 * each then tells the others, and the cells run again. So a cell may read from several ranks. */
#pragma once

#include "backends/mpi/collect.h"

typedef struct Sample {
    int slot;
    int64_t element; /* in C order */
} Sample;

/* Every rank meets the same elements in the same order, so only their values need to travel. */
typedef struct Sampler {
    Partials partials; /* first, so that a Part's context is both */
    Value **stand_ins; /* by slot: with no elements, for an input that is sampled; else null */
    bool waits;        /* a cell stops at a sample that is not known, and makes none up */
    LIST(Sample) samples;
    Scalar *values; /* of the first `known` of them */
    int known;
    int *table; /* an open hash table, at most half full: one more than a sample's place, or 0 */
    int capacity;
} Sampler;

/* Collective. Each of these is zero, on the ranks that do not know it. */
void share_samples(Cluster *cluster, Scalar *values, int count);

/* Collective. Runs the cells until they have all that they read. The step's outputs must have
 * their storage, on every rank. */
void sampler_complete(Sampler *sampler);
