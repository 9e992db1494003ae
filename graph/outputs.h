/* For passes that splice kernels together. A kernel's outputs are stored after all of its reads,
 * which updates in place rely on. So a splice's are held back, and stored at the very end. */
#pragma once

#include "ir/build.h"

typedef struct HeldOutput {
    int slot;                     /* in the kernel that was spliced */
    int64_t components[MAX_RANK]; /* by axis; 0 on the others */
    Node *value;
    Place place;
} HeldOutput;

typedef LIST(HeldOutput) HeldOutputs;

/* Whether each output node is outside any loop, with constant components. */
bool outputs_can_be_held(const Function *kernel);
/* Takes an OP_OUTPUT from a Replacer. */
HeldOutput hold_output(const Node *old, const Node *model);
void store_output(Builder *builder, Array *array, const HeldOutput *held);

/* Starts a kernel with the scalars of `model`, for splicing into. */
Builder begin_like(Arena *scratch, const Function *model, const char *name);
