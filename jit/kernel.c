/* A kernel's one function, and what it loads on entry. */
#include <string.h>

#include "jit/emitter.h"
#include "jit/routines.h"

static void set_attribute(Emitter *emitter, const char *name, const char *value) {
    LLVMAddAttributeAtIndex(emitter->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(emitter->context, name,
                                                      (unsigned)strlen(name), value,
                                                      (unsigned)strlen(value)));
}

static void set_number(Emitter *emitter, const char *name, int value) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(emitter->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(emitter->context, kind, (uint64_t)value));
}

static void begin_function(Emitter *emitter, const char *name) {
    LLVMContextRef context = emitter->context;
    emitter->i1 = LLVMInt1TypeInContext(context);
    emitter->i8 = LLVMInt8TypeInContext(context);
    emitter->i32 = LLVMInt32TypeInContext(context);
    emitter->i64 = LLVMInt64TypeInContext(context);
    emitter->pointer = LLVMPointerTypeInContext(context, 0);
    emitter->lanes = emitter->layout->lanes;
    unsigned mask_bits =
        emitter->target->has_mask_registers ? 1 : 8 * (unsigned)emitter->layout->lane_bytes;
    emitter->mask_type =
        LLVMVectorType(LLVMIntTypeInContext(context, mask_bits), (unsigned)emitter->lanes);

    emitter->function = LLVMAddFunction(
        emitter->module, name,
        LLVMFunctionType(emitter->i8, (LLVMTypeRef[]){emitter->pointer, emitter->pointer}, 2,
                         false));
    emitter->launch = LLVMGetParam(emitter->function, 0);
    emitter->routines = LLVMGetParam(emitter->function, 1);
    set_number(emitter, "nounwind", 0);
    /* LLVM does not align the stack for spills alone, and then each may span two cache lines. */
    if (emitter->target->vector_bytes > 16)
        set_number(emitter, "alignstack", emitter->target->vector_bytes);
    set_attribute(emitter, "prefer-vector-width", "512");
    set_attribute(emitter, "min-legal-vector-width", "512");

    Label entry = new_label(emitter, "entry"), setup = new_label(emitter, "setup");
    emitter->failed = new_label(emitter, "failed");
    LLVMPositionBuilderAtEnd(emitter->builder, emitter->failed);
    LLVMBuildRet(emitter->builder, LLVMConstNull(emitter->i8));
    LLVMPositionBuilderAtEnd(emitter->builder, entry);
    LLVMPositionBuilderBefore(emitter->prologue, LLVMBuildBr(emitter->builder, setup));
    LLVMPositionBuilderAtEnd(emitter->builder, setup);
}

static Ref load_flag(Emitter *emitter, size_t offset) {
    return compare(emitter, LLVMIntNE, load_field(emitter, emitter->i8, emitter->launch, offset),
                   LLVMConstNull(emitter->i8));
}

static void load_launch(Emitter *emitter) {
    Ref launch = emitter->launch;
    emitter->stop = load_field(emitter, emitter->pointer, launch, offsetof(Launch, stop));
    emitter->workspace = load_field(emitter, emitter->pointer, launch, offsetof(Launch, workspace));
    emitter->streaming = load_flag(emitter, offsetof(Launch, streaming));
    emitter->prefetching =
        load_field(emitter, emitter->i64, emitter->launch, offsetof(Launch, prefetching));
    emitter->pace = load_field(emitter, emitter->i64, launch, offsetof(Launch, pace));
    emitter->hidden_zero =
        load_field(emitter, emitter->i64, emitter->routines, offsetof(Routines, zero));
    emitter->zero_row =
        load_field(emitter, emitter->pointer, emitter->routines, offsetof(Routines, zero_row));
    load_windows(emitter);
}

void emit_kernel(Emitter *emitter, const char *name) {
    const Function *kernel = emitter->layout->general.kernel;
    emitter->storage = NEW_ARRAY(emitter->arena, Storage, kernel->arrays.count);
    emitter->gatherers = NEW_ARRAY(emitter->arena, Gatherer, kernel->arrays.count);
    begin_function(emitter, name);
    load_launch(emitter);
    emit_loop_nest(emitter);
    LLVMBuildRet(emitter->builder, LLVMConstInt(emitter->i8, 1, false));
}
