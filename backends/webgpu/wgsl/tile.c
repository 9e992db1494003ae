#include "backends/webgpu/wgsl/tile.h"

#include <stdlib.h>
#include <string.h>

#include "backends/webgpu/wgsl/body.h"
#include "backends/webgpu/wgsl/storage.h"
#include "base/numbers.h"
#include "ir/access.h"
#include "ir/range.h"

typedef struct Writer {
    Body body;
    const TileShape *shape;
    int cells, invocations;
    /* What is being written. */
    bool is_interior;
    bool only_checks; /* a round that looks for faults, with no data */
    int step, cell;
    const bool *is_late[MOST_ROUND_STEPS];
    LIST(const char *) fetched; /* neighbours that this step has read already */
} Writer;

Type tile_level_type(const TileShape *shape, int level) {
    const Function *kernel = shape->round.kernels[shape->round.levels[level].step];
    return kernel->results.items[shape->round.levels[level].slot - kernel->input_count].type;
}

static int level_read_by(const TileShape *shape, int step, const Node *node) {
    return node->op == OP_LOAD ? shape->round.level_of[step][node->array->slot] : NO_LEVEL;
}

/* Whether a load's index is the cell's own plus a constant. */
static bool find_offset(const Node *load, int axis, int64_t *offset) {
    Affine form = affine_of(load->arguments[axis]);
    *offset = form.constant;
    return affine_take_index(&form, axis) == 1 && form.count == 0;
}

/* ---- Which levels pass through workgroup memory ---- */

typedef struct Search {
    const TileShape *shape;
    int step;
    unsigned levels;
} Search;

static void note_neighbour(Node *node, void *context) {
    Search *search = context;
    int level = level_read_by(search->shape, search->step, node);
    int64_t offset = 0;
    for (int axis = 0; level != NO_LEVEL && axis < search->shape->round.rank; axis++)
        if (!find_offset(node, axis, &offset) || offset)
            search->levels |= 1U << level;
}

static unsigned exchanged_by(const TileShape *shape, int step) {
    Search search = {shape, step, 0};
    block_visit(&shape->round.kernels[step]->body, note_neighbour, &search);
    return search.levels;
}

static bool is_exchanged(const TileShape *shape, int level) {
    for (int step = 0; step < shape->round.step_count; step++)
        if (exchanged_by(shape, step) >> level & 1)
            return true;
    return false;
}

int tile_shared_bytes(const TileShape *shape) {
    int bytes = 0;
    for (int level = 0; level < shape->round.level_count; level++)
        if (is_exchanged(shape, level))
            bytes += wgsl_element_size(tile_level_type(shape, level));
    return bytes;
}

/* ---- Cells ---- */

static int stride_of(const int *extent, int rank, int axis) {
    int stride = 1;
    while (++axis < rank)
        stride *= extent[axis];
    return stride;
}

static int place_in_block(const TileShape *shape, int cell, int axis) {
    return cell / stride_of(shape->block, shape->round.rank, axis) % shape->block[axis];
}

static const char *cell_index(Body *body, int axis, int cell) {
    (void)cell;
    const Writer *writer = (Writer *)body;
    return SHADER_TEXT(body->shader, "at%d_%d", axis,
                       place_in_block(writer->shape, writer->cell, axis));
}

static const char *is_kept(Writer *writer) {
    Text text = {.arena = writer->body.shader->arena};
    for (int axis = 0; axis < writer->shape->round.rank; axis++)
        text_add(&text, "%skept%d_%d", axis ? " & " : "", axis,
                 place_in_block(writer->shape, writer->cell, axis));
    return text_string(&text);
}

static const char *position_in_domain(Writer *writer) {
    const char *position = "0u";
    for (int axis = 0; axis < writer->shape->round.rank; axis++)
        position = SHADER_TEXT(writer->body.shader, "lk_at_u32(%s, launch.extent[%d], %s)",
                               position, axis, cell_index(&writer->body, axis, 0));
    return position;
}

/* ---- Loads ---- */

/* Finds the invocation, relative to this one, and its cell, if those are the same in every tile. */
static bool locate(const Writer *writer, const Node *load, int *lanes, int *cell) {
    const TileShape *shape = writer->shape;
    *lanes = *cell = 0;
    for (int axis = 0; axis < shape->round.rank; axis++) {
        int64_t offset = 0;
        Boundary boundary = load->boundary[axis];
        if (!find_offset(load, axis, &offset) ||
            (offset && (boundary == BOUNDARY_CLAMP || boundary == BOUNDARY_MIRROR ||
                        boundary == BOUNDARY_SYMMETRIC)))
            return false;
        offset += place_in_block(shape, writer->cell, axis);
        *lanes += (int)floor_divide(offset, shape->block[axis]) *
                  stride_of(shape->invocations, shape->round.rank, axis);
        *cell += (int)floor_modulo(offset, shape->block[axis]) *
                 stride_of(shape->block, shape->round.rank, axis);
    }
    return true;
}

static const char *held_name(Shader *shader, int level, int lanes, int cell) {
    return lanes ? SHADER_TEXT(shader, "f%d_%d_%s%d", level, cell, lanes < 0 ? "back" : "on",
                               abs(lanes))
                 : SHADER_TEXT(shader, "f%d_%d", level, cell);
}

/* Reads a neighbour ahead of the body, so that cells share it and branches hold no loads. */
static void fetch(Node *node, void *context) {
    Writer *writer = context;
    Shader *shader = writer->body.shader;
    int level = level_read_by(writer->shape, writer->step, node), lanes = 0, cell = 0;
    if (level == NO_LEVEL || !locate(writer, node, &lanes, &cell) || !lanes)
        return;
    const char *name = held_name(shader, level, lanes, cell);
    FOR_EACH (known, writer->fetched)
        if (strcmp(*known, name) == 0)
            return;
    PUSH(shader->arena, writer->fetched, name);
    shader_line(shader, "let %s = shared%d[%d][lane %c %du];", name, level, cell,
                lanes < 0 ? '-' : '+', abs(lanes));
}

static const char *load_anywhere(Writer *writer, int level, const BoundedAccess *access) {
    Shader *shader = writer->body.shader;
    const TileShape *shape = writer->shape;
    const char *lane = "0u", *cell = "0u";
    for (int axis = 0; axis < shape->round.rank; axis++) {
        bool wraps = access->node->boundary[axis] == BOUNDARY_WRAP;
        const char *place = SHADER_TEXT(
            shader, "u32(first%d + %d + %s - %s)", axis, place_in_block(shape, writer->cell, axis),
            (wraps ? access->written : access->index)[axis], cell_index(&writer->body, axis, 0));
        int block = shape->block[axis];
        lane = SHADER_TEXT(shader, "(%s * %du + %s / %du)", lane, shape->invocations[axis], place,
                           block);
        cell = SHADER_TEXT(shader, "(%s * %du + %s %% %du)", cell, block, place, block);
    }
    return SHADER_TEXT(shader, "shared%d[%s][%s]", level, cell, lane);
}

static const char *load(Body *body, const BoundedAccess *access) {
    Writer *writer = (Writer *)body;
    const Array *array = access->node->array;
    int level = level_read_by(writer->shape, writer->step, access->node), lanes = 0, cell = 0;
    if (level != NO_LEVEL && writer->only_checks)
        return held_name(body->shader, level, 0, 0);
    if (level != NO_LEVEL)
        return locate(writer, access->node, &lanes, &cell)
                   ? held_name(body->shader, level, lanes, cell)
                   : load_anywhere(writer, level, access);
    return storage_read(
        body->shader,
        storage_of_elements(body->shader,
                            TAG_CONSTANT + writer->step * MOST_ROUND_SLOTS + array->slot, USE_READ,
                            array->name, array->type),
        body_position(body, array, access->index));
}

static void output(Body *body, const Node *node, int cell) {
    const Writer *writer = (Writer *)body;
    if (writer->only_checks)
        return;
    shader_line(body->shader, "f%d_%d = %s;",
                writer->shape->round.level_of[writer->step][node->array->slot], writer->cell,
                wgsl_to_element(body->shader, node->array->type,
                                body_value(body, node->arguments[0], cell)));
}

/* ---- The loop ---- */

/* If not, the first round has every fault. */
static bool faults_can_change(Arena *arena, const Round *round) {
    bool can_change = round->scalars_vary;
    for (int step = 0; step < round->step_count; step++) {
        uint64_t slots = 0;
        for (int slot = 0; slot < round->kernels[step]->input_count; slot++)
            slots |= (uint64_t)(round->level_of[step][slot] != NO_LEVEL) << slot;
        can_change |= !is_oblivious_to(arena, round->kernels[step], slots);
    }
    return can_change;
}

typedef struct Wanted {
    Writer *writer;
    bool *cells; /* by level, and then by cell */
} Wanted;

static void note_wanted(Node *node, void *context) {
    const Wanted *wanted = context;
    const Writer *writer = wanted->writer;
    int level = level_read_by(writer->shape, writer->step, node), lanes = 0, cell = 0;
    if (level == NO_LEVEL)
        return;
    bool *cells = &wanted->cells[(ptrdiff_t)level * writer->cells];
    if (locate(writer, node, &lanes, &cell))
        cells[cell] |= lanes != 0;
    else
        memset(cells, true, (size_t)writer->cells);
}

/* Puts in workgroup memory those of the block's cells that other invocations read in this step. */
static void write_exchange(Writer *writer) {
    Shader *shader = writer->body.shader;
    int count = writer->shape->round.level_count * writer->cells;
    Wanted wanted = {writer, NEW_ARRAY(shader->arena, bool, count)};
    for (writer->cell = 0; writer->cell < writer->cells; writer->cell++)
        block_visit(&writer->body.kernel->body, note_wanted, &wanted);
    if (!memchr(wanted.cells, true, (size_t)count))
        return;
    shader_line(shader, "workgroupBarrier();");
    for (int i = 0; i < count; i++) {
        int level = i / writer->cells, cell = i % writer->cells;
        if (wanted.cells[i])
            shader_line(shader, "shared%d[%d][lane] = f%d_%d;", level, cell, level, cell);
    }
    shader_line(shader, "workgroupBarrier();");
}

static void turn_to_step(Writer *writer) {
    const TileShape *shape = writer->shape;
    writer->body.kernel =
        (writer->is_interior ? shape->interiors : shape->round.kernels)[writer->step];
    writer->body.part = writer->step + writer->is_interior * MOST_ROUND_STEPS;
    writer->body.is_late = writer->is_late[writer->step];
}

static void write_late_values(Writer *writer) {
    for (writer->step = 0; writer->step < writer->shape->round.step_count; writer->step++) {
        turn_to_step(writer);
        body_write_late(&writer->body, writer->shape->round.late[writer->step], TAG_DEFERRED);
        writer->is_late[writer->step] = writer->body.is_late;
    }
}

static void write_step(Writer *writer) {
    Body *body = &writer->body;
    Shader *shader = body->shader;
    turn_to_step(writer);
    writer->fetched.count = 0;
    if (!writer->only_checks)
        write_exchange(writer);
    shader_line(shader, "{");
    for (writer->cell = 0; writer->cell < writer->cells; writer->cell++) {
        if (!writer->only_checks)
            block_visit(&body->kernel->body, fetch, writer);
        body->counts = is_kept(writer);
        shader_line(shader, "{");
        body_write(body);
        shader_line(shader, "}");
    }
    shader_line(shader, "}");
}

static void write_steps(Writer *writer) {
    for (writer->step = 0; writer->step < writer->shape->round.step_count; writer->step++)
        write_step(writer);
}

static void write_rounds(Writer *writer, bool is_interior) {
    Shader *shader = writer->body.shader;
    const TileShape *shape = writer->shape;
    writer->is_interior = is_interior;
    writer->body.is_checked_elsewhere = false;
    if (!shape->round.scalars_vary)
        write_late_values(writer);
    if (!faults_can_change(shader->arena, &shape->round)) {
        writer->only_checks = true;
        write_steps(writer);
        writer->only_checks = false;
        writer->body.is_checked_elsewhere = true;
    }
    shader_line(shader, "for (var turn = 0; turn < launch.rounds; turn++) {");
    if (shape->round.scalars_vary)
        write_late_values(writer);
    write_steps(writer);
    for (int level = shape->round.level_count - 1; level >= 0; level--) { /* the oldest come last */
        TimeLevel younger = shape->round.levels[level];
        for (int cell = 0; younger.age && cell < writer->cells; cell++)
            shader_line(shader, "f%d_%d = f%d_%d;", level, cell,
                        round_find_level(&shape->round,
                                         (TimeLevel){younger.step, younger.slot, younger.age - 1}),
                        cell);
    }
    shader_line(shader, "}");
}

static void write_indices(Writer *writer) {
    Shader *shader = writer->body.shader;
    const TileShape *shape = writer->shape;
    shader_line(shader, "var tile = group;");
    shader_line(shader, "var is_interior = true;");
    for (int axis = shape->round.rank - 1; axis >= 0; axis--) {
        shader_line(shader,
                    "let origin%d = i32(tile %% launch.tiles[%d]) * launch.kept[%d] - "
                    "launch.rim[%d];",
                    axis, axis, axis, axis);
        shader_line(shader, "tile /= launch.tiles[%d];", axis);
        shader_line(shader,
                    "is_interior &= origin%d >= launch.low[%d] && "
                    "origin%d <= launch.extent[%d] - launch.high[%d] - %d;",
                    axis, axis, axis, axis, axis, shape->invocations[axis] * shape->block[axis]);
        shader_line(shader, "let first%d = i32(lane / %du %% %du) * %d;", axis,
                    stride_of(shape->invocations, shape->round.rank, axis),
                    shape->invocations[axis], shape->block[axis]);
        for (int i = 0; i < shape->block[axis]; i++) {
            const char *place = SHADER_TEXT(shader, "first%d + %d", axis, i);
            shader_line(shader, "let at%d_%d = lk_wrap_i32(origin%d + %s, launch.extent[%d]);",
                        axis, i, axis, place, axis);
            shader_line(shader,
                        "let kept%d_%d = lk_inside_i32(%s - launch.rim[%d], min(launch.kept[%d], "
                        "launch.extent[%d] - origin%d - launch.rim[%d]));",
                        axis, i, place, axis, axis, axis, axis, axis);
        }
    }
}

static Storage in_memory(Writer *writer, int level, int tag) {
    return storage_of_elements(
        writer->body.shader, tag + level, tag == TAG_LEVEL_OUT ? USE_WRITE : USE_READ,
        tag == TAG_LEVEL_OUT ? "after" : "before", tile_level_type(writer->shape, level));
}

static void declare_level(Writer *writer, int level) {
    Shader *shader = writer->body.shader;
    const char *type = wgsl_element_type(tile_level_type(writer->shape, level));
    if (is_exchanged(writer->shape, level))
        shader_shared(shader, SHADER_TEXT(shader, "shared%d", level),
                      SHADER_TEXT(shader, "array<%s, %d>", type, writer->invocations),
                      wgsl_element_size(tile_level_type(writer->shape, level)) *
                          writer->invocations,
                      writer->cells);
    for (writer->cell = 0; writer->cell < writer->cells; writer->cell++)
        shader_line(shader, "var f%d_%d: %s = %s;", level, writer->cell, type,
                    writer->shape->round.levels[level].age
                        ? storage_read(shader, in_memory(writer, level, TAG_LEVEL_IN),
                                       position_in_domain(writer))
                        : "0");
}

void tile_shader(Shader *shader, const TileShape *shape) {
    shader->invariant_sets = shape->round.scalars_vary ? MOST_TILE_ROUNDS : 1;
    Writer writer = {{shader, .invariant_set = shape->round.scalars_vary ? "turn" : "0", .rows = 1,
                      .columns = 1, .index = cell_index, .load = load, .output = output},
                     shape,
                     stride_of(shape->block, shape->round.rank, -1),
                     .invocations = stride_of(shape->invocations, shape->round.rank, -1)};
    shader_begin(shader, writer.invocations);
    write_indices(&writer);
    for (int level = 0; level < shape->round.level_count; level++)
        declare_level(&writer, level);
    shader_line(shader, "var faulty = false;");
    shader_line(shader, "if is_interior {");
    write_rounds(&writer, true);
    shader_line(shader, "} else {");
    write_rounds(&writer, false);
    shader_line(shader, "}");
    for (int level = 0; level < shape->round.level_count; level++)
        for (writer.cell = 0; shape->round.levels[level].age && writer.cell < writer.cells;
             writer.cell++)
            shader_line(shader, "if %s { %s }", is_kept(&writer),
                        storage_write(shader, in_memory(&writer, level, TAG_LEVEL_OUT),
                                      position_in_domain(&writer),
                                      held_name(shader, level, 0, writer.cell)));
    shader_line(shader, "if faulty { lk_trouble_u32(%du); }", TROUBLE_FAULT);
    shader_line(shader, "if !lk_looping_u32() { lk_trouble_u32(%du); }", TROUBLE_CUT_SHORT);
    shader_finish(shader, shape->round.kernels[0]->name,
                  "low: vec4<i32>, high: vec4<i32>,\n"
                  "    extent: vec3<i32>, rounds: i32, rim: vec4<i32>, kept: vec4<i32>, "
                  "tiles: vec4<u32>");
}
