#include "tests/support/enlarge.h"

#include <string.h>

#include "base/numbers.h"

/* A bit for each axis whose extent is not declared as a number. */
static unsigned free_axes(const lk_plan *plan, const char *name) {
    lk_port port = {.size = sizeof port};
    unsigned axes = 0;
    for (int i = 0; lk_plan_parameter(plan, i, &port); i++) {
        const char *at = strcmp(port.name, name) == 0 ? strchr(port.declared, '[') : NULL;
        for (int axis = 0; at && axis < port.rank; axis++, at = strchr(at + 1, ','))
            axes |= (unsigned)!strchr(",]", at[1 + strspn(at + 1, " 0123456789")]) << axis;
    }
    return axes;
}

bool enlarge_arguments(Case *test, const lk_plan *plan) {
    static const int ADDED[] = {0, 300000, 600, 70, 22, 8, 4, 3}; /* by the number of free axes */
    int most_free = 0;
    FOR_EACH (binding, test->arguments) {
        unsigned axes = free_axes(plan, binding->name);
        if (axes && binding->literal.filling == LISTED)
            return false;
        most_free = (int)most(most_free, __builtin_popcount(axes));
    }
    FOR_EACH (binding, test->arguments)
        for (unsigned axes = free_axes(plan, binding->name); axes; axes &= axes - 1)
            binding->literal.shape.shape[__builtin_ctz(axes)] += ADDED[most_free];
    return most_free > 0;
}
