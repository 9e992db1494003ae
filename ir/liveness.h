/* Finds where each of a plan's arrays dies, so that its storage can be reused at once. */
#pragma once

#include "ir/build.h"

/* Marks the last use of each array in its call, and adds a release wherever one dies without being
 * used: unread results, and arrays that only the other way out of a branch or loop needs. */
void mark_last_uses(Builder *builder);
