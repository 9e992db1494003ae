/* Turns a graph into tasks: cuts its groups into tiled pieces and single steps, and steers what
 * leads to a result into the caller's memory. */
#include "backends/cpu/pipeline.h"
#include "backends/cpu/rewrites.h"
#include "backends/cpu/tiles.h"
#include "base/numbers.h"

/* Steps that run together in one of the two kinds of tile, or else one step. */
typedef struct Section {
    const Graph *graph; /* whose steps have the roles that they do here */
    int first, end;
    const TiledPiece *tiled;
    const Pipeline *pipeline;
} Section;

typedef LIST(Section) SectionList;

static void schedule_step(Executor *executor, const Step *step, int index) {
    if (executor->interprets && step->binding && lacks_code(executor, step) &&
        interpret_step(executor, step, index))
        return;
    if (is_rewritten(executor, step))
        schedule_rewritten(executor, step, index);
    else if (step->kind == STEP_KERNEL)
        schedule_kernel(executor, step, index);
    else
        schedule_built_in(executor, step, index);
}

static void schedule_section(Executor *executor, const Section *section) {
    const Step *steps = section->graph->steps.items;
    bool has_tiles = section->tiled || section->pipeline;
    for (int index = section->first; index < section->end; index++)
        if (!has_tiles || steps[index].role == ROLE_BEFORE)
            schedule_step(executor, &steps[index], index);
    if (section->tiled)
        schedule_tiles(executor, section->tiled);
    if (section->pipeline)
        schedule_pipeline(executor, section->pipeline);
    for (int index = section->first; index < section->end; index++) {
        if (has_tiles && steps[index].role == ROLE_AFTER)
            schedule_step(executor, &steps[index], index);
        release_dead(executor, &steps[index], index);
    }
}

static SectionList find_sections(Executor *executor) {
    const Graph *graph = executor->graph, *loose = NULL;
    Group *group = graph->groups.items;
    SectionList sections = {0};
    executor->slice_reads = (KnownReads){0};
    for (int first = 0; first < graph->steps.count;
         first = sections.items[sections.count - 1].end) {
        Section section = {graph, first, .end = first + 1};
        while (group->end <= first)
            group++;
        if (section.end < graph->steps.count && !executor->interprets &&
            may_start_pipeline(executor, &graph->steps.items[first])) {
            loose = loose ? loose : with_loose_groups(graph, is_forced(executor, LK_TIME_TILING));
            section.pipeline = choose_pipeline(executor, loose, group, first);
        }
        section.tiled =
            section.pipeline || executor->interprets ? NULL : choose_piece(executor, group, first);
        section.graph = section.pipeline ? loose : graph;
        section.end = section.pipeline ? section.pipeline->end
                      : section.tiled  ? section.tiled->front->piece.end
                                       : section.end;
        PUSH(&executor->arena, sections, section);
        for (; group->end < section.end; group++)
            group->is_joined = true;
    }
    return sections;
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

static void steer_piece(Executor *executor, const TiledPiece *tiled) {
    const Piece *piece = &tiled->front->piece;
    FOR_EACH (output, piece->grids) {
        bool waits = output->outlives && has_wish(output->value);
        int replaced =
            waits ? grid_to_replace(executor, tiled, (int)(output - piece->grids.items)) : -1;
        for (int i = (int)most(replaced, 0); waits && i < piece->grids.count; i++) {
            const Grid *input = &piece->grids.items[i];
            waits =
                input->maker >= 0 || !could_alternate(output->value, input->value, piece->end - 1);
            if (!waits)
                pass_on_wish(executor, output->value, input->value, i == replaced);
        }
    }
}

static void steer_pipeline(Executor *executor, const Pipeline *pipeline) {
    const Skew *skew = pipeline->skew;
    for (int index = pipeline->end - 1, member = pipeline->members; index >= skew->first; index--) {
        const Step *step = &skew->graph->steps.items[index];
        Value *const *replaces =
            step->role == ROLE_MEMBER ? skew->members.items[--member].replaces : NULL;
        for (int slot = step->input_count; slot < step->count; slot++) {
            Value *replaced = replaces                   ? replaces[slot]
                              : step->role == ROLE_PATCH ? step->values[patched_slot(step)]
                                                         : NULL;
            if (replaced && has_wish(step->values[slot]))
                pass_on_wish(executor, step->values[slot], replaced, true);
        }
    }
}

/* In the last batch each result wishes for its output. Going back from there, the values that lead
 * to it take turns at that memory, so that the last turn falls right and nothing is copied. */
static void steer_results(Executor *executor, SectionList sections) {
    const Step *steps = executor->graph->steps.items;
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
    for (int i = sections.count - 1; i >= 0 && (has_outputs || i == sections.count - 1); i--) {
        const Section *section = &sections.items[i];
        if (section->pipeline)
            steer_pipeline(executor, section->pipeline);
        else if (section->tiled)
            steer_piece(executor, section->tiled);
        else
            steer_step(executor, &steps[section->first], section->first);
    }
}

static double overlap_of(const TiledPiece *tiled) {
    const Piece *piece = &tiled->front->piece;
    double overlap = 1;
    for (int axis = 0; axis < piece->rank; axis++)
        if (tiled->tiling.cuts[axis] > 1)
            overlap *= 1 + (double)(piece->halo.low[axis] + piece->halo.high[axis]) / 2 /
                               (double)tiled->tiling.size[axis];
    return overlap;
}

static void describe_section(Executor *executor, const Section *section) {
    for (int index = section->first; index < section->end; index++) {
        const Step *step = &section->graph->steps.items[index];
        StepSchedule *schedule = &executor->schedules[index];
        *schedule = (StepSchedule){section->first,
                                   section->end,
                                   1,
                                   executor->processor.threads,
                                   is_rewritten(executor, step),
                                   1,
                                   .owners = 1};
        if (section->tiled)
            schedule->overlap = overlap_of(section->tiled);
        if (section->tiled || section->pipeline)
            schedule->threads =
                section->tiled ? section->tiled->tiling.shares : section->pipeline->shares;
        else if (step->binding && !schedule->is_rewritten)
            describe_kernel(executor, step, schedule);
    }
}

static void schedule_graph(Executor *executor) {
    SectionList sections = find_sections(executor);
    if (executor->describes) {
        executor->schedules =
            NEW_ARRAY(executor->graph->arena, StepSchedule, executor->graph->steps.count + 1);
        FOR_EACH (section, sections)
            describe_section(executor, section);
    }
    steer_results(executor, sections);
    FOR_EACH (section, sections)
        schedule_section(executor, section);
}

/* Runs the tasks again for each further time, with the ends of one as the starts of the next. */
static void run_repeated(Executor *executor, Graph *graph) {
    const Repetition *repetition = graph->repetition;
    Notes *notes = &executor->notes;
    int64_t noted[MOST_NOTES] = {0};
    for (int i = 0; i < notes->count; i++)
        noted[i] = notes->notes[i].steps;
    schedule_graph(executor);
    graph->times = executor->can_repeat ? repetition->times : 1;
    for (int i = 0; graph->times > 1 && i < repetition->count; i++) {
        const Value *start = repetition->starts[i], *end = repetition->ends[i];
        if (start != end)
            schedule_copy(executor, &graph->steps.items[graph->steps.count - 1], whole_of(start),
                          whole_of(end), value_elements(end), end->type);
    }
    repeat_tasks(executor, graph->times);
    for (int i = 0; i < notes->count; i++)
        notes->notes[i].steps += (notes->notes[i].steps - noted[i]) * (graph->times - 1);
}

void run_graph(Backend *backend, Graph *graph) {
    Executor *executor = (Executor *)backend;
    executor->graph = graph;
    executor->math = graph->math;
    executor->graphs_run++;
    executor->points = (KnownPoints){.arena = graph->arena};
    executor->interprets = !obtain_code(executor);
    if (executor->has_loans)
        prepare_loans(executor);
    executor->can_repeat = graph->repetition != NULL;
    if (graph->repetition) {
        run_repeated(executor, graph);
    } else {
        graph->times = 1;
        schedule_graph(executor);
        flush_tasks(executor);
    }
    end_batch(executor);
}
