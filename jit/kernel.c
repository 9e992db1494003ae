/* A kernel's one function: the loops over a box, which send each vector to the right version.
 *
 * Vectors start at multiples of the lane count, whatever the box, so that aligned arrays get
 * aligned stores. In each row, those that lie wholly in the box and in the interior run in groups,
 * with no masks. The rest, before and after them, run one by one through the general version. */
#include <string.h>

#include "jit/emitter.h"
#include "jit/routines.h"

typedef struct Sweep {
    Emitter *emitter;
    Version general, interior, side;
    int rank;
    Ref low[MAX_RANK], high[MAX_RANK];             /* the box */
    Ref valid_low[MAX_RANK], valid_high[MAX_RANK]; /* the interior */
} Sweep;

/* The rows that are swept together, and the part of them that is being. */
typedef struct Rows {
    Ref first, count;
    Ref is_inside, is_group;
    Ref start, end;
} Rows;

static void use_group(Emitter *emitter, Version *version, VectorGroup group, Ref mask) {
    emitter->version = version;
    emitter->group = group;
    emitter->parts = group.rows * group.across;
    emitter->is_interior = emitter->is_full = !mask;
    FOR_EACH_PART (part, emitter) {
        emitter->mask.part[part] = new_slot(emitter, emitter->mask_type);
        put(emitter, emitter->mask.part[part], mask ? mask : LLVMConstAllOnes(emitter->mask_type));
    }
}

static void emit_group(Sweep *sweep, Version *version, VectorGroup group, Ref row, Ref x,
                       Ref mask) {
    Emitter *emitter = sweep->emitter;
    if (sweep->rank > 1)
        emitter->cell[sweep->rank - 2] = row;
    emitter->cell[sweep->rank - 1] = x;
    use_group(emitter, version, group, mask);
    collectors_begin_group(emitter);
    emit_block(emitter, &emitter->version->kernel->body);
    collectors_end_group(emitter);
}

static Ref round_down_to_vector(Emitter *emitter, Ref x) {
    return both(emitter, x, whole64(emitter, -emitter->lanes));
}

static Loop begin_each_row(Emitter *emitter, const Rows *rows) {
    return begin_loop(emitter, rows->first, add(emitter, rows->first, rows->count));
}

/* Runs the interior from `x` up to `end` as far as it can, and returns how far that was. */
static Ref sweep_interior(Sweep *sweep, const Rows *rows, Ref x, Ref end) {
    Emitter *emitter = sweep->emitter;
    VectorGroup group = emitter->layout->group;
    int width = group.across * emitter->lanes;
    Loop groups = begin_hot_loop(
        emitter, x,
        choose(emitter, rows->is_group, add(emitter, end, whole64(emitter, 1 - width)), x));
    emit_group(sweep, &sweep->interior, group, rows->first, groups.value, NULL);
    emit_prefetches(emitter);
    end_loop(emitter, &groups, whole64(emitter, width));
    x = get(emitter, groups.slot);
    if (!emitter->layout->has_single)
        return x;

    Branch left_over = begin_if(emitter, compare(emitter, LLVMIntSLT, x, end), RARELY);
    Loop row = begin_each_row(emitter, rows);
    Loop singles = begin_loop(emitter, x, end);
    emit_group(sweep, &sweep->interior, (VectorGroup){1, 1}, row.value, singles.value, NULL);
    end_loop(emitter, &singles, whole64(emitter, emitter->lanes));
    end_loop(emitter, &row, whole64(emitter, 1));
    end_if(emitter, &left_over);
    return end;
}

static void sweep_masked(Sweep *sweep, Version *version, int together, const Rows *rows, Ref x,
                         Ref mask) {
    Emitter *emitter = sweep->emitter;
    bool is_once = version == &sweep->side && together == emitter->layout->group.rows;
    Loop row = is_once ? (Loop){.value = rows->first} : begin_each_row(emitter, rows);
    emit_group(sweep, version, (VectorGroup){together, 1}, row.value, x, mask);
    if (!is_once)
        end_loop(emitter, &row, whole64(emitter, together));
}

/* One vector in each of the rows, not wholly in the box or in the interior. */
static void sweep_edge(Sweep *sweep, const Rows *rows, Ref x) {
    Emitter *emitter = sweep->emitter;
    Ref mask = lanes_within(
        emitter,
        LLVMBuildTrunc(emitter->builder, subtract(emitter, x, rows->start), emitter->i32, ""),
        LLVMBuildTrunc(emitter->builder, subtract(emitter, rows->end, rows->start), emitter->i32,
                       ""));
    Branch branch = {0};
    if (sweep->side.kernel) {
        branch = begin_if(emitter, both(emitter, rows->is_inside, rows->is_group), USUALLY);
        sweep_masked(sweep, &sweep->side, emitter->layout->side_rows, rows, x, mask);
        begin_else(emitter, &branch);
    }
    sweep_masked(sweep, &sweep->general, 1, rows, x, mask);
    if (sweep->side.kernel)
        end_if(emitter, &branch);
}

static void sweep_span(Sweep *sweep, const Rows *rows) {
    Emitter *emitter = sweep->emitter;
    int last = sweep->rank - 1;
    Ref first = NULL, end = NULL, x = new_slot(emitter, emitter->i64);
    if (sweep->interior.kernel) {
        first = round_down_to_vector(
            emitter, add(emitter, greater(emitter, rows->start, sweep->valid_low[last]),
                         whole64(emitter, emitter->lanes - 1)));
        end = round_down_to_vector(emitter, lesser(emitter, rows->end, sweep->valid_high[last]));
        first = choose(emitter,
                       both(emitter, rows->is_inside, compare(emitter, LLVMIntSLT, first, end)),
                       first, whole64(emitter, -1));
    }
    Loop vectors = begin_loop(emitter, round_down_to_vector(emitter, rows->start), rows->end);
    put(emitter, x, vectors.value);
    if (first) {
        Branch reached =
            begin_if(emitter, compare(emitter, LLVMIntEQ, vectors.value, first), EITHER_WAY);
        put(emitter, x, sweep_interior(sweep, rows, first, end));
        jump_if(emitter, compare(emitter, LLVMIntSGE, get(emitter, x), rows->end), vectors.end,
                EITHER_WAY);
        end_if(emitter, &reached);
    }
    vectors.value = get(emitter, x);
    sweep_edge(sweep, rows, vectors.value);
    end_loop(emitter, &vectors, whole64(emitter, emitter->lanes));
}

static void sweep_rows(Sweep *sweep, Rows rows) {
    Emitter *emitter = sweep->emitter;
    rows.start = sweep->low[sweep->rank - 1];
    rows.end = sweep->high[sweep->rank - 1];
    if (!collectors_need_blocks(emitter)) {
        sweep_span(sweep, &rows);
        return;
    }
    Loop blocks = begin_loop(emitter, rows.start, rows.end);
    rows.start = blocks.value;
    rows.end = lesser(emitter, rows.end,
                      add(emitter, either(emitter, blocks.value, whole64(emitter, SUM_BLOCK - 1)),
                          whole64(emitter, 1)));
    sweep_span(sweep, &rows);
    collectors_end_block(emitter);
    end_loop(emitter, &blocks, subtract(emitter, rows.end, rows.start));
}

static void sweep_axis(Sweep *sweep, int axis, Ref is_inside) {
    Emitter *emitter = sweep->emitter;
    Rows rows = {whole64(emitter, 0), whole64(emitter, 1), is_inside,
                 .is_group = LLVMConstAllOnes(emitter->i1)};
    if (sweep->rank == 1) {
        sweep_rows(sweep, rows);
        return;
    }
    Loop loop = begin_loop(emitter, sweep->low[axis], sweep->high[axis]);
    rows.first = emitter->cell[axis] = loop.value;
    if (sweep->interior.kernel)
        rows.is_inside =
            both(emitter, is_inside,
                 both(emitter, compare(emitter, LLVMIntSGE, loop.value, sweep->valid_low[axis]),
                      compare(emitter, LLVMIntSLT, loop.value, sweep->valid_high[axis])));
    if (axis == sweep->rank - 2 && emitter->layout->group.rows > 1) {
        Ref many = whole64(emitter, emitter->layout->group.rows);
        rows.is_group = both(emitter, rows.is_inside,
                             compare(emitter, LLVMIntSLE, add(emitter, loop.value, many),
                                     lesser(emitter, sweep->high[axis], sweep->valid_high[axis])));
        rows.count = choose(emitter, rows.is_group, many, rows.count);
    }
    if (axis < sweep->rank - 2)
        sweep_axis(sweep, axis + 1, rows.is_inside);
    else
        sweep_rows(sweep, rows);
    end_loop(emitter, &loop, rows.count);
}

/* ---- The function ---- */

static void set_attribute(Emitter *emitter, const char *name, const char *value) {
    LLVMAddAttributeAtIndex(emitter->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(emitter->context, name,
                                                      (unsigned)strlen(name), value,
                                                      (unsigned)strlen(value)));
}

static void begin_function(Emitter *emitter, const char *name) {
    LLVMContextRef context = emitter->context;
    emitter->i1 = LLVMInt1TypeInContext(context);
    emitter->i8 = LLVMInt8TypeInContext(context);
    emitter->i32 = LLVMInt32TypeInContext(context);
    emitter->i64 = LLVMInt64TypeInContext(context);
    emitter->pointer = LLVMPointerTypeInContext(context, 0);
    emitter->lanes = emitter->layout->lanes;
    unsigned mask_bits =
        emitter->target->has_mask_registers ? 1 : 8 * (unsigned)emitter->layout->lane_bytes;
    emitter->mask_type =
        LLVMVectorType(LLVMIntTypeInContext(context, mask_bits), (unsigned)emitter->lanes);

    emitter->function = LLVMAddFunction(
        emitter->module, name,
        LLVMFunctionType(emitter->i8, (LLVMTypeRef[]){emitter->pointer, emitter->pointer}, 2,
                         false));
    emitter->launch = LLVMGetParam(emitter->function, 0);
    emitter->routines = LLVMGetParam(emitter->function, 1);
    LLVMAddAttributeAtIndex(
        emitter->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(
            context, LLVMGetEnumAttributeKindForName("nounwind", strlen("nounwind")), 0));
    set_attribute(emitter, "prefer-vector-width", "512");
    set_attribute(emitter, "min-legal-vector-width", "512");

    Label entry = new_label(emitter, "entry"), setup = new_label(emitter, "setup");
    emitter->failed = new_label(emitter, "failed");
    LLVMPositionBuilderAtEnd(emitter->builder, emitter->failed);
    LLVMBuildRet(emitter->builder, LLVMConstNull(emitter->i8));
    LLVMPositionBuilderAtEnd(emitter->builder, entry);
    LLVMPositionBuilderBefore(emitter->prologue, LLVMBuildBr(emitter->builder, setup));
    LLVMPositionBuilderAtEnd(emitter->builder, setup);
}

static Ref load_flag(Emitter *emitter, size_t offset) {
    return compare(emitter, LLVMIntNE, load_field(emitter, emitter->i8, emitter->launch, offset),
                   LLVMConstNull(emitter->i8));
}

static void load_launch(Sweep *sweep) {
    Emitter *emitter = sweep->emitter;
    Ref launch = emitter->launch;
    emitter->stop = load_field(emitter, emitter->pointer, launch, offsetof(Launch, stop));
    emitter->workspace = load_field(emitter, emitter->pointer, launch, offsetof(Launch, workspace));
    emitter->streaming = load_flag(emitter, offsetof(Launch, streaming));
    emitter->prefetching = load_flag(emitter, offsetof(Launch, prefetching));
    emitter->hidden_zero =
        load_field(emitter, emitter->i64, emitter->routines, offsetof(Routines, zero));
    for (int axis = 0; axis < sweep->rank; axis++) {
        sweep->low[axis] = load_field(emitter, emitter->i64, launch,
                                      offsetof(Launch, box.low) + sizeof(int64_t) * (size_t)axis);
        sweep->high[axis] = load_field(emitter, emitter->i64, launch,
                                       offsetof(Launch, box.high) + sizeof(int64_t) * (size_t)axis);
    }
    load_windows(emitter);
}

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
    use_group(emitter, version, (VectorGroup){1, 1}, NULL);
    emit_block(emitter, &kernel->setup);
    block_visit(&kernel->body, place_if_local, emitter);
}

void emit_kernel(Emitter *emitter, const char *name) {
    const Layout *layout = emitter->layout;
    const Function *kernel = layout->general.kernel, *interior = layout->interior.kernel,
                   *side = layout->side.kernel;
    Sweep sweep = {emitter, .rank = kernel->rank};
    emitter->storage = NEW_ARRAY(emitter->arena, Storage, kernel->arrays.count);
    emitter->gatherers = NEW_ARRAY(emitter->arena, Gatherer, kernel->arrays.count);
    begin_function(emitter, name);
    load_launch(&sweep);
    set_up(emitter, &sweep.general, &layout->general);
    if (interior)
        set_up(emitter, &sweep.interior, &layout->interior);
    for (int axis = 0; interior && axis < kernel->rank; axis++) {
        sweep.valid_low[axis] = part_of(emitter, interior->valid_low[axis], 0);
        sweep.valid_high[axis] = part_of(emitter, interior->valid_high[axis], 0);
    }
    if (side)
        set_up(emitter, &sweep.side, &layout->side);
    for (int axis = 0; side && axis < kernel->rank - 1; axis++) {
        sweep.valid_low[axis] =
            greater(emitter, sweep.valid_low[axis], part_of(emitter, side->valid_low[axis], 0));
        sweep.valid_high[axis] =
            lesser(emitter, sweep.valid_high[axis], part_of(emitter, side->valid_high[axis], 0));
    }
    collectors_begin_box(emitter);
    sweep_axis(&sweep, 0, LLVMConstAllOnes(emitter->i1));
    collectors_end_box(emitter);
    LLVMBuildRet(emitter->builder, LLVMConstInt(emitter->i8, 1, false));
}
