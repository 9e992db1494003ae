/* How a kernel is laid over vectors: its versions, their width, and how many run side by side. */
#pragma once

#include "ir/idioms/origins.h"
#include "simd/neighbours.h"
#include "simd/rows.h"

enum { MAX_VECTORS = 12 }; /* in a group */

/* Vectors that run together, instruction by instruction: `across` in each of `rows` rows. */
typedef struct VectorGroup {
    int rows, across;
} VectorGroup;

typedef struct VectorUnit {
    int bytes, registers;
    int forced_lanes; /* or 0 */
    bool row_groups, transposes;
} VectorUnit;

typedef struct Layout {
    Lanes general;  /* the kernel itself, for edges and tails, one vector at a time */
    Lanes interior; /* its interior version; the kernel is null if it is too large to have one */
    Lanes side;     /* for the ends of the interior's rows, under a mask; null unless it is light */
    int side_rows;  /* that run together there */
    Neighbours neighbours; /* of the interior */
    int lanes;
    int lane_bytes;    /* of the type that the width was chosen for */
    VectorGroup group; /* for the interior */
    bool has_single; /* the interior is compiled for single vectors too, for what groups leave over
                      */
    double cost;     /* of a cell, roughly in cycles */
    bool is_light;   /* it does so little for each cell that memory sets its speed */
    bool reads_columns;       /* see Code.reads_columns */
    bool is_total;            /* see Code.is_total */
    const RowRead *row_reads; /* the interior's transposed loads, or null */
    const Origins *counted;   /* of the kernel, in an instrumented build; otherwise null */
} Layout;

Layout choose_layout(Arena *arena, const Function *kernel, VectorUnit unit);
/* Makes it that of an instrumented build: the same width, but the kernel itself alone. */
void instrument_layout(Arena *arena, Layout *layout);
