/* The module is written in LLVM's own language, so that an export needs no C compiler. */
#include "export/table.h"

#include <inttypes.h>
#include <string.h>

#include "export/header.h"
#include "export/sleef_image.h"
#include "ir/sleef.h"
#include "standalone/table.h"

typedef struct Writer {
    const Export *job;
    Text text;
    int constants;
    SleefImage sleef; /* empty unless the table holds it */
} Writer;

static const char *quote(Arena *arena, const char *bytes, size_t count) {
    static const char DIGITS[] = "0123456789ABCDEF";
    char *text = NEW_ARRAY(arena, char, 3 * count + 1), *end = text;
    for (size_t i = 0; i < count; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\')
            *end++ = (char)byte;
        else
            end = mempcpy(end, (char[]){'\\', DIGITS[byte >> 4], DIGITS[byte & 15]}, 3);
    }
    return text;
}

/* Each of these four adds a global, and returns a pointer to it as an operand. */

static const char *add_constant(Writer *writer, const char *typed_value) {
    text_add(&writer->text, "@.%d = private constant %s\n", ++writer->constants, typed_value);
    return text_format(writer->job->arena, "ptr @.%d", writer->constants);
}

static const char *add_bytes(Writer *writer, const char *bytes, size_t count) {
    Arena *arena = writer->job->arena;
    return add_constant(writer, text_format(arena, "[%zu x i8] c\"%s\\00\"", count + 1,
                                            quote(arena, bytes, count)));
}

static const char *add_string(Writer *writer, const char *string) {
    return add_bytes(writer, string, strlen(string));
}

typedef LIST(const char *) Operands;

static const char *add_array(Writer *writer, const char *type, Operands items) {
    Text text = {.arena = writer->job->arena};
    text_add(&text, "[%d x %s] [", items.count, type);
    FOR_EACH (item, items)
        text_add(&text, "%s%s", item > items.items ? ", " : "", *item);
    text_add(&text, "]");
    return add_constant(writer, text_string(&text));
}

/* ---- The table ---- */

static const char *write_kernel(Writer *writer, const ExportedKernel *kernel) {
    Arena *arena = writer->job->arena;
    const char *entry = "null";
    if (kernel->symbol) {
        entry = text_format(arena, "@\"%s\"", quote(arena, kernel->symbol, strlen(kernel->symbol)));
        text_add(&writer->text, "declare hidden i8 %s(ptr, ptr)\n", entry);
    }
    const char *traits = (const char *)&kernel->object.code + TRAITS_START;
    return text_format(arena, "%%TabledKernel {i64 %" PRId64 ", ptr %s, %s}",
                       (int64_t)kernel->identity, entry, add_bytes(writer, traits, TRAITS_BYTES));
}

static const char *routine_in_image(const Writer *writer, Op op, Type type, int bytes, lk_math math,
                                    int widest) {
    const Export *job = writer->job;
    bool is_x86 = job->target->architecture == X86_64;
    SleefName name = sleef_name(op, type, bytes, math, is_x86, !is_x86 || widest > 16);
    return text_format(job->arena, "getelementptr (i8, ptr @sleef, i64 %zu)",
                       sleef_image_find(job, &writer->sleef, name.text));
}

static const char *declare_wasm_routine(Writer *writer, Op op, Type type) {
    Arena *arena = writer->job->arena;
    const char *real = type == LK_F32 ? "float" : "double";
    const char *name =
        has_sleef(writer->job)
            ? text_format(arena, "@%s",
                          sleef_name(op, type, type_size(type), LK_MATH_STRICT, false, true).text)
            : text_format(arena, "@%s%s", OP_INFO[op].name, type == LK_F32 ? "f" : "");
    text_add(&writer->text, "declare %s %s(%s%s%s)\n", real, name, real,
             OP_INFO[op].arity == 2 ? ", " : "", OP_INFO[op].arity == 2 ? real : "");
    return name;
}

/* Constants are worked out in either mode, whatever the program's. */
static void write_routines(Writer *writer, Operands *routines, Op op, Type type, int widest) {
    Arena *arena = writer->job->arena;
    const char *only =
        writer->job->target->architecture == WASM32 ? declare_wasm_routine(writer, op, type) : NULL;
    int last = only ? type_size(type) : widest;
    for (lk_math math = LK_MATH_FAST; math <= LK_MATH_STRICT; math++)
        for (int bytes = type_size(type); bytes <= last; bytes = bytes < 16 ? 16 : 2 * bytes)
            PUSH(arena, *routines,
                 text_format(
                     arena, "%%TabledRoutine {i32 %zu, ptr %s}", math_slot(op, type, bytes, math),
                     only ? only : routine_in_image(writer, op, type, bytes, math, widest)));
}

/* Linkers put the section among the code, by its name. */
static const char *write_image(Writer *writer) {
    const SleefImage *image = &writer->sleef;
    if (!image->memory.size)
        return "ptr null";
    Arena *arena = writer->job->arena;
    text_add(&writer->text,
             "@sleef = internal constant [%zu x i8] c\"%s\", section \".text.sleef\", align %zu\n",
             image->memory.size, quote(arena, image->memory.data, image->memory.size),
             image->alignment);
    Operands pointers = {0};
    FOR_EACH (pointer, image->pointers)
        PUSH(arena, pointers,
             text_format(arena, "{i32, i32} {i32 %d, i32 %d}", pointer->place, pointer->target));
    return add_constant(writer,
                        text_format(arena, "%%MathImage {ptr @sleef, %s, i32 %zu, i32 %zu, i32 %d}",
                                    add_array(writer, "{i32, i32}", pointers), image->memory.size,
                                    image->writable_start, pointers.count));
}

static const char *write_level(Writer *writer, int level) {
    const Export *job = writer->job;
    int widest = job->target->levels[level].vector_bytes;
    Operands kernels = {0}, routines = {0};
    FOR_EACH (kernel, job->kernels)
        if (kernel->level == level)
            PUSH(job->arena, kernels, write_kernel(writer, kernel));
    for (Op op = 0; op < OP_COUNT; op++)
        for (int is_wide = 0; is_wide < 2; is_wide++)
            if (job->uses_routine[op][is_wide])
                write_routines(writer, &routines, op, is_wide ? LK_F64 : LK_F32, widest);
    const char *kernel_array = add_array(writer, "%TabledKernel", kernels);
    return text_format(job->arena, "%%Level {i32 %d, i32 %d, i32 %d, %s, %s}", widest,
                       kernels.count, routines.count, kernel_array,
                       add_array(writer, "%TabledRoutine", routines));
}

static void write_program(Writer *writer) {
    const Export *job = writer->job;
    text_add(&writer->text, "%%TabledKernel = type {i64, ptr, ptr}\n"
                            "%%TabledRoutine = type {i32, ptr}\n"
                            "%%Level = type {i32, i32, i32, ptr, ptr}\n"
                            "%%Source = type {ptr, ptr, ptr}\n"
                            "%%MathImage = type {ptr, ptr, i32, i32, i32}\n"
                            "%%Table = type {i32, i32, i32, i32, i32, ptr, ptr, ptr, ptr, ptr}\n");
    Operands levels = {0}, defines = {0}, sources = {0};
    for (int level = 0; job->target->levels[level].target; level++)
        PUSH(job->arena, levels, write_level(writer, level));
    FOR_EACH (define, job->program->defines)
        PUSH(job->arena, defines, add_string(writer, *define));
    FOR_EACH (source, job->program->sources) {
        const char *name = add_string(writer, source->name);
        PUSH(job->arena, sources,
             text_format(job->arena, "%%Source {%s, %s, ptr null}", name,
                         add_string(writer, source->text)));
    }
    const char *source_array = add_array(writer, "%Source", sources);
    const char *define_array = add_array(writer, "ptr", defines);
    const char *level_array = add_array(writer, "%Level", levels);
    const char *image = write_image(writer);
    text_add(
        &writer->text,
        "@exported_table = %s global %%Table {i32 %d, i32 %d, i32 %d, i32 %d, i32 %d, %s, %s, %s, "
        "%s, ptr null}\n",
        job->target->architecture == WASM32 ? "hidden" : "internal", CODE_INTERFACE, job->math,
        sources.count, defines.count, levels.count, source_array, define_array, level_array, image);
}

/* ---- The header's functions ---- */

static const char *passed_type(Arena *arena, const lk_port *port) {
    return !is_passed_by_value(port) ? "ptr"
           : port->type == LK_F32    ? "float"
           : port->type == LK_F64    ? "double"
                                     : text_format(arena, "i%zu", 8 * lk_type_size(port->type));
}

static void write_function(Writer *writer, const lk_plan *plan) {
    const Export *job = writer->job;
    Text *text = &writer->text, body = {.arena = job->arena};
    lk_port port = {.size = sizeof port};
    int count = 0;
    while (lk_plan_parameter(plan, count, &port))
        count++;
    for (int i = 0; lk_plan_result(plan, i, &port); i++)
        count++;
    text_add(text, "define i32 @%s_%s(", job->prefix, lk_plan_name(plan));
    text_add(&body, "  %%ports = alloca [%d x ptr]\n", count);
    for (int i = 0; i < count; i++) {
        bool is_parameter = lk_plan_parameter(plan, i, &port);
        const char *type = is_parameter ? passed_type(job->arena, &port) : "ptr";
        bool is_value = strcmp(type, "ptr") != 0;
        text_add(text, "%s %%%s%d, ", type, is_value ? "value" : "port", i);
        if (is_value)
            text_add(&body,
                     "  %%port%d = alloca i64, align 8\n  store %s %%value%d, ptr %%port%d\n", i,
                     type, i, i);
        text_add(&body, "  %%place%d = getelementptr ptr, ptr %%ports, i32 %d\n", i, i);
        text_add(&body, "  store ptr %%port%d, ptr %%place%d\n", i, i);
    }
    text_add(text,
             "ptr %%options) {\n%s  %%status = call i32 @\"" EXECUTOR_PREFIX
             "call\"(ptr @exported_table, i32 %d, ptr %%ports, ptr %%options)\n"
             "  ret i32 %%status\n}\n",
             text_string(&body), (int)(plan - job->program->plans.items));
}

static void write_getter(Writer *writer, const char *name) {
    text_add(&writer->text,
             "declare hidden ptr @\"" EXECUTOR_PREFIX "%s\"()\ndefine ptr @%s_%s() {\n"
             "  %%got = call ptr @\"" EXECUTOR_PREFIX "%s\"()\n  ret ptr %%got\n}\n",
             name, writer->job->prefix, name, name);
}

static void write_functions(Writer *writer) {
    const Export *job = writer->job;
    FOR_EACH (plan, job->program->plans)
        if (has_function(job, plan))
            write_function(writer, plan);
    write_getter(writer, "last_error");
    write_getter(writer, "last_report");
    text_add(&writer->text,
             "declare hidden i32 @\"" EXECUTOR_PREFIX "call\"(ptr, i32, ptr, ptr)\n"
             "declare hidden void @\"" EXECUTOR_PREFIX "release\"(ptr)\n"
             "define void @%s_release() {\n"
             "  call void @\"" EXECUTOR_PREFIX "release\"(ptr @exported_table)\n  ret void\n}\n",
             job->prefix);
}

Object write_table(const Export *job) {
    Writer writer = {job, .text = {.arena = job->arena}};
    if (uses_routines(job) && job->target->architecture != WASM32)
        writer.sleef = sleef_image_read(job);
    write_program(&writer);
    if (job->target->architecture != WASM32)
        write_functions(&writer);
    int plainest = 0;
    while (job->target->levels[plainest + 1].target)
        plainest++;
    return jit_assemble_object(job->arena, text_string(&writer.text),
                               job->target->levels[plainest].target);
}
