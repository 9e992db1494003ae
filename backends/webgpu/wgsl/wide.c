#include "backends/webgpu/wgsl/wide.h"

#include "backends/webgpu/wgsl/expression.h"
#include "backends/webgpu/wgsl/total.h"

static const char *word_of(Shader *shader, const char *words, int word) {
    return SHADER_TEXT(shader, "%s[at * %du + %du]", words, WIDE_WORDS, word);
}

static const char *is_falling(const Array *collector) {
    return collector->collect == COLLECT_MIN ? "true" : "false";
}

static int infinite_exponent(Type type) {
    return type == LK_F32 ? 255 : 2047;
}

static void declare_key(Shader *shader, const Array *collector) {
    shader_line(shader, "let key = lk_key_%s(value, %s);", type_name(collector->type),
                is_falling(collector));
}

void wide_claim(Shader *shader, const Array *collector, const char *words) {
    const char *first = word_of(shader, words, 0);
    if (collector->collect != COLLECT_SUM) {
        declare_key(shader, collector);
        shader_line(shader, "atomicMax(&%s, u32(key >> 32u));", first);
    } else if (type_is_float(collector->type)) {
        shader_line(shader, "let exponent = lk_biased_%s(value);", type_name(collector->type));
        shader_line(shader, "if exponent > atomicLoad(&%s) { atomicMax(&%s, exponent); }", first,
                    first);
    }
}

/* Adds the vec3 `term` to an element's last words. Each carry is passed on by whoever caused it. */
static void add_term(Shader *shader, const char *array, int stride) {
    shader_line(shader, "let low = at * %du + %du;", stride, stride - SUM_WORDS);
    shader_line(shader, "let carry = u32(term.x != 0u && atomicAdd(&%s[low], term.x) > ~term.x);",
                array);
    shader_line(shader, "let middle = term.y + carry;");
    shader_line(shader,
                "let high = term.z + u32(middle < carry) + "
                "u32(middle != 0u && atomicAdd(&%s[low + 1u], middle) > ~middle);",
                array);
    shader_line(shader, "if high != 0u { atomicAdd(&%s[low + 2u], high); }", array);
}

void wide_emit(Shader *shader, const Array *collector, const char *words, const char *bins) {
    const char *type = type_name(collector->type), *first = word_of(shader, words, 0);
    if (collector->collect != COLLECT_SUM) {
        declare_key(shader, collector);
        shader_line(shader, "if atomicLoad(&%s) == u32(key >> 32u) { atomicMax(&%s, u32(key)); }",
                    first, word_of(shader, words, 1));
        return;
    }
    if (!type_is_float(collector->type)) {
        shader_line(shader, "let term = lk_double_%s(value).xyz;", type);
        add_term(shader, bins ? bins : words, bins ? SUM_WORDS : WIDE_WORDS);
        return;
    }
    int infinite = infinite_exponent(collector->type);
    shader_line(shader, "let exponent = atomicLoad(&%s);", first);
    shader_line(shader, "if exponent < %du {", infinite);
    shader_line(shader, "let term = lk_fixed_%s(value, i32(exponent));", type);
    add_term(shader, bins ? bins : words, bins ? SUM_WORDS : WIDE_WORDS);
    /* The next word then has a bit for each infinity's sign. NaN counts as both. */
    shader_line(shader, "} else if lk_biased_%s(value) == %du {", type, infinite);
    shader_line(shader,
                "atomicOr(&%s, select(1u + u32(lk_negative_%s(value)), 3u, lk_isnan_%s(value)));",
                word_of(shader, words, 1), type, type);
    shader_line(shader, "}");
}

void wide_add_bin(Shader *shader, const char *words, const char *bins) {
    shader_line(shader, "var term: vec3<u32>;");
    for (int word = 0; word < SUM_WORDS; word++)
        shader_line(shader, "term[%d] = atomicLoad(&%s[at * %du + %du]);", word, bins, SUM_WORDS,
                    word);
    add_term(shader, words, WIDE_WORDS);
}

void wide_clear(Shader *shader, const char *words) {
    for (int word = 0; word < WIDE_WORDS; word++)
        shader_line(shader, "atomicStore(&%s, 0u);", word_of(shader, words, word));
}

void wide_take(Shader *shader, const char *words) {
    shader_line(shader,
                "let word = vec4(atomicExchange(&%s, 0u), atomicLoad(&%s), atomicLoad(&%s), "
                "atomicLoad(&%s));",
                word_of(shader, words, 0), word_of(shader, words, 1), word_of(shader, words, 2),
                word_of(shader, words, 3));
}

const char *wide_settle(Shader *shader, const Array *collector) {
    const char *type = type_name(collector->type);
    if (collector->collect != COLLECT_SUM) {
        shader_line(shader, "let key = (u64(word.x) << 32u) | u64(word.y);");
        shader_line(
            shader, "if key != 0 { value = %s; }",
            wgsl_combine(shader, collector, "value",
                         SHADER_TEXT(shader, "lk_unkey_%s(key, %s)", type, is_falling(collector))));
        return NULL;
    }
    if (!type_is_float(collector->type)) {
        shader_line(shader, "var total = vec4(word.yzw, u32(i32(word.w) >> 31u));");
        total_add_value(shader, collector, "total", false, "value");
        shader_line(shader, "value = %s;", total_result(shader, collector, "total"));
        return total_fits(shader, collector, "total");
    }
    shader_line(shader, "if word.x == %du {", infinite_exponent(collector->type));
    shader_line(shader,
                "value += lk_bits_%s(select(0x7f800000u | ((word.y >> 1u) << 31u), 0x7fc00000u, "
                "word.y == 3u));",
                type);
    shader_line(shader, "} else if word.x != 0u {");
    shader_line(shader, "value += lk_unfixed_%s(word.yzw, i32(word.x));", type);
    shader_line(shader, "}");
    return NULL;
}
