/* Reads whose lanes may lie anywhere, though at run time they often turn out to lie in order. */
#include "base/numbers.h"
#include "jit/read.h"

Ref read_anywhere(Read *read) {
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
    Ref row = read_address(read, NULL), columns = read->at.index[read->last];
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

Ref read_gathered(Read *read, Access access) {
    read_resolve(read, read->last + 1);
    bool rows_exist = is_vector(read->at.index[read->last]), may_share_row = true;
    for (int axis = 0; axis < read->last; axis++) {
        Lane lane = read->emitter->version->lanes->of[read->load->arguments[axis]->id];
        rows_exist &= !read->at.inside[axis];
        may_share_row &= !lane.step && !(lane.varying && lane.from_memory);
    }
    if (rows_exist && access.axis == read->last && access.step == -1)
        return read_backwards(read);
    if (!rows_exist || !may_share_row || access.kind != ACCESS_GATHER)
        return read_anywhere(read);
    return access.axis == read->last ? read_from_row(read) : read_from_likely_row(read);
}
