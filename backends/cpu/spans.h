/* Which rows of its collectors each piece of a kernel's cells may emit to, where the cells look
 * that up in a list, as a mesh's elements do their nodes. If neighbours have near numbers, an owner
 * (see sharing.h) can then leave out most of the pieces. */
#pragma once

#include "backends/cpu/executor.h"

struct Spans {
    const Value *list;
    int axis;             /* of the list, that follows the domain's first */
    int64_t length, rows; /* of the domain's first axis, and of the collectors' */
    int64_t piece;        /* of that length */
    struct RowSpan {
        int64_t low, high; /* inclusive */
    } *of;                 /* by piece; null if they would save little */
    double share;          /* of the rows, that the mean piece spans */
};

/* Null where there are none. It may run the pending tasks, and reads a list once in a batch. */
const Spans *find_spans(Executor *executor, const Step *step);

/* Moves the box on to the next run of pieces that may emit to the sinks' own elements. It starts
 * with a `high` of 0 on the first axis. Returns false after the last. */
bool next_owned_box(const Spans *spans, const Step *step, const Sink *sinks, Box *box);
