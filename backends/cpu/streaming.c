#include "backends/cpu/streaming.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

#if defined(__x86_64__)
#include <emmintrin.h>

void *copy_streaming(void *restrict to, const void *restrict from, size_t bytes) {
    size_t head = -(uintptr_t)to % CACHE_LINE;
    if (bytes < head + CACHE_LINE)
        return memcpy(to, from, bytes);
    size_t tail = bytes - (bytes - head) % CACHE_LINE;
    memcpy(to, from, head);
    for (size_t at = head; at < tail; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)((char *)to + at),
                         _mm_loadu_si128((const __m128i *)((const char *)from + at)));
    memcpy((char *)to + tail, (const char *)from + tail, bytes - tail);
    return to;
}

void finish_streaming(void) {
    _mm_sfence();
}

#else

void *copy_streaming(void *restrict to, const void *restrict from, size_t bytes) {
    return memcpy(to, from, bytes);
}

void finish_streaming(void) {
}

#endif
