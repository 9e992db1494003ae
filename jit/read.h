/* What the ways of making a load share. */
#pragma once

#include "jit/emitter.h"

/* One load, in one part of the group. */
typedef struct Read {
    Emitter *emitter;
    const Node *load;
    const Array *array;
    LLVMTypeRef element;
    int part, last;
    Resolved at;
    Ref has_row; /* null, or whether it reads a real row and not one of zeros */
    Ref wanted;  /* the lanes that must be read, or null for all */
} Read;

/* ---- loads.c ---- */

/* Resolves the first `count` axes, and leaves out the lanes that they fill. */
void read_resolve(Read *read, int count);
void read_narrow(Read *read, Ref inside);
Ref read_address(const Read *read, Ref last_index);

/* ---- contiguous.c ---- */

Ref read_contiguous(Read *read);

/* ---- gathers.c ---- */

Ref read_gathered(Read *read, Access access);
/* For a read that is resolved already. */
Ref read_anywhere(Read *read);
Ref bytes_between(Emitter *emitter, Ref low, Ref high);
/* Picks from the two vectors at `address`. With `count`, only so many elements may be read. */
Ref permute(Read *read, Ref address, Ref count, Ref offsets);

/* ---- byte_gathers.c ---- */

/* For AVX-512. The offsets are i32, and the mask may be null. */
Ref gather_bytes(const Read *read, Ref base, Ref offsets, Ref mask);
