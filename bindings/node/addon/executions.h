/* One execution of a run, on any thread: where its printed lines go, and what SIGTERM does to it.
 */
#ifndef NODE_EXECUTIONS_H
#define NODE_EXECUTIONS_H

#include <lockstep.h>

typedef struct {
    lk_run *run;
    bool has_checkpoint; /* and `keep_checkpoint` */
    lk_on_print *print;  /* needed if the run's `on_print` is print_in_execution() */
    void *context;       /* for that */
} Execution;

lk_status perform(const Execution *execution);
lk_on_print print_in_execution;

#endif
