#include "jit/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "ir/scalar.h"

/* Our own IR has done the simplifying. What is left is to put variables into registers, to share
 * loads between the rows of a group, and to lift what does not change out of the loops. */
static const char PASSES[] =
    "function(sroa,early-cse<memssa>,simplifycfg,loop-mssa(loop-rotate,licm),instsimplify,"
    "early-cse,adce,simplifycfg)";
static const char PASSES_BUT_LOOPS[] = "function(sroa,early-cse<memssa>,adce,simplifycfg)";
static const char FEWEST_PASSES[] = "function(sroa,early-cse,simplifycfg)";

/* LLVM's loop passes take time as the square of a function's blocks. So in the end does its
 * optimising back end, and as the square of each block's length. A kernel of a hundred lines has a
 * few hundred blocks. */
enum {
    MOST_BLOCKS_FOR_LOOP_PASSES = 1000,
    MOST_BLOCKS_TO_OPTIMISE = 2500,
    LONGEST_BLOCK_TO_OPTIMISE = 16000
};

/* Without AVX-512, a gather or a scatter becomes several instructions for each of its addresses. */
static int instruction_length(LLVMValueRef instruction, const Target *target) {
    enum { LENGTH_OF_A_LANE = 8 };
    LLVMTypeRef type = LLVMTypeOf(instruction);
    bool has_addresses =
        LLVMIsAGetElementPtrInst(instruction) && LLVMGetTypeKind(type) == LLVMVectorTypeKind;
    return has_addresses && target->vector_bytes < 64
               ? LENGTH_OF_A_LANE * (int)LLVMGetVectorSize(type)
               : 1;
}

static int block_length(LLVMBasicBlockRef block, const Target *target) {
    int length = 0;
    for (LLVMValueRef each = LLVMGetFirstInstruction(block); each;
         each = LLVMGetNextInstruction(each))
        length += instruction_length(each, target);
    return length;
}

Effort effort_for(LLVMValueRef function, const Target *target) {
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        if (block_length(block, target) > LONGEST_BLOCK_TO_OPTIMISE)
            return EFFORT_LEAST;
    unsigned blocks = LLVMCountBasicBlocks(function);
    if (blocks > MOST_BLOCKS_TO_OPTIMISE)
        return EFFORT_LEAST;
    return blocks > MOST_BLOCKS_FOR_LOOP_PASSES ? EFFORT_BUT_LOOPS : EFFORT_FULL;
}

static const char *keep_message(Arena *arena, char *message) {
    char copy[8192];
    snprintf(copy, sizeof copy, "%s", message);
    LLVMDisposeMessage(message);
    return arena_string(arena, copy, strlen(copy));
}

Target target_describe(Arena *arena, const char *name, int lanes) {
    Target target = {.is_host = !name};
    if (name) {
        const char *colon = strchrnul(name, ':');
        target = (Target){arena_string(arena, name, (size_t)(colon - name)),
                          *colon ? colon + 1 : "generic", .features = ""};
        target.vector_bytes = named_vector_bytes(arena->error, target.triple, target.cpu);
    } else {
        target.triple = keep_message(arena, LLVMGetDefaultTargetTriple());
        target.cpu = keep_message(arena, LLVMGetHostCPUName());
        target.features = keep_message(arena, LLVMGetHostCPUFeatures());
        target.vector_bytes = target_host_vector_bytes();
    }
    if (!name && lanes && 4 * lanes < target.vector_bytes) {
        target.vector_bytes = 4 * lanes;
        target.features = text_format(arena, "%s,-avx512f", target.features);
    }
    target.is_x86 = strncmp(target.triple, "x86_64", strlen("x86_64")) == 0;
    if (target.is_x86 && strcmp(target.cpu, "generic") == 0)
        target.cpu = "x86-64";
    target.is_wasm = strncmp(target.triple, "wasm32", strlen("wasm32")) == 0;
    if (target.is_wasm)
        target.features = "+simd128,+atomics,+bulk-memory,+nontrapping-fptoint,+sign-ext";
    target.has_fma = !name           ? math_has_fma()
                     : target.is_x86 ? target.vector_bytes >= 32
                                     : !target.is_wasm;
    target.has_avx2 = target.is_x86 && target.vector_bytes >= 32;
    target.has_mask_registers = target.vector_bytes == 64;
    target.registers = (target.is_x86 && !target.has_mask_registers) || target.is_wasm ? 16 : 32;
    return target;
}

static void start_once(void) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeWebAssemblyTargetInfo();
    LLVMInitializeWebAssemblyTarget();
    LLVMInitializeWebAssemblyTargetMC();
    LLVMInitializeWebAssemblyAsmPrinter();
}

void target_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
}

_Noreturn static void throw_message(Error *error, const char *doing, char *message) {
    error_set(error, LK_ERROR_INTERNAL, NOWHERE, "LLVM failed %s: %s", doing, message);
    LLVMDisposeMessage(message);
    error_rethrow(error);
}

void check_llvm(Error *error, LLVMErrorRef failure, const char *doing) {
    if (!failure)
        return;
    char *message = LLVMGetErrorMessage(failure), *copy = LLVMCreateMessage(message);
    LLVMDisposeErrorMessage(message);
    throw_message(error, doing, copy);
}

LLVMTargetMachineRef target_machine(Error *error, const Target *target, Effort effort) {
    LLVMTargetRef back_end = NULL;
    char *message = NULL;
    target_start();
    if (LLVMGetTargetFromTriple(target->triple, &back_end, &message))
        throw_message(error, "to find the target", message);
    return LLVMCreateTargetMachine(
        back_end, target->triple, target->cpu, target->features,
        effort == EFFORT_LEAST ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault,
        target->is_wasm ? LLVMRelocStatic : LLVMRelocPIC, LLVMCodeModelSmall);
}

/* LLVM makes its timers' lock on first use, and publishes it where a host's ThreadSanitizer cannot
 * see. A run of no passes, made once, leaves that nothing to report. */
static void run_no_passes(void) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(LLVMModuleCreateWithNameInContext("", context),
                                         "no-op-module", NULL, options);
    if (failure)
        LLVMConsumeError(failure);
    LLVMDisposePassBuilderOptions(options);
    LLVMContextDispose(context);
}

static bool selects_constant_masks(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMIsASelectInst(value) && LLVMGetTypeKind(type) == LLVMVectorTypeKind &&
           LLVMTypeOf(LLVMGetOperand(value, 0)) == LLVMGetElementType(type) &&
           LLVMIsConstant(LLVMGetOperand(value, 1)) && LLVMIsConstant(LLVMGetOperand(value, 2));
}

static void select_by_lane(LLVMBuilderRef builder, LLVMValueRef select) {
    LLVMTypeRef type = LLVMTypeOf(select), i32 = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
    LLVMPositionBuilderBefore(builder, select);
    LLVMValueRef first = LLVMBuildInsertElement(builder, LLVMGetPoison(type),
                                                LLVMGetOperand(select, 0), LLVMConstNull(i32), "");
    LLVMValueRef zeros = LLVMConstNull(LLVMVectorType(i32, LLVMGetVectorSize(type)));
    LLVMSetOperand(select, 0,
                   LLVMBuildShuffleVector(builder, first, LLVMGetPoison(type), zeros, ""));
}

/* With AVX-512, LLVM 19 may never finish code that combines two masks which scalars have chosen
 * between constants. Its passes make such choices out of branches. */
static void splat_mask_choices(LLVMModuleRef module) {
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
             block = LLVMGetNextBasicBlock(block))
            for (LLVMValueRef value = LLVMGetFirstInstruction(block); value;
                 value = LLVMGetNextInstruction(value))
                if (selects_constant_masks(value))
                    select_by_lane(builder, value);
    LLVMDisposeBuilder(builder);
}

void target_optimise(Error *error, LLVMTargetMachineRef machine, LLVMModuleRef module,
                     Effort effort) {
    static const char *const passes[] = {[EFFORT_FULL] = PASSES,
                                         [EFFORT_BUT_LOOPS] = PASSES_BUT_LOOPS,
                                         [EFFORT_LEAST] = FEWEST_PASSES};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, run_no_passes);
    char *message = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        throw_message(error, "to verify a kernel", message);
    LLVMDisposeMessage(message);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, passes[effort], machine, options);
    LLVMDisposePassBuilderOptions(options);
    check_llvm(error, failure, "to optimise a kernel");
    splat_mask_choices(module);
}

LLVMMemoryBufferRef target_emit(Error *error, LLVMTargetMachineRef machine, LLVMModuleRef module,
                                LLVMCodeGenFileType type) {
    LLVMMemoryBufferRef buffer = NULL;
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, type, &message, &buffer))
        throw_message(error, "to emit a kernel", message);
    return buffer;
}
