/* Which file a path names, through any links. */
#pragma once

#include <stdbool.h>

/* The absolute path, without links, at which writing to `path` would put a file. The file need not
 * exist, though its folder must. The caller frees it. Null on failure, with the cause in errno. */
char *path_resolve(const char *path);

/* Whether both name one regular file. */
bool paths_name_one_file(const char *path, const char *other);
