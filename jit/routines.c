#include "jit/routines.h"

#include <stddef.h>

#include "jit/processors.h"
#include "simd/regions.h"

size_t math_slot(Op op, Type type, int bytes, lk_math math) {
    size_t width = bytes == 64 ? 3 : (size_t)bytes / 16;
    return offsetof(Routines, math) +
           sizeof(uint64_t) * ((((size_t)math * OP_COUNT + op) * 2 + (type == LK_F64)) * 4 + width);
}

void routines_start(Routines *routines) {
    enum { HALO = 1 << 16 }; /* a wrapped read in a tile passes a row's ends */
    static _Alignas(64) int64_t zeros[LONGEST_FILLED_ROW + 2 * HALO]; /* never written, so free */
    routines->zero_row = zeros + HALO;
    routines->put_lanes = sink_put_lanes;
    routines->settle = sink_settle;
    routines->add_exactly = exact_sum_add;
    routines->add_lanes = sink_add_lanes;
    routines->tally = tally_access;
    routines->mend_lanes = math_mend_lanes;
    for (int lanes = 0; lanes < 256; lanes++)
        for (int lane = 0, packed = 0; lane < 8; lane++)
            if (lanes >> lane & 1)
                routines->packing[lanes][packed++] = (uint8_t)lane;
}

typedef struct Adding {
    Routines *routines;
    lk_math math;
} Adding;

static void add_routine(Node *node, void *context) {
    const Adding *adding = context;
    if (!op_is(node->op, ROUTINE))
        return;
    for (int bytes = type_size(node->type); bytes <= target_host_vector_bytes();
         bytes = bytes < 16 ? 16 : 2 * bytes) {
        MathRoutine *slot = (MathRoutine *)((char *)adding->routines +
                                            math_slot(node->op, node->type, bytes, adding->math));
        if (!*slot) /* other threads' code may be reading it */
            *slot = math_routine(node->op, node->type, bytes, adding->math);
    }
}

void routines_add(Routines *routines, const Function *kernel) {
    function_visit(kernel, add_routine, &(Adding){routines, kernel->math});
}
