/* A chain: consecutive stencil steps that are run tile by tile, so that what passes between them
 * stays in cache. Time tiling and fusion are both this.
 *
 * Tiles overlap. Each works out, in scratch of its own, all that its part of the chain's outputs
 * depends on, so tiles never wait for each other. A tile is swept along axis 0 as a wavefront:
 * every member advances a few rows in turn, each a little behind the one before. So the scratch is
 * only a ring of rows, and values that do not live at the same time share a ring. */
#pragma once

#include "cpu/executor.h"

enum { LONGEST_CHAIN = 128 }; /* members */

/* Beyond a tile's own cells, on each axis. */
typedef struct Margin {
    int low[MAX_RANK], high[MAX_RANK];
} Margin;

/* An array that a chain reads or makes. */
typedef struct Track {
    Value *value;   /* its latest, if emits are added to it on the way */
    int born;       /* the member that writes it, or -1 if it is an input */
    int first_read; /* of an input */
    int last_read;  /* the last member that reads it, or -1 */
    bool is_kept;   /* it is wanted after the chain */
    int ring;       /* or -1: it is read from, or written to, its whole array */
    int oldest;     /* the first row that a reader still needs, relative to the front */
    int newest;     /* of an input: the last row that is read, relative to the front's last */
    bool is_swept;  /* an input that comes from memory, row by row as the front advances */
    Margin margin;
    Window whole; /* of an input, or one that is kept */
} Track;

/* An element of a track that a sparse step adds to or samples. */
typedef struct Point {
    int64_t index[MAX_RANK];
    Partial partial; /* or the sample */
    int order;
} Point;

typedef LIST(Point) PointList;

/* What a sparse step does to one track, as soon as its rows are made. */
typedef struct Touch {
    const Step *step;
    int track, slot;
    const Array *collector; /* that adds to it; null to sample it */
    PointList points;       /* in C order */
} Touch;

typedef struct Member {
    const Step *step;
    const Code *code;
    int *tracks; /* by slot; -1 for a collector */
    LIST(Touch) touches;
    Margin margin;
    int ahead; /* of the front, in rows */
} Member;

typedef struct Ring {
    const Value *model; /* for its type and trailing axes */
    int track;          /* the latest to use it */
    int newest, oldest; /* the rows in use, relative to the front, before it advances */
} Ring;

typedef enum Role { ROLE_MEMBER, ROLE_INJECTS, ROLE_SAMPLES, ROLE_FOLLOWS } Role;

typedef struct Tiling {
    int64_t size[MAX_RANK]; /* of a tile */
    int64_t cuts[MAX_RANK];
    int advance; /* rows of axis 0 at a time */
    int shares;
} Tiling;

typedef struct Chain {
    const Step *steps; /* the batch's */
    int first, end;    /* those that the chain takes */
    LIST(Role) roles;  /* of each of those */
    LIST(Member) members;
    LIST(Track) tracks;
    LIST(Ring) rings;
    int rank;
    Box region;                  /* the cells whose outputs are wanted */
    int64_t extent[MAX_RANK];    /* the largest of its domains' */
    bool wraps[MAX_RANK];        /* a member reads another's output round this axis */
    bool is_staggered[MAX_RANK]; /* the domains differ in this extent */
    bool repeats;                /* some kernel comes twice */
    Margin margin;               /* the widest of the members' */
    Tiling tiling;
    const char *stopped_by,
        *stopped_at; /* why it is no longer, and the array, if one is to blame */
} Chain;

/* ---- chain.c ---- */

/* The longest chain from step `first` with up to `depth` members, which may have none. It is in the
 * executor's arena, with its margins and rings worked out. */
Chain *find_chain(Executor *executor, const Step *steps, int first, int count, int depth);
int find_track(const Chain *chain, const Value *value);
/* Of its inputs, and the tracks that it keeps. */
int64_t bytes_in_memory(const Chain *chain);

/* ---- depth.c ---- */

/* A chain from step `first` with its tiling, or null if the step is better run by itself. */
Chain *choose_chain(Executor *executor, const Step *steps, int first, int count);

/* ---- tiling.c ---- */

/* Sets the tiling that suits the chain best, and returns its cycles for each cell of the region. */
double choose_tiling(const Executor *executor, Chain *chain);
/* The same, if each step ran by itself. */
double untiled_cycles(const Executor *executor, const Chain *chain);
const char *why_no_gain(const Executor *executor, const Chain *chain);
/* The bytes of one cell of a track, with its components. */
int64_t cell_bytes(const Chain *chain, const Value *value);

/* ---- tiles.c ---- */

/* Adds the chain's pass. Its inputs' and kept tracks' windows must be set. Returns the last
 * member's sinks, a row for each of `*count` tiles, or null. */
Sink *add_tiles(Executor *executor, const Chain *chain, bool streams, int *count);

/* ---- prefetch.c ---- */

typedef struct Prefetcher {
    const Chain *chain;
    const Box *owned;
    int64_t front, lines; /* the cache lines to fetch at a time */
    int track;
    Box box;
    int64_t row[MAX_RANK];
    const char *next, *end; /* in that row */
} Prefetcher;

/* For what a tile will read once it has advanced from `front`. */
Prefetcher prefetcher_new(const Chain *chain, const Box *owned, int64_t front);
/* Does one member's share. */
void prefetch_some(Prefetcher *prefetcher);

/* ---- sparse.c ---- */

/* Whether a kernel reads the same elements whatever the parameters in `slots`, a set of bits, hold.
 */
bool reads_blindly(Arena *arena, const Function *kernel, uint64_t slots);
/* Before the tiles run: finds the points of every touch. */
void find_points(Executor *executor, Chain *chain);
/* Applies a touch to the cells of a box that a member has just made. Only their owner samples.
 * Returns false if a sum overflows. */
bool touch_box(const Touch *touch, int rank, const Window *window, const Box *made,
               const Box *owned);
/* After the tiles: computes the sampling steps' outputs. */
void finish_sampling(Executor *executor, const Chain *chain);
