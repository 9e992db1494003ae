#include "backends/webgpu/wgsl/tile.h"

#include "backends/webgpu/wgsl/storage.h"
#include "base/numbers.h"
#include "ir/access.h"

/* ---- Cells ----
 *
 * On each axis `start` is the index of a block's first cell, `at` is each cell's after any
 * wrapping, and `kept` says whether this tile is the one that stores it. */

static const char *cell_index(Body *body, int axis, int cell) {
    (void)cell;
    const TileWriter *writer = (TileWriter *)body;
    return SHADER_TEXT(body->shader, writer->is_interior ? "(start%d + %d)" : "at%d_%d", axis,
                       place_in_block(writer->shape, writer->cell, axis));
}

static const char *is_kept(TileWriter *writer) {
    Body *body = &writer->body;
    Text text = {.arena = body->shader->arena};
    for (int axis = 0; axis < writer->shape->chain.rank; axis++) {
        text_add(&text, "%skept%d_%d", axis ? " & " : "", axis,
                 place_in_block(writer->shape, writer->cell, axis));
        if (writer->shape->chain.staggered >> axis & 1)
            text_add(&text, " & (%s < %s)", cell_index(body, axis, 0),
                     body_value(body, body->kernel->domain[axis], 0));
    }
    return text_string(&text);
}

static void declare_cells(TileWriter *writer, int axis) {
    Shader *shader = writer->body.shader;
    for (int i = 0; i < writer->shape->layout.block[axis]; i++) {
        shader_line(shader, "let at%d_%d = lk_wrap_i32(start%d + %d, launch.extent[%d]);", axis, i,
                    axis, i, axis);
        shader_line(shader, "let kept%d_%d = lk_inside_i32(start%d + %d - own%d, count%d);", axis,
                    i, axis, i, axis, axis);
    }
}

static const char *is_between_margins(Shader *shader, int axis, const char *start, int count) {
    return SHADER_TEXT(shader, "(%s >= %s) & (%s <= launch.extent[%d] - %s - %d)", start,
                       shader_margin(shader, "low", axis), start, axis,
                       shader_margin(shader, "high", axis), count);
}

/* A tile is interior as a whole, since all of its invocations must reach its exchanges. */
static void write_indices(TileWriter *writer) {
    Shader *shader = writer->body.shader;
    const TileShape *shape = writer->shape;
    shader_line(shader, "var tile = group;");
    shader_line(shader, "var is_interior = true;");
    for (int axis = shape->chain.rank - 1; axis >= 0; axis--) {
        int block = shape->layout.block[axis], invocations = shape->layout.invocations[axis];
        shader_line(shader, "let own%d = i32(tile %% launch.tiles[%d]) * launch.kept[%d];", axis,
                    axis, axis);
        shader_line(shader, "let count%d = min(launch.kept[%d], launch.extent[%d] - own%d);", axis,
                    axis, axis, axis);
        shader_line(shader, "tile /= launch.tiles[%d];", axis);
        if (!axis && !shape->chain.is_loop)
            return;
        const char *origin = SHADER_TEXT(shader, "own%d - launch.rim[%d]", axis, axis);
        shader_line(shader, "let place%d = lane / %du %% %du;", axis,
                    invocation_stride(shape, axis), invocations);
        shader_line(shader, "let start%d = %s + i32(place%d) * %d;", axis, origin, axis, block);
        shader_line(shader, "is_interior &= %s;",
                    is_between_margins(shader, axis, origin, invocations * block));
        declare_cells(writer, axis);
    }
}

/* ---- Between registers and memory ---- */

static const char *position_of(TileWriter *writer, const Array *model, int component) {
    const char *index[MAX_RANK];
    for (int axis = model->rank - 1, along = writer->shape->chain.rank; axis >= 0; axis--) {
        if (!(model->components >> axis & 1)) {
            index[axis] = cell_index(&writer->body, --along, 0);
            continue;
        }
        int extent = (int)model->extent[axis]->constant.whole;
        index[axis] = SHADER_TEXT(writer->body.shader, "%d", component % extent);
        component /= extent;
    }
    return body_position(&writer->body, model, index);
}

static void load_array(TileWriter *writer, int array) {
    Shader *shader = writer->body.shader;
    const Chain *chain = &writer->shape->chain;
    const Array *model = chain_model(chain, array);
    Storage storage =
        storage_of_elements(shader, TAG_BEFORE + array, USE_READ, "before", model->type);
    turn_to_step(writer, chain->arrays[array].step, false);
    for (int component = 0; component < chain_components(chain, array); component++)
        for (writer->cell = 0; writer->cell < writer->cells; writer->cell++)
            shader_line(shader, "%s = %s;",
                        register_name(shader, (Register){array, component, .cell = writer->cell}),
                        storage_read(shader, storage, position_of(writer, model, component)));
}

/* Of the cell at hand and those after it. */
static const char *packed_word(TileWriter *writer, int array, Type type) {
    Shader *shader = writer->body.shader;
    Text word = {.arena = shader->arena};
    for (int i = 0; i < 4 / type_size(type); i++) {
        const char *held = register_name(shader, (Register){array, .cell = writer->cell + i});
        text_add(&word, "%s(%s << %du)", i ? " | " : "", storage_bits(shader, type, held),
                 8 * i * type_size(type));
    }
    return text_string(&word);
}

static void store_array(TileWriter *writer, int array) {
    Shader *shader = writer->body.shader;
    const Chain *chain = &writer->shape->chain;
    const Array *model = chain_model(chain, array);
    bool in_words = writer->shape->layout.stores_words && type_is_packed(model->type);
    int together = in_words ? 4 / type_size(model->type) : 1;
    Storage storage = storage_of_elements(shader, TAG_AFTER + array, USE_WRITE, "after",
                                          in_words ? LK_U32 : model->type);
    turn_to_step(writer, chain->arrays[array].step, false);
    for (writer->cell = 0; writer->cell < writer->cells; writer->cell += together) {
        shader_line(shader, "if %s {", is_kept(writer));
        for (int component = 0; component < chain_components(chain, array); component++) {
            const char *at = position_of(writer, model, component);
            Register held = {array, component, .cell = writer->cell};
            shader_line(shader, "%s",
                        in_words ? storage_write(shader, storage,
                                                 SHADER_TEXT(shader, "%s / %du", at, together),
                                                 packed_word(writer, array, model->type))
                                 : storage_write(shader, storage, at, register_name(shader, held)));
        }
        shader_line(shader, "}");
    }
}

/* ---- Steps ---- */

static void write_late_values(TileWriter *writer, bool is_interior) {
    for (int step = 0; step < writer->shape->chain.step_count; step++) {
        turn_to_step(writer, step, is_interior);
        body_write_late(&writer->body, writer->shape->chain.late[step], TAG_DEFERRED);
        writer->is_late[is_interior][step] = writer->body.is_late;
    }
}

static void write_cells(TileWriter *writer, int step, bool is_interior) {
    Body *body = &writer->body;
    int shuffled = writer->fetched.count;
    turn_to_step(writer, step, is_interior);
    for (writer->cell = 0; writer->cell < writer->cells; writer->cell++) {
        if (!writer->only_checks)
            registers_fetch(writer);
        body->counts = is_kept(writer);
        shader_line(body->shader, "{");
        body_write(body);
        shader_line(body->shader, "}");
    }
    writer->fetched.count = shuffled;
}

/* ---- Loops ---- */

/* If not, the first round has every fault. */
static bool faults_can_change(Arena *arena, const Chain *chain) {
    bool can_change = chain->scalars_vary;
    for (int step = 0; step < chain->step_count; step++) {
        uint64_t slots = 0;
        for (int slot = 0; slot < chain->kernels[step]->input_count; slot++)
            slots |= (uint64_t)(chain->arrays[chain->array_of[step][slot]].origin != ORIGIN_OUTSIDE)
                     << slot;
        can_change |= !is_oblivious_to(arena, chain->kernels[step], slots);
    }
    return can_change;
}

static void write_round(TileWriter *writer, bool is_interior) {
    Shader *shader = writer->body.shader;
    for (int step = 0; step < writer->shape->chain.step_count; step++) {
        turn_to_step(writer, step, is_interior);
        writer->fetched.count = 0;
        shader_line(shader, "{");
        if (!writer->only_checks) {
            registers_exchange(writer, step, step + 1);
            registers_shuffle(writer);
        }
        write_cells(writer, step, is_interior);
        shader_line(shader, "}");
    }
}

/* What is carried from something that is itself carried goes first. */
static void carry_over(TileWriter *writer) {
    Shader *shader = writer->body.shader;
    const Chain *chain = &writer->shape->chain;
    for (int pass = 0; pass < 2; pass++) {
        for (int array = 0; array < chain->array_count; array++) {
            const ChainArray *own = &chain->arrays[array];
            if (own->origin != ORIGIN_CARRIED ||
                (chain->arrays[own->next].origin == ORIGIN_MADE) != pass)
                continue;
            for (int i = 0; i < writer->cells * chain_components(chain, array); i++) {
                Register to = {array, i / writer->cells, .cell = i % writer->cells}, from = to;
                from.array = own->next;
                shader_line(shader, "%s = %s;", register_name(shader, to),
                            register_name(shader, from));
            }
        }
    }
}

static void write_rounds(TileWriter *writer, bool is_interior) {
    Body *body = &writer->body;
    const Chain *chain = &writer->shape->chain;
    body->is_checked_elsewhere = false;
    if (!chain->scalars_vary)
        write_late_values(writer, is_interior);
    if (!faults_can_change(body->shader->arena, chain)) {
        writer->only_checks = true;
        write_round(writer, is_interior);
        writer->only_checks = false;
        body->is_checked_elsewhere = true;
    }
    shader_line(body->shader, "for (var turn = 0; turn < launch.rounds.x; turn++) {");
    body->invariant_set = chain->scalars_vary ? "turn" : "0";
    if (chain->scalars_vary)
        write_late_values(writer, is_interior);
    write_round(writer, is_interior);
    body->invariant_set = "0";
    carry_over(writer);
    shader_line(body->shader, "}");
}

static bool has_an_edge_in_every_tile(const TileShape *shape) {
    for (int axis = 0; axis < shape->chain.rank; axis++)
        if (shape->layout.whole >> axis & 1 &&
            (shape->chain.rim.low[axis] || shape->chain.rim.high[axis]))
            return true;
    return false;
}

static void write_loop(TileWriter *writer) {
    Shader *shader = writer->body.shader;
    const Chain *chain = &writer->shape->chain;
    shader->invariant_sets = chain->scalars_vary ? MOST_VARIED_ROUNDS : 1;
    for (int array = 0; array < chain->array_count; array++)
        if (chain->arrays[array].origin == ORIGIN_CARRIED)
            load_array(writer, array);
    if (has_an_edge_in_every_tile(writer->shape)) {
        shader_line(shader, "{");
    } else {
        shader_line(shader, "if is_interior {");
        write_rounds(writer, true);
        shader_line(shader, "} else {");
    }
    write_rounds(writer, false);
    shader_line(shader, "}");
    for (int array = 0; array < chain->array_count; array++)
        if (chain->arrays[array].is_stored)
            store_array(writer, array);
}

/* ---- Streams ---- */

/* The planes that a step must make before and after those that the tile keeps. */
typedef struct Extra {
    int low, high;
} Extra;

static void find_extras(const Chain *chain, Extra *extras) {
    for (int step = chain->step_count - 1; step >= 0; step--) {
        for (int slot = 0; slot < chain->kernels[step]->input_count; slot++) {
            const ChainArray *array = &chain->arrays[chain->array_of[step][slot]];
            const Halo *reach = &chain->reach[step][slot];
            Extra *maker = &extras[array->step];
            if (array->origin == ORIGIN_MADE)
                *maker = (Extra){(int)most(maker->low, extras[step].low + reach->low[0]),
                                 (int)most(maker->high, extras[step].high + reach->high[0])};
        }
    }
}

/* Opens a block for the plane that is `lag` behind the head. */
static void begin_plane(TileWriter *writer, int lag) {
    Shader *shader = writer->body.shader;
    shader_line(shader, "{");
    shader_line(shader, "let start0 = own0 + turn + %d;", -lag);
    declare_cells(writer, 0);
}

/* A step runs in every turn, needed or not, so that nothing keeps its loads from starting early. */
static void write_stages(TileWriter *writer, bool is_interior) {
    const Chain *chain = &writer->shape->chain;
    for (int step = 0; step < chain->step_count; step++) {
        begin_plane(writer, writer->lag[step]);
        turn_to_step(writer, step, is_interior);
        writer->fetched.count = 0;
        registers_shuffle(writer);
        write_cells(writer, step, is_interior);
        shader_line(writer->body.shader, "}");
    }
}

/* Of what the last turn made. A barrier waits for all loads and stores, so these and the preloads
 * come just after one, and take their time together. */
static void write_stores(TileWriter *writer) {
    const Chain *chain = &writer->shape->chain;
    for (int array = 0; array < chain->array_count; array++) {
        if (!chain->arrays[array].is_stored)
            continue;
        begin_plane(writer, writer->lag[chain->arrays[array].step] + 1);
        store_array(writer, array);
        shader_line(writer->body.shader, "}");
    }
}

static void age_registers(TileWriter *writer) {
    Shader *shader = writer->body.shader;
    const Chain *chain = &writer->shape->chain;
    for (int array = 0; array < chain->array_count; array++) {
        for (int age = writer->ages[array] - 1; age > 0; age--) {
            for (int i = 0; i < writer->cells * chain_components(chain, array); i++) {
                Register to = {array, i / writer->cells, age, .cell = i % writer->cells}, from = to;
                from.age--;
                shader_line(shader, "%s = %s;", register_name(shader, to),
                            register_name(shader, from));
            }
        }
    }
}

static void write_preloads(TileWriter *writer) {
    const Chain *chain = &writer->shape->chain;
    for (int array = 0; array < chain->array_count; array++) {
        if (!preload_lead(chain, array))
            continue;
        begin_plane(writer, writer->lag[chain->arrays[array].step] - preload_lead(chain, array));
        load_array(writer, array);
        shader_line(writer->body.shader, "}");
    }
}

static void write_stream(TileWriter *writer) {
    Shader *shader = writer->body.shader;
    const Chain *chain = &writer->shape->chain;
    Extra extras[MOST_CHAIN_STEPS] = {0};
    find_extras(chain, extras);
    int64_t first = 0, last = 0, hindmost = 0;
    for (int array = 0; array < chain->array_count; array++) {
        int step = chain->arrays[array].step;
        int ahead = preload_lead(chain, array) ? writer->ages[array] - 1 : 0;
        first = least(first, writer->lag[step] - extras[step].low - ahead);
        hindmost = most(hindmost, writer->lag[step]);
        last = most(last, writer->lag[step] + extras[step].high);
    }
    write_late_values(writer, false);
    write_late_values(writer, true);
    shader_line(shader, "for (var turn = %d; turn <= count0 + %d; turn++) {", (int)first,
                (int)last);
    registers_exchange(writer, 0, chain->step_count);
    write_stores(writer);
    write_preloads(writer);
    shader_line(shader, "if is_interior & %s {",
                is_between_margins(shader, 0,
                                   SHADER_TEXT(shader, "own0 + turn - %d", (int)hindmost),
                                   (int)hindmost + 1));
    write_stages(writer, true);
    shader_line(shader, "} else {");
    write_stages(writer, false);
    shader_line(shader, "}");
    age_registers(writer);
    shader_line(shader, "}");
}

void tile_shader(Shader *shader, const TileShape *shape) {
    TileWriter writer = {{shader, .invariant_set = "0", .rows = 1, .columns = 1,
                          .index = cell_index, .load = registers_load, .output = registers_output},
                         shape,
                         1,
                         .invocations = invocation_stride(shape, -1)};
    for (int axis = 0; axis < shape->chain.rank; axis++)
        writer.cells *= shape->layout.block[axis];
    shader_begin(shader, writer.invocations);
    write_indices(&writer);
    registers_begin(&writer);
    shader_line(shader, "var faulty = false;");
    (shape->chain.is_loop ? write_loop : write_stream)(&writer);
    registers_end(&writer);
    shader_line(shader, "if faulty { lk_trouble_u32(%du); }", TROUBLE_FAULT);
    shader_line(shader, "if !lk_looping_u32() { lk_trouble_u32(%du); }", TROUBLE_CUT_SHORT);
    shader_finish(shader, shape->chain.kernels[0]->name,
                  MARGIN_FIELDS "extent: vec4<i32>, rim: vec4<i32>, kept: vec4<i32>, "
                                "tiles: vec4<u32>, rounds: vec4<i32>");
}
