/* The eighth-order wave with OpenMP. EXTENT is given to the compiler, since with strides that are
 * not constants the 25 neighbours would need more address registers than there are. */
#ifndef EXTENT
#define EXTENT 384
#endif

/* A field has a margin of zeros, which is a whole cache line at either end of a row. */
enum { RADIUS = 4, ROW = EXTENT + 32, PLANE = ROW * (EXTENT + 2 * RADIUS) };
/* Rows go in blocks, so that nine planes of them stay in cache. */
enum { BLOCK = 32 };

static const float D2[] = {-205.0F / 72, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};

static void advance_row(const float *restrict now, float *restrict before,
                        const float *restrict courant2) {
#pragma omp simd
    for (long x = 0; x < EXTENT; x++) {
        float curvature = 3 * D2[0] * now[x];
#pragma GCC unroll 4
        for (long k = 1; k <= RADIUS; k++)
            curvature += D2[k] * (now[x - k * PLANE] + now[x + k * PLANE] + now[x - k * ROW] +
                                  now[x + k * ROW] + now[x - k] + now[x + k]);
        before[x] = 2 * now[x] - before[x] + courant2[x] * curvature;
    }
}

static long offset(long z, long y, long x) {
    return z * PLANE + y * ROW + x;
}

/* The next field overwrites the one before. */
void wave(int threads, int steps, float *now, float *before, const float *courant2,
          const float *wavelet, const int source[3], int count, const int (*receivers)[3],
          float *traces) {
#pragma omp parallel num_threads(threads) firstprivate(now, before)
    for (long t = 0; t < steps; t++) {
#pragma omp for schedule(static) collapse(2)
        for (long block = 0; block < EXTENT; block += BLOCK)
            for (long z = 0; z < EXTENT; z++)
                for (long y = block; y < block + BLOCK && y < EXTENT; y++)
                    advance_row(now + offset(z, y, 0), before + offset(z, y, 0),
                                courant2 + (z * EXTENT + y) * EXTENT);
        float *next = before;
        before = now;
        now = next;
#pragma omp single
        {
            now[offset(source[0], source[1], source[2])] += wavelet[t];
            for (int i = 0; i < count; i++)
                traces[t * count + i] =
                    now[offset(receivers[i][0], receivers[i][1], receivers[i][2])];
        }
    }
}
