/* Finds what differs among the cells that one invocation computes. Those are a block of rows and
 * columns, and share the rest: in a matrix product, each load serves a whole row or column. */
#pragma once

#include "backends/webgpu/wgsl/margins.h"

enum { BY_ROW = 1, BY_COLUMN = 2, BY_CELL = BY_ROW | BY_COLUMN };

/* By node id. A branch or loop is either shared by all the cells, or else BY_CELL. */
uint8_t *find_variation(Arena *arena, const Function *kernel, int row_axis);

/* What a kernel holds, as far as the choice of its shader goes. Rows are taken to lie along the
 * last axis but one. */
typedef struct Survey {
    int size;
    double cost; /* of one cell, with a guess at the rounds of its loops */
    bool has_loops, has_locals, has_tables, has_collectors;
    bool has_divergent_loops, is_stencil;
    Margins margins;
    int shared_loads; /* BY_ROW, BY_COLUMN: a shared loop has a load that varies only so */
    /* Scalar parameters that shapes, footprints and wide values follow from. See late.h. */
    uint64_t shaping_parameters, reaching_parameters, wide_parameters;
} Survey;

Survey survey_kernel(Arena *arena, const Function *kernel);
