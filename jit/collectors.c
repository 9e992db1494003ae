/* Emits. What they mean, and the order of a float sum, is in ir/sink.h. */
#include <llvm-c/Target.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "jit/emitter.h"
#include "jit/routines.h"

#define FOR_EACH_COLLECTOR(collector, gatherer, emitter)                                           \
    FOR_EACH (port, (emitter)->layout->general.kernel->results)                                    \
        for (const Array *collector = port->array;                                                 \
             (collector) && (collector)->kind == ARRAY_COLLECTOR; (collector) = NULL)              \
            for (Gatherer *gatherer = &(emitter)->gatherers[(collector)->id]; gatherer;            \
                 (gatherer) = NULL)

static bool is_block_sum(const Array *collector) {
    return collector->rank == 0 && collector_is_ordered(collector);
}

static Ref identity(Emitter *emitter, const Array *collector) {
    return splat(emitter, constant(emitter, partial_type(collector), collect_identity(collector)));
}

static Ref combine(Emitter *emitter, const Array *collector, Ref partial, Ref value) {
    Type type = partial_type(collector);
    return emit_operation(emitter,
                          collector->collect == COLLECT_SUM   ? OP_ADD
                          : collector->collect == COLLECT_MIN ? OP_MIN
                                                              : OP_MAX,
                          type, type, (Ref[]){value, partial});
}

/* The slots in which a scalar collector keeps its partial results. */
static int partial_count(const Emitter *emitter, const Array *collector) {
    VectorGroup group = emitter->layout->group;
    return collector->rank                   ? 0
           : is_block_sum(collector)         ? SUM_LANES / emitter->lanes
           : collector_is_checked(collector) ? 1
                                             : (int)least((int64_t)group.rows * group.across, 4);
}

static void clear_partials(Emitter *emitter, const Array *collector, const Gatherer *gatherer) {
    for (int i = 0; i < partial_count(emitter, collector); i++)
        put(emitter, gatherer->partial[i], identity(emitter, collector));
}

static Ref sink_field(Emitter *emitter, const Gatherer *gatherer, size_t offset) {
    return offset_by(emitter, gatherer->sink, whole64(emitter, (int64_t)offset));
}

/* How many times a cell may emit to a collector, counting a loop as several. */
static int count_emits(const Block *block, const Array *collector) {
    int count = 0;
    FOR_EACH_NODE (node, *block) {
        count += node->op == OP_EMIT && node->array->id == collector->id;
        count += count_emits(&node->body, collector) * (1 + op_is(node->op, REPEATS)) +
                 count_emits(&node->otherwise, collector);
    }
    return (int)least(count, 2);
}

/* Whether the access map may show, at some launch, that no two cells set one element. */
static bool may_be_direct(const Function *kernel, const Array *collector) {
    unsigned followed = 0;
    for (int axis = 0; axis < collector->rank; axis++)
        if (collector->map[axis].low && collector->map[axis].cell_axis != NO_AXIS)
            followed |= 1U << collector->map[axis].cell_axis;
    return collector->collect == COLLECT_SET && followed == (1U << kernel->rank) - 1;
}

void collectors_begin_box(Emitter *emitter) {
    Ref sinks = load_field(emitter, emitter->pointer, emitter->launch, offsetof(Launch, sinks));
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        gatherer->sink =
            offset_by(emitter, sinks, whole64(emitter, (int64_t)sizeof(Sink) * collector->slot));
        gatherer->bins =
            load_as(emitter, emitter->pointer, sink_field(emitter, gatherer, offsetof(Sink, bins)));
        if (may_be_direct(emitter->layout->general.kernel, collector))
            gatherer->is_direct =
                from_element(emitter, LK_BOOL,
                             load_as(emitter, emitter->i8,
                                     sink_field(emitter, gatherer, offsetof(Sink, is_direct))));
        gatherer->list = new_slot(emitter, emitter->pointer);
        put(emitter, gatherer->list,
            load_as(emitter, emitter->pointer,
                    sink_field(emitter, gatherer, offsetof(Sink, list))));
        bool emits_often = count_emits(&emitter->layout->general.kernel->body, collector) > 1;
        gatherer->is_staged =
            collector_is_ordered(collector) && emits_often && !collector->is_swept;
        if (!collector->rank && collector_is_checked(collector) &&
            (type_size(collector->type) == 8 || emits_often)) {
            gatherer->high = new_slot(emitter, vector_type(emitter, LK_I64));
            put(emitter, gatherer->high, identity(emitter, collector));
        }
        for (int i = 0; i < partial_count(emitter, collector); i++)
            gatherer->partial[i] = new_slot(emitter, vector_type(emitter, partial_type(collector)));
        clear_partials(emitter, collector, gatherer);
    }
}

void collectors_begin_group(Emitter *emitter) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        if (!is_block_sum(collector) && collector->collect != COLLECT_LIST)
            continue;
        /* Adding to -0 changes nothing, so LLVM drops it for a cell that emits once. */
        Ref nothing = is_block_sum(collector)
                          ? splat(emitter, LLVMConstReal(scalar_type(emitter, LK_F64), -0.0))
                          : LLVMConstNull(vector_type(emitter, collector->type));
        FOR_EACH_PART (part, emitter) {
            gatherer->cell.part[part] = new_slot(emitter, LLVMTypeOf(nothing));
            gatherer->listed.part[part] = new_slot(emitter, emitter->mask_type);
            put(emitter, gatherer->cell.part[part], nothing);
            put(emitter, gatherer->listed.part[part], LLVMConstNull(emitter->mask_type));
        }
    }
}

/* ---- Emits to an array ---- */

/* In halves of a cache line, as a load from the top of a longer store has to wait for it. */
static Ref spill(Emitter *emitter, Ref vector) {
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

/* Reloading a lane costs less than extracting it, which LLVM would do if it could. */
static Ref reload(Emitter *emitter, Ref slot, Ref lane) {
    LLVMTypeRef element = LLVMGetElementType(LLVMGetAllocatedType(slot));
    Ref load =
        load_as(emitter, element, LLVMBuildGEP2(emitter->builder, element, slot, &lane, 1, ""));
    LLVMSetVolatile(load, true);
    return load;
}

/* The elements emitted to, in C order: as i32 for one axis, and otherwise i64. */
static Ref find_elements(Emitter *emitter, const Node *emit, int part) {
    const Array *collector = emit->array;
    Resolved at = resolve_indices(emitter, emit, part, collector->rank);
    Ref elements = NULL;
    for (int axis = 0; axis < collector->rank; axis++) {
        Ref index = is_vector(at.index[axis]) ? at.index[axis] : splat(emitter, at.index[axis]);
        Ref extent = splat(emitter, widen(emitter, part_of(emitter, collector->extent[axis], 0)));
        elements = elements ? add(emitter, multiply(emitter, widen(emitter, elements), extent),
                                  widen(emitter, index))
                            : index;
    }
    return elements;
}

static void update_bin(Emitter *emitter, const Node *emit, int part, Ref elements, Ref values,
                       Ref lane) {
    const Array *collector = emit->array;
    const Node *emitted = emit->arguments[collector->rank];
    Type type = partial_type(collector);
    Ref element = widen(emitter, reload(emitter, elements, lane));
    bool is_wide = bin_size(collector) > type_size(type);
    LLVMTypeRef bin_type =
        is_wide ? LLVMInt128TypeInContext(emitter->context) : element_type(emitter, type);
    Ref bin = LLVMBuildGEP2(emitter->builder, bin_type, emitter->gatherers[collector->id].bins,
                            &element, 1, "");
    Ref value = is_uniform(emitter->version->lanes, emitted)
                    ? emit_operation(emitter, OP_CAST, type, collector->type,
                                     (Ref[]){part_of(emitter, emitted, part)})
                    : from_element(emitter, type, reload(emitter, values, lane));
    Ref old = load_as(emitter, bin_type, bin);
    store_at(
        emitter, bin,
        is_wide ? add(emitter, old,
                      LLVMBuildIntCast2(emitter->builder, value, bin_type,
                                        collector->type != LK_U64, ""))
                : to_element(emitter, type,
                             combine(emitter, collector, from_element(emitter, type, old), value)));
}

static void update_bins(Emitter *emitter, const Node *emit, int part, Ref elements, Ref values) {
    elements = spill(emitter, elements);
    values = is_uniform(emitter->version->lanes, emit->arguments[emit->count - 1])
                 ? NULL
                 : spill(emitter, values);
    for (int lane = 0; emitter->is_full && lane < emitter->lanes; lane++)
        update_bin(emitter, emit, part, elements, values, whole64(emitter, lane));
    if (emitter->is_full)
        return;
    Loop each = begin_each_lane(emitter, active_lanes(emitter, part), EITHER_WAY);
    update_bin(emitter, emit, part, elements, values, each.value);
    end_each_lane(emitter, &each);
}

static void emit_to_array(Emitter *emitter, const Node *emit, int part, Ref value) {
    const Array *collector = emit->array;
    const Gatherer *gatherer = &emitter->gatherers[collector->id];
    Ref values = to_element(emitter, partial_type(collector), value);
    bool may_use_bins = !gatherer->is_staged && collector->collect != COLLECT_SET;
    Branch branch = {0};
    if (collector->is_swept) {
        store_emit(emitter, emit, part, values);
        return;
    }
    if (gatherer->is_direct) {
        branch = begin_if(emitter, gatherer->is_direct, NEARLY_ALWAYS);
        store_emit(emitter, emit, part, values);
        begin_else(emitter, &branch);
    }
    Ref elements = find_elements(emitter, emit, part);
    if (may_use_bins) {
        branch =
            begin_if(emitter, LLVMBuildIsNotNull(emitter->builder, gatherer->bins, ""), USUALLY);
        update_bins(emitter, emit, part, elements, values);
        begin_else(emitter, &branch);
    }
    call_routine(emitter, offsetof(Routines, put_lanes), NULL,
                 (Ref[]){gatherer->sink, spill(emitter, widen(emitter, elements)),
                         spill(emitter, values),
                         mask_as_number(emitter, active_lanes(emitter, part)),
                         whole64(emitter, gatherer->is_staged ? part * emitter->lanes : -1)},
                 5);
    if (may_use_bins || gatherer->is_direct)
        end_if(emitter, &branch);
}

/* Adds 128-bit lanes. */
static void add_with_carry(Emitter *emitter, const Gatherer *gatherer, Type type, Ref value) {
    LLVMBuilderRef builder = emitter->builder;
    Ref low = add(emitter, get(emitter, gatherer->partial[0]), value);
    Ref carry = LLVMBuildZExt(builder, LLVMBuildICmp(builder, LLVMIntULT, low, value, ""),
                              LLVMTypeOf(value), "");
    Ref sign = type == LK_U64 ? whole_like(value, 0)
                              : LLVMBuildAShr(builder, value, whole_like(value, 63), "");
    put(emitter, gatherer->partial[0], low);
    put(emitter, gatherer->high,
        add(emitter, get(emitter, gatherer->high), add(emitter, sign, carry)));
}

void emit_emit(Emitter *emitter, const Node *emit) {
    const Array *collector = emit->array;
    const Gatherer *gatherer = &emitter->gatherers[collector->id];
    FOR_EACH_PART (part, emitter) {
        Ref value =
            emit_operation(emitter, OP_CAST, partial_type(collector), collector->type,
                           (Ref[]){vector_of(emitter, emit->arguments[emit->count - 1], part)});
        Ref active = active_lanes(emitter, part);
        if (collector->collect == COLLECT_LIST) {
            Ref listed = get(emitter, gatherer->listed.part[part]);
            if (gatherer->is_staged) {
                fail_if(emitter, any_lane(emitter, both(emitter, listed, active)));
                value = choose(emitter, active, value, get(emitter, gatherer->cell.part[part]));
            }
            put(emitter, gatherer->cell.part[part], value);
            put(emitter, gatherer->listed.part[part], either(emitter, listed, active));
        } else if (collector->rank) {
            emit_to_array(emitter, emit, part, value);
        } else if (gatherer->high) {
            add_with_carry(emitter, gatherer, collector->type,
                           choose(emitter, active, value, whole_like(value, 0)));
        } else {
            Ref slot = is_block_sum(collector)
                           ? gatherer->cell.part[part]
                           : gatherer->partial[part % partial_count(emitter, collector)];
            Ref old = get(emitter, slot);
            put(emitter, slot,
                choose(emitter, active, combine(emitter, collector, old, value), old));
        }
    }
}

/* ---- Ends ---- */

/* Stores the listed lanes together at `next`, and perhaps rubbish after them. */
static void store_packed(Emitter *emitter, Ref next, Ref values, Ref listed, int size) {
    LLVMBuilderRef builder = emitter->builder;
    Ref lanes = mask_as_number(emitter, listed);
    if (emitter->target->has_mask_registers && size >= 4 && emitter->lanes * size <= 64) {
        Ref arguments[] = {values, LLVMConstNull(LLVMTypeOf(values)), to_bits(emitter, listed)};
        store_at(emitter, next,
                 apply_intrinsic(emitter, "llvm.x86.avx512.mask.compress", arguments, 3));
    } else if (emitter->target->has_avx2 && size == 4 && emitter->lanes == 8) {
        Ref row = offset_by(emitter, emitter->routines,
                            add(emitter, multiply(emitter, lanes, whole64(emitter, 8)),
                                whole64(emitter, offsetof(Routines, packing))));
        LLVMTypeRef words = vector_type(emitter, LK_I32);
        Ref order =
            LLVMBuildZExt(builder, load_as(emitter, vector_type(emitter, LK_U8), row), words, "");
        store_at(emitter, next,
                 call_intrinsic(emitter, "llvm.x86.avx2.permd", NULL, 0,
                                (Ref[]){LLVMBuildBitCast(builder, values, words, ""), order}, 2));
    } else {
        for (int lane = 0; lane < emitter->lanes; lane++) {
            Ref at = whole64(emitter, lane),
                is_listed =
                    both(emitter, LLVMBuildLShr(builder, lanes, at, ""), whole64(emitter, 1));
            store_at(emitter, next, LLVMBuildExtractElement(builder, values, at, ""));
            next = offset_by(emitter, next, multiply(emitter, is_listed, whole64(emitter, size)));
        }
    }
}

static void append_to_list(Emitter *emitter, const Array *list, const Gatherer *gatherer,
                           int part) {
    Ref next = get(emitter, gatherer->list), listed = get(emitter, gatherer->listed.part[part]);
    store_packed(emitter, next,
                 to_element(emitter, list->type, get(emitter, gatherer->cell.part[part])), listed,
                 type_size(list->type));
    Ref count = apply_intrinsic(emitter, "llvm.ctpop", (Ref[]){mask_as_number(emitter, listed)}, 1);
    put(emitter, gatherer->list,
        offset_by(emitter, next,
                  multiply(emitter, count, whole64(emitter, type_size(list->type)))));
}

/* Adds a vector of cells to the partial sums whose turn it is, and moves those to the back. */
static void add_to_block(Emitter *emitter, const Array *collector, const Gatherer *gatherer,
                         int part) {
    int count = partial_count(emitter, collector);
    Ref sum = combine(emitter, collector, get(emitter, gatherer->partial[0]),
                      get(emitter, gatherer->cell.part[part]));
    for (int i = 1; i < count; i++)
        put(emitter, gatherer->partial[i - 1], get(emitter, gatherer->partial[i]));
    put(emitter, gatherer->partial[count - 1], sum);
}

void collectors_end_group(Emitter *emitter) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        if (collector->collect == COLLECT_LIST || is_block_sum(collector)) {
            FOR_EACH_PART (part, emitter)
                (collector->rank ? append_to_list : add_to_block)(emitter, collector, gatherer,
                                                                  part);
        } else if (gatherer->is_staged) {
            call_routine(emitter, offsetof(Routines, settle), NULL, &gatherer->sink, 1);
        }
    }
}

bool collectors_need_blocks(const Emitter *emitter) {
    bool needed = false;
    FOR_EACH (port, emitter->layout->general.kernel->results)
        needed |= is_block_sum(port->array);
    return needed;
}

void collectors_end_block(Emitter *emitter) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        if (!is_block_sum(collector))
            continue;
        Ref partials[SUM_LANES];
        for (int i = 0; i < partial_count(emitter, collector); i++)
            partials[i] = get(emitter, gatherer->partial[i]);
        /* Each round adds lanes that lie half way round from each other, so it does not matter how
         * far the partial sums have been rotated. */
        Ref sums = concatenate(emitter, partials, partial_count(emitter, collector));
        for (int half = SUM_LANES / 2; half; half /= 2)
            sums = LLVMBuildFAdd(emitter->builder, slice(emitter, sums, 0, half),
                                 slice(emitter, sums, half, half), "");
        Ref exact = load_as(emitter, emitter->pointer,
                            sink_field(emitter, gatherer, offsetof(Sink, exact)));
        call_routine(emitter, offsetof(Routines, add_exactly), NULL,
                     (Ref[]){exact, LLVMBuildExtractElement(emitter->builder, sums,
                                                            whole32(emitter, 0), "")},
                     2);
        clear_partials(emitter, collector, gatherer);
    }
}

static void add_to_total(Emitter *emitter, const Array *collector, const Gatherer *gatherer) {
    Type type = collector->type;
    Ref lanes = get(emitter, gatherer->partial[0]);
    for (int i = 1; i < partial_count(emitter, collector); i++)
        lanes = combine(emitter, collector, lanes, get(emitter, gatherer->partial[i]));
    for (int half = emitter->lanes / 2; half; half /= 2)
        lanes = combine(emitter, collector, slice(emitter, lanes, 0, half),
                        slice(emitter, lanes, half, half));
    Ref total = sink_field(emitter, gatherer, offsetof(Sink, total.value));
    Ref value =
        LLVMBuildExtractElement(emitter->builder, type == LK_BOOL ? to_bits(emitter, lanes) : lanes,
                                whole32(emitter, 0), "");
    value = combine(
        emitter, collector,
        from_element(emitter, type, load_as(emitter, element_type(emitter, type), total)), value);
    store_at(emitter, total,
             type_is_float(type) ? value : emit_operation(emitter, OP_CAST, LK_I64, type, &value));
}

static void add_checked_lanes(Emitter *emitter, const Gatherer *gatherer) {
    Ref high = gatherer->high ? spill(emitter, get(emitter, gatherer->high))
                              : LLVMConstNull(emitter->pointer);
    call_routine(emitter, offsetof(Routines, add_lanes), NULL,
                 (Ref[]){gatherer->sink, spill(emitter, get(emitter, gatherer->partial[0])), high,
                         whole64(emitter, emitter->lanes)},
                 4);
}

void collectors_end_box(Emitter *emitter) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        if (collector->collect == COLLECT_LIST)
            store_at(emitter, sink_field(emitter, gatherer, offsetof(Sink, list)),
                     get(emitter, gatherer->list));
        else if (collector->rank == 0 && collector_is_checked(collector))
            add_checked_lanes(emitter, gatherer);
        else if (collector->rank == 0 && !is_block_sum(collector))
            add_to_total(emitter, collector, gatherer);
    }
}
