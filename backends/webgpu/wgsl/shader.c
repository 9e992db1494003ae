#include "backends/webgpu/wgsl/shader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backends/webgpu/wgsl/library.h"
#include "base/numbers.h"

enum { LONGEST_LABEL = 24 };

Shader *shader_new(Arena *arena) {
    Shader *shader = NEW(arena, Shader);
    *shader = (Shader){arena, .declarations = {.arena = arena}, .code = {.arena = arena},
                       .invariant_sets = 1};
    return shader;
}

void shader_line(Shader *shader, const char *format, ...) {
    char *line = NULL;
    size_t length = 0;
    for (int pass = 0; pass < 2; pass++) {
        line = pass ? arena_alloc(shader->arena, length + 1) : NULL;
        va_list arguments;
        va_start(arguments, format);
        length = (size_t)vsnprintf(line, pass ? length + 1 : 0, format, arguments);
        va_end(arguments);
    }
    shader->indent -= line[0] == '}';
    text_add(&shader->code, "%*s%s\n", 4 * shader->indent, "", line);
    shader->indent += line[length - 1] == '{';
    shader->deepest = (int)most(shader->deepest, shader->indent);
}

/* The part of a user's name that is safe in an identifier or a comment. */
static const char *tame(Arena *arena, const char *label) {
    size_t length = 0;
    while (length < LONGEST_LABEL && isascii(label[length]) &&
           (isalnum(label[length]) || label[length] == '_'))
        length++;
    return arena_string(arena, label, length);
}

bool shader_is_new(Shader *shader, const char *name) {
    FOR_EACH (known, shader->declared)
        if (strcmp(*known, name) == 0)
            return false;
    PUSH(shader->arena, shader->declared, name);
    return true;
}

int shader_parts(const Shader *shader, int tag) {
    FOR_EACH (resource, shader->resources)
        if (resource->tag == tag)
            return resource->parts;
    return 0;
}

int shader_bindings(const Shader *shader) {
    int bindings = 0;
    FOR_EACH (resource, shader->resources)
        bindings += resource->parts;
    return bindings;
}

const char *shader_resource(Shader *shader, Resource resource, const char *label,
                            const char *element) {
    int at = 0;
    while (at < shader->resources.count && shader->resources.items[at].tag != resource.tag)
        at++;
    const char *name = SHADER_TEXT(shader, "b%d_%s", at, tame(shader->arena, label));
    if (at < shader->resources.count)
        return name;
    resource.parts = shader->split.parts ? shader->split.parts[at] : 1;
    for (int part = 0; part < resource.parts; part++)
        text_add(&shader->declarations,
                 "@group(0) @binding(%d) var<storage, %s> %s%s: array<%s>;\n",
                 shader_bindings(shader) + 2 + part, resource.written ? "read_write" : "read",
                 part ? SHADER_TEXT(shader, "p%d_", part) : "", name, element);
    PUSH(shader->arena, shader->resources, resource);
    return name;
}

const char *shader_shared(Shader *shader, const char *name, const char *element, int element_bytes,
                          int count) {
    if (!shader_is_new(shader, name))
        return name;
    shader->workgroup_bytes += (int)round_up((int64_t)element_bytes * count, 16);
    text_add(&shader->declarations, "var<workgroup> %s: array<%s, %d>;\n", name, element, count);
    return name;
}

static const char *field_name(Shader *shader, Invariant invariant) {
    return SHADER_TEXT(shader, "k%d_%d", invariant.part, invariant.node->id);
}

const char *shader_invariant(Shader *shader, Invariant wanted) {
    bool known = false;
    FOR_EACH (invariant, shader->invariants)
        known |= invariant->part == wanted.part && invariant->node == wanted.node;
    if (!known)
        PUSH(shader->arena, shader->invariants, wanted);
    return field_name(shader, wanted);
}

int shader_invariant_room(const Shader *shader) {
    return (int)round_up(shader->invariants.count, 2);
}

const char *shader_margin(Shader *shader, const char *side, int axis) {
    return SHADER_TEXT(shader, "launch.%s[%d][%d]", side, axis / 4, axis % 4);
}

int shader_subgroup_lanes(Shader *shader) {
    shader->uses_subgroups = true;
    return shader->abilities.subgroup_lanes;
}

void shader_begin(Shader *shader, int invocations) {
    shader->invocations = invocations;
    shader->indent = 1;
    shader_line(shader, "let group = launch.first_group + folded.y * %du + folded.x;",
                GROUPS_IN_ROW);
    shader_line(shader, "if group >= launch.end_group || is_called_off(lane) { return; }");
}

/* ---- Finishing ---- */

/* Padding is spelt out, since wgpu drops @size on the way to GLSL. */
static void add_uniform(Shader *shader, Text *text, const char *fields) {
    if (shader->invariants.count) {
        text_add(text, "struct Invariants {\n");
        FOR_EACH (invariant, shader->invariants) {
            Type type = invariant->is_entry ? LK_U32 : invariant->node->type;
            const char *name = field_name(shader, *invariant);
            text_add(text, "    %s: %s,%s\n", name, wgsl_element_type(type),
                     type_size(type) < 8 ? SHADER_TEXT(shader, " after_%s: u32,", name) : "");
        }
        text_add(text, "%s}\n", shader->invariants.count % 2 ? "    unused: vec2<u32>,\n" : "");
    }
    text_add(text,
             "struct Launch {\n    step: u32, first_group: u32, end_group: u32, budget: u32,\n"
             "    %s,\n",
             fields);
    if (shader->invariants.count)
        text_add(text, "    @align(16) invariants: array<Invariants, %d>,\n",
                 shader->invariant_sets);
    text_add(text, "}\nstruct Control {\n    last_step: u32, calm: atomic<u32>, cell: atomic<u32>, "
                   "budget_mask: u32, slot: atomic<u32>,\n}\n"
                   "@group(0) @binding(0) var<uniform> launch: Launch;\n"
                   "@group(0) @binding(1) var<storage, read_write> control: Control;\n");
}

/* Another workgroup may stop the run at any time. Where barriers follow, one invocation looks for
 * that, so that all of them return or none does. */
static void add_stop_test(Shader *shader) {
    const char *test = "return launch.step > control.last_step;";
    if (shader->workgroup_bytes || shader->has_barriers) {
        shader_shared(shader, "last_step", "u32", 4, 1);
        test = "if lane == 0u { last_step[0] = control.last_step; }\n"
               "    return launch.step > workgroupUniformLoad(&last_step[0]);";
    }
    text_add(&shader->declarations, "\nfn is_called_off(lane: u32) -> bool {\n    %s\n}\n", test);
}

/* Appends each routine that the text names, which may name more, and notes the types in use. */
static void link_library(Shader *shader, Text *text) {
    LIST(const char *) linked = {0};
    for (size_t at = 0, length = 0; at < text->length; at += length ? length : 1) {
        const char *word = text->bytes + at;
        for (length = 0; isalnum(word[length]) || word[length] == '_';)
            length++;
        if (length == 3 && word[1] == '6' && word[2] == '4') {
            shader->needs_f64 |= word[0] == 'f';
            shader->needs_i64 |= word[0] == 'i' || word[0] == 'u';
        }
        if (strncmp(word, "lk_", 3) != 0)
            continue;
        const char *name = arena_string(shader->arena, word, length);
        bool known = false;
        FOR_EACH (other, linked)
            known |= strcmp(*other, name) == 0;
        if (!known) {
            PUSH(shader->arena, linked, name);
            library_define(text, name);
        }
    }
}

/* Nothing says which invocations share a subgroup, so `lane` follows from the subgroups. */
static void add_entry_point(const Shader *shader, Text *text) {
    text_add(text,
             "@compute @workgroup_size(%d)\nfn main(@builtin(workgroup_id) folded: vec3<u32>, %s\n",
             shader->invocations,
             shader->uses_subgroups
                 ? "@builtin(subgroup_id) subgroup: u32,\n        @builtin(subgroup_size) lanes: "
                   "u32, @builtin(subgroup_invocation_id) own_lane: u32) {\n"
                   "    let lane = subgroup * lanes + own_lane;"
                 : "@builtin(local_invocation_index) lane: u32) {");
}

void shader_finish(Shader *shader, const char *title, const char *fields) {
    shader_line(shader, "}");
    Text text = {.arena = shader->arena};
    add_stop_test(shader);
    add_uniform(shader, &text, fields);
    text_add(&text, "%s\n", text_string(&shader->declarations));
    add_entry_point(shader, &text);
    text_add(&text, "%s", text_string(&shader->code));
    link_library(shader, &text);
    shader->source = SHADER_TEXT(shader, "// %s\n%s%s", tame(shader->arena, title),
                                 shader->uses_f16 ? "enable f16;\n" : "", text_string(&text));
}

/* ---- Types ---- */

const char *wgsl_type(Type type) {
    return type == LK_BOOL ? "bool" : wgsl_element_type(type);
}

const char *wgsl_element_type(Type type) {
    return type_size(type) >= 4 ? type_name(type) : type_is_signed(type) ? "i32" : "u32";
}

const char *wgsl_to_element(Shader *shader, Type type, const char *value) {
    return type == LK_BOOL ? SHADER_TEXT(shader, "u32(%s)", value) : value;
}

const char *wgsl_from_element(Shader *shader, Type type, const char *element) {
    return type == LK_BOOL ? SHADER_TEXT(shader, "(%s != 0u)", element) : element;
}
