#include "bindings/python/native/trace.h"

#include <xxhash.h>

static PyObject *from_handle(lk_handle handle) {
    return Py_BuildValue("(KK)", (unsigned long long)handle.trace,
                         (unsigned long long)handle.index);
}

static int to_handle(PyObject *pair, void *handle) {
    unsigned long long trace = 0, index = 0;
    int parsed = PyArg_ParseTuple(pair, "KK", &trace, &index);
    *(lk_handle *)handle = (lk_handle){trace, index};
    return parsed;
}

static PyObject *create(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_engine *engine = NULL;
    const char *name = NULL;
    lk_trace *trace = NULL;
    if (!PyArg_ParseTuple(given, "O&s", to_engine, &engine, &name) ||
        !succeeded(lk_trace_create(engine, name, &trace)))
        return NULL;
    return trace_capsule(trace);
}

static PyObject *add_parameter(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_trace *trace = NULL;
    const char *name = NULL;
    int type = 0, rank = 0;
    lk_handle handle;
    if (!PyArg_ParseTuple(given, "O&sii", to_trace, &trace, &name, &type, &rank) ||
        !succeeded(lk_trace_parameter(trace, name, (lk_type)type, rank, &handle)))
        return NULL;
    return from_handle(handle);
}

static PyObject *add_constant(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_trace *trace = NULL;
    PyArrayObject *array = NULL;
    int type = 0;
    lk_handle handle;
    if (!PyArg_ParseTuple(given, "O&O!i", to_trace, &trace, &PyArray_Type, &array, &type))
        return NULL;
    lk_view view = view_of_array(array, (lk_type)type);
    return succeeded(lk_trace_constant(trace, &view, &handle)) ? from_handle(handle) : NULL;
}

static PyObject *list_of_handles(const lk_handle *handles, int count) {
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *handle = from_handle(handles[i]);
        if (handle)
            PyList_SetItem(list, i, handle);
        else
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *add_call(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_trace *trace = NULL;
    lk_plan *callee = NULL;
    PyObject *arguments = NULL;
    int result_count = 0;
    if (!PyArg_ParseTuple(given, "O&O&O!i", to_trace, &trace, to_plan, &callee, &PyList_Type,
                          &arguments, &result_count))
        return NULL;
    int count = (int)PyList_Size(arguments);
    lk_handle *handles = PyMem_Calloc((size_t)count + result_count, sizeof *handles);
    if (!handles)
        return PyErr_NoMemory();
    bool is_fine = true;
    for (int i = 0; is_fine && i < count; i++)
        is_fine = to_handle(PyList_GetItem(arguments, i), &handles[i]);
    is_fine = is_fine && succeeded(lk_trace_call(trace, callee, handles, count, handles + count,
                                                 result_count));
    PyObject *results = is_fine ? list_of_handles(handles + count, result_count) : NULL;
    PyMem_Free(handles);
    return results;
}

static PyObject *add_result(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_trace *trace = NULL;
    const char *name = NULL;
    lk_handle handle;
    if (!PyArg_ParseTuple(given, "O&sO&", to_trace, &trace, &name, to_handle, &handle) ||
        !succeeded(lk_trace_result(trace, name, handle)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *finish(PyObject *Py_UNUSED(module), PyObject *capsule) {
    lk_trace *trace = NULL;
    lk_program *program = NULL;
    if (!to_trace(capsule, &trace) || !succeeded(lk_trace_finish(trace, &program)))
        return NULL;
    return program_capsule(program);
}

static PyObject *fingerprint(PyObject *Py_UNUSED(module), PyObject *given) {
    PyArrayObject *dense = (PyArrayObject *)PyArray_FROM_OF(given, NPY_ARRAY_C_CONTIGUOUS);
    if (!dense)
        return NULL;
    XXH128_hash_t hash = XXH3_128bits(PyArray_DATA(dense), (size_t)PyArray_NBYTES(dense));
    Py_DECREF(dense);
    return PyBytes_FromStringAndSize((const char *)&hash, sizeof hash);
}

PyMethodDef trace_functions[] = {{"fingerprint", fingerprint, METH_O, NULL},
                                 {"trace_create", create, METH_VARARGS, NULL},
                                 {"trace_parameter", add_parameter, METH_VARARGS, NULL},
                                 {"trace_constant", add_constant, METH_VARARGS, NULL},
                                 {"trace_call", add_call, METH_VARARGS, NULL},
                                 {"trace_result", add_result, METH_VARARGS, NULL},
                                 {"trace_finish", finish, METH_O, NULL},
                                 {0}};
