/* Under OMP_PROC_BIND, an OpenMP runtime binds the main thread to one place as soon as it starts,
 * and new threads inherit that mask. The mask that the process began with then survives only as the
 * runtime's list of places. */
#include "threads/affinity.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "threads/fork.h"

typedef struct Runtime {
    int (*place_count)(void);
    int (*core_count)(int place);
    void (*core_numbers)(int place, int *numbers);
} Runtime;

static Affinity read_place(const Runtime *runtime, int place) {
    Affinity cores = {0};
    int numbers[MOST_CORES], count = runtime->core_count(place);
    if (count > MOST_CORES)
        return cores;
    runtime->core_numbers(place, numbers);
    for (int i = 0; i < count; i++)
        CPU_SET_S(numbers[i], sizeof cores.mask, cores.mask);
    return cores;
}

/* If `own` is one of this library's places, adds all of them to `given`. */
static void add_places(void *library, const Affinity *own, Affinity *given) {
    Runtime runtime = {
        (__typeof__(runtime.place_count))dlsym(library, "omp_get_num_places"),
        (__typeof__(runtime.core_count))dlsym(library, "omp_get_place_num_procs"),
        (__typeof__(runtime.core_numbers))dlsym(library, "omp_get_place_proc_ids"),
    };
    if (!runtime.place_count || !runtime.core_count || !runtime.core_numbers)
        return;
    Affinity all = *given;
    bool is_bound = false;
    for (int place = 0, count = runtime.place_count(); place < count; place++) {
        Affinity cores = read_place(&runtime, place);
        is_bound |= CPU_EQUAL_S(sizeof cores.mask, cores.mask, own->mask);
        CPU_OR_S(sizeof all.mask, all.mask, all.mask, cores.mask);
    }
    if (is_bound)
        *given = all;
}

typedef struct Search {
    int to_skip;
    char path[PATH_MAX];
} Search;

/* Python's wheels bring their own copies, with names such as libgomp-a34b3233.so.1. */
static int match_runtime(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    Search *search = context;
    const char *path = object->dlpi_name;
    if (!strstr(basename(path), "omp") || search->to_skip-- > 0)
        return 0;
    return snprintf(search->path, sizeof search->path, "%s", path);
}

/* A child must not inherit the lock that the iteration holds, and dlopen() must wait for its end.
 */
static bool find_runtime(Search *search) {
    fork_lock();
    bool found = dl_iterate_phdr(match_runtime, search);
    fork_unlock();
    return found;
}

/* A question starts LLVM's runtime, so none is asked without cause. */
static bool may_openmp_bind(void) {
    return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") ||
           getenv("KMP_AFFINITY");
}

Affinity affinity_read(void) {
    Affinity own = {0};
    if (sched_getaffinity(0, sizeof own.mask, own.mask) != 0 || !may_openmp_bind())
        return own;
    Affinity given = own;
    Search search;
    for (int index = 0; search.to_skip = index, find_runtime(&search); index++) {
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            add_places(library, &own, &given);
            dlclose(library);
        }
    }
    affinity_apply(&own); /* LLVM's runtime binds a thread when it first asks */
    return given;
}

void affinity_apply(const Affinity *affinity) {
    sched_setaffinity(0, sizeof affinity->mask, affinity->mask);
}
