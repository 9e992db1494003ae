#include "graph/footprint.h"

#include <string.h>

#include "ir/interval.h"

enum { WIDEST_TIGHT_REACH = 16, MOST_BISECTIONS = 4, MOST_GUARDS = 8 };

/* Where one read or emit may go. */
typedef struct Touched {
    const Node *access;
    Box box;
} Touched;

typedef struct Touches {
    Arena *arena;
    LIST(Touched) list;
} Touches;

typedef struct Evaluation {
    const Binding *binding;
    bool applies_boundaries;
    Interval *values;  /* by node id */
    Box cells, *reads; /* by slot */
    /* A cut through the cells that would settle a comparison; the axis is NO_AXIS without one. */
    int cut_axis;
    int64_t cut;
    Touches *touches; /* to add each access to, or null */
} Evaluation;

bool reach_is_tight(Reach reach) {
    return reach.bounded && reach.high - reach.low <= WIDEST_TIGHT_REACH;
}

/* ---- Values ---- */

/* Only an axis that is cut already is worth cutting again. */
static void propose_cut(Evaluation *self, const Node *index, Interval bound, int64_t shift) {
    if (index->op != OP_INDEX || !is_point(bound) || self->cut_axis != NO_AXIS)
        return;
    int axis = index->number;
    int64_t cut = bound.low + shift;
    if (box_length(&self->cells, axis) < self->binding->domain.high[axis] &&
        self->cells.low[axis] < cut && cut < self->cells.high[axis]) {
        self->cut_axis = axis;
        self->cut = cut;
    }
}

static Interval evaluate(Evaluation *self, const Node *node) {
    const Binding *binding = self->binding;
    switch (node->op) {
    case OP_ARGUMENT: return point_interval(binding->scalars[node->number].whole);
    case OP_INDEX:
        return (Interval){self->cells.low[node->number], self->cells.high[node->number] - 1};
    case OP_EXTENT:
        return node->array->slot < 0
                   ? ANY_INTERVAL
                   : point_interval(binding->slots[node->array->slot].extent[node->number]);
    case OP_FOR: {
        Interval start = self->values[node->arguments[0]->id];
        int64_t last = self->values[node->arguments[1]->id].high - 1;
        return self->values[node->arguments[2]->id].low > 0
                   ? (Interval){start.low, most(last, start.low)}
                   : ANY_INTERVAL;
    }
    case OP_LT:
    case OP_LE: {
        Node *const *sides = node->arguments;
        propose_cut(self, sides[0], self->values[sides[1]->id], node->op == OP_LE);
        propose_cut(self, sides[1], self->values[sides[0]->id], node->op == OP_LT);
        return interval_of(node, self->values);
    }
    default: return interval_of(node, self->values);
    }
}

/* ---- Reads ---- */

static void note_access(Evaluation *self, const Node *access) {
    const Slot *slot = &self->binding->slots[access->array->slot];
    Box box = {0};
    for (int axis = 0; axis < node_index_count(access); axis++) {
        Interval index = self->values[access->arguments[axis]->id];
        int64_t last = slot->extent[axis] - 1;
        Boundary boundary = access->boundary[axis];
        if (self->applies_boundaries && (index.low < 0 || index.high > last))
            index = boundary >= BOUNDARY_WRAP && boundary <= BOUNDARY_SYMMETRIC ? ANY_INTERVAL
                    : boundary == BOUNDARY_CLAMP
                        ? (Interval){clamped(index.low, 0, last), clamped(index.high, 0, last)}
                        : index;
        box.low[axis] = index.low;
        box.high[axis] = index.high + 1;
    }
    if (self->touches)
        PUSH(self->touches->arena, self->touches->list, (Touched){access, box});
    Box *read = &self->reads[access->array->slot];
    *read = box_around(*read, &box, slot->array->rank);
}

static void evaluate_block(Evaluation *self, const Block *block);

/* With the cell's indices held to what the conditions, all of which hold there, say of them. */
static void evaluate_guarded(Evaluation *self, const Block *block, const Node *const *conditions,
                             int count) {
    if (count == 0) {
        evaluate_block(self, block);
        return;
    }
    const Node *test = conditions[count - 1];
    if (test->op == OP_AND && count < MOST_GUARDS) {
        const Node *parts[MOST_GUARDS];
        memcpy((void *)parts, (const void *)conditions, sizeof *parts * (size_t)count);
        parts[count - 1] = test->arguments[0];
        parts[count] = test->arguments[1];
        evaluate_guarded(self, block, parts, count + 1);
        return;
    }
    bool compares = test->op == OP_LT || test->op == OP_LE;
    const Node *left = compares ? test->arguments[0] : test;
    const Node *right = compares ? test->arguments[1] : test;
    Interval *values = self->values, low = values[left->id], high = values[right->id];
    if (compares && left->op == OP_INDEX)
        values[left->id].high = clamped(high.high - (test->op == OP_LT), low.low, low.high);
    if (compares && right->op == OP_INDEX)
        values[right->id].low = clamped(low.low + (test->op == OP_LT), high.low, high.high);
    evaluate_guarded(self, block, conditions, count - 1);
    values[left->id] = low;
    values[right->id] = high;
}

static void evaluate_block(Evaluation *self, const Block *block) {
    for (const Node *node = block->first; node; node = node->next) {
        self->values[node->id] = interval_in_type(evaluate(self, node), node->type);
        if (node->op == OP_LOAD ? node->array->slot >= 0 : node->op == OP_EMIT && self->touches)
            note_access(self, node);
        if (!op_is(node->op, NESTS))
            continue;
        Interval test = node->op == OP_IF ? self->values[node->arguments[0]->id] : (Interval){0, 1};
        if (test.high)
            evaluate_guarded(self, &node->body, (const Node *const *)node->arguments,
                             node->op == OP_IF);
        if (!test.low)
            evaluate_block(self, &node->otherwise);
    }
}

static void evaluate_reads(Evaluation self, int bisections) {
    Box before[self.binding->kernel->slot_count];
    memcpy(before, self.reads, sizeof before);
    self.cut_axis = NO_AXIS;
    evaluate_block(&self, &self.binding->kernel->setup);
    evaluate_block(&self, &self.binding->kernel->body);
    if (self.cut_axis == NO_AXIS || bisections == 0)
        return;
    memcpy(self.reads, before, sizeof before);
    Evaluation other = self;
    self.cells.high[self.cut_axis] = other.cells.low[self.cut_axis] = self.cut;
    evaluate_reads(other, bisections - 1);
    evaluate_reads(self, bisections - 1);
}

Footprints footprints_new(Arena *arena, const Binding *binding) {
    return (Footprints){binding, NEW_ARRAY(arena, Interval, binding->kernel->node_count)};
}

static void find_reads(const Footprints *footprints, const Box *cells, bool applies_boundaries,
                       Box *reads) {
    memset(reads, 0, sizeof *reads * (size_t)footprints->binding->kernel->slot_count);
    evaluate_reads((Evaluation){footprints->binding, applies_boundaries, footprints->values, *cells,
                                .reads = reads},
                   MOST_BISECTIONS);
}

Box footprint_unbounded(Arena *arena, const Binding *binding, int slot, const Box *cells) {
    Footprints footprints = footprints_new(arena, binding);
    Box *reads = NEW_ARRAY(arena, Box, binding->kernel->slot_count);
    find_reads(&footprints, cells, false, reads);
    return reads[slot];
}

static bool is_loose(const Slot *slot) {
    for (int axis = 0; axis < slot->array->rank; axis++) {
        Reach reach = slot->reach[axis];
        if (!reach.bounded || (reach.cell_axis != NO_AXIS && !reach_is_tight(reach)))
            return true;
    }
    return false;
}

void footprints_find(const Footprints *footprints, const Box *cells, Box *boxes) {
    const Binding *binding = footprints->binding;
    bool has_loose = false;
    for (int slot = 0; slot < binding->kernel->input_count; slot++)
        has_loose |= is_loose(&binding->slots[slot]);
    if (has_loose)
        find_reads(footprints, cells, true, boxes);
    for (int slot = 0; slot < binding->kernel->slot_count; slot++) {
        Box box = binding_box(binding, slot, cells);
        bool is_narrowed = slot < binding->kernel->input_count && is_loose(&binding->slots[slot]);
        boxes[slot] =
            is_narrowed ? box_overlap(box, &boxes[slot], binding->slots[slot].array->rank) : box;
    }
}

Box footprint_of(Arena *arena, const Binding *binding, int slot, const Box *cells) {
    int rank = binding->kernel->rank;
    if (!box_cells(cells, rank))
        return (Box){0};
    if (!is_loose(&binding->slots[slot]) || !box_contains(&binding->domain, cells, rank))
        return binding_box(binding, slot, cells);
    Footprints footprints = footprints_new(arena, binding);
    Box *boxes = NEW_ARRAY(arena, Box, binding->kernel->slot_count);
    footprints_find(&footprints, cells, boxes);
    return boxes[slot];
}

/* Judged by the first slice of the domain along an axis, the middle one and the last. */
static bool slices_read_less(Arena *arena, const Binding *binding, int slot, int axis,
                             int64_t elements) {
    for (int half = 0; half <= 2; half++) {
        Box slice = binding->domain;
        slice.low[axis] = (slice.high[axis] - 1) * half / 2;
        slice.high[axis] = slice.low[axis] + 1;
        Box read = footprint_of(arena, binding, slot, &slice);
        if (2 * box_cells(&read, binding->slots[slot].array->rank) > elements)
            return false;
    }
    return true;
}

unsigned footprint_follows(Arena *arena, const Binding *binding, int slot) {
    const Slot *own = &binding->slots[slot];
    int rank = own->array->rank;
    unsigned axes = 0;
    bool is_mapped = true;
    for (int axis = 0; axis < rank; axis++) {
        is_mapped &= own->reach[axis].bounded;
        if (own->reach[axis].bounded && own->reach[axis].cell_axis != NO_AXIS)
            axes |= 1U << own->reach[axis].cell_axis;
    }
    if (is_mapped)
        return axes;
    Box all = footprint_of(arena, binding, slot, &binding->domain);
    for (int axis = 0; axis < binding->kernel->rank; axis++)
        if (!(axes >> axis & 1) &&
            slices_read_less(arena, binding, slot, axis, box_cells(&all, rank)))
            axes |= 1U << axis;
    return axes;
}

/* ---- Each access by itself ---- */

static Touches find_touches(Arena *arena, const Binding *binding) {
    Touches touches = {.arena = arena};
    evaluate_reads((Evaluation){binding, true, footprints_new(arena, binding).values,
                                binding->domain, NEW_ARRAY(arena, Box, binding->kernel->slot_count),
                                .touches = &touches},
                   0);
    return touches;
}

bool footprint_sets_unread(Arena *arena, const Binding *binding, const Array *collector) {
    Touches touches = find_touches(arena, binding);
    FOR_EACH (set, touches.list) {
        for (int i = 0; set->access->array == collector && i < touches.list.count; i++) {
            const Touched *read = &touches.list.items[i];
            Box shared = box_overlap(set->box, &read->box, collector->rank);
            if (read->access->array == collector->from && box_cells(&shared, collector->rank))
                return false;
        }
    }
    return true;
}

static void find_other_fault(Node *node, void *found) {
    *(bool *)found |= node->op == OP_ASSERT ||
                      (op_is(node->op, ACCESSES) && node->array->slot < 0 && node_may_fault(node));
}

bool footprint_stays_inside(Arena *arena, const Binding *binding) {
    bool may_fail = false;
    function_visit(binding->kernel, find_other_fault, &may_fail);
    Touches touches = find_touches(arena, binding);
    FOR_EACH (touch, touches.list) {
        const int64_t *extent = binding->slots[touch->access->array->slot].extent;
        for (int axis = 0; axis < node_index_count(touch->access); axis++)
            may_fail |= !extent[axis] ||
                        (touch->access->boundary[axis] == BOUNDARY_CHECK &&
                         (touch->box.low[axis] < 0 || touch->box.high[axis] > extent[axis]));
    }
    return !may_fail;
}
