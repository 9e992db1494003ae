#include "ir/emits.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/range.h"
#include "ir/work.h"

enum { MOST_COUNTED = 1024, FEW_TERMS = 32 };

static bool is_emit_to(const Node *node, const Array *collector) {
    return node->op == OP_EMIT && node->array->id == collector->id;
}

static bool has_constant_bounds(const Node *loop) {
    bool has = loop->op == OP_FOR;
    for (int i = 0; i < loop->count; i++)
        has &= loop->arguments[i]->op == OP_CONSTANT;
    return has;
}

/* Above MOST_COUNTED if there is no such bound. */
static double most_emits(const Block *block, const Array *collector, bool counts_rounds) {
    double count = 0;
    FOR_EACH_NODE (node, *block) {
        double inside = most_emits(&node->body, collector, counts_rounds) +
                        most_emits(&node->otherwise, collector, counts_rounds);
        if (op_is(node->op, REPEATS) && inside > 0)
            inside *= counts_rounds && has_constant_bounds(node) ? likely_trips(node, NULL)
                                                                 : MOST_COUNTED + 1;
        count += is_emit_to(node, collector) + inside;
    }
    return count > MOST_COUNTED ? MOST_COUNTED + 1 : count;
}

typedef struct RowSearch {
    const Array *collector;
    const Node *first;
    bool differs;
} RowSearch;

static void compare_emit(Node *node, void *context) {
    RowSearch *search = context;
    if (!is_emit_to(node, search->collector))
        return;
    search->first = search->first ? search->first : node;
    for (int axis = 0; axis < search->collector->rank; axis++)
        search->differs |= node->arguments[axis] != search->first->arguments[axis];
}

static bool emits_by_row(const Function *kernel, const Array *collector) {
    RowSearch search = {.collector = collector};
    block_visit(&kernel->body, compare_emit, &search);
    bool does = search.first && !search.differs && collector->collect < COLLECT_SET;
    for (int axis = 0; does && axis < collector->rank; axis++)
        does = is_same_along_row(kernel, search.first->arguments[axis], true);
    return does && collector->rank;
}

/* The bit of the cell's axis that an index moves in step with, and never comes round on; or 0. */
static unsigned axis_followed(const Function *kernel, const Node *emit, int axis) {
    Node *index = emit->arguments[axis], *extent = emit->array->extent[axis];
    bool is_remainder = index->op == OP_MOD && index->arguments[1] == extent;
    Affine form = affine_of(is_remainder ? index->arguments[0] : index);
    int along = affine_axis(&form);
    bool follows = along >= 0 && llabs(affine_take_index(&form, along)) == 1 &&
                   (kernel->domain[along] == extent ||
                    !(is_remainder || emit->boundary[axis] == BOUNDARY_WRAP));
    for (int i = 0; i < form.count; i++)
        follows &= form.terms[i].value->invariant;
    return follows ? 1U << along : 0;
}

static bool are_one_to_one(const Function *kernel, const Block *block, const Array *collector) {
    bool are = true;
    FOR_EACH_NODE (node, *block) {
        unsigned followed = 0;
        for (int axis = 0; is_emit_to(node, collector) && axis < collector->rank; axis++)
            followed |= axis < node_index_count(node) ? axis_followed(kernel, node, axis) : 0;
        are &= (!is_emit_to(node, collector) || followed == (1U << kernel->rank) - 1) &&
               are_one_to_one(kernel, &node->body, collector) &&
               are_one_to_one(kernel, &node->otherwise, collector);
    }
    return are;
}

Emits find_emits(const Function *kernel, const Array *collector) {
    int count = (int)most_emits(&kernel->body, collector, true);
    return (Emits){count > MOST_COUNTED ? 0 : (int)most(count, 1), emits_by_row(kernel, collector),
                   .are_few = collector->rank && count <= FEW_TERMS &&
                              are_one_to_one(kernel, &kernel->body, collector)};
}

void note_emits(Function *kernel, Function *written) {
    for (int i = 0; i < kernel->results.count; i++) {
        Array *array = kernel->results.items[i].array;
        if (array->kind == ARRAY_COLLECTOR)
            array->emits = written->results.items[i].array->emits = find_emits(kernel, array);
    }
}

int count_emit_sites(const Function *kernel, const Array *collector) {
    return (int)most_emits(&kernel->body, collector, false);
}

bool emits_may_be_apart(const Function *kernel, const Array *collector) {
    unsigned followed = 0;
    for (int axis = 0; axis < collector->rank; axis++)
        if (collector->map[axis].low && collector->map[axis].cell_axis != NO_AXIS)
            followed |= 1U << collector->map[axis].cell_axis;
    return followed == (1U << kernel->rank) - 1;
}

/* Whether a loop counts through all of an extent, either way. */
static bool spans(const Node *loop, Node *extent) {
    Node *const *bounds = loop->arguments;
    Affine first = affine_of(bounds[0]), whole = affine_of(extent);
    return (node_is_whole(bounds[2], 1) && node_is_whole(bounds[0], 0) && bounds[1] == extent) ||
           (node_is_whole(bounds[2], -1) && node_is_whole(bounds[1], -1) &&
            affine_same_terms(&first, &whole) && first.constant == whole.constant - 1);
}

static bool reaches_all(const Function *kernel, const Node *emit, int loops) {
    bool does = emit->array->rank == kernel->rank + loops;
    for (int axis = 0; does && axis < emit->array->rank; axis++) {
        const Node *index = emit->arguments[axis];
        Node *extent = emit->array->extent[axis];
        does = index->op == OP_INDEX ? kernel->domain[index->number] == extent
                                     : index->op == OP_FOR && spans(index, extent);
        for (int other = 0; other < axis; other++)
            does &= emit->arguments[other] != index;
    }
    return does;
}

static bool block_sets_all(const Function *kernel, const Block *block, const Array *collector,
                           int loops) {
    FOR_EACH_NODE (node, *block)
        if (node->op == OP_FOR ? block_sets_all(kernel, &node->body, collector, loops + 1)
                               : is_emit_to(node, collector) && reaches_all(kernel, node, loops))
            return true;
    return false;
}

bool sets_every_element(const Function *kernel, const Array *collector) {
    return collector->collect == COLLECT_SET &&
           block_sets_all(kernel, &kernel->body, collector, 0) &&
           !count_operations(kernel, OP_EXIT);
}
