// Preconditioned conjugate gradients in place, in three sweeps an iteration, with the sums inside
// them. Only the search direction has a halo of zeros.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    long d, h, w, plane, pitch;
    const double *kz, *ky, *kx;
} Rock;

// Sets q to A p, and returns p . q.
static double outflow(Rock k, const double *direction, double *q) {
    long h = k.h, w = k.w, plane = k.plane, pitch = k.pitch;
    double pq = 0;
#pragma omp parallel for reduction(+ : pq)
    for (long z = 0; z < k.d; z++)
        for (long y = 0; y < h; y++) {
            long row = z * h + y;
            const double *kz = k.kz + row * w, *ky = k.ky + (row + z) * w,
                         *kx = k.kx + row * (w + 1);
            const double *p = direction + z * plane + y * pitch;
#pragma omp simd reduction(+ : pq)
            for (long x = 0; x < w; x++) {
                double flow = kz[x] * (p[x] - p[x - plane]) +
                              kz[x + h * w] * (p[x] - p[x + plane]) +
                              ky[x] * (p[x] - p[x - pitch]) + ky[x + w] * (p[x] - p[x + pitch]) +
                              kx[x] * (p[x] - p[x - 1]) + kx[x + 1] * (p[x] - p[x + 1]);
                q[row * w + x] = flow;
                pq += p[x] * flow;
            }
        }
    return pq;
}

static void invert_diagonal(Rock k, double *inverse) {
    long h = k.h, w = k.w;
#pragma omp parallel for
    for (long row = 0; row < k.d * h; row++) {
        const double *kz = k.kz + row * w, *ky = k.ky + (row + row / h) * w,
                     *kx = k.kx + row * (w + 1);
#pragma omp simd
        for (long x = 0; x < w; x++)
            inverse[row * w + x] =
                1 / (kz[x] + kz[x + h * w] + ky[x] + ky[x + w] + kx[x] + kx[x + 1]);
    }
}

// Moves the pressure along the direction, and then turns the direction.
static void turn(Rock k, double *direction, double alpha, double *pressure, double beta,
                 const double *r, const double *inverse) {
#pragma omp parallel for
    for (long z = 0; z < k.d; z++)
        for (long y = 0; y < k.h; y++) {
            double *p = direction + z * k.plane + y * k.pitch;
            long first = (z * k.h + y) * k.w;
#pragma omp simd
            for (long x = 0; x < k.w; x++) {
                pressure[first + x] += alpha * p[x];
                p[x] = r[first + x] * inverse[first + x] + beta * p[x];
            }
        }
}

double rival(const double *wells, int d, int h, int w, const double *kz, int, int, int,
             const double *ky, int, int, int, const double *kx, int, int, int, double tolerance,
             int limit, double *pressure) {
    long pitch = (w + 8) / 8 * 8, plane = (h + 1) * pitch, cells = (long)d * h * w;
    long size = (cells + 7) / 8 * 8, bytes = (3 * size + (d + 2) * plane) * sizeof *wells;
    double *block = memset(aligned_alloc(64, bytes), 0, bytes);
    double *r = block, *q = r + size, *inverse = q + size, *p = inverse + size + plane;
    Rock rock = {d, h, w, plane, pitch, kz, ky, kx};

    double began = omp_get_wtime(), rr = 0, rz = 0;
    invert_diagonal(rock, inverse);
#pragma omp parallel for simd reduction(+ : rr, rz)
    for (long i = 0; i < cells; i++) {
        pressure[i] = 0, r[i] = wells[i];
        rr += r[i] * r[i], rz += r[i] * r[i] * inverse[i];
    }
    turn(rock, p, 0, pressure, 0, r, inverse);
    double goal = tolerance * sqrt(rr);
    for (int iteration = 0; iteration < limit && sqrt(rr) >= goal; iteration++) {
        double alpha = rz / outflow(rock, p, q), before = rz;
        rr = rz = 0;
#pragma omp parallel for simd reduction(+ : rr, rz)
        for (long i = 0; i < cells; i++) {
            r[i] -= alpha * q[i];
            rr += r[i] * r[i], rz += r[i] * r[i] * inverse[i];
        }
        turn(rock, p, alpha, pressure, rz / before, r, inverse);
    }
    double seconds = omp_get_wtime() - began;

    free(block);
    return seconds;
}
