/* The loops over a box, which send each vector to the version for its region.
 *
 * Vectors start at multiples of the lane count, whatever the box, so that aligned arrays get
 * aligned stores. Those that lie wholly in the box and in the interior run in groups, with no
 * masks. The first and last of a row are at the same place in every row, so their masks are worked
 * out once. Rows that need no more than that follow each other in a loop of their own. What groups
 * leave over, and the rows at the edges, run a vector at a time, and the rest through the general
 * version. */
#include "base/memory.h"
#include "jit/emitter.h"

/* The cells from `start` up to `end`, along the last axis. */
typedef struct Span {
    Ref start, end;
} Span;

typedef struct Nest {
    Emitter *emitter;
    Version general, interior, head, tail, paired, any_row;
    int last;
    Span box[MAX_RANK];
    Span valid[MAX_RANK]; /* the interior; and on all axes but the last, the other regions too */
    Span vectors;         /* the whole ones of a row that are in the box and in the interior */
    Ref has_head, has_tail, tail_start;
    Ref has_any_row; /* that version is valid for those vectors in all rows; or null */
} Nest;

/* The rows that run together. */
typedef struct RowGroup {
    Ref first, count;
    Ref is_inside, is_full; /* a full group is inside, too */
    Ref full_end;           /* no full group starts here or later; null if it must run alone */
    Ref latest;             /* if not, a slot: the first row of the last group that has run */
} RowGroup;

static Ref at_most(Emitter *emitter, Ref a, Ref b) {
    return compare(emitter, LLVMIntSLE, a, b);
}

static Ref contains(Emitter *emitter, Span outer, Span inner) {
    return both(emitter, at_most(emitter, outer.start, inner.start),
                at_most(emitter, inner.end, outer.end));
}

static Ref round_down_to_vector(Emitter *emitter, Ref x) {
    return both(emitter, x, whole64(emitter, -emitter->lanes));
}

static Ref lanes_in_span(Emitter *emitter, Ref x, Span span) {
    LLVMBuilderRef builder = emitter->builder;
    return lanes_within(
        emitter, LLVMBuildTrunc(builder, subtract(emitter, x, span.start), emitter->i32, ""),
        LLVMBuildTrunc(builder, subtract(emitter, span.end, span.start), emitter->i32, ""));
}

/* ---- One group of vectors ---- */

/* `mask` is that of each row's last vector, or null for all lanes. */
static void use_group(Emitter *emitter, Version *version, VectorGroup group, Ref mask) {
    emitter->version = version;
    emitter->group = group;
    emitter->parts = group.rows * group.across;
    emitter->is_unmasked = emitter->is_full = !mask;
    FOR_EACH_PART (part, emitter) {
        emitter->mask.part[part] = new_slot(emitter, emitter->mask_type);
        put(emitter, emitter->mask.part[part],
            mask && (part + 1) % group.across == 0 ? mask : LLVMConstAllOnes(emitter->mask_type));
    }
}

static void move_to(Nest *nest, Ref row, Ref x) {
    if (nest->last)
        nest->emitter->cell[nest->last - 1] = row;
    nest->emitter->cell[nest->last] = x;
}

static void emit_body(Nest *nest) {
    Emitter *emitter = nest->emitter;
    const Version *version = emitter->version;
    collectors_begin_group(emitter);
    emit_block(emitter, &version->kernel->body);
    collectors_end_group(emitter);
    if (!emitter->layout->is_light &&
        (version == &nest->interior || version->is_paired || !nest->interior.kernel))
        prefetch_upcoming(emitter);
}

static void emit_group(Nest *nest, Version *version, VectorGroup group, Ref row, Ref x, Ref mask) {
    move_to(nest, row, x);
    use_group(nest->emitter, version, group, mask);
    emit_body(nest);
}

static Loop begin_each_row(Emitter *emitter, const RowGroup *rows) {
    return begin_loop(emitter, rows->first, add(emitter, rows->first, rows->count));
}

static void end_each_row(Emitter *emitter, const RowGroup *rows, const Loop *row) {
    collectors_next_row(emitter, rows->is_full);
    end_loop(emitter, row, whole64(emitter, 1));
}

/* Runs the vectors from `x` on that lie side by side, in the lanes that are in the span. */
static void emit_general(Nest *nest, const RowGroup *rows, Ref x, Span span) {
    Emitter *emitter = nest->emitter;
    Ref mask = emitter->lanes > 1 ? lanes_in_span(emitter, x, span) : NULL;
    Loop row = begin_each_row(emitter, rows);
    move_to(nest, row.value, x);
    use_group(emitter, &nest->general, (VectorGroup){1, emitter->layout->general_across}, mask);
    for (int part = 0; emitter->parts > 1 && part < emitter->parts; part++)
        put(emitter, emitter->mask.part[part],
            lanes_in_span(emitter,
                          add(emitter, x, whole64(emitter, (int64_t)part * emitter->lanes)), span));
    emit_body(nest);
    end_each_row(emitter, rows, &row);
}

static void emit_row_end(Nest *nest, Version *version, const RowGroup *rows, Ref x, Ref mask) {
    const Layout *layout = nest->emitter->layout;
    if (layout->end_rows == layout->group.rows) {
        emit_group(nest, version, (VectorGroup){layout->end_rows, 1}, rows->first, x, mask);
        return;
    }
    Loop row = begin_each_row(nest->emitter, rows);
    emit_group(nest, version, (VectorGroup){1, 1}, row.value, x, mask);
    end_each_row(nest->emitter, rows, &row);
}

/* ---- Along the rows ---- */

/* Runs the groups that start before `end`, and returns where they stopped. */
static Ref emit_groups(Nest *nest, Ref row, Ref x, Ref end) {
    Emitter *emitter = nest->emitter;
    VectorGroup group = emitter->layout->group;
    Ref reached = new_slot(emitter, emitter->i64);
    put(emitter, reached, x);
    Branch any = begin_if(emitter, compare(emitter, LLVMIntSLT, x, end), NEARLY_ALWAYS);
    emitter->reuse = emitter->layout->reuse;
    if (emitter->reuse) {
        move_to(nest, row, x);
        use_group(emitter, &nest->interior, group, NULL);
        reuse_begin_loop(emitter);
    }
    Loop groups = begin_hot_loop(emitter, x, end);
    estimates_begin_group(emitter, groups.end);
    if (nest->paired.kernel)
        emit_group(nest, &nest->paired, (VectorGroup){group.rows / 2, 1}, row, groups.value, NULL);
    else
        emit_group(nest, &nest->interior, group, row, groups.value, NULL);
    emitter->reuse = NULL;
    end_loop(emitter, &groups, whole64(emitter, (int64_t)group.across * emitter->lanes));
    put(emitter, reached, get(emitter, groups.slot));
    end_if(emitter, &any);
    return get(emitter, reached);
}

static Version *single_version(Nest *nest) {
    return nest->any_row.kernel ? &nest->any_row : &nest->interior;
}

/* See simd/copies.h. */
static Ref copies_in_place(const Nest *nest) {
    Emitter *emitter = nest->emitter;
    Ref does = LLVMConstAllOnes(emitter->i1);
    for (int id = 0; id < nest->interior.kernel->arrays.count; id++) {
        const Array *from = emitter->layout->copied[id];
        if (from)
            does = both(emitter, does,
                        compare(emitter, LLVMIntEQ, emitter->storage[id].origin,
                                emitter->storage[from->id].origin));
    }
    return does;
}

/* Runs the interior from `x` up to `end` as far as it can, and returns how far that was. */
static Ref emit_interior(Nest *nest, const RowGroup *rows, Ref x, Ref end) {
    Emitter *emitter = nest->emitter;
    if (emitter->layout->copied)
        x = choose(emitter, both(emitter, rows->is_inside, copies_in_place(nest)), end, x);
    int width = emitter->layout->group.across * emitter->lanes;
    x = emit_groups(
        nest, rows->first, x,
        choose(emitter, rows->is_full, add(emitter, end, whole64(emitter, 1 - width)), x));
    if (!emitter->layout->has_single)
        return x;

    if (nest->has_any_row)
        end = choose(emitter, nest->has_any_row, end, x);
    Branch left_over = begin_if(emitter, compare(emitter, LLVMIntSLT, x, end), RARELY);
    Loop row = begin_each_row(emitter, rows);
    Loop singles = begin_loop(emitter, x, end);
    emit_group(nest, single_version(nest), (VectorGroup){1, 1}, row.value, singles.value, NULL);
    end_loop(emitter, &singles, whole64(emitter, emitter->lanes));
    end_each_row(emitter, rows, &row);
    end_if(emitter, &left_over);
    return end;
}

/* The part of a span, if any, that whole vectors of the interior cover. It starts at -1 if none. */
static Span interior_of(Emitter *emitter, Span span, Span valid) {
    Ref first =
        round_down_to_vector(emitter, add(emitter, greater(emitter, span.start, valid.start),
                                          whole64(emitter, emitter->lanes - 1)));
    Ref end = round_down_to_vector(emitter, lesser(emitter, span.end, valid.end));
    return (Span){
        choose(emitter, compare(emitter, LLVMIntSLT, first, end), first, whole64(emitter, -1)),
        end};
}

/* The interior goes on after a vector that was in doubt, unless that was its first: the rest are
 * then likely to be so too. `first` is the slot that says where it starts. */
static void resume_after_doubt(Emitter *emitter, Ref first, Ref reached, Ref end) {
    Ref next = add(emitter, reached, whole64(emitter, emitter->lanes));
    Ref resumes = both(emitter, compare(emitter, LLVMIntSLT, get(emitter, first), reached),
                       compare(emitter, LLVMIntSLT, next, end));
    put(emitter, first, choose(emitter, resumes, next, whole64(emitter, -1)));
}

/* Where the versions for regions take over in a group of rows. Each is -1 if it does not. */
typedef struct Entries {
    Ref head, tail; /* null if there is no such version */
    Ref interior;   /* a slot */
    Ref interior_end;
} Entries;

static Entries entries_of(Nest *nest, const RowGroup *rows, Span span) {
    Emitter *emitter = nest->emitter;
    Ref never = whole64(emitter, -1), enters = rows->is_inside;
    Span vectors = collectors_need_blocks(emitter)
                       ? interior_of(emitter, span, nest->valid[nest->last])
                       : nest->vectors;
    Entries entries = {.interior = new_slot(emitter, emitter->i64), vectors.end};
    if (nest->has_any_row)
        enters = either(emitter, enters, nest->has_any_row);
    put(emitter, entries.interior, choose(emitter, enters, vectors.start, never));
    if (nest->head.kernel)
        entries.head = choose(emitter, both(emitter, rows->is_full, nest->has_head),
                              whole64(emitter, 0), never);
    if (nest->tail.kernel)
        entries.tail =
            choose(emitter, both(emitter, rows->is_full, nest->has_tail), nest->tail_start, never);
    return entries;
}

static Ref is_at(Emitter *emitter, Ref x, Ref entry) {
    return entry ? compare(emitter, LLVMIntEQ, x, entry) : LLVMConstNull(emitter->i1);
}

/* Runs those versions for as long as they follow each other, and moves the slot `x` on. */
static void emit_regions(Nest *nest, const RowGroup *rows, const Entries *entries, Ref x) {
    Emitter *emitter = nest->emitter;
    Ref zero = whole64(emitter, 0), end = nest->box[nest->last].end;
    if (entries->tail && emitter->layout->end_rows == emitter->layout->group.rows) {
        move_to(nest, rows->first, zero);
        use_group(emitter, &nest->interior, (VectorGroup){emitter->layout->end_rows, 1}, NULL);
        find_rows_read(emitter);
        find_rows_written(emitter);
    }
    if (entries->head) {
        Branch head = begin_if(emitter, is_at(emitter, get(emitter, x), entries->head), USUALLY);
        emit_row_end(nest, &nest->head, rows, zero, NULL);
        put(emitter, x, whole64(emitter, emitter->lanes));
        end_if(emitter, &head);
    }
    Ref first = get(emitter, entries->interior);
    Branch interior = begin_if(emitter, is_at(emitter, get(emitter, x), first), NEARLY_ALWAYS);
    put(emitter, x, emit_interior(nest, rows, first, entries->interior_end));
    if (emitter->layout->estimated_share)
        resume_after_doubt(emitter, entries->interior, get(emitter, x), entries->interior_end);
    end_if(emitter, &interior);
    if (entries->tail) {
        Branch tail = begin_if(emitter, is_at(emitter, get(emitter, x), entries->tail), USUALLY);
        emit_row_end(nest, &nest->tail, rows, nest->tail_start,
                     lanes_in_span(emitter, nest->tail_start, (Span){zero, end}));
        put(emitter, x, end);
        end_if(emitter, &tail);
    }
}

/* If the regions take all of a full group's rows, they take all of the next one's too. */
static void emit_like_rows(Nest *nest, RowGroup rows, const Entries *entries, Span span, Ref x) {
    Emitter *emitter = nest->emitter;
    Ref start = get(emitter, x);
    Ref may_go_on = both(emitter, rows.is_full, at_most(emitter, start, span.start));
    Label top = new_label(emitter, "rows"), end = new_label(emitter, "after");
    jump(emitter, top, top);
    rows.first = get(emitter, rows.latest);
    put(emitter, x, start);
    emit_regions(nest, &rows, entries, x);
    Ref next = add(emitter, rows.first, whole64(emitter, emitter->layout->group.rows));
    Ref limit = choose(emitter, may_go_on, rows.full_end, whole64(emitter, 0));
    jump_if(emitter, at_most(emitter, limit, next), end, RARELY);
    jump_if(emitter, compare(emitter, LLVMIntSLT, get(emitter, x), span.end), end, RARELY);
    put(emitter, rows.latest, next);
    jump(emitter, top, end);
}

static void emit_span(Nest *nest, const RowGroup *rows, Span span) {
    Emitter *emitter = nest->emitter;
    Entries entries = nest->vectors.start ? entries_of(nest, rows, span) : (Entries){0};
    Ref x = new_slot(emitter, emitter->i64);
    Loop vectors = begin_loop(emitter, round_down_to_vector(emitter, span.start), span.end);
    put(emitter, x, vectors.value);
    if (entries.interior) {
        Ref at_end = either(emitter, is_at(emitter, vectors.value, entries.head),
                            is_at(emitter, vectors.value, entries.tail));
        Ref at_interior = is_at(emitter, vectors.value, get(emitter, entries.interior));
        Branch reached = begin_if(emitter, either(emitter, at_end, at_interior), USUALLY);
        if (rows->full_end)
            emit_like_rows(nest, *rows, &entries, span, x);
        else
            emit_regions(nest, rows, &entries, x);
        jump_if(emitter, at_most(emitter, span.end, get(emitter, x)), vectors.end, USUALLY);
        end_if(emitter, &reached);
    }
    vectors.value = get(emitter, x);
    Ref width = whole64(emitter, (int64_t)emitter->layout->general_across * emitter->lanes);
    if (entries.interior && emitter->layout->general_across > 1) { /* it stops at the interior */
        Ref ahead = subtract(emitter, get(emitter, entries.interior), vectors.value);
        width = choose(emitter, at_most(emitter, ahead, whole64(emitter, 0)), width,
                       lesser(emitter, ahead, width));
        span.end = lesser(emitter, span.end, add(emitter, vectors.value, width));
    }
    emit_general(nest, rows, vectors.value, span);
    end_loop(emitter, &vectors, width);
}

static Span whole_row(const Nest *nest) {
    return (Span){whole64(nest->emitter, 0),
                  whole64(nest->emitter, nest->general.kernel->domain[nest->last]->constant.whole)};
}

static void emit_whole_rows(Nest *nest, Version *version, Ref first, int count) {
    Emitter *emitter = nest->emitter;
    Span row = whole_row(nest);
    Ref mask = LLVMConstIntGetSExtValue(row.end) % emitter->lanes
                   ? lanes_in_span(emitter, round_down_to_vector(emitter, row.end), row)
                   : NULL;
    emit_group(nest, version, (VectorGroup){count, emitter->layout->group.across}, first, row.start,
               mask);
    collectors_end_block(emitter);
}

static void emit_rows(Nest *nest, const RowGroup *rows) {
    Emitter *emitter = nest->emitter;
    Span span = nest->box[nest->last];
    if (!collectors_need_blocks(emitter)) {
        emit_span(nest, rows, span);
        return;
    }
    Loop blocks = begin_loop(emitter, span.start, span.end);
    Ref last = either(emitter, blocks.value, whole64(emitter, SUM_BLOCK - 1));
    span = (Span){blocks.value, lesser(emitter, span.end, add(emitter, last, whole64(emitter, 1)))};
    emit_span(nest, rows, span);
    collectors_end_block(emitter);
    end_loop(emitter, &blocks, subtract(emitter, span.end, span.start));
}

/* ---- Across the rows ---- */

/* With one comparison. A span that ends before it starts holds nothing. */
static Ref is_within(Emitter *emitter, Ref index, Span span) {
    return compare(emitter, LLVMIntULT, subtract(emitter, index, span.start),
                   greater(emitter, subtract(emitter, span.end, span.start), whole64(emitter, 0)));
}

/* `valid` has the rows that are inside, and `full` those at which a whole group of them starts. */
static void emit_short_rows(Nest *nest, Span valid, Span full) {
    Emitter *emitter = nest->emitter;
    const Layout *layout = emitter->layout;
    Span box = nest->box[nest->last - 1];
    Ref one = whole64(emitter, 1);
    Loop loop = begin_loop(emitter, box.start, box.end);
    Branch whole = begin_if(emitter, is_within(emitter, loop.value, full), USUALLY), single;
    Loop groups = begin_hot_loop(emitter, loop.value, full.end);
    emit_whole_rows(nest, &nest->interior, groups.value, layout->group.rows);
    end_loop(emitter, &groups, whole64(emitter, layout->group.rows));
    put(emitter, loop.slot, get(emitter, groups.slot));
    jump(emitter, loop.top, NULL);
    end_if(emitter, &whole);
    if (layout->has_single) {
        single = begin_if(
            emitter, nest->has_any_row ? nest->has_any_row : is_within(emitter, loop.value, valid),
            USUALLY);
        emit_whole_rows(nest, single_version(nest), loop.value, 1);
        begin_else(emitter, &single);
    }
    emit_rows(nest, &(RowGroup){loop.value, one, .is_full = LLVMConstNull(emitter->i1)});
    if (layout->has_single)
        end_if(emitter, &single);
    end_loop(emitter, &loop, one);
}

static void emit_axis(Nest *nest, int axis, Ref is_inside) {
    Emitter *emitter = nest->emitter;
    Ref zero = whole64(emitter, 0), one = whole64(emitter, 1);
    if (nest->last == 0) {
        emit_rows(nest, &(RowGroup){zero, one, .is_inside = is_inside, .is_full = is_inside});
        return;
    }
    int together = emitter->layout->group.rows;
    Span box = nest->box[axis], valid = nest->interior.kernel ? nest->valid[axis] : box;
    valid.end = choose(emitter, is_inside, lesser(emitter, valid.end, box.end), valid.start);
    Span full = {valid.start, add(emitter, valid.end, whole64(emitter, 1 - together))};
    if (axis == nest->last - 1 && emitter->layout->has_whole_rows) {
        emit_short_rows(nest, valid, full);
        return;
    }
    Loop loop = begin_loop(emitter, box.start, box.end);
    RowGroup rows = {loop.value, one, .is_inside = is_within(emitter, loop.value, valid)};
    emitter->cell[axis] = loop.value;
    if (axis < nest->last - 1) {
        emit_axis(nest, axis + 1, rows.is_inside);
    } else {
        rows.is_full = together > 1 ? is_within(emitter, loop.value, full) : rows.is_inside;
        rows.count =
            together > 1 ? choose(emitter, rows.is_full, whole64(emitter, together), one) : one;
        bool may_follow = !collectors_need_blocks(emitter) && !emitter->layout->estimated_share;
        rows.full_end = may_follow ? full.end : NULL;
        rows.latest = loop.slot;
        emit_rows(nest, &rows);
        loop.value = get(emitter, loop.slot);
    }
    end_loop(emitter, &loop, rows.count);
}

/* ---- Before the loops ---- */

static void place_if_local(Node *node, void *context) {
    Emitter *emitter = context;
    if (node->op == OP_LOCAL && !emitter->storage[node->array->id].origin)
        place_local(emitter, node->array);
}

static void set_up(Emitter *emitter, Version *version, const Lanes *lanes) {
    const Function *kernel = lanes->kernel;
    *version = (Version){lanes, kernel, NEW_ARRAY(emitter->arena, Pack, kernel->node_count),
                         NEW_ARRAY(emitter->arena, Open, kernel->node_count),
                         .columns = NEW_ARRAY(emitter->arena, Columns, kernel->node_count)};
    if (emitter->layout->lane_bytes == 2)
        version->halves = find_halves(emitter->arena, lanes);
    use_group(emitter, version, (VectorGroup){1, 1}, NULL);
    emit_block(emitter, &kernel->setup);
    block_visit(&kernel->body, place_if_local, emitter);
}

static void set_up_version(Emitter *emitter, Version *version, const Lanes *lanes) {
    set_up(emitter, version, lanes);
    version->neighbours = find_neighbours(
        emitter->arena, lanes, emitter->target->vector_bytes == CACHE_LINE ? emitter->lanes : 0);
}

/* Of the version that was last set up. */
static Span valid_span(const Emitter *emitter, int axis) {
    const Function *kernel = emitter->version->kernel;
    return (Span){part_of(emitter, kernel->valid_low[axis], 0),
                  part_of(emitter, kernel->valid_high[axis], 0)};
}

/* Returns the part of each row in which the version is valid. */
static Span set_up_region(Nest *nest, Version *version, const Lanes *lanes) {
    Emitter *emitter = nest->emitter;
    set_up_version(emitter, version, lanes);
    for (int axis = 0; axis < nest->last; axis++) {
        Span own = valid_span(emitter, axis), *all = &nest->valid[axis];
        *all = all->start ? (Span){greater(emitter, all->start, own.start),
                                   lesser(emitter, all->end, own.end)}
                          : own;
    }
    return valid_span(emitter, nest->last);
}

static void set_up_any_row(Nest *nest) {
    Emitter *emitter = nest->emitter;
    set_up_version(emitter, &nest->any_row, &emitter->layout->any_row);
    Span row = emitter->layout->has_whole_rows ? whole_row(nest) : nest->vectors;
    nest->has_any_row = both(emitter, contains(emitter, nest->box[nest->last], row),
                             contains(emitter, valid_span(emitter, nest->last), row));
    for (int axis = 0; axis < nest->last; axis++)
        nest->has_any_row = both(emitter, nest->has_any_row,
                                 contains(emitter, valid_span(emitter, axis), nest->box[axis]));
}

/* The head and the tail run where the interior cannot. */
static void set_up_row_ends(Nest *nest) {
    Emitter *emitter = nest->emitter;
    const Layout *layout = emitter->layout;
    Span box = nest->box[nest->last], rest = box;
    if (layout->head.kernel) {
        Span first = {whole64(emitter, 0), whole64(emitter, emitter->lanes)};
        Span valid = set_up_region(nest, &nest->head, &layout->head);
        nest->has_head = both(
            emitter, both(emitter, contains(emitter, valid, first), contains(emitter, box, first)),
            compare(emitter, LLVMIntSLT, first.start, nest->valid[nest->last].start));
        rest.start = choose(emitter, nest->has_head, first.end, box.start);
    }
    nest->tail_start = round_down_to_vector(emitter, add(emitter, box.end, whole64(emitter, -1)));
    Span last = {nest->tail_start, box.end},
         valid = set_up_region(nest, &nest->tail, &layout->tail);
    nest->has_tail =
        both(emitter, both(emitter, contains(emitter, valid, last), contains(emitter, rest, last)),
             compare(emitter, LLVMIntSLT, nest->vectors.end, box.end));
}

void emit_loop_nest(Emitter *emitter) {
    const Layout *layout = emitter->layout;
    Nest nest = {emitter, .last = layout->general.kernel->rank - 1};
    for (int axis = 0; axis <= nest.last; axis++) {
        size_t at = sizeof(int64_t) * (size_t)axis;
        nest.box[axis] = (Span){
            load_field(emitter, emitter->i64, emitter->launch, offsetof(Launch, box.low) + at),
            load_field(emitter, emitter->i64, emitter->launch, offsetof(Launch, box.high) + at)};
    }
    set_up(emitter, &nest.general, &layout->general);
    if (layout->interior.kernel) {
        nest.valid[nest.last] = set_up_region(&nest, &nest.interior, &layout->interior);
        find_reciprocals(emitter);
    }
    if (layout->paired.kernel) {
        set_up_region(&nest, &nest.paired, &layout->paired);
        find_reciprocals(emitter);
    }
    nest.paired.is_paired = true;
    Span box = nest.box[nest.last], valid = nest.valid[nest.last];
    Ref is_inside = LLVMConstAllOnes(emitter->i1);
    if (layout->has_whole_rows)
        is_inside = both(emitter, contains(emitter, box, whole_row(&nest)),
                         contains(emitter, valid, whole_row(&nest)));
    else if (layout->interior.kernel)
        nest.vectors = interior_of(emitter, box, valid);
    if (layout->tail.kernel)
        set_up_row_ends(&nest);
    if (layout->any_row.kernel)
        set_up_any_row(&nest);
    collectors_begin_box(emitter);
    emit_axis(&nest, 0, is_inside);
    collectors_end_box(emitter);
}
