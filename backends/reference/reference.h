/* The reference backend: each step in turn, cell by cell, through the interpreter. It is also the
 * plainest example of a backend. */
#pragma once

#include "plan/backend.h"

/* Null when memory runs out. */
Backend *reference_new(Error *error, const atomic_int *stop);

/* Interprets a box of a kernel's cells only to find their first fault, which it throws. The windows
 * of the outputs must cover the box. */
void reference_find_fault(Arena *arena, const Binding *binding, Launch launch);
