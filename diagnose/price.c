#include "diagnose/price.h"

#include <math.h>

#include "base/numbers.h"

static const double CYCLES_PER_SECOND = 3e9;

/* In cycles. */
static const double PASS = 2000, VECTOR_OPERATION = 0.5, SCALAR_OPERATION = 0.25;
static const double ROUND = 1, DIVERGENCE = 3, GATHERED_LANE = 1.5, SCATTERED_LANE = 2.5;
static const double LISTED_VECTOR = 14, RUNNING_SUM = 2;
static const double BYTE[LEVEL_COUNT] = {0.03, 0.15, 0.3};

Level level_for(const Hardware *hardware, double bytes) {
    double each = bytes / hardware->threads;
    return each <= (double)hardware->cache[1]       ? LEVEL_2
           : each <= (double)hardware->cache[2] / 2 ? LEVEL_3
                                                    : LEVEL_MEMORY;
}

typedef struct Pricing {
    const CountedCall *call;
    const Lanes *lanes;
    double filled; /* lanes of an average vector that have a cell */
    double parts;  /* vectors that share their scalar code */
} Pricing;

static double access_cycles(const Pricing *state, const Node *node) {
    if (node->op == OP_EMIT)
        return node->array->collect == COLLECT_LIST ? LISTED_VECTOR
               : node->array->rank                  ? SCATTERED_LANE * state->filled
                                                    : 2 * VECTOR_OPERATION;
    Access access = classify_access(state->lanes, node);
    bool is_near = access.step && access.step >= -4 && access.step <= 4;
    return access.kind == ACCESS_UNIFORM      ? 2 * SCALAR_OPERATION / state->parts
           : access.kind == ACCESS_CONTIGUOUS ? VECTOR_OPERATION
           : is_near                          ? 4 * VECTOR_OPERATION
                                              : GATHERED_LANE * state->call->layout->lanes;
}

static double node_cycles(const Pricing *state, const Node *node) {
    if (op_is(node->op, ACCESSES))
        return access_cycles(state, node);
    if (op_is(node->op, NESTS))
        return state->lanes->flow[node->id].parks ? DIVERGENCE : 0;
    if (node->op == OP_SELECT) /* it becomes the mask of the instruction before */
        return 0;
    bool is_vector = state->lanes->of[node->id].varying || node->op == OP_OUTPUT;
    return OP_INFO[node->op].cost *
           (is_vector ? VECTOR_OPERATION : SCALAR_OPERATION / state->parts);
}

/* `most_vectors` is how often a vector can get to the block, which it does if any lane does. */
static double block_cycles(const Pricing *state, const Block *block, double most_vectors) {
    const CountedCall *call = state->call;
    double cycles = 0;
    FOR_EACH_NODE (node, *block) {
        double count = call->counts[call->analysis->segment[node->id]];
        double vectors = most_vectors > 0 ? fmin(count, most_vectors) : count / state->filled;
        bool splits = node->op == OP_IF && state->lanes->flow[node->id].parks;
        cycles += vectors * node_cycles(state, node);
        if (node == block->first && most_vectors < 0)
            cycles += vectors * ROUND / state->parts;
        double inner = op_is(node->op, REPEATS) ? -1 : splits || most_vectors > 0 ? vectors : 0;
        cycles += block_cycles(state, &node->body, inner);
        cycles += block_cycles(state, &node->otherwise, inner);
    }
    return cycles;
}

/* Arithmetic and memory overlap, but not wholly. */
static double pass_seconds(const Hardware *hardware, double cycles, double bytes, int threads) {
    return (PASS + hypot(cycles, bytes * BYTE[level_for(hardware, bytes)]) / threads) /
           CYCLES_PER_SECOND;
}

double price_kernel(const Hardware *hardware, const CountedCall *call) {
    const Layout *layout = call->layout;
    int64_t width = most(call->binding->domain.high[call->binding->kernel->rank - 1], 1);
    int parts = layout->group.rows * layout->group.across;
    bool has_groups = width >= (int64_t)layout->lanes * layout->group.across &&
                      call->binding->cells >= (int64_t)call->threads * parts * layout->lanes;
    Pricing state = {call, &layout->general,
                     (double)width / (double)ceiling_divide(width, layout->lanes),
                     has_groups ? parts : 1};
    double cycles = block_cycles(&state, &call->binding->kernel->body, 0);
    return pass_seconds(hardware, cycles, call->bytes, call->threads);
}

double price_built_in(const Hardware *hardware, double sums, double bytes) {
    return pass_seconds(hardware, sums * RUNNING_SUM, bytes, hardware->threads);
}
