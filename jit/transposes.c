/* Transposed loads, for lanes that each go along a row of their own. See simd/rows.h.
 *
 * Pieces of 16 bytes are loaded straight into their places in a few vectors, so that what is left
 * of the transposition stays within such pieces, where every processor shuffles quickly. */
#include "base/memory.h"
#include "jit/emitter.h"

enum { PIECES = CACHE_LINE / PIECE_BYTES, PREFETCHED_BYTES = 3 * CACHE_LINE, MOST_LANES = 64 };

static const RowRead *row_read(const Emitter *emitter, const Node *load) {
    return emitter->version->lanes == &emitter->layout->interior && emitter->layout->row_reads
               ? &emitter->layout->row_reads[load->id]
               : NULL;
}

/* ---- One piece of every lane's row ---- */

typedef struct Rows {
    Ref start[MOST_LANES];
} Rows;

static Ref addresses_of(Emitter *emitter, const Node *load, int part) {
    Ref index[MAX_RANK] = {0};
    for (int axis = 0; axis < load->array->rank; axis++)
        index[axis] = is_uniform(emitter->version->lanes, load->arguments[axis])
                          ? first_index(emitter, load, axis, part)
                          : vector_of(emitter, load->arguments[axis], part);
    return element_address(emitter, load->array, index);
}

/* Reloading an address costs less than extracting it. */
static Rows rows_at(Emitter *emitter, Ref addresses) {
    Ref slot = new_slot(emitter, LLVMTypeOf(addresses));
    put(emitter, slot, addresses);
    Rows rows = {0};
    for (int lane = 0; lane < emitter->lanes; lane++) {
        rows.start[lane] = load_as(emitter, emitter->pointer,
                                   offset_by(emitter, slot, whole64(emitter, INT64_C(8) * lane)));
        LLVMSetVolatile(rows.start[lane], true);
    }
    return rows;
}

/* Within each piece, alternates runs of `run` elements from one half of a and of b. */
static Ref interleave(Emitter *emitter, Ref a, Ref b, int count, int run, int half) {
    int picks[MOST_LANES];
    for (int lane = 0; lane < emitter->lanes; lane++) {
        int within = lane % count;
        picks[lane] = lane - within + half * count / 2 + within / (2 * run) * run + within % run +
                      within / run % 2 * emitter->lanes;
    }
    return shuffle(emitter, a, b, picks, emitter->lanes);
}

/* Fills `columns` with a vector for each element of the pieces at `offset` bytes. */
static void load_pieces(Emitter *emitter, Type type, const Rows *rows, int offset, Ref *columns) {
    int count = PIECE_BYTES / type_size(type);
    LLVMTypeRef piece = LLVMVectorType(element_type(emitter, type), (unsigned)count);
    Ref loaded[MOST_IN_PIECE] = {0}, pieces[MOST_LANES], paired[MOST_IN_PIECE] = {0};
    for (int row = 0; row < count; row++) {
        for (int i = 0; i < emitter->lanes / count; i++)
            pieces[i] =
                load_as(emitter, piece,
                        offset_by(emitter, rows->start[i * count + row], whole64(emitter, offset)));
        loaded[row] = concatenate(emitter, pieces, emitter->lanes / count);
    }
    for (int i = 0; i < count; i++)
        paired[i] = interleave(emitter, loaded[i & 2], loaded[i | 1], count, 1, i & 1);
    for (int i = 0; i < count; i++)
        columns[i] = count == 2
                         ? paired[i]
                         : interleave(emitter, paired[i / 2], paired[i / 2 + 2], count, 2, i & 1);
}

static void emit_piece(Emitter *emitter, const Node *load, const RowRead *read) {
    FOR_EACH_PART(part, emitter) {
        if (source_part(emitter, load, part) != part)
            continue;
        Rows rows = {0};
        Access access = classify_access(emitter->version->lanes, load);
        if (access.step) {
            Ref index[MAX_RANK] = {0};
            for (int axis = 0; axis < load->array->rank; axis++)
                index[axis] = first_index(emitter, load, axis, part);
            Ref first = element_address(emitter, load->array, index);
            for (int lane = 0; lane < emitter->lanes; lane++)
                rows.start[lane] = offset_by(
                    emitter, first, whole64(emitter, lane * access.step * type_size(load->type)));
        } else {
            rows = rows_at(emitter, addresses_of(emitter, load, part));
        }
        Ref columns[MOST_IN_PIECE] = {0};
        load_pieces(emitter, load->type, &rows, 0, columns);
        for (int i = 0; i < MOST_IN_PIECE && read->piece[i]; i++)
            emitter->version->packs[read->piece[i]->id].part[part] = columns[i];
    }
}

/* ---- A loop's reads, a cache line of each row at a time ---- */

static int columns_held(const Node *load) {
    return CACHE_LINE / type_size(load->type);
}

/* Whether every lane, parked or not, has a whole line's worth of its row ahead of it. */
static Ref has_room(Emitter *emitter, const Node *load, int part, Ref addresses) {
    const Array *array = load->array;
    const Storage *storage = &emitter->storage[array->id];
    Ref last = offset_by(emitter, storage->end, whole64(emitter, -CACHE_LINE));
    Ref inside =
        both(emitter, compare(emitter, LLVMIntUGE, addresses, splat(emitter, storage->begin)),
             compare(emitter, LLVMIntULE, addresses, splat(emitter, last)));
    for (int axis = 0; axis < array->rank; axis++) {
        int ahead = axis == array->rank - 1 ? columns_held(load) - 1 : 0;
        Ref end =
            subtract(emitter, part_of(emitter, array->extent[axis], 0), whole32(emitter, ahead));
        inside = both(emitter, inside,
                      compare(emitter, LLVMIntULT, vector_of(emitter, load->arguments[axis], part),
                              splat(emitter, greater(emitter, end, whole32(emitter, 0)))));
    }
    return all_lanes(emitter, inside);
}

static Ref column_address(Emitter *emitter, const Node *load, int part, Ref column) {
    Ref number = add(emitter, column, whole64(emitter, (int64_t)part * columns_held(load)));
    return LLVMBuildGEP2(emitter->builder, vector_type(emitter, load->type),
                         emitter->version->columns[load->id].vectors, &number, 1, "");
}

static void prefetch(Emitter *emitter, Ref address) {
    Ref arguments[] = {offset_by(emitter, address, whole64(emitter, PREFETCHED_BYTES)),
                       whole32(emitter, 0), whole32(emitter, 2), whole32(emitter, 1)};
    apply_intrinsic(emitter, "llvm.prefetch", arguments, 4);
}

static void refill(Emitter *emitter, const Node *load, Ref round) {
    Pack addresses = {0};
    Ref fits = LLVMConstAllOnes(emitter->i1);
    FOR_EACH_PART(part, emitter) {
        if (source_part(emitter, load, part) != part)
            continue;
        addresses.part[part] = addresses_of(emitter, load, part);
        fits = both(emitter, fits, has_room(emitter, load, part, addresses.part[part]));
    }
    Branch branch = begin_if(emitter, fits, USUALLY);
    int count = PIECE_BYTES / type_size(load->type);
    FOR_EACH_PART(part, emitter) {
        if (!addresses.part[part])
            continue;
        Rows rows = rows_at(emitter, addresses.part[part]);
        for (int lane = 0; lane < emitter->lanes; lane++)
            prefetch(emitter, rows.start[lane]);
        for (int piece = 0; piece < PIECES; piece++) {
            Ref columns[MOST_IN_PIECE] = {0};
            load_pieces(emitter, load->type, &rows, piece * PIECE_BYTES, columns);
            for (int i = 0; i < count; i++)
                store_at(emitter,
                         column_address(emitter, load, part, whole64(emitter, piece * count + i)),
                         columns[i]);
        }
    }
    put(emitter, emitter->version->columns[load->id].filled_at, round);
    end_if(emitter, &branch);
}

static void emit_walk(Emitter *emitter, const Node *load, const RowRead *read) {
    Ref round = part_of(emitter, read->counter, 0);
    if (is_vector(round))
        round = LLVMBuildExtractElement(emitter->builder, round, whole32(emitter, 0), "");
    round = widen(emitter, round);
    Ref filled_at = emitter->version->columns[load->id].filled_at;
    Ref held = whole64(emitter, columns_held(load));
    Branch is_used_up = begin_if(
        emitter,
        compare(emitter, LLVMIntUGE, subtract(emitter, round, get(emitter, filled_at)), held),
        RARELY);
    refill(emitter, load, round);
    end_if(emitter, &is_used_up);

    Pack *values = &emitter->version->packs[load->id], slots = {0};
    Ref column = subtract(emitter, round, get(emitter, filled_at));
    Branch is_held = begin_if(emitter, compare(emitter, LLVMIntULT, column, held), USUALLY);
    FOR_EACH_PART(part, emitter) {
        if (source_part(emitter, load, part) != part)
            continue;
        slots.part[part] = new_slot(emitter, vector_type(emitter, load->type));
        put(emitter, slots.part[part],
            load_as(emitter, vector_type(emitter, load->type),
                    column_address(emitter, load, part, column)));
    }
    begin_else(emitter, &is_held);
    emit_load(emitter, load);
    FOR_EACH_PART(part, emitter)
    if (slots.part[part])
        put(emitter, slots.part[part], values->part[part]);
    end_if(emitter, &is_held);
    FOR_EACH_PART(part, emitter)
    if (slots.part[part])
        values->part[part] = get(emitter, slots.part[part]);
}

typedef struct Entering {
    Emitter *emitter;
    const Node *loop;
} Entering;

static void empty_columns(Node *load, void *context) {
    Emitter *emitter = ((Entering *)context)->emitter;
    if (row_read(emitter, load)->loop != ((Entering *)context)->loop)
        return;
    Columns *columns = &emitter->version->columns[load->id];
    columns->filled_at = new_slot(emitter, emitter->i64);
    columns->vectors =
        new_slot(emitter, LLVMArrayType2(vector_type(emitter, load->type),
                                         (uint64_t)emitter->parts * (uint64_t)columns_held(load)));
    put(emitter, columns->filled_at, whole64(emitter, INT64_C(1) << 40));
}

void transposes_begin_loop(Emitter *emitter, const Node *loop) {
    if (row_read(emitter, loop))
        block_visit(&loop->body, empty_columns, &(Entering){emitter, loop});
}

bool emit_transposed(Emitter *emitter, const Node *load) {
    const RowRead *read = row_read(emitter, load);
    if (read && read->loop)
        emit_walk(emitter, load, read);
    else if (read && read->piece[0])
        emit_piece(emitter, load, read);
    return read && (read->loop || read->piece[0] || read->follows);
}
