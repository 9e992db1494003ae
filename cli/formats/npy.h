/* NumPy's .npy files: format versions 1 to 3, either byte order, C or Fortran order. */
#pragma once

#include <stdio.h>

#include "cli/formats/stored.h"

/* NumPy's own reader stops at 10,000 bytes. */
enum { NPY_HEADER_LIMIT = 1 << 16 };

/* Reads the header, and leaves the file at the first element. A file on disk that is too short for
 * its shape is refused here. */
bool npy_read_header(FILE *file, const char *path, Stored *stored);

/* Reads the elements into an array of the stored shape and any type, in constant extra memory. */
bool npy_read_data(FILE *file, const Stored *stored, const lk_view *array);

typedef struct NpyHeader {
    char bytes[320];
    size_t length;
} NpyHeader;

/* The header for an array. Its length does not depend on the first extent, so that it can be
 * written again once a growing array has ended. */
NpyHeader npy_header(const lk_view *array);
