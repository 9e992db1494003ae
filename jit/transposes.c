/* Transposed loads, for lanes that each go along a row of their own. See simd/rows.h.
 *
 * Pieces of 16 bytes are loaded straight into their places in a few vectors, so that what is left
 * of the transposition stays within such pieces, where every processor shuffles quickly. */
#include "jit/transposes.h"

#include "base/memory.h"
#include "base/numbers.h"

enum { PIECES = CACHE_LINE / PIECE_BYTES, PREFETCHED_BYTES = 3 * CACHE_LINE };
enum { SHORT_ROW_BYTES = 1024, FORWARDED_ADDRESSES = 4 };

static const RowRead *row_read(const Emitter *emitter, const Node *load) {
    return emitter->version->lanes == &emitter->layout->interior && emitter->layout->row_reads
               ? &emitter->layout->row_reads[load->id]
               : NULL;
}

/* ---- One piece of every lane's row ---- */

static Ref addresses_of(Emitter *emitter, const Node *load, int part) {
    Ref index[MAX_RANK] = {0};
    for (int axis = 0; axis < load->array->rank; axis++)
        index[axis] = is_uniform(emitter->version->lanes, load->arguments[axis])
                          ? first_index(emitter, load, axis, part)
                          : vector_of(emitter, load->arguments[axis], part);
    return element_address(emitter, load->array, index);
}

static int64_t address_bytes(const Emitter *emitter) {
    return emitter->target->is_wasm ? 4 : 8;
}

/* Reloading an address costs less than extracting it. A load from the upper half of a wider store
 * would wait for that to reach the cache. */
Rows rows_at(Emitter *emitter, Ref addresses) {
    Ref slot = new_slot(emitter, LLVMTypeOf(addresses));
    int most = (int)least(emitter->lanes, FORWARDED_ADDRESSES);
    for (int lane = 0; lane < emitter->lanes; lane += most)
        LLVMSetVolatile(
            store_at(emitter,
                     offset_by(emitter, slot, whole64(emitter, address_bytes(emitter) * lane)),
                     slice(emitter, addresses, lane, most)),
            true);
    Rows rows = {.slot = slot};
    for (int lane = 0; lane < emitter->lanes; lane++) {
        rows.start[lane] =
            load_as(emitter, emitter->pointer,
                    offset_by(emitter, slot, whole64(emitter, address_bytes(emitter) * lane)));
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

/* Within each piece of `count` vectors. */
static void transpose(Emitter *emitter, int count, const Ref *from, Ref *to) {
    Ref paired[MOST_IN_PIECE] = {0};
    for (int i = 0; i < count; i++)
        paired[i] = interleave(emitter, from[i & 2], from[i | 1], count, 1, i & 1);
    for (int i = 0; i < count; i++)
        to[i] = count == 2 ? paired[i]
                           : interleave(emitter, paired[i / 2], paired[i / 2 + 2], count, 2, i & 1);
}

void load_pieces(Emitter *emitter, Type type, const Rows *rows, int offset, Ref *columns) {
    int count = PIECE_BYTES / type_size(type);
    LLVMTypeRef piece = LLVMVectorType(element_type(emitter, type), (unsigned)count);
    Ref loaded[MOST_IN_PIECE] = {0}, pieces[MOST_LANES];
    for (int row = 0; row < count; row++) {
        for (int i = 0; i < emitter->lanes / count; i++)
            pieces[i] =
                load_as(emitter, piece,
                        offset_by(emitter, rows->start[i * count + row], whole64(emitter, offset)));
        loaded[row] = concatenate(emitter, pieces, emitter->lanes / count);
    }
    transpose(emitter, count, loaded, columns);
}

void store_pieces(Emitter *emitter, Type type, const Rows *rows, int offset, const Ref *columns) {
    int count = PIECE_BYTES / type_size(type);
    Ref stored[MOST_IN_PIECE] = {0};
    transpose(emitter, count, columns, stored);
    for (int lane = 0; lane < emitter->lanes; lane++)
        store_at(emitter, offset_by(emitter, rows->start[lane], whole64(emitter, offset)),
                 slice(emitter, stored[lane % count], lane - lane % count, count));
}

static void emit_piece(Emitter *emitter, const Node *load, const RowRead *read) {
    FOR_EACH_PART (part, emitter) {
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

static bool emit_turned(Emitter *emitter, const Node *load) {
    int count = PIECE_BYTES / type_size(load->type);
    if (!emitter->layout->turns_reads || emitter->version->lanes != &emitter->layout->interior ||
        emitter->group.rows % count || !is_turned_read(emitter->version->lanes, load) ||
        !is_inside_everywhere(emitter, load))
        return false;
    for (int part = 0; part < emitter->parts; part += count) {
        Rows rows = rows_at(emitter, addresses_of(emitter, load, part));
        load_pieces(emitter, load->type, &rows, 0, &emitter->version->packs[load->id].part[part]);
    }
    return true;
}

/* ---- Rows that a loop walks ---- */

static int columns_held(const Node *load) {
    return CACHE_LINE / type_size(load->type);
}

/* Whether every lane, parked or not, has `count` elements of its row ahead of it: an i64 that is
 * positive, and fits an i32. */
static Ref has_room(Emitter *emitter, const Node *load, int part, Ref addresses, Ref count) {
    const Array *array = load->array;
    const Storage *storage = &emitter->storage[array->id];
    Ref last = offset_by(emitter, storage->end,
                         multiply(emitter, count, whole64(emitter, -type_size(load->type))));
    Ref inside =
        both(emitter, compare(emitter, LLVMIntSGE, addresses, splat(emitter, storage->begin)),
             compare(emitter, LLVMIntSLE, addresses, splat(emitter, last)));
    Ref ahead = subtract(emitter, LLVMBuildTrunc(emitter->builder, count, emitter->i32, ""),
                         whole32(emitter, 1));
    for (int axis = 0; axis < array->rank; axis++) {
        Ref end = part_of(emitter, array->extent[axis], 0);
        if (axis == array->rank - 1)
            end = greater(emitter, subtract(emitter, end, ahead), whole32(emitter, 0));
        inside = both(emitter, inside,
                      compare(emitter, LLVMIntULT, vector_of(emitter, load->arguments[axis], part),
                              splat(emitter, end)));
    }
    return all_lanes(emitter, inside);
}

Ref next_vector_distance(Emitter *emitter, const Rows *rows) {
    Ref apart =
        LLVMBuildPtrDiff2(emitter->builder, emitter->i8, rows->start[1], rows->start[0], "");
    return multiply(emitter, apart, whole64(emitter, emitter->lanes));
}

Ref prefetch_distance(Emitter *emitter, const Rows *rows, int direction) {
    Ref next = next_vector_distance(emitter, rows);
    Ref are_short = compare(emitter, LLVMIntULE, next,
                            whole64(emitter, (int64_t)SHORT_ROW_BYTES * emitter->lanes));
    return choose(emitter, are_short, next,
                  whole64(emitter, (int64_t)direction * PREFETCHED_BYTES));
}

void prefetch_in_turn(Emitter *emitter, const Rows *rows, int size, Ref done, Ref ahead) {
    int turns = CACHE_LINE / size / MOST_IN_PIECE, in_turn = emitter->lanes / turns;
    Ref turn = both(emitter, LLVMBuildLShr(emitter->builder, done, whole64(emitter, 2), ""),
                    whole64(emitter, turns - 1));
    Ref first =
        offset_by(emitter, rows->slot,
                  multiply(emitter, turn, whole64(emitter, address_bytes(emitter) * in_turn)));
    for (int i = 0; i < in_turn; i++)
        prefetch(emitter,
                 offset_by(emitter,
                           load_as(emitter, emitter->pointer,
                                   offset_by(emitter, first,
                                             whole64(emitter, address_bytes(emitter) * i))),
                           ahead),
                 FIRST_CACHE);
}

/* ---- A steady loop, unrolled so that the columns stay in registers ---- */

typedef struct Reader {
    const Node *load;
    Pack addresses;
    Rows rows[MAX_VECTORS];
    Pack columns[MOST_IN_PIECE];
} Reader;

typedef struct Steady {
    Emitter *emitter;
    const Node *loop;
    LIST(Reader *) walks;
    bool *is_inside; /* by node id */
} Steady;

static void note_walk(Node *node, void *context) {
    Steady *steady = context;
    steady->is_inside[node->id] = true;
    if (!row_read(steady->emitter, node)->is_steady)
        return;
    Reader *walk = NEW(steady->emitter->arena, Reader);
    walk->load = node;
    PUSH(steady->emitter->arena, steady->walks, walk);
}

void set_counter(Emitter *emitter, const Node *loop, Ref counter) {
    emitter->version->open[loop->id].counter = counter;
    emitter->version->packs[loop->id].part[0] =
        LLVMBuildTrunc(emitter->builder, counter, emitter->i32, "");
}

void foresee(Emitter *emitter, const bool *is_inside, const Node *value) {
    if (!is_inside[value->id])
        return;
    for (int i = 0; i < value->count; i++)
        foresee(emitter, is_inside, value->arguments[i]);
    emit_pure(emitter, value);
}

/* Finds where each row starts, and returns whether all have room for `count` rounds. */
static Ref locate_rows(const Steady *steady, Ref count) {
    Emitter *emitter = steady->emitter;
    Ref fits = compare(emitter, LLVMIntULT, add(emitter, count, whole64(emitter, -1)),
                       whole64(emitter, INT32_MAX));
    FOR_EACH (each, steady->walks) {
        Reader *walk = *each;
        for (int axis = 0; axis < walk->load->array->rank; axis++)
            foresee(emitter, steady->is_inside, walk->load->arguments[axis]);
        FOR_EACH_PART (part, emitter) {
            if (source_part(emitter, walk->load, part) != part)
                continue;
            Ref addresses = walk->addresses.part[part] = addresses_of(emitter, walk->load, part);
            fits = both(emitter, fits, has_room(emitter, walk->load, part, addresses, count));
            walk->rows[part] = rows_at(emitter, addresses);
        }
    }
    return fits;
}

/* Loads the columns of MOST_IN_PIECE rounds, `done` rounds into the loop. */
static void load_columns(Emitter *emitter, Reader *walk, int part, Ref done) {
    int size = type_size(walk->load->type), count = PIECE_BYTES / size;
    Ref offset = multiply(emitter, done, whole64(emitter, size));
    Rows rows = walk->rows[part];
    prefetch_in_turn(emitter, &rows, size, done,
                     add(emitter, offset, prefetch_distance(emitter, &rows, 1)));
    for (int lane = 0; lane < emitter->lanes; lane++)
        rows.start[lane] = offset_by(emitter, rows.start[lane], offset);
    for (int round = 0; round < MOST_IN_PIECE; round += count) {
        Ref columns[MOST_IN_PIECE] = {0};
        load_pieces(emitter, walk->load->type, &rows, round * size, columns);
        for (int i = 0; i < count; i++)
            walk->columns[round + i].part[part] = columns[i];
    }
}

static void emit_unrolled(const Steady *steady, Ref start, Ref done) {
    Emitter *emitter = steady->emitter;
    poll_stop_flag(emitter, steady->loop);
    FOR_EACH (walk, steady->walks)
        FOR_EACH_PART (part, emitter)
            if ((*walk)->addresses.part[part])
                load_columns(emitter, *walk, part, done);
    for (int round = 0; round < MOST_IN_PIECE; round++) {
        set_counter(emitter, steady->loop,
                    add(emitter, add(emitter, start, done), whole64(emitter, round)));
        FOR_EACH (walk, steady->walks)
            emitter->version->columns[(*walk)->load->id].given = &(*walk)->columns[round];
        emit_block(emitter, &steady->loop->body);
    }
    FOR_EACH (walk, steady->walks)
        emitter->version->columns[(*walk)->load->id].given = NULL;
}

Ref emit_steady_rounds(Emitter *emitter, const Node *loop, Ref start, Ref end) {
    if (!row_read(emitter, loop))
        return start;
    Steady steady = {emitter, loop,
                     .is_inside =
                         NEW_ARRAY(emitter->arena, bool, emitter->version->kernel->node_count)};
    block_visit(&loop->body, note_walk, &steady);
    if (!steady.walks.count || row_read(emitter, steady.walks.items[0]->load)->loop != loop)
        return start;
    set_counter(emitter, loop, start);
    Ref count = both(emitter, subtract(emitter, end, start), whole64(emitter, -MOST_IN_PIECE));
    count = choose(emitter, locate_rows(&steady, count), count, whole64(emitter, 0));
    Loop pieces = begin_loop(emitter, whole64(emitter, 0), count);
    emit_unrolled(&steady, start, pieces.value);
    end_loop(emitter, &pieces, whole64(emitter, MOST_IN_PIECE));
    return add(emitter, start, count);
}

/* ---- Any other loop keeps a cache line of each row, transposed, and refills that ---- */

static Ref column_address(Emitter *emitter, const Node *load, int part, Ref column) {
    Ref number = add(emitter, column, whole64(emitter, (int64_t)part * columns_held(load)));
    return LLVMBuildGEP2(emitter->builder, vector_type(emitter, load->type),
                         emitter->version->columns[load->id].vectors, &number, 1, "");
}

static void refill(Emitter *emitter, const Node *load, Ref round) {
    Pack addresses = {0};
    Ref fits = LLVMConstAllOnes(emitter->i1);
    FOR_EACH_PART (part, emitter) {
        if (source_part(emitter, load, part) != part)
            continue;
        addresses.part[part] = addresses_of(emitter, load, part);
        fits = both(emitter, fits,
                    has_room(emitter, load, part, addresses.part[part],
                             whole64(emitter, columns_held(load))));
    }
    Branch branch = begin_if(emitter, fits, USUALLY);
    int count = PIECE_BYTES / type_size(load->type);
    FOR_EACH_PART (part, emitter) {
        if (!addresses.part[part])
            continue;
        Rows rows = rows_at(emitter, addresses.part[part]);
        for (int lane = 0; lane < emitter->lanes; lane++)
            prefetch(emitter,
                     offset_by(emitter, rows.start[lane], prefetch_distance(emitter, &rows, 1)),
                     FIRST_CACHE);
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
    FOR_EACH_PART (part, emitter) {
        if (source_part(emitter, load, part) != part)
            continue;
        slots.part[part] = new_slot(emitter, vector_type(emitter, load->type));
        put(emitter, slots.part[part],
            load_as(emitter, vector_type(emitter, load->type),
                    column_address(emitter, load, part, column)));
    }
    begin_else(emitter, &is_held);
    emit_load(emitter, load);
    FOR_EACH_PART (part, emitter)
        if (slots.part[part])
            put(emitter, slots.part[part], values->part[part]);
    end_if(emitter, &is_held);
    FOR_EACH_PART (part, emitter)
        if (slots.part[part])
            values->part[part] = get(emitter, slots.part[part]);
}

typedef struct Entering {
    Emitter *emitter;
    const Node *loop;
} Entering;

static void empty_columns(Node *load, void *context) {
    Emitter *emitter = ((Entering *)context)->emitter;
    if (row_read(emitter, load)->loop != ((Entering *)context)->loop ||
        row_read(emitter, load)->is_steady)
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
    if (emit_turned(emitter, load))
        return true;
    const RowRead *read = row_read(emitter, load);
    const Pack *given = read ? emitter->version->columns[load->id].given : NULL;
    if (read && read->is_steady) {
        if (given)
            emitter->version->packs[load->id] = *given;
        return given;
    }
    if (read && read->loop)
        emit_walk(emitter, load, read);
    else if (read && read->piece[0])
        emit_piece(emitter, load, read);
    return read && (read->loop || read->piece[0] || read->follows);
}
