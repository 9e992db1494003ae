#include "bindings/python/native/bridge.h"

_Static_assert(sizeof(npy_intp) == sizeof(int64_t), "NumPy's shapes and strides are the library's");

static const int NUMPY_TYPES[] = {
    [LK_F32] = NPY_FLOAT32,   [LK_F64] = NPY_FLOAT64,    [LK_I32] = NPY_INT32,
    [LK_U32] = NPY_UINT32,    [LK_I64] = NPY_INT64,      [LK_U8] = NPY_UINT8,
    [LK_BOOL] = NPY_BOOL,     [LK_I8] = NPY_INT8,        [LK_I16] = NPY_INT16,
    [LK_U16] = NPY_UINT16,    [LK_U64] = NPY_UINT64,     [LK_F16] = NPY_FLOAT16,
    [LK_C64] = NPY_COMPLEX64, [LK_C128] = NPY_COMPLEX128};

/* ---- Errors ---- */

void replace_reference(PyObject **place, PyObject *value) {
    PyObject *old = *place;
    *place = value;
    Py_XDECREF(old);
}

void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

PyObject *call_package(const char *module, const char *function, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *imported = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return result;
}

/* Takes over the exception, which may be null. */
static bool raise_exception(PyObject *exception) {
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return false;
}

static PyObject *tuple_of(const int64_t *numbers, int count) {
    return PyArray_IntTupleFromIntp(count, (const npy_intp *)numbers);
}

bool succeeded(lk_status status) {
    if (status == LK_OK || PyErr_Occurred())
        return status == LK_OK;
    lk_error error = {.size = sizeof error};
    lk_last_error_details(&error);
    return raise_exception(call_package(
        "lockstep._errors", "from_status", "(iyy(yii)(isNsNN))", (int)status, lk_last_error(),
        error.cause, error.file, error.line, error.column, (int)error.fault, error.function,
        tuple_of(error.cell, error.cell_rank), error.array,
        tuple_of(error.index, error.index_count), tuple_of(error.shape, error.rank)));
}

bool refuse(const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *message = PyUnicode_FromFormatV(format, values);
    va_end(values);
    return raise_exception(call_package("lockstep._errors", "ArgumentError", "(N)", message));
}

/* ---- Handles ---- */

#define DEFINE_CAPSULE(kind)                                                                       \
    static void free_##kind(PyObject *capsule) {                                                   \
        lk_##kind##_free(PyCapsule_GetPointer(capsule, "lk_" #kind));                              \
    }                                                                                              \
    PyObject *kind##_capsule(lk_##kind *kind) {                                                    \
        PyObject *capsule = PyCapsule_New(kind, "lk_" #kind, free_##kind);                         \
        if (!capsule)                                                                              \
            lk_##kind##_free(kind);                                                                \
        return capsule;                                                                            \
    }                                                                                              \
    int to_##kind(PyObject *capsule, void *kind) {                                                 \
        return (*(lk_##kind **)kind = PyCapsule_GetPointer(capsule, "lk_" #kind)) != NULL;         \
    }

DEFINE_CAPSULE(engine)
DEFINE_CAPSULE(program)
DEFINE_CAPSULE(trace)

int to_plan(PyObject *pair, void *plan) {
    lk_program *program = NULL;
    int index = 0;
    if (!PyArg_ParseTuple(pair, "O&i", to_program, &program, &index))
        return false;
    *(lk_plan **)plan = lk_program_plan_at(program, index);
    return *(lk_plan **)plan || refuse("the program has no plan number %d", index);
}

/* ---- Arrays ---- */

bool has_type(PyArrayObject *array, lk_type type) {
    return PyArray_TYPE(array) == NUMPY_TYPES[type] ||
           PyArray_EquivTypenums(PyArray_TYPE(array), NUMPY_TYPES[type]);
}

bool is_usable_array(PyObject *object, lk_type type) {
    PyArrayObject *array = (PyArrayObject *)object;
    return PyArray_CheckExact(object) && has_type(array, type) && PyArray_ISBEHAVED_RO(array) &&
           PyArray_NDIM(array) <= LK_MAX_RANK;
}

const int64_t *strides_of_array(PyArrayObject *array) {
    return PyArray_IS_C_CONTIGUOUS(array) ? NULL : (const int64_t *)PyArray_STRIDES(array);
}

typedef struct Bounds {
    char *first, *end;
} Bounds;

static Bounds bounds_of(PyArrayObject *array) {
    Bounds bounds = {PyArray_BYTES(array), PyArray_BYTES(array) + PyArray_ITEMSIZE(array)};
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        if (PyArray_DIM(array, axis) == 0)
            return (Bounds){0};
        npy_intp reach = PyArray_STRIDE(array, axis) * (PyArray_DIM(array, axis) - 1);
        *(reach < 0 ? &bounds.first : &bounds.end) += reach;
    }
    return bounds;
}

bool arrays_may_overlap(PyArrayObject *first, PyArrayObject *second) {
    Bounds a = bounds_of(first), b = bounds_of(second);
    return a.first < b.end && b.first < a.end;
}

bool arrays_coincide(PyArrayObject *first, PyArrayObject *second) {
    bool coincide =
        PyArray_DATA(first) == PyArray_DATA(second) && PyArray_NDIM(first) == PyArray_NDIM(second);
    for (int axis = 0; coincide && axis < PyArray_NDIM(first); axis++)
        coincide = PyArray_DIM(first, axis) == PyArray_DIM(second, axis) &&
                   PyArray_STRIDE(first, axis) == PyArray_STRIDE(second, axis);
    return coincide;
}

lk_view view_of_array(PyArrayObject *array, lk_type type) {
    lk_view view = {type, PyArray_NDIM(array), .data = PyArray_DATA(array)};
    for (int axis = 0; axis < view.rank; axis++)
        view.shape[axis] = PyArray_DIM(array, axis);
    return view;
}

static PyObject *borrow_view(const lk_view *view) {
    return PyArray_SimpleNewFromData(view->rank, (const npy_intp *)view->shape,
                                     NUMPY_TYPES[view->type], view->data);
}

static void free_array(PyObject *capsule) {
    lk_array_free(PyCapsule_GetPointer(capsule, NULL));
}

PyObject *array_kept_by(const lk_view *view, PyObject *keeper) {
    PyObject *array = borrow_view(view);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(keeper)) < 0)
        Py_CLEAR(array);
    return array;
}

PyObject *array_over(const lk_view *view, lk_array *owner) {
    PyObject *capsule = PyCapsule_New(owner, NULL, free_array);
    if (!capsule) {
        lk_array_free(owner);
        return NULL;
    }
    PyObject *array = array_kept_by(view, capsule);
    Py_DECREF(capsule);
    return array;
}

PyObject *copy_of_view(const lk_view *view) {
    PyArrayObject *borrowed = (PyArrayObject *)borrow_view(view);
    PyObject *copy = !borrowed    ? NULL
                     : view->rank ? PyArray_NewCopy(borrowed, NPY_CORDER)
                                  : PyArray_GETITEM(borrowed, view->data);
    Py_XDECREF((PyObject *)borrowed);
    return copy;
}

PyObject *shape_of_view(const lk_view *view) {
    return tuple_of(view->shape, view->rank);
}

PyObject *texts_of_findings(lk_findings *findings) {
    PyObject *texts = Py_BuildValue("(yyyy)", lk_findings_text(findings, LK_FORMAT_TEXT),
                                    lk_findings_text(findings, LK_FORMAT_JSON),
                                    lk_findings_text(findings, LK_FORMAT_TRACE),
                                    lk_findings_text(findings, LK_FORMAT_ROOFLINE));
    lk_findings_free(findings);
    return texts;
}
