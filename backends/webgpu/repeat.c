#include "backends/webgpu/repeat.h"

#include "backends/webgpu/built_ins.h"

/* An upload is made once, so no step may take its buffer over, as a collector might. */
static bool can_repeat(const Graph *graph) {
    FOR_EACH (step, graph->steps)
        for (int slot = 0; slot < step->input_count; slot++)
            if (step->values[slot]->first_step < 0 && !step->values[slot]->holders)
                return false;
    return true;
}

void repeat_begin(Launcher *launcher, const Graph *graph) {
    if (!graph->repetition || !can_repeat(graph))
        return;
    launcher->recording = NEW(graph->arena, Recording);
    *launcher->recording = (Recording){graph->arena, .first_step = launcher->step + 1,
                                       .first_number = graph->sources.items->number};
}

static bool moves_on(const Repetition *repetition, int i) {
    return repetition->starts[i] != repetition->ends[i];
}

static bool ends_as_it_starts(const Repetition *repetition) {
    for (int i = 0; i < repetition->count; i++) {
        const Value *start = repetition->starts[i], *end = repetition->ends[i];
        if (moves_on(repetition, i) && (!start->storage || !values_are_alike(start, end)))
            return false;
    }
    return true;
}

/* `steps` are as they were launched the first time, so many of the plan's ago. */
static void issue_again(Launcher *launcher, Recording *recording, const Launched *steps, int count,
                        int64_t ago) {
    int shift = launcher->step + 1 - recording->first_step;
    for (int i = 0; i < count; i++) {
        launcher->launched[++launcher->step] = steps[i];
        launcher->launched[launcher->step].steps_before += ago;
    }
    recording->first_step += shift;
    launcher->has_unseen_work = true;
    launcher->control_is_fresh = false;
    FOR_EACH (dispatch, recording->dispatches) {
        if (encoder_is_full(&launcher->encoder))
            encoder_submit(&launcher->encoder);
        ((LaunchHeader *)dispatch->uniform)->step += (uint32_t)shift;
        encoder_dispatch(&launcher->encoder, dispatch);
    }
}

void repeat_end(Launcher *launcher, Graph *graph) {
    Recording *recording = launcher->recording;
    const Repetition *repetition = graph->repetition;
    launcher->recording = NULL;
    if (!recording || !ends_as_it_starts(repetition))
        return;
    int count = launcher->step + 1 - recording->first_step;
    const Launched *steps = arena_copy(graph->arena, launcher->launched + recording->first_step,
                                       sizeof(Launched) * (size_t)count);
    int64_t period = launcher->next_number - recording->first_number;
    for (; graph->times < repetition->times; graph->times++) {
        launcher_begin_batch(launcher);
        launcher_begin_step(launcher, NULL);
        for (int i = 0; i < repetition->count; i++)
            if (moves_on(repetition, i))
                launch_copy(launcher, repetition->ends[i], repetition->starts[i]->storage);
        launcher_end_step(launcher);
        issue_again(launcher, recording, steps, count, graph->times * period);
        launcher->next_number += period;
    }
}
