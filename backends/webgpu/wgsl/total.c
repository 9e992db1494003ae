#include "backends/webgpu/wgsl/total.h"

#include "backends/webgpu/wgsl/expression.h"
#include "ir/sink.h"

enum {
    FAN_IN = 4,
    LONGEST_SHUFFLING_CODE = 1 << 14 /* bytes; lavapipe takes minutes over many totals' shuffles */
};

const char *total_element_type(const Array *collector) {
    if (!collector_is_checked(collector))
        return wgsl_element_type(collector->type);
    return type_size(collector->type) == 8 ? "vec4<u32>" : "vec2<u32>";
}

int total_bytes(const Array *collector) {
    return wgsl_element_size(collector->type) * (collector_is_checked(collector) ? 2 : 1);
}

/* Of the library's routines for a checked sum. */
static const char *routine_type(const Array *collector) {
    return type_size(collector->type) == 8 ? type_name(collector->type) : "i32";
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

/* ---- Across a workgroup ---- */

/* Vulkan has subgroup operations on 64-bit integers only with a feature that wgpu leaves off. */
static bool suits_subgroups(const Shader *shader, Type type) {
    return shader->abilities.subgroup_lanes && type != LK_BOOL &&
           (type_is_float(type) || type_size(type) <= 4);
}

/* Leaves the totals of runs of invocations in `totals`, and returns how many they are. Shuffles,
 * unlike subgroupAdd() and its kin, serve every way of combining, with NaN and with carries. */
static int combine_by_subgroups(Shader *shader, const Array *collector, const char *total,
                                const char *totals) {
    int lanes = shader_subgroup_lanes(shader);
    for (int distance = lanes / 2; distance; distance /= 2) {
        shader_line(shader, "{");
        shader_line(shader, "let other = subgroupShuffleXor(%s, %du);", total, distance);
        total_add_element(shader, collector, total, "other");
        shader_line(shader, "}");
    }
    shader_line(shader, "if lane %% %du == 0u { %s[lane / %du] = %s; }", lanes, totals, lanes,
                total);
    return GROUP_SIZE / lanes;
}

static void combine_in_memory(Shader *shader, const Array *collector, const char *total,
                              const char *totals, int count) {
    for (int left = count / FAN_IN; count > 1; count = left, left /= FAN_IN) {
        left = count <= 2 * FAN_IN ? 1 : left;
        shader_line(shader, "workgroupBarrier();");
        shader_line(shader, "if lane < %du {", left);
        shader_line(
            shader, "%s = %s;", total,
            wgsl_from_element(shader, collector->type, SHADER_TEXT(shader, "%s[lane]", totals)));
        for (int other = left; other < count; other += left)
            total_add_element(shader, collector, total,
                              SHADER_TEXT(shader, "%s[lane + %du]", totals, other));
        shader_line(shader, "%s[lane] = %s;", totals,
                    wgsl_to_element(shader, collector->type, total));
        shader_line(shader, "}");
    }
}

void total_across_group(Shader *shader, const Array *collector, const char *total) {
    if (shader->workgroup_bytes) /* the array may still be in use for another collector */
        shader_line(shader, "workgroupBarrier();");
    bool is_checked = collector_is_checked(collector);
    const char *name = is_checked ? SHADER_TEXT(shader, "totals%d", total_bytes(collector))
                                  : SHADER_TEXT(shader, "totals_%s", total_element_type(collector));
    shader_shared(shader, name, total_element_type(collector), total_bytes(collector), GROUP_SIZE);
    int count = GROUP_SIZE;
    if (suits_subgroups(shader, is_checked ? LK_U32 : collector->type) &&
        shader->code.length < LONGEST_SHUFFLING_CODE)
        count = combine_by_subgroups(shader, collector, total, name);
    else
        shader_line(shader, "%s[lane] = %s;", name,
                    wgsl_to_element(shader, collector->type, total));
    combine_in_memory(shader, collector, total, name, count);
}

static void scan_by_subgroups(Shader *shader, const char *own, const char *before) {
    int lanes = shader_subgroup_lanes(shader);
    for (int distance = 1; distance < lanes; distance *= 2)
        shader_line(
            shader,
            "{ let other = subgroupShuffleUp(%s, %du); if lane %% %du >= %du { %s += other; } }",
            own, distance, lanes, distance, own);
    shader_line(shader, "let within = subgroupShuffleUp(%s, 1u);", own);
    shader_line(shader, "if lane %% %du == %du { sums[lane / %du] = %s; }", lanes, lanes - 1, lanes,
                own);
    shader_line(shader, "workgroupBarrier();");
    shader_line(shader, "for (var i = 0u; i < lane / %du; i++) { %s += sums[i]; }", lanes, before);
    shader_line(shader, "if lane %% %du > 0u { %s += within; }", lanes, before);
}

void total_scan_group(Shader *shader, Type type, const char *own, const char *before) {
    shader_shared(shader, "sums", wgsl_type(type), wgsl_element_size(type), GROUP_SIZE);
    shader_line(shader, "var %s = %s(0);", before, wgsl_type(type));
    if (suits_subgroups(shader, type)) {
        scan_by_subgroups(shader, own, before);
        return;
    }
    for (int distance = 1; distance <= GROUP_SIZE; distance *= 2) {
        shader_line(shader, "sums[lane] = %s;", own);
        shader_line(shader, "workgroupBarrier();");
        if (distance == GROUP_SIZE)
            break;
        shader_line(shader, "if lane >= %du { %s += sums[lane - %du]; }", distance, own, distance);
        shader_line(shader, "workgroupBarrier();");
    }
    shader_line(shader, "if lane > 0u { %s = sums[lane - 1u]; }", before);
}

/* ---- Results ---- */

const char *total_result(Shader *shader, const Array *collector, const char *total) {
    if (!collector_is_checked(collector))
        return wgsl_to_element(shader, collector->type, total);
    return SHADER_TEXT(shader, "lk_unpack_%s(%s.xy)", wgsl_type(collector->type), total);
}

const char *total_fits(Shader *shader, const Array *collector, const char *total) {
    if (!collector_is_checked(collector))
        return NULL;
    const char *type = routine_type(collector);
    return SHADER_TEXT(
        shader, "all(%s == lk_double_%s(%s(%s)))", total, type, type,
        wgsl_narrow(shader, collector->type, total_result(shader, collector, total)));
}

void total_require_fit(Shader *shader, const char *fits, const char *slot) {
    if (fits)
        shader_line(shader, "if !(%s) { lk_trouble_u32(%du); atomicMin(&control.slot, %s); }", fits,
                    TROUBLE_OVERFLOW, slot);
}
