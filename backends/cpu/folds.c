/* The middle pass of a fold: for each line, the terms of a few rounds at a time, applied in order.
 */
#include <sched.h>
#include <string.h>

#include "backends/cpu/rewrites.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "ir/evaluate.h"

enum { CHUNK = 1024, CHUNK_BYTES = CHUNK * sizeof(Scalar) + CACHE_LINE, ITEMS_IN_SHARE = 4 };
static const double ROUND_CYCLES = 3, LINE_CYCLES = 300;

typedef struct FoldTask {
    Task task; /* whose step calls the terms kernel */
    const Rewrite *rewrite;
    const Binding *binding; /* of the kernel itself */
    const Code *code;
    Window *inputs;
    Window totals[MOST_FOLDS], trips[MOST_LEVELS];
    int64_t lines, extent;
    int items;
    int pieces; /* of each line. If there are several, each sums from zero and adds that in. */
    atomic_flag *is_adding;
} FoldTask;

/* One line, as one worker goes through it. All that it points to is in that worker's workspace. */
typedef struct Line {
    const FoldTask *task;
    Worker *worker;
    Scalar *scalars;
    Window *windows;
    char *chunks; /* one for each result of the terms kernel */
    char *bins;   /* for each fold, a cell's worth for each cell and one for nowhere */

    int64_t cell[MAX_RANK];
    Box rounds;
    int64_t done; /* of those, in order */
} Line;

/* ---- Applying terms ---- */

typedef struct Terms {
    const int32_t *targets;
    const char *first, *second;
    int64_t count;
} Terms;

static Scalar apply(const Fold *fold, Scalar total, const Terms *terms, int64_t round,
                    lk_math math) {
    Type type = fold->type;
    if (fold->op == OP_ADD && type == LK_F32)
        return scalar_f32(total.f32 + ((const float *)terms->first)[round]);
    if (fold->op == OP_ADD && type == LK_I32)
        return scalar_wrap(type, (uint64_t)(total.whole + ((const int32_t *)terms->first)[round]));
    Scalar term = scalar_load(type, terms->first + round * type_size(type));
    if (fold->op == OP_SET)
        return term;
    Scalar operands[3] = {fold->is_swapped ? term : total, fold->is_swapped ? total : term, total};
    if (fold->op == OP_FMA) {
        operands[0] = term;
        operands[1] = scalar_load(type, terms->second + round * type_size(type));
    }
    return op_evaluate(fold->op, type, type, operands, math);
}

#define DEFINE_ADD_ALL(name, Element)                                                              \
    static void name(void *restrict bins, const Terms *terms) {                                    \
        const int32_t *targets = terms->targets;                                                   \
        const Element *values = (const Element *)terms->first;                                     \
        int64_t count = terms->count;                                                              \
        _Pragma("GCC unroll 4") for (int64_t round = 0; round < count;                             \
                                     round++)((Element *)bins)[targets[round]] += values[round];   \
    }

DEFINE_ADD_ALL(add_words, uint32_t)
DEFINE_ADD_ALL(add_long_words, uint64_t)
DEFINE_ADD_ALL(add_floats, float)
DEFINE_ADD_ALL(add_doubles, double)

static void scatter_terms(const Fold *fold, char *bins, const Terms *terms, lk_math math) {
    static void (*const adders[TYPE_COUNT])(void *, const Terms *) = {[LK_F32] = add_floats,
                                                                      [LK_F64] = add_doubles,
                                                                      [LK_I32] = add_words,
                                                                      [LK_U32] = add_words,
                                                                      [LK_I64] = add_long_words};
    if (fold->op == OP_ADD && adders[fold->type]) {
        adders[fold->type](bins, terms);
        return;
    }
    for (int64_t round = 0; round < terms->count; round++) {
        char *bin = bins + (ptrdiff_t)terms->targets[round] * type_size(fold->type);
        scalar_store(fold->type, bin,
                     apply(fold, scalar_load(fold->type, bin), terms, round, math));
    }
}

/* ---- A line's cells ---- */

static char *element_of(Line *line, const Window *table, int64_t position) {
    const Rewrite *rewrite = line->task->rewrite;
    const Binding *binding = line->task->binding;
    line->cell[rewrite->axis] = position;
    for (int axis = binding->kernel->rank - 1; rewrite->other_axes && axis >= 0; axis--) {
        if (!is_line_axis(rewrite, axis))
            continue;
        line->cell[axis] = (uint32_t)position % (uint32_t)binding->domain.high[axis];
        position = (uint32_t)position / (uint32_t)binding->domain.high[axis];
    }
    return window_element(table, line->task->binding->kernel->rank, line->cell);
}

static int32_t *trips_of(Line *line, int64_t position) {
    return (int32_t *)element_of(line, &line->task->trips[0], position);
}

static Scalar total_of(Line *line, int fold, int64_t position) {
    return scalar_load(line->task->rewrite->folds[fold].type,
                       element_of(line, &line->task->totals[fold], position));
}

/* A round that is left out may have added a zero, which matters only to these values. The cell then
 * runs its loop as written. */
static void set_total(Line *line, int fold, int64_t position, Scalar total) {
    Type type = line->task->rewrite->folds[fold].type;
    scalar_store(type, element_of(line, &line->task->totals[fold], position), total);
    int64_t exponent = type == LK_F32 ? INT64_C(0xFF) << 23 : INT64_C(0x7FF) << 52;
    if (type_is_float(type) && total.whole && !(total.whole & exponent))
        *trips_of(line, position) = -1;
}

/* Readies the terms kernel for the cell with the most rounds, and returns its position. */
static int64_t enter_line(Line *line, int64_t number) {
    const FoldTask *task = line->task;
    const Function *kernel = task->binding->kernel;
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        int64_t extent = is_line_axis(task->rewrite, axis) ? 1 : task->binding->domain.high[axis];
        line->cell[axis] = number % extent;
        number /= extent;
    }
    int64_t longest = 0, rounds = 0;
    for (int64_t position = 0; position < task->extent; position++) {
        if (*trips_of(line, position) <= rounds)
            continue;
        rounds = *trips_of(line, longest = position);
        if (task->rewrite->kind == SCAN_PER_BIN)
            break;
    }
    Scalar *given = line->scalars + kernel->scalar_count;
    line->rounds = (Box){0};
    line->done = 0;
    for (int level = 0; level < task->rewrite->levels; level++)
        (given++)->whole = line->rounds.high[level] =
            rounds ? *(int32_t *)element_of(line, &task->trips[level], longest) : 0;
    for (int axis = 0; axis < kernel->rank; axis++)
        (given++)->whole = line->cell[axis];
    return longest;
}

/* ---- A line's rounds ---- */

/* The rounds that come next: a part of a row of the innermost loop, or some whole rows. */
static Box next_chunk(const Line *line) {
    const Box *rounds = &line->rounds;
    int last = line->task->rewrite->levels - 1;
    int64_t rest = line->done;
    Box chunk = {0};
    for (int level = last; level >= 0; level--) {
        int64_t trips = rounds->high[level] - rounds->low[level];
        chunk.low[level] = rounds->low[level] + rest % trips;
        chunk.high[level] = chunk.low[level] + 1;
        rest /= trips;
    }
    chunk.high[last] = least(round_down(chunk.low[last], CHUNK) + CHUNK, rounds->high[last]);
    if (last > 0 && rounds->high[last] < CHUNK)
        chunk.high[last - 1] =
            least(chunk.low[last - 1] + CHUNK / rounds->high[last], rounds->high[last - 1]);
    return chunk;
}

/* Works out the terms of the next rounds, for each fold. Returns false if one of them fails. */
static bool find_terms(Line *line, Terms *terms) {
    const FoldTask *task = line->task;
    const Rewrite *rewrite = task->rewrite;
    Launch launch = {next_chunk(line), line->scalars, line->windows,
                     .stop = line->worker->executor->stop,
                     .counts = counts_for(line->worker, task->task.step)};
    int64_t count = box_cells(&launch.box, rewrite->levels);
    char *chunk = line->chunks;
    FOR_EACH (port, rewrite->terms->results) {
        Window *window = &line->windows[port->array->slot];
        *window = window_dense(chunk, port->type, port->rank, line->rounds.high);
        window->end = window->begin + CHUNK_BYTES;
        window->origin -=
            (uintptr_t)window_element(window, port->rank, launch.box.low) - window->begin;
        chunk += CHUNK_BYTES;
    }
    chunk = line->chunks;
    for (int fold = 0; fold < rewrite->fold_count; fold++) {
        terms[fold] = (Terms){(const int32_t *)chunk, chunk + CHUNK_BYTES,
                              chunk + (ptrdiff_t)2 * CHUNK_BYTES, count};
        chunk += (ptrdiff_t)(1 + fold_term_count(&rewrite->folds[fold])) * CHUNK_BYTES;
    }
    line->done += count;
    return !atomic_load_explicit(launch.stop, memory_order_relaxed) &&
           code_run(task->code, &launch);
}

static bool has_rounds_left(const Line *line) {
    return line->done < box_cells(&line->rounds, line->task->rewrite->levels);
}

/* ---- A scan per bin ---- */

static char *bins_of(const Line *line, int fold) {
    return line->bins + fold * (line->task->extent + 1) * (int64_t)sizeof(Scalar);
}

static void store_bins(Line *line) {
    const FoldTask *task = line->task;
    while (task->pieces > 1 &&
           atomic_flag_test_and_set_explicit(task->is_adding, memory_order_acquire))
        sched_yield();
    for (int fold = 0; fold < task->rewrite->fold_count; fold++) {
        Type type = task->rewrite->folds[fold].type;
        for (int64_t bin = 0; bin < task->extent; bin++) {
            Scalar total = scalar_load(type, bins_of(line, fold) + bin * type_size(type));
            if (task->pieces > 1)
                total.whole =
                    (int64_t)((uint64_t)total.whole + (uint64_t)total_of(line, fold, bin).whole);
            set_total(line, fold, bin, total);
        }
    }
    if (task->pieces > 1)
        atomic_flag_clear_explicit(task->is_adding, memory_order_release);
}

static bool scatter_line(Line *line, int piece) {
    const FoldTask *task = line->task;
    const Rewrite *rewrite = task->rewrite;
    int64_t trips = line->rounds.high[0];
    line->rounds.low[0] = trips * piece / task->pieces;
    line->rounds.high[0] = trips * (piece + 1) / task->pieces;
    for (int fold = 0; fold < rewrite->fold_count; fold++) {
        Type type = rewrite->folds[fold].type;
        memset(bins_of(line, fold), 0, (size_t)((task->extent + 1) * type_size(type)));
        for (int64_t bin = 0; task->pieces == 1 && bin < task->extent; bin++)
            scalar_store(type, bins_of(line, fold) + bin * type_size(type),
                         total_of(line, fold, bin));
    }
    while (has_rounds_left(line)) {
        Terms terms[MOST_FOLDS];
        if (!find_terms(line, terms))
            return false;
        for (int fold = 0; fold < rewrite->fold_count; fold++)
            scatter_terms(&rewrite->folds[fold], bins_of(line, fold), &terms[fold],
                          rewrite->terms->math);
    }
    store_bins(line);
    return true;
}

/* ---- A prefix per cell ---- */

typedef struct Running {
    Scalar start[MOST_FOLDS], total[MOST_FOLDS];
    Terms terms[MOST_FOLDS];
    int64_t applied;
} Running;

static bool run_up_to(Line *line, Running *running, int64_t rounds) {
    const Rewrite *rewrite = line->task->rewrite;
    for (; running->applied < rounds; running->applied++) {
        if (running->applied == line->done && !find_terms(line, running->terms))
            return false;
        int64_t round = running->applied - (line->done - running->terms[0].count);
        for (int fold = 0; fold < rewrite->fold_count; fold++)
            if (running->terms[fold].targets[round] != line->task->extent)
                running->total[fold] = apply(&rewrite->folds[fold], running->total[fold],
                                             &running->terms[fold], round, rewrite->terms->math);
    }
    return true;
}

/* Takes the cells towards the one with the most rounds. One that the running totals have passed, or
 * that starts from other values, is left to its own loop. */
static bool share_totals(Line *line, int64_t longest) {
    const FoldTask *task = line->task;
    int folds = task->rewrite->fold_count;
    Running running = {0};
    for (int fold = 0; fold < folds; fold++)
        running.start[fold] = running.total[fold] = total_of(line, fold, longest);
    int64_t first = 0;
    while (first < longest && *trips_of(line, first) <= 0)
        first++;
    int64_t inner = box_cells(&line->rounds, task->rewrite->levels) / most(line->rounds.high[0], 1);
    for (int64_t i = 0; i < task->extent; i++) {
        int64_t position = first == longest ? task->extent - 1 - i : i;
        int64_t rounds = *trips_of(line, position) * inner;
        for (int fold = 0; rounds == 0 && fold < folds; fold++)
            set_total(line, fold, position, total_of(line, fold, position));
        if (rounds <= 0)
            continue;
        bool shares = rounds >= running.applied;
        for (int fold = 0; fold < folds; fold++)
            shares &= total_of(line, fold, position).whole == running.start[fold].whole;
        if (shares && !run_up_to(line, &running, rounds))
            return false;
        for (int fold = 0; shares && fold < folds; fold++)
            set_total(line, fold, position, running.total[fold]);
        if (!shares)
            *trips_of(line, position) = -1;
    }
    return true;
}

/* ---- The pass ---- */

/* Lays out a line's room from `workspace`, and returns its bytes. */
static int64_t lay_out(const FoldTask *task, uintptr_t workspace, Line *line) {
    const Function *terms = task->rewrite->terms;
    int64_t chunks = (int64_t)terms->results.count * CHUNK_BYTES;
    int64_t windows = chunks + terms->slot_count * (int64_t)sizeof(Window);
    int64_t scalars = windows + terms->scalar_count * (int64_t)sizeof(Scalar);
    *line =
        (Line){task, .chunks = (char *)workspace, .windows = (Window *)(workspace + chunks),
               .scalars = (Scalar *)(workspace + windows), .bins = (char *)(workspace + scalars)};
    int64_t bins = task->rewrite->kind == SCAN_PER_BIN ? task->extent + 1 : 0;
    return scalars + bins * task->rewrite->fold_count * (int64_t)sizeof(Scalar);
}

static bool run_item(const Task *base, int item, Worker *worker) {
    const FoldTask *task = (const FoldTask *)base;
    const Function *kernel = task->binding->kernel;
    const Executor *executor = worker->executor;
    double start = executor->observer ? clock_seconds() : 0;
    Line line;
    lay_out(task, (uintptr_t)worker->workspace, &line);
    line.worker = worker;
    memcpy(line.windows, task->inputs, sizeof(Window) * (size_t)kernel->input_count);
    memcpy(line.scalars, task->binding->scalars, sizeof(Scalar) * (size_t)kernel->scalar_count);

    int64_t units = task->lines * task->pieces, share = ceiling_divide(units, task->items);
    bool succeeded = true;
    for (int64_t unit = item * share; succeeded && unit < least((item + 1) * share, units);
         unit++) {
        int64_t longest = enter_line(&line, unit / task->pieces);
        if (task->rewrite->kind == SCAN_PER_BIN)
            succeeded = scatter_line(&line, (int)(unit % task->pieces));
        else
            succeeded = share_totals(&line, longest);
    }
    if (executor->observer)
        executor->observer(executor->observer_context, worker->number, base->step, 0, start,
                           clock_seconds());
    return succeeded;
}

static bool only_sums_integers(const Rewrite *rewrite) {
    bool sums = rewrite->kind == SCAN_PER_BIN;
    for (const Fold *fold = rewrite->folds; fold < rewrite->folds + rewrite->fold_count; fold++)
        sums &= fold_commutes(fold) && (fold->op == OP_ADD || fold->op == OP_SUB);
    return sums;
}

void schedule_folds(Executor *executor, const Step *step, Value *const *tables, int64_t rounds) {
    Arena *arena = &executor->arena;
    const Binding *binding = step->binding;
    const Rewrite *rewrite = binding->kernel->rewrite;
    Binding *terms = NEW(arena, Binding);
    terms->kernel = rewrite->terms;
    Step *call = NEW(arena, Step);
    *call = (Step){STEP_KERNEL, step->place, terms, .source = step->source};

    FoldTask *task = NEW(arena, FoldTask);
    *task = (FoldTask){{run_item, .step = call},
                       rewrite,
                       binding,
                       code_for(executor, rewrite->terms),
                       NEW_ARRAY(arena, Window, step->input_count),
                       .extent = rewrite_line(rewrite, &binding->domain),
                       .is_adding = NEW(arena, atomic_flag)};
    task->lines = binding->cells / task->extent;
    for (int slot = 0; slot < step->input_count; slot++)
        task->inputs[slot] = window_of(step->values[slot]);
    for (int fold = 0; fold < rewrite->fold_count; fold++)
        task->totals[fold] = window_of(tables[fold]);
    for (int level = 0; level < rewrite->levels; level++)
        task->trips[level] = window_of(tables[rewrite->fold_count + level]);

    int shares =
        shares_for(executor, (double)task->lines * (LINE_CYCLES + ROUND_CYCLES * (double)rounds),
                   task->lines * rounds);
    /* A piece must repay clearing its bins and adding them in. */
    int64_t most_pieces = executor->options.grain ? rounds : rounds / (16 * task->extent);
    task->pieces = only_sums_integers(rewrite)
                       ? (int)clamped(most_pieces, 1, ceiling_divide(shares, task->lines))
                       : 1;
    task->items = (int)least(task->lines * task->pieces, (int64_t)shares * ITEMS_IN_SHARE);
    add_task(executor, &task->task, (Pass){task->items, .shares = (int)least(shares, task->items)},
             lay_out(task, 0, &(Line){0}));
}
