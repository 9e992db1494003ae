/* Makes a new kernel from parts of another's code. Unlike ir/rebuild.h it can change the kernel's
 * signature, give its indices other values, and copy a block more than once. */
#pragma once

#include "ir/build.h"

typedef struct Copier Copier;
struct Copier {
    Builder builder;
    const Function *old;
    Node **copy;          /* by old id: the latest copy */
    Array **arrays;       /* by old id */
    Node *cell[MAX_RANK]; /* what stands for the old kernel's indices */
    /* Sees each node of the body first, and returns true if it is not to be copied. */
    bool (*intercept)(Copier *copier, const Node *old);
};

/* The new kernel starts with the old one's parameters, setup and domain, and has no results. */
void copier_begin(Copier *copier, Arena *scratch, const Function *old);

/* Parameters come before results. */
Node *copier_add_scalar(Copier *copier);
Array *copier_add_table(Copier *copier, Type type);
void copier_keep_results(Copier *copier);
/* Adds a result, which is what the variable holds at this point. */
void copier_output(Copier *copier, Node *variable);

void copy_block(Copier *copier, const Block *block);
/* Copies this node without asking `intercept`. */
void copy_node(Copier *copier, const Node *old);

static inline Node *copy_of(const Copier *copier, const Node *old) {
    return copier->copy[old->id];
}

/* The simplified kernel, in `arena`. */
Function *copier_end(Copier *copier, Arena *arena);
