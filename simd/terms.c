#include "simd/terms.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/range.h"
#include "simd/regions.h"

enum { BUCKETS = 256, MOST_COST = 1000, FURTHEST = 1 << 10 };

/* An argument, as it lies against its operation. */
typedef struct Operand {
    int kind, row, column;
} Operand;

typedef struct Kind {
    const Node *first, *latest;
    Operand operands[3];
    struct Kind *next; /* in its bucket */
} Kind;

typedef struct Finder {
    Arena *arena;
    const Lanes *lanes;
    Term *terms;
    Kind *buckets[BUCKETS];
} Finder;

/* ---- Reads ---- */

/* Takes the constant out of an index that moves with the row or the column. Returns false if it
 * moves in any other way. */
static bool take_offset(const Lanes *lanes, Affine *form, Term *term) {
    int last = lanes->kernel->rank - 1, moves = 0;
    for (int i = 0; i < form->count; i++) {
        const Node *value = form->terms[i].value;
        if (is_uniform(lanes, value) && !lanes->of[value->id].by_row)
            continue;
        if (value->op != OP_INDEX || form->terms[i].factor != 1 || moves++ ||
            llabs(form->constant) > FURTHEST)
            return false;
        *(value->number == last ? &term->column : &term->row) = (int)form->constant;
        form->constant = 0;
    }
    return true;
}

/* Sets where a read lies. Returns false unless the row and the column each move one index at most.
 */
static bool place_read(const Lanes *lanes, const Node *load, Term *term) {
    int rows = 0, columns = 0;
    for (int axis = 0; axis < load->array->rank; axis++) {
        Node *index = load->arguments[axis];
        Affine form = affine_of(index);
        rows += lanes->of[index->id].by_row;
        columns += !is_uniform(lanes, index);
        if (!take_offset(lanes, &form, term))
            return false;
    }
    return rows <= 1 && columns <= 1;
}

/* A row that is known to be inside is the same under any mode. */
static bool are_alike_reads(const Finder *finder, const Kind *kind, const Node *load) {
    const Node *first = kind->first;
    for (int axis = 0; first->array == load->array && axis < load->array->rank; axis++) {
        Affine a = affine_of(first->arguments[axis]), b = affine_of(load->arguments[axis]);
        Term unused = {0};
        if (!take_offset(finder->lanes, &a, &unused) || !take_offset(finder->lanes, &b, &unused) ||
            a.constant != b.constant || !affine_same_terms(&a, &b))
            return false;
        Boundary mode = row_boundary(load, axis);
        for (const Node *other = first; mode && other; other = finder->terms[other->id].next)
            if (row_boundary(other, axis) && row_boundary(other, axis) != mode)
                return false;
    }
    return first->array == load->array;
}

/* ---- Operations ---- */

static bool comes_before(Operand a, Operand b) {
    return a.kind != b.kind ? a.kind < b.kind
           : a.row != b.row ? a.row < b.row
                            : a.column < b.column;
}

/* An operation lies where the least of its arguments do. */
static void place_operation(const Finder *finder, const Node *node, Term *term, Operand *operands) {
    const Lanes *lanes = finder->lanes;
    int row = INT32_MAX, column = INT32_MAX;
    for (int i = 0; i < node->count; i++) {
        const Node *argument = node->arguments[i];
        const Term *own = &finder->terms[argument->id];
        row = lanes->of[argument->id].by_row ? (int)least(row, own->row) : row;
        column = is_uniform(lanes, argument) ? column : (int)least(column, own->column);
        term->cost += own->cost;
        term->stage = (int)most(term->stage, own->stage);
    }
    term->row = row == INT32_MAX ? 0 : row;
    term->column = column == INT32_MAX ? 0 : column;
    for (int i = 0; i < node->count; i++) {
        const Node *argument = node->arguments[i];
        const Term *own = &finder->terms[argument->id];
        operands[i] = (Operand){own->kind ? own->kind->id : argument->id,
                                lanes->of[argument->id].by_row ? own->row - row : 0,
                                is_uniform(lanes, argument) ? 0 : own->column - column};
    }
    if ((op_is(node->op, COMMUTES) || node->op == OP_FMA) &&
        comes_before(operands[1], operands[0])) {
        Operand first = operands[1];
        operands[1] = operands[0];
        operands[0] = first;
    }
}

static bool is_of_kind(const Finder *finder, const Kind *kind, const Kind *own) {
    const Node *node = own->first;
    if (kind->first->op != node->op || kind->first->type != node->type)
        return false;
    if (node->op == OP_LOAD)
        return are_alike_reads(finder, kind, node);
    for (int i = 0; i < node->count; i++)
        if (comes_before(kind->operands[i], own->operands[i]) ||
            comes_before(own->operands[i], kind->operands[i]))
            return false;
    return true;
}

static const Node *join_kind(Finder *finder, Kind own) {
    const Node *node = own.first;
    int hash = node->op == OP_LOAD ? node->array->id : own.operands[0].kind + own.operands[1].kind;
    Kind **bucket = &finder->buckets[hash % BUCKETS];
    for (Kind *kind = *bucket; kind; kind = kind->next) {
        if (!is_of_kind(finder, kind, &own))
            continue;
        kind->latest = finder->terms[kind->latest->id].next = node;
        return kind->first;
    }
    own.next = *bucket;
    *bucket = arena_copy(finder->arena, &own, sizeof own);
    return node;
}

static bool is_term(const Finder *finder, const Node *node) {
    bool is = op_is(node->op, PURE) || (node->op == OP_LOAD && node->array->kind != ARRAY_LOCAL &&
                                        node->array->kind != ARRAY_COLLECTOR);
    for (int axis = 0; is && node->op == OP_LOAD && axis < node->array->rank; axis++)
        is = node->boundary[axis] == BOUNDARY_INSIDE;
    for (int i = 0; is && i < node->count; i++)
        is = !node->arguments[i] || node->arguments[i]->invariant ||
             finder->terms[node->arguments[i]->id].kind;
    return is;
}

static void add_term(Finder *finder, const Node *node) {
    bool varies = finder->lanes->of[node->id].varying;
    Term term = {.cost = varies ? OP_INFO[node->op].cost : 0};
    Kind own = {.first = node, .latest = node};
    if (node->op != OP_LOAD)
        place_operation(finder, node, &term, own.operands);
    bool has_kin = node->op == OP_LOAD ? place_read(finder->lanes, node, &term) : node->count > 0;
    term.kind = has_kin ? join_kind(finder, own) : node;
    term.stage += varies && uses_divider(node);
    term.cost = (int)least(term.cost, MOST_COST);
    finder->terms[node->id] = term;
}

const Term *find_terms(Arena *arena, const Lanes *lanes) {
    Finder finder = {arena, lanes, .terms = NEW_ARRAY(arena, Term, lanes->kernel->node_count)};
    FOR_EACH_NODE (node, lanes->kernel->body)
        if (is_term(&finder, node))
            add_term(&finder, node);
    return finder.terms;
}
