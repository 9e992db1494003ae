/* One step of a kernel, as it is being launched. */
#pragma once

#include "backends/webgpu/summary.h"
#include "backends/webgpu/wgsl/kernel.h"
#include "backends/webgpu/wgsl/utility.h"

enum { BUSY_CELLS = 1 << 18 }; /* fill a large GPU, with one cell for each invocation */

enum { MOST_FOLDED = 8 }; /* results of a kernel that has METHOD_FOLD */

typedef struct Key {
    const Function *kernel;
    KernelShape shape;
} Key;

typedef struct Job {
    Launcher *launcher;
    const Step *step;
    int index;
    const Summary *summary;
    const Scalar *setup; /* the values of the setup block */
    unsigned stencil_axes;
    Key key;
    KernelFields fields;
    int64_t groups, groups_at_once;
    double work_of_group;
    Fold folds[MOST_FOLDED]; /* by result */
    Buffer **buffers;        /* by tag */
} Job;

/* The cells that each invocation could take, and still leave the GPU busy. */
static inline int64_t job_room(const Job *job) {
    int grain = job->launcher->options->grain;
    return job->step->binding->cells / (grain ? grain : BUSY_CELLS);
}

/* The most cells in a block, given the time that the driver takes to compile them. */
static inline int job_largest_block(const Job *job) {
    enum { LARGEST = 1024, LARGEST_IN_SOFTWARE = 128 }; /* operations */
    int largest = job->launcher->device->adapter.is_hardware ? LARGEST : LARGEST_IN_SOFTWARE;
    return job->summary->size < largest ? largest / (job->summary->size + !job->summary->size) : 1;
}
