#include "tests/support/fence.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "tests/support/views.h"

enum { RUBBISH = 0xA5 };

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The pages that hold the array lie between two fences. */
static size_t inner_bytes(const lk_view *array) {
    return (size_t)round_up((int64_t)view_bytes(array), (int64_t)page_bytes());
}

static char *inner_start(const lk_view *array) {
    return (char *)array->data - (uintptr_t)array->data % page_bytes();
}

lk_view fenced_output(Error *error, const lk_view *like, Fence fence) {
    size_t inner = inner_bytes(like);
    char *pages =
        mmap(NULL, inner + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *start = (char *)error_need(error, pages == MAP_FAILED ? NULL : pages) + page_bytes();
    mprotect(start, inner, PROT_READ | PROT_WRITE);
    memset(start, RUBBISH, inner);
    lk_view array = *like;
    array.data = fence == FENCE_BEFORE ? start : start + inner - view_bytes(like);
    return array;
}

lk_view fenced_input(Error *error, const lk_view *array, Fence fence) {
    lk_view copy = fenced_output(error, array, fence);
    memcpy(copy.data, array->data, view_bytes(array));
    mprotect(inner_start(&copy), inner_bytes(&copy), PROT_READ);
    return copy;
}

void fenced_free(const lk_view *array) {
    munmap(inner_start(array) - page_bytes(), inner_bytes(array) + 2 * page_bytes());
}
