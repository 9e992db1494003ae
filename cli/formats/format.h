/* The formats of files, and paths that name a variable inside one, as in sea.nc:sst. */
#pragma once

#include <limits.h>
#include <stdbool.h>

typedef enum Format {
    FORMAT_UNKNOWN,
    FORMAT_NPY,
    FORMAT_PNG,
    FORMAT_APNG,
    FORMAT_HDF5,
    FORMAT_NETCDF
} Format;

/* By the path's extension. */
Format format_of(const char *path);
bool format_is_picture(Format format);
/* A container holds any number of variables, by name. */
bool format_is_container(Format format);

typedef struct Location {
    char path[PATH_MAX];
    const char *variable; /* a part of the text, without leading slashes; null if it names none */
} Location;

/* The path is the longest part that is a file, up to a colon or the end; or else all of the text.
 */
Location location_of_input(const char *text);
/* A variable follows the last colon that comes straight after a container's extension. */
Location location_of_output(const char *text);
