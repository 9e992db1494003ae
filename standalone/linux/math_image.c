#include <string.h>
#include <sys/mman.h>

#include "standalone/loading.h"

/* The image lies among the program's code. The pages that hold its pointers hold none of that. */
bool math_image_link(const MathImage *image) {
    char *pages = image->memory + image->writable_start;
    size_t bytes = (size_t)(image->bytes - image->writable_start);
    if (mprotect(pages, bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    for (int i = 0; i < image->pointer_count; i++) {
        const char *target = image->memory + image->pointers[i].target;
        memcpy(image->memory + image->pointers[i].place, (const void *)&target, sizeof target);
    }
    return mprotect(pages, bytes, PROT_READ) == 0;
}
