#include "backends/mpi/cluster.h"

#include <sys/mman.h>

#include "base/numbers.h"

OwnedArray *cluster_allocate(Cluster *cluster, int64_t bytes) {
    OwnedArray *memory = services_of(cluster)->allocate(cluster->run, bytes);
    cluster->held_bytes += bytes;
    cluster->report.peak_bytes = most((int64_t)cluster->report.peak_bytes, cluster->held_bytes);
    return memory;
}

void cluster_release(Cluster *cluster, OwnedArray *memory) {
    if (memory)
        cluster->held_bytes -= view_bytes(&memory->view);
    owned_release(memory);
}

char *cluster_scratch(Cluster *cluster, int64_t bytes) {
    PUSH(&cluster->lasting, cluster->scratch, NULL);
    OwnedArray *memory = cluster_allocate(cluster, bytes);
    cluster->scratch.items[cluster->scratch.count - 1] = memory;
    return memory->view.data;
}

void cluster_tidy(Cluster *cluster) {
    while (cluster->scratch.count)
        cluster_release(cluster, cluster->scratch.items[--cluster->scratch.count]);
    arena_reset(&cluster->arena);
}

char *cluster_stand_ins(Cluster *cluster, int64_t bytes) {
    if (bytes && bytes <= cluster->stand_in_bytes)
        return cluster->stand_ins;
    if (cluster->stand_in_bytes)
        munmap(cluster->stand_ins, (size_t)cluster->stand_in_bytes);
    cluster->stand_in_bytes = 0;
    if (!bytes)
        return NULL;
    char *start = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        throw_out_of_memory(cluster->ranks.error, bytes, "the addresses of an array");
    madvise(start, (size_t)bytes, MADV_NOHUGEPAGE);
    cluster->stand_in_bytes = bytes;
    return cluster->stand_ins = start;
}
