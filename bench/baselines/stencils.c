/* The stencils as a careful programmer writes them with OpenMP: one parallel region for the whole
 * run, one barrier a pass, and edges peeled so that the inner loops are plain and vectorised.
 *
 * A stencil with two buffers starts from the first, and ends there after an even number of steps.
 * Where the edge is held, both buffers already have it, and it is never written. */
#include <math.h>
#include <stdint.h>

#define SWAP(type, a, b)                                                                           \
    do {                                                                                           \
        type swapped = a;                                                                          \
        a = b;                                                                                     \
        b = swapped;                                                                               \
    } while (0)

void heat(int threads, int steps, int n, float *u, float *next, float alpha) {
#pragma omp parallel num_threads(threads) firstprivate(u, next)
    for (int t = 0; t < steps; t++) {
#pragma omp for schedule(static)
        for (long y = 1; y < n - 1; y++) {
            const float *in = u + y * n;
            float *out = next + y * n;
#pragma omp simd
            for (long x = 1; x < n - 1; x++)
                out[x] =
                    in[x] + alpha * (in[x - n] + in[x + n] + in[x - 1] + in[x + 1] - 4 * in[x]);
        }
        SWAP(float *, u, next);
    }
}

/* With no OpenMP at all, for a grid so small that a barrier costs more than a thread gains. */
void heat_serial(int steps, int n, float *u, float *next, float alpha) {
    for (int t = 0; t < steps; t++) {
        for (long y = 1; y < n - 1; y++) {
            const float *in = u + y * n;
            float *out = next + y * n;
#pragma omp simd
            for (long x = 1; x < n - 1; x++)
                out[x] =
                    in[x] + alpha * (in[x - n] + in[x + n] + in[x - 1] + in[x + 1] - 4 * in[x]);
        }
        SWAP(float *, u, next);
    }
}

void heat3d(int threads, int steps, int n, float *u, float *next, float alpha) {
    long plane = (long)n * n;
#pragma omp parallel num_threads(threads) firstprivate(u, next)
    for (int t = 0; t < steps; t++) {
#pragma omp for schedule(static)
        for (long z = 1; z < n - 1; z++)
            for (long y = 1; y < n - 1; y++) {
                const float *in = u + z * plane + y * n;
                float *out = next + z * plane + y * n;
#pragma omp simd
                for (long x = 1; x < n - 1; x++)
                    out[x] = in[x] + alpha * (in[x - plane] + in[x + plane] + in[x - n] +
                                              in[x + n] + in[x - 1] + in[x + 1] - 6 * in[x]);
            }
        SWAP(float *, u, next);
    }
}

void jacobi(int threads, int steps, int n, double *u, double *next, const double *q) {
#pragma omp parallel num_threads(threads) firstprivate(u, next)
    for (int t = 0; t < steps; t++) {
#pragma omp for schedule(static)
        for (long y = 1; y < n - 1; y++) {
#pragma omp simd
            for (long i = y * n + 1; i < y * n + n - 1; i++)
                next[i] = 0.25 * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] + q[i]);
        }
        SWAP(double *, u, next);
    }
}

/* Jacobi sweeps inside a ring of zeros, until the largest change in every 32nd is within the
 * tolerance. The rows of `u` and `next` are `pitch` apart. */
void poisson(int threads, int limit, int n, int pitch, float *u, float *next, const float *q,
             float tolerance) {
    float change = INFINITY;
    for (int done = 0; done < limit && change > tolerance; done += 32) {
        change = 0;
#pragma omp parallel num_threads(threads) firstprivate(u, next) reduction(max : change)
        for (int sweep = 1; sweep <= 32; sweep++) {
#pragma omp for schedule(static)
            for (long y = 0; y < n; y++) {
                const float *in = u + y * pitch, *source = q + y * n;
                float *out = next + y * pitch;
#pragma omp simd
                for (long x = 0; x < n; x++)
                    out[x] =
                        0.25F * (in[x - pitch] + in[x + pitch] + in[x - 1] + in[x + 1] + source[x]);
                if (sweep < 32)
                    continue;
#pragma omp simd reduction(max : change)
                for (long x = 0; x < n; x++) {
                    float step = fabsf(out[x] - in[x]);
                    change = step > change ? step : change;
                }
            }
            SWAP(float *, u, next);
        }
    }
}

/* Each field is updated in place. */
void yee(int threads, int steps, int n, float *ez, float *hx, float *hy, float courant) {
#pragma omp parallel num_threads(threads)
    for (int t = 0; t < steps; t++) {
#pragma omp for schedule(static)
        for (long y = 1; y < n - 1; y++) {
#pragma omp simd
            for (long i = y * n + 1; i < y * n + n - 1; i++) {
                hx[i] -= courant * (ez[i + n] - ez[i]);
                hy[i] += courant * (ez[i + 1] - ez[i]);
            }
        }
#pragma omp for schedule(static)
        for (long y = 1; y < n - 1; y++) {
#pragma omp simd
            for (long i = y * n + 1; i < y * n + n - 1; i++)
                ez[i] += courant * (hy[i] - hy[i - 1] - hx[i] + hx[i - n]);
        }
    }
}

/* ---- On a torus ------------------------------------------------------------------------------ */

/* The distances from a cell to its neighbours. */
typedef struct Around {
    long up, down, left, right;
} Around;

static inline Around around(long y, long left, long right, long n) {
    return (Around){y == 0 ? (n - 1) * n : -n, y == n - 1 ? (1 - n) * n : n, left, right};
}

static inline float laplacian(const float *a, Around to) {
    return a[to.up] + a[to.down] + a[to.left] + a[to.right] - 4 * a[0];
}

static inline void react(const float *u, const float *v, float *next_u, float *next_v, long i,
                         Around to, float feed, float kill) {
    float a = u[i], b = v[i], rate = a * b * b;
    float spread_a = laplacian(u + i, to), spread_b = laplacian(v + i, to);
    next_u[i] = a + 0.2F * spread_a - rate + feed * (1 - a);
    next_v[i] = b + 0.1F * spread_b + rate - (feed + kill) * b;
}

void gray_scott(int threads, int steps, int n, float *u, float *next_u, float *v, float *next_v,
                float feed, float kill) {
#pragma omp parallel num_threads(threads) firstprivate(u, next_u, v, next_v)
    for (int t = 0; t < steps; t++) {
#pragma omp for schedule(static)
        for (long y = 0; y < n; y++) {
            long first = y * n, last = first + n - 1;
            react(u, v, next_u, next_v, first, around(y, n - 1, 1, n), feed, kill);
#pragma GCC ivdep
            for (long i = first + 1; i < last; i++)
                react(u, v, next_u, next_v, i, around(y, -1, 1, n), feed, kill);
            react(u, v, next_u, next_v, last, around(y, -1, 1 - n, n), feed, kill);
        }
        SWAP(float *, u, next_u);
        SWAP(float *, v, next_v);
    }
}

static inline uint8_t lives(const uint8_t *u, Around to) {
    uint8_t count = u[to.up + to.left] + u[to.up] + u[to.up + to.right] + u[to.left] + u[to.right] +
                    u[to.down + to.left] + u[to.down] + u[to.down + to.right];
    return (count == 3) | ((count == 2) & (u[0] == 1));
}

/* The last run of cells overlaps the one before, which spares up to a vector of scalar cells. */
static void life_row(const uint8_t *restrict in, uint8_t *restrict out, long y, long n) {
    enum { RUN = 64 };
    out[0] = lives(in, around(y, n - 1, 1, n));
    for (long x = 1; x <= (n - 2) / RUN * RUN; x++)
        out[x] = lives(in + x, around(y, -1, 1, n));
    for (long x = n - 1 - RUN; x < n - 1; x++)
        out[x] = lives(in + x, around(y, -1, 1, n));
    out[n - 1] = lives(in + n - 1, around(y, -1, 1 - n, n));
}

void life(int threads, int steps, int n, uint8_t *u, uint8_t *next) {
#pragma omp parallel num_threads(threads) firstprivate(u, next)
    for (int t = 0; t < steps; t++) {
#pragma omp for schedule(static)
        for (long y = 0; y < n; y++)
            life_row(u + y * n, next + y * n, y, n);
        SWAP(uint8_t *, u, next);
    }
}

/* ---- Barriers alone -------------------------------------------------------------------------- */

void barriers(int threads, int count) {
#pragma omp parallel num_threads(threads)
    for (int t = 0; t < count; t++) {
#pragma omp barrier
    }
}
