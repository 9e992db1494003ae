/* Runs a plan in one configuration, and keeps all that came of it. */
#pragma once

#include "base/arena.h"
#include "lockstep.h"
#include "tests/support/configurations.h"

typedef struct Named {
    const char *name;
    lk_view view;
} Named;

typedef LIST(Named) NamedViews;

typedef struct Outcome {
    lk_status status;
    const char *message; /* of a failure */
    const char *printed; /* its lines, each with its end */
    NamedViews results;
    unsigned applied; /* lk_optimisations */
} Outcome;

/* Null if there is none of that name. */
const lk_view *named_view(const NamedViews *views, const char *name);

/* For a name that is no parameter it gives any type, and leaves the engine to refuse it. */
lk_type parameter_type(const lk_plan *plan, const char *name);

/* `model` may be null. Its results give the shapes of fenced outputs. */
Outcome outcome_of(Arena *arena, lk_plan *plan, const NamedViews *arguments,
                   const Configuration *configuration, const Outcome *model);

/* Says how two outcomes of one plan differ, or returns null. See view_difference(). */
const char *outcome_difference(Arena *arena, const Outcome *expected, const Outcome *actual,
                               double tolerance);
