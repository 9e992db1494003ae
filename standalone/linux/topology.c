/* Stands in for threads/topology.c. It reads only the first core's caches, as hwloc would be one
 * more library to link, and takes longer to start than a first call may. */
#include "threads/topology.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "threads/resources.h"

enum { LONGEST_LINE = MOST_CORES / 3 };

static bool read_fact(int cache, const char *name, char line[LONGEST_LINE]) {
    snprintf(line, LONGEST_LINE, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, name);
    FILE *file = fopen(line, "re");
    if (!file)
        return false;
    bool has_line = fgets(line, LONGEST_LINE, file);
    fclose(file);
    return has_line;
}

static int count_sharers(const char *mask) {
    int count = 0;
    for (; *mask; mask++)
        if (isxdigit((unsigned char)*mask))
            count += __builtin_popcountl(strtoul((char[]){*mask, '\0'}, NULL, 16));
    return count;
}

static void read_caches(int64_t bytes[3]) {
    char line[LONGEST_LINE];
    for (int cache = 0; read_fact(cache, "level", line); cache++) {
        long level = strtol(line, NULL, 10);
        if (level < 1 || level > 3 || !read_fact(cache, "type", line) || *line == 'I' ||
            !read_fact(cache, "size", line))
            continue;
        int64_t size = strtoll(line, NULL, 10) << 10;
        if (size > 0 && read_fact(cache, "shared_cpu_map", line))
            bytes[level - 1] = size / most(count_sharers(line), 1);
    }
}

Topology topology_read(void) {
    Resources resources = resources_read();
    Allowance allowance = resources_divide(&resources, &(Sharers){0});
    Topology topology = {allowance.threads, MODEST_CACHES, allowance.memory, "CPU"};
    read_caches(topology.cache);
    return topology;
}
