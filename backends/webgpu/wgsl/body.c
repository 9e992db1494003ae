#include "backends/webgpu/wgsl/body.h"

#include "backends/webgpu/wgsl/expression.h"
#include "backends/webgpu/wgsl/late.h"
#include "backends/webgpu/wgsl/size.h"
#include "backends/webgpu/wgsl/variation.h"

enum {
    ALL_CELLS = -1,
    UNROLLED_ROUNDS = 4, /* wgpu guards each loop in a way that keeps drivers from unrolling it */
    LARGEST_UNROLLED = 2400,      /* operations, after unrolling */
    MOST_UNROLLED_ACCESSES = 112, /* of a cell */
    TALLEST_NEST = 12
};

static int variation_of(const Body *body, const Node *node) {
    return body->variation ? body->variation[node->id] : 0;
}

/* The first cell in which the node is what it is in this one. */
static int first_alike(const Body *body, const Node *node, int cell) {
    int variation = variation_of(body, node), column = cell % body->columns;
    return (variation & BY_ROW ? cell - column : 0) + (variation & BY_COLUMN ? column : 0);
}

static const char *passed(Body *body, const Node *node, bool is_entry) {
    return SHADER_TEXT(body->shader, "launch.invariants[%s].%s", body->invariant_set,
                       shader_invariant(body->shader, (Invariant){body->part, node, is_entry}));
}

const char *body_value(Body *body, const Node *node, int cell) {
    Shader *shader = body->shader;
    if (node->op == OP_CONSTANT)
        return wgsl_constant(shader, node->type, node->constant);
    if (body->is_late && body->is_late[node->id])
        return SHADER_TEXT(shader, "late%d_%d", body->part, node->id);
    if (node->invariant)
        return wgsl_from_element(shader, node->type, passed(body, node, false));
    if (node->op == OP_INDEX)
        return body->index(body, node->number, cell);
    if (body->ahead && body->ahead->is_early[node->id])
        return SHADER_TEXT(shader, "v%d_in%d", node->id, body->round);
    return variation_of(body, node)
               ? SHADER_TEXT(shader, "v%d_%d", node->id, first_alike(body, node, cell))
               : SHADER_TEXT(shader, "v%d", node->id);
}

static const char *argument(Body *body, const Node *node, int i, int cell) {
    return body_value(body, node->arguments[i], cell);
}

void body_require(Body *body, const char *condition) {
    if (body->is_checked_elsewhere)
        return;
    Text when = {.arena = body->shader->arena};
    if (body->counts)
        text_add(&when, "%s & ", body->counts);
    if (body->predicate)
        text_add(&when, "%s & ", body->predicate);
    shader_line(body->shader, "faulty |= %s!(%s);", text_string(&when), condition);
}

/* ---- Accesses ---- */

const char *body_position(Body *body, const Array *array, const char *const *index) {
    const char *position = "0u";
    for (int place = 0; place < array->rank; place++) {
        int axis = memory_axis(array->rank, array->planes, place);
        position = SHADER_TEXT(body->shader, "lk_at_u32(%s, %s, %s)", position,
                               place ? body_value(body, array->extent[axis], 0) : "0", index[axis]);
    }
    return position;
}

const char *body_output_position(Body *body, const Node *output, int cell) {
    const Array *array = output->array;
    const char *index[MAX_RANK];
    for (int axis = 0, cell_axis = 0, next = 1; axis < array->rank; axis++)
        index[axis] = array->components >> axis & 1 ? argument(body, output, next++, cell)
                                                    : body->index(body, cell_axis++, cell);
    return body_position(body, array, index);
}

/* Whether the index counts up from zero or more to the extent. */
static bool sweeps(const Node *index, const Node *extent) {
    if (index->op != OP_FOR)
        return false;
    const Node *start = index->arguments[0], *step = index->arguments[2];
    return index->arguments[1] == extent && start->op == OP_CONSTANT &&
           start->constant.whole >= 0 && step->op == OP_CONSTANT && step->constant.whole > 0;
}

static Boundary boundary_of(const Node *node, int axis) {
    return sweeps(node->arguments[axis], node->array->extent[axis]) ? BOUNDARY_INSIDE
                                                                    : node->boundary[axis];
}

static const char *is_inside(Body *body, const Node *node, int axis, int cell) {
    return SHADER_TEXT(body->shader, "lk_inside_i32(%s, %s)", argument(body, node, axis, cell),
                       body_value(body, node->array->extent[axis], cell));
}

static BoundedAccess resolve(Body *body, const Node *node, int cell) {
    Shader *shader = body->shader;
    BoundedAccess access = {.node = node};
    for (int axis = 0; axis < node_index_count(node); axis++) {
        access.written[axis] = access.index[axis] = argument(body, node, axis, cell);
        Boundary boundary = boundary_of(node, axis);
        if (boundary == BOUNDARY_INSIDE || boundary == BOUNDARY_FILL)
            continue;
        const char *valid = is_inside(body, node, axis, cell);
        if (boundary != BOUNDARY_CHECK) {
            const char *extent = body_value(body, node->array->extent[axis], cell);
            valid = SHADER_TEXT(shader, "(%s > 0)", extent);
            access.index[axis] = SHADER_TEXT(shader, "lk_%s_i32(%s, %s)", boundary_name(boundary),
                                             access.written[axis], extent);
        }
        access.valid = access.valid ? SHADER_TEXT(shader, "%s & %s", access.valid, valid) : valid;
    }
    if (access.valid)
        body_require(body, access.valid);
    return access;
}

static const char *load(Body *body, const Node *node, int cell) {
    BoundedAccess access = resolve(body, node, cell);
    const char *value = wgsl_from_element(body->shader, node->type, body->load(body, &access));
    int rank = node->array->rank;
    for (int axis = rank - 1; axis >= 0; axis--)
        if (boundary_of(node, axis) == BOUNDARY_FILL)
            value = SHADER_TEXT(body->shader, "select(%s, %s, %s)",
                                argument(body, node, rank + axis, cell), value,
                                is_inside(body, node, axis, cell));
    return value;
}

/* ---- Control flow ----
 *
 * WGSL's `break` leaves one construct, so a longer way out takes a flag. `innermost` is the nest
 * that a `break` would leave.
 *
 * WGSL allows 127 levels of braces, and lavapipe ignores branches beyond the 80th without a word.
 * So a tall branch or block is predicated: its statements are written in line, and those that have
 * effects are each done only if `body->predicate` holds. */

static void write_block(Body *body, const Block *block, int cell, const Node *innermost);
static void write_node(Body *body, const Node *node, int cell, const Node *innermost);

typedef struct Exits {
    Arena *arena;
    const Node *nest;
    NodeList beyond; /* the enclosing nests that are left from inside it */
    int count;
    bool leave_it, has_loops;
} Exits;

static void note_exit(Node *node, void *context) {
    Exits *exits = context;
    exits->has_loops |= op_is(node->op, REPEATS);
    if (node->op != OP_EXIT)
        return;
    exits->count++;
    exits->leave_it |= node->target == exits->nest;
    bool known = false;
    FOR_EACH (target, exits->beyond)
        known |= *target == node->target;
    if (!known && node->target->id < exits->nest->id) /* a nest is made before its contents */
        PUSH(exits->arena, exits->beyond, node->target);
}

static Exits find_exits(Body *body, const Node *nest, const Block *block) {
    Exits exits = {body->shader->arena, .nest = nest};
    block_visit(block, note_exit, &exits);
    return exits;
}

static bool is_taller(const Block *block, int levels) {
    FOR_EACH_NODE (node, *block)
        if (op_is(node->op, NESTS) && (levels == 0 || is_taller(&node->body, levels - 1) ||
                                       is_taller(&node->otherwise, levels - 1)))
            return true;
    return false;
}

static const char *flag(Body *body, const char *name, const Node *nest, int cell) {
    return SHADER_TEXT(body->shader, "%s%d_%d", name, nest->id,
                       variation_of(body, nest) ? cell : 0);
}

/* Of an enclosing nest. If not, it is a predicated block. */
static bool is_left_by_break(const Node *target, const Node *innermost) {
    return innermost && target->id <= innermost->id;
}

static bool needs_predicate(Body *body, const Node *branch, const Block *arm,
                            const Node *innermost) {
    if (is_taller(arm, TALLEST_NEST))
        return true;
    Exits exits = find_exits(body, branch, arm);
    FOR_EACH (target, exits.beyond)
        if (!is_left_by_break(*target, innermost))
            return true;
    return false;
}

static void follow_predicated_exits(Body *body, const Exits *exits, int cell,
                                    const Node *innermost) {
    FOR_EACH (target, exits->beyond)
        if (body->predicate && !is_left_by_break(*target, innermost))
            shader_line(body->shader, "%s &= !%s;", body->predicate,
                        flag(body, "left", *target, cell));
}

static void write_under(Body *body, const char *predicate, const Block *block, int cell,
                        const Node *innermost) {
    const char *outer = body->predicate;
    body->predicate = predicate;
    write_block(body, block, cell, innermost);
    body->predicate = outer;
}

static bool can_unroll(const Node *loop, int rounds, int cells) {
    return code_size(&loop->body) * cells * rounds <= LARGEST_UNROLLED &&
           code_accesses(&loop->body) * rounds <= MOST_UNROLLED_ACCESSES;
}

static int rounds_together(const Body *body, const Node *loop, int cell) {
    int cells = cell == ALL_CELLS ? body->rows * body->columns : 1;
    return can_unroll(loop, UNROLLED_ROUNDS, cells) ? UNROLLED_ROUNDS : 1;
}

static void write_round(Body *body, const Node *loop, int cell) {
    Shader *shader = body->shader;
    int own = cell == ALL_CELLS ? 0 : cell;
    shader_line(shader, "{");
    if (loop->op == OP_FOR)
        shader_line(shader, "let %s = counter%d;", body_value(body, loop, own), loop->id);
    write_under(body, NULL, &loop->body, cell, loop);
    if (loop->op == OP_FOR)
        shader_line(shader, "counter%d += step%d;", loop->id, loop->id);
    shader_line(shader, "}");
}

/* A loop that may end early pays for its rounds as it goes. */
static void write_metered_loop(Body *body, const Node *loop, int cell, int together) {
    Shader *shader = body->shader;
    shader_line(shader, "loop {");
    shader_line(shader, "if (fuel < 0) | faulty { break; }");
    for (int round = 0; round < together; round++) {
        if (loop->op == OP_FOR) {
            shader_line(shader, "if trips%d == 0 { break; }", loop->id);
            shader_line(shader, "trips%d--;", loop->id);
        }
        shader_line(shader, "fuel--;");
        write_round(body, loop, cell);
    }
    shader_line(shader, "}");
}

/* Does the rest of a round whose early values have been worked out. */
static void finish_round(Body *body, const Node *loop) {
    Shader *shader = body->shader;
    const Ahead *ahead = body->ahead;
    shader_line(shader, "{");
    FOR_EACH_NODE (node, loop->body) {
        if (ahead->maker[node->id])
            shader_line(shader, "let v%d = carried%d;", node->id, node->id);
        else if (!ahead->is_early[node->id])
            write_node(body, node, 0, loop);
    }
    FOR_EACH_NODE (node, loop->body) {
        const Node *maker = ahead->maker[node->id];
        if (maker)
            shader_line(shader, "carried%d = %s;", node->id,
                        argument(body, maker, maker->count - 1, 0));
    }
    shader_line(shader, "}");
}

static void write_rounds_ahead(Body *body, const Node *loop) {
    Shader *shader = body->shader;
    Ahead ahead = find_ahead(shader->arena, body->kernel, loop);
    int id = loop->id, rounds = body->rounds_ahead;
    while (!can_unroll(loop, rounds, 1))
        rounds /= 2;
    const char *predicate = body->predicate;
    body->predicate = NULL;
    body->ahead = &ahead;
    shader_line(shader, "for (; trips%d >= %d; trips%d -= %d) {", id, rounds, id, rounds);
    for (body->round = 0; body->round < rounds; body->round++) {
        shader_line(shader, "let %s = counter%d;", body_value(body, loop, 0), id);
        shader_line(shader, "counter%d += step%d;", id, id);
        FOR_EACH_NODE (node, loop->body) {
            if (ahead.is_early[node->id])
                write_node(body, node, 0, loop);
            if (ahead.maker[node->id] && body->round == 0)
                shader_line(shader, "var carried%d = %s;", node->id, load(body, node, 0));
        }
    }
    for (body->round = 0; body->round < rounds; body->round++)
        finish_round(body, loop);
    shader_line(shader, "}");
    body->ahead = NULL;
    body->predicate = predicate;
}

/* Any other pays for them all at once. */
static void write_counted_loop(Body *body, const Node *loop, int cell) {
    Shader *shader = body->shader;
    int id = loop->id;
    shader_line(shader, "fuel = max(fuel, -1) - i32(min(trips%d, 0x7fffffff));", id);
    shader_line(shader, "if (fuel < 0) | faulty { trips%d = 0; }", id);
    int together = rounds_together(body, loop, cell);
    if (together > 1 && body->rounds_ahead && !body->variation) {
        write_rounds_ahead(body, loop);
        together = 1;
    }
    for (; together; together /= UNROLLED_ROUNDS) {
        shader_line(shader, "for (; trips%d >= %d; trips%d -= %d) {", id, together, id, together);
        for (int round = 0; round < together; round++)
            write_round(body, loop, cell);
        shader_line(shader, "}");
    }
}

static void declare_rounds(Body *body, const Node *loop, LoopRounds rounds) {
    shader_line(body->shader, "var counter%d = %s;", loop->id, rounds.start);
    shader_line(body->shader, "let step%d = %s;", loop->id, rounds.step);
    shader_line(body->shader, "var trips%d = %s;", loop->id, rounds.count);
}

static LoopRounds all_rounds(Body *body, const Node *loop, int cell) {
    const char *start = argument(body, loop, 0, cell), *step = argument(body, loop, 2, cell);
    return (LoopRounds){start, step,
                        SHADER_TEXT(body->shader, "lk_trips_%s(%s, %s, %s)", wgsl_type(loop->type),
                                    start, argument(body, loop, 1, cell), step)};
}

static void write_loop(Body *body, const Node *loop, int cell, const Exits *exits) {
    if (exits->has_loops)
        write_metered_loop(body, loop, cell, 1);
    else if (loop->op == OP_LOOP || exits->leave_it || exits->beyond.count)
        write_metered_loop(body, loop, cell, rounds_together(body, loop, cell));
    else
        write_counted_loop(body, loop, cell);
}

static void write_breakable(Body *body, const Node *nest, int cell, const Node *innermost) {
    Shader *shader = body->shader;
    Exits exits = find_exits(body, nest, &nest->body);
    const char *predicate = body->predicate ? body->predicate : "true";
    if (exits.leave_it)
        shader_line(shader, "var %s = false;", flag(body, "left", nest, cell));
    /* Mesa puts all that follows a `break` from a `switch` one level deeper. */
    if (nest->op == OP_BLOCK &&
        (exits.count > TALLEST_NEST || is_taller(&nest->body, TALLEST_NEST))) {
        shader_line(shader, "var %s = %s;", flag(body, "within", nest, cell), predicate);
        write_under(body, flag(body, "within", nest, cell), &nest->body, cell, innermost);
        follow_predicated_exits(body, &exits, cell, innermost);
        return;
    }
    shader_line(shader, body->predicate ? "if %s {" : "{", predicate);
    if (nest->op == OP_FOR)
        declare_rounds(body, nest, all_rounds(body, nest, cell == ALL_CELLS ? 0 : cell));
    if (op_is(nest->op, REPEATS)) {
        write_loop(body, nest, cell, &exits);
    } else {
        shader_line(shader, "switch 0 { default {");
        write_under(body, NULL, &nest->body, cell, nest);
        shader_line(shader, "} }");
    }
    shader_line(shader, "}");
    FOR_EACH (target, exits.beyond)
        if (is_left_by_break(*target, innermost))
            shader_line(shader, "if %s { break; }", flag(body, "left", *target, cell));
    follow_predicated_exits(body, &exits, cell, innermost);
}

static void write_arm(Body *body, const Node *branch, const Block *arm, const char *condition,
                      int cell, const Node *innermost) {
    Shader *shader = body->shader;
    if (!arm->first)
        return;
    if (body->predicate)
        condition = SHADER_TEXT(shader, "%s & %s", body->predicate, condition);
    if (!needs_predicate(body, branch, arm, innermost)) {
        shader_line(shader, "if %s {", condition);
        write_under(body, NULL, arm, cell, innermost);
        shader_line(shader, "}");
        return;
    }
    const char *predicate = flag(body, arm == &branch->body ? "taken" : "untaken", branch, cell);
    shader_line(shader, "var %s = %s;", predicate, condition);
    write_under(body, predicate, arm, cell, innermost);
    Exits exits = find_exits(body, branch, arm);
    follow_predicated_exits(body, &exits, cell, innermost);
}

static void write_nest(Body *body, const Node *nest, int cell, const Node *innermost) {
    if (nest->op != OP_IF) {
        write_breakable(body, nest, cell, innermost);
        return;
    }
    const char *condition = argument(body, nest, 0, cell == ALL_CELLS ? 0 : cell);
    if (body->predicate || needs_predicate(body, nest, &nest->body, innermost) ||
        needs_predicate(body, nest, &nest->otherwise, innermost)) {
        write_arm(body, nest, &nest->body, condition, cell, innermost);
        write_arm(body, nest, &nest->otherwise, SHADER_TEXT(body->shader, "!%s", condition), cell,
                  innermost);
        return;
    }
    shader_line(body->shader, "if %s {", condition);
    write_block(body, &nest->body, cell, innermost);
    if (nest->otherwise.first) {
        shader_line(body->shader, "} else {");
        write_block(body, &nest->otherwise, cell, innermost);
    }
    shader_line(body->shader, "}");
}

/* ---- Statements ---- */

static const char *compute(Body *body, const Node *node, int cell) {
    if (node->op == OP_GET)
        return body_value(body, node->target, cell);
    if (node->op == OP_LOAD)
        return load(body, node, cell);
    const Node *wide = wgsl_half_arithmetic(body->shader, node);
    if (wide)
        return wgsl_in_halves(body->shader, wide->op, argument(body, wide, 0, cell),
                              argument(body, wide, 1, cell));
    const char *operands[3] = {0};
    for (int i = 0; i < node->count; i++)
        operands[i] = argument(body, node, i, cell);
    return wgsl_expression(body->shader, node, operands);
}

static void write_statement(Body *body, const Node *node, int cell, const Node *innermost) {
    Shader *shader = body->shader;
    bool is_predicated = body->predicate && !op_is(node->op, VALUE) && node->op != OP_VARIABLE;
    if (is_predicated)
        shader_line(shader, "if %s {", body->predicate);
    switch (node->op) {
    case OP_INDEX: break;
    case OP_VARIABLE:
        shader_line(shader, "var %s = %s;", body_value(body, node, cell),
                    node->count ? argument(body, node, 0, cell)
                                : wgsl_constant(shader, node->type, (Scalar){0}));
        break;
    case OP_SET:
        shader_line(shader, "%s = %s;", body_value(body, node->target, cell),
                    argument(body, node, 0, cell));
        break;
    case OP_LOCAL: body->zero(body, node->array); break;
    case OP_OUTPUT: body->output(body, node, cell); break;
    case OP_ASSERT: body_require(body, argument(body, node, 0, cell)); break;
    case OP_STORE:
    case OP_EMIT: {
        BoundedAccess access = resolve(body, node, cell);
        body->write(body, &access, cell);
        break;
    }
    case OP_EXIT:
        if (node->target != innermost)
            shader_line(shader, "%s = true;", flag(body, "left", node->target, cell));
        if (is_left_by_break(node->target, innermost))
            shader_line(shader, "break;");
        break;
    default: {
        const char *value = compute(body, node, cell);
        shader_line(shader, "let %s = %s;", body_value(body, node, cell), value);
    }
    }
    if (is_predicated)
        shader_line(shader, "}");
}

static void write_node(Body *body, const Node *node, int cell, const Node *innermost) {
    bool nests = op_is(node->op, NESTS);
    if (nests && !variation_of(body, node)) {
        write_nest(body, node, cell, innermost);
        return;
    }
    for (int each = 0; each < body->rows * body->columns; each++)
        if (cell == ALL_CELLS ? first_alike(body, node, each) == each : each == cell)
            (nests ? write_nest : write_statement)(body, node, each, innermost);
}

static void write_block(Body *body, const Block *block, int cell, const Node *innermost) {
    FOR_EACH_NODE (node, *block)
        write_node(body, node, cell, innermost);
}

void body_write_nodes(Body *body, const Node *first, const Node *end) {
    for (const Node *node = first; node != end; node = node->next)
        write_node(body, node, ALL_CELLS, NULL);
}

void body_write_loop(Body *body, const Node *loop, LoopRounds rounds) {
    Exits exits = find_exits(body, loop, &loop->body);
    declare_rounds(body, loop, rounds);
    write_loop(body, loop, ALL_CELLS, &exits);
}

void body_write(Body *body) {
    write_block(body, &body->kernel->body, ALL_CELLS, NULL);
}

void body_write_late(Body *body, uint64_t late, int tag) {
    Shader *shader = body->shader;
    body->is_late = late ? find_late_values(shader->arena, body->kernel, late) : NULL;
    FOR_EACH_NODE (node, body->kernel->setup) {
        if (!late || !body->is_late[node->id])
            continue;
        const char *value =
            node->op == OP_ARGUMENT
                ? SHADER_TEXT(shader, "lk_unpack_%s(%s[%s])", wgsl_type(node->type),
                              shader_resource(shader, (Resource){tag, .written = false}, "deferred",
                                              "vec2<u32>"),
                              passed(body, node, true))
                : compute(body, node, 0);
        shader_line(shader, "let %s = %s;", body_value(body, node, 0), value);
    }
}
