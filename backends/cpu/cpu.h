/* The CPU backend: compiled kernels, on the engine's threads. */
#pragma once

#include "backends/cpu/hooks.h"
#include "backends/cpu/machine.h"
#include "graph/schedule.h"
#include "plan/backend.h"

/* Null when memory runs out. */
Backend *cpu_new(Machine *machine, const lk_run_options *options, Error *error, StopFlag *stop);

/* Makes the backend schedule its steps as usual, but hold no arrays and run nothing, so that its
 * report says what a run would do. Every element then reads as zero, and every list is full. */
void cpu_make_dry(Backend *backend);

/* Otherwise the backend waits for machine code, however small a graph is. */
void cpu_let_interpret(Backend *backend, bool may_interpret);

/* Makes the backend note how it runs each step. The notes are the last graph's, in its arena. */
void cpu_describe(Backend *backend);
const StepSchedule *cpu_schedules(const Backend *backend);
/* How many of a group's first steps it would run together, with no storage for what passes between.
 */
int cpu_steps_in_one_pass(Backend *backend, Graph *graph, const Group *group);
/* The buffers that the backend has taken so far. */
int cpu_buffer_count(const Backend *backend);

/* Of the last execution. Returns false if it did anything else. */
bool cpu_lone_launch(const Backend *backend, LoneLaunch *launch);

/* Between two arrays of one type and shape, on this thread. */
void cpu_copy_loan(const Loan *to, const Loan *from);

/* Makes the backend run instrumented builds. */
void cpu_count(Backend *backend, CpuCounter *counter, void *context);
void cpu_observe(Backend *backend, CpuObserver *observer, CpuMergeObserver *merge_observer,
                 void *context);
