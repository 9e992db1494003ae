#include "lang/imports.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

enum { MOST_FILES = 1024 };

typedef struct File {
    const char *identity;
    const Source *source;
    const struct File *importer;
} File;

typedef struct Reader {
    Arena *arena;
    const CompileOptions *options;
    LIST(const File *) files;
    DeclarationList declarations;
} Reader;

#define FAIL(reader, path, ...)                                                                    \
    error_throw((reader)->arena->error, LK_ERROR_COMPILE, (path)->place, __VA_ARGS__)

/* Without `.`, and with each `..` taken off against the folder before it. */
static const char *tidy_path(Arena *arena, const char *path) {
    char *tidy = arena_alloc(arena, strlen(path) + 2), *end = tidy;
    if (*path == '/')
        *end++ = *path++;
    for (char *root = end; *path; path += *path == '/') {
        size_t length = strcspn(path, "/");
        bool goes_up = length == 2 && strncmp(path, "..", 2) == 0;
        if (goes_up && end > root) {
            for (end--; end > root && end[-1] != '/';)
                end--;
        } else if (length > (*path == '.')) {
            end = mempcpy(end, path, length);
            *end++ = '/';
            root = goes_up ? end : root;
        }
        path += length;
    }
    end[-(end > tidy + (*tidy == '/'))] = '\0';
    return tidy;
}

/* What tells one file from another. The file system knows about links. */
static const char *identity_of(const Reader *reader, const char *path) {
    char real[PATH_MAX];
    return !reader->options->find_import && reader->options->read_imports && realpath(path, real)
               ? text_format(reader->arena, "%s", real)
               : tidy_path(reader->arena, path);
}

/* A source past the limit is refused by its size, so no more than that is read. */
static const Source *read_file(const Reader *reader, const Token *import, const char *path) {
    struct stat status;
    if (stat(path, &status))
        FAIL(reader, import, "cannot import %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        FAIL(reader, import, "cannot import %s: it is not a file", path);
    size_t size = (size_t)least(status.st_size, LARGEST_SOURCE + 1);
    char *bytes = arena_alloc(reader->arena, size);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, bytes, size);
    int cause = errno;
    if (file >= 0)
        close(file);
    if (length < 0)
        FAIL(reader, import, "cannot import %s: %s", path, strerror(cause));
    return source_new(reader->arena, path, bytes, (size_t)length);
}

static const Source *find_source(const Reader *reader, const Token *import, const char *path) {
    const CompileOptions *options = reader->options;
    if (!options->find_import && !options->read_imports)
        FAIL(reader, import,
             "cannot import %s: this program was given as text, with no way to find imports", path);
    if (!options->find_import)
        return read_file(reader, import, path);
    size_t length = 0;
    const char *text =
        options->find_import(options->context, tidy_path(reader->arena, path), &length);
    if (!text)
        FAIL(reader, import, "cannot import %s: it was not found", path);
    return source_new(reader->arena, path, text, length);
}

static void require_no_cycle(const Reader *reader, const File *importer, const Token *import,
                             const File *known) {
    const char *chain = known->source->name;
    for (; importer; importer = importer->importer) {
        chain = text_format(reader->arena, "%.200s imports %s", importer->source->name, chain);
        if (importer == known)
            FAIL(reader, import, "these imports are circular: %s", chain);
    }
}

static void add_file(Reader *reader, File model);

static void add_import(Reader *reader, const File *importer, const Token *import) {
    const char *from = importer->source->name, *slash = strrchr(from, '/');
    int folder = slash && import->text[0] != '/' ? (int)(slash + 1 - from) : 0;
    const char *path = text_format(reader->arena, "%.*s%s", folder, from, import->text);
    const char *identity = identity_of(reader, path);
    FOR_EACH (known, reader->files) {
        if (strcmp((*known)->identity, identity) == 0) {
            require_no_cycle(reader, importer, import, *known);
            return;
        }
    }
    if (reader->files.count == MOST_FILES)
        FAIL(reader, import, "a program may have up to %d files", MOST_FILES);
    const Source *source = find_source(reader, import, path);
    if (reader->options->imported)
        PUSH(reader->arena, *reader->options->imported,
             (Source){tidy_path(reader->arena, path), .text = source->text});
    add_file(reader, (File){identity, source, importer});
}

static void add_file(Reader *reader, File model) {
    const File *file = arena_copy(reader->arena, &model, sizeof model);
    PUSH(reader->arena, reader->files, file);
    DeclarationList own = parse_program(reader->arena, file->source);
    FOR_EACH (declaration, own)
        if (declaration->kind == DECLARE_IMPORT)
            add_import(reader, file, declaration->named.name);
    FOR_EACH (declaration, own)
        if (declaration->kind != DECLARE_IMPORT)
            PUSH(reader->arena, reader->declarations, *declaration);
}

DeclarationList read_program(Arena *arena, const Source *root, const CompileOptions *options) {
    Reader reader = {arena, .options = options};
    add_file(&reader, (File){identity_of(&reader, root->name), .source = root});
    return reader.declarations;
}
