/* Brings a kernel's loops to the one spelling that the rewrites take apart:
 *  - a `while` that counts by one becomes a `for`;
 *  - a `for` that starts by breaking at a bound ends there instead;
 *  - `total = test ? total + x : total` assigns on each side of its branch. */
#pragma once

#include "ir/idioms/origins.h"

/* The kernel itself if there is nothing to change. */
const Function *normal_form(Arena *scratch, const Origins *origins);
