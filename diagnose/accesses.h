/* A kernel's reads and writes, each at its place in the source and as it is finally compiled. */
#pragma once

#include "diagnose/costs.h"

/* The copies that unrolling or inlining made of one access count as one. */
typedef struct AccessNote {
    const Array *array;
    Place place;
    bool writes;
    AccessKind kind;
    int64_t step; /* in elements, if it is strided */
    double count;
    bool by_data; /* the data decides the count, so it is a guess */
} AccessNote;

typedef LIST(AccessNote) AccessNotes;

AccessNotes accesses_of(Arena *arena, const Account *account);

/* Whether any of the kernel's counts of reads is not exact. */
bool has_estimated_reads(const Account *account);
