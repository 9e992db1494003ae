/* Shapes as users write them, and the memory of the arrays that the command reads. */
#include "cli/array.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/fault.h"
#include "cli/memory.h"

enum { HUGE_PAGE = 2 << 20 };

ShapeText shape_text(int rank, const int64_t *shape) {
    ShapeText shown = {"["};
    char *end = shown.text + 1;
    for (int axis = 0; axis < rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    *end = ']';
    return shown;
}

bool shape_parse(const char *text, lk_view *view) {
    for (view->rank = 0; view->rank < LK_MAX_RANK && isdigit((unsigned char)*text);) {
        char *end = NULL;
        view->shape[view->rank++] = strtoll(text, &end, 10);
        if (*end != 'x')
            return *end == '\0';
        text = end + 1;
    }
    return false;
}

int64_t array_count(const lk_view *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

size_t array_bytes(const lk_view *array) {
    return (size_t)array_count(array) * lk_type_size(array->type);
}

/* Linux aligns a mapping for huge pages when its length is a multiple of theirs. */
static size_t mapped_bytes(const lk_view *array) {
    size_t bytes = array_bytes(array);
    return bytes < HUGE_PAGE ? bytes + !bytes : (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

bool array_allocate(lk_view *array, const char *path) {
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = mapped_bytes(array);
    void *pages = MAP_FAILED;
    if (bytes < machine)
        pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        char purpose[sizeof(ShapeText) + 32];
        snprintf(purpose, sizeof purpose, "the %s%s of ", lk_type_name(array->type),
                 shape_text(array->rank, array->shape).text);
        memory_fault(array_bytes(array), purpose, path);
        return false;
    }
    madvise(pages, bytes, MADV_HUGEPAGE);
    array->data = pages;
    return true;
}

void array_free(lk_view *array) {
    if (array->data)
        munmap(array->data, mapped_bytes(array));
    array->data = NULL;
}
