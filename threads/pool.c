/* Finds workers for teams: the pool's own threads, called helpers, or threads that the host lends.
 *
 * A team enlists with its first shared pass, and stays until it rests. Helpers take seats in the
 * enlisted teams, spread evenly. That bookkeeping is under fork_lock(); the work itself, on the
 * team's board, takes no lock. */
#include "threads/pool.h"

#include <fenv.h>
#include <math.h>
#include <sched.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "threads/bell.h"
#include "threads/board.h"
#include "threads/fork.h"
#include "threads/openmp.h"
#include "threads/patience.h"
#include "threads/thread.h"

typedef struct Helper {
    Pool *pool;
    pthread_t thread;
    int seat; /* the one that it prefers, so that a share's data stays in its cache between runs */
} Helper;

struct Pool {
    PoolOptions options;
    cpu_set_t cores; /* its creator's, as the thread that starts a helper may be pinned to one */
    unsigned depth;  /* the fork_depth() at which the helpers and teams below were noted */
    bool closing;
    Team *teams;         /* those enlisted */
    atomic_uint changes; /* counts the events that may give an idle helper something to do */
    Bell changed;
    int started;
    Helper helpers[];
};

struct Team {
    Pool *pool;
    Board *board;
    Team *next;
    unsigned depth; /* the fork_depth() at which the rest was noted */
    int size;
    int wanted; /* seats, with the caller's; 0 unless it is enlisted */
    int seated; /* helpers */
    bool freed; /* by its owner, which leaves the memory to the last helper */
    bool taken[];
};

/* ---- Helpers --------------------------------------------------------------------------------- */

static void destroy_team(Team *team) {
    board_free(team->board);
    memory_free(team);
}

static Team *neediest_team(const Pool *pool) {
    Team *neediest = NULL;
    for (Team *team = pool->teams; team; team = team->next)
        if (team->seated + 1 < team->wanted && (!neediest || team->seated < neediest->seated))
            neediest = team;
    return neediest;
}

static int free_seat(const Team *team, int preferred) {
    if (preferred < team->wanted && !team->taken[preferred])
        return preferred;
    int seat = team->wanted - 1;
    while (team->taken[seat])
        seat--;
    return seat;
}

/* This and the next are entered and left with the lock held. */
static void serve(const Helper *helper, Team *team) {
    int seat = free_seat(team, helper->seat);
    size_t recalls = board_recalls(team->board);
    team->taken[seat] = true;
    team->seated++;
    fork_unlock();
    board_help(team->board, seat, recalls);
    fork_lock();
    team->taken[seat] = false;
    if (--team->seated == 0 && team->freed)
        destroy_team(team);
}

static void await_change(Pool *pool) {
    unsigned seen = atomic_load(&pool->changes);
    fork_unlock();
    Patience patience = {0};
    while (atomic_load(&pool->changes) == seen) {
        if (patience_wait(&patience) != ADVICE_SLEEP)
            continue;
        unsigned heard = bell_listen(&pool->changed);
        if (atomic_load(&pool->changes) == seen)
            bell_sleep(&pool->changed, heard, INFINITY);
    }
    fork_lock();
}

static void *run_helper(void *argument) {
    const Helper *helper = argument;
    Pool *pool = helper->pool;
    sched_setaffinity(0, sizeof pool->cores, &pool->cores); /* refused if they are unknown */
    fork_lock();
    while (!pool->closing) {
        Team *team = neediest_team(pool);
        if (team)
            serve(helper, team);
        else
            await_change(pool);
    }
    fork_unlock();
    return NULL;
}

static void announce_change(Pool *pool) {
    atomic_fetch_add(&pool->changes, 1);
    bell_ring(&pool->changed);
}

static bool start_helpers(Pool *pool, int count) {
    for (; pool->started < count; pool->started++) {
        Helper *helper = &pool->helpers[pool->started];
        *helper = (Helper){.pool = pool, .seat = pool->started + 1};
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
    sched_getaffinity(0, sizeof pool->cores, &pool->cores);
    return pool;
}

/* Takes the lock. In the child of a fork, it also forgets the threads that did not come along. */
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
    announce_change(pool);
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
    team->wanted = team->seated = 0;
    for (int seat = 0; seat < team->size; seat++)
        team->taken[seat] = false;
}

/* Has the helpers of teams with more than their part choose again. */
static void spread_helpers(const Pool *pool) {
    int teams = 0;
    for (const Team *team = pool->teams; team; team = team->next)
        teams++;
    for (const Team *team = pool->teams; team; team = team->next)
        if (team->seated > most(1, pool->started / teams))
            board_recall(team->board);
}

/* Asks for enough helpers to fill `seats`. */
static bool enlist(Team *team, int seats) {
    forget_parents_helpers(team);
    if (seats <= team->wanted)
        return true;
    Pool *pool = team->pool;
    lock_pool(pool);
    int helpers = seats - 1;
    for (const Team *other = pool->teams; other; other = other->next)
        helpers += other == team ? 0 : other->wanted - 1;
    bool started = start_helpers(pool, (int)least(helpers, pool->options.threads - 1));
    if (started) {
        if (!team->wanted) {
            team->next = pool->teams;
            pool->teams = team;
        }
        team->wanted = seats;
        spread_helpers(pool);
    }
    fork_unlock();
    announce_change(pool);
    return started;
}

void team_rest(Team *team) {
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
    board_recall(team->board);
}

void team_free(Team *team) {
    if (!team)
        return;
    if (!team->board) { /* no helper has heard of it */
        memory_free(team);
        return;
    }
    team_rest(team);
    fork_lock();
    team->freed = true;
    if (team->seated == 0)
        destroy_team(team);
    fork_unlock();
}

static void work_alone(const Pass *passes, int count, DoItem *work, void *context, StopFlag *stop) {
    for (int pass = 0; pass < count; pass++)
        for (int item = 0; item < passes[pass].items && !atomic_load(stop); item++)
            work(context, pass, item, 0);
}

static void work_as_lent(void *board, int seat) {
    board_finish(board, seat);
}

/* The host gets the default floating-point mode, which any thread that it starts will inherit. */
static void borrow_threads(const Team *team, int count) {
    const PoolOptions *options = &team->pool->options;
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    options->lend(options->lend_context, count, work_as_lent, team->board);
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
    if (!team->board)
        team->board = board_create(team->size);
    if (!team->board || (!lent && !enlist(team, width)))
        return false;
    for (int offset = 0; offset < count && !atomic_load(stop); offset += BOARD_PASSES) {
        int length = (int)least(count - offset, BOARD_PASSES);
        board_post(team->board,
                   &(Posting){passes + offset, length, offset, width, work, context, stop});
        if (lent)
            borrow_threads(team, width);
        /* With lent threads, this finds the list finished unless the host failed to lend any. */
        board_finish(team->board, 0);
    }
    return true;
}
