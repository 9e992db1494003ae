/* What the rewrites must prove of a kernel, beyond having recognised its pattern. */
#pragma once

#include "ir/idioms/copier.h"
#include "ir/idioms/patterns.h"
#include "ir/range.h"

/* Whether all that comes before the loop is straight code or branches, which are cheap to repeat.
 */
bool has_plain_lead(const Origins *origins, const Node *loop);

/* Whether a node makes a difference outside its kernel's variables. */
bool has_effect(const Node *node);

/* Whether a node has no part in getting to the loop, or in running it. */
bool is_beside_loop(const Origins *origins, const Node *node, const Node *loop);

/* By node id: whether a value in the loop depends on the cell's index on `axis`, or a statement
 * there does, by its arguments or by the branches round it. What a variable holds as the loop
 * starts does not count, nor do the loop's own bounds, nor does the node `cut`. */
bool *find_followers(Arena *arena, const Origins *origins, const Node *loop, int axis,
                     const Node *cut);

/* A value that is a whole multiple of the cell's index plus an invariant, perhaps converted. */
typedef struct Ramp {
    int axis;
    int64_t slope;
    Affine offset;
    int64_t lowest, highest; /* the numbers that all the conversions keep exactly */
} Ramp;

bool read_ramp(Node *value, int axis, Ramp *ramp);
/* Its value at an index of the new kernel, as an i64. */
Node *ramp_at(Copier *copier, const Ramp *ramp, Node *index);
/* Whether that is the true value at every cell. */
Node *ramp_is_exact(Copier *copier, const Ramp *ramp);
