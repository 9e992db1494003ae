/* A kernel's reads and writes, each at its place in the source and as it is finally compiled. */
#pragma once

#include "diagnose/costs.h"

/* The copies that unrolling or inlining made of one access count as one. */
typedef struct AccessNote {
    const Array *array;
    Place place;
    bool writes;
    AccessKind kind;
    int64_t step;       /* in elements, if it is strided */
    bool is_transposed; /* see simd/rows.h */
    bool in_registers;  /* a pass has left nothing of it. It counts as contiguous at most */
    bool lands_anywhere, is_in_loop;  /* see diagnose/locality.h */
    double count, misses, collisions; /* as a run counted them, if one did */
    bool by_data;                     /* the data decides the count, so it is a guess */
} AccessNote;

typedef LIST(AccessNote) AccessNotes;

AccessNotes accesses_of(Arena *arena, const Account *account);
/* Joins the accesses of one kind, to one array, on one line of the source. */
AccessNotes merge_by_line(Arena *arena, AccessNotes notes);
/* For a node of the account's own kernel. */
AccessNote compiled_access(const Account *account, const Node *node);
/* Whether each lane goes along a line of its own there, as the order of a sweep demands. */
bool follows_sweep(const Account *account, const AccessNote *note);

/* Whether any of the kernel's counts of reads is not exact. */
bool has_estimated_reads(const Account *account);
