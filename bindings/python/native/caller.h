/* The type Caller, which lockstep.Plan derives from. It makes a plain call without running any
 * Python code, on a run that it keeps from the call before. Any other goes to Plan._call(). */
#pragma once

#include "bindings/python/native/bridge.h"

extern PyType_Spec caller_type;

/* Returns the context variable that is set while a function is traced. */
PyObject *caller_setup(void);
