/* Asks early for what a loop will read some rounds on, where the processor would not. */
#include "base/memory.h"
#include "jit/emitter.h"

enum {
    ROUNDS_AHEAD = 24,
    ROWS_AHEAD = 4,
    NEAR_BYTES = 1 << 20 /* an array that is likely to be in cache */
};

/* The load of `columns[k]` that is an access's first index, or null. */
static const Node *index_list(const Emitter *emitter, const Node *access) {
    if ((access->op != OP_LOAD && access->op != OP_EMIT) || access->array->slot < 0 ||
        access->array->rank != 1 || !node_index_count(access))
        return NULL;
    const Node *load = access->arguments[0];
    return load->op == OP_LOAD && load->array->kind == ARRAY_PARAMETER && load->array->rank == 1 &&
                   load->arguments[0]->op == OP_FOR &&
                   emitter->version->open[load->arguments[0]->id].counter
               ? load
               : NULL;
}

/* For `v[columns[k]]`. A loop over ragged rows is mispredicted at each row's end, so the core does
 * not get far ahead. The rows follow each other, so looking past this one's end finds the next. */
static void look_along_list(Emitter *emitter, const Node *node) {
    const Node *list = index_list(emitter, node);
    if (!list)
        return;
    const Array *array = node->array;
    bool has_bins = node->op == OP_EMIT && array->collect != COLLECT_SET;
    Ref size = whole64(emitter, has_bins ? bin_size(array) : type_size(array->type));
    Ref bytes = multiply(emitter, widen(emitter, part_of(emitter, array->extent[0], 0)), size);
    const Storage *stored = &emitter->storage[list->array->id];
    Ref round = add(emitter, emitter->version->open[list->arguments[0]->id].counter,
                    whole64(emitter, ROUNDS_AHEAD));
    Ref next = element_address(emitter, list->array, &round);
    /* One test says that the array is large, and that the list has not ended. */
    Ref span =
        choose(emitter, compare(emitter, LLVMIntSGT, bytes, whole64(emitter, NEAR_BYTES)),
               LLVMBuildPtrDiff2(emitter->builder, emitter->i8, stored->end, stored->begin, ""),
               whole64(emitter, 0));
    Branch branch = begin_if(
        emitter,
        compare(emitter, LLVMIntULT,
                LLVMBuildPtrDiff2(emitter->builder, emitter->i8, next, stored->begin, ""), span),
        EITHER_WAY);
    Ref index = widen(emitter, load_as(emitter, emitter->i32, next));
    prefetch(emitter,
             has_bins ? offset_by(emitter, emitter->gatherers[array->id].bins,
                                  multiply(emitter, index, size))
                      : element_address(emitter, array, &index),
             FIRST_CACHE);
    end_if(emitter, &branch);
}

/* The next rows are taken to lie as far apart as the last two did. */
static void look_down_column(Emitter *emitter, const Node *load) {
    Ref index[MAX_RANK] = {0}, previous = new_slot(emitter, emitter->pointer);
    LLVMBuildStore(emitter->prologue, emitter->launch, previous);
    Branch branch = begin_if(
        emitter, LLVMBuildIsNotNull(emitter->builder, emitter->prefetching, ""), EITHER_WAY);
    for (int axis = 0; axis < load->array->rank; axis++)
        index[axis] = first_index(emitter, load, axis, 0);
    Ref address = element_address(emitter, load->array, index);
    Ref apart =
        LLVMBuildPtrDiff2(emitter->builder, emitter->i8, address, get(emitter, previous), "");
    put(emitter, previous, address);
    address = offset_by(emitter, address, multiply(emitter, apart, whole64(emitter, ROWS_AHEAD)));
    int bytes = COLUMN_VECTORS * emitter->lanes * type_size(load->type);
    for (int offset = 0; offset < bytes; offset += CACHE_LINE)
        prefetch(emitter, offset_by(emitter, address, whole64(emitter, offset)), SECOND_CACHE);
    end_if(emitter, &branch);
}

void look_ahead(Emitter *emitter, const Node *node) {
    if (emitter->lanes == 1)
        look_along_list(emitter, node);
    else if (emitter->group.across == COLUMN_VECTORS && !emitter->layout->walks &&
             walks_column(emitter->version->lanes, node))
        look_down_column(emitter, node);
}
