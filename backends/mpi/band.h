/* Turns some of this rank's rows of a sweep into work for a local backend. See
 * backends/mpi/sweep.h. */
#pragma once

#include "backends/mpi/local.h"
#include "backends/mpi/sweep.h"

#define ALL_ROWS ((Rows){INT64_MIN, INT64_MAX})

typedef LIST(Want) WantList;

/* Rows that were computed apart from their share, because the band also needed its neighbour's. */
typedef struct Homecoming {
    char *into;
    const char *from;
    int64_t bytes;
} Homecoming;

typedef struct Band {
    LocalWork work;
    LIST(Homecoming) homecomings;
    bool waits; /* for the exchange */
} Band;

/* The band of the rows that this rank owns within `limits`. What it needs from elsewhere is added
 * to `wants`, as the same number of wants on every rank. Each step's part is a copy of `part`, with
 * its own rows. The values that the sweep keeps must have their storage. */
Band band_prepare(Cluster *cluster, const Sweep *sweep, Rows limits, Part part, WantList *wants);

/* Whether the band of all this rank's rows would need no copy of them. */
bool band_fits_margins(Cluster *cluster, const Sweep *sweep);

/* Never throws. */
lk_status band_run(Cluster *cluster, Band *band);
