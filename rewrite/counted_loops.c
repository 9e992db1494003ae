#include "rewrite/counted_loops.h"

#include "rewrite/copier.h"

typedef struct Recounting {
    Copier copier;
    const Origins *origins;
} Recounting;

/* The branch that ends the loop, if nothing is done before it, and it does nothing else. */
static const Node *opening_test(const Node *loop, const Counting *counting) {
    const Node *branch = loop->body.first;
    while (op_is(branch->op, PURE) || branch->op == OP_GET)
        branch = branch->next;
    if (branch->op != OP_IF)
        return NULL;
    const Node *condition = branch->arguments[0];
    bool is_negated = condition->op == OP_NOT;
    bool leaves_first = is_negated == counting->stays;
    const Node *leaving = (leaves_first ? branch->body : branch->otherwise).first;
    return (is_negated ? condition->arguments[0] : condition) == counting->test && leaving &&
                   leaving->op == OP_EXIT && leaving->target == loop &&
                   !(leaves_first ? branch->otherwise : branch->body).first
               ? branch
               : NULL;
}

static bool is_for_in_disguise(const Origins *origins, const Node *loop) {
    const Counting *counting = origin_of(origins, loop)->counting;
    if (loop->op != OP_LOOP || !counting || counting->past || counting->variable->type != LK_I32 ||
        !(node_is_whole(counting->step, 1) || node_is_whole(counting->step, -1)) ||
        is_inside(origins, counting->end, loop) || !opening_test(loop, counting) ||
        origin_of(origins, counting->variable)->depth != origin_of(origins, loop)->depth)
        return false;
    const Node *test = counting->test;
    if ((test->op != OP_LT && test->op != OP_LE) ||
        (test->arguments[0] != counting->counter && test->arguments[1] != counting->counter))
        return false;
    for (int at = origin_of(origins, loop)->last + 1; at < origins->nodes.count; at++)
        if (origins->nodes.items[at]->target == counting->variable)
            return false;
    return true;
}

static bool recount(Copier *copier, const Node *loop) {
    const Origins *origins = ((Recounting *)copier)->origins;
    if (!is_for_in_disguise(origins, loop))
        return false;
    Builder *builder = &copier->builder;
    const Counting *counting = origin_of(origins, loop)->counting;
    const Node *variable = counting->variable, *test = opening_test(loop, counting);
    builder->place = loop->place;
    Node *counted = copier->copy[loop->id] = build_begin(
        builder, (Node){OP_FOR, LK_I32,
                        ARGUMENTS(build_get(builder, copy_of(copier, variable)),
                                  copy_of(copier, counting->end), copy_of(copier, counting->step))});
    copier->copy[variable->id] = build_variable(builder, variable->text, LK_I32, counted);
    FOR_EACH_NODE (node, loop->body)
        if (node != test && !recount(copier, node))
            copy_node(copier, node);
    build_end(builder, counted);
    return true;
}

const Function *with_counted_loops(Arena *scratch, const Origins *origins) {
    bool has_any = false;
    FOR_EACH (node, origins->nodes)
        has_any |= is_for_in_disguise(origins, *node);
    if (!has_any)
        return origins->kernel;
    Recounting state = {.origins = origins};
    copier_begin(&state.copier, scratch, origins->kernel);
    copier_keep_results(&state.copier);
    state.copier.intercept = recount;
    copy_block(&state.copier, &origins->kernel->body);
    return copier_end(&state.copier, scratch);
}
