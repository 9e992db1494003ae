/* Writes the scatter that a scan per bin stands for, as source. */
#pragma once

#include "diagnose/analysis.h"

/* It is a whole kernel where the scan is plain. What cannot be written out is left as `...`. */
const char *direct_scatter(Arena *arena, const Analysis *analysis, const Pattern *scan);
