/* Writes: to a cell's local arrays, of its outputs, and of emits that need no log. */
#include "ir/access.h"
#include "jit/emitter.h"

enum { MOST_INTERLEAVED = 32 };
enum { UNPOLLED_BYTES = 1 << 16 }; /* of a local array, which take no time to zero */

static Ref mask_or_null(Emitter *emitter, int part) {
    return emitter->is_full ? NULL : active_lanes(emitter, part);
}

typedef struct Uses {
    const Array *array;
    int count;
} Uses;

static void count_use(Node *node, void *context) {
    Uses *uses = context;
    uses->count += node->array == uses->array || node->op == OP_EXIT;
}

/* The accesses of an array, and the exits, that a node has inside it. */
static int uses_in(const Node *node, const Array *array) {
    Uses uses = {array, 0};
    count_use((Node *)node, &uses);
    block_visit(&node->body, count_use, &uses);
    block_visit(&node->otherwise, count_use, &uses);
    return uses.count;
}

/* Whether the first thing done to a local array is a loop that only stores each of its elements. */
static bool is_filled_at_once(const Node *local) {
    const Array *array = local->array;
    const Node *loop = local->next;
    while (loop && !uses_in(loop, array))
        loop = loop->next;
    if (!loop || loop->op != OP_FOR || array->rank > 1 || uses_in(loop, array) > 1 ||
        !node_is_whole(loop->arguments[0], 0) || loop->arguments[1] != array->extent[0] ||
        !node_is_whole(loop->arguments[2], 1))
        return false;
    FOR_EACH_NODE (node, loop->body)
        if (node->op == OP_STORE && node->array == array)
            return node->arguments[0] == loop;
    return false;
}

/* Parked lanes are outside the array's scope, so all can be zeroed. */
void emit_local(Emitter *emitter, const Node *local) {
    const Storage *storage = &emitter->storage[local->array->id];
    if (!storage->origin)
        place_local(emitter, local->array);
    if (local->array->is_covered || is_filled_at_once(local))
        return;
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

void store_emit(Emitter *emitter, const Node *emit, int part, Ref value) {
    int last = emit->array->rank - 1;
    Resolved at = resolve_indices(emitter, emit, part, last + 1);
    bool is_contiguous = classify_access(emitter->version->lanes, emit).kind == ACCESS_CONTIGUOUS &&
                         emit->boundary[last] != BOUNDARY_WRAP;
    if (is_contiguous)
        at.index[last] = first_index(emitter, emit, last, part);
    Ref address = element_address(emitter, emit->array, at.index);
    if (is_contiguous)
        store_masked(emitter, address, value, mask_or_null(emitter, part));
    else
        scatter(emitter, is_vector(address) ? address : splat(emitter, address), value,
                mask_or_null(emitter, part));
}

/* ---- Outputs ---- */

/* `node` gives the components' indices. Without it they are zero. */
static Ref cell_address(Emitter *emitter, const Array *output, int part, const Node *node) {
    Ref index[MAX_RANK] = {0};
    for (int axis = 0, along = 0, component = 1; axis < output->rank; axis++) {
        if (!(output->components >> axis & 1)) {
            int row = node && along == emitter->version->kernel->rank - 2 ? node->number : 0;
            index[axis] = add(emitter, emitter->cell[along],
                              whole64(emitter, part_offset(emitter, along, part) + row));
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

Ref component_addresses(Emitter *emitter, const Node *output, int part) {
    const Array *array = output->array;
    Ref pitch = emitter->storage[array->id]
                    .pitch[axis_following(array, emitter->version->kernel->rank - 1)];
    return offset_by(emitter, cell_address(emitter, array, part, output),
                     multiply(emitter, ramp(emitter, emitter->i64, 1), splat(emitter, pitch)));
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
    FOR_EACH_PART (part, emitter)
        scatter(emitter, component_addresses(emitter, node, part), values.part[part],
                mask_or_null(emitter, part));
}

/* The ends of rows are not worth the code. */
static bool may_stream(const Emitter *emitter) {
    const Layout *layout = emitter->layout;
    return layout->is_light && !layout->has_whole_rows &&
           (emitter->version->lanes == &layout->interior || emitter->version->is_paired);
}

static void store_output(Emitter *emitter, const Node *node, bool streams) {
    Pack values = {0};
    FOR_EACH_PART (part, emitter)
        values.part[part] =
            to_element(emitter, node->type, vector_of(emitter, node->arguments[0], part));
    if (node->array->components >> (node->array->rank - 1) & 1)
        store_component(emitter, node, values);
    else
        store_vectors(emitter, node, values, streams);
}

static void store_outputs(Emitter *emitter, const Node *node, bool streams) {
    for (; node && node->op == OP_OUTPUT; node = node->next)
        store_output(emitter, node, streams);
}

void emit_outputs(Emitter *emitter, const Node *first) {
    bool are_interleaved = false; /* those wait for each other, so no branch may part them */
    for (const Node *node = first; node && node->op == OP_OUTPUT; node = node->next)
        are_interleaved |= node->array->components >> (node->array->rank - 1) & 1;
    if (are_interleaved || !emitter->is_full || !may_stream(emitter)) {
        store_outputs(emitter, first, false);
        return;
    }
    Branch branch = begin_if(emitter, emitter->streaming, RARELY);
    store_outputs(emitter, first, true);
    begin_else(emitter, &branch);
    store_outputs(emitter, first, false);
    end_if(emitter, &branch);
}
