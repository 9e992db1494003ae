#include "export/parts.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *path_of(const Export *job, const char *name) {
    static const char FOLDER[] = "lockstep-executors";
    Dl_info library;
    dladdr(FOLDER, &library);
    const char *slash = strrchr(library.dli_fname, '/');
    return text_format(job->arena, "%.*s%s/%s/%s", slash ? (int)(slash + 1 - library.dli_fname) : 0,
                       library.dli_fname, FOLDER, job->target->name, name);
}

const char *part_path(const Export *job, const char *name) {
    const char *path = path_of(job, name);
    if (access(path, F_OK) != 0)
        error_throw(job->arena->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "this Lockstep was built without its executor for %s (%s). Install the "
                    "toolchain, with `sudo apt-get install %s`, and then build Lockstep again with "
                    "`./dev build`, or with CMake's -DLOCKSTEP_EXPORT_TARGETS=%s",
                    job->target->name, path, job->target->packages, job->target->name);
    return path;
}

const char *math_part_path(const Export *job, const char *name) {
    const char *path = path_of(job, name);
    if (access(path, F_OK) != 0)
        error_throw(job->arena->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "the program calls math built-ins, and this Lockstep was built without SLEEF "
                    "for %s (%s). Build Lockstep again with `./dev build`, or name SLEEF's library "
                    "for AArch64 in CMake's -DLOCKSTEP_AARCH64_SLEEF",
                    job->target->name, path);
    return path;
}

Bytes read_whole(Arena *arena, const char *path) {
    struct stat status;
    size_t size = stat(path, &status) == 0 ? (size_t)status.st_size : 0;
    char *data = arena_alloc(arena, size + 1);
    FILE *file = fopen(path, "rbe");
    bool is_read = file && fread(data, 1, size, file) == size;
    int cause = errno;
    if (file)
        fclose(file);
    if (!is_read)
        error_throw(arena->error, LK_ERROR_UNAVAILABLE, NOWHERE, "cannot read %s: %s", path,
                    strerror(cause));
    return (Bytes){data, size};
}
