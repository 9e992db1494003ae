/* Reading HDF5 and netCDF files. */
#pragma once

#include "cli/formats/driver.h"
#include "cli/formats/format.h"

/* Loads the drivers if need be. Null after a fault, which says that `path` cannot be `verb`. */
const Driver *container_driver(Format format, const char *verb, const char *path);
/* Records the last failure of a driver as the fault, and returns false. */
bool container_fault(const char *verb, const char *path);

/* Whether the value names a variable, or a file on disk that starts as a container does. */
bool container_is_named(const char *value);

typedef struct Container {
    const Driver *driver; /* null unless it is open */
    Handle file;
    int descriptor;
    char variable[PATH_MAX];
    Stored stored;
} Container;

/* Opens FILE:VARIABLE, or the one variable of FILE. It must be closed even if this fails. */
bool container_open(Container *container, const char *value);
/* Reads the variable into an array of any type, which has some of its rows, from `first_row` on. */
bool container_read(const Container *container, int64_t first_row, const lk_view *array);
void container_close(Container *container);

/* Fails if the file is a container with a variable that is not among the names, which end in a
 * null. Coordinates do not count. */
bool container_holds_only(const char *path, const char *const *names);
