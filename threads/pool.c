/* Finds workers for teams: the pool's own threads, called helpers, or threads that the host lends.
 *
 * A team becomes active with its first parallel pass, and stays so until it releases its helpers.
 * Helpers take slots in the active teams, spread evenly. That bookkeeping is under fork_lock(); the
 * work itself, on the team's queue, takes no lock. */
#include "threads/pool.h"

#include <fenv.h>
#include <math.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "threads/affinity.h"
#include "threads/backoff.h"
#include "threads/event_count.h"
#include "threads/fork.h"
#include "threads/openmp.h"
#include "threads/queue.h"
#include "threads/thread.h"

typedef struct Helper {
    Pool *pool;
    pthread_t thread;
    int slot; /* the one that it prefers, so that a share's data stays in its cache between runs */
} Helper;

struct Pool {
    PoolOptions options;
    Affinity cores; /* its creator's, as the thread that starts a helper may be pinned to one */
    unsigned depth; /* the fork_depth() at which the helpers and teams below were valid */
    bool closing;
    Team *teams;         /* the active ones */
    atomic_uint changes; /* counts the events that may give an idle helper something to do */
    EventCount changed;
    int started;
    Helper helpers[];
};

struct Team {
    Pool *pool;
    Queue *queue;
    Team *next;
    unsigned depth; /* the fork_depth() at which `wanted`, `helpers` and `taken` were valid */
    int size;
    int wanted;  /* slots, with the caller's; 0 unless it is active */
    int helpers; /* those in its slots */
    bool freed;  /* by its owner; the last helper to leave frees the memory */
    bool taken[];
};

/* ---- Helpers --------------------------------------------------------------------------------- */

static void destroy_team(Team *team) {
    queue_free(team->queue);
    memory_free(team);
}

static Team *team_with_fewest_helpers(const Pool *pool) {
    Team *fewest = NULL;
    for (Team *team = pool->teams; team; team = team->next)
        if (team->helpers + 1 < team->wanted && (!fewest || team->helpers < fewest->helpers))
            fewest = team;
    return fewest;
}

static int free_slot(const Team *team, int preferred) {
    if (preferred < team->wanted && !team->taken[preferred])
        return preferred;
    int slot = team->wanted - 1;
    while (team->taken[slot])
        slot--;
    return slot;
}

/* This and the next are entered and left with the lock held. */
static void serve(const Helper *helper, Team *team) {
    int slot = free_slot(team, helper->slot);
    size_t dismissals = queue_dismissals(team->queue);
    team->taken[slot] = true;
    team->helpers++;
    fork_unlock();
    queue_help(team->queue, slot, dismissals);
    fork_lock();
    team->taken[slot] = false;
    if (--team->helpers == 0 && team->freed)
        destroy_team(team);
}

static void await_change(Pool *pool) {
    unsigned seen = atomic_load(&pool->changes);
    fork_unlock();
    Backoff backoff = {0};
    while (atomic_load(&pool->changes) == seen) {
        if (backoff_pause(&backoff) != BACKOFF_SLEEP)
            continue;
        unsigned key = event_count_prepare(&pool->changed);
        if (atomic_load(&pool->changes) == seen)
            event_count_wait(&pool->changed, key, INFINITY);
    }
    fork_lock();
}

static void *run_helper(void *argument) {
    const Helper *helper = argument;
    Pool *pool = helper->pool;
    pool_place_thread(pool);
    fork_lock();
    while (!pool->closing) {
        Team *team = team_with_fewest_helpers(pool);
        if (team)
            serve(helper, team);
        else
            await_change(pool);
    }
    fork_unlock();
    return NULL;
}

static void notify_change(Pool *pool) {
    atomic_fetch_add(&pool->changes, 1);
    event_count_notify(&pool->changed);
}

static bool start_helpers(Pool *pool, int count) {
    for (; pool->started < count; pool->started++) {
        Helper *helper = &pool->helpers[pool->started];
        *helper = (Helper){.pool = pool, .slot = pool->started + 1};
        if (!thread_start(&helper->thread, run_helper, helper))
            return false;
    }
    return true;
}

/* ---- Pools ----------------------------------------------------------------------------------- */

Pool *pool_create(PoolOptions options) {
    Pool *pool = memory_new(sizeof(Pool) + sizeof(Helper) * (size_t)options.threads);
    if (!pool)
        return NULL;
    options.openmp = options.openmp && !options.lend;
    if (options.openmp)
        options.lend = openmp_lender();
    pool->options = options;
    pool->depth = fork_depth();
    pool->cores = affinity_read();
    return pool;
}

void pool_place_thread(const Pool *pool) {
    affinity_apply(&pool->cores);
}

/* Takes the lock. In the child of a fork, it also forgets the parent's threads. */
static void lock_pool(Pool *pool) {
    fork_lock();
    if (pool->depth != fork_depth()) {
        pool->depth = fork_depth();
        pool->started = 0;
        pool->teams = NULL;
    }
}

void pool_free(Pool *pool) {
    if (!pool)
        return;
    lock_pool(pool);
    pool->closing = true;
    fork_unlock();
    notify_change(pool);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i].thread, NULL);
    memory_free(pool);
}

/* After a fork, libgomp waits for ever for the parent's threads. */
static bool uses_lent_threads(const Pool *pool) {
    return pool->options.lend && !(pool->options.openmp && fork_depth() > 0);
}

/* ---- Teams ----------------------------------------------------------------------------------- */

Team *team_create(Pool *pool, int size) {
    Team *team = memory_new(sizeof(Team) + sizeof(bool) * (size_t)size);
    if (team) {
        team->pool = pool;
        team->size = size;
        team->depth = fork_depth();
    }
    return team;
}

static void forget_parents_helpers(Team *team) {
    if (team->depth == fork_depth())
        return;
    team->depth = fork_depth();
    team->wanted = team->helpers = 0;
    for (int slot = 0; slot < team->size; slot++)
        team->taken[slot] = false;
}

/* Dismisses the helpers of teams with more than a fair number, so that they choose again. */
static void rebalance_helpers(const Pool *pool) {
    int teams = 0;
    for (const Team *team = pool->teams; team; team = team->next)
        teams++;
    for (const Team *team = pool->teams; team; team = team->next)
        if (team->helpers > most(1, pool->started / teams))
            queue_dismiss_helpers(team->queue);
}

/* Asks for enough helpers to fill `slots`. */
static bool request_helpers(Team *team, int slots) {
    forget_parents_helpers(team);
    if (slots <= team->wanted)
        return true;
    Pool *pool = team->pool;
    lock_pool(pool);
    int helpers = slots - 1; /* over all active teams */
    for (const Team *other = pool->teams; other; other = other->next)
        helpers += other == team ? 0 : other->wanted - 1;
    bool started = start_helpers(pool, (int)least(helpers, pool->options.threads - 1));
    if (started) {
        if (!team->wanted) {
            team->next = pool->teams;
            pool->teams = team;
        }
        team->wanted = slots;
        rebalance_helpers(pool);
    }
    fork_unlock();
    notify_change(pool);
    return started;
}

void team_release_helpers(Team *team) {
    forget_parents_helpers(team);
    if (!team->wanted)
        return;
    fork_lock();
    Team **link = &team->pool->teams;
    while (*link != team)
        link = &(*link)->next;
    *link = team->next;
    team->wanted = 0;
    fork_unlock();
    queue_dismiss_helpers(team->queue);
}

void team_free(Team *team) {
    if (!team)
        return;
    if (!team->queue) { /* no helper has ever joined it */
        memory_free(team);
        return;
    }
    team_release_helpers(team);
    fork_lock();
    team->freed = true;
    if (team->helpers == 0)
        destroy_team(team);
    fork_unlock();
}

static void work_alone(const Pass *passes, int count, DoItem *work, void *context, StopFlag *stop) {
    for (int pass = 0; pass < count; pass++)
        for (int item = 0; item < passes[pass].items && !atomic_load(stop); item++)
            work(context, pass, item, 0);
}

static void work_as_lent(void *queue, int slot) {
    queue_finish(queue, slot);
}

/* The host gets the default floating-point mode, which any thread that it starts will inherit. */
static void borrow_threads(const Team *team, int count) {
    const PoolOptions *options = &team->pool->options;
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    options->lend(options->lend_context, count, work_as_lent, team->queue);
    fesetenv(&callers);
}

bool team_run(Team *team, const Pass *passes, int count, DoItem *work, void *context,
              StopFlag *stop) {
    int width = 1;
    for (int pass = 0; pass < count; pass++)
        width = (int)most(width, passes[pass].shares);
    if (width == 1) {
        work_alone(passes, count, work, context, stop);
        return true;
    }

    bool lent = uses_lent_threads(team->pool);
    if (!team->queue)
        team->queue = queue_create(team->size);
    if (!team->queue || (!lent && !request_helpers(team, width)))
        return false;
    for (int offset = 0; offset < count && !atomic_load(stop); offset += QUEUE_PASSES) {
        int length = (int)least(count - offset, QUEUE_PASSES);
        queue_submit(team->queue,
                     &(PassList){passes + offset, length, offset, width, work, context, stop});
        if (lent)
            borrow_threads(team, width);
        /* With lent threads, this finds the list finished unless the host failed to lend any. */
        queue_finish(team->queue, 0);
    }
    return true;
}
