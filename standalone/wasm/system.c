/* What the executor expects of a C library, and WASI's does not have or cannot do in a browser. */
#include <sched.h>
#include <setjmp.h>
#include <stdlib.h>
#include <time.h>

#include "standalone/loading.h"
#include "standalone/wasm/host.h"

int clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    double seconds = host_milliseconds() / 1e3;
    time->tv_sec = (time_t)seconds;
    time->tv_nsec = (long)((seconds - (double)time->tv_sec) * 1e9);
    return 0;
}

int sched_yield(void) {
    return 0;
}

/* There are no files. */
char *realpath(const char *path, char *resolved) {
    (void)path, (void)resolved;
    return NULL;
}

/* Here the linker gives a module its math built-ins, so no table has an image. */
bool math_image_link(const MathImage *image) {
    (void)image;
    return false;
}

/* LLVM's lowering of setjmp() and longjmp() calls these three. */

void __wasm_setjmp(struct Jump *jump, int label, void *call) {
    jump->call = call;
    jump->label = label;
}

int __wasm_setjmp_test(const struct Jump *jump, const void *call) {
    return jump->call == call ? jump->label : 0;
}

void __wasm_longjmp(struct Jump *jump, int value) {
    enum { LONGJMP_TAG = 1 };
    jump->thrown.jump = jump;
    jump->thrown.value = value;
    __builtin_wasm_throw(LONGJMP_TAG, &jump->thrown);
}
