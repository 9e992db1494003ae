#include "simd/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/range.h"
#include "ir/work.h"
#include "simd/rows.h"
#include "simd/terms.h"

/* With more axes, rows are mostly too short to gain by groups. */
static bool keeps_to_column(const Lanes *lanes, const Node *emit) {
    int last = emit->array->rank - 1;
    const AxisMap *map = &emit->array->map[last];
    return lanes->kernel->rank == 2 && emit->boundary[last] <= BOUNDARY_INSIDE &&
           map_is_stencil(map) && map->cell_axis == 1 && map->low == map->high;
}

static void survey_access(Survey *found, const Node *node, double weight) {
    const Lanes *lanes = found->lanes;
    Access access = classify_access(lanes, node);
    bool is_shuffled = node->op == OP_LOAD && access.kind >= ACCESS_STRIDED &&
                       ((access.step && llabs(access.step) <= WIDEST_SHUFFLED_STEP) ||
                        stretch_of(lanes, node).shift);
    AccessKind kind = is_shuffled ? ACCESS_UNIFORM : access.kind;
    found->cost += weight * (is_shuffled ? 2 * (double)most(llabs(access.step), 1) : 0);
    found->has_locals |= node->array->kind == ARRAY_LOCAL;
    found->gathers += kind == ACCESS_GATHER;
    found->gathers_along_rows += kind == ACCESS_GATHER && node->op == OP_LOAD &&
                                 access.axis == node->array->rank - 1 &&
                                 !lanes->of[node->arguments[access.axis]->id].by_row;
    found->reads_columns |= node->op == OP_LOAD && kind == ACCESS_STRIDED &&
                            node->array->rank > 1 &&
                            lanes->of[node->arguments[node->array->rank - 1]->id].by_row;
    found->cost += weight * (kind >= ACCESS_STRIDED ? 12 : 0);
    found->has_turned_read |= is_turned_read(lanes, node);
    found->walks_column |= walks_column(lanes, node);
    found->emits |= node->op == OP_EMIT;
    if (node->op == OP_EMIT && (collector_is_ordered(node->array) || node->array->rank)) {
        found->must_keep_order = true;
        /* Only the cells of one column meet in such an element, and a group's rows run in order. */
        bool is_down = node->array->rank && node->array->emits.most == 1 &&
                       node->array->collect != COLLECT_LIST && access.kind == ACCESS_CONTIGUOUS &&
                       keeps_to_column(lanes, node);
        found->sums_columns |= is_down;
        found->emits_to_array |= node->array->rank && !is_down;
        found->by_size[4]++;
    }
    if (node->op == OP_LOAD && kind == ACCESS_CONTIGUOUS && node->array->kind == ARRAY_PARAMETER) {
        PUSH(found->arena, found->loads, (Node *)node);
        found->shares_in_loop |= weight > 1 && !lanes->of[node->id].by_row;
    }
    for (int axis = 0; axis < node_index_count(node); axis++) {
        const Node *index = node->arguments[axis];
        bool checked = node->boundary[axis] == BOUNDARY_CHECK;
        found->may_fault |= checked;
        found->needs_single_rows |=
            checked && is_uniform(lanes, index) && lanes->of[index->id].by_row;
        found->trusts_data |= lanes->of[index->id].from_memory;
    }
}

static void survey_decision(Survey *found, const Node *node) {
    const Lanes *lanes = found->lanes;
    found->has_loop |= op_is(node->op, REPEATS);
    found->diverges |= lanes->flow[node->id].parks;
    found->may_fault |= node->op == OP_ASSERT;
    found->trusts_data |= node->op == OP_LOOP;
    for (int i = 0; i < node->count; i++) {
        Lane lane = lanes->of[node->arguments[i]->id];
        found->needs_single_rows |= lane.by_row && is_uniform(lanes, node->arguments[i]);
        found->is_steered |= lane.from_memory;
        found->trusts_data |= lane.from_memory && node->op != OP_IF;
    }
}

static void survey_block(Survey *found, const Block *block, double weight) {
    FOR_EACH_NODE (node, *block) {
        bool varying = found->lanes->of[node->id].varying;
        int cost =
            varying || node->op == OP_EMIT || node->op == OP_OUTPUT ? OP_INFO[node->op].cost : 0;
        found->size++;
        found->rounds = fmax(found->rounds, weight);
        found->cost += weight * cost;
        bool divides = varying && uses_divider(node);
        *(!divides             ? &found->operations
          : node->op == OP_DIV ? &found->divisions
                               : &found->roots) += weight * (divides                 ? 1
                                                             : op_is(node->op, PURE) ? cost
                                                                                     : 0);
        found->by_invariants += weight * (varying && divides_by_invariant(node));
        found->by_size[found->halves[node->id] ? 2 : type_size(node->type)] +=
            (varying || node->op == OP_OUTPUT) && node->type != LK_BOOL;
        found->carried += varying && node->op == OP_VARIABLE;
        found->has_routine |= varying && op_is(node->op, ROUTINE);
        for (int i = 0; i < node->count; i++)
            if (node->arguments[i])
                found->depth[node->id] =
                    (int)most(found->depth[node->id], found->depth[node->arguments[i]->id] + cost);
        found->longest_chain = (int)most(found->longest_chain, found->depth[node->id]);
        if (op_is(node->op, ACCESSES))
            survey_access(found, node, weight);
        if (op_is(node->op, NESTS) || node->op == OP_ASSERT)
            survey_decision(found, node);
        survey_block(found, &node->body,
                     op_is(node->op, REPEATS) ? weight * likely_trips(node, NULL) : weight);
        survey_block(found, &node->otherwise, weight);
    }
}

Survey survey_version(Arena *arena, const Lanes *lanes) {
    Survey found = {arena, lanes, find_halves(arena, lanes),
                    .depth = NEW_ARRAY(arena, int, lanes->kernel->node_count)};
    survey_block(&found, &lanes->kernel->body, 1);
    return found;
}

/* Whether `below` is what `load` reads for the cell one or two rows down. */
static bool is_next_row(const Node *load, const Node *below, int row_axis) {
    bool is_at[] = {load->array == below->array, load->array == below->array};
    for (int axis = 0; load->array == below->array && axis < load->array->rank; axis++) {
        Affine a = affine_of(load->arguments[axis]), b = affine_of(below->arguments[axis]);
        bool same = affine_same_terms(&a, &b);
        int64_t distance = b.constant - a.constant, step = affine_take_index(&a, row_axis);
        is_at[0] &= same && distance == step;
        is_at[1] &= same && distance == 2 * step;
    }
    return load != below && (is_at[0] || is_at[1]);
}

int shared_loads(const Survey *found) {
    int shared = 0;
    FOR_EACH (load, found->loads) {
        bool is_shared = !found->lanes->of[(*load)->id].by_row;
        for (int i = 0; i < found->loads.count && !is_shared; i++)
            is_shared = is_next_row(*load, found->loads.items[i], found->lanes->kernel->rank - 2);
        shared += is_shared;
    }
    return shared;
}
