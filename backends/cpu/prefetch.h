/* Lists the memory that a tile will touch at its next front, for its kernels to fetch while they
 * work in cache. See Upcoming. */
#pragma once

#include "backends/cpu/executor.h"

enum { MOST_STREAMS = 255 }; /* any more are left to be fetched when they are read */

static const double RESTART_CELLS = 192; /* what memory could deliver while a row gets going */

/* A run of memory that moves on with the front. */
typedef struct MemoryStream {
    uint64_t start;
    int64_t bytes, step;
    const Window *window;
} MemoryStream;

/* Only `count` needs a first value, of zero. */
typedef struct Prefetcher {
    int count;
    MemoryStream streams[MOST_STREAMS];
    MemoryRun runs[MOST_STREAMS + 1];
    Upcoming upcoming;
} Prefetcher;

/* Adds a box of a value, which moves along `axis` by its own length from each front to the next. */
void prefetcher_add(Prefetcher *prefetcher, const Value *value, const Window *window, Box box,
                    int axis);
double prefetcher_bytes(const Prefetcher *prefetcher);
/* Makes `upcoming` the boxes as they are so many fronts on. */
void prefetcher_aim(Prefetcher *prefetcher, int64_t fronts);
/* The cycles of a cell during which memory can be fetched. Light code has none: it keeps the first
 * cache's buffers busy, and a prefetch would hold one for as long as memory takes. */
static inline double spare_cycles(const Step *step, const Code *code) {
    return code->is_light ? 0 : cell_cycles(step, code);
}

/* A tile's cycles, where it must move memory for so many, and has so many to spare. */
static inline double with_prefetches(double busy, double spare, double memory) {
    return busy - spare + step_by_step_cycles(spare, memory);
}

/* The Launch.pace at which so many bytes are spread over launches that take so many cycles. */
int64_t pace_for(const Step *step, const Code *code, double bytes, double cycles);
