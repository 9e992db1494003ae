// Spectral elements in batches, one element a vector lane. The elements are coloured greedily by
// chunks, so that the chunks of one colour share no node and assemble without atomics.
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { N = 5, NN = N * N, LANES = 16, CHUNK = 32 }; // A chunk is counted in batches.
#define UNROLL _Pragma("GCC unroll 5")

typedef struct {
    int node[NN][LANES];
    float metric[3][NN][LANES];
} Batch;

static void apply(const Batch *b, const float *restrict D, const float *restrict p,
                  float *restrict force) {
    _Alignas(64) float local[NN][LANES], along_r[NN][LANES], along_s[NN][LANES];
    for (int n = 0; n < NN; n++)
#pragma omp simd
        for (int l = 0; l < LANES; l++)
            local[n][l] = p[b->node[n][l]];
    for (int j = 0; j < N; j++)
        UNROLL for (int i = 0; i < N; i++)
#pragma omp simd
            for (int l = 0; l < LANES; l++) {
            int n = j * N + i;
            float dr = 0, ds = 0;
            UNROLL for (int k = 0; k < N; k++) dr += D[i * N + k] * local[j * N + k][l],
                ds += D[j * N + k] * local[k * N + i][l];
            along_r[n][l] = b->metric[0][n][l] * dr + b->metric[1][n][l] * ds;
            along_s[n][l] = b->metric[1][n][l] * dr + b->metric[2][n][l] * ds;
        }
    for (int j = 0; j < N; j++)
        UNROLL for (int i = 0; i < N; i++)
#pragma omp simd
            for (int l = 0; l < LANES; l++) {
            float total = 0;
            UNROLL for (int k = 0; k < N; k++) total +=
                D[k * N + i] * along_r[j * N + k][l] + D[k * N + j] * along_s[k * N + i][l];
            local[j * N + i][l] = total;
        }
    for (int n = 0; n < NN; n++)
        for (int l = 0; l < LANES; l++)
            force[b->node[n][l]] -= local[n][l];
}

double rival(const float *start, int points, const float *inverse_mass, int, const int *node,
             int elements, int, int, const float *metric, int, int, int, int, const float *D, int,
             int, double step, int steps, float *p) {
    long batches = (elements + LANES - 1) / LANES, chunks = (batches + CHUNK - 1) / CHUNK;
    Batch *batch = memset(aligned_alloc(64, batches * sizeof *batch), 0, batches * sizeof *batch);
    for (long e = 0; e < batches * LANES;
         e++) // Spare lanes repeat the last element, with no metric.
        for (int n = 0; n < NN; n++) {
            batch[e / LANES].node[n][e % LANES] = node[(e < elements ? e : elements - 1) * NN + n];
            for (int c = 0; c < 3 && e < elements; c++)
                batch[e / LANES].metric[c][n][e % LANES] = metric[(e * 3 + c) * NN + n];
        }
    uint64_t *taken = calloc(points, sizeof *taken);
    long *order = malloc(chunks * sizeof *order), first[65] = {0};
    int *colour = malloc(chunks * sizeof *colour), colours = 0;
    for (long c = 0; c < chunks; c++) {
        long from = c * CHUNK * LANES, to = c + 1 < chunks ? from + CHUNK * LANES : elements;
        uint64_t used = 0;
        for (long i = from * NN; i < to * NN; i++)
            used |= taken[node[i]];
        colour[c] = __builtin_ctzll(~used);
        colours += colour[c] == colours;
        for (long i = from * NN; i < to * NN; i++)
            taken[node[i]] |= 1ull << colour[c];
    }
    for (long k = 0, n = 0; k < colours; first[++k] = n)
        for (long c = 0; c < chunks; c++)
            if (colour[c] == k)
                order[n++] = c;
    size_t bytes = points * sizeof *p;
    float *rate = memset(malloc(bytes), 0, bytes), *force = memset(malloc(bytes), 0, bytes),
          dt = step;
    memcpy(p, start, bytes);

    double began = omp_get_wtime();
#pragma omp parallel
    for (int t = 0; t < steps; t++) {
        for (int k = 0; k < colours; k++)
#pragma omp for
            for (long c = first[k]; c < first[k + 1]; c++)
                for (long b = order[c] * CHUNK; b < (order[c] + 1) * CHUNK && b < batches; b++)
                    apply(batch + b, D, p, force);
#pragma omp for simd
        for (long g = 0; g < points; g++) {
            rate[g] += dt * inverse_mass[g] * force[g];
            p[g] += dt * rate[g];
            force[g] = 0;
        }
    }
    double seconds = omp_get_wtime() - began;

    free(batch), free(taken), free(order), free(colour), free(rate), free(force);
    return seconds;
}
