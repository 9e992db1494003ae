#include "backends/webgpu/wgsl/utility.h"

#include "backends/webgpu/wgsl/total.h"
#include "backends/webgpu/wgsl/wide.h"
#include "ir/compose.h"

enum { EACH = UTILITY_SPAN / GROUP_SIZE };

static const char *next_array(Shader *shader, const char *label, bool written,
                              const char *element) {
    return shader_resource(shader, (Resource){shader->resources.count, written}, label, element);
}

static const char *next_buffer(Shader *shader, const char *label, bool written, Type type) {
    return next_array(shader, label, written, wgsl_element_type(type));
}

static Array collector_of(UtilityShape shape) {
    return (Array){ARRAY_COLLECTOR, .type = shape.type, .collect = shape.collect};
}

/* `fits` may be null. */
static void require_fit(Shader *shader, const char *fits) {
    if (fits)
        shader_line(shader,
                    "if !(%s) { lk_trouble_u32(%du); atomicMin(&control.slot, launch.slot); }",
                    fits, TROUBLE_OVERFLOW);
}

/* The first running sum that does not fit is one that wrapped when its own term was added. */
static void require_no_wrap(Shader *shader, UtilityShape shape, const char *sum, const char *term) {
    const char *type = wgsl_type(sum_type(shape.type));
    require_fit(shader, SHADER_TEXT(shader, "!lk_wrapped_%s(%s, %s(%s))", type, sum, type, term));
}

/* Opens a loop in which `i` takes this invocation's share of the workgroup's span. */
static void for_each_element(Shader *shader, const char *start, const char *end) {
    shader_line(shader, "let end = min(%s + %du, %s);", start, UTILITY_SPAN, end);
    shader_line(shader, "for (var i = %s + lane; i < end; i += %du) {", start, GROUP_SIZE);
}

static void for_own_elements(Shader *shader) {
    for_each_element(shader, SHADER_TEXT(shader, "group * %du", UTILITY_SPAN), "launch.count");
}

static void write_fill(Shader *shader, UtilityShape shape) {
    (void)shape;
    for_own_elements(shader);
    shader_line(shader, "%s[launch.second + i] = launch.bits[i & 1u];",
                next_buffer(shader, "to", true, LK_U32));
    shader_line(shader, "}");
}

static void write_copy(Shader *shader, UtilityShape shape) {
    (void)shape;
    const char *from = next_buffer(shader, "from", false, LK_U32);
    for_own_elements(shader);
    shader_line(shader, "%s[launch.second + i] = %s[launch.first + i];",
                next_buffer(shader, "to", true, LK_U32), from);
    shader_line(shader, "}");
}

static void write_reduce(Shader *shader, UtilityShape shape) {
    Array like = collector_of(shape);
    const char *from = next_array(shader, "from", false, total_element_type(&like));
    const char *to =
        next_array(shader, "to", true,
                   shape.is_final ? wgsl_element_type(shape.type) : total_element_type(&like));
    total_declare(shader, &like, "total", false);
    for_own_elements(shader);
    total_add_element(shader, &like, "total", SHADER_TEXT(shader, "%s[launch.first + i]", from));
    shader_line(shader, "}");
    total_across_group(shader, &like, "total");
    shader_line(shader, "if lane == 0u {");
    shader_line(shader, "%s[launch.second + group] = %s;", to,
                shape.is_final ? total_result(shader, &like, "total")
                               : wgsl_to_element(shader, shape.type, "total"));
    require_fit(shader, shape.is_final ? total_fits(shader, &like, "total") : NULL);
    shader_line(shader, "}");
}

static void write_block_bounds(Shader *shader) {
    shader_line(shader, "let row = group / launch.second * launch.first;");
    shader_line(shader, "let start = row + group %% launch.second * %du;", UTILITY_SPAN);
}

/* Each invocation sums a few neighbours, and the workgroup doubles its way through those sums. */
static void write_scan(Shader *shader, UtilityShape shape) {
    Type sum = sum_type(shape.type);
    const char *type = wgsl_type(sum), *from = next_buffer(shader, "from", false, shape.type);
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
    for (int i = 0; i < EACH; i++) {
        shader_line(shader, "if own + %du < end {", i);
        shader_line(shader, "let running = before + sum%d;", i);
        shader_line(shader, "%s[own + %du] = running;", to, i);
        if (shape.is_final) { /* the later blocks are checked once they have their carries */
            shader_line(shader, "if start == row {");
            require_no_wrap(shader, shape, "running",
                            SHADER_TEXT(shader, "%s[own + %du]", from, i));
            shader_line(shader, "}");
        }
        shader_line(shader, "}");
    }
    shader_line(shader, "if lane == %du { %s[group] = sum; }", GROUP_SIZE - 1,
                next_buffer(shader, "totals", true, sum));
}

static void write_carry(Shader *shader, UtilityShape shape) {
    const char *totals = next_buffer(shader, "totals", false, sum_type(shape.type));
    const char *to = next_buffer(shader, "to", true, sum_type(shape.type));
    write_block_bounds(shader);
    shader_line(shader, "if start == row { return; }");
    for_each_element(shader, "start", "row + launch.first");
    shader_line(shader, "let running = %s[i] + %s[group - 1u];", to, totals);
    shader_line(shader, "%s[i] = running;", to);
    if (shape.is_final)
        require_no_wrap(
            shader, shape, "running",
            SHADER_TEXT(shader, "%s[i]", next_buffer(shader, "from", false, shape.type)));
    shader_line(shader, "}");
}

static void write_compact(Shader *shader, UtilityShape shape) {
    const char *from = next_buffer(shader, "from", false, shape.type);
    const char *sums = next_buffer(shader, "sums", false, LK_U32);
    for_own_elements(shader);
    shader_line(shader, "let at = select(%s[max(i, 1u) - 1u], 0u, i == 0u);", sums);
    shader_line(shader, "if %s[i] != at { %s[at] = %s[i]; }", sums,
                next_buffer(shader, "to", true, shape.type), from);
    shader_line(shader, "}");
}

static void write_settle(Shader *shader, UtilityShape shape) {
    const char *words = next_buffer(shader, "words", false, LK_U32);
    const char *to = next_buffer(shader, "to", true, shape.type);
    for_own_elements(shader);
    shader_line(shader, "let at = i;");
    shader_line(shader, "var value = %s[launch.first + i];", to);
    Array like = collector_of(shape);
    require_fit(shader, wide_settle(shader, &like, words));
    shader_line(shader, "%s[launch.first + i] = value;", to);
    shader_line(shader, "}");
}

static void write_check(Shader *shader, UtilityShape shape) {
    const char *wraps = next_buffer(shader, "wraps", false, LK_I32);
    for_own_elements(shader);
    require_fit(shader, SHADER_TEXT(shader, "%s[i] == 0", wraps));
    if (shape.type == LK_U8)
        require_fit(shader, SHADER_TEXT(shader, "%s[i] <= 255u",
                                        next_buffer(shader, "sums", false, LK_U8)));
    shader_line(shader, "}");
}

Shader *utility_shader(Arena *arena, UtilityShape shape) {
    static const struct {
        const char *name;
        void (*write)(Shader *shader, UtilityShape shape);
    } utilities[] = {{"fill", write_fill},     {"copy", write_copy},   {"reduce", write_reduce},
                     {"scan", write_scan},     {"carry", write_carry}, {"compact", write_compact},
                     {"settle", write_settle}, {"check", write_check}};
    Shader *shader = shader_new(arena);
    shader_begin(shader, GROUP_SIZE);
    utilities[shape.utility].write(shader, shape);
    shader_finish(shader, utilities[shape.utility].name,
                  "count: u32, first: u32, second: u32, slot: u32, @size(16) bits: vec2<u32>");
    return shader;
}
