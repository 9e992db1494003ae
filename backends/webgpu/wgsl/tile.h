/* The shader that runs several rounds of a stencil loop on one tile, without leaving the chip.
 *
 * Each invocation holds a block of the tile's cells in registers, for every array that the loop
 * makes, and neighbours pass through workgroup memory. Tiles overlap: each round spoils a rim as
 * wide as its footprint, and only what is left is stored. A tile goes on round the domain's ends,
 * which gives `wrap` for nothing. Tiles that lie between the margins run the kernels' interior
 * versions, whose parts of the shader follow those of the kernels themselves. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"
#include "graph/rounds.h"

enum { TILE_RANK = 3, MOST_TILE_ROUNDS = 32 };

/* The tags of resources: a level's number plus one of the first two, or for an array that the loop
 * only reads, its step times MOST_ROUND_SLOTS plus its slot, plus the third. */
enum {
    TAG_LEVEL_IN = 0,
    TAG_LEVEL_OUT = MOST_LEVELS,
    TAG_CONSTANT = 2 * MOST_LEVELS,
    TAG_DEFERRED = TAG_CONSTANT + MOST_ROUND_STEPS * MOST_ROUND_SLOTS
};

/* Compared as bytes, so it must start zeroed. */
typedef struct TileShape {
    Round round;
    int invocations[TILE_RANK], block[TILE_RANK]; /* by axis */
    const Function *interiors[MOST_ROUND_STEPS];
} TileShape;

/* Follows the LaunchHeader. */
typedef struct TileFields {
    Margins margins;
    int32_t extent[TILE_RANK], rounds;
    int32_t rim[TILE_RANK + 1];  /* spoilt cells on the low side */
    int32_t kept[TILE_RANK + 1]; /* good cells after those */
    uint32_t tiles[TILE_RANK + 1];
} TileFields;

void tile_shader(Shader *shader, const TileShape *shape);

/* The bytes of workgroup memory that each of a tile's cells takes. */
int tile_shared_bytes(const TileShape *shape);
Type tile_level_type(const TileShape *shape, int level);
