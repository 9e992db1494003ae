// Multi-phase-field grain growth. A cell's sixteen order parameters are one vector.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { Q = 16 };

static inline float sum_of_squares(const float *p) {
    float s[Q / 4];
#pragma omp simd
    for (int g = 0; g < Q / 4; g++)
        s[g] = (p[g] * p[g] + p[g + 4] * p[g + 4]) + (p[g + 8] * p[g + 8] + p[g + 12] * p[g + 12]);
    return (s[0] + s[2]) + (s[1] + s[3]);
}

static inline void cell(const float *restrict p, float *restrict out, long north, long south,
                        long west, long east, float kappa, float dt) {
    float squares = sum_of_squares(p);
#pragma omp simd
    for (int g = 0; g < Q; g++) {
        float e = p[g], laplacian = p[g + north] + p[g + south] + p[g + west] + p[g + east] - 4 * e;
        out[g] = e - dt * (e * (2 * squares - e * e - 1) - kappa * laplacian);
    }
}

static void evolve(const float *eta, float *next, long h, long w, float kappa, float dt) {
    long n = w * Q;
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        const float *row = eta + y * n;
        float *out = next + y * n;
        long north = y > 0 ? -n : (h - 1) * n, south = y < h - 1 ? n : (1 - h) * n;
        cell(row, out, north, south, n - Q, Q, kappa, dt);
        for (long i = Q; i < n - Q; i += Q)
            cell(row + i, out + i, north, south, -Q, Q, kappa, dt);
        cell(row + n - Q, out + n - Q, north, south, -Q, Q - n, kappa, dt);
    }
}

double rival(const float *start, int h, int w, int, double kappa, double dt, int steps,
             float *result) {
    size_t bytes = sizeof *start * h * w * Q;
    float *eta = memcpy(aligned_alloc(64, bytes), start, bytes);
    float *next = memcpy(aligned_alloc(64, bytes), start, bytes);

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        evolve(eta, next, h, w, kappa, dt);
        float *old = eta;
        eta = next, next = old;
    }
#pragma omp parallel for
    for (long i = 0; i < (long)h * w; i++)
        result[i] = sum_of_squares(eta + i * Q);
    double seconds = omp_get_wtime() - began;

    free(eta), free(next);
    return seconds;
}
