/* The usual collectors have loops of their own, with no branches, which the compiler vectorises. */
#include "backends/reference/bins.h"

#include <math.h>

#include "base/numbers.h"

enum { SIFTED_AT_ONCE = 256 };

#define ADD(a, b) ((a) + (b))
#define LESSER(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define GREATER(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

typedef struct Loops {
    Collect collect;
    Type type, partial;
    void (*add)(void *totals, const void *bins, int64_t count);
    bool (*apply)(void *elements, const void *bins, int64_t count);
} Loops;

// NOLINTBEGIN(bugprone-macro-parentheses): some of the arguments are types
#define DEFINE_LOOPS(name, Element, Bin, COMBINE, nothing, is_checked)                             \
    static void add_##name(void *restrict totals, const void *restrict bins, int64_t count) {      \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((Bin *)totals)[i] = COMBINE(((Bin *)totals)[i], ((const Bin *)bins)[i]);              \
    }                                                                                              \
    static bool apply_##name(void *restrict elements, const void *restrict bins, int64_t count) {  \
        int overflows = 0;                                                                         \
        for (int64_t i = 0; i < count; i++) {                                                      \
            Element old = ((Element *)elements)[i];                                                \
            Bin bin = ((const Bin *)bins)[i], total = COMBINE((Bin)old, bin);                      \
            Element unsigned_zero = (Element)total == 0 ? 0 : (Element)total;                      \
            overflows |= (is_checked) && (Bin)(Element)total != total;                             \
            ((Element *)elements)[i] = bin == (nothing) ? old : unsigned_zero;                     \
        }                                                                                          \
        return !overflows;                                                                         \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOOPS(f32_sums, float, double, ADD, 0, false)
DEFINE_LOOPS(short_sums, float, float, ADD, 0, false)
DEFINE_LOOPS(f64_sums, double, double, ADD, 0, false)
DEFINE_LOOPS(i32_sums, int32_t, int64_t, ADD, 0, true)
DEFINE_LOOPS(f32_minima, float, float, LESSER, INFINITY, false)
DEFINE_LOOPS(f64_minima, double, double, LESSER, INFINITY, false)
DEFINE_LOOPS(i32_minima, int32_t, int32_t, least, INT32_MAX, false)
DEFINE_LOOPS(f32_maxima, float, float, GREATER, -INFINITY, false)
DEFINE_LOOPS(f64_maxima, double, double, GREATER, -INFINITY, false)
DEFINE_LOOPS(i32_maxima, int32_t, int32_t, most, INT32_MIN, false)

static const Loops *loops_for(const Array *collector) {
    static const Loops ALL[] = {{COLLECT_SUM, LK_F32, LK_F64, add_f32_sums, apply_f32_sums},
                                {COLLECT_SUM, LK_F32, LK_F32, add_short_sums, apply_short_sums},
                                {COLLECT_SUM, LK_F64, LK_F64, add_f64_sums, apply_f64_sums},
                                {COLLECT_SUM, LK_I32, LK_I64, add_i32_sums, apply_i32_sums},
                                {COLLECT_MIN, LK_F32, LK_F32, add_f32_minima, apply_f32_minima},
                                {COLLECT_MIN, LK_F64, LK_F64, add_f64_minima, apply_f64_minima},
                                {COLLECT_MIN, LK_I32, LK_I32, add_i32_minima, apply_i32_minima},
                                {COLLECT_MAX, LK_F32, LK_F32, add_f32_maxima, apply_f32_maxima},
                                {COLLECT_MAX, LK_F64, LK_F64, add_f64_maxima, apply_f64_maxima},
                                {COLLECT_MAX, LK_I32, LK_I32, add_i32_maxima, apply_i32_maxima}};
    for (const Loops *loops = ALL; loops < ALL + COUNT_OF(ALL); loops++)
        if (loops->collect == collector->collect && loops->type == collector->type &&
            loops->partial == partial_type(collector))
            return loops;
    return NULL;
}

void bins_add(const Array *collector, char *totals, const char *bins, int64_t first, int64_t end) {
    const Loops *loops = loops_for(collector);
    int64_t offset = first * bin_size(collector);
    if (loops)
        loops->add(totals + offset, bins + offset, end - first);
    for (int64_t element = first; !loops && element < end; element++)
        bin_add(collector, totals, element, bin_read(collector, bins, element));
}

/* A branch on each record's element would be mispredicted, so those in range are picked first. */
void bins_add_log(const Array *collector, char *totals, const Records *log, int64_t first,
                  int64_t end) {
    bool adds_floats = sums_doubles(collector);
    for (int64_t next = 0; next < log->count;) {
        Record picked[SIFTED_AT_ONCE];
        int count = 0;
        for (int64_t last = least(next + SIFTED_AT_ONCE, log->count); next < last; next++) {
            picked[count] = log->items[next];
            count += (uint64_t)((picked[count].element & ~RECORD_CARRY) - first) <
                     (uint64_t)(end - first);
        }
        for (int i = 0; adds_floats && i < count; i++)
            ((double *)totals)[picked[i].element] += picked[i].value.f64;
        for (int i = 0; !adds_floats && i < count; i++)
            bin_add(collector, totals, picked[i].element & ~RECORD_CARRY,
                    partial_of_record(collector, picked[i]));
    }
}

bool bins_apply(const Array *collector, char *address, int64_t pitch, const char *bins,
                int64_t first, int64_t end) {
    const Loops *loops = loops_for(collector);
    if (loops && pitch == type_size(collector->type))
        return loops->apply(address, bins + first * bin_size(collector), end - first);
    bool fits = true;
    for (int64_t element = first; element < end; element++, address += pitch)
        fits &= partial_apply(collector, address, bin_read(collector, bins, element));
    return fits;
}
