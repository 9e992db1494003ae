#include "plan/owned.h"

#include "base/memory.h"

OwnedArray *owned_hold(OwnedArray *owned) {
    atomic_fetch_add_explicit(&owned->holders, 1, memory_order_relaxed);
    return owned;
}

void owned_release(OwnedArray *owned) {
    if (owned && atomic_fetch_sub_explicit(&owned->holders, 1, memory_order_acq_rel) == 1)
        owned->destroy(owned);
}

static void free_from_heap(OwnedArray *owned) {
    memory_free(owned->view.data);
    memory_free(owned);
}

OwnedArray *owned_from_heap(Error *error, lk_view view) {
    OwnedArray *owned = memory_new(sizeof *owned);
    if (!owned)
        memory_free(view.data);
    *(OwnedArray *)error_need(error, owned) = (OwnedArray){1, view, .destroy = free_from_heap};
    return owned;
}
