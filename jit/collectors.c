/* Emits. What they mean, and the order of a float sum, is in ir/sink.h. */
#include "base/numbers.h"
#include "ir/emits.h"
#include "jit/emitter.h"
#include "jit/routines.h"

#define FOR_EACH_COLLECTOR(collector, gatherer, emitter)                                           \
    FOR_EACH (port, (emitter)->layout->general.kernel->results)                                    \
        for (const Array *collector = port->array;                                                 \
             (collector) && (collector)->kind == ARRAY_COLLECTOR; (collector) = NULL)              \
            for (Gatherer *gatherer = &(emitter)->gatherers[(collector)->id]; gatherer;            \
                 (gatherer) = NULL)

static bool scatters(const Array *collector) {
    return collector->rank && collector->collect != COLLECT_LIST && !collector->is_swept;
}

static Ref identity(Emitter *emitter, const Array *collector) {
    return splat(emitter, constant(emitter, partial_type(collector), collect_identity(collector)));
}

Ref combine_emits(Emitter *emitter, const Array *collector, Ref partial, Ref value) {
    Type type = partial_type(collector);
    return emit_operation(emitter,
                          collector->collect == COLLECT_SUM   ? OP_ADD
                          : collector->collect == COLLECT_MIN ? OP_MIN
                                                              : OP_MAX,
                          type, type, (Ref[]){value, partial});
}

/* Whether a row's emits to an array are combined in registers. In any order but a float sum's, that
 * is up to this form of the kernel. */
static bool combines_rows(const Emitter *emitter, const Array *collector) {
    if (!collector->rank || collector_is_float_sum(collector))
        return collector->emits.by_row;
    return collector->type != LK_BOOL &&
           bin_size(collector) == type_size(partial_type(collector)) &&
           find_emits(emitter->layout->general.kernel, collector).by_row;
}

/* The slots in which a scalar collector, or a row, keeps its partial results. */
static int partial_count(const Emitter *emitter, const Array *collector) {
    VectorGroup group = emitter->layout->group;
    return collector->rank && !emitter->gatherers[collector->id].row_element ? 0
           : collector->emits.is_by_cell                                     ? 2
           : sums_in_blocks(collector)       ? SUM_LANES / emitter->lanes
           : collector_is_checked(collector) ? 1
                                             : (int)least((int64_t)group.rows * group.across, 4);
}

/* How many sets of those there are. */
static int partial_rows(const Emitter *emitter, const Array *collector) {
    return sums_in_blocks(collector) && !collector->rank ? emitter->layout->group.rows : 1;
}

static void clear_partials(Emitter *emitter, const Array *collector, const Gatherer *gatherer) {
    for (int i = 0; i < partial_rows(emitter, collector) * partial_count(emitter, collector); i++)
        put(emitter, gatherer->partial[i], identity(emitter, collector));
}

static Ref sink_field(Emitter *emitter, const Gatherer *gatherer, size_t offset) {
    return offset_by(emitter, gatherer->sink, whole64(emitter, (int64_t)offset));
}

void collectors_begin_box(Emitter *emitter) {
    Ref sinks = load_field(emitter, emitter->pointer, emitter->launch, offsetof(Launch, sinks));
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        gatherer->sink =
            offset_by(emitter, sinks, whole64(emitter, (int64_t)sizeof(Sink) * collector->slot));
        gatherer->list = new_slot(emitter, emitter->pointer);
        put(emitter, gatherer->list,
            load_as(emitter, emitter->pointer,
                    sink_field(emitter, gatherer, offsetof(Sink, list))));
        bool emits_often = count_emit_sites(emitter->layout->general.kernel, collector) > 1;
        gatherer->is_staged =
            collector_is_ordered(collector) && emits_often && !collector->is_swept;
        if (combines_rows(emitter, collector)) {
            gatherer->row_element = new_slot(emitter, emitter->i64);
            put(emitter, gatherer->row_element, whole64(emitter, -1));
        }
        if (scatters(collector))
            scatter_begin_box(emitter, collector);
        if (!collector->rank && collector_is_checked(collector) &&
            (type_size(collector->type) == 8 || emits_often)) {
            gatherer->high = new_slot(emitter, vector_type(emitter, LK_I64));
            put(emitter, gatherer->high, identity(emitter, collector));
        }
        for (int i = 0; i < partial_rows(emitter, collector) * partial_count(emitter, collector);
             i++)
            gatherer->partial[i] = new_slot(emitter, vector_type(emitter, partial_type(collector)));
        clear_partials(emitter, collector, gatherer);
    }
}

void collectors_begin_group(Emitter *emitter) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        if (scatters(collector))
            scatter_begin_group(emitter, collector);
        if (!sums_in_blocks(collector) && collector->collect != COLLECT_LIST)
            continue;
        /* Adding to -0 changes nothing, so LLVM drops it for a cell that emits once. */
        Ref nothing = sums_in_blocks(collector)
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
        Ref value = emit_operation(
            emitter, OP_CAST, partial_type(collector), emit->arguments[emit->count - 1]->type,
            (Ref[]){vector_of(emitter, emit->arguments[emit->count - 1], part)});
        Ref active = active_lanes(emitter, part);
        if (gatherer->row_element)
            scatter_note_row(emitter, emit, part);
        if (collector->collect == COLLECT_LIST) {
            Ref listed = get(emitter, gatherer->listed.part[part]);
            if (gatherer->is_staged) {
                fail_if(emitter, any_lane(emitter, both(emitter, listed, active)));
                value = choose(emitter, active, value, get(emitter, gatherer->cell.part[part]));
            }
            put(emitter, gatherer->cell.part[part], value);
            put(emitter, gatherer->listed.part[part], either(emitter, listed, active));
        } else if (collector->rank && !gatherer->row_element) {
            scatter_emit(emitter, emit, part, value);
        } else if (collector->emits.is_by_cell) {
            add_lanes_exactly(emitter, gatherer, value, active);
        } else if (gatherer->high) {
            add_with_carry(emitter, gatherer, collector->type,
                           choose(emitter, active, value, whole_like(value, 0)));
        } else {
            Ref slot = sums_in_blocks(collector)
                           ? gatherer->cell.part[part]
                           : gatherer->partial[part % partial_count(emitter, collector)];
            Ref old = get(emitter, slot);
            put(emitter, slot,
                choose(emitter, active, combine_emits(emitter, collector, old, value), old));
        }
    }
}

/* ---- Ends ---- */

/* Stores the listed lanes together at `next`, and perhaps rubbish after them. */
static void store_packed(Emitter *emitter, Ref next, Ref values, Ref listed, int size) {
    LLVMBuilderRef builder = emitter->builder;
    Ref lanes = mask_as_number(emitter, listed);
    if (emitter->target->has_mask_registers && size >= 4 && emitter->lanes > 1 &&
        emitter->lanes * size <= 64) {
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
    const Ref *partial = &gatherer->partial[(ptrdiff_t)part / emitter->group.across * count];
    Ref sum = combine_emits(emitter, collector, get(emitter, partial[0]),
                            get(emitter, gatherer->cell.part[part]));
    for (int i = 1; i < count; i++)
        put(emitter, partial[i - 1], get(emitter, partial[i]));
    put(emitter, partial[count - 1], sum);
}

/* The sets go round, so that the first is always that of the row under way. */
void collectors_next_row(Emitter *emitter, Ref is_full) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        int count = partial_count(emitter, collector),
            all = partial_rows(emitter, collector) * count;
        Ref old[COUNT_OF(gatherer->partial)] = {0};
        for (int i = 0; all > count && i < all; i++)
            old[i] = get(emitter, gatherer->partial[i]);
        for (int i = 0; all > count && i < all; i++)
            put(emitter, gatherer->partial[i],
                choose(emitter, is_full, old[(i + count) % all], old[i]));
    }
}

void collectors_end_group(Emitter *emitter) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        if (collector->collect == COLLECT_LIST || sums_in_blocks(collector)) {
            FOR_EACH_PART (part, emitter)
                (sums_in_blocks(collector) ? add_to_block : append_to_list)(emitter, collector,
                                                                            gatherer, part);
        } else if (collector->rank) {
            scatter_end_group(emitter, collector);
        }
    }
}

bool collectors_need_blocks(const Emitter *emitter) {
    bool needed = false;
    FOR_EACH_COLLECTOR (collector, gatherer, emitter)
        needed |= sums_in_blocks(collector) || combines_rows(emitter, collector);
    return needed;
}

/* Each round combines lanes that lie half way round from each other, so it does not matter how far
 * a float sum's partial sums have been rotated. */
static Ref combine_partials(Emitter *emitter, const Array *collector, const Gatherer *gatherer,
                            int row) {
    Ref partials[SUM_LANES] = {0};
    int count = partial_count(emitter, collector);
    for (int i = 0; i < count; i++)
        partials[i] = get(emitter, gatherer->partial[row * count + i]);
    for (; count > 1; count -= count / 2)
        for (int i = 0; i < count / 2; i++)
            partials[i] =
                combine_emits(emitter, collector, partials[i], partials[i + count - count / 2]);
    Ref lanes = partials[0];
    for (int half = emitter->lanes / 2; half; half /= 2)
        lanes = combine_emits(emitter, collector, slice(emitter, lanes, 0, half),
                              slice(emitter, lanes, half, half));
    return LLVMBuildExtractElement(emitter->builder,
                                   collector->type == LK_BOOL ? to_bits(emitter, lanes) : lanes,
                                   whole32(emitter, 0), "");
}

void collectors_end_block(Emitter *emitter) {
    FOR_EACH_COLLECTOR (collector, gatherer, emitter) {
        if (!sums_in_blocks(collector) && !gatherer->row_element)
            continue;
        for (int row = 0; row < partial_rows(emitter, collector); row++) {
            Ref total = combine_partials(emitter, collector, gatherer, row);
            if (gatherer->row_element) {
                scatter_row_total(emitter, collector, total);
                continue;
            }
            add_exactly(emitter, gatherer, total);
        }
        clear_partials(emitter, collector, gatherer);
    }
}

static void add_to_total(Emitter *emitter, const Array *collector, const Gatherer *gatherer) {
    Type type = collector->type;
    Ref total = sink_field(emitter, gatherer, offsetof(Sink, total.value));
    Ref value = combine_emits(
        emitter, collector,
        from_element(emitter, type, load_as(emitter, element_type(emitter, type), total)),
        combine_partials(emitter, collector, gatherer, 0));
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
        else if (collector->emits.is_by_cell)
            end_exact_lanes(emitter, gatherer);
        else if (collector->rank == 0 && collector_is_checked(collector))
            add_checked_lanes(emitter, gatherer);
        else if (collector->rank == 0 && !sums_in_blocks(collector))
            add_to_total(emitter, collector, gatherer);
    }
}
