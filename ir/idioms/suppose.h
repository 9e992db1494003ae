/* What becomes of a loop's round, supposing that one comparison comes out a given way. This is how
 * `if c { s += w; }`, `s += c ? w : 0`, `s += f32(c) * w` and `if !c { continue; }` look alike. */
#pragma once

#include "ir/idioms/origins.h"

typedef struct Supposition {
    const Origins *origins;
    const Node *loop;
    const Node *test;
    bool value;
    /* Set once an answer has rested on zero times a float being zero, as it is for finite ones. */
    bool multiplied;
} Supposition;

/* Whether a node of the loop is then passed by. */
bool is_skipped(Supposition *supposition, const Node *node);
/* Whether a set then leaves its variable as it was. */
bool is_idle(Supposition *supposition, const Node *set);
