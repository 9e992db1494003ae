#include "ir/idioms/patterns.h"

#include <math.h>

#include "ir/idioms/suppose.h"
#include "ir/range.h"

enum {
    MOST_VISITS = 256,
    FEWEST_PROBES = 3, /* that make an unrolled search */
    SHORTEST_ROW = 8   /* below which a lane's elements are components, or a stencil's */
};

const char *pattern_name(PatternKind kind) {
    static const char *const names[] = {"scan-per-bin", "search-per-slot", "prefix-per-cell",
                                        "row-per-lane"};
    return names[kind];
}

/* ---- What the recognisers share ---- */

static bool reads_parameter(const Node *node) {
    return node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER;
}

static int last_axis_in(Sources sources) {
    return sources & FROM_AXES ? 63 - __builtin_clzll(sources & FROM_AXES) : NO_AXIS;
}

static Node *without_casts(Node *value) {
    while (value->op == OP_CAST)
        value = value->arguments[0];
    return value;
}

/* The first read inside `loop`, of those that change in it, from an array that `value` uses. */
static Node *load_behind(const Origins *origins, const Node *value, const Node *loop) {
    FOR_EACH_INSIDE (node, origins, loop)
        if (reads_parameter(*node) && changes_in(origins, *node, loop) &&
            sources_of(origins, value) & from_array((*node)->array))
            return *node;
    return NULL;
}

/* Whether the node assigns to a variable that outlives the loop's rounds, and is no counter. */
static bool carries(const Origins *origins, const Node *node, const Node *loop) {
    return node->op == OP_SET && !is_inside(origins, node->target, loop) &&
           !is_counter(origins, node->target);
}

static bool is_get_of(const Node *value, const Node *variable) {
    return value->op == OP_GET && value->target == variable;
}

static Accumulation accumulation_of(Node *set) {
    Node *variable = set->target, *value = set->arguments[0];
    while (value->op == OP_SELECT &&
           (is_get_of(value->arguments[1], variable) || is_get_of(value->arguments[2], variable)))
        value = value->arguments[is_get_of(value->arguments[1], variable) ? 2 : 1];
    if (value->op == OP_FMA && is_get_of(value->arguments[2], variable))
        return (Accumulation){variable, set, OP_FMA, value};
    for (int side = 0; op_is(value->op, PURE) && value->count == 2 && side < 2; side++)
        if (is_get_of(value->arguments[side], variable) && (side == 0 || value->op != OP_SUB))
            return (Accumulation){variable, set, value->op, value->arguments[!side]};
    return (Accumulation){variable, set, OP_SET, value};
}

/* Whether the loop does nothing but assign, and it and those in it end only at their bounds. */
static bool only_assigns(const Origins *origins, const Node *loop) {
    for (int at = origin_of(origins, loop)->position; at <= origin_of(origins, loop)->last; at++) {
        const Node *node = origins->nodes.items[at];
        const Origin *origin = origin_of(origins, node);
        if (node->op == OP_EMIT || node->op == OP_STORE || node->op == OP_OUTPUT ||
            node->op == OP_ASSERT)
            return false;
        if (!op_is(node->op, REPEATS))
            continue;
        if (!origin->counting || origin->exits.count != (node->op == OP_LOOP))
            return false;
        if (node->op == OP_FOR)
            continue;
        const Node *condition = origin_of(origins, origin->exits.items[0])->parent->arguments[0];
        if ((condition->op == OP_NOT ? condition->arguments[0] : condition) !=
            origin->counting->test)
            return false;
    }
    return true;
}

/* Whether one outcome of the pattern's test ends its loop, and the other does not. */
static bool test_ends_loop(const Origins *origins, const Pattern *pattern) {
    FOR_EACH (exit, origin_of(origins, pattern->loop)->exits) {
        Supposition yes = {origins, pattern->loop, pattern->test, .value = true};
        Supposition no = {origins, pattern->loop, pattern->test, .value = false};
        if (is_skipped(&yes, *exit) != is_skipped(&no, *exit))
            return true;
    }
    return false;
}

/* Whether some accumulation happens only where the pattern's test equals `holds`. */
static bool test_gates(const Origins *origins, const Pattern *pattern, bool holds) {
    Supposition failing = {origins, pattern->loop, pattern->test, .value = !holds};
    FOR_EACH_INSIDE (node, origins, pattern->loop)
        if (carries(origins, *node, pattern->loop) && is_idle(&failing, *node))
            return true;
    return false;
}

/* Takes `a` and `b` as the key and the bin, in whichever order suits the loop. */
static bool take_sides(const Origins *origins, Pattern *pattern, Node *a, Node *b) {
    bool first = changes_in(origins, a, pattern->loop);
    pattern->key = first ? a : b;
    pattern->bin = first ? b : a;
    Sources bin = sources_of(origins, pattern->bin);
    pattern->axis = last_axis_in(bin & ~sources_of(origins, pattern->key));
    /* One index may be split into a bin and a row of data. */
    Op split = without_casts(pattern->bin)->op;
    if (pattern->axis == NO_AXIS &&
        (split == OP_MOD || split == OP_AND || split == OP_DIV || split == OP_SHR))
        pattern->axis = last_axis_in(bin);
    return first != changes_in(origins, b, pattern->loop) && pattern->axis != NO_AXIS;
}

static bool take_difference(const Origins *origins, Pattern *pattern, Node *difference) {
    Node *const *operands = difference->arguments;
    if (difference->op != OP_FMA)
        return difference->op == OP_SUB && take_sides(origins, pattern, operands[0], operands[1]);
    pattern->fused = difference;
    return take_sides(origins, pattern, operands[0], operands[2]) ||
           take_sides(origins, pattern, operands[1], operands[2]);
}

static bool is_zero(const Node *node) {
    return node->op == OP_CONSTANT && scalar_to_double(node->type, node->constant) == 0;
}

/* Reads the pattern's test as a comparison of something that changes in the loop with something
 * that follows the cell. MATCH_BEYOND leaves `holds` open. */
static bool read_test(const Origins *origins, Pattern *pattern) {
    const Node *test = pattern->test;
    if (!op_is(test->op, COMPARES))
        return false;
    Node *const *sides = test->arguments;
    if (test->op == OP_EQ || test->op == OP_NE) {
        pattern->match = MATCH_EQUAL;
        pattern->holds = test->op == OP_EQ;
        if (is_zero(sides[1]) && (sides[0]->op == OP_SUB || sides[0]->op == OP_FMA))
            return take_difference(origins, pattern, sides[0]);
        if (is_zero(sides[1]) && sides[0]->op == OP_XOR)
            sides = sides[0]->arguments;
        return take_sides(origins, pattern, sides[0], sides[1]);
    }
    for (int side = 0; side < 2; side++) {
        if (sides[side]->op != OP_ABS || !sides[!side]->invariant)
            continue;
        pattern->match = MATCH_NEAR;
        pattern->holds = side == 0;
        pattern->tolerance = sides[!side];
        return take_difference(origins, pattern, without_casts(sides[side]->arguments[0]));
    }
    pattern->match = MATCH_BEYOND;
    return take_sides(origins, pattern, sides[0], sides[1]);
}

/* Whether the pattern's test picks the rounds that accumulate. Settles `holds`. */
static bool test_picks_rounds(const Origins *origins, Pattern *pattern) {
    if (pattern->match == MATCH_BEYOND)
        pattern->holds = test_gates(origins, pattern, true);
    return test_gates(origins, pattern, pattern->holds);
}

/* Whether a second test bounds the same key from the other side. */
static bool has_other_bound(const Origins *origins, const Pattern *pattern) {
    bool from_above = (pattern->test->arguments[0] == pattern->key) == pattern->holds;
    FOR_EACH_INSIDE (node, origins, pattern->loop) {
        Pattern other = {.loop = pattern->loop, .test = *node};
        if (read_test(origins, &other) && other.match == MATCH_BEYOND &&
            other.axis == pattern->axis &&
            sources_of(origins, other.key) == sources_of(origins, pattern->key) &&
            test_picks_rounds(origins, &other) &&
            ((other.test->arguments[0] == other.key) == other.holds) != from_above)
            return true;
    }
    return false;
}

/* ---- A scan per bin ---- */

static bool is_scan(const Origins *origins, Pattern *pattern) {
    if (!read_test(origins, pattern) || test_ends_loop(origins, pattern) ||
        !(pattern->load = load_behind(origins, pattern->key, pattern->loop)) ||
        !test_picks_rounds(origins, pattern))
        return false;
    if (pattern->match == MATCH_BEYOND && has_other_bound(origins, pattern))
        pattern->match = MATCH_BETWEEN;
    /* A table may hold the bins' edges. Cells that bring data of their own are a join. */
    Sources bin = sources_of(origins, pattern->bin);
    return pattern->match == MATCH_BETWEEN ? !(bin & sources_of(origins, pattern->key) & FROM_DATA)
                                           : !(bin & FROM_CELL_DATA);
}

static void find_other_axes(Arena *arena, const Origins *origins, Pattern *pattern) {
    Sources tied = from_axis(pattern->axis);
    FOR_EACH_INSIDE (test, origins, pattern->loop) {
        Pattern other = {SCAN_PER_BIN, .loop = pattern->loop, .test = *test};
        if (origin_of(origins, *test)->position <= origin_of(origins, pattern->test)->position ||
            !is_scan(origins, &other) || tied & from_axis(other.axis))
            continue;
        tied |= from_axis(other.axis);
        PUSH(arena, pattern->others, other);
    }
}

static bool find_scan(Arena *arena, const Origins *origins, Pattern *pattern) {
    Node *loop = pattern->loop;
    FOR_EACH_INSIDE (test, origins, loop) {
        *pattern = (Pattern){.loop = loop, .test = *test};
        if (!is_scan(origins, pattern))
            continue;
        Supposition failing = {origins, loop, *test, .value = !pattern->holds};
        pattern->is_pure = only_assigns(origins, loop);
        FOR_EACH_INSIDE (node, origins, loop) {
            if (carries(origins, *node, loop) && is_idle(&failing, *node))
                PUSH(arena, pattern->accumulations, accumulation_of(*node));
            else if (carries(origins, *node, loop))
                pattern->is_pure = false;
        }
        pattern->is_pure &= !failing.multiplied;
        find_other_axes(arena, origins, pattern);
        return true;
    }
    return false;
}

/* ---- A search per slot ---- */

/* Whether the test compares the cell's index with an element whose place earlier ones decided. */
static bool is_probe(const Origins *origins, Node *test, Pattern *pattern) {
    for (int side = 0; op_is(test->op, COMPARES) && side < 2; side++) {
        Node *key = test->arguments[side], *bin = test->arguments[!side];
        Node *load = without_casts(key), *loop = loop_round(origins, test);
        if ((load->op == OP_ADD || load->op == OP_SUB) && load->arguments[1]->invariant)
            load = load->arguments[0];
        Sources target = sources_of(origins, bin), place = 0;
        for (int axis = 0; reads_parameter(load) && axis < load->array->rank; axis++)
            place |= sources_of(origins, load->arguments[axis]);
        if (!(place & target & FROM_AXES) || !(place & from_array(load->array)) ||
            target & FROM_CELL_DATA || (loop && changes_in(origins, bin, loop)))
            continue;
        *pattern = (Pattern){.axis = last_axis_in(target),
                             .load = load,
                             .test = test,
                             .key = key,
                             .bin = bin,
                             .halves = true};
        pattern->loop = loop && changes_in(origins, load, loop) ? loop : NULL;
        return true;
    }
    return false;
}

static bool find_binary_search(const Origins *origins, Pattern *pattern) {
    int probes = 0;
    FOR_EACH (node, origins->nodes)
        if (is_probe(origins, *node, pattern) && (pattern->loop || ++probes == FEWEST_PROBES))
            return true;
    return false;
}

static bool find_linear_search(Arena *arena, const Origins *origins, Pattern *pattern) {
    (void)arena;
    Node *loop = pattern->loop;
    FOR_EACH_INSIDE (test, origins, loop) {
        *pattern = (Pattern){.loop = loop, .test = *test};
        if (read_test(origins, pattern) && !(sources_of(origins, pattern->bin) & FROM_CELL_DATA) &&
            (pattern->load = load_behind(origins, pattern->key, loop)) &&
            test_ends_loop(origins, pattern))
            return true;
    }
    return false;
}

/* ---- A prefix per cell ---- */

typedef struct Terms {
    const Origins *origins;
    const Counting *counting;
    int axis, visits;
    bool by_counter;  /* an index is the counter */
    bool by_distance; /* an index counts from the cell, and ends at a fixed place */
} Terms;

/* Whether every cell on the axis would see the same value at the same place in the data. */
static bool is_shared(Terms *terms, const Node *value) {
    const Origins *origins = terms->origins;
    const Counting *counting = terms->counting;
    if (value == counting->counter)
        return terms->by_counter = true;
    bool follows = sources_of(origins, value) & from_axis(terms->axis);
    if (++terms->visits > MOST_VISITS || (!op_is(value->op, PURE) && !reads_parameter(value)) ||
        value->op == OP_INDEX)
        return !follows;
    if (follows && (value->op == OP_ADD || value->op == OP_SUB) &&
        !(sources_of(origins, counting->counter) & from_axis(terms->axis))) {
        double along = slope_of(origins, value, counting->counter, 0);
        double end = slope_of(origins, counting->end, NULL, terms->axis);
        if (along != 0 && slope_of(origins, value, NULL, terms->axis) + along * end == 0)
            return terms->by_distance = true;
    }
    for (int i = 0; i < value->count; i++)
        if (value->arguments[i] && !is_shared(terms, value->arguments[i]))
            return false;
    return true;
}

static bool moves_with(const Origins *origins, const Node *value, int axis) {
    double slope = slope_of(origins, value, NULL, axis);
    return slope != 0 && !isnan(slope) && !(sources_of(origins, value) & FROM_DATA);
}

/* Whether the rounds that count have one end that moves with the cell, and one that stays. */
static bool ends_at_cell(const Origins *origins, Pattern *pattern) {
    const Counting *counting = origin_of(origins, pattern->loop)->counting;
    Sources axis = from_axis(pattern->axis);
    bool start = sources_of(origins, counting->start) & axis;
    bool end = sources_of(origins, counting->end) & axis;
    if (start || end)
        return start != end &&
               moves_with(origins, start ? counting->start : counting->end, pattern->axis);
    FOR_EACH_INSIDE (test, origins, pattern->loop) {
        Pattern bounded = {.loop = pattern->loop, .test = *test};
        if (!read_test(origins, &bounded) || bounded.match != MATCH_BEYOND ||
            bounded.axis != pattern->axis || sources_of(origins, bounded.key) & FROM_DATA ||
            !moves_with(origins, bounded.bin, bounded.axis))
            continue;
        bool ends = test_ends_loop(origins, &bounded);
        if (!test_picks_rounds(origins, &bounded) && !ends)
            continue;
        if (pattern->test) /* with both ends at the cell it is a window */
            return false;
        *pattern = bounded;
    }
    return pattern->test;
}

/* The term without the factor or choice by which the pattern's test masks it. */
static Node *unmasked(const Pattern *pattern, Node *term) {
    if (term->op == OP_SELECT && term->arguments[0] == pattern->test)
        return term->arguments[pattern->holds ? 1 : 2];
    for (int side = 0; (term->op == OP_MUL || term->op == OP_FMA) && side < 2; side++) {
        const Node *mask = without_casts(term->arguments[side]);
        if ((mask->op == OP_SELECT ? mask->arguments[0] : mask) == pattern->test)
            return term->arguments[!side];
    }
    return term;
}

/* Whether the loop's reads are the same for all cells on the axis, and feed this accumulation. */
static bool accumulates_shared_terms(const Origins *origins, Pattern *pattern,
                                     const Accumulation *accumulation) {
    Terms terms = {origins, origin_of(origins, pattern->loop)->counting, .axis = pattern->axis};
    Node *term = unmasked(pattern, accumulation->weight);
    if (term->op == OP_GET && is_inside(origins, term->target, pattern->loop) && pattern->test) {
        /* `test ? v[i] : 0` keeps its read in a branch, so the term comes through a variable. */
        FOR_EACH (assignment, origin_of(origins, term->target)->assignments)
            if ((*assignment)->count && !is_shared(&terms, (*assignment)->arguments[0]))
                return false;
    } else {
        for (int i = 0; i < (term->op == OP_FMA ? 2 : 1); i++)
            if (!is_shared(&terms, term->op == OP_FMA ? term->arguments[i] : term))
                return false;
    }
    /* A count of the elements that pass a test has its read in the condition alone. */
    Node *load = load_behind(origins, accumulation->set, pattern->loop);
    const Node *branch = origin_of(origins, accumulation->set)->parent;
    if (!load && branch->op == OP_IF)
        load = load_behind(origins, branch, pattern->loop);
    if (!load || !is_shared(&terms, load) || (terms.by_counter && terms.by_distance))
        return false;
    pattern->load = load;
    return accumulation->op != OP_SET || accumulation->set->arguments[0]->op == OP_SELECT;
}

static bool find_prefix(Arena *arena, const Origins *origins, Pattern *pattern) {
    Node *loop = pattern->loop;
    for (int axis = origins->kernel->rank - 1; origin_of(origins, loop)->counting && axis >= 0;
         axis--) {
        *pattern = (Pattern){.axis = axis, .loop = loop};
        if (!ends_at_cell(origins, pattern))
            continue;
        pattern->is_pure = only_assigns(origins, loop);
        FOR_EACH_INSIDE (node, origins, loop) {
            if (!carries(origins, *node, loop))
                continue;
            Accumulation accumulation = accumulation_of(*node);
            if (accumulates_shared_terms(origins, pattern, &accumulation))
                PUSH(arena, pattern->accumulations, accumulation);
            else
                pattern->is_pure = false;
        }
        if (pattern->accumulations.count)
            return true;
    }
    return false;
}

/* ---- A row per lane ---- */

static bool lanes_are_far_apart(const Origins *origins, const Node *load) {
    int last = load->array->rank - 1, lanes = origins->kernel->rank - 1;
    bool own_row = false;
    for (int axis = 0; axis <= last; axis++) {
        if (sources_of(origins, load->arguments[axis]) & FROM_DATA)
            return false;
        own_row |= axis < last && moves_with(origins, load->arguments[axis], lanes);
    }
    for (int axis = 0; axis <= lanes; axis++) /* a window round the cell is a stencil's */
        if (fabs(slope_of(origins, load->arguments[last], NULL, axis)) == 1)
            return false;
    return own_row || fabs(slope_of(origins, load->arguments[last], NULL, lanes)) >= SHORTEST_ROW;
}

/* The loop that moves a read along its row, or null. */
static Node *loop_along(const Origins *origins, const Node *load) {
    const Node *column = load->arguments[load->array->rank - 1];
    for (Node *loop = loop_round(origins, load); loop; loop = loop_round(origins, loop)) {
        const Counting *counting = origin_of(origins, loop)->counting;
        if (counting && counting->step->op == OP_CONSTANT &&
            fabs(slope_of(origins, column, counting->counter, 0)) > 0 &&
            fabs(slope_of(origins, column, counting->counter, 0) *
                 (double)counting->step->constant.whole) < SHORTEST_ROW)
            return loop;
    }
    return NULL;
}

/* How many reads differ from this one only by a constant along the row, as unrolling leaves. */
static int reads_along(const Origins *origins, const Node *load) {
    int last = load->array->rank - 1, count = 0;
    Affine column = affine_of(load->arguments[last]);
    FOR_EACH (each, origins->nodes) {
        const Node *other = *each;
        bool along = other->op == OP_LOAD && other->array == load->array;
        for (int axis = 0; along && axis < last; axis++)
            along = other->arguments[axis] == load->arguments[axis];
        Affine other_column = along ? affine_of(other->arguments[last]) : column;
        count += along && affine_same_terms(&column, &other_column);
    }
    return count;
}

/* Whether it is multiplied by an element that another axis picks. */
static bool is_factor(const Origins *origins, const Node *load) {
    Sources lanes = from_axis(origins->kernel->rank - 1);
    FOR_EACH (each, origins->nodes) {
        const Node *node = *each;
        for (int side = 0; (node->op == OP_MUL || node->op == OP_FMA) && side < 2; side++) {
            Sources other = sources_of(origins, node->arguments[!side]);
            if (without_casts(node->arguments[side]) == load && other & FROM_DATA &&
                other & FROM_AXES & ~sources_of(origins, load) && !(other & lanes))
                return true;
        }
    }
    return false;
}

static bool find_rows(const Origins *origins, Pattern *pattern) {
    FOR_EACH (each, origins->nodes) {
        Node *load = *each;
        if (!reads_parameter(load) || !lanes_are_far_apart(origins, load))
            continue;
        *pattern = (Pattern){
            .axis = origins->kernel->rank - 1, .loop = loop_along(origins, load), .load = load};
        if (pattern->loop || reads_along(origins, load) >= SHORTEST_ROW) {
            pattern->is_product = is_factor(origins, load);
            return true;
        }
    }
    return false;
}

/* ---- All of them ---- */

/* Is given the pattern's loop, and fills in the rest. */
typedef bool FindInLoop(Arena *arena, const Origins *origins, Pattern *pattern);

static bool find_in_loops(Arena *arena, const Origins *origins, Pattern *pattern,
                          FindInLoop *find) {
    FOR_EACH (node, origins->nodes) {
        pattern->loop = *node;
        if (op_is((*node)->op, REPEATS) && find(arena, origins, pattern))
            return true;
    }
    return false;
}

static bool find(Arena *arena, const Origins *origins, PatternKind kind, Pattern *pattern) {
    switch (kind) {
    case SCAN_PER_BIN: return find_in_loops(arena, origins, pattern, find_scan);
    case SEARCH_PER_SLOT:
        return find_binary_search(origins, pattern) ||
               find_in_loops(arena, origins, pattern, find_linear_search);
    case PREFIX_PER_CELL: return find_in_loops(arena, origins, pattern, find_prefix);
    default: return find_rows(origins, pattern);
    }
}

PatternList find_patterns(Arena *arena, const Origins *origins) {
    PatternList found = {0};
    for (PatternKind kind = 0; kind < PATTERN_KINDS && origins->nodes.count <= LARGEST_RECOGNISED;
         kind++) {
        Pattern pattern = {0};
        if (find(arena, origins, kind, &pattern)) {
            pattern.kind = kind;
            PUSH(arena, found, pattern);
        }
    }
    return found;
}
