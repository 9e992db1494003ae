/* Vectors of memory under a mask. LLVM's masked intrinsics are used only where the target has the
 * instruction, since it expands them elsewhere into a branch for each lane. The differences between
 * LLVM's versions are all here. */
#include <llvm/Config/llvm-config.h>

#include "jit/emitter.h"

/* Calls an intrinsic whose argument number `at` was its alignment, until LLVM 22 dropped that. */
static Ref call_masked(Emitter *emitter, const char *name, LLVMTypeRef data, Ref *arguments,
                       int at) {
    LLVMTypeRef types[] = {data, LLVMTypeOf(arguments[at - 1])};
    arguments[at] = whole32(emitter, 1);
    for (int i = at; LLVM_VERSION_MAJOR >= 22 && i < 3; i++)
        arguments[i] = arguments[i + 1];
    return call_intrinsic(emitter, name, types, 2, arguments, LLVM_VERSION_MAJOR >= 22 ? 3 : 4);
}

static bool is_narrow(LLVMTypeRef element) {
    return LLVMGetTypeKind(element) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(element) < 32;
}

static bool has_masked_moves(const Emitter *emitter, LLVMTypeRef vector) {
    return emitter->target->has_mask_registers ||
           (emitter->target->has_avx2 && !is_narrow(LLVMGetElementType(vector)));
}

static Ref element_at(Emitter *emitter, LLVMTypeRef element, Ref address, Ref lane) {
    return LLVMBuildGEP2(emitter->builder, element, address, &lane, 1, "");
}

Ref load_masked(Emitter *emitter, const Array *array, Ref address, Ref mask) {
    LLVMTypeRef element = element_type(emitter, array->type),
                vector = LLVMVectorType(element, (unsigned)emitter->lanes);
    if (!mask)
        return load_as(emitter, vector, address);
    if (has_masked_moves(emitter, vector))
        return call_masked(emitter, "llvm.masked.load", vector,
                           (Ref[]){address, NULL, to_bits(emitter, mask), LLVMConstNull(vector)},
                           1);

    /* A whole vector may be read wherever it lies within the array's own memory. */
    const Storage *storage = &emitter->storage[array->id];
    Ref end = element_at(emitter, element, address, whole64(emitter, emitter->lanes));
    Ref source = new_slot(emitter, emitter->pointer), copy = new_slot(emitter, vector);
    put(emitter, source, address);
    Branch strays = begin_if(emitter,
                             either(emitter, compare(emitter, LLVMIntULT, address, storage->begin),
                                    compare(emitter, LLVMIntUGT, end, storage->end)),
                             RARELY);
    put(emitter, copy, LLVMConstNull(vector));
    put(emitter, source, copy);
    Loop each = begin_each_lane(emitter, mask, EITHER_WAY);
    store_at(emitter, element_at(emitter, element, copy, each.value),
             load_as(emitter, element, element_at(emitter, element, address, each.value)));
    end_each_lane(emitter, &each);
    end_if(emitter, &strays);
    return load_as(emitter, vector, get(emitter, source));
}

Ref load_repeated(Emitter *emitter, const Array *array, Ref address, int count) {
    int picks[64];
    for (int lane = 0; lane < emitter->lanes; lane++)
        picks[lane] = lane % count;
    LLVMTypeRef whole =
        LLVMIntTypeInContext(emitter->context, 8 * (unsigned)type_size(array->type));
    return shuffle(emitter, load_as(emitter, LLVMVectorType(whole, (unsigned)count), address), NULL,
                   picks, emitter->lanes);
}

void store_masked(Emitter *emitter, Ref address, Ref value, Ref mask) {
    LLVMTypeRef vector = LLVMTypeOf(value), element = LLVMGetElementType(vector);
    if (!mask) {
        store_at(emitter, address, value);
        return;
    }
    Branch whole =
        begin_if(emitter, all_lanes(emitter, mask), USUALLY); /* AMD's masked store is slow */
    store_at(emitter, address, value);
    begin_else(emitter, &whole);
    if (has_masked_moves(emitter, vector)) {
        call_masked(emitter, "llvm.masked.store", vector,
                    (Ref[]){value, address, NULL, to_bits(emitter, mask)}, 2);
    } else {
        Ref copy = new_slot(emitter, vector);
        put(emitter, copy, value);
        Loop each = begin_each_lane(emitter, mask, EITHER_WAY);
        store_at(emitter, element_at(emitter, element, address, each.value),
                 load_as(emitter, element, element_at(emitter, element, copy, each.value)));
        end_each_lane(emitter, &each);
    }
    end_if(emitter, &whole);
}

static Ref bits_or_all(Emitter *emitter, Ref mask) {
    return mask ? to_bits(emitter, mask)
                : LLVMConstAllOnes(LLVMVectorType(emitter->i1, (unsigned)emitter->lanes));
}

Ref gather(Emitter *emitter, LLVMTypeRef element, Ref addresses, Ref mask) {
    LLVMTypeRef vector = type_like(element, addresses);
    return call_masked(emitter, "llvm.masked.gather", vector,
                       (Ref[]){addresses, NULL, bits_or_all(emitter, mask), LLVMConstNull(vector)},
                       1);
}

void scatter(Emitter *emitter, Ref addresses, Ref value, Ref mask) {
    LLVMTypeRef element = LLVMGetElementType(LLVMTypeOf(value));
    if (is_narrow(element)) { /* no processor scatters those */
        Ref values = new_slot(emitter, LLVMTypeOf(value)),
            places = new_slot(emitter, LLVMTypeOf(addresses));
        put(emitter, values, value);
        put(emitter, places, addresses);
        Loop each = begin_each_lane(emitter, mask ? mask : LLVMConstAllOnes(emitter->mask_type),
                                    EITHER_WAY);
        store_at(emitter,
                 load_as(emitter, emitter->pointer,
                         element_at(emitter, emitter->pointer, places, each.value)),
                 load_as(emitter, element, element_at(emitter, element, values, each.value)));
        end_each_lane(emitter, &each);
        return;
    }
    if (mask && !emitter->target->has_mask_registers) { /* inactive lanes write to a spare slot */
        addresses =
            choose(emitter, mask, addresses, splat(emitter, new_slot(emitter, emitter->i64)));
        mask = NULL;
    }
    call_masked(emitter, "llvm.masked.scatter", LLVMTypeOf(value),
                (Ref[]){value, addresses, NULL, bits_or_all(emitter, mask)}, 2);
}

Ref from_element(Emitter *emitter, Type type, Ref element) {
    return type == LK_BOOL ? compare(emitter, LLVMIntNE, element, whole_like(element, 0)) : element;
}

Ref to_element(Emitter *emitter, Type type, Ref value) {
    return type == LK_BOOL ? emit_operation(emitter, OP_CAST, LK_U8, LK_BOOL, &value) : value;
}
