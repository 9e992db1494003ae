#include "webgpu/wgsl/collect.h"

#include "webgpu/wgsl/expression.h"

/* In fixed point, the largest term has its leading bit just below this one. */
enum { FIXED_POINT = 62, EXPONENT_BIAS = 1022, NOT_FINITE = 2047 };

Method collect_method(const Array *collector) {
    return collector->collect == COLLECT_LIST  ? METHOD_LIST
           : collector->rank == 0              ? METHOD_TOTAL
           : collector->collect == COLLECT_SET ? METHOD_CLAIM
           : type_size(collector->type) == 8   ? METHOD_WIDE
                                               : METHOD_ATOMIC;
}

static bool uses(const Array *array, Method method) {
    return array->kind == ARRAY_COLLECTOR && collect_method(array) == method;
}

bool collect_needs_claims(const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (uses(result->array, METHOD_CLAIM) || uses(result->array, METHOD_WIDE))
            return true;
    return false;
}

const char *collect_element_count(Body *body, const Array *array) {
    const char *count = "1u";
    for (int axis = 0; axis < array->rank; axis++)
        count = SHADER_TEXT(body->shader, "lk_at_u32(%s, %s, 0)", count,
                            body_value(body, array->extent[axis], 0));
    return count;
}

static const char *buffer(Body *body, const Array *collector, int role, const char *element) {
    return shader_resource(body->shader, (Resource){role_of(collector, role), true},
                           collector->name, element);
}

/* ---- Atomic updates ---- */

static const char *atomic_type(const Array *collector) {
    return collector->type == LK_I32 ? "atomic<i32>" : "atomic<u32>";
}

static bool has_private_bins(KernelShape shape, const Array *array) {
    return !shape.claims && array->slot < 32 && shape.private_bins >> array->slot & 1;
}

static const char *to_word(Shader *shader, Type type, const char *value) {
    return type == LK_F32 ? SHADER_TEXT(shader, "bitcast<u32>(%s)", value)
                          : wgsl_to_element(shader, type, value);
}

static const char *from_word(Shader *shader, Type type, const char *word) {
    return type == LK_F32 ? SHADER_TEXT(shader, "bitcast<f32>(%s)", word)
                          : wgsl_from_element(shader, type, word);
}

static void update(Shader *shader, const Array *collector, const char *word, const char *value) {
    static const char *const atomics[] = {
        [COLLECT_SUM] = "atomicAdd", [COLLECT_MIN] = "atomicMin", [COLLECT_MAX] = "atomicMax"};
    Type type = collector->type;
    if (type != LK_F32 && (type != LK_U8 || collector->collect != COLLECT_SUM)) {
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

static const char *shared_word(Body *body, const Array *collector) {
    return SHADER_TEXT(body->shader, "%s[at]",
                       buffer(body, collector, ROLE_DATA, atomic_type(collector)));
}

static void for_each_bin(Body *body, const Array *collector) {
    shader_line(body->shader, "for (var at = lane; at < %s; at += %du) {",
                collect_element_count(body, collector), GROUP_SIZE);
}

/* ---- 64-bit elements ---- */

static const char *is_falling(const Array *collector) {
    return collector->collect == COLLECT_MIN ? "true" : "false";
}

/* Adds the i64 `term` to words 1 to 3. Each carry is passed on by whoever caused it. */
static void add_wide(Shader *shader, const char *wide) {
    shader_line(shader, "let low = u32(term);");
    shader_line(shader, "let carry = atomicAdd(&%s[words + 1u], low) > ~low;", wide);
    shader_line(shader, "let upper = (term >> 32u) + i64(carry);");
    shader_line(shader, "let over = atomicAdd(&%s[words + 2u], u32(upper)) > ~u32(upper);", wide);
    shader_line(shader, "atomicAdd(&%s[words + 3u], u32(upper >> 32u) + u32(over));", wide);
}

static void sum_wide_floats(Shader *shader, const char *wide, bool claims) {
    if (claims) {
        shader_line(shader, "atomicMax(&%s[words], u32(bitcast<u64>(value) >> 52u) & 2047u);",
                    wide);
        return;
    }
    shader_line(shader, "let exponent = i32(atomicLoad(&%s[words]));", wide);
    shader_line(shader, "if exponent < %d {", NOT_FINITE);
    shader_line(shader, "let term = i64(lk_round_f64(lk_scale_f64(value, f64(%d - exponent))));",
                FIXED_POINT + EXPONENT_BIAS);
    add_wide(shader, wide);
    shader_line(shader, "} else if lk_isnan_f64(value) || abs(value) == lk_infinity_f64() {");
    shader_line(shader,
                "atomicOr(&%s[words + 1u], select(1u + u32(value < 0.0), 3u, "
                "lk_isnan_f64(value)));",
                wide);
    shader_line(shader, "}");
}

static void emit_wide(Shader *shader, const Array *collector, const char *wide, bool claims) {
    shader_line(shader, "let words = at * %du;", WIDE_WORDS);
    if (collector->collect != COLLECT_SUM) {
        shader_line(shader, "let key = lk_key_%s(value, %s);", type_name(collector->type),
                    is_falling(collector));
        if (claims)
            shader_line(shader, "atomicMax(&%s[words], u32(key >> 32u));", wide);
        else
            shader_line(shader,
                        "if atomicLoad(&%s[words]) == u32(key >> 32u) { "
                        "atomicMax(&%s[words + 1u], u32(key)); }",
                        wide, wide);
    } else if (collector->type == LK_F64) {
        sum_wide_floats(shader, wide, claims);
    } else if (!claims) {
        shader_line(shader, "let term = value;");
        add_wide(shader, wide);
    }
}

void collect_settle_wide(Shader *shader, const Array *collector, const char *wide) {
    shader_line(shader, "let word = vec4(%s[at], %s[at + 1u], %s[at + 2u], %s[at + 3u]);", wide,
                wide, wide, wide);
    if (collector->collect != COLLECT_SUM) {
        shader_line(shader, "let key = (u64(word.x) << 32u) | u64(word.y);");
        shader_line(shader, "if key != 0 { value = %s; }",
                    wgsl_combine(shader, collector, "value",
                                 SHADER_TEXT(shader, "lk_unkey_%s(key, %s)",
                                             type_name(collector->type), is_falling(collector))));
    } else if (collector->type == LK_I64) {
        shader_line(shader, "value += i64((u64(word.z) << 32u) | u64(word.y));");
    } else {
        shader_line(shader, "let upper = i64((u64(word.w) << 32u) | u64(word.z));");
        shader_line(shader, "let total = fma(f64(upper), 4294967296.0, f64(word.y));");
        shader_line(shader, "let infinite = select(select(lk_infinity_f64(), -lk_infinity_f64(), "
                            "word.y == 2u), lk_nan_f64(), word.y == 3u);");
        shader_line(shader,
                    "value += select(lk_scale_f64(total, f64(i32(word.x) - %d)), infinite, "
                    "word.x == %du);",
                    FIXED_POINT + EXPONENT_BIAS, NOT_FINITE);
    }
}

/* ---- Emits ---- */

static void emit_claimed(Body *body, const Array *collector, Cell cell, bool claims) {
    Shader *shader = body->shader;
    const char *owners = buffer(body, collector, ROLE_SCRATCH, "atomic<u32>");
    if (claims)
        shader_line(shader, "atomicMax(&%s[at], %s);", owners, cell.number);
    else
        shader_line(shader, "if atomicLoad(&%s[at]) == %s { %s[at] = %s; }", owners, cell.number,
                    buffer(body, collector, ROLE_DATA, wgsl_element_type(collector->type)),
                    wgsl_to_element(shader, collector->type, "value"));
}

static void emit_listed(Body *body, const Array *collector, Cell cell) {
    Shader *shader = body->shader;
    const char *flags = buffer(body, collector, ROLE_SCRATCH, "u32");
    body_require(body, SHADER_TEXT(shader, "%s[%s] == 0u", flags, cell.number));
    shader_line(shader, "%s[%s] = 1u;", flags, cell.number);
    shader_line(shader, "%s[%s] = %s;",
                buffer(body, collector, ROLE_DATA, wgsl_element_type(collector->type)), cell.number,
                wgsl_to_element(shader, collector->type, "value"));
}

void collect_emit(Body *body, KernelShape shape, const Access *access, Cell cell,
                  const char *value) {
    Shader *shader = body->shader;
    const Array *collector = access->node->array;
    Method method = collect_method(collector);
    if (shape.claims && method < METHOD_CLAIM)
        return;
    shader_line(shader, "if %s & %s {", cell.exists, access->valid ? access->valid : "true");
    shader_line(shader, "let value = %s;", value);
    if (method >= METHOD_ATOMIC)
        shader_line(shader, "let at = %s;", body_position(body, collector, access->index));
    const char *total = SHADER_TEXT(shader, "total%d", collector->id);
    switch (method) {
    case METHOD_TOTAL:
        shader_line(shader, "%s = %s;", total, wgsl_combine(shader, collector, total, "value"));
        break;
    case METHOD_LIST: emit_listed(body, collector, cell); break;
    case METHOD_CLAIM: emit_claimed(body, collector, cell, shape.claims); break;
    case METHOD_WIDE:
        emit_wide(shader, collector, buffer(body, collector, ROLE_SCRATCH, "atomic<u32>"),
                  shape.claims);
        break;
    case METHOD_ATOMIC:
        update(shader, collector,
               has_private_bins(shape, collector) ? SHADER_TEXT(shader, "bins%d[at]", collector->id)
                                                  : shared_word(body, collector),
               "value");
    }
    shader_line(shader, "}");
}

/* ---- Before and after the cells ---- */

void collect_begin(Body *body, KernelShape shape) {
    Shader *shader = body->shader;
    FOR_EACH (result, body->kernel->results) {
        const Array *collector = result->array;
        if (uses(collector, METHOD_TOTAL) && !shape.claims)
            shader_line(shader, "var total%d = %s;", collector->id,
                        wgsl_identity(shader, collector));
        if (!has_private_bins(shape, collector))
            continue;
        shader_shared(shader, SHADER_TEXT(shader, "bins%d", collector->id), atomic_type(collector),
                      4, MOST_PRIVATE_BINS);
        for_each_bin(body, collector);
        shader_line(shader, "atomicStore(&bins%d[at], %s);", collector->id,
                    to_word(shader, collector->type, wgsl_identity(shader, collector)));
        shader_line(shader, "}");
        shader_line(shader, "workgroupBarrier();");
    }
}

void collect_across_group(Shader *shader, const Array *collector, const char *total) {
    Type type = collector->type;
    const char *element = wgsl_element_type(type);
    if (shader->shared.count) /* the array may still be in use for another collector */
        shader_line(shader, "workgroupBarrier();");
    const char *totals = shader_shared(shader, SHADER_TEXT(shader, "totals_%s", element), element,
                                       wgsl_element_size(type), GROUP_SIZE);
    for (int quarter = GROUP_SIZE / 4; quarter; quarter /= 4) {
        shader_line(shader, "if lane < %du { %s[lane] = %s; }", 4 * quarter, totals,
                    wgsl_to_element(shader, type, total));
        shader_line(shader, "workgroupBarrier();");
        shader_line(shader, "if lane < %du {", quarter);
        for (int other = quarter; other < 4 * quarter; other += quarter)
            shader_line(shader, "%s = %s;", total,
                        wgsl_combine(shader, collector, total,
                                     wgsl_from_element(
                                         shader, type,
                                         SHADER_TEXT(shader, "%s[lane + %du]", totals, other))));
        shader_line(shader, "}");
    }
}

void collect_end(Body *body, KernelShape shape) {
    Shader *shader = body->shader;
    FOR_EACH (result, body->kernel->results) {
        const Array *collector = result->array;
        Type type = collector->type;
        if (uses(collector, METHOD_TOTAL) && !shape.claims) {
            const char *total = SHADER_TEXT(shader, "total%d", collector->id);
            collect_across_group(shader, collector, total);
            shader_line(shader, "if lane == 0u { %s[group] = %s; }",
                        buffer(body, collector, ROLE_SCRATCH, wgsl_element_type(type)),
                        wgsl_to_element(shader, type, total));
        } else if (has_private_bins(shape, collector)) {
            shader_line(shader, "workgroupBarrier();");
            for_each_bin(body, collector);
            shader_line(shader, "let value = %s;",
                        from_word(shader, type,
                                  SHADER_TEXT(shader, "atomicLoad(&bins%d[at])", collector->id)));
            shader_line(shader, "if !(value == %s) {", wgsl_identity(shader, collector));
            update(shader, collector, shared_word(body, collector), "value");
            shader_line(shader, "}");
            shader_line(shader, "}");
        }
    }
}
