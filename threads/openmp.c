/* The runtime is found by name, so that Lockstep uses whichever one the host has, and brings none
 * to hosts that do not ask. GNU's, LLVM's and Intel's all offer GNU's entry point. */
#include "threads/openmp.h"

#include <dlfcn.h>
#include <pthread.h>

static void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
static int (*thread_number)(void), (*thread_count)(void);

typedef struct Region {
    int count;
    void (*work)(void *job, int i);
    void *job;
} Region;

static void run_member(void *data) {
    const Region *region = data;
    for (int i = thread_number(); i < region->count; i += thread_count())
        region->work(region->job, i);
}

static void lend_team(void *context, int count, void (*work)(void *job, int i), void *job) {
    (void)context;
    /* The team keeps the host's size: asking for another makes libgomp end and start threads. */
    parallel(run_member, &(Region){count, work, job}, 0, 0);
}

static bool find_in(void *library) {
    parallel = (__typeof__(parallel))dlsym(library, "GOMP_parallel");
    thread_number = (__typeof__(thread_number))dlsym(library, "omp_get_thread_num");
    thread_count = (__typeof__(thread_count))dlsym(library, "omp_get_num_threads");
    return parallel;
}

static void find_runtime(void) {
    if (find_in(RTLD_DEFAULT))
        return;
    /* A plugin's runtime, such as a Python module's, is not among the global symbols. */
    void *library = dlopen("libgomp.so.1", RTLD_NOW);
    if (library)
        find_in(library);
}

lk_lend_threads *openmp_lender(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_runtime);
    return parallel ? lend_team : NULL;
}
