/* Reads, each by the cheapest means that its lanes allow. */
#include <stdlib.h>

#include "base/numbers.h"
#include "jit/read.h"

/* Whether even the inactive lanes may be read. */
bool is_inside_everywhere(const Emitter *emitter, const Node *load) {
    bool inside = emitter->is_unmasked && !emitter->uneven_loops;
    for (int axis = 0; axis < load->array->rank; axis++)
        inside &= load->boundary[axis] == BOUNDARY_INSIDE;
    return inside;
}

void read_narrow(Read *read, Ref inside) {
    Emitter *emitter = read->emitter;
    inside = is_vector(inside) ? inside : splat(emitter, inside);
    read->wanted = read->wanted ? both(emitter, read->wanted, inside) : inside;
}

void read_resolve(Read *read, int count) {
    Emitter *emitter = read->emitter;
    read->at = resolve_indices(emitter, read->load, read->part, count);
    bool safe = emitter->is_full || is_inside_everywhere(emitter, read->load);
    read->wanted = safe ? NULL : active_lanes(emitter, read->part);
    for (int axis = 0; axis < count; axis++)
        if (read->at.inside[axis])
            read_narrow(read, read->at.inside[axis]);
}

Ref read_address(const Read *read, Ref last_index) {
    Emitter *emitter = read->emitter;
    Resolved at = read->at;
    at.index[read->last] = read->has_row ? NULL : last_index;
    Ref address = element_address(emitter, read->array, at.index);
    if (!read->has_row)
        return address;
    address = choose(emitter, read->has_row, address, emitter->zero_row);
    return last_index ? LLVMBuildGEP2(emitter->builder, read->element, address, &last_index, 1, "")
                      : address;
}

/* An address that can be read even if an axis that all lanes share is filled. */
static Ref readable(const Read *read, Ref address) {
    for (int axis = 0; axis <= read->last; axis++)
        if (read->at.inside[axis])
            address = choose(read->emitter, read->at.inside[axis], address, read->emitter->launch);
    return address;
}

static Ref read_uniform(Read *read) {
    read_resolve(read, read->last + 1);
    return load_as(read->emitter, read->element,
                   readable(read, read_address(read, read->at.index[read->last])));
}

/* Lanes a few elements apart, all inside the array: whole vectors from the first to the last,
 * shuffled. */
static Ref read_strided(Read *read, int step) {
    Emitter *emitter = read->emitter;
    int lanes = emitter->lanes, span = (lanes - 1) * abs(step) + 1,
        lowest = step < 0 ? 1 - span : 0;
    for (int axis = 0; axis <= read->last; axis++)
        read->at.index[axis] = first_index(emitter, read->load, axis, read->part);
    Ref first = read_address(read, read->at.index[read->last]), result = NULL;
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

/* Each element serves a few lanes in a row. */
static Ref read_stretched(Read *read, Stretch stretch) {
    Emitter *emitter = read->emitter;
    int lanes = emitter->lanes, last_axis = emitter->version->kernel->rank - 1, picks[64];
    int64_t start = part_offset(emitter, last_axis, read->part) + stretch.before;
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = (int)(((start + lane) >> stretch.shift) - (start >> stretch.shift));
    read_resolve(read, read->last);
    Ref first = add(emitter,
                    LLVMBuildAShr(emitter->builder, emitter->cell[last_axis],
                                  whole64(emitter, stretch.shift), ""),
                    whole64(emitter, (start >> stretch.shift) + stretch.after));
    int count = picks[lanes - 1] + 1, whole = lanes >> stretch.shift;
    Ref elements = load_repeated(emitter, read->array, read_address(read, first), whole);
    Ref more =
        count > whole
            ? load_repeated(emitter, read->array,
                            read_address(read, add(emitter, first, whole64(emitter, whole))), 1)
            : NULL;
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] += picks[lane] == whole ? lanes - whole : 0;
    return LLVMBuildBitCast(emitter->builder, shuffle(emitter, elements, more, picks, lanes),
                            LLVMVectorType(read->element, (unsigned)lanes), "");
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
    read_resolve(read, read->last + 1);
    if (access.kind != ACCESS_UNIFORM)
        return read_anywhere(read);
    bool filled = false;
    for (int axis = 0; axis <= read->last; axis++)
        filled |= read->at.inside[axis] != NULL;
    return load_masked(read->emitter, read->array,
                       local_address(read->emitter, read->array, &read->at, read->part),
                       filled ? read->wanted : NULL);
}

static Read new_read(Emitter *emitter, const Node *load, int part) {
    const Array *array = load->array;
    return (Read){
        emitter, load, array, element_type(emitter, array->type), part, .last = array->rank - 1};
}

static Ref read_as_classified(Emitter *emitter, const Node *load, int part, Access access) {
    const Array *array = load->array;
    Read read = new_read(emitter, load, part);
    bool shuffles = access.step && llabs(access.step) <= WIDEST_SHUFFLED_STEP &&
                    is_inside_everywhere(emitter, load);
    Stretch stretch = stretch_of(emitter->version->lanes, load);
    bool stretches = stretch.shift && 1 << stretch.shift <= emitter->lanes &&
                     is_inside_everywhere(emitter, load);
    Ref elements = array->kind == ARRAY_LOCAL         ? read_local(&read, access)
                   : access.kind == ACCESS_UNIFORM    ? read_uniform(&read)
                   : access.kind == ACCESS_CONTIGUOUS ? read_contiguous(&read)
                   : shuffles                         ? read_strided(&read, (int)access.step)
                   : stretches                        ? read_stretched(&read, stretch)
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

/* Whether it steps along one row, and only the run can tell if it stays inside. */
static bool may_turn_out_strided(const Emitter *emitter, const Node *load, Access access) {
    int last = load->array->rank - 1;
    bool may = emitter->version->lanes == &emitter->layout->interior &&
               load->array->kind == ARRAY_PARAMETER && llabs(access.step) > 1 &&
               llabs(access.step) <= WIDEST_SHUFFLED_STEP && !is_inside_everywhere(emitter, load);
    for (int axis = 0; axis < last; axis++)
        may &= is_uniform(emitter->version->lanes, load->arguments[axis]);
    return may;
}

/* Whether all lanes of such a read, active or not, are inside the array and inside its window. */
static Ref all_are_inside(Emitter *emitter, const Node *load, int part, int64_t step) {
    const Array *array = load->array;
    const Storage *storage = &emitter->storage[array->id];
    Ref are = LLVMConstAllOnes(emitter->i1), index[MAX_RANK] = {0};
    for (int end = 0; end < 2; end++) {
        for (int axis = 0; axis < array->rank; axis++) {
            int64_t further = end && axis == array->rank - 1 ? (emitter->lanes - 1) * step : 0;
            index[axis] =
                add(emitter, first_index(emitter, load, axis, part), whole64(emitter, further));
            are = both(emitter, are,
                       compare(emitter, LLVMIntULT, index[axis],
                               widen(emitter, part_of(emitter, array->extent[axis], 0))));
        }
        Ref address = element_address(emitter, array, index);
        are = both(emitter, are,
                   both(emitter, compare(emitter, LLVMIntSGE, address, storage->begin),
                        compare(emitter, LLVMIntSLT, address, storage->end)));
    }
    return are;
}

static Ref read_part(Emitter *emitter, const Node *load, int part) {
    Access access = classify_access(emitter->version->lanes, load);
    if (!may_turn_out_strided(emitter, load, access))
        return read_as_classified(emitter, load, part, access);
    Read read = new_read(emitter, load, part);
    Branch is_inside = begin_if(emitter, all_are_inside(emitter, load, part, access.step), USUALLY);
    Ref value = from_element(emitter, load->array->type, read_strided(&read, (int)access.step));
    Ref slot = new_slot(emitter, LLVMTypeOf(value));
    put(emitter, slot, value);
    begin_else(emitter, &is_inside);
    put(emitter, slot, read_as_classified(emitter, load, part, access));
    end_if(emitter, &is_inside);
    return get(emitter, slot);
}

/* A load that the rows of a group share is made for the lanes that any of them has active. */
Ref read_for_rows(Emitter *emitter, const Node *load, int part) {
    if (emitter->is_full || emitter->group.rows == 1)
        return read_part(emitter, load, part);
    Ref own = active_lanes(emitter, part), all = own;
    for (int other = part + 1; other < emitter->parts; other++)
        if (source_part(emitter, load, other) == part)
            all = either(emitter, all, active_lanes(emitter, other));
    put(emitter, emitter->mask.part[part], all);
    Ref value = read_part(emitter, load, part);
    put(emitter, emitter->mask.part[part], own);
    return value;
}

void emit_load(Emitter *emitter, const Node *load) {
    FOR_EACH_PART (part, emitter)
        if (source_part(emitter, load, part) == part)
            emitter->version->packs[load->id].part[part] = read_for_rows(emitter, load, part);
}
