/* How threads share a kernel that emits to an array, with no two of them touching one element.
 *
 * Few bins are copied for each box of cells. For many, one copy is cut into ranges. If the boxes
 * emit to ranges of their own, that is all. Otherwise each range has an *owner*, which runs all of
 * the cells and keeps only the emits to its range: so they arrive in cell order, and into a part
 * that is more likely to fit its cache. Where cells are too costly to run twice, or emits are few,
 * each box logs them. */
#pragma once

#include "backends/cpu/executor.h"

/* An item is one owner of one box. */
struct Sharing {
    Partition boxes;
    int owners, shares;
    bool keeps_order;   /* there is one box, and its code can store a `set` in cell order */
    const Spans *spans; /* by which its owners leave out cells; or null */
};

/* Starts from the boxes that the step would have, and the threads that it is worth. */
Sharing choose_sharing(Executor *executor, const Step *step, const Code *code, Partition boxes,
                       int shares);

Destination destination_of(const Executor *executor, const Step *step, const Slot *collector,
                           const Sharing *sharing);
/* Tells an item's sink which elements are its own. */
void assign_elements(Sink *sink, const Slot *collector, const Sharing *sharing,
                     Destination destination, int item);

/* Whether cells may read an element of what a collector starts as, after one has been set there. */
bool needs_copy_to_store(Arena *arena, const Step *step, const Array *collector);
