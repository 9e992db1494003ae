/* Stands in for the files of threads/ that ask the system. A thread is a worker that shares the
 * module's memory, and lasts until the host ends them all. */
#include <errno.h>

#include "base/memory.h"
#include "standalone/wasm/host.h"
#include "threads/affinity.h"
#include "threads/thread.h"
#include "threads/topology.h"

enum { STACK_BYTES = 1 << 20 };

/* The linker's --max-memory, less room for stacks and arguments. */
static const int64_t MEMORY_BYTES = INT64_C(1792) << 20;

struct __pthread {
    _Alignas(CACHE_LINE) char stack[STACK_BYTES];
    void *(*body)(void *);
    void *argument;
    _Alignas(CACHE_LINE) char locals[];
};

void __wasm_init_tls(void *locals);

FOR_HOST("runThread") void wasm_run_thread(pthread_t thread) {
    __wasm_init_tls(thread->locals);
    thread->body(thread->argument);
}

bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument) {
    pthread_t made = *thread = memory_new_aligned(sizeof *made + __builtin_wasm_tls_size());
    if (!made)
        return false;
    made->body = body;
    made->argument = argument;
    host_start_thread(made, made->stack + STACK_BYTES);
    return true;
}

int pthread_join(pthread_t thread, void **result) {
    (void)thread, (void)result;
    return ENOTSUP;
}

/* Every lock is held only briefly. */
int pthread_mutex_lock(pthread_mutex_t *mutex) {
    while (__atomic_test_and_set(mutex, __ATOMIC_ACQUIRE))
        continue;
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    __atomic_clear((bool *)mutex, __ATOMIC_RELEASE);
    return 0;
}

int pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
    return 0;
}

Affinity affinity_read(void) {
    return (Affinity){0};
}

void affinity_apply(const Affinity *affinity) {
    (void)affinity;
}

/* A page cannot ask about caches, so these are a common laptop's. */
Topology topology_read(void) {
    return (Topology){host_threads(), {32 << 10, 512 << 10, 2 << 20}, MEMORY_BYTES, "WebAssembly"};
}
