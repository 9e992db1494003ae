/* What a collector does, as IR, for the passes that turn emits into values. See ir/sink.h. */
#pragma once

#include "ir/build.h"
#include "ir/sink.h"

/* These are of the collector's partial type. Null stands for no emit. */
Node *build_nothing(Builder *builder, const Array *collector);
Node *build_combined(Builder *builder, const Array *collector, Node *earlier, Node *later);
/* What the SUM_LANES partial sums of a block come to. They are used up. */
Node *build_block_total(Builder *builder, const Array *collector, Node **partials);

/* An element of the result, from the one that it starts as, which may be null. */
Node *build_applied(Builder *builder, const Array *collector, Node *old, Node *partial);
