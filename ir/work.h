/* Rough counts of a kernel's work, from which every estimate starts. graph/cost.h prices it. */
#pragma once

#include "ir/ir.h"

enum { GUESSED_TRIPS = 64 }; /* the one guess at a loop of which nothing is known */

/* The rounds of a loop, as far as its bounds are constants or, if `values` is not null, among those
 * values of the setup block. Otherwise a guess. */
double likely_trips(const Node *loop, const Scalar *values);

/* A cell's work in vector instructions. */
typedef struct CellWork {
    double guessed; /* with a guess at each loop that has no constant bounds */
    double known;   /* with the bounds that are among the values */
} CellWork;

/* `values` are those of the setup block, or null. */
CellWork cell_work(const Function *kernel, const Scalar *values);
