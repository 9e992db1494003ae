// The fibres are independent, so a thread takes a vector's worth and solves them from start to end,
// in place. Their number is a multiple of LANES.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { LANES = 16 };

static void solve(long n, float v[restrict][LANES], const float *diffusion, const float *stimulus,
                  const float *rate, float dt, int steps, float *restrict peak) {
    _Alignas(64) float r[n + 1][LANES], left[LANES], injected[LANES];
    memset(r, 0, sizeof r);
    for (int t = 0; t < steps; t++) {
        memcpy(v[n], v[n - 1], sizeof *v);
        memcpy(left, v[0], sizeof left);
        memcpy(injected, stimulus, sizeof injected);
        for (long x = 0; x < n; x++)
#pragma omp simd
            for (int b = 0; b < LANES; b++) {
                float here = v[x][b];
                float current = diffusion[b] * (left[b] - 2 * here + v[x + 1][b]) + injected[b];
                float next = here + dt * (current + here * (1 - here) * (here - 0.1f) - r[x][b]);
                r[x][b] += dt * rate[b] * (next - 2 * r[x][b]);
                v[x][b] = next, left[b] = here, injected[b] = 0;
            }
        for (int b = 0; b < LANES; b++)
            peak[b] = v[n - 1][b] > peak[b] ? v[n - 1][b] : peak[b];
    }
}

double rival(const float *start, int n, int m, const float *diffusion, int, const float *stimulus,
             int, const float *rate, int, double dt, int steps, float *result) {
    float *peak = calloc(m, sizeof *peak);

    double began = omp_get_wtime();
#pragma omp parallel for
    for (long b = 0; b < m; b += LANES) {
        _Alignas(64) float v[n + 1][LANES];
        for (long x = 0; x < n; x++)
            memcpy(v[x], start + x * m + b, sizeof *v);
        solve(n, v, diffusion + b, stimulus + b, rate + b, dt, steps, peak + b);
        for (long x = 0; x < n; x++)
            memcpy(result + x * m + b, v[x], sizeof *v);
    }
    double seconds = omp_get_wtime() - began;

    free(peak);
    return seconds;
}
