#include "export/header.h"

#include <string.h>

#include "base/numbers.h"

/* The others are structs. */
static const char *const C_TYPES[TYPE_COUNT] = {
    [LK_F32] = "float",    [LK_F64] = "double",   [LK_I8] = "int8_t",  [LK_I16] = "int16_t",
    [LK_I32] = "int32_t",  [LK_I64] = "int64_t",  [LK_U8] = "uint8_t", [LK_U16] = "uint16_t",
    [LK_U32] = "uint32_t", [LK_U64] = "uint64_t", [LK_BOOL] = "bool"};

/* What a parameter cannot be called in C or C++, with the macros of common headers. */
static const char RESERVED[] =
    " I alignas alignof and and_eq asm auto bitand bitor case catch char char8_t char16_t char32_t "
    "class co_await co_return co_yield compl complex concept const_cast consteval constexpr "
    "constinit decltype default delete do double dynamic_cast enum errno explicit export extern "
    "float friend goto imaginary inline int linux long mutable namespace new noexcept noreturn not "
    "not_eq nullptr operator options or or_eq private protected public register reinterpret_cast "
    "requires restrict short signed sizeof static static_assert static_cast stderr stdin stdout "
    "struct switch template this thread_local throw try typedef typeid typename typeof union unix "
    "unsigned using virtual void volatile wchar_t xor xor_eq NULL ";

static const char *const OWN_FUNCTIONS[] = {"last_error", "last_report", "release"};
static const char *const OWN_TYPES[] = {"options", "report"};

static const char INTRODUCTION[] =
    " *\n"
    " * An array is dense and in C order. A result that is null is not wanted. One whose `data` "
    "is\n"
    " * null gets its shape, and memory from malloc() for the caller to free. Any other is "
    "written\n"
    " * in place: it must have the right shape, and may not overlap an argument.\n"
    " *\n"
    " * A plan's function returns 0, or else Lockstep's lk_status. Any thread may call it. */\n";

/* @ stands for the prefix. */
static const char DECLARATIONS[] =
    "/* A null pointer, or a zero, means the default. */\n"
    "typedef struct @_options {\n"
    "    int threads;    /* at most this many; by default all the cores */\n"
    "    double timeout; /* in seconds */\n"
    "} @_options;\n\n"
    "typedef struct @_report {\n"
    "    const char *executor;        /* \"fused-threaded\" or \"fused-sync\" */\n"
    "    const char *fallback_reason; /* why it was not the fastest way, or null */\n"
    "    const char *schedule;        /* a line each: what was fused and tiled, and why not */\n"
    "    int threads, lanes;\n"
    "    double run_ms;\n"
    "    uint64_t steps, cells, peak_bytes;\n"
    "} @_report;\n\n"
    "/* The message of this thread's last call that failed. */\n"
    "const char *@_last_error(void);\n"
    "/* How this thread's last successful call went, or null. */\n"
    "const @_report *@_last_report(void);\n"
    "/* Ends the threads and frees the memory that calls keep. A later call starts them again. */\n"
    "void @_release(void);\n\n";

typedef struct Header {
    const Export *job;
    Text types, functions;
} Header;

bool is_passed_by_value(const lk_port *port) {
    return port->rank == 0 && C_TYPES[port->type];
}

static bool is_declared(const Header *header, const char *name) {
    return strstr(text_string(&header->types), text_format(header->job->arena, "} %s;", name));
}

/* A type that C and C++ do not share is a struct: a complex number's parts, or a half's bits. */
static const char *element_type(Header *header, lk_type type) {
    if (C_TYPES[type])
        return C_TYPES[type];
    const char *name =
        text_format(header->job->arena, "%s_%s", header->job->prefix, lk_type_name(type));
    if (!is_declared(header, name))
        text_add(&header->types, "typedef struct { %s; } %s;\n",
                 type == LK_F16   ? "uint16_t bits"
                 : type == LK_C64 ? "float re, im"
                                  : "double re, im",
                 name);
    return name;
}

static const char *array_type(Header *header, const lk_port *port, bool is_constant) {
    const char *element = element_type(header, port->type);
    const char *name =
        text_format(header->job->arena, "%s_%s%s_%dd", header->job->prefix,
                    is_constant ? "const_" : "", lk_type_name(port->type), port->rank);
    if (!is_declared(header, name))
        text_add(&header->types, "typedef struct { %s%s *data; int64_t shape[%d]; } %s;\n",
                 is_constant ? "const " : "", element, port->rank, name);
    return name;
}

static bool has_name(NameList names, const char *name) {
    FOR_EACH (known, names)
        if (strcmp(*known, name) == 0)
            return true;
    return false;
}

static const char *free_name(Arena *arena, NameList *taken, const char *name) {
    while (has_name(*taken, name) || strstr(RESERVED, text_format(arena, " %s ", name)))
        name = text_format(arena, "%s_", name);
    PUSH(arena, *taken, name);
    return name;
}

/* The source's text may not end the comment that it is shown in. */
static const char *in_comment(Arena *arena, const char *words) {
    Text text = {.arena = arena};
    for (const char *at = words; *at; at++) {
        bool needs_gap = (*at == '*' && at[1] == '/') || (*at == '/' && at[1] == '*') ||
                         (*at == '?' && at[1] == '?');
        text_add(&text, "%c%s", (unsigned char)*at < ' ' ? ' ' : *at, needs_gap ? " " : "");
    }
    return text_string(&text);
}

static void declare_port(Header *header, NameList *taken, const lk_port *port, bool is_result) {
    Arena *arena = header->job->arena;
    const char *type =
        port->rank ? array_type(header, port, !is_result) : element_type(header, port->type);
    bool is_pointer = is_result || !is_passed_by_value(port);
    const char *name = is_result ? text_format(arena, "%s_out", port->name) : port->name;
    Text *text = &header->functions;
    text_add(text, "    %s%s %s%s,", is_pointer && !is_result ? "const " : "", type,
             is_pointer ? "*" : "", free_name(arena, taken, name));
    if (port->streamed) {
        text_add(text, " /* all the items that it emits; its `data` must be null */");
    } else if (port->rank && !is_result) {
        text_add(text, " /* %s */", in_comment(arena, port->declared));
    } else if (port->default_value && !is_pointer) {
        Scalar value = scalar_load(port->type, port->default_value);
        text_add(text, " /* the source's default is %.*g */", port->type == LK_F32 ? 7 : 15,
                 scalar_to_double(port->type, value));
    }
    text_add(text, "\n");
}

static void declare_function(Header *header, const lk_plan *plan) {
    NameList taken = {0};
    lk_port port = {.size = sizeof port};
    text_add(&header->functions, "\nint %s_%s(\n", header->job->prefix, lk_plan_name(plan));
    for (int i = 0; lk_plan_parameter(plan, i, &port); i++)
        declare_port(header, &taken, &port, false);
    for (int i = 0; lk_plan_result(plan, i, &port); i++)
        declare_port(header, &taken, &port, true);
    text_add(&header->functions, "    const %s_options *options);\n", header->job->prefix);
}

static bool is_among(const char *const *names, int count, const char *name) {
    return has_name((NameList){(const char **)names, .count = count}, name);
}

NameList function_names(const Export *job) {
    NameList names = {0};
    for (int i = 0; i < COUNT_OF(OWN_FUNCTIONS); i++)
        PUSH(job->arena, names, text_format(job->arena, "%s_%s", job->prefix, OWN_FUNCTIONS[i]));
    FOR_EACH (plan, job->program->plans) {
        if (!has_function(job, plan))
            continue;
        const char *name = text_format(job->arena, "%s_%s", job->prefix, lk_plan_name(plan));
        if (has_name(names, name) || is_among(OWN_TYPES, COUNT_OF(OWN_TYPES), lk_plan_name(plan)))
            error_throw(job->arena->error, LK_ERROR_COMPILE, plan->function->place,
                        "an exported header has a '%s' of its own, so '%s' needs another name",
                        name, lk_plan_name(plan));
        PUSH(job->arena, names, name);
    }
    return names;
}

const char *write_header(const Export *job) {
    Arena *arena = job->arena;
    Header header = {job, {.arena = arena}, {.arena = arena}};
    FOR_EACH (plan, job->program->plans)
        if (has_function(job, plan))
            declare_function(&header, plan);

    Text text = {.arena = arena};
    text_add(&text,
             "/* The plans of %s, as exported by Lockstep " LK_VERSION " for %s.\n"
             " * Link with: -l%s -lm -pthread\n%s",
             in_comment(arena, job->program->sources.items->name), job->target->name,
             in_comment(arena, job->options.name), INTRODUCTION);
    text_add(&text,
             "#ifndef LOCKSTEP_EXPORT_%s_H\n#define LOCKSTEP_EXPORT_%s_H\n\n"
             "#include <stdbool.h>\n#include <stdint.h>\n\n"
             "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n",
             job->prefix, job->prefix);
    for (const char *at = DECLARATIONS; *at; at++)
        text_add(&text, "%s", *at == '@' ? job->prefix : (char[]){*at, '\0'});
    text_add(&text, "%s%s\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n", text_string(&header.types),
             text_string(&header.functions));
    return text_string(&text);
}
