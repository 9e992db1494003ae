#include "cli/formats/container.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/memory.h"

/* ---- The drivers ----------------------------------------------------------------------------- */

static const Drivers *drivers;

/* The module lies beside the library, and is never unloaded. */
static bool load_drivers(const char *verb, const char *path) {
    Dl_info library;
    dladdr(lk_version(), &library);
    const char *slash = strrchr(library.dli_fname, '/');
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s" DRIVERS_MODULE,
             slash ? (int)(slash + 1 - library.dli_fname) : 0, library.dli_fname);
    void *module = dlopen(name, RTLD_LAZY);
    const Drivers *found = module ? dlsym(module, DRIVERS_SYMBOL) : NULL;
    if (!found || strcmp(found->version, LK_VERSION) != 0)
        return FAULT("cannot %s %s: the drivers for HDF5 and netCDF could not be loaded (%s). "
                     "Install libhdf5-dev and libnetcdf-dev, and build Lockstep again",
                     verb, path, found ? "they are from another version of Lockstep" : dlerror());
    drivers = found;
    return true;
}

const Driver *container_driver(Format format, const char *verb, const char *path) {
    if (!drivers && !load_drivers(verb, path))
        return NULL;
    return format == FORMAT_NETCDF ? drivers->netcdf : drivers->hdf5;
}

bool container_fault(const char *verb, const char *path) {
    return FAULT("cannot %s %s: %s", verb, path, drivers->failure);
}

/* ---- Opening --------------------------------------------------------------------------------- */

/* HDF5's signature may follow a block of the user's own, of 512 bytes or a higher power of two. */
static Format format_within(int descriptor) {
    char start[8];
    for (off_t at = 0; pread(descriptor, start, sizeof start, at) == sizeof start;
         at = at ? 2 * at : 512) {
        if (memcmp(start, "\x89HDF\r\n\x1a\n", sizeof start) == 0)
            return FORMAT_HDF5;
        if (at == 0 && memcmp(start, "CDF", 3) == 0 && start[3] >= 1 && start[3] <= 5)
            return FORMAT_NETCDF;
        if (at == 0 && (memcmp(start, "\x93NUMPY", 6) == 0 || memcmp(start, "\x89PNG", 4) == 0))
            break;
    }
    return FORMAT_UNKNOWN;
}

static bool is_container(const char *path) {
    struct stat status;
    int descriptor =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;
    if (descriptor < 0)
        return false;
    Format format = format_within(descriptor);
    close(descriptor);
    return format != FORMAT_UNKNOWN;
}

bool container_is_named(const char *value) {
    Location location = location_of_input(value);
    return location.variable || is_container(location.path);
}

static bool open_as(Container *container, Format format, const char *path) {
    const Driver *driver = container_driver(format, "read", path);
    if (!driver)
        return false;
    if (!driver->open(path, container->descriptor, ACCESS_READ, &container->file))
        return container_fault("read", path);
    container->driver = driver;
    return true;
}

/* A netCDF-4 file is also an HDF5 file. HDF5 looks first, since it says more about a damaged one.
 */
static bool open_file(Container *container, const char *path) {
    *container = (Container){.descriptor = open(path, O_RDONLY)};
    if (container->descriptor < 0)
        return SYSTEM_FAULT("read", path);
    Format format = format_within(container->descriptor);
    if (format == FORMAT_UNKNOWN)
        return FAULT("%s is not an HDF5 or netCDF file, so it has no variables to name", path);
    if (!open_as(container, format, path))
        return false;
    if (format == FORMAT_NETCDF ||
        (format_of(path) != FORMAT_NETCDF && !drivers->is_netcdf(container->file)))
        return true;
    container->driver->close(container->file);
    container->driver = NULL;
    return open_as(container, FORMAT_NETCDF, path);
}

void container_close(Container *container) {
    if (container->driver)
        container->driver->close(container->file);
    if (container->descriptor >= 0)
        close(container->descriptor);
}

/* ---- Choosing a variable --------------------------------------------------------------------- */

typedef struct Names {
    int count, shown;
    char text[PATH_MAX]; /* as many as fit, with commas between */
} Names;

typedef struct Census {
    Names all, data; /* the second leaves out the auxiliary variables, and those to ignore */
    const char *const *ignored;
} Census;

static void add_name(Names *names, const char *name) {
    enum { ROOM_FOR_COUNT = 32 };
    size_t used = strlen(names->text);
    if (used + strlen(name) + ROOM_FOR_COUNT < sizeof names->text)
        snprintf(names->text + used, sizeof names->text - used, "%s%s", names->shown++ ? ", " : "",
                 name);
    names->count++;
}

static const char *end_names(Names *names) {
    size_t used = strlen(names->text);
    if (names->shown < names->count)
        snprintf(names->text + used, sizeof names->text - used, " and %d more",
                 names->count - names->shown);
    return names->text;
}

static void count_variable(void *context, const char *name, bool is_auxiliary) {
    Census *census = context;
    add_name(&census->all, name);
    for (const char *const *ignored = census->ignored; ignored && *ignored; ignored++)
        if (strcmp(*ignored, name) == 0)
            return;
    if (!is_auxiliary)
        add_name(&census->data, name);
}

static bool take_census(const Container *container, const char *path, Census *census) {
    return container->driver->list(container->file, count_variable, census) ||
           container_fault("read", path);
}

static bool choose_variable(Container *container, const Location *location) {
    const char *path = location->path, *name = location->variable;
    Census census = {0};
    if (!name || !container->driver->has(container->file, name)) {
        if (!take_census(container, path, &census))
            return false;
        if (census.all.count == 0)
            return FAULT("%s holds no variables", path);
        if (name)
            return FAULT("%s has no variable '%s'. It holds: %s", path, name,
                         end_names(&census.all));
        if (census.all.count > 1 && census.data.count != 1)
            return FAULT("%s holds several variables, so name one, as in %s:NAME. It holds: %s",
                         path, path, end_names(&census.all));
        name = census.all.count == 1 ? census.all.text : census.data.text;
    }
    snprintf(container->variable, sizeof container->variable, "%s", name);
    return true;
}

bool container_holds_only(const char *path, const char *const *names) {
    if (!is_container(path))
        return true;
    Container container;
    Census census = {.ignored = names};
    bool listed = open_file(&container, path) && take_census(&container, path, &census);
    container_close(&container);
    return listed &&
           (census.data.count == 0 ||
            USAGE_FAULT("cannot write %s: an output replaces the whole file, which would lose %s",
                        path, end_names(&census.data)));
}

/* ---- Reading --------------------------------------------------------------------------------- */

static bool fits_a_machine(const Stored *stored) {
    int64_t room = MOST_STORED_ELEMENTS;
    for (int axis = 0; axis < stored->rank; axis++) {
        int64_t extent = stored->shape[axis];
        if (extent < 0 || extent > room)
            return FAULT("%s declares a shape that is too large for any machine", stored->path);
        room /= extent ? extent : 1;
    }
    return true;
}

bool container_open(Container *container, const char *value) {
    Location location = location_of_input(value);
    if (!open_file(container, location.path) || !choose_variable(container, &location))
        return false;
    container->stored.path = value;
    if (!container->driver->describe(container->file, container->variable, &container->stored))
        return container_fault("read", value);
    return fits_a_machine(&container->stored);
}

static bool read_rows(const Container *container, int64_t first, int64_t count, void *into) {
    const Stored *stored = &container->stored;
    Box box = {.rank = stored->rank, .start = {first}};
    memcpy(box.count, stored->shape, sizeof box.count);
    box.count[0] = count;
    return container->driver->read(container->file, container->variable, stored->encoding, &box,
                                   into) ||
           container_fault("read", stored->path);
}

/* Converts a block of rows at a time. Blocks end where chunks do, so that none is inflated twice.
 */
static bool read_converted(const Container *container, int64_t first_row, int64_t rows,
                           const lk_view *array) {
    enum { BLOCK_BYTES = 1 << 22 };
    Stored part = container->stored;
    part.first_row = first_row;
    part.shape[0] = rows;
    int64_t row_cells = array_count(array) / rows, row_bytes = row_cells * part.encoding.size;
    int64_t step = part.chunk_rows > 0 ? part.chunk_rows : 1;
    step *= BLOCK_BYTES / row_bytes / step + 1;
    void *block =
        allocate((size_t)((step < rows ? step : rows) * row_bytes), "reading ", part.path);
    bool read = block != NULL;
    for (int64_t row = 0, count = 0; read && row < rows; row += count) {
        count = step - (first_row + row) % step;
        count = count < rows - row ? count : rows - row;
        read = read_rows(container, first_row + row, count, block) &&
               stored_convert(&part, block, row * row_cells, count * row_cells, array);
    }
    free(block);
    return read;
}

/* Floats that need only their missing cells marked, as most in netCDF files do, are left in place.
 */
static void mark_missing(const Stored *stored, const lk_view *array) {
    for (int i = 0; i < stored->packing.missing_count; i++) {
        long double marker = stored->packing.missing[i];
        float *singles = array->data, single = (float)marker;
        double *doubles = array->data, wide = (double)marker;
        for (int64_t cell = 0, count = array_count(array); cell < count; cell++)
            if (array->type == LK_F32 && singles[cell] == single)
                singles[cell] = NAN;
            else if (array->type == LK_F64 && doubles[cell] == wide)
                doubles[cell] = NAN;
    }
}

bool container_read(const Container *container, int64_t first_row, const lk_view *array) {
    if (array_count(array) == 0)
        return true;
    int64_t rows = array->rank > 0 ? array->shape[0] : 1;
    Stored unmarked = container->stored;
    if (array->type == LK_F32 || array->type == LK_F64)
        unmarked.packing.missing_count = 0;
    if (!stored_is_plain(&unmarked, array->type))
        return read_converted(container, first_row, rows, array);
    if (!read_rows(container, first_row, rows, array->data))
        return false;
    mark_missing(&container->stored, array);
    return true;
}
