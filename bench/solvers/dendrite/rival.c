// Kobayashi's dendrite in two passes, with glibc's vector maths. Rows have a ghost cell at each
// end.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define VECTOR __attribute__((simd("notinbranch"), const, nothrow))
VECTOR double sin(double);
VECTOR double cos(double);
VECTOR double atan(double);
VECTOR double atan2(double, double);

static const double DX = 0.03, TAU = 0.0003, WIDTH = 0.01, FOLDS = 6, THETA0 = 0.2, ALPHA = 0.9,
                    GAMMA = 10, MELTING = 1, PI = 3.14159265358979323846;

static inline void ghosts(double *row, long w) {
    row[-1] = row[w - 1], row[w] = row[0];
}

static inline double laplacian(const double *a, long north, long south) {
    return (a[north] + a[south] + a[-1] + a[1] - 4 * *a) * (1 / (DX * DX));
}

static void anisotropy(const double *phi, double *eps2, double *ax, double *ay, long h, long w,
                       long pitch, double delta) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        long o = y * pitch, north = (y > 0 ? -1 : h - 1) * pitch,
             south = (y < h - 1 ? 1 : 1 - h) * pitch;
        const double *p = phi + o;
        double angle[w], sine[w];
#pragma omp simd
        for (long x = 0; x < w; x++) {
            double px = (p[x + 1] - p[x - 1]) * (0.5 / DX),
                   py = (p[x + south] - p[x + north]) * (0.5 / DX);
            angle[x] = FOLDS * (atan2(py, px) - THETA0);
            sine[x] = sin(angle[x]);
        }
        // In one loop, gcc would merge sin and cos into a scalar sincos.
#pragma omp simd
        for (long x = 0; x < w; x++) {
            double px = (p[x + 1] - p[x - 1]) * (0.5 / DX),
                   py = (p[x + south] - p[x + north]) * (0.5 / DX);
            double eps = WIDTH * (1 + delta * cos(angle[x])),
                   slope = -WIDTH * FOLDS * delta * sine[x];
            eps2[o + x] = eps * eps, ax[o + x] = eps * slope * px, ay[o + x] = eps * slope * py;
        }
        ghosts(ay + o, w);
    }
}

static void advance(const double *phi, const double *heat, const double *eps2, const double *ax,
                    const double *ay, double *phi2, double *heat2, long h, long w, long pitch,
                    double latent, double dt) {
    double rate = dt / TAU;
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        long o = y * pitch, north = (y > 0 ? -1 : h - 1) * pitch,
             south = (y < h - 1 ? 1 : 1 - h) * pitch;
#pragma omp simd
        for (long i = o; i < o + w; i++) {
            double m = ALPHA / PI * atan(GAMMA * (MELTING - heat[i])), p = phi[i];
            double surface = (ax[i + south] - ax[i + north] - ay[i + 1] + ay[i - 1]) * (0.5 / DX) +
                             eps2[i] * laplacian(phi + i, north, south);
            double change = rate * (surface + p * (1 - p) * (p - 0.5 + m));
            phi2[i] = p + change;
            heat2[i] = heat[i] + dt * laplacian(heat + i, north, south) + latent * change;
        }
        ghosts(phi2 + o, w), ghosts(heat2 + o, w);
    }
}

double rival(const double *start, int h, int w, double delta, double latent, double dt, int steps,
             double *result) {
    long pitch = (w + 9) / 8 * 8, size = h * pitch + 8, bytes = 7 * size * sizeof *start;
    double *block = memset(aligned_alloc(64, bytes), 0, bytes);
    double *phi = block + 8, *heat = phi + size, *phi2 = heat + size, *heat2 = phi2 + size;
    double *eps2 = heat2 + size, *ax = eps2 + size, *ay = ax + size;
    for (long y = 0; y < h; y++)
        ghosts(memcpy(phi + y * pitch, start + y * w, w * sizeof *phi), w);

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        anisotropy(phi, eps2, ax, ay, h, w, pitch, delta);
        advance(phi, heat, eps2, ax, ay, phi2, heat2, h, w, pitch, latent, dt);
        double *a = phi, *b = heat;
        phi = phi2, heat = heat2, phi2 = a, heat2 = b;
    }
    double seconds = omp_get_wtime() - began;

    for (long y = 0; y < h; y++)
        memcpy(result + y * w, phi + y * pitch, w * sizeof *phi);
    free(block);
    return seconds;
}
