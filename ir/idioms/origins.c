#include "ir/idioms/origins.h"

#include <math.h>

#include "base/numbers.h"

enum { MOST_VISITS = 128 }; /* for one answer, since a graph can be a huge tree */

/* ---- Structure ---- */

static void place_block(Arena *arena, Origins *origins, const Block *block, Origin common) {
    FOR_EACH_NODE (node, *block) {
        Origin *origin = &origins->of[node->id];
        *origin = common;
        origin->position = origins->nodes.count;
        PUSH(arena, origins->nodes, node);
        if (node->op == OP_VARIABLE || node->op == OP_SET)
            PUSH(arena, origins->of[(node->op == OP_SET ? node->target : node)->id].assignments,
                 node);
        for (Node *left = node; node->op == OP_EXIT && left != node->target;) {
            left = origins->of[left->id].parent;
            PUSH(arena, origins->of[left->id].exits, node);
        }
        if (op_is(node->op, NESTS)) {
            Origin inner = {node, .loop = op_is(node->op, REPEATS) ? node : common.loop,
                            .depth = common.depth + op_is(node->op, REPEATS)};
            place_block(arena, origins, &node->body, inner);
            inner.in_otherwise = true;
            place_block(arena, origins, &node->otherwise, inner);
        }
        origin->last = origins->nodes.count - 1;
    }
}

Node *loop_round(const Origins *origins, const Node *node) {
    return origin_of(origins, node)->loop;
}

static int level_of_get(const Origins *origins, const Node *get) {
    for (const Node *loop = loop_round(origins, get); loop; loop = loop_round(origins, loop))
        FOR_EACH (assignment, origin_of(origins, get->target)->assignments)
            if (is_inside(origins, *assignment, loop))
                return origin_of(origins, loop)->depth + 1;
    return 0;
}

static int level_of(const Origins *origins, const Node *node) {
    if (node->op == OP_GET)
        return level_of_get(origins, node);
    if (node->op == OP_FOR || (node->op == OP_LOAD && node->array->kind == ARRAY_LOCAL))
        return origin_of(origins, node)->depth + (node->op == OP_FOR);
    int level = 0;
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i])
            level = (int)most(level, origin_of(origins, node->arguments[i])->level);
    return level;
}

/* Whether the node is on one side of a branch whose other side leaves the loop round it. */
static bool is_past_a_break(const Origins *origins, const Node *node) {
    const Origin *origin = origin_of(origins, node);
    const Node *branch = origin->parent, *loop = loop_round(origins, node);
    if (!loop || branch->op != OP_IF)
        return false;
    const Node *last = (origin->in_otherwise ? branch->body : branch->otherwise).last;
    return last && last->op == OP_EXIT && !is_inside(origins, last->target, loop);
}

/* ---- Loops that count ---- */

static bool runs_every_round(const Origins *origins, const Node *node, const Node *loop) {
    while (is_past_a_break(origins, node))
        node = origin_of(origins, node)->parent;
    return origin_of(origins, node)->parent == loop;
}

/* The assignment that a variable is sure to hold when the loop starts, or null. */
static const Node *assignment_before(const Origins *origins, const Node *variable,
                                     const Node *loop) {
    const Node *latest = NULL;
    FOR_EACH (assignment, origin_of(origins, variable)->assignments)
        if (origin_of(origins, *assignment)->position < origin_of(origins, loop)->position)
            latest = *assignment;
    if (!latest || origin_of(origins, latest)->depth != origin_of(origins, loop)->depth)
        return NULL;
    const Origin *home = origin_of(origins, latest);
    for (const Node *at = loop; at; at = origin_of(origins, at)->parent)
        if (origin_of(origins, at)->parent == home->parent)
            return origin_of(origins, at)->in_otherwise == home->in_otherwise ? latest : NULL;
    return NULL;
}

/* Fills in the variable, start and step, if each round adds the same to `counter`. */
static bool find_step(const Origins *origins, const Node *loop, Node *counter, Counting *counting) {
    const Node *set = NULL;
    FOR_EACH (assignment, origin_of(origins, counter->target)->assignments) {
        if (!is_inside(origins, *assignment, loop))
            continue;
        if (set)
            return false;
        set = *assignment;
    }
    const Node *first = assignment_before(origins, counter->target, loop);
    if (!set || !first || !first->count || !runs_every_round(origins, set, loop) ||
        set->arguments[0]->op != OP_ADD)
        return false;
    Node *const *sum = set->arguments[0]->arguments;
    counting->counter = counter;
    counting->variable = counter->target;
    counting->start = first->arguments[0];
    counting->step = sum[sum[0] == counter];
    return (sum[0] == counter || sum[1] == counter) && !changes_in(origins, counting->step, loop);
}

static bool find_bound(const Origins *origins, const Node *loop, Node *test, bool stays, int side,
                       Counting *counting) {
    Node *counter = test->arguments[side];
    *counting = (Counting){.end = test->arguments[!side], .test = test, .stays = stays};
    if (counter->op == OP_ADD && counter->arguments[1]->op == OP_CONSTANT) {
        counting->past = -(int)counter->arguments[1]->constant.whole;
        counter = counter->arguments[0];
    }
    if (counter->op != OP_GET || !type_is_integer(counter->type) ||
        changes_in(origins, counting->end, loop) || !find_step(origins, loop, counter, counting))
        return false;
    bool rises = counting->step->op != OP_CONSTANT || counting->step->constant.whole > 0;
    if (test->op == OP_EQ || test->op == OP_NE)
        return stays == (test->op == OP_NE) && node_is_whole(counting->step, rises ? 1 : -1);
    if ((test->op == OP_LE) == stays)
        counting->past += rises ? 1 : -1;
    return rises == ((side == 0) == stays);
}

/* Looks for the bound among the things that must hold for `condition` to be `stays`. */
static bool find_test(const Origins *origins, const Node *loop, Node *condition, bool stays,
                      Counting *counting, int *visits) {
    if (++*visits > MOST_VISITS)
        return false;
    if (condition->op == OP_NOT)
        return find_test(origins, loop, condition->arguments[0], !stays, counting, visits);
    for (int side = 0; side < 2; side++)
        if (condition->op == (stays ? OP_AND : OP_OR)
                ? find_test(origins, loop, condition->arguments[side], stays, counting, visits)
                : op_is(condition->op, COMPARES) &&
                      find_bound(origins, loop, condition, stays, side, counting))
            return true;
    return false;
}

static void find_counting(Arena *arena, Origins *origins, Node *loop) {
    Counting counting = {0};
    bool counts = loop->op == OP_FOR;
    if (counts)
        counting =
            (Counting){loop, loop->arguments[0], loop->arguments[1], .step = loop->arguments[2]};
    FOR_EACH (exit, origin_of(origins, loop)->exits) {
        const Origin *origin = origin_of(origins, *exit);
        int visits = 0;
        counts = counts ||
                 (origin->parent->op == OP_IF && runs_every_round(origins, origin->parent, loop) &&
                  find_test(origins, loop, origin->parent->arguments[0], origin->in_otherwise,
                            &counting, &visits));
    }
    if (counts)
        origins->of[loop->id].counting = origins->of[counting.counter->id].counting =
            arena_copy(arena, &counting, sizeof counting);
}

bool is_counter(const Origins *origins, const Node *variable) {
    FOR_EACH (assignment, origin_of(origins, variable)->assignments) {
        const Node *loop = loop_round(origins, *assignment);
        const Counting *counting = loop ? origin_of(origins, loop)->counting : NULL;
        if (counting && counting->variable == variable)
            return true;
    }
    return false;
}

/* ---- Sources ---- */

static Sources sources_of_arguments(const Origins *origins, const Node *node) {
    Sources sources = 0;
    for (int i = 0; i < node->count; i++)
        if (node->arguments[i])
            sources |= sources_of(origins, node->arguments[i]);
    return sources;
}

/* What decides whether `reader` sees an assignment. How long a loop goes on does not matter to the
 * rounds themselves, unless the variable carries that into the loop's next start. */
static Sources sources_of_control(const Origins *origins, const Node *assignment,
                                  const Node *variable, const Node *reader) {
    Sources sources = 0;
    for (const Node *at = assignment, *nest = NULL;
         (nest = origin_of(origins, at)->parent) &&
         !(variable && is_inside(origins, variable, nest));
         at = nest) {
        bool within = variable && op_is(nest->op, REPEATS) && is_inside(origins, reader, nest) &&
                      origin_of(origins, variable)->depth == origin_of(origins, nest)->depth;
        if (!within && !is_past_a_break(origins, at))
            sources |= sources_of_arguments(origins, nest) | origin_of(origins, nest)->leaving;
    }
    return sources;
}

/* Whether both lie in one loop that starts after the variable is declared. */
static bool share_a_loop(const Origins *origins, const Node *assignment, const Node *get) {
    int outside = origin_of(origins, get->target)->depth;
    const Node *loop = loop_round(origins, assignment);
    while (loop && origin_of(origins, loop)->depth > outside)
        loop = loop_round(origins, loop);
    return loop && origin_of(origins, loop)->depth == outside && is_inside(origins, get, loop);
}

static Sources sources_of_value(const Origins *origins, const Node *node, const Sources *locals) {
    const Counting *counting = origin_of(origins, node)->counting;
    if (counting && counting->counter == node)
        return sources_of(origins, counting->start) | sources_of(origins, counting->step);
    Sources sources = sources_of_arguments(origins, node);
    if (node->op == OP_INDEX)
        return from_axis(node->number);
    if (node->op == OP_LOAD && node->array->kind == ARRAY_LOCAL)
        return sources | locals[node->array->id];
    if (node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER)
        return sources | from_array(node->array) | (sources & FROM_AXES ? FROM_CELL_DATA : 0);
    if (node->op == OP_GET)
        FOR_EACH (assignment, origin_of(origins, node->target)->assignments)
            sources |=
                sources_of_arguments(origins, *assignment) |
                origin_of(origins, *assignment)->control[share_a_loop(origins, *assignment, node)];
    return sources;
}

static Sources sources_of_exit(const Origins *origins, const Node *exit) {
    Sources sources = 0;
    for (const Node *at = exit; at != exit->target;) {
        at = origin_of(origins, at)->parent;
        sources |= at == exit->target ? 0 : sources_of_arguments(origins, at);
    }
    return sources;
}

static bool widen(Sources *sources, Sources more) {
    bool grows = more & ~*sources;
    *sources |= more;
    return grows;
}

static bool spread_sources(Origins *origins, Sources *locals) {
    bool grew = false;
    FOR_EACH (each, origins->nodes) {
        const Node *node = *each;
        Origin *origin = &origins->of[node->id];
        grew |= widen(&origin->sources, sources_of_value(origins, node, locals));
        FOR_EACH (exit, origin->exits)
            grew |= widen(&origin->leaving, sources_of_exit(origins, *exit));
        if (node->op == OP_SET) {
            grew |= widen(&origin->control[false],
                          sources_of_control(origins, node, node->target, node->target));
            grew |= widen(&origin->control[true],
                          sources_of_control(origins, node, node->target, node));
        }
        if (node->op == OP_STORE)
            grew |= widen(&locals[node->array->id],
                          origin->sources | sources_of_control(origins, node, NULL, node));
    }
    return grew;
}

Origins find_origins(Arena *arena, const Function *kernel) {
    Origins origins = {kernel, .of = NEW_ARRAY(arena, Origin, kernel->node_count)};
    place_block(arena, &origins, &kernel->body, (Origin){0});
    FOR_EACH (node, origins.nodes)
        origins.of[(*node)->id].level = level_of(&origins, *node);
    FOR_EACH (node, origins.nodes)
        if (op_is((*node)->op, REPEATS))
            find_counting(arena, &origins, *node);
    Sources *locals = NEW_ARRAY(arena, Sources, kernel->arrays.count);
    while (spread_sources(&origins, locals)) {
    }
    return origins;
}

/* ---- Slopes ---- */

typedef struct Sloping {
    const Origins *origins;
    const Node *by;
    int axis, visits;
} Sloping;

static double scaled(double slope, const Node *factor) {
    return slope == 0                  ? 0
           : factor->op == OP_CONSTANT ? slope * (double)factor->constant.whole
                                       : fabs(slope) * INFINITY;
}

static double slope(Sloping *state, const Node *value) {
    const Origin *origin = origin_of(state->origins, value);
    if (value == state->by)
        return 1;
    if (state->by ? origin->level < origin_of(state->origins, state->by)->level
                  : !(origin->sources & from_axis(state->axis)))
        return 0;
    if (value->op == OP_INDEX)
        return 1;
    if (++state->visits > MOST_VISITS || type_is_float(value->type))
        return NAN;
    if (origin->counting)
        return slope(state, origin->counting->step) == 0 ? slope(state, origin->counting->start)
                                                         : NAN;
    if (!op_is(value->op, PURE))
        return NAN;
    double a = slope(state, value->arguments[0]);
    double b = value->count > 1 ? slope(state, value->arguments[1]) : 0;
    switch (value->op) {
    case OP_CAST: return a;
    case OP_NEG: return -a;
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MIN:
    case OP_MAX: return a == 0 ? b : b == 0 || a == b ? a : NAN;
    case OP_MUL:
        return b == 0   ? scaled(a, value->arguments[1])
               : a == 0 ? scaled(b, value->arguments[0])
                        : NAN;
    case OP_SHL:
        return b != 0 ? NAN
               : value->arguments[1]->op == OP_CONSTANT
                   ? ldexp(a, (int)(value->arguments[1]->constant.whole & 31))
                   : scaled(a, value->arguments[1]);
    default: return a == 0 && b == 0 && value->count < 3 ? 0 : NAN;
    }
}

double slope_of(const Origins *origins, const Node *value, const Node *by, int axis) {
    return slope(&(Sloping){origins, by, axis, 0}, value);
}
