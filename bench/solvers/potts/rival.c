// Checkerboard Metropolis in place, with the two colours in arrays of their own (h and w are even).
// Their rows have a ghost cell at each end. Splitting and merging are timed.
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int potts_energies[1024];

static inline uint32_t hash(uint32_t v) {
    v = (v ^ v >> 16) * 0x7FEB352D;
    v = (v ^ v >> 15) * 0x846CA68B;
    return v ^ v >> 16;
}

static void metropolis(uint8_t *mine, const uint8_t *other, long h, int n, long pitch,
                       const uint32_t *chance, uint32_t states, int colour, uint32_t seed) {
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        uint32_t odd = (y + colour) & 1, first = y * 2 * n + odd;
        uint32_t c1 = chance[1], c2 = chance[2], c3 = chance[3], c4 = chance[4], q = states,
                 key = seed;
        uint8_t *row = mine + y * pitch;
        const uint8_t *north = other + (y + h - 1) % h * pitch,
                      *south = other + (y + 1) % h * pitch;
        const uint8_t *west = other + y * pitch + odd - 1, *east = west + 1;
        int count = n;
#pragma omp simd
        for (int i = 0; i < count; i++) {
            uint32_t bits = hash((first + 2 * i) ^ key), dice = bits & 0xFFFF;
            uint8_t old = row[i], trial = (bits >> 16) * q >> 16;
            int8_t budget = (dice < c1) + (dice < c2) + (dice < c3) + (dice < c4);
            int8_t cost = (north[i] == old) + (south[i] == old) + (west[i] == old) +
                          (east[i] == old) - (north[i] == trial) - (south[i] == trial) -
                          (west[i] == trial) - (east[i] == trial);
            row[i] = cost <= budget ? trial : old;
        }
        row[-1] = row[n - 1], row[n] = row[0];
    }
}

static int energy(const uint8_t *red, const uint8_t *black, long h, int n, long pitch) {
    int bonds = 0;
#pragma omp parallel for reduction(+ : bonds)
    for (long y = 0; y < h; y++) {
        const uint8_t *row = red + y * pitch, *west = black + y * pitch + (y & 1) - 1;
        const uint8_t *north = black + (y + h - 1) % h * pitch,
                      *south = black + (y + 1) % h * pitch;
        for (long i = 0; i < n; i++)
            bonds += (uint8_t)((north[i] != row[i]) + (south[i] != row[i]) + (west[i] != row[i]) +
                               (west[i + 1] != row[i]));
    }
    return bonds;
}

double rival(const uint8_t *start, int h, int w, const uint32_t *chance, int, int states,
             int sweeps, uint8_t *result) {
    long n = w / 2, pitch = (n + 65) / 64 * 64, size = h * pitch + 64;
    uint8_t *block = memset(aligned_alloc(64, 2 * size), 0, 2 * size);
    uint8_t *part[2] = {block + 64, block + 64 + size};

    double began = omp_get_wtime();
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        uint8_t *even = part[y & 1] + y * pitch, *odd = part[~y & 1] + y * pitch;
        const uint8_t *in = start + y * w;
#pragma omp simd
        for (long i = 0; i < n; i++)
            even[i] = in[2 * i], odd[i] = in[2 * i + 1];
        even[n] = even[0], odd[-1] = odd[n - 1];
    }
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (int colour = 0; colour < 2; colour++)
            metropolis(part[colour], part[!colour], h, n, pitch, chance, states, colour,
                       hash(sweep + 1));
        if (sweep % 10 == 9)
            potts_energies[sweep / 10 % 1024] = energy(part[0], part[1], h, n, pitch);
    }
#pragma omp parallel for
    for (long y = 0; y < h; y++) {
        const uint8_t *even = part[y & 1] + y * pitch, *odd = part[~y & 1] + y * pitch;
        uint8_t *out = result + y * w;
#pragma omp simd
        for (long i = 0; i < n; i++)
            out[2 * i] = even[i], out[2 * i + 1] = odd[i];
    }
    double seconds = omp_get_wtime() - began;

    free(block);
    return seconds;
}
