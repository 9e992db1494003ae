/* The persistent thread pool, and the teams of workers that runs use. It knows nothing of plans.
 *
 * A team gets its work as a list of passes (parallel loops). Each pass is cut into shares, one for
 * each worker, and each share into items. A worker does its own share first, and steals from others
 * when it would otherwise wait. So the caller alone can finish any list, and a worker that is
 * preempted delays only its current item. */
#pragma once

#include "threads/pass.h"

typedef struct Pool Pool;
typedef struct Team Team;

typedef struct PoolOptions {
    int threads; /* with the caller; at least 1 */
    bool openmp;
    lk_lend_threads *lend;
    void *lend_context;
} PoolOptions;

/* Null when memory runs out. Threads start when a pass first needs them. */
Pool *pool_create(PoolOptions options);
/* All its teams must have been freed. */
void pool_free(Pool *pool);
/* Binds a thread that the library has started to the pool's cores, whatever mask it inherited. */
void pool_place_thread(const Pool *pool);

/* A team of up to `size` workers, whose worker 0 is whoever calls team_run(). Many teams may use
 * one pool at once. It costs nothing while it has no work. Null when memory runs out. */
Team *team_create(Pool *pool, int size);
void team_free(Team *team);

/* Does every item exactly once, and returns when all are done, without waiting for idle
 * workers. Once `stop` is raised no item is started, and it returns when those under way have
 * ended. Helpers stay with the team, until team_release_helpers(). Returns false, with nothing
 * done, if memory or a thread could not be had. */
bool team_run(Team *team, const Pass *passes, int count, DoItem *work, void *context,
              StopFlag *stop);

/* Says that no more work is coming soon, which frees the workers for other teams. */
void team_release_helpers(Team *team);
