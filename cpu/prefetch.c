/* Fetches a tile's next rows from memory a little at a time, while its members work in cache.
 * This is for rows that are cut. Along whole ones, a kernel looks ahead by itself. */
#include "base/numbers.h"
#include "cpu/chain.h"

/* The rows of an input that will be new to a tile after its next advance. */
static Box next_rows(const Chain *chain, const Track *track, const Box *owned, int64_t front) {
    Box box = {0};
    for (int axis = 0; axis < chain->rank; axis++) {
        box.low[axis] = owned->low[axis] - track->margin.low[axis];
        box.high[axis] = owned->high[axis] + track->margin.high[axis];
        if (axis == 0) {
            box.low[0] = most(box.low[0], front + chain->tiling.advance + track->newest);
            box.high[0] =
                least(box.high[0], front + 2 * (int64_t)chain->tiling.advance + track->newest);
        }
        box.low[axis] = most(box.low[axis], 0);
        box.high[axis] = least(box.high[axis], track->value->extent[axis]);
    }
    return box;
}

/* Returns false if no input is left. */
static bool start_track(Prefetcher *prefetcher) {
    const Chain *chain = prefetcher->chain;
    int last = chain->rank - 1;
    while (++prefetcher->track < chain->tracks.count) {
        const Track *track = &chain->tracks.items[prefetcher->track];
        if (!track->is_swept)
            continue;
        Box *box = &prefetcher->box;
        *box = next_rows(chain, track, prefetcher->owned, prefetcher->front);
        for (int axis = 0; axis <= last; axis++)
            prefetcher->row[axis] = box->low[axis];
        if (box_cells(box, chain->rank))
            return true;
    }
    return false;
}

static bool start_row(Prefetcher *prefetcher) {
    const Chain *chain = prefetcher->chain;
    const Box *box = &prefetcher->box;
    int last = chain->rank - 1, axis = last - 1;
    for (; axis >= 0 && ++prefetcher->row[axis] >= box->high[axis]; axis--)
        prefetcher->row[axis] = box->low[axis];
    if (axis < 0 && !start_track(prefetcher))
        return false;
    const Window *window = &chain->tracks.items[prefetcher->track].whole;
    prefetcher->next = window_element(window, chain->rank, prefetcher->row);
    prefetcher->end = prefetcher->next + (box->high[last] - box->low[last]) * window->pitch[last];
    return true;
}

Prefetcher prefetcher_new(const Chain *chain, const Box *owned, int64_t front) {
    int64_t bytes = 0;
    FOR_EACH (track, chain->tracks) {
        if (!track->is_swept)
            continue;
        Box box = next_rows(chain, track, owned, front);
        bytes += box_cells(&box, chain->rank) * track->whole.pitch[chain->rank - 1];
    }
    return (Prefetcher){chain, owned, front, .track = -1,
                        .lines = ceiling_divide(bytes, (int64_t)CACHE_LINE * chain->members.count)};
}

void prefetch_some(Prefetcher *prefetcher) {
    for (int64_t line = 0; line < prefetcher->lines; line++) {
        if (prefetcher->next >= prefetcher->end && !start_row(prefetcher)) {
            prefetcher->lines = 0;
            return;
        }
        __builtin_prefetch(prefetcher->next, 0, 2);
        prefetcher->next += CACHE_LINE;
    }
}
