// Chorin's projection in one parallel region. Each row sets its own wall values, so a pressure
// sweep needs one barrier.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static inline double transport(const double *a, double u, double v, long pitch, double viscous,
                               double central) {
    double advection = u * (a[1] - a[-1]) + v * (a[pitch] - a[-pitch]);
    return viscous * (a[1] + a[-1] + a[pitch] + a[-pitch] - 4 * a[0]) - central * advection;
}

static void relax(const double *p, const double *b, double *next, long n, long pitch) {
#pragma omp for
    for (long y = 1; y < n - 1; y++) {
        long first = y * pitch, last = first + n - 1;
#pragma omp simd
        for (long i = first + 1; i < last; i++)
            next[i] = 0.25 * (p[i + 1] + p[i - 1] + p[i + pitch] + p[i - pitch] - b[i]);
        next[first] = next[first + 1], next[last] = next[last - 1];
        if (y == 1)
            memcpy(next, next + pitch, n * sizeof *next);
    }
}

double rival(int n, double lid, double nu, double dt, int steps, int sweeps, double *result) {
    long pitch = (n + 7) / 8 * 8, size = n * pitch, bytes = (7 * size + 8) * sizeof *result;
    double *block = memset(aligned_alloc(64, bytes), 0, bytes);
    // The first inner cell of each row is aligned.
    double *u = block + 7, *v = u + size, *su = v + size, *sv = su + size, *b = sv + size;
    double dx = 1.0 / (n - 1), viscous = nu / (dx * dx), central = 0.5 / dx;
    double source = 0.5 * dx / dt, push = 0.5 * dt / dx;
    long top = (n - 1) * pitch;

    double began = omp_get_wtime();
    for (long x = 0; x < n; x++)
        su[top + x] = lid;
#pragma omp parallel
    {
        double *p = b + size, *next = p + size;
        for (int t = 0; t < steps; t++) {
#pragma omp for
            for (long y = 1; y < n - 1; y++)
#pragma omp simd
                for (long i = y * pitch + 1; i < y * pitch + n - 1; i++) {
                    su[i] = u[i] + dt * transport(u + i, u[i], v[i], pitch, viscous, central);
                    sv[i] = v[i] + dt * transport(v + i, u[i], v[i], pitch, viscous, central);
                }
#pragma omp for
            for (long y = 1; y < n - 1; y++)
#pragma omp simd
                for (long i = y * pitch + 1; i < y * pitch + n - 1; i++)
                    b[i] = source * (su[i + 1] - su[i - 1] + sv[i + pitch] - sv[i - pitch]);
            for (int sweep = 0; sweep < sweeps; sweep++) {
                relax(p, b, next, n, pitch);
                double *old = p;
                p = next, next = old;
            }
#pragma omp for
            for (long y = 1; y < n - 1; y++) {
#pragma omp simd
                for (long i = y * pitch + 1; i < y * pitch + n - 1; i++) {
                    u[i] = su[i] - push * (p[i + 1] - p[i - 1]);
                    v[i] = sv[i] - push * (p[i + pitch] - p[i - pitch]);
                }
                if (t == 0 && y == n - 2)
                    memcpy(u + top, su + top, n * sizeof *u);
            }
        }
    }
    double seconds = omp_get_wtime() - began;

    for (long y = 0; y < n; y++)
        memcpy(result + y * n, u + y * pitch, n * sizeof *u);
    free(block);
    return seconds;
}
