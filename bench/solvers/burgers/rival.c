// WENO5 in one sweep a stage, on blocks whose fluxes stay in the first-level cache. The line has
// ghost cells at each end, and the last stage finds the next step's fastest wave.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 511, GHOSTS = 3 };

static inline double square(double v) {
    return v * v;
}

static inline double weno(double a, double b, double c, double d, double e) {
    double rough0 = 13.0 / 12 * square(a - 2 * b + c) + 0.25 * square(a - 4 * b + 3 * c);
    double rough1 = 13.0 / 12 * square(b - 2 * c + d) + 0.25 * square(b - d);
    double rough2 = 13.0 / 12 * square(c - 2 * d + e) + 0.25 * square(3 * c - 4 * d + e);
    double w0 = 0.1 / square(1e-6 + rough0), w1 = 0.6 / square(1e-6 + rough1);
    double w2 = 0.3 / square(1e-6 + rough2);
    return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) /
           (6 * (w0 + w1 + w2));
}

// Sets out to keep * start + (1 - keep) * (an Euler step from u), and returns its largest size.
static double stage(const double *start, double keep, double *u, long n, double speed, double dt,
                    double *out) {
    memcpy(u - GHOSTS, u + n - GHOSTS, GHOSTS * sizeof *u);
    memcpy(u + n, u, GHOSTS * sizeof *u);
    double fastest = 0;
#pragma omp parallel for reduction(max : fastest)
    for (long first = 0; first < n; first += BLOCK) {
        long count = n - first < BLOCK ? n - first : BLOCK;
        _Alignas(64) double right[BLOCK + 2 * GHOSTS], left[BLOCK + 2 * GHOSTS], flux[BLOCK + 1];
#pragma omp simd
        for (long i = 0; i < count + 2 * GHOSTS; i++) {
            double v = u[first + i - GHOSTS];
            right[i] = 0.5 * (0.5 * v * v + speed * v), left[i] = 0.5 * (0.5 * v * v - speed * v);
        }
#pragma omp simd
        for (long i = 0; i <= count; i++)
            flux[i] = weno(right[i], right[i + 1], right[i + 2], right[i + 3], right[i + 4]) +
                      weno(left[i + 5], left[i + 4], left[i + 3], left[i + 2], left[i + 1]);
#pragma omp simd reduction(max : fastest)
        for (long i = 0; i < count; i++) {
            double stepped = u[first + i] + dt * (flux[i] - flux[i + 1]);
            double next = out[first + i] = keep * start[first + i] + (1 - keep) * stepped;
            fastest = fabs(next) > fastest ? fabs(next) : fastest;
        }
    }
    return fastest;
}

double rival(const double *start, int n, double cfl, double duration, double *result) {
    long size = (n + 2 * GHOSTS + 7) / 8 * 8, bytes = (3 * size + 8) * sizeof *start;
    double *block = memset(aligned_alloc(64, bytes), 0, bytes);
    double *u = memcpy(block + 8, start, n * sizeof *u), *u1 = u + size, *u2 = u1 + size;

    double began = omp_get_wtime(), speed = 0;
    for (long i = 0; i < n; i++)
        speed = fabs(u[i]) > speed ? fabs(u[i]) : speed;
    while (duration > 0) {
        double dt = fmin(cfl / speed, duration);
        stage(u, 0, u, n, speed, dt, u1);
        stage(u, 0.75, u1, n, speed, dt, u2);
        speed = stage(u, 1.0 / 3, u2, n, speed, dt, u);
        duration -= dt;
    }
    double seconds = omp_get_wtime() - began;

    memcpy(result, u, n * sizeof *u);
    free(block);
    return seconds;
}
