// Primal-dual denoising in place, in two sweeps a round, with a plane for each component of p.
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static inline void project(float *px, float *py, float gx, float gy, float sigma) {
    float x = *px + sigma * gx, y = *py + sigma * gy, length = sqrtf(x * x + y * y);
    float shrink = 1 / (length > 1 ? length : 1);
    *px = x * shrink, *py = y * shrink;
}

static void ascend(float *px, float *py, const float *ahead, long h, long w, float sigma) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        long last = y * w + w - 1, down = y < h - 1 ? w : 0;
#pragma omp simd
        for (long i = y * w; i < last; i++)
            project(px + i, py + i, ahead[i + 1] - ahead[i], ahead[i + down] - ahead[i], sigma);
        project(px + last, py + last, 0, ahead[last + down] - ahead[last], sigma);
    }
}

// px stays zero in the last column, and a row of zeros lies before each plane: no edge is special.
static void descend(float *u, float *ahead, const float *px, const float *py, const float *noisy,
                    long h, long w, float tau, float fidelity, float theta) {
    float scale = 1 / (1 + tau * fidelity);
#pragma omp parallel for
    for (long y = 0; y < h; y++)
#pragma omp simd
        for (long i = y * w; i < y * w + w; i++) {
            float divergence = px[i] - px[i - 1] + py[i] - py[i - w];
            float next = (u[i] + tau * (divergence + fidelity * noisy[i])) * scale;
            ahead[i] = next + theta * (next - u[i]);
            u[i] = next;
        }
}

double rival(const unsigned char *picture, int h, int w, double fidelity, int rounds, float *u) {
    long size = ((h + 1L) * w + 15) / 16 * 16, bytes = 4 * size * sizeof *u;
    float *block = memset(aligned_alloc(64, bytes), 0, bytes);
    float *px = block + w, *py = px + size, *ahead = py + size, *noisy = ahead + size;

    double began = omp_get_wtime();
#pragma omp parallel for simd
    for (long i = 0; i < (long)h * w; i++)
        u[i] = ahead[i] = noisy[i] = picture[i] / 255.f;
    float tau = 0.25f, sigma = 0.5f;
    for (int k = 0; k < rounds; k++) {
        float theta = 1 / sqrtf(1 + 0.7f * (float)fidelity * tau);
        ascend(px, py, ahead, h, w, sigma);
        descend(u, ahead, px, py, noisy, h, w, tau, fidelity, theta);
        tau *= theta, sigma /= theta;
    }
    double seconds = omp_get_wtime() - began;

    free(block);
    return seconds;
}
