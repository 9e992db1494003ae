/* Writes: to a cell's local arrays, and of its outputs. */
#include "ir/access.h"
#include "jit/emitter.h"

enum { MOST_INTERLEAVED = 32 };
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
    FOR_EACH_PART (part, emitter) {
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

/* `node` gives the components' indices. Without it they are zero. */
static Ref cell_address(Emitter *emitter, const Array *output, int part, const Node *node) {
    Ref index[MAX_RANK] = {0};
    for (int axis = 0, along = 0, component = 1; axis < output->rank; axis++) {
        if (!(output->components >> axis & 1)) {
            index[axis] = add(emitter, emitter->cell[along],
                              whole64(emitter, part_offset(emitter, along, part)));
            along++;
        } else if (node) {
            index[axis] = widen(emitter, part_of(emitter, node->arguments[component++], part));
        }
    }
    return element_address(emitter, output, index);
}

void find_rows_written(Emitter *emitter) {
    FOR_EACH_NODE (node, emitter->version->kernel->body) {
        bool is_plain = node->op == OP_OUTPUT;
        for (int i = 1; is_plain && i < node->count; i++)
            is_plain = node->arguments[i]->invariant;
        for (int part = 0; is_plain && part < emitter->parts; part++)
            keep_for_reuse(emitter, cell_address(emitter, node->array, part, node));
    }
}

static void store_vectors(Emitter *emitter, const Node *node, Pack values, bool streams) {
    const Array *output = node->array;
    FOR_EACH_PART (part, emitter) {
        Ref address = cell_address(emitter, output, part, node);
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

/* Each vector that is stored takes its lanes from the components in turn. */
static void store_interleaved(Emitter *emitter, const Array *output, const Pack *components,
                              int count) {
    int lanes = emitter->lanes, picks[64];
    FOR_EACH_PART (part, emitter) {
        Ref address = cell_address(emitter, output, part, NULL);
        for (int first = 0; first < count * lanes; first += lanes) {
            Ref vector = components[first % count].part[part];
            for (int turn = 1; turn < least(count, lanes); turn++) {
                for (int lane = 0; lane < lanes; lane++)
                    picks[lane] = lane % count == turn ? lanes + (first + lane) / count
                                  : turn == 1          ? (first + lane) / count
                                                       : lane;
                vector = shuffle(emitter, vector, components[(first + turn) % count].part[part],
                                 picks, lanes);
            }
            store_at(emitter,
                     offset_by(emitter, address,
                               whole64(emitter, (int64_t)first * type_size(output->type))),
                     vector);
        }
    }
}

/* For an output whose innermost axis is one of components. Those come in order. */
static void store_component(Emitter *emitter, const Node *node, Pack values) {
    const Array *output = node->array;
    Storage *storage = &emitter->storage[output->id];
    const Node *component = node->arguments[1], *count = output->extent[output->rank - 1];
    if (emitter->is_full && node->count == 2 && component->op == OP_CONSTANT &&
        count->op == OP_CONSTANT && count->constant.whole <= MOST_INTERLEAVED) {
        if (!storage->components)
            storage->components = NEW_ARRAY(emitter->arena, Pack, MOST_INTERLEAVED);
        storage->components[component->constant.whole] = values;
        if (component->constant.whole == count->constant.whole - 1)
            store_interleaved(emitter, output, storage->components, (int)count->constant.whole);
        return;
    }
    Ref pitch = storage->pitch[axis_following(output, emitter->version->kernel->rank - 1)];
    Ref apart = multiply(emitter, ramp(emitter, emitter->i64, 1), splat(emitter, pitch));
    FOR_EACH_PART (part, emitter)
        scatter(emitter, offset_by(emitter, cell_address(emitter, output, part, node), apart),
                values.part[part], mask_or_null(emitter, part));
}

void emit_output(Emitter *emitter, const Node *node) {
    Pack values = {0};
    FOR_EACH_PART (part, emitter)
        values.part[part] =
            to_element(emitter, node->type, vector_of(emitter, node->arguments[0], part));
    if (node->array->components >> (node->array->rank - 1) & 1) {
        store_component(emitter, node, values);
    } else if (emitter->is_full && emitter->layout->is_light && !emitter->layout->has_whole_rows) {
        Branch branch = begin_if(emitter, emitter->streaming, RARELY);
        store_vectors(emitter, node, values, true);
        begin_else(emitter, &branch);
        store_vectors(emitter, node, values, false);
        end_if(emitter, &branch);
    } else {
        store_vectors(emitter, node, values, false);
    }
}
