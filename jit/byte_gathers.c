/* No processor gathers bytes, so each lane gets the word that holds its own: out of a few vectors
 * if the array is a short table or the lanes lie close together, and otherwise by a gather. */
#include "base/memory.h"
#include "jit/read.h"

enum { WORD = 4, WINDOW = 2 * CACHE_LINE, LONGEST_TABLE = 2 * WINDOW, BYTES_BEHIND = 32 };

static Ref byte_of(Emitter *emitter, Ref words, Ref offsets) {
    Ref bits = LLVMBuildShl(emitter->builder, both(emitter, offsets, whole_like(offsets, WORD - 1)),
                            whole_like(offsets, 3), "");
    return LLVMBuildTrunc(emitter->builder, LLVMBuildLShr(emitter->builder, words, bits, ""),
                          type_like(emitter->i8, words), "");
}

static Ref in_words(Emitter *emitter, Ref bytes) {
    return LLVMBuildAShr(emitter->builder, bytes, whole_like(bytes, 2), "");
}

static Ref narrow(Emitter *emitter, Ref whole) {
    return LLVMBuildTrunc(emitter->builder, whole, emitter->i32, "");
}

/* An aligned word lies in the same page as each of its bytes. */
static Ref from_anywhere(Emitter *emitter, Ref base, Ref offsets, Ref mask) {
    LLVMBuilderRef builder = emitter->builder;
    Ref past = both(emitter, LLVMBuildPtrToInt(builder, base, emitter->i32, ""),
                    whole32(emitter, WORD - 1));
    base = offset_by(emitter, base, LLVMBuildNeg(builder, widen(emitter, past), ""));
    Ref bytes =
        add(emitter, both(emitter, offsets, whole_like(offsets, WORD - 1)), splat(emitter, past));
    Ref words = add(emitter, in_words(emitter, offsets), in_words(emitter, bytes));
    words = gather(emitter, emitter->i32, LLVMBuildGEP2(builder, emitter->i32, base, &words, 1, ""),
                   mask);
    return byte_of(emitter, words, bytes);
}

/* `count` is in words, or null. */
static Ref words_in_window(const Read *read, Ref address, Ref count, Ref offsets) {
    Array words = *read->array;
    words.type = LK_I32;
    Read as_words = {read->emitter, .array = &words, .element = read->emitter->i32};
    return permute(&as_words, address, count, in_words(read->emitter, offsets));
}

/* Each of these two opens a branch, and leaves the bytes in `slot`. */

static Branch begin_if_table(const Read *read, Ref base, Ref offsets, Ref slot) {
    Emitter *emitter = read->emitter;
    const Storage *storage = &emitter->storage[read->array->id];
    Ref size = bytes_between(emitter, storage->begin, storage->end);
    Ref has_whole_words =
        LLVMBuildIsNull(emitter->builder, both(emitter, size, whole64(emitter, WORD - 1)), "");
    Branch branch =
        begin_if(emitter,
                 both(emitter, has_whole_words,
                      compare(emitter, LLVMIntULE, size, whole64(emitter, LONGEST_TABLE))),
                 EITHER_WAY);
    offsets = add(emitter, offsets,
                  splat(emitter, narrow(emitter, bytes_between(emitter, storage->begin, base))));
    Ref count = in_words(emitter, narrow(emitter, size));
    Ref rest = greater(emitter, subtract(emitter, count, whole32(emitter, WINDOW / WORD)),
                       whole32(emitter, 0));
    Ref low = words_in_window(read, storage->begin, count, offsets);
    Ref high = words_in_window(read, offset_by(emitter, storage->begin, whole64(emitter, WINDOW)),
                               rest, offsets);
    Ref is_low = compare(emitter, LLVMIntSLT, offsets, whole_like(offsets, WINDOW));
    put(emitter, slot, byte_of(emitter, choose(emitter, is_low, low, high), offsets));
    return branch;
}

static Branch begin_if_close(const Read *read, Ref base, Ref offsets, Ref mask, Ref slot) {
    Emitter *emitter = read->emitter;
    const Storage *storage = &emitter->storage[read->array->id];
    Ref first = LLVMBuildExtractElement(emitter->builder, offsets, whole32(emitter, 0), "");
    first = subtract(emitter, first, whole32(emitter, BYTES_BEHIND));
    offsets = subtract(emitter, offsets, splat(emitter, first));
    Ref address = offset_by(emitter, base, widen(emitter, first));
    Ref is_stored =
        both(emitter, compare(emitter, LLVMIntSGE, address, storage->begin),
             compare(emitter, LLVMIntSLE, offset_by(emitter, address, whole64(emitter, WINDOW)),
                     storage->end));
    Ref are_close = compare(emitter, LLVMIntULT, offsets, whole_like(offsets, WINDOW));
    are_close = mask ? either(emitter, are_close, negated(emitter, mask)) : are_close;
    Branch branch =
        begin_if(emitter, both(emitter, is_stored, all_lanes(emitter, are_close)), EITHER_WAY);
    put(emitter, slot, byte_of(emitter, words_in_window(read, address, NULL, offsets), offsets));
    return branch;
}

Ref gather_bytes(const Read *read, Ref base, Ref offsets, Ref mask) {
    Emitter *emitter = read->emitter;
    const Lanes *lanes = emitter->version->lanes;
    bool is_scattered = false;
    for (int axis = 0; axis <= read->last; axis++)
        is_scattered |= is_looked_up(lanes, read->load, axis);
    if (emitter->lanes * WORD != CACHE_LINE || (is_scattered && read->last > 0) ||
        (lanes == &emitter->layout->general && emitter->layout->interior.kernel))
        return from_anywhere(emitter, base, offsets, mask);
    Ref slot = new_slot(emitter, type_like(emitter->i8, offsets));
    Branch branch = is_scattered ? begin_if_table(read, base, offsets, slot)
                                 : begin_if_close(read, base, offsets, mask, slot);
    begin_else(emitter, &branch);
    put(emitter, slot, from_anywhere(emitter, base, offsets, mask));
    end_if(emitter, &branch);
    return get(emitter, slot);
}
