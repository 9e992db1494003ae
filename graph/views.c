/* The views pass drops steps whose elements can be read where they lie. One frame of a film is part
 * of its argument, and an array of zeros is one row of them, over and over. */
#include "base/memory.h"
#include "graph/pass.h"

enum { FEWEST_ZEROS = 1 << 17, LONGEST_ZERO_ROW = 1 << 16 };

/* Whether nothing but machine code reads it, and nothing starts as it. */
static bool is_only_read(const Graph *graph, const Value *value) {
    for (int index = value->first_step + 1; index <= value->last_step; index++) {
        const Step *step = &graph->steps.items[index];
        if (step_slot(step, 0, value) < 0)
            continue;
        if (!step->binding || step->binding->reads_elements || step->binding->kernel->rewrite ||
            kernel_scatters(step->binding->kernel) || kernel_sweeps(step->binding->kernel))
            return false;
    }
    return true;
}

static bool view_zeros(const Optimiser *optimiser, Value *zeros) {
    int64_t row = zeros->extent[zeros->rank - 1];
    if (zeros->rank < 2 || row_is_short(row) || row > LONGEST_ZERO_ROW ||
        value_elements(zeros) < (optimiser->target.forced & LK_LAYOUT ? 1 : FEWEST_ZEROS) ||
        !is_only_read(optimiser->graph, zeros))
        return false;
    char *room = NEW_ARRAY(optimiser->graph->arena, char, row *type_size(zeros->type) + CACHE_LINE);
    zeros->host = room + -(uintptr_t)room % CACHE_LINE;
    return zeros->is_one_row = true;
}

static bool view_slice(const Step *step) {
    const char *whole = step->values[0]->host;
    if (whole)
        step->values[1]->host = whole + step->offset * type_size(step->values[1]->type);
    return whole;
}

/* One that the plan still holds could outlive the memory. */
static bool becomes_view(const Optimiser *optimiser, const Step *step) {
    Value *made = step->values[step->count - 1];
    if (made->holders || made->is_result || !made->rank)
        return false;
    return step->kind == STEP_SLICE ? view_slice(step)
                                    : step->kind == STEP_ZEROS && view_zeros(optimiser, made);
}

StepList find_views(Optimiser *optimiser) {
    StepList steps = optimiser->graph->steps, left = steps;
    bool begins_round = false;
    left.count = 0;
    FOR_EACH (step, steps) {
        begins_round |= step->begins_round;
        if (optimiser->target.shares_memory && step < steps.items + steps.count - 1 &&
            becomes_view(optimiser, step)) {
            step->values[step->count - 1]->first_step = -1;
            optimiser->graph->applied |= LK_LAYOUT;
            continue;
        }
        left.items[left.count] = *step;
        left.items[left.count++].begins_round = begins_round;
        begins_round = false;
    }
    return left;
}
