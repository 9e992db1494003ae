/* Where each of a kernel's arrays is: in a window, in the module itself, or in the workspace. */
#include "ir/access.h"
#include "jit/emitter.h"

static void load_window(Emitter *emitter, const Array *array, Ref windows) {
    Storage *storage = &emitter->storage[array->id];
    size_t window = sizeof(Window) * (size_t)array->slot;
#define FIELD(type, name)                                                                          \
    load_field(emitter, emitter->type, windows, window + offsetof(Window, name))
    *storage = (Storage){FIELD(pointer, origin), .begin = FIELD(pointer, begin),
                         .end = FIELD(pointer, end), .first_column = FIELD(i32, first_column),
                         .unwrapped = FIELD(i64, unwrapped)};
    int rank = emitter->layout->general.kernel->rank;
    storage->fold_axis = rank > 1 && array->rank >= rank ? axis_moving_with(array, 0) : NO_AXIS;
    if (storage->fold_axis != NO_AXIS) {
        storage->fold_row = FIELD(i64, fold_row);
        storage->fold_bytes = FIELD(i64, fold_bytes);
    }
    size_t first = window;
    for (int place = 0; place < array->rank; place++) {
        window = first + sizeof(int64_t) * (size_t)memory_axis(array->rank, array->planes, place);
        storage->pitch[place] = FIELD(i64, pitch);
        storage->extent[place] = FIELD(i32, extent);
    }
#undef FIELD
    const Node *row = array->rank > 1 ? array->extent[array->rank - 1] : NULL;
    if (row && row->op == OP_CONSTANT && row_is_short(row->constant.whole))
        storage->pitch[array->rank - 2] =
            whole64(emitter, row->constant.whole * type_size(array->type));
}

static void embed_table(Emitter *emitter, const Array *table) {
    Storage *storage = &emitter->storage[table->id];
    int64_t bytes = type_size(table->type);
    for (int axis = table->rank - 1; axis >= 0; axis--) {
        storage->pitch[axis] = whole64(emitter, bytes);
        bytes *= table->extent[axis]->constant.whole;
    }
    Ref data = LLVMConstStringInContext(emitter->context, table->data, (unsigned)bytes, true);
    Ref global = LLVMAddGlobal(emitter->module, LLVMTypeOf(data), "table");
    LLVMSetInitializer(global, data);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, 64);
    storage->origin = storage->begin = global;
    storage->end = offset_by(emitter, global, whole64(emitter, bytes));
    storage->first_column = whole32(emitter, 0);
}

void load_windows(Emitter *emitter) {
    Ref windows = load_field(emitter, emitter->pointer, emitter->launch, offsetof(Launch, windows));
    FOR_EACH (array, emitter->layout->general.kernel->arrays) {
        if ((*array)->slot >= 0)
            load_window(emitter, *array, windows);
        else if ((*array)->kind == ARRAY_TABLE)
            embed_table(emitter, *array);
    }
}

/* Each element of a local array is a row, with a place for each cell of the largest group. Locals
 * are laid out in the order in which they are first met, since that is when their extents are. */
void place_local(Emitter *emitter, const Array *array) {
    Storage *storage = &emitter->storage[array->id];
    VectorGroup group = emitter->layout->group;
    int cells = group.rows * group.across * emitter->lanes;
    Ref bytes = whole64(emitter, (int64_t)cells * type_size(array->type));
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        storage->pitch[axis] = bytes;
        bytes = multiply(emitter, bytes, widen(emitter, part_of(emitter, array->extent[axis], 0)));
    }
    storage->origin = storage->begin = emitter->workspace;
    storage->end = emitter->workspace = offset_by(emitter, emitter->workspace, bytes);
}
