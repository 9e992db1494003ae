#include "diagnose/sweeps.h"

#include <string.h>

#include "base/text.h"

bool sweep_is_serial(const Account *account) {
    return account->kernel->rank == 1 && node_is_whole(account->kernel->domain[0], 1);
}

/* The kernel's domain has the source's axes that have no order, if there are any. */
static bool is_unordered(const Function *kernel, const char *index) {
    for (int axis = 0; axis < kernel->rank; axis++)
        if (strcmp(kernel->index_name[axis], index) == 0)
            return true;
    return false;
}

bool sweep_has_own_axis(const Account *account) {
    const Lowering *source = as_written(account->kernel)->lowering;
    for (int axis = 0; axis < source->rank; axis++)
        if (is_unordered(account->kernel, source->index_name[axis]))
            return true;
    return false;
}

const char *describe_sweep(Arena *arena, const Account *account) {
    const Lowering *source = as_written(account->kernel)->lowering;
    const char *lists[2] = {0}; /* of the ordered axes, and of the others */
    for (int axis = 0; axis < source->rank; axis++) {
        const char *index = source->index_name[axis];
        const char **list = &lists[is_unordered(account->kernel, index)];
        *list = *list ? text_format(arena, "%s and %s", *list, index) : index;
    }
    if (sweep_is_serial(account) || !lists[0])
        return "It is a sweep, whose cells run one at a time.";
    return text_format(arena, "It sweeps along %s. Lanes and threads go %s %s.", lists[0],
                       lists[1] ? "across" : "along", lists[1] ? lists[1] : "diagonals");
}

double source_cells(const Account *account) {
    if (is_sweep(account))
        FOR_EACH (node, account->analysis.origins.nodes)
            if ((*node)->op == OP_EMIT && (*node)->array->is_swept)
                return times_run(account, *node);
    return account->work.cells;
}
