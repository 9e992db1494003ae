/* Turns a batch into tasks: cuts it into chains and single steps, and gives their outputs storage.
 */
#include "base/numbers.h"
#include "cpu/chain.h"
#include "cpu/rewrites.h"

static void schedule_step(Executor *executor, const Step *step, int index) {
    if (is_rewritten(executor, step))
        schedule_rewritten(executor, step, index);
    else if (step->kind == STEP_KERNEL)
        schedule_kernel(executor, step, index);
    else
        schedule_built_in(executor, step, index);
}

static bool place_tracks(Executor *executor, Chain *chain) {
    int64_t bytes = bytes_in_memory(chain);
    bool streams = true;
    FOR_EACH (track, chain->tracks) {
        if (track->born < 0)
            track->whole = window_of(track->value);
        if (!track->is_kept)
            continue;
        track->whole = place_value(executor, track->value);
        streams &= should_stream(executor, &track->whole, track->value->rank, bytes);
    }
    return streams;
}

static void schedule_chain(Executor *executor, Chain *chain) {
    bool streams = place_tracks(executor, chain);
    for (int index = chain->first; index < chain->end; index++) {
        const Step *step = &chain->steps[index];
        for (int slot = step->input_count;
             chain->roles.items[index - chain->first] == ROLE_SAMPLES && slot < step->count; slot++)
            place_value(executor, step->values[slot]);
    }
    find_points(executor, chain);
    int tiles = 0;
    Sink *sinks = add_tiles(executor, chain, streams, &tiles);
    if (sinks)
        schedule_merges(executor, chain->members.items[chain->members.count - 1].step,
                        chain->end - 1, sinks, tiles, NULL);
    finish_sampling(executor, chain);
    for (int index = chain->first; index < chain->end; index++) {
        if (chain->roles.items[index - chain->first] == ROLE_FOLLOWS)
            schedule_step(executor, &chain->steps[index], index);
        release_dead(executor, &chain->steps[index], index);
    }
}

/* ---- Steering results into the caller's memory ---- */

/* Says what an input should do for its pass's output to get its wish. */
static void pass_on_wish(Executor *executor, const Value *output, Value *input, bool in_place) {
    const Placed *wish = output->storage;
    if (input->first_step < 0 || (input->storage && ((Placed *)input->storage)->result >= 0))
        return;
    Placed *placed = placement_of(executor, input);
    placed->result = wish->result;
    placed->avoids = wish->avoids == in_place;
    placed->is_final = wish->is_final && in_place;
}

static bool has_wish(const Value *value) {
    return value->storage && ((const Placed *)value->storage)->result >= 0;
}

static bool could_alternate(const Value *output, const Value *input, int last_step) {
    return input->holders == 0 && input->last_step <= last_step && !has_wish(input) &&
           have_same_shape(output, input);
}

static void steer_step(Executor *executor, const Step *step, int index) {
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Value *output = step->values[slot];
        if (!has_wish(output))
            continue;
        int replaced = step->binding ? input_to_replace(executor, step, index, slot)
                       : step->kind == STEP_SET_SLICE ? 0
                                                      : -1;
        int input = (int)most(replaced, 0);
        while (input < step->input_count && !could_alternate(output, step->values[input], index))
            input++;
        if (input < step->input_count)
            pass_on_wish(executor, output, step->values[input], input == replaced);
    }
}

static void steer_chain(Executor *executor, const Chain *chain) {
    FOR_EACH (output, chain->tracks) {
        bool waits = output->is_kept && has_wish(output->value);
        for (int i = 0; waits && i < chain->tracks.count; i++) {
            const Track *input = &chain->tracks.items[i];
            waits =
                input->born >= 0 || !could_alternate(output->value, input->value, chain->end - 1);
            if (!waits)
                pass_on_wish(executor, output->value, input->value, false);
        }
    }
}

/* In the last batch each result wishes for its output. Going back from there, the values that lead
 * to it take turns at that memory, so that the last turn falls right and nothing is copied. */
static void steer_results(Executor *executor, const Step *steps, int count, Chain **chains) {
    bool has_outputs = false;
    for (int i = 0; i < executor->result_count; i++) {
        Value *value = executor->results[i].value;
        executor->is_last_batch |= value != NULL;
        if (!value || value->first_step < 0)
            continue;
        Placed *placed = placement_of(executor, value);
        placed->result = i;
        placed->is_final = true;
        has_outputs |= executor->outputs[i].data != NULL;
    }
    for (int index = count - 1; index >= 0 && (has_outputs || index == count - 1);
         index = (chains[index] ? chains[index]->first : index) - 1) {
        if (chains[index])
            steer_chain(executor, chains[index]);
        else
            steer_step(executor, &steps[index], index);
    }
}

static void schedule_batch(Executor *executor, const Step *steps, int count) {
    Chain **chains = NEW_ARRAY(&executor->arena, Chain *, count); /* by step */
    for (int index = 0; index < count; index++) {
        executor->math = steps[index].binding ? steps[index].binding->kernel->math : executor->math;
        Chain *chain = chains[index] ? NULL : choose_chain(executor, steps, index, count);
        for (int taken = index; chain && taken < chain->end; taken++)
            chains[taken] = chain;
    }
    steer_results(executor, steps, count, chains);
    for (int index = 0; index < count; index = chains[index] ? chains[index]->end : index + 1) {
        if (chains[index]) {
            schedule_chain(executor, chains[index]);
            continue;
        }
        schedule_step(executor, &steps[index], index);
        release_dead(executor, &steps[index], index);
    }
}

void run_batch(Backend *backend, const Step *steps, int count) {
    Executor *executor = (Executor *)backend;
    schedule_batch(executor, steps, count);
    flush_tasks(executor);
    end_batch(executor);
}

int repeat_batch(Backend *backend, const Step *steps, int count, const Repetition *repetition) {
    Executor *executor = (Executor *)backend;
    int64_t noted[MOST_NOTES] = {0};
    for (int i = 0; i < executor->notes.count; i++)
        noted[i] = executor->notes.notes[i].steps;
    executor->can_repeat = true;
    schedule_batch(executor, steps, count);
    int times = executor->can_repeat ? repetition->times : 1;
    for (int i = 0; times > 1 && i < repetition->count; i++) {
        const Value *start = repetition->starts[i], *end = repetition->ends[i];
        if (start != end)
            schedule_copy(executor, &steps[count - 1], whole_of(start), whole_of(end),
                          value_elements(end), end->type);
    }
    repeat_tasks(executor, times);
    end_batch(executor);
    for (int i = 0; i < executor->notes.count; i++)
        executor->notes.notes[i].steps += (executor->notes.notes[i].steps - noted[i]) * (times - 1);
    return times;
}

int steps_in_one_pass(Backend *backend, const Step *steps, int first, int end) {
    const Chain *chain = choose_chain((Executor *)backend, steps, first, end);
    return chain ? chain->end - first : 1;
}
