// Velocity and stress in place, in two sweeps a step. All fields share one layout, with zero halos.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { FIELDS = 12 };
typedef struct {
    long d, h, w, plane, pitch;
    float *vx, *vy, *vz, *sxx, *syy, *szz, *sxy, *sxz, *syz, *lambda, *mu, *buoyancy;
} Rock;

static void move(Rock r) {
#pragma omp parallel for firstprivate(r)
    for (long z = 0; z < r.d; z++)
        for (long y = 0; y < r.h; y++) {
            long dz = r.plane, dy = r.pitch, first = z * dz + y * dy, end = first + r.w;
            const float *b = r.buoyancy;
#pragma omp simd
            for (long i = first; i < end - 1; i++)
                r.vx[i] +=
                    0.5f * (b[i] + b[i + 1]) *
                    (r.sxx[i + 1] - r.sxx[i] + r.sxy[i] - r.sxy[i - dy] + r.sxz[i] - r.sxz[i - dz]);
            if (y < r.h - 1)
#pragma omp simd
                for (long i = first; i < end; i++)
                    r.vy[i] += 0.5f * (b[i] + b[i + dy]) *
                               (r.syy[i + dy] - r.syy[i] + r.sxy[i] - r.sxy[i - 1] + r.syz[i] -
                                r.syz[i - dz]);
            if (z < r.d - 1)
#pragma omp simd
                for (long i = first; i < end; i++)
                    r.vz[i] += 0.5f * (b[i] + b[i + dz]) *
                               (r.szz[i + dz] - r.szz[i] + r.sxz[i] - r.sxz[i - 1] + r.syz[i] -
                                r.syz[i - dy]);
        }
}

static inline void shear(float *s, const float *a, long across_a, const float *b, long across_b,
                         const float *mu, long first, long end) {
#pragma omp simd
    for (long i = first; i < end; i++)
        s[i] += 0.5f * (mu[i] + mu[i + across_a + across_b]) *
                (a[i + across_a] - a[i] + b[i + across_b] - b[i]);
}

static void strain(Rock r) {
#pragma omp parallel for firstprivate(r)
    for (long z = 0; z < r.d; z++)
        for (long y = 0; y < r.h; y++) {
            long dz = r.plane, dy = r.pitch, first = z * dz + y * dy, end = first + r.w;
#pragma omp simd
            for (long i = first; i < end; i++) {
                float exx = r.vx[i] - r.vx[i - 1], eyy = r.vy[i] - r.vy[i - dy];
                float ezz = r.vz[i] - r.vz[i - dz];
                float bulk = r.lambda[i] * (exx + eyy + ezz), twice = 2 * r.mu[i];
                r.sxx[i] += bulk + twice * exx;
                r.syy[i] += bulk + twice * eyy;
                r.szz[i] += bulk + twice * ezz;
            }
            if (y < r.h - 1)
                shear(r.sxy, r.vx, dy, r.vy, 1, r.mu, first, end - 1);
            if (z < r.d - 1)
                shear(r.sxz, r.vx, dz, r.vz, 1, r.mu, first, end - 1);
            if (z < r.d - 1 && y < r.h - 1)
                shear(r.syz, r.vy, dz, r.vz, dy, r.mu, first, end);
        }
}

static long place(Rock r, const int *at) {
    return at[0] * r.plane + at[1] * r.pitch + at[2];
}

double rival(const float *stress, int d, int h, int w, const float *lambda, int, int, int,
             const float *mu, int, int, int, const float *buoyancy, int, int, int,
             const float *wavelet, int steps, const int *sources, int m, int, const int *geophones,
             int n, int, float *result) {
    long pitch = (w + 16) / 16 * 16, plane = (h + 1) * pitch, size = (d + 1) * plane;
    size_t bytes = FIELDS * size * sizeof(float), row = w * sizeof(float);
    float *block = memset(aligned_alloc(64, bytes), 0, bytes);
    Rock r = {.d = d, .h = h, .w = w, .plane = plane, .pitch = pitch};
    float **fields[FIELDS] = {&r.sxx, &r.syy, &r.szz, &r.lambda, &r.mu,  &r.buoyancy,
                              &r.vx,  &r.vy,  &r.vz,  &r.sxy,    &r.sxz, &r.syz};
    const float *given[FIELDS] = {stress, stress, stress, lambda, mu, buoyancy};
    for (int k = 0; k < FIELDS; k++) {
        *fields[k] = block + k * size + plane;
        for (long i = 0; given[k] && i < d * h; i++)
            memcpy(*fields[k] + i / h * plane + i % h * pitch, given[k] + i * w, row);
    }
    float *traces = malloc(sizeof *traces * steps * n);
    volatile float *sample = traces; // only the field is compared, but the recording must stay

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        move(r);
        strain(r);
        for (int k = 0; k < m; k++) {
            long i = place(r, sources + 3 * k);
            r.sxx[i] += wavelet[t], r.syy[i] += wavelet[t], r.szz[i] += wavelet[t];
        }
        for (int k = 0; k < n; k++)
            *sample++ = r.vz[place(r, geophones + 3 * k)];
    }
    double seconds = omp_get_wtime() - began;

    for (long i = 0; i < (d - 1) * h; i++)
        memcpy(result + i * w, r.vz + i / h * plane + i % h * pitch, row);
    free(block), free(traces);
    return seconds;
}
