// FDTD in place, in two sweeps a step. The electric field on the near walls stays zero, and rows
// follow each other without a gap, so the near walls serve as the far ones too.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    long d, h, w;
    float *ex, *ey, *ez, *hx, *hy, *hz;
} Box;

static void update_h(Box b, float courant) {
#pragma omp parallel for firstprivate(b)
    for (long z = 0; z < b.d; z++)
        for (long y = 0; y < b.h; y++) {
            long first = (z * b.h + y) * b.w, dy = y < b.h - 1 ? b.w : -y * b.w, dz = b.h * b.w;
#pragma omp simd
            for (long i = first; i < first + b.w; i++) {
                float ex = b.ex[i], ey = b.ey[i], ez = b.ez[i];
                b.hx[i] -= courant * ((b.ez[i + dy] - ez) - (b.ey[i + dz] - ey));
                b.hy[i] -= courant * ((b.ex[i + dz] - ex) - (b.ez[i + 1] - ez));
                b.hz[i] -= courant * ((b.ey[i + 1] - ey) - (b.ex[i + dy] - ex));
            }
        }
}

// One component of a row, whose curl is p's difference along dp less q's along dq.
static inline void drive(float *e, const float *p, long dp, const float *q, long dq,
                         const float *keep, const float *gain, long first, long end) {
#pragma omp simd
    for (long i = first; i < end; i++)
        e[i] = keep[i] * e[i] + gain[i] * ((p[i] - p[i - dp]) - (q[i] - q[i - dq]));
}

static void update_e(Box b, const float *keep, const float *gain) {
#pragma omp parallel for firstprivate(b)
    for (long z = 0; z < b.d; z++)
        for (long y = 0; y < b.h; y++) {
            long first = (z * b.h + y) * b.w, end = first + b.w, dy = b.w, dz = b.h * b.w;
            if (y > 0 && z > 0)
                drive(b.ex, b.hz, dy, b.hy, dz, keep, gain, first, end);
            if (z > 0)
                drive(b.ey, b.hx, dz, b.hz, 1, keep, gain, first + 1, end);
            if (y > 0)
                drive(b.ez, b.hy, 1, b.hx, dy, keep, gain, first + 1, end);
        }
}

double rival(const float *start, int, int d, int h, int w, const float *keep, int, int, int,
             const float *gain, int, int, int, double courant, double frequency, int steps,
             float *result) {
    long cells = (long)d * h * w, size = (cells + (long)h * w + 15) / 16 * 16;
    float *e = memset(aligned_alloc(64, 6 * size * sizeof *e), 0, 6 * size * sizeof *e);
    Box box = {d, h, w, e, e + size, e + 2 * size, e + 3 * size, e + 4 * size, e + 5 * size};
    for (int c = 0; c < 3; c++)
        memcpy(box.hx + c * size, start + c * cells, cells * sizeof *start);
    float *line = box.ez + (d / 2 * (long)h + h / 2) * w, *probe = malloc(steps * sizeof *probe);
    volatile float *sample = probe; // only the field is compared, but the recording must stay

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        update_h(box, courant);
        update_e(box, keep, gain);
        line[w / 4] += sinf((float)frequency * t);
        *sample++ = line[3 * w / 4];
    }
    double seconds = omp_get_wtime() - began;

    for (int c = 0; c < 3; c++)
        memcpy(result + c * cells, e + c * size, cells * sizeof *result);
    free(e), free(probe);
    return seconds;
}
