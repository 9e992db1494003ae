/* The one table of ways to run a program, all of which must give the interpreter's results. */
#pragma once

#include "base/arena.h"
#include "lockstep.h"
#include "tests/support/fence.h"
#include "tests/support/spacing.h"

/* An engine with this many threads can run every configuration. */
enum { MOST_THREADS = 7 };

typedef struct Configuration {
    lk_run_options options;
    Fence fence;      /* round arguments, and round outputs that the results are written into */
    Spacing spacing;  /* of arguments and outputs, which are also given up where they can be */
    bool compiles;    /* before it executes, so that nothing is interpreted */
    bool twice;       /* the second execution counts, in the buffers that the first has left */
    bool streamed;    /* emitted items are taken one by one */
    int suspensions;  /* it is saved and resumed at this many places, and then saved often */
    double tolerance; /* for floats; 0: bit for bit */
} Configuration;

typedef LIST(Configuration) Configurations;

extern const Configuration REFERENCE_CONFIGURATION;

/* Compiling takes the time, so plans take turns at what needs code of its own. */
enum { EVERY_TURN = -1 };

/* The defaults, the forced passes, and every schedule at the width whose turn it is. A case's
 * `forced` lanes hold for all of them, and its tiles for each that has tiles. */
Configurations cpu_configurations(Arena *arena, int turn, const lk_run_options *forced);

/* The defaults, and the schedule whose turn it is. */
Configurations webgpu_configurations(Arena *arena, int turn);

/* For arrays that would take the interpreter too long. The first has no optimisation, and stands in
 * for it. The others choose their own tiles and threads. */
Configurations large_configurations(Arena *arena);

/* The interpreter again, saved and resumed. That makes no machine code. */
Configurations interpreter_configurations(Arena *arena);

const char *configuration_text(Arena *arena, const Configuration *configuration);

/* Of the first lk_optimisation in a set. */
const char *optimisation_name(unsigned set);
/* Zero if there is none of that name. */
unsigned optimisation_named(const char *name);
