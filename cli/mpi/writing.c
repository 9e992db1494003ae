#include "cli/mpi/writing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/array.h"
#include "cli/evidence.h"
#include "cli/fault.h"
#include "cli/formats/npy.h"
#include "cli/interrupt.h"
#include "cli/memory.h"
#include "cli/mpi/world.h"

/* Collective. Gives every rank a file that the root has started. */
static bool share_file(Staged **staged, const char *name) {
    char path[PATH_MAX] = "";
    if (world_is_root() && (*staged)->temporary)
        snprintf(path, sizeof path, "%s", (*staged)->temporary);
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (!path[0])
        return FAULT("cannot write %s: ranks cannot share a pipe or a device", name);
    if (access(path, F_OK) != 0)
        return FAULT("cannot write %s: rank %d does not see the same folder as rank 0", name,
                     world_rank());
    return world_is_root() || (*staged = staged_adopt(path, name));
}

/* Collective. */
static bool share_output(Output *output, File *file) {
    const char *name = output->location.path;
    if (output->first != output)
        output->staged = output->first->staged;
    else
        share_file(&output->staged, name);
    if (format_is_picture(output->format))
        share_file(&output->array, name);
    if (fault_status())
        return false;
    if (format_is_container(output->format))
        return output_attach_variable(output);
    if (output->format == FORMAT_NPY)
        output->array = output->staged;
    return file_open(file, output->array->temporary, name, true);
}

bool writing_open(Writing *writing, const Job *job) {
    size_t bytes = (size_t)job->options->outputs.count * sizeof(File);
    *writing = (Writing){job, .files = allocate(bytes, "the list of outputs", "")};
    Outputs *outputs = &writing->outputs;
    if (writing->files && outputs_describe(outputs, job, true) && world_is_root())
        outputs_start(outputs, job->options);
    if (!world_agree() || !writing->files)
        return false;
    for (int i = 0; i < outputs->count; i++)
        share_output(&outputs->items[i], &writing->files[i]);
    return writing->is_open = world_agree();
}

/* The share belongs to an array that starts at byte `start`. The root writes what all ranks have.
 */
static bool write_share(const File *file, int64_t start, const lk_view *share, lk_mpi_rows rows) {
    int64_t bytes = (int64_t)array_bytes(share);
    if (!rows.is_split || bytes == 0)
        return !world_is_root() || file_write(file, start, share->data, bytes);
    return file_write(file, start + rows.first * (bytes / rows.count), share->data, bytes);
}

/* The root writes what all ranks have, and gives a variable its shape even without a share. */
static bool has_part(const lk_view *share, lk_mpi_rows rows) {
    return world_is_root() || (rows.is_split && share->rank > 0 && share->shape[0] > 0);
}

static Rows place_of(const lk_view *share, lk_mpi_rows rows) {
    return rows.is_split ? (Rows){rows.first, rows.total} : (Rows){0, share->shape[0]};
}

static bool append(Output *output, const File *file, const lk_view *share, lk_mpi_rows rows) {
    Rows place = place_of(share, rows);
    output_begin_item(output, share, place.total);
    lk_view one = output->stack;
    one.shape[0] = 1;
    int64_t start = (int64_t)npy_header(&one).length + output->next * (int64_t)array_bytes(&one);
    if (output->array ? !write_share(file, start, share, rows)
                      : has_part(share, rows) &&
                            !variable_append(&output->variable, output->next, share, place))
        return false;
    output_end_item(output);
    return true;
}

bool writing_append(Writing *writing, const char *result, const lk_view *share, lk_mpi_rows rows) {
    rows.is_split &= share->rank > 0;
    for (int i = 0; i < writing->outputs.count; i++) {
        Output *output = &writing->outputs.items[i];
        if (strcmp(output->result.name, result) == 0 &&
            !append(output, &writing->files[i], share, rows))
            return false;
    }
    return true;
}

void writing_rewind(Writing *writing) {
    for (int i = 0; i < writing->outputs.count; i++)
        writing->outputs.items[i].next = 0;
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

static bool finish_variable(Output *output, const lk_view *whole, const lk_view *share,
                            lk_mpi_rows rows) {
    Variable *variable = &output->variable;
    if (output->next > 0)
        return variable_flush(variable);
    if (output->result.streamed)
        return !world_is_root() || variable_write(variable, whole, (Rows){0});
    return !has_part(share, rows) || variable_write(variable, share, place_of(share, rows));
}

static bool finish(Output *output, File *file, lk_mpi *mpi) {
    lk_view whole, share;
    lk_mpi_rows rows;
    if (!result_shape(mpi, output->result.name, &whole) ||
        !succeeded(lk_mpi_result(mpi, output->result.name, &share, &rows)))
        return false;
    if (!output->array)
        return output->is_complete = finish_variable(output, &whole, &share, rows) &&
                                     (fsync(output->variable.descriptor) == 0 ||
                                      SYSTEM_FAULT("write", output->location.path));
    NpyHeader header = npy_header(&whole);
    return (!world_is_root() || file_write(file, 0, header.bytes, (int64_t)header.length)) &&
           (output->next || write_share(file, (int64_t)header.length, &share, rows)) &&
           file_close(file);
}

/* A picture cannot be written in parts, so the root draws it from the array that the ranks wrote.
 */
static bool complete(Outputs *outputs, const Options *options) {
    for (Output *output = outputs->items; output < outputs->items + outputs->count; output++)
        if (!(output->is_complete =
                  !format_is_picture(output->format) || output_draw(output, NULL, options)))
            return false;
    return true;
}

/* Collective. */
static bool may_go_on(void) {
    if (interrupt_status())
        fault_record(EXIT_FAULT, "the run was cancelled");
    return world_agree();
}

bool writing_commit(Writing *writing, lk_mpi *mpi) {
    Outputs *outputs = &writing->outputs;
    /* Streams come first, so that they are whole even if the disk has no room for the rest. */
    for (int streamed = 1; streamed >= 0; streamed--) {
        for (int i = 0; i < outputs->count && !fault_status(); i++)
            if (outputs->items[i].result.streamed == streamed)
                finish(&outputs->items[i], &writing->files[i], mpi);
        if (!may_go_on())
            return false;
    }
    if (world_is_root() && complete(outputs, writing->job->options) && !interrupt_status())
        staged_commit();
    return may_go_on();
}

static void close_files(Writing *writing) {
    for (int i = 0; writing->files && i < writing->outputs.count; i++)
        file_close(&writing->files[i]);
}

/* Collective. An item, or a result, is whole only if every rank has written its part. */
static bool agree_on_items(Outputs *outputs) {
    for (Output *output = outputs->items; output < outputs->items + outputs->count; output++) {
        Variable *variable = &output->variable;
        MPI_Allreduce(MPI_IN_PLACE, output->stack.shape, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
        if (output->array)
            continue;
        MPI_Allreduce(MPI_IN_PLACE, &variable->written, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, &variable->is_damaged, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, &output->is_complete, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
        variable->is_damaged |=
            !output->result.streamed && variable->written && !output->is_complete;
    }
    return world_is_root();
}

void writing_keep_evidence(Writing *writing) {
    if (!writing->is_open)
        return;
    close_files(writing);
    evidence_keep(&writing->outputs, writing->job->options, agree_on_items);
}

void writing_free(Writing *writing) {
    close_files(writing);
    free(writing->files);
    outputs_free(&writing->outputs);
}
