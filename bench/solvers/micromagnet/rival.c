// LLG by RK4, one pass a stage. Inside, each row is stored as three runs, one for each component;
// the conversions to and from that layout are timed.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef struct {
    long d, h, w;
    float hx, hy, hz, exchange, anisotropy, damping, scale, dt;
} Film;

INLINE float laplacian(const float *p, long down, long up, long north, long south, long west,
                       long east) {
    return p[down] + p[up] + p[north] + p[south] + p[west] + p[east] - 6 * *p;
}

INLINE void cell(int stage, Film f, const float *in, const float *m, float *total, float *out,
                 long i, long down, long up, long north, long south, long west, long east) {
    long j = i + f.w, k = j + f.w;
    float x = in[i], y = in[j], z = in[k], along = f.anisotropy * (0.6f * x + 0.8f * y);
    float hx =
        f.hx + f.exchange * laplacian(in + i, down, up, north, south, west, east) + along * 0.6f;
    float hy =
        f.hy + f.exchange * laplacian(in + j, down, up, north, south, west, east) + along * 0.8f;
    float hz = f.hz + f.exchange * laplacian(in + k, down, up, north, south, west, east) - z;
    float px = y * hz - z * hy, py = z * hx - x * hz, pz = x * hy - y * hx;
    float kx = f.scale * (px + f.damping * (y * pz - z * py));
    float ky = f.scale * (py + f.damping * (z * px - x * pz));
    float kz = f.scale * (pz + f.damping * (x * py - y * px));
    if (stage == 3) {
        float vx = m[i] + f.dt / 6 * (total[i] + kx), vy = m[j] + f.dt / 6 * (total[j] + ky);
        float vz = m[k] + f.dt / 6 * (total[k] + kz),
              scale = 1 / sqrtf(vx * vx + vy * vy + vz * vz);
        out[i] = scale * vx, out[j] = scale * vy, out[k] = scale * vz;
        return;
    }
    if (stage == 0)
        total[i] = kx, total[j] = ky, total[k] = kz;
    else
        total[i] += 2 * kx, total[j] += 2 * ky, total[k] += 2 * kz;
    float dt = stage == 2 ? f.dt : f.dt / 2;
    out[i] = m[i] + dt * kx, out[j] = m[j] + dt * ky, out[k] = m[k] + dt * kz;
}

INLINE void sweep(int stage, Film f, const float *in, const float *m, float *total, float *out) {
    long row = 3 * f.w, plane = row * f.h;
#pragma omp for
    for (long r = 0; r < f.d * f.h; r++) {
        long z = r / f.h, y = r % f.h, o = r * row;
        long down = z > 0 ? -plane : 0, up = z < f.d - 1 ? plane : 0;
        long north = y > 0 ? -row : 0, south = y < f.h - 1 ? row : 0;
        cell(stage, f, in, m, total, out, o, down, up, north, south, 0, 1);
#pragma omp simd
        for (long i = o + 1; i < o + f.w - 1; i++)
            cell(stage, f, in, m, total, out, i, down, up, north, south, -1, 1);
        cell(stage, f, in, m, total, out, o + f.w - 1, down, up, north, south, -1, 0);
    }
}

double rival(const float *start, int d, int h, int w, int, const float *applied, int,
             double exchange, double anisotropy, double damping, double dt, int steps,
             float *result) {
    Film f = {d,          h,        w,          applied[0], applied[1],
              applied[2], exchange, anisotropy, damping,    -1 / (1 + damping * damping),
              dt};
    long size = (3L * d * h * w + 15) / 16 * 16 + 272, bytes = 4 * size * sizeof *start;
    float *m = memset(aligned_alloc(64, bytes), 0, bytes), *a = m + size, *b = a + size,
          *total = b + size;

    double began = omp_get_wtime();
#pragma omp parallel firstprivate(f)
    {
#pragma omp for
        for (long r = 0; r < f.d * f.h; r++)
#pragma omp simd
            for (long x = 0; x < f.w; x++)
                for (int c = 0; c < 3; c++)
                    m[(3 * r + c) * f.w + x] = start[3 * (r * f.w + x) + c];
        for (int t = 0; t < steps; t++) {
            sweep(0, f, m, m, total, a);
            sweep(1, f, a, m, total, b);
            sweep(2, f, b, m, total, a);
            sweep(3, f, a, m, total, m);
        }
#pragma omp for
        for (long r = 0; r < f.d * f.h; r++)
#pragma omp simd
            for (long x = 0; x < f.w; x++)
                for (int c = 0; c < 3; c++)
                    result[3 * (r * f.w + x) + c] = m[(3 * r + c) * f.w + x];
    }
    double seconds = omp_get_wtime() - began;

    free(m);
    return seconds;
}
