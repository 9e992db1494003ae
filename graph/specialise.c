/* The specialise pass makes constants of small extents, and of small literal arguments that indices
 * follow from. Large extents and all other scalars stay free, so a new size compiles nothing. */
#include <string.h>

#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

/* The facts are a value for each scalar, and then for each axis of each input. */
enum { FREE_FACT = -128, SCALAR_FACTS = 32 };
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
    return fact < MOST_FACTS && derivation->facts[fact] != FREE_FACT
               ? build_number(builder, model->type, derivation->facts[fact])
               : NULL;
}

static Function *specialise(Arena *arena, Arena *scratch, const Derivation *derivation) {
    return prepare_derived(
        arena, scratch,
        rebuild(scratch, derivation->kernels[0], make_constant, (void *)derivation));
}

/* Returns whether there are any. */
static bool find_facts(const Step *step, signed char *facts) {
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    bool found = false;
    memset(facts, FREE_FACT, MOST_FACTS);
    for (int i = 0; i < kernel->scalar_count && i < SCALAR_FACTS; i++) {
        int64_t value = binding->scalars[i].whole;
        const Node *row = kernel->domain[kernel->rank - 1];
        bool is_row = kernel->rank > 1 && row->op == OP_ARGUMENT && row->number == i;
        if (((step->literals & kernel->indexing_scalars) >> i & 1 || (is_row && !binding->late)) &&
            value >= -SMALL && value <= SMALL) {
            facts[i] = (signed char)value;
            found = true;
        }
    }
    for (int slot = 0; slot < step->input_count && extent_fact(kernel, slot + 1, 0) <= MOST_FACTS;
         slot++) {
        const Slot *input = &binding->slots[slot];
        for (int axis = 0; axis < input->array->rank; axis++) {
            const Node *extent = input->array->extent[axis];
            /* The length of a list of things is as likely to change as a large extent. */
            if (extent->op == OP_EXTENT && extent->array == input->array &&
                extent->number == axis && input->array->rank > 1 && input->extent[axis] > 0 &&
                input->extent[axis] <= SMALL) {
                facts[extent_fact(kernel, slot, axis)] = (signed char)input->extent[axis];
                found = true;
            }
        }
    }
    return found;
}

void specialise_step(Optimiser *optimiser, Step *step) {
    if (!pass_applies(optimiser, LK_SPECIALISE, step))
        return;
    Derivation derivation = {{step->binding->kernel}, .pass = LK_SPECIALISE};
    const Binding *binding =
        find_facts(step, derivation.facts)
            ? bind_derived(optimiser, &derivation, specialise, step->binding, NULL, step->values)
            : NULL;
    if (binding) {
        step->binding = binding;
        optimiser->graph->applied |= LK_SPECIALISE;
    }
}

StepList specialise_steps(Optimiser *optimiser) {
    FOR_EACH (step, optimiser->graph->steps)
        specialise_step(optimiser, step);
    return optimiser->graph->steps;
}
