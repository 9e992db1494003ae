// Lax-Wendroff on a plane for each component, with ghost cells. A thread keeps a row of fluxes
// along x and two along y, so each face is worked out once and no flux goes to memory.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define G 9.81
// Momentum is split into the part through a face and the part along it.
typedef struct {
    double depth, normal, tangent;
} State;

static inline State flux(State s) {
    double speed = s.normal / s.depth;
    return (State){s.normal, s.normal * speed + 0.5 * G * s.depth * s.depth, s.tangent * speed};
}

// Fluxes between cells i - step and i. `normal` and `tangent` are the momenta's planes, 1 or 2.
static inline void faces(const double *q, long size, long step, int normal, int tangent, long count,
                         double ratio, double *out, long pitch) {
    const double *d = q, *n = q + normal * size, *t = q + tangent * size;
#pragma omp simd
    for (long i = 0; i < count; i++) {
        State in = flux((State){d[i - step], n[i - step], t[i - step]});
        State off = flux((State){d[i], n[i], t[i]});
        State f = flux((State){0.5 * (d[i - step] + d[i] - ratio * (off.depth - in.depth)),
                               0.5 * (n[i - step] + n[i] - ratio * (off.normal - in.normal)),
                               0.5 * (t[i - step] + t[i] - ratio * (off.tangent - in.tangent))});
        out[i] = f.depth, out[normal * pitch + i] = f.normal, out[tangent * pitch + i] = f.tangent;
    }
}

static void reflect(double *q, long y, long h, long w, long pitch, long size) {
    for (int c = 0; c < 3; c++) {
        double *row = q + c * size + y * pitch, side = c == 1 ? -1 : 1, end = c == 2 ? -1 : 1;
        row[-1] = side * row[0], row[w] = side * row[w - 1];
        if (y == 0 || y == h - 1)
            for (long x = 0; x < w; x++)
                row[x + (y == 0 ? -pitch : pitch)] = end * row[x];
    }
}

static void advance(const double *q, double *next, long h, long w, long pitch, long size,
                    double ratio) {
#pragma omp parallel
    {
        long thread = omp_get_thread_num(), threads = omp_get_num_threads();
        long first = h * thread / threads, end = h * (thread + 1) / threads;
        _Alignas(64) double rows[9 * pitch];
        double *f = rows, *below = f + 3 * pitch, *above = below + 3 * pitch;
        faces(q + first * pitch, size, pitch, 2, 1, w, ratio, below, pitch);
        for (long y = first; y < end; y++) {
            faces(q + y * pitch, size, 1, 1, 2, w + 1, ratio, f, pitch);
            faces(q + (y + 1) * pitch, size, pitch, 2, 1, w, ratio, above, pitch);
            for (int c = 0; c < 3; c++) {
                long shift = c * size + (y - c) * pitch;
#pragma omp simd
                for (long i = c * pitch; i < c * pitch + w; i++)
                    next[shift + i] =
                        q[shift + i] - ratio * (f[i + 1] - f[i] + above[i] - below[i]);
            }
            reflect(next, y, h, w, pitch, size);
            double *old = below;
            below = above, above = old;
        }
    }
}

double rival(const double *start, int h, int w, int, double ratio, int steps, double *result) {
    long pitch = (w + 9) / 8 * 8, size = (h + 2) * pitch, bytes = 6 * size * sizeof *start;
    double *block = memset(aligned_alloc(64, bytes), 0, bytes);
    double *q = block + pitch, *next = q + 3 * size;
    for (long y = 0; y < h; y++) {
        for (long i = 0; i < 3 * w; i++)
            q[i % 3 * size + y * pitch + i / 3] = start[3 * y * w + i];
        reflect(q, y, h, w, pitch, size);
    }

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
        advance(q, next, h, w, pitch, size, ratio);
        double *old = q;
        q = next, next = old;
    }
    double seconds = omp_get_wtime() - began;

    for (long y = 0; y < h; y++)
        for (long i = 0; i < 3 * w; i++)
            result[3 * y * w + i] = q[i % 3 * size + y * pitch + i / 3];
    free(block);
    return seconds;
}
