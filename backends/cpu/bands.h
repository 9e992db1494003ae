/* A sum down columns goes through all of its bins for each row. If they outgrow the first cache, a
 * *band* of a few rows is run a piece at a time instead, so that a piece's bins serve them all.
 * Cells of different pieces share no element, so each still gets its emits in cell order. */
#pragma once

#include "backends/cpu/executor.h"

typedef struct Bands {
    int axis;      /* that is cut into pieces; 0 if there are none. A band lies along the first */
    int64_t width; /* of a piece */
} Bands;

Bands choose_bands(const Executor *executor, const Step *step, const Code *code);
/* Moves `piece` on to the next of the box. It starts as `{0}`. Returns false after the last. */
bool next_piece(Bands bands, const Box *box, Box *piece);
