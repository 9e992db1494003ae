#include "backends/webgpu/executor.h"

#include <inttypes.h>
#include <string.h>

#include "backends/webgpu/built_ins.h"
#include "backends/webgpu/entries.h"
#include "backends/webgpu/gpu.h"
#include "backends/webgpu/kernels.h"
#include "backends/webgpu/repeat.h"
#include "backends/webgpu/results.h"
#include "backends/webgpu/stopwatch.h"
#include "backends/webgpu/summary.h"
#include "backends/webgpu/tiles.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "graph/chain.h"

enum { WARP_LANES = 32 }; /* that should read memory which lies together */
enum { MOST_KEPT_CHOICES = 2048 };

typedef struct Executor {
    Backend backend;
    Gpu *gpu;
    const atomic_int *stop;
    Launcher launcher;
    Queue queue;
    Stopwatch stopwatch;
    int tile[CHAIN_RANK], tile_depth; /* the options that it was made for */
    Result *results;
    int result_count;
    int64_t suspect; /* in a replay, the first step that may have the fault */
    int64_t submits_before, passes_before, dispatches_before;
    bool is_summed_up; /* in the schedule */
} Executor;

/* ---- Steps ---- */

static void drop(Backend *backend, Value *value) {
    stock_release(&((Executor *)backend)->launcher.stock, value->storage);
    value->storage = NULL;
}

static void end_steps(Executor *self, const Step *steps, int first, int end) {
    Launcher *launcher = &self->launcher;
    launcher_end_step(launcher);
    for (int index = first; index < end; index++) {
        if (!steps[index].is_added)
            launcher->next_number = steps[index].number + step_sources(&steps[index]);
        for (int i = 0; i < steps[index].count; i++)
            if (value_dies_at(steps[index].values[i], index))
                drop(&self->backend, steps[index].values[i]);
    }
}

/* Launches the step, and any that share its dispatch. Returns the step after those. */
static int launch(Executor *self, Graph *graph, const Group *group, int index) {
    Launcher *launcher = &self->launcher;
    const Step *step = &graph->steps.items[index];
    if (!step->is_added)
        launcher->next_number = step->number;
    int64_t trusted = self->suspect - launcher->next_number;
    int tiled = self->stopwatch.timed || trusted <= 0
                    ? 0
                    : launch_tiles(launcher, graph, index, (int)least(group->end, index + trusted));
    if (tiled)
        return index + tiled;
    launch_entries(launcher, step->entries);
    launcher_begin_step(launcher, step->binding ? step->binding->kernel : NULL);
    launcher->launched[launcher->step].call = step->place;
    if (step->kind != STEP_KERNEL)
        launch_built_in(launcher, step, index);
    else if (trusted > 0)
        launch_kernel(launcher, step, index);
    else
        launch_suspect_kernel(launcher, step);
    if (step->kind == STEP_SCAN && trusted <= 0)
        launcher_throw_trouble(launcher, launcher_settle(launcher, NULL, 0));
    return index + 1;
}

static void run(Backend *backend, Graph *graph) {
    Executor *self = (Executor *)backend;
    Launcher *launcher = &self->launcher;
    const Step *steps = graph->steps.items;
    launcher_begin_batch(launcher);
    if (!self->stopwatch.timed)
        repeat_begin(launcher, graph);
    FOR_EACH (group, graph->groups) {
        for (int index = group->first, next = 0; index < group->end; index = next) {
            bool is_bloated = !launcher->recording && stock_is_bloated(&launcher->stock);
            if (encoder_is_full(&launcher->encoder) || is_bloated)
                encoder_submit(&launcher->encoder);
            if (is_bloated)
                stock_give_up(&launcher->stock);
            if (self->stopwatch.timed)
                stopwatch_start(&self->stopwatch, launcher, &steps[index]);
            next = launch(self, graph, group, index);
            if (self->stopwatch.timed)
                stopwatch_stop(&self->stopwatch, launcher, next == graph->steps.count);
            end_steps(self, steps, index, next);
        }
    }
    repeat_end(launcher, graph);
    if (graph->occasion == BATCH_IS_FULL && encoder_is_wanted(&launcher->encoder))
        encoder_submit(&launcher->encoder);
}

/* ---- What the walker asks for ---- */

static void settle(Backend *backend) {
    fetch_results(&((Executor *)backend)->launcher, NULL, 0);
}

static void deliver(Backend *backend) {
    Executor *self = (Executor *)backend;
    fetch_results(&self->launcher, self->results, self->result_count);
}

static int64_t salvage(Backend *backend) {
    return salvage_readbacks(&((Executor *)backend)->launcher);
}

static OwnedArray *stack(Backend *backend, Value *const *items, int count, lk_view view) {
    return stack_items(&((Executor *)backend)->launcher, items, count, view);
}

static void read_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                          void *into) {
    Launcher *launcher = &((Executor *)backend)->launcher;
    if (value->planes) {
        Buffer *buffer = launch_in_order(launcher, (Value *)value, first, count);
        launcher_read(launcher, &(Download){buffer, 0, count * type_size(value->type), into}, 1);
    } else {
        launcher_read_value(launcher, (Value *)value, first, count, into);
    }
    launcher_end_step(launcher);
}

static uint64_t find_late_parameters(Backend *backend, const Function *kernel) {
    return late_parameters(&((Executor *)backend)->launcher, kernel);
}

/* ---- Executions ---- */

static void let_go_of_device(Executor *self) {
    Launcher *launcher = &self->launcher;
    if (!launcher->device)
        return;
    stopwatch_free(&self->stopwatch);
    encoder_free(&launcher->encoder);
    FOR_EACH (program, launcher->programs)
        if ((*program)->pipeline.handle)
            pipeline_release((*program)->pipeline);
    FOR_EACH (table, launcher->tables)
        if (*table)
            buffer_release(launcher->device, *table);
    if (launcher->control)
        buffer_release(launcher->device, launcher->control);
    if (launcher->entries)
        buffer_release(launcher->device, launcher->entries);
    device_release(launcher->device);
    arena_free(&launcher->lasting);
    arena_free(&launcher->scratch);
    arena_free(&launcher->notes);
    launcher->device = NULL;
}

static void take_device(Executor *self) {
    Launcher *launcher = &self->launcher;
    Error *error = launcher->error;
    double start = clock_seconds();
    Device *device = gpu_device(self->gpu, error);
    if (device == launcher->device) {
        device_release(device);
        launcher->compile_seconds = 0;
        return;
    }
    let_go_of_device(self);
    int in_flight = gpu_options(self->gpu)->gpu_in_flight;
    if (in_flight <= 0)
        in_flight = device_in_flight(device);
    Arena empty = {.error = error};
    *launcher = (Launcher){&self->backend,
                           launcher->options,
                           error,
                           device,
                           empty,
                           empty,
                           empty,
                           .encoder = {device, error, self->stop,
                                       .most_in_flight = (int)least(in_flight, MOST_IN_FLIGHT)},
                           .compile_seconds = clock_seconds() - start,
                           .faulty_step = -1};
}

static void begin(Backend *backend, Result *results, int count) {
    Executor *self = (Executor *)backend;
    Launcher *launcher = &self->launcher;
    self->suspect =
        backend->replaying && launcher->faulty_step >= 0 ? launcher->faulty_step : INT64_MAX / 2;
    launcher->faulty_step = -1;
    take_device(self);
    self->results = results;
    self->result_count = count;
    launcher->deferred = self->queue.deferred;
    self->queue.computes_wide =
        launcher->device->adapter.has_f64 && launcher->device->adapter.has_i64;
    /* Each step that is timed stays apart. The others' arrays leave room for the backend's own. */
    backend->target = graph_target(launcher->options, self->stopwatch.timed ? 0 : GRAPH_PASSES);
    backend->target.lanes = WARP_LANES;
    backend->target.most_arrays = (int)launcher->device->limits.maxStorageBuffersPerShaderStage / 2;
    backend->target.keeps_order = backend->target.keeps_types = true;
    backend->target.has_whole_arrays = true;
    self->is_summed_up = false;
    self->submits_before = launcher->encoder.submits;
    self->passes_before = launcher->encoder.passes;
    self->dispatches_before = launcher->encoder.dispatches;

    launcher->stock = (Stock){launcher->device, launcher->error,
                              .limit = (int64_t)gpu_options(self->gpu)->memory_limit};
    launcher->step = -1;
    launcher->next_number = 0;
    launcher->encoder.stop = self->stop;
    launcher->encoder.deadline = launcher->encoder.queued_seconds = 0;
    launcher->has_unseen_work = false;
    arena_reset(&launcher->notes);
    launcher->schedule = (Text){.arena = &launcher->notes};
    launcher->described = (NewsList){0};
    if (!launcher->launched)
        launcher->launched = NEW_ARRAY(&launcher->lasting, Launched, STRETCH_STEPS);
    if (!launcher->control)
        launcher->control =
            stock_take(&launcher->stock, sizeof(Control), true, "control block", NOWHERE);
    launcher_reset_control(launcher);
}

static void end(Backend *backend) {
    Executor *self = (Executor *)backend;
    Launcher *launcher = &self->launcher;
    if (!launcher->device)
        return;
    launcher_end_step(launcher);
    launcher->recording = NULL;
    encoder_abandon(&launcher->encoder);
    self->stopwatch.laps = 0;
    if (launcher->stock.device)
        stock_give_up(&launcher->stock);
}

static void sum_up(void *context) {
    Executor *self = context;
    const Encoder *encoder = &self->launcher.encoder;
    Text *schedule = &self->launcher.schedule;
    if (self->stopwatch.timed)
        text_add(schedule, "each step had a compute pass of its own, so that it could be timed\n");
    text_add(schedule,
             "dispatches: %" PRId64 ", compute passes: %" PRId64 ", submits: %" PRId64 "\n",
             encoder->dispatches - self->dispatches_before, encoder->passes - self->passes_before,
             encoder->submits - self->submits_before);
}

static void report(Backend *backend, lk_report *report) {
    Executor *self = (Executor *)backend;
    Launcher *launcher = &self->launcher;
    report->backend = "webgpu";
    report->executor = "fused-encoder";
    report->threads = report->lanes = 1;
    report->emulated_fma = false;
    if (!launcher->device)
        return;
    report->device = launcher->device->adapter.name;
    report->compile_ms = 1e3 * launcher->compile_seconds;
    report->peak_bytes = (uint64_t)launcher->stock.peak_bytes;
    if (!self->is_summed_up)
        error_try(launcher->error, sum_up, self);
    self->is_summed_up = true;
    report->schedule = text_string(&launcher->schedule);
}

static void destroy(Backend *backend) {
    let_go_of_device((Executor *)backend);
    memory_free(backend);
}

/* Whether its cached choices of tiles hold for these options, and are not too many to keep. */
static bool can_serve(const Executor *used, const lk_run_options *options) {
    return used->launcher.cached < MOST_KEPT_CHOICES && used->tile_depth == options->tile_depth &&
           memcmp(used->tile, options->tile, sizeof options->tile) == 0;
}

Backend *executor_new(Gpu *gpu, Backend *used, const lk_run_options *options, Error *error,
                      const atomic_int *stop) {
    bool reuses = used && can_serve((Executor *)used, options);
    if (used && !reuses)
        destroy(used);
    Executor *self = reuses ? (Executor *)used : memory_new(sizeof *self);
    if (!self)
        return NULL;
    self->backend = (Backend){BATCH_STEPS,
                              begin,
                              run,
                              read_elements,
                              deliver,
                              drop,
                              end,
                              report,
                              destroy,
                              .takes = TAKES_SIMPLIFIED | TAKES_VARIANTS | TAKES_DEFERRED |
                                       TAKES_ELEMENTS | TAKES_REPETITION,
                              .queue = &self->queue};
    self->queue = (Queue){find_late_parameters, settle, salvage, .stack = stack};
    self->gpu = gpu;
    self->stop = stop;
    self->tile_depth = options->tile_depth;
    memcpy(self->tile, options->tile, sizeof options->tile);
    Launcher *launcher = &self->launcher;
    launcher->options = options;
    launcher->error = launcher->encoder.error = error;
    launcher->lasting.error = launcher->scratch.error = launcher->notes.error = error;
    launcher->faulty_step = -1;
    return &self->backend;
}

void executor_time_steps(Backend *backend, StepTimed *timed, void *context) {
    Stopwatch *stopwatch = &((Executor *)backend)->stopwatch;
    stopwatch->timed = timed;
    stopwatch->context = context;
}
