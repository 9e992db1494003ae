#include "graph/routes.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/interpret.h"

enum { LONGEST_AXIS = 1 << 29 }; /* so that an index plus its extent does not overflow */

/* What an index is divided by, or 1. */
static int divisor_of(const Node *index) {
    if ((index->op != OP_SHR && index->op != OP_DIV) || index->arguments[1]->op != OP_CONSTANT)
        return 1;
    int64_t by = index->arguments[1]->constant.whole;
    by = index->op == OP_DIV ? by : by > 0 && by < LARGEST_SCALE ? INT64_C(1) << by : 1;
    return by > 1 && by <= LARGEST_SCALE ? (int)by : 1;
}

static bool find_route(const Node *emit, int axis, Route *route) {
    Node *index = emit->arguments[axis];
    bool is_remainder = index->op == OP_MOD && index->arguments[1] == emit->array->extent[axis];
    int over = divisor_of(index);
    Affine form = affine_of(is_remainder || over > 1 ? index->arguments[0] : index);
    int along = affine_axis(&form);
    int64_t times = along < 0 ? 0 : affine_take_index(&form, along);
    bool is_found = over > 1 ? times == 1 : times && llabs(times) <= LARGEST_SCALE;
    for (int i = 0; i < form.count; i++)
        is_found &= form.terms[i].value->invariant;
    bool is_scaled = over > 1 || llabs(times) > 1;
    *route = (Route){along, (int)times, over, form,
                     is_remainder || (emit->boundary[axis] == BOUNDARY_WRAP && !is_scaled)};
    return is_found && !(route->wraps && is_scaled);
}

static void add_site(Node *node, void *context) {
    Sites *sites = context;
    if (node->op == OP_EMIT && sites->count++ < MOST_SITES)
        sites->items[sites->count - 1].emit = node;
}

static bool are_parallel(const Route *a, const Route *b) {
    return a->along == b->along && a->times == b->times && a->over == 1 && b->over == 1 &&
           !a->wraps && !b->wraps && affine_same_terms(&a->offset, &b->offset);
}

/* Whether its cell comes first, for any element that both reach. */
static bool comes_before(const EmitSite *a, const EmitSite *b, int cell_rank) {
    for (int along = 0; along < cell_rank; along++) {
        for (int axis = 0; axis < a->emit->array->rank; axis++) {
            const Route *route = &a->routes[axis];
            int64_t lead = route->offset.constant - b->routes[axis].offset.constant;
            if (route->along == along && lead)
                return (lead > 0) == (route->times > 0);
        }
    }
    return false;
}

const Sites *find_sites(Arena *arena, const Function *kernel) {
    Sites *sites = NEW(arena, Sites);
    block_visit(&kernel->body, add_site, sites);
    if (sites->count == 0 || sites->count > MOST_SITES)
        return NULL;
    for (int i = 0; i < sites->count; i++) {
        EmitSite site = sites->items[i];
        unsigned followed = 0;
        for (int axis = 0; axis < site.emit->array->rank; axis++) {
            Route *route = &site.routes[axis];
            if (!find_route(site.emit, axis, route) || followed >> route->along & 1 ||
                (i > 0 && !are_parallel(route, &sites->items[0].routes[axis])))
                return NULL;
            followed |= 1U << route->along;
        }
        int place = i;
        for (; place > 0 && comes_before(&site, &sites->items[place - 1], kernel->rank); place--)
            sites->items[place] = sites->items[place - 1];
        sites->items[place] = site;
    }
    return sites;
}

static const int64_t *bound_extents(Interpreter *interpreter, const Array *array) {
    return ((const Binding *)interpreter->context)->slots[array->slot].extent;
}

static int64_t offset_at_launch(Arena *arena, const Binding *binding, const Affine *offset) {
    static const atomic_int never_stops;
    int64_t sum = offset->constant;
    if (!offset->count)
        return sum;
    Launch launch = {.scalars = binding->scalars, .stop = &never_stops};
    Interpreter setup = interpreter_new(arena, binding->kernel, &launch);
    setup.context = (void *)binding;
    setup.extents_of = bound_extents;
    interpret_block(&setup, &binding->kernel->setup);
    for (int i = 0; i < offset->count; i++)
        sum += offset->terms[i].factor * setup.values[offset->terms[i].value->id].whole;
    return sum;
}

bool route_fits(Arena *arena, const Binding *binding, const Route *route, int64_t extent) {
    int64_t cells = binding->domain.high[route->along];
    int64_t first = offset_at_launch(arena, binding, &route->offset);
    int64_t last = first + route->times * (cells - 1);
    int64_t low = least(first, last), high = most(first, last);
    return extent * route->over <= LONGEST_AXIS &&
           (route->wraps ? cells <= extent && low > -LONGEST_AXIS && low < LONGEST_AXIS
                         : low >= 0 && high < extent * route->over);
}
