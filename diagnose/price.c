#include "diagnose/price.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/locality.h"
#include "ir/sink.h"

static const double PARTING_SLOWDOWN = 1.4;  /* of a loop that neighbours leave at about one time */
static const double PAIRED_ROWS_SHARE = 0.6; /* of the time, where two rows fill one vector */
static const double WALKED_LOADS = 8;        /* for a sweep's access, with its transpose */

/* Each group of rows goes through a matrix product's second factor afresh. */
static double rereading_cycles(const CountedCall *call, const Node *load) {
    if (call->lanes->kernel->rank < 2 || call->lanes->of[load->id].by_row ||
        !walks_column(call->lanes, load))
        return 0;
    const Slot *slot = &call->binding->slots[load->array->slot];
    double size = type_size(load->type),
           bytes = size * (double)shape_elements(slot->extent, load->array->rank);
    return size * call->layout->lanes / call->layout->group.rows *
           (tile_byte_cycles(call->processor, bytes) +
            missed_byte_cycles(call->processor, bytes, 1));
}

static double access_cycles(const CountedCall *call, const Node *node, double wide) {
    const Layout *layout = call->layout;
    Access access = classify_access(call->lanes, node);
    if (layout->walks && call->lanes == &layout->interior && layout->walks[node->id].kind &&
        access.kind >= ACCESS_STRIDED)
        return wide * PRICES.load * WALKED_LOADS;
    if (node->op == OP_EMIT)
        return node->array->collect == COLLECT_LIST ? PRICES.list
               : !node->array->rank || node->array->emits.by_row ||
                       (access.kind == ACCESS_CONTIGUOUS && layout->lanes > 1)
                   ? 4 * PRICES.vector
                   : PRICES.scatter * layout->lanes;
    if (access.kind == ACCESS_UNIFORM && node->array->kind != ARRAY_LOCAL)
        return 3 * PRICES.scalar / call->parts;
    const RowRead *row = layout->row_reads && call->lanes == &layout->interior
                             ? &layout->row_reads[node->id]
                             : &(RowRead){0};
    bool is_shuffled = (access.step && llabs(access.step) <= WIDEST_SHUFFLED_STEP) || row->loop ||
                       row->piece[0] || row->follows || stretch_of(call->lanes, node).shift;
    if (access.kind <= ACCESS_CONTIGUOUS || is_shuffled)
        return wide * PRICES.load * (access.kind <= ACCESS_CONTIGUOUS ? 1 : 3) +
               rereading_cycles(call, node);
    /* A computed index mostly turns out to run in order, which the code looks for. */
    bool may_be_in_order =
        access.kind == ACCESS_GATHER && !is_looked_up(call->lanes, node, access.axis);
    return PRICES.gather * layout->lanes * (may_be_in_order ? 0.3 : 1);
}

static double node_cycles(const CountedCall *call, const Node *node) {
    const Layout *layout = call->layout;
    double wide = fmax((double)type_size(node->type) / layout->lane_bytes, 1);
    wide = layout->lane_bytes == 2 ? 1 : wide;
    bool is_ahead = skips_its_turn(layout->loops, node);
    if (op_is(node->op, ACCESSES) && !is_ahead)
        return access_cycles(call, node, wide);
    if (op_is(node->op, NESTS))
        return call->lanes->flow[node->id].parks                                 ? PRICES.divergence
               : layout->lanes == 1 && is_ragged(&call->analysis->origins, node) ? PRICES.mispredict
                                                                                 : 0;
    if (node->op == OP_OUTPUT)
        return wide * PRICES.load;
    double cost = OP_INFO[node->op].cost;
    if (type_is_float(node->type) && (node->op == OP_DIV || node->op == OP_SQRT))
        cost = PRICES.division / PRICES.vector;
    /* A routine needs twice the terms for f64, and a multiply of integers is two operations. */
    if (op_is(node->op, ROUTINE) ? node->type == LK_F64
                                 : node->op == OP_MUL && type_is_integer(node->type))
        cost *= 2;
    if (is_ahead)
        return cost * PRICES.vector * wide / layout->loops->width;
    if (call->lanes->of[node->id].varying)
        return cost * PRICES.vector * wide;
    /* What only leads to an address is folded into that. */
    return call->analysis->computes[node->id] ? cost * PRICES.scalar / call->parts : 0;
}

/* `most_vectors` is how often a vector can get to the block, which it does if any lane does. */
static double block_cycles(const CountedCall *call, const Block *block, double most_vectors) {
    double cycles = 0, lanes = call->layout->lanes;
    FOR_EACH_NODE (node, *block) {
        double count = call->counts[call->analysis->segment[node->id]];
        double vectors = most_vectors > 0 ? fmin(count, most_vectors) : count / lanes;
        bool splits = node->op == OP_IF && call->lanes->flow[node->id].parks;
        cycles += vectors * node_cycles(call, node);
        if (node == block->first && most_vectors < 0)
            cycles += vectors * PRICES.round / call->parts;
        double inner = op_is(node->op, REPEATS) ? -1 : splits || most_vectors > 0 ? vectors : 0;
        bool parts = op_is(node->op, REPEATS) && call->lanes->flow[node->id].parks;
        bool waits = lanes > 1 && is_ragged(&call->analysis->origins, node);
        cycles += block_cycles(call, &node->body, inner) * (waits   ? RAGGED_SLOWDOWN
                                                            : parts ? PARTING_SLOWDOWN
                                                                    : 1);
        cycles += block_cycles(call, &node->otherwise, inner);
        if (op_is(node->op, NESTS) && call->lanes->flow[node->id].escapes) /* the rest go on */
            most_vectors = vectors;
    }
    return cycles;
}

double price_cells(const CountedCall *call) {
    const Layout *layout = call->layout;
    double cycles = block_cycles(call, &call->lanes->kernel->body, 0);
    if (call->lanes != &layout->interior)
        return cycles;
    const Reuse *reuse = layout->reuse ? layout->reuse : &(Reuse){0};
    double saved =
        PRICES.vector * reuse->operations + PRICES.division * (reuse->divisions + reuse->roots);
    return fmax(cycles - saved * (double)call->binding->cells / layout->lanes, cycles / 2) *
           (layout->paired.kernel ? PAIRED_ROWS_SHARE : 1);
}
