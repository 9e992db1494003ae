/* The invert pass turns a thin kernel that sets some elements of an array, as a boundary condition
 * does, or adds to them, as an absorbing layer does, into a kernel over the whole array. Each of
 * its cells works out which of the old cells would have set it, and otherwise keeps its value. That
 * is a stencil, which `inline` then merges into the step before or after, so that it costs only its
 * own cells and ends no group. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/collected.h"
#include "graph/footprint.h"
#include "graph/outputs.h"
#include "graph/pass.h"
#include "ir/access.h"
#include "ir/build_affine.h"
#include "ir/emits.h"
#include "ir/interpret.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "ir/sink.h"

enum { MOST_ADDED = 2 }; /* emits of a sum, whose order then does not matter */
enum { NEARBY = 8, MOST_EMITS = 12, MOST_CELLS = 1 << 18, CELLS_PER_OLD_CELL = 8 };

/* ---- The kernel ---- */

typedef struct Inverter {
    Builder builder;
    const Function *old;
    Array **arrays;
    Splice *setup;
    NodeList emits;
    Node *value, *order; /* variables: the latest value, and the place of its cell in C order */
    /* Of the copy under way. */
    const Node *emit;
    Node *cell[MAX_RANK], *cell_order;
} Inverter;

static void find_emit(Node *node, void *context) {
    Inverter *inverter = context;
    if (node->op == OP_EMIT)
        PUSH(inverter->builder.arena, inverter->emits, node);
}

/* Ghost cells that are a few deep may mirror the cells beside them. Such a read is written as a
 * bounded offset from the new cell, so that the access map finds it near. */
static void bound_reflection(const Inverter *inverter, Builder *builder, const Node *old,
                             Node *model, int axis) {
    Affine apart = affine_of(old->arguments[axis]),
           set = affine_of(inverter->emit->arguments[axis]);
    if (!affine_add(&apart, -1, &set) || apart.count != 1 || affine_axis(&apart) < 0 ||
        llabs(apart.terms[0].factor) != 2 || llabs(apart.constant) > NEARBY)
        return;
    const Node *depth = inverter->old->domain[affine_axis(&apart)];
    if (depth->op != OP_CONSTANT || depth->constant.whole > NEARBY / 2)
        return;
    int64_t first = apart.constant,
            last = first + apart.terms[0].factor * most(depth->constant.whole - 1, 0);
    Node *own = build_index(builder, axis),
         *offset = build_binary(builder, OP_SUB, model->arguments[axis], own);
    offset = build_with(builder, OP_MIN, build_with(builder, OP_MAX, offset, least(first, last)),
                        most(first, last));
    model->arguments[axis] = build_binary(builder, OP_ADD, own, offset);
}

static Node *replace(void *context, Builder *builder, const Node *old, Node *model) {
    Inverter *inverter = context;
    if (old->op == OP_INDEX)
        return inverter->cell[old->number];
    /* No cell fails, which was checked. A read that cannot is dropped where it is not needed. */
    for (int axis = 0; old->op == OP_LOAD && axis < old->array->rank; axis++) {
        if (old->array->rank == inverter->emit->array->rank && !old->invariant)
            bound_reflection(inverter, builder, old, model, axis);
        if (model->boundary[axis] <= BOUNDARY_INSIDE) {
            model->boundary[axis] = BOUNDARY_FILL;
            model->arguments[old->array->rank + axis] = build_number(builder, old->type, 0);
        }
    }
    if (old == inverter->emit && old->array->collect != COLLECT_SET) {
        Node *value =
            build_cast(builder, inverter->value->type, model->arguments[model->count - 1]);
        build_set(builder, inverter->value,
                  build_combined(builder, old->array, build_get(builder, inverter->value), value));
    } else if (old == inverter->emit) {
        Node *order = build_get(builder, inverter->order),
             *value = build_get(builder, inverter->value);
        Node *wins = build_binary(builder, OP_LE, order, inverter->cell_order);
        build_set(builder, inverter->value,
                  build_select(builder, wins, model->arguments[model->count - 1], value));
        build_set(builder, inverter->order,
                  build_binary(builder, OP_MAX, order, inverter->cell_order));
    }
    return old->op == OP_EMIT || old->op == OP_ASSERT ? model->arguments[0] : NULL;
}

/* What is left of an index without the cell's own, in the new kernel. Null if that varies. */
static Node *build_offset(Inverter *inverter, Affine form) {
    for (int i = 0; i < form.count; i++) {
        if (!form.terms[i].value->invariant)
            return NULL;
        form.terms[i].value = splice_value(inverter->setup, form.terms[i].value);
    }
    return affine_build_index(&inverter->builder, &form);
}

/* Finds the old cell whose emit would land on this one. Returns the condition that there is one, or
 * null if the emit's indices are not one to one. */
static Node *solve(Inverter *inverter, const Node *emit) {
    Builder *builder = &inverter->builder;
    const Function *old = inverter->old;
    Node *exists = build_number(builder, LK_BOOL, true), *zero = build_number(builder, LK_I32, 0);
    int solved = 0;
    for (int axis = 0; axis < emit->array->rank; axis++) {
        Affine form = affine_of(emit->arguments[axis]);
        int along = affine_axis(&form);
        int64_t factor = affine_take_index(&form, along);
        Node *offset = build_offset(inverter, form), *index = build_index(builder, axis);
        if (!offset || emit->boundary[axis] > BOUNDARY_INSIDE || factor * factor > 1 ||
            (factor && solved >> along & 1))
            return NULL;
        Node *holds = build_binary(builder, OP_EQ, index, offset);
        if (factor) {
            Node *cell = inverter->cell[along] = factor > 0
                                                     ? build_binary(builder, OP_SUB, index, offset)
                                                     : build_binary(builder, OP_SUB, offset, index);
            holds = build_binary(builder, OP_AND, build_binary(builder, OP_LE, zero, cell),
                                 build_binary(builder, OP_LT, cell,
                                              splice_value(inverter->setup, old->domain[along])));
            solved |= 1 << along;
        }
        exists = build_binary(builder, OP_AND, exists, holds);
    }
    inverter->cell_order = zero;
    for (int axis = 0; axis < old->rank && solved >> axis & 1; axis++)
        inverter->cell_order =
            build_binary(builder, OP_ADD, inverter->cell[axis],
                         build_binary(builder, OP_MUL, inverter->cell_order,
                                      splice_value(inverter->setup, old->domain[axis])));
    return solved == (1 << old->rank) - 1 ? exists : NULL;
}

/* The far side of an array, where a periodic boundary reads, is nearby for a read that wraps. */
static bool go_round(Builder *builder, Node *load, int axis) {
    Affine index = affine_of(load->arguments[axis]), extent = affine_of(load->array->extent[axis]);
    int64_t turns = affine_turns(&index, &extent);
    if (!turns || !affine_add(&index, -turns, &extent) || index.count != 1)
        return false;
    load->arguments[axis] = affine_build_index(builder, &index);
    return true;
}

/* The reads that are left are inside their arrays, and `inline` takes them more readily so, and
 * without an offset that was first taken off and then added. */
static Node *restore_checks(void *context, Builder *builder, const Node *old, Node *model) {
    const Function *original = context;
    for (int axis = 0; old->op == OP_LOAD && axis < old->array->rank; axis++) {
        Affine index = affine_of(model->arguments[axis]);
        if (index.count == 1 && affine_axis(&index) >= 0)
            model->arguments[axis] = affine_build_index(builder, &index);
    }
    for (int axis = 0; old->op == OP_LOAD && old->array->slot >= 0 && axis < old->array->rank;
         axis++)
        if (model->boundary[axis] == BOUNDARY_FILL &&
            !(original->arrays.items[old->array->slot]->map[axis].modes >> BOUNDARY_FILL & 1))
            model->boundary[axis] = go_round(builder, model, axis) ? BOUNDARY_WRAP : BOUNDARY_CHECK;
    return NULL;
}

/* The facts are the scalars' magnitudes. */
static Function *invert(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *old = derivation->kernels[0];
    const Array *collector = old->results.items[0].array;
    Inverter inverter = {begin_like(scratch, old, old->name), old,
                         .arrays = NEW_ARRAY(scratch, Array *, old->slot_count)};
    Builder *builder = &inverter.builder;
    Function *kernel = builder->function;
    for (int i = 0; i < least(kernel->scalar_count, MOST_FACTS); i++)
        scalar_parameter(kernel, i)->magnitude = (Magnitude)derivation->facts[i];
    block_visit(&old->body, find_emit, &inverter);
    if (inverter.emits.count > MOST_EMITS || count_operations(old, OP_FOR) ||
        count_operations(old, OP_LOOP) || !is_oblivious_to(scratch, old, ~UINT64_C(0)))
        return NULL;
    for (int slot = 0; slot < old->input_count; slot++)
        inverter.arrays[slot] = build_port_like(builder, old->arrays.items[slot]);
    Array model = *collector, *from = inverter.arrays[collector->from->slot];
    model.kind = ARRAY_OUTPUT;
    Array *output = build_port_like(builder, &model);
    inverter.setup = splice_begin(builder, old, inverter.arrays, NULL, NULL);
    Node *own[MAX_RANK] = {0};
    for (kernel->rank = 0; kernel->rank < from->rank; kernel->rank++) {
        kernel->index_name[kernel->rank] = unnamed_index(kernel->rank);
        kernel->domain[kernel->rank] = output->extent[kernel->rank] = from->extent[kernel->rank];
        own[kernel->rank] = build_index(builder, kernel->rank);
    }
    bool sets = collector->collect == COLLECT_SET;
    Node *start = build_load(builder, from, own);
    inverter.value = build_variable(builder, "value", partial_type(collector),
                                    sets ? start : build_nothing(builder, collector));
    inverter.order = build_variable(builder, "order", LK_I32, NULL);
    FOR_EACH (emit, inverter.emits) {
        Node *exists = solve(&inverter, inverter.emit = *emit);
        if (!exists)
            return NULL;
        Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(exists)});
        splice_body(splice_begin(builder, old, inverter.arrays, replace, &inverter));
        build_end(builder, branch);
    }
    Node *value = build_get(builder, inverter.value);
    store_output(
        builder, output,
        &(HeldOutput){.value = sets ? value : build_applied(builder, collector, start, value)});
    kernel = prepare_derived(scratch, scratch, kernel);
    return prepare_derived(arena, scratch, rebuild(scratch, kernel, restore_checks, (void *)old));
}

/* ---- Steps ---- */

static Scalar read_nothing(Interpreter *interpreter, const Node *load, const int64_t *index) {
    (void)interpreter, (void)load, (void)index;
    return (Scalar){0};
}

static void interpret(void *interpreter) {
    interpret_box(interpreter);
}

/* The kernel's course does not depend on its arrays, so it can be tried without them. */
static bool would_fail(Arena *arena, const Step *step) {
    static const atomic_int never_stops;
    Launch launch = {step->binding->domain, step->binding->scalars,
                     NEW_ARRAY(arena, Window, step->count), NEW_ARRAY(arena, Sink, step->count),
                     .stop = &never_stops};
    for (int slot = 0; slot < step->count; slot++) {
        launch.windows[slot] = value_window(step->values[slot], NULL);
        launch.sinks[slot].discards = true;
    }
    Interpreter interpreter = interpreter_new(arena, step->binding->kernel, &launch);
    interpreter.read = read_nothing;
    lk_status status = error_try(arena->error, interpret, &interpreter);
    if (status && status != LK_ERROR_RUN)
        error_rethrow(arena->error);
    return status != LK_OK;
}

static bool is_sound(const Graph *graph, const Step *step) {
    if (footprint_stays_inside(graph->arena, step->binding))
        return true;
    FOR_EACH (known, graph->known->sound)
        if (bindings_touch_alike(*known, step->binding))
            return true;
    if (would_fail(graph->arena, step))
        return false;
    PUSH(&graph->known->arena, graph->known->sound, step->binding);
    return true;
}

/* The array that a thin step sets some elements of, or null if the step is not such a one. */
static const Value *thinly_set(const Optimiser *optimiser, const Step *step) {
    const Binding *binding = step->binding;
    if (!binding || binding->kernel->results.count != 1 || step->count > 64 || binding->late ||
        binding->reads_elements || binding->cells > MOST_CELLS)
        return NULL;
    const Array *collector = binding->kernel->results.items[0].array;
    if (collector->kind != ARRAY_COLLECTOR || !collector->from || collector->is_swept ||
        !(collector->collect == COLLECT_SET ||
          (collector_is_float_sum(collector) && !sums_in_blocks(collector) &&
           count_emit_sites(binding->kernel, collector) <= MOST_ADDED)))
        return NULL;
    const Value *from = step->values[collector->from->slot];
    return optimiser->target.forced & LK_INVERT ||
                   CELLS_PER_OLD_CELL * binding->cells <= value_elements(from)
               ? from
               : NULL;
}

/* The rank of a step's domain, if it could take in another that has the same; or else 0. */
static int rank_as_host(const Optimiser *optimiser, int index) {
    const Step *step = index < 0 ? NULL : &optimiser->graph->steps.items[index];
    return step && may_inline(step) && pass_applies(optimiser, LK_INVERT, step)
               ? step->binding->kernel->rank
               : 0;
}

/* That of the step that makes its array, or else of the one that then reads that. */
static int host_rank(const Optimiser *optimiser, const Step *step) {
    const Value *from = thinly_set(optimiser, step);
    if (!from || rank_as_host(optimiser, from->first_step))
        return from ? rank_as_host(optimiser, from->first_step) : 0;
    const Step *steps = optimiser->graph->steps.items;
    for (int chain = 0; chain < MOST_EMITS && optimiser->target.allowed & LK_INLINE; chain++) {
        const Value *made = step->values[step->count - 1];
        if (made->holders || made->last_step <= step - steps)
            return 0;
        step = &steps[made->last_step];
        if (thinly_set(optimiser, step) != made)
            return rank_as_host(optimiser, made->last_step);
    }
    return 0;
}

/* Whether the new kernel reads its array only nearby. */
static bool is_local(const Binding *binding, int slot) {
    for (int axis = 0; axis < binding->kernel->rank; axis++) {
        Reach reach = binding_stencil(binding, slot, axis, axis);
        if (!reach.bounded || reach.high - reach.low > 2 * NEARBY)
            return false;
    }
    return true;
}

StepList invert_steps(Optimiser *optimiser) {
    FOR_EACH (step, optimiser->graph->steps) {
        int rank = host_rank(optimiser, step);
        if (!rank || !can_hold_partials(optimiser, step))
            continue;
        const Binding *thin = specialised_binding(optimiser, step);
        const Function *kernel = thin->kernel;
        Derivation derivation = {{kernel}, .pass = LK_INVERT};
        for (int i = 0; i < least(kernel->scalar_count, MOST_LATE_SCALARS); i++)
            if (kernel->indexing_scalars >> i & 1 && step->binding->scalars[i].whole > NEARBY)
                derivation.facts[i] = NO_RADIUS;
        const Binding *binding =
            bind_derived(optimiser, &derivation, invert, thin, NULL, step->values);
        if (!binding || !(optimiser->target.forced & LK_INVERT ||
                          is_local(binding, kernel->results.items[0].array->from->slot)))
            continue;
        if (!is_sound(optimiser->graph, step))
            continue;
        Step whole = *step;
        whole.thin = step->binding;
        whole.binding = binding;
        whole.sets_few = true;
        whole.is_harmless = footprint_sets_unread(optimiser->graph->arena, step->binding,
                                                  step->binding->kernel->results.items[0].array);
        specialise_step(optimiser, &whole);
        if (binding->kernel->rank > rank)
            unroll_to_rank(optimiser, &whole, rank);
        if (whole.binding->kernel->rank != rank)
            continue;
        *step = whole;
        optimiser->graph->applied |= LK_INVERT;
    }
    return optimiser->graph->steps;
}
