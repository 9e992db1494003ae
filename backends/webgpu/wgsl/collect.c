#include "backends/webgpu/wgsl/collect.h"

#include <string.h>

#include "backends/webgpu/wgsl/expression.h"
#include "backends/webgpu/wgsl/total.h"
#include "ir/sink.h"

Method collect_method(const Array *collector) {
    bool is_wide = type_size(collector->type) == 8 || collector_is_float_sum(collector);
    return collector->collect == COLLECT_LIST  ? METHOD_LIST
           : collector->rank == 0              ? METHOD_TOTAL
           : collector->collect == COLLECT_SET ? METHOD_CLAIM
           : is_wide                           ? METHOD_WIDE
                                               : METHOD_ATOMIC;
}

bool collect_uses(const Array *array, Method method) {
    return array->kind == ARRAY_COLLECTOR && collect_method(array) == method;
}

bool collect_needs_claims(const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (collect_uses(result->array, METHOD_CLAIM) || collect_uses(result->array, METHOD_WIDE))
            return true;
    return false;
}

static int words_of_bin(const Array *array) {
    return collect_uses(array, METHOD_WIDE) && array->collect == COLLECT_SUM
               ? SUM_WORDS
               : collect_uses(array, METHOD_ATOMIC);
}

int collect_private_bytes(const Array *array) {
    return 4 * MOST_PRIVATE_BINS * words_of_bin(array);
}

TotalRows collect_total_rows(const Function *kernel, const Array *collector) {
    TotalRows rows = {0};
    FOR_EACH (result, kernel->results) {
        const Array *other = result->array;
        if (!collect_uses(other, METHOD_TOTAL) ||
            strcmp(total_element_type(other), total_element_type(collector)) != 0)
            continue;
        rows.first = rows.first ? rows.first : other;
        rows.own = other == collector ? rows.count : rows.own;
        rows.count++;
    }
    return rows;
}

const char *collect_element_count(Body *body, const Array *array) {
    const char *count = "1u";
    for (int axis = 0; axis < array->rank; axis++)
        count = SHADER_TEXT(body->shader, "lk_at_u32(%s, %s, 0)", count,
                            body_value(body, array->extent[axis], 0));
    return count;
}

static const char *buffer(Body *body, const Array *collector, int tag, const char *element) {
    return shader_resource(body->shader, (Resource){tag_of(collector, tag), true}, collector->name,
                           element);
}

/* ---- Atomic updates ---- */

static const char *atomic_type(const Array *collector) {
    return collector->type == LK_I32 ? "atomic<i32>" : "atomic<u32>";
}

/* Their name, or null. */
static const char *private_bins(Shader *shader, KernelShape shape, const Array *array) {
    bool has_them = array->slot < 32 && shape.private_bins >> array->slot & 1;
    return has_them ? SHADER_TEXT(shader, "bins%d", array->id) : NULL;
}

static const char *to_word(Shader *shader, Type type, const char *value) {
    return type == LK_F32 ? SHADER_TEXT(shader, "bitcast<u32>(%s)", value)
                          : wgsl_to_element(shader, type, value);
}

static const char *from_word(Shader *shader, Type type, const char *word) {
    return type == LK_F32 ? SHADER_TEXT(shader, "bitcast<f32>(%s)", word)
                          : wgsl_from_element(shader, type, word);
}

/* Combines the variable `value` with the element `at` of `array`. */
static void update(Body *body, const Array *collector, const char *array) {
    static const char *const atomics[] = {
        [COLLECT_SUM] = "atomicAdd", [COLLECT_MIN] = "atomicMin", [COLLECT_MAX] = "atomicMax"};
    Shader *shader = body->shader;
    Type type = collector->type;
    const char *word = SHADER_TEXT(shader, "%s[at]", array), *value = "value";
    if (collector_is_checked(collector)) {
        shader_line(shader, "if lk_wrapped_i32(i32(atomicAdd(&%s, value) + value), i32(value)) {",
                    word);
        shader_line(shader, "atomicAdd(&%s[at], sign(i32(value)));",
                    buffer(body, collector, TAG_SCRATCH, "atomic<i32>"));
        shader_line(shader, "}");
        return;
    }
    if (type != LK_F32) {
        shader_line(shader, "%s(&%s, %s);", atomics[collector->collect], word,
                    to_word(shader, type, value));
        return;
    }
    shader_line(shader, "var seen = atomicLoad(&%s);", word);
    shader_line(shader, "loop {");
    shader_line(shader, "let wanted = %s;",
                to_word(shader, type,
                        wgsl_combine(shader, collector, from_word(shader, type, "seen"), value)));
    shader_line(shader, "if wanted == seen { break; }");
    shader_line(shader, "let attempt = atomicCompareExchangeWeak(&%s, seen, wanted);", word);
    shader_line(shader, "if attempt.exchanged { break; }");
    shader_line(shader, "seen = attempt.old_value;");
    shader_line(shader, "}");
}

static const char *atomic_data(Body *body, const Array *collector) {
    return buffer(body, collector, TAG_DATA, atomic_type(collector));
}

static const char *atomic_scratch(Body *body, const Array *collector) {
    return buffer(body, collector, TAG_SCRATCH, "atomic<u32>");
}

/* ---- Emits ---- */

static void emit_wide(Body *body, const Array *collector, const char *bins) {
    Shader *shader = body->shader;
    const char *words = atomic_scratch(body, collector);
    shader_line(shader, "if at < launch.window_size {");
    shader_line(shader, "if launch.phase == %du {", PHASE_CLAIM);
    wide_claim(shader, collector, words);
    shader_line(shader, "} else {");
    wide_emit(shader, collector, words, bins);
    shader_line(shader, "}");
    shader_line(shader, "}");
}

static void emit_claimed(Body *body, const Array *collector, Cell cell) {
    Shader *shader = body->shader;
    const char *owners = atomic_scratch(body, collector);
    shader_line(shader, "if launch.phase == %du {", PHASE_CLAIM);
    shader_line(shader, "atomicMax(&%s[at], %s);", owners, cell.number);
    shader_line(shader, "} else if atomicLoad(&%s[at]) == %s {", owners, cell.number);
    shader_line(shader, "%s[at] = %s;",
                buffer(body, collector, TAG_DATA, wgsl_element_type(collector->type)),
                wgsl_to_element(shader, collector->type, "value"));
    shader_line(shader, "}");
}

static void emit_listed(Body *body, const Array *collector, Cell cell) {
    Shader *shader = body->shader;
    const char *flags = buffer(body, collector, TAG_SCRATCH, "u32");
    body_require(body, SHADER_TEXT(shader, "%s[%s] == 0u", flags, cell.number));
    shader_line(shader, "%s[%s] = 1u;", flags, cell.number);
    shader_line(shader, "%s[%s] = %s;",
                buffer(body, collector, TAG_DATA, wgsl_element_type(collector->type)), cell.number,
                wgsl_to_element(shader, collector->type, "value"));
}

static const char *total_of(Shader *shader, const Array *collector) {
    return SHADER_TEXT(shader, "total%d", collector->id);
}

void collect_emit(Body *body, KernelShape shape, const BoundedAccess *access, Cell cell,
                  const char *value) {
    Shader *shader = body->shader;
    const Array *collector = access->node->array;
    Method method = collect_method(collector);
    const char *bins = private_bins(shader, shape, collector);
    const char *valid = access->valid ? access->valid : "true";
    if (method < METHOD_CLAIM && collect_needs_claims(body->kernel))
        valid = SHADER_TEXT(shader, "%s & (launch.phase == %du)", valid, PHASE_MAIN);
    shader_line(shader, "if %s & %s {", cell.exists, valid);
    shader_line(shader, "let value = %s;", value);
    if (method >= METHOD_ATOMIC)
        shader_line(shader, "let at = %s%s;", body_position(body, collector, access->index),
                    method == METHOD_WIDE ? " - launch.window_start" : "");
    switch (method) {
    case METHOD_TOTAL:
        total_add_value(shader, collector, total_of(shader, collector), shape.has_long_totals,
                        "value");
        break;
    case METHOD_LIST: emit_listed(body, collector, cell); break;
    case METHOD_CLAIM: emit_claimed(body, collector, cell); break;
    case METHOD_WIDE: emit_wide(body, collector, bins); break;
    case METHOD_ATOMIC: update(body, collector, bins ? bins : atomic_data(body, collector));
    }
    shader_line(shader, "}");
}

/* ---- Before and after the cells ---- */

static void for_each_bin(Body *body, const Array *collector, int words) {
    shader_line(body->shader, "for (var at = lane; at < %s * %du; at += %du) {",
                collect_element_count(body, collector), words, GROUP_SIZE);
}

void collect_begin(Body *body, KernelShape shape) {
    Shader *shader = body->shader;
    FOR_EACH (result, body->kernel->results) {
        const Array *collector = result->array;
        if (collect_uses(collector, METHOD_TOTAL))
            total_declare(shader, collector, total_of(shader, collector), shape.has_long_totals);
        const char *bins = private_bins(shader, shape, collector);
        if (!bins)
            continue;
        int words = words_of_bin(collector);
        shader_shared(shader, bins, atomic_type(collector), 4, words * MOST_PRIVATE_BINS);
        for_each_bin(body, collector, words);
        shader_line(shader, "atomicStore(&%s[at], %s);", bins,
                    collector->collect == COLLECT_SUM
                        ? "0"
                        : to_word(shader, collector->type, wgsl_identity(shader, collector)));
        shader_line(shader, "}");
        shader_line(shader, "workgroupBarrier();");
    }
}

static void store_total(Body *body, const Array *collector) {
    Shader *shader = body->shader;
    const char *total = total_of(shader, collector);
    TotalRows rows = collect_total_rows(body->kernel, collector);
    total_across_group(shader, collector, total);
    shader_line(shader,
                "if lane == 0u && launch.phase == %du { %s[%du * launch.groups + group] = %s; }",
                PHASE_MAIN, buffer(body, rows.first, TAG_SCRATCH, total_element_type(collector)),
                rows.own, wgsl_to_element(shader, collector->type, total));
}

static void add_private_bins(Body *body, const Array *collector, const char *bins) {
    Shader *shader = body->shader;
    shader_line(shader, "workgroupBarrier();");
    for_each_bin(body, collector, 1);
    if (collect_uses(collector, METHOD_WIDE)) {
        wide_add_bin(shader, atomic_scratch(body, collector), bins);
    } else {
        shader_line(
            shader, "let value = %s;",
            from_word(shader, collector->type, SHADER_TEXT(shader, "atomicLoad(&%s[at])", bins)));
        shader_line(shader, "if !(value == %s) {", wgsl_identity(shader, collector));
        update(body, collector, atomic_data(body, collector));
        shader_line(shader, "}");
    }
    shader_line(shader, "}");
}

void collect_end(Body *body, KernelShape shape) {
    FOR_EACH (result, body->kernel->results) {
        const char *bins = private_bins(body->shader, shape, result->array);
        if (collect_uses(result->array, METHOD_TOTAL))
            store_total(body, result->array);
        else if (bins)
            add_private_bins(body, result->array, bins);
    }
}
