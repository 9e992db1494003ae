/* `pow`, where multiplying serves. */
#pragma once

#include "ir/build.h"

Node *whole_power(Builder *builder, Node *base, Node *exponent);
/* A small constant exponent that is whole, or a half more, needs no call of the math library. */
Node *real_power(Builder *builder, Node *base, Node *exponent);
