#include "backends/reference/reference.h"

#include <string.h>

#include "backends/reference/scan.h"
#include "backends/reference/scatter.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "ir/interpret.h"

typedef struct Reference {
    Backend backend;
    Arena arena;  /* emptied for each step */
    Arena locals; /* the interpreter's, emptied for each chunk */
    const atomic_int *stop;
    Result *results;
    int result_count;
    Sink *sinks; /* of the step under way, by chunk and then slot */
    int sink_count;
    int64_t bytes, peak_bytes;

    const LoneStep *lone; /* or null, in a backend */
    double deadline;
    unsigned rounds;
    bool has_given_up;
} Reference;

static char *data_of(const Value *value) {
    return value->host ? (char *)value->host : value->storage;
}

static void allocate(Reference *self, Value *value) {
    int64_t limit = self->backend.memory_limit;
    if (limit && self->bytes + value_bytes(value) > limit)
        throw_over_limit(self->arena.error, self->bytes + value_bytes(value), limit, "an array");
    value->storage =
        error_need_for(self->arena.error, memory_new((size_t)value_bytes(value)), "an array");
    self->bytes += value_bytes(value);
    self->peak_bytes = most(self->peak_bytes, self->bytes);
}

static void drop(Backend *backend, Value *value) {
    ((Reference *)backend)->bytes -= value_bytes(value);
    memory_free(value->storage);
}

static void free_sinks(Reference *self) {
    while (self->sink_count)
        sink_free(&self->sinks[--self->sink_count]);
}

static Sink new_sink(Arena *arena, const Slot *slot, bool with_bins) {
    const Array *collector = slot->array;
    Sink sink =
        sink_new(collector, shape_elements(slot->extent, collector->rank), NEW(arena, ExactSum));
    if (with_bins && collector->rank && collector->collect != COLLECT_LIST) {
        sink.bins = arena_alloc(arena, (size_t)(sink.elements * bin_size(collector)));
        bins_clear(collector, sink.bins, sink.elements);
    }
    return sink;
}

static void join_list(Reference *self, Value *list, const Sink *sinks, int count, int stride) {
    list->extent[0] = 0;
    for (const Sink *sink = sinks; sink < sinks + (ptrdiff_t)count * stride; sink += stride)
        list->extent[0] += sink->list ? (sink->list - sink->list_start) / type_size(list->type) : 0;
    allocate(self, list);
    char *next = list->storage;
    for (const Sink *sink = sinks; sink < sinks + (ptrdiff_t)count * stride; sink += stride)
        next = sink->list ? mempcpy(next, sink->list_start, (size_t)(sink->list - sink->list_start))
                          : next;
}

static void start_collector(const Step *step, int slot) {
    const Array *from = step->binding->slots[slot].array->from;
    const Value *value = step->values[slot];
    if (from && value_bytes(value))
        memcpy(value->storage, data_of(step->values[from->slot]), (size_t)value_bytes(value));
}

static void finish_collector(Reference *self, const Step *step, int slot, const Window *window,
                             int chunks) {
    const Array *collector = step->binding->slots[slot].array;
    Value *value = step->values[slot];
    Sink *sinks = &self->sinks[slot];
    if (collector->collect == COLLECT_LIST)
        join_list(self, value, sinks, chunks, step->count);
    if (collector->collect == COLLECT_LIST || collector->is_swept || step->part)
        return;
    start_collector(step, slot);
    int64_t refused_bytes = 0;
    if (collector->rank ? !scatter_merge(sinks, chunks, step->count, window, 0,
                                         value_elements(value), &refused_bytes)
                        : !scatter_total(sinks, chunks, step->count, value->storage))
        throw_unmerged(self->arena.error, step->binding->kernel, collector, step->place,
                       refused_bytes);
}

/* Keeps the memory of a collector's first `count` sinks in proportion to its result. */
static void bound_sinks(Reference *self, const Step *step, Sink *sinks, int count) {
    if (step_may_absorb(step, sinks->collector) &&
        scatter_should_absorb(sinks, count, step->count) && sink_make_bins(sinks)) {
        scatter_absorb(sinks, count, step->count, 0, sinks->elements);
        for (int i = 1; i < count; i++)
            sink_free(&sinks[(ptrdiff_t)i * step->count]);
    }
    sinks_check_memory(self->arena.error, sinks, count, step->count);
}

static Scalar read_in_part(Interpreter *interpreter, const Node *load, const int64_t *index) {
    const Step *step = interpreter->context;
    int slot = load->array->slot;
    const Value *value = step->values[slot];
    const Box *box = value->box;
    if (value_elements(value) == 0)
        return step->part->read(step->part->context, slot, index);
    int64_t at[MAX_RANK];
    memcpy(at, index, sizeof at);
    for (int axis = 0; box && axis < value->rank; axis++)
        at[axis] = box->low[axis] + floor_modulo(at[axis] - box->low[axis], value->extent[axis]);
    return scalar_load(value->type,
                       window_element(&interpreter->launch->windows[slot], value->rank, at));
}

static void run_launch(void *interpreter) {
    interpret_box(interpreter);
}

static void try_each_cell(Interpreter *interpreter, Launch *launch) {
    const Box box = launch->box;
    int rank = interpreter->function->rank;
    for (int64_t cell = 0, cells = box_cells(&box, rank); cell < cells; cell++) {
        launch->box = box_of_cell(&box, rank, cell);
        lk_status status = error_try(interpreter->arena->error, run_launch, interpreter);
        if (status && status != LK_ERROR_RUN)
            error_rethrow(interpreter->arena->error);
    }
    launch->box = box;
}

static bool run_in_part(void *context, const Box *cells, const int64_t *shift, bool are_counted) {
    Interpreter interpreter = *(Interpreter *)context;
    const Step *step = interpreter.context;
    const Part *part = step->part;
    Launch launch = *interpreter.launch;
    Window windows[step->count];
    Sink spare[step->count];
    ExactSum unused = {0};
    for (int slot = 0; slot < step->count; slot++) {
        windows[slot] = slot < step->input_count
                            ? launch.windows[slot]
                            : shifted_window(step, slot, launch.windows[slot], shift);
        spare[slot] = (Sink){step->binding->slots[slot].array, .exact = &unused};
    }
    launch.box = *cells;
    launch.windows = windows;
    launch.sinks = are_counted ? launch.sinks : spare;
    interpreter.launch = &launch;
    if (part->skips_faults)
        try_each_cell(&interpreter, &launch);
    else
        interpret_box(&interpreter);
    for (int slot = step->input_count; part->finish && slot < step->count; slot++)
        if (!part->finish(part->context, slot, &windows[slot], cells, cells))
            error_throw(interpreter.arena->error, LK_ERROR_RUN, step->place, "a cell failed");
    return true;
}

static const Node *nest_until_deadline(Interpreter *interpreter, const Node *nest) {
    enum { ROUNDS_BETWEEN_LOOKS = 32 };
    Reference *self = interpreter->context;
    if (!op_is(nest->op, REPEATS))
        return interpret_nest(interpreter, nest);
    const Node *leaving = NULL;
    for (Rounds rounds = interpret_bounds(interpreter, nest); rounds.left && !leaving;) {
        self->has_given_up =
            ++self->rounds % ROUNDS_BETWEEN_LOOKS == 0 && clock_seconds() > self->deadline;
        if (self->has_given_up)
            error_throw(self->arena.error, LK_ERROR_TIMEOUT, NOWHERE, "the step was given up");
        leaving = interpret_round(interpreter, nest, &rounds);
    }
    return leaving;
}

static void run_kernel(Reference *self, const Step *step) {
    const Binding *binding = step->binding;
    const Function *kernel =
        self->backend.replaying ? as_written(binding->kernel) : binding->kernel;
    Partition chunks = scatter_has_chunks(binding)
                           ? scatter_chunks(binding)
                           : partition_of(&binding->domain, kernel->rank, 1, 1);
    Launch launch = {.scalars = binding->scalars,
                     .windows = NEW_ARRAY(&self->arena, Window, step->count),
                     .stop = self->stop};
    for (int slot = 0; slot < step->count; slot++)
        launch.windows[slot] = self->lone && slot < step->input_count
                                   ? self->lone->inputs[slot]
                                   : value_window(step->values[slot], data_of(step->values[slot]));
    for (int slot = step->input_count; slot < step->count && !step->part; slot++)
        if (binding->slots[slot].array->is_swept)
            start_collector(step, slot);
    self->sinks = NEW_ARRAY(&self->arena, Sink, chunks.count * step->count);
    self->sink_count = chunks.count * step->count;
    _Atomic int64_t *allowance = sink_allowance(&self->arena, self->backend.memory_limit);
    for (int chunk = 0; chunk < chunks.count; chunk++) {
        launch.box = partition_box(&chunks, chunk);
        launch.sinks = &self->sinks[(ptrdiff_t)chunk * step->count];
        for (int slot = step->input_count; slot < step->count; slot++) {
            const Slot *own = &binding->slots[slot];
            if (own->array->kind != ARRAY_COLLECTOR)
                continue;
            launch.sinks[slot] =
                new_sink(&self->arena, own, scatter_wants_bins(binding, own, chunks.count));
            launch.sinks[slot].allowance = allowance;
        }
        arena_reset(&self->locals);
        Interpreter interpreter = interpreter_new(&self->locals, kernel, &launch);
        interpreter.memory_limit = self->backend.memory_limit;
        if (self->deadline) {
            interpreter.context = self;
            interpreter.nest = nest_until_deadline;
        }
        if (step->part) {
            interpreter.context = (void *)step;
            interpreter.read = read_in_part;
            visit_part(step, chunks.count > 1 ? &launch.box : &step->part->box, run_in_part,
                       &interpreter);
        } else {
            interpret_box(&interpreter);
        }
        for (int slot = step->input_count; slot < step->count; slot++)
            if (self->sinks[slot].collector)
                bound_sinks(self, step, &self->sinks[slot], chunk + 1);
    }
    if (step->part && step->part->take_sinks)
        step->part->take_sinks(step->part->context, step, self->sinks, chunks.count);
    for (int slot = step->input_count; slot < step->count; slot++)
        if (binding->slots[slot].array->kind == ARRAY_COLLECTOR)
            finish_collector(self, step, slot, &launch.windows[slot], chunks.count);
    free_sinks(self);
}

static void run_built_in(Error *error, const Step *step) {
    const Value *from = step->values[0], *to = step->values[step->count - 1];
    int64_t size = type_size(from->type), row = to->extent[to->rank - 1];
    if (value_elements(to) == 0)
        return;
    if (step->kind == STEP_SLICE) {
        memcpy(to->storage, data_of(from) + step->offset * size, (size_t)value_bytes(to));
    } else if (step->kind == STEP_SET_SLICE) {
        memcpy(to->storage, data_of(from), (size_t)value_bytes(to));
        memcpy(data_of(to) + step->offset * size, data_of(step->values[1]),
               (size_t)value_bytes(step->values[1]));
    }
    for (int64_t at = 0; step->kind == STEP_SCAN && at < value_elements(to); at += row)
        if (!scan_row(from->type, data_of(from) + at * size, data_of(to) + at * type_size(to->type),
                      row, (Scalar){0}))
            throw_sum_overflow(error, "scan", to->type, step->place);
}

/* A list gets its memory once it has a length. */
static void allocate_outputs(Reference *self, const Step *step) {
    for (int i = step->input_count; i < step->count; i++)
        if (step->values[i]->extent[0] >= 0 && !step->values[i]->room)
            allocate(self, step->values[i]);
}

static void run(Backend *backend, Graph *graph) {
    Reference *self = (Reference *)backend;
    const Step *steps = graph->steps.items;
    for (int index = 0; index < graph->steps.count; index++) {
        const Step *step = &steps[index];
        arena_reset(&self->arena);
        allocate_outputs(self, step);
        if (step->kind == STEP_KERNEL)
            run_kernel(self, step);
        else
            run_built_in(self->arena.error, step);
        for (int i = 0; i < step->count; i++) {
            if (step->values[i]->storage && value_dies_at(step->values[i], index)) {
                drop(backend, step->values[i]);
                step->values[i]->storage = NULL;
            }
        }
    }
}

static void read_elements(Backend *backend, const Value *value, int64_t first, int64_t count,
                          void *into) {
    (void)backend;
    memcpy(into, data_of(value) + first * type_size(value->type),
           (size_t)(count * type_size(value->type)));
}

static void deliver(Backend *backend) {
    Reference *self = (Reference *)backend;
    for (int i = 0; i < self->result_count; i++) {
        Result *result = &self->results[i];
        if (!result->value)
            continue;
        lk_view view = result->view;
        if (!view.data) {
            view.data = error_need_for(self->arena.error, memory_new((size_t)view_bytes(&view)),
                                       "a result");
            result->owned = owned_from_heap(self->arena.error, view);
        }
        if (view_bytes(&view))
            memcpy(view.data, data_of(result->value), (size_t)view_bytes(&view));
    }
}

static void begin(Backend *backend, Result *results, int count) {
    Reference *self = (Reference *)backend;
    self->results = results;
    self->result_count = count;
    self->peak_bytes = self->bytes = 0;
}

static void end(Backend *backend) {
    free_sinks((Reference *)backend);
    arena_free(&((Reference *)backend)->arena);
    arena_free(&((Reference *)backend)->locals);
}

static void report(Backend *backend, lk_report *report) {
    report->backend = "reference";
    report->executor = "interpreter";
    report->threads = report->lanes = 1;
    report->peak_bytes = (uint64_t)((Reference *)backend)->peak_bytes;
}

static void destroy(Backend *backend) {
    memory_free(backend);
}

Backend *reference_new(Error *error, const atomic_int *stop) {
    enum { BATCH_STEPS = 1 }; /* so that a fault finds the plan where it made the call */
    Reference *self = memory_new(sizeof *self);
    if (self)
        *self = (Reference){{BATCH_STEPS, begin, run, read_elements, deliver, drop, end, report,
                             .destroy = destroy},
                            {.error = error},
                            {.error = error},
                            .stop = stop};
    return (Backend *)self;
}

static void run_lone_step(void *context) {
    Reference *self = context;
    allocate_outputs(self, self->lone->step);
    run_kernel(self, self->lone->step);
}

bool reference_run_step(const LoneStep *lone) {
    Reference self = {{.memory_limit = lone->memory_limit},
                      {.error = lone->error},
                      {.error = lone->error},
                      lone->stop,
                      .lone = lone,
                      .deadline = lone->patience ? clock_seconds() + lone->patience : 0};
    lk_status status = error_try(lone->error, run_lone_step, &self);
    end(&self.backend);
    if (status && !self.has_given_up)
        error_rethrow(lone->error);
    return !self.has_given_up;
}

void reference_find_fault(Arena *arena, const Binding *binding, Launch launch) {
    const Function *kernel = as_written(binding->kernel);
    launch.sinks = NEW_ARRAY(arena, Sink, kernel->slot_count);
    for (int slot = kernel->input_count; slot < kernel->slot_count; slot++) {
        launch.sinks[slot] = new_sink(arena, &binding->slots[slot], false);
        launch.sinks[slot].discards = true;
    }
    Interpreter interpreter = interpreter_new(arena, kernel, &launch);
    interpret_box(&interpreter);
}
