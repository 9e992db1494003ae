#include "plan/bind.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/shapes.h"
#include "ir/idioms/rewrite.h"
#include "plan/unknown.h"

typedef struct Binder {
    Batch *batch;
    const KernelCall *call;
    bool reads_elements;
} Binder;

static const int64_t *input_extents(Interpreter *interpreter, const Array *array) {
    return ((Binder *)interpreter->context)->call->inputs[array->slot]->extent;
}

static Scalar read_input(Interpreter *interpreter, const Node *load, const int64_t *index) {
    Binder *binder = interpreter->context;
    binder->reads_elements = true;
    return batch_read_element(binder->batch, binder->call->inputs[load->array->slot], index);
}

/* A preview makes the checks whose outcome it knows, unless the call may not happen. */
static bool preview_setup(Interpreter *interpreter, const Node *node) {
    if (node->op != OP_ASSERT)
        return skip_unknown(interpreter, node);
    return ((Binder *)interpreter->context)->call->is_unchecked ||
           is_unknown(interpreter, node->arguments[0]);
}

/* The values of a setup block, by id. */
static const Scalar *set_up(Binder *binder, const Function *function) {
    const Execution *execution = binder->batch->execution;
    Launch launch = {.scalars = binder->call->scalars, .stop = execution->stop};
    Interpreter setup = interpreter_new(&binder->batch->scratch, function, &launch);
    setup.context = binder;
    setup.extents_of = input_extents;
    setup.read = read_input;
    setup.intercept = execution->previewer ? preview_setup : NULL;
    interpret_block(&setup, &function->setup);
    return setup.values;
}

static int64_t fact_of(const void *values, const Node *value) {
    return ((const Scalar *)values)[value->id].whole;
}

static void check_shapes(const Binder *binder, const Function *kernel, const Scalar *values) {
    const KernelCall *call = binder->call;
    Arena *scratch = &binder->batch->scratch;
    if (call->is_unchecked)
        return;
    const int64_t **shapes = NEW_ARRAY(scratch, const int64_t *, kernel->input_count);
    for (int i = 0; i < kernel->input_count; i++)
        shapes[i] = call->inputs[i]->extent;
    Facts facts = {fact_of, values, call->caller, call->node};
    check_arguments(scratch, kernel, shapes, facts, call->node->place);
    check_results(scratch, kernel, facts, call->node->place);
}

/* Makes a kernel's checks, and returns its form for these shapes. That may lack the arithmetic that
 * a check would find at fault. */
static const Function *fit_to_shapes(Binder *binder, const Function *kernel) {
    const Execution *execution = binder->batch->execution;
    const Lowering *lowering = as_written(kernel)->lowering;
    const Scalar *values = set_up(binder, as_written(kernel));
    if (!lowering || !(execution->backend->takes & (TAKES_SIMPLIFIED | TAKES_VARIANTS)))
        return kernel;
    check_shapes(binder, as_written(kernel), values);
    if (lowering->thin && values[lowering->is_thin->id].whole == true)
        return fit_to_shapes(binder, lowering->thin);
    return lowering->keys.count ? kernel_for_shapes(binder->batch->arena.error, kernel, values)
                                : kernel;
}

/* A rewrite gains more than a variant that has none. */
static const Function *choose_form(Binder *binder, const Function *kernel, bool has_late) {
    unsigned takes = binder->batch->execution->backend->takes;
    kernel = as_written(kernel)->checks_launch ? fit_to_shapes(binder, kernel) : kernel;
    if (!(takes & TAKES_VARIANTS) || has_late) /* whose value a variant's test may need */
        return takes & TAKES_SIMPLIFIED ? kernel : as_written(kernel);
    FOR_EACH (variant, kernel->variants)
        if ((has_rewrite(variant->kernel) || !has_rewrite(kernel)) &&
            set_up(binder, variant->test)[variant->test->requirement->id].whole == true)
            return variant->kernel;
    return kernel;
}

/* Whether a call of the same kernel differs from a binding's at most in scalars that nothing in
 * that follows from. */
static bool is_bound_like(const Binding *binding, const KernelCall *call) {
    const Function *callee = call->node->call->callee;
    if (binding->late != call->late)
        return false;
    uint64_t shaping = callee->variants.count || binding->kernel == as_written(callee)
                           ? UINT64_MAX
                           : binding->kernel->shaping_scalars | as_written(callee)->checked_scalars;
    for (int i = 0; i < binding->kernel->scalar_count; i++)
        if (binding->scalars[i].whole != call->scalars[i].whole &&
            (i >= MOST_LATE_SCALARS || shaping >> i & 1 ||
             !type_is_float(call->node->arguments[i]->type)))
            return false;
    for (int i = 0; i < binding->kernel->input_count; i++)
        if (memcmp(binding->slots[i].extent, call->inputs[i]->extent,
                   sizeof binding->slots->extent) != 0)
            return false;
    return true;
}

static const Binding *keep(Batch *batch, const Binding *binding) {
    batch->known.count++;
    if (!binding->reads_elements) /* or else it depends on more than is_bound_like() compares */
        batch->recent[batch->bindings++ % RECENT_BINDINGS] = binding;
    return binding;
}

const Binding *bind_call(Batch *batch, const KernelCall *call) {
    size_t bytes = sizeof(Scalar) * (size_t)call->node->count;
    const Binding *like = NULL;
    for (int i = batch->bindings; i > most(batch->bindings - RECENT_BINDINGS, 0); i--) {
        const Binding *known = batch->recent[(i - 1) % RECENT_BINDINGS];
        if (known->callee != call->node->call->callee)
            continue;
        bool has_scalars = !bytes || memcmp(known->scalars, call->scalars, bytes) == 0;
        if ((like && !has_scalars) || !is_bound_like(known, call))
            continue;
        if (has_scalars)
            return known;
        like = known;
    }
    if (like) {
        Binding *binding = arena_copy(&batch->known.arena, like, sizeof *like);
        binding->scalars = arena_copy(&batch->known.arena, call->scalars, bytes);
        return keep(batch, binding);
    }

    Arena *scratch = &batch->scratch;
    arena_reset(scratch);
    Binder binder = {batch, call, false};
    const Function *kernel = choose_form(&binder, call->node->call->callee, call->late);
    const Scalar *values = set_up(&binder, kernel);
    check_shapes(&binder, kernel, values);
    Binding *binding = binding_new(&batch->known.arena, kernel, call->scalars, values);
    binding->callee = call->node->call->callee;
    binding->late = call->late;
    binding->reads_elements = binder.reads_elements;
    return keep(batch, binding);
}
