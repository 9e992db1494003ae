/* Which steps are sure to succeed, whatever their arrays hold. */
#pragma once

#include "graph/graph.h"

bool step_may_fail(const Step *step);

/* Whether the step only scatters into what starts as `value`, at places that follow no cell's
 * index. It then changes nothing until all of its cells have succeeded, and cannot fail after that.
 */
bool step_fails_before_changing(const Step *step, const Value *value);
