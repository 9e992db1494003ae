/* From a Python call to a run's arguments and outputs, and from its results back. What needs no
 * conversion is handled here; the rest goes through lockstep/_values.py. */
#include "bindings/python/native/device.h"
#include "bindings/python/native/run.h"

/* A run holds its last results, so one with more than this is not kept for the next call. */
enum { MOST_IDLE_BYTES = 1 << 18 };

/* ---- Arguments ---- */

static bool set_shape(Run *run, const lk_port *port, PyObject *shape) {
    lk_view view = {port->type, .rank = (int)Py_MIN(PyTuple_Size(shape), LK_MAX_RANK)};
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        if (PyErr_Occurred())
            return false;
    }
    return succeeded(lk_run_set(run->run, port->name, &view));
}

/* Whether the value is a float, or an integer that neither a double nor `type` would round. */
static bool is_plain_number(PyObject *value, lk_type type, double *number) {
    if (PyFloat_CheckExact(value)) {
        *number = PyFloat_AsDouble(value);
        return true;
    }
    if (!PyLong_CheckExact(value) && !PyBool_Check(value))
        return false;
    int overflow = 0;
    *number = (double)PyLong_AsLongLongAndOverflow(value, &overflow);
    double exact = type == LK_F16 ? 0x1p11 : type == LK_F32 || type == LK_C64 ? 0x1p24 : 0x1p53;
    return !overflow && fabs(*number) < exact;
}

static bool set_parameter(Run *run, Port *parameter, bool takes_shapes) {
    const lk_port *port = &parameter->port;
    double number = 0;
    if (!parameter->value && !port->default_value)
        return refuse("missing argument: '%s' needs '%s: %s'", run->name, port->name,
                      port->declared);
    if (!parameter->value)
        return succeeded(lk_run_set(run->run, port->name,
                                    &(lk_view){port->type, .data = (void *)port->default_value}));
    if (is_plain_number(parameter->value, port->type, &number))
        return succeeded(lk_run_set_number(run->run, port->name, number));
    if (takes_shapes && port->rank && PyTuple_Check(parameter->value))
        return set_shape(run, port, parameter->value);
    lk_array *held = held_array(parameter->value);
    lk_view shape = {0};
    if (held)
        lk_array_shape(held, &shape);
    if (held && shape.type == port->type) {
        run->is_spent = true;
        return succeeded(lk_run_set_array(run->run, port->name, held));
    }
    if (!is_usable_array(parameter->value, port->type)) {
        bool is_list = PyList_Check(parameter->value) || PyTuple_Check(parameter->value);
        replace_reference(&parameter->value, call_package("lockstep._values", "as_argument",
                                                          "(Osis)", parameter->value, port->name,
                                                          (int)port->type, port->declared));
        if (!parameter->value)
            return false;
        parameter->is_copy = port->rank && !is_list &&
                             PyArray_CHKFLAGS((PyArrayObject *)parameter->value, NPY_ARRAY_OWNDATA);
    }
    PyArrayObject *array = (PyArrayObject *)parameter->value;
    parameter->view = view_of_array(array, port->type);
    return succeeded(
        lk_run_set_strided(run->run, port->name, &parameter->view, strides_of_array(array)));
}

bool run_bind(Run *run, PyObject *arguments, PyObject *keywords, bool takes_shapes) {
    Py_ssize_t count = PyTuple_Size(arguments), cursor = 0;
    if (count > run->parameter_count)
        return refuse("'%s' takes at most %d arguments, but was given %zd", run->name,
                      run->parameter_count, count);
    for (Py_ssize_t i = 0; i < count; i++)
        replace_reference(&run->parameters[i].value, Py_NewRef(PyTuple_GetItem(arguments, i)));
    PyObject *keyword = NULL, *value = NULL;
    while (keywords && PyDict_Next(keywords, &cursor, &keyword, &value)) {
        PyObject *position = PyDict_GetItem(run->positions, keyword);
        if (!position)
            continue;
        Port *parameter = &run->parameters[PyLong_AsLong(position)];
        if (parameter->value)
            return refuse("'%s' was given '%U' twice", run->name, keyword);
        parameter->value = Py_NewRef(value);
    }
    for (int i = 0; i < run->parameter_count; i++)
        if (!set_parameter(run, &run->parameters[i], takes_shapes))
            return false;
    return true;
}

/* ---- Outputs ---- */

static const Port *argument_that_is(const Run *run, PyArrayObject *array, lk_type type) {
    for (const Port *each = run->parameters; each < run->results; each++)
        if (each->view.data && each->view.type == type &&
            arrays_coincide(array, (PyArrayObject *)each->value))
            return each;
    return NULL;
}

/* The library can tell whether a strided array overlaps an argument, and then makes a copy itself.
 * The original of a copied argument could lie anywhere. */
static bool may_be_refused(const Run *run, const Port *result) {
    PyArrayObject *array = (PyArrayObject *)result->value;
    for (const Port *each = run->parameters; each < result; each++) {
        PyArrayObject *other = (PyArrayObject *)each->value;
        if (each->is_copy || (each->view.data && arrays_may_overlap(array, other) &&
                              (each >= run->results || result->port.streamed ||
                               (!strides_of_array(array) && !strides_of_array(other)))))
            return true;
    }
    return false;
}

/* NumPy's copy would broadcast a result of another shape. Unknown extents are negative. */
static bool check_shape(const Port *result, const lk_view *shape) {
    PyArrayObject *array = (PyArrayObject *)result->value;
    bool fits = PyArray_NDIM(array) == shape->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = shape->shape[axis] < 0 || shape->shape[axis] == PyArray_DIM(array, axis);
    if (fits)
        return true;
    PyObject *given = PyObject_GetAttrString(result->value, "shape");
    PyObject *wanted = given ? shape_of_view(shape) : NULL;
    if (wanted)
        refuse("the output for '%s' has the shape %S, but the result has %S", result->port.name,
               given, wanted);
    Py_XDECREF(given);
    Py_XDECREF(wanted);
    return false;
}

/* An output that the library cannot write where it lies gets a copy of the result afterwards. */
static bool set_output(Run *run, Port *result, PyObject *out) {
    const lk_port *port = &result->port;
    PyArrayObject *array = (PyArrayObject *)out;
    if (!PyArray_Check(out) || !PyArray_ISWRITEABLE(array) || !has_type(array, port->type) ||
        port->rank == 0)
        return refuse(port->rank ? "the output for '%s' must be a writable array of %s"
                                 : "'%s' is a scalar %s, so it takes no output",
                      port->name, lk_type_name(port->type));
    if (port->streamed && run->on_emit)
        return refuse("the items of '%s' go to on_emit, so it takes no output", port->name);
    result->value = Py_NewRef(out);
    bool is_usable = is_usable_array(out, port->type) && PyArray_NDIM(array) == port->rank &&
                     !(port->streamed && strides_of_array(array));
    const Port *argument =
        is_usable && !port->streamed ? argument_that_is(run, array, port->type) : NULL;
    result->is_lent = argument || strides_of_array(array);
    if (argument || (is_usable && !may_be_refused(run, result))) {
        result->view = view_of_array(array, port->type);
        return succeeded(argument ? lk_run_give_up(run->run, argument->port.name, port->name)
                                  : lk_run_set_output_strided(run->run, port->name, &result->view,
                                                              strides_of_array(array)));
    }
    lk_view shape;
    return succeeded(lk_run_result_shape(run->run, port->name, &shape)) &&
           check_shape(result, &shape);
}

bool run_bind_outputs(Run *run, PyObject *out) {
    if (out == Py_None)
        return true;
    bool is_tuple = PyTuple_Check(out);
    Py_ssize_t count = is_tuple ? PyTuple_Size(out) : 1;
    if (count != run->result_count)
        return refuse("'%s' has %d results, but 'out' has %zd; give None for one that needs none",
                      run->name, run->result_count, count);
    for (int i = 0; i < run->result_count; i++) {
        PyObject *each = is_tuple ? PyTuple_GetItem(out, i) : out;
        if (each != Py_None && !set_output(run, &run->results[i], each))
            return false;
    }
    return true;
}

void run_unbind(Run *run) {
    for (int i = 0; i < run->result_count; i++)
        if (run->results[i].view.data)
            lk_run_set_output(run->run, run->results[i].port.name, NULL);
    for (int i = 0; i < run->parameter_count + run->result_count; i++) {
        run->parameters[i].view.data = NULL;
        run->parameters[i].is_copy = false;
        Py_CLEAR(run->parameters[i].value);
    }
}

/* ---- Results ---- */

static PyObject *take_array(Run *run, const Port *result, const lk_view *view) {
    lk_array *owner = NULL;
    if (!succeeded(lk_run_result_array(run->run, result->port.name, &owner)))
        return NULL;
    PyObject *array = array_over(view, owner);
    run->is_spent |= array && PyArray_NBYTES((PyArrayObject *)array) > MOST_IDLE_BYTES;
    if (!array || !result->value)
        return array;
    bool copied = check_shape(result, view) &&
                  PyArray_CopyInto((PyArrayObject *)result->value, (PyArrayObject *)array) == 0;
    Py_DECREF(array);
    return copied ? Py_NewRef(result->value) : NULL;
}

/* Two results may be one array of the engine's, but the caller may write to either. */
static bool repeats_result(Run *run, int index, const void *data) {
    lk_view view;
    for (int i = 0; i < index; i++)
        if (lk_run_result(run->run, run->results[i].port.name, &view) == LK_OK && view.data == data)
            return true;
    return false;
}

static PyObject *take_result(Run *run, int index) {
    const Port *result = &run->results[index];
    if (result->view.data && !result->is_lent)
        return Py_NewRef(result->value);
    if (result->port.streamed && run->on_emit)
        Py_RETURN_NONE;
    if (run->keeps_on_device && result->port.rank && !result->value) {
        run->is_spent = true;
        return device_array_of(run->run, result->port.name);
    }
    lk_view view;
    if (!succeeded(lk_run_result(run->run, result->port.name, &view)))
        return NULL;
    if (result->view.data && view.data == result->view.data)
        return Py_NewRef(result->value);
    if (view.rank == 0 || (!result->value && repeats_result(run, index, view.data)))
        return copy_of_view(&view);
    return take_array(run, result, &view);
}

PyObject *run_results(Run *run) {
    if (run->result_count == 1)
        return take_result(run, 0);
    PyObject *results = PyTuple_New(run->result_count);
    for (int i = 0; results && i < run->result_count; i++) {
        PyObject *result = take_result(run, i);
        if (result)
            PyTuple_SetItem(results, i, result);
        else
            Py_CLEAR(results);
    }
    return results;
}
