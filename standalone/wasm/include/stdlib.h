/* WASI's, and the one call that it lacks: see ../system.c. */
#pragma once

#include_next <stdlib.h>

char *realpath(const char *path, char *resolved);
