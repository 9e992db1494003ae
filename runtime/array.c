#include "runtime/array.h"

#include <string.h>

#include "runtime/api.h"
#include "runtime/complex.h"

lk_status lk_array_view(lk_array *array, lk_view *view) {
    API_REQUIRE(array);
    API_REQUIRE(view);
    Error error;
    error.handler = NULL;
    if (owned_fetch(array_owned(array), &error))
        return api_report(&error);
    *view = view_for_host(array_owned(array)->view, array_owned(array)->is_complex);
    return LK_OK;
}

void lk_array_shape(const lk_array *array, lk_view *view) {
    const OwnedArray *owned = (const OwnedArray *)array;
    const lk_view *own = &owned->view;
    *view = (lk_view){.type = own->type, .rank = own->rank};
    memcpy(view->shape, own->shape, sizeof view->shape);
    *view = view_for_host(*view, owned->is_complex);
}

void lk_array_free(lk_array *array) {
    owned_release(array_owned(array));
}
