#include "ir/work.h"

#include <math.h>

#include "ir/range.h"

static const double MOST_WORK = 1e30;
enum { LOOP_OVERHEAD = 2 }; /* in rounds */

static bool is_known(const Node *value, const Scalar *values) {
    return value->op == OP_CONSTANT || (values && value->invariant);
}

static double known(const Node *value, const Scalar *values) {
    return (double)(value->op == OP_CONSTANT ? value->constant : values[value->id]).whole;
}

double likely_trips(const Node *loop, const Scalar *values) {
    if (loop->op != OP_FOR || !is_known(loop->arguments[2], values))
        return GUESSED_TRIPS;
    Node *start = loop->arguments[0], *end = loop->arguments[1];
    double step = fmax(fabs(known(loop->arguments[2], values)), 1);
    if (is_known(start, values) && is_known(end, values))
        return LOOP_OVERHEAD + fabs(known(end, values) - known(start, values)) / step;
    if (loop->type != LK_I32)
        return GUESSED_TRIPS;

    Affine span = affine_of(end), from = affine_of(start); /* as in `x - r..x + r` */
    bool is_fixed = affine_add(&span, -1, &from);
    double length = (double)span.constant;
    for (int i = 0; is_fixed && i < span.count; i++) {
        is_fixed = is_known(span.terms[i].value, values);
        length += is_fixed ? (double)span.terms[i].factor * known(span.terms[i].value, values) : 0;
    }
    return is_fixed ? LOOP_OVERHEAD + fabs(length) / step : GUESSED_TRIPS;
}

static CellWork work_of(const Block *block, const Scalar *values) {
    CellWork work = {0};
    FOR_EACH_NODE (node, *block) {
        work.guessed += OP_INFO[node->op].cost;
        work.known += OP_INFO[node->op].cost;
        if (!op_is(node->op, NESTS))
            continue;
        bool repeats = op_is(node->op, REPEATS);
        CellWork body = work_of(&node->body, values), otherwise = work_of(&node->otherwise, values);
        work.guessed += otherwise.guessed + body.guessed * (repeats ? likely_trips(node, NULL) : 1);
        work.known += otherwise.known + body.known * (repeats ? likely_trips(node, values) : 1);
    }
    return work;
}

CellWork cell_work(const Function *kernel, const Scalar *values) {
    CellWork work = work_of(&kernel->body, values);
    return (CellWork){fmin(work.guessed, MOST_WORK), fmin(work.known, MOST_WORK)};
}
