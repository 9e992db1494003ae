/* An lk_array is a hold on a OwnedArray, under its public name. */
#pragma once

#include "plan/backend.h"

static inline OwnedArray *array_owned(lk_array *array) {
    return (OwnedArray *)array;
}

static inline lk_array *array_of(OwnedArray *owned) {
    return (lk_array *)owned_hold(owned);
}

/* Brings the elements into host memory, if they are not there. */
static inline lk_status owned_fetch(OwnedArray *owned, Error *error) {
    return owned->fetch ? owned->fetch(owned, error) : LK_OK;
}
