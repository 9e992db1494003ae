#include "diagnose/price.h"

#include <math.h>

typedef struct Pricing {
    const CountedCall *call;
    const Lanes *lanes;
    double filled; /* lanes of an average vector that have a cell */
    double parts;  /* vectors that share their scalar code */
} Pricing;

static double access_cycles(const Pricing *state, const Node *node) {
    if (node->op == OP_EMIT)
        return node->array->collect == COLLECT_LIST ? PRICES.list
               : node->array->rank                  ? PRICES.scatter * state->filled
                                                    : 2 * PRICES.vector;
    Access access = classify_access(state->lanes, node);
    bool is_near = access.step && access.step >= -4 && access.step <= 4;
    return access.kind == ACCESS_UNIFORM      ? 2 * PRICES.scalar / state->parts
           : access.kind == ACCESS_CONTIGUOUS ? PRICES.vector
           : is_near                          ? 4 * PRICES.vector
                                              : PRICES.gather * state->call->layout->lanes;
}

static double node_cycles(const Pricing *state, const Node *node) {
    if (op_is(node->op, ACCESSES))
        return access_cycles(state, node);
    if (op_is(node->op, NESTS))
        return state->lanes->flow[node->id].parks ? PRICES.divergence : 0;
    if (node->op == OP_SELECT) /* it becomes the mask of the instruction before */
        return 0;
    bool is_vector = state->lanes->of[node->id].varying || node->op == OP_OUTPUT;
    return OP_INFO[node->op].cost * (is_vector ? PRICES.vector : PRICES.scalar / state->parts);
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
            cycles += vectors * PRICES.round / state->parts;
        double inner = op_is(node->op, REPEATS) ? -1 : splits || most_vectors > 0 ? vectors : 0;
        cycles += block_cycles(state, &node->body, inner);
        cycles += block_cycles(state, &node->otherwise, inner);
    }
    return cycles;
}

double price_kernel(const Processor *processor, const CountedCall *call) {
    const Layout *layout = call->layout;
    int64_t width = most(call->binding->domain.high[call->binding->kernel->rank - 1], 1);
    int parts = layout->group.rows * layout->group.across;
    bool has_groups = width >= (int64_t)layout->lanes * layout->group.across &&
                      call->binding->cells >= (int64_t)call->threads * parts * layout->lanes;
    Pricing state = {call, &layout->general, filled_lanes(width, layout->lanes),
                     has_groups ? parts : 1};
    double cycles = block_cycles(&state, &call->binding->kernel->body, 0);
    return pass_seconds(processor, cycles, call->bytes, call->threads);
}
