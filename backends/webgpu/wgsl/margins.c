#include "backends/webgpu/wgsl/margins.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/range.h"

enum { WIDEST_MARGIN = 8 };

bool find_offset(const Node *access, int axis, int64_t *offset) {
    Affine form = affine_of(access->arguments[axis]);
    *offset = form.constant;
    return affine_take_index(&form, axis) == 1 && form.count == 0;
}

static void widen(Node *node, void *context) {
    int *cells = ((Margins *)context)->cells;
    int64_t offset = 0;
    for (int axis = 0; node->op == OP_LOAD && axis < node->array->rank; axis++)
        if (find_offset(node, axis, &offset) && offset && llabs(offset) <= WIDEST_MARGIN)
            cells[axis] = (int)most(cells[axis], most(llabs(offset), LEAST_MARGIN));
}

bool find_margins(const Function *kernel, Margins *margins) {
    *margins = (Margins){0};
    block_visit(&kernel->body, widen, margins);
    for (int axis = 0; axis < kernel->rank; axis++)
        if (margins->cells[axis])
            return true;
    return false;
}

bool margins_keep_inside(const Margins *margins, const Function *kernel, const Node *access,
                         int axis) {
    int64_t offset = 0;
    return axis < kernel->rank && find_offset(access, axis, &offset) &&
           llabs(offset) <= margins->cells[axis] &&
           access->array->extent[axis] == kernel->domain[axis];
}

/* The sign of an index less a bound that lies within the margin, or 0. */
static int compare_with_end(const Margins *margins, const Function *kernel, Node *index,
                            Node *bound) {
    Affine form = affine_of(index), other = affine_of(bound);
    int axis = affine_axis(&form);
    if (axis < 0 || affine_take_index(&form, axis) != 1 || form.count)
        return 0;
    int margin = margins->cells[axis];
    if (llabs(form.constant) > margin)
        return 0;
    if (other.count == 0)
        return margin + form.constant > other.constant && other.constant >= INT32_MIN;
    Affine end = affine_of(kernel->domain[axis]);
    int64_t beyond = other.constant - end.constant;
    return -(affine_same_terms(&other, &end) && beyond <= 0 && beyond >= form.constant - margin);
}

const char *margins_decide(const Margins *margins, const Function *kernel, const Node *node) {
    if (!op_is(node->op, COMPARES) || node->arguments[0]->type != LK_I32)
        return NULL;
    Node *left = node->arguments[0], *right = node->arguments[1];
    int sign = compare_with_end(margins, kernel, left, right);
    sign = sign ? sign : -compare_with_end(margins, kernel, right, left);
    bool holds = node->op == OP_NE || (node->op != OP_EQ && sign < 0);
    return !sign ? NULL : holds ? "true" : "false";
}
