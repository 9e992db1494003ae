#include "simd/single.h"

#include "ir/emits.h"
#include "ir/sink.h"
#include "ir/work.h"

/* In cycles for one cell. They do not depend on the width, so that a kernel's form does not. */
static const double SCALAR_OPERATION = 0.3, SCALAR_ACCESS = 0.7;
static const double VECTOR_OPERATION = 0.06, GATHERED_LANE = 1.3, SORTED_EMIT = 15;
static const double RAGGED_SLOWDOWN = 2.5; /* lanes that wait, for each that works, and one */
static const double PARTLY_FULL = 1.5;     /* likewise, along a loop */
enum { FEW_CELLS = 4, USUAL_LANES = 8 };

typedef struct Race {
    const Lanes *lanes;
    const LoopLanes *loops;
    double scalar, vector;
    bool has_cause, has_locals;
} Race;

static bool is_ragged(const Lanes *lanes, const Node *loop) {
    bool ragged = false;
    for (int i = 0; i < loop->count; i++) {
        Lane bound = lanes->of[loop->arguments[i]->id];
        ragged |= bound.varying && bound.from_memory;
    }
    return ragged;
}

static bool needs_sorting(const Function *kernel, const Node *node) {
    const Array *array = node->array;
    return node->op == OP_EMIT && node_index_count(node) && collector_is_ordered(array) &&
           !sums_in_blocks(array) && count_emit_sites(kernel, array) > MOST_HELD_EMITS &&
           !(array->collect == COLLECT_SET && emits_may_be_apart(kernel, array));
}

/* `waste` is the lanes that a vector has, for each that works. */
static void race_block(Race *race, const Block *block, double rounds, double waste) {
    const Lanes *lanes = race->lanes;
    FOR_EACH_NODE (node, *block) {
        bool accesses = op_is(node->op, ACCESSES), repeats = op_is(node->op, REPEATS);
        bool gathers = accesses && classify_access(lanes, node).kind >= ACCESS_STRIDED;
        bool is_sorted = needs_sorting(lanes->kernel, node);
        double cost = OP_INFO[node->op].cost;
        bool is_ahead = skips_its_turn(race->loops, node);
        bool is_picked = is_ahead && accesses &&
                         classify_access(&race->loops->lanes, node).kind >= ACCESS_STRIDED;
        race->scalar += rounds * (is_picked  ? GATHERED_LANE
                                  : is_ahead ? cost * VECTOR_OPERATION * PARTLY_FULL
                                  : accesses ? SCALAR_ACCESS
                                             : cost * SCALAR_OPERATION);
        race->vector += rounds * (is_sorted * SORTED_EMIT +
                                  waste * (gathers ? GATHERED_LANE : cost * VECTOR_OPERATION));
        race->has_cause |= is_sorted || ((gathers || is_ahead) && waste > 1 && rounds > 1);
        race->has_locals |= node->op == OP_LOCAL;
        race_block(race, &node->body, repeats ? rounds * likely_trips(node, NULL) : rounds,
                   repeats && is_ragged(lanes, node) ? waste * RAGGED_SLOWDOWN : waste);
        race_block(race, &node->otherwise, rounds, waste);
    }
}

/* A local array is laid out by lanes. */
bool suits_single_lane(const Lanes *lanes, const LoopLanes *loops) {
    const Node *row = lanes->kernel->domain[lanes->kernel->rank - 1];
    int64_t cells = row->op == OP_CONSTANT ? row->constant.whole : USUAL_LANES;
    Race race = {lanes, .loops = loops};
    race_block(&race, &lanes->kernel->body, 1,
               cells > FEW_CELLS ? 1
               : cells > 2       ? USUAL_LANES / 2
                                 : USUAL_LANES);
    return race.has_cause && !race.has_locals && !kernel_sweeps(lanes->kernel) &&
           race.scalar < race.vector;
}
