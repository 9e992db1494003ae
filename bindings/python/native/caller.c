#include "bindings/python/native/caller.h"

#include "bindings/python/native/run.h"

typedef struct Caller {
    PyObject ob_base;
    PyObject *positions;   /* as in a Run; null if no call is plain */
    PyObject *result_type; /* a named tuple, or None */
    Run *idle;             /* a call takes it, so that other threads make their own */
} Caller;

static PyObject *recorder;

static bool is_plain_array(PyObject *object) {
    return PyArray_CheckExact(object) && PyArray_IS_C_CONTIGUOUS((PyArrayObject *)object);
}

/* Whether `out` is separate, dense NumPy arrays, which need nothing from lockstep/_outputs.py. */
static bool is_plain_output(PyObject *out) {
    if (!PyTuple_Check(out))
        return is_plain_array(out);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(out); i++) {
        PyObject *each = PyTuple_GET_ITEM(out, i);
        if (each == Py_None)
            continue;
        if (!is_plain_array(each))
            return false;
        for (Py_ssize_t k = 0; k < i; k++) {
            PyObject *earlier = PyTuple_GET_ITEM(out, k);
            if (earlier != Py_None &&
                dense_arrays_overlap((PyArrayObject *)each, (PyArrayObject *)earlier))
                return false;
        }
    }
    return true;
}

static bool is_plain_call(const Caller *caller, PyObject *keywords, PyObject **out) {
    PyObject *recording = NULL, *keyword = NULL, *value = NULL;
    PyContextVar_Get(recorder, NULL, &recording);
    Py_XDECREF(recording);
    if (recording || !caller->positions)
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

static PyObject *call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    Caller *caller = (Caller *)self;
    PyObject *out = Py_None;
    if (!is_plain_call(caller, keywords, &out))
        return PyObject_CallMethod(self, "_call", "ON", arguments,
                                   keywords ? PyDict_Copy(keywords) : PyDict_New());
    Run *run = caller->idle;
    caller->idle = NULL;
    if (!run && !(run = (Run *)PyObject_CallMethod(self, "_new_run", NULL)))
        return NULL;
    bool is_bound = run_bind(run, arguments, keywords, false) && run_bind_outputs(run, out);
    PyObject *results = is_bound ? run_execute(run) : NULL;
    run_unbind(run);
    if (results && !run->is_spent && !caller->idle)
        caller->idle = run;
    else
        Py_DECREF(run);
    if (results && caller->result_type != Py_None) {
        PyObject *items = PyTuple_Pack(1, results);
        Py_SETREF(results,
                  items ? PyTuple_Type.tp_new((PyTypeObject *)caller->result_type, items, NULL)
                        : NULL);
        Py_XDECREF(items);
    }
    return results;
}

static int initialise(PyObject *self, PyObject *given, PyObject *Py_UNUSED(keywords)) {
    Caller *caller = (Caller *)self;
    PyObject *positions = NULL, *result_type = NULL;
    if (!PyArg_ParseTuple(given, "O!O", &PyDict_Type, &positions, &result_type))
        return -1;
    Py_XSETREF(caller->positions, Py_NewRef(positions));
    Py_XSETREF(caller->result_type, Py_NewRef(result_type));
    return 0;
}

static void destroy(PyObject *self) {
    Caller *caller = (Caller *)self;
    Py_XDECREF(caller->positions);
    Py_XDECREF(caller->result_type);
    Py_XDECREF(caller->idle);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject CallerType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "lockstep._native.Caller",
    .tp_basicsize = sizeof(Caller),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = initialise,
    .tp_call = call,
    .tp_dealloc = destroy,
};

PyObject *caller_setup(void) {
    return recorder = PyContextVar_New("lockstep.recorder", NULL);
}
