// ADI on arrays with a ring of zeros. Solves along y vectorise across a strip of columns, and
// solves along x interleave a bundle of rows so that their recurrences overlap.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { BUNDLE = 8, STRIP = 64 };

static double *zeros(size_t n) {
    size_t bytes = (n + 7) / 8 * 64;
    return memset(aligned_alloc(64, bytes), 0, bytes);
}

static inline long least(long a, long b) {
    return a < b ? a : b;
}

// A bundle may run past the last row, into spare rows. Only the real rows are stored.
static void transport_rows(const double *omega, const double *psi, double *next, long h, long w,
                           long p, double r) {
#pragma omp parallel for
    for (long y = 0; y < h; y += BUNDLE) {
        double c[w][BUNDLE], d[w][BUNDLE], lc[BUNDLE] = {0}, ld[BUNDLE] = {0};
        for (long j = 0; j < BUNDLE; j++) {
            const double *s = psi + (y + j) * p, *o = omega + (y + j) * p;
#pragma omp simd
            for (long x = 0; x < w; x++) {
                double v = .125 * (s[x - 1] - s[x + 1]);
                c[x][j] = .125 * (s[x + p] - s[x - p]);
                d[x][j] = (r + v) * o[x - p] + (1 - 2 * r) * o[x] + (r - v) * o[x + p];
            }
        }
        for (long x = 0; x < w; x++)
#pragma omp simd
            for (int j = 0; j < BUNDLE; j++) {
                double u = c[x][j], pivot = 1 / (1 + 2 * r + (r + u) * lc[j]);
                c[x][j] = lc[j] = (u - r) * pivot;
                d[x][j] = ld[j] = (d[x][j] + (r + u) * ld[j]) * pivot;
            }
        for (long x = w - 2; x >= 0; x--)
#pragma omp simd
            for (int j = 0; j < BUNDLE; j++)
                d[x][j] -= c[x][j] * d[x + 1][j];
        for (long j = 0; j < least(BUNDLE, h - y); j++)
            for (long x = 0; x < w; x++)
                next[(y + j) * p + x] = d[x][j];
    }
}

static void transport_columns(const double *omega, const double *psi, double *next, double *c,
                              long h, long w, long p, double r) {
#pragma omp parallel for
    for (long x = 0; x < w; x += STRIP) {
        long n = least(STRIP, w - x);
        for (long y = 0; y < h; y++)
#pragma omp simd
            for (long i = y * p + x; i < y * p + x + n; i++) {
                double u = .125 * (psi[i + p] - psi[i - p]), v = .125 * (psi[i - 1] - psi[i + 1]);
                double rhs =
                    (r + u) * omega[i - 1] + (1 - 2 * r) * omega[i] + (r - u) * omega[i + 1];
                double pivot = 1 / (1 + 2 * r + (r + v) * c[i - p]);
                c[i] = (v - r) * pivot;
                next[i] = (rhs + (r + v) * next[i - p]) * pivot;
            }
        for (long y = h - 2; y >= 0; y--)
#pragma omp simd
            for (long i = y * p + x; i < y * p + x + n; i++)
                next[i] -= c[i] * next[i + p];
    }
}

static void poisson_rows(const double *psi, const double *omega, double *next, const double *pivot,
                         long h, long w, long p, double r) {
#pragma omp parallel for
    for (long y = 0; y < h; y += BUNDLE) {
        double d[BUNDLE][w], last[BUNDLE] = {0}, value[BUNDLE] = {0};
        for (long j = 0; j < BUNDLE; j++) {
            const double *s = psi + (y + j) * p, *o = omega + (y + j) * p;
#pragma omp simd
            for (long x = 0; x < w; x++)
                d[j][x] = ((1 - 2 * r) * s[x] + r * (s[x - p] + s[x + p] + o[x])) * pivot[x];
        }
        for (long x = 0; x < w; x++) {
            double g = r * pivot[x];
#pragma GCC unroll 8
            for (int j = 0; j < BUNDLE; j++)
                d[j][x] = last[j] = d[j][x] + g * last[j];
        }
        for (long x = w - 1; x >= 0; x--) {
            double g = r * pivot[x];
#pragma GCC unroll 8
            for (int j = 0; j < BUNDLE; j++)
                d[j][x] = value[j] = d[j][x] + g * value[j];
        }
        for (long j = 0; j < least(BUNDLE, h - y); j++)
            memcpy(next + (y + j) * p, d[j], sizeof d[j]);
    }
}

static void poisson_columns(const double *psi, const double *omega, double *next,
                            const double *pivot, long h, long w, long p, double r) {
#pragma omp parallel
    {
        long id = omp_get_thread_num(), count = omp_get_num_threads(), lines = (w + 7) / 8;
        long from = lines * id / count * 8, to = least(lines * (id + 1) / count * 8, w);
        for (long y = 0; y < h; y++) {
            double g = pivot[y];
#pragma omp simd
            for (long i = y * p + from; i < y * p + to; i++) {
                double rhs = (1 - 2 * r) * psi[i] + r * (psi[i - 1] + psi[i + 1] + omega[i]);
                next[i] = (rhs + r * next[i - p]) * g;
            }
        }
        for (long y = h - 2; y >= 0; y--) {
            double g = r * pivot[y];
#pragma omp simd
            for (long i = y * p + from; i < y * p + to; i++)
                next[i] += g * next[i + p];
        }
    }
}

double rival(const double *omega0, int h, int w, const double *psi0, int, int, const double *shifts,
             int m, double nu, int steps, double *result) {
    long p = (w + 8) / 8 * 8, size = (h + BUNDLE + 3) * p, n = h > w ? h : w;
    double *store = zeros(4 * size), *pivots = zeros(m * n);
    double *omega = store + p + 8, *psi = omega + size, *half = psi + size, *c = half + size;
    for (long y = 0; y < h; y++) {
        memcpy(omega + y * p, omega0 + y * w, w * sizeof *omega);
        memcpy(psi + y * p, psi0 + y * w, w * sizeof *psi);
    }

    double began = omp_get_wtime();
    for (int k = 0; k < m; k++) {
        double r = shifts[k], last = 0;
        for (long i = 0; i < n; i++)
            pivots[k * n + i] = last = 1 / (1 + 2 * r - r * r * last);
    }
    for (int t = 0; t < steps; t++) {
        transport_rows(omega, psi, half, h, w, p, .5 * nu);
        transport_columns(half, psi, omega, c, h, w, p, .5 * nu);
        for (int k = 0; k < m; k++) {
            poisson_rows(psi, omega, half, pivots + k * n, h, w, p, shifts[k]);
            poisson_columns(half, omega, psi, pivots + k * n, h, w, p, shifts[k]);
        }
    }
    double seconds = omp_get_wtime() - began;

    for (long y = 0; y < h; y++)
        memcpy(result + y * w, omega + y * p, w * sizeof *omega);
    free(store), free(pivots);
    return seconds;
}
