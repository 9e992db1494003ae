/* The views pass drops the copy that a slice of an argument would be, such as one frame of a film.
 * Its readers find it where it lies. */
#include "graph/pass.h"

/* One that the plan still holds could outlive the argument's memory. */
static bool can_be_view(const Step *step) {
    return step->kind == STEP_SLICE && step->values[0]->host && !step->values[1]->holders &&
           !step->values[1]->is_result && step->values[1]->rank;
}

StepList view_slices(Optimiser *optimiser) {
    StepList steps = optimiser->graph->steps, left = steps;
    bool begins_round = false;
    left.count = 0;
    FOR_EACH (step, steps) {
        begins_round |= step->begins_round;
        if (optimiser->target.shares_memory && can_be_view(step) &&
            step < steps.items + steps.count - 1) {
            Value *slice = step->values[1];
            slice->host =
                (const char *)step->values[0]->host + step->offset * type_size(slice->type);
            slice->first_step = -1;
            optimiser->graph->applied |= LK_LAYOUT;
            continue;
        }
        left.items[left.count] = *step;
        left.items[left.count++].begins_round = begins_round;
        begins_round = false;
    }
    return left;
}
