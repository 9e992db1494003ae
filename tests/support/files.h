/* Whole text files. Failure is thrown to the arena's error. */
#pragma once

#include <stdio.h>

#include "base/arena.h"

char *stream_read(Arena *arena, FILE *stream);
Source file_read(Arena *arena, const char *path);
void file_write(Arena *arena, const char *path, const char *text);
