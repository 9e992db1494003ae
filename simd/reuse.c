#include "simd/reuse.h"

#include "base/numbers.h"

enum { CHEAPEST_SHIFTED = 5 }; /* a term's cost; a shift takes an instruction and a register */

typedef struct Planner {
    Arena *arena;
    const Lanes *lanes;
    VectorGroup group;
    int lane_count;
    Reuse *reuse;
    TurnList *turns;
    unsigned *made; /* by node id: a bit for each part */
    bool shifts;
} Planner;

/* The first part in which the node has the same value. */
static NodePart own_part(const Planner *planner, const Node *node, int part) {
    int across = planner->group.across;
    return (NodePart){node, (planner->lanes->of[node->id].by_row ? part / across * across : 0) +
                                (is_uniform(planner->lanes, node) ? 0 : part % across)};
}

static bool is_made(const Planner *planner, NodePart value) {
    return planner->made[value.node->id] >> value.part & 1;
}

/* Where one of its kind lies in the same row and vector. The node is null if the group lacks it. */
static NodePart part_beside(const Planner *planner, NodePart value, const Node *other) {
    const Term *terms = planner->reuse->terms;
    int across = planner->group.across;
    int row = value.part / across + terms[value.node->id].row - terms[other->id].row;
    return row >= 0 && row < planner->group.rows
               ? (NodePart){other, row * across + value.part % across}
               : (NodePart){0};
}

/* One that is the same and has been made, or else the one furthest to the right. */
static Turn find_source(const Planner *planner, NodePart value) {
    const Term *terms = planner->reuse->terms, *own = &terms[value.node->id];
    bool may_shift = planner->shifts && own->cost >= CHEAPEST_SHIFTED &&
                     planner->lanes->of[value.node->id].varying && value.node->type != LK_BOOL;
    Turn best = {value, .carry = NO_CARRY};
    for (const Node *other = own->kind; other; other = terms[other->id].next) {
        NodePart beside = part_beside(planner, value, other);
        int shift = terms[other->id].column - own->column;
        if (beside.node && shift == 0 && is_made(planner, beside))
            return (Turn){value, beside, .carry = NO_CARRY};
        if (beside.node && may_shift && shift > best.shift && shift < planner->lane_count)
            best = (Turn){value, beside, shift, NO_CARRY};
    }
    return best;
}

static int carry_for(Planner *planner, const Turn *turn) {
    Reuse *reuse = planner->reuse;
    Carry wanted = {
        {turn->from.node, turn->from.part + planner->group.across - 1}, turn->made, turn->shift};
    FOR_EACH (carry, reuse->carries) {
        if (carry->kept.node != wanted.kept.node || carry->kept.part != wanted.kept.part)
            continue;
        *carry = wanted.shift > carry->shift ? wanted : *carry;
        return (int)(carry - reuse->carries.items);
    }
    PUSH(planner->arena, reuse->carries, wanted);
    return reuse->carries.count - 1;
}

static void make(Planner *planner, const Node *node, int part) {
    if (!node || node->invariant)
        return;
    NodePart value = own_part(planner, node, part);
    if (is_made(planner, value))
        return;
    Turn turn =
        node->op == OP_LOAD ? (Turn){value, .carry = NO_CARRY} : find_source(planner, value);
    for (int i = 0; !turn.from.node && i < node->count; i++)
        make(planner, node->arguments[i], value.part);
    if (turn.shift) {
        bool is_first = turn.from.part % planner->group.across == 0;
        make(planner, turn.from.node, turn.from.part);
        make(planner, turn.from.node, turn.from.part + (is_first ? planner->group.across - 1 : -1));
        turn.carry = is_first ? carry_for(planner, &turn) : NO_CARRY;
    }
    planner->made[node->id] |= 1U << value.part;
    PUSH(planner->arena, *planner->turns, turn);
}

typedef struct Needs {
    const Term *terms;
    bool *is_needed; /* by node id: by what is no term */
} Needs;

static void note_needs(Node *node, void *context) {
    Needs *needs = context;
    for (int i = 0; !needs->terms[node->id].kind && i < node->count; i++)
        if (node->arguments[i])
            needs->is_needed[node->arguments[i]->id] = true;
}

static void count_work(Reuse *reuse, const Lanes *lanes, const Node *node, double times) {
    if (!lanes->of[node->id].varying || node->op == OP_LOAD)
        return;
    if (uses_divider(node))
        *(node->op == OP_DIV ? &reuse->divisions : &reuse->roots) += times;
    else
        reuse->operations += times * OP_INFO[node->op].cost;
}

static void count_savings(const Planner *planner) {
    Reuse *reuse = planner->reuse;
    double each = 1.0 / (planner->group.rows * planner->group.across);
    FOR_EACH_NODE (node, planner->lanes->kernel->body)
        if (reuse->terms[node->id].kind)
            count_work(reuse, planner->lanes, node,
                       planner->lanes->of[node->id].by_row ? 1 : 1.0 / planner->group.rows);
    FOR_EACH (turn, reuse->turns) {
        if (!turn->from.node)
            count_work(reuse, planner->lanes, turn->made.node, -each);
        reuse->operations -= turn->shift ? each : 0;
    }
}

static void make_parts(Planner *planner, const Node *node, unsigned parts) {
    for (int part = 0; part < planner->group.rows * planner->group.across; part++)
        if (parts >> part & 1)
            make(planner, node, part);
}

static void start_turns(Planner *planner, TurnList *turns) {
    planner->turns = turns;
    planner->made = NEW_ARRAY(planner->arena, unsigned, planner->lanes->kernel->node_count);
}

static void make_quotients(Planner *planner, TurnList turns, int stage) {
    FOR_EACH (turn, turns)
        if (uses_divider(turn->made.node) &&
            planner->reuse->terms[turn->made.node->id].stage == stage)
            make(planner, turn->made.node, turn->made.part);
}

typedef LIST(TurnList) Portions;

/* A core stalls once a few dozen instructions wait for the divider. So the portions go through a
 * pipeline: each stage of one's divisions starts beside the next stage of the portion before. */
static void make_in_stages(Planner *planner, Portions portions, int stages) {
    for (int newest = 0; newest < portions.count + stages; newest++) {
        for (int stage = 1; stage <= stages + 1; stage++) {
            int at = newest + 1 - stage;
            if (at < 0 || at >= portions.count)
                continue;
            TurnList turns = portions.items[at];
            if (stage <= stages)
                make_quotients(planner, turns, stage);
            else
                make(planner, turns.items[turns.count - 1].made.node,
                     turns.items[turns.count - 1].made.part);
        }
    }
}

/* Finds what is needed, as a portion for each value that the rest of the body takes. */
static Portions find_portions(Planner *planner) {
    const Function *kernel = planner->lanes->kernel;
    Needs needs = {planner->reuse->terms, NEW_ARRAY(planner->arena, bool, kernel->node_count)};
    block_visit(&kernel->body, note_needs, &needs);
    Portions portions = {0};
    TurnList *turns = NEW(planner->arena, TurnList);
    start_turns(planner, turns);
    FOR_EACH_NODE (node, kernel->body) {
        bool is_taken = needs.terms[node->id].kind && needs.is_needed[node->id];
        for (int part = 0; is_taken && part < planner->group.rows * planner->group.across; part++) {
            *turns = (TurnList){0};
            make(planner, node, part);
            if (turns->count)
                PUSH(planner->arena, portions, *turns);
        }
    }
    return portions;
}

/* Without divisions, the parts go side by side in the order of the nodes. Reads that nothing needs
 * come last, for the sake of their prefetches. */
const Reuse *plan_reuse(Arena *arena, const Lanes *lanes, const Term *terms, VectorGroup group,
                        int lane_count) {
    const Function *kernel = lanes->kernel;
    Reuse *reuse = NEW(arena, Reuse);
    reuse->terms = terms;
    Planner planner = {arena, lanes, group, lane_count, reuse, .shifts = true};
    Portions portions = find_portions(&planner);
    const unsigned *needed = planner.made;
    int stages = 0;
    FOR_EACH_NODE (node, kernel->body)
        stages = (int)most(stages, terms[node->id].stage);
    start_turns(&planner, &reuse->turns);
    reuse->carries.count = 0;
    if (stages)
        make_in_stages(&planner, portions, stages);
    else
        FOR_EACH_NODE (node, kernel->body)
            make_parts(&planner, node, needed[node->id]);
    FOR_EACH_NODE (node, kernel->body)
        make_parts(&planner, node, node->op == OP_LOAD && terms[node->id].kind ? ~0U : 0);
    count_savings(&planner);
    start_turns(&planner, &reuse->opening);
    planner.shifts = false;
    FOR_EACH (carry, reuse->carries)
        make(&planner, carry->first.node, carry->first.part);
    return reuse;
}
