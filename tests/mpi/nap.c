/* Preloaded into the ranks, which outnumber the cores. A rank that waits by yielding burns its
 * share of a core, and goes to the back of the queue each time. One that naps does neither. */
#include <dlfcn.h>
#include <sched.h>
#include <time.h>

__attribute__((visibility("default"))) int sched_yield(void) {
    return nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
}

/* Open MPI's components stay loaded, so that what they leak is not put down to a neighbour. */
__attribute__((visibility("default"))) int dlclose(void *handle) {
    (void)handle;
    return 0;
}
