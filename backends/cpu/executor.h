/* What the parts of the CPU backend share.
 *
 * A graph is scheduled on the run's own thread: each step, or each piece of a group, gets storage
 * for its outputs and adds tasks. A task is one pass for the team. Storage is reused in the order
 * of the tasks, before they have run, so nothing may look at elements until the tasks are flushed.
 */
#pragma once

#include "backends/cpu/hooks.h"
#include "backends/cpu/machine.h"
#include "backends/cpu/notes.h"
#include "backends/cpu/store.h"
#include "backends/reference/scatter.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "graph/cost.h"
#include "graph/in_place.h"
#include "graph/points.h"
#include "graph/schedule.h"
#include "graph/skew.h"

typedef struct Executor Executor;
typedef struct Sharing Sharing;
typedef struct Spans Spans;

/* A value's storage. */
typedef struct Placed {
    Window window;
    Buffer *buffer; /* null before it is placed, and once an update in place has taken it */
    int result;     /* that it is, or is on the way to; or -1 */
    bool is_final;  /* it is that result, and so dense */
    bool avoids; /* the next value on the way should get that result's output, so this must not */
    struct Placed *next;
} Placed;

typedef struct Worker {
    Executor *executor;
    int number;
    char *workspace; /* as many bytes as any task has asked for */
} Worker;

/* The start of each kind of task. */
typedef struct Task Task;
struct Task {
    /* Returns false if a cell failed, or memory ran out. */
    bool (*run)(const Task *task, int item, Worker *worker);

    const Step *step;
    bool can_repeat; /* it keeps no state, and was made without a look at any element */
};

/* How a kernel's pass lies over axis 0, if it touches only rows near its own. */
typedef struct Locality {
    int64_t rows; /* 0 if it does not */
    int shares;
} Locality;

/* A choice of depth, kept for the steps like it that follow in a loop. */
typedef struct KnownTiling {
    const Function *kernel;
    bool is_repeated; /* so that planning is free */
    Box domain;
    int depth;     /* below 2 if tiles do not pay */
    int available; /* the most members that there were to choose from */
    double share;  /* of the steps' time one by one, that those tiles take */
    Obstacle obstacle;
    int skewed_depth, skewed_from; /* as `depth` and `available`, for a pipeline */
} KnownTiling;

struct Executor {
    Backend backend;
    Machine *machine;
    lk_run_options options;
    lk_math math;
    Graph *graph; /* that is being run */
    Error *error;
    StopFlag *stop; /* the run's, or `faults` once the host may no longer stop it */
    StopFlag *runs_stop, faults;
    Team *team;
    Processor processor;
    bool is_dry, may_interpret;
    bool interprets; /* some steps of this graph */
    bool describes;
    StepSchedule *schedules; /* if so: of the last graph, by step */
    CpuObserver *observer;
    CpuMergeObserver *merge_observer;
    void *observer_context;
    CpuCounter *counter;
    void *counter_context;

    Arena arena;   /* emptied after each batch */
    Arena lasting; /* as long as the backend */
    LIST(const Task *) tasks;
    LIST(Pass) passes;
    Locality locality; /* of the last pass */
    bool can_repeat;   /* the tasks are the whole batch, and each of them can */
    int64_t workspace_bytes;
    Buffer *workspaces;
    LIST(struct KnownCode {
        const Function *kernel;
        const Code *code;
    })
    codes;
    LIST(KnownTiling) tilings;
    KnownReads slice_reads; /* in the graph's arena */
    LIST(struct Logs {
        Sink *sinks;
        int count;
    })
    logs; /* to free with the batch */
    LIST(struct StandIn {
        int slot;
        int64_t bytes;
        void *data;
    })
    stand_ins; /* to free with the run; they are what probes read (see graph/points.h) */
    KnownPoints points;
    LIST(const Spans *) spans; /* in the batch's arena */

    Result *results;
    int result_count, most_results;
    Buffer *outputs; /* by result: the caller's memory, where it gave some */
    bool is_last_batch;
    bool has_loans, has_fortran_loans, is_turned;
    LIST(Value *) turned; /* see fortran.c */
    uint64_t
        fixed_rows; /* with loans: a bit for each short row that a kernel takes to have no gap */
    int64_t copied_bytes;
    Buffer *idle, *busy;
    Placed *spare_placements;
    int64_t held_bytes, busy_bytes, peak_bytes;

    int most_shares, buffer_count;
    double compile_seconds;
    int64_t interpreted_steps;
    int64_t graphs_run;
    LoneLaunch lone; /* it has no code if there is none */
    Notes notes;
};

static inline bool is_enabled(const Executor *executor, lk_optimisation optimisation) {
    return !(executor->options.disabled & optimisation) && !executor->backend.replaying;
}

static inline bool is_forced(const Executor *executor, lk_optimisation optimisation) {
    return executor->options.forced & optimisation;
}

/* Passes `is_used` on, and notes it for the report. */
static inline bool uses(const Executor *executor, lk_optimisation optimisation, bool is_used) {
    if (is_used)
        executor->graph->applied |= optimisation;
    return is_used;
}

/* A tile's extent as the options give it, by its axis counted from the last; or 0. */
static inline int forced_tile(const Executor *executor, int from_last) {
    return from_last < COUNT_OF(executor->options.tile) ? executor->options.tile[from_last] : 0;
}

static inline double cell_cycles(const Step *step, const Code *code) {
    return code->cost * step->binding->effort;
}

/* ---- compiling.c, interpreting.c ---- */

/* How long a graph may take in the interpreter, for each kernel that it would otherwise wait for.
 */
static const double PATIENCE_SECONDS = 2e-3;

/* Waits for the compiler if it must. */
const Code *code_for(Executor *executor, const Function *kernel);
/* Whether each of the graph's kernels now has code. If not, those that lack it are interpreted. */
bool obtain_code(Executor *executor);
bool lacks_code(const Executor *executor, const Step *step);
/* Runs the step now. Returns false, with nothing done, if its loops take too long. */
bool interpret_step(Executor *executor, const Step *step, int index);

/* ---- tasks.c ---- */

void check_stop_flag(Executor *executor);
/* How many workers this much work, in cycles, is worth. */
int shares_for(const Executor *executor, double cycles, int64_t cells);
/* Runs the tasks so far. Throws if one fails, or the run is stopped. */
void flush_tasks(Executor *executor);
void repeat_tasks(Executor *executor, int times);
/* Drops any tasks that are left, and all that was made for the batch. Never throws. */
void end_batch(Executor *executor);
/* Null unless the run is instrumented. */
NodeCounts *counts_for(const Worker *worker, const Step *step);
/* Runs a box, for the observer too. */
bool run_box(Worker *worker, const Step *step, const Code *code, const Launch *launch);
/* Says that some cell of this batch fails, to be found by a replay. */
_Noreturn void throw_fault(Executor *executor);
/* Adds those that this thread has raised to the report's. */
void note_float_exceptions(Executor *executor);

/* ---- arrays.c ---- */

Buffer *take_buffer(Executor *executor, int64_t bytes, const char *purpose);
void free_buffer(Executor *executor, Buffer *buffer);
/* Forgets a busy buffer, which is then the caller's. */
void disown_buffer(Executor *executor, Buffer *buffer);
/* Gives idle buffers back to the engine. No task may be waiting. */
void return_buffers(Executor *executor);
/* The value's placement, made now if it has none. */
Placed *placement_of(Executor *executor, Value *value);
Window window_of(const Value *value);
/* For all of a value at `data`, in its own order of axes. */
Window dense_window(const Value *value, void *data);
bool is_dense(const Window *window, int rank);
/* A pitch for rows of this many bytes that keeps them aligned and out of each other's cache sets.
 */
int64_t padded_pitch(int64_t bytes);
/* Gives a step's output its storage. */
Window place_value(Executor *executor, Value *value);
/* The input whose storage the output in this slot is to take over, or -1. */
int input_to_take(const Executor *executor, const Step *step, int index, int slot);
Window take_over(Executor *executor, Value *output, Value *input);
/* Frees the storage of the step's values that die at it. */
void release_dead(Executor *executor, const Step *step, int index);
void drop_value(Backend *backend, Value *value);
/* Whether stores should bypass the cache, in a pass that moves this many bytes; and whether machine
 * code's stores to an array then can. */
bool outgrows_caches(const Executor *executor, int64_t bytes);
bool should_stream(const Executor *executor, const Value *value, int64_t bytes);

/* Whether a pass that moves this many bytes should ask for them early. */
bool should_prefetch(const Executor *executor, int64_t bytes);

/* ---- borrowed.c ---- */

extern const Borrower CPU_BORROWER;

/* Copies those of the graph's inputs that lie as no kernel could read them.
 */
void prepare_loans(Executor *executor);
bool fits_strided_output(const Executor *executor, const Loan *loan, const Value *value);
/* The input of a step with one output that lies where that is wanted, and can be taken; or -1. */
int input_in_wished_output(const Executor *executor, const Step *step, int index);

/* Whether each axis steps over all of the next, and the last from one element to the next. */
bool is_in_c_order(const Window *window, const Value *value);

/* ---- fortran.c: see Borrower ---- */

bool is_in_fortran_order(const Loan *loan);
bool turn_graph(Backend *backend, Graph *graph, DerivedKernels *kernels);
void turn_back(Backend *backend);

/* ---- workspaces.c ---- */

/* The task must be in the executor's arena. */
void add_task(Executor *executor, const Task *task, Pass pass, int64_t workspace_bytes);

/* ---- copies.c ---- */

/* Some elements of an array, in C order. */
typedef struct Span {
    Window window;
    int rank;
    int64_t first;
} Span;

/* A `from` with no origin stands for zeros. */
void copy_span(Span to, Span from, int64_t count, Type type);
void schedule_copy(Executor *executor, const Step *step, Span to, Span from, int64_t count,
                   Type type);
/* On the team, between batches. Stopping the run does not cut it short. */
void copy_now(Executor *executor, Span to, Span from, int64_t count, Type type);
Span whole_of(const Value *value);
/* Gives an output storage of its own that holds what `input` does, or zeros if that is null. */
void place_copy(Executor *executor, const Step *step, Value *output, const Value *input);
/* Makes the output in `slot` hold what an input does, by taking it over if it can. */
void start_as_copy(Executor *executor, const Step *step, int index, int slot, int input_slot);
/* Any step but a kernel's. */
void schedule_built_in(Executor *executor, const Step *step, int index);

/* ---- kernels.c ---- */

void schedule_kernel(Executor *executor, const Step *step, int index);
/* Fills in how a kernel's step runs by itself. */
void describe_kernel(Executor *executor, const Step *step, StepSchedule *schedule);
bool has_block_sum(const Function *kernel);

/* ---- strips.c ---- */

/* Cuts of an inner axis, so that the planes which a stencil reads again are still in cache. */
typedef struct Strips {
    int axis;
    int64_t width;
    int count;
} Strips;

Strips choose_strips(Executor *executor, const Step *step, const Code *code);
/* As few cuts of axis 0 as keep the shares even, since each reads the planes at its ends again. */
Partition boxes_for_strips(Strips strips, const Step *step, int shares);
Box strip_box(Strips strips, const Partition *boxes, int item);

/* ---- collecting.c ---- */

/* A row of sinks, by slot, for each of `count` items. They have no bins and no room for lists. */
Sink *new_sinks(Executor *executor, const Step *step, int count);
/* Gives them those, for the items of a step. Returns the buffers, as a list. */
Buffer *give_sinks_room(Executor *executor, const Step *step, Sink *sinks, const Sharing *sharing);
/* A collector's window. It has memory only if cells can store straight to it, which its sinks are
 * then told. */
Window open_collector(Executor *executor, const Step *step, int index, int slot, Sink *sinks,
                      const Sharing *sharing);
/* `worker` may be null, for work that is not to be observed. */
void clear_bins(const Worker *worker, const Step *step, Sink *sinks);
/* Lists that are too long for that grow instead, before each piece of a box. */
bool has_growing_list(const Executor *executor, const Step *step);
bool reserve_lists(const Step *step, Sink *sinks, int64_t cells);
/* Items with logs run in waves, between which the first item's sinks absorb what has grown large.
 * So their memory follows the result, and not the number of emits. */
int items_in_wave(const Executor *executor, const Step *step, const Sink *sinks, int items,
                  int shares);
void end_wave(Executor *executor, const Step *step, Sink *sinks, int count);
/* After a launch that left a sink with Sink.lost_order: runs it again to fill that sink. */
bool has_lost_order(const Step *step, const Sink *sinks);
bool emit_cell_by_cell(const Step *step, Launch launch, bool (*run)(void *context, Launch launch),
                       void *context);
/* Makes the step's collectors from its sinks, once its tasks are added, and frees the room. There
 * are `owners` sinks for each of `count` boxes, of which the first speaks for all. */
void schedule_merges(Executor *executor, const Step *step, int index, Sink *sinks, int count,
                     int owners, Buffer *room);

/* ---- schedule.c, results.c ---- */

void run_graph(Backend *backend, Graph *graph);
void deliver_results(Backend *backend);
