/* How a kernel's lanes behave when neighbouring cells of its last axis run side by side.
 *
 * Code runs only while some lane is active. Lanes that go another way are *parked* at a nest, and
 * rejoin at its end. What never parks a lane stays ordinary scalar control flow. */
#pragma once

#include "ir/ir.h"

/* Of a value or a variable. Only an i32 is ever strided. */
typedef struct Lane {
    bool varying;
    int32_t step;     /* if not varying: lane i holds lane 0's value plus i times this, wrapping */
    bool by_row;      /* it depends on the index of the last axis but one */
    bool from_memory; /* it is computed from an element of a parameter */
    bool from_list;   /* and from one that differs between lanes */
    bool from_cell;   /* it is computed from the cell's row or column, other than by a read */
} Lane;

/* Of a nest, an exit or a set. */
typedef struct Flow {
    bool parks;   /* a nest at which lanes may wait */
    bool escapes; /* a nest from which lanes may go and wait further out */
    bool masked;  /* an exit that parks its lanes; a set that must spare parked lanes' values */
} Flow;

typedef struct Lanes {
    const Function *kernel;
    Lane *of;       /* by node id */
    Flow *flow;     /* by node id */
    bool is_single; /* there is one lane, so all is uniform. See simd/single.h */
} Lanes;

Lanes find_lanes(Arena *arena, const Function *kernel);
Lanes find_single_lane(Arena *arena, const Function *kernel);
/* From its arguments'. */
Lane lane_of_value(const Lanes *lanes, const Node *node);

static inline bool is_uniform(const Lanes *lanes, const Node *value) {
    return !lanes->of[value->id].varying && lanes->of[value->id].step == 0;
}

typedef enum AccessKind {
    ACCESS_UNIFORM,
    ACCESS_CONTIGUOUS,
    ACCESS_STRIDED,
    ACCESS_GATHER
} AccessKind;

/* How the elements that neighbouring lanes access lie in an array. */
typedef struct Access {
    AccessKind kind;
    int axis;     /* the first whose index differs between lanes */
    int64_t step; /* in elements, if it is known without the array's shape; else 0 */
} Access;

enum { WIDEST_SHUFFLED_STEP = 4 }; /* lanes this close are read as whole vectors */

/* For a node that ACCESSES, leaving aside what its boundary modes do at the edges. */
Access classify_access(const Lanes *lanes, const Node *node);

/* Whether a loop takes a contiguous read from one row or block to another, as down a column. */
bool walks_column(const Lanes *lanes, const Node *node);

/* A read along one row at ((x + before) >> shift) + after, as a prolongation makes. The shift is 0
 * for any other. */
typedef struct Stretch {
    int shift, before, after;
} Stretch;
Stretch stretch_of(const Lanes *lanes, const Node *load);

const char *access_name(AccessKind kind);

/* A Remark for print_function(), whose context is the Lanes. */
const char *lanes_remark(const void *lanes, const Node *node);

/* Whether the lanes of a read may lie anywhere on an axis. If not they tend to be near each other,
 * even where another array displaces them. */
bool is_looked_up(const Lanes *lanes, const Node *load, int axis);
