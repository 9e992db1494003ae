/* Static libraries, in the `ar` format with GNU's index of symbols. */
#pragma once

#include "base/arena.h"

typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

typedef struct Member {
    const char *name; /* of at most 15 bytes */
    Bytes object;
    const char *const *symbols; /* that it defines for others */
    int symbol_count;
} Member;

typedef LIST(Member) MemberList;

Bytes write_archive(Arena *arena, MemberList members);
