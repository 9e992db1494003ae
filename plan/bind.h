/* Binds a kernel to the arguments of a call: picks its variant, and checks and works out shapes. */
#pragma once

#include "plan/batch.h"
#include "plan/checks.h"

typedef struct KernelCall {
    const Node *node;
    const Facts *caller;
    const Scalar *scalars;
    uint64_t late; /* see Binding */
    Value *const *inputs;
    bool is_unchecked; /* the plan may never come to it */
} KernelCall;

/* The binding lasts as long as the batch. */
const Binding *bind_call(Batch *batch, const KernelCall *call);
