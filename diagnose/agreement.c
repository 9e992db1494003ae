/* Floats may differ by a share of a scale. An element's scale is its own magnitude, except that a
 * sum whose terms cancel has the rounding error of those larger terms. The terms are not known
 * here, so other elements stand in for them, but only if they too show rounding, and never one
 * alone. */
#include "diagnose/agreement.h"

#include <float.h>
#include <math.h>

#include "base/text.h"
#include "graph/binding.h"
#include "ir/print.h"

static const double F32_TOLERANCE = 1e-4, F64_TOLERANCE = 1e-10;

static Scalar element_of(const lk_view *view, int64_t element) {
    return scalar_load(view->type, (const char *)view->data + element * type_size(view->type));
}

static double number_of(const lk_view *view, int64_t element) {
    return scalar_to_double(view->type, element_of(view, element));
}

_Noreturn static void throw_difference(Arena *arena, const char *const *plans, const char *result,
                                       const lk_view *views, int64_t element) {
    int64_t index[LK_MAX_RANK] = {0};
    for (int64_t axis = views->rank - 1, rest = element; axis >= 0; axis--) {
        index[axis] = rest % views->shape[axis];
        rest /= views->shape[axis];
    }
    Text text = {.arena = arena};
    for (int i = 0; i < 2; i++) {
        text_add(&text, i ? " and " : " is ");
        print_scalar(&text, views[i].type, element_of(&views[i], element));
        text_add(&text, " in %s", plans[i]);
    }
    error_throw(arena->error, LK_ERROR_RUN, NOWHERE, "the plans disagree: %s%s%s", result,
                views->rank ? shape_text(arena, index, views->rank) : "", text_string(&text));
}

static void check_shapes(Arena *arena, const char *const *plans, const char *result,
                         const lk_view *views) {
    bool alike = views[0].rank == views[1].rank;
    for (int axis = 0; alike && axis < views->rank; axis++)
        alike = views[0].shape[axis] == views[1].shape[axis];
    if (!alike)
        error_throw(arena->error, LK_ERROR_RUN, NOWHERE,
                    "the plans disagree: '%s' has the shape %s in %s and %s in %s", result,
                    shape_text(arena, views[0].shape, views[0].rank), plans[0],
                    shape_text(arena, views[1].shape, views[1].rank), plans[1]);
}

/* ---- Scales ---- */

/* One element of both results. */
typedef struct Pair {
    double magnitude; /* the smaller, so that a wrong value cannot raise it; 0 unless finite */
    bool differs;
} Pair;

static Pair pair_at(const lk_view *views, int64_t element) {
    double a = number_of(&views[0], element), b = number_of(&views[1], element);
    return isfinite(a) && isfinite(b) ? (Pair){fmin(fabs(a), fabs(b)), a != b} : (Pair){0};
}

enum { LEAST_EXPONENT = DBL_MIN_EXP - 1, EXPONENTS = DBL_MAX_EXP - LEAST_EXPONENT };

/* Of the elements that differ, or of all that are not zero. It is rounded down to a power of two.
 */
static double median_magnitude(const lk_view *views, int64_t count, bool of_differing) {
    int64_t histogram[EXPONENTS] = {0}, total = 0;
    for (int64_t i = 0; i < count; i++) {
        Pair pair = pair_at(views, i);
        if (pair.differs || (!of_differing && pair.magnitude > 0)) {
            histogram[ilogb(fmax(pair.magnitude, DBL_MIN)) - LEAST_EXPONENT]++;
            total++;
        }
    }
    int bin = 0;
    for (int64_t seen = histogram[0]; 2 * seen < total;)
        seen += histogram[++bin];
    return ldexp(1, bin + LEAST_EXPONENT);
}

/* Where a field crosses zero, the elements on both sides are larger. */
static double neighbours_magnitude(const lk_view *views, int64_t element) {
    double magnitude = 0;
    int64_t stride = 1;
    for (int axis = views->rank - 1; axis >= 0; stride *= views->shape[axis--]) {
        int64_t index = element / stride % views->shape[axis];
        if (index == 0 || index == views->shape[axis] - 1)
            continue;
        Pair before = pair_at(views, element - stride), after = pair_at(views, element + stride);
        if (before.differs || after.differs)
            magnitude = fmax(magnitude, fmin(before.magnitude, after.magnitude));
    }
    return magnitude;
}

/* ---- The check ---- */

void check_agreement(Arena *arena, const char *const *plans, const char *result,
                     const lk_view *views, Agreement *agreement) {
    check_shapes(arena, plans, result, views);
    int64_t count = views[0].data && views[1].data ? shape_elements(views->shape, views->rank) : 0;
    bool has_floats = type_is_float(views[0].type) || type_is_float(views[1].type);
    bool has_f32 = views[0].type == LK_F32 || views[1].type == LK_F32;
    double tolerance = has_f32 ? F32_TOLERANCE : F64_TOLERANCE;
    double least_scale = (has_f32 ? FLT_MIN : DBL_MIN) / tolerance; /* subnormals may be flushed */
    if (has_floats)
        least_scale = fmax(least_scale, fmin(median_magnitude(views, count, true),
                                             median_magnitude(views, count, false)));
    agreement->results++;
    agreement->has_same_bits &= views[0].type == views[1].type;
    for (int64_t i = 0; i < count; i++) {
        double a = number_of(&views[0], i), b = number_of(&views[1], i);
        bool has_same_bits = element_of(&views[0], i).whole == element_of(&views[1], i).whole;
        if ((has_same_bits && a == b) || (isnan(a) && isnan(b)))
            continue;
        double scale =
            fmax(fmax(pair_at(views, i).magnitude, least_scale), neighbours_magnitude(views, i));
        double difference = a == b ? 0 : fabs(a - b) / scale;
        if (!has_floats || isnan(difference) || difference > tolerance)
            throw_difference(arena, plans, result, views, i);
        agreement->has_same_bits = false;
        agreement->difference = fmax(agreement->difference, difference);
    }
}
