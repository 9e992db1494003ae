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
    bool has_centre = false;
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

/* Whether a load is at the cell's own index, plus a constant, on every axis. */
static bool follows_cell(const Function *kernel, const Node *load) {
    bool follows = load->array->rank == kernel->rank;
    for (int axis = 0; follows && axis < kernel->rank; axis++) {
        Affine form = affine_of(load->arguments[axis]);
        follows = affine_take_index(&form, axis) == 1 && form.count == 0;
    }
    return follows;
}

static bool is_ahead(const Node *a, const Node *b) {
    int64_t lead = 0;
    for (int axis = 0; !lead && axis < a->array->rank; axis++)
        lead = affine_of(a->arguments[axis]).constant - affine_of(b->arguments[axis]).constant;
    return lead > 0;
}

static NodeList find_leaders(const Finder *finder) {
    const Function *kernel = finder->lanes->kernel;
    NodeList leaders = {0};
    FOR_EACH (neighbour, finder->neighbours) {
        Node *load = neighbour->load;
        int i = 0;
        while (i < leaders.count && leaders.items[i]->array != load->array)
            i++;
        if (!follows_cell(kernel, load))
            continue;
        if (i == leaders.count)
            PUSH(finder->arena, leaders, load);
        else if (is_ahead(load, leaders.items[i]))
            leaders.items[i] = load;
    }
    return leaders;
}

Neighbours find_neighbours(Arena *arena, const Lanes *interior, int line_lanes) {
    Finder finder = {arena, .lanes = interior};
    block_visit(&interior->kernel->body, find_neighbour, &finder);
    Shift *shifts = NEW_ARRAY(arena, Shift, interior->kernel->node_count);
    FOR_EACH (neighbour, finder.neighbours) {
        int size = type_size(neighbour->load->type); /* bytes would take three shuffles each */
        if (neighbour->offset && size > 1 && line_lanes * size == CACHE_LINE)
            shifts[neighbour->load->id] = shift_of(&finder, neighbour, line_lanes);
    }
    return (Neighbours){shifts, find_leaders(&finder)};
}
