/* What sweeps are measured against: threaded tridiagonal solves, and serial wavefronts. */
#include <stdint.h>
#include <stdlib.h>

/* Solves `count` lines that start `apart` elements from each other, and go on in steps of `stride`.
 * `c` has room for all of them. */
static inline void solve_lines(int length, long stride, int count, long apart, const double *from,
                               const double *restrict k, double *u, double *restrict c) {
    for (int line = 0; line < count; line++) {
        double pivot = 1 / (1 + 2 * k[line * apart]);
        c[line] = k[line * apart] * pivot;
        u[line * apart] = from[line * apart] * pivot;
    }
    for (long i = 1; i < length; i++)
#pragma omp simd
        for (int line = 0; line < count; line++) {
            long at = i * stride + line * apart;
            double pivot = 1 / (1 + 2 * k[at] - k[at] * c[(i - 1) * count + line]);
            c[i * count + line] = k[at] * pivot;
            u[at] = (from[at] + k[at] * u[at - stride]) * pivot;
        }
    for (long i = length - 2; i >= 0; i--)
#pragma omp simd
        for (int line = 0; line < count; line++)
            u[i * stride + line * apart] +=
                c[i * count + line] * u[(i + 1) * stride + line * apart];
}

/* The grid is [outer][length][inner], and is solved along its middle axis, `block` lines at a time.
 * That divides `inner`, or `outer` if `inner` is 1. */
void tridiagonal(int threads, int steps, int outer, int length, int inner, int block,
                 const double *start, const double *k, double *u) {
#pragma omp parallel num_threads(threads)
    {
        double *c = malloc(sizeof *c * length * block);
        for (int step = 0; step < steps; step++) {
            const double *from = step ? u : start;
#pragma omp for schedule(static)
            for (long line = 0; line < (long)outer * inner; line += block) {
                long at = line / inner * length * inner + line % inner;
                if (inner > 1)
                    solve_lines(length, inner, block, 1, from + at, k + at, u + at, c);
                else if (block == 1)
                    solve_lines(length, 1, 1, 0, from + at, k + at, u + at, c);
                else
                    solve_lines(length, 1, block, length, from + at, k + at, u + at, c);
            }
        }
        free(c);
    }
}

void gauss_seidel(int steps, int n, double *u) {
    for (int step = 0; step < steps; step++)
        for (double *row = u + n; row < u + (long)n * (n - 1); row += n)
            for (int x = 1; x < n - 1; x++)
                row[x] = 0.25 * (row[x - n] + row[x + n] + row[x + 1] + row[x - 1]);
}

static int32_t least(int32_t a, int32_t b) {
    return a < b ? a : b;
}

void edit_distance(int n, const int32_t *restrict a, const int32_t *restrict b,
                   int32_t *restrict table) {
    for (int j = 0; j <= n; j++)
        table[j] = j;
    for (int i = 1; i <= n; i++) {
        int32_t *row = table + (long)i * (n + 1), left = row[0] = i;
        const int32_t *above = row - (n + 1);
        for (int j = 1; j <= n; j++)
            left = row[j] =
                least(least(above[j] + 1, above[j - 1] + (a[i - 1] != b[j - 1])), left + 1);
    }
}
