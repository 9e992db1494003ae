/* Asks early for what a pass through whole arrays is about to read. */
#include "base/memory.h"
#include "jit/emitter.h"

enum { BYTES_AHEAD = 3072, ROWS_AHEAD = 12, PAGE = 4096, PAGES_AT_ONCE = 4 };

/* A core fetches from several pages at once faster than from one. So the lines of one block of
 * pages ask for those of the next in another order, which goes round its pages. */
static Ref across_pages(Emitter *emitter, Ref address) {
    LLVMBuilderRef builder = emitter->builder;
    int64_t block = (int64_t)PAGE * PAGES_AT_ONCE, round = (int64_t)CACHE_LINE * PAGES_AT_ONCE;
    Ref at = LLVMBuildPtrToInt(builder, address, emitter->i64, "");
    Ref page = multiply(emitter, both(emitter, at, whole64(emitter, round - CACHE_LINE)),
                        whole64(emitter, PAGE / CACHE_LINE));
    Ref line = LLVMBuildUDiv(builder, both(emitter, at, whole64(emitter, block - round)),
                             whole64(emitter, PAGES_AT_ONCE), "");
    Ref next = add(emitter, both(emitter, at, whole64(emitter, -block)), whole64(emitter, block));
    return LLVMBuildIntToPtr(builder, add(emitter, next, add(emitter, page, line)),
                             emitter->pointer, "");
}

void note_stream(Emitter *emitter, const Node *load, int part, Ref address) {
    int offset = part % emitter->group.across * emitter->lanes * type_size(load->type);
    if (offset % CACHE_LINE == 0)
        PUSH(emitter->arena, emitter->streams, (struct Stream){load->array, address});
}

void prefetch(Emitter *emitter, Ref address, CacheWanted cache) {
    apply_intrinsic(
        emitter, "llvm.prefetch",
        (Ref[]){address, whole32(emitter, 0), whole32(emitter, cache), whole32(emitter, 1)}, 4);
}

/* Where a group's rows are short, what lies a little further on is its own next row. */
static Ref bytes_ahead(Emitter *emitter, const Array *array) {
    Ref ahead = whole64(emitter, BYTES_AHEAD);
    if (emitter->group.rows == 1)
        return ahead;
    Ref pitch = emitter->storage[array->id].pitch[array->rank - 2];
    return choose(
        emitter, compare(emitter, LLVMIntSLE, pitch, whole64(emitter, 2 * PAGE)),
        greater(emitter, multiply(emitter, pitch, whole64(emitter, emitter->group.rows)), ahead),
        ahead);
}

static void prefetch_stream(Emitter *emitter, const Array *array, Ref address) {
    const Function *kernel = emitter->version->kernel;
    int last = array->rank - 1;
    if (last == 0) {
        prefetch(emitter, across_pages(emitter, address), SECOND_CACHE);
    } else if (emitter->layout->has_whole_rows && array->extent[last]->op != OP_CONSTANT &&
               array->extent[last] != kernel->domain[kernel->rank - 1]) {
        /* A thin slab reads a little of each long row, which may lie across two lines. */
        address = offset_by(emitter, address,
                            multiply(emitter, emitter->storage[array->id].pitch[last - 1],
                                     whole64(emitter, ROWS_AHEAD)));
        for (int side = -1; side <= 1; side += 2)
            prefetch(emitter,
                     offset_by(emitter, address,
                               whole64(emitter, CACHE_LINE / 4 + (int64_t)side * CACHE_LINE / 2)),
                     SECOND_CACHE);
    } else {
        prefetch(emitter, offset_by(emitter, address, bytes_ahead(emitter, array)), SECOND_CACHE);
    }
}

static Branch begin_if_any(Emitter *emitter, uint64_t slots, Odds odds) {
    Ref wanted = both(emitter, emitter->prefetching, whole64(emitter, (int64_t)slots));
    return begin_if(emitter, compare(emitter, LLVMIntNE, wanted, whole64(emitter, 0)), odds);
}

static uint64_t slot_bit(const Array *array) {
    return UINT64_C(1) << array->slot % 64;
}

void emit_prefetches(Emitter *emitter, int first) {
    const struct Stream *streams = emitter->streams.items;
    uint64_t slots = 0;
    for (int i = first; i < emitter->streams.count; i++)
        slots |= slot_bit(streams[i].array);
    if (!slots)
        return;
    Branch any = begin_if_any(emitter, slots, RARELY);
    for (; slots; slots &= slots - 1) {
        Branch one = begin_if_any(emitter, slots & -slots, USUALLY);
        for (int i = first; i < emitter->streams.count; i++)
            if (slot_bit(streams[i].array) == (slots & -slots))
                prefetch_stream(emitter, streams[i].array, streams[i].address);
        end_if(emitter, &one);
    }
    end_if(emitter, &any);
    emitter->streams.count = first;
}

static Ref field_of(Emitter *emitter, Ref base, size_t offset) {
    return offset_by(emitter, base, whole64(emitter, (int64_t)offset));
}

static void take_later_run(Emitter *emitter, Ref upcoming) {
    Ref cursor = field_of(emitter, upcoming, offsetof(Upcoming, later));
    Ref later = load_as(emitter, emitter->pointer, cursor);
    store_at(emitter, upcoming, load_as(emitter, LLVMVectorType(emitter->i64, 2), later));
    store_at(emitter, cursor, field_of(emitter, later, sizeof(MemoryRun)));
}

/* The state stays in memory, since the kernel has better uses for the registers. */
void prefetch_upcoming(Emitter *emitter) {
    Branch wanted =
        begin_if(emitter, LLVMBuildIsNotNull(emitter->builder, emitter->pace, ""), RARELY);
    Ref upcoming =
        load_field(emitter, emitter->pointer, emitter->launch, offsetof(Launch, upcoming));
    Ref next = load_as(emitter, emitter->i64, upcoming);
    Ref end = load_as(emitter, emitter->i64, field_of(emitter, upcoming, offsetof(MemoryRun, end)));
    jump_if(emitter, compare(emitter, LLVMIntUGE, next, end), wanted.otherwise, EITHER_WAY);
    Loop lines = begin_loop(emitter, next, add(emitter, next, emitter->pace));
    prefetch(emitter, LLVMBuildIntToPtr(emitter->builder, lines.value, emitter->pointer, ""),
             SECOND_CACHE);
    end_loop(emitter, &lines, whole64(emitter, CACHE_LINE));
    next = get(emitter, lines.slot);
    store_at(emitter, upcoming, next);
    Branch ended = begin_if(emitter, compare(emitter, LLVMIntUGE, next, end), RARELY);
    take_later_run(emitter, upcoming);
    end_if(emitter, &ended);
    end_if(emitter, &wanted);
}
