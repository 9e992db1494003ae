/* Loops along lines, a few rounds at a time. See simd/walks.h.
 *
 * The lanes of a diagonal start and end their rows in different rounds. So each block of rounds
 * finds which lanes have a whole piece, and points the others at memory where they do no harm. Only
 * a lane with a part of a piece needs gathers and scatters. */
#include "base/memory.h"
#include "jit/transposes.h"

enum { ROUNDS = MOST_IN_PIECE, ROWS_AHEAD = 6 };
enum { NO_COLUMN = INT32_MIN / 2 };

typedef struct Walker {
    const Node *node;
    Walk walk;
    /* In the loop's first round. A lane whose row is outside the array has no column inside it. */
    Pack addresses, columns;
    Pack values[ROUNDS], masks[ROUNDS]; /* slots, by round: see Columns */
} Walker;

typedef struct Unrolling {
    Emitter *emitter;
    const Node *loop;
    LIST(Walker *) walkers;
    bool *is_inside; /* by node id */
} Unrolling;

static const Walk *walk_of(const Emitter *emitter, const Node *node) {
    static const Walk none;
    const Layout *layout = emitter->layout;
    return emitter->version->lanes == &layout->interior && layout->walks ? &layout->walks[node->id]
                                                                         : &none;
}

static void note_walker(Node *node, void *context) {
    Unrolling *unrolling = context;
    Emitter *emitter = unrolling->emitter;
    const Walk *walk = walk_of(emitter, node);
    unrolling->is_inside[node->id] = true;
    if (walk->loop != unrolling->loop || walk->kind == WALK_DOWN)
        return;
    Walker *walker = NEW(emitter->arena, Walker);
    *walker = (Walker){node, .walk = *walk};
    for (int round = 0; round < ROUNDS; round++) {
        FOR_EACH_PART (part, emitter) {
            walker->values[round].part[part] =
                new_slot(emitter, vector_type(emitter, node->array->type));
            walker->masks[round].part[part] = new_slot(emitter, emitter->mask_type);
        }
    }
    PUSH(emitter->arena, unrolling->walkers, walker);
}

static Ref is_below(Emitter *emitter, Ref indices, Ref end) {
    return compare(emitter, LLVMIntULT, indices, splat(emitter, end));
}

static Ref row_length(const Emitter *emitter, const Walker *walker) {
    const Array *array = walker->node->array;
    return part_of(emitter, array->extent[array->rank - 1], 0);
}

static void gather_round(Emitter *emitter, const Walker *walker, int part, int round, Ref addresses,
                         Ref columns) {
    Ref are_inside = is_below(emitter, columns, row_length(emitter, walker));
    put(emitter, walker->masks[round].part[part], are_inside);
    put(emitter, walker->values[round].part[part],
        gather(emitter, element_type(emitter, walker->node->type), addresses, are_inside));
}

/* A rank holds only some of an array's rows. */
static Ref is_row_held(Emitter *emitter, const Walker *walker, const Ref *index) {
    const Array *array = walker->node->array;
    const Storage *storage = &emitter->storage[array->id];
    Ref row[MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        row[axis] = axis < array->rank - 1 ? index[axis] : whole_like(index[axis], 0);
    Ref start = element_address(emitter, array, row);
    Ref bytes = multiply(emitter, widen(emitter, row_length(emitter, walker)),
                         whole64(emitter, type_size(array->type)));
    return both(emitter, compare(emitter, LLVMIntSGE, start, splat(emitter, storage->begin)),
                compare(emitter, LLVMIntSLE, offset_by(emitter, start, bytes),
                        splat(emitter, storage->end)));
}

/* Returns whether every lane's row can be read. */
static Ref locate(const Unrolling *unrolling, Walker *walker, int part) {
    Emitter *emitter = unrolling->emitter;
    const Array *array = walker->node->array;
    if (walker->node->op == OP_OUTPUT) {
        walker->addresses.part[part] = component_addresses(emitter, walker->node, part);
        walker->columns.part[part] = LLVMConstNull(vector_type(emitter, LK_I32));
        return LLVMConstAllOnes(emitter->i1);
    }
    Ref index[MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        foresee(emitter, unrolling->is_inside, walker->node->arguments[axis]);
        index[axis] = vector_of(emitter, walker->node->arguments[axis], part);
    }
    Ref columns = index[array->rank - 1];
    for (int axis = 0; axis < array->rank - 1; axis++)
        columns = choose(emitter,
                         is_below(emitter, index[axis], part_of(emitter, array->extent[axis], 0)),
                         columns, whole_like(columns, NO_COLUMN));
    Ref is_held = is_row_held(emitter, walker, index), none = whole_like(columns, NO_COLUMN);
    Ref can_be_read = either(emitter, is_held, compare(emitter, LLVMIntEQ, columns, none));
    columns = walker->columns.part[part] = choose(emitter, is_held, columns, none);
    Ref addresses = walker->addresses.part[part] = element_address(emitter, array, index);
    for (int round = 0; walker->walk.kind == WALK_STILL && round < ROUNDS; round++)
        gather_round(emitter, walker, part, round, addresses, columns);
    Ref can = all_lanes(emitter, can_be_read);
    return array->kind == ARRAY_COLLECTOR && !array->is_swept
               ? both(emitter, can, emitter->gatherers[array->id].has_place)
               : can;
}

/* ---- One block of rounds ---- */

/* The elements of a block, from the lowest. */
typedef struct Piece {
    Ref addresses, columns;
    int size;
} Piece;

static Piece piece_of(Emitter *emitter, const Walker *walker, int part, Ref done) {
    int size = type_size(walker->node->array->type);
    Ref moved =
        walker->walk.direction > 0 ? done : subtract(emitter, whole64(emitter, 1 - ROUNDS), done);
    return (Piece){offset_by(emitter, walker->addresses.part[part],
                             multiply(emitter, moved, whole64(emitter, size))),
                   add(emitter, walker->columns.part[part],
                       splat(emitter, LLVMBuildTrunc(emitter->builder, moved, emitter->i32, ""))),
                   size};
}

static int round_at(const Walker *walker, int element) {
    return walker->walk.direction > 0 ? element : ROUNDS - 1 - element;
}

static Ref element_of(Emitter *emitter, Piece piece, int element) {
    return offset_by(emitter, piece.addresses, whole64(emitter, (int64_t)element * piece.size));
}

static Rows rows_of(Emitter *emitter, const Walker *walker, Piece piece, Ref are_whole, Ref done) {
    const Array *array = walker->node->array;
    Ref spare = new_slot(emitter, LLVMArrayType2(emitter->i64, ROUNDS));
    Rows rows =
        rows_at(emitter, choose(emitter, are_whole, piece.addresses, splat(emitter, spare)));
    if (walker->node->op == OP_OUTPUT) /* its loop does too little to wait for a line in */
        prefetch_in_turn(emitter, &rows, piece.size, done, next_vector_distance(emitter, &rows));
    else if (walker->walk.leads && array->rank > 1)
        prefetch_in_turn(emitter, &rows, piece.size, done,
                         walker->walk.next_row
                             ? multiply(emitter, emitter->storage[array->id].pitch[array->rank - 2],
                                        whole64(emitter, walker->walk.next_row))
                             : prefetch_distance(emitter, &rows, walker->walk.direction));
    return rows;
}

static void load_block(Emitter *emitter, const Walker *walker, int part, Ref done) {
    Piece piece = piece_of(emitter, walker, part, done);
    Ref length = row_length(emitter, walker), rest = whole32(emitter, ROUNDS - 1);
    Ref are_whole =
        is_below(emitter, piece.columns,
                 greater(emitter, subtract(emitter, length, rest), whole32(emitter, 0)));
    Ref are_near = is_below(emitter, add(emitter, piece.columns, splat(emitter, rest)),
                            add(emitter, length, rest));
    Branch is_ragged = begin_if(
        emitter, any_lane(emitter, both(emitter, are_near, negated(emitter, are_whole))), RARELY);
    for (int i = 0; i < ROUNDS; i++)
        gather_round(emitter, walker, part, round_at(walker, i), element_of(emitter, piece, i),
                     add(emitter, piece.columns, whole_like(piece.columns, i)));
    begin_else(emitter, &is_ragged);
    Rows rows = rows_of(emitter, walker, piece, are_whole, done);
    Ref columns[ROUNDS] = {0};
    for (int i = 0; i < ROUNDS; i += PIECE_BYTES / piece.size)
        load_pieces(emitter, walker->node->type, &rows, i * piece.size, columns + i);
    for (int i = 0; i < ROUNDS; i++) {
        put(emitter, walker->values[round_at(walker, i)].part[part], columns[i]);
        put(emitter, walker->masks[i].part[part], are_whole);
    }
    end_if(emitter, &is_ragged);
}

static void store_block(Emitter *emitter, const Walker *walker, int part, Ref done) {
    Piece piece = piece_of(emitter, walker, part, done);
    Ref columns[ROUNDS], masks[ROUNDS], are_whole = NULL, are_near = NULL;
    for (int i = 0; i < ROUNDS; i++) {
        columns[i] = get(emitter, walker->values[round_at(walker, i)].part[part]);
        masks[i] = get(emitter, walker->masks[round_at(walker, i)].part[part]);
        are_whole = i ? both(emitter, are_whole, masks[i]) : masks[i];
        are_near = i ? either(emitter, are_near, masks[i]) : masks[i];
    }
    Branch is_ragged = begin_if(
        emitter, any_lane(emitter, both(emitter, are_near, negated(emitter, are_whole))), RARELY);
    for (int i = 0; i < ROUNDS; i++)
        scatter(emitter, element_of(emitter, piece, i), columns[i], masks[i]);
    begin_else(emitter, &is_ragged);
    Rows rows = rows_of(emitter, walker, piece, are_whole, done);
    for (int i = 0; i < ROUNDS; i += PIECE_BYTES / piece.size)
        store_pieces(emitter, walker->node->array->type, &rows, i * piece.size, columns + i);
    end_if(emitter, &is_ragged);
}

static Ref step_of(const Unrolling *unrolling) {
    return whole64(unrolling->emitter, unrolling->loop->arguments[2]->constant.whole);
}

static Ref counter_after(const Unrolling *unrolling, Ref start, Ref rounds) {
    return add(unrolling->emitter, start, multiply(unrolling->emitter, rounds, step_of(unrolling)));
}

static void emit_rounds(const Unrolling *unrolling, Ref start, Ref done) {
    Emitter *emitter = unrolling->emitter;
    FOR_EACH (each, unrolling->walkers) {
        FOR_EACH_PART (part, emitter) {
            for (int round = 0; (*each)->node->op != OP_LOAD && round < ROUNDS; round++)
                put(emitter, (*each)->masks[round].part[part], LLVMConstNull(emitter->mask_type));
            if ((*each)->node->op == OP_LOAD && (*each)->walk.kind == WALK_ALONG)
                load_block(emitter, *each, part, done);
        }
    }
    for (int round = 0; round < ROUNDS; round++) {
        set_counter(emitter, unrolling->loop,
                    counter_after(unrolling, start, add(emitter, done, whole64(emitter, round))));
        FOR_EACH (each, unrolling->walkers)
            emitter->version->columns[(*each)->node->id] =
                (Columns){.given = &(*each)->values[round], .masks = &(*each)->masks[round]};
        emit_block(emitter, &unrolling->loop->body);
    }
    FOR_EACH (each, unrolling->walkers) {
        emitter->version->columns[(*each)->node->id] = (Columns){0};
        FOR_EACH_PART (part, emitter)
            if ((*each)->node->op != OP_LOAD)
                store_block(emitter, *each, part, done);
    }
}

Ref emit_walked_rounds(Emitter *emitter, const Node *loop, Ref start, Ref end) {
    if (!emitter->layout->walks)
        return start;
    Unrolling unrolling = {
        emitter, loop,
        .is_inside = NEW_ARRAY(emitter->arena, bool, emitter->version->kernel->node_count)};
    block_visit(&loop->body, note_walker, &unrolling);
    if (!unrolling.walkers.count)
        return start;
    set_counter(emitter, loop, start);
    Ref count = both(emitter, multiply(emitter, subtract(emitter, end, start), step_of(&unrolling)),
                     whole64(emitter, -ROUNDS));
    /* After more rounds, a lane with no column would come to one. */
    Ref fits = compare(emitter, LLVMIntULT, count, whole64(emitter, -NO_COLUMN - ROUNDS));
    FOR_EACH (walker, unrolling.walkers)
        FOR_EACH_PART (part, emitter)
            fits = both(emitter, fits, locate(&unrolling, *walker, part));
    count = choose(emitter, fits, count, whole64(emitter, 0));
    Loop blocks = begin_loop(emitter, whole64(emitter, 0), count);
    poll_stop_flag(emitter, loop);
    emit_rounds(&unrolling, start, blocks.value);
    end_loop(emitter, &blocks, whole64(emitter, ROUNDS));
    return counter_after(&unrolling, start, count);
}

/* ---- One access ---- */

static void prefetch_down(Emitter *emitter, const Node *node, const Walk *walk) {
    const Array *array = node->array;
    Ref ahead = multiply(emitter, emitter->storage[array->id].pitch[walk->axis],
                         whole64(emitter, (int64_t)ROWS_AHEAD * walk->direction));
    FOR_EACH_PART (part, emitter) {
        Ref index[MAX_RANK] = {0};
        for (int axis = 0; axis < array->rank; axis++)
            index[axis] = first_index(emitter, node, axis, part);
        Ref address = offset_by(emitter, element_address(emitter, array, index), ahead);
        for (int offset = 0; offset < emitter->lanes * type_size(array->type); offset += CACHE_LINE)
            prefetch(emitter, offset_by(emitter, address, whole64(emitter, offset)), SECOND_CACHE);
    }
}

bool emit_walked(Emitter *emitter, const Node *node) {
    const Walk *walk = walk_of(emitter, node);
    const Columns *columns = &emitter->version->columns[node->id];
    if (walk->kind == WALK_DOWN && walk->leads)
        prefetch_down(emitter, node, walk);
    if (!columns->masks)
        return false;
    int rank = node->op == OP_OUTPUT ? 0 : node->array->rank;
    bool is_checked = false, is_filled = false;
    for (int axis = 0; axis < rank; axis++) {
        is_checked |= node->boundary[axis] == BOUNDARY_CHECK;
        is_filled |= node->boundary[axis] == BOUNDARY_FILL;
    }
    FOR_EACH_PART (part, emitter) {
        Resolved at = {0};
        if (node->op == OP_EMIT || is_filled)
            at = resolve_indices(emitter, node, part, rank);
        else if (is_checked)
            fail_if(emitter,
                    any_lane(emitter,
                             both(emitter, active_lanes(emitter, part),
                                  negated(emitter, get(emitter, columns->masks->part[part])))));
        if (node->op != OP_LOAD) {
            put(emitter, columns->given->part[part],
                vector_of(emitter, node->arguments[rank], part));
            put(emitter, columns->masks->part[part], active_lanes(emitter, part));
            continue;
        }
        Ref value = get(emitter, columns->given->part[part]);
        for (int axis = rank - 1; axis >= 0; axis--) /* the earlier axis's fill wins */
            if (at.inside[axis])
                value = choose(emitter, at.inside[axis], value,
                               vector_of(emitter, node->arguments[rank + axis], part));
        emitter->version->packs[node->id].part[part] = value;
    }
    return true;
}
