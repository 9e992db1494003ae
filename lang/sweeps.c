/* Builds a sweep as an IR kernel whose cells are independent. Each loops over some of the source's
 * cells in order, and reads and sets them in place. A *round* is the number of one of those on its
 * axis, in the sweep's order. */
#include "lang/kernel.h"

/* A tile of a 2-D sweep. Its rows give a call enough work. Its width is such that a diagonal fills
 * some pairs of vectors, and more of them the longer the rows are. */
enum { TILE_ROWS = 8, NARROWEST_TILE = 16, USUAL_TILE_WIDTH = 80, DEEP_TILE_WIDTH = 4 };
enum { VECTOR = 16, WIDTH_UNIT = 4 };
enum { CHUNK_CELLS = 1 << 16 }; /* so that no call on a GPU runs long */

void begin_sweep(Sweep *sweep, Kernel *kernel) {
    sweep->kernel = kernel;
    kernel->checker.sweep = sweep;
    add_results(kernel, ARRAY_COLLECTOR);
    for (Output *output = kernel->outputs; output < kernel->outputs + kernel->per_cell; output++) {
        output->array->is_swept = true;
        output->array->is_covered = !output->start && !sweep->reads_start;
        if (output->named->name)
            declare_output(kernel, output);
    }
}

static Node *length_of(const Kernel *kernel, int axis) {
    return kernel->axes[axis].span.length;
}

static void set_round(Kernel *kernel, int axis, Node *round) {
    Builder *builder = &kernel->builder;
    if (kernel->axes[axis].direction < 0)
        round = build_binary(builder, OP_SUB,
                             build_with(builder, OP_SUB, length_of(kernel, axis), 1), round);
    place_axis(kernel, axis, round);
}

static Node *wide(Builder *builder, Node *value) {
    return build_cast(builder, LK_I64, value);
}

static Node *divide_up(Builder *builder, Node *count, Node *unit) {
    return build_with(builder, OP_ADD,
                      build_binary(builder, OP_DIV, build_with(builder, OP_SUB, count, 1), unit),
                      1);
}

/* ---- The loops in a cell ---- */

typedef struct Loops {
    Sweep *sweep;
    Node *open[MOST_AXES + 1];
    int count;
} Loops;

/* Returns its counter. */
static Node *open_loop(Loops *loops, int axis, Node *rounds) {
    Sweep *sweep = loops->sweep;
    Builder *builder = &sweep->kernel->builder;
    Node **counter = &loops->open[loops->count++];
    begin_loops(builder, &rounds, 1, counter);
    sweep->inner = sweep->kernel->axes[axis].direction ? axis : NO_AXIS;
    sweep->follows_on = build_with(builder, OP_NE, *counter, 0);
    return *counter;
}

static void open_whole_axis(Loops *loops, int axis) {
    Kernel *kernel = loops->sweep->kernel;
    set_round(kernel, axis, open_loop(loops, axis, length_of(kernel, axis)));
}

static void declare_last_values(Sweep *sweep) {
    Kernel *kernel = sweep->kernel;
    sweep->last_values = NEW_ARRAY(kernel->checker.module->scratch, Number, kernel->per_cell);
    for (int i = 0; i < kernel->per_cell; i++) {
        const Output *output = &kernel->outputs[i];
        if (output->rank == kernel->rank)
            sweep->last_values[i] =
                new_variables(&kernel->builder, output->name, output->type, (Number){0});
    }
}

static void close_loops(const Loops *loops) {
    Kernel *kernel = loops->sweep->kernel;
    check_cell(kernel);
    for (int i = 0; i < kernel->per_cell; i++)
        if (loops->sweep->last_values[i].real)
            set_number(&kernel->builder, loops->sweep->last_values[i],
                       kernel->checker.returned.items[i].number);
    end_loops(&kernel->builder, loops->open, loops->count);
}

/* ---- Lines and fronts ---- */

static bool counts_fronts(const Kernel *kernel, const Sweep *sweep, int axis) {
    return kernel->axes[axis].direction && axis < sweep->last_crossed;
}

static void open_lines(Loops *loops) {
    Kernel *kernel = loops->sweep->kernel;
    Builder *builder = &kernel->builder;
    Node *extents[MOST_AXES], *front = kernel->front;
    const char *names[MOST_AXES];
    int rank = 0;
    for (int axis = 0; axis < kernel->rank; axis++) {
        extents[rank] = length_of(kernel, axis);
        names[rank] = kernel->axes[axis].named->name->text;
        rank += !kernel->axes[axis].direction;
    }
    begin_body(kernel, extents, names, rank);
    declare_last_values(loops->sweep);
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        if (!kernel->axes[axis].direction) {
            place_axis(kernel, axis, build_index(builder, --rank));
        } else if (front && counts_fronts(kernel, loops->sweep, axis)) {
            set_round(kernel, axis, build_binary(builder, OP_MOD, front, length_of(kernel, axis)));
            front = build_binary(builder, OP_DIV, front, length_of(kernel, axis));
        }
    }
    for (int axis = 0; axis < kernel->rank; axis++)
        if (kernel->axes[axis].direction && !counts_fronts(kernel, loops->sweep, axis))
            open_whole_axis(loops, axis);
}

/* ---- Diagonals ----
 *
 * A cell is a block of rows. At each front it goes one tile further along the second axis. Each of
 * its rows lags behind the last by the skew, and each block lags a whole tile more. */

/* The nodes are i64. */
typedef struct Tiling {
    int rows;
    Node *width, *lag, *blocks;
    Node *length; /* a block's, with its rows' lags */
} Tiling;

static Node *round_up_to(Builder *builder, Node *count, int unit) {
    return build_with(builder, OP_AND, build_with(builder, OP_ADD, count, unit - 1), -unit);
}

static Node *choose_width(Builder *builder, Node *length, int lags) {
    Node *pairs = build_with(builder, OP_DIV, length, INT64_C(2) * VECTOR * USUAL_TILE_WIDTH);
    Node *lanes = build_with(builder, OP_MUL, build_with(builder, OP_MAX, pairs, 1), 2 * VECTOR);
    Node *lag = divide_up(builder, length, build_with(builder, OP_SUB, lanes, lags > 0));
    return build_with(builder, OP_MAX,
                      round_up_to(builder, build_with(builder, OP_SUB, lag, lags), WIDTH_UNIT),
                      NARROWEST_TILE);
}

static Tiling tiling_of(Kernel *kernel, const Sweep *sweep) {
    Builder *builder = &kernel->builder;
    Tiling tiling = {.rows = kernel->rank == 2 ? TILE_ROWS : 1};
    tiling.blocks = divide_up(builder, wide(builder, length_of(kernel, 0)),
                              build_number(builder, LK_I64, tiling.rows));
    tiling.length = build_with(builder, OP_ADD, wide(builder, length_of(kernel, 1)),
                               (int64_t)sweep->skew * (tiling.rows - 1));
    tiling.width = kernel->rank == 2
                       ? choose_width(builder, tiling.length, sweep->skew * tiling.rows)
                       : build_number(builder, LK_I64, DEEP_TILE_WIDTH);
    tiling.lag = build_with(builder, OP_ADD, tiling.width, (int64_t)sweep->skew * tiling.rows);
    return tiling;
}

/* The domain is whole vectors of blocks. Those past the diagonal's end have no cells. */
static void open_diagonals(Loops *loops) {
    Sweep *sweep = loops->sweep;
    Kernel *kernel = sweep->kernel;
    Builder *builder = &kernel->builder;
    Tiling tiling = tiling_of(kernel, sweep);
    Node *lag = tiling.lag;
    Node *lead = build_binary(builder, OP_MUL, wide(builder, kernel->front), tiling.width);
    Node *finished =
        build_with(builder, OP_ADD, build_binary(builder, OP_SUB, lead, tiling.length), 1);
    Node *first = build_with(builder, OP_MAX, divide_up(builder, finished, lag), 0);
    Node *end =
        build_binary(builder, OP_MIN, tiling.blocks,
                     divide_up(builder, build_binary(builder, OP_ADD, lead, tiling.width), lag));
    Node *count = build_with(builder, OP_MAX, build_binary(builder, OP_SUB, end, first), 0);
    count = build_cast(builder, LK_I32, round_up_to(builder, count, VECTOR));
    Node *start =
        build_cast(builder, LK_I32,
                   build_binary(builder, OP_SUB, lead, build_binary(builder, OP_MUL, first, lag)));
    begin_body(kernel, &count, (const char *[]){"block"}, 1);
    declare_last_values(sweep);

    Node *block = build_index(builder, 0);
    Node *row = open_loop(loops, 0, build_number(builder, LK_I32, tiling.rows));
    Node *rounds[2] = {build_binary(builder, OP_ADD, block, build_cast(builder, LK_I32, first))};
    rounds[0] =
        build_binary(builder, OP_ADD, build_with(builder, OP_MUL, rounds[0], tiling.rows), row);
    start = build_binary(builder, OP_SUB, start,
                         build_binary(builder, OP_MUL, block, build_cast(builder, LK_I32, lag)));
    start = build_binary(builder, OP_SUB, start, build_with(builder, OP_MUL, row, sweep->skew));
    rounds[1] = build_binary(builder, OP_ADD, start,
                             open_loop(loops, 1, build_cast(builder, LK_I32, tiling.width)));
    Node *is_cell = build_number(builder, LK_BOOL, true);
    for (int axis = 0; axis < 2; axis++) {
        is_cell =
            build_binary(builder, OP_AND, is_cell,
                         build_binary(builder, OP_LT, build_cast(builder, LK_U32, rounds[axis]),
                                      build_cast(builder, LK_U32, length_of(kernel, axis))));
        set_round(kernel, axis, rounds[axis]);
    }
    sweep->follows_on =
        build_binary(builder, OP_AND, sweep->follows_on, build_with(builder, OP_NE, rounds[1], 0));
    loops->open[loops->count++] = build_begin(builder, (Node){OP_IF, ARGUMENTS(is_cell)});
    for (int axis = 2; axis < kernel->rank; axis++)
        open_whole_axis(loops, axis);
}

/* ---- One cell for all ---- */

/* Of the first axis. */
static Node *chunk_length(Kernel *kernel) {
    Builder *builder = &kernel->builder;
    Node *rows = build_number(builder, LK_I32, CHUNK_CELLS);
    for (int axis = 1; axis < kernel->rank; axis++)
        rows = build_binary(builder, OP_DIV, rows, length_of(kernel, axis));
    return build_with(builder, OP_MAX, rows, 1);
}

static void open_serial(Loops *loops) {
    Kernel *kernel = loops->sweep->kernel;
    Builder *builder = &kernel->builder;
    begin_body(kernel, (Node *[]){build_number(builder, LK_I32, 1)}, (const char *[]){"chunk"}, 1);
    declare_last_values(loops->sweep);
    if (kernel->front) {
        Node *chunk = chunk_length(kernel),
             *first = build_binary(builder, OP_MUL, kernel->front, chunk);
        Node *rounds = build_binary(builder, OP_MIN, chunk,
                                    build_binary(builder, OP_SUB, length_of(kernel, 0), first));
        set_round(kernel, 0, build_binary(builder, OP_ADD, open_loop(loops, 0, rounds), first));
    }
    for (int axis = kernel->front != NULL; axis < kernel->rank; axis++)
        open_whole_axis(loops, axis);
}

/* ---- The whole ---- */

Node *count_fronts(Kernel *kernel, const Sweep *sweep) {
    Builder *builder = &kernel->builder;
    if (sweep->schedule == SCHEDULE_CHUNKS)
        return divide_up(builder, length_of(kernel, 0), chunk_length(kernel));
    if (sweep->schedule == SCHEDULE_DIAGONALS) {
        Tiling tiling = tiling_of(kernel, sweep);
        Node *last = build_binary(builder, OP_MUL, build_with(builder, OP_SUB, tiling.blocks, 1),
                                  tiling.lag);
        return build_cast(
            builder, LK_I32,
            divide_up(builder, build_binary(builder, OP_ADD, last, tiling.length), tiling.width));
    }
    Node *count = build_number(builder, LK_I32, 1);
    for (int axis = 0; axis < kernel->rank; axis++)
        if (counts_fronts(kernel, sweep, axis))
            count = build_binary(builder, OP_MUL, count, length_of(kernel, axis));
    return count;
}

Kernel *build_sweep(Module *module, Global *global, Sweep sweep) {
    Kernel *kernel = begin_kernel(module, global, has_fronts(&sweep) ? FOR_FRONTS : FOR_ONE_CALL);
    for (const Output *output = kernel->outputs + kernel->per_cell;
         output < kernel->outputs + kernel->count; output++)
        if (output->named->collect == COLLECT_LIST)
            FAIL(&kernel->checker, output->named->name->place,
                 "a sweep cannot emit to a list; return a flag for each cell, and list those in "
                 "another kernel");
    begin_sweep(&sweep, kernel);
    Loops loops = {.sweep = &sweep};
    if (sweep.schedule == SCHEDULE_DIAGONALS)
        open_diagonals(&loops);
    else
        (sweep.schedule <= SCHEDULE_FRONTS ? open_lines : open_serial)(&loops);
    close_loops(&loops);
    kernel->checker.sweep = NULL;
    return kernel;
}
