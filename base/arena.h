/* Memory that is freed all at once, and the growable arrays that live in it. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Starts as `{.error = error}`. Running out of memory is thrown there. */
typedef struct Arena {
    Error *error;
    struct ArenaChunk *chunk;
    char *next;  /* in the newest chunk */
    size_t left; /* bytes from there on, which are zero */
} Arena;

void arena_add_chunk(Arena *arena, size_t needed);

/* Zeroed. */
static inline void *arena_alloc(Arena *arena, size_t bytes) {
    size_t whole = (bytes + _Alignof(max_align_t) - 1) & -_Alignof(max_align_t);
    if (whole >= arena->left)
        arena_add_chunk(arena, whole);
    arena->left -= whole;
    return (arena->next += whole) - whole;
}

void *arena_copy(Arena *arena, const void *bytes, size_t count);
char *arena_string(Arena *arena, const char *text, size_t length);
/* Forgets what was allocated, but keeps the newest chunk for what comes next. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (size_t)(count)))

/* A growable array, which starts as `{0}`. Growing it moves its items. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        int count, capacity;                                                                       \
    }

#define PUSH(arena, list, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                           \
        if ((list).count == (list).capacity)                                                       \
            (list).items = (__typeof__((list).items))arena_grow(arena, (const void *)(list).items, \
                                                                &(list).capacity, sizeof pushed_); \
        (list).items[(list).count++] = pushed_;                                                    \
    } while (0)

/* Loops with `item` pointing at each item in turn. */
#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list).items) *item = (list).items;                                           \
         (item) && (item) < (list).items + (list).count; (item)++)

void *arena_grow(Arena *arena, const void *items, int *capacity, size_t item_size);
