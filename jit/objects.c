#include "jit/objects.h"

#include <llvm-c/IRReader.h>
#include <string.h>

#include "jit/compile.h"
#include "jit/fork_gate.h"

typedef struct Making {
    Compilation compilation;
    const char *target, *text; /* the kernel's symbol, or else the module */
    Object object;
} Making;

static void parse_module(Compilation *compilation, const char *text) {
    Error *error = compilation->arena->error;
    compilation->machine = target_machine(error, &compilation->target, EFFORT_FULL);
    LLVMContextRef context = compilation->context = LLVMContextCreate();
    char *message = NULL;
    if (LLVMParseIRInContext(context,
                             LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "table"),
                             &compilation->module, &message)) {
        error_set(error, LK_ERROR_INTERNAL, NOWHERE, "LLVM failed to read a module: %s", message);
        LLVMDisposeMessage(message);
        error_rethrow(error);
    }
    LLVMSetTarget(compilation->module, compilation->target.triple);
    LLVMTargetDataRef data = LLVMCreateTargetDataLayout(compilation->machine);
    LLVMSetModuleDataLayout(compilation->module, data);
    LLVMDisposeTargetData(data);
}

static void make(void *context) {
    Making *making = context;
    Compilation *compilation = &making->compilation;
    compilation->target = target_describe(compilation->arena, making->target, 0);
    if (compilation->kernel) {
        compile_layout(compilation);
        compile_module(compilation, making->text);
        making->object.code = compiled_code(compilation);
    } else {
        parse_module(compilation, making->text);
    }
    compile_output(compilation, LLVMObjectFile);
    making->object.size = LLVMGetBufferSize(compilation->output);
    making->object.bytes = arena_copy(compilation->arena, LLVMGetBufferStart(compilation->output),
                                      making->object.size);
}

static Object try_making(Making making) {
    Error *error = making.compilation.arena->error;
    fork_gate_enter();
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    lk_status status = error_try(error, make, &making);
    float_mode_restore(mode);
    compilation_free(&making.compilation);
    fork_gate_leave();
    if (status)
        error_rethrow(error);
    return making.object;
}

Object jit_compile_object(Arena *arena, const Function *kernel, CodeOptions options,
                          const char *target, const char *symbol) {
    return try_making((Making){{arena, kernel, .options = options}, target, .text = symbol});
}

Object jit_assemble_object(Arena *arena, const char *module, const char *target) {
    return try_making((Making){{.arena = arena}, target, .text = module});
}
