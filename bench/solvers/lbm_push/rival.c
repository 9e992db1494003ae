// D3Q15 with push streaming, stored as [q][z][y][x]. A row has a ghost cell at each end, which
// catches what leaves it and is then folded back.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { Q = 15, PAD = 16 };
static const int C[Q][3] = {{0, 0, 0},   {0, 0, 1},  {0, 0, -1},  {0, 1, 0},    {0, -1, 0},
                            {1, 0, 0},   {-1, 0, 0}, {1, 1, 1},   {-1, -1, -1}, {1, 1, -1},
                            {-1, -1, 1}, {1, -1, 1}, {-1, 1, -1}, {-1, 1, 1},   {1, -1, -1}};
#define UNROLL _Pragma("GCC unroll 15")

// Adds c v for c of -1, 0 or 1, with no multiplication by zero.
static inline float plus(float total, int c, float v) {
    return c > 0 ? total + v : c < 0 ? total - v : total;
}

static void update_row(const float *restrict f, const int *restrict solid, float *restrict next,
                       const long *target, long plane, long w, float even, float odd, float force) {
#pragma GCC ivdep
    for (long x = 0; x < w; x++) {
        float g[Q], rho = 0, uz = 0, uy = 0, ux = 0;
        UNROLL for (int q = 0; q < Q; q++) {
            rho += g[q] = f[q * plane + x];
            uz = plus(uz, C[q][0], g[q]), uy = plus(uy, C[q][1], g[q]),
            ux = plus(ux, C[q][2], g[q]);
        }
        float inverse = 1 / rho;
        uz *= inverse, uy *= inverse, ux *= inverse;
        float base = 1 - 1.5f * (uz * uz + uy * uy + ux * ux);
        int wall = solid[x];
        next[target[0] + x] = wall ? g[0] : g[0] - even * (g[0] - 2.f / 9 * rho * base);
        UNROLL for (int q = 1; q < Q; q += 2) {
            float weight = q < 7 ? 1.f / 9 : 1.f / 72;
            float cu = plus(plus(plus(-0.f, C[q][0], uz), C[q][1], uy), C[q][2], ux);
            float symmetric =
                even * (.5f * (g[q] + g[q + 1]) - weight * rho * (base + 4.5f * cu * cu));
            float skew = odd * (.5f * (g[q] - g[q + 1]) - 3 * weight * rho * cu);
            skew = plus(skew, -C[q][2], 3 * weight * force);
            next[target[q] + x] = wall ? g[q + 1] : g[q] - symmetric - skew;
            next[target[q + 1] + x] = wall ? g[q] : g[q + 1] - symmetric + skew;
        }
    }
    UNROLL for (int q = 0; q < Q; q++) {
        float *row = next + target[q] - C[q][2];
        if (C[q][2] > 0)
            row[0] = row[w];
        if (C[q][2] < 0)
            row[w - 1] = row[-1];
    }
}

double rival(const float *start, int, int d, int h, int w, const unsigned char *solid, int, int,
             int, double even, double odd, double force, int steps, float *result) {
    long rows = (long)d * h, pitch = (w + 2 + 15) / 16 * 16, plane = rows * pitch + PAD;
    size_t bytes = (Q * plane + PAD) * sizeof *start;
    float *f = memset(aligned_alloc(64, bytes), 0, bytes);
    float *next = memset(aligned_alloc(64, bytes), 0, bytes);
    int *wall = malloc(rows * w * sizeof *wall);
    for (long i = 0; i < rows * w; i++)
        wall[i] = solid[i];
    for (long q = 0; q < Q; q++)
        for (long row = 0; row < rows; row++)
            memcpy(f + PAD + q * plane + row * pitch, start + (q * rows + row) * w, w * sizeof *f);

    double began = omp_get_wtime();
    for (int t = 0; t < steps; t++) {
#pragma omp parallel for collapse(2)
        for (int z = 0; z < d; z++)
            for (int y = 0; y < h; y++) {
                long target[Q], row = (long)z * h + y;
                UNROLL for (int q = 0; q < Q; q++) {
                    long to = (long)((z + C[q][0] + d) % d) * h + (y + C[q][1] + h) % h;
                    target[q] = PAD + q * plane + to * pitch + C[q][2];
                }
                update_row(f + PAD + row * pitch, wall + row * w, next, target, plane, w, even, odd,
                           force);
            }
        float *old = f;
        f = next, next = old;
    }
    double seconds = omp_get_wtime() - began;

    for (long q = 0; q < Q; q++)
        for (long row = 0; row < rows; row++)
            memcpy(result + (q * rows + row) * w, f + PAD + q * plane + row * pitch, w * sizeof *f);
    free(f), free(next), free(wall);
    return seconds;
}
