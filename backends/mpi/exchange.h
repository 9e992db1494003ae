/* Brings boxes of arrays to the ranks that want them. Halos, tables, slices and changes of split
 * are all this one exchange. */
#pragma once

#include "backends/mpi/split.h"

/* An array as one rank knows it. */
typedef struct Distribution {
    Type type;
    int planes; /* see memory_axis() */
    Split split;
    Box room;      /* round this rank's box, with margins for halos */
    char *data;    /* for the room */
    char *replica; /* all of the array, if this rank has it; or null */
} Distribution;

/* For a box of such an array that lies at `data`, with no gaps. */
Window window_for(const Distribution *array, const Box *room, const void *data);

static inline Window own_window(const Distribution *array) {
    return window_for(array, &array->room, array->data);
}

/* Each rank lists fetches from the same arrays in the same order, with boxes of its own choosing.
 * A box may be empty, and may pass an end of the array, but is no longer than the array. */
typedef struct Fetch {
    Distribution from;
    Box box;
    Window into;
} Fetch;

/* Collective. Returns whether any rank has fetched anything. Nothing may throw between these two.
 */
bool exchange_start(Cluster *cluster, const Fetch *fetches, int count);
void exchange_finish(Cluster *cluster);
/* Both, for one fetch. It is collective only if the array is split. */
void exchange_now(Cluster *cluster, const Fetch *fetch);
