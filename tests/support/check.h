/* Checks the cases of a .lk file: the interpreter against what they expect, and every other
 * configuration against the interpreter. */
#pragma once

#include "base/error.h"
#include "lockstep.h"

typedef struct Checker {
    lk_engine *engine;
    bool webgpu; /* in place of the CPU */
    bool opengl; /* through which it has one configuration, and no types of 64 bits */
    bool only_interprets;
    bool enlarges;    /* each case's arrays, until the backend would choose to tile them */
    bool is_chaotic;  /* rounding may change anything, so the GPU need only accept the program */
    int runs;         /* so far, of the interpreter */
    int failed;       /* those of them that ended in an error, as their cases allow */
    unsigned applied; /* the lk_optimisations that any run has used */
    bool takes_turns; /* see configurations.h */
} Checker;

/* An engine that can run every configuration, and leaves nothing on disk. Null if none starts.
 * The adapter may be null. */
lk_engine *test_engine(const char *adapter);

/* Prints each fault on standard error, and returns their number. */
int check_source(Checker *checker, const Source *source);
