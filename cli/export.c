/* `lockstep export`. */
#include <cJSON.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/fault.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/path.h"
#include "cli/process.h"
#include "cli/staged.h"

enum { MOST_FILES = 4 };

typedef struct Exporting {
    const Options *options;
    char *name;
    char *folder;       /* a copy of --into, to cut up */
    size_t made_length; /* of the outermost part of it that was not there, or 0 */
    char *paths[MOST_FILES];
    int count;
} Exporting;

static char *stem_of(const char *path) {
    const char *name = basename(path), *dot = strrchr(name, '.');
    return strndup(name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

static bool make_folder(Exporting *exporting) {
    char *folder = exporting->folder;
    for (char *end = folder; *end;) {
        end = strchrnul(end + 1, '/');
        char after = *end;
        *end = '\0';
        struct stat status;
        bool is_new = stat(folder, &status) != 0, is_there = !is_new || mkdir(folder, 0777) == 0;
        if (!is_there)
            return SYSTEM_FAULT("make the folder", folder);
        if (is_new && !exporting->made_length)
            exporting->made_length = strlen(folder);
        *end = after;
    }
    return true;
}

static void remove_new_folders(const Exporting *exporting) {
    char *folder = exporting->folder;
    while (exporting->made_length && strlen(folder) >= exporting->made_length) {
        rmdir(folder);
        char *slash = strrchr(folder, '/');
        *(slash ? slash : folder) = '\0';
    }
}

/* Before the work of compiling, which a bad folder would waste. */
static bool check_folder(const char *folder) {
    struct stat status;
    if (stat(folder, &status) != 0)
        return errno == ENOENT || SYSTEM_FAULT("write into", folder);
    if (!S_ISDIR(status.st_mode))
        return FAULT("cannot write into %s: it is not a folder", folder);
    return access(folder, W_OK | X_OK) == 0 || SYSTEM_FAULT("write into", folder);
}

static bool take_file(void *context, const char *name, const void *bytes, size_t size) {
    Exporting *exporting = context;
    char **path = &exporting->paths[exporting->count];
    if (!make_folder(exporting))
        return false;
    if (asprintf(path, "%s/%s", exporting->options->into, name) < 0)
        return SYSTEM_FAULT("write", name);
    exporting->count++;
    if (paths_name_one_file(*path, exporting->options->file))
        return FAULT("cannot write %s, which is the source", *path);
    const Staged *file = staged_open(*path);
    return file && staged_write(file, bytes, size);
}

static bool take_note(void *context, const char *line) {
    (void)context;
    note("%s", line);
    return true;
}

static bool write_files(Exporting *exporting, Job *job) {
    const Options *options = exporting->options;
    if (options->plans[0] && !options->values.count)
        return USAGE_FAULT("every plan is exported: --plan only says whose values are given");
    if (options->values.count &&
        !(job_create_runs(job, &options->run) && inputs_set(job, READ_SHAPES)))
        return false;
    lk_export_options settings = {sizeof settings, exporting->name, options->target, job->runs,
                                  job->count,      take_file,       take_note,       exporting};
    return succeeded(lk_export(job->program, &settings)) && !interrupt_status() && staged_commit();
}

static bool print_paths(const Exporting *exporting) {
    if (!exporting->options->json) {
        for (int i = 0; i < exporting->count; i++)
            puts(exporting->paths[i]);
        return true;
    }
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToObject(
        object, "files",
        cJSON_CreateStringArray((const char *const *)exporting->paths, exporting->count));
    char *text = cJSON_Print(object);
    bool is_printed = text ? puts(text) >= 0 : FAULT("out of memory for the list of files");
    cJSON_free(text);
    cJSON_Delete(object);
    return is_printed;
}

bool command_export(const Options *options) {
    Exporting exporting = {options, stem_of(options->file), .folder = strdup(options->into)};
    Job job = {0};
    bool done = ((exporting.name && exporting.folder) || SYSTEM_FAULT("export", options->file)) &&
                job_open(&job, options) && check_folder(options->into) &&
                write_files(&exporting, &job);
    done = done && print_paths(&exporting);
    done = process_check() && done;
    process_settle_outputs(done);
    if (!done && exporting.folder)
        remove_new_folders(&exporting);
    job_free(&job);
    for (int i = 0; i < exporting.count; i++)
        free(exporting.paths[i]);
    free(exporting.folder);
    free(exporting.name);
    return done;
}
