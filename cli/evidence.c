/* Each step here may meet a fault of its own, often the one that ended the run. Such a fault costs
 * some items or one file, and the rest goes on. */
#include "cli/evidence.h"

#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/npy.h"
#include "cli/memory.h"
#include "cli/path.h"

typedef struct Keeping {
    Outputs *outputs;
    const Options *options;
    char (*names)[PATH_MAX]; /* for each output, where its file has been kept */
} Keeping;

static void forget_fault(void) {
    *fault_state() = (Fault){0};
}

/* ---- Making files valid ---------------------------------------------------------------------- */

/* Empties what waits in memory into the file, and counts only what got there. */
static void flush(Output *output) {
    int64_t *count = &output->stack.shape[0];
    if (output->is_complete || *count == 0)
        return;
    if (!output->array) {
        if (!output->variable.is_damaged)
            variable_flush(&output->variable);
        if (output->variable.has_failed)
            *count = output->variable.written;
    } else if (!ferror(output->array->file)) {
        fflush(output->array->file);
    }
}

/* Cuts a .npy file after its last whole item, and gives it the header for those. */
static bool seal_array(Output *output) {
    FILE *file = output->array->file;
    __fpurge(file);
    lk_view *stack = &output->stack;
    off_t start = (off_t)npy_header(stack).length, end = lseek(fileno(file), 0, SEEK_END);
    int64_t item_bytes = (int64_t)array_bytes(stack) / stack->shape[0];
    if (item_bytes > 0 && (end - start) / item_bytes < stack->shape[0])
        stack->shape[0] = end > start ? (end - start) / item_bytes : 0;
    NpyHeader header = npy_header(stack);
    return (ftruncate(fileno(file), start + (off_t)array_bytes(stack)) == 0 &&
            pwrite(fileno(file), header.bytes, header.length, 0) == start) ||
           SYSTEM_FAULT("write", output->location.path);
}

static bool draw_again(const Output *output, const Options *options) {
    FILE *file = output->staged->file;
    __fpurge(file);
    clearerr(file);
    return fseek(file, 0, SEEK_SET) == 0 && ftruncate(fileno(file), 0) == 0 &&
           output_draw(output, NULL, options);
}

static bool seal_container(const Outputs *outputs, Output *first) {
    for (Output *output = first; output < outputs->items + outputs->count; output++) {
        Variable *variable = &output->variable;
        if (output->first != first)
            continue;
        if (variable->is_damaged)
            return FAULT("a write to it failed halfway");
        if (output->result.streamed && variable->written > output->stack.shape[0] &&
            !variable_trim(variable, output->stack.shape[0]))
            return false;
    }
    return true;
}

/* The file to keep, or null. Where a picture cannot be drawn, its values are kept. */
static Staged *seal(const Keeping *keeping, Output *output) {
    if (!output->array)
        return seal_container(keeping->outputs, output) ? output->staged : NULL;
    if (output->is_complete)
        return output->staged;
    if (!seal_array(output))
        return NULL;
    if (output->format == FORMAT_NPY || draw_again(output, keeping->options))
        return output->staged;
    forget_fault();
    return output->array;
}

/* ---- Naming them ----------------------------------------------------------------------------- */

/* An earlier run's evidence may be replaced, but nothing that this run reads or writes. */
static bool is_free(const Keeping *keeping, const char *name) {
    struct stat status;
    bool free = (lstat(name, &status) != 0 || S_ISREG(status.st_mode)) &&
                output_file_is_free(keeping->options, name, SPARE_ARGUMENTS);
    forget_fault();
    for (int i = 0; i < keeping->outputs->count; i++) {
        const char *target = keeping->outputs->items[i].staged->target;
        free &= strcmp(name, keeping->names[i]) != 0 && (!target || strcmp(name, target) != 0);
    }
    return free;
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The name is as the user wrote it. The folder is that of the new file, which a link may move. */
static void choose_name(const Keeping *keeping, const Output *output, const char *extension,
                        char *name) {
    const char *target = output->staged->target, *base = last_part(output->location.path);
    int folder = (int)(last_part(target) - target), stem = (int)(strrchr(base, '.') - base);
    char candidate[PATH_MAX], mark[32] = "partial";
    for (int number = 2;; number++) {
        snprintf(candidate, sizeof candidate, "%.*s%.*s.%s%s", folder, target, stem, base, mark,
                 extension);
        if (is_free(keeping, candidate))
            break;
        snprintf(mark, sizeof mark, "partial-%d", number);
    }
    memcpy(name, candidate, sizeof candidate);
}

static void announce(const Outputs *outputs, const Output *first, const char *name) {
    const char *path = first->location.path;
    char beside[2 * PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s%s", (int)(last_part(path) - path), path, last_part(name));
    for (const Output *output = first; output < outputs->items + outputs->count; output++)
        if (output->first == first && output->stack.shape[0] > 0)
            fault_add_partial(output->result.name, output->stack.shape[0],
                              paths_name_one_file(beside, name) ? beside : name);
}

/* ---- Keeping them ---------------------------------------------------------------------------- */

static bool has_items(const Outputs *outputs, const Output *first) {
    for (const Output *output = first; output < outputs->items + outputs->count; output++)
        if (output->first == first && output->stack.shape[0] > 0)
            return output->staged->target != NULL;
    return false;
}

static void keep(const Keeping *keeping, int index) {
    Output *output = &keeping->outputs->items[index];
    forget_fault();
    if (!has_items(keeping->outputs, output))
        return;
    Staged *file = seal(keeping, output);
    if (!has_items(keeping->outputs, output))
        return;
    char *name = keeping->names[index];
    if (file)
        choose_name(keeping, output,
                    file == output->staged ? strrchr(output->location.path, '.') : ".npy", name);
    if (file && staged_keep_as(file, name))
        announce(keeping->outputs, output, name);
    else
        note("what was emitted to %s could not be kept: %s", output->location.path,
             fault_message());
}

/* Pictures come last, since they take long and SIGKILL may be near. */
static void keep_all(Outputs *outputs, const Options *options) {
    size_t bytes = (size_t)outputs->count * PATH_MAX;
    Keeping keeping = {outputs, options, allocate(bytes, "the list of outputs", "")};
    for (int pictures = 0; keeping.names && pictures <= 1; pictures++)
        for (int i = 0; i < outputs->count; i++)
            if (format_is_picture(outputs->items[i].format) == pictures)
                keep(&keeping, i);
    free(keeping.names);
}

void evidence_keep(Outputs *outputs, const Options *options, Agreement *agree) {
    Fault cause = *fault_state();
    for (int i = 0; i < outputs->count; i++)
        flush(&outputs->items[i]);
    if (!agree || agree(outputs))
        keep_all(outputs, options);
    *fault_state() = cause;
}
