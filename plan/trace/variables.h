/* Puts the values that a trace computes into as few variables as their lifetimes allow. */
#pragma once

#include "plan/trace/trace.h"

/* Returns the variable of each computed value: a number below the count of values, which only
 * values of one type and rank share. Calls that repeat come to use variables that repeat. */
int *assign_variables(Arena *arena, const Trace *trace);
