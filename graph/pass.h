/* What the passes share. Each pass is a file, which says what it does. */
#pragma once

#include "graph/derived.h"
#include "graph/graph.h"
#include "graph/target.h"

typedef struct Optimiser {
    Graph *graph;
    GraphTarget target;
    DerivedKernels *kernels;
} Optimiser;

/* Whether a pass is to look at a kernel's step: it is forced, or the step is worth its trouble. */
bool pass_applies(const Optimiser *optimiser, lk_optimisation pass, const Step *step);
/* Whether what a small argument holds may go into the step's kernel or its scalars. */
bool may_read_arguments(const Optimiser *optimiser, const Step *step);
/* Whether the backend takes the types in which a step's array collectors are added up. */
bool can_hold_partials(const Optimiser *optimiser, const Step *step);

/* The binding of a derived kernel, for a step that stands in for one or two others and has their
 * scalars, in turn, and these inputs. Either may be null. Null if there is no such kernel. */
const Binding *bind_derived(Optimiser *optimiser, const Derivation *derivation, Deriver *derive,
                            const Binding *first, const Binding *second, Value *const *inputs);

/* The same, for a kernel that has the scalars of `first` and then some more. */
const Binding *bind_with_more(Optimiser *optimiser, const Function *kernel, const Binding *first,
                              const Scalar *more, Value *const *inputs);

/* Drops the slices, stores and zeros that nothing reads any more, and links the steps that are
 * left. */
StepList without_unread_copies(Graph *graph);

/* Each returns the new steps, which may be the old ones changed in place, and adds itself to
 * Graph.applied if it did anything. */
typedef StepList GraphPass(Optimiser *optimiser);
GraphPass unpack_settings, embed_offsets, forward_slices, use_stacks, find_views, specialise_steps,
    pull_pushes, gather_steps, unroll_steps, drop_periodic_faces, invert_steps, forward_ghosts,
    merge_lines, inline_steps, pair_tables, lay_out_values;

/* What `specialise` would make of a kernel's step, however small it is. */
const Binding *specialised_binding(Optimiser *optimiser, const Step *step);
/* For a step that a later pass has made. The second unrolls small axes until so many are left. */
void specialise_step(Optimiser *optimiser, Step *step);
void unroll_to_rank(Optimiser *optimiser, Step *step, int rank);

/* Whether `inline` can take the step. */
bool may_inline(const Step *step);

/* Whether `layout` will store a step's arrays as suits it, and how that is for one of them. */
bool chooses_layout(const Optimiser *optimiser, const Step *step);
int planes_wanted(const Optimiser *optimiser, const Step *step, int slot);
