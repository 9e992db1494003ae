/* Writing results to .npy and .png files. */
#include "cli/outputs.h"

#include <stdlib.h>
#include <string.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/npy.h"
#include "cli/memory.h"
#include "cli/path.h"

static bool spares(const char *path, const char *needed, const char *role, const char *name) {
    return !paths_name_one_file(path, needed) ||
           USAGE_FAULT("cannot write %s: that would replace %s%s", path, role, name);
}

Staged *output_file_open(const Options *options, const char *path, Sparing sparing) {
    bool allowed = spares(path, options->file, "the source file ", options->file) &&
                   spares(path, "/dev/stdout", "the file of standard ", "output") &&
                   spares(path, "/dev/stderr", "the file of standard ", "error");
    for (int i = 0; allowed && sparing == SPARE_ARGUMENTS && i < options->values.count; i++) {
        const Assignment *argument = &options->values.items[i];
        allowed = spares(path, argument->value, "the file of the argument ", argument->name);
    }
    return allowed ? staged_open(path) : NULL;
}

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool open_output(Output *output, const Job *job, const Assignment *request) {
    const char *name = request->name, *path = request->value;
    lk_view unused;
    if (!find_result(job->plans[0], name, &output->result))
        return succeeded(lk_run_result(job->runs[0], name, &unused)); /* which suggests a name */
    output->is_picture = has_extension(path, ".png");
    if (!output->is_picture && !has_extension(path, ".npy"))
        return USAGE_FAULT("cannot write %s: an output's name must end in .npy or .png", path);
    if (output->is_picture && output->result.rank != 2)
        return FAULT("cannot write %s: a picture needs rank 2, but %s has rank %d; use .npy", path,
                     name, output->result.rank);
    if (output->is_picture && output->result.streamed &&
        !(output->rows = open_memstream(&output->row_bytes, &output->row_byte_count)))
        return SYSTEM_FAULT("write", path);
    return (output->staged = output_file_open(job->options, path, MAY_REPLACE_ARGUMENTS)) != NULL;
}

bool outputs_open(Outputs *outputs, const Job *job) {
    const Assignments *requests = &job->options->outputs;
    size_t bytes = (size_t)requests->count * sizeof(Output);
    *outputs = (Outputs){.items = allocate(bytes, "the list of outputs", "")};
    if (!outputs->items)
        return false;
    for (int i = 0; i < requests->count; i++)
        if (!open_output(&outputs->items[outputs->count++], job, &requests->items[i]))
            return false;
    return true;
}

static bool write_header(const Staged *staged, const lk_view *array) {
    NpyHeader header = npy_header(array);
    return staged_write(staged, header.bytes, header.length);
}

static bool keep_row(const Output *output, const void *row, size_t bytes) {
    size_t wanted = (size_t)ftello(output->rows) + bytes;
    if (fwrite(row, 1, bytes, output->rows) == bytes)
        return true;
    memory_fault(wanted, "the rows of ", output->staged->path);
    return false;
}

static bool append(Output *output, const lk_view *item) {
    size_t bytes = array_bytes(item);
    if (output->rows)
        return bytes == 0 || keep_row(output, item->data, bytes);
    if (!output->has_items) {
        /* This header holds the place of the real one, whose first extent is not yet known. */
        lk_view whole = {.type = item->type, .rank = item->rank + 1};
        memcpy(whole.shape + 1, item->shape, (size_t)item->rank * sizeof *item->shape);
        if (!write_header(output->staged, &whole))
            return false;
    }
    output->has_items = true;
    return staged_write(output->staged, item->data, bytes);
}

bool outputs_append(Outputs *outputs, const char *result, const lk_view *item) {
    for (Output *output = outputs->items; output < outputs->items + outputs->count; output++)
        if (strcmp(output->result.name, result) == 0 && !append(output, item))
            return false;
    return true;
}

static bool seek_start(const Output *output) {
    return fseek(output->rows ? output->rows : output->staged->file, 0, SEEK_SET) == 0 ||
           SYSTEM_FAULT("write", output->staged->path);
}

/* Every run of a plan emits as much as the last, and so overwrites all of it. */
bool outputs_rewind(Outputs *outputs) {
    for (Output *output = outputs->items; output < outputs->items + outputs->count; output++) {
        output->has_items = false;
        if (output->result.streamed && !seek_start(output))
            return false;
    }
    return true;
}

static bool finish(Output *output, const Job *job) {
    const Staged *staged = output->staged;
    lk_view result;
    if (!succeeded(lk_run_result(job->runs[0], output->result.name, &result)))
        return false;
    if (output->rows) {
        if (fflush(output->rows) != 0)
            return SYSTEM_FAULT("write", staged->path);
        result.data = output->row_bytes;
    }
    if (output->is_picture)
        return picture_write(staged->file, staged->path, &result, job->options->colouring);
    if (output->result.streamed)
        return seek_start(output) && write_header(staged, &result);
    return write_header(staged, &result) && staged_write(staged, result.data, array_bytes(&result));
}

bool outputs_finish(Outputs *outputs, const Job *job) {
    for (int i = 0; i < outputs->count; i++)
        if (!finish(&outputs->items[i], job))
            return false;
    return true;
}

void outputs_free(Outputs *outputs) {
    for (int i = 0; i < outputs->count; i++) {
        if (outputs->items[i].rows)
            fclose(outputs->items[i].rows);
        free(outputs->items[i].row_bytes);
    }
    free(outputs->items);
}
