/* The module lockstep._native, with its functions for engines and programs. It is private to the
 * package, and its types are in _native.pyi. */
#define IMPORTS_NUMPY
#include "bindings/python/native/caller.h"
#include "bindings/python/native/device.h"
#include "bindings/python/native/interrupt.h"
#include "bindings/python/native/run.h"
#include "bindings/python/native/trace.h"

static PyObject *create_engine(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_engine_options options = {.size = sizeof options};
    int openmp = false, no_cache = false, perf_map = false, compile_first = false;
    unsigned long long memory_limit = 0;
    if (!PyArg_ParseTuple(given, "ipKpzpzip", &options.threads, &openmp, &memory_limit, &no_cache,
                          &options.cache_path, &perf_map, &options.adapter, &options.gpu_in_flight,
                          &compile_first))
        return NULL;
    options.openmp = openmp;
    options.memory_limit = memory_limit;
    options.no_cache = no_cache;
    options.perf_map = perf_map;
    options.compile_first = compile_first;
    lk_engine *engine = NULL;
    return succeeded(lk_engine_create(&options, &engine)) ? engine_capsule(engine) : NULL;
}

static PyObject *list_devices(PyObject *Py_UNUSED(module), PyObject *capsule) {
    lk_engine *engine = NULL;
    lk_findings *findings = NULL;
    if (!to_engine(capsule, &engine) || !succeeded(lk_engine_devices(engine, &findings)))
        return NULL;
    return texts_of_findings(findings);
}

/* `find` keeps the bytes that it returns. An exception stays set, and is raised at the end. */
static const char *find_import(void *find, const char *path, size_t *length) {
    PyObject *text = PyObject_CallFunction(find, "y", path);
    const char *bytes = text && text != Py_None ? PyBytes_AsString(text) : NULL;
    *length = bytes ? (size_t)PyBytes_Size(text) : 0;
    Py_XDECREF(text);
    return bytes;
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_engine *engine = NULL;
    lk_compile_options options = {.size = sizeof options, .find_import = find_import};
    const char *source = NULL;
    Py_ssize_t length = 0;
    int math = 0;
    PyObject *list = NULL;
    if (!PyArg_ParseTuple(given, "O&s#yiO!O", to_engine, &engine, &source, &length, &options.name,
                          &math, &PyList_Type, &list, &options.context))
        return NULL;
    options.math = (lk_math)math;
    options.define_count = (int)PyList_Size(list);
    const char **defines = PyMem_Calloc(options.define_count, sizeof *defines);
    if (!defines)
        return PyErr_NoMemory();
    options.defines = defines;
    bool is_fine = true;
    for (int i = 0; is_fine && i < options.define_count; i++)
        is_fine = PyArg_Parse(PyList_GetItem(list, i), "s", &defines[i]);
    lk_program *program = NULL;
    is_fine = is_fine && succeeded(lk_compile(engine, source, length, &options, &program));
    PyMem_Free(defines);
    return is_fine ? program_capsule(program) : NULL;
}

static PyObject *list_ports(const lk_plan *plan, bool (*port_at)(const lk_plan *, int, lk_port *)) {
    PyObject *ports = PyList_New(0);
    lk_port port = {.size = sizeof port};
    for (int i = 0; ports && port_at(plan, i, &port); i++) {
        lk_view fallback = {port.type, .data = (void *)port.default_value};
        PyObject *item =
            Py_BuildValue("(siisNN)", port.name, (int)port.type, port.rank, port.declared,
                          fallback.data ? copy_of_view(&fallback) : Py_NewRef(Py_None),
                          PyBool_FromLong(port.streamed));
        if (!item || PyList_Append(ports, item) < 0)
            Py_CLEAR(ports);
        Py_XDECREF(item);
    }
    return ports;
}

static PyObject *describe_plan(PyObject *Py_UNUSED(module), PyObject *given) {
    lk_program *program = NULL;
    int index = 0;
    if (!PyArg_ParseTuple(given, "O&i", to_program, &program, &index))
        return NULL;
    const lk_plan *plan = lk_program_plan_at(program, index);
    if (!plan)
        Py_RETURN_NONE;
    return Py_BuildValue("(sNNN)", lk_plan_name(plan), PyBool_FromLong(lk_plan_is_kernel(plan)),
                         list_ports(plan, lk_plan_parameter), list_ports(plan, lk_plan_result));
}

static PyMethodDef functions[] = {{"create_engine", create_engine, METH_VARARGS, NULL},
                                  {"list_devices", list_devices, METH_O, NULL},
                                  {"compile", compile, METH_VARARGS, NULL},
                                  {"describe_plan", describe_plan, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "lockstep._native", .m_size = -1,
                                 .m_methods = functions};

static bool add_type(PyObject *module, PyType_Spec *description) {
    PyObject *type = PyType_FromSpec(description);
    bool is_added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return is_added;
}

PyMODINIT_FUNC PyInit__native(void) {
    import_array();
    PyObject *module = interrupt_setup() ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddFunctions(module, trace_functions) < 0 ||
                   PyModule_AddFunctions(module, device_functions) < 0 ||
                   !add_type(module, &run_type) || !add_type(module, &caller_type) ||
                   PyModule_AddObjectRef(module, "recorder", caller_setup()) < 0 ||
                   PyModule_AddStringConstant(module, "version", lk_version()) < 0))
        Py_CLEAR(module);
    return module;
}
