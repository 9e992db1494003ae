/* Scalars that the plan has not needed to see yet: those that steps leave, and what it works out
 * from them. Each is an entry, numbered in the order in which the plan came to it.
 *
 * An entry is worked out once: on a GPU if a step there needs it or a later one, and otherwise by
 * the host when it next waits. After that wait every entry is known, and the list is emptied. */
#pragma once

#include "ir/ir.h"

enum { MOST_DEFERRED = 1 << 13, RECENT_ENTRIES = 64 };

typedef struct Operand {
    Scalar scalar; /* or the number of an entry */
    bool is_entry;
} Operand;

/* A pure operation, or OP_LOAD for what a step leaves, or OP_ASSERT. */
typedef struct Operation {
    Op op;
    Type type, operand_type; /* the second is that of the last operand */
} Operation;

typedef struct DeferredEntry {
    Operation operation;
    Operand operands[3];
    const Function *plan; /* for an assert's message */
    const Node *assertion;
} DeferredEntry;

/* Starts as `{.arena = {.error = error}}`. */
typedef struct Deferred {
    Arena arena;
    LIST(DeferredEntry) entries;
    int asserted;               /* entries up to the last assert, which later steps wait for */
    int recent[RECENT_ENTRIES]; /* by hash, so that a loop finds what its last round worked out */

    /* A backend with a queue sets these. */
    int computed;   /* entries that the device has been told to work out */
    Scalar *values; /* what was fetched, by entry; read it with deferred_value() */
} Deferred;

/* There must be room. It may return an earlier entry that is the same. */
int deferred_add(Deferred *deferred, DeferredEntry entry);
/* The result of a pure operation, which is an entry only if it has to be. */
Operand deferred_operate(Deferred *deferred, Operation operation, const Operand *operands,
                         lk_math math);

/* Works out what the device has not. Returns the first assert that fails, or else the count. */
int deferred_finish(Deferred *deferred, lk_math math);
Scalar deferred_value(const Deferred *deferred, Operand operand);
void deferred_clear(Deferred *deferred);

static inline Operand operand_of_entry(int entry) {
    return (Operand){{entry}, true};
}

static inline bool operands_are_same(Operand a, Operand b) {
    return a.is_entry == b.is_entry && a.scalar.whole == b.scalar.whole;
}
