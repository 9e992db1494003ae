/* The hardware is read once, through hwloc. The limits can change, and are read at each call. */
#include "threads/topology.h"

#include <hwloc.h>
#include <pthread.h>
#include <stdio.h>

#include "base/numbers.h"
#include "threads/fork.h"
#include "threads/resources.h"

static Topology hardware = {.cache = MODEST_CACHES, .processor = "CPU"};

/* Bytes of this type of cache per hardware thread, for the smallest such cache; or 0. */
static int64_t cache_per_thread(hwloc_topology_t machine, hwloc_obj_type_t type) {
    int64_t smallest = 0;
    for (hwloc_obj_t cache = hwloc_get_next_obj_by_type(machine, type, NULL); cache;
         cache = cache->next_cousin) {
        int64_t part =
            (int64_t)cache->attr->cache.size / most(1, hwloc_bitmap_weight(cache->complete_cpuset));
        smallest = smallest ? least(smallest, part) : part;
    }
    return smallest;
}

static void describe(hwloc_topology_t machine) {
    static const hwloc_obj_type_t levels[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                              HWLOC_OBJ_L3CACHE};
    for (int level = 0; level < COUNT_OF(levels); level++) {
        int64_t bytes = cache_per_thread(machine, levels[level]);
        if (bytes)
            hardware.cache[level] = bytes;
    }
    hwloc_obj_t package = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0);
    const char *name = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    if (name)
        (void)snprintf(hardware.processor, sizeof hardware.processor, "%s", name);
}

static void load_and_describe(void) {
    hwloc_topology_t machine = NULL;
    if (hwloc_topology_init(&machine) != 0)
        return;
    /* Otherwise hwloc moves the host's thread to each core in turn. */
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(machine) == 0)
        describe(machine);
    hwloc_topology_destroy(machine);
}

/* hwloc takes locks of its own, which a fork must not inherit. */
static void read_hardware(void) {
    fork_lock();
    load_and_describe();
    fork_unlock();
}

Topology topology_read(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_hardware);
    Resources resources = resources_read();
    Allowance allowance = resources_divide(&resources, &(Sharers){0});
    Topology topology = hardware;
    topology.threads = allowance.threads;
    topology.memory = allowance.memory;
    return topology;
}
