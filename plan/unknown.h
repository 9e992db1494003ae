/* Interpreting without the data. A scalar that is not known holds UNKNOWN_EXTENT. */
#pragma once

#include "graph/binding.h"
#include "ir/interpret.h"

static inline bool is_unknown(const Interpreter *interpreter, const Node *value) {
    return interpreter->values[value->id].whole == UNKNOWN_EXTENT;
}

bool has_unknown_argument(const Interpreter *interpreter, const Node *node);

/* An interpreter's `intercept`. It skips what touches elements or follows from anything unknown,
 * and makes unknown whatever that would have set. */
bool skip_unknown(Interpreter *interpreter, const Node *node);
