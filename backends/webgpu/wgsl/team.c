#include "backends/webgpu/wgsl/team.h"

#include "backends/webgpu/wgsl/expression.h"
#include "ir/range.h"

enum { MOST_OWN_ROUNDS = 32 }; /* of a member, before its cell is put off */

/* ---- Loops that can be shared ---- */

typedef struct Finder {
    const Function *kernel;
    Team team;
    bool *is_inside;      /* by node id */
    signed char *carries; /* by node id: 1 more than the variable that it is an update of, or 0 */
    bool is_refused;
} Finder;

static int variable_number(const Team *team, const Node *variable) {
    int number = 0;
    while (number < team->count && team->variables[number] != variable)
        number++;
    return number;
}

static void note_variable(Node *node, void *context) {
    Finder *finder = context;
    Team *team = &finder->team;
    finder->is_inside[node->id] = true;
    if (node->op != OP_SET || finder->is_inside[node->target->id] ||
        variable_number(team, node->target) < team->count)
        return;
    finder->is_refused |= team->count == MOST_REDUCED || node->target->type == LK_F16;
    if (!finder->is_refused)
        team->variables[team->count++] = node->target;
}

/* How the node combines the argument with others, or OP_COUNT if it does anything else with it. */
static Op combining(const Node *node, int argument) {
    switch (node->op) {
    case OP_SUB: return argument == 0 ? OP_ADD : OP_COUNT;
    case OP_FMA: return argument == 2 ? OP_ADD : OP_COUNT;
    case OP_ADD:
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_OR: return node->op;
    default: return OP_COUNT;
    }
}

static int carried_by(const Finder *finder, const Node *node, int argument) {
    return node->arguments[argument] ? finder->carries[node->arguments[argument]->id] : 0;
}

/* A variable may only be read, combined with values that owe nothing to any of them, and set. */
static void follow_updates(Node *node, void *context) {
    Finder *finder = context;
    Team *team = &finder->team;
    signed char *carries = &finder->carries[node->id];
    bool names_variable = node->op == OP_GET || node->op == OP_SET;
    int number = names_variable ? variable_number(team, node->target) : team->count;
    int named = number < team->count ? number + 1 : 0;
    if (names_variable) {
        *carries = (signed char)named;
        finder->is_refused |= node->op == OP_SET && carried_by(finder, node, 0) != named;
        return;
    }
    if (node->op == OP_SELECT) {
        *carries = (signed char)carried_by(finder, node, 1);
        finder->is_refused |=
            carried_by(finder, node, 0) || carried_by(finder, node, 2) != *carries;
        return;
    }
    for (int i = 0; i < node->count; i++) {
        int carried = carried_by(finder, node, i);
        if (!carried)
            continue;
        Op op = combining(node, i), *known = &team->ops[carried - 1];
        finder->is_refused |= *carries || op == OP_COUNT || (*known && *known != op);
        *carries = (signed char)carried;
        *known = op;
    }
}

static int64_t factor_of(const Affine *form, const Node *value) {
    for (int i = 0; i < form->count; i++)
        if (form->terms[i].value == value)
            return form->terms[i].factor;
    return 0;
}

static void note_access(Node *node, void *context) {
    Finder *finder = context;
    Team *team = &finder->team;
    finder->is_refused |= node->op == OP_OUTPUT ||
                          (node->op == OP_EXIT && !finder->is_inside[node->target->id]) ||
                          (node->op == OP_EMIT && node->array->collect >= COLLECT_SET);
    if (node->op != OP_LOAD || node->array->kind != ARRAY_PARAMETER || !node->array->rank)
        return;
    Affine column = affine_of(node->arguments[node->array->rank - 1]);
    if (factor_of(&column, team->loop) == 1)
        team->walked = node->array;
    team->reads_across |= affine_take_index(&column, finder->kernel->rank - 1) == 1;
}

static void refuse_effect(Node *node, void *context) {
    Finder *finder = context;
    finder->is_refused |= op_is(node->op, REPEATS) || node->op == OP_EMIT || node->op == OP_OUTPUT;
}

Team find_team(Arena *arena, const Function *kernel) {
    Finder finder = {kernel, .is_inside = NEW_ARRAY(arena, bool, kernel->node_count),
                     NEW_ARRAY(arena, signed char, kernel->node_count),
                     .is_refused = count_operations(kernel, OP_LOCAL) || kernel_sweeps(kernel)};
    Node *loop = kernel->body.first;
    for (; loop && loop->op != OP_FOR; loop = loop->next) {
        refuse_effect(loop, &finder);
        block_visit(&loop->body, refuse_effect, &finder);
        block_visit(&loop->otherwise, refuse_effect, &finder);
    }
    if (!loop || loop->type != LK_I32)
        return (Team){0};
    finder.team.loop = loop;
    for (int i = 0; i < loop->count; i++)
        finder.team.is_ragged |=
            !loop->arguments[i]->invariant && loop->arguments[i]->op != OP_CONSTANT;
    block_visit(&loop->body, note_variable, &finder);
    block_visit(&loop->body, follow_updates, &finder);
    block_visit(&loop->body, note_access, &finder);
    for (int i = 0; i < finder.team.count; i++)
        finder.is_refused |= !finder.team.ops[i];
    return finder.is_refused ? (Team){0} : finder.team;
}

/* ---- Shaders ----
 *
 * A team has 2^`team_bits` members, which lie 2^`gap_bits` apart. `seat` numbers its cell in the
 * workgroup. */

static Team team_of(Body *body) {
    return find_team(body->shader->arena, body->kernel);
}

void team_begin(Body *body, Teams teams) {
    Shader *shader = body->shader;
    bool is_apart = teams == TEAMS_APART;
    shader_line(shader, "let seat_bits = %du - launch.width_bits;", TEAM_BITS);
    shader_line(shader, "var team_bits = launch.width_bits;");
    shader_line(shader, "var gap_bits = %s;", is_apart ? "seat_bits" : "0u");
    shader_line(shader, "var seat = %s;",
                is_apart ? "lane & ((1u << seat_bits) - 1u)" : "lane >> team_bits");
    bool is_ragged = team_of(body).is_ragged;
    if (is_ragged) { /* wgpu-native does not zero workgroup memory */
        shader_line(shader, "if lane < %du { atomicStore(&%s[lane], 0u); }", GROUP_SIZE / 32,
                    shader_shared(shader, "put_off", "atomic<u32>", 4, GROUP_SIZE / 32));
        shader_line(shader, "workgroupBarrier();");
    }
    shader_line(shader, is_ragged ? "loop {" : "{");
    shader_line(shader, "let member = (lane >> gap_bits) & ((1u << team_bits) - 1u);");
    shader_line(shader, "let number = (group << seat_bits) + seat;");
}

static void combine(Body *body, const Node *variable, Op op) {
    Shader *shader = body->shader;
    Type type = variable->type;
    const char *own = body_value(body, variable, 0), *element = wgsl_element_type(type);
    const char *shares = shader_shared(shader, SHADER_TEXT(shader, "shares_%s", element), element,
                                       wgsl_element_size(type), GROUP_SIZE);
    const char *other = SHADER_TEXT(shader, "%s[lane + (others << gap_bits)]", shares);
    shader_line(shader, "workgroupBarrier();");
    shader_line(shader, "for (var others = (1u << team_bits) >> 1u; others > 0u; others >>= 1u) {");
    shader_line(shader, "if member >= others && member < 2u * others { %s[lane] = %s; }", shares,
                wgsl_to_element(shader, type, own));
    shader_line(shader, "workgroupBarrier();");
    shader_line(shader, "if member < others { %s = %s; }", own,
                wgsl_operation(shader, op, type,
                               (const char *[3]){own, wgsl_from_element(shader, type, other)}));
    shader_line(shader, "}");
}

/* Declares `rounds`, which is none for a cell that is put off. */
static void count_rounds(Body *body, const Team *team) {
    Shader *shader = body->shader;
    Node *const *bounds = team->loop->arguments;
    shader_line(shader, "let all_rounds = lk_trips_i32(%s, %s, %s);",
                body_value(body, bounds[0], 0), body_value(body, bounds[1], 0),
                body_value(body, bounds[2], 0));
    shader_line(
        shader,
        "let is_put_off = %s & has_y0 & (team_bits < %du) & (all_rounds > (%du << team_bits));",
        team->is_ragged ? "true" : "false", TEAM_BITS, MOST_OWN_ROUNDS);
    shader_line(shader, "let is_taken = has_y0 & !is_put_off;");
    shader_line(shader, "let rounds = select(0u, ((all_rounds - member - 1u) >> team_bits) + 1u, "
                        "is_taken & (member < all_rounds));");
    if (team->is_ragged)
        shader_line(shader, "if is_put_off & (member == 0u) { atomicOr(&put_off[seat / 32u], 1u << "
                            "(seat %% 32u)); }");
}

void team_write_cell(Body *body) {
    Shader *shader = body->shader;
    Team team = team_of(body);
    body_write_nodes(body, body->kernel->body.first, team.loop);
    count_rounds(body, &team);
    for (int i = 0; i < team.count; i++)
        if (team.ops[i] == OP_ADD)
            shader_line(shader, "if member > 0u { %s = 0; }",
                        body_value(body, team.variables[i], 0));
    const char *step = body_value(body, team.loop->arguments[2], 0);
    body_write_loop(body, team.loop,
                    (LoopRounds){SHADER_TEXT(shader, "%s + i32(member) * %s",
                                             body_value(body, team.loop->arguments[0], 0), step),
                                 SHADER_TEXT(shader, "(%s * i32(1u << team_bits))", step),
                                 "rounds"});
    for (int i = 0; i < team.count; i++)
        combine(body, team.variables[i], team.ops[i]);
    shader_line(shader, "if is_taken & (member == 0u) {");
    body_write_nodes(body, team.loop->next, NULL);
    shader_line(shader, "}");
}

/* Cells that were put off are taken in their order, so that a total is the same in every run. */
static void take_next_cell(Shader *shader) {
    shader_shared(shader, "next_seat", "u32", 4, 1);
    shader_line(shader, "workgroupBarrier();");
    shader_line(shader, "if lane == 0u {");
    shader_line(shader, "var next = %du;", GROUP_SIZE);
    for (int word = GROUP_SIZE / 32 - 1; word >= 0; word--)
        shader_line(shader,
                    "{ let seats = atomicLoad(&put_off[%d]); if seats != 0u { next = %du + "
                    "firstTrailingBit(seats); } }",
                    word, 32 * word);
    shader_line(shader, "atomicAnd(&put_off[next / 32u %% %du], ~(1u << (next %% 32u)));",
                GROUP_SIZE / 32);
    shader_line(shader, "next_seat[0] = next;");
    shader_line(shader, "}");
    shader_line(shader, "let next = workgroupUniformLoad(&next_seat[0]);");
    shader_line(shader, "if next == %du { break; }", GROUP_SIZE);
    shader_line(shader, "seat = next;");
    shader_line(shader, "team_bits = %du;", TEAM_BITS);
    shader_line(shader, "gap_bits = 0u;");
}

void team_end(Body *body) {
    if (team_of(body).is_ragged)
        take_next_cell(body->shader);
    shader_line(body->shader, "}");
}
