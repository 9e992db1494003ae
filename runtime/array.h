/* An lk_array is a hold on a Kept, under its public name. */
#pragma once

#include "plan/backend.h"

static inline Kept *array_kept(lk_array *array) {
    return (Kept *)array;
}

static inline lk_array *array_of(Kept *kept) {
    return (lk_array *)kept_hold(kept);
}

/* Brings the elements into host memory, if they are not there. */
static inline lk_status kept_fetch(Kept *kept, Error *error) {
    return kept->fetch ? kept->fetch(kept, error) : LK_OK;
}
