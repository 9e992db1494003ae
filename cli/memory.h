/* The command's heap. A request that fails records a fault that says how much was wanted, and for
 * what. */
#pragma once

#include <stddef.h>

/* `purpose` and `name` are joined, and follow the word "for". `name` may be empty. */
void memory_fault(size_t bytes, const char *purpose, const char *name);

/* Zeroed memory for free(), or null after that fault. */
void *allocate(size_t bytes, const char *purpose, const char *name);
