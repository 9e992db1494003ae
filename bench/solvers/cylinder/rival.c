// D2Q9 in one sweep a step: each cell collides, and pushes to its neighbours. Row ends are peeled.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static const int EX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, EY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const int OPPOSITE[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const float WEIGHT[9] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                                1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

static inline __attribute__((always_inline)) void cell(const float *from, float *to, long size,
                                                       int solid, float omega, long down, long up,
                                                       long left, long right) {
    float f[9];
#pragma GCC unroll 9
    for (int k = 0; k < 9; k++)
        f[k] = from[k * size];
    float rho = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
    float ux = (f[1] - f[3] + f[5] - f[6] - f[7] + f[8]) / rho;
    float uy = (f[2] - f[4] + f[5] + f[6] - f[7] - f[8]) / rho;
    float rest = 1 - 1.5f * (ux * ux + uy * uy);
#pragma GCC unroll 9
    for (int k = 0; k < 9; k++) {
        float eu = EX[k] * ux + EY[k] * uy;
        float relaxed = f[k] + omega * (WEIGHT[k] * rho * (rest + eu * (3 + 4.5f * eu)) - f[k]);
        long dy = EY[k] > 0 ? up : EY[k] < 0 ? down : 0;
        long dx = EX[k] > 0 ? right : EX[k] < 0 ? left : 0;
        to[k * size + dy + dx] = solid ? f[OPPOSITE[k]] : relaxed;
    }
}

static void advance(const float *f, float *next, const int *solid, long h, long w, float omega) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        long size = h * w, first = y * w, last = first + w - 1;
        long down = y > 0 ? -w : size - w, up = y < h - 1 ? w : w - size;
        cell(f + first, next + first, size, solid[first], omega, down, up, w - 1, 1);
#pragma omp simd
        for (long i = first + 1; i < last; i++)
            cell(f + i, next + i, size, solid[i], omega, down, up, -1, 1);
        cell(f + last, next + last, size, solid[last], omega, down, up, -1, 1 - w);
    }
}

double rival(const float *start, int, int h, int w, const unsigned char *mask, int, int,
             double omega, int steps, float *result) {
    size_t bytes = sizeof *start * 9 * h * w;
    float *f = memcpy(malloc(bytes), start, bytes), *next = memcpy(malloc(bytes), start, bytes);
    int *solid = calloc(h * w, sizeof *solid); // as wide as a float, so the vectors match
    for (long i = 0; i < h * w; i++)
        solid[i] = mask[i];

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        advance(f, next, solid, h, w, omega);
        float *old = f;
        f = next, next = old;
    }
    double seconds = omp_get_wtime() - began;

    memcpy(result, f, bytes);
    free(f), free(next), free(solid);
    return seconds;
}
