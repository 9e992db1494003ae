/* The inline pass merges two steps on one domain into one kernel, so that what passes between them
 * stays in registers: a producer and its consumer, or siblings that read the same array.
 *
 * A consumer that reads its producer at other cells than its own gets a copy of the producer for
 * each such read. That is done only where those reads are at the edges, as a boundary condition's
 * are. All rounds of a loop must share their kernels, so two rounds' steps are merged only by
 * moving the place where rounds begin. */
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "graph/cost.h"
#include "graph/outputs.h"
#include "graph/pass.h"
#include "ir/access.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "simd/regions.h"

enum {
    MOST_SLOTS = 32,
    SMALL_KERNEL = 150, /* nodes; two larger ones gain nothing by sharing their registers */
    MOST_NODES = 2400,
    FURTHEST_BACK = 8 /* steps */
};

/* The facts: for each input of the second kernel, the first's slot that has its value, or
 * NEW_INPUT; and from IS_WANTED on, by slot, whether anything else needs each of the first's
 * outputs. */
enum { NEW_INPUT = -1, IS_WANTED = MOST_SLOTS };

/* ---- The merged kernel ---- */

typedef struct Merger {
    Builder builder;
    const Function *first, *second;
    const signed char *facts;
    Array *first_arrays[MOST_SLOTS], *second_arrays[MOST_SLOTS];
    const Splice *own;      /* of the first kernel, at the cell itself */
    HeldOutputs made, last; /* by that, and by the second */
    int nodes;
    bool has_failed;
} Merger;

/* One copy of the first kernel. */
typedef struct Copy {
    Node *cell[MAX_RANK]; /* null at the cell itself */
    HeldOutputs outputs;
} Copy;

static Node *replace_in_first(void *context, Builder *builder, const Node *old, Node *model) {
    Copy *copy = context;
    if (old->op == OP_OUTPUT) {
        PUSH(builder->arena, copy->outputs, hold_output(old, model));
        return model->arguments[0];
    }
    if (!copy->cell[0])
        return NULL;
    /* At another cell, an access is inside only in the lanes that asked for it. */
    for (int axis = 0; op_is(old->op, ACCESSES) && axis < node_index_count(old); axis++)
        if (model->boundary[axis] == BOUNDARY_INSIDE)
            model->boundary[axis] = BOUNDARY_CHECK;
    return old->op == OP_INDEX  ? copy->cell[old->number]
           : old->op == OP_EMIT ? model->arguments[0]
                                : NULL;
}

static Node *made_element(Merger *merger, HeldOutputs outputs, int slot, const Node *load) {
    const Array *output = merger->first->results.items[slot - merger->first->input_count].array;
    FOR_EACH (held, outputs) {
        bool is_same = held->slot == slot;
        for (int axis = 0; axis < output->rank; axis++)
            is_same &= !(output->components >> axis & 1) ||
                       node_is_whole(load->arguments[axis], held->components[axis]);
        if (is_same)
            return held->value;
    }
    merger->has_failed = true;
    return build_number(&merger->builder, load->type, 0);
}

static Node *is_inside(Builder *builder, Node *index, Node *extent) {
    return build_binary(builder, OP_AND,
                        build_binary(builder, OP_LE, build_number(builder, LK_I32, 0), index),
                        build_binary(builder, OP_LT, index, extent));
}

static Node *recompute(Merger *merger, int slot, const Node *load, Copy *copy) {
    Builder *builder = &merger->builder;
    merger->nodes += block_size(&merger->first->body);
    merger->has_failed |= merger->nodes > MOST_NODES;
    if (merger->has_failed)
        return build_number(builder, load->type, 0);
    for (int axis = 0; axis < merger->first->rank; axis++)
        build(builder, (Node){OP_ASSERT, LK_BOOL,
                              ARGUMENTS(is_inside(builder, copy->cell[axis],
                                                  builder->function->domain[axis])),
                              .text = "a read is outside its array"});
    splice_body(splice_begin(builder, merger->first, merger->first_arrays, replace_in_first, copy));
    return made_element(merger, copy->outputs, slot, load);
}

static Node *read_made(Merger *merger, int slot, const Node *load) {
    const Array *output = merger->first->results.items[slot - merger->first->input_count].array;
    Copy copy = {0};
    bool is_own = true;
    for (int cell_axis = 0; cell_axis < merger->first->rank; cell_axis++) {
        int axis = axis_following(output, cell_axis);
        Node *index = copy.cell[cell_axis] = load->arguments[axis];
        bool is_same = index->op == OP_INDEX && index->number == cell_axis;
        is_own &= is_same;
        merger->has_failed |= !is_same && load->boundary[axis] > BOUNDARY_INSIDE;
    }
    return is_own ? made_element(merger, merger->made, slot, load)
                  : recompute(merger, slot, load, &copy);
}

static Node *replace_in_second(void *context, Builder *builder, const Node *old, Node *model) {
    Merger *merger = context;
    const Function *first = merger->first;
    if (old->op == OP_ARGUMENT)
        model->number += first->scalar_count;
    if (old->op == OP_OUTPUT) {
        PUSH(builder->arena, merger->last, hold_output(old, model));
        return model->arguments[0];
    }
    if (!old->array || old->array->kind != ARRAY_PARAMETER ||
        merger->facts[old->array->slot] == NEW_INPUT)
        return NULL;
    int slot = (unsigned char)merger->facts[old->array->slot];
    if (old->op == OP_EXTENT)
        return splice_value(merger->own, first->arrays.items[slot]->extent[old->number]);
    return slot >= first->input_count ? read_made(merger, slot, model) : NULL;
}

/* Inputs, then per-cell outputs, then collectors: each the first kernel's, then the second's. */
static void add_ports(Merger *merger) {
    for (ArrayKind kind = ARRAY_PARAMETER; kind <= ARRAY_COLLECTOR; kind++) {
        FOR_EACH (array, merger->first->arrays)
            if ((*array)->kind == kind &&
                (kind != ARRAY_OUTPUT || merger->facts[IS_WANTED + (*array)->slot]))
                merger->first_arrays[(*array)->slot] = build_port_like(&merger->builder, *array);
        FOR_EACH (array, merger->second->arrays) {
            if ((*array)->kind != kind)
                continue;
            int shared = kind == ARRAY_PARAMETER ? merger->facts[(*array)->slot] : NEW_INPUT;
            merger->second_arrays[(*array)->slot] =
                shared == NEW_INPUT                   ? build_port_like(&merger->builder, *array)
                : shared < merger->first->input_count ? merger->first_arrays[shared]
                                                      : NULL;
        }
    }
}

typedef struct Reads {
    const Merger *merger;
    bool has_far;
} Reads;

static void find_far_read(Node *node, void *context) {
    Reads *reads = context;
    if (node->op != OP_LOAD || node->array->kind != ARRAY_PARAMETER ||
        reads->merger->facts[node->array->slot] < reads->merger->first->input_count)
        return;
    for (int axis = 0; axis < node->array->rank; axis++)
        reads->has_far |=
            node->arguments[axis]->op != OP_INDEX && node->arguments[axis]->op != OP_CONSTANT;
}

static bool recomputes_in_interior(Arena *scratch, const Merger *merger) {
    Reads general = {.merger = merger}, interior = general;
    block_visit(&merger->second->body, find_far_read, &general);
    if (general.has_far)
        block_visit(&specialise_region(scratch, merger->second, REGION_INTERIOR, 0)->body,
                    find_far_read, &interior);
    return interior.has_far;
}

static Function *merge(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *first = derivation->kernels[0], *second = derivation->kernels[1];
    Merger merger = {
        begin_like(scratch, first, text_format(arena, "%s + %s", first->name, second->name)), first,
        second, derivation->facts, .nodes = block_size(&first->body) + block_size(&second->body)};
    if (merger.nodes > MOST_NODES ||
        least(block_size(&first->body), block_size(&second->body)) > SMALL_KERNEL ||
        !outputs_can_be_held(first) || !outputs_can_be_held(second) ||
        count_operations(first, OP_FOR) + count_operations(second, OP_FOR) ||
        recomputes_in_interior(scratch, &merger))
        return NULL;
    Builder *builder = &merger.builder;
    Function *kernel = builder->function;
    build_scalars_like(builder, second);
    add_ports(&merger);

    Copy own = {0};
    Splice *splice = splice_begin(builder, first, merger.first_arrays, replace_in_first, &own);
    for (; kernel->rank < first->rank; kernel->rank++) {
        kernel->index_name[kernel->rank] = first->index_name[kernel->rank];
        kernel->domain[kernel->rank] = splice_value(splice, first->domain[kernel->rank]);
    }
    splice_body(splice);
    merger.own = splice;
    merger.made = own.outputs;
    splice_body(splice_begin(builder, second, merger.second_arrays, replace_in_second, &merger));
    FOR_EACH (held, merger.made)
        if (merger.first_arrays[held->slot])
            store_output(builder, merger.first_arrays[held->slot], held);
    FOR_EACH (held, merger.last)
        store_output(builder, merger.second_arrays[held->slot], held);
    return merger.has_failed ? NULL : prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

bool may_inline(const Step *step) {
    const Binding *binding = step->binding;
    return binding && !binding->reads_elements && !binding->kernel->rewrite &&
           !binding->kernel->may_run_long && !kernel_scatters(binding->kernel);
}

typedef struct Inliner {
    Optimiser *optimiser;
    StepList steps; /* so far */
    int index;      /* of the last of the old steps that those stand for */
} Inliner;

/* Whether any step but the last still needs an output of the step at `at`. */
static bool is_wanted(const Inliner *inliner, int at, const Value *value) {
    for (int between = at + 1; between < inliner->steps.count - 1; between++)
        if (step_slot(&inliner->steps.items[between], 0, value) >= 0)
            return true;
    return value->holders || value->last_step > inliner->index;
}

static void add_values(Step *merged, const Step *step, ArrayKind kind, const signed char *wanted) {
    for (int slot = 0; slot < step->count; slot++)
        if (step->binding->slots[slot].array->kind == kind && (!wanted || wanted[slot]))
            merged->values[merged->count++] = step->values[slot];
}

/* Returns whether the two have an array in common that is worth reading only once. */
static bool find_facts(const Inliner *inliner, int at, signed char *facts) {
    const Step *first = &inliner->steps.items[at];
    const Step *second = &inliner->steps.items[inliner->steps.count - 1];
    bool shares = false;
    for (int slot = 0; slot < second->input_count; slot++) {
        facts[slot] = (signed char)step_slot(first, 0, second->values[slot]);
        shares |= facts[slot] != NEW_INPUT &&
                  value_elements(second->values[slot]) >= second->binding->cells;
    }
    for (int slot = first->input_count; slot < first->count; slot++)
        facts[IS_WANTED + slot] = (signed char)is_wanted(inliner, at, first->values[slot]);
    return shares;
}

static bool can_merge(const Optimiser *optimiser, const Step *first, const Step *second) {
    if (!may_inline(first) || first->count + second->count > MOST_SLOTS)
        return false;
    const Function *a = first->binding->kernel, *b = second->binding->kernel;
    return a->rank == b->rank && a->scalar_count + b->scalar_count <= MOST_LATE_SCALARS &&
           memcmp(&first->binding->domain, &second->binding->domain, sizeof(Box)) == 0 &&
           /* a queue works out deferred scalars between steps, and the first may leave one */
           !(optimiser->target.keeps_order && second->entries > first->entries) &&
           !(second->binding->late && kernel_collects(a));
}

/* Merges the last step into the one at `at`. */
static bool try_merge(Inliner *inliner, int at) {
    Optimiser *optimiser = inliner->optimiser;
    Arena *arena = optimiser->graph->arena;
    Step *first = &inliner->steps.items[at],
         *second = &inliner->steps.items[inliner->steps.count - 1];
    if (!can_merge(optimiser, first, second))
        return false;
    Derivation derivation = {{first->binding->kernel, second->binding->kernel}, .pass = LK_INLINE};
    if (!find_facts(inliner, at, derivation.facts))
        return false;

    Step merged = *first;
    merged.values = NEW_ARRAY(arena, Value *, first->count + second->count);
    merged.count = 0;
    add_values(&merged, first, ARRAY_PARAMETER, NULL);
    for (int slot = 0; slot < second->input_count; slot++)
        if (derivation.facts[slot] == NEW_INPUT)
            merged.values[merged.count++] = second->values[slot];
    merged.input_count = merged.count;
    add_values(&merged, first, ARRAY_OUTPUT, derivation.facts + IS_WANTED);
    add_values(&merged, second, ARRAY_OUTPUT, NULL);
    add_values(&merged, first, ARRAY_COLLECTOR, NULL);
    add_values(&merged, second, ARRAY_COLLECTOR, NULL);
    merged.binding = merged.count > optimiser->target.most_arrays
                         ? NULL
                         : bind_derived(optimiser, &derivation, merge, first->binding,
                                        second->binding, merged.values);
    if (!merged.binding)
        return false;
    merged.merged[0] = arena_copy(arena, first, sizeof *first);
    merged.merged[1] = arena_copy(arena, second, sizeof *second);
    *first = merged;
    inliner->steps.count--;
    optimiser->graph->applied |= LK_INLINE;
    return true;
}

static bool feeds(const Step *earlier, const Step *step) {
    for (int slot = 0; slot < step->input_count; slot++)
        if (step_slot(earlier, earlier->input_count, step->values[slot]) >= 0)
            return true;
    return false;
}

static bool reads_own_cell(const Step *step, int slot) {
    bool does = may_inline(step);
    for (int along = 0; does && along < step->binding->kernel->rank; along++) {
        Reach reach = binding_stencil(
            step->binding, slot, axis_following(step->binding->slots[slot].array, along), along);
        does = reach.bounded && !reach.low && !reach.high;
    }
    return does;
}

/* Whether the next few steps would keep all that a step makes in registers. */
static bool is_used_up_soon(const Inliner *inliner, const Step *step) {
    const Step *old = inliner->optimiser->graph->steps.items;
    bool is = true;
    for (int output = step->input_count; is && output < step->count; output++) {
        const Value *value = step->values[output];
        is =
            value->rank && !value->holders && value->last_step < inliner->index + FURTHEST_BACK / 2;
        for (int index = inliner->index; is && index <= value->last_step; index++)
            for (int slot = 0; slot < old[index].input_count; slot++)
                is &= old[index].values[slot] != value || reads_own_cell(&old[index], slot);
    }
    return is;
}

/* The last step of a round takes in the next round's first, as streaming does a collision. */
static void merge_across_rounds(Inliner *inliner) {
    int at = inliner->steps.count - 2;
    if (at < 0 || inliner->optimiser->target.keeps_order)
        return;
    Step *first = &inliner->steps.items[at];
    if (!first->begins_round && feeds(first, first + 1) && is_used_up_soon(inliner, first) &&
        try_merge(inliner, at))
        first->begins_round = true;
}

/* The last step moves back, as far as the latest one that it depends on. Returns whether it joined
 * the step just before it, which may then do the same. */
static bool merge_last(Inliner *inliner) {
    const Step *steps = inliner->steps.items;
    int last = inliner->steps.count - 1;
    int furthest = inliner->optimiser->target.keeps_order ? 1 : FURTHEST_BACK;
    for (int at = last - 1; at >= most(last - furthest, 0) && !steps[at + 1].begins_round; at--) {
        bool is_producer = feeds(&steps[at], &steps[last]);
        if ((is_producer || at == last - 1) && try_merge(inliner, at))
            return at == last - 1;
        if (is_producer)
            break;
    }
    return false;
}

static StepList merge_steps(Optimiser *optimiser, bool takes_cheap) {
    Inliner inliner = {.optimiser = optimiser};
    for (; inliner.index < optimiser->graph->steps.count; inliner.index++) {
        const Step *step = &optimiser->graph->steps.items[inliner.index];
        PUSH(optimiser->graph->arena, inliner.steps, *step);
        bool repays = pass_applies(optimiser, LK_INLINE, step);
        if (!may_inline(step) || !(repays || (takes_cheap && repays_merging(step))))
            continue;
        if (step->begins_round && repays)
            merge_across_rounds(&inliner);
        for (bool goes_on = !step->begins_round; goes_on;)
            goes_on = merge_last(&inliner);
    }
    return inliner.steps;
}

static int count_kernels(Arena *arena, StepList steps) {
    LIST(const Function *) kernels = {0};
    FOR_EACH (step, steps) {
        bool is_new = step->binding != NULL;
        for (int i = 0; is_new && i < kernels.count; i++)
            is_new = kernels.items[i] != step->binding->kernel;
        if (is_new)
            PUSH(arena, kernels, step->binding->kernel);
    }
    return kernels.count;
}

/* Steps that would not repay a new kernel are merged too, unless that leaves more to compile. */
StepList inline_steps(Optimiser *optimiser) {
    Graph *graph = optimiser->graph;
    unsigned applied = graph->applied;
    bool has_cheap = false;
    FOR_EACH (step, graph->steps)
        has_cheap |= repays_merging(step) && !pass_applies(optimiser, LK_INLINE, step);
    StepList steps = merge_steps(optimiser, has_cheap);
    if (!has_cheap ||
        count_kernels(graph->arena, steps) <= count_kernels(graph->arena, graph->steps))
        return steps;
    graph->applied = applied;
    return merge_steps(optimiser, false);
}
