#include "backends/webgpu/wgsl/collect.h"

#include <string.h>

#include "backends/webgpu/wgsl/expression.h"
#include "backends/webgpu/wgsl/storage.h"
#include "backends/webgpu/wgsl/total.h"
#include "ir/sink.h"

Method collect_method(const KernelShape *shape, const Array *collector) {
    bool is_wide = type_size(collector->type) == 8 || collector_is_float_sum(collector);
    bool is_direct =
        collector->is_swept || (collector->slot < 32 && shape->direct >> collector->slot & 1);
    return collector->collect == COLLECT_LIST  ? METHOD_LIST
           : collector->rank == 0              ? METHOD_TOTAL
           : shape->folded                     ? METHOD_FOLD
           : is_direct                         ? METHOD_DIRECT
           : collector->collect == COLLECT_SET ? METHOD_CLAIM
           : is_wide                           ? METHOD_WIDE
                                               : METHOD_ATOMIC;
}

bool collect_uses(const KernelShape *shape, const Array *array, Method method) {
    return array->kind == ARRAY_COLLECTOR && collect_method(shape, array) == method;
}

static bool is_total(const Array *array) {
    return collect_uses(&(KernelShape){0}, array, METHOD_TOTAL);
}

bool collect_needs_claims(const KernelShape *shape, const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (collect_uses(shape, result->array, METHOD_CLAIM) ||
            collect_uses(shape, result->array, METHOD_WIDE))
            return true;
    return false;
}

static int words_of_bin(const KernelShape *shape, const Array *array) {
    return collect_uses(shape, array, METHOD_WIDE) && array->collect == COLLECT_SUM
               ? SUM_WORDS
               : collect_uses(shape, array, METHOD_ATOMIC);
}

int collect_private_bytes(const KernelShape *shape, const Array *array) {
    return 4 * MOST_PRIVATE_BINS * words_of_bin(shape, array);
}

TotalRows collect_total_rows(const Function *kernel, const Array *collector) {
    TotalRows rows = {0};
    FOR_EACH (result, kernel->results) {
        const Array *other = result->array;
        if (!is_total(other) ||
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

static Storage words_of(Body *body, const Array *collector, int tag, Use use, const char *word) {
    return storage_of_words(body->shader, tag_of(collector, tag), use, collector->name, word);
}

static Storage elements_of(Body *body, const Array *collector) {
    return storage_of_elements(body->shader, tag_of(collector, TAG_DATA), USE_WRITE,
                               collector->name, collector->type);
}

static void store(Shader *shader, Storage storage, Type type, const char *at, const char *value) {
    shader_line(shader, "%s",
                storage_write(shader, storage, at, wgsl_to_element(shader, type, value)));
}

/* ---- Atomic updates ---- */

static const char *atomic_word(const Array *collector) {
    return type_is_signed(collector->type) && type_size(collector->type) <= 4 ? "i32" : "u32";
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
static void update(Body *body, const Array *collector, Storage array) {
    static const char *const atomics[] = {
        [COLLECT_SUM] = "atomicAdd", [COLLECT_MIN] = "atomicMin", [COLLECT_MAX] = "atomicMax"};
    Shader *shader = body->shader;
    Type type = collector->type;
    if (collector_is_checked(collector)) {
        shader_line(shader, "if lk_wrapped_i32(i32(%s + value), i32(value)) {",
                    storage_atomic(shader, array, "atomicAdd", "at", "value"));
        shader_line(shader, "%s;",
                    storage_atomic(shader,
                                   words_of(body, collector, TAG_SCRATCH, USE_ATOMIC, "i32"),
                                   "atomicAdd", "at", "sign(i32(value))"));
        shader_line(shader, "}");
        return;
    }
    if (!type_is_float(type)) {
        shader_line(shader, "%s;",
                    storage_atomic(shader, array, atomics[collector->collect], "at",
                                   to_word(shader, type, "value")));
        return;
    }
    shader_line(shader, "var seen = %s;", storage_read(shader, array, "at"));
    shader_line(shader, "loop {");
    shader_line(shader, "let wanted = %s;",
                to_word(shader, type,
                        wgsl_combine(shader, collector, from_word(shader, type, "seen"), "value")));
    shader_line(shader, "if wanted == seen { break; }");
    shader_line(shader, "let was = %s;", storage_exchange(shader, array, "at", "seen", "wanted"));
    shader_line(shader, "if was == seen { break; }");
    shader_line(shader, "seen = was;");
    shader_line(shader, "}");
}

static Storage atomic_data(Body *body, const Array *collector) {
    return words_of(body, collector, TAG_DATA, USE_ATOMIC, atomic_word(collector));
}

static Storage atomic_scratch(Body *body, const Array *collector) {
    return words_of(body, collector, TAG_SCRATCH, USE_ATOMIC, "u32");
}

/* ---- Emits ---- */

static void settle_own_element(Body *body, const Array *collector, const char *words) {
    Shader *shader = body->shader;
    Storage data = elements_of(body, collector);
    wide_take(shader, words);
    shader_line(shader, "if word.x != 0u {");
    shader_line(shader, "var value = %s;", storage_read(shader, data, "at"));
    wide_settle(shader, collector);
    store(shader, data, collector->type, "at", "value");
    shader_line(shader, "}");
}

static void emit_wide(Body *body, const Array *collector, const char *bins, bool is_sparse) {
    Shader *shader = body->shader;
    const char *words = atomic_scratch(body, collector).name; /* a window fits one binding */
    shader_line(shader, "if at < launch.window_size {");
    shader_line(shader, "if phase == %du {", PHASE_CLAIM);
    wide_claim(shader, collector, words);
    if (is_sparse) {
        shader_line(shader, "} else if phase == %du {", PHASE_CLEAR);
        wide_clear(shader, words);
        shader_line(shader, "} else if phase == %du {", PHASE_SETTLE);
        settle_own_element(body, collector, words);
    }
    shader_line(shader, "} else {");
    wide_emit(shader, collector, words, bins);
    shader_line(shader, "}");
    shader_line(shader, "}");
}

static void emit_claimed(Body *body, const Array *collector, Cell cell, bool is_sparse) {
    Shader *shader = body->shader;
    Storage owners = atomic_scratch(body, collector);
    shader_line(shader, "if phase == %du {", PHASE_CLAIM);
    shader_line(shader, "%s;", storage_atomic(shader, owners, "atomicMax", "at", cell.number));
    if (is_sparse) {
        shader_line(shader, "} else if phase == %du {", PHASE_CLEAR);
        store(shader, owners, LK_U32, "at", "0u");
    }
    shader_line(shader, "} else if %s == %s {", storage_read(shader, owners, "at"), cell.number);
    store(shader, elements_of(body, collector), collector->type, "at", "value");
    shader_line(shader, "}");
}

static void emit_directly(Body *body, const Array *collector) {
    Shader *shader = body->shader;
    Storage data = elements_of(body, collector);
    const char *value = "value";
    if (collector->collect != COLLECT_SET)
        value = wgsl_combine(
            shader, collector,
            wgsl_from_element(shader, collector->type, storage_read(shader, data, "at")), value);
    store(shader, data, collector->type, "at", value);
}

static void emit_listed(Body *body, const Array *collector, Cell cell) {
    Shader *shader = body->shader;
    Storage flags = words_of(body, collector, TAG_SCRATCH, USE_WRITE, "u32");
    body_require(body, SHADER_TEXT(shader, "%s == 0u", storage_read(shader, flags, cell.number)));
    store(shader, flags, LK_U32, cell.number, "1u");
    store(shader,
          words_of(body, collector, TAG_DATA, USE_WRITE, wgsl_element_type(collector->type)),
          collector->type, cell.number, "value");
}

static const char *total_of(Shader *shader, const Array *collector) {
    return SHADER_TEXT(shader, "total%d", collector->id);
}

void collect_emit(Body *body, KernelShape shape, const BoundedAccess *access, Cell cell,
                  const char *value) {
    Shader *shader = body->shader;
    const Array *collector = access->node->array;
    Method method = collect_method(&shape, collector);
    const char *bins = private_bins(shader, shape, collector);
    const char *valid = access->valid ? access->valid : "true";
    if (method < METHOD_CLAIM && collect_needs_claims(&shape, body->kernel))
        valid = SHADER_TEXT(shader, "%s & (phase == %du)", valid, PHASE_MAIN);
    shader_line(shader, "if %s & %s {", cell.exists, valid);
    shader_line(shader, "let value = %s;", value);
    if (method >= METHOD_ATOMIC)
        shader_line(shader, "let at = %s%s;", body_position(body, collector, access->index),
                    method == METHOD_WIDE ? " - launch.window_start" : "");
    switch (method) {
    case METHOD_TOTAL:
    case METHOD_FOLD:
        total_add_value(shader, collector, total_of(shader, collector), shape.has_long_totals,
                        "value");
        break;
    case METHOD_LIST: emit_listed(body, collector, cell); break;
    case METHOD_CLAIM: emit_claimed(body, collector, cell, shape.is_sparse); break;
    case METHOD_DIRECT: emit_directly(body, collector); break;
    case METHOD_WIDE: emit_wide(body, collector, bins, shape.is_sparse); break;
    case METHOD_ATOMIC:
        update(body, collector,
               bins ? (Storage){bins, atomic_word(collector), .use = USE_ATOMIC}
                    : atomic_data(body, collector));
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
        if (is_total(collector) || collect_uses(&shape, collector, METHOD_FOLD))
            total_declare(shader, collector, total_of(shader, collector), shape.has_long_totals);
        const char *bins = private_bins(shader, shape, collector);
        if (!bins)
            continue;
        int words = words_of_bin(&shape, collector);
        shader_shared(shader, bins, SHADER_TEXT(shader, "atomic<%s>", atomic_word(collector)), 4,
                      words * MOST_PRIVATE_BINS);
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
    shader_line(shader, "if lane == 0u && launch.phase == %du {", PHASE_MAIN);
    store(shader, words_of(body, rows.first, TAG_SCRATCH, USE_WRITE, total_element_type(collector)),
          collector->type, SHADER_TEXT(shader, "%du * launch.groups + group", rows.own), total);
    shader_line(shader, "}");
}

static void store_folded(Body *body, const KernelShape *shape, const Array *collector) {
    Shader *shader = body->shader;
    const char *total = total_of(shader, collector);
    if (!shape->folds_at_once) {
        store(shader,
              words_of(body, collector, TAG_SCRATCH, USE_WRITE, total_element_type(collector)),
              collector->type, "folder", total);
        return;
    }
    shader_line(shader, "if folder < launch.lines {");
    total_require_fit(shader, total_fits(shader, collector, total),
                      SHADER_TEXT(shader, "%du", collector->slot));
    shader_line(shader, "%s",
                storage_write(shader, elements_of(body, collector), "folder",
                              total_result(shader, collector, total)));
    shader_line(shader, "}");
}

static void add_private_bins(Body *body, const KernelShape *shape, const Array *collector,
                             const char *bins) {
    Shader *shader = body->shader;
    shader_line(shader, "workgroupBarrier();");
    for_each_bin(body, collector, 1);
    if (collect_uses(shape, collector, METHOD_WIDE)) {
        wide_add_bin(shader, atomic_scratch(body, collector).name, bins);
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
        if (is_total(result->array))
            store_total(body, result->array);
        else if (collect_uses(&shape, result->array, METHOD_FOLD))
            store_folded(body, &shape, result->array);
        else if (bins)
            add_private_bins(body, &shape, result->array, bins);
    }
}
