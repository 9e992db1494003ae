/* What the command asks of HDF5 and of netCDF. Their drivers are a module that is loaded on demand,
 * since those libraries take longer to load than a small plan takes to run, and may be absent. */
#pragma once

#include "cli/formats/stored.h"

#define DRIVERS_MODULE "liblockstep_drivers.so"
#define DRIVERS_SYMBOL "lk_file_drivers"

/* A file that a driver has open. */
typedef int64_t Handle;

typedef enum Access { ACCESS_READ, ACCESS_WRITE, ACCESS_CREATE } Access;

/* Some of a variable's elements, which lie densely in memory. */
typedef struct Box {
    int rank;
    int64_t start[LK_MAX_RANK], count[LK_MAX_RANK];
} Box;

typedef struct Definition {
    const char *name; /* with its groups, as in "group/u" */
    Encoding encoding;
    int rank;
    int64_t shape[LK_MAX_RANK];
    /* 0 for a fixed shape. Otherwise the first axis is unlimited, and this is the file's nth such.
     */
    int stream;
    int64_t chunk[LK_MAX_RANK]; /* for a stream */
    const char *const *names;   /* of all that the file will hold, ending in a null */
} Definition;

/* An auxiliary variable describes others, as coordinates do. */
typedef void Visitor(void *context, const char *name, bool is_auxiliary);

/* A call that fails returns false, and leaves its cause in the module's `failure`. */
typedef struct Driver {
    /* The descriptor is of the same file, and outlasts the handle. */
    bool (*open)(const char *path, int descriptor, Access access, Handle *file);
    bool (*close)(Handle file);

    bool (*list)(Handle file, Visitor *visit, void *context);
    bool (*has)(Handle file, const char *name);
    /* Fills in all but the path. */
    bool (*describe)(Handle file, const char *name, Stored *stored);
    /* In the encoding that describe() gave. */
    bool (*read)(Handle file, const char *name, Encoding encoding, const Box *box, void *into);

    bool (*define)(Handle file, const Definition *definition);
    /* A stream grows to take the box. */
    bool (*write)(Handle file, const Definition *definition, const Box *box, const void *from);
    /* Cuts a stream in a closed file to its first `count` items. */
    bool (*trim)(const char *path, int descriptor, const char *name, int64_t count);
} Driver;

typedef struct Drivers {
    const char *version; /* LK_VERSION */
    const Driver *hdf5, *netcdf;
    /* Whether an open HDF5 file was made by netCDF. */
    bool (*is_netcdf)(Handle file);
    const char *failure;
} Drivers;
