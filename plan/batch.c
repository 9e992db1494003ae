#include "plan/batch.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/cost.h"

/* A batch also ends at this much work, so that progress is seen, unless it is still too short for
 * time tiling to pay. */
static const uint64_t BATCH_CELLS = UINT64_C(1) << 32;
enum { SHORTEST_FULL_BATCH = 192, MOST_KNOWN_BINDINGS = 512 };

Value *batch_value(Batch *batch, Type type, int rank, const int64_t *extent) {
    Value *value = batch->free_values;
    if (value) {
        batch->free_values = value->next_free;
    } else {
        value = NEW(&batch->lasting, Value);
        value->next = batch->values;
        batch->values = value;
    }
    Value *next = value->next;
    *value = value_new(type, rank, extent);
    value->holders = 1;
    value->next = next;
    return value;
}

static void drop_copy(Batch *batch, Value *value) {
    batch_release(batch, value->copy);
    value->copy = NULL;
}

static void discard(Batch *batch, Value *value) {
    Backend *backend = batch->execution->backend;
    drop_copy(batch, value);
    if (value->storage)
        backend->drop(backend, value);
    owned_release(value->owned);
    value->storage = value->owned = NULL;
    value->next_free = batch->free_values;
    batch->free_values = value;
}

void batch_release(Batch *batch, Value *value) {
    if (value && --value->holders == 0 && value->last_step < 0)
        discard(batch, value);
}

/* ---- Steps ---- */

/* Which elements become steps depends on where batches end, except on a queue. So they are not
 * counted, and a replay's steps have the same numbers. */
void batch_add(Batch *batch, Step step) {
    step.entries = (int)most(step.entries, batch->deferred.asserted);
    step.values = (Value **)arena_copy(&batch->arena, (const void *)step.values,
                                       sizeof(Value *) * (size_t)step.count);
    step.source = batch->steps.count;
    step.number = batch->progress.steps;
    step.begins_round = batch->begins_round;
    batch->begins_round = false;
    PUSH(&batch->lasting, batch->steps, step);
    for (int i = 0; i < step.count; i++) {
        step.values[i]->last_step = step.source;
        if (i >= step.input_count)
            step.values[i]->first_step = step.source;
    }
    batch->progress.steps += step.kind != STEP_ELEMENT || batch->execution->backend->queue;
    batch->progress.calls += step.binding != NULL;
    batch->progress.cells += step.binding ? (uint64_t)step.binding->cells : 0;
}

bool batch_is_full(const Batch *batch) {
    return batch->steps.count >= batch->execution->backend->batch_steps ||
           (batch->replay_from >= 0 && batch->progress.steps >= batch->replay_from);
}

bool batch_mark_round(Batch *batch) {
    int count = batch->steps.count, last_round = count - batch->round_start;
    batch->round_start = count;
    batch->round_first_step = batch->progress.steps;
    batch->begins_round = true;
    return count + last_round > batch->execution->backend->batch_steps ||
           count >= batch->most_steps ||
           (batch->progress.cells - batch->before.cells >= BATCH_CELLS &&
            count >= SHORTEST_FULL_BATCH);
}

static void forget_bindings(Batch *batch) {
    arena_reset(&batch->known.arena);
    batch->known = (KnownBindings){.arena = batch->known.arena};
    batch->bindings = 0;
}

static void empty(Batch *batch) {
    batch->steps.count = batch->round_start = 0;
    if (batch->known.count > MOST_KNOWN_BINDINGS)
        forget_bindings(batch);
    batch->before = batch->progress;
    arena_reset(&batch->arena);
}

static bool may_pass_limit(const Batch *batch) {
    int64_t room = batch->execution->memory_limit;
    FOR_EACH (step, batch->steps)
        for (int i = step->input_count; i < step->count && room > 0; i++)
            room -= value_bytes(step->values[i]);
    return room <= 0;
}

static GraphTarget target_for(const Batch *batch, Occasion occasion) {
    const Backend *backend = batch->execution->backend;
    GraphTarget target = backend->target;
    /* A queue's fault may be in any step before the graph at which it was seen. */
    if (backend->replaying || (backend->queue && batch->replay_from >= 0))
        target.allowed = target.forced = 0;
    if (occasion == BATCH_IS_AWAITED && !target.forced && is_too_quick_for_passes(batch->steps))
        target.allowed &= ~(unsigned)GRAPH_PASSES;
    return target;
}

/* A long batch would gain too little for the memory. */
static void add_lasting_copies(Batch *batch) {
    FOR_EACH (step, batch->steps) {
        for (int slot = 0; slot < step->input_count; slot++) {
            Value *value = step->values[slot];
            if (value->was_copied && value->holders && !value->copy)
                value->copy = batch_value(batch, value->type, value->rank, value->extent);
        }
    }
}

static void take_scalar(Batch *batch, Value *value) {
    Backend *backend = batch->execution->backend;
    batch->deferred.values[value->entry] = (Scalar){0};
    backend->read(backend, value, 0, 1, &batch->deferred.values[value->entry]);
    value->holders--;
}

static void end_steps(Batch *batch) {
    bool has_queue = batch->execution->backend->queue;
    FOR_EACH (step, batch->steps) {
        for (int i = 0; i < step->count; i++) {
            Value *value = step->values[i];
            if (value->last_step != step->source)
                continue;
            if (value->entry >= 0 && !has_queue)
                take_scalar(batch, value);
            value->first_step = value->last_step = -1;
            if (value->copy)
                value->copy->first_step = value->copy->last_step = -1;
            if (value->holders == 0)
                discard(batch, value);
        }
    }
}

static int run_steps(Batch *batch, Occasion occasion, const Repetition *repetition) {
    Execution *execution = batch->execution;
    Backend *backend = execution->backend;
    batch->running = true;
    bool is_first = batch->number == 0 && execution->look_ahead;
    bool looks_later = is_first && backend->queue && occasion == BATCH_IS_FULL &&
                       !may_pass_limit(batch); /* while the device works */
    if (is_first && !looks_later && (occasion != BATCH_IS_LAST || may_pass_limit(batch)))
        execution->look_ahead(execution->context);
    Graph graph = {&batch->arena,        execution->plan->math,    batch->steps,
                   batch->steps,         .repetition = repetition, .times = 1,
                   .occasion = occasion, .known = &batch->known};
    GraphTarget target = target_for(batch, occasion);
    bool is_turned = execution->loans && backend->borrower &&
                     backend->borrower->turn(backend, &graph, execution->derived);
    target.is_turned = is_turned;
    if (is_turned) { /* no value in planes could be turned back */
        target.allowed &= ~(unsigned)LK_LAYOUT;
        target.forced &= ~(unsigned)LK_LAYOUT;
    }
    if (occasion == BATCH_IS_AWAITED)
        add_lasting_copies(batch);
    optimise_graph(&graph, target, execution->derived);
    backend->run(backend, &graph);
    if (is_turned)
        backend->borrower->turn_back(backend);
    if (graph.applied & GRAPH_PASSES)
        link_steps(batch->steps);
    end_steps(batch);

    Progress *progress = &batch->progress;
    progress->steps += (graph.times - 1) * (progress->steps - batch->before.steps);
    execution->steps = progress->calls +=
        (uint64_t)(graph.times - 1) * (progress->calls - batch->before.calls);
    execution->cells = progress->cells +=
        (uint64_t)(graph.times - 1) * (progress->cells - batch->before.cells);
    execution->applied |= batch->applied = graph.applied;
    backend->replaying = batch->replay_from >= 0 && progress->steps >= batch->replay_from;
    batch->number++;
    batch->unawaited = occasion == BATCH_IS_FULL ? batch->unawaited + 1 : 0;
    batch->running = false;
    empty(batch);
    if (looks_later)
        execution->look_ahead(execution->context);
    if (execution->after_batch)
        execution->after_batch(execution->context);
    return graph.times;
}

void batch_run(Batch *batch, Occasion occasion) {
    if (batch->steps.count)
        run_steps(batch, occasion, NULL);
}

int batch_repeat(Batch *batch, const Repetition *repetition) {
    for (int i = 0; i < repetition->count; i++)
        if (repetition->starts[i] && repetition->starts[i] != repetition->ends[i])
            drop_copy(batch, repetition->starts[i]);
    Repetition allowed = *repetition;
    allowed.times = (int)clamped(batch->most_steps / most(batch->steps.count, 1), 1, allowed.times);
    return run_steps(batch, BATCH_IS_FULL, &allowed);
}

void batch_read(Batch *batch, Value *value, int64_t first, int64_t count, void *into) {
    if (count == 0)
        return;
    if (value->first_step >= 0)
        batch_run(batch, BATCH_IS_AWAITED);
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
    for (Value *value = batch->values; value; value = value->next) {
        value->copy = NULL; /* which is in the list too */
        discard(batch, value);
    }
    batch->running = false;
    deferred_clear(&batch->deferred);
    forget_bindings(batch);
    empty(batch);
}

void batch_free(Batch *batch) {
    arena_free(&batch->deferred.arena);
    arena_free(&batch->arena);
    arena_free(&batch->known.arena);
    arena_free(&batch->scratch);
    arena_free(&batch->lasting);
}
