#include "ir/idioms/normal_form.h"

#include "ir/idioms/copier.h"

typedef struct Normalising {
    Copier copier;
    const Origins *origins;
} Normalising;

/* ---- Loops ---- */

/* A test that comes before all else in a round, and ends the loop once the counter reaches `end`.
 */
typedef struct Opening {
    const Node *branch, *end;
    const Block *rest; /* the side of the branch that goes on */
    int64_t step;
    bool includes_end;
} Opening;

/* Whether a value is surely not the last i32 in the direction of `step`. */
static bool can_step_past(const Node *value, int64_t step) {
    if (value->op == OP_CONSTANT)
        return value->constant.whole + step == (int32_t)(value->constant.whole + step);
    if (value->op == OP_ADD && node_is_whole(value->arguments[1], -1))
        return value->arguments[0]->op == OP_INDEX || value->arguments[0]->op == OP_EXTENT;
    return value->op == OP_INDEX || (value->op == OP_EXTENT && step < 0);
}

static bool read_comparison(const Node *test, bool stays, const Counting *counting,
                            Opening *opening) {
    if (!op_is(test->op, COMPARES) ||
        (test->arguments[0] != counting->counter && test->arguments[1] != counting->counter))
        return false;
    bool counter_is_first = test->arguments[0] == counting->counter;
    opening->end = test->arguments[counter_is_first];
    if (test->op == OP_EQ || test->op == OP_NE) /* the counter must be sure to get there */
        return stays == (test->op == OP_NE) && opening->step > 0 &&
               node_is_whole(counting->start, 0) &&
               (opening->end->op == OP_EXTENT || opening->end->op == OP_INDEX);
    opening->includes_end = (test->op == OP_LE) == stays;
    return (counter_is_first == stays) == (opening->step > 0) &&
           (!opening->includes_end || can_step_past(opening->end, opening->step));
}

static bool read_opening(const Origins *origins, const Node *loop, Opening *opening) {
    const Counting *counting = op_is(loop->op, REPEATS) ? origin_of(origins, loop)->counting : NULL;
    if (!counting || counting->counter->type != LK_I32 ||
        !(node_is_whole(counting->step, 1) || node_is_whole(counting->step, -1)))
        return false;
    const Node *branch = loop->body.first;
    while (branch && (op_is(branch->op, PURE) || branch->op == OP_GET))
        branch = branch->next;
    if (!branch || branch->op != OP_IF)
        return false;
    bool leaves_first = branch->body.first && branch->body.first->op == OP_EXIT;
    const Node *exit = (leaves_first ? branch->body : branch->otherwise).first;
    const Node *condition = branch->arguments[0];
    bool is_negated = condition->op == OP_NOT;
    *opening = (Opening){branch, .rest = leaves_first ? &branch->otherwise : &branch->body,
                         .step = counting->step->constant.whole};
    return exit && exit->op == OP_EXIT && exit->target == loop &&
           read_comparison(is_negated ? condition->arguments[0] : condition,
                           is_negated == leaves_first, counting, opening) &&
           !is_inside(origins, opening->end, loop);
}

/* A `for` leaves no counter behind, so nothing after the loop may want it. */
static bool can_recount(const Origins *origins, const Node *loop, Opening *opening) {
    if (!read_opening(origins, loop, opening))
        return false;
    const Node *variable = origin_of(origins, loop)->counting->variable;
    for (int at = origin_of(origins, loop)->last + 1; variable && at < origins->nodes.count; at++)
        if (origins->nodes.items[at]->target == variable)
            return false;
    return !variable || origin_of(origins, variable)->depth == origin_of(origins, loop)->depth;
}

static void recount(Copier *copier, const Node *loop, const Node *variable,
                    const Opening *opening) {
    Builder *builder = &copier->builder;
    builder->place = loop->place;
    Node *step = build_number(builder, LK_I32, opening->step), *end = copy_of(copier, opening->end);
    if (opening->includes_end)
        end = build_binary(builder, OP_ADD, end, step);
    if (!variable)
        end = build_binary(builder, opening->step > 0 ? OP_MIN : OP_MAX, end,
                           copy_of(copier, loop->arguments[1]));
    Node *start = variable ? build_get(builder, copy_of(copier, variable))
                           : copy_of(copier, loop->arguments[0]);
    Node *counted = copier->copy[loop->id] =
        build_begin(builder, (Node){OP_FOR, LK_I32, ARGUMENTS(start, end, step)});
    if (variable)
        copier->copy[variable->id] = build_variable(builder, variable->text, LK_I32, counted);
    FOR_EACH_NODE (node, loop->body) {
        if (node == opening->branch)
            copy_block(copier, opening->rest);
        else if (!copier->intercept(copier, node))
            copy_node(copier, node);
    }
    build_end(builder, counted);
}

/* ---- Choices ---- */

/* The set that takes what both sides of a branch have just chosen, or null. */
static const Node *set_of_choice(const Node *branch) {
    const Node *get = branch && branch->op == OP_IF ? branch->next : NULL;
    if (!get || get->op != OP_GET || !get->next || get->next->op != OP_SET ||
        get->next->arguments[0] != get)
        return NULL;
    const Node *ends[] = {branch->body.last, branch->otherwise.last};
    for (int side = 0; side < 2; side++)
        if (!ends[side] || ends[side]->op != OP_SET || ends[side]->target != get->target)
            return NULL;
    return get->next;
}

static bool normalise(Copier *copier, const Node *node) {
    const Origins *origins = ((Normalising *)copier)->origins;
    Opening opening;
    if (can_recount(origins, node, &opening)) {
        recount(copier, node, origin_of(origins, node)->counting->variable, &opening);
        return true;
    }
    const Node *chosen = node->next ? NULL : set_of_choice(origin_of(origins, node)->parent);
    if (chosen)
        build_set(&copier->builder, copy_of(copier, chosen->target),
                  copy_of(copier, node->arguments[0]));
    /* Its value's get comes straight after the branch's last node. */
    int before = node->op == OP_SET ? origin_of(origins, node)->position - 2 : -1;
    return before >= 0 &&
           set_of_choice(origin_of(origins, origins->nodes.items[before])->parent) == node;
}

const Function *normal_form(Arena *scratch, const Origins *origins) {
    bool changes = false;
    Opening opening;
    FOR_EACH (node, origins->nodes)
        changes |= can_recount(origins, *node, &opening) ||
                   (set_of_choice(*node) && origin_of(origins, *node)->depth);
    if (!changes)
        return origins->kernel;
    Normalising state = {.origins = origins};
    copier_begin(&state.copier, scratch, origins->kernel);
    copier_keep_results(&state.copier);
    state.copier.intercept = normalise;
    copy_block(&state.copier, &origins->kernel->body);
    return copier_end(&state.copier, scratch);
}
