/* Where a team's list of passes is posted, and its items are claimed. It knows nothing of where the
 * workers come from. Each worker has a seat, whose number is also that of its own share, and no two
 * threads use one seat at the same time. */
#pragma once

#include <stddef.h>

#include "threads/pool.h"

typedef struct Board Board;

enum { BOARD_PASSES = 1024 }; /* the most in one list */

/* Null when memory runs out. */
Board *board_create(int seats);
/* No thread may be in a call on it. */
void board_free(Board *board);

/* Posts a list, once the last is finished. `width` is the most shares that any pass has. `work` is
 * told that the list starts at pass number `offset`. */
typedef struct Posting {
    const Pass *passes;
    int count, offset, width;
    DoItem *work;
    void *context;
    StopFlag *stop;
} Posting;

void board_post(Board *board, const Posting *posting);

/* Works until the posted list is finished, doing all of it if nobody else comes. */
void board_finish(Board *board, int seat);

/* Works on list after list, in the passes that have a share for this seat, until board_recall()
 * moves the count of recalls on from `recalls`. */
void board_help(Board *board, int seat, size_t recalls);
size_t board_recalls(const Board *board);
void board_recall(Board *board);
