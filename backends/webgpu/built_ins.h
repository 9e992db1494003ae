/* Launches the shaders that are not kernels. Counts and offsets are in elements. */
#pragma once

#include "backends/webgpu/launcher.h"
#include "backends/webgpu/wgsl/utility.h"

/* Runs a step that is not a kernel's; `index` is its place in the batch. */
void launch_built_in(Launcher *launcher, const Step *step, int index);

void launch_fill(Launcher *launcher, Buffer *to, Type type, int64_t count, Scalar value);
/* A buffer with some of a value's elements in C order, for the host. They start it if the value is
 * stored in planes. Otherwise it is the value's own. */
Buffer *launch_in_order(Launcher *launcher, Value *value, int64_t first, int64_t count);
/* To and from a whole word for each of a packed collector's elements, which atomics need. */
Buffer *launch_widen(Launcher *launcher, const Value *value, const Array *collector);
void launch_pack(Launcher *launcher, Buffer *words, const Value *value);
/* These copy all of a value: as it lies, and in C order to the elements from `first` on. */
void launch_copy(Launcher *launcher, const Value *from, Buffer *to);
void launch_placement(Launcher *launcher, const Value *from, Buffer *to, int64_t first);
/* Gives an output the elements of the input `start`, in that one's buffer if it can. It cannot if
 * the step reads that buffer, other than through a start that `is_read_in_place`. */
Buffer *launch_start(Launcher *launcher, const Step *step, int index, int slot, int start,
                     bool is_read_in_place);
/* Room for totals of a scalar collector. See backends/webgpu/wgsl/total.h. */
Buffer *borrow_totals(Launcher *launcher, const Array *collector, int64_t count);
/* Combines the totals that a collector's workgroups have left into a deferred scalar. */
void launch_reduce(Launcher *launcher, const Array *collector, Buffer *from, int64_t first,
                   int64_t count, int entry);
void launch_fold(Launcher *launcher, const Array *collector, Buffer *totals, Buffer *to, Fold fold);
/* These end METHOD_WIDE, for one window, and METHOD_ATOMIC, for a sum that must not overflow. */
void launch_settle(Launcher *launcher, const Array *collector, Buffer *words, Buffer *to,
                   int64_t first, int64_t count);
void launch_check(Launcher *launcher, const Array *collector, Buffer *wraps, Buffer *sums,
                  int64_t count);
/* Makes a list of the elements whose flags are set, which waits to learn how many they are. */
void launch_compact(Launcher *launcher, const Array *collector, Buffer *from, Buffer *flags,
                    int64_t count, Value *list);
