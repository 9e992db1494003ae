/* Asks early for what a pass through whole arrays is about to read. */
#include "base/memory.h"
#include "jit/emitter.h"

enum { BYTES_AHEAD = 3072, PAGE = 4096, PAGES_AT_ONCE = 4, INTO_SECOND_CACHE = 2 };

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

void emit_prefetches(Emitter *emitter, int first) {
    if (emitter->streams.count == first)
        return;
    Branch branch = begin_if(emitter, emitter->prefetching, RARELY);
    for (int i = first; i < emitter->streams.count; i++) {
        Ref address = emitter->streams.items[i].address;
        address = emitter->streams.items[i].array->rank == 1
                      ? across_pages(emitter, address)
                      : offset_by(emitter, address, whole64(emitter, BYTES_AHEAD));
        apply_intrinsic(emitter, "llvm.prefetch",
                        (Ref[]){address, whole32(emitter, 0), whole32(emitter, INTO_SECOND_CACHE),
                                whole32(emitter, 1)},
                        4);
    }
    end_if(emitter, &branch);
    emitter->streams.count = first;
}
