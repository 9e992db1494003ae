/* Reads, each by the cheapest means that its lanes allow. */
#include <stdlib.h>

#include "base/numbers.h"
#include "ir/range.h"
#include "jit/emitter.h"

enum { WIDEST_SHUFFLED_STEP = 4, MOST_NEAR_STRAYS = 4 };

/* One load, in one part of the group. */
typedef struct Read {
    Emitter *emitter;
    const Node *load;
    const Array *array;
    LLVMTypeRef element;
    int part, last;
    Resolved at;
    Ref wanted; /* the lanes that must be read, or null for all */
} Read;

/* Whether even the inactive lanes may be read. */
static bool is_inside_everywhere(const Emitter *emitter, const Node *load) {
    bool inside = emitter->is_interior && !emitter->uneven_loops;
    for (int axis = 0; axis < load->array->rank; axis++)
        inside &= load->boundary[axis] == BOUNDARY_INSIDE;
    return inside;
}

static void narrow(Read *read, Ref inside) {
    Emitter *emitter = read->emitter;
    inside = is_vector(inside) ? inside : splat(emitter, inside);
    read->wanted = read->wanted ? both(emitter, read->wanted, inside) : inside;
}

/* Resolves the first `count` axes, and leaves out the lanes that they fill. */
static void resolve(Read *read, int count) {
    Emitter *emitter = read->emitter;
    read->at = resolve_indices(emitter, read->load, read->part, count);
    bool safe = emitter->is_full || is_inside_everywhere(emitter, read->load);
    read->wanted = safe ? NULL : active_lanes(emitter, read->part);
    for (int axis = 0; axis < count; axis++)
        if (read->at.inside[axis])
            narrow(read, read->at.inside[axis]);
}

static Ref address_at(const Read *read, Ref last_index) {
    Resolved at = read->at;
    at.index[read->last] = last_index;
    return element_address(read->emitter, read->array, at.index);
}

/* An address that can be read even if an axis that all lanes share is filled. */
static Ref readable(const Read *read, Ref address) {
    for (int axis = 0; axis <= read->last; axis++)
        if (read->at.inside[axis])
            address = choose(read->emitter, read->at.inside[axis], address, read->emitter->launch);
    return address;
}

static Ref read_uniform(Read *read) {
    resolve(read, read->last + 1);
    return load_as(read->emitter, read->element,
                   readable(read, address_at(read, read->at.index[read->last])));
}

/* ---- Contiguous lanes ---- */

/* Reads the lanes that a boundary mode moves, one by one. There are as many as the stencil's
 * radius. */
static Ref add_strays(Read *read, Ref vector, Ref start, Ref strays, Ref extent) {
    Emitter *emitter = read->emitter;
    Ref slot = new_slot(emitter, LLVMTypeOf(vector));
    put(emitter, slot, vector);
    Loop each = begin_each_lane(emitter, strays, EITHER_WAY);
    Ref index = add(emitter, start, LLVMBuildTrunc(emitter->builder, each.value, emitter->i32, ""));
    index = move_index(emitter, read->load, read->last, index, extent);
    Ref element = load_as(emitter, read->element, address_at(read, widen(emitter, index)));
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
                             address_at(read, widen(emitter, index)), emitter->launch);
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
                             address_at(read, add(emitter, x, whole64(emitter, start))), NULL);
    start += shift.by < 0 ? -shift.fringe : lanes;
    Ref fringe =
        load_repeated(emitter, read->array,
                      address_at(read, add(emitter, x, whole64(emitter, start))), shift.fringe);
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane + shift.by + (shift.by < 0 ? lanes : 0);
    /* As integers, for which LLVM knows the instruction that joins and shifts. */
    Ref bits = LLVMBuildBitCast(emitter->builder, centre, LLVMTypeOf(fringe), "");
    bits = shift.by < 0 ? shuffle(emitter, fringe, bits, picks, lanes)
                        : shuffle(emitter, bits, fringe, picks, lanes);
    return LLVMBuildBitCast(emitter->builder, bits, LLVMTypeOf(centre), "");
}

static Ref read_contiguous(Read *read) {
    Emitter *emitter = read->emitter;
    Boundary boundary = read->load->boundary[read->last];
    resolve(read, read->last);
    const Shift *shifts = emitter->layout->neighbours.shifts;
    if (emitter->is_interior && shifts[read->load->id].by)
        return read_shifted(read, shifts[read->load->id]);
    if (boundary == BOUNDARY_INSIDE)
        return load_masked(
            emitter, read->array,
            address_at(read, first_index(emitter, read->load, read->last, read->part)),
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
        narrow(read, inside);
    Ref first = may_be_far ? widen(emitter, start)
                           : first_index(emitter, read->load, read->last, read->part);
    Ref vector = load_masked(emitter, read->array, address_at(read, first), read->wanted);
    if (near)
        return add_near_strays(read, vector, start, strays, extent, near);
    return moves ? add_strays(read, vector, start, strays, extent) : vector;
}

/* Lanes a few elements apart, all inside the array: whole vectors from the first to the last,
 * shuffled. */
static Ref read_strided(Read *read, int step) {
    Emitter *emitter = read->emitter;
    int lanes = emitter->lanes, span = (lanes - 1) * abs(step) + 1,
        lowest = step < 0 ? 1 - span : 0;
    for (int axis = 0; axis <= read->last; axis++)
        read->at.index[axis] = first_index(emitter, read->load, axis, read->part);
    Ref first = address_at(read, read->at.index[read->last]), result = NULL;
    for (int from = 0; from < span; from += lanes) {
        int start = lowest + (int)least(from, span - lanes), picks[64];
        Ref piece =
            load_masked(emitter, read->array,
                        offset_by(emitter, first,
                                  whole64(emitter, (int64_t)start * type_size(read->array->type))),
                        NULL);
        for (int lane = 0; lane < lanes; lane++)
            picks[lane] = lane * step >= start && lane * step < start + lanes
                              ? lanes + lane * step - start
                              : lane;
        result = shuffle(emitter, result ? result : piece, piece, picks, lanes);
    }
    return result;
}

/* ---- Gathers ---- */

static Ref gather_anywhere(Read *read) {
    Emitter *emitter = read->emitter;
    const Storage *storage = &emitter->storage[read->array->id];
    Ref addresses = read->array->kind == ARRAY_LOCAL
                        ? local_address(emitter, read->array, &read->at, read->part)
                        : element_address(emitter, read->array, read->at.index);
    if (!read->wanted || emitter->target->has_mask_registers)
        return gather(emitter, read->element, addresses, read->wanted);
    return gather(emitter, read->element,
                  choose(emitter, read->wanted, addresses, splat(emitter, storage->begin)), NULL);
}

static Ref gather_in_row(Read *read, Ref row, Ref columns) {
    Emitter *emitter = read->emitter;
    Ref mask = read->wanted;
    if (mask && !emitter->target->has_mask_registers) {
        columns = choose(emitter, mask, columns,
                         splat(emitter, emitter->storage[read->array->id].first_column));
        mask = NULL;
    }
    return gather(emitter, read->element,
                  LLVMBuildGEP2(emitter->builder, read->element, row, &columns, 1, ""), mask);
}

static Ref first_lane(Emitter *emitter, Ref vector) {
    return LLVMBuildExtractElement(emitter->builder, vector, whole32(emitter, 0), "");
}

/* Whether two vectors are equal in every lane that is wanted. */
static Ref agree(const Read *read, Ref a, Ref b) {
    Emitter *emitter = read->emitter;
    Ref equal = compare(emitter, LLVMIntEQ, a, b);
    return all_lanes(emitter,
                     read->wanted ? either(emitter, equal, negated(emitter, read->wanted)) : equal);
}

/* Indices that are computed, and not looked up, often turn out to run in order or to be all the
 * same. */
static Ref read_from_row(Read *read) {
    Emitter *emitter = read->emitter;
    Ref row = address_at(read, NULL), columns = read->at.index[read->last];
    if (emitter->version->lanes->of[read->load->arguments[read->last]->id].from_memory)
        return gather_in_row(read, row, columns);

    Ref slot = new_slot(emitter, type_like(read->element, columns));
    Ref first = first_lane(emitter, columns);
    Ref address = LLVMBuildGEP2(emitter->builder, read->element, row, &first, 1, "");
    Ref apart = subtract(emitter, columns, splat(emitter, first));
    /* With no lane wanted, the first test holds; so in the second, `first` is a wanted lane's
     * index. */
    Branch ordered =
        begin_if(emitter, agree(read, apart, ramp(emitter, emitter->i32, 1)), EITHER_WAY);
    put(emitter, slot, load_masked(emitter, read->array, address, read->wanted));
    begin_else(emitter, &ordered);
    Branch shared = begin_if(emitter, agree(read, apart, whole_like(apart, 0)), EITHER_WAY);
    put(emitter, slot, splat(emitter, load_as(emitter, read->element, address)));
    begin_else(emitter, &shared);
    put(emitter, slot, gather_in_row(read, row, columns));
    end_if(emitter, &shared);
    end_if(emitter, &ordered);
    return get(emitter, slot);
}

/* A row that is computed, as in `a[i / w, i % w]`, is mostly the same for all lanes. */
static Ref read_from_likely_row(Read *read) {
    Emitter *emitter = read->emitter;
    Read in_row = *read;
    Ref shared = LLVMConstAllOnes(emitter->i1);
    for (int axis = 0; axis < read->last; axis++) {
        Ref index = read->at.index[axis];
        if (!is_vector(index))
            continue;
        Ref first = first_lane(emitter, index);
        shared = both(emitter, shared, agree(read, index, splat(emitter, first)));
        in_row.at.index[axis] = widen(emitter, first);
    }
    Ref slot = new_slot(emitter, type_like(read->element, read->at.index[read->last]));
    Branch branch = begin_if(emitter, shared, EITHER_WAY);
    put(emitter, slot, read_from_row(&in_row));
    begin_else(emitter, &branch);
    put(emitter, slot, gather_anywhere(read));
    end_if(emitter, &branch);
    return get(emitter, slot);
}

static Ref reversed(Emitter *emitter, Ref vector) {
    int picks[64];
    for (int lane = 0; lane < emitter->lanes; lane++)
        picks[lane] = emitter->lanes - 1 - lane;
    return shuffle(emitter, vector, NULL, picks, emitter->lanes);
}

/* Lanes that run backwards are lanes in order, taken from the other end. */
static Ref read_backwards(Read *read) {
    Emitter *emitter = read->emitter;
    read->at.index[read->last] = reversed(emitter, read->at.index[read->last]);
    read->wanted = read->wanted ? reversed(emitter, read->wanted) : NULL;
    return reversed(emitter, read_from_row(read));
}

static Ref read_gathered(Read *read, Access access) {
    resolve(read, read->last + 1);
    bool rows_exist = is_vector(read->at.index[read->last]), may_share_row = true;
    for (int axis = 0; axis < read->last; axis++) {
        Lane lane = read->emitter->version->lanes->of[read->load->arguments[axis]->id];
        rows_exist &= !read->at.inside[axis];
        may_share_row &= !lane.step && !(lane.varying && lane.from_memory);
    }
    if (rows_exist && access.axis == read->last && access.step == -1)
        return read_backwards(read);
    if (!rows_exist || !may_share_row || access.kind != ACCESS_GATHER)
        return gather_anywhere(read);
    return access.axis == read->last ? read_from_row(read) : read_from_likely_row(read);
}

/* ---- Local arrays ---- */

Ref local_address(Emitter *emitter, const Array *array, const Resolved *resolved, int part) {
    int size = type_size(array->type);
    Ref address = offset_by(emitter, element_address(emitter, array, resolved->index),
                            whole64(emitter, (int64_t)part * emitter->lanes * size));
    return is_vector(address) ? offset_by(emitter, address, ramp(emitter, emitter->i64, size))
                              : address;
}

static Ref read_local(Read *read, Access access) {
    resolve(read, read->last + 1);
    if (access.kind != ACCESS_UNIFORM)
        return gather_anywhere(read);
    bool filled = false;
    for (int axis = 0; axis <= read->last; axis++)
        filled |= read->at.inside[axis] != NULL;
    return load_masked(read->emitter, read->array,
                       local_address(read->emitter, read->array, &read->at, read->part),
                       filled ? read->wanted : NULL);
}

static Ref read_part(Emitter *emitter, const Node *load, int part) {
    const Array *array = load->array;
    Read read = {
        emitter, load, array, element_type(emitter, array->type), part, .last = array->rank - 1};
    Access access = classify_access(emitter->version->lanes, load);
    bool shuffles = access.step && llabs(access.step) <= WIDEST_SHUFFLED_STEP &&
                    is_inside_everywhere(emitter, load);
    Ref elements = array->kind == ARRAY_LOCAL         ? read_local(&read, access)
                   : access.kind == ACCESS_UNIFORM    ? read_uniform(&read)
                   : access.kind == ACCESS_CONTIGUOUS ? read_contiguous(&read)
                   : shuffles                         ? read_strided(&read, (int)access.step)
                                                      : read_gathered(&read, access);
    Ref value = from_element(emitter, array->type, elements);
    bool varying = emitter->version->lanes->of[load->id].varying;
    if (varying && !is_vector(value))
        value = splat(emitter, value);
    for (int axis = read.last; axis >= 0; axis--) { /* the earlier axis's fill wins */
        const Node *fill = load->arguments[array->rank + axis];
        if (read.at.inside[axis])
            value = choose(emitter, read.at.inside[axis], value,
                           varying ? vector_of(emitter, fill, part) : part_of(emitter, fill, part));
    }
    return value;
}

void emit_load(Emitter *emitter, const Node *load) {
    FOR_EACH_PART(part, emitter)
    if (source_part(emitter, load, part) == part)
        emitter->version->packs[load->id].part[part] = read_part(emitter, load, part);
}
