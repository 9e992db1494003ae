/* lk_export(): a program, as files that run it without LLVM. */
#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "export/header.h"
#include "export/kernels.h"
#include "export/parts.h"
#include "export/script.h"
#include "export/table.h"
#include "export/wasm_linker.h"
#include "runtime/api.h"
#include "runtime/run.h"
#include "standalone/table.h"

static const ExportTarget TARGETS[] = {
    {"x86_64-linux-gnu",
     X86_64,
     "gcc-x86-64-linux-gnu libc6-dev-amd64-cross",
     {{"x86_64-linux-gnu:x86-64-v4", 64},
      {"x86_64-linux-gnu:x86-64-v3", 32},
      {"x86_64-linux-gnu:x86-64-v2", 16}}},
    {"aarch64-linux-gnu",
     AARCH64,
     "gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
     {{"aarch64-linux-gnu", 16}}},
    {"wasm32",
     WASM32,
     "clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32 esbuild",
     {{"wasm32-unknown-wasi", 16}}},
};

static const ExportTarget *find_target(Arena *arena, const char *name) {
    Text names = {.arena = arena};
    for (int i = 0; i < COUNT_OF(TARGETS); i++) {
        if (name ? strcmp(TARGETS[i].name, name) == 0
                 : TARGETS[i].architecture == HOST_ARCHITECTURE)
            return &TARGETS[i];
        text_add(&names, "%s%s", i ? ", " : "", TARGETS[i].name);
    }
    error_throw(arena->error, LK_ERROR_USAGE, NOWHERE,
                "cannot export for the unknown target '%s'; the targets are %s", name,
                text_string(&names));
}

static const char *as_identifier(Arena *arena, const char *name) {
    Text text = {.arena = arena};
    if (*name >= '0' && *name <= '9')
        text_add(&text, "lk_");
    for (; *name; name++)
        text_add(&text, "%c", isascii(*name) && isalnum((unsigned char)*name) ? *name : '_');
    return text_string(&text);
}

static void give_file(const Export *job, const char *start, const char *end, Bytes bytes) {
    const char *name = text_format(job->arena, "%s%s%s", start, job->options.name, end);
    if (!job->options.take_file(job->options.context, name, bytes.data, bytes.size))
        error_throw(job->arena->error, LK_ERROR_CANCELLED, NOWHERE, "the export was cancelled");
}

static void give_text(const Export *job, const char *extension, const char *text) {
    give_file(job, "", extension, (Bytes){text, strlen(text)});
}

static void give_note(const Export *job, const char *note) {
    if (job->options.take_note && !job->options.take_note(job->options.context, note))
        error_throw(job->arena->error, LK_ERROR_CANCELLED, NOWHERE, "the export was cancelled");
}

static Member member_of(const char *name, Object object, const char *const *symbols, int count) {
    return (Member){name, {object.bytes, object.size}, symbols, count};
}

static MemberList compile_members(Export *job, NameList functions) {
    MemberList members = {0};
    compile_kernels(job);
    PUSH(job->arena, members,
         member_of("table.o", write_table(job), functions.items, functions.count));
    FOR_EACH (kernel, job->kernels)
        if (kernel->symbol)
            PUSH(job->arena, members,
                 member_of(text_format(job->arena, "kernel%d.o", members.count), kernel->object,
                           &kernel->symbol, 1));
    return members;
}

static void export_library(Export *job) {
    static const char *const symbols[] = {EXECUTOR_PREFIX "call", EXECUTOR_PREFIX "last_error",
                                          EXECUTOR_PREFIX "last_report", EXECUTOR_PREFIX "release"};
    Bytes executor = read_whole(job->arena, part_path(job, "executor.o"));
    MemberList members = compile_members(job, function_names(job));
    PUSH(job->arena, members, (Member){"executor.o", executor, symbols, COUNT_OF(symbols)});
    give_text(job, ".h", write_header(job));
    give_file(job, "lib", ".a", write_archive(job->arena, members));
}

static void export_module(Export *job) {
    static const char *table = "exported_table";
    const char *script = write_script(job), *declarations = write_declarations(job);
    /* WebAssembly can neither fuse a multiply nor flush a subnormal, so its arithmetic is strict.
     */
    job->math = LK_MATH_STRICT;
    Bytes module = link_wasm(job, compile_members(job, (NameList){&table, .count = 1}));
    if (uses_routines(job) && !has_sleef(job))
        give_note(job, "in fast math, WebAssembly's math built-ins are the C library's. For the "
                       "JIT's bits, export with `--math strict`");
    give_text(job, ".mjs", script);
    give_text(job, ".d.mts", declarations);
    give_file(job, "", ".wasm", module);
}

static void check_program(const Export *job) {
    Error *error = job->arena->error;
    if (!job->program->sources.count)
        error_throw(error, LK_ERROR_USAGE, NOWHERE, "a traced plan cannot be exported");
    if (!job->program->plans.count)
        error_throw(error, LK_ERROR_COMPILE, NOWHERE,
                    "the program has no plan or kernel to export");
    for (int i = 0; i < job->options.example_count; i++)
        if (!job->options.examples[i] || job->options.examples[i]->plan->program != job->program)
            error_throw(error, LK_ERROR_USAGE, NOWHERE,
                        "lk_export: an example is not a run of the program");
}

static void export_program(void *context) {
    Export *job = context;
    job->target = find_target(job->arena, job->options.target);
    job->prefix = as_identifier(job->arena, job->options.name);
    check_program(job);
    job->math = job->program->plans.items->function->math;
    if (job->target->architecture == WASM32)
        export_module(job);
    else
        export_library(job);
}

lk_status lk_export(lk_program *program, const lk_export_options *options) {
    API_REQUIRE(program);
    Error error = {0};
    Arena arena = {.error = &error};
    Export job = {&arena, .program = program};
    if (api_take_struct(&job.options, sizeof job.options, options))
        return LK_ERROR_USAGE;
    if (!job.options.name || !*job.options.name || !job.options.take_file ||
        (job.options.example_count && !job.options.examples))
        return api_fail(LK_ERROR_USAGE, "lk_export: the options need a name and take_file");
    lk_status status = error_try(&error, export_program, &job);
    for (int level = 0; level < MOST_LEVELS_OF_CODE; level++)
        lk_program_free(job.copies[level]);
    arena_free(&arena);
    return status ? api_report(&error) : LK_OK;
}
