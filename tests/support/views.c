#include "tests/support/views.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

typedef _Float16 Half; /* the C compiler's, which owes nothing to Lockstep's */

bool type_is_float(lk_type type) {
    return type == LK_F32 || type == LK_F64 || type == LK_F16;
}

bool type_is_complex(lk_type type) {
    return type == LK_C64 || type == LK_C128;
}

lk_view view_of_parts(lk_view view) {
    if (!type_is_complex(view.type))
        return view;
    view.type = view.type == LK_C64 ? LK_F32 : LK_F64;
    view.shape[view.rank++] = 2;
    return view;
}

int64_t view_count(const lk_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}

size_t view_bytes(const lk_view *view) {
    return (size_t)view_count(view) * lk_type_size(view->type);
}

lk_view view_zeros(Arena *arena, lk_view like) {
    like.data = arena_alloc(arena, view_bytes(&like));
    return like;
}

lk_view view_copy(Arena *arena, const lk_view *view) {
    lk_view copy = *view;
    copy.data = arena_copy(arena, view->data, view_bytes(view));
    return copy;
}

long double view_get(const lk_view *view, int64_t position) {
    switch (view->type) {
    case LK_F32: return ((const float *)view->data)[position];
    case LK_F64: return ((const double *)view->data)[position];
    case LK_I32: return ((const int32_t *)view->data)[position];
    case LK_U32: return ((const uint32_t *)view->data)[position];
    case LK_I64: return ((const int64_t *)view->data)[position];
    case LK_U8:
    case LK_BOOL: return ((const uint8_t *)view->data)[position];
    case LK_I8: return ((const int8_t *)view->data)[position];
    case LK_I16: return ((const int16_t *)view->data)[position];
    case LK_U16: return ((const uint16_t *)view->data)[position];
    case LK_U64: return ((const uint64_t *)view->data)[position];
    case LK_F16: return (float)((const Half *)view->data)[position];
    default: return NAN;
    }
}

void view_set(lk_view *view, int64_t position, long double value) {
    size_t size = lk_type_size(view->type);
    switch (view->type) {
    case LK_F32: ((float *)view->data)[position] = (float)value; break;
    case LK_F64: ((double *)view->data)[position] = (double)value; break;
    case LK_F16: ((Half *)view->data)[position] = (Half)(double)value; break;
    default: {
        uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        memcpy((char *)view->data + (size_t)position * size, &bits, size);
    }
    }
}

static const char *shape_text(Arena *arena, const lk_view *view) {
    Text text = {.arena = arena};
    text_add(&text, "%s", lk_type_name(view->type));
    for (int axis = 0; axis < view->rank; axis++)
        text_add(&text, "[%lld]", (long long)view->shape[axis]);
    return text_string(&text);
}

static const char *index_text(Arena *arena, const lk_view *view, int64_t position) {
    const char *text = "";
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        text = text_format(arena, "[%lld]%s", (long long)(position % view->shape[axis]), text);
        position /= view->shape[axis];
    }
    return text;
}

static bool same_shape(const lk_view *a, const lk_view *b) {
    bool same = a->type == b->type && a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same;
}

static bool agree(long double expected, long double actual, double tolerance) {
    if (isnan(expected))
        return isnan(actual);
    if (tolerance > 0 && isfinite(expected))
        return fabsl(actual - expected) <= tolerance * fmaxl(1, fabsl(expected));
    return actual == expected && !signbit(actual) == !signbit(expected);
}

const char *view_difference(Arena *arena, const lk_view *expected, const lk_view *actual,
                            double tolerance) {
    if (!same_shape(expected, actual))
        return text_format(arena, " is %s, not %s", shape_text(arena, actual),
                           shape_text(arena, expected));
    if (type_is_complex(expected->type)) {
        lk_view parts[] = {view_of_parts(*expected), view_of_parts(*actual)};
        return view_difference(arena, &parts[0], &parts[1], tolerance);
    }
    if (!type_is_float(expected->type))
        tolerance = 0;
    int64_t count = view_count(expected);
    int64_t first = 0;
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        if (!agree(view_get(expected, i), view_get(actual, i), tolerance) && wrong++ == 0)
            first = i;
    if (!wrong)
        return NULL;
    int digits = expected->type == LK_F32 ? 9 : 19;
    return text_format(arena, "%s is %.*Lg, not %.*Lg (%lld wrong in %s)",
                       index_text(arena, expected, first), digits, view_get(actual, first), digits,
                       view_get(expected, first), (long long)wrong, shape_text(arena, expected));
}
