/* What the walker tells a run's checkpoint. See checkpoint/checkpoint.h. Each call may throw. */
#pragma once

#include "plan/backend.h"

struct Frame;

typedef struct Saver Saver;
struct Saver {
    /* Comes once the run's own plan has been entered. If a state has been saved, it walks the plan
     * from there to its end, and returns true. */
    bool (*resume)(Saver *saver, struct Frame *root);
    /* Comes before a round of the frame's innermost loop, or else at an OP_SITE. */
    void (*pause)(Saver *saver, const Node *place);
    /* Sees each item that the run's own plan emits, before the host does. */
    void (*see_item)(Saver *saver, int result, const ArrayShare *item);
};
