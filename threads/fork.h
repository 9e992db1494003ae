/* Fork safety: lets a child, which has one thread, use state that the parent's threads shared. */
#pragma once

/* One lock for the whole process, for short sections only. No fork happens while it is held. */
void fork_lock(void);
void fork_unlock(void);

/* Grows by one in the child of each fork. Threads started at another depth do not exist here. */
unsigned fork_depth(void);
