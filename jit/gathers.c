/* Reads whose lanes may lie anywhere, though at run time they often turn out to lie in order. */
#include "base/memory.h"
#include "base/numbers.h"
#include "ir/range.h"
#include "jit/read.h"

/* ---- Gathers with 32-bit offsets, which take half as many instructions ---- */

/* Whether the target can pick any lanes from two vectors of the array's elements. */
static bool can_permute(const Read *read) {
    const Target *target = read->emitter->target;
    int size = type_size(read->array->type);
    return read->emitter->lanes * size == target->vector_bytes &&
           (target->has_mask_registers ? size >= 4 : target->has_avx2 && size == 4);
}

/* Whether the array may well be so short that two vectors hold it, as a table of materials is. */
static bool may_be_table(const Read *read) {
    const Emitter *emitter = read->emitter;
    const Node *row = read->array->extent[read->last];
    return emitter->target->has_mask_registers && can_permute(read) &&
           (row->op == OP_CONSTANT ? row->constant.whole <= 2 * (int64_t)emitter->lanes
                                   : read->last == 0);
}

Ref bytes_between(Emitter *emitter, Ref low, Ref high) {
    return LLVMBuildPtrDiff2(emitter->builder, emitter->i8, high, low, "");
}

static Ref in_elements(const Read *read, Ref bytes) {
    Emitter *emitter = read->emitter;
    Ref shift = whole64(emitter, __builtin_ctz((unsigned)type_size(read->array->type)));
    return LLVMBuildTrunc(emitter->builder, LLVMBuildAShr(emitter->builder, bytes, shift, ""),
                          emitter->i32, "");
}

Ref permute(Read *read, Ref address, Ref count, Ref offsets) {
    Emitter *emitter = read->emitter;
    bool is_wide = type_size(read->array->type) == 8;
    Ref halves[2], picked = NULL;
    for (int half = 0; half < 2; half++) {
        Ref first = whole32(emitter, (int64_t)half * emitter->lanes);
        halves[half] = LLVMBuildBitCast(
            emitter->builder,
            load_masked(emitter, read->array,
                        LLVMBuildGEP2(emitter->builder, read->element, address, &first, 1, ""),
                        count ? lanes_within(emitter, first, count) : NULL),
            vector_type(emitter, is_wide ? LK_I64 : LK_I32), "");
    }
    if (emitter->target->has_mask_registers) {
        picked = call_intrinsic(
            emitter,
            is_wide ? "llvm.x86.avx512.vpermi2var.q.512" : "llvm.x86.avx512.vpermi2var.d.512", NULL,
            0, (Ref[]){halves[0], is_wide ? widen(emitter, offsets) : offsets, halves[1]}, 3);
    } else {
        for (int half = 0; half < 2; half++)
            halves[half] = call_intrinsic(emitter, "llvm.x86.avx2.permd", NULL, 0,
                                          (Ref[]){halves[half], offsets}, 2);
        picked = choose(emitter,
                        compare(emitter, LLVMIntSLT, offsets, whole_like(offsets, emitter->lanes)),
                        halves[0], halves[1]);
    }
    return LLVMBuildBitCast(emitter->builder, picked, type_like(read->element, offsets), "");
}

/* For an array that two vectors hold. */
static Ref look_up(Read *read, Ref base, Ref offsets) {
    Emitter *emitter = read->emitter;
    const Storage *storage = &emitter->storage[read->array->id];
    Ref before = in_elements(read, bytes_between(emitter, storage->begin, base));
    return permute(read, storage->begin,
                   in_elements(read, bytes_between(emitter, storage->begin, storage->end)),
                   add(emitter, offsets, splat(emitter, before)));
}

static Ref gather_from(Read *read, Ref base, Ref offsets, Ref mask) {
    Emitter *emitter = read->emitter;
    if (read->element == emitter->i8 && emitter->target->has_mask_registers)
        return gather_bytes(read, base, offsets, mask);
    return gather(emitter, read->element,
                  LLVMBuildGEP2(emitter->builder, read->element, base, &offsets, 1, ""), mask);
}

static Ref gather_near(Read *read, Ref base, Ref offsets, Ref mask) {
    Emitter *emitter = read->emitter;
    const Storage *storage = &emitter->storage[read->array->id];
    if (!may_be_table(read))
        return gather_from(read, base, offsets, mask);
    Ref slot = new_slot(emitter, type_like(read->element, offsets));
    Branch is_short =
        begin_if(emitter,
                 compare(emitter, LLVMIntULE, bytes_between(emitter, storage->begin, storage->end),
                         whole64(emitter, INT64_C(2) * CACHE_LINE)),
                 EITHER_WAY);
    put(emitter, slot, look_up(read, base, offsets));
    begin_else(emitter, &is_short);
    put(emitter, slot, gather_from(read, base, offsets, mask));
    end_if(emitter, &is_short);
    return get(emitter, slot);
}

/* Whether the lanes are in different rows, none of which a ring buffer may fold. */
static bool crosses_plain_rows(const Read *read) {
    const Storage *storage = &read->emitter->storage[read->array->id];
    bool crosses = false;
    for (int axis = 0; axis < read->last; axis++)
        crosses |= is_vector(read->at.index[axis]);
    return crosses && read->array->kind != ARRAY_LOCAL &&
           read->emitter->target->has_mask_registers &&
           !(storage->fold_row && is_vector(read->at.index[storage->fold_axis]));
}

/* For a vast array. LLVM would spell out a gather of bytes for each lane. */
static void gather_far(Read *read, Ref slot) {
    Emitter *emitter = read->emitter;
    Ref addresses = element_address(emitter, read->array, read->at.index);
    if (read->element != emitter->i8) {
        put(emitter, slot, gather(emitter, read->element, addresses, read->wanted));
        return;
    }
    Ref places = new_slot(emitter, LLVMTypeOf(addresses));
    put(emitter, places, addresses);
    put(emitter, slot, LLVMConstNull(LLVMGetAllocatedType(slot)));
    Loop each = begin_each_lane(
        emitter, read->wanted ? read->wanted : LLVMConstAllOnes(emitter->mask_type), EITHER_WAY);
    Ref place = LLVMBuildGEP2(emitter->builder, emitter->pointer, places, &each.value, 1, "");
    store_at(emitter, offset_by(emitter, slot, each.value),
             load_as(emitter, emitter->i8, load_as(emitter, emitter->pointer, place)));
    end_each_lane(emitter, &each);
}

static Ref gather_across_rows(Read *read) {
    Emitter *emitter = read->emitter;
    const Array *array = read->array;
    Ref shared[MAX_RANK] = {0}, offsets = LLVMConstNull(vector_type(emitter, LK_I32));
    Ref span = whole64(emitter, 0);
    for (int axis = 0; axis <= read->last; axis++) {
        Ref index = read->at.index[axis];
        Ref pitch = axis == read->last ? whole64(emitter, type_size(array->type))
                                       : emitter->storage[array->id].pitch[axis];
        shared[axis] = is_vector(index) ? NULL : index;
        if (!is_vector(index))
            continue;
        offsets = add(emitter, offsets,
                      multiply(emitter, index, splat(emitter, in_elements(read, pitch))));
        span =
            add(emitter, span,
                multiply(emitter, pitch, widen(emitter, part_of(emitter, array->extent[axis], 0))));
    }
    Ref slot = new_slot(emitter, type_like(read->element, offsets));
    Branch fits =
        begin_if(emitter, compare(emitter, LLVMIntULT, span, whole64(emitter, INT32_MAX / 2)),
                 NEARLY_ALWAYS);
    put(emitter, slot,
        gather_near(read, element_address(emitter, array, shared), offsets, read->wanted));
    begin_else(emitter, &fits);
    gather_far(read, slot);
    end_if(emitter, &fits);
    return get(emitter, slot);
}

Ref read_anywhere(Read *read) {
    if (crosses_plain_rows(read))
        return gather_across_rows(read);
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

/* ---- Lanes in one row ---- */

static Ref gather_in_row(Read *read, Ref row, Ref columns) {
    Emitter *emitter = read->emitter;
    Ref mask = read->wanted;
    if (mask && !emitter->target->has_mask_registers) {
        columns = choose(emitter, mask, columns,
                         splat(emitter, emitter->storage[read->array->id].first_column));
        mask = NULL;
    }
    return gather_near(read, row, columns, mask);
}

static Ref first_lane(Emitter *emitter, Ref vector) {
    return LLVMBuildExtractElement(emitter->builder, vector, whole32(emitter, 0), "");
}

static Ref in_wanted_lanes(const Read *read, Ref holds) {
    Emitter *emitter = read->emitter;
    return all_lanes(emitter,
                     read->wanted ? either(emitter, holds, negated(emitter, read->wanted)) : holds);
}

static Ref agree(const Read *read, Ref a, Ref b) {
    return in_wanted_lanes(read, compare(read->emitter, LLVMIntEQ, a, b));
}

/* A read's last index, as a vector plus a number. Reads that differ only in the number, as those of
 * a butterfly do, then come to the same tests of the vector, which LLVM makes once. */
typedef struct Split {
    Ref vector, number;
    Ref extent; /* unless it is null, some lanes may be outside it, and the index is unresolved */
} Split;

static Split split_unresolved(const Read *read) {
    Emitter *emitter = read->emitter;
    Affine form = affine_of(read->load->arguments[read->last]);
    Split split = {LLVMConstNull(vector_type(emitter, LK_I32)),
                   .number = whole32(emitter, form.constant)};
    for (int i = 0; i < form.count; i++) {
        const Node *term = form.terms[i].value;
        bool is_shared = is_uniform(emitter->version->lanes, term);
        Ref value =
            is_shared ? part_of(emitter, term, read->part) : vector_of(emitter, term, read->part);
        Ref *sum = is_shared ? &split.number : &split.vector;
        *sum =
            add(emitter, *sum, multiply(emitter, value, whole_like(value, form.terms[i].factor)));
    }
    if (read->load->boundary[read->last] != BOUNDARY_INSIDE)
        split.extent = part_of(emitter, read->array->extent[read->last], 0);
    return split;
}

static Ref and_inside(const Read *read, const Split *split, Ref holds) {
    Emitter *emitter = read->emitter;
    if (!split->extent)
        return holds;
    Ref columns = add(emitter, split->vector, splat(emitter, split->number));
    return both(emitter, holds,
                in_wanted_lanes(
                    read, compare(emitter, LLVMIntULT, columns, splat(emitter, split->extent))));
}

static Ref column_address(const Read *read, Ref column) {
    return LLVMBuildGEP2(read->emitter->builder, read->element, read_address(read, NULL), &column,
                         1, "");
}

/* Each of these three opens a branch for lanes that lie in some way, and leaves them in `slot`. */

static Branch begin_if_ordered(Read *read, const Split *split, Ref slot) {
    Emitter *emitter = read->emitter;
    Ref first = first_lane(emitter, split->vector), column = add(emitter, first, split->number);
    Ref holds = agree(read, subtract(emitter, split->vector, splat(emitter, first)),
                      ramp(emitter, emitter->i32, 1));
    if (split->extent && !read->wanted) {
        Ref starts =
            greater(emitter, add(emitter, split->extent, whole32(emitter, 1 - emitter->lanes)),
                    whole32(emitter, 0));
        holds = both(emitter, holds, compare(emitter, LLVMIntULT, column, starts));
    } else {
        holds = and_inside(read, split, holds);
    }
    Branch branch = begin_if(emitter, holds, EITHER_WAY);
    put(emitter, slot,
        load_masked(emitter, read->array, column_address(read, column), read->wanted));
    return branch;
}

/* In two vectors, from the one that holds the first lane. */
static Branch begin_if_close(Read *read, const Split *split, Ref slot) {
    Emitter *emitter = read->emitter;
    const Storage *storage = &emitter->storage[read->array->id];
    Ref start =
        both(emitter, first_lane(emitter, split->vector), whole32(emitter, -emitter->lanes));
    Ref offsets = subtract(emitter, split->vector, splat(emitter, start));
    Ref address = column_address(read, add(emitter, start, split->number));
    Ref last = offset_by(emitter, storage->end,
                         whole64(emitter, INT64_C(-2) * emitter->target->vector_bytes));
    Ref is_stored = both(emitter, compare(emitter, LLVMIntUGE, address, storage->begin),
                         compare(emitter, LLVMIntULE, address, last));
    Ref are_close =
        in_wanted_lanes(read, compare(emitter, LLVMIntULT, offsets,
                                      whole_like(offsets, INT64_C(2) * emitter->lanes)));
    Branch branch =
        begin_if(emitter, and_inside(read, split, both(emitter, are_close, is_stored)), EITHER_WAY);
    put(emitter, slot, permute(read, address, NULL, offsets));
    return branch;
}

/* Some lane is wanted, or they would have counted as ordered. */
static Branch begin_if_same(Read *read, const Split *split, Ref slot) {
    Emitter *emitter = read->emitter;
    Ref first = first_lane(emitter, split->vector);
    Ref are_same = agree(read, split->vector, splat(emitter, first));
    Branch branch = begin_if(emitter, and_inside(read, split, are_same), EITHER_WAY);
    Ref address = column_address(read, add(emitter, first, split->number));
    put(emitter, slot, splat(emitter, load_as(emitter, read->element, address)));
    return branch;
}

static bool has_looked_up(const Read *read, int axis) {
    return is_looked_up(read->emitter->version->lanes, read->load, axis);
}

/* Indices that are computed, and not looked up, often turn out to run in order, to lie close
 * together, or to be all the same. The last may be unresolved, and then null. */
static Ref read_from_row(Read *read) {
    Emitter *emitter = read->emitter;
    Ref *columns = &read->at.index[read->last];
    if (has_looked_up(read, read->last))
        return gather_in_row(read, read_address(read, NULL), *columns);

    Split split =
        *columns ? (Split){*columns, .number = whole32(emitter, 0)} : split_unresolved(read);
    Ref slot = new_slot(emitter, type_like(read->element, split.vector));
    Branch ordered = begin_if_ordered(read, &split, slot);
    begin_else(emitter, &ordered);
    Branch close = (can_permute(read) ? begin_if_close : begin_if_same)(read, &split, slot);
    begin_else(emitter, &close);
    if (!*columns)
        resolve_axis(emitter, read->load, read->part, read->last, &read->at);
    put(emitter, slot, gather_in_row(read, read_address(read, NULL), *columns));
    end_if(emitter, &close);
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
    put(emitter, slot, read_anywhere(read));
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

/* Whether the lanes lie in one row, and are seldom outside it. */
static bool may_resolve_late(const Read *read, Access access) {
    const Boundary *modes = read->load->boundary, mode = modes[read->last];
    bool may = access.kind == ACCESS_GATHER && access.axis == read->last &&
               !has_looked_up(read, read->last) &&
               (mode == BOUNDARY_INSIDE || mode == BOUNDARY_CLAMP || mode == BOUNDARY_CHECK);
    for (int axis = 0; axis < read->last; axis++)
        may &= modes[axis] != BOUNDARY_FILL;
    return may;
}

/* Whether all that varies in an index is a grid's integers, such as the labels of materials. */
static bool is_label(const Lanes *lanes, Node *index) {
    Affine form = affine_of(index);
    bool is = lanes->kernel->rank > 1;
    for (int i = 0; i < form.count; i++) {
        const Node *term = form.terms[i].value;
        while (term->op == OP_CAST && type_is_integer(term->arguments[0]->type))
            term = term->arguments[0];
        is &= is_uniform(lanes, term) ||
              (term->op == OP_LOAD && classify_access(lanes, term).kind == ACCESS_CONTIGUOUS);
    }
    return is;
}

static bool reads_by_labels(const Read *read) {
    bool does = read->last > 0;
    for (int axis = 0; axis <= read->last; axis++)
        does &= !read->at.inside[axis] &&
                (!is_vector(read->at.index[axis]) ||
                 is_label(read->emitter->version->lanes, read->load->arguments[axis]));
    return does;
}

/* Neighbouring cells mostly have one label, and then one element serves them all. */
static Ref read_labelled(Read *read) {
    Emitter *emitter = read->emitter;
    Ref are_same = LLVMConstAllOnes(emitter->i1), index[MAX_RANK];
    for (int axis = 0; axis <= read->last; axis++) {
        index[axis] = read->at.index[axis];
        if (!is_vector(index[axis]))
            continue;
        Ref first = first_lane(emitter, index[axis]);
        are_same = both(
            emitter, are_same,
            all_lanes(emitter, compare(emitter, LLVMIntEQ, index[axis], splat(emitter, first))));
        index[axis] = widen(emitter, first);
    }
    if (read->wanted)
        are_same = both(emitter, are_same, any_lane(emitter, read->wanted));
    Ref slot = new_slot(emitter, LLVMVectorType(read->element, (unsigned)emitter->lanes));
    Branch branch = begin_if(emitter, are_same, USUALLY);
    put(emitter, slot,
        splat(emitter,
              load_as(emitter, read->element, element_address(emitter, read->array, index))));
    begin_else(emitter, &branch);
    put(emitter, slot, read_anywhere(read));
    end_if(emitter, &branch);
    return get(emitter, slot);
}

Ref read_gathered(Read *read, Access access) {
    if (may_resolve_late(read, access)) {
        read_resolve(read, read->last);
        return read_from_row(read);
    }
    read_resolve(read, read->last + 1);
    if (access.kind == ACCESS_GATHER && reads_by_labels(read))
        return read_labelled(read);
    bool rows_exist = is_vector(read->at.index[read->last]), may_share_row = true;
    for (int axis = 0; axis < read->last; axis++) {
        Lane lane = read->emitter->version->lanes->of[read->load->arguments[axis]->id];
        rows_exist &= !read->at.inside[axis];
        may_share_row &= !lane.step && !(lane.varying && has_looked_up(read, axis));
    }
    if (rows_exist && access.axis == read->last && access.step == -1)
        return read_backwards(read);
    if (!rows_exist || !may_share_row || access.kind != ACCESS_GATHER)
        return read_anywhere(read);
    return access.axis == read->last ? read_from_row(read) : read_from_likely_row(read);
}
