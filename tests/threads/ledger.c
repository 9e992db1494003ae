/* The ledger is plain memory, so ThreadSanitizer also sees any order that the pool fails to keep.
 */
#include "tests/threads/ledger.h"

#include <glob.h>
#include <sched.h>
#include <stdlib.h>

enum { MOST_WORKERS = 64, MOST_ITEMS = 48 };

typedef struct Ledger {
    const Pass *passes;
    int size;
    char (*times_done)[MOST_ITEMS];
    bool busy[MOST_WORKERS];
    atomic_bool broken;
} Ledger;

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

static bool dependencies_are_done(const Ledger *ledger, int pass, int item) {
    Pass now = ledger->passes[pass];
    Pass before = ledger->passes[pass - 1];
    for (int earlier = 0; earlier < before.items; earlier++) {
        int apart = abs(share_of(now, item) - share_of(before, earlier));
        bool needed = !now.after_neighbours || apart <= 1 || apart == now.shares - 1;
        if (needed && ledger->times_done[pass - 1][earlier] != 1)
            return false;
    }
    return true;
}

static void note_item(void *context, int pass, int item, int worker) {
    Ledger *ledger = context;
    if (worker >= ledger->size || ledger->busy[worker] ||
        (pass > 0 && !dependencies_are_done(ledger, pass, item)))
        atomic_store(&ledger->broken, true);
    ledger->busy[worker] = true;
    if ((pass * 31 + item) % 61 == 0) /* as if it lost its core */
        sched_yield();
    ledger->times_done[pass][item]++;
    ledger->busy[worker] = false;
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

static bool list_holds(Team *team, int size, int count, uint64_t *seed) {
    Pass *passes = calloc((size_t)count, sizeof(Pass));
    Ledger ledger = {passes, size, .times_done = calloc((size_t)count, MOST_ITEMS)};
    draw_passes(passes, count, size, seed);
    StopFlag stop = 0;
    bool holds = team_run(team, passes, count, note_item, &ledger, &stop) && !ledger.broken;
    for (int pass = 0; pass < count; pass++)
        for (int item = 0; item < MOST_ITEMS; item++)
            holds = holds && ledger.times_done[pass][item] == (item < passes[pass].items);
    free(ledger.times_done);
    free(passes);
    return holds;
}

bool random_lists_hold(Team *team, int size, int lists, int longest, uint64_t seed) {
    for (int list = 0; list < lists; list++) {
        if (!list_holds(team, size, 1 + random_below(&seed, longest), &seed))
            return false;
        if (random_below(&seed, 8) == 0)
            team_rest(team);
    }
    return true;
}

typedef struct Meeting {
    atomic_int absent;
    void (*visit)(int worker);
} Meeting;

static void meet(void *context, int pass, int item, int worker) {
    (void)pass, (void)item;
    Meeting *meeting = context;
    if (meeting->visit)
        meeting->visit(worker);
    atomic_fetch_sub(&meeting->absent, 1);
    while (atomic_load(&meeting->absent) > 0)
        sched_yield();
}

bool all_workers_meet(Team *team, int size, void (*visit)(int worker)) {
    StopFlag stop = 0;
    return team_run(team, &(Pass){size, size, false}, 1, meet, &(Meeting){size, visit}, &stop);
}

int threads_in_process(void) {
    glob_t found;
    glob("/proc/self/task/*", 0, NULL, &found);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}
