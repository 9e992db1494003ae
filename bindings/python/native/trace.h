/* The module's functions for lk_trace. A handle is a pair of integers. */
#pragma once

#include "bindings/python/native/bridge.h"

extern PyMethodDef trace_functions[];
