/* Copies memory faster than one core can. */
#pragma once

#include <stddef.h>

#include "threads/pool.h"

/* On up to so many of the pool's threads, or on the caller's alone if no more can be had. */
void pool_copy(Pool *pool, int threads, void *to, const void *from, size_t bytes);
