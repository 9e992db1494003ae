// Each thread takes whole frames, and works in 16 bits. Rows that Sobel's operator reads have a
// ghost pixel at each end, and its own results are kept for one row only. The sizes are even.
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { PAD = 64 };

static inline long clamp(long i, long n) {
    return i < 0 ? 0 : i < n ? i : n - 1;
}

static inline void extend(uint8_t *row, long w) {
    row[-2] = row[-1] = row[0], row[w + 1] = row[w] = row[w - 1];
}

static inline void binomial(const uint8_t *a, const uint8_t *b, const uint8_t *c, const uint8_t *d,
                            const uint8_t *e, long w, uint8_t *restrict out) {
    for (long x = 0; x < w; x++)
        out[x] = (uint16_t)(a[x] + e[x] + 4 * (b[x] + d[x]) + 6 * c[x] + 8) >> 4;
}

static void blur(const uint8_t *frame, long h, long w, long pitch, uint8_t *smooth) {
    _Alignas(64) uint8_t padded[PAD + pitch], ring[8][pitch];
    uint8_t *row = padded + PAD;
    for (long y = -2; y < h + 2; y++) {
        extend(memcpy(row, frame + clamp(y, h) * w, w), w);
        binomial(row - 2, row - 1, row, row + 1, row + 2, w, ring[y & 7]);
        if (y < 2)
            continue;
        uint8_t *out = smooth + (y - 2) * pitch;
        binomial(ring[(y - 4) & 7], ring[(y - 3) & 7], ring[(y - 2) & 7], ring[(y - 1) & 7],
                 ring[y & 7], w, out);
        extend(out, w);
    }
}

static void shrink(const uint8_t *upper, const uint8_t *lower, long w, uint8_t *restrict out) {
    for (long x = 0; x < w; x++)
        out[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2;
    extend(out, w);
}

static void sobel(const uint8_t *picture, long y, long h, long w, long pitch,
                  uint8_t *restrict out) {
    const uint8_t *a = picture + clamp(y - 1, h) * pitch, *b = picture + y * pitch,
                  *c = picture + clamp(y + 1, h) * pitch;
    for (long x = 0; x < w; x++) {
        int16_t falling = c[x + 1] - a[x - 1], rising = a[x + 1] - c[x - 1];
        int16_t gx = falling + rising + 2 * (b[x + 1] - b[x - 1]);
        int16_t gy = falling - rising + 2 * (c[x] - a[x]);
        int16_t strength = (int16_t)abs(gx) + (int16_t)abs(gy);
        out[x] = strength < 255 ? strength : 255;
    }
}

static void combine(const uint8_t *fine, const uint8_t *coarse, long half, uint8_t *restrict out) {
    for (long x = 0; x < half; x++) {
        out[2 * x] = (fine[2 * x] + coarse[x] + 1) >> 1;
        out[2 * x + 1] = (fine[2 * x + 1] + coarse[x] + 1) >> 1;
    }
}

double rival(const uint8_t *film, int frames, int h, int w, uint8_t *edges) {
    long pitch = (w + 4 + PAD) / PAD * PAD;
    double began = omp_get_wtime();
#pragma omp parallel
    {
        uint8_t *block = aligned_alloc(64, PAD + (h + h / 2) * pitch);
        uint8_t *smooth = block + PAD, *small = smooth + h * pitch;
        _Alignas(64) uint8_t fine[pitch], coarse[pitch];
#pragma omp for
        for (long t = 0; t < frames; t++) {
            blur(film + t * h * w, h, w, pitch, smooth);
            for (long y = 0; y < h; y += 2)
                shrink(smooth + y * pitch, smooth + (y + 1) * pitch, w / 2, small + y / 2 * pitch);
            for (long y = 0; y < h; y++) {
                if (y % 2 == 0)
                    sobel(small, y / 2, h / 2, w / 2, pitch, coarse);
                sobel(smooth, y, h, w, pitch, fine);
                combine(fine, coarse, w / 2, edges + (t * h + y) * w);
            }
        }
        free(block);
    }
    return omp_get_wtime() - began;
}
