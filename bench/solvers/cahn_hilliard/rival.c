// RK4 in two sweeps a stage: the potential, and then its Laplacian, which goes straight into the
// next stage and the running total. Rows have a ghost cell at each end.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    long h, w, pitch;
} Grid;

static inline double laplacian(const double *a, long down, long up) {
    return a[down] + a[up] + a[-1] + a[1] - 4 * a[0];
}

static inline long below(Grid g, long y) {
    return y > 0 ? -g.pitch : (g.h - 1) * g.pitch;
}

static inline long above(Grid g, long y) {
    return y < g.h - 1 ? g.pitch : (1 - g.h) * g.pitch;
}

static inline void wrap(double *row, long w) {
    row[-1] = row[w - 1], row[w] = row[0];
}

static void potential(Grid g, const double *c, double kappa, double *mu) {
#pragma omp parallel for
    for (long y = 0; y < g.h; y++) {
        long first = y * g.pitch, down = below(g, y), up = above(g, y);
#pragma omp simd
        for (long i = first; i < first + g.w; i++)
            mu[i] = c[i] * c[i] * c[i] - c[i] - kappa * laplacian(c + i, down, up);
        wrap(mu + first, g.w);
    }
}

// With k the Laplacian of mu: stage = c + reach k, and total = before + weight k.
static void accumulate(Grid g, const double *mu, const double *c, double reach, double *stage,
                       const double *before, double weight, double *total) {
#pragma omp parallel for
    for (long y = 0; y < g.h; y++) {
        long first = y * g.pitch, down = below(g, y), up = above(g, y);
#pragma omp simd
        for (long i = first; i < first + g.w; i++) {
            double k = laplacian(mu + i, down, up);
            stage[i] = c[i] + reach * k;
            total[i] = before[i] + weight * k;
        }
        wrap(stage + first, g.w);
    }
}

static void finish(Grid g, const double *mu, const double *total, double weight, double *c) {
#pragma omp parallel for
    for (long y = 0; y < g.h; y++) {
        long first = y * g.pitch, down = below(g, y), up = above(g, y);
#pragma omp simd
        for (long i = first; i < first + g.w; i++)
            c[i] = total[i] + weight * laplacian(mu + i, down, up);
        wrap(c + first, g.w);
    }
}

double rival(const double *start, int h, int w, double kappa, double dt, int steps,
             double *result) {
    Grid g = {h, w, (w + 9) / 8 * 8};
    long size = h * g.pitch + 72, bytes = 4 * size * sizeof *start;
    double *block = memset(aligned_alloc(64, bytes), 0, bytes);
    double *c = block + 8, *stage = c + size, *total = stage + size, *mu = total + size;
    for (long y = 0; y < h; y++)
        wrap(memcpy(c + y * g.pitch, start + y * w, w * sizeof *c), w);

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        potential(g, c, kappa, mu);
        accumulate(g, mu, c, dt / 2, stage, c, dt / 6, total);
        potential(g, stage, kappa, mu);
        accumulate(g, mu, c, dt / 2, stage, total, dt / 3, total);
        potential(g, stage, kappa, mu);
        accumulate(g, mu, c, dt, stage, total, dt / 3, total);
        potential(g, stage, kappa, mu);
        finish(g, mu, total, dt / 6, c);
    }
    double seconds = omp_get_wtime() - began;

    for (long y = 0; y < h; y++)
        memcpy(result + y * w, c + y * g.pitch, w * sizeof *c);
    free(block);
    return seconds;
}
