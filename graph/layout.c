/* The layout pass stores an array whose components are interleaved, such as f32[h, w, 3], in
 * planes, so that a vector of cells finds each component in one piece. It does so only in a loop,
 * where that repays the steps that convert from the caller's order and back. */
#include "base/numbers.h"
#include "graph/outputs.h"
#include "graph/pass.h"
#include "ir/access.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"

enum { MOST_PLANES = INT8_MAX }; /* components of an array that is stored in planes */
enum { FEWEST_TIMES = 3, MOST_COPIED = 32 /* components, without a loop */ };

/* ---- Kernels ---- */

/* The facts are each slot's planes. */
static Function *with_planes(Arena *arena, Arena *scratch, const Derivation *derivation) {
    Function *kernel = prepare_derived(arena, scratch, duplicate(scratch, derivation->kernels[0]));
    FOR_EACH (array, kernel->arrays)
        if ((*array)->slot >= 0 && (*array)->slot < MOST_FACTS)
            (*array)->planes = (unsigned char)derivation->facts[(*array)->slot];
    return kernel;
}

/* The facts of a conversion. An extent is given for each axis of components. */
enum { TYPE, MATH_MODE, RANK, FROM_PLANES, TO_PLANES, EXTENTS };

static void copy_in_loops(Builder *builder, Array *from, Array *to) {
    int rank = builder->function->rank, count = 1;
    Node *index[MAX_RANK] = {0}, *arguments[1 + MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        index[axis] = build_index(builder, axis);
    for (int axis = rank; axis < from->rank; axis++)
        arguments[count++] = index[axis] = build_begin(
            builder, (Node){OP_FOR, LK_I32,
                            ARGUMENTS(build_number(builder, LK_I32, 0), from->extent[axis],
                                      build_number(builder, LK_I32, 1))});
    arguments[0] = build_load(builder, from, index);
    build(builder,
          (Node){OP_OUTPUT, to->type, .count = count, .arguments = arguments, .array = to});
    for (int axis = from->rank - 1; axis >= rank; axis--)
        build_end(builder, index[axis]);
}

static Function *conversion(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const signed char *facts = derivation->facts;
    Builder builder = builder_new(scratch, "layout", NOWHERE, true, (lk_math)facts[MATH_MODE]);
    Function *kernel = builder.function;
    Array model = {ARRAY_PARAMETER, .name = "array", .type = (Type)facts[TYPE], .rank = facts[RANK],
                   .planes = facts[FROM_PLANES]};
    Array *from = build_port_like(&builder, &model);
    model.kind = ARRAY_OUTPUT;
    model.planes = (unsigned char)facts[TO_PLANES];
    Array *to = build_port_like(&builder, &model);
    kernel->is_built_in = true;
    kernel->rank = from->rank - from->planes - to->planes;
    Node *index[MAX_RANK] = {0};
    int64_t count = 1;
    for (int axis = 0; axis < from->rank; axis++) {
        bool is_component = axis >= kernel->rank;
        to->extent[axis] = from->extent[axis] =
            is_component ? build_number(&builder, LK_I32, facts[EXTENTS + axis])
                         : build_extent(&builder, from, axis);
        to->components |= (unsigned)is_component << axis;
        count *= is_component ? facts[EXTENTS + axis] : 1;
        kernel->domain[axis] = is_component ? NULL : from->extent[axis];
        kernel->index_name[axis] = unnamed_index(axis);
    }
    if (count > MOST_COPIED) {
        copy_in_loops(&builder, from, to);
        return prepare_derived(arena, scratch, kernel);
    }
    HeldOutput *held = NEW_ARRAY(scratch, HeldOutput, count);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t axis = from->rank - 1, rest = i; axis >= 0; axis--) {
            bool is_component = axis >= kernel->rank;
            held[i].components[axis] = is_component ? rest % facts[EXTENTS + axis] : 0;
            rest /= is_component ? facts[EXTENTS + axis] : 1;
            index[axis] = is_component ? build_number(&builder, LK_I32, held[i].components[axis])
                                       : build_index(&builder, (int)axis);
        }
        held[i].value = build_load(&builder, from, index);
    }
    for (int64_t i = 0; i < count; i++)
        store_output(&builder, to, &held[i]);
    return prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

typedef struct Copy {
    const Value *of;
    Value *value;
} Copy;

typedef struct Arranger {
    Optimiser *optimiser;
    StepList steps;
    LIST(Copy) copies; /* in the other order, of values that steps have needed so */
} Arranger;

/* How a kernel would best find an array: with the axis that its lanes go along innermost. */
static int best_planes(const Binding *binding, int slot) {
    const Slot *own = &binding->slots[slot];
    int along = axis_following(own->array, binding->kernel->rank - 1);
    int64_t components = 1;
    if (along == NO_AXIS || own->array->kind == ARRAY_COLLECTOR)
        return 0;
    for (int axis = along + 1; axis < own->array->rank; axis++) {
        if (own->array->extent[axis]->op != OP_CONSTANT)
            return 0;
        components = capped_product(components, own->extent[axis]);
    }
    return components > 0 && components <= MOST_PLANES ? own->array->rank - 1 - along : 0;
}

static bool can_read_planes(const Step *step, int slot) {
    if (!step->binding)
        return step->kind != STEP_SCAN;
    const Array *array = step->binding->slots[slot].array;
    int along = axis_following(array, step->binding->kernel->rank - 1);
    /* At a corner the earlier axis's fill wins, so the order of the axes that move would show. */
    int filled = 0, first = along == NO_AXIS ? 0 : along;
    for (int axis = first; axis < array->rank; axis++)
        filled += array->map[axis].modes >> BOUNDARY_FILL & 1;
    return slot < MOST_FACTS && !step->binding->kernel->rewrite && !step->binding->reads_elements &&
           filled < 2;
}

bool chooses_layout(const Optimiser *optimiser, const Step *step) {
    return pass_applies(optimiser, LK_LAYOUT, step) &&
           (optimiser->target.forced & LK_LAYOUT || step->times >= FEWEST_TIMES);
}

int planes_wanted(const Optimiser *optimiser, const Step *step, int slot) {
    int planes = chooses_layout(optimiser, step) ? best_planes(step->binding, slot) : 0;
    return planes && can_read_planes(step, slot) ? planes : 0;
}

/* The input that an output starts as, or -1. */
static int start_of(const Step *step, int slot) {
    const Array *own = step->binding ? step->binding->slots[slot].array : NULL;
    return own ? (own->kind == ARRAY_COLLECTOR && own->from ? own->from->slot : -1)
           : step->kind == STEP_SET_SLICE || step->kind == STEP_UPDATE ? 0
                                                                       : -1;
}

static Value *value_like(Arena *arena, const Value *model, int planes) {
    Value value = value_new(model->type, model->rank, model->extent);
    value.planes = planes;
    return arena_copy(arena, &value, sizeof value);
}

static Derivation converting(const Optimiser *optimiser, const Value *value, int from, int to) {
    Derivation derivation = {
        .pass = LK_LAYOUT,
        .facts = {(signed char)value->type, (signed char)optimiser->graph->math,
                  (signed char)value->rank, (signed char)from, (signed char)to}};
    for (int axis = value->rank - from - to; axis < value->rank; axis++)
        derivation.facts[EXTENTS + axis] = (signed char)value->extent[axis];
    return derivation;
}

static void add_conversion(Arranger *arranger, const Step *served, Value *from, Value *to) {
    Optimiser *optimiser = arranger->optimiser;
    Arena *arena = optimiser->graph->arena;
    Derivation derivation = converting(optimiser, from, from->planes, to->planes);
    Step step = {STEP_KERNEL,
                 served->place,
                 .input_count = 1,
                 .count = 2,
                 .values = NEW_ARRAY(arena, Value *, 2),
                 .source = served->source,
                 .is_added = true};
    step.values[0] = from;
    step.values[1] = to;
    step.binding = bind_derived(optimiser, &derivation, conversion, NULL, NULL, step.values);
    PUSH(arena, arranger->steps, step);
}

/* One of `planes` and the value's own is zero. */
static Value *copy_of(Arranger *arranger, const Step *step, Value *value, int planes) {
    FOR_EACH (copy, arranger->copies)
        if (copy->of == value && copy->value->planes == planes)
            return copy->value;
    Arena *arena = arranger->optimiser->graph->arena;
    Value *copy = value->copy;
    if (planes && copy && copy->planes == planes)
        return copy;
    if (planes && copy && !copy->planes)
        copy->planes = planes;
    else
        copy = value_like(arena, value, planes);
    value->was_copied |= planes && value->first_step < 0;
    add_conversion(arranger, step, value, copy);
    PUSH(arena, arranger->copies, (Copy){value, copy});
    return copy;
}

/* Whether an output is merged element by element into an input, so its kernel need not know. */
static bool follows_start(const Step *step, int slot) {
    return slot >= step->input_count && !step->values[slot]->is_result && start_of(step, slot) >= 0;
}

static int planes_for(const Optimiser *optimiser, const Step *step, int slot) {
    int stored = step->values[slot]->planes;
    return !stored                       ? planes_wanted(optimiser, step, slot)
           : can_read_planes(step, slot) ? stored
                                         : 0;
}

static bool can_derive(Optimiser *optimiser, Derivation derivation, Deriver *derive) {
    return derived_kernel(optimiser->kernels, optimiser->graph->arena->error, &derivation, derive);
}

/* Where not every kernel can be had, a step takes planes only if there is also a way out of them.
 * So any later step can do without. */
static bool has_kernels_for_planes(Optimiser *optimiser, const Step *step) {
    if (!optimiser->kernels->admits || !step->binding)
        return true;
    Derivation derivation = {{step->binding->kernel}, .pass = LK_LAYOUT};
    bool has_planes = false;
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        int planes = follows_start(step, slot) ? 0 : planes_for(optimiser, step, slot);
        if (!planes)
            continue;
        if (!can_derive(optimiser, converting(optimiser, value, 0, planes), conversion) ||
            !can_derive(optimiser, converting(optimiser, value, planes, 0), conversion))
            return false;
        derivation.facts[slot] = (signed char)planes;
        has_planes = true;
    }
    return !has_planes || can_derive(optimiser, derivation, with_planes);
}

static void arrange_step(Arranger *arranger, const Step *old) {
    Optimiser *optimiser = arranger->optimiser;
    Arena *arena = optimiser->graph->arena;
    Step step = *old;
    Derivation derivation = {{step.binding ? step.binding->kernel : NULL}, .pass = LK_LAYOUT};
    bool may_have_planes = has_kernels_for_planes(optimiser, old), has_planes = false;
    for (int slot = 0; slot < step.count; slot++) {
        Value *value = old->values[slot];
        int planes = may_have_planes ? planes_for(optimiser, old, slot) : 0;
        if (follows_start(old, slot)) {
            value->planes = step.values[start_of(old, slot)]->planes;
            continue;
        }
        if (planes != value->planes && (slot < step.input_count || value->is_result)) {
            if (step.values == old->values)
                step.values = (Value **)arena_copy(arena, (const void *)old->values,
                                                   sizeof(Value *) * (size_t)step.count);
            step.values[slot] = slot < step.input_count ? copy_of(arranger, old, value, planes)
                                                        : value_like(arena, value, planes);
        }
        step.values[slot]->planes = planes;
        has_planes |= planes > 0;
        if (planes && step.binding)
            derivation.facts[slot] = (signed char)planes;
    }
    if (has_planes && step.binding)
        step.binding =
            bind_derived(optimiser, &derivation, with_planes, old->binding, NULL, step.values);
    PUSH(arena, arranger->steps, step);
    for (int slot = step.input_count; slot < step.count; slot++) {
        if (step.values[slot] == old->values[slot])
            continue;
        add_conversion(arranger, old, step.values[slot], old->values[slot]);
        PUSH(arena, arranger->copies, (Copy){old->values[slot], step.values[slot]});
    }
    optimiser->graph->applied |= has_planes || step.values != old->values ? LK_LAYOUT : 0;
}

StepList lay_out_values(Optimiser *optimiser) {
    Arranger arranger = {.optimiser = optimiser};
    FOR_EACH (step, optimiser->graph->steps)
        arrange_step(&arranger, step);
    return arranger.steps;
}
