#include "simd/rows.h"

#include <stdlib.h>

#include "ir/access.h"
#include "ir/range.h"

enum { LARGEST_STEADY_BODY = 48, DEEPEST_INDEX = 6 };

static bool has_lanes_apart(const Lanes *lanes, const Node *load) {
    if (load->op != OP_LOAD || load->array->kind != ARRAY_PARAMETER || type_size(load->type) < 4)
        return false;
    Access access = classify_access(lanes, load);
    bool is_apart = access.kind >= ACCESS_STRIDED &&
                    (access.step == 0 || llabs(access.step) > WIDEST_SHUFFLED_STEP);
    for (int axis = 0; axis < load->array->rank; axis++)
        is_apart &= !lanes->of[load->arguments[axis]->id].from_memory;
    return is_apart;
}

bool is_turned_read(const Lanes *lanes, const Node *load) {
    if (lanes->kernel->rank < 2 || !has_lanes_apart(lanes, load))
        return false;
    int last = load->array->rank - 1;
    Affine column = affine_of(load->arguments[last]);
    bool is = affine_take_index(&column, lanes->kernel->rank - 2) == 1 &&
              is_uniform(lanes, load->arguments[last]);
    for (int i = 0; i < column.count; i++)
        is &= !lanes->of[column.terms[i].value->id].by_row;
    for (int axis = 0; axis < last; axis++)
        is &= !lanes->of[load->arguments[axis]->id].by_row;
    return is;
}

static bool is_plain_within(const Origins *origins, const Node *value, const Node *loop,
                            int depth) {
    bool is_plain = op_is(value->op, PURE) && depth < DEEPEST_INDEX;
    for (int i = 0; i < value->count && is_plain; i++)
        is_plain = is_plain_within(origins, value->arguments[i], loop, depth + 1);
    return is_plain || !is_inside(origins, value, loop);
}

bool is_foreseeable(const Origins *origins, const Node *value, const Node *loop) {
    return is_plain_within(origins, value, loop, 0);
}

bool loop_is_steady(const Origins *origins, const Lanes *lanes, const Node *loop, int most_nodes) {
    const Origin *origin = origin_of(origins, loop);
    bool steady = loop->op == OP_FOR && loop->type == LK_I32 && !origin->exits.count &&
                  is_uniform(lanes, loop->arguments[0]) && is_uniform(lanes, loop->arguments[1]) &&
                  origin->last - origin->position <= most_nodes;
    FOR_EACH_INSIDE (node, origins, loop)
        steady &= !op_is((*node)->op, REPEATS);
    return steady;
}

static bool is_steady(const Origins *origins, const Lanes *lanes, const Node *load,
                      const Node *loop) {
    bool steady = loop_is_steady(origins, lanes, loop, LARGEST_STEADY_BODY);
    for (int axis = 0; axis < load->array->rank; axis++)
        steady &= is_foreseeable(origins, load->arguments[axis], loop);
    return steady;
}

static bool read_walk(const Origins *origins, const Lanes *lanes, const Node *load, RowRead *read) {
    const Node *loop = loop_round(origins, load);
    const Counting *counting = loop ? origin_of(origins, loop)->counting : NULL;
    int last = load->array->rank - 1;
    /* Past what a stencil reads, a tile may hold something else. */
    if (!counting || !node_is_whole(counting->step, 1) || map_is_stencil(&load->array->map[last]) ||
        (loop->op != OP_FOR && lanes->of[counting->counter->id].varying))
        return false;
    Affine column = affine_of(load->arguments[last]);
    bool walks = false;
    for (int i = 0; i < column.count; i++) {
        if (column.terms[i].value == counting->counter && column.terms[i].factor == 1)
            walks = true;
        else if (changes_in(origins, column.terms[i].value, loop))
            return false;
    }
    for (int axis = 0; axis < last; axis++)
        walks &= !changes_in(origins, load->arguments[axis], loop);
    if (walks)
        *read =
            (RowRead){loop, counting->counter, .is_steady = is_steady(origins, lanes, load, loop)};
    return walks;
}

static bool is_further_along(const Node *load, const Node *other, int distance) {
    if (other->op != OP_LOAD || other->array != load->array)
        return false;
    int last = load->array->rank - 1;
    for (int axis = 0; axis <= last; axis++)
        if (other->boundary[axis] != BOUNDARY_INSIDE ||
            (axis < last && other->arguments[axis] != load->arguments[axis]))
            return false;
    Affine a = affine_of(load->arguments[last]), b = affine_of(other->arguments[last]);
    return affine_same_terms(&a, &b) && b.constant - a.constant == distance;
}

static bool read_piece(const Node *load, RowRead *reads) {
    RowRead read = {0};
    int count = PIECE_BYTES / type_size(load->type);
    for (int i = 0; i < count; i++) {
        const Node *other = load;
        while (other && (reads[other->id].follows || !is_further_along(load, other, i)))
            other = other->next;
        if (!(read.piece[i] = other) || read.piece[0] != load)
            return false;
    }
    reads[load->id] = read;
    for (int i = 1; i < count; i++)
        reads[read.piece[i]->id].follows = true;
    return true;
}

typedef struct Finder {
    const Lanes *lanes;
    bool has_any;
} Finder;

static void note_candidate(Node *node, void *context) {
    Finder *finder = context;
    finder->has_any |= has_lanes_apart(finder->lanes, node);
}

RowRead *find_row_reads(Arena *arena, const Lanes *lanes) {
    Finder finder = {lanes, false};
    block_visit(&lanes->kernel->body, note_candidate, &finder);
    if (!finder.has_any)
        return NULL;
    Origins origins = find_origins(arena, lanes->kernel);
    RowRead *reads = NEW_ARRAY(arena, RowRead, lanes->kernel->node_count);
    bool found = false;
    FOR_EACH (each, origins.nodes) {
        const Node *load = *each;
        if (has_lanes_apart(lanes, load) && !reads[load->id].follows)
            found |= read_piece(load, reads) || read_walk(&origins, lanes, load, &reads[load->id]);
    }
    return found ? reads : NULL;
}
