#include "cli/memory.h"

#include <stdlib.h>

#include "cli/fault.h"

void memory_fault(size_t bytes, const char *purpose, const char *name) {
    fault_record(EXIT_FAULT, "out of memory: %zu bytes were wanted for %s%s", bytes, purpose, name);
}

void *allocate(size_t bytes, const char *purpose, const char *name) {
    void *block = calloc(bytes + !bytes, 1);
    if (!block)
        memory_fault(bytes, purpose, name);
    return block;
}
