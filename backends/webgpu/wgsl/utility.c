#include "backends/webgpu/wgsl/utility.h"

#include "backends/webgpu/wgsl/expression.h"
#include "backends/webgpu/wgsl/storage.h"
#include "backends/webgpu/wgsl/total.h"
#include "backends/webgpu/wgsl/wide.h"
#include "ir/compose.h"

enum { EACH = UTILITY_SPAN / GROUP_SIZE };

static Storage next_words(Shader *shader, const char *label, Use use, const char *word) {
    return storage_of_words(shader, shader->resources.count, use, label, word);
}

static Storage next_elements(Shader *shader, const char *label, Use use, Type type) {
    return storage_of_elements(shader, shader->resources.count, use, label, type);
}

static Storage next_widened(Shader *shader, const char *label, Use use, Type type) {
    return next_words(shader, label, use, wgsl_element_type(type));
}

static void store(Shader *shader, Storage storage, const char *position, const char *value) {
    shader_line(shader, "%s", storage_write(shader, storage, position, value));
}

static Array collector_of(UtilityShape shape) {
    return (Array){ARRAY_COLLECTOR, .type = shape.type, .collect = shape.collect};
}

static void require_fit(Shader *shader, const char *fits) {
    total_require_fit(shader, fits, "launch.slot");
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
    bool is_packed = type_is_packed(shape.type);
    for_own_elements(shader);
    store(shader, next_elements(shader, "to", USE_WRITE, shape.type), "launch.second + i",
          is_packed
              ? SHADER_TEXT(shader, "bitcast<%s>(launch.bits.x)", wgsl_element_type(shape.type))
              : "launch.bits[i & 1u]");
    shader_line(shader, "}");
}

static void write_copy(Shader *shader, UtilityShape shape) {
    (void)shape;
    Storage from = next_words(shader, "from", USE_READ, "u32");
    for_own_elements(shader);
    store(shader, next_words(shader, "to", USE_WRITE, "u32"), "launch.second + i",
          storage_read(shader, from, "launch.first + i"));
    shader_line(shader, "}");
}

static void write_move(Shader *shader, UtilityShape shape) {
    Storage from =
        (shape.from_words ? next_widened : next_elements)(shader, "from", USE_READ, shape.type);
    Storage to =
        (shape.to_words ? next_widened : next_elements)(shader, "to", USE_WRITE, shape.type);
    for_own_elements(shader);
    store(shader, to, "lk_planar_u32(launch.second + i, launch.planes.zw)",
          storage_read(shader, from, "lk_planar_u32(launch.first + i, launch.planes.xy)"));
    shader_line(shader, "}");
}

static void write_reduce(Shader *shader, UtilityShape shape) {
    Array like = collector_of(shape);
    Storage from = next_words(shader, "from", USE_READ, total_element_type(&like));
    Storage to =
        next_words(shader, "to", USE_WRITE,
                   shape.is_final ? wgsl_element_type(shape.type) : total_element_type(&like));
    total_declare(shader, &like, "total", false);
    for_own_elements(shader);
    total_add_element(shader, &like, "total", storage_read(shader, from, "launch.first + i"));
    shader_line(shader, "}");
    total_across_group(shader, &like, "total");
    shader_line(shader, "if lane == 0u {");
    store(shader, to, "launch.second + group",
          shape.is_final ? total_result(shader, &like, "total")
                         : wgsl_to_element(shader, shape.type, "total"));
    require_fit(shader, shape.is_final ? total_fits(shader, &like, "total") : NULL);
    shader_line(shader, "}");
}

/* The loads are spelt out, so that they are all under way at once. */
static void add_totals_to_fold(Shader *shader, const Array *like, Storage from) {
    shader_line(shader, "let end = min(first + %du, launch.totals);", FOLD_FAN_IN);
    shader_line(shader, "for (var next = first; next < end; next += %du) {", EACH);
    for (int i = 0; i < EACH; i++) {
        shader_line(shader, "let at%d = min(next + %du, end - 1u);", i, i);
        shader_line(
            shader, "let term%d = %s;", i,
            storage_read(
                shader, from,
                SHADER_TEXT(shader,
                            "(((at%d >> launch.width_bits) * launch.elements + element) << "
                            "launch.width_bits) + (at%d & ((1u << launch.width_bits) - 1u))",
                            i, i)));
    }
    for (int i = 0; i < EACH; i++) {
        shader_line(shader, "if next + %du < end {", i);
        total_add_element(shader, like, "total", SHADER_TEXT(shader, "term%d", i));
        shader_line(shader, "}");
    }
    shader_line(shader, "}");
}

static void write_fold(Shader *shader, UtilityShape shape) {
    Array like = collector_of(shape);
    Storage from = next_words(shader, "from", USE_READ, total_element_type(&like));
    shader_line(shader, "let own = group * %du + lane;", GROUP_SIZE);
    shader_line(shader, "let element = own %% launch.elements;");
    shader_line(shader, "let first = own / launch.elements * %du;", FOLD_FAN_IN);
    shader_line(shader, "if first >= launch.totals { return; }");
    total_declare(shader, &like, "total", false);
    add_totals_to_fold(shader, &like, from);
    if (!shape.is_final) {
        store(shader, next_words(shader, "to", USE_WRITE, total_element_type(&like)), "own",
              wgsl_to_element(shader, shape.type, "total"));
        return;
    }
    Storage to = next_elements(shader, "to", USE_WRITE, shape.type);
    shader_line(shader, "let at = launch.first_element + element * launch.spacing;");
    shader_line(shader, "if launch.has_start != 0u {");
    shader_line(shader, "let start = %s;",
                wgsl_from_element(shader, shape.type, storage_read(shader, to, "at")));
    total_add_value(shader, &like, "total", false, "start");
    shader_line(shader, "}");
    require_fit(shader, total_fits(shader, &like, "total"));
    store(shader, to, "at", total_result(shader, &like, "total"));
}

static void write_block_bounds(Shader *shader) {
    shader_line(shader, "let row = group / launch.second * launch.first;");
    shader_line(shader, "let start = row + group %% launch.second * %du;", UTILITY_SPAN);
}

/* Each invocation sums a few neighbours, and then the workgroup scans those sums. */
static void write_scan(Shader *shader, UtilityShape shape) {
    Type sum = sum_type(shape.type);
    const char *type = wgsl_type(sum);
    Storage from = next_elements(shader, "from", USE_READ, shape.type);
    Storage to = next_elements(shader, "to", USE_WRITE, sum);
    write_block_bounds(shader);
    shader_line(shader, "let own = start + lane * %du;", EACH);
    shader_line(shader, "let end = row + launch.first;");
    shader_line(shader, "var sum = %s(0);", type);
    const char *places[EACH];
    for (int i = 0; i < EACH; i++) {
        places[i] = SHADER_TEXT(shader, "own + %du", i);
        shader_line(shader, "if %s < end { sum += %s(%s); }", places[i], type,
                    storage_read(shader, from, places[i]));
        shader_line(shader, "let sum%d = sum;", i);
    }
    total_scan_group(shader, sum, "sum", "before");
    for (int i = 0; i < EACH; i++) {
        shader_line(shader, "if %s < end {", places[i]);
        shader_line(shader, "let running = before + sum%d;", i);
        store(shader, to, places[i], "running");
        if (shape.is_final) { /* the later blocks are checked once they have their carries */
            shader_line(shader, "if start == row {");
            require_no_wrap(shader, shape, "running", storage_read(shader, from, places[i]));
            shader_line(shader, "}");
        }
        shader_line(shader, "}");
    }
    shader_line(shader, "if lane == %du { %s }", GROUP_SIZE - 1,
                storage_write(shader, next_elements(shader, "totals", USE_WRITE, sum), "group",
                              SHADER_TEXT(shader, "before + sum%d", EACH - 1)));
}

static void write_carry(Shader *shader, UtilityShape shape) {
    Storage totals = next_elements(shader, "totals", USE_READ, sum_type(shape.type));
    Storage to = next_elements(shader, "to", USE_WRITE, sum_type(shape.type));
    write_block_bounds(shader);
    shader_line(shader, "if start == row { return; }");
    for_each_element(shader, "start", "row + launch.first");
    shader_line(shader, "let carry = %s;", storage_read(shader, totals, "group - 1u"));
    shader_line(shader, "let running = %s + carry;", storage_read(shader, to, "i"));
    store(shader, to, "i", "running");
    if (shape.is_final)
        require_no_wrap(
            shader, shape, "running",
            storage_read(shader, next_elements(shader, "from", USE_READ, shape.type), "i"));
    shader_line(shader, "}");
}

static void write_compact(Shader *shader, UtilityShape shape) {
    Storage from = next_widened(shader, "from", USE_READ, shape.type);
    Storage sums = next_words(shader, "sums", USE_READ, "u32");
    Storage to = next_elements(shader, "to", USE_WRITE, shape.type);
    for_own_elements(shader);
    shader_line(shader, "let at = select(%s, 0u, i == 0u);",
                storage_read(shader, sums, "max(i, 1u) - 1u"));
    shader_line(shader, "if %s != at {", storage_read(shader, sums, "i"));
    store(shader, to, "at", storage_read(shader, from, "i"));
    shader_line(shader, "}");
    shader_line(shader, "}");
}

static void write_settle(Shader *shader, UtilityShape shape) {
    Storage words = next_words(shader, "words", USE_READ, "vec4<u32>");
    Storage to = next_elements(shader, "to", USE_WRITE, shape.type);
    for_own_elements(shader);
    shader_line(shader, "let word = %s;", storage_read(shader, words, "i"));
    shader_line(shader, "var value = %s;", storage_read(shader, to, "launch.first + i"));
    Array like = collector_of(shape);
    require_fit(shader, wide_settle(shader, &like));
    store(shader, to, "launch.first + i", "value");
    shader_line(shader, "}");
}

static void write_check(Shader *shader, UtilityShape shape) {
    Storage wraps = next_words(shader, "wraps", USE_READ, "i32");
    for_own_elements(shader);
    require_fit(shader, SHADER_TEXT(shader, "%s == 0", storage_read(shader, wraps, "i")));
    if (type_is_packed(shape.type)) {
        shader_line(shader, "let sum = %s;",
                    storage_read(shader, next_widened(shader, "sums", USE_READ, shape.type), "i"));
        require_fit(shader,
                    SHADER_TEXT(shader, "sum == %s", wgsl_narrow(shader, shape.type, "sum")));
    }
    shader_line(shader, "}");
}

void utility_shader(Shader *shader, UtilityShape shape) {
    static const struct {
        const char *name;
        void (*write)(Shader *shader, UtilityShape shape);
    } utilities[] = {{"fill", write_fill},       {"copy", write_copy},     {"move", write_move},
                     {"reduce", write_reduce},   {"scan", write_scan},     {"carry", write_carry},
                     {"compact", write_compact}, {"settle", write_settle}, {"check", write_check},
                     {"fold", write_fold}};
    shader_begin(shader, GROUP_SIZE);
    utilities[shape.utility].write(shader, shape);
    shader_finish(
        shader, utilities[shape.utility].name,
        "count: u32, first: u32, second: u32, slot: u32, bits: vec4<u32>, "
        "planes: vec4<u32>,\n    elements: u32, totals: u32, width_bits: u32, first_element: u32, "
        "spacing: u32, has_start: u32,\n    unused: vec2<u32>");
}
