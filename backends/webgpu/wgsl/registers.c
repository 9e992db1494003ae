#include "backends/webgpu/wgsl/registers.h"

#include <string.h>

#include "backends/webgpu/wgsl/storage.h"
#include "base/numbers.h"
#include "ir/range.h"

enum { MOST_CANDIDATES = 32 };

static int stride_of(const int *extent, int rank, int axis) {
    int stride = 1;
    while (++axis < rank)
        stride *= extent[axis];
    return stride;
}

int place_in_block(const TileShape *shape, int cell, int axis) {
    const int *block = shape->layout.block;
    return cell / stride_of(block, shape->chain.rank, axis) % block[axis];
}

int invocation_stride(const TileShape *shape, int axis) {
    return stride_of(shape->layout.invocations, shape->chain.rank, axis);
}

void turn_to_step(TileWriter *writer, int step, bool is_interior) {
    writer->step = step;
    writer->is_interior = is_interior;
    writer->body.kernel =
        (is_interior ? writer->shape->interiors : writer->shape->chain.kernels)[step];
    writer->body.part = step + is_interior * MOST_CHAIN_STEPS;
    writer->body.is_late = writer->is_late[is_interior][step];
}

/* ---- What a load may read ---- */

/* The cells, relative to its own, among which a boundary mode or the data choose. */
typedef struct Read {
    int array, component; /* the component is -1 unless it is a constant inside the array */
    int axis[CHAIN_RANK]; /* of the array, by axis of the domain */
    int low[CHAIN_RANK], high[CHAIN_RANK];
} Read;

static int find_component(const Array *model, Node *const *indices, bool has_all_axes) {
    int64_t component = 0;
    for (int axis = 0, next = 0; axis < model->rank; axis++) {
        if (!(model->components >> axis & 1))
            continue;
        const Node *index = indices[has_all_axes ? axis : next++];
        int64_t extent = model->extent[axis]->constant.whole;
        if (index->op != OP_CONSTANT || index->constant.whole < 0 ||
            index->constant.whole >= extent)
            return -1;
        component = component * extent + index->constant.whole;
    }
    return (int)component;
}

static bool is_unmoved(Boundary boundary) {
    return boundary <= BOUNDARY_INSIDE || boundary == BOUNDARY_FILL;
}

static void narrow_to_offset(Read *read, const Node *load, int along, bool is_staggered) {
    Boundary boundary = load->boundary[read->axis[along]];
    Affine form = affine_of(load->arguments[read->axis[along]]);
    if (affine_take_index(&form, along) != 1 || form.count)
        return;
    int offset = (int)clamped(form.constant, read->low[along], read->high[along]);
    bool moves = !is_unmoved(boundary) && boundary != BOUNDARY_WRAP;
    if (!moves || (!offset && !is_staggered)) {
        read->low[along] = read->high[along] = offset;
    } else if (boundary == BOUNDARY_CLAMP && !is_staggered) {
        read->low[along] = (int)least(offset, 0);
        read->high[along] = (int)most(offset, 0);
    }
}

static Read read_of(const Chain *chain, int step, const Node *load) {
    Read read = {.array = chain->array_of[step][load->array->slot]};
    const Array *model = chain_model(chain, read.array);
    const Halo *reach = &chain->reach[step][load->array->slot];
    read.component = find_component(model, load->arguments, true);
    for (int axis = 0, along = 0; axis < model->rank; axis++) {
        if (model->components >> axis & 1)
            continue;
        read.axis[along] = axis;
        read.low[along] = -reach->low[along];
        read.high[along] = reach->high[along];
        narrow_to_offset(&read, load, along, chain->staggered >> along & 1);
        along++;
    }
    return read;
}

static int count_candidates(const Read *read) {
    int count = 1;
    for (int axis = 0; axis < CHAIN_RANK; axis++)
        count *= read->high[axis] - read->low[axis] + 1;
    return count;
}

static bool reads_own_array(const Chain *chain, int step, const Node *node) {
    return node->op == OP_LOAD &&
           chain->arrays[chain->array_of[step][node->array->slot]].origin != ORIGIN_OUTSIDE;
}

typedef struct Check {
    const Chain *chain;
    int step;
    bool suits;
} Check;

static void check_node(Node *node, void *context) {
    Check *check = context;
    if (node->op == OP_OUTPUT)
        check->suits &= find_component(node->array, node->arguments + 1, false) >= 0;
    if (!check->suits || !reads_own_array(check->chain, check->step, node))
        return;
    Read read = read_of(check->chain, check->step, node);
    check->suits = read.component >= 0 && count_candidates(&read) <= MOST_CANDIDATES;
}

bool chain_suits_registers(const Chain *chain) {
    Check check = {chain, .suits = true};
    for (; check.step < chain->step_count; check.step++)
        block_visit(&chain->kernels[check.step]->body, check_node, &check);
    return check.suits;
}

/* ---- Registers ---- */

int preload_lead(const Chain *chain, int array) {
    const ChainArray *own = &chain->arrays[array];
    const Halo *reach = &chain->reach[own->step][own->slot];
    return !chain->is_loop && own->origin == ORIGIN_OUTSIDE && (reach->low[0] || reach->high[0])
               ? reach->high[0] + 1
               : 0;
}

static Register register_at(const TileWriter *writer, const Read *read, const int *offset) {
    const TileShape *shape = writer->shape;
    const Chain *chain = &shape->chain;
    Register held = {read->array, .component = read->component};
    if (!chain->is_loop)
        held.age = writer->lag[writer->step] - writer->lag[chain->arrays[read->array].step] +
                   preload_lead(chain, read->array) - offset[0];
    for (int axis = !chain->is_loop; axis < chain->rank; axis++) {
        int place = offset[axis] + place_in_block(shape, writer->cell, axis);
        int block = shape->layout.block[axis];
        held.lanes[axis] =
            (int)floor_modulo(floor_divide(place, block), shape->layout.invocations[axis]);
        held.cell +=
            (int)floor_modulo(place, block) * stride_of(shape->layout.block, chain->rank, axis);
    }
    return held;
}

static Register own_register(Register held) {
    memset(held.lanes, 0, sizeof held.lanes);
    return held;
}

static bool are_same(Register a, Register b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

const char *register_name(Shader *shader, Register held) {
    const char *name =
        SHADER_TEXT(shader, "r%d_%d_%d_%d", held.array, held.component, held.age, held.cell);
    return are_same(held, own_register(held))
               ? name
               : SHADER_TEXT(shader, "%s_at_%d_%d_%d_%d", name, held.lanes[0], held.lanes[1],
                             held.lanes[2], held.lanes[3]);
}

bool tile_shuffles(const TileLayout *layout, int rank, int subgroup_lanes) {
    return subgroup_lanes && subgroup_lanes % layout->invocations[rank - 1] == 0 &&
           stride_of(layout->invocations, rank, -1) % WIDEST_SUBGROUP == 0;
}

typedef enum Route { ROUTE_OWN, ROUTE_SHUFFLE, ROUTE_MEMORY } Route;

static Type type_of(const TileWriter *writer, int array) {
    return chain_model(&writer->shape->chain, array)->type;
}

static Route route_of(const TileWriter *writer, Register held) {
    int rank = writer->shape->chain.rank;
    Type type = type_of(writer, held.array);
    for (int axis = 0; axis < rank - 1; axis++)
        if (held.lanes[axis])
            return ROUTE_MEMORY;
    if (!held.lanes[rank - 1])
        return ROUTE_OWN;
    return tile_shuffles(&writer->shape->layout, rank,
                         writer->body.shader->abilities.subgroup_lanes) &&
                   (type_is_float(type) || type_size(type) <= 4)
               ? ROUTE_SHUFFLE
               : ROUTE_MEMORY;
}

typedef void RegisterVisitor(TileWriter *writer, Register held);

typedef struct Visit {
    TileWriter *writer;
    RegisterVisitor *visit;
} Visit;

static void visit_load(Node *node, void *context) {
    const Visit *visit = context;
    TileWriter *writer = visit->writer;
    if (!reads_own_array(&writer->shape->chain, writer->step, node))
        return;
    Read read = read_of(&writer->shape->chain, writer->step, node);
    for (int candidate = 0; candidate < count_candidates(&read); candidate++) {
        int offset[CHAIN_RANK];
        for (int axis = 0, rest = candidate; axis < CHAIN_RANK; axis++) {
            offset[axis] = read.low[axis] + rest % (read.high[axis] - read.low[axis] + 1);
            rest /= read.high[axis] - read.low[axis] + 1;
        }
        visit->visit(writer, register_at(writer, &read, offset));
    }
}

static void visit_version(TileWriter *writer, RegisterVisitor *visit) {
    for (writer->cell = 0; writer->cell < writer->cells; writer->cell++)
        block_visit(&writer->body.kernel->body, visit_load, &(Visit){writer, visit});
}

/* All that any cell of a step may read. A loop's tile is in one version throughout. */
static void visit_step(TileWriter *writer, int step, RegisterVisitor *visit) {
    bool was_interior = writer->is_interior;
    if (!writer->shape->chain.is_loop) {
        turn_to_step(writer, step, !was_interior);
        visit_version(writer, visit);
    }
    turn_to_step(writer, step, was_interior);
    visit_version(writer, visit);
}

/* A turn exchanges only at its start, when the newest plane is yet to be made. */
static void fall_behind(TileWriter *writer, Register held) {
    writer->lag[writer->step] += (int)most((route_of(writer, held) == ROUTE_MEMORY) - held.age, 0);
}

static void note_age(TileWriter *writer, Register held) {
    writer->ages[held.array] = (int)most(writer->ages[held.array], held.age + 1);
}

void registers_begin(TileWriter *writer) {
    const Chain *chain = &writer->shape->chain;
    Shader *shader = writer->body.shader;
    for (int step = 0; step < chain->step_count && !chain->is_loop; step++) {
        visit_step(writer, step, fall_behind);
        visit_step(writer, step, note_age);
    }
    for (int array = 0; array < chain->array_count; array++) {
        const ChainArray *own = &chain->arrays[array];
        int lead = preload_lead(chain, array), *ages = &writer->ages[array];
        *ages = lead ? lead + chain->reach[own->step][own->slot].low[0] + 1
                     : (int)most(*ages, own->origin != ORIGIN_OUTSIDE);
        for (int i = 0; i < *ages * writer->cells * chain_components(chain, array); i++) {
            Register held = {array, i / writer->cells / *ages, i / writer->cells % *ages,
                             .cell = i % writer->cells};
            shader_line(shader, "var %s: %s;", register_name(shader, held),
                        wgsl_element_type(type_of(writer, array)));
        }
    }
}

/* ---- Other invocations' registers ---- */

/* Packed types share the rows of the words that hold them. */
static Type row_type(const TileWriter *writer, int array) {
    Type type = type_of(writer, array);
    return !type_is_packed(type) ? type : type_is_signed(type) ? LK_I32 : LK_U32;
}

static const char *row_name(TileWriter *writer, const Exchanged *exchanged) {
    return SHADER_TEXT(writer->body.shader, "rows_%s[%d]",
                       type_name(row_type(writer, exchanged->held.array)), exchanged->row);
}

void registers_end(TileWriter *writer) {
    Shader *shader = writer->body.shader;
    for (Type type = 0; type < (Type)TYPE_COUNT; type++)
        if (writer->rows[type])
            shader_shared(
                shader, SHADER_TEXT(shader, "rows_%s", type_name(type)),
                SHADER_TEXT(shader, "array<%s, %d>", type_name(type), writer->invocations),
                type_size(type) * writer->invocations, writer->rows[type]);
}

static const Exchanged *find_exchanged(const TileWriter *writer, Register held) {
    FOR_EACH (exchanged, writer->exchanged)
        if (are_same(exchanged->held, own_register(held)))
            return exchanged;
    return NULL;
}

static void note_exchanged(TileWriter *writer, Register held) {
    if (route_of(writer, held) != ROUTE_MEMORY || find_exchanged(writer, held))
        return;
    Type type = row_type(writer, held.array);
    int row = 0;
    FOR_EACH (exchanged, writer->exchanged)
        row += row_type(writer, exchanged->held.array) == type;
    writer->rows[type] = (int)most(writer->rows[type], row + 1);
    PUSH(writer->body.shader->arena, writer->exchanged, (Exchanged){own_register(held), row});
}

void registers_exchange(TileWriter *writer, int first, int end) {
    Shader *shader = writer->body.shader;
    writer->exchanged.count = 0;
    for (int step = first; step < end; step++)
        visit_step(writer, step, note_exchanged);
    if (!writer->exchanged.count)
        return;
    shader_line(shader, "workgroupBarrier();");
    FOR_EACH (exchanged, writer->exchanged)
        shader_line(shader, "%s[lane] = %s;", row_name(writer, exchanged),
                    register_name(shader, exchanged->held));
    shader_line(shader, "workgroupBarrier();");
}

/* The invocations of a tile lie on a torus. */
static const char *lane_of(TileWriter *writer, Register held, const char *own) {
    for (int axis = 0; axis < writer->shape->chain.rank; axis++)
        if (held.lanes[axis])
            own = SHADER_TEXT(writer->body.shader, "%s + ((place%d + %du) %% %du - place%d) * %du",
                              own, axis, held.lanes[axis], writer->shape->layout.invocations[axis],
                              axis, invocation_stride(writer->shape, axis));
    return own;
}

static bool is_to_fetch(TileWriter *writer, Register held, Route route) {
    if (route_of(writer, held) != route)
        return false;
    FOR_EACH (fetched, writer->fetched)
        if (are_same(*fetched, held))
            return false;
    PUSH(writer->body.shader->arena, writer->fetched, held);
    return true;
}

static void shuffle(TileWriter *writer, Register held) {
    Shader *shader = writer->body.shader;
    if (!is_to_fetch(writer, held, ROUTE_SHUFFLE))
        return;
    shader_subgroup_lanes(shader);
    shader_line(shader, "let %s = subgroupShuffle(%s, %s);", register_name(shader, held),
                register_name(shader, own_register(held)), lane_of(writer, held, "own_lane"));
}

void registers_shuffle(TileWriter *writer) {
    visit_version(writer, shuffle);
}

static void fetch(TileWriter *writer, Register held) {
    Shader *shader = writer->body.shader;
    if (is_to_fetch(writer, held, ROUTE_MEMORY))
        shader_line(shader, "let %s = %s[%s];", register_name(shader, held),
                    row_name(writer, find_exchanged(writer, held)), lane_of(writer, held, "lane"));
}

void registers_fetch(TileWriter *writer) {
    block_visit(&writer->body.kernel->body, visit_load, &(Visit){writer, fetch});
}

/* ---- Loads and outputs ---- */

/* Chooses among the candidates on this axis and the later ones. */
static const char *choose(TileWriter *writer, const BoundedAccess *access, const Read *read,
                          int *offset, int along) {
    Body *body = &writer->body;
    if (along == writer->shape->chain.rank)
        return register_name(body->shader, register_at(writer, read, offset));
    int axis = read->axis[along];
    bool wraps = access->node->boundary[axis] == BOUNDARY_WRAP;
    const char *chosen = NULL;
    for (offset[along] = read->low[along]; offset[along] <= read->high[along]; offset[along]++) {
        const char *value = choose(writer, access, read, offset, along + 1);
        chosen = chosen ? SHADER_TEXT(body->shader, "select(%s, %s, %s - %s == %d)", chosen, value,
                                      (wraps ? access->written : access->index)[axis],
                                      body->index(body, along, 0), offset[along])
                        : value;
    }
    return chosen;
}

/* Null unless the invocation has loaded the element ahead. */
static const char *preloaded(TileWriter *writer, const Node *load, int array) {
    const TileShape *shape = writer->shape;
    const ChainArray *own = &shape->chain.arrays[array];
    if (!writer->ages[array] || own->step != writer->step || own->slot != load->array->slot)
        return NULL;
    Read read = read_of(&shape->chain, writer->step, load);
    for (int axis = 0; axis < shape->chain.rank; axis++) {
        int place = read.low[axis] + place_in_block(shape, writer->cell, axis);
        if (read.low[axis] != read.high[axis] || !is_unmoved(load->boundary[axis]) ||
            (axis && (place < 0 || place >= shape->layout.block[axis])))
            return NULL;
    }
    return register_name(writer->body.shader, register_at(writer, &read, read.low));
}

const char *registers_load(Body *body, const BoundedAccess *access) {
    TileWriter *writer = (TileWriter *)body;
    const Chain *chain = &writer->shape->chain;
    const Array *own = access->node->array;
    int array = chain->array_of[writer->step][own->slot];
    if (chain->arrays[array].origin == ORIGIN_OUTSIDE) {
        const char *held = preloaded(writer, access->node, array);
        return held ? held
                    : storage_read(body->shader,
                                   storage_of_elements(body->shader, TAG_BEFORE + array, USE_READ,
                                                       "before", own->type),
                                   body_position(body, own, access->index));
    }
    if (writer->only_checks)
        return register_name(body->shader, (Register){.array = array});
    Read read = read_of(chain, writer->step, access->node);
    return choose(writer, access, &read, (int[CHAIN_RANK]){0}, 0);
}

void registers_output(Body *body, const Node *output, int cell) {
    const TileWriter *writer = (TileWriter *)body;
    Register held = {writer->shape->chain.array_of[writer->step][output->array->slot],
                     find_component(output->array, output->arguments + 1, false),
                     .cell = writer->cell};
    if (!writer->only_checks)
        shader_line(body->shader, "%s = %s;", register_name(body->shader, held),
                    wgsl_to_element(body->shader, output->array->type,
                                    body_value(body, output->arguments[0], cell)));
}
