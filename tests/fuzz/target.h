/* What a fuzz target defines. It aborts where a property does not hold. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition, detail)                                                                 \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s is false: %s\n", __FILE__, __LINE__, #condition, detail);   \
            abort();                                                                               \
        }                                                                                          \
    } while (0)
