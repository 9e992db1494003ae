/* A blocked matrix product. Each thread packs a panel of B's columns, which then stays in L2, and
 * computes a block of ROWS x PANEL results at a time in registers. PANEL and ROWS divide `n`. */
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
enum { LANES = 16, ROWS = 8 };
#elif defined(__AVX__)
enum { LANES = 8, ROWS = 4 };
#else
enum { LANES = 4, ROWS = 4 };
#endif
enum { VECTORS = 2, PANEL = VECTORS * LANES };

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

static void block(long n, const float *a, const Vector *panel, float *out) {
    Vector total[ROWS][VECTORS] = {0};
    for (long k = 0; k < n; k++)
#pragma GCC unroll 8
        for (int row = 0; row < ROWS; row++)
#pragma GCC unroll 2
            for (int v = 0; v < VECTORS; v++)
                total[row][v] += a[row * n + k] * panel[k * VECTORS + v];
    for (int row = 0; row < ROWS; row++)
        memcpy(out + row * n, total[row], sizeof total[row]);
}

void matrix_product(int threads, int n, const float *a, const float *b, float *out) {
#pragma omp parallel num_threads(threads)
    {
        Vector *panel = aligned_alloc(sizeof(Vector), sizeof(float[PANEL]) * n);
#pragma omp for schedule(dynamic)
        for (long x = 0; x < n; x += PANEL) {
            for (long k = 0; k < n; k++)
                memcpy(panel + k * VECTORS, b + k * n + x, sizeof(float[PANEL]));
            for (long y = 0; y < n; y += ROWS)
                block(n, a + y * n, panel, out + y * n + x);
        }
        free(panel);
    }
}
