/* How every public call reports, and how it takes the structs that may grow. */
#pragma once

#include "base/text.h"

/* Leaves the error for lk_last_error(), and returns its status. */
lk_status api_report(const Error *error);
PRINTF_LIKE(2, 3) lk_status api_fail(lk_status status, const char *format, ...);
lk_status api_out_of_memory(void);

/* Returns from a public call if a pointer that it needs is null. */
#define API_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return api_fail(LK_ERROR_USAGE, "%s: '%s' is null", __func__, #pointer);               \
    } while (0)

/* Copies the caller's struct, which may be null, older or newer, into a zeroed one of ours. */
lk_status api_take_struct(void *ours, size_t size, const void *theirs);
/* Fills as much of the caller's struct as it has room for. */
void api_give_struct(void *theirs, const void *ours, size_t size);

/* Checks a caller's view: its type, its extents, and its data if `needs_data`. */
lk_status api_check_view(const lk_view *view, const char *name, bool needs_data);
