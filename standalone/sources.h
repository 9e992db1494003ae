/* Compiling a program again from the files that it was first compiled from. */
#pragma once

#include <string.h>

#include "base/error.h"

typedef struct SourceFiles {
    const Source *files; /* the main one, and then those that it imports */
    int count;
} SourceFiles;

static inline const char *find_among_sources(void *context, const char *path, size_t *length) {
    const SourceFiles *sources = context;
    for (int i = 0; i < sources->count; i++)
        if (strcmp(sources->files[i].name, path) == 0) {
            *length = strlen(sources->files[i].text);
            return sources->files[i].text;
        }
    return NULL;
}

/* `options` has the math mode and the defines. */
static inline lk_status compile_sources(lk_engine *engine, SourceFiles sources,
                                        lk_compile_options options, lk_program **program) {
    options.size = sizeof options;
    options.name = sources.files->name;
    options.find_import = find_among_sources;
    options.context = &sources;
    return lk_compile(engine, sources.files->text, strlen(sources.files->text), &options, program);
}
