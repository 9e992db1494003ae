/* Makes a case's arrays large, so that a backend's own choices of tiles and threads are tested. */
#pragma once

#include "tests/support/cases.h"

/* Adds one number to every extent that the plan leaves free. That keeps `h + 1` one more than `h`.
 * Returns false if there is none, or if an array with one is written out. */
bool enlarge_arguments(Case *test, const lk_plan *plan);
