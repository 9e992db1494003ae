/* Goes round a plan's loop ahead of the walker, past scalars that kernels have yet to compute.
 *
 * It guesses that each will be as it was last time, and follows what is worked out from it. Where
 * that decides a branch, it finds the whole range of values that would take the same way, by
 * bisection in the host's own arithmetic. A backend can then run the rounds by itself, checking
 * only that each scalar is in its range, and stop at the first that is not. The walker follows with
 * the true values, and finds its steps already done. */
#pragma once

#include "ir/interpret.h"
#include "plan/backend.h"

typedef struct Scout {
    Interpreter *interpreter; /* a copy of the walker's, whose arena this uses too */
    int wanted;               /* guesses, after which it starts no more rounds */
    LIST(Guess *) guesses;
    const struct Doubt **doubts; /* by node id: how a value follows from a guess, or null */
} Scout;

/* Runs up to `trips` rounds, from the one that is about to start. It throws where it can go no
 * further; the steps up to its last guess are good all the same. */
void scout_rounds(Scout *scout, const Node *loop, uint64_t trips);
/* For the walker's `perform`: the variable is to hold a kernel's scalar, and is given `likely`. */
Guess *scout_guess(Scout *scout, const Node *variable, Scalar likely);
_Noreturn void scout_give_up(Error *error);
