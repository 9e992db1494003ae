#include "cli/mpi/writing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/npy.h"
#include "cli/memory.h"
#include "cli/mpi/world.h"

static bool open_destination(Writing *writing, int index) {
    const Assignment *request = &writing->job->options->outputs.items[index];
    Destination *destination = &writing->destinations[index];
    char path[PATH_MAX] = "";
    const Staged *staged = world_is_root() ? writing->outputs.items[index].staged : NULL;
    if (staged && staged->temporary)
        snprintf(path, sizeof path, "%s", staged->temporary);
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    destination->result = request->name;
    if (!path[0])
        return FAULT("cannot write %s: ranks cannot share a pipe or a device", request->value);
    if (access(path, F_OK) != 0)
        return FAULT("cannot write %s: rank %d does not see the same folder as rank 0",
                     request->value, world_rank());
    return (world_is_root() || staged_adopt(path)) &&
           file_open(&destination->file, path, request->value, true);
}

bool writing_open(Writing *writing, const Job *job) {
    int count = job->options->outputs.count;
    size_t bytes = (size_t)count * sizeof(Destination);
    *writing = (Writing){job, .destinations = allocate(bytes, "the list of outputs", "")};
    if (writing->destinations && world_is_root())
        outputs_open(&writing->outputs, job);
    if (!world_agree() || !writing->destinations)
        return false;
    for (; writing->count < count; writing->count++)
        open_destination(writing, writing->count);
    return world_agree();
}

/* The share belongs to an array that starts at byte `start`. The root writes what all ranks have.
 */
static bool write_share(const File *file, int64_t start, const lk_view *share, lk_mpi_rows rows) {
    int64_t bytes = (int64_t)array_bytes(share);
    if (!rows.is_split || bytes == 0)
        return !world_is_root() || file_write(file, start, share->data, bytes);
    return file_write(file, start + rows.first * (bytes / rows.count), share->data, bytes);
}

bool writing_append(Writing *writing, const char *result, const lk_view *share, lk_mpi_rows rows) {
    lk_view stack = {share->type, share->rank + 1, {1, rows.total}, NULL};
    for (int axis = 1; axis < share->rank; axis++)
        stack.shape[axis + 1] = share->shape[axis];
    rows.is_split &= share->rank > 0;
    for (int i = 0; i < writing->count; i++) {
        Destination *destination = &writing->destinations[i];
        if (strcmp(destination->result, result) != 0)
            continue;
        size_t start = npy_header(&stack).length + destination->items++ * array_bytes(&stack);
        if (!write_share(&destination->file, (int64_t)start, share, rows))
            return false;
    }
    return true;
}

void writing_rewind(Writing *writing) {
    for (int i = 0; i < writing->count; i++)
        writing->destinations[i].items = 0;
}

bool result_shape(lk_mpi *mpi, const char *result, lk_view *whole) {
    lk_mpi_rows rows;
    if (!succeeded(lk_mpi_result(mpi, result, whole, &rows)))
        return false;
    if (whole->rank > 0) {
        whole->shape[0] = rows.total;
        whole->data = NULL;
    }
    return true;
}

static bool finish(Destination *destination, lk_mpi *mpi) {
    lk_view whole, share;
    lk_mpi_rows rows;
    if (!result_shape(mpi, destination->result, &whole) ||
        !succeeded(lk_mpi_result(mpi, destination->result, &share, &rows)))
        return false;
    NpyHeader header = npy_header(&whole);
    File *file = &destination->file;
    return (!world_is_root() || file_write(file, 0, header.bytes, (int64_t)header.length)) &&
           (destination->items || write_share(file, (int64_t)header.length, &share, rows)) &&
           file_close(file);
}

/* A picture cannot be written in parts, so the root makes it from the array that the ranks wrote.
 */
static bool turn_into_picture(const Output *output, Colouring colouring) {
    const Staged *staged = output->staged;
    FILE *file = fopen(staged->temporary, "rb");
    if (!file)
        return SYSTEM_FAULT("write", staged->path);
    Stored stored;
    lk_view array = {0};
    bool made = npy_read_header(file, staged->path, &stored);
    if (made)
        array = stored_view(&stored, output->result.type);
    made = made && array_allocate(&array, staged->path) && npy_read_data(file, &stored, &array) &&
           (ftruncate(fileno(staged->file), 0) == 0 || SYSTEM_FAULT("write", staged->path)) &&
           picture_write(staged->file, staged->path, &array, colouring);
    array_free(&array);
    fclose(file);
    return made;
}

bool writing_commit(Writing *writing, lk_mpi *mpi) {
    for (int i = 0; i < writing->count && !fault_status(); i++)
        finish(&writing->destinations[i], mpi);
    if (!world_agree())
        return false;
    for (int i = 0; i < writing->outputs.count && !fault_status(); i++)
        if (writing->outputs.items[i].is_picture)
            turn_into_picture(&writing->outputs.items[i], writing->job->options->colouring);
    if (!fault_status())
        staged_commit();
    return world_agree();
}

void writing_free(Writing *writing) {
    for (int i = 0; i < writing->count; i++)
        file_close(&writing->destinations[i].file);
    free(writing->destinations);
    outputs_free(&writing->outputs);
}
