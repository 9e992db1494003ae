/* The IR as text. It shows all that decides a kernel's machine code, so it is the code cache's key.
 */
#pragma once

#include "base/text.h"
#include "ir/ir.h"

/* Gives a remark to print beside a node, or null. */
typedef const char *Remark(const void *context, const Node *node);

/* `remark` may be null. */
void print_function(Text *text, const Function *function, Remark *remark, const void *context);
/* One node, without its body. */
void print_node(Text *text, const Node *node);
void print_scalar(Text *text, Type type, Scalar value);
