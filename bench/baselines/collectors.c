/* What collectors are measured against: threaded C, and the speed of merely reading. */
#include <stdint.h>
#include <string.h>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

enum { TABLES = 4, LANES = 16 };

/* Each thread counts into tables of its own, several so that equal codes need not wait for each
 * other's stores. TABLES divides `n`. */
void histogram(int threads, int n, const int32_t *restrict codes, int bins,
               int32_t *restrict count) {
    memset(count, 0, bins * sizeof *count);
#pragma omp parallel num_threads(threads) reduction(+ : count[ : bins])
    {
        int32_t own[bins][TABLES];
        memset(own, 0, sizeof own);
#pragma omp for schedule(static) nowait
        for (long i = 0; i < n; i += TABLES)
#pragma GCC unroll 4
            for (int table = 0; table < TABLES; table++)
                own[codes[i + table]][table]++;
        for (int bin = 0; bin < bins; bin++)
            for (int table = 0; table < TABLES; table++)
                count[bin] += own[bin][table];
    }
}

/* Fills `kept` up to `end`, and no further, with no branch on a value. */
static void keep(const float *v, float threshold, float *kept, const float *end) {
#ifdef __AVX512F__
    for (; kept < end; v += LANES) {
        __m512 values = _mm512_loadu_ps(v);
        __mmask16 wanted = _mm512_cmp_ps_mask(values, _mm512_set1_ps(threshold), _CMP_GE_OQ);
        int count = __builtin_popcount(wanted);
        _mm512_mask_storeu_ps(kept, (1U << count) - 1, _mm512_maskz_compress_ps(wanted, values));
        kept += count;
    }
#else
    for (; kept < end; v++) {
        *kept = *v;
        kept += *v >= threshold;
    }
#endif
}

/* A thread counts what a block keeps, takes the next place in turn, and copies from its cache.
 * LANES divides `block`, which divides `n`. */
int compact(int threads, int n, int block, const float *v, float threshold, float *kept) {
    int total = 0;
#pragma omp parallel for num_threads(threads) schedule(static, 1) ordered
    for (long first = 0; first < n; first += block) {
        int count = 0, place = 0;
#pragma omp simd reduction(+ : count)
        for (long i = first; i < first + block; i++)
            count += v[i] >= threshold;
#pragma omp ordered
        {
            place = total;
            total += count;
        }
        keep(v + first, threshold, kept + place, kept + place + count);
    }
    return total;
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
