#include "cli/outputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/container.h"
#include "cli/formats/drawing.h"
#include "cli/formats/npy.h"
#include "cli/memory.h"
#include "cli/path.h"

/* ---- Files that must stay -------------------------------------------------------------------- */

static bool spares(const char *path, const char *needed, const char *role, const char *name) {
    return !paths_name_one_file(path, needed) ||
           USAGE_FAULT("cannot write %s: that would replace %s%s", path, role, name);
}

static const char *argument_in(const Options *options, const char *path) {
    for (int i = 0; i < options->values.count; i++)
        if (paths_name_one_file(path, location_of_input(options->values.items[i].value).path))
            return options->values.items[i].name;
    return NULL;
}

bool output_file_is_free(const Options *options, const char *path, Sparing sparing) {
    const char *argument = sparing == SPARE_ARGUMENTS ? argument_in(options, path) : NULL;
    return spares(path, options->file, "the source file ", options->file) &&
           spares(path, "/dev/stdout", "the file of standard ", "output") &&
           spares(path, "/dev/stderr", "the file of standard ", "error") &&
           (!argument || spares(path, path, "the file of the argument ", argument));
}

Staged *output_file_open(const Options *options, const char *path, Sparing sparing) {
    return output_file_is_free(options, path, sparing) ? staged_open(path) : NULL;
}

/* ---- Pictures -------------------------------------------------------------------------------- */

/* Emitted rows make a still picture, and anything larger is a frame. */
static Drawing drawing_of(const Output *output, const lk_view *array) {
    return (Drawing){
        .path = output->location.path,
        .result = output->result.name,
        .array = *array,
        .is_animated =
            output->format == FORMAT_APNG || (output->result.streamed && array->rank > 2),
    };
}

static bool can_draw(const Output *output, const lk_view *array) {
    Drawing drawing = drawing_of(output, array);
    return drawing_check(&drawing);
}

bool output_draw(const Output *output, const lk_view *result, const Options *options) {
    const char *path = output->location.path;
    FILE *elements = result ? NULL : fopen(output->array->temporary, "rb");
    Stored stored = {0};
    bool drawn = result || (elements ? npy_read_header(elements, path, &stored)
                                     : SYSTEM_FAULT("write", path));
    lk_view array = result ? *result : stored_view(&stored, output->result.type);
    Drawing drawing = drawing_of(output, &array);
    drawing.elements = elements;
    drawing.frame_rate = options->frame_rate;
    drawing.colouring = options->colouring;
    FILE *file = output->staged->file;
    drawn = drawn && drawing_write(&drawing, file) &&
            (fflush(file) == 0 || SYSTEM_FAULT("write", path));
    if (elements)
        fclose(elements);
    return drawn;
}

/* Only colours can have a wrong extent. A stream's extents are not known if it has no items. */
bool outputs_check_shapes(const Outputs *outputs, const Job *job) {
    for (const Output *output = outputs->items; output < outputs->items + outputs->count;
         output++) {
        lk_view shape;
        if (format_is_picture(output->format) && output->result.type == LK_U8 &&
            output->result.rank > 2 &&
            (!succeeded(lk_run_result_shape(job->runs[0], output->result.name, &shape)) ||
             (shape.shape[0] != 0 && !can_draw(output, &shape))))
            return false;
    }
    return true;
}

/* ---- Opening --------------------------------------------------------------------------------- */

static bool share_a_container(const Output *output, const Output *other) {
    if (!format_is_container(output->format) || other->format != output->format)
        return false;
    char *first = path_resolve(output->location.path), *second = path_resolve(other->location.path);
    bool is_one = first && second && strcmp(first, second) == 0;
    free(first);
    free(second);
    return is_one;
}

static bool describe(Outputs *outputs, Output *output, const Job *job, const Assignment *request) {
    const char *name = request->name;
    lk_view shape;
    output->first = output;
    if (!find_result(job->plans[0], name, &output->result))
        return succeeded(lk_run_result(job->runs[0], name, &shape)); /* which suggests a name */
    output->location = location_of_output(request->value);
    output->format = format_of(output->location.path);
    if (output->format == FORMAT_UNKNOWN)
        return USAGE_FAULT(
            "cannot write %s: an output's name must end in .npy, .h5, .nc, .png or .apng",
            request->value);
    for (Output *earlier = outputs->items; earlier < output && output->first == output; earlier++)
        if (share_a_container(output, earlier))
            output->first = earlier;
    output->variable = (Variable){
        .path = output->location.path,
        .request = request->value,
        .is_shared = outputs->is_shared,
        .definition.name = output->location.variable ? output->location.variable : name,
        .definition.encoding = encoding_of(output->result.type),
    };
    shape = (lk_view){.type = output->result.type, .rank = output->result.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.shape[axis] = -1;
    return !format_is_picture(output->format) || can_draw(output, &shape);
}

/* Tells a variable what else its file holds. */
static bool introduce(const Outputs *outputs, Output *output) {
    size_t bytes = (size_t)(outputs->count + 1) * sizeof *output->names;
    if (!(output->names = (const char **)allocate(bytes, "the list of outputs", "")))
        return false;
    Definition *definition = &output->variable.definition;
    definition->names = output->names;
    const char **name = output->names;
    for (const Output *other = outputs->items; other < outputs->items + outputs->count; other++)
        if (other->first == output->first) {
            *name++ = other->variable.definition.name;
            definition->stream +=
                output->result.streamed && other->result.streamed && other <= output;
        }
    return true;
}

bool outputs_describe(Outputs *outputs, const Job *job, bool is_shared) {
    const Assignments *requests = &job->options->outputs;
    size_t bytes = (size_t)requests->count * sizeof(Output);
    *outputs = (Outputs){allocate(bytes, "the list of outputs", ""), .is_shared = is_shared};
    if (!outputs->items)
        return false;
    for (int i = 0; i < requests->count; i++)
        if (!describe(outputs, &outputs->items[outputs->count++], job, &requests->items[i]))
            return false;
    for (int i = 0; i < outputs->count; i++)
        if (!introduce(outputs, &outputs->items[i]))
            return false;
    return true;
}

bool output_attach_variable(Output *output) {
    Variable *variable = &output->variable;
    variable->temporary = output->staged->temporary;
    variable->descriptor = fileno(output->staged->file);
    return (variable->driver = container_driver(output->format, "write", variable->path)) != NULL;
}

/* Whoever names a variable, or writes to the file of an argument, may expect the rest to stay. */
static bool start_variable(Output *output, const Options *options) {
    const char *path = output->location.path;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return FAULT("cannot write %s: HDF5 and netCDF need a file on disk, not a pipe or a device",
                     path);
    if ((output->location.variable || argument_in(options, path)) &&
        !container_holds_only(path, output->names))
        return false;
    output->staged = output->first == output
                         ? output_file_open(options, path, MAY_REPLACE_ARGUMENTS)
                         : output->first->staged;
    return output->staged && output_attach_variable(output) && variable_try(&output->variable);
}

static bool start(Output *output, const Options *options, bool is_shared) {
    if (format_is_container(output->format))
        return start_variable(output, options);
    if (!(output->staged = output_file_open(options, output->location.path, MAY_REPLACE_ARGUMENTS)))
        return false;
    if (output->format != FORMAT_NPY && !output->result.streamed && !is_shared)
        return true;
    output->array =
        output->format == FORMAT_NPY ? output->staged : staged_open_scratch(output->staged);
    return output->array != NULL;
}

bool outputs_start(Outputs *outputs, const Options *options) {
    Output *end = outputs->items + outputs->count;
    for (Output *output = outputs->items; output < end; output++)
        if (!start(output, options, outputs->is_shared))
            return false;
    for (const Output *output = outputs->items; output < end; output++)
        if (format_is_container(output->format) && ftruncate(output->variable.descriptor, 0) != 0)
            return SYSTEM_FAULT("write", output->location.path);
    return true;
}

bool outputs_open(Outputs *outputs, const Job *job) {
    return outputs_describe(outputs, job, false) && outputs_start(outputs, job->options);
}

/* ---- Streams --------------------------------------------------------------------------------- */

static Rows all_rows(const lk_view *array) {
    return (Rows){0, array->shape[0]};
}

static bool write_header(const Staged *staged, const lk_view *array) {
    NpyHeader header = npy_header(array);
    return staged_write(staged, header.bytes, header.length);
}

void output_begin_item(Output *output, const lk_view *share, int64_t rows) {
    lk_view *stack = &output->stack;
    stack->type = share->type;
    stack->rank = share->rank + 1;
    for (int axis = 0; axis < share->rank; axis++)
        stack->shape[axis + 1] = axis == 0 ? rows : share->shape[axis];
    output->staged->is_evidence = output->staged->temporary != NULL;
    if (output->array)
        output->array->is_evidence = output->staged->is_evidence;
}

void output_end_item(Output *output) {
    if (++output->next > output->stack.shape[0])
        output->stack.shape[0] = output->next;
}

static bool append(Output *output, const lk_view *item) {
    output_begin_item(output, item, item->shape[0]);
    /* This header holds the place of the real one, whose first extent is not yet known. */
    if (output->array && output->next == 0 && !write_header(output->array, &output->stack))
        return false;
    if (output->array ? !staged_write(output->array, item->data, array_bytes(item))
                      : !variable_append(&output->variable, output->next, item, all_rows(item)))
        return false;
    output_end_item(output);
    return true;
}

bool outputs_append(Outputs *outputs, const char *result, const lk_view *item) {
    for (Output *output = outputs->items; output < outputs->items + outputs->count; output++)
        if (strcmp(output->result.name, result) == 0 && !append(output, item))
            return false;
    return true;
}

static bool seek_start(const Staged *staged) {
    return fseek(staged->file, 0, SEEK_SET) == 0 || SYSTEM_FAULT("write", staged->path);
}

/* Every run of a plan emits the same as the last, and so overwrites all of it. */
bool outputs_rewind(Outputs *outputs) {
    for (Output *output = outputs->items; output < outputs->items + outputs->count; output++) {
        output->next = 0;
        if (output->result.streamed && output->array && !seek_start(output->array))
            return false;
    }
    return true;
}

/* ---- Finishing ------------------------------------------------------------------------------- */

static bool finish_array(const Output *output, const lk_view *result) {
    const Staged *array = output->array;
    bool written =
        output->result.streamed
            ? seek_start(array) && write_header(array, result)
            : write_header(array, result) && staged_write(array, result->data, array_bytes(result));
    return written && (fflush(array->file) == 0 || SYSTEM_FAULT("write", array->path));
}

static bool finish(Output *output, const Job *job) {
    lk_view result;
    if (!succeeded(lk_run_result(job->runs[0], output->result.name, &result)))
        return false;
    if (format_is_container(output->format))
        return output->next > 0 ? variable_flush(&output->variable)
                                : variable_write(&output->variable, &result, all_rows(&result));
    if (output->array && !finish_array(output, &result))
        return false;
    return output->format == FORMAT_NPY ||
           output_draw(output, output->array ? NULL : &result, job->options);
}

/* Streams come first, so that they are whole even if the disk has no room for the rest. */
bool outputs_finish(Outputs *outputs, const Job *job) {
    for (int streamed = 1; streamed >= 0; streamed--)
        for (Output *output = outputs->items; output < outputs->items + outputs->count; output++)
            if (output->result.streamed == streamed && !(output->is_complete = finish(output, job)))
                return false;
    return true;
}

void outputs_free(Outputs *outputs) {
    for (int i = 0; i < outputs->count; i++) {
        variable_free(&outputs->items[i].variable);
        free((void *)outputs->items[i].names);
    }
    free(outputs->items);
}
