/* Stores that bypass the cache, and so need not read the lines that they fill. */
#pragma once

#include <stddef.h>

/* As memcpy(). */
void *copy_streaming(void *restrict to, const void *restrict from, size_t bytes);
/* Makes a worker's streaming stores visible to the others. */
void finish_streaming(void);
