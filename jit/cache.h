/* Compiled code kept on disk between processes. Any number of threads and processes may share one
 * folder. No call fails: whatever goes wrong costs only a compile. */
#pragma once

#include <stddef.h>

typedef struct Cache Cache;

enum { CACHE_BYTES = 64 << 20 }; /* of disk; the entries used longest ago make room */

/* A null path means "lockstep" in the user's cache folder. Returns null, which the other calls take
 * as a cache that holds nothing, if the folder cannot be had or other users could write to it. */
Cache *cache_open(const char *path);
void cache_close(Cache *cache);

/* `key_text` holds all that the code depends on, apart from the builds of Lockstep and LLVM.
 * Returns a block for memory_free(), or null if there is no such entry or it is damaged. */
void *cache_load(Cache *cache, const char *key_text, size_t *size);
void cache_store(Cache *cache, const char *key_text, const void *bytes, size_t size);
