/* What to tell a user about a scatter-shaped kernel. */
#pragma once

#include "diagnose/costs.h"

typedef struct Advice {
    const Pattern *pattern; /* null if the kernel has none */
    const char *finding;    /* a sentence: what the kernel does, and what that costs */
    double direct_reads;    /* that the direct form would need */
    const char *direct;     /* lines of source */
    double saved;           /* the seconds that the direct form would save */
    const char *rewrite;    /* what runs in its place, or null */
    double rewritten_reads;
    const char *outcome; /* a sentence: that, or why it runs as written */
} Advice;

Advice advise(Arena *arena, const Account *account, bool rewrites_are_on);

/* The scatter-shaped kernel that takes longest, or null if none takes a notable share. */
const Account *costliest_with_pattern(const PlanCosts *costs);
