#include "bindings/python/native/device.h"

static const char CAPSULE[] = "lockstep.array";

static void free_array(PyObject *capsule) {
    lk_array_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

PyObject *device_array_of(lk_run *run, const char *result) {
    lk_array *array = NULL;
    if (!succeeded(lk_run_result_array(run, result, &array)))
        return NULL;
    PyObject *capsule = PyCapsule_New(array, CAPSULE, free_array);
    if (!capsule) {
        lk_array_free(array);
        return NULL;
    }
    lk_view view;
    lk_array_shape(array, &view);
    return call_package("lockstep._device", "DeviceArray", "(NiN)", capsule, (int)view.type,
                        shape_of_view(&view));
}

lk_array *held_array(PyObject *value) {
    if (PyArray_Check(value) || !PyObject_HasAttrString((PyObject *)Py_TYPE(value), "_lk_array"))
        return NULL;
    PyObject *capsule = PyObject_GetAttrString(value, "_lk_array");
    lk_array *array = capsule ? PyCapsule_GetPointer(capsule, CAPSULE) : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    return array;
}

static PyObject *fetch_array(PyObject *Py_UNUSED(module), PyObject *capsule) {
    lk_array *array = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!array)
        return NULL;
    lk_view view;
    PyThreadState *thread = PyEval_SaveThread();
    lk_status status = lk_array_view(array, &view);
    PyEval_RestoreThread(thread);
    PyObject *elements = succeeded(status) ? array_kept_by(&view, capsule) : NULL;
    if (elements)
        PyArray_CLEARFLAGS((PyArrayObject *)elements, NPY_ARRAY_WRITEABLE);
    return elements;
}

PyMethodDef device_functions[] = {{"fetch_array", fetch_array, METH_O, NULL}, {0}};
