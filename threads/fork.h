/* What lets the child of a fork, which has one thread, use state that the parent's threads shared.
 */
#pragma once

/* One lock for the whole process, for short sections only. No fork happens while it is held. */
void fork_lock(void);
void fork_unlock(void);

/* Grows by one in the child of each fork. Threads noted at another depth do not exist. */
unsigned fork_depth(void);
