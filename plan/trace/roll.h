/* Turns a recording into a plan, with its repeats rolled into loops, nested as the host's were. */
#pragma once

#include "plan/trace/trace.h"

/* The plan is made in the trace's lasting arena. */
Function *roll_trace(const Trace *trace);
