/* Which of a plan's scalars it only passes on to its one kernel, as numbers to compute with. */
#pragma once

#include "ir/ir.h"

/* Gives, for each of the first `count` scalars of the plan's only call, the position among the
 * plan's parameters of a float that it is, and that nothing else of the launch follows from; or -1.
 */
void find_passed_on(const Function *plan, int *parameters, int count);
