/* Walks a plan on the run's own thread, and feeds its steps to a backend. See plan/backend.h. */
#pragma once

#include "plan/execution.h"

/* It keeps its memory from one execution to the next. Null when memory runs out. */
typedef struct Walker Walker;
Walker *walker_new(Error *error);
void walker_free(Walker *walker);

/* Fills in the results, or else the walker's error. It releases what they owned before. */
lk_status walk(Walker *walker, Execution *execution);

/* For an execution whose items are wanted by nobody. */
void ignore_item(void *context, const Port *result, const lk_view *item);
