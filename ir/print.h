/* The IR as text. It must show all that decides a kernel's machine code: see ir/code_key.h. */
#pragma once

#include "base/text.h"
#include "ir/ir.h"

/* Gives a remark to print beside a node, or null. */
typedef const char *Remark(const void *context, const Node *node);

/* `remark` may be null. */
void print_function(Text *text, const Function *function, Remark *remark, const void *context);
/* The same with no names or messages, so that kernels which differ only in those print alike. */
void print_structure(Text *text, const Function *kernel);
/* One node, without its body. */
void print_node(Text *text, const Node *node);
void print_scalar(Text *text, Type type, Scalar value);
/* An assert's or a print's. `values` are by node id, and may be null. One that is not known is "?".
 */
void print_message(Text *text, const Node *node, const Scalar *values);
