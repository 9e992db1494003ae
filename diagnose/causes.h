/* The kinds of bottleneck, and finding those that follow from a kernel's counts. */
#pragma once

#include "diagnose/costs.h"

typedef enum BottleneckKind {
    EMPTY_LANES,
    MASKED_CELLS,
    GATHERS,
    END_OF_GROUP,
    WAIT,
    RAGGED_ROWS,
    REREADS,
    MERGING
} BottleneckKind;

/* One cause at one place in the source. */
typedef struct Bottleneck {
    BottleneckKind kind;
    Place place;
    const Account *account; /* of a merged step, the kernel with the most work */
    const char *words;      /* to follow the kernel's name, for the costliest call */
    const char *change;     /* that the user can make, as a sentence with no stop; or null */
    double seconds, costliest;
    double count;
    bool
        changes_work; /* the change leaves the kernel with less to do, and so may save nearly all */
    double gain;      /* the plan's time, over its time after the change */
} Bottleneck;

typedef LIST(Bottleneck) BottleneckList;

/* A profile has measured the counts, and `explain` supposes that the data is in no order. */
void add_causes(Arena *arena, BottleneckList *list, const Account *account);
