/* The specialise pass makes constants of small extents, and of small literal arguments that indices
 * follow from. In a loop it does the same for what sets a stencil's width: a short table's length,
 * and a very small argument that stays the same. Large extents and all other scalars stay free, so
 * a new size compiles nothing. */
#include <stdlib.h>
#include <string.h>

#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

/* The facts are a value for each scalar, and then for each axis of each input. */
enum { FREE_FACT = -128, PLACE_FACT, SCALAR_FACTS = 32 };
enum { WIDEST_RADIUS = 8, FEWEST_TIMES = 8 };
enum { SMALL = 72 }; /* so that a grid of 64 and its form with ghost cells are treated alike */

static int extent_fact(const Function *kernel, int slot, int axis) {
    for (int before = 0; before < slot; before++)
        axis += kernel->arrays.items[before]->rank;
    return SCALAR_FACTS + axis;
}

static Node *make_constant(void *context, Builder *builder, const Node *old, Node *model) {
    const Derivation *derivation = context;
    int fact = MOST_FACTS;
    if (old->op == OP_ARGUMENT && old->number < SCALAR_FACTS)
        fact = old->number;
    else if (old->op == OP_EXTENT && old->array->kind == ARRAY_PARAMETER)
        fact = extent_fact(derivation->kernels[0], old->array->slot, old->number);
    return fact < MOST_FACTS && derivation->facts[fact] > PLACE_FACT
               ? build_number(builder, model->type, derivation->facts[fact])
               : NULL;
}

static Function *specialise(Arena *arena, Arena *scratch, const Derivation *derivation) {
    Function *kernel = rebuild(scratch, derivation->kernels[0], make_constant, (void *)derivation);
    for (int i = 0; i < kernel->scalar_count && i < SCALAR_FACTS; i++)
        if (derivation->facts[i] == PLACE_FACT)
            scalar_parameter(kernel, i)->magnitude = A_PLACE;
    return prepare_derived(arena, scratch, kernel);
}

/* Of a scalar that is the same in every round. */
static signed char steady_fact(const Binding *binding, int scalar) {
    const Function *kernel = binding->kernel;
    int64_t value = binding->scalars[scalar].whole;
    bool indexes = kernel->indexing_scalars >> scalar & 1;
    if (!indexes && !(kernel->bounding_scalars >> scalar & 1))
        return FREE_FACT;
    if (llabs(value) <= WIDEST_RADIUS)
        return (signed char)value;
    bool is_size = false;
    for (int axis = 0; axis < kernel->rank; axis++)
        is_size |= llabs(value - binding->domain.high[axis]) <= WIDEST_RADIUS;
    return indexes || is_size ? FREE_FACT : PLACE_FACT;
}

/* The length of a list of things is as likely to change as a large extent. */
static bool is_small(const Function *kernel, const Slot *input, int axis, bool takes_widths) {
    const Node *extent = input->array->extent[axis];
    int64_t length = input->extent[axis];
    return extent->op == OP_EXTENT && extent->array == input->array && extent->number == axis &&
           length > 0 &&
           (input->array->rank > 1 ? length <= SMALL
                                   : takes_widths && length <= 2 * WIDEST_RADIUS + 1 &&
                                         kernel->rank > 1 && count_operations(kernel, OP_FOR));
}

/* Returns whether there are any. */
static bool find_facts(const Step *step, bool takes_widths, signed char *facts) {
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    memset(facts, FREE_FACT, MOST_FACTS);
    for (int i = 0; i < kernel->scalar_count && i < SCALAR_FACTS; i++) {
        int64_t value = binding->scalars[i].whole;
        const Node *row = kernel->domain[kernel->rank - 1];
        bool is_row = kernel->rank > 1 && row->op == OP_ARGUMENT && row->number == i;
        if (((step->literals & kernel->indexing_scalars) >> i & 1 || (is_row && !binding->late)) &&
            value >= -SMALL && value <= SMALL)
            facts[i] = (signed char)value;
        else if (takes_widths && step->steady >> i & 1)
            facts[i] = steady_fact(binding, i);
    }
    for (int slot = 0; slot < step->input_count && extent_fact(kernel, slot + 1, 0) <= MOST_FACTS;
         slot++) {
        const Slot *input = &binding->slots[slot];
        for (int axis = 0; axis < input->array->rank; axis++)
            if (is_small(kernel, input, axis, takes_widths))
                facts[extent_fact(kernel, slot, axis)] = (signed char)input->extent[axis];
    }
    bool found = false;
    for (int i = 0; i < MOST_FACTS; i++)
        found |= facts[i] != FREE_FACT;
    return found;
}

const Binding *specialised_binding(Optimiser *optimiser, const Step *step) {
    Derivation derivation = {{step->binding->kernel}, .pass = LK_SPECIALISE};
    /* An export cannot have a kernel for every width. */
    bool takes_widths = step->times >= FEWEST_TIMES && !optimiser->kernels->admits;
    const Binding *binding =
        optimiser->target.allowed & LK_SPECIALISE &&
                find_facts(step, takes_widths, derivation.facts)
            ? bind_derived(optimiser, &derivation, specialise, step->binding, NULL, step->values)
            : NULL;
    return binding ? binding : step->binding;
}

void specialise_step(Optimiser *optimiser, Step *step) {
    const Binding *old = step->binding;
    if (pass_applies(optimiser, LK_SPECIALISE, step))
        step->binding = specialised_binding(optimiser, step);
    optimiser->graph->applied |= step->binding != old ? LK_SPECIALISE : 0;
}

StepList specialise_steps(Optimiser *optimiser) {
    FOR_EACH (step, optimiser->graph->steps)
        specialise_step(optimiser, step);
    return optimiser->graph->steps;
}
