/* What collectors are measured against: good serial loops, and the speed of merely reading. */
#include <stdint.h>
#include <string.h>

void histogram(int n, const int32_t *restrict codes, int bins, int32_t *restrict count) {
    memset(count, 0, bins * sizeof *count);
#pragma GCC unroll 4
    for (int i = 0; i < n; i++)
        count[codes[i]]++;
}

/* It always stores, and so has no branch to mispredict. `kept` has room for all `n`. */
int compact(int n, const float *restrict v, float threshold, float *restrict kept) {
    long count = 0;
#pragma GCC unroll 4
    for (int i = 0; i < n; i++) {
        kept[count] = v[i];
        count += v[i] >= threshold;
    }
    return (int)count;
}

enum { PIECE = 1 << 16, RUN = 32 };

/* Reads every byte and does as little as it can with them. Each thread reads `streams` places at
 * once, since some processors fetch several streams faster than one. `n` is a multiple of PIECE. */
uint32_t read_streams(int threads, int n, const uint32_t *words, int streams) {
    uint32_t seen = 0;
    long length = n / streams;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(| : seen)
    for (long piece = 0; piece < length; piece += PIECE / streams) {
        uint32_t lanes[RUN] = {0};
        for (long i = piece; i < piece + PIECE / streams; i += RUN)
            for (int stream = 0; stream < streams; stream++)
#pragma omp simd
                for (int lane = 0; lane < RUN; lane++)
                    lanes[lane] |= words[stream * length + i + lane];
        for (int lane = 0; lane < RUN; lane++)
            seen |= lanes[lane];
    }
    return seen;
}
