/* What one walk over a version of a kernel finds, for choosing its layout. */
#pragma once

#include "simd/halves.h"

typedef struct Survey {
    Arena *arena;
    const Lanes *lanes;
    const Half *halves;
    int size;
    double cost;
    double rounds;                       /* of the statement that runs most often */
    double operations, divisions, roots; /* on vectors; the first leaves out loads and the others */
    double by_invariants;                /* of those divisions */
    int by_size[9];                      /* varying values of each size in bytes */
    int *depth; /* by id: the longest chain of instructions that ends here */
    int longest_chain;
    int carried;    /* varying variables */
    NodeList loads; /* contiguous ones from parameters */
    bool has_loop, has_routine, has_locals, diverges, emits, must_keep_order;
    bool emits_to_array, sums_columns; /* the first leaves out the second */
    bool needs_single_rows;            /* scalar code would have to differ between rows */
    bool shares_in_loop;               /* a loop loads vectors that all rows need */
    int gathers, gathers_along_rows;   /* the second are at the same columns in every row */
    bool reads_columns, has_turned_read, walks_column;
    bool may_fault, is_steered, trusts_data;
} Survey;

Survey survey_version(Arena *arena, const Lanes *lanes);
/* The loads that one more row of a group gets for nothing. */
int shared_loads(const Survey *found);
