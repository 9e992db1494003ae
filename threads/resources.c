#include "threads/resources.h"

#include <math.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/numbers.h"

Resources resources_read(void) {
    return (Resources){affinity_read(), cgroups_read("/proc/self/cgroup", "/sys/fs/cgroup"),
                       sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
}

static bool has_core(const Resources *resources, int core) {
    return CPU_ISSET_S(core, sizeof resources->affinity.mask, resources->affinity.mask);
}

static bool is_in_cgroup(const Resources *resources, const Cgroup *group) {
    const Cgroups *groups = &resources->cgroups;
    for (int i = 0; i < groups->count; i++)
        if (groups->items[i].device == group->device && groups->items[i].inode == group->inode)
            return true;
    return false;
}

void sharers_add(Sharers *sharers, const Resources *own, const Resources *other) {
    sharers->of_machine++;
    for (int core = 0; core < MOST_CORES; core++)
        sharers->of_core[core] += has_core(other, core);
    for (int i = 0; i < own->cgroups.count; i++)
        sharers->of_cgroup[i] += is_in_cgroup(other, &own->cgroups.items[i]);
}

Allowance resources_divide(const Resources *own, const Sharers *sharers) {
    double cores = 0;
    for (int core = 0; core < MOST_CORES; core++)
        if (has_core(own, core))
            cores += 1.0 / (sharers->of_core[core] + 1);
    if (cores == 0) /* the mask is unknown */
        cores = (double)sysconf(_SC_NPROCESSORS_ONLN) / (sharers->of_machine + 1);

    int64_t memory = own->memory / (sharers->of_machine + 1);
    for (int i = 0; i < own->cgroups.count; i++) {
        const Cgroup *group = &own->cgroups.items[i];
        int users = sharers->of_cgroup[i] + 1;
        if (group->cores > 0)
            cores = fmin(cores, group->cores / users);
        if (group->memory)
            memory = least(memory, group->memory / users);
    }
    return (Allowance){(int)fmax(cores + 1e-6, 1), memory}; /* so that three thirds make one */
}
