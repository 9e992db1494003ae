/* Emits to an array. They go straight to the sink's bins, or for a `set` to the result, if it has
 * such a place, and otherwise to its log. See backends/cpu/sharing.h for who has what.
 *
 * Where the order matters and a cell emits several times, a vector's emits are held until its end,
 * and then applied lane by lane. Those in a loop cannot be held, and the sink sorts them. */
#include <llvm-c/Target.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "ir/emits.h"
#include "jit/emitter.h"
#include "jit/routines.h"

static Gatherer *gatherer_of(const Emitter *emitter, const Array *collector) {
    return &emitter->gatherers[collector->id];
}

static bool is_set(const Array *collector) {
    return collector->collect == COLLECT_SET;
}

/* Such emits are stored as whole vectors, with no regard to their order or their owner. */
static bool sets_apart(const Emitter *emitter, const Array *collector) {
    return is_set(collector) && emits_may_be_apart(emitter->layout->general.kernel, collector);
}

static Ref load_from_sink(Emitter *emitter, const Array *collector, LLVMTypeRef type,
                          size_t offset) {
    return load_as(emitter, type,
                   offset_by(emitter, gatherer_of(emitter, collector)->sink,
                             whole64(emitter, (int64_t)offset)));
}

static Ref load_sink_flag(Emitter *emitter, const Array *collector, size_t offset) {
    return from_element(emitter, LK_BOOL, load_from_sink(emitter, collector, emitter->i8, offset));
}

void scatter_begin_box(Emitter *emitter, const Array *collector) {
    Gatherer *gatherer = gatherer_of(emitter, collector);
    gatherer->bins = load_from_sink(emitter, collector, emitter->pointer, offsetof(Sink, bins));
    gatherer->owned = load_from_sink(emitter, collector, emitter->i64, offsetof(Sink, owned));
    gatherer->first_owned =
        load_from_sink(emitter, collector, emitter->i64, offsetof(Sink, first_owned));
    gatherer->has_rivals = load_sink_flag(emitter, collector, offsetof(Sink, has_rivals));
    gatherer->is_staged &= emitter->lanes > 1 && !gatherer->row_element;
    bool is_apart = sets_apart(emitter, collector);
    if (gatherer->is_staged && !is_apart &&
        count_emit_sites(emitter->layout->general.kernel, collector) > MOST_HELD_EMITS)
        return;
    Ref elements = load_from_sink(emitter, collector, emitter->i64, offsetof(Sink, elements));
    gatherer->has_place =
        is_set(collector)
            ? load_sink_flag(emitter, collector, offsetof(Sink, is_direct))
            : both(emitter, LLVMBuildIsNotNull(emitter->builder, gatherer->bins, ""),
                   compare(emitter, LLVMIntULE, elements, whole64(emitter, INT32_MAX)));
}

/* ---- One lane ---- */

/* In halves of a cache line, as a load from the top of a longer store has to wait for it. */
Ref spill(Emitter *emitter, Ref vector) {
    Ref slot = new_slot(emitter, LLVMTypeOf(vector));
    int size = (int)LLVMStoreSizeOfType(LLVMGetModuleDataLayout(emitter->module),
                                        LLVMGetElementType(LLVMTypeOf(vector)));
    int lanes = (int)LLVMGetVectorSize(LLVMTypeOf(vector)),
        count = (int)least(lanes, CACHE_LINE / 2 / size);
    for (int lane = 0; lane < lanes; lane += count)
        LLVMSetVolatile(store_at(emitter,
                                 offset_by(emitter, slot, whole64(emitter, (int64_t)lane * size)),
                                 slice(emitter, vector, lane, count)),
                        true);
    return slot;
}

/* A vector as lane_of() takes it: spilled, unless its first lane is all that there is to it. */
static Ref by_lanes(Emitter *emitter, Ref vector, bool is_uniform) {
    return is_uniform || emitter->lanes == 1 ? vector : spill(emitter, vector);
}

/* Reloading a lane costs less than extracting it, which LLVM would do if it could. */
static Ref lane_of(Emitter *emitter, Ref lanes, Ref lane) {
    if (is_vector(lanes))
        return LLVMBuildExtractElement(emitter->builder, lanes, whole32(emitter, 0), "");
    LLVMTypeRef element = LLVMGetElementType(LLVMGetAllocatedType(lanes));
    Ref load =
        load_as(emitter, element, LLVMBuildGEP2(emitter->builder, element, lanes, &lane, 1, ""));
    LLVMSetVolatile(load, true);
    return load;
}

static LLVMTypeRef bin_type(const Emitter *emitter, const Array *collector) {
    return bin_size(collector) > type_size(partial_type(collector))
               ? LLVMInt128TypeInContext(emitter->context)
               : element_type(emitter, partial_type(collector));
}

static Ref bin_address(Emitter *emitter, const Array *collector, Ref element) {
    element = widen(emitter, element);
    return LLVMBuildGEP2(emitter->builder, bin_type(emitter, collector),
                         gatherer_of(emitter, collector)->bins, &element, 1, "");
}

/* The value is in its form in memory. */
static void update(Emitter *emitter, const Array *collector, Ref address, Ref value) {
    Type type = partial_type(collector);
    if (!is_set(collector)) {
        LLVMTypeRef bin = bin_type(emitter, collector);
        Ref old = load_as(emitter, bin, address);
        value = bin != LLVMTypeOf(value)
                    ? add(emitter, old,
                          LLVMBuildIntCast2(emitter->builder, value, bin, collector->type != LK_U64,
                                            ""))
                    : to_element(emitter, type,
                                 combine_emits(emitter, collector, from_element(emitter, type, old),
                                               from_element(emitter, type, value)));
    }
    store_at(emitter, address, value);
}

/* ---- One vector ---- */

typedef struct Emitted {
    const Node *emit;
    const Array *collector;
    int part;
    Resolved at;
    Ref values; /* in their form in memory */
} Emitted;

/* In C order. An array that has a place needs only 32 bits for them. */
static Ref elements_of(Emitter *emitter, const Emitted *emitted, LLVMTypeRef type) {
    LLVMBuilderRef builder = emitter->builder;
    Ref elements = NULL;
    for (int axis = 0; axis < emitted->collector->rank; axis++) {
        Ref index = emitted->at.index[axis];
        Ref extent = part_of(emitter, emitted->collector->extent[axis], 0);
        index = LLVMBuildIntCast2(builder, index, type_like(type, index), true, "");
        index = is_vector(index) ? index : splat(emitter, index);
        extent = splat(emitter, LLVMBuildIntCast2(builder, extent, type, true, ""));
        elements = axis ? add(emitter, multiply(emitter, elements, extent), index) : index;
    }
    return elements;
}

/* Takes over an index that an earlier emit of the block has checked or wrapped. */
static Emitted locate(Emitter *emitter, const Node *emit, int part) {
    const Gatherer *gatherer = gatherer_of(emitter, emit->array);
    Node rest = *emit;
    Ref known[MAX_RANK] = {0};
    for (int i = part; i < gatherer->held_count; i += emitter->parts) {
        const HeldEmit *held = &gatherer->held[i];
        for (int axis = 0; held->emit->home == emit->home && axis < emit->array->rank; axis++) {
            if (held->emit->arguments[axis] != emit->arguments[axis])
                continue;
            known[axis] = held->index[axis];
            rest.boundary[axis] = BOUNDARY_INSIDE;
        }
    }
    Emitted found = {emit, emit->array, part,
                     .at = resolve_indices(emitter, &rest, part, emit->array->rank)};
    for (int axis = 0; axis < emit->array->rank; axis++)
        found.at.index[axis] = known[axis] ? known[axis] : found.at.index[axis];
    return found;
}

/* For a vector of elements, or for one. */
static Ref is_owned(Emitter *emitter, const Array *collector, Ref elements) {
    const Gatherer *gatherer = gatherer_of(emitter, collector);
    Ref bounds[] = {gatherer->first_owned, gatherer->owned};
    for (int i = 0; i < 2 && is_vector(elements); i++)
        bounds[i] =
            splat(emitter, LLVMBuildTruncOrBitCast(emitter->builder, bounds[i],
                                                   LLVMGetElementType(LLVMTypeOf(elements)), ""));
    return compare(emitter, LLVMIntULT, subtract(emitter, elements, bounds[0]), bounds[1]);
}

static Ref owned_lanes(Emitter *emitter, const Emitted *emitted) {
    return both(emitter, active_lanes(emitter, emitted->part),
                is_owned(emitter, emitted->collector, elements_of(emitter, emitted, emitter->i32)));
}

/* Addresses for a `set`, and otherwise elements. */
static Ref places_of(Emitter *emitter, const Emitted *emitted) {
    if (!is_set(emitted->collector))
        return elements_of(emitter, emitted, emitter->i32);
    Ref addresses = element_address(emitter, emitted->collector, emitted->at.index);
    return is_vector(addresses) ? addresses : splat(emitter, addresses);
}

static void update_lane(Emitter *emitter, const Array *collector, Ref places, Ref values,
                        Ref lane) {
    Ref place = lane_of(emitter, places, lane);
    update(emitter, collector,
           LLVMTypeOf(place) == emitter->pointer ? place : bin_address(emitter, collector, place),
           lane_of(emitter, values, lane));
}

/* `mask` is null for all lanes. */
static void update_lanes(Emitter *emitter, const Emitted *emitted, Ref mask) {
    const Array *collector = emitted->collector;
    Ref places = by_lanes(emitter, places_of(emitter, emitted), false);
    Ref values =
        by_lanes(emitter, emitted->values,
                 is_uniform(emitter->version->lanes, emitted->emit->arguments[collector->rank]));
    Loop each = mask ? begin_each_lane(emitter, mask, EITHER_WAY) : (Loop){0};
    for (int round = 0; round < (mask ? 1 : emitter->lanes); round++)
        update_lane(emitter, collector, places, values,
                    mask ? each.value : whole64(emitter, round));
    if (mask)
        end_each_lane(emitter, &each);
}

/* Whether the lanes' bins are neighbours, as in a sum down the columns. */
static bool has_bins_in_row(const Emitter *emitter, const Node *emit) {
    const Array *collector = emit->array;
    return !is_set(collector) && collector->type != LK_BOOL &&
           bin_size(collector) == type_size(partial_type(collector)) &&
           emit->boundary[collector->rank - 1] != BOUNDARY_WRAP &&
           classify_access(emitter->version->lanes, emit).kind == ACCESS_CONTIGUOUS;
}

static void update_all_lanes(Emitter *emitter, const Emitted *emitted) {
    if (!has_bins_in_row(emitter, emitted->emit)) {
        update_lanes(emitter, emitted, NULL);
        return;
    }
    const Array *collector = emitted->collector;
    Ref first = whole64(emitter, 0);
    for (int axis = 0; axis < collector->rank; axis++) {
        Ref extent = widen(emitter, part_of(emitter, collector->extent[axis], 0));
        first = add(emitter, multiply(emitter, first, extent),
                    axis < collector->rank - 1
                        ? emitted->at.index[axis]
                        : first_index(emitter, emitted->emit, axis, emitted->part));
    }
    Ref address = bin_address(emitter, collector, first);
    Ref old = load_as(emitter, LLVMTypeOf(emitted->values), address);
    store_at(emitter, address, combine_emits(emitter, collector, old, emitted->values));
}

static void update_at_once(Emitter *emitter, const Emitted *emitted) {
    Ref is_whole = negated(emitter, gatherer_of(emitter, emitted->collector)->has_rivals);
    if (!emitter->is_full && !has_bins_in_row(emitter, emitted->emit)) {
        update_lanes(emitter, emitted, owned_lanes(emitter, emitted));
        return;
    }
    Branch branch = begin_if(
        emitter, both(emitter, is_whole, all_lanes(emitter, active_lanes(emitter, emitted->part))),
        USUALLY);
    update_all_lanes(emitter, emitted);
    begin_else(emitter, &branch);
    update_lanes(emitter, emitted, owned_lanes(emitter, emitted));
    end_if(emitter, &branch);
}

/* ---- Emits that are held ---- */

static Ref zeroed_slot(Emitter *emitter, LLVMTypeRef type) {
    Ref slot = new_slot(emitter, type);
    put(emitter, slot, LLVMConstNull(type));
    return slot;
}

void scatter_begin_group(Emitter *emitter, const Array *collector) {
    Gatherer *gatherer = gatherer_of(emitter, collector);
    if (!gatherer->is_staged || !gatherer->has_place || sets_apart(emitter, collector))
        return;
    int count = count_emit_sites(emitter->version->kernel, collector) * emitter->parts;
    LLVMTypeRef place = is_set(collector) ? emitter->pointer : emitter->i32,
                value = element_type(emitter, partial_type(collector));
    gatherer->held = NEW_ARRAY(emitter->arena, HeldEmit, count + 1);
    gatherer->held_count = 0;
    for (int i = 0; i < count; i++)
        gatherer->held[i] =
            (HeldEmit){zeroed_slot(emitter, LLVMVectorType(place, (unsigned)emitter->lanes)),
                       zeroed_slot(emitter, LLVMVectorType(value, (unsigned)emitter->lanes)),
                       .mask = zeroed_slot(emitter, emitter->mask_type)};
}

static void hold(Emitter *emitter, const Emitted *emitted) {
    Gatherer *gatherer = gatherer_of(emitter, emitted->collector);
    HeldEmit *held = &gatherer->held[gatherer->held_count++];
    held->emit = emitted->emit;
    memcpy((void *)held->index, (const void *)emitted->at.index, sizeof held->index);
    put(emitter, held->places, places_of(emitter, emitted));
    put(emitter, held->values, emitted->values);
    put(emitter, held->mask,
        is_set(emitted->collector) ? owned_lanes(emitter, emitted)
                                   : active_lanes(emitter, emitted->part));
}

/* The addresses of a held emit, with a spare one for each lane that does not make it. So the loop
 * over the lanes has no test. Adds the lanes that do to `lanes`. */
static Ref addresses_or_spare(Emitter *emitter, const Array *collector, const HeldEmit *held,
                              Ref *lanes) {
    Ref places = get(emitter, held->places), mask = get(emitter, held->mask);
    if (!is_set(collector)) {
        mask = both(emitter, mask, is_owned(emitter, collector, places));
        places = bin_address(emitter, collector, places);
    }
    if (!emitter->spare_places)
        emitter->spare_places = new_slot(
            emitter, LLVMArrayType2(emitter->i64, (uint64_t)emitter->lanes * sizeof(Partial) / 8));
    *lanes = either(emitter, *lanes, mask);
    return choose(
        emitter, mask, places,
        offset_by(emitter, emitter->spare_places, ramp(emitter, emitter->i64, sizeof(Partial))));
}

/* `are_all_made`: by every lane, to elements of the sink's own. */
static void apply_held(Emitter *emitter, const Array *collector, int part, bool are_all_made) {
    const Gatherer *gatherer = gatherer_of(emitter, collector);
    Ref places[MOST_HELD_EMITS], values[MOST_HELD_EMITS];
    Ref lanes = (are_all_made ? LLVMConstAllOnes : LLVMConstNull)(emitter->mask_type);
    int count = 0;
    for (int i = part; i < gatherer->held_count; i += emitter->parts, count++) {
        const HeldEmit *held = &gatherer->held[i];
        places[count] =
            spill(emitter, are_all_made ? get(emitter, held->places)
                                        : addresses_or_spare(emitter, collector, held, &lanes));
        values[count] = spill(emitter, get(emitter, held->values));
    }
    Loop each = are_all_made
                    ? begin_loop(emitter, whole64(emitter, 0), whole64(emitter, emitter->lanes))
                    : begin_each_lane(emitter, lanes, USUALLY);
    for (int i = 0; i < count; i++)
        update_lane(emitter, collector, places[i], values[i], each.value);
    if (are_all_made)
        end_loop(emitter, &each, whole64(emitter, 1));
    else
        end_each_lane(emitter, &each);
}

static void apply_all_held(Emitter *emitter, const Array *collector, int part) {
    const Gatherer *gatherer = gatherer_of(emitter, collector);
    Ref are_all_made = negated(emitter, gatherer->has_rivals);
    for (int i = part; i < gatherer->held_count; i += emitter->parts)
        are_all_made =
            both(emitter, are_all_made, all_lanes(emitter, get(emitter, gatherer->held[i].mask)));
    if (!emitter->is_unmasked) {
        apply_held(emitter, collector, part, false);
        return;
    }
    Branch branch = begin_if(emitter, are_all_made, EITHER_WAY);
    apply_held(emitter, collector, part, true);
    begin_else(emitter, &branch);
    apply_held(emitter, collector, part, false);
    end_if(emitter, &branch);
}

void scatter_end_group(Emitter *emitter, const Array *collector) {
    Gatherer *gatherer = gatherer_of(emitter, collector);
    if (!gatherer->is_staged)
        return;
    Branch branch = {0};
    if (gatherer->has_place) {
        branch = begin_if(emitter, gatherer->has_place, NEARLY_ALWAYS);
        for (int part = 0; gatherer->held && part < emitter->parts; part++)
            apply_all_held(emitter, collector, part);
        begin_else(emitter, &branch);
    }
    call_routine(emitter, offsetof(Routines, settle), NULL, &gatherer->sink, 1);
    if (gatherer->has_place)
        end_if(emitter, &branch);
}

/* ---- An emit ---- */

static void pass_to_sink(Emitter *emitter, const Gatherer *gatherer, Ref elements, Ref values,
                         Ref lanes, int first_lane) {
    call_routine(emitter, offsetof(Routines, put_lanes), NULL,
                 (Ref[]){gatherer->sink, spill(emitter, elements), spill(emitter, values), lanes,
                         whole64(emitter, gatherer->is_staged ? first_lane : -1)},
                 5);
}

void scatter_emit(Emitter *emitter, const Node *emit, int part, Ref value) {
    const Gatherer *gatherer = gatherer_of(emitter, emit->array);
    Ref values = to_element(emitter, partial_type(emit->array), value);
    if (emit->array->is_swept) {
        store_emit(emitter, emit, part, values);
        return;
    }
    bool is_apart = sets_apart(emitter, emit->array);
    Branch branch = {0};
    if (is_apart) {
        branch = begin_if(emitter, gatherer->has_place, NEARLY_ALWAYS);
        store_emit(emitter, emit, part, values);
        begin_else(emitter, &branch);
    }
    Emitted emitted = locate(emitter, emit, part);
    emitted.values = values;
    if (gatherer->has_place && !is_apart) {
        branch = begin_if(emitter, gatherer->has_place, NEARLY_ALWAYS);
        (gatherer->held ? hold : update_at_once)(emitter, &emitted);
        begin_else(emitter, &branch);
    }
    pass_to_sink(emitter, gatherer, elements_of(emitter, &emitted, emitter->i64), values,
                 mask_as_number(emitter, active_lanes(emitter, part)), part * emitter->lanes);
    if (gatherer->has_place)
        end_if(emitter, &branch);
}

/* ---- Rows that emit to one element ---- */

void scatter_note_row(Emitter *emitter, const Node *emit, int part) {
    Ref slot = gatherer_of(emitter, emit->array)->row_element;
    Emitted emitted = locate(emitter, emit, part);
    Ref elements = elements_of(emitter, &emitted, emitter->i64);
    if (classify_access(emitter->version->lanes, emit).kind == ACCESS_UNIFORM) {
        put(emitter, slot, lane_of(emitter, elements, NULL));
        return;
    }
    elements = choose(emitter, active_lanes(emitter, part), elements, whole_like(elements, -1));
    put(emitter, slot,
        greater(emitter, get(emitter, slot),
                apply_intrinsic(emitter, "llvm.vector.reduce.smax", &elements, 1)));
}

void scatter_row_total(Emitter *emitter, const Array *collector, Ref total) {
    const Gatherer *gatherer = gatherer_of(emitter, collector);
    Ref element = get(emitter, gatherer->row_element);
    Branch is_due = begin_if(emitter, is_owned(emitter, collector, element), USUALLY);
    Branch has_bins = begin_if(emitter, gatherer->has_place, USUALLY);
    update(emitter, collector, bin_address(emitter, collector, element), total);
    begin_else(emitter, &has_bins);
    pass_to_sink(emitter, gatherer, splat(emitter, element), splat(emitter, total),
                 whole64(emitter, 1), 0);
    end_if(emitter, &has_bins);
    end_if(emitter, &is_due);
    put(emitter, gatherer->row_element, whole64(emitter, -1));
}
