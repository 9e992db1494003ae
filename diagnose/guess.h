/* What the static counts assume wherever the data decides. */
#pragma once

#include "diagnose/analysis.h"
#include "graph/binding.h"

/* The rounds of a loop whose bound is unknown. */
double guess_rounds(const Analysis *analysis, const Binding *binding, const Node *loop);

/* The share of its bound that a loop runs before the data ends it. */
double guess_share_run(const Analysis *analysis, const Node *loop);

/* How often a branch takes its first side, inside a loop of so many `rounds`. */
double guess_chance(const Analysis *analysis, const Binding *binding, const Node *branch,
                    double rounds);

/* The elements on the axis of a pattern's array that its loop or its probes move along. */
int64_t pattern_length(const Analysis *analysis, const Binding *binding, const Pattern *pattern);
