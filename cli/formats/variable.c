#include "cli/formats/variable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/container.h"
#include "cli/memory.h"

enum {
    BATCH_BYTES = 1 << 22,
    CHUNK_BYTES = 1 << 20, /* the most that a reader's cache holds by default */
    SMALL_CHUNK_BYTES = 1 << 14,
    METADATA_BYTES = 1 << 16
};

/* ---- Shapes ---------------------------------------------------------------------------------- */

static int64_t bytes_from(const Definition *definition, const int64_t *shape, int first_axis) {
    int64_t bytes = definition->encoding.size;
    for (int axis = first_axis; axis < definition->rank; axis++)
        bytes *= shape[axis];
    return bytes;
}

static int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

/* A chunk is several small items, or an even part of a large one. */
static void choose_chunk(Definition *definition) {
    int64_t *chunk = definition->chunk;
    for (int axis = 1; axis < definition->rank; axis++)
        chunk[axis] = definition->shape[axis] + !definition->shape[axis];
    for (int axis = 1; axis < definition->rank; axis++)
        chunk[axis] =
            divide_up(chunk[axis], divide_up(bytes_from(definition, chunk, axis), CHUNK_BYTES));
    chunk[0] = divide_up(SMALL_CHUNK_BYTES, bytes_from(definition, chunk, 1));
}

/* Gives the variable the shape of the share's array, behind `lead` axes. Returns the share's box.
 */
static Box place(Variable *variable, int lead, const lk_view *share, Rows rows) {
    Definition *definition = &variable->definition;
    Box box = {.rank = definition->rank = lead + share->rank};
    for (int axis = 0; axis < share->rank; axis++)
        box.count[lead + axis] = definition->shape[lead + axis] = share->shape[axis];
    if (share->rank > 0) {
        box.start[lead] = rows.first;
        definition->shape[lead] = rows.total;
    }
    if (definition->stream) {
        definition->shape[0] = 0;
        choose_chunk(definition);
    }
    return box;
}

/* The most by which the file grows for a stream's box: its chunks, their index, and coordinates. */
static int64_t growth_for(const Definition *definition, const Box *box) {
    enum { INDEX_BYTES = 256 };
    int64_t chunks = 1;
    for (int axis = 0; axis < box->rank; axis++)
        chunks *= divide_up(box->start[axis] + box->count[axis], definition->chunk[axis]) -
                  box->start[axis] / definition->chunk[axis];
    return chunks * (bytes_from(definition, definition->chunk, 0) + INDEX_BYTES) +
           box->count[0] * (int64_t)(sizeof(int64_t) + 1);
}

/* ---- A turn at the file ---------------------------------------------------------------------- */

static bool lock(const Variable *variable, short type) {
    struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
    return !variable->is_shared || fcntl(variable->descriptor, F_OFD_SETLKW, &whole) == 0 ||
           FAULT("cannot write %s: ranks take turns at it by a lock, which failed: %s",
                 variable->path, strerror(errno));
}

/* HDF5 cannot recover from a full disk, so that must show first. Not every file system can tell. */
static bool reserve(const Variable *variable, int64_t bytes) {
    struct stat status;
    struct rlimit limit;
    if (fstat(variable->descriptor, &status) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0)
        return SYSTEM_FAULT("write", variable->path);
    bytes += METADATA_BYTES;
    errno = EFBIG;
    if ((rlim_t)(status.st_size + bytes) <= limit.rlim_cur &&
        fallocate(variable->descriptor, FALLOC_FL_KEEP_SIZE, status.st_size, bytes) == 0)
        return true;
    return (errno != EFBIG && errno != ENOSPC && errno != EDQUOT) ||
           SYSTEM_FAULT("write", variable->path);
}

/* Gives back what was reserved and not used. */
static bool release_reserve(const Variable *variable) {
    off_t size = lseek(variable->descriptor, 0, SEEK_END);
    return (size >= 0 && ftruncate(variable->descriptor, size) == 0) ||
           SYSTEM_FAULT("write", variable->path);
}

/* The first to come makes the file. */
static bool open_file(const Variable *variable, Handle *file) {
    Access access = lseek(variable->descriptor, 0, SEEK_END) == 0 ? ACCESS_CREATE : ACCESS_WRITE;
    return reserve(variable, 0) &&
           (variable->driver->open(variable->temporary, variable->descriptor, access, file) ||
            container_fault("write", variable->path));
}

static bool write_to(Variable *variable, Handle file, const Box *box, const void *data) {
    const Driver *driver = variable->driver;
    const Definition *definition = &variable->definition;
    bool is_new = !driver->has(file, definition->name);
    int64_t growth = definition->stream ? growth_for(definition, box)
                                        : is_new * bytes_from(definition, definition->shape, 0);
    if (!reserve(variable, growth))
        return false;
    if ((!is_new || driver->define(file, definition)) &&
        (!data || driver->write(file, definition, box, data)))
        return true;
    variable->is_damaged = true;
    return container_fault("write", variable->path);
}

static bool close_file(Variable *variable, Handle file) {
    if (variable->driver->close(file))
        return true;
    variable->is_damaged = true;
    return container_fault("write", variable->path);
}

static bool take_turn(Variable *variable, const Box *box, const void *data) {
    if (!lock(variable, F_WRLCK))
        return false;
    Handle file = 0;
    bool written = open_file(variable, &file);
    if (written) {
        written = write_to(variable, file, box, data);
        written &= close_file(variable, file);
    }
    written &= release_reserve(variable);
    return lock(variable, F_UNLCK) && written;
}

/* ---- Results --------------------------------------------------------------------------------- */

bool variable_try(Variable *variable) {
    const Driver *driver = variable->driver;
    Definition scalar = {.name = variable->definition.name,
                         .encoding = variable->definition.encoding};
    Handle file = 0;
    if (!open_file(variable, &file))
        return false;
    bool defined =
        driver->has(file, scalar.name)
            ? USAGE_FAULT("%s:%s is named for two outputs", variable->path, scalar.name)
            : driver->define(file, &scalar) || container_fault("write", variable->request);
    return close_file(variable, file) && defined;
}

bool variable_write(Variable *variable, const lk_view *share, Rows rows) {
    Box box = place(variable, 0, share, rows);
    bool written = take_turn(variable, &box, share->data);
    variable->written = written && !variable->definition.stream;
    return written;
}

static bool write_items(Variable *variable, const Box *box, const void *data) {
    /* An empty item has no data, but still lengthens the stream. */
    if (!take_turn(variable, box, data ? data : "")) {
        variable->has_failed = true;
        return false;
    }
    if (variable->written < box->start[0] + box->count[0])
        variable->written = box->start[0] + box->count[0];
    return true;
}

bool variable_flush(Variable *variable) {
    Box batch = variable->batch;
    variable->batch.count[0] = 0;
    return batch.count[0] == 0 || write_items(variable, &batch, variable->bytes);
}

static bool continues(const Box *batch, const Box *item) {
    return item->start[0] == batch->start[0] + batch->count[0] &&
           item->start[1] == batch->start[1] && item->count[1] == batch->count[1];
}

bool variable_append(Variable *variable, int64_t index, const lk_view *share, Rows rows) {
    Box item = place(variable, 1, share, rows), *batch = &variable->batch;
    item.start[0] = index;
    item.count[0] = 1;
    size_t bytes = array_bytes(share);
    bool fits = continues(batch, &item) && (size_t)(batch->count[0] + 1) * bytes <= BATCH_BYTES;
    if (!fits && !variable_flush(variable))
        return false;
    if (bytes > BATCH_BYTES / 2)
        return write_items(variable, &item, share->data);
    if (!variable->bytes && !(variable->bytes = allocate(BATCH_BYTES, "writing ", variable->path)))
        return false;
    if (bytes > 0)
        memcpy(variable->bytes + (size_t)batch->count[0] * bytes, share->data, bytes);
    if (batch->count[0]++ == 0)
        *batch = item;
    return true;
}

bool variable_trim(Variable *variable, int64_t count) {
    return variable->driver->trim(variable->temporary, variable->descriptor,
                                  variable->definition.name, count) ||
           container_fault("write", variable->path);
}

void variable_free(Variable *variable) {
    free(variable->bytes);
}
