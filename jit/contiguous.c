/* Reads whose lanes lie side by side, but for those that a boundary mode moves. */
#include <stdlib.h>

#include "ir/range.h"
#include "jit/read.h"

enum { MOST_NEAR_STRAYS = 4 };

/* Reads the lanes that a boundary mode moves, one by one. There are as many as the stencil's
 * radius. */
static Ref add_strays(Read *read, Ref vector, Ref start, Ref strays, Ref extent) {
    Emitter *emitter = read->emitter;
    Ref slot = new_slot(emitter, LLVMTypeOf(vector));
    put(emitter, slot, vector);
    Loop each = begin_each_lane(emitter, strays, EITHER_WAY);
    Ref index = add(emitter, start, LLVMBuildTrunc(emitter->builder, each.value, emitter->i32, ""));
    index = move_index(emitter, read->load, read->last, index, extent);
    Ref element = load_as(emitter, read->element, read_address(read, widen(emitter, index)));
    LLVMTypeRef number =
        LLVMIntTypeInContext(emitter->context, 8 * (unsigned)type_size(read->array->type));
    Ref here =
        compare(emitter, LLVMIntEQ, ramp(emitter, number, 1),
                splat(emitter, LLVMBuildTruncOrBitCast(emitter->builder, each.value, number, "")));
    put(emitter, slot, choose(emitter, here, splat(emitter, element), get(emitter, slot)));
    end_each_lane(emitter, &each);
    return get(emitter, slot);
}

/* Where a mode sends an index that is at most `beyond` outside, with no branch or division. */
static Ref move_near_index(Emitter *emitter, Boundary boundary, Ref index, Ref extent, int beyond) {
    Ref zero = whole32(emitter, 0), last = add(emitter, extent, whole32(emitter, -1));
    for (int turn = 0; turn < beyond && boundary != BOUNDARY_CLAMP; turn++) {
        Ref below = boundary == BOUNDARY_WRAP ? add(emitter, index, extent)
                                              : subtract(emitter, zero, index);
        Ref above = boundary == BOUNDARY_WRAP ? subtract(emitter, index, extent)
                                              : subtract(emitter, add(emitter, last, last), index);
        index = choose(emitter, compare(emitter, LLVMIntSLT, index, zero), below,
                       choose(emitter, compare(emitter, LLVMIntSGT, index, last), above, index));
    }
    return lesser(emitter, greater(emitter, index, zero), last);
}

/* How far from its cell a load is, if that is a few elements along a row as long as the domain's.
 */
static int near_offset(const Read *read) {
    const Function *kernel = read->emitter->version->kernel;
    Node *index = read->load->arguments[read->last];
    int64_t offset = affine_of(index).constant;
    return is_near_cell(read->emitter, index) && llabs(offset) <= MOST_NEAR_STRAYS &&
                   read->array->extent[read->last] == kernel->domain[kernel->rank - 1]
               ? (int)offset
               : 0;
}

/* The indices that can then stray are known, so each is blended in without a loop. */
static Ref add_near_strays(Read *read, Ref vector, Ref start, Ref strays, Ref extent, int offset) {
    Emitter *emitter = read->emitter;
    for (int beyond = 1; beyond <= abs(offset); beyond++) {
        Ref index = offset < 0 ? whole32(emitter, -beyond)
                               : add(emitter, extent, whole32(emitter, beyond - 1));
        Ref here =
            both(emitter, strays,
                 lanes_within(emitter, subtract(emitter, start, index), whole32(emitter, 1)));
        index = move_near_index(emitter, read->load->boundary[read->last], index, extent, beyond);
        Ref address = choose(emitter, any_lane(emitter, here),
                             read_address(read, widen(emitter, index)), emitter->launch);
        vector =
            choose(emitter, here, splat(emitter, load_as(emitter, read->element, address)), vector);
    }
    return vector;
}

/* After a long shift, a wrapped vector is mostly whole, somewhere else. */
static Ref wrapped_start(Read *read, Ref start, Ref extent) {
    Emitter *emitter = read->emitter;
    Ref slot = new_slot(emitter, emitter->i32), lanes = whole32(emitter, emitter->lanes);
    Ref beyond =
        both(emitter, compare(emitter, LLVMIntSGE, start, extent),
             compare(emitter, LLVMIntSLT, start, whole32(emitter, INT32_MAX - emitter->lanes)));
    put(emitter, slot, start);
    Branch branch = begin_if(
        emitter, either(emitter, beyond, compare(emitter, LLVMIntSLE, start, LLVMConstNeg(lanes))),
        RARELY);
    put(emitter, slot, move_index(emitter, read->load, read->last, start, extent));
    end_if(emitter, &branch);
    return get(emitter, slot);
}

/* See simd/neighbours.h. */
static Ref read_shifted(Read *read, Shift shift) {
    Emitter *emitter = read->emitter;
    int lanes = emitter->lanes, last_axis = emitter->version->kernel->rank - 1, picks[64];
    int64_t start = part_offset(emitter, last_axis, read->part);
    Ref x = emitter->cell[last_axis];
    Ref centre = load_masked(emitter, read->array,
                             read_address(read, add(emitter, x, whole64(emitter, start))), NULL);
    start += shift.by < 0 ? -shift.fringe : lanes;
    Ref fringe =
        load_repeated(emitter, read->array,
                      read_address(read, add(emitter, x, whole64(emitter, start))), shift.fringe);
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane + shift.by + (shift.by < 0 ? lanes : 0);
    /* As integers, for which LLVM knows the instruction that joins and shifts. */
    Ref bits = LLVMBuildBitCast(emitter->builder, centre, LLVMTypeOf(fringe), "");
    bits = shift.by < 0 ? shuffle(emitter, fringe, bits, picks, lanes)
                        : shuffle(emitter, bits, fringe, picks, lanes);
    return LLVMBuildBitCast(emitter->builder, bits, LLVMTypeOf(centre), "");
}

Ref read_contiguous(Read *read) {
    Emitter *emitter = read->emitter;
    Boundary boundary = read->load->boundary[read->last];
    read_resolve(read, read->last);
    const Shift *shifts = emitter->layout->neighbours.shifts;
    if (emitter->is_interior && shifts[read->load->id].by)
        return read_shifted(read, shifts[read->load->id]);
    if (boundary == BOUNDARY_INSIDE)
        return load_masked(
            emitter, read->array,
            read_address(read, first_index(emitter, read->load, read->last, read->part)),
            read->wanted);

    Ref start = part_of(emitter, read->load->arguments[read->last], read->part);
    Ref extent = part_of(emitter, read->array->extent[read->last], 0);
    bool moves = boundary != BOUNDARY_CHECK && boundary != BOUNDARY_FILL;
    int near = moves ? near_offset(read) : 0;
    if (moves && !near)
        fail_if(emitter, compare(emitter, LLVMIntEQ, extent, whole32(emitter, 0)));
    bool may_be_far =
        boundary == BOUNDARY_WRAP && !is_near_cell(emitter, read->load->arguments[read->last]);
    if (may_be_far)
        start = wrapped_start(read, start, extent);
    Ref inside = lanes_within(emitter, start, extent);
    if (boundary == BOUNDARY_WRAP)
        inside =
            either(emitter, inside, splat(emitter, is_unwrapped(emitter, read->array, read->last)));
    if (boundary == BOUNDARY_CHECK)
        fail_if(emitter, any_lane(emitter, both(emitter, active_lanes(emitter, read->part),
                                                negated(emitter, inside))));
    if (boundary == BOUNDARY_FILL)
        read->at.inside[read->last] = inside;

    Ref strays = read->wanted ? both(emitter, read->wanted, negated(emitter, inside))
                              : negated(emitter, inside);
    if (boundary != BOUNDARY_CHECK)
        read_narrow(read, inside);
    Ref first = may_be_far ? widen(emitter, start)
                           : first_index(emitter, read->load, read->last, read->part);
    Ref vector = load_masked(emitter, read->array, read_address(read, first), read->wanted);
    if (near)
        return add_near_strays(read, vector, start, strays, extent, near);
    return moves ? add_strays(read, vector, start, strays, extent) : vector;
}
