/* What all of the extension shares: errors, handles, and arrays in both directions.
 * As in CPython, a function that fails returns null or false with an exception set. */
#pragma once

/* With the stable ABI, one wheel serves Python 3.10 and all after it. Free threading has none. */
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030A0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL lockstep_numpy
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "lockstep.h"

/* Stores a new reference, or null, and then lets go of what was there. */
void replace_reference(PyObject **place, PyObject *value);
/* The last step in destroying an instance of one of the extension's types. */
void free_instance(PyObject *self);

/* Calls a function of one of the package's modules. `format` makes the tuple of arguments. */
PyObject *call_package(const char *module, const char *function, const char *format, ...);

/* Whether the status is LK_OK. Otherwise raises the library's last error, unless a callback has
 * raised one of its own. */
bool succeeded(lk_status status);
/* Raises lockstep.ArgumentError, and returns false. The format is PyUnicode_FromFormat's. */
bool refuse(const char *format, ...);

/* The library's handles travel in capsules, which free them. Each takes over the handle. */
PyObject *engine_capsule(lk_engine *engine);
PyObject *program_capsule(lk_program *program);
PyObject *trace_capsule(lk_trace *trace);
/* Converters for "O&". A plan is given as a pair of its program and its index. */
int to_engine(PyObject *capsule, void *engine);
int to_program(PyObject *capsule, void *program);
int to_trace(PyObject *capsule, void *trace);
int to_plan(PyObject *pair, void *plan);

/* Whether the object is a NumPy array of this type that the library can use where it lies. */
bool is_usable_array(PyObject *object, lk_type type);
/* Null for a dense one. */
const int64_t *strides_of_array(PyArrayObject *array);
/* By their first and last bytes alone. */
bool arrays_may_overlap(PyArrayObject *first, PyArrayObject *second);
bool arrays_coincide(PyArrayObject *first, PyArrayObject *second);
bool has_type(PyArrayObject *array, lk_type type);
/* The array has at most LK_MAX_RANK axes. */
lk_view view_of_array(PyArrayObject *array, lk_type type);
/* A NumPy array over the view's memory, which holds a reference to `keeper`. */
PyObject *array_kept_by(const lk_view *view, PyObject *keeper);
/* A NumPy array over the view's memory, which `owner` keeps alive. Takes over the owner. */
PyObject *array_over(const lk_view *view, lk_array *owner);
/* A copy: a NumPy array, or a Python number for a scalar. */
PyObject *copy_of_view(const lk_view *view);
PyObject *shape_of_view(const lk_view *view);

/* The texts of each lk_format, or None. Frees the findings. */
PyObject *texts_of_findings(lk_findings *findings);
