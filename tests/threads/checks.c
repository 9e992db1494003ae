/* The record is not atomic, so ThreadSanitizer also reports any ordering that the pool breaks. */
#include "tests/threads/checks.h"

#include <glob.h>
#include <sched.h>
#include <stdlib.h>

enum { MOST_WORKERS = 64, MOST_ITEMS = 48 };

typedef struct Record {
    const Pass *passes;
    int size;
    char (*times_done)[MOST_ITEMS];
    bool busy[MOST_WORKERS];
    atomic_bool broken;
} Record;

static int random_below(uint64_t *state, int bound) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)bound);
}

static int share_of(Pass pass, int item) {
    int share = 0;
    while (pass.items * (share + 1) / pass.shares <= item)
        share++;
    return share;
}

static bool dependencies_are_done(const Record *record, int pass, int item) {
    Pass now = record->passes[pass];
    Pass before = record->passes[pass - 1];
    for (int earlier = 0; earlier < before.items; earlier++) {
        int apart = abs(share_of(now, item) - share_of(before, earlier));
        bool needed = !now.after_neighbours || apart <= 1 || apart == now.shares - 1;
        if (needed && record->times_done[pass - 1][earlier] != 1)
            return false;
    }
    return true;
}

static void note_item(void *context, int pass, int item, int worker) {
    Record *record = context;
    if (worker >= record->size || record->busy[worker] ||
        (pass > 0 && !dependencies_are_done(record, pass, item)))
        atomic_store(&record->broken, true);
    record->busy[worker] = true;
    if ((pass * 31 + item) % 61 == 0) /* as if it were preempted */
        sched_yield();
    record->times_done[pass][item]++;
    record->busy[worker] = false;
}

static void draw_passes(Pass *passes, int count, int size, uint64_t *seed) {
    int width = 1 + random_below(seed, size);
    for (int i = 0; i < count; i++) {
        bool neighbours = i > 0 && random_below(seed, 2);
        int shares = neighbours ? passes[i - 1].shares : 1 + random_below(seed, width);
        int spare = random_below(seed, 2) ? 0 : random_below(seed, MOST_ITEMS - shares);
        passes[i] = (Pass){shares + spare, shares, neighbours};
    }
}

static bool check_list(Team *team, int size, int count, uint64_t *seed) {
    Pass *passes = calloc((size_t)count, sizeof(Pass));
    Record record = {passes, size, .times_done = calloc((size_t)count, MOST_ITEMS)};
    draw_passes(passes, count, size, seed);
    StopFlag stop = 0;
    bool holds = team_run(team, passes, count, note_item, &record, &stop) && !record.broken;
    for (int pass = 0; pass < count; pass++)
        for (int item = 0; item < MOST_ITEMS; item++)
            holds = holds && record.times_done[pass][item] == (item < passes[pass].items);
    free(record.times_done);
    free(passes);
    return holds;
}

bool random_lists_hold(Team *team, int size, int lists, int longest, uint64_t seed) {
    for (int list = 0; list < lists; list++) {
        if (!check_list(team, size, 1 + random_below(&seed, longest), &seed))
            return false;
        if (random_below(&seed, 8) == 0)
            team_release_helpers(team);
    }
    return true;
}

typedef struct Barrier {
    atomic_int missing;
    void (*visit)(int worker);
} Barrier;

static void wait_at_barrier(void *context, int pass, int item, int worker) {
    (void)pass, (void)item;
    Barrier *barrier = context;
    if (barrier->visit)
        barrier->visit(worker);
    atomic_fetch_sub(&barrier->missing, 1);
    while (atomic_load(&barrier->missing) > 0)
        sched_yield();
}

bool run_barrier(Team *team, int size, void (*visit)(int worker)) {
    StopFlag stop = 0;
    return team_run(team, &(Pass){size, size, false}, 1, wait_at_barrier, &(Barrier){size, visit},
                    &stop);
}

int threads_in_process(void) {
    glob_t found;
    glob("/proc/self/task/*", 0, NULL, &found);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}
