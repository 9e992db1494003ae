#include "webgpu/executor.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "webgpu/built_ins.h"
#include "webgpu/entries.h"
#include "webgpu/gpu.h"
#include "webgpu/kernels.h"
#include "webgpu/results.h"
#include "webgpu/stopwatch.h"
#include "webgpu/tiles.h"

enum { DEFAULT_IN_FLIGHT = 3 };

typedef struct Executor {
    Backend backend;
    Gpu *gpu;
    const atomic_int *stop;
    Launcher launcher;
    Tape tape;
    Stopwatch stopwatch;
    Result *results;
    int result_count;
    int64_t suspect; /* in a replay, the first step that may have the fault */
    int64_t submits_before, passes_before, dispatches_before;

    /* The buffers of each output of steps that were run ahead, for when the walker gets to them. */
    LIST(Buffer *) ahead;
    int ahead_taken;
    int steps_ahead; /* that it has yet to get to */
    int64_t guesses;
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
        launcher->steps_launched++;
        launcher->steps_done +=
            steps[index].kind != STEP_GUESS && steps[index].kind != STEP_ELEMENT;
        for (int i = 0; i < steps[index].count; i++)
            if (value_dies_at(steps[index].values[i], index))
                drop(&self->backend, steps[index].values[i]);
    }
}

/* Launches the step, and any that share its dispatch. Returns the step after those. */
static int launch(Executor *self, const Step *steps, int index, int count) {
    Launcher *launcher = &self->launcher;
    const Step *step = &steps[index];
    int64_t trusted = self->suspect - launcher->steps_done;
    int tiled = self->stopwatch.timed || trusted <= 0
                    ? 0
                    : launch_tiles(launcher, steps, index, (int)least(count, index + trusted));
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

static void begin_batch(Launcher *launcher) {
    if (launcher->step < STRETCH_STEPS - BATCH_LAUNCHES - 1)
        return;
    if (launcher->has_unseen_work)
        launcher_read(launcher, NULL, 0);
    launcher->step = -1;
}

static void take_outputs_from_ahead(Executor *self, const Step *step) {
    for (int i = step->input_count; i < step->count; i++) {
        Buffer *buffer = self->ahead.items[self->ahead_taken++];
        step->values[i]->storage = buffer ? stock_share(&self->launcher.stock, buffer) : NULL;
    }
}

static void run(Backend *backend, const Step *steps, int count) {
    Executor *self = (Executor *)backend;
    Launcher *launcher = &self->launcher;
    begin_batch(launcher);
    for (int index = 0, next = 0; index < count; index = next) {
        if (self->steps_ahead) {
            self->steps_ahead--;
            take_outputs_from_ahead(self, &steps[index]);
            end_steps(self, steps, index, next = index + 1);
            continue;
        }
        if (encoder_is_full(&launcher->encoder) || stock_is_bloated(&launcher->stock))
            encoder_submit(&launcher->encoder);
        if (stock_is_bloated(&launcher->stock))
            stock_give_up(&launcher->stock);
        if (self->stopwatch.timed)
            stopwatch_start(&self->stopwatch, launcher, &steps[index]);
        next = launch(self, steps, index, count);
        if (self->stopwatch.timed)
            stopwatch_stop(&self->stopwatch, launcher, next == count);
        end_steps(self, steps, index, next);
    }
}

/* ---- Running ahead of a convergence test ---- */

/* `marks` gets the GPU's number for each guess. */
static void launch_ahead(Executor *self, const Step *steps, int count, uint32_t *marks) {
    Launcher *launcher = &self->launcher;
    self->ahead.count = self->ahead_taken = 0;
    for (int index = 0, next = 0; index < count; index = next) {
        if (encoder_is_full(&launcher->encoder))
            encoder_submit(&launcher->encoder);
        if (steps[index].kind == STEP_GUESS) {
            launch_guess(launcher, &steps[index]);
            *marks++ = (uint32_t)launcher->step;
            next = index + 1;
        } else {
            next = launch(self, steps, index, count);
        }
        for (const Step *step = steps + index; step < steps + next; step++)
            for (int i = step->input_count; i < step->count; i++)
                PUSH(&launcher->lasting, self->ahead, step->values[i]->storage);
        end_steps(self, steps, index, next);
    }
}

static int run_ahead(Backend *backend, const Step *steps, int count) {
    Executor *self = (Executor *)backend;
    Launcher *launcher = &self->launcher;
    begin_batch(launcher);
    int64_t steps_done = launcher->steps_done, steps_launched = launcher->steps_launched;
    uint32_t marks[MOST_GUESSES] = {0};
    launch_ahead(self, steps, count, marks);
    fetch_tape(launcher);
    launcher->steps_done = steps_done;
    launcher->steps_launched = steps_launched;
    launcher_reset_control(launcher);

    int reached = 0;
    for (int index = 0; index < count; index++) {
        if (steps[index].kind != STEP_GUESS)
            continue;
        if (marks[reached] > launcher->seen.last_step)
            break;
        self->steps_ahead = index - reached++;
        self->tape.computed = self->tape.known = steps[index].entries;
    }
    self->guesses += reached;
    return reached;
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

static void read_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                          void *into) {
    Launcher *launcher = &((Executor *)backend)->launcher;
    launcher_read_value(launcher, (Value *)value, first, count, into);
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
    self->ahead = (__typeof__(self->ahead)){0};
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
    if (in_flight <= 0) /* lavapipe's submit waits for the one before, and cannot be stopped */
        in_flight = device->adapter.is_hardware ? DEFAULT_IN_FLIGHT : 1;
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
                           .tape = &self->tape,
                           .faulty_step = -1};
}

static void begin(Backend *backend, Result *results, int count) {
    Executor *self = (Executor *)backend;
    Launcher *launcher = &self->launcher;
    self->suspect = launcher->faulty_step >= 0 ? launcher->faulty_step : INT64_MAX / 2;
    launcher->faulty_step = -1;
    take_device(self);
    self->results = results;
    self->result_count = count;
    self->guesses = self->steps_ahead = 0;
    tape_clear(&self->tape);
    backend->computes_wide = launcher->device->adapter.has_f64 && launcher->device->adapter.has_i64;
    self->is_summed_up = false;
    self->submits_before = launcher->encoder.submits;
    self->passes_before = launcher->encoder.passes;
    self->dispatches_before = launcher->encoder.dispatches;
    backend->run_ahead = self->stopwatch.timed ? NULL : run_ahead;

    launcher->stock = (Stock){launcher->device, launcher->error,
                              .limit = (int64_t)gpu_options(self->gpu)->memory_limit};
    launcher->step = -1;
    launcher->steps_done = launcher->steps_launched = 0;
    launcher->encoder.stop = self->stop;
    launcher->encoder.deadline = 0;
    launcher->has_unseen_work = false;
    arena_reset(&launcher->notes);
    launcher->schedule = (Text){.arena = &launcher->notes};
    launcher->described = (FunctionList){0};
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
    encoder_abandon(&launcher->encoder);
    self->stopwatch.laps = 0;
    if (launcher->stock.device)
        stock_give_up(&launcher->stock);
}

static void sum_up(void *context) {
    Executor *self = context;
    const Encoder *encoder = &self->launcher.encoder;
    Text *schedule = &self->launcher.schedule;
    if (self->guesses)
        text_add(schedule, "scalars tested on the GPU: %" PRId64 "\n", self->guesses);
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
    arena_free(&backend->tape->arena);
    memory_free(backend);
}

Backend *executor_new(Gpu *gpu, const lk_run_options *options, Error *error,
                      const atomic_int *stop) {
    Executor *self = memory_new(sizeof *self);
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
                              .tape = &self->tape,
                              .late_parameters = find_late_parameters,
                              .settle = settle,
                              .salvage = salvage};
    self->tape.arena.error = error;
    self->gpu = gpu;
    self->stop = stop;
    self->launcher.options = options;
    self->launcher.error = error;
    self->launcher.faulty_step = -1;
    return &self->backend;
}

void executor_time_steps(Backend *backend, StepTimed *timed, void *context) {
    Stopwatch *stopwatch = &((Executor *)backend)->stopwatch;
    stopwatch->timed = timed;
    stopwatch->context = context;
}
