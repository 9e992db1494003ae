/* The settings pass is for constants that come packed in a short array, as `p[0]` and `p[1]`. Each
 * that a kernel reads becomes a scalar, so that what follows from it is worked out once for each
 * call, and new values need no new code. */
#include "base/numbers.h"
#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

static const uint64_t PASS = LK_SPECIALISE | UINT64_C(3) << 32;

enum { SLOT, EXTENTS }; /* the facts */
enum { MOST_ELEMENTS = 64, MOST_SCALARS = 24 /* in all, which leaves room for merging */ };

typedef struct Unpacking {
    const Array *array;
    const signed char *extents;
    Node *scalars[MOST_ELEMENTS]; /* by element */
} Unpacking;

static Node *unpack(void *context, Builder *builder, const Node *old, Node *model) {
    Unpacking *self = context;
    if (old->op != OP_LOAD || old->array != self->array)
        return NULL;
    int element = 0;
    for (int axis = 0; axis < self->array->rank; axis++) {
        const Node *index = model->arguments[axis];
        if (index->op != OP_CONSTANT || index->constant.whole < 0 ||
            index->constant.whole >= self->extents[axis])
            return NULL;
        element = element * self->extents[axis] + (int)index->constant.whole;
    }
    if (!self->scalars[element]) {
        int number = builder->function->scalar_count;
        build_parameter(builder, self->array->name, old->type, 0)->element = element;
        self->scalars[element] = build(builder, (Node){OP_ARGUMENT, old->type, .number = number});
    }
    return self->scalars[element];
}

static Function *with_settings(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    Unpacking unpacking = {old->arrays.items[derivation->facts[SLOT]],
                           .extents = &derivation->facts[EXTENTS]};
    Function *kernel = rebuild(scratch, old, unpack, &unpacking);
    return kernel->scalar_count > old->scalar_count && kernel->scalar_count <= MOST_SCALARS
               ? prepare_derived(arena, scratch, kernel)
               : NULL;
}

static void unpack_input(Optimiser *optimiser, Step *step, int slot) {
    const Value *value = step->values[slot];
    const Function *old = step->binding->kernel;
    if (!value->host || value->type == LK_F16 || value_elements(value) == 0 ||
        value_elements(value) > MOST_ELEMENTS || old->scalar_count >= MOST_SCALARS)
        return;
    Derivation derivation = {{old}, PASS, {(signed char)slot}};
    for (int axis = 0; axis < value->rank; axis++)
        derivation.facts[EXTENTS + axis] = (signed char)value->extent[axis];
    const Function *kernel = derived_kernel(optimiser->kernels, optimiser->graph->arena->error,
                                            &derivation, with_settings);
    if (!kernel)
        return;
    Scalar added[MOST_SCALARS];
    for (int i = old->scalar_count; i < kernel->scalar_count; i++) {
        ptrdiff_t element = scalar_parameter(kernel, i)->element;
        added[i - old->scalar_count] =
            scalar_load(value->type, (const char *)value->host + element * type_size(value->type));
        step->steady |= (uint64_t)(value->type == LK_I32) << i;
    }
    step->binding = bind_with_more(optimiser, kernel, step->binding, added, step->values);
    optimiser->graph->applied |= LK_SPECIALISE;
}

StepList unpack_settings(Optimiser *optimiser) {
    FOR_EACH (step, optimiser->graph->steps)
        for (int slot = 0; slot < least(step->input_count, INT8_MAX); slot++)
            if (may_read_arguments(optimiser, step))
                unpack_input(optimiser, step, slot);
    return optimiser->graph->steps;
}
