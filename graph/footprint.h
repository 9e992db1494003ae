/* What some cells of a step read of an input.
 *
 * The access map says so for any cell at once, which is too loose where an index jumps, as it does
 * between the two slabs of an absorbing layer. Its answer is then narrowed by evaluating the
 * kernel's indices on intervals, for those cells alone. */
#pragma once

#include "graph/graph.h"

/* Whether the access map holds this axis of an input to a few elements for each cell. */
bool reach_is_tight(Reach reach);

/* As binding_box(), or smaller. It is empty if the cells are. */
Box footprint_of(Arena *arena, const Binding *binding, int slot, const Box *cells);

/* For asking that many times over. */
typedef struct Footprints {
    const Binding *binding;
    struct Interval *values;
} Footprints;

Footprints footprints_new(Arena *arena, const Binding *binding);
/* Sets a box for each slot. The cells lie in the domain, and are not empty. */
void footprints_find(const Footprints *footprints, const Box *cells, Box *boxes);

/* The indices as they are written, before any boundary mode. The cells lie in the domain. */
Box footprint_unbounded(Arena *arena, const Binding *binding, int slot, const Box *cells);
/* A bit for each axis of the domain that can be cut so that each part reads less of the input. */
unsigned footprint_follows(Arena *arena, const Binding *binding, int slot);

/* Whether a kernel emits to no element of a collector that it reads of the input which that starts
 * as. That is so when ghost cells are set from the cells inside. */
bool footprint_sets_unread(Arena *arena, const Binding *binding, const Array *collector);
/* Whether the intervals show that no cell fails a bounds check, and it has no other way to fail. */
bool footprint_stays_inside(Arena *arena, const Binding *binding);
