/* The access map: for each axis of each array, where a cell reads or writes it. It is the one
 * analysis of indices that fusion, tiles, halos, waits and updates in place rest on. They ask it
 * through a launch's binding: see graph/binding.h. */
#pragma once

#include "ir/ir.h"

/* A bound that turns out, at a launch, to be this far or further is no bound. */
enum { UNBOUNDED_REACH = 1 << 20 };

/* Fills in the maps of parameters, outputs and collectors, adding to the setup block. A map is of
 * indices as written, before any boundary mode moves them. */
void find_access_maps(Arena *arena, Function *kernel);

/* Whether the axis moves in step with one of the cell's own. */
static inline bool map_is_stencil(const AxisMap *map) {
    return map->low && map->cell_axis != NO_AXIS && map->times == 1 && map->over == 1;
}

/* The first axis of the array that does so with this one, or NO_AXIS. */
int axis_following(const Array *array, int cell_axis);
/* The same, or failing that the first that moves twice as fast. */
int axis_moving_with(const Array *array, int cell_axis);

/* By node id: a bit for each scalar parameter that a value follows from by pure operations. */
uint64_t *find_scalar_sources(Arena *arena, const Function *kernel);

/* Whether a kernel touches the same elements, and fails in the same way, whatever the parameters in
 * `slots`, a set of bits, hold. */
bool is_oblivious_to(Arena *arena, const Function *kernel, uint64_t slots);

/* A parameter or a result. */
const Array *array_in_slot(const Function *kernel, int slot);
/* Whether all the cells of a row have one value, as far as a short search can tell. Unless it
 * `may_load`, no element of an array goes into it. */
bool is_same_along_row(const Function *kernel, const Node *value, bool may_load);
