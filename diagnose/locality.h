/* Which accesses land where the data says, and what that does to the cache. */
#pragma once

#include "diagnose/analysis.h"
#include "graph/cost.h"

/* Whether an index comes from each cell's own data, and is not an offset from a cell or a loop. */
bool lands_anywhere(const Origins *origins, const Node *access);
/* Whether the loop's rounds are counted out by data that differs from cell to cell. */
bool is_ragged(const Origins *origins, const Node *loop);
/* How often a node of a call misses the second cache, if such places are in no order. */
double likely_misses(const Processor *processor, const Analysis *analysis, const Binding *binding,
                     const Node *node, double count);
/* What each of a call's misses costs. */
double miss_cycles(const Processor *processor, const Analysis *analysis, const Binding *binding);
