#include "backends/cpu/prefetch.h"

#include <math.h>

static const double HASTE = 1.25; /* since edges ask for nothing, and costs are rough */
enum { FASTEST_PACE = 32 * CACHE_LINE };

void prefetcher_add(Prefetcher *prefetcher, const Value *value, const Window *window, Box box,
                    int axis) {
    int rank = value->rank, inner = rank - 1;
    int64_t step = box_length(&box, axis) * window->pitch[axis];
    Box all = value_box(value);
    all.low[axis] = box.low[axis];
    all.high[axis] = box.high[axis];
    box = box_overlap(box, &all, rank);
    if (!box_cells(&box, rank))
        return;
    axis = memory_axis(rank, value->planes, inner);
    int64_t bytes = box_length(&box, axis) * window->pitch[axis];
    for (; inner > 0; inner--) { /* rows that lie end to end are one run */
        axis = memory_axis(rank, value->planes, inner - 1);
        if (window->pitch[axis] < bytes || window->pitch[axis] > bytes + 2 * (int64_t)CACHE_LINE)
            break;
        bytes += (box_length(&box, axis) - 1) * window->pitch[axis];
    }
    Box at = box;
    for (int place = 0; place >= 0 && prefetcher->count < MOST_STREAMS;) {
        prefetcher->streams[prefetcher->count++] =
            (MemoryStream){(uintptr_t)window_element(window, rank, at.low), bytes, step, window};
        for (place = inner - 1; place >= 0; place--) {
            axis = memory_axis(rank, value->planes, place);
            if (++at.low[axis] < box.high[axis])
                break;
            at.low[axis] = box.low[axis];
        }
    }
}

double prefetcher_bytes(const Prefetcher *prefetcher) {
    int64_t bytes = 0;
    for (int i = 0; i < prefetcher->count; i++)
        bytes += prefetcher->streams[i].bytes;
    return (double)bytes;
}

void prefetcher_aim(Prefetcher *prefetcher, int64_t fronts) {
    MemoryRun *run = prefetcher->runs;
    for (int i = 0; i < prefetcher->count; i++) {
        const MemoryStream *stream = &prefetcher->streams[i];
        uint64_t start = stream->start + (uint64_t)(fronts * stream->step);
        *run = (MemoryRun){start - start % CACHE_LINE, start + (uint64_t)stream->bytes};
        run += start >= stream->window->begin && run->end <= stream->window->end;
    }
    *run = (MemoryRun){0};
    prefetcher->upcoming = (Upcoming){prefetcher->runs[0], &prefetcher->runs[1]};
}

int64_t pace_for(const Step *step, const Code *code, double bytes, double cycles) {
    if (bytes == 0 || code->is_light)
        return 0;
    double due = HASTE * bytes * cell_cycles(step, code) * code->group_cells / fmax(cycles, 1);
    return round_up((int64_t)ceil(fmin(due, FASTEST_PACE)), CACHE_LINE);
}
