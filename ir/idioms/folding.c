#include "ir/idioms/folding.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "ir/idioms/suppose.h"

static const char DOES_MORE[] = "its loop does more than accumulate";

static const Node *innermost(const Folding *folding) {
    return folding->loops[folding->levels - 1];
}

/* ---- The loops ---- */

static const char *read_loops(Folding *folding) {
    const Origins *origins = folding->origins;
    const Node *outer = folding->pattern->loop;
    if (!has_plain_lead(origins, outer))
        return "another loop, or a local array, comes before its loop";
    for (int at = origin_of(origins, outer)->position; at <= origin_of(origins, outer)->last;
         at++) {
        const Node *node = origins->nodes.items[at];
        if (has_effect(node))
            return DOES_MORE;
        if (node->op == OP_EXIT)
            return "its loop does not simply count to its end";
        if (!op_is(node->op, REPEATS))
            continue;
        if (node->op != OP_FOR || node->type != LK_I32 || node->arguments[2]->op != OP_CONSTANT ||
            node_is_whole(node->arguments[2], 0))
            return "its loop does not count by a constant step";
        if (node != outer && (folding->levels == MOST_LEVELS ||
                              origin_of(origins, node)->parent != innermost(folding) ||
                              changes_in(origins, node->arguments[0], outer) ||
                              changes_in(origins, node->arguments[1], outer)))
            return "its loops do not go through a box of the data";
        folding->loops[folding->levels++] = node;
    }
    return NULL;
}

/* ---- The accumulators ---- */

static bool is_old_value(const Folding *folding, const Node *value, const Node *set) {
    return value->op == OP_GET && value->target == set->target &&
           is_inside(folding->origins, value, innermost(folding));
}

static Update read_update(Arena *scratch, const Folding *folding, const Node *set) {
    Update update = {{set->target->type, OP_SET, false}, .set = set};
    const Node *value = set->arguments[0];
    while (value->op == OP_SELECT && (is_old_value(folding, value->arguments[1], set) ||
                                      is_old_value(folding, value->arguments[2], set))) {
        bool holds = is_old_value(folding, value->arguments[2], set);
        PUSH(scratch, update.gates, (Gate){value->arguments[0], holds});
        value = value->arguments[holds ? 1 : 2];
    }
    update.terms[0] = value;
    if (value->op == OP_FMA && is_old_value(folding, value->arguments[2], set)) {
        update.fold.op = OP_FMA;
        update.terms[0] = value->arguments[0];
        update.terms[1] = value->arguments[1];
    }
    for (int side = 0; op_is(value->op, PURE) && value->count == 2 && side < 2; side++) {
        if (!is_old_value(folding, value->arguments[side], set))
            continue;
        update.fold.op = value->op;
        update.fold.is_swapped = side == 1;
        update.terms[0] = value->arguments[!side];
    }
    return update;
}

static const Update *update_of(const Folding *folding, const Node *variable) {
    FOR_EACH (update, folding->updates)
        if (update->set->target == variable)
            return update;
    return NULL;
}

static const char *read_updates(Arena *scratch, Folding *folding) {
    const Origins *origins = folding->origins;
    FOR_EACH_INSIDE (each, origins, folding->loops[0]) {
        const Node *set = *each;
        if (set->op != OP_SET || is_inside(origins, set->target, loop_round(origins, set)))
            continue;
        if (loop_round(origins, set) != innermost(folding) ||
            is_inside(origins, set->target, folding->loops[0]) || update_of(folding, set->target) ||
            folding->updates.count == MOST_FOLDS)
            return DOES_MORE;
        PUSH(scratch, folding->updates, read_update(scratch, folding, set));
    }
    return NULL;
}

/* Whether any of an update's gates and terms is marked. */
static bool uses_marked(const Update *update, const bool *marks) {
    bool uses = marks[update->terms[0]->id] || (update->terms[1] && marks[update->terms[1]->id]);
    FOR_EACH (gate, update->gates)
        uses |= marks[gate->condition->id];
    return uses;
}

/* Whether a round's terms can be worked out without knowing the accumulators. */
static bool terms_stand_alone(Arena *scratch, const Folding *folding) {
    bool *is_running = NEW_ARRAY(scratch, bool, folding->origins->kernel->node_count);
    FOR_EACH_INSIDE (each, folding->origins, folding->loops[0]) {
        const Node *node = *each;
        bool runs = node->op == OP_GET && update_of(folding, node->target);
        for (int i = 0; i < node->count; i++)
            runs |= node->arguments[i] && is_running[node->arguments[i]->id];
        const Update *update = node->op == OP_SET ? update_of(folding, node->target) : NULL;
        if (update ? uses_marked(update, is_running)
                   : runs && node->op != OP_GET && !op_is(node->op, PURE))
            return false;
        is_running[node->id] = runs;
    }
    return true;
}

/* Whether a round that fails the test changes nothing, and can fail only where `is_shared`. A
 * product with a mask is not nothing, since an infinite weight would make it a NaN. */
static const char *check_idle_rounds(const Folding *folding, const bool *follows, bool is_shared) {
    const Pattern *pattern = folding->pattern;
    Supposition failing = {folding->origins, pattern->loop, pattern->test,
                           .value = !pattern->holds};
    FOR_EACH (update, folding->updates)
        if (!is_idle(&failing, update->set))
            return DOES_MORE;
    FOR_EACH_INSIDE (node, folding->origins, pattern->loop)
        if ((*node)->op == OP_LOAD && node_may_fault(*node) &&
            (follows[(*node)->id] || !is_shared) && !is_skipped(&failing, *node))
            return "a read that may fail comes before the test";
    return failing.multiplied
               ? "it multiplies floats by a mask, so one infinite weight would reach every cell"
               : NULL;
}

/* ---- A scan per bin ---- */

static bool matches_one_bin(const Pattern *pattern) {
    if (pattern->match != MATCH_NEAR)
        return pattern->match == MATCH_EQUAL;
    const Node *tolerance = pattern->tolerance;
    if (tolerance->op != OP_CONSTANT || !type_is_float(tolerance->type) ||
        pattern->key->type != tolerance->type ||
        pattern->test->arguments[0]->arguments[0]->op == OP_CAST)
        return false;
    double width = scalar_to_double(tolerance->type, tolerance->constant);
    return pattern->test->op == OP_LT ? width <= 0.5 : width < 0.5;
}

static bool value_follows(const Folding *folding, const Node *value, const bool *follows) {
    return is_inside(folding->origins, value, folding->loops[0])
               ? follows[value->id]
               : sources_of(folding->origins, value) & from_axis(folding->pattern->axis);
}

/* A bin may also be moved, once it is a float, by a whole number or a half. */
static bool read_bin(Folding *folding) {
    enum { ROOM = 1 << 21 }; /* for each of the two, so that an f32 holds their sum */
    const Pattern *pattern = folding->pattern;
    Ramp *ramp = &folding->bin;
    Node *bin = pattern->bin;
    if (pattern->fused)
        return bin == pattern->fused->arguments[2] &&
               read_ramp(bin->op == OP_NEG ? bin->arguments[0] : bin, pattern->axis, ramp);
    if (!type_is_float(bin->type) || (bin->op != OP_ADD && bin->op != OP_SUB) ||
        bin->arguments[1]->op != OP_CONSTANT)
        return read_ramp(bin, pattern->axis, ramp);
    double shift = scalar_to_double(bin->type, bin->arguments[1]->constant);
    shift = bin->op == OP_SUB ? -shift : shift;
    if (!(fabs(shift) < ROOM) || 2 * shift != floor(2 * shift) ||
        !read_ramp(bin->arguments[0], pattern->axis, ramp))
        return false;
    int64_t whole = (int64_t)floor(shift);
    folding->is_centred = shift != floor(shift);
    ramp->offset.constant += whole;
    ramp->lowest = most(ramp->lowest, -ROOM) + whole;
    ramp->highest = least(ramp->highest, ROOM) + whole;
    return true;
}

static const char *check_scan(Arena *scratch, Folding *folding) {
    const Origins *origins = folding->origins;
    const Pattern *pattern = folding->pattern;
    if (pattern->match == MATCH_NEAR && !pattern->holds)
        return "a NaN would pass its test in every bin, as it would not pass abs(key - bin) < 0.5";
    if (!matches_one_bin(pattern))
        return "only == and abs(key - bin) < 0.5 tie a key to a single bin";
    const Node *fused = pattern->fused;
    if (!read_bin(folding))
        return "a key does not lead straight to its bin's index";
    const bool *follows = find_followers(scratch, origins, pattern->loop, pattern->axis, NULL);
    bool differs = follows[origin_of(origins, pattern->test)->parent->id];
    for (int factor = 0; factor < (fused ? 2 : 1); factor++)
        differs |= value_follows(folding, fused ? fused->arguments[factor] : pattern->key, follows);
    for (int level = 0; level < folding->levels; level++)
        differs |= value_follows(folding, folding->loops[level]->arguments[0], follows) ||
                   value_follows(folding, folding->loops[level]->arguments[1], follows);
    return differs ? "its bins do not all see the same keys"
                   : check_idle_rounds(folding, follows, true);
}

/* Whether the cell's index on an axis has no part in coming to a scan's test, or in its outcome. */
static bool test_ignores(Arena *scratch, const Folding *folding, int axis) {
    const Origins *origins = folding->origins;
    const Pattern *pattern = folding->pattern;
    const bool *follows = find_followers(scratch, origins, pattern->loop, axis, NULL);
    return !follows[pattern->test->id] && !follows[origin_of(origins, pattern->test)->parent->id];
}

static bool do_all_cells_enter(const Origins *origins, const Node *loop) {
    for (int at = 0; at < origin_of(origins, loop)->position; at++)
        if (origins->nodes.items[at]->op == OP_EXIT)
            return false;
    const Node *parent = origin_of(origins, loop)->parent;
    return !parent || (parent->op == OP_BLOCK && do_all_cells_enter(origins, parent));
}

/* The keys lead to a cell axis by axis, in the order of their tests. An axis that cannot be taken
 * so is left as one of lines. */
static void add_other_axes(Arena *scratch, Folding *folding) {
    FOR_EACH (pattern, folding->pattern->others) {
        Folding other = *folding;
        other.pattern = pattern;
        other.is_centred = false;
        bool is_free = do_all_cells_enter(folding->origins, folding->loops[0]) &&
                       test_ignores(scratch, folding, pattern->axis);
        FOR_EACH (earlier, folding->others)
            is_free &= test_ignores(scratch, earlier, pattern->axis);
        if (is_free && !check_scan(scratch, &other))
            PUSH(scratch, folding->others, other);
    }
}

/* ---- A prefix per cell ---- */

/* Takes a test such as `k <= i` as one more bound of the loop. */
static const char *read_bounding_test(Folding *folding, const bool *follows) {
    const Pattern *pattern = folding->pattern;
    if (pattern->key != pattern->loop || !node_is_whole(pattern->loop->arguments[2], 1) ||
        !read_ramp(pattern->bin, pattern->axis, &folding->bin))
        return "its test is no plain bound on the loop's counter";
    folding->is_reversed = (pattern->test->arguments[0] == pattern->key) != pattern->holds;
    folding->includes_bin = (pattern->test->op == OP_LE) == pattern->holds;
    return check_idle_rounds(folding, follows, false);
}

static bool starts_alike(const Folding *folding, const Node *variable) {
    const Origins *origins = folding->origins;
    FOR_EACH (assignment, origin_of(origins, variable)->assignments)
        if (origin_of(origins, *assignment)->position <
                origin_of(origins, folding->loops[0])->position &&
            sources_of(origins, *assignment) & from_axis(folding->pattern->axis))
            return false;
    return true;
}

static bool rounds_differ(const Folding *folding, const bool *follows) {
    Sources axis = from_axis(folding->pattern->axis);
    bool differ = false;
    FOR_EACH_INSIDE (node, folding->origins, folding->loops[0])
        differ |= !op_is((*node)->op, PURE) && follows[(*node)->id];
    bool start = sources_of(folding->origins, folding->loops[0]->arguments[0]) & axis;
    bool end = sources_of(folding->origins, folding->loops[0]->arguments[1]) & axis;
    return differ || (folding->is_reversed ? end : start);
}

static const char *check_prefix(Arena *scratch, Folding *folding) {
    const Pattern *pattern = folding->pattern;
    const bool *follows =
        find_followers(scratch, folding->origins, pattern->loop, pattern->axis, pattern->test);
    folding->is_reversed = value_follows(folding, folding->loops[0]->arguments[0], follows);
    const char *obstacle = pattern->test ? read_bounding_test(folding, follows) : NULL;
    if (obstacle || rounds_differ(folding, follows))
        return obstacle ? obstacle : "its cells do not all take the same terms";
    FOR_EACH (update, folding->updates) {
        if (!starts_alike(folding, update->set->target))
            return "its cells start from different values";
        if (folding->is_reversed && (!fold_commutes(&update->fold) ||
                                     llabs(pattern->loop->arguments[2]->constant.whole) != 1))
            return "each cell starts from its own place, and another order would change the bits";
    }
    return NULL;
}

const char *read_folding(Arena *scratch, const Origins *origins, const Pattern *pattern,
                         Folding *folding) {
    *folding = (Folding){origins, .pattern = pattern};
    const char *obstacle = read_loops(folding);
    obstacle = obstacle ? obstacle : read_updates(scratch, folding);
    if (obstacle)
        return obstacle;
    if (!terms_stand_alone(scratch, folding))
        return "what a round adds depends on the total so far";
    obstacle = (pattern->kind == SCAN_PER_BIN ? check_scan : check_prefix)(scratch, folding);
    if (!obstacle)
        add_other_axes(scratch, folding);
    return obstacle;
}
