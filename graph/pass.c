#include "graph/pass.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/cost.h"
#include "ir/interpret.h"
#include "ir/sink.h"

enum { REMEMBERED = 128 }; /* bindings */

bool pass_applies(const Optimiser *optimiser, lk_optimisation pass, const Step *step) {
    const Binding *binding = step->binding;
    return optimiser->target.allowed & pass && binding && binding->cells &&
           !binding->reads_elements && !binding->kernel->rewrite &&
           !kernel_sweeps(binding->kernel) &&
           (optimiser->target.forced & pass || repays_new_kernel(step));
}

bool can_hold_partials(const Optimiser *optimiser, const Step *step) {
    for (int slot = step->input_count; optimiser->target.keeps_types && slot < step->count;
         slot++) {
        const Array *array = step->binding->slots[slot].array;
        if (array->kind == ARRAY_COLLECTOR && array->rank && partial_type(array) != array->type)
            return false;
    }
    return true;
}

/* ---- Bindings, which the rounds of a loop share as they share the plan's own ---- */

typedef struct Memo {
    const Binding *first, *second, *result;
    Derivation derivation;
} Memo;

static const int64_t *input_extents(Interpreter *interpreter, const Array *array) {
    return ((Value *const *)interpreter->context)[array->slot]->extent;
}

static const Binding *bind(const Graph *graph, const Function *kernel, const Binding *first,
                           const Binding *second, Value *const *inputs) {
    static const atomic_int never_stops;
    Scalar *scalars = NEW_ARRAY(graph->arena, Scalar, kernel->scalar_count);
    int own = first ? first->kernel->scalar_count : 0;
    for (int i = 0; i < kernel->scalar_count; i++)
        scalars[i] = i < own ? first->scalars[i] : second->scalars[i - own];
    Launch launch = {.scalars = scalars, .stop = &never_stops};
    Interpreter setup = interpreter_new(graph->arena, kernel, &launch);
    setup.context = (void *)inputs;
    setup.extents_of = input_extents;
    interpret_block(&setup, &kernel->setup);
    Binding *binding = binding_new(&graph->known->arena, kernel, scalars, setup.values);
    binding->late = (first ? first->late : 0) | (second && second->late ? second->late << own : 0);
    return binding;
}

const Binding *bind_derived(Optimiser *optimiser, const Derivation *derivation, Deriver *derive,
                            const Binding *first, const Binding *second, Value *const *inputs) {
    KnownBindings *known = optimiser->graph->known;
    for (int i = known->derived.count; i > most(known->derived.count - REMEMBERED, 0); i--) {
        const Memo *memo = known->derived.items[i - 1];
        if (first && memo->first == first && memo->second == second &&
            memcmp(&memo->derivation, derivation, sizeof *derivation) == 0)
            return memo->result;
    }
    const Function *kernel =
        derived_kernel(optimiser->kernels, known->arena.error, derivation, derive);
    Memo *memo = NEW(&known->arena, Memo);
    *memo =
        (Memo){first, second, kernel ? bind(optimiser->graph, kernel, first, second, inputs) : NULL,
               *derivation};
    PUSH(&known->arena, known->derived, memo);
    known->count++;
    return memo->result;
}

/* ---- Steps that a pass has left with nothing to do ---- */

StepList without_unread_copies(Graph *graph) {
    Arena *arena = graph->arena;
    StepList steps = graph->steps;
    bool *is_read = NEW_ARRAY(arena, bool, steps.count);
    for (int index = steps.count - 1; index >= 0; index--) {
        const Step *step = &steps.items[index];
        const Value *made = step->values[step->count - 1];
        is_read[index] |= made->holders || made->is_result ||
                          (step->kind != STEP_SLICE && step->kind != STEP_SET_SLICE &&
                           step->kind != STEP_ZEROS) ||
                          index == steps.count - 1;
        for (int slot = 0; is_read[index] && slot < step->input_count; slot++)
            if (step->values[slot]->first_step >= 0)
                is_read[step->values[slot]->first_step] = true;
    }
    StepList left = {0};
    bool begins_round = false;
    for (int index = 0; index < steps.count; index++) {
        begins_round = steps.items[index].begins_round |= begins_round;
        if (!is_read[index])
            continue;
        PUSH(arena, left, steps.items[index]);
        begins_round = false;
    }
    graph->applied |= left.count < steps.count ? LK_LAYOUT : 0;
    link_steps(left);
    return left;
}
