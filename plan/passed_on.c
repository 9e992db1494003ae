#include "plan/passed_on.h"

typedef struct Search {
    const Node *call;
    int call_count;
    uint64_t used; /* a bit for each scalar that the plan uses in any other way */
} Search;

/* The number of the scalar parameter that a value is, or -1. */
static int scalar_behind(const Node *value) {
    if (value && value->op == OP_GET && value->target->count && !value->target->is_assigned)
        return scalar_behind(value->target->arguments[0]);
    return value && value->op == OP_ARGUMENT && value->number < 64 ? value->number : -1;
}

static void look_at_node(Node *node, void *context) {
    Search *search = context;
    if (node->op == OP_CALL) {
        search->call = node;
        search->call_count++;
    } else if (node->op != OP_VARIABLE || node->is_assigned) {
        for (int i = 0; i < node->count; i++)
            if (scalar_behind(node->arguments[i]) >= 0)
                search->used |= UINT64_C(1) << scalar_behind(node->arguments[i]);
    }
}

static uint64_t find_shaping_scalars(const Function *kernel) {
    return !kernel->is_kernel || kernel->variants.count || as_written(kernel)->lowering
               ? UINT64_MAX
               : kernel->shaping_scalars | as_written(kernel)->checked_scalars;
}

void find_passed_on(const Function *plan, int *parameters, int count) {
    Search search = {0};
    function_visit(plan, look_at_node, &search);
    const Node *call = search.call_count == 1 ? search.call : NULL;
    uint64_t shaping = call ? find_shaping_scalars(call->call->callee) : 0;
    for (int i = 0; call && i < call->count; i++) {
        int scalar = scalar_behind(call->arguments[i]);
        if (scalar >= 0 &&
            (i >= count || shaping >> i & 1 || !type_is_float(call->arguments[i]->type)))
            search.used |= UINT64_C(1) << scalar;
    }
    for (int i = 0; i < count; i++) {
        int scalar = call && i < call->count ? scalar_behind(call->arguments[i]) : -1;
        parameters[i] = scalar < 0 || search.used >> scalar & 1
                            ? -1
                            : (int)(scalar_parameter(plan, scalar) - plan->parameters.items);
    }
}
