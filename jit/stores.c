/* Writes: to a cell's local arrays, and of its outputs. */
#include "jit/emitter.h"

enum { MOST_INTERLEAVED = 4 };     /* as many as Storage.components holds */
enum { UNPOLLED_BYTES = 1 << 16 }; /* of a local array, which take no time to zero */

static Ref mask_or_null(Emitter *emitter, int part) {
    return emitter->is_full ? NULL : active_lanes(emitter, part);
}

/* Parked lanes are outside the array's scope, so all can be zeroed. */
void emit_local(Emitter *emitter, const Node *local) {
    const Storage *storage = &emitter->storage[local->array->id];
    if (!storage->origin)
        place_local(emitter, local->array);
    Ref bytes = multiply(emitter, storage->pitch[0],
                         widen(emitter, part_of(emitter, local->array->extent[0], 0)));
    if (!LLVMIsAConstantInt(bytes) || LLVMConstIntGetSExtValue(bytes) > UNPOLLED_BYTES)
        fail_if_stopped(emitter);
    LLVMBuildMemSet(emitter->builder, storage->origin, LLVMConstNull(emitter->i8), bytes, 1);
}

void emit_store(Emitter *emitter, const Node *store) {
    const Array *array = store->array;
    FOR_EACH_PART(part, emitter) {
        Resolved at = resolve_indices(emitter, store, part, array->rank);
        Ref address = local_address(emitter, array, &at, part), mask = mask_or_null(emitter, part);
        Ref value = to_element(emitter, array->type,
                               vector_of(emitter, store->arguments[array->rank], part));
        if (is_vector(address))
            scatter(emitter, address, value, mask);
        else
            store_at(
                emitter, address,
                mask ? choose(emitter, mask, value, load_as(emitter, LLVMTypeOf(value), address))
                     : value);
    }
}

/* ---- Outputs ---- */

static Ref cell_address(Emitter *emitter, const Array *output, int part, Ref component) {
    int rank = emitter->version->kernel->rank;
    Ref index[MAX_RANK + 1] = {0};
    for (int axis = 0; axis < rank; axis++)
        index[axis] =
            add(emitter, emitter->cell[axis], whole64(emitter, part_offset(emitter, axis, part)));
    index[rank] = component;
    return element_address(emitter, output, index);
}

static void store_vectors(Emitter *emitter, const Array *output, Pack values, bool streams) {
    FOR_EACH_PART(part, emitter) {
        Ref address = cell_address(emitter, output, part, NULL);
        if (!streams) {
            store_masked(emitter, address, values.part[part], mask_or_null(emitter, part));
            continue;
        }
        Ref store = store_at(emitter, address, values.part[part]);
        LLVMMetadataRef one = LLVMValueAsMetadata(whole32(emitter, 1));
        LLVMSetAlignment(store, (unsigned)(emitter->lanes * type_size(output->type) < 64
                                               ? emitter->lanes * type_size(output->type)
                                               : 64));
        LLVMSetMetadata(
            store,
            LLVMGetMDKindIDInContext(emitter->context, "nontemporal", sizeof "nontemporal" - 1),
            LLVMMetadataAsValue(emitter->context, LLVMMDNodeInContext2(emitter->context, &one, 1)));
    }
}

static void store_interleaved(Emitter *emitter, const Array *output, int count) {
    const Storage *storage = &emitter->storage[output->id];
    int lanes = emitter->lanes, picks[MOST_INTERLEAVED * 64];
    for (int i = 0; i < count * lanes; i++)
        picks[i] = i % count * lanes + i / count;
    FOR_EACH_PART(part, emitter) {
        Ref components[MOST_INTERLEAVED];
        for (int i = 0; i < MOST_INTERLEAVED; i++)
            components[i] = storage->components[i < count ? i : 0].part[part];
        Ref all = concatenate(emitter, components, MOST_INTERLEAVED);
        store_at(emitter, cell_address(emitter, output, part, NULL),
                 shuffle(emitter, all, NULL, picks, count * lanes));
    }
}

static void store_component(Emitter *emitter, const Node *node, Pack values) {
    const Array *output = node->array;
    Storage *storage = &emitter->storage[output->id];
    const Node *component = node->arguments[1], *count = output->extent[output->rank - 1];
    if (emitter->is_full && component->op == OP_CONSTANT && count->op == OP_CONSTANT &&
        count->constant.whole <= MOST_INTERLEAVED) {
        storage->components[component->constant.whole] = values;
        if (component->constant.whole == count->constant.whole - 1)
            store_interleaved(emitter, output, (int)count->constant.whole);
        return;
    }
    Ref apart = multiply(emitter, ramp(emitter, emitter->i64, 1),
                         splat(emitter, storage->pitch[output->rank - 2]));
    FOR_EACH_PART(part, emitter) {
        Ref first =
            cell_address(emitter, output, part, widen(emitter, part_of(emitter, component, part)));
        scatter(emitter, offset_by(emitter, first, apart), values.part[part],
                mask_or_null(emitter, part));
    }
}

void emit_output(Emitter *emitter, const Node *node) {
    Pack values = {0};
    FOR_EACH_PART(part, emitter)
    values.part[part] =
        to_element(emitter, node->type, vector_of(emitter, node->arguments[0], part));
    if (node->count == 2) {
        store_component(emitter, node, values);
    } else if (emitter->is_full && emitter->layout->is_light) {
        Branch branch = begin_if(emitter, emitter->streaming, RARELY);
        store_vectors(emitter, node->array, values, true);
        begin_else(emitter, &branch);
        store_vectors(emitter, node->array, values, false);
        end_if(emitter, &branch);
    } else {
        store_vectors(emitter, node->array, values, false);
    }
}
