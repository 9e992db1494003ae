#include "backends/webgpu/wgsl/total.h"

#include "backends/webgpu/wgsl/expression.h"
#include "ir/sink.h"

const char *total_element_type(const Array *collector) {
    if (!collector_is_checked(collector))
        return wgsl_element_type(collector->type);
    return collector->type == LK_I64 ? "vec4<u32>" : "vec2<u32>";
}

int total_bytes(const Array *collector) {
    return wgsl_element_size(collector->type) * (collector_is_checked(collector) ? 2 : 1);
}

/* Of the library's routines for a checked sum. */
static const char *routine_type(const Array *collector) {
    return collector->type == LK_I64 ? "i64" : "i32";
}

static bool compensates(const Array *collector, bool is_long) {
    return is_long && collector->collect == COLLECT_SUM && collector->type == LK_F32;
}

void total_declare(Shader *shader, const Array *collector, const char *total, bool is_long) {
    shader_line(shader, "var %s = %s;", total,
                collector_is_checked(collector)
                    ? SHADER_TEXT(shader, "%s()", total_element_type(collector))
                    : wgsl_identity(shader, collector));
    if (compensates(collector, is_long))
        shader_line(shader, "var %s_excess = 0.0;", total);
}

void total_add_value(Shader *shader, const Array *collector, const char *total, bool is_long,
                     const char *value) {
    const char *type = routine_type(collector);
    if (collector_is_checked(collector))
        total_add_element(shader, collector, total,
                          SHADER_TEXT(shader, "lk_double_%s(%s(%s))", type, type, value));
    else if (compensates(collector, is_long))
        shader_line(shader, "lk_kahan_f32(&%s, &%s_excess, %s);", total, total, value);
    else
        shader_line(shader, "%s = %s;", total, wgsl_combine(shader, collector, total, value));
}

void total_add_element(Shader *shader, const Array *collector, const char *total,
                       const char *element) {
    if (collector_is_checked(collector))
        shader_line(shader, "%s = lk_plus_%s(%s, %s);", total, routine_type(collector), total,
                    element);
    else
        total_add_value(shader, collector, total, false,
                        wgsl_from_element(shader, collector->type, element));
}

void total_across_group(Shader *shader, const Array *collector, const char *total) {
    if (shader->shared.count) /* the array may still be in use for another collector */
        shader_line(shader, "workgroupBarrier();");
    const char *name = collector_is_checked(collector)
                           ? SHADER_TEXT(shader, "totals%d", total_bytes(collector))
                           : SHADER_TEXT(shader, "totals_%s", total_element_type(collector));
    shader_shared(shader, name, total_element_type(collector), total_bytes(collector), GROUP_SIZE);
    for (int quarter = GROUP_SIZE / 4; quarter; quarter /= 4) {
        shader_line(shader, "if lane < %du { %s[lane] = %s; }", 4 * quarter, name,
                    wgsl_to_element(shader, collector->type, total));
        shader_line(shader, "workgroupBarrier();");
        shader_line(shader, "if lane < %du {", quarter);
        for (int other = quarter; other < 4 * quarter; other += quarter)
            total_add_element(shader, collector, total,
                              SHADER_TEXT(shader, "%s[lane + %du]", name, other));
        shader_line(shader, "}");
    }
}

const char *total_result(Shader *shader, const Array *collector, const char *total) {
    if (!collector_is_checked(collector))
        return wgsl_to_element(shader, collector->type, total);
    return SHADER_TEXT(shader, "lk_unpack_%s(%s.xy)", wgsl_type(collector->type), total);
}

const char *total_fits(Shader *shader, const Array *collector, const char *total) {
    if (!collector_is_checked(collector))
        return NULL;
    const char *type = routine_type(collector);
    return SHADER_TEXT(shader, "all(%s == lk_double_%s(%s(%s%s)))", total, type, type,
                       total_result(shader, collector, total),
                       collector->type == LK_U8 ? " & 255u" : "");
}
