/* Reads the test cases that a .lk file holds in its `//>` comments. README.md has their grammar. */
#pragma once

#include "base/arena.h"
#include "lockstep.h"
#include "tests/support/literals.h"

typedef struct Binding {
    const char *name;
    const char *type; /* the name of the type that a result must have, or null */
    bool approximate;
    Literal literal;
} Binding;

typedef LIST(Binding) Bindings;

typedef struct Case {
    Place place;
    const char *plan;
    const char *shape; /* which of a sweep's shapes this is, for messages */
    Bindings arguments, results;
    LIST(const char *) defines;
    LIST(const char *) phrases; /* the run must fail, with a message that holds them all */
    const char *printed;        /* all that it must print, or null */
    bool may_fail;              /* so long as it fails alike everywhere */
    bool strict_only, fast_only, cpu_only;
    bool skips_passes;     /* since each shape would have kernels of its own to compile */
    bool is_out_of_turn;   /* so that it skips them too, where plans take turns */
    unsigned uses;         /* lk_optimisations, each in some configuration */
    lk_run_options forced; /* its lanes, tile and tile_depth */
} Case;

typedef LIST(Case) Cases;

/* A malformed case is thrown to the arena's error. */
Cases cases_read(Arena *arena, const Source *source);

/* Compiles the source with the case's defines, and the imports that its comments hold. */
lk_status case_compile(lk_engine *engine, const Case *test, lk_math math, lk_program **program);
