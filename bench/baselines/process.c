/* Settings that hold for every contender in the process. */
#include <omp.h>

#ifdef __SSE3__
#include <pmmintrin.h>
#endif

void set_threads(int threads) {
    omp_set_num_threads(threads);
}

/* Gives every contender the arithmetic of Lockstep's fast mode, so that none is slowed by the
 * subnormal numbers at the front of a spreading wave. */
void flush_subnormals(void) {
#ifdef __SSE3__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#elif defined(__aarch64__)
    unsigned long mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1UL << 24));
#endif
}
