#include "webgpu/wgsl/kernel.h"

#include "base/numbers.h"
#include "webgpu/wgsl/collect.h"
#include "webgpu/wgsl/variation.h"

enum { LARGEST_PRIVATE_LOCAL = 256 };

typedef struct Writer {
    Body body;
    KernelShape shape;
} Writer;

static const char *cell_index(Body *body, int axis, int cell) {
    return axis == body->kernel->rank - 1
               ? SHADER_TEXT(body->shader, "x%d", cell % body->columns)
               : SHADER_TEXT(body->shader, "row%d_%d", cell / body->columns, axis);
}

static Cell cell_of(Body *body, int cell) {
    int row = cell / body->columns, column = cell % body->columns;
    return (Cell){SHADER_TEXT(body->shader, "(row%d * width + u32(x%d))", row, column),
                  SHADER_TEXT(body->shader, "(has_row%d & has_x%d)", row, column)};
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
    if (((Writer *)body)->shape.claims)
        return;
    const char *position = cell_of(body, cell).number;
    if (node->count == 2)
        position = SHADER_TEXT(shader, "lk_at_u32(%s, %s, %s)", position,
                               body_value(body, array->extent[array->rank - 1], cell),
                               body_value(body, node->arguments[1], cell));
    shader_line(shader, "%s = %s;", element(body, array, position),
                wgsl_to_element(shader, array->type, body_value(body, node->arguments[0], cell)));
}

/* ---- The entry point ---- */

static void write_indices(Body *body) {
    Shader *shader = body->shader;
    const Function *kernel = body->kernel;
    shader_line(shader, "let width = u32(%s);",
                body_value(body, kernel->domain[kernel->rank - 1], 0));
    shader_line(shader, "let down = %s;", kernel->rank > 1 ? "group / launch.groups_across" : "0u");
    shader_line(shader,
                "let left = ((group - down * launch.groups_across) * %du << launch.width_bits) + "
                "(lane & ((1u << launch.width_bits) - 1u));",
                body->columns);
    shader_line(shader, "let top = ((down * %du + lane) >> launch.width_bits) * %du;", GROUP_SIZE,
                body->rows);
    for (int column = 0; column < body->columns; column++) {
        const char *x = SHADER_TEXT(shader, "left + (%du << launch.width_bits)", column);
        shader_line(shader, "let has_x%d = %s < width;", column, x);
        shader_line(shader, "let x%d = i32(min(%s, width - 1u));", column, x);
    }
    for (int row = 0; row < body->rows; row++) {
        shader_line(shader, "let has_row%d = top + %du < launch.rows;", row, row);
        shader_line(shader, "let row%d = min(top + %du, launch.rows - 1u);", row, row);
        const char *rest = SHADER_TEXT(shader, "row%d", row);
        for (int axis = kernel->rank - 2; axis > 0; axis--) {
            const char *extent = body_value(body, kernel->domain[axis], 0);
            shader_line(shader, "let row%d_%d = i32(%s %% u32(%s));", row, axis, rest, extent);
            rest = SHADER_TEXT(shader, "%s / u32(%s)", rest, extent);
        }
        if (kernel->rank > 1)
            shader_line(shader, "let row%d_0 = i32(%s);", row, rest);
    }
}

static void write_cells(Body *body) {
    Shader *shader = body->shader;
    Survey survey = survey_kernel(shader->arena, body->kernel);
    shader_line(shader, "if has_row0 & has_x0 {");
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
    body_write(body);
    shader_line(shader, "if faulty {");
    shader_line(shader, "lk_trouble_u32(%du);", TROUBLE_FAULT);
    shader_line(shader, "atomicMin(&control.cell, %s);", cell_of(body, 0).number);
    shader_line(shader, "}");
    if (survey.has_loops)
        shader_line(shader, "if fuel < 0 { lk_trouble_u32(%du); control.patience = 0u; }", TROUBLE_BUDGET);
    if (survey.has_loops || survey.has_locals || survey.has_collectors)
        shader_line(shader, "if !lk_looping_u32() { lk_trouble_u32(%du); }", TROUBLE_CUT_SHORT);
    shader_line(shader, "}");
}

Shader *kernel_shader(Arena *arena, const Function *kernel, KernelShape shape) {
    Shader *shader = shader_new(arena);
    Writer writer = {{shader, kernel, 0, "0", shape.rows, shape.columns, .index = cell_index,
                      .load = load, .write = write, .output = output, .zero = zero},
                     shape};
    if (shape.rows * shape.columns > 1)
        writer.body.variation = find_variation(arena, kernel);
    shader_begin(shader, GROUP_SIZE);
    write_indices(&writer.body);
    collect_begin(&writer.body, shape);
    write_cells(&writer.body);
    collect_end(&writer.body, shape);
    shader_finish(shader, kernel->name,
                  "width_bits: u32, groups_across: u32, rows: u32, invocations: u32");
    return shader;
}
