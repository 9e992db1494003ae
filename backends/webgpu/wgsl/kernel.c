#include "backends/webgpu/wgsl/kernel.h"

#include "backends/webgpu/wgsl/cells.h"
#include "backends/webgpu/wgsl/collect.h"
#include "backends/webgpu/wgsl/storage.h"
#include "backends/webgpu/wgsl/team.h"
#include "backends/webgpu/wgsl/variation.h"
#include "base/numbers.h"

enum { LARGEST_PRIVATE_LOCAL = 256, UNROLLED_ZEROS = 8 };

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

static bool is_private(const Array *array) {
    return array->kind == ARRAY_LOCAL && !local_is_in_storage(array);
}

static Storage storage_of(Body *body, const Array *array) {
    Shader *shader = body->shader;
    FOR_EACH (result, body->kernel->results)
        if (result->array->from == array &&
            is_read_in_place(&((Writer *)body)->shape, result->array))
            array = result->array;
    int tag = tag_of(array, TAG_DATA);
    if (is_private(array))
        return (Storage){.name = SHADER_TEXT(shader, "local%d", array->id)};
    if (array->kind == ARRAY_LOCAL)
        return storage_of_words(shader, tag, USE_WRITE, array->name,
                                wgsl_element_type(array->type));
    return storage_of_elements(
        shader, tag,
        array->kind == ARRAY_OUTPUT || array->kind == ARRAY_COLLECTOR ? USE_WRITE : USE_READ,
        array->name, array->type);
}

/* The invocations' local arrays are interleaved in storage. */
static const char *own_place(Body *body, const Array *array, const char *position) {
    return array->kind == ARRAY_LOCAL && !is_private(array)
               ? SHADER_TEXT(body->shader, "%s * launch.invocations + invocation", position)
               : position;
}

static const char *load(Body *body, const BoundedAccess *access) {
    const Array *array = access->node->array;
    return storage_read(body->shader, storage_of(body, array),
                        own_place(body, array, body_position(body, array, access->index)));
}

static const char *store(Body *body, const Array *array, const char *position, const char *value) {
    return storage_write(body->shader, storage_of(body, array), own_place(body, array, position),
                         value);
}

static void zero(Body *body, const Array *local) {
    Shader *shader = body->shader;
    if (is_private(local)) {
        shader_line(shader, "local%d = array<%s, %d>();", local->id, wgsl_element_type(local->type),
                    (int)private_elements(local));
        return;
    }
    const char *count = collect_element_count(body, local);
    int together = body->rounds_ahead > UNROLLED_ZEROS ? UNROLLED_ZEROS : 1;
    shader_line(shader, "for (var at = 0u; at < %s; at += %du) {", count, together);
    for (int i = 0; i < together; i++)
        shader_line(
            shader, "%s",
            store(body, local, SHADER_TEXT(shader, "min(at + %du, %s - 1u)", i, count), "0"));
    shader_line(shader, "}");
}

static void write(Body *body, const BoundedAccess *access, int cell) {
    Shader *shader = body->shader;
    const Node *node = access->node;
    const char *value = body_value(body, node->arguments[node->count - 1], cell);
    if (node->op == OP_EMIT)
        collect_emit(body, ((Writer *)body)->shape, access, cell_of(body, cell), value);
    else
        shader_line(shader, "if %s { %s }", access->valid ? access->valid : "true",
                    store(body, node->array, body_position(body, node->array, access->index),
                          wgsl_to_element(shader, node->array->type, value)));
}

static void write_output(const Writer *writer, const char *statement) {
    if (collect_needs_claims(&writer->shape, writer->body.kernel))
        shader_line(writer->body.shader, "if phase == %du { %s }", PHASE_MAIN, statement);
    else
        shader_line(writer->body.shader, "%s", statement);
}

static Storage words_of(Body *body, const Array *output) {
    return storage_of_words(body->shader, tag_of(output, TAG_DATA), USE_WRITE, output->name, "u32");
}

static bool is_stored_in_words(const Writer *writer, const Array *array) {
    return writer->shape.stores_words && array->kind == ARRAY_OUTPUT && type_is_packed(array->type);
}

/* Its cells come to a component in turn, and the last of a word stores it. */
static void output_component_in_words(Writer *writer, const Node *node, int cell) {
    Body *body = &writer->body;
    Shader *shader = body->shader;
    const Array *array = node->array;
    int each = 4 / type_size(array->type), first = cell - cell % each;
    if (cell < first + each - 1)
        return;
    Text word = {.arena = shader->arena};
    for (int i = 0; i < each; i++) {
        const char *value = body_value(body, node->arguments[0], first + i);
        text_add(&word, "%s(%s << %du)", i ? " | " : "",
                 storage_bits(shader, array->type, wgsl_to_element(shader, array->type, value)),
                 32 / each * i);
    }
    const char *at = SHADER_TEXT(shader, "%s / %du", body_output_position(body, node, first), each);
    write_output(writer, storage_write(shader, words_of(body, array), at, text_string(&word)));
}

/* A cell beyond the domain stands in for the last one, and so writes what that one does. */
static void output(Body *body, const Node *node, int cell) {
    Shader *shader = body->shader;
    const Array *array = node->array;
    const char *value =
        wgsl_to_element(shader, array->type, body_value(body, node->arguments[0], cell));
    int bits = 8 * type_size(array->type) * cell;
    if (is_stored_in_words((Writer *)body, array) && array->components)
        output_component_in_words((Writer *)body, node, cell);
    else if (is_stored_in_words((Writer *)body, array))
        shader_line(shader, "word%d_%d |= %s << %du;", array->slot, bits / 32,
                    storage_bits(shader, array->type, value), bits % 32);
    else
        write_output((Writer *)body,
                     store(body, array, body_output_position(body, node, cell), value));
}

/* Declares the words that the block's cells fill, or stores them. */
static void write_words(Writer *writer, bool are_full) {
    Body *body = &writer->body;
    Shader *shader = body->shader;
    FOR_EACH (result, body->kernel->results) {
        const Array *array = result->array;
        if (!is_stored_in_words(writer, array) || array->components)
            continue;
        int each = 4 / type_size(array->type);
        for (int cell = 0; cell < body->rows * body->columns; cell += each) {
            const char *word = SHADER_TEXT(shader, "word%d_%d", array->slot, cell / each);
            if (!are_full) {
                shader_line(shader, "var %s = 0u;", word);
                continue;
            }
            const char *at = SHADER_TEXT(shader, "%s / %du", cell_of(body, cell).number, each);
            write_output(writer, storage_write(shader, words_of(body, array), at, word));
        }
    }
}

/* ---- The entry point ---- */

static const char *is_between_margins(Body *body) {
    Text text = {.arena = body->shader->arena};
    for (int axis = 0; axis < body->kernel->rank; axis++)
        text_add(&text, "%s(%s >= %s) & (u32(%s) < %s - u32(%s))", axis ? " & " : "",
                 cell_index(body, axis, 0), shader_margin(body->shader, "low", axis),
                 cell_index(body, axis, body->rows * body->columns - 1), cells_extent(body, axis),
                 shader_margin(body->shader, "high", axis));
    return text_string(&text);
}

static void write_body(Writer *writer) {
    Shader *shader = writer->body.shader;
    KernelShape shape = writer->shape;
    if (!shape.interior) {
        if (shape.teams)
            team_write_cell(&writer->body);
        else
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
    shader_line(shader, writer->shape.teams ? "{" : "if has_y0 & has_x0 {");
    shader_line(shader, "var faulty = false;");
    if (loops)
        shader_line(shader, "var fuel = i32(launch.budget & control.budget_mask);");
    if (has_locals)
        shader_line(shader, "let invocation = (group - launch.first_group) * %du + lane;",
                    shader->invocations);
    FOR_EACH (array, body->kernel->arrays)
        if ((*array)->kind == ARRAY_LOCAL && has_locals && !local_is_in_storage(*array))
            shader_line(shader, "var local%d: array<%s, %d>;", (*array)->id,
                        wgsl_element_type((*array)->type), (int)private_elements(*array));
    write_words(writer, false);
    write_body(writer);
    write_words(writer, true);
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

static void write_pieces(Writer *writer) {
    Shader *shader = writer->body.shader;
    bool takes_turns = writer->shape.private_bins || writer->shape.is_sparse;
    shader_line(shader, takes_turns ? "for (var piece = group * launch.turns; piece < "
                                      "(group + 1u) * launch.turns; piece++) {"
                                    : "{");
    if (!takes_turns)
        shader_line(shader, "let piece = group;");
    cells_of_piece(&writer->body, &writer->shape);
    write_cells(writer);
    shader_line(shader, "}");
}

static void write_folds(Writer *writer) {
    Shader *shader = writer->body.shader;
    shader_line(shader, "let folder = group * %du + lane;", GROUP_SIZE);
    shader_line(shader, "let part = (folder >> launch.width_bits) / launch.lines;");
    shader_line(shader, "let turns = select(0u, launch.turns, part < launch.parts);");
    shader_line(shader, "for (var turn = part; turn < turns; turn += launch.parts) {");
    cells_of_fold(&writer->body, &writer->shape);
    write_cells(writer);
    shader_line(shader, "}");
}

static void write_teams(Writer *writer) {
    team_begin(&writer->body, writer->shape.teams);
    cells_of_number(&writer->body, &writer->shape);
    write_cells(writer);
    team_end(&writer->body);
}

void kernel_shader(Shader *shader, const Function *kernel, KernelShape shape) {
    shape.has_long_totals = shape.private_bins || shape.folded || has_loops(kernel);
    Writer writer = {{shader, kernel, 0, "0", shape.rows, shape.columns, .index = cell_index,
                      .load = load, .write = write, .output = output, .zero = zero,
                      .rounds_ahead = shape.rounds_ahead},
                     .shape = shape};
    if (shape.rows * shape.columns > 1)
        writer.body.variation = find_variation(shader->arena, kernel, shape.row_axis);
    shader_begin(shader, shape.group_size);
    body_write_late(&writer.body, shape.late, tag_of_deferred(kernel));
    collect_begin(&writer.body, shape);
    shader->has_barriers = shape.is_sparse;
    if (shape.is_sparse)
        shader_line(shader,
                    "for (var phase = launch.phase; phase <= launch.last_phase; phase++) {");
    else if (collect_needs_claims(&shape, kernel))
        shader_line(shader, "let phase = launch.phase;");
    (shape.folded ? write_folds : shape.teams ? write_teams : write_pieces)(&writer);
    if (shape.is_sparse) {
        shader_line(shader, "storageBarrier();");
        shader_line(shader, "}");
    }
    collect_end(&writer.body, shape);
    shader_finish(shader, kernel->name,
                  MARGIN_FIELDS
                  "width_bits: u32, groups_across: u32, lines: u32, invocations: u32,\n"
                  "    turns: u32, groups: u32, phase: u32, window_start: u32, window_size: u32,\n"
                  "    last_phase: u32, parts: u32, unused: u32");
}
