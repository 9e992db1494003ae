#include "plan/batch.h"

#include <string.h>

#include "base/numbers.h"
#include "ir/interpret.h"
#include "rewrite/recipe.h"

/* A batch also ends at this much work, so that progress is seen, unless it is still too short for
 * time tiling to pay. */
static const int64_t BATCH_CELLS = INT64_C(1) << 32;
enum { SHORTEST_FULL_BATCH = 192 };

Value *batch_value(Batch *batch, Type type, int rank, const int64_t *extent) {
    Value *value = batch->free_values;
    if (value) {
        batch->free_values = value->next_free;
    } else {
        value = NEW(&batch->lasting, Value);
        value->next = batch->values;
        batch->values = value;
    }
    *value =
        (Value){type, rank, .holders = 1, .first_step = -1, .last_step = -1, .next = value->next};
    for (int axis = 0; axis < rank; axis++)
        value->extent[axis] = extent[axis];
    return value;
}

static void discard(Batch *batch, Value *value) {
    Backend *backend = batch->execution->backend;
    if (value->storage)
        backend->drop(backend, value);
    kept_release(value->kept);
    value->storage = value->kept = NULL;
    value->next_free = batch->free_values;
    batch->free_values = value;
}

void batch_release(Batch *batch, Value *value) {
    if (value && --value->holders == 0 && value->last_step < 0)
        discard(batch, value);
}

/* ---- Binding ---- */

typedef struct Inputs {
    Batch *batch;
    const Scalar *scalars;
    Value *const *values;
    bool were_read;
} Inputs;

static const int64_t *input_extents(Interpreter *interpreter, const Array *array) {
    return ((Inputs *)interpreter->context)->values[array->slot]->extent;
}

static Scalar read_input(Interpreter *interpreter, const Node *load, const int64_t *index) {
    Inputs *inputs = interpreter->context;
    inputs->were_read = true;
    return batch_read_element(inputs->batch, inputs->values[load->array->slot], index);
}

/* The values of a setup block, by id. */
static const Scalar *set_up(Inputs *inputs, const Function *function) {
    Launch launch = {.scalars = inputs->scalars, .stop = inputs->batch->execution->stop};
    Interpreter setup = interpreter_new(&inputs->batch->scratch, function, &launch);
    setup.context = inputs;
    setup.extents_of = input_extents;
    setup.read = read_input;
    interpret_block(&setup, &function->setup);
    return setup.values;
}

/* A recipe gains more than a variant that has none. */
static const Function *choose_variant(Inputs *inputs, const Function *kernel) {
    if (!inputs->batch->execution->backend->takes_variants)
        return inputs->batch->execution->backend->tape ? kernel : as_written(kernel);
    FOR_EACH (variant, kernel->variants)
        if ((is_mendable(variant->kernel) || !is_mendable(kernel)) &&
            set_up(inputs, variant->test)[variant->test->requirement->id].whole)
            return variant->kernel;
    return kernel;
}

static int64_t fact_of(const void *values, const Node *value) {
    return ((const Scalar *)values)[value->id].whole;
}

static bool is_bound_to(const Binding *binding, const Scalar *scalars, Value *const *inputs) {
    for (int i = 0; i < binding->kernel->scalar_count; i++)
        if (binding->scalars[i].whole != scalars[i].whole)
            return false;
    for (int i = 0; i < binding->kernel->input_count; i++)
        if (memcmp(binding->slots[i].extent, inputs[i]->extent, sizeof inputs[i]->extent) != 0)
            return false;
    return true;
}

static const Binding **latest_binding(Batch *batch, const Function *kernel) {
    FOR_EACH (binding, batch->bindings)
        if (as_written((*binding)->kernel) == as_written(kernel))
            return binding;
    return NULL;
}

const Binding *batch_bind(Batch *batch, const Scalar *scalars, uint64_t late, Value *const *inputs,
                          const Facts *caller, const Node *call) {
    const Function *kernel = call->call->callee;
    const Binding **latest = latest_binding(batch, kernel);
    if (latest && (*latest)->late == late && is_bound_to(*latest, scalars, inputs))
        return *latest;

    Arena *scratch = &batch->scratch;
    arena_reset(scratch);
    Inputs context = {batch, scalars, inputs, false};
    const Function *chosen = choose_variant(&context, kernel);
    const Scalar *values = set_up(&context, chosen);

    const int64_t **shapes = NEW_ARRAY(scratch, const int64_t *, kernel->input_count);
    for (int i = 0; i < kernel->input_count; i++)
        shapes[i] = inputs[i]->extent;
    Facts facts = {fact_of, values, caller, call};
    check_arguments(scratch, chosen, shapes, facts, call->place);
    check_results(scratch, chosen, facts, call->place);

    Binding *binding = binding_new(&batch->arena, chosen, scalars, values);
    binding->late = late;
    if (context.were_read) /* it then depends on more than is_bound_to() compares */
        return binding;
    if (latest)
        *latest = binding;
    else
        PUSH(&batch->lasting, batch->bindings, binding);
    return binding;
}

/* ---- Steps ---- */

void scout_give_up(Error *error) {
    error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE, "the plan needs what a kernel computes");
}

void batch_add(Batch *batch, Step step) {
    const Tape *tape = batch->execution->backend->tape;
    if (tape)
        step.entries = (int)most(step.entries, tape->asserted);
    step.values = (Value **)arena_copy(&batch->arena, (const void *)step.values,
                                       sizeof(Value *) * (size_t)step.count);
    PUSH(&batch->lasting, batch->steps, step);
    batch->steps_added++;
    for (int i = 0; i < step.count; i++) {
        step.values[i]->last_step = batch->steps.count - 1;
        if (i >= step.input_count)
            step.values[i]->first_step = batch->steps.count - 1;
    }
    batch->cells += step.binding ? step.binding->cells : 0;
}

bool batch_is_full(const Batch *batch) {
    const Backend *backend = batch->execution->backend;
    int limit = backend->replaying ? 1 : backend->batch_steps;
    return batch->steps.count >= limit ||
           (batch->cells >= BATCH_CELLS && batch->steps.count >= SHORTEST_FULL_BATCH);
}

static void empty(Batch *batch) {
    batch->steps.count = batch->bindings.count = 0;
    batch->cells = 0;
    arena_reset(&batch->arena);
}

static bool may_pass_limit(const Batch *batch) {
    int64_t room = batch->execution->memory_limit;
    FOR_EACH (step, batch->steps)
        for (int i = step->input_count; i < step->count && room > 0; i++)
            room -= value_bytes(step->values[i]);
    return room <= 0;
}

static int run_steps(Batch *batch, bool last, const Repetition *repetition) {
    Execution *execution = batch->execution;
    Backend *backend = execution->backend;
    if (batch->is_scouts)
        scout_give_up(batch->arena.error);
    batch->running = true;
    if (batch->number == 0 && execution->look_ahead && (!last || may_pass_limit(batch)))
        execution->look_ahead(execution->context);
    int times = 1;
    if (repetition)
        times = backend->repeat(backend, batch->steps.items, batch->steps.count, repetition);
    else
        backend->run(backend, batch->steps.items, batch->steps.count);

    for (int index = 0; index < batch->steps.count; index++) {
        const Step *step = &batch->steps.items[index];
        execution->steps += step->kind == STEP_KERNEL ? (uint64_t)times : 0;
        for (int i = 0; i < step->count; i++) {
            Value *value = step->values[i];
            if (value->last_step != index)
                continue;
            value->first_step = value->last_step = -1;
            if (value->holders == 0)
                discard(batch, value);
        }
    }
    execution->cells += (uint64_t)batch->cells * (uint64_t)times;
    execution->backend->replaying |= ++batch->number == batch->replay_from;
    batch->running = false;
    empty(batch);
    if (execution->after_batch)
        execution->after_batch(execution->context);
    return times;
}

void batch_run(Batch *batch, bool last) {
    if (batch->steps.count)
        run_steps(batch, last, NULL);
}

int batch_repeat(Batch *batch, const Repetition *repetition) {
    return run_steps(batch, false, repetition);
}

void batch_read(Batch *batch, Value *value, int64_t first, int64_t count, void *into) {
    if (count == 0)
        return;
    if (batch->is_scouts && !value->host)
        scout_give_up(batch->arena.error);
    if (value->first_step >= 0)
        batch_run(batch, false);
    Backend *backend = batch->execution->backend;
    size_t size = (size_t)type_size(value->type);
    if (value->host)
        memcpy(into, (const char *)value->host + (size_t)first * size, (size_t)count * size);
    else
        backend->read(backend, value, first, count, into);
}

Scalar batch_read_element(Batch *batch, Value *value, const int64_t *index) {
    int64_t element = 0;
    for (int axis = 0; axis < value->rank; axis++)
        element = element * value->extent[axis] + index[axis];
    Scalar bytes = {0};
    batch_read(batch, value, element, 1, &bytes);
    return scalar_load(value->type, &bytes);
}

void batch_clear(Batch *batch) {
    batch->free_values = NULL;
    for (Value *value = batch->values; value; value = value->next)
        discard(batch, value);
    batch->running = false;
    empty(batch);
}

void batch_free(Batch *batch) {
    arena_free(&batch->arena);
    arena_free(&batch->scratch);
    arena_free(&batch->lasting);
}
