/* What is known of a cell that lies at least a margin from the domain's ends: that its reads of
 * neighbours stay inside, and how its tests for an edge come out. */
#pragma once

#include "ir/ir.h"

enum { LEAST_MARGIN = 2 /* enough to settle the usual tests for an edge */ };

typedef struct Margins {
    int cells[MAX_RANK]; /* by axis */
} Margins;

/* Whether an access's index is the cell's own plus a constant. */
bool find_offset(const Node *access, int axis, int64_t *offset);
/* Margins that cover the near neighbours that a kernel reads. False if it reads none. */
bool find_margins(const Function *kernel, Margins *margins);

bool margins_keep_inside(const Margins *margins, const Function *kernel, const Node *access,
                         int axis);
/* "true" or "false" for a comparison that the margins decide, or else null. */
const char *margins_decide(const Margins *margins, const Function *kernel, const Node *node);
