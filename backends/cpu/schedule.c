/* Turns a graph into tasks: cuts its groups into tiled pieces and single steps, and steers what
 * leads to a result into the caller's memory. */
#include "backends/cpu/rewrites.h"
#include "backends/cpu/tiles.h"
#include "base/numbers.h"

static void schedule_step(Executor *executor, const Step *step, int index) {
    if (is_rewritten(executor, step))
        schedule_rewritten(executor, step, index);
    else if (step->kind == STEP_KERNEL)
        schedule_kernel(executor, step, index);
    else
        schedule_built_in(executor, step, index);
}

static void schedule_piece(Executor *executor, const TiledPiece *tiled) {
    const Piece *piece = &tiled->front->piece;
    const Step *steps = piece->graph->steps.items;
    for (int index = piece->first; index < piece->end; index++)
        if (steps[index].role == ROLE_BEFORE)
            schedule_step(executor, &steps[index], index);
    schedule_tiles(executor, tiled);
    for (int index = piece->first; index < piece->end; index++) {
        if (steps[index].role == ROLE_AFTER)
            schedule_step(executor, &steps[index], index);
        release_dead(executor, &steps[index], index);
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
           values_are_alike(output, input);
}

static void steer_step(Executor *executor, const Step *step, int index) {
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Value *output = step->values[slot];
        if (!has_wish(output))
            continue;
        int replaced = input_to_take(executor, step, index, slot);
        int input = (int)most(replaced, 0);
        while (input < step->input_count && !could_alternate(output, step->values[input], index))
            input++;
        if (input < step->input_count)
            pass_on_wish(executor, output, step->values[input], input == replaced);
    }
}

static void steer_piece(Executor *executor, const Piece *piece) {
    FOR_EACH (output, piece->grids) {
        bool waits = output->outlives && has_wish(output->value);
        for (int i = 0; waits && i < piece->grids.count; i++) {
            const Grid *input = &piece->grids.items[i];
            waits =
                input->maker >= 0 || !could_alternate(output->value, input->value, piece->end - 1);
            if (!waits)
                pass_on_wish(executor, output->value, input->value, false);
        }
    }
}

/* In the last batch each result wishes for its output. Going back from there, the values that lead
 * to it take turns at that memory, so that the last turn falls right and nothing is copied. */
static void steer_results(Executor *executor, const TiledPiece **pieces) {
    const Step *steps = executor->graph->steps.items;
    int count = executor->graph->steps.count;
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
         index = (pieces[index] ? pieces[index]->front->piece.first : index) - 1) {
        if (pieces[index])
            steer_piece(executor, &pieces[index]->front->piece);
        else
            steer_step(executor, &steps[index], index);
    }
}

static void schedule_graph(Executor *executor) {
    const Graph *graph = executor->graph;
    const TiledPiece **pieces =
        NEW_ARRAY(&executor->arena, const TiledPiece *, graph->steps.count); /* by step */
    FOR_EACH (group, graph->groups) {
        for (int index = group->first; index < group->end; index++) {
            const TiledPiece *tiled = pieces[index] ? NULL : choose_piece(executor, group, index);
            for (int taken = index; tiled && taken < tiled->front->piece.end; taken++)
                pieces[taken] = tiled;
        }
    }
    steer_results(executor, pieces);
    for (int index = 0; index < graph->steps.count;
         index = pieces[index] ? pieces[index]->front->piece.end : index + 1) {
        if (pieces[index]) {
            schedule_piece(executor, pieces[index]);
            continue;
        }
        schedule_step(executor, &graph->steps.items[index], index);
        release_dead(executor, &graph->steps.items[index], index);
    }
}

void run_graph(Backend *backend, Graph *graph) {
    Executor *executor = (Executor *)backend;
    const Repetition *repetition = graph->repetition;
    int64_t noted[MOST_NOTES];
    for (int i = 0; repetition && i < MOST_NOTES; i++)
        noted[i] = i < executor->notes.count ? executor->notes.notes[i].steps : 0;
    executor->graph = graph;
    executor->math = graph->math;
    executor->can_repeat = repetition != NULL;
    schedule_graph(executor);
    graph->times = repetition && executor->can_repeat ? repetition->times : 1;
    for (int i = 0; graph->times > 1 && i < repetition->count; i++) {
        const Value *start = repetition->starts[i], *end = repetition->ends[i];
        if (start != end)
            schedule_copy(executor, &graph->steps.items[graph->steps.count - 1], whole_of(start),
                          whole_of(end), value_elements(end), end->type);
    }
    repeat_tasks(executor, graph->times);
    end_batch(executor);
    for (int i = 0; graph->times > 1 && i < executor->notes.count; i++)
        executor->notes.notes[i].steps +=
            (executor->notes.notes[i].steps - noted[i]) * (graph->times - 1);
}
