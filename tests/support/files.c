#include "tests/support/files.h"

#include <stdlib.h>

char *stream_read(Arena *arena, FILE *stream) {
    char *buffer = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&buffer, &capacity, '\0', stream);
    char *text = length > 0 ? arena_string(arena, buffer, (size_t)length) : NEW(arena, char);
    free(buffer);
    return text;
}

static FILE *open_file(Arena *arena, const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        error_throw(arena->error, LK_ERROR_USAGE, NOWHERE, "cannot open %s", path);
    return file;
}

Source file_read(Arena *arena, const char *path) {
    FILE *file = open_file(arena, path, "rb");
    Source source = {path, .text = stream_read(arena, file)};
    fclose(file);
    return source;
}

void file_write(Arena *arena, const char *path, const char *text) {
    FILE *file = open_file(arena, path, "wb");
    bool written = fputs(text, file) >= 0;
    if (fclose(file) != 0 || !written)
        error_throw(arena->error, LK_ERROR_USAGE, NOWHERE, "cannot write %s", path);
}
