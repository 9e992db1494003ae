#include "simd/neighbours.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "ir/range.h"

enum { MOST_LOADS = 256 }; /* since each is compared with every other */

/* A load that is inside its array, at the cell's own last index plus `offset`. */
typedef struct Neighbour {
    Node *load;
    int64_t offset;
} Neighbour;

typedef struct Finder {
    Arena *arena;
    const Lanes *lanes;
    LIST(Neighbour) neighbours;
} Finder;

static void find_neighbour(Node *node, void *context) {
    Finder *finder = context;
    if (node->op != OP_LOAD || node->array->kind != ARRAY_PARAMETER ||
        classify_access(finder->lanes, node).kind != ACCESS_CONTIGUOUS)
        return;
    for (int axis = 0; axis < node->array->rank; axis++)
        if (node->boundary[axis] != BOUNDARY_INSIDE)
            return;
    Affine form = affine_of(node->arguments[node->array->rank - 1]);
    if (form.count == 1 && form.terms[0].value->op == OP_INDEX &&
        finder->neighbours.count < MOST_LOADS)
        PUSH(finder->arena, finder->neighbours, (Neighbour){node, form.constant});
}

static bool are_in_one_row(const Node *a, const Node *b) {
    bool same = a->array == b->array;
    for (int axis = 0; same && axis < a->array->rank - 1; axis++) {
        Affine first = affine_of(a->arguments[axis]), second = affine_of(b->arguments[axis]);
        same = first.constant == second.constant && affine_same_terms(&first, &second);
    }
    return same;
}

static Shift shift_of(const Finder *finder, const Neighbour *neighbour, int lanes) {
    bool has_centre = false; /* or reads on both sides of it */
    int64_t reach = 0;
    FOR_EACH (other, finder->neighbours) {
        if (!are_in_one_row(neighbour->load, other->load))
            continue;
        has_centre |= neighbour->offset < 0 ? other->offset >= 0 : other->offset <= 0;
        reach = most(reach, neighbour->offset < 0 ? -other->offset : other->offset);
    }
    int fringe = 1;
    while (2 * (int64_t)fringe <= least(reach, lanes / 2))
        fringe *= 2;
    return has_centre && llabs(neighbour->offset) <= fringe
               ? (Shift){(int)neighbour->offset, fringe}
               : (Shift){0};
}

/* ---- Streams ---- */

/* How far `a` is ahead of `b` in one stream, by its sign. Returns false if they are in two: in
 * different arrays or components, or at a distance that is not constant. */
static bool find_lead(const Node *a, const Node *b, int64_t *lead) {
    *lead = 0;
    for (int axis = 0; a->array == b->array && axis < a->array->rank; axis++) {
        Affine first = affine_of(a->arguments[axis]), second = affine_of(b->arguments[axis]);
        if (!affine_same_terms(&first, &second) ||
            (!first.count && first.constant != second.constant))
            return false;
        *lead = *lead ? *lead : first.constant - second.constant;
    }
    return a->array == b->array;
}

/* Whether each row of cells reads on from where the last did, so that there is more to come. */
static bool is_in_stream(const Lanes *lanes, const Node *load) {
    if (load->op != OP_LOAD || load->array->kind != ARRAY_PARAMETER ||
        load->array->rank < lanes->kernel->rank)
        return false;
    return classify_access(lanes, load).kind == ACCESS_CONTIGUOUS &&
           (lanes->kernel->rank == 1 || lanes->of[load->id].by_row);
}

/* A loop's reads have no leader. Those in a branch are led from outside it, if they can be. */
static void find_leaders(const Finder *finder, const Block *block, NodeList outer, bool *leads) {
    NodeList leaders = {0};
    FOR_EACH (load, outer)
        PUSH(finder->arena, leaders, *load);
    FOR_EACH_NODE (node, *block) {
        if (!is_in_stream(finder->lanes, node) || leaders.count == MOST_LOADS)
            continue;
        int64_t lead = 0;
        int at = 0;
        while (at < leaders.count && !find_lead(node, leaders.items[at], &lead))
            at++;
        if (at == leaders.count)
            PUSH(finder->arena, leaders, node);
        else if (lead > 0 && at >= outer.count)
            leaders.items[at] = node;
    }
    FOR_EACH (load, leaders)
        leads[(*load)->id] = true;
    FOR_EACH_NODE (node, *block) {
        if (node->op != OP_IF && node->op != OP_BLOCK)
            continue;
        find_leaders(finder, &node->body, leaders, leads);
        find_leaders(finder, &node->otherwise, leaders, leads);
    }
}

Neighbours find_neighbours(Arena *arena, const Lanes *region, int line_lanes) {
    Finder finder = {arena, .lanes = region};
    block_visit(&region->kernel->body, find_neighbour, &finder);
    Shift *shifts = NEW_ARRAY(arena, Shift, region->kernel->node_count);
    FOR_EACH (neighbour, finder.neighbours) {
        int size = type_size(neighbour->load->type); /* bytes would take three shuffles each */
        if (neighbour->offset && size > 1 && line_lanes * size == CACHE_LINE)
            shifts[neighbour->load->id] = shift_of(&finder, neighbour, line_lanes);
    }
    bool *leads = NEW_ARRAY(arena, bool, region->kernel->node_count);
    find_leaders(&finder, &region->kernel->body, (NodeList){0}, leads);
    return (Neighbours){shifts, leads};
}
