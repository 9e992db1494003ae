/* Recognises the scatter-shaped ways of writing a kernel, and returns the parts that it matched.
 * The diagnostics name them, and the rewrites mend them. */
#pragma once

#include "ir/idioms/origins.h"

/* From the costliest to the mildest. */
typedef enum PatternKind {
    SCAN_PER_BIN,    /* a loop over data that accumulates only where a key matches the cell */
    SEARCH_PER_SLOT, /* a search of an array for the cell's own index */
    PREFIX_PER_CELL, /* a loop that accumulates all the data up to the cell, or from it on */
    ROW_PER_LANE,    /* neighbouring cells each walk along a row or block of their own */
    PATTERN_KINDS
} PatternKind;

typedef enum Match {
    MATCH_EQUAL,   /* key == bin */
    MATCH_NEAR,    /* abs(key - bin) is below `tolerance`, or at it if `test` allows */
    MATCH_BETWEEN, /* the key lies between `bin` and a second bound */
    MATCH_BEYOND   /* the key lies to one side of `bin`, which makes a cumulative histogram */
} Match;

/* In the rounds that count, `variable = op(variable, weight)`. With OP_FMA the weight is the fma
 * itself; with OP_SET the variable is just replaced, or changes in some other way. */
typedef struct Accumulation {
    Node *variable, *set;
    Op op;
    Node *weight;
} Accumulation;

typedef struct Pattern {
    PatternKind kind;
    int axis;   /* of the domain: the bins', the slots', the prefix's or the lanes' */
    Node *loop; /* the outermost that takes part; null if it was unrolled */
    Node *load; /* of the keys, the probes, the terms or the rows */

    /* The comparison that picks the rounds that count, which are those where it equals `holds`.
     * A prefix has one only if its loop's own bounds do not end at the cell. */
    Node *test;
    bool holds;
    Node *key; /* its side that changes in the loop */
    Node *bin; /* its side that follows the cell's index */

    /* Of a scan or a prefix. */
    LIST(Accumulation) accumulations;
    /* The loop leaves nothing behind but those, and only its bounds end it. In a scan, a round that
     * does not match at most adds zero to them, though its reads may still fail. */
    bool is_pure;

    Match match; /* of a scan */
    /* Later tests in the loop, that each tie a key of their own to another axis. */
    LIST(struct Pattern) others;
    Node *tolerance;
    /* The difference of key and bin, if it is a fused multiply-add. One of the two is then just a
     * factor of its product. */
    Node *fused;
    bool halves;     /* a search is binary, and not linear */
    bool is_product; /* the rows are those of a factor in a matrix product */
} Pattern;

typedef LIST(Pattern) PatternList;

enum { LARGEST_RECOGNISED = 20000 }; /* nodes; the time to recognise grows with their square */

/* At most one of each kind, in the order of the kinds. */
PatternList find_patterns(Arena *arena, const Origins *origins);

/* Such as "scan-per-bin". */
const char *pattern_name(PatternKind kind);
