/* The shaders that run a chain (graph/chain.h) on one tile, without leaving the chip.
 *
 * Each invocation holds a block of the tile's cells in registers, for every array that the chain
 * makes. Tiles overlap: each step spoils a rim as wide as its footprint, and only what is left is
 * stored. A tile goes on round the domain's ends, which gives `wrap` for nothing. One that has the
 * whole of an axis needs no rim there, so a small grid stays in a workgroup for any number of
 * rounds.
 *
 * A loop's tile holds all its cells at once, and repeats the round. Any other chain's streams along
 * the first axis: it holds a few planes of each array, and each step follows a little behind those
 * that it reads.
 *
 * Cells between the margins run the kernels' interior versions, whose parts of the shader follow
 * those of the kernels themselves. */
#pragma once

#include "backends/webgpu/wgsl/registers.h"

enum { MOST_VARIED_ROUNDS = 32 }; /* of a loop whose scalars vary */

/* Follows the LaunchHeader. */
typedef struct TileFields {
    Margins margins;
    int32_t extent[CHAIN_RANK];
    int32_t rim[CHAIN_RANK];  /* spoilt cells on the low side */
    int32_t kept[CHAIN_RANK]; /* good cells after those */
    uint32_t tiles[CHAIN_RANK];
    int32_t rounds, unused[3];
} TileFields;

void tile_shader(Shader *shader, const TileShape *shape);
