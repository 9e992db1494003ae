/* An array that has left its run: a result, or an lk_array. It is dense, and never changes. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

typedef struct OwnedArray OwnedArray;
struct OwnedArray {
    atomic_int holders;
    lk_view view; /* its data is null while the elements are only on a device */
    /* Fills in view.data. Null if it is always there. May be called from any thread. */
    lk_status (*fetch)(OwnedArray *owned, Error *error);
    void (*destroy)(OwnedArray *owned);
    bool is_complex; /* to the host, which does not see the last axis */
};

OwnedArray *owned_hold(OwnedArray *owned);
void owned_release(OwnedArray *owned); /* which may be null */
/* Takes over `view.data`, a block from base/memory.h, even if it throws. */
OwnedArray *owned_from_heap(Error *error, lk_view view);
