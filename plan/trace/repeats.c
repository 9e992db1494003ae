/* Inside a repeating run, a window at least as long as the period next comes one period later. So
 * windows of length 1, 2, 4 and so on propose periods, and a polynomial hash tests each at once. */
#include "plan/trace/repeats.h"

#include <string.h>

#define ODD_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

typedef struct Search {
    int count;
    uint64_t *prefix, *power;
    int *nearest; /* a hash set of positions, keyed by their windows; 0 is empty */
    int bits;     /* of its size */
    int *periods;
} Search;

static uint64_t window_hash(const Search *search, int start, int length) {
    return search->prefix[start + length] - search->prefix[start] * search->power[length];
}

static int *nearest_like(const Search *search, int start, int length) {
    uint64_t hash = window_hash(search, start, length);
    uint64_t at = hash * ODD_MULTIPLIER >> (64 - search->bits);
    while (search->nearest[at] && window_hash(search, search->nearest[at], length) != hash)
        at = (at + 1) & ((UINT64_C(1) << search->bits) - 1);
    return &search->nearest[at];
}

/* Returns whether any window of this length comes twice. */
static bool try_windows(const Search *search, int length) {
    memset(search->nearest, 0, sizeof(int) << search->bits);
    bool any = false;
    for (int start = search->count - length; start >= 0; start--) {
        int *later = nearest_like(search, start, length);
        int period = *later ? *later - start : 0;
        *later = start;
        any = any || period;
        if (period > search->periods[start] && period <= (search->count - start) / 2 &&
            window_hash(search, start, period) == window_hash(search, start + period, period))
            search->periods[start] = period;
    }
    return any;
}

int *find_periods(Arena *arena, const uint64_t *marks, int count) {
    Search search = {count, NEW_ARRAY(arena, uint64_t, count + 1),
                     NEW_ARRAY(arena, uint64_t, count + 1), .bits = 1,
                     .periods = NEW_ARRAY(arena, int, count)};
    while (INT64_C(1) << search.bits < INT64_C(2) * count)
        search.bits++;
    search.nearest = NEW_ARRAY(arena, int, INT64_C(1) << search.bits);
    search.power[0] = 1;
    for (int i = 0; i < count; i++) {
        search.prefix[i + 1] = search.prefix[i] * ODD_MULTIPLIER + marks[i];
        search.power[i + 1] = search.power[i] * ODD_MULTIPLIER;
    }
    for (int length = 1; length < count && try_windows(&search, length);)
        length *= 2;
    return search.periods;
}
