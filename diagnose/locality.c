#include "diagnose/locality.h"

#include <math.h>

#include "ir/range.h"
#include "ir/sink.h"

enum { MOST_VISITS = 200, NEAR_ELEMENTS = 4 };

enum { FOLLOWS_INDEX = 1, JUMPS = 2 };

/* What a value is made from, apart from the conditions that choose. A hash is as good as data. */
static unsigned makings_of(const Origins *origins, const Node *value, int *budget) {
    if (value->invariant || --*budget < 0)
        return 0;
    if (value->op == OP_INDEX || value->op == OP_FOR ||
        (value->op == OP_GET && is_counter(origins, value->target)))
        return FOLLOWS_INDEX;
    if (is_read(value) || (value->op == OP_XOR && value->type == LK_U32))
        return JUMPS;
    unsigned makings = 0;
    if (value->op == OP_GET)
        FOR_EACH (assignment, origin_of(origins, value->target)->assignments)
            makings |=
                (*assignment)->count ? makings_of(origins, (*assignment)->arguments[0], budget) : 0;
    for (int i = value->op == OP_SELECT; op_is(value->op, PURE) && i < value->count; i++)
        makings |= makings_of(origins, value->arguments[i], budget);
    return makings;
}

static bool is_far(const Origins *origins, const Node *index) {
    int budget = MOST_VISITS;
    return sources_of(origins, index) & from_axis(origins->kernel->rank - 1) &&
           makings_of(origins, index, &budget) == JUMPS;
}

bool lands_anywhere(const Origins *origins, const Node *access) {
    bool lands = false;
    for (int axis = 0;
         (is_read(access) || access->op == OP_EMIT) && axis < node_index_count(access); axis++)
        lands |= is_far(origins, access->arguments[axis]);
    return lands;
}

bool is_ragged(const Origins *origins, const Node *loop) {
    Sources bounds = 0;
    for (int i = 0; loop->op == OP_FOR && i < loop->count; i++)
        bounds |= sources_of(origins, loop->arguments[i]);
    return bounds & FROM_DATA && bounds & from_axis(origins->kernel->rank - 1);
}

static bool shares_line(const Node *access, const Node *other) {
    if (other->op != access->op || other->array != access->array)
        return false;
    int last = access->array->rank - 1;
    bool shares = true;
    for (int axis = 0; axis <= last; axis++) {
        Affine a = affine_of(access->arguments[axis]), b = affine_of(other->arguments[axis]);
        shares &= affine_same_terms(&a, &b) &&
                  fabs((double)(a.constant - b.constant)) <= (axis == last ? NEAR_ELEMENTS : 0);
    }
    return shares;
}

/* Over which such an access is spread. */
static double spread_bytes(const Origins *origins, const Binding *binding, const Node *node) {
    const Array *array = node->array;
    bool has_bins = node->op == OP_EMIT && array->collect != COLLECT_SET;
    double bytes = has_bins ? bin_size(array) : type_size(array->type);
    bool is_inside = false;
    for (int axis = 0; axis < array->rank; axis++) {
        is_inside |= is_far(origins, node->arguments[axis]);
        bytes *= is_inside ? (double)binding->slots[array->slot].extent[axis] : 1;
    }
    return bytes;
}

double likely_misses(const Processor *processor, const Analysis *analysis, const Binding *binding,
                     const Node *node, double count) {
    const Origins *origins = &analysis->origins;
    if (!lands_anywhere(origins, node))
        return 0;
    for (int at = 0; at < origin_of(origins, node)->position; at++)
        if (shares_line(node, origins->nodes.items[at]))
            return 0;
    return count *
           fmax(1 - 0.75 * (double)processor->cache[1] / spread_bytes(origins, binding, node), 0);
}

double miss_cycles(const Processor *processor, const Analysis *analysis, const Binding *binding) {
    double bytes = 0;
    FOR_EACH (node, analysis->origins.nodes)
        if (lands_anywhere(&analysis->origins, *node))
            bytes = fmax(bytes, spread_bytes(&analysis->origins, binding, *node));
    return processor->has_near_l3 && level_for(processor, bytes) != LEVEL_MEMORY ? PRICES.near_miss
                                                                                 : PRICES.miss;
}
