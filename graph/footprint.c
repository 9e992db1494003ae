#include "graph/footprint.h"

#include <string.h>

enum { WIDEST_TIGHT_REACH = 16, MOST_BISECTIONS = 4 };

/* Inclusive. Only an i32 or a bool is ever less than ANY. */
typedef struct Interval {
    int64_t low, high;
} Interval;

static const Interval ANY = {INT32_MIN, INT32_MAX};

typedef struct Evaluation {
    const Binding *binding;
    bool applies_boundaries;
    Interval *values;  /* by node id */
    Box cells, *reads; /* by slot */
    /* A cut through the cells that would settle a comparison; the axis is NO_AXIS without one. */
    int cut_axis;
    int64_t cut;
} Evaluation;

bool reach_is_tight(Reach reach) {
    return reach.bounded && reach.high - reach.low <= WIDEST_TIGHT_REACH;
}

static bool is_point(Interval interval) {
    return interval.low == interval.high;
}

static Interval point(int64_t value) {
    return (Interval){value, value};
}

static Interval joined(Interval a, Interval b) {
    return (Interval){least(a.low, b.low), most(a.high, b.high)};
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

static Interval compare(Evaluation *self, const Node *node, Interval a, Interval b) {
    if (node->arguments[0]->type != LK_I32)
        return ANY;
    if (node->op == OP_EQ || node->op == OP_NE)
        return a.high < b.low || b.high < a.low ? point(node->op == OP_NE)
               : is_point(a) && is_point(b)     ? point(node->op == OP_EQ)
                                                : ANY;
    int64_t slack = node->op == OP_LE;
    propose_cut(self, node->arguments[0], b, slack);
    propose_cut(self, node->arguments[1], a, 1 - slack);
    return (Interval){a.high < b.low + slack, a.low < b.high + slack};
}

static Interval calculate(Evaluation *self, const Node *node) {
    Interval a = self->values[node->arguments[0]->id];
    Interval b = node->count > 1 ? self->values[node->arguments[1]->id] : a;
    bool is_bool = node->type == LK_BOOL, divides = is_point(b) && b.low > 0;
    if (op_is(node->op, COMPARES))
        return compare(self, node, a, b);
    switch (node->op) {
    case OP_ADD: return (Interval){a.low + b.low, a.high + b.high};
    case OP_SUB: return (Interval){a.low - b.high, a.high - b.low};
    case OP_NEG: return (Interval){-a.high, -a.low};
    case OP_MUL:
        return joined(joined(point(a.low * b.low), point(a.low * b.high)),
                      joined(point(a.high * b.low), point(a.high * b.high)));
    case OP_DIV:
        return divides ? (Interval){floor_divide(a.low, b.low), floor_divide(a.high, b.low)} : ANY;
    case OP_MOD: return divides ? (Interval){0, b.low - 1} : ANY;
    case OP_MIN: return (Interval){least(a.low, b.low), least(a.high, b.high)};
    case OP_MAX: return (Interval){most(a.low, b.low), most(a.high, b.high)};
    case OP_AND: return is_bool ? (Interval){a.low & b.low, a.high & b.high} : ANY;
    case OP_OR: return is_bool ? (Interval){a.low | b.low, a.high | b.high} : ANY;
    case OP_NOT: return is_bool ? (Interval){!a.high, !a.low} : ANY;
    case OP_CAST: return node->arguments[0]->type == LK_BOOL ? a : ANY;
    case OP_SELECT: {
        Interval other = self->values[node->arguments[2]->id];
        return a.low ? b : a.high ? joined(b, other) : other;
    }
    default: return ANY;
    }
}

static Interval evaluate(Evaluation *self, const Node *node) {
    const Binding *binding = self->binding;
    switch (node->op) {
    case OP_CONSTANT: return point(node->constant.whole);
    case OP_ARGUMENT: return point(binding->scalars[node->number].whole);
    case OP_INDEX:
        return (Interval){self->cells.low[node->number], self->cells.high[node->number] - 1};
    case OP_EXTENT:
        return node->array->slot < 0
                   ? ANY
                   : point(binding->slots[node->array->slot].extent[node->number]);
    case OP_FOR: {
        Interval start = self->values[node->arguments[0]->id];
        int64_t last = self->values[node->arguments[1]->id].high - 1;
        return self->values[node->arguments[2]->id].low > 0
                   ? (Interval){start.low, most(last, start.low)}
                   : ANY;
    }
    default: return op_is(node->op, PURE) ? calculate(self, node) : ANY;
    }
}

/* ---- Reads ---- */

static void note_load(Evaluation *self, const Node *load) {
    const Slot *slot = &self->binding->slots[load->array->slot];
    Box box = {0};
    for (int axis = 0; axis < slot->array->rank; axis++) {
        Interval index = self->values[load->arguments[axis]->id];
        int64_t last = slot->extent[axis] - 1;
        Boundary boundary = load->boundary[axis];
        if (self->applies_boundaries && (index.low < 0 || index.high > last))
            index = boundary == BOUNDARY_WRAP || boundary == BOUNDARY_MIRROR ? ANY
                    : boundary == BOUNDARY_CLAMP
                        ? (Interval){clamped(index.low, 0, last), clamped(index.high, 0, last)}
                        : index;
        box.low[axis] = index.low;
        box.high[axis] = index.high + 1;
    }
    Box *read = &self->reads[load->array->slot];
    *read = box_around(*read, &box, slot->array->rank);
}

static void evaluate_block(Evaluation *self, const Block *block) {
    for (const Node *node = block->first; node; node = node->next) {
        bool is_followed =
            op_is(node->op, VALUE) && (node->type == LK_I32 || node->type == LK_BOOL);
        Interval value = is_followed ? evaluate(self, node) : ANY;
        Interval all = node->type == LK_BOOL ? (Interval){0, 1} : ANY;
        self->values[node->id] = value.low < all.low || value.high > all.high ? all : value;
        if (node->op == OP_LOAD && node->array->slot >= 0)
            note_load(self, node);
        if (!op_is(node->op, NESTS))
            continue;
        Interval test = node->op == OP_IF ? self->values[node->arguments[0]->id] : (Interval){0, 1};
        if (test.high)
            evaluate_block(self, &node->body);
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
