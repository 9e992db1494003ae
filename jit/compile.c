#include "jit/compile.h"

#include <llvm-c/Target.h>
#include <string.h>

#include "ir/print.h"
#include "jit/emitter.h"
#include "jit/fork_gate.h"

static VectorUnit unit_of(Target target, CodeOptions options) {
    return (VectorUnit){
        target.vector_bytes,
        target.registers,
        options.lanes,
        options.row_groups,
        options.transposes,
        .has_slow_divider = target.has_mask_registers && !strstr(target.cpu, "znver")};
}

VectorUnit jit_vector_unit(Arena *arena, CodeOptions options) {
    return unit_of(target_describe(arena, NULL, options.lanes), options);
}

void compile_layout(Compilation *compilation) {
    compilation->layout = choose_layout(compilation->arena, compilation->kernel,
                                        unit_of(compilation->target, compilation->options));
    if (compilation->options.counts)
        instrument_layout(compilation->arena, &compilation->layout);
}

void compile_emit(Compilation *compilation, const char *symbol) {
    Error *error = compilation->arena->error;
    compilation->machine = target_machine(error, &compilation->target, EFFORT_FULL);
    LLVMContextRef context = compilation->context = LLVMContextCreate();
    compilation->module = LLVMModuleCreateWithNameInContext(compilation->kernel->name, context);
    compilation->builder = LLVMCreateBuilderInContext(context);
    compilation->prologue = LLVMCreateBuilderInContext(context);
    LLVMSetTarget(compilation->module, compilation->target.triple);
    LLVMTargetDataRef data = LLVMCreateTargetDataLayout(compilation->machine);
    LLVMSetModuleDataLayout(compilation->module, data);
    LLVMDisposeTargetData(data);

    Emitter emitter = {compilation->arena,
                       &compilation->target,
                       &compilation->layout,
                       context,
                       compilation->module,
                       compilation->builder,
                       .prologue = compilation->prologue};
    emit_kernel(&emitter, symbol);
    compilation->effort = effort_for(emitter.function, &compilation->target);
}

void compile_optimise(Compilation *compilation) {
    Error *error = compilation->arena->error;
    if (compilation->effort == EFFORT_LEAST) {
        LLVMTargetMachineRef hasty = target_machine(error, &compilation->target, EFFORT_LEAST);
        LLVMDisposeTargetMachine(compilation->machine);
        compilation->machine = hasty;
    }
    target_optimise(error, compilation->machine, compilation->module, compilation->effort);
}

void compile_module(Compilation *compilation, const char *symbol) {
    compile_emit(compilation, symbol);
    compile_optimise(compilation);
}

void compile_output(Compilation *compilation, LLVMCodeGenFileType type) {
    compilation->output =
        target_emit(compilation->arena->error, compilation->machine, compilation->module, type);
}

Code compiled_code(const Compilation *compilation) {
    const Layout *layout = &compilation->layout;
    return (Code){.lanes = layout->lanes,
                  .group_rows = layout->group.rows,
                  .group_cells = layout->group.rows * layout->group.across * layout->lanes,
                  .cost = layout->cost,
                  .is_unoptimised = compilation->effort == EFFORT_LEAST,
                  .is_light = layout->is_light,
                  .reads_columns = layout->reads_columns,
                  .is_total = layout->is_total};
}

void compilation_free(Compilation *compilation) {
    if (compilation->output)
        LLVMDisposeMemoryBuffer(compilation->output);
    if (compilation->context) {
        LLVMDisposeBuilder(compilation->builder);
        LLVMDisposeBuilder(compilation->prologue);
        LLVMContextDispose(compilation->context);
    }
    if (compilation->machine)
        LLVMDisposeTargetMachine(compilation->machine);
}

/* ---- Listings ---- */

typedef struct Listing {
    Compilation compilation;
    Text *text;
    lk_listing kind;
    char *message; /* LLVM's, while it is being copied */
    const char *target;
} Listing;

static void list_versions(Text *text, const Layout *layout) {
    text_add(text, "; at edges and tails: one vector of %d lanes at a time, under a mask\n",
             layout->lanes);
    print_function(text, layout->general.kernel, lanes_remark, &layout->general);
    if (!layout->interior.kernel)
        return;
    text_add(text, "\n; in the interior: groups of %d by %d vectors\n", layout->group.rows,
             layout->group.across);
    if (layout->reuse)
        text_add(text, "; with terms that are reused from neighbouring cells\n");
    if (layout->paired.kernel)
        text_add(text, "; with the cells of one colour from two rows in each vector\n");
    const Lanes *inner = layout->paired.kernel ? &layout->paired : &layout->interior;
    print_function(text, inner->kernel, lanes_remark, inner);
    const struct {
        const Lanes *lanes;
        const char *where;
    } others[] = {{&layout->head, "the first vector of the interior's rows"},
                  {&layout->tail, "the last vector of the interior's rows"},
                  {&layout->any_row, "the rows at the edges, and what groups leave over"}};
    for (int i = 0; i < COUNT_OF(others); i++) {
        if (!others[i].lanes->kernel)
            continue;
        text_add(text, "\n; in %s\n", others[i].where);
        print_function(text, others[i].lanes->kernel, lanes_remark, others[i].lanes);
    }
}

static void list(void *context) {
    Listing *listing = context;
    Compilation *compilation = &listing->compilation;
    compilation->target =
        target_describe(compilation->arena, listing->target, compilation->options.lanes);
    compile_layout(compilation);
    if (listing->kind == LK_LISTING_IR) {
        list_versions(listing->text, &compilation->layout);
        return;
    }
    compile_module(compilation,
                   text_format(compilation->arena, "kernel.%s", compilation->kernel->name));
    if (listing->kind == LK_LISTING_LLVM) {
        listing->message = LLVMPrintModuleToString(compilation->module);
        text_add(listing->text, "%s", listing->message);
        return;
    }
    compile_output(compilation, LLVMAssemblyFile);
    text_add(listing->text, "%.*s", (int)LLVMGetBufferSize(compilation->output),
             LLVMGetBufferStart(compilation->output));
}

void jit_list(Text *text, const Function *kernel, CodeOptions options, lk_listing kind,
              const char *target) {
    Listing listing = {
        {text->arena, kernel, .options = options}, text, .kind = kind, .target = target};
    fork_gate_enter();
    lk_status status = error_try(text->arena->error, list, &listing);
    LLVMDisposeMessage(listing.message);
    compilation_free(&listing.compilation);
    fork_gate_leave();
    if (status)
        error_rethrow(text->arena->error);
    FOR_EACH (variant, kernel->variants) {
        text_add(text, "\n%s variant %d, for launches whose sizes and scalars allow it\n",
                 kind == LK_LISTING_ASSEMBLY ? "//" : ";",
                 (int)(variant - kernel->variants.items) + 1);
        jit_list(text, variant->kernel, options, kind, target);
    }
}
