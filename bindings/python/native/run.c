/* A run's life, and the calls on it that take long and so let go of the GIL. */
#include "bindings/python/native/run.h"

#include "bindings/python/native/interrupt.h"
#include "bindings/python/native/termination.h"

/* ---- Callbacks. An exception stays set on the thread, and is raised when the run has ended. ----
 */

static bool call_back(PyObject *result) {
    Py_XDECREF(result);
    return result != NULL;
}

static bool on_progress(void *context, double fraction) {
    const Run *run = context;
    if (!run->progress && !is_main_thread())
        return true;
    PyGILState_STATE state = PyGILState_Ensure();
    bool goes_on =
        PyErr_CheckSignals() == 0 &&
        (!run->progress || call_back(PyObject_CallFunction(run->progress, "d", fraction)));
    PyGILState_Release(state);
    return goes_on;
}

static bool on_emit(void *context, const char *result, const lk_view *item) {
    const Run *run = context;
    PyGILState_STATE state = PyGILState_Ensure();
    bool goes_on = call_back(PyObject_CallFunction(run->on_emit, "sN", result, copy_of_view(item)));
    PyGILState_Release(state);
    return goes_on;
}

/* A notebook shows sys.stderr, and not the process's. */
static bool on_print(void *context, const char *line) {
    const Run *run = context;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *text = PyUnicode_DecodeUTF8(line, (Py_ssize_t)strlen(line), "replace");
    if (text && !run->on_print)
        PySys_FormatStderr("%U\n", text);
    bool goes_on = text && (!run->on_print ||
                            call_back(PyObject_CallFunctionObjArgs(run->on_print, text, NULL)));
    Py_XDECREF(text);
    PyGILState_Release(state);
    return goes_on;
}

/* ---- Long calls ---- */

typedef enum Action { EXECUTE, COMPILE, EXPLAIN, PROFILE, COMPARE } Action;

static lk_status act(Action action, lk_run *run, lk_run *other, lk_findings **findings) {
    switch (action) {
    case COMPILE: return lk_run_compile(run);
    case EXPLAIN: return lk_run_explain(run, findings);
    case PROFILE: return lk_run_profile(run, findings);
    case COMPARE: return lk_run_compare(run, other, findings);
    case EXECUTE: break;
    }
    return lk_run_execute(run);
}

/* SIGTERM takes its usual course once the run has been saved. A run that finishes first keeps its
 * last checkpoint, since its results may never be stored. */
static bool end_saving(Run *run, bool is_watched, lk_status status) {
    if (is_watched)
        termination_unwatch();
    if (!PyErr_Occurred() && PyErr_CheckSignals() < 0)
        return false;
    return succeeded(status) && succeeded(lk_run_remove_checkpoint(run->run));
}

static bool perform(Action action, Run *run, lk_run *other, lk_findings **findings) {
    bool is_watched = interrupt_watch(run->run);
    bool saves = action == EXECUTE && run->has_checkpoint;
    bool saves_on_signal = saves && termination_watch(run->run);
    lk_status status = LK_ERROR_CANCELLED;
    if (!is_watched || PyErr_CheckSignals() == 0) {
        PyThreadState *thread = PyEval_SaveThread();
        status = act(action, run->run, other, findings);
        PyEval_RestoreThread(thread);
    }
    run->is_spent |= is_watched && interrupt_unwatch(run->run);
    if (saves)
        return end_saving(run, saves_on_signal, status);
    if (status == LK_ERROR_CANCELLED && !PyErr_Occurred())
        PyErr_CheckSignals();
    return succeeded(status);
}

PyObject *run_execute(Run *run) {
    return perform(EXECUTE, run, NULL, NULL) ? run_results(run) : NULL;
}

static PyObject *diagnose(Action action, PyObject *self, lk_run *other) {
    lk_findings *findings = NULL;
    return perform(action, (Run *)self, other, &findings) ? texts_of_findings(findings) : NULL;
}

/* ---- Methods ---- */

static PyObject *bind(PyObject *self, PyObject *given) {
    PyObject *arguments = NULL, *keywords = NULL, *out = NULL;
    int takes_shapes = false;
    if (!PyArg_ParseTuple(given, "O!O!Op", &PyTuple_Type, &arguments, &PyDict_Type, &keywords, &out,
                          &takes_shapes) ||
        !run_bind((Run *)self, arguments, keywords, takes_shapes) ||
        !run_bind_outputs((Run *)self, out))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *execute(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return perform(EXECUTE, (Run *)self, NULL, NULL) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *compile(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return perform(COMPILE, (Run *)self, NULL, NULL) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *take_results(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return run_results((Run *)self);
}

static PyObject *keep_on_device(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    ((Run *)self)->keeps_on_device = true;
    Py_RETURN_NONE;
}

static PyObject *explain(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return diagnose(EXPLAIN, self, NULL);
}

static PyObject *profile(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return diagnose(PROFILE, self, NULL);
}

static PyObject *compare(PyObject *self, PyObject *given) {
    Run *other = NULL;
    return PyArg_ParseTuple(given, "O!", Py_TYPE(self), &other)
               ? diagnose(COMPARE, self, other->run)
               : NULL;
}

static PyObject *listing(PyObject *self, PyObject *given) {
    int kind = 0;
    const char *target = NULL;
    char *text = NULL;
    if (!PyArg_ParseTuple(given, "iz", &kind, &target) ||
        !succeeded(lk_run_listing(((Run *)self)->run, (lk_listing)kind, target, &text)))
        return NULL;
    PyObject *bytes = PyBytes_FromString(text);
    lk_text_free(text);
    return bytes;
}

PyObject *run_report(Run *run) {
    lk_report own = {.size = sizeof own};
    if (!succeeded(lk_run_report(run->run, &own)))
        return NULL;
    return Py_BuildValue("(zzzziiNddKKKzKKI)", own.backend, own.executor, own.fallback_reason,
                         own.device, own.threads, own.lanes, PyBool_FromLong(own.emulated_fma),
                         own.compile_ms, own.run_ms, (unsigned long long)own.steps,
                         (unsigned long long)own.cells, (unsigned long long)own.peak_bytes,
                         own.schedule, (unsigned long long)own.copied_bytes,
                         (unsigned long long)own.interpreted_steps, own.float_exceptions);
}

static PyObject *report(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return run_report((Run *)self);
}

/* ---- Life ---- */

static bool describe_ports(Run *run, const lk_plan *plan) {
    lk_port port = {.size = sizeof port};
    int parameters = 0, results = 0;
    while (lk_plan_parameter(plan, parameters, &port))
        parameters++;
    while (lk_plan_result(plan, results, &port))
        results++;
    run->parameters = PyMem_Calloc((size_t)parameters + results, sizeof(Port));
    if (!run->parameters)
        return PyErr_NoMemory();
    run->results = run->parameters + parameters;
    while (lk_plan_parameter(plan, run->parameter_count, &port))
        run->parameters[run->parameter_count++].port = port;
    while (lk_plan_result(plan, run->result_count, &port))
        run->results[run->result_count++].port = port;
    return true;
}

static int to_path(PyObject *bytes, void *path) {
    return bytes == Py_None || PyArg_Parse(bytes, "y", path);
}

static PyObject *create(PyTypeObject *type, PyObject *given, PyObject *Py_UNUSED(keywords)) {
    lk_plan *plan = NULL;
    PyObject *positions = NULL, *progress = NULL, *emit = NULL, *print = NULL;
    lk_run_options options = {sizeof options, .on_progress = on_progress, .keep_checkpoint = true,
                              .on_print = on_print};
    int backend = 0;
    if (!PyArg_ParseTuple(given, "O&O!iidOOI(iii)(iiii)O&dO", to_plan, &plan, &PyDict_Type,
                          &positions, &backend, &options.threads, &options.timeout, &progress,
                          &emit, &options.disabled, &options.lanes, &options.grain,
                          &options.tile_depth, &options.tile[0], &options.tile[1], &options.tile[2],
                          &options.tile[3], to_path, &options.checkpoint, &options.checkpoint_every,
                          &print))
        return NULL;
    Run *run = (Run *)PyType_GenericAlloc(type, 0);
    if (!run)
        return NULL;
    run->name = lk_plan_name(plan);
    run->positions = Py_NewRef(positions);
    run->progress = progress == Py_None ? NULL : Py_NewRef(progress);
    run->on_emit = emit == Py_None ? NULL : Py_NewRef(emit);
    run->on_print = print == Py_None ? NULL : Py_NewRef(print);
    run->has_checkpoint = options.checkpoint;
    options.backend = (lk_backend)backend;
    options.on_emit = run->on_emit ? on_emit : NULL;
    options.context = run;
    if (!describe_ports(run, plan) || !succeeded(lk_run_create(plan, &options, &run->run)))
        Py_CLEAR(run);
    return (PyObject *)run;
}

static void destroy(PyObject *self) {
    Run *run = (Run *)self;
    run_unbind(run);
    lk_run_free(run->run);
    PyMem_Free(run->parameters);
    Py_XDECREF(run->positions);
    Py_XDECREF(run->progress);
    Py_XDECREF(run->on_emit);
    Py_XDECREF(run->on_print);
    free_instance(self);
}

static PyMethodDef methods[] = {{"bind", bind, METH_VARARGS, NULL},
                                {"execute", execute, METH_NOARGS, NULL},
                                {"compile", compile, METH_NOARGS, NULL},
                                {"explain", explain, METH_NOARGS, NULL},
                                {"profile", profile, METH_NOARGS, NULL},
                                {"compare", compare, METH_VARARGS, NULL},
                                {"listing", listing, METH_VARARGS, NULL},
                                {"report", report, METH_NOARGS, NULL},
                                {"results", take_results, METH_NOARGS, NULL},
                                {"keep_on_device", keep_on_device, METH_NOARGS, NULL},
                                {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};

PyType_Spec run_type = {.name = "lockstep._native.Run",
                        .basicsize = sizeof(Run),
                        .flags = Py_TPFLAGS_DEFAULT,
                        .slots = slots};
