#include "threads/copy.h"

#include <string.h>

#include "base/numbers.h"

enum { ITEM_BYTES = 64 << 10, FEWEST_ITEMS = 8, MOST_THREADS = 16 /* fill any bus */ };

typedef struct Copy {
    char *to;
    const char *from;
    int64_t bytes;
} Copy;

static void copy_item(void *context, int pass, int item, int worker) {
    (void)pass, (void)worker;
    const Copy *copy = context;
    int64_t at = (int64_t)item * ITEM_BYTES;
    memcpy(copy->to + at, copy->from + at, (size_t)least(copy->bytes - at, ITEM_BYTES));
}

void pool_copy(Pool *pool, int threads, void *to, const void *from, size_t bytes) {
    Copy copy = {to, from, (int64_t)bytes};
    Pass pass = {.items = (int)ceiling_divide(copy.bytes, ITEM_BYTES)};
    pass.shares = (int)least(least(threads, MOST_THREADS), pass.items);
    Team *team = pass.items >= FEWEST_ITEMS && threads > 1 ? team_create(pool, pass.shares) : NULL;
    StopFlag never = 0;
    if (!team || !team_run(team, &pass, 1, copy_item, &copy, &never))
        memcpy(to, from, bytes);
    if (team)
        team_free(team);
}
