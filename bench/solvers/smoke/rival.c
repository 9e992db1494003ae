// Stable fluids: gathers for the advection, and Jacobi sweeps with the end columns peeled.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static float *copy(const float *from, size_t n) {
    float *a = malloc(n * sizeof *a);
    return from ? memcpy(a, from, n * sizeof *a) : memset(a, 0, n * sizeof *a);
}

static inline void swap(float **a, float **b) {
    float *old = *a;
    *a = *b, *b = old;
}

static inline float sample(const float *a, int rows, int columns, float y, float x) {
    y = y > 0 ? y : 0, y = y < rows - 1 ? y : rows - 1;
    x = x > 0 ? x : 0, x = x < columns - 1 ? x : columns - 1;
    int j = y, i = x;
    j = j < rows - 2 ? j : rows - 2, i = i < columns - 2 ? i : columns - 2;
    float t = y - j, s = x - i;
    int k = j * columns + i;
    return (1 - t) * ((1 - s) * a[k] + s * a[k + 1]) +
           t * ((1 - s) * a[k + columns] + s * a[k + columns + 1]);
}

// The wall faces of un and vn stay zero.
static void advect(const float *restrict u, const float *restrict v, const float *restrict smoke,
                   float *restrict un, float *restrict vn, int h, int w, float lift) {
#pragma omp parallel for
    for (int y = 0; y < h; y++) {
        const float *ur = u + y * (w + 1L), *vr = v + (long)y * w, *s = smoke + (long)y * w;
        float *uo = un + y * (w + 1L), *vo = vn + (long)y * w;
#pragma omp simd
        for (int x = 1; x < w; x++) {
            float across = .25f * (vr[x - 1] + vr[x] + (vr + w)[x - 1] + (vr + w)[x]);
            uo[x] = sample(u, h, w + 1, y - across, x - ur[x]);
        }
        if (y == 0)
            continue;
        const float *below = ur - (w + 1);
#pragma omp simd
        for (int x = 0; x < w; x++) {
            float across = .25f * (below[x] + below[x + 1] + ur[x] + ur[x + 1]);
            vo[x] = sample(v, h + 1, w, y - vr[x], x - across) + lift * .5f * ((s - w)[x] + s[x]);
        }
    }
}

static void jacobi(const float *p, const float *div, float *next, long h, long w) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        const float *c = p + y * w, *s = y ? c - w : c, *n = y < h - 1 ? c + w : c,
                    *d = div + y * w;
        float *o = next + y * w;
        o[0] = .25f * (s[0] + n[0] + c[0] + c[1] - d[0]);
#pragma omp simd
        for (long x = 1; x < w - 1; x++)
            o[x] = .25f * (s[x] + n[x] + c[x - 1] + c[x + 1] - d[x]);
        o[w - 1] = .25f * (s[w - 1] + n[w - 1] + c[w - 2] + c[w - 1] - d[w - 1]);
    }
}

static void divergence(const float *u, const float *v, float *div, long h, long w) {
#pragma omp parallel for
    for (long y = 0; y < h; y++)
#pragma omp simd
        for (long i = y * w; i < (y + 1) * w; i++)
            div[i] = u[i + y + 1] - u[i + y] + v[i + w] - v[i];
}

static void project(float *u, float *v, const float *p, long h, long w) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
#pragma omp simd
        for (long i = y * w + 1; i < (y + 1) * w; i++)
            u[i + y] -= p[i] - p[i - 1];
        if (y > 0)
#pragma omp simd
            for (long i = y * w; i < (y + 1) * w; i++)
                v[i] -= p[i] - p[i - w];
    }
}

static void carry(const float *smoke, const float *u, const float *v, float *next, int h, int w) {
#pragma omp parallel for
    for (int y = 0; y < h; y++) {
        const float *ur = u + y * (w + 1L), *vr = v + (long)y * w;
        float *o = next + (long)y * w;
#pragma omp simd
        for (int x = 0; x < w; x++)
            o[x] =
                sample(smoke, h, w, y - .5f * (vr[x] + (vr + w)[x]), x - .5f * (ur[x] + ur[x + 1]));
    }
}

double rival(const float *smoke0, int h, int w, const float *u0, int, int, const float *v0, int,
             int, double lift, int sweeps, int steps, float *result) {
    size_t n = (size_t)h * w;
    float *smoke = copy(smoke0, n), *u = copy(u0, n + h), *v = copy(v0, n + w);
    float *un = copy(0, n + h), *vn = copy(0, n + w);
    float *p = copy(0, n), *spare = copy(0, n), *div = copy(0, n);

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        advect(u, v, smoke, un, vn, h, w, lift);
        swap(&u, &un), swap(&v, &vn);
        divergence(u, v, div, h, w);
        for (int k = 0; k < sweeps; k++)
            jacobi(p, div, spare, h, w), swap(&p, &spare);
        project(u, v, p, h, w);
        carry(smoke, u, v, spare, h, w), swap(&smoke, &spare);
    }
    double seconds = omp_get_wtime() - began;

    memcpy(result, smoke, n * sizeof *smoke);
    free(smoke), free(u), free(v), free(un), free(vn), free(p), free(spare), free(div);
    return seconds;
}
