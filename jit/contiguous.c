/* Reads whose lanes lie side by side, but for those that a boundary mode moves. */
#include <stdlib.h>

#include "ir/range.h"
#include "jit/read.h"
#include "simd/regions.h"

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

/* However many lanes are clamped, they have one of two elements. */
static Ref add_clamped(Read *read, Ref vector, Ref start, Ref strays, Ref extent) {
    Emitter *emitter = read->emitter;
    Ref indices = add(emitter, splat(emitter, start), ramp(emitter, emitter->i32, 1));
    Ref are_below = compare(emitter, LLVMIntSLT, indices, whole_like(indices, 0));
    for (int side = 0; side < 2; side++) {
        Ref here = both(emitter, strays, side ? negated(emitter, are_below) : are_below);
        Ref index = side ? add(emitter, extent, whole32(emitter, -1)) : whole32(emitter, 0);
        Ref address = choose(emitter, any_lane(emitter, here),
                             read_address(read, widen(emitter, index)), emitter->launch);
        vector =
            choose(emitter, here, splat(emitter, load_as(emitter, read->element, address)), vector);
    }
    return vector;
}

/* Where a mode sends an index that is at most `beyond` outside, with no branch or division. */
static Ref move_near_index(Emitter *emitter, Boundary boundary, Ref index, Ref extent, int beyond) {
    Ref zero = whole32(emitter, 0), last = add(emitter, extent, whole32(emitter, -1));
    Ref gap = whole32(emitter, boundary == BOUNDARY_SYMMETRIC); /* between the edge and its image */
    for (int turn = 0; turn < beyond && boundary != BOUNDARY_CLAMP; turn++) {
        Ref below = boundary == BOUNDARY_WRAP
                        ? add(emitter, index, extent)
                        : subtract(emitter, subtract(emitter, zero, gap), index);
        Ref above = boundary == BOUNDARY_WRAP
                        ? subtract(emitter, index, extent)
                        : subtract(emitter, add(emitter, add(emitter, last, gap), last), index);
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

static bool fills_with_zero(const Read *read) {
    const Node *fill = read->load->arguments[read->array->rank + read->last];
    return fill->op == OP_CONSTANT && fill->constant.whole == 0;
}

static void fail_if_outside(const Read *read, Ref inside) {
    Emitter *emitter = read->emitter;
    fail_if(emitter, any_lane(emitter, both(emitter, active_lanes(emitter, read->part),
                                            negated(emitter, inside))));
}

/* ---- Short rows, whose length is known ---- */

static bool is_in_whole_row(const Read *read) {
    const Emitter *emitter = read->emitter;
    const Function *kernel = emitter->version->kernel;
    bool has_row = true;
    for (int axis = 0; axis < read->last; axis++)
        has_row &= !read->at.inside[axis];
    return has_row && emitter->layout->has_whole_rows &&
           emitter->version->lanes != &emitter->layout->general &&
           is_near_cell(emitter, read->load->arguments[read->last]) &&
           read->array->extent[read->last] == kernel->domain[kernel->rank - 1];
}

/* Each lane's element is known, so it is shuffled out of the vectors that other reads load too. */
static Ref read_in_whole_row(Read *read) {
    Emitter *emitter = read->emitter;
    const Node *load = read->load;
    Boundary boundary = load->boundary[read->last];
    int lanes = emitter->lanes, sources[64], picks[64] = {0};
    int64_t width = read->array->extent[read->last]->constant.whole;
    int64_t start = affine_of(load->arguments[read->last]).constant +
                    part_offset(emitter, emitter->version->kernel->rank - 1, read->part);
    for (int lane = 0; lane < lanes; lane++)
        sources[lane] = (int)boundary_index(boundary, start + lane, width);
    /* The ends' shuffles leave the load units idle. */
    if (start > 0 && start % lanes && start + lanes <= width)
        return load_masked(emitter, read->array, read_address(read, whole64(emitter, start)), NULL);
    LLVMTypeRef bits =
        LLVMVectorType(LLVMIntTypeInContext(emitter->context, 8 * (unsigned)type_size(load->type)),
                       (unsigned)lanes);
    /* As integers, and with zeros that LLVM cannot see, a shift by lanes is one instruction. */
    Ref zeros = splat(emitter, LLVMBuildTruncOrBitCast(emitter->builder, emitter->hidden_zero,
                                                       LLVMGetElementType(bits), ""));
    Ref extent = whole32(emitter, width), result = NULL, waiting = NULL;
    for (int first = -lanes; first < width; first += lanes) { /* zeros come first */
        bool is_needed = false, starts = !result && !waiting;
        for (int lane = 0; lane < lanes; lane++) {
            if (sources[lane] < first || sources[lane] >= first + lanes)
                continue;
            picks[lane] = (int)floor_modulo(first < 0 ? start + lane : sources[lane], lanes) +
                          (starts ? 0 : lanes);
            is_needed = true;
        }
        if (!is_needed)
            continue;
        Ref mask =
            first + lanes > width ? lanes_within(emitter, whole32(emitter, first), extent) : NULL;
        Ref piece = first < 0 ? zeros
                    : mask    ? load_masked(emitter, read->array,
                                            read_address(read, whole64(emitter, first)), mask)
                              : load_as(emitter, bits, read_address(read, whole64(emitter, first)));
        piece = LLVMBuildBitCast(emitter->builder, piece, bits, "");
        if (starts) {
            waiting = piece;
            continue;
        }
        result = shuffle(emitter, result ? result : waiting, piece, picks, lanes);
        for (int lane = 0; lane < lanes; lane++)
            picks[lane] = lane;
    }
    result = result ? result : shuffle(emitter, waiting, NULL, picks, lanes);
    Ref inside = lanes_within(emitter, whole32(emitter, start), extent);
    if (boundary == BOUNDARY_CHECK)
        fail_if_outside(read, inside);
    if (boundary == BOUNDARY_FILL && !fills_with_zero(read))
        read->at.inside[read->last] = inside;
    return LLVMBuildBitCast(emitter->builder, result,
                            LLVMVectorType(read->element, (unsigned)lanes), "");
}

/* ---- Any ---- */

static void apply_row_boundary(Read *read, int axis) {
    Emitter *emitter = read->emitter;
    Boundary boundary = row_boundary(read->load, axis);
    Ref index = read->at.index[axis], zero = whole64(emitter, 0);
    Ref extent = widen(emitter, part_of(emitter, read->array->extent[axis], 0));
    if (boundary == BOUNDARY_FILL) {
        Ref inside = compare(emitter, LLVMIntULT, index, extent);
        read->has_row = read->has_row ? both(emitter, read->has_row, inside) : inside;
        return;
    }
    Ref last = add(emitter, extent, whole64(emitter, -1)), below = zero, above = last;
    if (boundary == BOUNDARY_WRAP) {
        Ref turn = choose(emitter, is_unwrapped(emitter, read->array, axis), zero, extent);
        below = add(emitter, index, turn);
        above = subtract(emitter, index, turn);
    } else if (boundary != BOUNDARY_CLAMP) {
        bool repeats_edge = boundary == BOUNDARY_SYMMETRIC;
        below = subtract(emitter, whole64(emitter, -repeats_edge), index);
        above = subtract(emitter, add(emitter, last, repeats_edge ? extent : last), index);
    }
    read->at.index[axis] =
        choose(emitter, compare(emitter, LLVMIntSLT, index, zero), below,
               choose(emitter, compare(emitter, LLVMIntSGT, index, last), above, index));
}

/* Whether an index is that of one of the group's own rows, which are all inside. */
static bool is_row_of_group(const Read *read, int axis) {
    const Emitter *emitter = read->emitter;
    const Function *kernel = emitter->version->kernel;
    Affine form = affine_of(read->load->arguments[axis]);
    int rows = kernel->rank - 2;
    if (rows < 0 || form.count != 1 || affine_take_index(&form, rows) != 1)
        return false;
    int64_t row = form.constant + part_offset(emitter, rows, read->part);
    return read->array->extent[axis] == kernel->domain[rows] && row >= 0 &&
           row < emitter->group.rows << emitter->version->is_paired;
}

static void resolve_row(Read *read) {
    read_resolve(read, read->last);
    for (int axis = 0; axis < read->last; axis++)
        if (row_boundary(read->load, axis) && !is_row_of_group(read, axis))
            apply_row_boundary(read, axis);
}

/* Whether its row can be found before any of the kernel's body has run. */
static bool has_plain_row(const Emitter *emitter, const Node *load) {
    bool is_plain = load->op == OP_LOAD && load->array->kind == ARRAY_PARAMETER &&
                    classify_access(emitter->version->lanes, load).kind == ACCESS_CONTIGUOUS;
    for (int axis = 0; is_plain && axis < load->array->rank - 1; axis++)
        is_plain =
            load->boundary[axis] == BOUNDARY_INSIDE &&
            (load->arguments[axis]->invariant || is_near_cell(emitter, load->arguments[axis]));
    return is_plain;
}

void find_rows_read(Emitter *emitter) {
    FOR_EACH_NODE (load, emitter->version->kernel->body) {
        for (int part = 0; has_plain_row(emitter, load) && part < emitter->parts; part++) {
            Read read = {emitter, load, load->array, .part = part, .last = load->array->rank - 1};
            resolve_row(&read);
            keep_for_reuse(emitter, read_address(&read, NULL));
        }
    }
}

Ref read_contiguous(Read *read) {
    Emitter *emitter = read->emitter;
    Boundary boundary = read->load->boundary[read->last];
    resolve_row(read);
    const Neighbours *neighbours = &emitter->version->neighbours;
    if (neighbours->leads && neighbours->leads[read->load->id] &&
        !walks_column(emitter->version->lanes, read->load))
        note_stream(emitter, read->load, read->part,
                    read_address(read, first_index(emitter, read->load, read->last, read->part)));
    if (is_in_whole_row(read))
        return read_in_whole_row(read);
    if (emitter->is_unmasked && neighbours->shifts[read->load->id].by)
        return read_shifted(read, neighbours->shifts[read->load->id]);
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
        fail_if_outside(read, inside);
    if (boundary == BOUNDARY_FILL &&
        !(fills_with_zero(read) && emitter->target->has_mask_registers))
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
    if (boundary == BOUNDARY_CLAMP)
        return add_clamped(read, vector, start, strays, extent);
    return moves ? add_strays(read, vector, start, strays, extent) : vector;
}
