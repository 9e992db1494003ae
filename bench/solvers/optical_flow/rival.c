// Coarse-to-fine Horn-Schunck. The levels share their work arrays, and the ends of rows are peeled.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define ROWS _Pragma("omp parallel for if (h > 100)") for (int y = 0; y < h; y++)

typedef struct {
    float *u, *v, *u2, *v2, *warped, *ix, *iy, *it;
} Work;

INLINE int clamp(int i, int n) {
    i = i < 0 ? 0 : i;
    return i < n - 1 ? i : n - 1;
}

static void swap(Work *k) {
    float *u = k->u, *v = k->v;
    k->u = k->u2, k->v = k->v2, k->u2 = u, k->v2 = v;
}

static void shrink(const float *a, float *out, int fine_h, int fine_w) {
    int h = fine_h / 2, w = fine_w / 2;
    ROWS {
        const float *p = a + clamp(2 * y - 1, fine_h) * fine_w, *q = a + 2 * y * fine_w,
                    *r = q + fine_w;
        const float *s = a + clamp(2 * y + 2, fine_h) * fine_w;
        float t[fine_w + 2], *row = out + y * w;
#pragma omp simd
        for (long x = 0; x < fine_w; x++)
            t[x + 1] = 0.125f * (p[x] + s[x]) + 0.375f * (q[x] + r[x]);
        t[0] = t[1], t[fine_w + 1] = t[fine_w];
#pragma omp simd
        for (long x = 0; x < w; x++)
            row[x] = 0.125f * (t[2 * x] + t[2 * x + 3]) + 0.375f * (t[2 * x + 1] + t[2 * x + 2]);
    }
}

static void enlarge(const float *a, float *out, int h, int w) {
    int m = h / 2, n = w / 2;
    ROWS {
        const float *near = a + clamp(y / 2, m) * n,
                    *far = a + clamp(y / 2 + (y & 1 ? 1 : -1), m) * n;
        float t[n + 2], *row = out + y * w;
#pragma omp simd
        for (long x = 0; x < n; x++)
            t[x + 1] = 1.5f * near[x] + 0.5f * far[x];
        t[0] = t[1], t[n + 1] = t[n];
#pragma omp simd
        for (long x = 0; x < n; x++) {
            row[2 * x] = 0.75f * t[x + 1] + 0.25f * t[x];
            row[2 * x + 1] = 0.75f * t[x + 1] + 0.25f * t[x + 2];
        }
        if (w & 1)
            row[w - 1] = t[n];
    }
}

static void warp_row(const float *restrict a, const float *restrict u, const float *restrict v,
                     float *restrict out, int y, int h, int w) {
    for (int x = 0; x < w; x++) {
        float py = y + v[x], px = x + u[x], by = floorf(py), bx = floorf(px), fy = py - by,
              fx = px - bx;
        int j0 = clamp((int)by, h) * w, j1 = clamp((int)by + 1, h) * w;
        int i0 = clamp((int)bx, w), i1 = clamp((int)bx + 1, w);
        float top = a[j0 + i0] + fx * (a[j0 + i1] - a[j0 + i0]);
        float bottom = a[j1 + i0] + fx * (a[j1 + i1] - a[j1 + i0]);
        out[x] = top + fy * (bottom - top);
    }
}

INLINE void linearise(Work k, const float *a, long i, long north, long south, long west,
                      long east) {
    const float *b = k.warped;
    float ix = 0.25f * (a[i + east] - a[i + west] + b[i + east] - b[i + west]);
    float iy = 0.25f * (a[i + south] - a[i + north] + b[i + south] - b[i + north]);
    k.ix[i] = ix, k.iy[i] = iy, k.it[i] = b[i] - a[i] - ix * k.u[i] - iy * k.v[i];
}

INLINE void relax(Work k, float alpha, long i, long north, long south, long west, long east) {
    float mu = 0.25f * (k.u[i + north] + k.u[i + south] + k.u[i + west] + k.u[i + east]);
    float mv = 0.25f * (k.v[i + north] + k.v[i + south] + k.v[i + west] + k.v[i + east]);
    float gx = k.ix[i], gy = k.iy[i],
          miss = (gx * mu + gy * mv + k.it[i]) / (alpha + gx * gx + gy * gy);
    k.u2[i] = mu - gx * miss, k.v2[i] = mv - gy * miss;
}

#define STENCIL(cell, argument)                                                                    \
    ROWS {                                                                                         \
        Work own = *k;                                                                             \
        long first_cell = (long)y * w, last = first_cell + w - 1;                                  \
        long north = y > 0 ? -w : 0, south = y < h - 1 ? w : 0;                                    \
        cell(own, argument, first_cell, north, south, 0, 1);                                       \
        _Pragma("omp simd") for (long i = first_cell + 1; i < last; i++)                           \
            cell(own, argument, i, north, south, -1, 1);                                           \
        cell(own, argument, last, north, south, -1, 0);                                            \
    }

static void level(Work *k, const float *first, const float *second, float *spare, int h, int w,
                  float alpha, int levels, int warps, int sweeps) {
    if (levels > 1) {
        long n = h / 2 * (w / 2);
        shrink(first, spare, h, w), shrink(second, spare + n, h, w);
        level(k, spare, spare + n, spare + 2 * n, h / 2, w / 2, alpha, levels - 1, warps, sweeps);
        enlarge(k->u, k->u2, h, w), enlarge(k->v, k->v2, h, w);
        swap(k);
    } else {
        memset(k->u, 0, sizeof(float) * h * w), memset(k->v, 0, sizeof(float) * h * w);
    }
    for (int pass = 0; pass < warps; pass++) {
        ROWS warp_row(second, k->u + y * w, k->v + y * w, k->warped + y * w, y, h, w);
        STENCIL(linearise, first)
        for (int sweep = 0; sweep < sweeps; sweep++) {
            STENCIL(relax, alpha)
            swap(k);
        }
    }
}

double rival(const float *first, int h, int w, const float *second, int, int, double alpha,
             int levels, int warps, int sweeps, float *result) {
    long n = ((long)h * w + 15) / 16 * 16 + 80, bytes = 9 * n * sizeof *first;
    float *p = memset(aligned_alloc(64, bytes), 0, bytes);
    Work k = {p, p + n, p + 2 * n, p + 3 * n, p + 4 * n, p + 5 * n, p + 6 * n, p + 7 * n};

    double began = omp_get_wtime();
    level(&k, first, second, p + 8 * n, h, w, alpha, levels, warps, sweeps);
    const float *u = k.u, *v = k.v;
#pragma omp parallel for simd
    for (long i = 0; i < (long)h * w; i++)
        result[2 * i] = u[i], result[2 * i + 1] = v[i];
    double seconds = omp_get_wtime() - began;

    free(p);
    return seconds;
}
