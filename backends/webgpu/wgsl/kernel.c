#include "backends/webgpu/wgsl/kernel.h"

#include "backends/webgpu/wgsl/collect.h"
#include "backends/webgpu/wgsl/variation.h"
#include "base/numbers.h"

enum { LARGEST_PRIVATE_LOCAL = 256 };

typedef struct Writer {
    Body body;
    KernelShape shape;
} Writer;

static const char *cell_index(Body *body, int axis, int cell) {
    Shader *shader = body->shader;
    int row = cell / body->columns, column = cell % body->columns;
    if (axis == body->kernel->rank - 1)
        return SHADER_TEXT(shader, body->margins ? "i32(left%d)" : "x%d", column);
    if (axis == ((Writer *)body)->shape.row_axis)
        return SHADER_TEXT(shader, body->margins ? "(y0 + %d)" : "y%d", row);
    return SHADER_TEXT(shader, "index%d", axis);
}

static Cell cell_of(Body *body, int cell) {
    const char *number = "0u";
    for (int axis = 0; axis < body->kernel->rank; axis++)
        number = SHADER_TEXT(body->shader, "lk_at_u32(%s, %s, %s)", number,
                             axis ? body_value(body, body->kernel->domain[axis], 0) : "0",
                             cell_index(body, axis, cell));
    return (Cell){number, body->margins ? "true"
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
    Resource resource = {role_of(array, ROLE_DATA), is_local || array->kind == ARRAY_OUTPUT};
    const char *name =
        shader_resource(shader, resource, array->name, wgsl_element_type(array->type));
    return SHADER_TEXT(shader, is_local ? "%s[%s * launch.invocations + invocation]" : "%s[%s]",
                       name, position);
}

static const char *load(Body *body, const Access *access) {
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

static void write(Body *body, const Access *access, int cell) {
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
        shader_line(shader, "if launch.stage == %du { %s }", PASS_MAIN, store);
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

static const char *keeps_margins(Body *body, const Margins *margins) {
    Text text = {.arena = body->shader->arena};
    for (int axis = 0; axis < body->kernel->rank; axis++)
        text_add(&text, "%s(%s >= %d) & (u32(%s) + %du < %s)", axis ? " & " : "",
                 cell_index(body, axis, 0), margins->cells[axis],
                 cell_index(body, axis, body->rows * body->columns - 1), margins->cells[axis],
                 extent_of(body, axis));
    return text_string(&text);
}

static void write_body(Body *body) {
    Margins margins;
    if (!body->variation || !find_margins(body->kernel, &margins)) {
        body_write(body);
        return;
    }
    body->margins = &margins;
    shader_line(body->shader, "if %s {", keeps_margins(body, &margins));
    body_write(body);
    shader_line(body->shader, "} else {");
    body->margins = NULL;
    body_write(body);
    shader_line(body->shader, "}");
}

static void write_cells(Body *body) {
    Shader *shader = body->shader;
    Survey survey = survey_kernel(shader->arena, body->kernel);
    shader_line(shader, "if has_y0 & has_x0 {");
    shader_line(shader, "var faulty = false;");
    if (survey.has_loops)
        shader_line(shader, "var fuel = i32(launch.budget & control.patience);");
    if (survey.has_locals)
        shader_line(shader, "let invocation = (group - launch.first_group) * %du + lane;",
                    GROUP_SIZE);
    FOR_EACH (array, body->kernel->arrays)
        if ((*array)->kind == ARRAY_LOCAL && survey.has_locals && !local_is_in_storage(*array))
            shader_line(shader, "var local%d: array<%s, %d>;", (*array)->id,
                        wgsl_element_type((*array)->type), (int)private_elements(*array));
    write_body(body);
    shader_line(shader, "if faulty {");
    shader_line(shader, "lk_trouble_u32(%du);", TROUBLE_FAULT);
    shader_line(shader, "atomicMin(&control.cell, %s);", cell_of(body, 0).number);
    shader_line(shader, "}");
    if (survey.has_loops)
        shader_line(shader, "if fuel < 0 { lk_trouble_u32(%du); control.patience = 0u; }",
                    TROUBLE_BUDGET);
    if (survey.has_loops || survey.has_locals || survey.has_collectors)
        shader_line(shader, "if !lk_looping_u32() { lk_trouble_u32(%du); }", TROUBLE_CUT_SHORT);
    shader_line(shader, "}");
}

Shader *kernel_shader(Arena *arena, const Function *kernel, KernelShape shape) {
    Shader *shader = shader_new(arena);
    shape.has_long_totals = shape.private_bins || survey_kernel(arena, kernel).has_loops;
    Writer writer = {{shader, kernel, 0, "0", shape.rows, shape.columns, .index = cell_index,
                      .load = load, .write = write, .output = output, .zero = zero},
                     shape};
    if (shape.rows * shape.columns > 1)
        writer.body.variation = find_variation(arena, kernel, shape.row_axis);
    shader_begin(shader, GROUP_SIZE);
    body_write_late(&writer.body, shape.late, role_of_deferred(kernel));
    collect_begin(&writer.body, shape);
    shader_line(shader, shape.private_bins ? "for (var piece = group * launch.turns; piece < "
                                             "(group + 1u) * launch.turns; piece++) {"
                                           : "{");
    if (!shape.private_bins)
        shader_line(shader, "let piece = group;");
    shader_line(shader, "let down = %s;", kernel->rank > 1 ? "piece / launch.groups_across" : "0u");
    write_columns(&writer.body);
    write_rows(&writer.body, shape.row_axis);
    write_cells(&writer.body);
    shader_line(shader, "}");
    collect_end(&writer.body, shape);
    shader_finish(
        shader, kernel->name,
        "width_bits: u32, groups_across: u32, lines: u32, invocations: u32,\n"
        "    turns: u32, groups: u32, stage: u32, window_start: u32, @size(16) window_size: u32");
    return shader;
}
