#include "diagnose/compiled.h"

#include <math.h>

#include "base/numbers.h"
#include "diagnose/price.h"
#include "diagnose/static_counts.h"

static const double MASKED_SLOWDOWN = 2.2; /* beyond the tests that the general version has */
enum { CALL_BUDGET = 1 << 18, MOST_PRICED = 64 };

typedef struct PricedCall {
    Box domain;
    double work;
    CallPrice price;
} PricedCall;

static bool has_test_at(const Origins *origins, Place place) {
    FOR_EACH (node, origins->nodes)
        if (op_is((*node)->op, COMPARES) && (*node)->place.offset == place.offset)
            return true;
    return false;
}

/* The first test of the index on this axis that the interior version does without, or else the
 * first read that may pass the ends of that axis. */
static Place edge_on(const Origins *origins, const Origins *interior, int axis) {
    const Node *read = NULL;
    FOR_EACH (each, origins->nodes) {
        const Node *node = *each;
        Sources sources = sources_of(origins, node);
        if (!node->place.source || !(sources & from_axis(axis)))
            continue;
        if (op_is(node->op, COMPARES) && !has_test_at(interior, node->place))
            return node->place;
        for (int i = 0; !read && is_read(node) && i < node->array->rank; i++)
            if (node->boundary[i] != BOUNDARY_INSIDE &&
                sources_of(origins, node->arguments[i]) & from_axis(axis))
                read = node;
    }
    return read ? read->place : NOWHERE;
}

Compiled *compiled_for(PlanCosts *costs, const Binding *binding) {
    Arena *arena = costs->arena;
    Compiled *found = NULL;
    FOR_EACH (each, costs->compiled)
        found = (*each)->binding->kernel == binding->kernel ? *each : found;
    if (!found) {
        found = NEW(arena, Compiled);
        found->layout = choose_layout(arena, binding->kernel, costs->unit);
        found->analyses[0] = analyse_kernel(arena, found->layout.general.kernel);
        if (found->layout.interior.kernel) {
            found->analyses[1] = analyse_kernel(arena, found->layout.interior.kernel);
            for (int axis = 0; axis < binding->kernel->rank; axis++)
                found->edges[axis] =
                    edge_on(&found->analyses[0].origins, &found->analyses[1].origins, axis);
        }
        PUSH(arena, costs->compiled, found);
    }
    if (!found->binding || binding->cells > found->binding->cells)
        found->binding = keep_binding(arena, binding);
    return found;
}

/* The cells for which a region's version, which may be null, is valid. */
static Box valid_box(Arena *scratch, const Function *region, const Binding *binding) {
    const Scalar *setup = region ? evaluate_setup(scratch, region, binding) : NULL;
    Box box = {0};
    for (int axis = 0; region && axis < region->rank; axis++) {
        box.low[axis] = setup[region->valid_low[axis]->id].whole;
        box.high[axis] = setup[region->valid_high[axis]->id].whole;
    }
    return box_overlap(box, &binding->domain, binding->kernel->rank);
}

/* The share of the vectors along each axis that lie in a region with code of its own. */
static void find_unmasked(Arena *scratch, const Layout *layout, const Binding *binding,
                          double *shares) {
    Box interior = valid_box(scratch, layout->interior.kernel, binding);
    Box rows =
        layout->any_row.kernel ? valid_box(scratch, layout->any_row.kernel, binding) : interior;
    int last = binding->kernel->rank - 1, lanes = layout->lanes;
    for (int axis = 0; axis <= last; axis++)
        shares[axis] =
            (double)most(box_length(&rows, axis), 0) / (double)binding->domain.high[axis];
    if (layout->has_whole_rows)
        return;
    int64_t width = binding->domain.high[last], vectors = ceiling_divide(width, lanes);
    int64_t first = ceiling_divide(interior.low[last], lanes), end = interior.high[last] / lanes;
    Box head = valid_box(scratch, layout->head.kernel, binding),
        tail = valid_box(scratch, layout->tail.kernel, binding);
    bool has_head = first > 0 && head.low[last] == 0 && head.high[last] >= lanes;
    bool has_tail =
        end < vectors && tail.low[last] <= (vectors - 1) * lanes && tail.high[last] == width;
    shares[last] =
        (double)least(most(end - first, 0) + has_head + has_tail, vectors) / (double)vectors;
}

/* As if that version ran all the cells. */
static double price_version(const PlanCosts *costs, const Compiled *compiled,
                            const Binding *binding, bool is_interior) {
    const Layout *layout = &compiled->layout;
    Arena *scratch = costs->scratch;
    const Analysis *analysis = &compiled->analyses[is_interior];
    const Lanes *lanes = is_interior ? &layout->interior : &layout->general;
    Binding own = *keep_binding(scratch, binding);
    own.kernel = lanes->kernel;
    StaticCounts counted = count_statically(
        scratch, analysis, &own, evaluate_setup(scratch, lanes->kernel, binding), CALL_BUDGET);
    return price_cells(&(CountedCall){&costs->processor, binding, analysis, lanes, layout,
                                      counted.counts,
                                      is_interior ? layout->group.rows * layout->group.across : 1});
}

static CallPrice price_afresh(const PlanCosts *costs, const Compiled *compiled,
                              const Binding *binding) {
    const Layout *layout = &compiled->layout;
    int last = binding->kernel->rank - 1;
    CallPrice price = {.filled = filled_share(layout, binding), .unmasked = 1, .worst_axis = last};
    double shares[MAX_RANK] = {0};
    arena_reset(costs->scratch);
    if (layout->interior.kernel)
        find_unmasked(costs->scratch, layout, binding, shares);
    for (int axis = 0; axis <= last && !binding->reads_elements && layout->lanes > 1; axis++) {
        price.unmasked *= shares[axis];
        price.worst_axis = shares[axis] < shares[price.worst_axis] ? axis : price.worst_axis;
    }
    price.ideal =
        price_version(costs, compiled, binding, layout->interior.kernel && price.unmasked > 0);
    double masked =
        price.unmasked < 1 ? MASKED_SLOWDOWN * price_version(costs, compiled, binding, false) : 0;
    price.cycles = (price.unmasked * price.ideal + (1 - price.unmasked) * masked) / price.filled +
                   (layout->has_whole_rows ? 1 : ROW_CYCLES) * (double)binding->cells /
                       (double)binding->domain.high[last];
    price.cycles /= costs->processor.pace;
    price.ideal /= costs->processor.pace;
    return price;
}

/* Calls with one domain and the same bounds for their loops are taken to be alike. */
CallPrice price_call(PlanCosts *costs, Compiled *compiled, const Binding *binding) {
    FOR_EACH (known, compiled->priced)
        if (known->work == binding->work &&
            boxes_are_equal(&known->domain, &binding->domain, binding->kernel->rank))
            return known->price;
    if (compiled->priced.count < MOST_PRICED) {
        CallPrice price = price_afresh(costs, compiled, binding);
        PUSH(costs->arena, compiled->priced, (PricedCall){binding->domain, binding->work, price});
        return price;
    }
    const PricedCall *last = &compiled->priced.items[MOST_PRICED - 1];
    CallPrice price = last->price;
    double scale = ratio_of((double)binding->cells * binding->work,
                            (double)box_cells(&last->domain, binding->kernel->rank) * last->work);
    price.cycles *= scale;
    price.ideal *= scale;
    return price;
}
