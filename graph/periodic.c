/* The periodic pass drops the last face of a periodic grid. A kernel over `x: w + 1` that uses x
 * only to read wrapped arrays of w elements makes the same at w as at 0. So it runs over w cells,
 * and its readers wrap. All grids then have one period, which tiles and ranks need for their halos.
 */
#include "base/numbers.h"
#include "graph/pass.h"
#include "ir/access.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

/* The facts. A slot of DOMAIN stands for the kernel's own domain and outputs. */
enum { SLOT, AXIS, DOMAIN = -1, MOST_READERS = 8 };
static const uint64_t PASS = LK_SPECIALISE | UINT64_C(1) << 32;

/* ---- Kernels ---- */

static bool is_shortened(const signed char *facts, const Node *node, Op op) {
    return node->op == op && node->array->kind == ARRAY_PARAMETER &&
           node->array->slot == facts[SLOT];
}

static Node *plus(Builder *builder, Node *value, int more) {
    return build_binary(builder, OP_ADD, value, build_number(builder, LK_I32, more));
}

static Node *keep_extent(void *context, Builder *builder, const Node *old, Node *model) {
    const signed char *facts = context;
    return is_shortened(facts, old, OP_EXTENT) && old->number == facts[AXIS]
               ? plus(builder, build(builder, *model), 1)
               : NULL;
}

static void wrap_read(Node *node, void *context) {
    const signed char *facts = context;
    if (is_shortened(facts, node, OP_LOAD))
        node->boundary[facts[AXIS]] = BOUNDARY_WRAP;
}

static Function *shorten(Arena *arena, Arena *scratch, const Derivation *derivation) {
    void *facts = (void *)derivation->facts;
    int slot = (int)derivation->facts[SLOT], axis = (unsigned char)derivation->facts[AXIS];
    Function *kernel = rebuild(scratch, derivation->kernels[0], keep_extent, facts);
    Builder builder = builder_resume(scratch, kernel);
    function_visit(kernel, wrap_read, facts);
    FOR_EACH (each, kernel->arrays) {
        Array *array = *each;
        int own = slot != DOMAIN                ? (array->slot == slot ? axis : NO_AXIS)
                  : array->kind == ARRAY_OUTPUT ? axis_following(array, axis)
                                                : NO_AXIS;
        if (own != NO_AXIS)
            array->extent[own] = plus(&builder, array->extent[own], -1);
    }
    if (slot == DOMAIN)
        kernel->domain[axis] = plus(&builder, kernel->domain[axis], -1);
    return prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

typedef struct Uses {
    const Binding *binding;
    int axis;
    bool *is_shifted; /* by id: the index on that axis, plus something else */
    bool are_wrapped;
} Uses;

static void follow_index(Node *node, void *context) {
    Uses *uses = context;
    int count = 0;
    for (int i = 0; i < node->count; i++) {
        if (!node->arguments[i] || !uses->is_shifted[node->arguments[i]->id])
            continue;
        bool wraps = node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER &&
                     i < node->array->rank && node->boundary[i] == BOUNDARY_WRAP &&
                     map_is_stencil(&node->array->map[i]) &&
                     uses->binding->slots[node->array->slot].reach[i].bounded &&
                     uses->binding->slots[node->array->slot].extent[i] ==
                         uses->binding->domain.high[uses->axis] - 1;
        count += !wraps;
        uses->are_wrapped &=
            wraps || (count == 1 && (node->op == OP_ADD || (node->op == OP_SUB && !i)));
    }
    uses->is_shifted[node->id] = count || (node->op == OP_INDEX && node->number == uses->axis);
}

static bool has_extra_face(Arena *arena, const Step *step, int axis) {
    const Binding *binding = step->binding;
    bool wraps = false;
    for (const Slot *input = binding->slots; input < binding->slots + step->input_count; input++)
        for (int own = 0; own < input->array->rank; own++)
            wraps |=
                input->reach[own].wraps && input->extent[own] == binding->domain.high[axis] - 1;
    for (int slot = step->input_count; slot < step->count; slot++)
        wraps &= binding->slots[slot].array->kind == ARRAY_OUTPUT && !step->values[slot]->holders;
    if (!wraps || binding->domain.high[axis] < 2)
        return false;
    Uses uses = {binding, axis, NEW_ARRAY(arena, bool, binding->kernel->node_count),
                 .are_wrapped = true};
    function_visit(binding->kernel, follow_index, &uses);
    return uses.are_wrapped;
}

/* Whether a step reads the array only inside it, and so may as well wrap. */
static bool can_wrap(const Optimiser *optimiser, const Step *step, int slot, int axis) {
    if (!pass_applies(optimiser, LK_SPECIALISE, step) || slot > INT8_MAX || step->binding->late ||
        kernel_scatters(step->binding->kernel))
        return false;
    const Slot *input = &step->binding->slots[slot];
    Reach reach = input->reach[axis];
    return reach.bounded && map_is_stencil(&input->array->map[axis]) && reach.low >= 0 &&
           step->binding->domain.high[reach.cell_axis] + reach.high <= input->extent[axis];
}

static bool shorten_step(Optimiser *optimiser, Step *step, int slot, int axis) {
    Derivation derivation = {{step->binding->kernel}, PASS, {(signed char)slot, (signed char)axis}};
    step->binding =
        bind_derived(optimiser, &derivation, shorten, step->binding, NULL, step->values);
    return step->binding != NULL;
}

static Step copy_of_step(Arena *arena, const Step *step) {
    Step copy = *step;
    copy.values = (Value **)arena_copy(arena, (const void *)step->values,
                                       sizeof(Value *) * (size_t)step->count);
    return copy;
}

/* Changes a step and all of its readers, or else nothing. */
static void drop_face(Optimiser *optimiser, int index, int axis) {
    Arena *arena = optimiser->graph->arena;
    Step *steps = optimiser->graph->steps.items, changed[MOST_READERS + 1];
    const Step *old = &steps[index];
    int places[MOST_READERS + 1] = {index}, count = 1, last = index;
    changed[0] = copy_of_step(arena, old);
    for (int slot = old->input_count; slot < old->count; slot++) {
        changed[0].values[slot] = arena_copy(arena, old->values[slot], sizeof(Value));
        changed[0].values[slot]->extent[axis_following(old->binding->slots[slot].array, axis)]--;
        last = (int)most(last, old->values[slot]->last_step);
    }
    for (int at = index + 1; at <= last; at++) {
        for (int slot = 0; slot < steps[at].input_count; slot++) {
            int made = step_slot(old, old->input_count, steps[at].values[slot]);
            if (made < 0)
                continue;
            if (places[count - 1] != at && count > MOST_READERS)
                return;
            if (places[count - 1] != at) {
                changed[count] = copy_of_step(arena, &steps[at]);
                places[count++] = at;
            }
            Step *reader = &changed[count - 1];
            int own = axis_following(old->binding->slots[made].array, axis);
            reader->values[slot] = changed[0].values[made];
            if (!can_wrap(optimiser, reader, slot, own) ||
                !shorten_step(optimiser, reader, slot, own))
                return;
        }
    }
    if (!shorten_step(optimiser, &changed[0], DOMAIN, axis))
        return;
    for (int i = 0; i < count; i++)
        steps[places[i]] = changed[i];
    optimiser->graph->applied |= LK_SPECIALISE;
}

StepList drop_periodic_faces(Optimiser *optimiser) {
    const StepList *steps = &optimiser->graph->steps;
    for (int index = 0; index < steps->count; index++) {
        const Step *step = &steps->items[index];
        for (int axis = 0;
             pass_applies(optimiser, LK_SPECIALISE, step) && axis < step->binding->kernel->rank;
             axis++)
            if (has_extra_face(optimiser->graph->arena, step, axis))
                drop_face(optimiser, index, axis);
    }
    return *steps;
}
