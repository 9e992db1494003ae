// Ideal MHD, stored as [y][variable][x]. Each thread keeps rows of fluxes, so a step is one pass.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { RHO = 0, M = 1, B = 4, E = 7, N = 8 };
#define GAMMA (5.0 / 3)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

INLINE void physics(const double *s, int axis, double *f, double *slow, double *quick) {
    double volume = 1 / s[RHO], m2 = 0, b2 = 0, mb = 0;
    UNROLL for (int k = 0; k < 3; k++) m2 += s[M + k] * s[M + k], b2 += s[B + k] * s[B + k],
        mb += s[M + k] * s[B + k];
    double p = (GAMMA - 1) * (s[E] - .5 * m2 * volume - .5 * b2);
    double un = s[M + axis] * volume, bn = s[B + axis];
    f[RHO] = s[M + axis];
    UNROLL for (int k = 0; k < 3; k++) {
        f[M + k] = s[M + k] * un - s[B + k] * bn;
        f[B + k] = s[B + k] * un - s[M + k] * volume * bn;
    }
    f[M + axis] += p + .5 * b2;
    f[E] = (s[E] + p + .5 * b2) * un - mb * volume * bn;
    double fast = sqrt((GAMMA * p + b2) * volume);
    *slow = un - fast, *quick = un + fast;
}

INLINE void fluxes(const double *left, const double *right, double *restrict f, long n, long pitch,
                   int axis) {
#pragma GCC ivdep
    for (long x = 0; x < n; x++) {
        double l[N], r[N], fl[N], fr[N], sl, sr, ql, qr;
        UNROLL for (int k = 0; k < N; k++) l[k] = left[k * pitch + x], r[k] = right[k * pitch + x];
        physics(l, axis, fl, &sl, &ql), physics(r, axis, fr, &sr, &qr);
        double low = sl < sr ? sl : sr, high = ql > qr ? ql : qr;
        low = low < 0 ? low : 0, high = high > 0 ? high : 0;
        double scale = 1 / (high - low);
        UNROLL for (int k = 0; k < N; k++) f[k * pitch + x] =
            (high * fl[k] - low * fr[k] + low * high * (r[k] - l[k])) * scale;
    }
}

static void ghosts(double *q, long rows, long columns, long pitch) {
    for (double *line = q; line < q + rows * N * pitch; line += pitch)
        line[0] = line[columns - 2], line[columns - 1] = line[1];
    for (int k = 0; k < N; k++) {
        double parity = k == M + 1 || k == B + 1 ? -1 : 1;
        double *first = q + k * pitch, *last = first + (rows - 1) * N * pitch;
        for (long x = 0; x < columns; x++)
            first[x] = parity * first[x + N * pitch], last[x] = parity * last[x - N * pitch];
    }
}

static void step(const double *q, double *next, double *scratch, long rows, long columns,
                 long pitch, double dt) {
#pragma omp parallel
    {
        long id = omp_get_thread_num(), count = omp_get_num_threads(), row = N * pitch;
        long from = 1 + (rows - 2) * id / count, to = 1 + (rows - 2) * (id + 1) / count;
        double *fx = scratch + id * 3 * row, *below = fx + row, *above = below + row;
        fluxes(q + (from - 1) * row, q + from * row, below, columns, pitch, 1);
        for (long y = from; y < to; y++) {
            const double *here = q + y * row;
            double *out = next + y * row;
            fluxes(here, here + 1, fx, columns - 1, pitch, 0);
            fluxes(here, here + row, above, columns, pitch, 1);
            for (int k = 0; k < N; k++)
#pragma omp simd
                for (long i = k * pitch + 1; i < k * pitch + columns - 1; i++)
                    out[i] = here[i] - dt * (fx[i] - fx[i - 1] + above[i] - below[i]);
            double *old = below;
            below = above, above = old;
        }
    }
}

double rival(const double *start, int rows, int columns, int, double dt, int steps,
             double *result) {
    long pitch = (columns + 7) / 8 * 8, row_bytes = N * pitch * sizeof *start;
    double *q = memset(aligned_alloc(64, rows * row_bytes), 0, rows * row_bytes);
    double *next = memset(aligned_alloc(64, rows * row_bytes), 0, rows * row_bytes);
    double *scratch = aligned_alloc(64, omp_get_max_threads() * 3 * row_bytes);
    for (long y = 0; y < rows; y++)
        for (long x = 0; x < columns; x++)
            for (int k = 0; k < N; k++)
                q[(y * N + k) * pitch + x] = start[(y * columns + x) * N + k];

    double began = omp_get_wtime();
    ghosts(q, rows, columns, pitch);
    for (int t = 0; t < steps; t++) {
        step(q, next, scratch, rows, columns, pitch, dt);
        ghosts(next, rows, columns, pitch);
        double *old = q;
        q = next, next = old;
    }
    double seconds = omp_get_wtime() - began;

    for (long y = 0; y < rows; y++)
        for (long x = 0; x < columns; x++)
            for (int k = 0; k < N; k++)
                result[(y * columns + x) * N + k] = q[(y * N + k) * pitch + x];
    free(q), free(next), free(scratch);
    return seconds;
}
