#include "simd/counters.h"

#include "ir/idioms/origins.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"

typedef struct Splitter {
    Origins origins;
    const Node **loops; /* by a variable's id: the one whose gets read its twin, or null */
    Node **twins;       /* likewise, in the new kernel */
} Splitter;

/* The outermost loop round a node that does not hold the variable's declaration too. */
static const Node *loop_within_scope(const Origins *origins, const Node *node,
                                     const Node *variable) {
    const Node *found = NULL;
    for (const Node *loop = loop_round(origins, node); loop && !is_inside(origins, variable, loop);
         loop = loop_round(origins, loop))
        found = loop;
    return found;
}

static Node *add_twins(void *context, Builder *builder, const Node *old, Node *model) {
    Splitter *splitter = context;
    const Node *variable = old->op == OP_VARIABLE ? old : old->target;
    const Node *loop = variable ? splitter->loops[variable->id] : NULL;
    if (!loop)
        return NULL;
    Node **twin = &splitter->twins[variable->id];
    if (old->op == OP_VARIABLE)
        *twin =
            build_variable(builder, old->text, old->type, old->count ? model->arguments[0] : NULL);
    else if (old->op == OP_SET)
        build_set(builder, *twin, model->arguments[0]);
    else if (is_inside(&splitter->origins, old, loop))
        return build_get(builder, *twin);
    return NULL;
}

static int count_gathers(const Lanes *lanes, const Origins *origins) {
    int count = 0;
    FOR_EACH (node, origins->nodes)
        count += op_is((*node)->op, ACCESSES) && origin_of(origins, *node)->loop &&
                 classify_access(lanes, *node).kind == ACCESS_GATHER;
    return count;
}

const Function *with_shared_counters(Arena *arena, const Function *kernel) {
    if (!count_operations(kernel, OP_EXIT) || !count_operations(kernel, OP_LOOP))
        return kernel;
    Lanes lanes = find_lanes(arena, kernel);
    Splitter splitter = {find_origins(arena, kernel),
                         NEW_ARRAY(arena, const Node *, kernel->node_count),
                         NEW_ARRAY(arena, Node *, kernel->node_count)};
    bool has_any = false;
    FOR_EACH (each, splitter.origins.nodes) {
        const Node *set = *each;
        if (set->op == OP_SET && set->target->type == LK_I32 && lanes.flow[set->id].masked &&
            !splitter.loops[set->target->id]) {
            splitter.loops[set->target->id] =
                loop_within_scope(&splitter.origins, set, set->target);
            has_any |= splitter.loops[set->target->id] != NULL;
        }
    }
    int gathers = has_any ? count_gathers(&lanes, &splitter.origins) : 0;
    if (!gathers)
        return kernel;
    Function *split = rebuild(arena, kernel, add_twins, &splitter);
    remove_dead_code(arena, split);
    lanes = find_lanes(arena, split);
    Origins origins = find_origins(arena, split);
    return count_gathers(&lanes, &origins) < gathers ? split : kernel;
}
