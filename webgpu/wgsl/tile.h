/* The shader that runs several rounds of a stencil loop on one tile, without leaving the chip.
 *
 * Each invocation holds a block of the tile's cells in registers, for every array that the loop
 * makes, and neighbours pass through workgroup memory. Tiles overlap: each round spoils a rim as
 * wide as its footprint, and only what is left is stored. A tile goes on round the domain's ends,
 * which gives `wrap` for nothing. Tiles far from those ends take a copy of the loop with no tests.
 */
#pragma once

#include "webgpu/wgsl/shader.h"

enum {
    TILE_RANK = 3,
    MOST_TILE_STEPS = 4, /* in a round */
    MOST_TILE_SLOTS = 12,
    MOST_FIELDS = 16,
    MOST_TILE_ROUNDS = 32
};

/* An array in registers: what one output of one step was, `age` rounds ago. Those with an age are
 * carried from round to round, and so are loaded first and stored last. */
typedef struct Field {
    int step, slot, age;
} Field;

/* The roles of resources: a field's number plus one of the first two, or for an array that the loop
 * only reads, its step times MOST_TILE_SLOTS plus its slot, plus the third. The last is the tape's.
 */
enum {
    ROLE_FIELD_IN = 0,
    ROLE_FIELD_OUT = MOST_FIELDS,
    ROLE_CONSTANT = 2 * MOST_FIELDS,
    ROLE_TAPE = ROLE_CONSTANT + MOST_TILE_STEPS * MOST_TILE_SLOTS
};

enum { NO_FIELD = -1 };

/* Compared as bytes, so it must start zeroed. */
typedef struct TileShape {
    const Function *kernels[MOST_TILE_STEPS];
    uint64_t late[MOST_TILE_STEPS];                     /* see Binding */
    int16_t field_of[MOST_TILE_STEPS][MOST_TILE_SLOTS]; /* by slot */
    Field fields[MOST_FIELDS];
    int rank, step_count, field_count;
    int invocations[TILE_RANK], block[TILE_RANK]; /* by axis */
    int margin;       /* how far from the domain's ends a tile needs no tests */
    int scalars_vary; /* from round to round */
} TileShape;

/* Follows the LaunchHeader. */
typedef struct TileFields {
    int32_t extent[TILE_RANK], rounds;
    int32_t rim[TILE_RANK + 1];  /* spoilt cells on the low side */
    int32_t kept[TILE_RANK + 1]; /* good cells after those */
    uint32_t tiles[TILE_RANK + 1];
} TileFields;

Shader *tile_shader(Arena *arena, const TileShape *shape);

/* The bytes of workgroup memory that each of a tile's cells takes. */
int tile_shared_bytes(const TileShape *shape);
Type tile_field_type(const TileShape *shape, int field);
/* The number of a field, or NO_FIELD. */
int tile_find_field(const TileShape *shape, Field field);
