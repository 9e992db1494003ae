/* What every kind of step needs in order to launch shaders: compiled programs, buffers for values,
 * a kernel's invariants, and word of what went wrong on the GPU. */
#pragma once

#include "backends/webgpu/transfer.h"
#include "backends/webgpu/wgsl/calculator.h"
#include "ir/compose.h"

enum {
    LOOP_BUDGET = 1 << 26, /* the loop rounds that one cell may take */
    CACHE_BUCKETS = 512,
    BATCH_STEPS = 1 << 11,
    BATCH_LAUNCHES = 2 * BATCH_STEPS, /* since each step may need entries worked out */
    STRETCH_STEPS = 12 * BATCH_LAUNCHES
};

/* Something worked out once for a key, and kept for as long as the device is. */
typedef struct CacheEntry {
    const void *kind;
    const void *key;
    void *value;
    uint64_t hash;
    struct CacheEntry *next; /* in its bucket */
} CacheEntry;

/* A step as the GPU knows it: one of the graph's, a time tile, or work on deferred scalars. */
typedef struct Launched {
    const Function *kernel; /* or null */
    int64_t steps_before;
    Place call; /* of one of the plan's own */
} Launched;

/* The dispatches of a graph that is to be run again. See backends/webgpu/repeat.h. */
typedef struct Recording {
    Arena *arena;
    LIST(Dispatch) dispatches;
    int first_step; /* of the stretch */
    int64_t first_number;
} Recording;

typedef enum Topic { NEWS_OF_BLOCKS, NEWS_OF_TILES } Topic;

typedef struct News {
    const Function *kernel;
    Topic topic;
} News;

typedef LIST(News) NewsList;

typedef struct Launcher {
    Backend *backend;
    const lk_run_options *options;
    Error *error;
    Device *device;
    Arena lasting; /* emptied with the device */
    Arena scratch; /* emptied for each step */
    Arena notes;   /* emptied for each execution */
    CacheEntry *cache[CACHE_BUCKETS];
    int cached;
    LIST(Program *) programs;
    LIST(Buffer *) tables;
    LIST(Buffer *) borrowed; /* until the step ends */
    Encoder encoder;
    Recording *recording; /* or null */
    Stock stock;
    double compile_seconds;
    Text schedule;
    NewsList described; /* in that */

    Deferred *deferred;
    Buffer *entries;           /* its values, or null until they are needed */
    OperationList operations;  /* that plans have had the GPU do */
    const Program *calculator; /* for all of those, or null */

    /* Steps are numbered in stretches, at whose ends the host looks at the control block. */
    Buffer *control;
    Control seen;
    bool control_is_fresh; /* it was seen so, and nothing has been dispatched since */
    int step;              /* the latest of the stretch, or -1 */
    Launched *launched;    /* by step of the stretch */
    int64_t next_number;   /* of the first of the plan's steps that is not yet launched */
    int64_t faulty_step; /* the number at which a replay must start to look for its fault, or -1 */
    bool has_unseen_work;
} Launcher;

/* The place for what `kind`, which is any address, has worked out for a key; null at first. */
void **launcher_cached(Launcher *launcher, const void *kind, const void *key, size_t key_bytes);
/* Makes and compiles a shader, once for each key. `kernel` is for messages, and may be null. */
const Program *launcher_program(Launcher *launcher, ShaderMaker *make, const void *key,
                                size_t key_bytes, size_t field_bytes, const Function *kernel);
/* The same, but null if the shader would pass a limit of the adapter. */
const Program *launcher_program_if_fit(Launcher *launcher, ShaderMaker *make, const void *key,
                                       size_t key_bytes, size_t field_bytes);
/* Whether the schedule has yet to speak of a kernel, which it is then taken to have done. */
bool launcher_is_news(Launcher *launcher, const Function *kernel, Topic topic);
/* Zeroed room for a program's uniform, whose fields it returns. */
void *launcher_fields(Launcher *launcher, const Program *program);
/* The values of the setup block of a version of a step's kernel, by node id. */
const Scalar *launcher_setup(Launcher *launcher, const Step *step, const Function *kernel);
/* Fills in those invariants of one set that belong to one of the shader's kernels. */
void program_set_invariants(const Program *program, void *fields, int set, int part,
                            const Scalar *setup);
/* `work` is about how many operations it takes. */
void launcher_dispatch(Launcher *launcher, const Program *program, void *fields,
                       Buffer *const *buffers, int64_t first_group, int64_t groups, double work);

/* As launcher_borrow(), for elements that are packed as the host packs them. */
Buffer *launcher_borrow_packed(Launcher *launcher, Type type, int64_t count, const char *what,
                               Place place);
/* A buffer with a word or two for each of `count` elements, which is released when the step ends.
 * `what` is for messages. */
Buffer *launcher_borrow(Launcher *launcher, Type type, int64_t count, const char *what,
                        Place place);
Buffer *launcher_borrow_filled(Launcher *launcher, Type type, int64_t count, const void *elements,
                               const char *what, Place place);
/* Makes room in the stretch for a batch's steps. */
void launcher_begin_batch(Launcher *launcher);
void launcher_begin_step(Launcher *launcher, const Function *kernel);
void launcher_end_step(Launcher *launcher);
/* The buffer of a value that has its elements. One that is given from outside is uploaded. */
Buffer *launcher_input(Launcher *launcher, Value *value, const char *what, Place place);
Buffer *launcher_output(Launcher *launcher, Value *value, const char *what, Place place);
Buffer *launcher_deferred(Launcher *launcher);
/* Gives `to` the buffer of `from`, if nothing needs that after the step. Unlike can_take_over(),
 * this may take the upload of an array from outside. */
bool launcher_take_over(Launcher *launcher, Value *to, Value *from, int step);

/* Starts the control block afresh. No unsubmitted command may name it. */
void launcher_reset_control(Launcher *launcher);
/* Waits for all that is launched, and downloads these and the control block. Returns its set of
 * Trouble, in which case the downloads hold nonsense. */
unsigned launcher_settle(Launcher *launcher, const Download *downloads, int count);
/* The same, but it throws any trouble. It asks the walker for a replay if that has to find
 * the fault, or to give the host the items from before it. */
void launcher_read(Launcher *launcher, const Download *downloads, int count);
/* Throws the error for any trouble but a fault, which only the interpreter can describe. */
void launcher_throw_trouble(Launcher *launcher, unsigned trouble);
/* Of a value that is not stored in planes. */
void launcher_read_value(Launcher *launcher, Value *value, int64_t first, int64_t count,
                         void *into);
