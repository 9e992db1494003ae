#include "cli/mpi/reading.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/container.h"
#include "cli/formats/npy.h"
#include "cli/formats/picture.h"
#include "cli/inputs.h"
#include "cli/memory.h"
#include "cli/mpi/file.h"
#include "cli/mpi/world.h"

/* What is known of a value's file before it is read. */
typedef struct Large {
    bool is_split; /* or else every rank reads the whole value */
    Stored stored;
    int64_t data_start; /* in a .npy file; 0 for a variable of a container */
} Large;

static bool is_large(const lk_port *parameter, const Stored *stored) {
    lk_view whole = stored_view(stored, parameter->type);
    return whole.rank == parameter->rank && whole.shape[0] <= INT32_MAX &&
           array_bytes(&whole) > LK_MPI_SMALL_BYTES;
}

static bool look_into_container(const lk_port *parameter, const char *value, Large *large) {
    Container container;
    large->is_split = container_open(&container, value) && is_large(parameter, &container.stored);
    large->stored = container.stored;
    container_close(&container);
    return !fault_status();
}

/* Whatever is wrong with a file that cannot be opened is left for input_read() to say. */
static bool look_at(const lk_port *parameter, const char *path, Large *large) {
    *large = (Large){0};
    struct stat status;
    if (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))
        return FAULT("%s is a pipe or a device, which ranks cannot share: give a file", path);
    if (parameter->rank > 0 && container_is_named(path))
        return look_into_container(parameter, path, large);
    FILE *file = parameter->rank > 0 ? fopen(path, "rb") : NULL;
    if (!file)
        return true;
    int first_byte = getc(file);
    if (first_byte != EOF && ungetc(first_byte, file) != PNG_FIRST_BYTE &&
        npy_read_header(file, path, &large->stored)) {
        large->is_split = is_large(parameter, &large->stored);
        large->data_start = ftello(file);
    }
    fclose(file);
    return !fault_status();
}

/* `part` describes the share as if it were a file of its own, which begins at `offset`. */
static bool read_elements(const File *file, int64_t offset, const Stored *part,
                          const lk_view *share) {
    enum { CHUNK_BYTES = 1 << 20 };
    int64_t size = part->encoding.size, total = array_count(share), most = CHUNK_BYTES / size;
    if (stored_is_plain(part, share->type))
        return file_read(file, offset, share->data, total * size);
    char *chunk = allocate(CHUNK_BYTES, "reading ", part->path);
    bool read = chunk != NULL;
    for (int64_t first = 0; read && first < total; first += most) {
        int64_t count = total - first < most ? total - first : most;
        read = file_read(file, offset + first * size, chunk, count * size) &&
               stored_convert(part, chunk, first, count, share);
    }
    free(chunk);
    return read;
}

static bool read_from_container(const Stored *part, const lk_view *share) {
    Container container;
    bool read = container_open(&container, part->path) &&
                container_read(&container, part->first_row, share);
    container_close(&container);
    return read;
}

static bool read_share(const Large *large, lk_type type, lk_view *share) {
    Stored part = large->stored;
    lk_mpi_rows rows = lk_mpi_even_rows(part.shape[0], world_rank(), world_size());
    part.first_row = rows.first;
    part.shape[0] = rows.count;
    *share = stored_view(&part, type);
    if (!array_allocate(share, part.path) || rows.count == 0)
        return !fault_status();
    if (!large->data_start)
        return read_from_container(&part, share);

    int size = part.encoding.size;
    int64_t row_bytes = array_count(share) / rows.count * size;
    File file;
    bool read = file_open(&file, part.path, part.path, false);
    if (read && part.fortran_order)
        read = file_select(&file, large->data_start + rows.first * size, (int)rows.count, size,
                           rows.total * size) &&
               read_elements(&file, 0, &part, share);
    else if (read)
        read = read_elements(&file, large->data_start + rows.first * row_bytes, &part, share);
    return file_close(&file) && read;
}

static bool is_split_everywhere_or_nowhere(const char *path, bool is_split) {
    int count = is_split;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return count == 0 || count == world_size() ||
           FAULT("the ranks see different files at %s", path);
}

static bool set_value(Job *job, lk_mpi *mpi, const Assignment *value) {
    lk_view *view = &job->inputs[job->input_count++];
    lk_port parameter;
    Large large;
    find_parameter(job->plans[0], value->name, &parameter);
    look_at(&parameter, value->value, &large);
    if (!world_agree() || !is_split_everywhere_or_nowhere(value->value, large.is_split))
        return false;
    if (!large.is_split) {
        if (input_read(&parameter, value->value, READ_DATA, view))
            succeeded(lk_run_set(job->runs[0], value->name, view));
        return world_agree();
    }
    read_share(&large, parameter.type, view);
    if (!world_agree())
        return false;
    input_note_conversion(&parameter, &large.stored);
    return succeeded(lk_mpi_set_share(mpi, value->name, view));
}

bool reading_set_inputs(Job *job, lk_mpi *mpi) {
    const Assignments *values = &job->options->values;
    inputs_prepare(job);
    bool set = world_agree();
    for (int i = 0; set && i < values->count; i++)
        set = set_value(job, mpi, &values->items[i]);
    return set;
}
