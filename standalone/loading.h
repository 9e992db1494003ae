/* From an exported table to a program that the runtime can run. */
#pragma once

#include "standalone/table.h"

/* Gives a hold on the table's program, which the first call makes, with an engine of its own. */
lk_status table_load(Table *table, lk_program **program);
/* Lets go of it. Its threads and memory go with the last run that holds it. */
void table_unload(Table *table);

/* Fills in its pointers. Returns false if the system forbids that. */
bool math_image_link(const MathImage *image);

/* As lk_run_report(), for the execution that this thread has just ended. It adds whether a pass had
 * to decline for want of a kernel. */
lk_status table_report(lk_run *run, lk_report *report);
/* Comes before each execution. */
void table_begin_execution(void);

/* Of a view as a host has it. */
static inline size_t result_bytes(const lk_view *view) {
    size_t bytes = lk_type_size(view->type);
    for (int axis = 0; axis < view->rank; axis++)
        bytes *= (size_t)view->shape[axis];
    return bytes;
}
