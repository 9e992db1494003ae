/* Runs a kernel's step in the interpreter, as it is scheduled, and stores what that makes. */
#include <string.h>

#include "backends/cpu/executor.h"
#include "backends/reference/reference.h"

/* The rounds of a loop may be far more than were guessed. */
enum { PATIENCE_WITH_LOOPS = 2 };

/* The step's stand-in, whose outputs the interpreter stores in blocks from base/memory.h. */
typedef struct StandInStep {
    Executor *executor;
    const Step *real;
    int index;
    Step step;
    Window *inputs;
    bool has_finished;
} StandInStep;

static Span dense_span(const Value *value, const void *data) {
    return (Span){value_window(value, data), value->rank, 0};
}

/* What a collector starts from must be dense. */
static void lend_start(StandInStep *self, int slot) {
    const Value *real = self->real->values[slot];
    Value *own = self->step.values[slot];
    own->host = arena_alloc(&self->executor->arena, (size_t)value_bytes(real));
    copy_span(dense_span(own, own->host), whole_of(real), value_elements(real), real->type);
}

static void make_stand_in(StandInStep *self) {
    Arena *arena = &self->executor->arena;
    const Step *real = self->real;
    Binding *binding = arena_copy(arena, real->binding, sizeof *binding);
    binding->kernel = as_written(binding->kernel);
    self->step = *real;
    self->step.binding = binding;
    self->step.values = NEW_ARRAY(arena, Value *, real->count);
    self->inputs = NEW_ARRAY(arena, Window, real->input_count);
    for (int slot = 0; slot < real->count; slot++) {
        const Value *model = real->values[slot];
        Value value = value_new(model->type, model->rank, model->extent);
        const Array *from = binding->slots[slot].array->from;
        self->step.values[slot] = arena_copy(arena, &value, sizeof value);
        if (slot < real->input_count)
            self->inputs[slot] = window_of(model);
        else if (from)
            lend_start(self, from->slot);
    }
}

static void store_output(StandInStep *self, int slot) {
    Executor *executor = self->executor;
    const Value *made = self->step.values[slot];
    Value *output = self->real->values[slot];
    if (!output->rank) {
        memcpy(&output->single, made->storage, (size_t)type_size(made->type));
        return;
    }
    output->extent[0] = made->extent[0]; /* of a list */
    int input = input_to_take(executor, self->real, self->index, slot);
    if (input >= 0 && ((Placed *)self->real->values[input]->storage)->buffer)
        take_over(executor, output, self->real->values[input]);
    else
        place_value(executor, output);
    copy_span(whole_of(output), dense_span(made, made->storage), value_elements(made), made->type);
}

static void interpret(void *context) {
    StandInStep *self = context;
    Executor *executor = self->executor;
    bool may_run_long = self->real->binding->kernel->may_run_long;
    self->has_finished = reference_run_step(&(LoneStep){
        &self->step, self->inputs, executor->error, executor->stop, executor->backend.memory_limit,
        may_run_long ? PATIENCE_SECONDS * PATIENCE_WITH_LOOPS : 0});
    for (int slot = self->step.input_count; self->has_finished && slot < self->step.count; slot++)
        store_output(self, slot);
}

bool interpret_step(Executor *executor, const Step *step, int index) {
    StandInStep self = {executor, step, .index = index};
    flush_tasks(executor);
    make_stand_in(&self);
    float_exceptions_take();
    lk_status status = error_try(executor->error, interpret, &self);
    note_float_exceptions(executor);
    for (int slot = step->input_count; slot < step->count; slot++)
        memory_free(self.step.values[slot]->storage);
    if (status == LK_ERROR_RUN && !executor->backend.replaying)
        throw_fault(executor);
    if (status)
        error_rethrow(executor->error);
    executor->can_repeat = false;
    executor->interpreted_steps += self.has_finished;
    return self.has_finished;
}
