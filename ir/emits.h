/* How a kernel's cells emit to a collector of an array. */
#pragma once

#include "ir/ir.h"

enum { MOST_HELD_EMITS = 32 }; /* of one cell, that a vector keeps until its end */

Emits find_emits(const Function *kernel, const Array *collector);
/* Sets Array.emits in a simplified kernel, and in the one that it was made from. */
void note_emits(Function *kernel, Function *written);

/* The places in a kernel that emit to a collector. One in a loop counts as too many to hold. */
int count_emit_sites(const Function *kernel, const Array *collector);
/* Whether the access map may show, at some launch, that no two cells emit to one element. */
bool emits_may_be_apart(const Function *kernel, const Array *collector);
/* Whether a kernel that does not fail plainly sets every element, so that none needs a start. */
bool sets_every_element(const Function *kernel, const Array *collector);
