/* The native side of lockstep.DeviceArray: an lk_array, whose elements may be only on a GPU. */
#pragma once

#include "bindings/python/native/bridge.h"

extern PyMethodDef device_functions[];

/* One of an executed run's results, as a DeviceArray. */
PyObject *device_array_of(lk_run *run, const char *result);
/* The array that a DeviceArray holds. Null, with no exception, for any other object. */
lk_array *held_array(PyObject *value);
