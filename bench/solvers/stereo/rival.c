// Census block matching. Each thread takes a band of rows, and keeps only five rows of the cost
// volume, with x as the inner axis.
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline long clamp(long i, long n) {
    return i < 0 ? 0 : i < n ? i : n - 1;
}

static void census(const uint8_t *image, long y, long h, long w, uint32_t *restrict out) {
    uint8_t rows[5][w + 4];
    for (int j = 0; j < 5; j++) {
        uint8_t *row = memcpy(rows[j] + 2, image + clamp(y + j - 2, h) * w, w);
        row[-2] = row[-1] = row[0], row[w + 1] = row[w] = row[w - 1];
    }
#pragma omp simd
    for (long x = 0; x < w; x++) {
        uint32_t bits = 0;
#pragma GCC unroll 5
        for (int j = 0; j < 5; j++) {
            uint8_t five = 0;
#pragma GCC unroll 5
            for (int i = 0; i < 5; i++)
                five |= rows[j][x + i] < rows[2][x + 2] ? 16 >> i : 0;
            bits = bits << 5 | five;
        }
        out[x] = bits;
    }
}

static void costs(const uint8_t *left, const uint8_t *right, long y, long h, long w, long range,
                  uint8_t *restrict out) {
    uint32_t a[w], b[range + w];
    uint8_t c[w + 4];
    census(left, y, h, w, a), census(right, y, h, w, b + range);
    for (long d = 0; d < range; d++)
        b[d] = b[range];
    for (long d = 0; d < range; d++) {
#pragma omp simd
        for (long x = 0; x < w; x++)
            c[x + 2] = __builtin_popcount(a[x] ^ b[range + x - d]);
        c[0] = c[1] = c[2], c[w + 3] = c[w + 2] = c[w + 1];
#pragma omp simd
        for (long x = 0; x < w; x++)
            out[d * w + x] = c[x] + c[x + 1] + c[x + 2] + c[x + 3] + c[x + 4];
    }
}

// A sum is at most 600 and range at most 64, so both fit one 16-bit key.
static void cheapest(const uint8_t *ring, long w, long range, uint8_t *restrict out) {
    uint16_t least[w];
    long n = w * range;
    memset(least, 0xFF, sizeof least);
    for (long d = 0; d < range; d++) {
        const uint8_t *p = ring + d * w;
#pragma omp simd
        for (long x = 0; x < w; x++) {
            uint8_t upper = p[x] + p[x + n], lower = p[x + 2 * n] + p[x + 3 * n];
            uint16_t key = (upper + lower + p[x + 4 * n]) << 6 | (uint16_t)d;
            least[x] = key < least[x] ? key : least[x];
        }
    }
    for (long x = 0; x < w; x++)
        out[x] = least[x] & 63;
}

double rival(const uint8_t *left, int frames, int h, int w, const uint8_t *right, int, int, int,
             int range, uint8_t *result) {
    double began = omp_get_wtime();
#pragma omp parallel
    {
        long n = (long)w * range, id = omp_get_thread_num(), threads = omp_get_num_threads();
        long top = h * id / threads, bottom = h * (id + 1) / threads;
        uint8_t *ring = aligned_alloc(64, (5 * n + 63) / 64 * 64);
        for (long t = 0; t < frames; t++)
            for (long y = top - 2; y < bottom + 2; y++) {
                costs(left + t * h * w, right + t * h * w, clamp(y, h), h, w, range,
                      ring + (y + 5) % 5 * n);
                if (y >= top + 2)
                    cheapest(ring, w, range, result + (t * h + y - 2) * w);
            }
        free(ring);
    }
    return omp_get_wtime() - began;
}
