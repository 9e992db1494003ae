/* The stacks pass is for an array whose short first axis holds fields, which a plan takes out and
 * puts back one by one, as in `q[c] = diffuse(q[c])`. A kernel reads such a field where it lies,
 * and a run of stores becomes one kernel. So nothing is copied, and no group ends there. */
#include "base/numbers.h"
#include "graph/outputs.h"
#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

/* Each field is one more version of a kernel to compile. A stack copies those that it keeps. */
enum { MOST_FIELDS = 8, FIELDS_PER_STORE = 4 };
static const uint64_t READING = LK_LAYOUT | UINT64_C(2) << 32;
static const uint64_t STACKING = LK_LAYOUT | UINT64_C(3) << 32;

/* The facts. */
enum { FIELDS, SLOT, FIELD, TYPE = SLOT, MATH_MODE, RANK, IS_STORED };

/* ---- A kernel that reads a field ---- */

typedef struct Reading {
    const Array *old;
    Array *stack;
    int field;
} Reading;

static Node *read_in_stack(void *context, Builder *builder, const Node *old, Node *model) {
    const Reading *self = context;
    if (old->array != self->old)
        return NULL;
    if (old->op == OP_EXTENT)
        return build_extent(builder, self->stack, old->number + 1);
    int rank = self->old->rank;
    Node *arguments[2 * MAX_RANK] = {build_number(builder, LK_I32, self->field)}, load = *model;
    load.boundary[0] = BOUNDARY_INSIDE;
    for (int axis = 0; axis < rank; axis++) {
        arguments[1 + axis] = model->arguments[axis];
        arguments[rank + 2 + axis] = model->arguments[rank + axis];
        load.boundary[1 + axis] = model->boundary[axis];
    }
    load.array = self->stack;
    load.arguments = arguments;
    load.count += 2;
    return build(builder, load);
}

static Function *reading_field(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    Builder builder = begin_like(scratch, old, old->name);
    Reading reading = {old->arrays.items[derivation->facts[SLOT]],
                       .field = derivation->facts[FIELD]};
    Array **arrays = NEW_ARRAY(scratch, Array *, old->slot_count);
    FOR_EACH (each, old->arrays) {
        Array model = **each;
        if (model.from == reading.old)
            return NULL;
        if (model.slot < 0)
            continue;
        model.rank += *each == reading.old;
        arrays[model.slot] = build_port_like(&builder, &model);
        arrays[model.slot]->from = model.from ? arrays[model.from->slot] : NULL;
    }
    reading.stack = arrays[reading.old->slot];
    reading.stack->extent[0] = build_number(&builder, LK_I32, derivation->facts[FIELDS]);
    Splice *splice = splice_begin(&builder, old, arrays, read_in_stack, &reading);
    for (int axis = 0; axis < reading.old->rank; axis++)
        reading.stack->extent[axis + 1] = splice_value(splice, reading.old->extent[axis]);
    splice_domain(splice);
    splice_body(splice);
    return prepare_derived(arena, scratch, builder.function);
}

/* ---- A kernel that stores some ---- */

/* It takes the old stack if it keeps a field of that, and then each field that is stored. */
static Function *stacking(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const signed char *facts = derivation->facts;
    Builder builder =
        builder_new(scratch, "slice assignment", NOWHERE, true, (lk_math)facts[MATH_MODE]);
    Function *kernel = builder.function;
    Array model = {ARRAY_PARAMETER, .name = "array", .type = (Type)facts[TYPE],
                   .rank = facts[RANK]};
    Array part = model, *old = NULL, *from[MOST_FIELDS] = {0}, *shaped = NULL;
    part.rank--;
    for (int field = 0; field < facts[FIELDS] && !old; field++)
        old = facts[IS_STORED + field] ? NULL : build_port_like(&builder, &model);
    for (int field = 0; field < facts[FIELDS]; field++)
        if (facts[IS_STORED + field])
            shaped = from[field] = build_port_like(&builder, &part);
    model.kind = ARRAY_OUTPUT;
    model.components = 1;
    Array *stack = build_port_like(&builder, &model);
    Node *index[MAX_RANK] = {0};
    kernel->is_built_in = true;
    stack->extent[0] = build_number(&builder, LK_I32, facts[FIELDS]);
    for (kernel->rank = 0; kernel->rank < part.rank; kernel->rank++) {
        int axis = kernel->rank;
        kernel->index_name[axis] = unnamed_index(axis);
        kernel->domain[axis] = stack->extent[1 + axis] = build_extent(&builder, shaped, axis);
        index[1 + axis] = build_index(&builder, axis);
    }
    FOR_EACH (array, kernel->arrays)
        for (int axis = 1; axis <= (*array)->rank; axis++)
            (*array)->extent[(*array)->rank - axis] = stack->extent[stack->rank - axis];
    HeldOutput held[MOST_FIELDS];
    for (int field = 0; field < facts[FIELDS]; field++) {
        index[0] = build_number(&builder, LK_I32, field);
        held[field] =
            (HeldOutput){.components = {field},
                         .value = from[field] ? build_load(&builder, from[field], index + 1)
                                              : build_load(&builder, old, index)};
    }
    for (int field = 0; field < facts[FIELDS]; field++)
        store_output(&builder, stack, &held[field]);
    return prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

/* The field that a step of this kind reads or stores, or -1 if it is no such step. */
static int field_of(const Step *step, StepKind kind) {
    if (step->kind != kind)
        return -1;
    const Value *whole = step->values[0], *part = step->values[1];
    return part->rank && part->rank == whole->rank - 1 && whole->extent[0] <= MOST_FIELDS &&
                   value_elements(part) && !whole->planes
               ? (int)(step->offset / value_elements(part))
               : -1;
}

static void set_input(Arena *arena, Step *step, int slot, Value *value) {
    step->values = (Value **)arena_copy(arena, (const void *)step->values,
                                        sizeof(Value *) * (size_t)step->count);
    step->values[slot] = value;
}

/* The store after one, if nothing else could see the fields that have been set so far. */
static Step *next_in_run(StepList steps, const Step *store, Value *const *stored) {
    const Value *stack = store->values[2];
    Step *next = NULL;
    for (int index = stack->first_step + 1; index <= stack->last_step; index++) {
        Step *step = &steps.items[index];
        if (step_slot(step, 0, stack) < 0)
            continue;
        int read = field_of(step, STEP_SLICE), set = field_of(step, STEP_SET_SLICE);
        if (read >= 0 ? stored[read] != NULL
                      : next || set < 0 || stored[set] || step->values[0] != stack)
            return NULL;
        next = read >= 0 ? next : step;
    }
    return stack->holders || stack->is_result ? NULL : next;
}

/* Makes the last of a run of stores a kernel, and leaves the others with no readers. */
static void stack_run(Optimiser *optimiser, Step *first, bool *is_stacked) {
    Graph *graph = optimiser->graph;
    Value *old = first->values[0], *stored[MOST_FIELDS] = {0};
    Derivation derivation = {.pass = STACKING,
                             .facts = {(signed char)old->extent[0], (signed char)old->type,
                                       (signed char)graph->math, (signed char)old->rank}};
    Step *run[MOST_FIELDS], *last = first;
    int count = 0;
    for (Step *store = first; store; store = next_in_run(graph->steps, store, stored)) {
        stored[field_of(store, STEP_SET_SLICE)] = store->values[1];
        derivation.facts[IS_STORED + field_of(store, STEP_SET_SLICE)] = true;
        last = run[count++] = store;
    }
    int maker = last->values[1]->first_step;
    if ((int64_t)FIELDS_PER_STORE * count < old->extent[0] || maker < 0 ||
        count + 2 > optimiser->target.most_arrays ||
        !pass_applies(optimiser, LK_LAYOUT, &graph->steps.items[maker]))
        return;
    Step step = *last;
    step.kind = STEP_KERNEL;
    step.times = graph->steps.items[maker].times;
    step.values = NEW_ARRAY(graph->arena, Value *, count + 2);
    step.values[0] = old;
    step.input_count = count < old->extent[0];
    for (int field = 0; field < old->extent[0]; field++)
        if (stored[field])
            step.values[step.input_count++] = stored[field];
    step.values[step.input_count] = last->values[2];
    step.count = step.input_count + 1;
    step.binding = bind_derived(optimiser, &derivation, stacking, NULL, NULL, step.values);
    if (!step.binding)
        return;
    *last = step;
    for (int i = 0; i < count - 1; i++) {
        Value *between = run[i]->values[2];
        for (int index = between->first_step + 1; index <= between->last_step; index++)
            if (graph->steps.items[index].values[0] == between)
                set_input(graph->arena, &graph->steps.items[index], 0, old);
        is_stacked[between->first_step] = true;
    }
    graph->applied |= LK_LAYOUT;
}

/* To read the stack after a store to it would make that copy all of its fields. */
static void read_fields(Optimiser *optimiser, Step *step) {
    const Step *steps = optimiser->graph->steps.items;
    for (int slot = 0; slot < least(step->input_count, INT8_MAX); slot++) {
        int maker = step->values[slot]->first_step;
        int field = maker < 0 ? -1 : field_of(&steps[maker], STEP_SLICE);
        Value *stack = field < 0 ? NULL : steps[maker].values[0];
        if (!stack || (stack->host && optimiser->target.shares_memory) ||
            (stack->last_step < step - steps && steps[stack->last_step].kind == STEP_SET_SLICE))
            continue;
        Step reader = *step;
        Derivation derivation = {
            {step->binding->kernel},
            READING,
            {(signed char)stack->extent[0], (signed char)slot, (signed char)field}};
        set_input(optimiser->graph->arena, &reader, slot, stack);
        reader.binding =
            bind_derived(optimiser, &derivation, reading_field, step->binding, NULL, reader.values);
        if (!reader.binding)
            continue;
        *step = reader;
        optimiser->graph->applied |= LK_LAYOUT;
    }
}

StepList use_stacks(Optimiser *optimiser) {
    Graph *graph = optimiser->graph;
    bool has_fields = false, *is_stacked = NEW_ARRAY(graph->arena, bool, graph->steps.count);
    FOR_EACH (step, graph->steps) {
        has_fields |= field_of(step, STEP_SLICE) >= 0 || field_of(step, STEP_SET_SLICE) >= 0;
        if (field_of(step, STEP_SET_SLICE) >= 0 && !is_stacked[step - graph->steps.items])
            stack_run(optimiser, step, is_stacked);
    }
    if (!has_fields)
        return graph->steps;
    graph->steps = without_unread_copies(graph);
    FOR_EACH (step, graph->steps)
        if (pass_applies(optimiser, LK_LAYOUT, step))
            read_fields(optimiser, step);
    return without_unread_copies(graph);
}
