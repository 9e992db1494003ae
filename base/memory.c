#include "base/memory.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

enum { PAGE = 1 << 16, HUGE_PAGE = 2 << 20 }; /* PAGE is a multiple of every system's */

static atomic_long requests_until_failure = -1;
static _Thread_local size_t refused_bytes;

void memory_fail_after(long count) {
    atomic_store(&requests_until_failure, count);
}

bool memory_request_fails(void) {
    return atomic_load_explicit(&requests_until_failure, memory_order_relaxed) >= 0 &&
           atomic_fetch_sub(&requests_until_failure, 1) == 0;
}

size_t memory_refused_bytes(void) {
    return refused_bytes;
}

static void *noted(void *block, size_t bytes) {
    if (!block)
        refused_bytes = bytes;
    return block;
}

void *memory_new(size_t bytes) {
    return noted(memory_request_fails() ? NULL : calloc(1, bytes ? bytes : 1), bytes);
}

void *memory_new_aligned(size_t bytes) {
    size_t whole = (size_t)round_up((int64_t)bytes + !bytes, CACHE_LINE);
    void *block = memory_request_fails() ? NULL : aligned_alloc(CACHE_LINE, whole);
    return noted(block ? memset(block, 0, whole) : NULL, bytes);
}

/* The advice covers the block's pages wholly, so that they stay one mapping that can be moved. */
void *memory_resize(void *block, size_t bytes) {
    char *resized = memory_request_fails() ? NULL : realloc(block, bytes ? bytes : 1);
    if (resized && bytes >= 2 * (size_t)HUGE_PAGE) {
        size_t before = (uintptr_t)resized % (size_t)getpagesize();
        madvise(resized - before, before + bytes, MADV_HUGEPAGE);
    }
    return noted(resized, bytes);
}

void memory_free(void *block) {
    free(block);
}

void *memory_map(size_t bytes) {
    if (memory_request_fails())
        return noted(NULL, bytes);
    /* A huge page must be aligned, so map too much and give back both ends. */
    size_t kept = (size_t)round_up((int64_t)bytes, PAGE);
    size_t mapped = kept + HUGE_PAGE;
    char *start = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return noted(NULL, bytes);
    size_t before = -(uintptr_t)start % HUGE_PAGE;
    if (before)
        munmap(start, before);
    munmap(start + before + kept, mapped - before - kept);
    madvise(start + before, kept, MADV_HUGEPAGE);
    return start + before;
}

void memory_unmap(void *pages, size_t bytes) {
    if (pages)
        munmap(pages, (size_t)round_up((int64_t)bytes, PAGE));
}
