/* The slices pass takes apart an array that a plan uses only slice by slice, as it does time levels
 * in `u[(t + 1) % 3] = step(u[t % 3])`. A slice that was set is read from what it was set to, and
 * is not stored at all if it is set again first. The kernels then follow each other with no copies.
 */
#include "graph/pass.h"

enum { FURTHEST_STORE = 16 }; /* so many slices at most are kept beside their array */

typedef struct Slicer {
    Arena *arena;
    StepList steps;
    Value **instead; /* by step: what takes the place of its output, if it is dropped */
} Slicer;

/* Of the elements that a step reads or sets. */
static int64_t slice_length(const Step *step) {
    return step->kind == STEP_ELEMENT ? 1 : value_elements(step->values[1]);
}

static bool are_apart(const Step *a, const Step *b) {
    return a->offset + slice_length(a) <= b->offset || b->offset + slice_length(b) <= a->offset;
}

static bool are_one_slice(const Step *a, const Step *b) {
    return a->offset == b->offset && a->values[1]->rank == b->values[1]->rank && a->values[1]->rank;
}

static bool is_store(const Step *step) {
    return step->kind == STEP_SET_SLICE || step->kind == STEP_UPDATE;
}

static bool is_held(const Value *value) {
    return value->holders || value->is_result;
}

static void replace_inputs(const Slicer *self, Step *step) {
    for (int slot = 0; slot < step->input_count; slot++) {
        int maker = step->values[slot]->first_step;
        if (maker < 0 || !self->instead[maker])
            continue;
        step->values = (Value **)arena_copy(self->arena, (const void *)step->values,
                                            sizeof(Value *) * (size_t)step->count);
        step->values[slot] = self->instead[maker];
    }
}

/* What a slice was last set to, or null. */
static Value *stored_part(const Slicer *self, const Step *read) {
    const Value *whole = read->values[0];
    for (int back = 0; back < FURTHEST_STORE && whole->first_step >= 0; back++) {
        const Step *store = &self->steps.items[whole->first_step];
        if (!is_store(store) || !are_apart(store, read))
            return is_store(store) && are_one_slice(store, read) ? store->values[1] : NULL;
        whole = store->values[0];
    }
    return NULL;
}

/* The one store into an array, if nothing else could see what `earlier` has set there. */
static const Step *next_store(const Slicer *self, const Value *whole, const Step *earlier) {
    const Step *next = NULL;
    for (int index = whole->first_step + 1; index <= whole->last_step; index++) {
        const Step *step = &self->steps.items[index];
        if (self->instead[index] || step_slot(step, 0, whole) < 0)
            continue;
        bool reads = step->kind == STEP_SLICE || step->kind == STEP_ELEMENT;
        if (reads ? !are_apart(step, earlier)
                  : next || !is_store(step) || step_slot(step, 1, whole) >= 0)
            return NULL;
        next = reads ? next : step;
    }
    return is_held(whole) ? NULL : next;
}

static bool is_set_again(const Slicer *self, const Step *store) {
    const Step *later = store;
    for (int on = 0; on < FURTHEST_STORE; on++) {
        later = next_store(self, later->values[later->count - 1], store);
        if (!later || !are_apart(later, store))
            return later && are_one_slice(later, store);
    }
    return false;
}

StepList forward_slices(Optimiser *optimiser) {
    Graph *graph = optimiser->graph;
    Slicer self = {graph->arena, graph->steps,
                   NEW_ARRAY(graph->arena, Value *, graph->steps.count)};
    bool has_any = false;
    FOR_EACH (step, self.steps) {
        replace_inputs(&self, step);
        if (step->kind == STEP_SLICE && !is_held(step->values[1]))
            has_any |= (self.instead[step - self.steps.items] = stored_part(&self, step)) != NULL;
    }
    if (!has_any)
        return self.steps;
    FOR_EACH (step, self.steps) {
        replace_inputs(&self, step);
        if (step->kind == STEP_SET_SLICE && is_set_again(&self, step))
            self.instead[step - self.steps.items] = step->values[0];
    }
    graph->applied |= LK_LAYOUT;
    return without_unread_copies(graph);
}
