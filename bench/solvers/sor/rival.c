// Red-black SOR in place. Each colour is packed in a plane of its own, so a half sweep has unit
// stride and touches only the cells that it needs. The width is even.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    long h, half;
    double *v[2];
    float *loose[2]; // 0 where the voltage is fixed, and 1 elsewhere
} Grid;

// In a row whose first cell has the other colour, `side` is 1. Otherwise it is -1.
static inline double imbalance(const double *other, double here, long half, long side) {
    return 0.25 * (other[-half] + other[half] + other[0] + other[side]) - here;
}

static void relax(Grid g, double omega, int colour) {
    double *restrict v = g.v[colour];
    const double *other = g.v[1 - colour];
    const float *loose = g.loose[colour];
#pragma omp parallel for
    for (long y = 1; y < g.h - 1; y++) {
        long side = (y + colour) % 2 ? 1 : -1;
#pragma omp simd
        for (long i = y * g.half; i < (y + 1) * g.half; i++)
            v[i] += omega * loose[i] * imbalance(other + i, v[i], g.half, side);
    }
}

static double residual(Grid g) {
    double largest = 0;
#pragma omp parallel for reduction(max : largest)
    for (long y = 1; y < g.h - 1; y++)
        for (int colour = 0; colour < 2; colour++) {
            const double *v = g.v[colour], *other = g.v[1 - colour];
            const float *loose = g.loose[colour];
            long side = (y + colour) % 2 ? 1 : -1;
#pragma omp simd reduction(max : largest)
            for (long i = y * g.half; i < (y + 1) * g.half; i++) {
                double error = loose[i] * fabs(imbalance(other + i, v[i], g.half, side));
                largest = error > largest ? error : largest;
            }
        }
    return largest;
}

double rival(const double *start, int h, int w, const char *fixed, int, int, double omega,
             double tolerance, int limit, double *result) {
    long cells = (long)h * w;
    double *v = malloc(cells * sizeof *v);
    float *loose = malloc(cells * sizeof *loose);
    Grid g = {h, w / 2, {v, v + cells / 2}, {loose, loose + cells / 2}};
    for (long i = 0; i < cells; i++)
        g.v[(i / w + i) % 2][i / 2] = start[i], g.loose[(i / w + i) % 2][i / 2] = !fixed[i];

    double began = omp_get_wtime();
    for (int sweeps = 1; sweeps <= limit; sweeps++) {
        relax(g, omega, 0);
        relax(g, omega, 1);
        if (sweeps % 10 == 0 && residual(g) < tolerance)
            break;
    }
    double seconds = omp_get_wtime() - began;

    for (long i = 0; i < cells; i++)
        result[i] = g.v[(i / w + i) % 2][i / 2];
    free(v), free(loose);
    return seconds;
}
