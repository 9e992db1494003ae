/* A team's work-stealing queue, which holds one list of passes at a time. It does not know where
 * the workers come from. Each worker has a slot, whose number is also that of its own share. No two
 * threads use one slot at the same time. */
#pragma once

#include <stddef.h>

#include "threads/pass.h"

typedef struct Queue Queue;

enum { QUEUE_PASSES = 1024 }; /* the most in one list */

/* Null when memory runs out. */
Queue *queue_create(int slots);
/* No thread may be in a call on it. */
void queue_free(Queue *queue);

typedef struct PassList {
    const Pass *passes;
    int count;
    int offset; /* the number that `work` is given for the first pass */
    int width;  /* the most shares that any pass has */
    DoItem *work;
    void *context;
    StopFlag *stop;
} PassList;

/* The previous list must be finished. */
void queue_submit(Queue *queue, const PassList *list);

/* Works until the submitted list is finished, doing all of it if no other worker joins. */
void queue_finish(Queue *queue, int slot);

/* Works on each list that is submitted, in the passes that have a share for this slot. Returns once
 * queue_dismiss_helpers() has been called since queue_dismissals() returned `dismissals`. */
void queue_help(Queue *queue, int slot, size_t dismissals);
size_t queue_dismissals(const Queue *queue);
void queue_dismiss_helpers(Queue *queue);
