#include "simd/walks.h"

#include <stdlib.h>

#include "ir/emits.h"
#include "ir/range.h"
#include "simd/rows.h"

enum { LARGEST_UNROLLED_BODY = 160, SHORTEST_LINE = 48 };

typedef struct Finder {
    const Lanes *lanes;
    Origins origins;
    Walk *walks;
} Finder;

enum { IRREGULAR = 2 };

static bool counts_by_ones(const Node *loop) {
    return node_is_whole(loop->arguments[2], 1) || node_is_whole(loop->arguments[2], -1);
}

/* By how much a round of the loop moves an index: -1, 0, 1 or IRREGULAR. */
static int step_of(const Finder *finder, Node *index, const Node *loop) {
    Affine form = affine_of(index);
    int step = 0;
    for (int i = 0; i < form.count; i++) {
        if (form.terms[i].value == loop && llabs(form.terms[i].factor) == 1 && loop->op == OP_FOR &&
            counts_by_ones(loop))
            step = (int)(form.terms[i].factor * loop->arguments[2]->constant.whole);
        else if (changes_in(&finder->origins, form.terms[i].value, loop))
            return IRREGULAR;
    }
    return step;
}

static bool may_be_transposed(const Finder *finder, const Node *node, const Node *loop) {
    Access access = classify_access(finder->lanes, node);
    bool may = access.kind >= ACCESS_STRIDED && type_size(node->array->type) >= 4 &&
               !node->is_before_loop &&
               loop_is_steady(&finder->origins, finder->lanes, loop, LARGEST_UNROLLED_BODY);
    for (int axis = 0; axis < node->array->rank; axis++)
        may &= is_foreseeable(&finder->origins, node->arguments[axis], loop) &&
               (node->boundary[axis] <= BOUNDARY_INSIDE || node->boundary[axis] == BOUNDARY_FILL);
    return may;
}

/* Whether an emit may go straight to its element, and in any order with the loop's others. */
static bool sets_own_line(const Finder *finder, const Node *emit, const Node *loop) {
    bool does = emit->op == OP_EMIT && emit->array->collect == COLLECT_SET && emit->array->rank &&
                emits_may_be_apart(finder->lanes->kernel, emit->array);
    for (int axis = 0; does && axis < emit->array->rank; axis++)
        does = emit->boundary[axis] <= BOUNDARY_INSIDE;
    FOR_EACH_INSIDE (other, &finder->origins, loop)
        does &= *other == emit || (*other)->array != emit->array;
    return does;
}

/* A line that a cell returns is stored by a loop of its own. */
static Walk classify_output(const Finder *finder, const Node *node, const Node *loop) {
    const Array *output = node->array;
    bool walks = node->count == 2 && node->arguments[1] == loop && !node->next &&
                 output->components >> (output->rank - 1) & 1 && type_size(output->type) >= 4 &&
                 loop_is_steady(&finder->origins, finder->lanes, loop, LARGEST_UNROLLED_BODY);
    return walks ? (Walk){WALK_ALONG, loop, output->rank - 1, .direction = 1} : (Walk){0};
}

static Walk classify(const Finder *finder, const Node *node, bool may_transpose) {
    const Node *loop = loop_round(&finder->origins, node);
    if (!loop || loop->op != OP_FOR || !counts_by_ones(loop))
        return (Walk){0};
    if (node->op == OP_OUTPUT && may_transpose)
        return classify_output(finder, node, loop);
    if (!op_is(node->op, ACCESSES) || !(node->array->kind == ARRAY_PARAMETER ||
                                        node->array->is_swept || sets_own_line(finder, node, loop)))
        return (Walk){0};
    Walk walk = {WALK_STILL, .loop = loop};
    int last = node->array->rank - 1;
    for (int axis = 0; axis <= last; axis++) {
        int step = step_of(finder, node->arguments[axis], loop);
        if (step == IRREGULAR || (step && walk.direction))
            return (Walk){0};
        if (step)
            walk = (Walk){axis == last ? WALK_ALONG : WALK_DOWN, loop, axis, .direction = step};
    }
    if (walk.kind == WALK_DOWN)
        return classify_access(finder->lanes, node).kind == ACCESS_CONTIGUOUS &&
                       !node->is_before_loop
                   ? walk
                   : (Walk){0};
    if (!may_transpose || !may_be_transposed(finder, node, loop) ||
        (walk.kind == WALK_STILL && node->array->is_swept))
        return (Walk){0};
    const Node *outer = loop_round(&finder->origins, loop);
    if (outer && last && !is_uniform(finder->lanes, node->arguments[last]))
        walk.next_row = step_of(finder, node->arguments[last - 1], outer) % IRREGULAR;
    return walk;
}

/* How far one access is from another on an axis. False if that is not known. */
static bool find_distance(const Node *from, const Node *to, int axis, int64_t *distance) {
    Affine a = affine_of(from->arguments[axis]), b = affine_of(to->arguments[axis]);
    *distance = b.constant - a.constant;
    return affine_same_terms(&a, &b);
}

/* Whether a load gives the same a few rounds early as it would after those rounds' stores. */
static bool is_clear_of(const Node *load, const Node *emit, int direction) {
    bool is_clear = load->is_before_loop;
    for (int axis = 0, last = load->array->rank - 1; axis <= last; axis++) {
        int64_t distance = 0;
        is_clear |=
            find_distance(emit, load, axis, &distance) &&
            (load->boundary[axis] <= BOUNDARY_INSIDE || load->boundary[axis] == BOUNDARY_FILL) &&
            (axis < last ? distance != 0 : distance * direction >= 0);
    }
    return is_clear;
}

/* Leaves a swept array's accesses in their order, where another would be seen. */
static void keep_order(const Finder *finder, const Node *emit) {
    const Node *loop = loop_round(&finder->origins, emit);
    Walk own = finder->walks[emit->id];
    if (!loop)
        return;
    bool may_move = own.kind == WALK_ALONG;
    FOR_EACH_INSIDE (node, &finder->origins, loop)
        if ((*node)->op == OP_LOAD && (*node)->array == emit->array)
            may_move &= is_clear_of(*node, emit, own.direction);
    FOR_EACH_INSIDE (node, &finder->origins, loop)
        if (!may_move && (*node)->array == emit->array &&
            finder->walks[(*node)->id].kind == WALK_ALONG)
            finder->walks[(*node)->id] = (Walk){0};
}

/* Of two walks through one array, whether the second comes to its elements later, or together. */
static bool trails(const Node *first, const Node *second, Walk walk, bool is_later) {
    for (int axis = 0; axis < first->array->rank; axis++) {
        int64_t distance = 0;
        if (!find_distance(first, second, axis, &distance))
            return false;
        int direction = axis == walk.axis ? walk.direction : walk.next_row ? walk.next_row : 1;
        if (distance)
            return distance * direction < 0;
    }
    return is_later;
}

static void find_leader(const Finder *finder, const Node *node) {
    Walk *walk = &finder->walks[node->id];
    bool is_later = true;
    walk->leads = walk->kind != WALK_STILL;
    if (node->op == OP_OUTPUT)
        return;
    FOR_EACH_INSIDE (other, &finder->origins, walk->loop) {
        is_later &= *other != node;
        if (*other != node && (*other)->array == node->array &&
            finder->walks[(*other)->id].kind == walk->kind)
            walk->leads &= !trails(*other, node, *walk, is_later);
    }
}

static bool keeps_lines(const Function *kernel) {
    bool does = false;
    FOR_EACH (each, kernel->arrays) {
        const Array *array = *each;
        if (array->kind == ARRAY_LOCAL)
            does |= array->extent[0]->op != OP_CONSTANT ||
                    array->extent[0]->constant.whole >= SHORTEST_LINE;
        else if (array->kind == ARRAY_COLLECTOR)
            does |= array->collect == COLLECT_SET && array->rank > kernel->rank;
    }
    return does;
}

Walk *find_walks(Arena *arena, const Lanes *lanes, bool may_transpose) {
    bool sweeps = kernel_sweeps(lanes->kernel), has_any = sweeps;
    if (!sweeps && !keeps_lines(lanes->kernel))
        return NULL;
    Finder finder = {lanes, find_origins(arena, lanes->kernel),
                     NEW_ARRAY(arena, Walk, lanes->kernel->node_count)};
    FOR_EACH (node, finder.origins.nodes)
        finder.walks[(*node)->id] = classify(&finder, *node, may_transpose);
    FOR_EACH (node, finder.origins.nodes)
        if ((*node)->op == OP_EMIT && (*node)->array->is_swept)
            keep_order(&finder, *node);
    FOR_EACH (node, finder.origins.nodes) {
        if (finder.walks[(*node)->id].kind)
            find_leader(&finder, *node);
        has_any |= finder.walks[(*node)->id].leads;
    }
    return has_any ? finder.walks : NULL;
}
