/* Lockstep runs multi-pass array programs as one launch. This is its whole C interface.
 *
 *   engine   threads, memory and compiled code; one serves a whole process
 *   program  a compiled .lk source, which holds plans
 *   run      one plan with its arguments, results and report; it can be executed many times
 *
 * Errors. A call that can fail returns a status, and leaves a message for lk_last_error().
 *
 * Growth. A struct that starts with `size` may gain fields at its end. Set `size` to its sizeof,
 * and leave the fields that you do not care about zero. A null options pointer means all defaults.
 *
 * Threads. Engines, programs, plans and arrays may be used from many threads at once. A run or a
 * trace belongs to one thread at a time, apart from lk_run_progress() and the calls that are safe
 * in a signal handler.
 *
 * Lifetimes. Handles may be freed in any order: each keeps alive what it needs. Every lk_*_free
 * accepts a null pointer. */
#ifndef LOCKSTEP_H
#define LOCKSTEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LK_API __attribute__((visibility("default")))

#define LK_VERSION "0.1.0"

/* Room for axes. Arrays in programs have at most seven, and a plan's `emit` adds one. */
#define LK_MAX_RANK 8

/* The version of the library that is loaded, which may be later than LK_VERSION. */
LK_API const char *lk_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum lk_status {
    LK_OK = 0,
    LK_ERROR_USAGE,       /* the call itself is wrong: a null handle, a bad option */
    LK_ERROR_COMPILE,     /* the source is not a valid program */
    LK_ERROR_ARGUMENT,    /* an argument is missing or unknown, or has the wrong type or shape */
    LK_ERROR_RUN,         /* a bad index, a failed assert, or shapes that do not fit on the way */
    LK_ERROR_MEMORY,      /* memory or threads ran out, or the engine's limit would be passed */
    LK_ERROR_CANCELLED,   /* by lk_run_cancel(), or by a callback */
    LK_ERROR_TIMEOUT,     /* the run's timeout passed */
    LK_ERROR_UNAVAILABLE, /* the backend is missing, or cannot run this plan */
    LK_ERROR_DEVICE,      /* the GPU or its driver failed */
    LK_ERROR_INTERNAL,    /* a fault in Lockstep: please report it */
    LK_ERROR_CHECKPOINT   /* it is another run's, is in use or damaged, or cannot be written */
} lk_status;

/* A short name for a status, such as "compile error". */
LK_API const char *lk_status_name(lk_status status);

/* The message of this thread's last failed call. Where the fault has a place in the source it
 * reads "FILE:LINE:COLUMN: error: CAUSE", followed by the source line and a caret. */
LK_API const char *lk_last_error(void);

/* The CAUSE alone, and the place, counted from 1 (0 where there is none). For front ends that
 * translate another language and point into that. `line` and `column` may be null. */
LK_API const char *lk_last_error_cause(int *line, int *column);

typedef enum lk_fault {
    LK_FAULT_NONE,     /* the status says all */
    LK_FAULT_INDEX,    /* a read, store or emit outside an array */
    LK_FAULT_ASSERT,   /* the cause starts with its message */
    LK_FAULT_SHAPE,    /* extents that do not fit together, or are negative */
    LK_FAULT_OVERFLOW, /* of an integer sum or an extent */
} lk_fault;

/* This thread's last failure as values. Its texts are never null, and last until the next. */
typedef struct lk_error {
    size_t size;
    lk_status status;
    lk_fault fault;
    const char *cause;
    const char *file; /* with the line and column, as the last `#at` before the place gives them */
    int line, column; /* 0 where there is none */

    const char *function; /* the kernel or plan of a bad index or a failed assert */
    int cell_rank;        /* 0 outside a kernel's cells */
    int64_t cell[LK_MAX_RANK];

    const char *array; /* of a bad index */
    int rank;
    int index_count; /* fewer than the rank, for a slice */
    int64_t index[LK_MAX_RANK], shape[LK_MAX_RANK];
} lk_error;

LK_API void lk_last_error_details(lk_error *error);

/* Leaves a message for lk_last_error(), and returns `status`. For libraries built on this one. */
LK_API lk_status lk_fail(lk_status status, const char *message);

/* ---- Values ---------------------------------------------------------------------------------- */

typedef enum lk_type {
    LK_F32,
    LK_F64,
    LK_I32,
    LK_U32,
    LK_I64,
    LK_U8,
    LK_BOOL, /* one byte, and any value but 0 is true */
    LK_I8,
    LK_I16,
    LK_U16,
    LK_U64,
    LK_F16, /* IEEE binary16 */
    LK_C64, /* a real f32 and then an imaginary one, aligned as they are */
    LK_C128
} lk_type;

LK_API const char *lk_type_name(lk_type type);
LK_API size_t lk_type_size(lk_type type);

/* Memory seen as a dense array in C order, aligned for its type. A scalar has rank 0. */
typedef struct lk_view {
    lk_type type;
    int rank;
    int64_t shape[LK_MAX_RANK];
    void *data;
} lk_view;

/* An array that the engine owns. It never changes, and stays on the device that made it until
 * someone looks at it. */
typedef struct lk_array lk_array;

/* The array's type and shape, and its elements in host memory, valid until it is freed. */
LK_API lk_status lk_array_view(lk_array *array, lk_view *view);
/* The type and shape alone, with null data. It copies nothing from a device. */
LK_API void lk_array_shape(const lk_array *array, lk_view *view);
LK_API void lk_array_free(lk_array *array);

/* Frees a text that a call returned through a `char **`. */
LK_API void lk_text_free(char *text);

/* ---- Engines --------------------------------------------------------------------------------- */

typedef struct lk_engine lk_engine;

/* Lends the host's threads: call work(job, i) for i from 0 to count - 1, side by side as far as
 * you can, and return when all have returned. Any order is correct, even one after another. */
typedef void lk_lend_threads(void *context, int count, void (*work)(void *job, int i), void *job);

typedef struct lk_engine_options {
    size_t size;
    int threads;           /* 0: as many as the affinity mask and the cgroup's CPU quota allow */
    bool openmp;           /* run on the host's OpenMP team instead of a pool of the engine's */
    lk_lend_threads *lend; /* or on threads lent through this hook */
    void *lend_context;
    uint64_t memory_limit;  /* bytes of arrays that the engine may hold; 0: the machine's memory */
    bool no_cache;          /* keep no compiled code on disk */
    const char *cache_path; /* null: "lockstep" in the user's cache folder */
    bool perf_map;          /* name compiled kernels for Linux perf */
    const char *adapter;    /* a GPU, by its index or a part of its name; null: the best */
    int gpu_in_flight;      /* most command buffers in flight; 0: the default */
    bool compile_first;     /* wait for machine code, even where interpreting would be quicker */
} lk_engine_options;

LK_API lk_status lk_engine_create(const lk_engine_options *options, lk_engine **engine);
LK_API void lk_engine_free(lk_engine *engine);

/* ---- Programs and plans ---------------------------------------------------------------------- */

typedef struct lk_program lk_program;
typedef struct lk_plan lk_plan; /* owned by its program */

typedef enum lk_math {
    LK_MATH_FAST,  /* may fuse a multiply with an add, and flushes subnormals to zero */
    LK_MATH_STRICT /* IEEE arithmetic exactly as written */
} lk_math;

/* Gives the text of an imported file, which must stay valid until the next call, or else null.
 * `path` is the import's, joined to the folder of the importing file's name. */
typedef const char *lk_find_import(void *context, const char *path, size_t *length);

typedef struct lk_compile_options {
    size_t size;
    const char *name; /* the file's name, for messages */
    lk_math math;
    const char *const *defines; /* "NAME=VALUE" overrides of constants and type aliases */
    int define_count;

    /* With neither of these, an `import` is an error. */
    lk_find_import *find_import;
    void *context;     /* for that */
    bool read_imports; /* from files, relative to `name` */
} lk_compile_options;

/* Checks `length` bytes of UTF-8 source. Machine code is made once a kernel has work enough. */
LK_API lk_status lk_compile(lk_engine *engine, const char *source, size_t length,
                            const lk_compile_options *options, lk_program **program);
LK_API void lk_program_free(lk_program *program);

/* Finds a plan, or a kernel to run as a plan of one step. A null name means the last plan. A
 * kernel's unnamed results are called "result", or "result0", "result1" and so on. */
LK_API lk_status lk_program_plan(lk_program *program, const char *name, lk_plan **plan);

/* The plans and kernels in the order of the source; null past the last. */
LK_API lk_plan *lk_program_plan_at(lk_program *program, int index);

/* A parameter or result of a plan. */
typedef struct lk_port {
    size_t size;
    const char *name;
    lk_type type;
    int rank;
    const char *declared;      /* its type as the source has it, such as "f32[h, w]" */
    const void *default_value; /* one element of `type`, or null */
    bool streamed;             /* a result that the plan appends to with `emit` */
} lk_port;

LK_API const char *lk_plan_name(const lk_plan *plan);
LK_API bool lk_plan_is_kernel(const lk_plan *plan);
/* These fill `port`, and return false past the last. */
LK_API bool lk_plan_parameter(const lk_plan *plan, int index, lk_port *port);
LK_API bool lk_plan_result(const lk_plan *plan, int index, lk_port *port);

/* ---- Runs ------------------------------------------------------------------------------------ */

typedef struct lk_run lk_run;

typedef enum lk_backend {
    LK_BACKEND_CPU,
    LK_BACKEND_WEBGPU,    /* runs on a GPU or fails: it never falls back */
    LK_BACKEND_REFERENCE, /* the plain interpreter, whose bits the CPU's equal */
    LK_BACKEND_AUTO       /* a hardware GPU where that repays the transfers, or else the CPU */
} lk_backend;

/* Each can be switched off. None changes a result. */
typedef enum lk_optimisation {
    LK_TIME_TILING = 1 << 0,
    LK_FUSION = 1 << 1,
    LK_IN_PLACE = 1 << 2,
    LK_NEIGHBOUR_WAITS = 1 << 3,
    LK_ROW_GROUPS = 1 << 4,
    LK_STREAMING_STORES = 1 << 5, /* and prefetching */
    LK_PADDING = 1 << 6,
    LK_REWRITES = 1 << 7,
    LK_INLINE = 1 << 8, /* a form of fusion, which LK_FUSION switches off too */
    LK_SPECIALISE = 1 << 9,
    LK_UNROLL = 1 << 10,
    LK_INVERT = 1 << 11,
    LK_LAYOUT = 1 << 12,
    LK_SPECULATION = 1 << 13,
    LK_SKEWING = 1 << 14 /* a form of time tiling and fusion, which each switch it off too */
} lk_optimisation;

/* Callbacks come on the thread that executes the run, and cancel it by returning false. */

/* Takes one item that the plan emitted to `result`. The view is valid during the call. */
typedef bool lk_on_emit(void *context, const char *result, const lk_view *item);
/* Comes between passes, about ten times a second at most. See lk_run_progress(). */
typedef bool lk_on_progress(void *context, double fraction);
/* Takes the line of a plan's `print`, without its end. */
typedef bool lk_on_print(void *context, const char *line);

typedef struct lk_run_options {
    size_t size;
    lk_backend backend;
    int threads;         /* at most this many of the engine's; 0: all */
    double timeout;      /* seconds for each execution; 0: none */
    lk_on_emit *on_emit; /* null: emitted items are gathered into their result */
    lk_on_progress *on_progress;
    void *context; /* for all callbacks */

    unsigned disabled; /* a set of lk_optimisation */
    int lanes;         /* 4, 8 or 16 lanes in a vector; 0: the host's width */
    int grain;         /* the fewest cells worth giving to a thread; 0: from the kernel's cost */
    int tile_depth;    /* kernel calls that a tile runs in a row; 0: from the cache model */
    int tile[4];       /* a tile's last extents, the last first; 0: from the cache model */

    int repeats;     /* executions that a profile or a comparison times; 0: about 0.3 s of them */
    uint64_t forced; /* a set of lk_optimisation, to use even where they would not pay */

    /* A file that an execution saves itself in, and resumes from if it is there. A resumed one
     * first emits again all the items that were saved. Diagnostics ignore it. */
    const char *checkpoint;
    double checkpoint_every; /* seconds; 0: 60 */
    bool keep_checkpoint;    /* after success too, until lk_run_remove_checkpoint() */

    lk_on_print *on_print; /* null: lines go to standard error */
} lk_run_options;

LK_API lk_status lk_run_create(lk_plan *plan, const lk_run_options *options, lk_run **run);
/* Cancels the run if it is under way, and waits for it. */
LK_API void lk_run_free(lk_run *run);

/* Arguments stay set from one execution to the next. */

/* Sets a parameter of exactly this type. A scalar is copied. An array is read in place, is never
 * written, and must outlast the execution. Null data gives a shape alone, for lk_run_explain(). */
LK_API lk_status lk_run_set(lk_run *run, const char *parameter, const lk_view *value);
/* The same for an array whose elements lie `strides[axis]` bytes apart, such as a block of a larger
 * one. Each stride keeps the elements aligned, and may be zero or negative. The view's
 * data is the element whose indices are all zero. Null strides mean a dense array. */
LK_API lk_status lk_run_set_strided(lk_run *run, const char *parameter, const lk_view *value,
                                    const int64_t *strides);
/* Sets a scalar of any type. An integer parameter refuses a value that it cannot hold. */
LK_API lk_status lk_run_set_number(lk_run *run, const char *parameter, double value);
/* Sets an array that the engine owns, which then need not leave its device. */
LK_API lk_status lk_run_set_array(lk_run *run, const char *parameter, lk_array *array);

/* Has an array result written into the caller's memory, which the run also uses as working space.
 * It may not overlap an argument or another output. A streamed result's items must fill it exactly.
 * A null view undoes this. */
LK_API lk_status lk_run_set_output(lk_run *run, const char *result, const lk_view *memory);
/* The same with strides, as for lk_run_set_strided(). What lies between the elements is not
 * written. The view that lk_run_result() then gives has those strides too. If it may
 * overlap an argument, it gets a copy of the result at the end. */
LK_API lk_status lk_run_set_output_strided(lk_run *run, const char *result, const lk_view *memory,
                                           const int64_t *strides);
/* Has an array result written over an argument, as in `a += b`, with the result that it would have
 * in other memory. This holds for each array that the parameter is set to, until the result is
 * given another output, or a null one. An execution that fails or is stopped leaves the argument
 * intact, unless it runs out of memory. Diagnostics ignore it, as they do a strided output. */
LK_API lk_status lk_run_give_up(lk_run *run, const char *parameter, const char *result);

/* The type and shape that a result will have with the present arguments, without running anything.
 * An extent that depends on the data is -1. */
LK_API lk_status lk_run_result_shape(lk_run *run, const char *result, lk_view *view);

/* Makes the machine code that the plan needs with the present arguments, whose arrays need no data.
 * From then on the run interprets nothing: it waits for any other code that it needs. */
LK_API lk_status lk_run_compile(lk_run *run);
/* The same for several runs, side by side on the engine's threads. It returns the first failure. */
LK_API lk_status lk_runs_compile(lk_run *const *runs, int count);

/* Runs the plan, with the caller as one of its workers. After a failure the arguments are intact,
 * the outputs are unspecified, and the run and its engine remain usable. */
LK_API lk_status lk_run_execute(lk_run *run);

/* Starts an execution on another thread, to be ended by lk_run_wait(). */
LK_API lk_status lk_run_start(lk_run *run);
/* Whether the started execution has ended, after waiting up to `seconds` for it. */
LK_API bool lk_run_poll(lk_run *run, double seconds);
/* Waits for the started execution, and returns its status. */
LK_API lk_status lk_run_wait(lk_run *run);

/* Stops the execution under way, or else the next one. Safe in a signal handler. */
LK_API void lk_run_cancel(lk_run *run);
/* The number of the execution under way, or else of the next. It grows as lk_run_execute() or
 * lk_run_wait() returns, or lk_run_start() fails. Safe in a signal handler. */
LK_API uint64_t lk_run_execution(const lk_run *run);
/* Stops that execution, even if it is yet to begin, and never a later one. Safe likewise. */
LK_API void lk_run_cancel_execution(lk_run *run, uint64_t execution);
/* Has the execution under way, or else the next, save its checkpoint before the next round of a
 * loop, and then end as cancelled. It may finish first. Without a checkpoint this is
 * lk_run_cancel(). Safe in a signal handler. */
LK_API void lk_run_suspend(lk_run *run);
/* With `keep_checkpoint`, removes it after a successful execution, once the host has stored the
 * results. No other run can use it until then, or until this one is freed. */
LK_API lk_status lk_run_remove_checkpoint(lk_run *run);
/* The share of the work that is done, from 0 to 1, or -1 where the total depends on the data. */
LK_API double lk_run_progress(const lk_run *run);

/* A result of the last execution, valid until the next. With `on_emit`, a streamed result has its
 * full shape and null data. */
LK_API lk_status lk_run_result(lk_run *run, const char *result, lk_view *view);
/* An array result as a handle that outlives the run. Not for one written into an output. */
LK_API lk_status lk_run_result_array(lk_run *run, const char *result, lk_array **array);

/* IEEE 754's exceptions, as bits. */
typedef enum lk_float_exception {
    LK_FLOAT_INVALID = 1,
    LK_FLOAT_DIVIDE_BY_ZERO = 2,
    LK_FLOAT_OVERFLOW = 4
} lk_float_exception;

/* How the last execution went. Its texts are valid until the next. */
typedef struct lk_report {
    size_t size;
    const char *backend;  /* "cpu", "webgpu" or "reference" */
    const char *executor; /* "fused-threaded", "fused-sync", "fused-encoder", "interpreter" */
    const char *fallback_reason; /* why that was not the preferred one, or null */
    const char *device;          /* the name of the processor or GPU */
    int threads;                 /* the most that any pass was shared among */
    int lanes;                   /* 32-bit lanes in a vector */
    bool emulated_fma;           /* the processor has no fused multiply-add */
    double compile_ms;           /* making or loading machine code for this execution */
    double run_ms;               /* the rest of it */
    uint64_t steps;              /* kernel calls */
    uint64_t cells;              /* the cells of all of them */
    uint64_t peak_bytes;         /* arrays and scratch that the engine held for it */
    const char *schedule;        /* a line each: what was fused and tiled, and why not */
    unsigned applied;            /* the set of lk_optimisation that were used */
    bool resumed;                /* from a checkpoint; the figures are of this execution alone */
    uint64_t copied_bytes; /* from strided arguments or into outputs, that were not used in place */
    uint64_t interpreted_steps; /* of `steps`, that ran without machine code */
    /* The set of lk_float_exception that kernels raised on the CPU backend. A lane whose result
     * is dropped may raise one too, so it only tells a host when the results are worth a look. */
    unsigned float_exceptions;
} lk_report;

LK_API lk_status lk_run_report(lk_run *run, lk_report *report);

typedef enum lk_listing {
    LK_LISTING_IR,
    LK_LISTING_LLVM,
    LK_LISTING_ASSEMBLY,
    LK_LISTING_WGSL,
    LK_LISTING_GRAPH /* the steps after the passes, in their groups. It needs the arguments' shapes
                      */
} lk_listing;

/* Prints the plan's kernels as the run's options would compile them. `target` is null for this
 * machine, or "TRIPLE" or "TRIPLE:CPU" for another, such as "aarch64-linux-gnu". */
LK_API lk_status lk_run_listing(lk_run *run, lk_listing listing, const char *target, char **text);

/* ---- Tracing --------------------------------------------------------------------------------- */

/* Records kernel calls, for hosts that orchestrate in their own language, and yields a plan. */
typedef struct lk_trace lk_trace;

/* An array or scalar that a trace will compute. It means nothing to another trace. */
typedef struct lk_handle {
    uint64_t trace;
    uint64_t index;
} lk_handle;

LK_API lk_status lk_trace_create(lk_engine *engine, const char *name, lk_trace **trace);
LK_API void lk_trace_free(lk_trace *trace);

/* Adds a parameter to the plan. */
LK_API lk_status lk_trace_parameter(lk_trace *trace, const char *name, lk_type type, int rank,
                                    lk_handle *handle);
/* Captures a copy of a scalar or an array. Scalars may differ from step to step of a loop. */
LK_API lk_status lk_trace_constant(lk_trace *trace, const lk_view *value, lk_handle *handle);
/* Records a call of a kernel or plan from any program of the same engine and math mode. Parameters
 * past `argument_count` take their defaults. `results` gets a handle for each of its results. */
LK_API lk_status lk_trace_call(lk_trace *trace, lk_plan *callee, const lk_handle *arguments,
                               int argument_count, lk_handle *results, int result_count);
/* Adds a result to the plan. */
LK_API lk_status lk_trace_result(lk_trace *trace, const char *name, lk_handle handle);
/* Ends the trace. The program's one plan is what was recorded, with repeats rolled into loops. */
LK_API lk_status lk_trace_finish(lk_trace *trace, lk_program **program);

/* ---- Exporting ------------------------------------------------------------------------------- */

typedef struct lk_export_options {
    size_t size;
    const char *name; /* of the files, and the start of the names in them */
    const char
        *target; /* "x86_64-linux-gnu", "aarch64-linux-gnu" or "wasm32"; null: this machine */
    /* Runs of the program with some typical arguments set, to be optimised for too. Their arrays
     * need only shapes. */
    lk_run *const *examples;
    int example_count;
    /* Takes each file, once all are made, and cancels the export by returning false. */
    bool (*take_file)(void *context, const char *name, const void *bytes, size_t size);
    lk_on_print *take_note; /* of what the user should know; may be null */
    void *context;
} lk_export_options;

/* Compiles a program ahead of time, into files that run it without this library or LLVM. */
LK_API lk_status lk_export(lk_program *program, const lk_export_options *options);

/* ---- Diagnostics ----------------------------------------------------------------------------- */

/* What a diagnostic found, in several formats. */
typedef struct lk_findings lk_findings;

typedef enum lk_format {
    LK_FORMAT_TEXT,
    LK_FORMAT_JSON,
    LK_FORMAT_TRACE,   /* a profile's threads, as JSON that Perfetto opens */
    LK_FORMAT_ROOFLINE /* a profile's kernels, as SVG */
} lk_format;

/* Says what the plan would cost, and why. It runs nothing, and needs only its arrays' shapes. */
LK_API lk_status lk_run_explain(lk_run *run, lk_findings **findings);
/* Executes the run several times, and measures each kernel. The run keeps the last execution's
 * results, and only that one calls `on_emit`. */
LK_API lk_status lk_run_profile(lk_run *run, lk_findings **findings);
/* Executes both likewise, and accounts for the ratio of their times. If their results disagree it
 * fails with LK_ERROR_RUN. Of a result that goes to `on_emit`, only the shape is compared. */
LK_API lk_status lk_run_compare(lk_run *first, lk_run *second, lk_findings **findings);
/* Lists the processor and the GPUs. */
LK_API lk_status lk_engine_devices(lk_engine *engine, lk_findings **findings);

/* Valid until the findings are freed. Null for a format that they do not have. */
LK_API const char *lk_findings_text(const lk_findings *findings, lk_format format);
LK_API void lk_findings_free(lk_findings *findings);

#ifdef __cplusplus
}
#endif

#endif
