/* Records dispatches into as few compute passes and command buffers as it can, and submits them.
 *
 * Each dispatch has its own stretch of one uniform buffer, reached by a dynamic offset, so steps
 * whose scalars differ share a bind group. */
#pragma once

#include "backends/webgpu/buffer.h"
#include "backends/webgpu/staging.h"

enum { MOST_IN_FLIGHT = 16, KEPT_BIND_GROUPS = 4096 };

typedef void ShaderMaker(Shader *shader, const void *key);

/* A compiled shader, and what its launcher must supply. */
typedef struct Program {
    Pipeline pipeline;
    const Shader *shader; /* without its text */
    ShaderMaker *make;
    const void *key;
    int field_bytes, uniform_bytes;
    const char *misfit; /* why the adapter cannot run it, or null; see backends/webgpu/limits.h */
} Program;

typedef struct Dispatch {
    const Program *program;
    Buffer *control;
    Buffer *const *buffers; /* by tag */
    void *uniform;
    int64_t groups;
    double seconds; /* a guess at how long it takes */
} Dispatch;

typedef struct BindGroup {
    WGPUBindGroup handle;
    const Program *program;
    uint64_t *ids; /* of its buffers */
} BindGroup;

/* Starts with the first four fields set. */
typedef struct Encoder {
    Device *device;
    Error *error;
    const atomic_int *stop; /* may be null */
    int most_in_flight;
    double deadline; /* by clock_seconds(), after which waits give up; or 0 */

    WGPUCommandEncoder commands;
    WGPUComputePassEncoder pass;
    const Program *program; /* that the pass has set */
    double seconds;         /* of what is recorded */
    double queued_seconds;  /* of what was submitted since the host last waited for it all */
    Ticket *in_flight[MOST_IN_FLIGHT];
    int64_t submits, passes, dispatches;

    /* If set, it gives the queries for each pass that starts. */
    WGPUComputePassTimestampWrites (*timestamps)(void *context);
    void *timestamps_context;

    WGPUBuffer uniforms;
    char *uniform_bytes;
    size_t uniforms_used;
    size_t uniforms_sent;   /* the first bytes, which the GPU has as they stand */
    BindGroup *bind_groups; /* a hash table, in which a newcomer evicts what it meets */

    Staging *staging; /* while a transfer is under way */
    int64_t uploads;  /* pieces of them */
} Encoder;

void encoder_dispatch(Encoder *encoder, const Dispatch *dispatch);
/* Ends any pass, for commands that go between passes. */
WGPUCommandEncoder encoder_commands(Encoder *encoder);
/* Whether what is recorded makes a command buffer. They grow to several milliseconds, but the first
 * are short, so that the GPU works while the host records. */
bool encoder_is_full(const Encoder *encoder);
/* The same, before the host turns to other work: the GPU may have nothing to do meanwhile. */
bool encoder_is_wanted(const Encoder *encoder);
/* First waits for room among those in flight. */
void encoder_submit(Encoder *encoder);

/* Gives up a transfer that was interrupted. */
void encoder_forget_transfer(Encoder *encoder);
/* Forgets what is recorded and awaited. Never throws. */
void encoder_abandon(Encoder *encoder);
void encoder_free(Encoder *encoder);
