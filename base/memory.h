/* The library's heap. Every allocation of its own comes through here, so that a test can make any
 * one of them fail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CACHE_LINE = 64 };

/* Each returns null when memory runs out. */
void *memory_new(size_t bytes);         /* zeroed */
void *memory_new_aligned(size_t bytes); /* zeroed, on cache lines of its own */
void *memory_resize(void *block, size_t bytes);
void memory_free(void *block);

/* Untouched zero pages for a large array, huge ones where the system has them. */
void *memory_map(size_t bytes);
void memory_unmap(void *pages, size_t bytes);

/* The size of this thread's latest request that failed. */
size_t memory_refused_bytes(void);

/* For tests: lets `count` more requests succeed and fails the next. Negative: fails none. */
void memory_fail_after(long count);
/* Counts one request, and says whether it is the one to fail. Thread creation asks too. */
bool memory_request_fails(void);
