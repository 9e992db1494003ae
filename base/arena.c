#include "base/arena.h"

#include <stdalign.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum { FIRST_CHUNK = 4 << 10, LARGEST_CHUNK = 1 << 20 };

typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t size;
    alignas(max_align_t) char bytes[];
} ArenaChunk;

void arena_add_chunk(Arena *arena, size_t needed) {
    int64_t doubled = arena->chunk ? 2 * (int64_t)arena->chunk->size : FIRST_CHUNK;
    size_t size = (size_t)most(least(doubled, LARGEST_CHUNK), (int64_t)needed + 1);
    ArenaChunk *chunk = error_need(arena->error, memory_new(sizeof *chunk + size));
    chunk->older = arena->chunk;
    chunk->size = size;
    arena->chunk = chunk;
    arena->next = chunk->bytes;
    arena->left = size;
}

void *arena_copy(Arena *arena, const void *bytes, size_t count) {
    void *copy = arena_alloc(arena, count);
    return count ? memcpy(copy, bytes, count) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

static void free_chunks(ArenaChunk *chunk) {
    while (chunk) {
        ArenaChunk *older = chunk->older;
        memory_free(chunk);
        chunk = older;
    }
}

void arena_reset(Arena *arena) {
    if (!arena->chunk || (arena->left == arena->chunk->size && !arena->chunk->older))
        return;
    free_chunks(arena->chunk->older);
    arena->chunk->older = NULL;
    arena->next = memset(arena->chunk->bytes, 0, arena->chunk->size - arena->left);
    arena->left = arena->chunk->size;
}

void arena_free(Arena *arena) {
    free_chunks(arena->chunk);
    *arena = (Arena){.error = arena->error};
}

void *arena_grow(Arena *arena, const void *items, int *capacity, size_t item_size) {
    int grown = *capacity ? 2 * *capacity : 4;
    void *moved = arena_alloc(arena, (size_t)grown * item_size);
    if (*capacity)
        memcpy(moved, items, (size_t)*capacity * item_size);
    *capacity = grown;
    return moved;
}
