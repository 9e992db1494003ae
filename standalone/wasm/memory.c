/* Stands in for base/memory.c. There are no pages to map, and malloc() has no lock of its own. */
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t heap = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local size_t refused_bytes;

size_t memory_refused_bytes(void) {
    return refused_bytes;
}

static void *leave_heap(void *block, size_t bytes) {
    pthread_mutex_unlock(&heap);
    refused_bytes = block ? refused_bytes : bytes;
    return block;
}

void *memory_resize(void *block, size_t bytes) {
    pthread_mutex_lock(&heap);
    return leave_heap(realloc(block, bytes + !bytes), bytes);
}

void *memory_new(size_t bytes) {
    void *block = memory_resize(NULL, bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void *memory_new_aligned(size_t bytes) {
    pthread_mutex_lock(&heap);
    void *block = leave_heap(aligned_alloc(CACHE_LINE, (bytes | (CACHE_LINE - 1)) + 1), bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void memory_free(void *block) {
    pthread_mutex_lock(&heap);
    free(block);
    pthread_mutex_unlock(&heap);
}

void *memory_map(size_t bytes) {
    return memory_new_aligned(bytes);
}

void memory_unmap(void *pages, size_t bytes) {
    (void)bytes;
    memory_free(pages);
}
