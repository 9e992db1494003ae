#include "graph/merge.h"

#include "base/numbers.h"
#include "base/text.h"
#include "graph/outputs.h"
#include "ir/access.h"
#include "ir/prepare.h"
#include "ir/range.h"
#include "ir/rebuild.h"
#include "simd/regions.h"

enum {
    SMALL_KERNEL = 150, /* nodes; two larger ones gain nothing by sharing their registers */
    MOST_NODES = 2400,
    GHOSTS_SHRINK_BY = 8 /* once their tests are decided */
};

typedef struct Merger {
    Builder builder;
    const Function *first, *second;
    const signed char *facts;
    Array *first_arrays[MOST_MERGED_SLOTS], *second_arrays[MOST_MERGED_SLOTS];
    const Splice *own;      /* of the first kernel, at the cell itself */
    HeldOutputs made, last; /* by that, and by the second */
    int nodes, most_nodes;
    bool has_failed;
} Merger;

/* One copy of the first kernel. */
typedef struct Copy {
    Node *cell[MAX_RANK];      /* null at the cell itself */
    Node *unwrapped[MAX_RANK]; /* where the cell is found by going round: the index before that */
    HeldOutputs outputs;
    Merger *merger;
} Copy;

/* A read near a cell that was found by going round goes round too, and so is still a stencil's. */
static void keep_unwrapped(Copy *copy, const Node *old, Node *model, int axis) {
    Builder *builder = &copy->merger->builder;
    Affine index = affine_of(old->arguments[axis]);
    int along = affine_axis(&index);
    if (along < 0 || !copy->unwrapped[along])
        return;
    if (index.count != 1 || index.terms[0].factor != 1 ||
        old->array->extent[axis] != copy->merger->first->domain[along] ||
        (old->boundary[axis] > BOUNDARY_INSIDE && old->boundary[axis] != BOUNDARY_WRAP)) {
        copy->merger->has_failed = true;
        return;
    }
    model->arguments[axis] = build_with(builder, OP_ADD, copy->unwrapped[along], index.constant);
    model->boundary[axis] = BOUNDARY_WRAP;
}

static Node *replace_in_first(void *context, Builder *builder, const Node *old, Node *model) {
    Copy *copy = context;
    if (old->op == OP_OUTPUT) {
        PUSH(builder->arena, copy->outputs, hold_output(old, model));
        return model->arguments[0];
    }
    if (!copy->cell[0])
        return NULL;
    /* At another cell, an access is inside only in the lanes that asked for it. */
    for (int axis = 0; op_is(old->op, ACCESSES) && axis < node_index_count(old); axis++) {
        if (model->boundary[axis] == BOUNDARY_INSIDE)
            model->boundary[axis] = BOUNDARY_CHECK;
        if (old->op == OP_LOAD && old->array->kind == ARRAY_PARAMETER)
            keep_unwrapped(copy, old, model, axis);
    }
    return old->op == OP_INDEX  ? copy->cell[old->number]
           : old->op == OP_EMIT ? model->arguments[0]
                                : NULL;
}

static Node *made_element(Merger *merger, HeldOutputs outputs, int slot, const Node *load) {
    const Array *output = array_in_slot(merger->first, slot);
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
    merger->has_failed |= merger->nodes > merger->most_nodes;
    if (merger->has_failed)
        return build_number(builder, load->type, 0);
    for (int axis = 0; axis < merger->first->rank; axis++) {
        Node *extent = splice_value(merger->own, merger->first->domain[axis]);
        if (copy->unwrapped[axis])
            copy->cell[axis] = build_binary(builder, OP_MOD, copy->cell[axis], extent);
        else if (!merger->second->is_built_in) /* whose reads its launch has checked */
            build(builder, (Node){OP_ASSERT, LK_BOOL,
                                  ARGUMENTS(is_inside(builder, copy->cell[axis], extent)),
                                  .text = "a read is outside its array"});
    }
    splice_body(splice_begin(builder, merger->first, merger->first_arrays, replace_in_first, copy));
    return made_element(merger, copy->outputs, slot, load);
}

static Node *read_made(Merger *merger, int slot, const Node *load) {
    const Array *output = array_in_slot(merger->first, slot);
    Copy copy = {.merger = merger};
    bool is_forwarded = merger->facts[IS_FORWARDED], is_own = !is_forwarded;
    for (int cell_axis = 0; cell_axis < merger->first->rank; cell_axis++) {
        int axis = axis_following(output, cell_axis);
        Node *index = copy.cell[cell_axis] = load->arguments[axis];
        bool is_same = index->op == OP_INDEX && index->number == cell_axis;
        is_own &= is_same;
        if (load->boundary[axis] == BOUNDARY_WRAP && (!is_same || is_forwarded))
            copy.unwrapped[cell_axis] = index;
        else if (load->boundary[axis] > BOUNDARY_INSIDE && (!is_same || is_forwarded))
            merger->has_failed = true;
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
        return splice_value(merger->own, array_in_slot(first, slot)->extent[old->number]);
    return slot >= first->input_count ? read_made(merger, slot, model) : NULL;
}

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
    const Array *made =
        array_in_slot(reads->merger->first, reads->merger->facts[node->array->slot]);
    for (int axis = 0; axis < node->array->rank; axis++) {
        const Node *index = node->arguments[axis];
        reads->has_far |= index->op == OP_INDEX ? axis_following(made, index->number) != axis
                                                : index->op != OP_CONSTANT;
    }
}

static bool recomputes_in_interior(Arena *scratch, const Merger *merger) {
    Reads general = {.merger = merger}, interior = general;
    block_visit(&merger->second->body, find_far_read, &general);
    if (general.has_far)
        block_visit(&specialise_region(scratch, merger->second, REGION_INTERIOR, 0)->body,
                    find_far_read, &interior);
    return interior.has_far;
}

static bool only_edges_change(Arena *scratch, const Function *kernel) {
    const Function *interior = specialise_region(scratch, kernel, REGION_INTERIOR, 0);
    return count_reads(interior, -1) == count_operations(interior, OP_OUTPUT) &&
           !count_operations(interior, OP_SELECT) && !count_operations(interior, OP_IF);
}

static bool can_be_merged(Arena *scratch, const Merger *merger) {
    const Function *first = merger->first, *second = merger->second;
    bool is_forwarded = merger->facts[IS_FORWARDED];
    bool takes_ghosts = merger->facts[IS_FORWARDED] == IF_ONLY_EDGES_CHANGE;
    return merger->nodes <= MOST_NODES &&
           (takes_ghosts ||
            least(block_size(&first->body), block_size(&second->body)) <= SMALL_KERNEL) &&
           outputs_can_be_held(first) && outputs_can_be_held(second) &&
           !count_operations(first, OP_FOR) && !count_operations(second, OP_FOR) &&
           (!takes_ghosts || only_edges_change(scratch, first)) &&
           (is_forwarded || !recomputes_in_interior(scratch, merger));
}

Function *merge_kernels(Arena *arena, Arena *scratch, const Derivation *derivation) {
    const Function *first = derivation->kernels[0], *second = derivation->kernels[1];
    Merger merger = {
        begin_like(scratch, first, text_format(arena, "%s + %s", first->name, second->name)), first,
        second, derivation->facts, .nodes = block_size(&first->body) + block_size(&second->body)};
    merger.most_nodes =
        MOST_NODES * (merger.facts[IS_FORWARDED] == IF_ONLY_EDGES_CHANGE ? GHOSTS_SHRINK_BY : 1);
    if (!can_be_merged(scratch, &merger))
        return NULL;
    Builder *builder = &merger.builder;
    Function *kernel = builder->function;
    build_scalars_like(builder, second);
    add_ports(&merger);

    Copy own = {0};
    Splice *splice = splice_begin(builder, first, merger.first_arrays, replace_in_first, &own);
    if (!merger.facts[IS_FORWARDED]) {
        splice_domain(splice);
        splice_body(splice);
    }
    merger.own = splice;
    merger.made = own.outputs;
    splice = splice_begin(builder, second, merger.second_arrays, replace_in_second, &merger);
    splice_domain(splice);
    splice_body(splice);
    FOR_EACH (held, merger.made)
        if (merger.first_arrays[held->slot])
            store_output(builder, merger.first_arrays[held->slot], held);
    FOR_EACH (held, merger.last)
        store_output(builder, merger.second_arrays[held->slot], held);
    if (merger.has_failed)
        return NULL;
    if (merger.nodes > MOST_NODES) {
        kernel = prepare_derived(scratch, scratch, kernel);
        if (block_size(&kernel->body) > MOST_NODES)
            return NULL;
    }
    return prepare_derived(arena, scratch, kernel);
}
