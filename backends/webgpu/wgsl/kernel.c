#include "backends/webgpu/wgsl/kernel.h"

#include "backends/webgpu/wgsl/collect.h"
#include "backends/webgpu/wgsl/variation.h"
#include "base/numbers.h"

enum { LARGEST_PRIVATE_LOCAL = 256 };

typedef struct Writer {
    Body body;
    KernelShape shape;
    bool is_interior;
} Writer;

static const char *cell_index(Body *body, int axis, int cell) {
    Shader *shader = body->shader;
    int row = cell / body->columns, column = cell % body->columns;
    if (axis == body->kernel->rank - 1)
        return SHADER_TEXT(shader, ((Writer *)body)->is_interior ? "i32(left%d)" : "x%d", column);
    if (axis == ((Writer *)body)->shape.row_axis)
        return SHADER_TEXT(shader, ((Writer *)body)->is_interior ? "(y0 + %d)" : "y%d", row);
    return SHADER_TEXT(shader, "index%d", axis);
}

static Cell cell_of(Body *body, int cell) {
    const char *number = "0u";
    for (int axis = 0; axis < body->kernel->rank; axis++)
        number = SHADER_TEXT(body->shader, "lk_at_u32(%s, %s, %s)", number,
                             axis ? body_value(body, body->kernel->domain[axis], 0) : "0",
                             cell_index(body, axis, cell));
    return (Cell){number, ((Writer *)body)->is_interior
                              ? "true"
                              : SHADER_TEXT(body->shader, "(has_y%d & has_x%d)",
                                            cell / body->columns, cell % body->columns)};
}

/* ---- Arrays ---- */

static int64_t private_elements(const Array *local) {
    int64_t elements = 1;
    for (int axis = 0; axis < local->rank; axis++)
        elements = local->extent[axis]->op == OP_CONSTANT
                       ? capped_product(elements, most(local->extent[axis]->constant.whole, 1))
                       : INT32_MAX;
    return elements;
}

bool local_is_in_storage(const Array *local) {
    return private_elements(local) > LARGEST_PRIVATE_LOCAL;
}

static const char *element(Body *body, const Array *array, const char *position) {
    Shader *shader = body->shader;
    bool is_local = array->kind == ARRAY_LOCAL;
    if (is_local && !local_is_in_storage(array))
        return SHADER_TEXT(shader, "local%d[%s]", array->id, position);
    Resource resource = {tag_of(array, TAG_DATA), is_local || array->kind == ARRAY_OUTPUT};
    const char *name =
        shader_resource(shader, resource, array->name, wgsl_element_type(array->type));
    return SHADER_TEXT(shader, is_local ? "%s[%s * launch.invocations + invocation]" : "%s[%s]",
                       name, position);
}

static const char *load(Body *body, const BoundedAccess *access) {
    const Array *array = access->node->array;
    return element(body, array, body_position(body, array, access->index));
}

static void zero(Body *body, const Array *local) {
    Shader *shader = body->shader;
    if (!local_is_in_storage(local)) {
        shader_line(shader, "local%d = array<%s, %d>();", local->id, wgsl_element_type(local->type),
                    (int)private_elements(local));
        return;
    }
    shader_line(shader, "for (var at = 0u; at < %s; at++) { %s = 0; }",
                collect_element_count(body, local), element(body, local, "at"));
}

static void write(Body *body, const BoundedAccess *access, int cell) {
    Shader *shader = body->shader;
    const Node *node = access->node;
    const char *value = body_value(body, node->arguments[node->count - 1], cell);
    if (node->op == OP_EMIT)
        collect_emit(body, ((Writer *)body)->shape, access, cell_of(body, cell), value);
    else
        shader_line(shader, "if %s { %s = %s; }", access->valid ? access->valid : "true",
                    load(body, access), wgsl_to_element(shader, node->array->type, value));
}

/* A cell beyond the domain stands in for the last one, and so writes what that one does. */
static void output(Body *body, const Node *node, int cell) {
    Shader *shader = body->shader;
    const Array *array = node->array;
    const char *position = cell_of(body, cell).number;
    if (node->count == 2)
        position = SHADER_TEXT(shader, "lk_at_u32(%s, %s, %s)", position,
                               body_value(body, array->extent[array->rank - 1], cell),
                               body_value(body, node->arguments[1], cell));
    const char *store = SHADER_TEXT(
        shader, "%s = %s;", element(body, array, position),
        wgsl_to_element(shader, array->type, body_value(body, node->arguments[0], cell)));
    if (collect_needs_claims(body->kernel))
        shader_line(shader, "if launch.phase == %du { %s }", PHASE_MAIN, store);
    else
        shader_line(shader, "%s", store);
}

/* ---- The entry point ---- */

static const char *extent_of(Body *body, int axis) {
    return SHADER_TEXT(body->shader, "u32(%s)", body_value(body, body->kernel->domain[axis], 0));
}

static void write_columns(Body *body) {
    Shader *shader = body->shader;
    const char *width = extent_of(body, body->kernel->rank - 1);
    shader_line(shader,
                "let left = (((piece - down * launch.groups_across) * %du) << launch.width_bits) + "
                "(lane & ((1u << launch.width_bits) - 1u));",
                body->columns);
    for (int column = 0; column < body->columns; column++) {
        shader_line(shader, "let left%d = left + (%du << launch.width_bits);", column, column);
        shader_line(shader, "let has_x%d = left%d < %s;", column, column, width);
        shader_line(shader, "let x%d = i32(min(left%d, %s - 1u));", column, column, width);
    }
}

static void write_rows(Body *body, int row_axis) {
    Shader *shader = body->shader;
    shader_line(shader, "let line = (down * %du + lane) >> launch.width_bits;", GROUP_SIZE);
    shader_line(shader, "let has_y0 = line < launch.lines;");
    const char *rest = "line";
    for (int axis = body->kernel->rank - 2; axis >= 0; axis--) {
        const char *extent = extent_of(body, axis), *count = extent;
        if (axis == row_axis)
            count = SHADER_TEXT(shader, "((%s + %du) / %du)", extent, body->rows - 1, body->rows);
        const char *index = SHADER_TEXT(shader, axis ? "i32(%s %% %s)" : "i32(%s)", rest, count);
        rest = SHADER_TEXT(shader, "%s / %s", rest, count);
        if (axis != row_axis) {
            shader_line(shader, "let index%d = %s;", axis, index);
            continue;
        }
        shader_line(shader, "let y0 = %s * %d;", index, body->rows);
        for (int row = 1; row < body->rows; row++) {
            shader_line(shader, "let has_y%d = u32(y0) + %du < %s;", row, row, extent);
            shader_line(shader, "let y%d = i32(min(u32(y0) + %du, %s - 1u));", row, row, extent);
        }
    }
}

static const char *is_between_margins(Body *body) {
    Text text = {.arena = body->shader->arena};
    for (int axis = 0; axis < body->kernel->rank; axis++)
        text_add(&text, "%s(%s >= launch.low[%d]) & (u32(%s) < %s - u32(launch.high[%d]))",
                 axis ? " & " : "", cell_index(body, axis, 0), axis,
                 cell_index(body, axis, body->rows * body->columns - 1), extent_of(body, axis),
                 axis);
    return text_string(&text);
}

static void write_body(Writer *writer) {
    Shader *shader = writer->body.shader;
    KernelShape shape = writer->shape;
    if (!shape.interior) {
        body_write(&writer->body);
        return;
    }
    Writer inner = {writer->body, shape, true};
    shader_line(shader, "if %s {", is_between_margins(&inner.body));
    inner.body.kernel = shape.interior;
    inner.body.part = 1;
    inner.body.variation = find_variation(shader->arena, shape.interior, shape.row_axis);
    body_write_late(&inner.body, shape.late, tag_of_deferred(shape.interior));
    body_write(&inner.body);
    shader_line(shader, "} else {");
    body_write(&writer->body);
    shader_line(shader, "}");
}

static bool has_loops(const Function *kernel) {
    return count_operations(kernel, OP_FOR) || count_operations(kernel, OP_LOOP);
}

static void write_cells(Writer *writer) {
    Body *body = &writer->body;
    Shader *shader = body->shader;
    bool loops = has_loops(body->kernel), has_locals = count_operations(body->kernel, OP_LOCAL);
    shader_line(shader, "if has_y0 & has_x0 {");
    shader_line(shader, "var faulty = false;");
    if (loops)
        shader_line(shader, "var fuel = i32(launch.budget & control.budget_mask);");
    if (has_locals)
        shader_line(shader, "let invocation = (group - launch.first_group) * %du + lane;",
                    GROUP_SIZE);
    FOR_EACH (array, body->kernel->arrays)
        if ((*array)->kind == ARRAY_LOCAL && has_locals && !local_is_in_storage(*array))
            shader_line(shader, "var local%d: array<%s, %d>;", (*array)->id,
                        wgsl_element_type((*array)->type), (int)private_elements(*array));
    write_body(writer);
    shader_line(shader, "if faulty {");
    shader_line(shader, "lk_trouble_u32(%du);", TROUBLE_FAULT);
    shader_line(shader, "atomicMin(&control.cell, %s);", cell_of(body, 0).number);
    shader_line(shader, "}");
    if (loops)
        shader_line(shader, "if fuel < 0 { lk_trouble_u32(%du); control.budget_mask = 0u; }",
                    TROUBLE_BUDGET);
    if (loops || has_locals || kernel_collects(body->kernel))
        shader_line(shader, "if !lk_looping_u32() { lk_trouble_u32(%du); }", TROUBLE_CUT_SHORT);
    shader_line(shader, "}");
}

Shader *kernel_shader(Arena *arena, const Function *kernel, KernelShape shape) {
    Shader *shader = shader_new(arena);
    shape.has_long_totals = shape.private_bins || has_loops(kernel);
    Writer writer = {{shader, kernel, 0, "0", shape.rows, shape.columns, .index = cell_index,
                      .load = load, .write = write, .output = output, .zero = zero},
                     .shape = shape};
    if (shape.rows * shape.columns > 1)
        writer.body.variation = find_variation(arena, kernel, shape.row_axis);
    shader_begin(shader, GROUP_SIZE);
    body_write_late(&writer.body, shape.late, tag_of_deferred(kernel));
    collect_begin(&writer.body, shape);
    shader_line(shader, shape.private_bins ? "for (var piece = group * launch.turns; piece < "
                                             "(group + 1u) * launch.turns; piece++) {"
                                           : "{");
    if (!shape.private_bins)
        shader_line(shader, "let piece = group;");
    shader_line(shader, "let down = %s;", kernel->rank > 1 ? "piece / launch.groups_across" : "0u");
    write_columns(&writer.body);
    write_rows(&writer.body, shape.row_axis);
    write_cells(&writer);
    shader_line(shader, "}");
    collect_end(&writer.body, shape);
    shader_finish(
        shader, kernel->name,
        "low: vec4<i32>, high: vec4<i32>,\n"
        "    width_bits: u32, groups_across: u32, lines: u32, invocations: u32,\n"
        "    turns: u32, groups: u32, phase: u32, window_start: u32, @size(16) window_size: u32");
    return shader;
}
