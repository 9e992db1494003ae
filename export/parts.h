/* The ready-made parts of an export, which are installed beside the library for each target. */
#pragma once

#include "export/archive.h"
#include "export/job.h"

/* Throws, with what to install, if this Lockstep has no such part. */
const char *part_path(const Export *job, const char *name);
/* Likewise, of a part that only programs with math built-ins need. */
const char *math_part_path(const Export *job, const char *name);
Bytes read_whole(Arena *arena, const char *path);
