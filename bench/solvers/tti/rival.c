// TTI waves on fields padded with zeros: one pass for the rotated gradients, and one that
// overwrites the older time level.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { R = 4, PAD = 16 };

static inline float slope(const float *a, long s) {
    return 4.f / 5 * (a[s] - a[-s]) - 1.f / 5 * (a[2 * s] - a[-2 * s]) +
           4.f / 105 * (a[3 * s] - a[-3 * s]) - 1.f / 280 * (a[4 * s] - a[-4 * s]);
}

static inline float hat(float at, int side) {
    return side ? at - (int)at : 1 - (at - (int)at);
}

double rival(const float *v2, int h, int w, const float *theta, int, int, const float *epsilon, int,
             int, const float *delta, int, int, const float *sponge_z, int, const float *sponge_x,
             int, const float *sources, int n, int, const float *wavelets, int steps, int,
             const float *receivers, int m, int, float *traces) {
    long pitch = (w + R + 15) / 16 * 16, size = (h + 2 * R) * pitch + PAD;
    float *store =
        memset(aligned_alloc(64, 12 * size * sizeof *store), 0, 12 * size * sizeof *store);
    float *p = store + R * pitch + PAD, *q = p + size, *po = q + size, *qo = po + size;
    float *px = qo + size, *pz = px + size, *qx = pz + size, *qz = qx + size;
    float *c = qz + size, *s = c + size, *e = s + size, *d = e + size;

    double began = omp_get_wtime();
#pragma omp parallel for
    for (long z = 0; z < h; z++)
        for (long x = 0; x < w; x++) {
            long i = z * pitch + x, k = z * w + x;
            c[i] = cosf(theta[k]), s[i] = sinf(theta[k]);
            e[i] = 1 + 2 * epsilon[k], d[i] = sqrtf(1 + 2 * delta[k]);
        }
    for (long t = 0; t < steps; t++) {
#pragma omp parallel for
        for (long z = 0; z < h; z++)
#pragma omp simd
            for (long i = z * pitch; i < z * pitch + w; i++) {
                float cosine = c[i], sine = s[i];
                float along = cosine * slope(p + i, 1) - sine * slope(p + i, pitch);
                float across = sine * slope(q + i, 1) + cosine * slope(q + i, pitch);
                px[i] = cosine * along, pz[i] = -sine * along;
                qx[i] = sine * across, qz[i] = cosine * across;
            }
#pragma omp parallel for
        for (long z = 0; z < h; z++) {
            float row_keep = sponge_z[z];
#pragma omp simd
            for (long x = 0; x < w; x++) {
                long i = z * pitch + x;
                float along = slope(px + i, 1) + slope(pz + i, pitch);
                float across = slope(qx + i, 1) + slope(qz + i, pitch);
                float keep = row_keep * sponge_x[x], v = v2[z * w + x], coupling = d[i];
                po[i] = keep * (2 * p[i] - keep * po[i] + v * (e[i] * along + coupling * across));
                qo[i] = keep * (2 * q[i] - keep * qo[i] + v * (coupling * along + across));
            }
        }
        float *old = p;
        p = po, po = old, old = q, q = qo, qo = old;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < 2; j++)
                for (int k = 0; k < 2; k++) {
                    float z = sources[2 * i], x = sources[2 * i + 1];
                    float kick = wavelets[t * n + i] * hat(z, j) * hat(x, k);
                    long at = ((int)z + j) * pitch + (int)x + k;
                    p[at] += kick, q[at] += kick;
                }
#pragma omp parallel for
        for (int i = 0; i < m; i++) {
            float z = receivers[2 * i], x = receivers[2 * i + 1], total = 0;
            for (int j = 0; j < 2; j++)
                for (int k = 0; k < 2; k++) {
                    long at = ((int)z + j) * pitch + (int)x + k;
                    total += hat(z, j) * hat(x, k) * (p[at] + q[at]);
                }
            traces[t * m + i] = total;
        }
    }
    double seconds = omp_get_wtime() - began;

    free(store);
    return seconds;
}
