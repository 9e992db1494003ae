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

/* An export cannot have a kernel for every table. A run of one short step may be launched again on
 * other elements, with no walk. */
bool may_read_arguments(const Optimiser *optimiser, const Step *step) {
    return !optimiser->kernels->admits && optimiser->target.has_whole_arrays &&
           !optimiser->target.is_turned && pass_applies(optimiser, LK_SPECIALISE, step) &&
           (optimiser->graph->sources.count > 1 || repays_new_kernel(step));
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
                           const Scalar *more, uint64_t more_late, Value *const *inputs) {
    static const atomic_int never_stops;
    Scalar *scalars = NEW_ARRAY(graph->arena, Scalar, kernel->scalar_count);
    int own = first ? first->kernel->scalar_count : 0;
    for (int i = 0; i < kernel->scalar_count; i++)
        scalars[i] = i < own ? first->scalars[i] : more[i - own];
    Launch launch = {.scalars = scalars, .stop = &never_stops};
    Interpreter setup = interpreter_new(graph->arena, kernel, &launch);
    setup.context = (void *)inputs;
    setup.extents_of = input_extents;
    interpret_block(&setup, &kernel->setup);
    Binding *binding = binding_new(&graph->known->arena, kernel, scalars, setup.values);
    binding->late = (first ? first->late : 0) | (more_late ? more_late << own : 0);
    return binding;
}

static const Binding *remember(KnownBindings *known, const Memo *memo) {
    PUSH(&known->arena, known->derived, arena_copy(&known->arena, memo, sizeof *memo));
    known->count++;
    return memo->result;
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
    const Binding *result =
        kernel ? bind(optimiser->graph, kernel, first, second ? second->scalars : NULL,
                      second ? second->late : 0, inputs)
               : NULL;
    return remember(known, &(Memo){first, second, result, *derivation});
}

const Binding *bind_with_more(Optimiser *optimiser, const Function *kernel, const Binding *first,
                              const Scalar *more, Value *const *inputs) {
    KnownBindings *known = optimiser->graph->known;
    int own = first->kernel->scalar_count;
    for (int i = known->derived.count; i > most(known->derived.count - REMEMBERED, 0); i--) {
        const Memo *memo = known->derived.items[i - 1];
        bool is_same = memo->first == first && memo->result && memo->result->kernel == kernel;
        for (int scalar = own; is_same && scalar < kernel->scalar_count; scalar++)
            is_same = memo->result->scalars[scalar].whole == more[scalar - own].whole;
        if (is_same)
            return memo->result;
    }
    return remember(
        known, &(Memo){first, .result = bind(optimiser->graph, kernel, first, more, 0, inputs)});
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
