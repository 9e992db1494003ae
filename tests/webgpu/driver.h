/* A Vulkan driver that fails on demand. It takes the name of the Vulkan loader, so that wgpu finds
 * it in the process, and passes every call on to the real one. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct Driver {
    /* These count when an engine first looks for adapters. */
    bool is_absent, is_discrete, is_software, lacks_f64, has_few_bindings;

    atomic_bool is_out_of_memory; /* for large allocations */
    atomic_bool is_stuck;         /* no work is seen to end */
    /* If above zero: the device is lost at that submit, or at that look at its progress. */
    atomic_int submits_to_loss, looks_to_loss;
    atomic_int submits;
} Driver;

extern __attribute__((visibility("default"))) Driver driver;
