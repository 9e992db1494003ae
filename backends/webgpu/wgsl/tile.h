/* The shader that runs several rounds of a stencil loop on one tile, without leaving the chip.
 *
 * Each invocation holds a block of the tile's cells in registers, for every array that the loop
 * makes, and neighbours pass through workgroup memory. Tiles overlap: each round spoils a rim as
 * wide as its footprint, and only what is left is stored. A tile goes on round the domain's ends,
 * which gives `wrap` for nothing. Tiles far from those ends take a copy of the loop with no tests.
 */
#pragma once

#include "backends/webgpu/wgsl/shader.h"
#include "graph/rounds.h"

enum { TILE_RANK = 3, MOST_TILE_ROUNDS = 32 };

/* The roles of resources: a field's number plus one of the first two, or for an array that the loop
 * only reads, its step times MOST_ROUND_SLOTS plus its slot, plus the third. The last is the
 * deferred scalars'.
 */
enum {
    ROLE_FIELD_IN = 0,
    ROLE_FIELD_OUT = MOST_FIELDS,
    ROLE_CONSTANT = 2 * MOST_FIELDS,
    ROLE_DEFERRED = ROLE_CONSTANT + MOST_ROUND_STEPS * MOST_ROUND_SLOTS
};

/* Compared as bytes, so it must start zeroed. */
typedef struct TileShape {
    Round round;
    int invocations[TILE_RANK], block[TILE_RANK]; /* by axis */
    int margin; /* how far from the domain's ends a tile needs no tests */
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
