/* The identities that the builder applies. Each keeps every bit of every result, in both math
 * modes, so that a kernel can be rebuilt any number of times. */
#pragma once

#include "ir/build.h"

/* Returns a simpler node to use instead of `model`. Or returns null, having put the model into its
 * canonical form, for which it may reorder the model's arguments. */
Node *fold(Builder *builder, Node *model);
