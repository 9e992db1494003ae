/* From indices to addresses: bounds checks, boundary modes, and windows. */
#include <stdlib.h>

#include "ir/access.h"
#include "ir/range.h"
#include "jit/emitter.h"

enum { SMALL_OFFSET = 1 << 16 };

/* The i64 that a term stands for, if it is one that a loop counts in. */
static Ref counter_of(Emitter *emitter, const Node *term, int part, int64_t *offset) {

    if (term->op == OP_FOR)
        return term->type == LK_I32 ? emitter->version->open[term->id].counter : NULL;
    if (term->op != OP_INDEX)
        return NULL;
    *offset += part_offset(emitter, term->number, part);
    return emitter->cell[term->number];
}

bool is_near_cell(const Emitter *emitter, Node *index) {
    Affine form = affine_of(index);
    return form.count == 1 && form.terms[0].factor == 1 && form.terms[0].value->op == OP_INDEX &&
           llabs(form.constant) < emitter->lanes;
}

/* An index that is known to be inside its array, or near the cell, is built afresh, in i64, as a
 * counter plus the rest. Then rows of a group arrive at the same address by the same instructions,
 * and share the load; and the address advances by a constant in the loop. */
Ref first_index(Emitter *emitter, const Node *access, int axis, int part) {
    Node *index = access->arguments[axis];
    Affine form = affine_of(index);
    Ref counter = NULL, rest = NULL;
    int64_t offset = form.constant;
    bool splits = (access->boundary[axis] == BOUNDARY_INSIDE && llabs(offset) < SMALL_OFFSET) ||
                  is_near_cell(emitter, index);
    for (int i = 0; i < form.count && splits; i++) {
        const Node *term = form.terms[i].value;
        if (!counter && form.terms[i].factor == 1 && (term->op == OP_INDEX || form.count == 1)) {
            counter = counter_of(emitter, term, part, &offset);
            if (counter)
                continue;
        }
        Ref value = part_of(emitter, term, part);
        splits = !is_vector(value);
        value = splits ? multiply(emitter, value, whole32(emitter, form.terms[i].factor)) : NULL;
        rest = rest && value ? add(emitter, rest, value) : value;
    }
    if (!splits || !counter)
        return widen(emitter, part_of(emitter, index, part));
    return add(emitter, rest ? add(emitter, counter, widen(emitter, rest)) : counter,
               whole64(emitter, offset));
}

Ref is_unwrapped(Emitter *emitter, const Array *array, int axis) {
    Ref axes = emitter->storage[array->id].unwrapped;
    if (!axes || !map_is_stencil(&array->map[axis]))
        return LLVMConstNull(emitter->i1);
    return compare(
        emitter, LLVMIntNE,
        both(emitter, axes, whole64(emitter, 1 << memory_axis(array->rank, array->planes, axis))),
        whole64(emitter, 0));
}

static Ref move_exactly(Emitter *emitter, Boundary boundary, Ref index, Ref extent) {
    Ref zero = whole_like(index, 0), one = whole_like(index, 1),
        last = subtract(emitter, extent, one);
    if (boundary == BOUNDARY_CLAMP)
        return lesser(emitter, greater(emitter, index, zero), last);
    if (boundary == BOUNDARY_WRAP)
        return emit_operation(emitter, OP_MOD, LK_I32, LK_I32, (Ref[]){index, extent});
    /* A mirror is even about 0 or -1/2, and its period may need all 32 bits. */
    bool repeats_edge = boundary == BOUNDARY_SYMMETRIC;
    Ref period = repeats_edge ? add(emitter, extent, extent) : add(emitter, last, last);
    Ref distance = repeats_edge ? greater(emitter, index, negated(emitter, index))
                                : emit_operation(emitter, OP_ABS, LK_I32, LK_I32, &index);
    Ref phase = emit_operation(emitter, OP_MOD, LK_U32, LK_U32, (Ref[]){distance, period});
    Ref image = subtract(emitter, repeats_edge ? subtract(emitter, period, one) : period, phase);
    return emit_operation(emitter, OP_MIN, LK_U32, LK_U32, (Ref[]){phase, image});
}

/* It divides only when some index is far outside. */
Ref move_index(Emitter *emitter, const Node *access, int axis, Ref index, Ref extent) {
    Boundary boundary = access->boundary[axis];
    if (boundary == BOUNDARY_CLAMP)
        return move_exactly(emitter, boundary, index, extent);
    Ref near = index, zero = whole_like(index, 0);
    if (boundary == BOUNDARY_WRAP) {
        near = choose(emitter, compare(emitter, LLVMIntSGE, index, extent),
                      subtract(emitter, index, extent), index);
        near = choose(emitter, compare(emitter, LLVMIntSLT, index, zero),
                      add(emitter, index, extent), near);
    }
    Ref slot = new_slot(emitter, LLVMTypeOf(index)),
        far = compare(emitter, LLVMIntUGE, near, extent);
    put(emitter, slot, near);
    Branch branch = begin_if(emitter, is_vector(far) ? any_lane(emitter, far) : far, RARELY);
    put(emitter, slot, move_exactly(emitter, boundary, index, extent));
    end_if(emitter, &branch);
    return boundary == BOUNDARY_WRAP ? choose(emitter, is_unwrapped(emitter, access->array, axis),
                                              index, get(emitter, slot))
                                     : get(emitter, slot);
}

void resolve_axis(Emitter *emitter, const Node *access, int part, int axis, Resolved *resolved) {
    bool uniform = is_uniform(emitter->version->lanes, access->arguments[axis]);
    Boundary boundary = access->boundary[axis];
    if (uniform && boundary == BOUNDARY_INSIDE) {
        resolved->index[axis] = first_index(emitter, access, axis, part);
        return;
    }
    Ref index = uniform ? part_of(emitter, access->arguments[axis], part)
                        : vector_of(emitter, access->arguments[axis], part);
    Ref size = part_of(emitter, access->array->extent[axis], 0),
        extent = uniform ? size : splat(emitter, size);
    if (boundary == BOUNDARY_FILL) {
        resolved->inside[axis] = compare(emitter, LLVMIntULT, index, extent);
    } else if (boundary == BOUNDARY_CHECK) {
        Ref outside = compare(emitter, LLVMIntUGE, index, extent);
        fail_if(emitter,
                uniform ? outside
                        : any_lane(emitter, both(emitter, outside, active_lanes(emitter, part))));
    } else if (boundary != BOUNDARY_INSIDE) {
        fail_if(emitter, compare(emitter, LLVMIntEQ, size, whole32(emitter, 0)));
        index = move_index(emitter, access, axis, index, extent);
    }
    resolved->index[axis] = uniform ? widen(emitter, index) : index;
}

Resolved resolve_indices(Emitter *emitter, const Node *access, int part, int count) {
    Resolved resolved = {0};
    for (int axis = 0; axis < count; axis++)
        resolve_axis(emitter, access, part, axis, &resolved);
    return resolved;
}

static Ref like(Emitter *emitter, Ref scalar, Ref model) {
    return is_vector(model) ? splat(emitter, scalar) : scalar;
}

/* Moves along an axis that is not the last. A stencil's indices there are one counter plus various
 * constants, so the two are kept apart: the counter's share is then worked out once for all. */
static Ref move_along(Emitter *emitter, const Storage *storage, int axis, Ref address, Ref index) {
    Ref counter = index, offset = whole_like(index, 0);
    if (!is_vector(index) && LLVMIsABinaryOperator(index) &&
        LLVMGetInstructionOpcode(index) == LLVMAdd && LLVMIsConstant(LLVMGetOperand(index, 1))) {
        counter = LLVMGetOperand(index, 0);
        offset = LLVMGetOperand(index, 1);
    }
    Ref pitch = like(emitter, storage->pitch[axis], index);
    Ref shared = multiply(emitter, counter, pitch), own = multiply(emitter, offset, pitch);
    if (!storage->fold_row || axis != storage->fold_axis)
        return offset_by(emitter, offset_by(emitter, address, own), shared);

    address = offset_by(emitter, address, shared);
    Ref folded =
        offset_by(emitter, address, LLVMBuildNeg(emitter->prologue, storage->fold_bytes, ""));
    Ref rows_left = subtract(emitter, like(emitter, storage->fold_row, index), counter);
    return offset_by(
        emitter, choose(emitter, compare(emitter, LLVMIntSLE, rows_left, offset), folded, address),
        own);
}

Ref element_address(Emitter *emitter, const Array *array, const Ref *index) {
    const Storage *storage = &emitter->storage[array->id];
    Ref address = storage->origin;
    for (int vectors = 0; vectors < 2; vectors++) { /* what all lanes share comes first */
        for (int axis = 0; axis < array->rank; axis++) {
            Ref at = index[axis];
            if (!at || is_vector(at) != vectors)
                continue;
            address = axis == array->rank - 1 && array->kind != ARRAY_LOCAL
                          ? LLVMBuildGEP2(emitter->builder, element_type(emitter, array->type),
                                          address, &at, 1, "")
                          : move_along(emitter, storage, axis, address, widen(emitter, at));
        }
    }
    return address;
}
