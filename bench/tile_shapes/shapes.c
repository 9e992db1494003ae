/* Time tiles of five shapes on the heat stencil. They share one inner loop, so that what differs is
 * only the order of the work, and where the steps in between are kept.
 *
 * A grid is a stack of planes, and a plane is a run of units: cache lines in two dimensions, and
 * whole rows in three. Tiles cut the units into ranges, and sweep the planes as a wavefront in
 * which each step trails the one before by a plane. Threads take whole tiles. */
#include <immintrin.h>
#include <omp.h>
#include <stdbool.h>
#include <string.h>

enum { LANES = 8, LINE = 16 };
typedef float Vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4)));

typedef enum Shape { UNTILED, OVERLAPPED, TRAPEZOID, DIAMOND, PARALLELOGRAM } Shape;

/* Every array has a line of slack at either end. */
typedef struct Experiment {
    int rank, extent; /* a square or a cube */
    int pitch;        /* cells from one plane to the next */
    int steps;        /* a multiple of the depth */
    int shape;
    int depth;    /* steps in a tile */
    int width;    /* units across a tile */
    int length;   /* planes along an overlapped tile */
    int advance;  /* planes that the wavefront moves at a time */
    int stream;   /* overlapped tiles write their last step past the caches */
    int prefetch; /* the next planes are fetched while these are computed */
} Experiment;

typedef struct Range {
    int low, high;
} Range;

/* Where one step's planes are kept: a whole array, or a ring that starts at some unit. */
typedef struct Store {
    float *cells;
    long pitch;
    int planes, first_unit;
} Store;

/* What a tile computes in one step. */
typedef struct Level {
    Range planes, units;
    Store from, to;
    bool stream;
} Level;

enum { MOST_DEPTH = 128 };

static int least(int a, int b) {
    return a < b ? a : b;
}

static int most(int a, int b) {
    return a > b ? a : b;
}

static Range clip(Range range, Range bounds) {
    return (Range){most(range.low, bounds.low), least(range.high, bounds.high)};
}

static int unit_cells(const Experiment *e) {
    return e->rank == 2 ? LINE : e->extent;
}

static int unit_count(const Experiment *e) {
    return e->rank == 2 ? e->extent / LINE : e->extent;
}

static float *at(const Experiment *e, Store store, int plane, int unit) {
    return store.cells + (plane % store.planes) * store.pitch +
           (long)(unit - store.first_unit) * unit_cells(e);
}

/* ---- The stencil ----------------------------------------------------------------------------- */

/* Lines still to be prefetched. One goes with each line computed, so that they never queue. */
typedef struct Ahead {
    const float *next, *end;
} Ahead;

static inline Vector load(const float *cells) {
    return *(const Vector *)cells;
}

/* `across` is the distance to the next row of a 3-D plane, and 0 in two dimensions. */
static inline __attribute__((always_inline)) void diffuse(float *out, const float *up,
                                                          const float *in, const float *down,
                                                          int cells, int across, bool stream,
                                                          Ahead *ahead) {
    const float *next = ahead->next, *end = ahead->end;
    for (int line = 0; line < cells; line += LINE) {
        if (next < end) {
            __builtin_prefetch(next, 0, 2);
            next += LINE;
        }
        for (int x = line; x < line + LINE; x += LANES) {
            Vector c = load(in + x), sum = load(up + x) + load(down + x);
            if (across)
                sum = sum + load(in + x - across) + load(in + x + across);
            sum = sum + load(in + x - 1) + load(in + x + 1);
            Vector result = c + 0.125F * (sum - (across ? 6.0F : 4.0F) * c);
            if (stream)
                _mm256_stream_ps(out + x, result);
            else
                *(Vector *)(out + x) = result;
        }
    }
    ahead->next = next;
}

/* Computes a run of one row, where `ends` says which of the grid's held edges it touches. */
static inline __attribute__((always_inline)) void diffuse_row(float *out, const float *up,
                                                              const float *in, const float *down,
                                                              int cells, int across, Range ends,
                                                              bool stream, Ahead *ahead) {
    /* An edge is patched after it is computed, which a streamed line must not be. */
    int low = ends.low ? LINE : 0, high = most(low, ends.high ? cells - LINE : cells);
    if (stream) {
        diffuse(out, up, in, down, low, across, false, ahead);
        diffuse(out + low, up + low, in + low, down + low, high - low, across, true, ahead);
        diffuse(out + high, up + high, in + high, down + high, cells - high, across, false, ahead);
    } else {
        diffuse(out, up, in, down, cells, across, false, ahead);
    }
    if (ends.low)
        out[0] = in[0];
    if (ends.high)
        out[cells - 1] = in[cells - 1];
}

static void step_plane(const Experiment *e, const Level *level, int plane, Ahead *ahead) {
    Range units = level->units;
    int n = e->extent, cells = (units.high - units.low) * unit_cells(e);
    float *out = at(e, level->to, plane, units.low);
    const float *in = at(e, level->from, plane, units.low);
    if (plane == 0 || plane == n - 1) {
        memcpy(out, in, cells * sizeof *out);
        return;
    }
    const float *up = at(e, level->from, plane - 1, units.low);
    const float *down = at(e, level->from, plane + 1, units.low);
    if (e->rank == 2) {
        Range ends = {units.low == 0, units.high == unit_count(e)};
        diffuse_row(out, up, in, down, cells, 0, ends, level->stream, ahead);
        return;
    }
    for (int y = units.low, i = 0; y < units.high; y++, i += n) {
        if (y == 0 || y == n - 1)
            memcpy(out + i, in + i, n * sizeof *out);
        else
            diffuse_row(out + i, up + i, in + i, down + i, n, n, (Range){1, 1}, level->stream,
                        ahead);
    }
}

/* ---- The wavefront through a tile ------------------------------------------------------------ */

/* The part of a plane's input that one of the tile's steps prefetches. */
static Ahead share_to_prefetch(const Experiment *e, const Level *first, int plane, int step,
                               int steps) {
    if (!e->prefetch || plane >= first->planes.high || first->units.low >= first->units.high)
        return (Ahead){0};
    const float *cells = at(e, first->from, plane, first->units.low);
    long lines = (long)(first->units.high - first->units.low) * unit_cells(e) / LINE;
    return (Ahead){cells + lines * step / steps * LINE, cells + lines * (step + 1) / steps * LINE};
}

static void sweep(const Experiment *e, const Level *levels, int steps) {
    int end = levels[steps - 1].planes.high + steps;
    for (int front = levels[0].planes.low; front < end; front += e->advance) {
        for (int t = 0; t < steps; t++) {
            if (levels[t].units.low >= levels[t].units.high)
                continue;
            Range planes = clip((Range){front - t, front - t + e->advance}, levels[t].planes);
            for (int plane = planes.low; plane < planes.high; plane++) {
                Ahead ahead = share_to_prefetch(e, levels, plane + t + e->advance + 1, t, steps);
                step_plane(e, &levels[t], plane, &ahead);
            }
        }
    }
}

/* ---- Overlapped tiles: each recomputes its margins, and keeps its steps in two rings ----------
 */

/* The units that a cell's influence reaches in so many steps. */
static int reach(const Experiment *e, int steps) {
    return e->rank == 2 ? (steps + LINE - 1) / LINE : steps;
}

static Store ring_shape(const Experiment *e) {
    int planes = least(e->advance, e->length + e->depth) + e->depth + 2;
    long cells = (long)(e->width + 2 * reach(e, e->depth)) * unit_cells(e);
    return (Store){.pitch = cells + LINE, .planes = planes};
}

/* The cells of scratch that each thread needs. */
long scratch_cells(const Experiment *e) {
    Store ring = ring_shape(e);
    return e->shape == OVERLAPPED ? 2 * ring.pitch * ring.planes + LINE : 0;
}

static void overlapped_tile(const Experiment *e, Store from, Store to, Range planes, Range units,
                            float *scratch) {
    Store rings[2] = {ring_shape(e), ring_shape(e)};
    for (int i = 0; i < 2; i++) {
        rings[i].cells = scratch + i * rings[i].pitch * rings[i].planes;
        rings[i].first_unit = units.low - reach(e, e->depth);
    }
    Level levels[MOST_DEPTH];
    if (e->depth < 1)
        return;
    for (int t = 0; t < e->depth; t++) {
        int left = e->depth - 1 - t, margin = reach(e, left);
        levels[t] = (Level){
            clip((Range){planes.low - left, planes.high + left}, (Range){0, e->extent}),
            clip((Range){units.low - margin, units.high + margin}, (Range){0, unit_count(e)}),
            t == 0 ? from : rings[(t - 1) % 2], left == 0 ? to : rings[t % 2],
            left == 0 && e->stream};
    }
    sweep(e, levels, e->depth);
    _mm_sfence();
}

static void run_overlapped(const Experiment *e, const Store arrays[2], float *scratch) {
    for (int pass = 0; pass < e->steps / e->depth; pass++) {
#pragma omp for collapse(2) schedule(static)
        for (int plane = 0; plane < e->extent; plane += e->length)
            for (int unit = 0; unit < unit_count(e); unit += e->width)
                overlapped_tile(e, arrays[pass % 2], arrays[1 - pass % 2],
                                (Range){plane, plane + e->length}, (Range){unit, unit + e->width},
                                scratch + omp_get_thread_num() * scratch_cells(e));
    }
}

/* ---- Tiles that interlock: nothing is recomputed, and steps stay in the two arrays ------------
 */

/* Sweeps the tile that covers `units[i]` in step `first + i`, leaving out steps beyond the run. */
static void interlocking_tile(const Experiment *e, const Store arrays[2], int first,
                              const Range *units) {
    Level levels[MOST_DEPTH];
    int count = 0;
    for (int t = most(first, 0); t < least(first + e->depth, e->steps); t++)
        levels[count++] = (Level){{0, e->extent},
                                  clip(units[t - first], (Range){0, unit_count(e)}),
                                  arrays[t % 2],
                                  arrays[1 - t % 2],
                                  false};
    if (count)
        sweep(e, levels, count);
}

/* A side moves by a whole unit each step, which in two dimensions keeps the stores aligned. */
static Range slant(Range base, int low, int high) {
    return (Range){base.low + low, base.high + high};
}

/* Fills the gaps that narrowing tiles left at multiples of `period`. */
static void fill_valleys(const Experiment *e, const Store arrays[2], int first, int period) {
#pragma omp for schedule(dynamic)
    for (int unit = 0; unit < unit_count(e) + e->depth; unit += period) {
        Range units[MOST_DEPTH];
        for (int t = 0; t < e->depth; t++)
            units[t] = slant((Range){unit, unit}, -t, t);
        interlocking_tile(e, arrays, first, units);
    }
}

/* Each peak is one narrowing tile if `period` is the width. Otherwise one thread works through it
 * in parallelograms, each of which finds part of its input still in cache. */
static void run_peaks(const Experiment *e, const Store arrays[2], int period) {
    for (int first = 0; first < e->steps; first += e->depth) {
#pragma omp for schedule(dynamic)
        for (int peak = 0; peak < unit_count(e); peak += period) {
            for (int unit = peak; unit < peak + period; unit += e->width) {
                Range units[MOST_DEPTH];
                for (int t = 0; t < e->depth; t++)
                    units[t] = clip(slant((Range){unit, unit + e->width}, -t, -t),
                                    slant((Range){peak, peak + period}, t, -t));
                interlocking_tile(e, arrays, first, units);
            }
        }
        fill_valleys(e, arrays, first, period);
    }
}

/* Diamonds, with flat tips where they are wider than deep. Each row of them is half a tile later
 * than the last, and half a period aside. */
static void run_diamonds(const Experiment *e, const Store arrays[2]) {
    int half = e->depth / 2, shift = e->width - half + 1;
    for (int row = 0; (row - 1) * half < e->steps; row++) {
#pragma omp for schedule(dynamic)
        for (int unit = -(row % 2) * shift; unit < unit_count(e) + half; unit += 2 * shift) {
            Range units[MOST_DEPTH];
            for (int t = 0; t < e->depth; t++) {
                int inset = t < half ? half - 1 - t : t - half;
                units[t] =
                    slant((Range){unit - half + 1, unit - half + 1 + e->width}, inset, -inset);
            }
            interlocking_tile(e, arrays, (row - 1) * half, units);
        }
    }
}

static void run_untiled(const Experiment *e, const Store arrays[2]) {
    for (int t = 0; t < e->steps; t++) {
        Level level = {{0, e->extent}, {0, unit_count(e)}, arrays[t % 2], arrays[1 - t % 2], false};
#pragma omp for schedule(static)
        for (int plane = 0; plane < e->extent; plane++)
            step_plane(e, &level, plane, &(Ahead){0});
    }
}

/* Starts from `even`, and ends there after an even number of steps and of overlapped passes. */
void run_experiment(int threads, const Experiment *e, float *even, float *odd, float *scratch) {
    Store arrays[2] = {{even, e->pitch, e->extent, 0}, {odd, e->pitch, e->extent, 0}};
#pragma omp parallel num_threads(threads)
    switch ((Shape)e->shape) {
    case UNTILED: run_untiled(e, arrays); break;
    case OVERLAPPED: run_overlapped(e, arrays, scratch); break;
    case TRAPEZOID: run_peaks(e, arrays, e->width); break;
    case DIAMOND: run_diamonds(e, arrays); break;
    case PARALLELOGRAM: run_peaks(e, arrays, (unit_count(e) + threads - 1) / threads); break;
    }
}
