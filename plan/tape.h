/* Scalars that the host has not seen: those that steps leave on a device, and what a plan works out
 * from them. Each is an entry, numbered in the order in which the plan came to it.
 *
 * An entry is worked out once: by the device if a step needs it or a later one, and otherwise by
 * the host when it next waits for the device. That wait settles every entry, and empties the
 * tape. */
#pragma once

#include "ir/ir.h"

enum { TAPE_ENTRIES = 1 << 13, RECENT_ENTRIES = 64 };

typedef struct Operand {
    Scalar scalar; /* or the number of an entry */
    bool is_entry;
} Operand;

/* A pure operation, or OP_LOAD for what a step leaves, or OP_ASSERT. */
typedef struct Operation {
    Op op;
    Type type, operand_type; /* the second is that of the last operand */
} Operation;

typedef struct TapeEntry {
    Operation operation;
    Operand operands[3];
    const Function *plan; /* for an assert's message */
    const Node *assertion;
} TapeEntry;

/* Starts as `{.arena = {.error = error}}`. */
typedef struct Tape {
    Arena arena;
    LIST(TapeEntry) entries;
    int asserted;               /* entries up to the last assert, which later steps wait for */
    int recent[RECENT_ENTRIES]; /* by hash, so that a loop finds what its last round worked out */

    /* The backend moves these on. */
    int computed;   /* entries that the device has been told to work out */
    int known;      /* entries that have been fetched, so far as the device has them */
    Scalar *values; /* what was fetched, by entry; read it with tape_value() */
} Tape;

/* There must be room. It may return an earlier entry that is the same. */
int tape_add(Tape *tape, TapeEntry entry);
/* The result of a pure operation, which is an entry only if it has to be. */
Operand tape_operate(Tape *tape, Operation operation, const Operand *operands, lk_math math);

/* Works out what the device has not. Returns the first assert that fails, or else the count. */
int tape_finish(Tape *tape, lk_math math);
Scalar tape_value(const Tape *tape, Operand operand);
void tape_clear(Tape *tape);

static inline Operand operand_of_entry(int entry) {
    return (Operand){{entry}, true};
}

static inline bool operands_are_same(Operand a, Operand b) {
    return a.is_entry == b.is_entry && a.scalar.whole == b.scalar.whole;
}
