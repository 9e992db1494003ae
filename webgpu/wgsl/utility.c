#include "webgpu/wgsl/utility.h"

#include "webgpu/wgsl/collect.h"
#include "webgpu/wgsl/expression.h"

enum { EACH = UTILITY_SPAN / GROUP_SIZE };

static const char *next_buffer(Shader *shader, const char *label, bool written, Type type) {
    return shader_resource(shader, (Resource){shader->resources.count, written}, label,
                           wgsl_element_type(type));
}

/* Opens a loop in which `i` takes this invocation's share of the workgroup's span. */
static void for_each_element(Shader *shader, const char *start, const char *end) {
    shader_line(shader, "let end = min(%s + %du, %s);", start, UTILITY_SPAN, end);
    shader_line(shader, "for (var i = %s + lane; i < end; i += %du) {", start, GROUP_SIZE);
}

static void for_own_elements(Shader *shader) {
    for_each_element(shader, SHADER_TEXT(shader, "group * %du", UTILITY_SPAN), "launch.count");
}

static void write_fill(Shader *shader, const Array *like) {
    (void)like;
    for_own_elements(shader);
    shader_line(shader, "%s[launch.second + i] = launch.bits[i & 1u];",
                next_buffer(shader, "to", true, LK_U32));
    shader_line(shader, "}");
}

static void write_copy(Shader *shader, const Array *like) {
    (void)like;
    const char *from = next_buffer(shader, "from", false, LK_U32);
    for_own_elements(shader);
    shader_line(shader, "%s[launch.second + i] = %s[launch.first + i];",
                next_buffer(shader, "to", true, LK_U32), from);
    shader_line(shader, "}");
}

static void write_reduce(Shader *shader, const Array *like) {
    const char *from = next_buffer(shader, "from", false, like->type);
    shader_line(shader, "var total = %s;", wgsl_identity(shader, like));
    for_own_elements(shader);
    const char *element = wgsl_from_element(shader, like->type, SHADER_TEXT(shader, "%s[i]", from));
    shader_line(shader, "total = %s;", wgsl_combine(shader, like, "total", element));
    shader_line(shader, "}");
    collect_across_group(shader, like, "total");
    shader_line(shader, "if lane == 0u { %s[launch.second + group] = %s; }",
                next_buffer(shader, "to", true, like->type),
                wgsl_to_element(shader, like->type, "total"));
}

static void write_block_bounds(Shader *shader) {
    shader_line(shader, "let row = group / launch.second * launch.first;");
    shader_line(shader, "let start = row + group %% launch.second * %du;", UTILITY_SPAN);
}

/* Each invocation sums a few neighbours, and the workgroup doubles its way through those sums. */
static void write_scan(Shader *shader, const Array *like) {
    Type sum = type_size(like->type) == 1 ? LK_I32 : like->type;
    const char *type = wgsl_type(sum), *from = next_buffer(shader, "from", false, like->type);
    const char *to = next_buffer(shader, "to", true, sum);
    shader_shared(shader, "sums", type, wgsl_element_size(sum), GROUP_SIZE);
    write_block_bounds(shader);
    shader_line(shader, "let own = start + lane * %du;", EACH);
    shader_line(shader, "let end = row + launch.first;");
    shader_line(shader, "var sum = %s(0);", type);
    for (int i = 0; i < EACH; i++) {
        shader_line(shader, "if own + %du < end { sum += %s(%s[own + %du]); }", i, type, from, i);
        shader_line(shader, "let sum%d = sum;", i);
    }
    for (int distance = 1; distance <= GROUP_SIZE; distance *= 2) {
        shader_line(shader, "sums[lane] = sum;");
        shader_line(shader, "workgroupBarrier();");
        if (distance == GROUP_SIZE)
            break;
        shader_line(shader, "if lane >= %du { sum += sums[lane - %du]; }", distance, distance);
        shader_line(shader, "workgroupBarrier();");
    }
    shader_line(shader, "var before = %s(0);", type);
    shader_line(shader, "if lane > 0u { before = sums[lane - 1u]; }");
    for (int i = 0; i < EACH; i++)
        shader_line(shader, "if own + %du < end { %s[own + %du] = before + sum%d; }", i, to, i, i);
    shader_line(shader, "if lane == %du { %s[group] = sum; }", GROUP_SIZE - 1,
                next_buffer(shader, "totals", true, sum));
}

static void write_carry(Shader *shader, const Array *like) {
    const char *totals = next_buffer(shader, "totals", false, like->type);
    write_block_bounds(shader);
    shader_line(shader, "if start == row { return; }");
    for_each_element(shader, "start", "row + launch.first");
    shader_line(shader, "%s[i] += %s[group - 1u];", next_buffer(shader, "to", true, like->type),
                totals);
    shader_line(shader, "}");
}

static void write_compact(Shader *shader, const Array *like) {
    const char *from = next_buffer(shader, "from", false, like->type);
    const char *sums = next_buffer(shader, "sums", false, LK_U32);
    for_own_elements(shader);
    shader_line(shader, "let at = select(%s[max(i, 1u) - 1u], 0u, i == 0u);", sums);
    shader_line(shader, "if %s[i] != at { %s[at] = %s[i]; }", sums,
                next_buffer(shader, "to", true, like->type), from);
    shader_line(shader, "}");
}

static void write_settle(Shader *shader, const Array *like) {
    const char *words = next_buffer(shader, "words", false, LK_U32);
    const char *to = next_buffer(shader, "to", true, like->type);
    for_own_elements(shader);
    shader_line(shader, "let at = i * %du;", WIDE_WORDS);
    shader_line(shader, "var value = %s[i];", to);
    collect_settle_wide(shader, like, words);
    shader_line(shader, "%s[i] = value;", to);
    shader_line(shader, "}");
}

Shader *utility_shader(Arena *arena, UtilityShape shape) {
    static const struct {
        const char *name;
        void (*write)(Shader *shader, const Array *like);
    } utilities[] = {{"fill", write_fill},    {"copy", write_copy},   {"reduce", write_reduce},
                     {"scan", write_scan},    {"carry", write_carry}, {"compact", write_compact},
                     {"settle", write_settle}};
    Shader *shader = shader_new(arena);
    shader_begin(shader, GROUP_SIZE);
    utilities[shape.utility].write(
        shader, &(Array){ARRAY_COLLECTOR, .type = shape.type, .collect = shape.collect});
    shader_finish(shader, utilities[shape.utility].name,
                  "count: u32, first: u32, second: u32, unused: u32, @size(16) bits: vec2<u32>");
    return shader;
}
