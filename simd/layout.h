/* How a kernel is laid over vectors: its versions, their width, and how many run side by side. */
#pragma once

#include "ir/idioms/origins.h"
#include "simd/loop_lanes.h"
#include "simd/recurrences.h"
#include "simd/reuse.h"
#include "simd/rows.h"
#include "simd/walks.h"

enum { MOST_GROUP_ROWS = 4 };
enum { MAX_VECTORS = 12, COLUMN_VECTORS = 8 }; /* in a group, and in one that walks down columns */

typedef struct VectorUnit {
    int bytes, registers;
    int forced_lanes; /* or 0 */
    bool row_groups, transposes;
    bool has_slow_divider; /* and a quick estimate of a reciprocal */
} VectorUnit;

typedef struct Layout {
    Lanes general;      /* the kernel itself, for what is in no region, masked */
    int general_across; /* its vectors that run side by side */
    /* Its versions for regions. The kernel of each that it does not have is null. */
    Lanes interior, head, tail;
    Lanes any_row; /* takes its place for single vectors, where it leaves out rows at the edges */
    Lanes paired;  /* takes the place of the interior in its groups: see simd/colours.h */
    bool has_whole_rows; /* the interior is REGION_ROW, and a group spans it */
    int end_rows;        /* that run together in the head and the tail */
    int lanes;
    int lane_bytes;    /* of the type that the width was chosen for */
    VectorGroup group; /* for the interior */
    bool has_single; /* the interior is compiled for single vectors too, for what groups leave over
                      */
    double cost;     /* of a cell, roughly in cycles */
    /* Of the interior's divisions by invariants, which are done without the divider. */
    double multiplied_share;
    double estimated_share;   /* likewise, of the divisions that are left */
    double iterated_share;    /* likewise, of its square roots */
    bool is_light;            /* it does so little for each cell that memory sets its speed */
    bool reads_columns;       /* see Code.reads_columns */
    bool turns_reads;         /* the interior's groups load those in pieces: see is_turned_read() */
    bool is_total;            /* see Code.is_total */
    const Array **copied;     /* see simd/copies.h */
    const Reuse *reuse;       /* for the interior's groups, or null */
    const LoopLanes *loops;   /* where there is one lane; or null */
    const RowRead *row_reads; /* the interior's transposed loads, or null */
    const Walk *walks;        /* instead, those of a kernel that works along lines */
    const Recurrence *recurrences; /* the interior's, or null */
    const Origins *counted;        /* of the kernel, in an instrumented build; otherwise null */
} Layout;

Layout choose_layout(Arena *arena, const Function *kernel, VectorUnit unit);
/* Makes it that of an instrumented build: the same width, but the kernel itself alone. */
void instrument_layout(Arena *arena, Layout *layout);
