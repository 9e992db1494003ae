#include "backends/webgpu/wgsl/storage.h"

#include <string.h>

#include "backends/webgpu/wgsl/expression.h"

static int word_bytes(const char *word) {
    return strstr(word, "vec4") ? 16 : strstr(word, "vec2") || strstr(word, "64") ? 8 : 4;
}

Storage storage_of_words(Shader *shader, int tag, Use use, const char *label, const char *word) {
    const char *element = use == USE_ATOMIC ? SHADER_TEXT(shader, "atomic<%s>", word) : word;
    const char *name =
        shader_resource(shader, (Resource){tag, .written = use != USE_READ}, label, element);
    return (Storage){name, word, use, .parts = shader_parts(shader, tag)};
}

Storage storage_of_elements(Shader *shader, int tag, Use use, const char *label, Type type) {
    if (!type_is_packed(type))
        return storage_of_words(shader, tag, use, label, wgsl_element_type(type));
    Storage storage = storage_of_words(shader, tag, use ? USE_ATOMIC : USE_READ, label, "u32");
    storage.is_packed = true;
    storage.type = type;
    return storage;
}

/* Names a routine that does `before` WORD `after` with the word at `at`, wherever that lies. */
static const char *routine(Shader *shader, Storage storage, const char *purpose,
                           const char *signature, const char *before, const char *after) {
    const char *name = SHADER_TEXT(shader, "%s_%s", purpose, storage.name);
    if (!shader_is_new(shader, name))
        return name;
    Text *text = &shader->declarations;
    int bits = shader->split.part_bits - __builtin_ctz((unsigned)word_bytes(storage.word));
    text_add(text, "fn %s(at: u32%s {\n", name, signature);
    for (int part = storage.parts - 1; part > 0; part--)
        text_add(text, "    if (at >> %du) == %du { %sp%d_%s[at & %uu]%s }\n", bits, part, before,
                 part, storage.name, (1U << bits) - 1, after);
    text_add(text, "    %s%s[at]%s\n}\n", before, storage.name, after);
    return name;
}

static const char *read_word(Shader *shader, Storage storage, const char *position) {
    bool is_atomic = storage.use == USE_ATOMIC;
    if (storage.parts <= 1)
        return SHADER_TEXT(shader, is_atomic ? "atomicLoad(&%s[%s])" : "%s[%s]", storage.name,
                           position);
    return SHADER_TEXT(
        shader, "%s(%s)",
        routine(shader, storage, "read", SHADER_TEXT(shader, ") -> %s", storage.word),
                is_atomic ? "return atomicLoad(&" : "return ", is_atomic ? ");" : ";"),
        position);
}

const char *storage_atomic(Shader *shader, Storage storage, const char *function,
                           const char *position, const char *value) {
    if (storage.parts <= 1)
        return SHADER_TEXT(shader, "%s(&%s[%s], %s)", function, storage.name, position, value);
    return SHADER_TEXT(
        shader, "%s(%s, %s)",
        routine(shader, storage, function,
                SHADER_TEXT(shader, ", value: %s) -> %s", storage.word, storage.word),
                SHADER_TEXT(shader, "return %s(&", function), ", value);"),
        position, value);
}

/* The weak exchange may fail for no reason. */
const char *storage_exchange(Shader *shader, Storage storage, const char *position,
                             const char *expected, const char *value) {
    const char *name =
        routine(shader, storage, "exchange", ", expected: u32, value: u32) -> u32",
                "var was = expected; loop { let attempt = atomicCompareExchangeWeak(&",
                ", expected, value); was = attempt.old_value; "
                "if attempt.exchanged || was != expected { break; } } return was;");
    return SHADER_TEXT(shader, "%s(%s, %s, %s)", name, position, expected, value);
}

/* ---- Elements ---- */

static int elements_in_word(Type type) {
    return 4 / type_size(type);
}

static const char *shift_of(Shader *shader, Type type, const char *position) {
    return SHADER_TEXT(shader, "((%s) %% %du * %du)", position, elements_in_word(type),
                       8 * type_size(type));
}

static const char *word_of(Shader *shader, Type type, const char *position) {
    return SHADER_TEXT(shader, "(%s) / %du", position, elements_in_word(type));
}

static unsigned mask_of(Type type) {
    return (1U << 8 * type_size(type)) - 1;
}

const char *storage_bits(Shader *shader, Type type, const char *element) {
    return SHADER_TEXT(shader, "(u32(%s) & %uu)", element, mask_of(type));
}

static const char *from_bits(Shader *shader, Type type, const char *bits) {
    return type == LK_BOOL
               ? SHADER_TEXT(shader, "min(%s & 255u, 1u)", bits)
               : wgsl_narrow(shader, type, SHADER_TEXT(shader, "%s(%s)", wgsl_type(type), bits));
}

const char *storage_read(Shader *shader, Storage storage, const char *position) {
    if (!storage.is_packed)
        return read_word(shader, storage, position);
    Type type = storage.type;
    const char *name = SHADER_TEXT(shader, "element_%s", storage.name);
    if (shader_is_new(shader, name)) {
        const char *word = read_word(shader, storage, word_of(shader, type, "at"));
        text_add(&shader->declarations, "fn %s(at: u32) -> %s {\n    return %s;\n}\n", name,
                 wgsl_element_type(type),
                 from_bits(shader, type,
                           SHADER_TEXT(shader, "(%s >> %s)", word, shift_of(shader, type, "at"))));
    }
    return SHADER_TEXT(shader, "%s(%s)", name, position);
}

/* Invocations that store the same element leave it right in any order. */
static const char *packed_writer(Shader *shader, Storage storage) {
    const char *name = SHADER_TEXT(shader, "pack_%s", storage.name);
    if (!shader_is_new(shader, name))
        return name;
    Type type = storage.type;
    const char *word = word_of(shader, type, "at");
    const char *clear = storage_atomic(shader, storage, "atomicAnd", word,
                                       SHADER_TEXT(shader, "~(%uu << shift)", mask_of(type)));
    const char *set =
        storage_atomic(shader, storage, "atomicOr", word,
                       SHADER_TEXT(shader, "%s << shift", storage_bits(shader, type, "value")));
    text_add(&shader->declarations,
             "fn %s(at: u32, value: %s) {\n    let shift = %s;\n    %s;\n    %s;\n}\n", name,
             wgsl_element_type(type), shift_of(shader, type, "at"), clear, set);
    return name;
}

const char *storage_write(Shader *shader, Storage storage, const char *position,
                          const char *value) {
    if (storage.is_packed)
        return SHADER_TEXT(shader, "%s(%s, %s);", packed_writer(shader, storage), position, value);
    if (storage.use == USE_ATOMIC)
        return SHADER_TEXT(shader, "%s;",
                           storage_atomic(shader, storage, "atomicExchange", position, value));
    if (storage.parts <= 1)
        return SHADER_TEXT(shader, "%s[%s] = %s;", storage.name, position, value);
    return SHADER_TEXT(shader, "%s(%s, %s);",
                       routine(shader, storage, "write",
                               SHADER_TEXT(shader, ", value: %s)", storage.word), "",
                               " = value; return;"),
                       position, value);
}
