#include "bindings/python/native/caller.h"

#include "bindings/python/native/run.h"

typedef struct Caller {
    PyObject ob_base;
    PyObject *positions;   /* as in a Run; null if no call is plain */
    PyObject *result_type; /* a named tuple, or None */
    Run *idle;             /* a call takes it, so that other threads make their own */
} Caller;

static PyObject *get_recorder;

static bool is_plain_array(PyObject *object) {
    return PyArray_CheckExact(object) && PyArray_ISBEHAVED((PyArrayObject *)object);
}

/* Whether `out` is separate NumPy arrays, which need nothing from lockstep/_outputs.py. */
static bool is_plain_output(PyObject *out) {
    if (!PyTuple_Check(out))
        return is_plain_array(out);
    for (Py_ssize_t i = 0; i < PyTuple_Size(out); i++) {
        PyObject *each = PyTuple_GetItem(out, i);
        if (each == Py_None)
            continue;
        if (!is_plain_array(each))
            return false;
        for (Py_ssize_t k = 0; k < i; k++) {
            PyObject *earlier = PyTuple_GetItem(out, k);
            if (earlier != Py_None &&
                arrays_may_overlap((PyArrayObject *)each, (PyArrayObject *)earlier))
                return false;
        }
    }
    return true;
}

static bool is_plain_call(const Caller *caller, PyObject *keywords, PyObject **out) {
    PyObject *recording = PyObject_CallFunctionObjArgs(get_recorder, Py_None, NULL);
    PyObject *keyword = NULL, *value = NULL;
    Py_XDECREF(recording);
    if (recording != Py_None || !caller->positions)
        return false;
    for (Py_ssize_t cursor = 0; keywords && PyDict_Next(keywords, &cursor, &keyword, &value);) {
        if (PyDict_GetItem(caller->positions, keyword))
            continue;
        if (PyUnicode_CompareWithASCIIString(keyword, "out") != 0 || !is_plain_output(value))
            return false;
        *out = value;
    }
    return true;
}

/* `report` may be null. */
static PyObject *call_plainly(PyObject *self, PyObject *arguments, PyObject *keywords,
                              PyObject *out, PyObject **report) {
    Caller *caller = (Caller *)self;
    Run *run = caller->idle;
    caller->idle = NULL;
    if (!run && !(run = (Run *)PyObject_CallMethod(self, "_new_run", NULL)))
        return NULL;
    bool is_bound = run_bind(run, arguments, keywords, false) && run_bind_outputs(run, out);
    PyObject *results = is_bound ? run_execute(run) : NULL;
    if (results && report && !(*report = run_report(run)))
        Py_CLEAR(results);
    run_unbind(run);
    if (results && !run->is_spent && !caller->idle)
        caller->idle = run;
    else
        Py_DECREF(run);
    if (results && caller->result_type != Py_None) {
        newfunc new_tuple = (newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new);
        PyObject *items = PyTuple_Pack(1, results);
        replace_reference(
            &results, items ? new_tuple((PyTypeObject *)caller->result_type, items, NULL) : NULL);
        Py_XDECREF(items);
    }
    return results;
}

static PyObject *call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    PyObject *out = Py_None;
    if (is_plain_call((Caller *)self, keywords, &out))
        return call_plainly(self, arguments, keywords, out, NULL);
    return PyObject_CallMethod(self, "_call", "ON", arguments,
                               keywords ? PyDict_Copy(keywords) : PyDict_New());
}

static PyObject *run_if_plain(PyObject *self, PyObject *given) {
    PyObject *arguments = NULL, *keywords = NULL, *out = Py_None, *report = NULL;
    if (!PyArg_ParseTuple(given, "O!O!", &PyTuple_Type, &arguments, &PyDict_Type, &keywords))
        return NULL;
    if (!is_plain_call((Caller *)self, keywords, &out))
        Py_RETURN_NONE;
    PyObject *results = call_plainly(self, arguments, keywords, out, &report);
    PyObject *both = results ? PyTuple_Pack(2, results, report) : NULL;
    Py_XDECREF(results);
    Py_XDECREF(report);
    return both;
}

static int initialise(PyObject *self, PyObject *given, PyObject *Py_UNUSED(keywords)) {
    Caller *caller = (Caller *)self;
    PyObject *positions = NULL, *result_type = NULL;
    if (!PyArg_ParseTuple(given, "O!O", &PyDict_Type, &positions, &result_type))
        return -1;
    replace_reference(&caller->positions, Py_NewRef(positions));
    replace_reference(&caller->result_type, Py_NewRef(result_type));
    return 0;
}

static void destroy(PyObject *self) {
    Caller *caller = (Caller *)self;
    Py_XDECREF(caller->positions);
    Py_XDECREF(caller->result_type);
    Py_XDECREF(caller->idle);
    free_instance(self);
}

static PyMethodDef methods[] = {{"_run_if_plain", run_if_plain, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {{Py_tp_new, PyType_GenericNew}, {Py_tp_methods, methods},
                              {Py_tp_init, initialise},       {Py_tp_call, call},
                              {Py_tp_dealloc, destroy},       {0}};

PyType_Spec caller_type = {.name = "lockstep._native.Caller",
                           .basicsize = sizeof(Caller),
                           .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                           .slots = slots};

PyObject *caller_setup(void) {
    PyObject *recorder = call_package("contextvars", "ContextVar", "(s)", "lockstep.recorder");
    get_recorder = recorder ? PyObject_GetAttrString(recorder, "get") : NULL;
    return get_recorder ? recorder : NULL;
}
