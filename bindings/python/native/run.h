/* The type Run: an lk_run that takes Python's arguments and gives Python's results. */
#pragma once

#include "bindings/python/native/bridge.h"

typedef struct Port {
    lk_port port;
    PyObject *value; /* a parameter's argument, or a result's `out`; held from bind to unbind */
    lk_view view;    /* of an array that the library reads or writes in place; else zero */
    bool is_copy;    /* the view is of a copy of the array that the caller gave */
    bool
        is_lent; /* a result's `out` is strided or an argument, so a diagnostic does not write it */
} Port;

typedef struct Run {
    PyObject ob_base;
    lk_run *run;
    const char *name;
    PyObject *positions;                     /* a dict from keywords to the indices of parameters */
    PyObject *progress, *on_emit, *on_print; /* or null */
    Port *parameters, *results;
    int parameter_count, result_count;
    bool has_checkpoint;
    bool keeps_on_device; /* its results, as DeviceArrays */
    bool is_spent; /* it holds large results, or a cancel that would stop its next execution */
} Run;

extern PyType_Spec run_type;

/* Sets every parameter. Keywords that name none are left for the caller, and `keywords` may be
 * null. With `takes_shapes`, a tuple of extents stands for an array. */
bool run_bind(Run *run, PyObject *arguments, PyObject *keywords, bool takes_shapes);
/* Has the results written to `out`: an array, or a tuple with an array or None for each. */
bool run_bind_outputs(Run *run, PyObject *out);
/* Lets go of the arguments and outputs. */
void run_unbind(Run *run);

/* Returns the one result, or else a tuple. */
PyObject *run_results(Run *run);
/* Executes the run without the GIL, and returns its results. */
PyObject *run_execute(Run *run);
/* The fields of a lockstep.Report. */
PyObject *run_report(Run *run);
