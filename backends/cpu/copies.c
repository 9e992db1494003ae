/* The steps that need no kernel: zeros, slices and scans. */
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/executor.h"
#include "backends/reference/scan.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "ir/evaluate.h"

static const double CYCLES_PER_BYTE = 0.05, CYCLES_PER_SUM = 2;
enum { LARGEST_PIECE = 16 << 20 }; /* elements between looks at the stop flag */

static void observe(const Task *task, Worker *worker, int64_t elements, double start) {
    const Executor *executor = worker->executor;
    if (executor->observer && task->step)
        executor->observer(executor->observer_context, worker->number, task->step, elements, start,
                           clock_seconds());
}

static double start_time(const Worker *worker) {
    return worker->executor->observer ? clock_seconds() : 0;
}

/* ---- Copies ---- */

/* The elements from the span's first that lie one pitch of its last axis apart. */
static int64_t run_length(const Span *span) {
    int64_t length = 1;
    for (int axis = span->rank - 1; axis > 0; axis--) {
        length *= span->window.extent[axis];
        if (span->window.pitch[axis - 1] != length * span->window.pitch[span->rank - 1])
            return length - span->first % length;
    }
    return INT64_MAX;
}

static int64_t stride_of(const Span *span, int size) {
    return span->rank ? span->window.pitch[span->rank - 1] : size;
}

static inline void copy_apart(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                              int64_t count, int size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

static void copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                     int64_t count, int size) {
    if (size == 4) /* a constant size is one instruction */
        copy_apart(to, to_stride, from, from_stride, count, 4);
    else if (size == 8)
        copy_apart(to, to_stride, from, from_stride, count, 8);
    else
        copy_apart(to, to_stride, from, from_stride, count, size);
}

/* Where a row's elements lie in different cache lines, those of the next rows lie beside them. So
 * this copies a matrix's whole rows several at a time, and leaves what is left of the spans. */
static void copy_in_blocks(Span *to, Span *from, int64_t *count, int size) {
    enum { SIDE = 16 };
    int64_t row = to->window.extent[1];
    if (to->rank != 2 || from->rank != 2 || from->window.extent[1] != row ||
        to->first != from->first)
        return;
    const int64_t *to_pitch = to->window.pitch, *from_pitch = from->window.pitch;
    bool goes_down = llabs(to_pitch[0]) < llabs(to_pitch[1]);
    for (; row && to->first % row == 0 && *count >= SIDE * row; *count -= SIDE * row) {
        char *address = window_at(&to->window, 2, to->first);
        const char *source = window_at(&from->window, 2, from->first);
        for (int64_t x = 0; x < row; x += goes_down ? 1 : SIDE)
            for (int64_t y = 0; y < (goes_down ? 1 : SIDE); y++)
                copy_run(address + y * to_pitch[0] + x * to_pitch[1], to_pitch[!goes_down],
                         source + y * from_pitch[0] + x * from_pitch[1], from_pitch[!goes_down],
                         goes_down ? SIDE : least(SIDE, row - x), size);
        to->first = from->first += SIDE * row;
    }
}

void copy_span(Span to, Span from, int64_t count, Type type) {
    int size = type_size(type);
    int64_t to_stride = stride_of(&to, size), from_stride = stride_of(&from, size);
    if (from.window.origin && llabs(to_stride) + llabs(from_stride) > CACHE_LINE)
        copy_in_blocks(&to, &from, &count, size);
    while (count > 0) {
        int64_t length = least(count, least(run_length(&to), run_length(&from)));
        char *address = window_at(&to.window, to.rank, to.first);
        const char *source = window_at(&from.window, from.rank, from.first);
        if (!from.window.origin)
            memset(address, 0, (size_t)(length * size));
        else if (to_stride == size && from_stride == size)
            memmove(address, source, (size_t)(length * size));
        else
            copy_run(address, to_stride, source, from_stride, length, size);
        to.first += length;
        from.first += length;
        count -= length;
    }
}

typedef struct Copy {
    Task task;
    Span to, from;
    int64_t count;
    Type type;
    int items;
} Copy;

/* Returns its elements. */
static int64_t copy_piece(Copy copy, int item) {
    int64_t row = copy.to.rank == 2 ? copy.to.window.extent[1] : 1;
    int64_t piece = ceiling_divide(copy.count, copy.items);
    piece =
        piece > 16 * row ? round_up(piece, row) : piece; /* so that copy_in_blocks() can start */
    int64_t first = piece * item, count = least(piece, copy.count - first);
    copy.to.first += first;
    copy.from.first += first;
    copy_span(copy.to, copy.from, count, copy.type);
    return most(count, 0);
}

static bool run_copy(const Task *task, int item, Worker *worker) {
    double start = start_time(worker);
    observe(task, worker, copy_piece(*(const Copy *)task, item), start);
    return true;
}

static int shares_for_copy(const Executor *executor, int64_t count, Type type) {
    return (int)least(
        count, shares_for(executor, CYCLES_PER_BYTE * (double)count * type_size(type), count));
}

void schedule_copy(Executor *executor, const Step *step, Span to, Span from, int64_t count,
                   Type type) {
    if (count == 0)
        return;
    int shares = shares_for_copy(executor, count, type);
    Copy *copy = NEW(&executor->arena, Copy);
    *copy = (Copy){{run_copy, .step = step},
                   to,
                   from,
                   count,
                   type,
                   shares * (int)ceiling_divide(count / shares, LARGEST_PIECE)};
    add_task(executor, &copy->task, (Pass){copy->items, .shares = shares}, 0);
}

static void copy_share(void *copy, int pass, int item, int worker) {
    (void)pass, (void)worker;
    copy_piece(*(const Copy *)copy, item);
}

void copy_now(Executor *executor, Span to, Span from, int64_t count, Type type) {
    int shares = shares_for_copy(executor, count, type);
    StopFlag never = 0;
    if (shares < 2 || !team_run(executor->team, &(Pass){shares, .shares = shares}, 1, copy_share,
                                &(Copy){.to = to, from, count, type, shares}, &never))
        copy_span(to, from, count, type);
}

Span whole_of(const Value *value) {
    return (Span){window_of(value), value->rank, 0};
}

void place_copy(Executor *executor, const Step *step, Value *output, const Value *input) {
    place_value(executor, output);
    schedule_copy(executor, step, whole_of(output), input ? whole_of(input) : (Span){0},
                  value_elements(output), output->type);
}

void start_as_copy(Executor *executor, const Step *step, int index, int slot, int input_slot) {
    Value *input = step->values[input_slot], *output = step->values[slot];
    if (input_to_take(executor, step, index, slot) == input_slot &&
        ((Placed *)input->storage)->buffer) {
        take_over(executor, output, input);
        return;
    }
    place_copy(executor, step, output, input);
}

/* ---- Scans ---- */

/* Rows are cut into pieces of whole blocks. If there are several, a first pass totals each block.
 */
typedef struct Scan {
    Task task;
    Span to, from;
    Type type;
    int64_t rows, length, blocks; /* blocks in a row */
    int pieces, items;            /* pieces in a row */
    Scalar *totals;
    atomic_bool *overflows;
} Scan;

static void scan_piece(const Scan *scan, int64_t row, int piece, bool only_totals) {
    int64_t first = scan->blocks * piece / scan->pieces,
            end = scan->blocks * (piece + 1) / scan->pieces;
    const char *from = window_at(&scan->from.window, scan->from.rank, row * scan->length);
    int64_t size = type_size(scan->type), at = first * SCAN_BLOCK;
    Scalar *totals = scan->totals ? scan->totals + row * scan->blocks : NULL, carry = {0};
    for (int64_t block = first; totals && only_totals && block < end; block++)
        totals[block] = scan_block_total(scan->type, from + block * SCAN_BLOCK * size,
                                         least(SCAN_BLOCK, scan->length - block * SCAN_BLOCK));
    if (only_totals)
        return;
    for (int64_t block = 0; totals && block < first; block++)
        carry = scan_carry(scan->type, carry, totals[block]);
    if (!scan_row(scan->type, from + at * size,
                  window_at(&scan->to.window, scan->to.rank, row * scan->length + at),
                  least(end * SCAN_BLOCK, scan->length) - at, carry))
        atomic_store_explicit(scan->overflows, true, memory_order_relaxed);
}

static bool scan_item(const Task *task, int item, Worker *worker, bool only_totals) {
    const Scan *scan = (const Scan *)task;
    double start = start_time(worker);
    int64_t units = scan->rows * scan->pieces, first = units * item / scan->items,
            end = units * (item + 1) / scan->items;
    for (int64_t unit = first; unit < end; unit++)
        scan_piece(scan, unit / scan->pieces, (int)(unit % scan->pieces), only_totals);
    observe(task, worker, only_totals ? 0 : (end - first) * scan->length / scan->pieces, start);
    return true;
}

static bool run_totals(const Task *task, int item, Worker *worker) {
    return scan_item(task, item, worker, true);
}

static bool run_scan(const Task *task, int item, Worker *worker) {
    return scan_item(task, item, worker, false);
}

static void schedule_scan(Executor *executor, const Step *step) {
    const Value *input = step->values[0];
    int64_t elements = value_elements(input), length = input->extent[input->rank - 1];
    if (elements == 0)
        return;
    int shares = shares_for(executor, CYCLES_PER_SUM * (double)elements, elements);
    Scan scan = {{run_totals, .step = step},
                 whole_of(step->values[1]),
                 whole_of(input),
                 input->type,
                 elements / length,
                 length,
                 .blocks = ceiling_divide(length, SCAN_BLOCK),
                 .overflows = NEW(&executor->arena, atomic_bool)};
    scan.pieces = (int)least(scan.blocks, ceiling_divide(shares, scan.rows));
    scan.items = (int)least(shares, scan.rows * scan.pieces);
    if (scan.pieces > 1) {
        scan.totals = NEW_ARRAY(&executor->arena, Scalar, scan.rows * scan.blocks);
        add_task(executor, arena_copy(&executor->arena, &scan, sizeof scan),
                 (Pass){scan.items, .shares = scan.items}, 0);
    }
    scan.task.run = run_scan;
    add_task(executor, arena_copy(&executor->arena, &scan, sizeof scan),
             (Pass){scan.items, .shares = scan.items}, 0);
    if (sum_is_checked(step->values[1]->type))
        flush_tasks(executor);
    if (*scan.overflows && !executor->backend.replaying) /* an earlier step may fail too */
        throw_fault(executor);
    if (*scan.overflows)
        throw_sum_overflow(executor->error, "scan", step->values[1]->type, step->place);
}

/* ---- Single elements ---- */

typedef struct Element {
    Task task;
    char *address;
} Element;

static bool run_element(const Task *task, int item, Worker *worker) {
    (void)item;
    const Step *step = task->step;
    char *address = ((const Element *)task)->address;
    if (step->kind == STEP_ELEMENT)
        step->values[1]->single = scalar_load(step->values[1]->type, address);
    else
        update_element(step, worker->executor->math, address);
    return true;
}

static void schedule_element(Executor *executor, const Step *step, const Value *array) {
    Window window = window_of(array);
    Element element = {{run_element, .step = step}, window_at(&window, array->rank, step->offset)};
    add_task(executor, arena_copy(&executor->arena, &element, sizeof element),
             (Pass){1, .shares = 1}, 0);
}

void schedule_built_in(Executor *executor, const Step *step, int index) {
    Value *output = step->values[step->count - 1];
    if (step->kind == STEP_SET_SLICE || step->kind == STEP_UPDATE)
        start_as_copy(executor, step, index, step->count - 1, 0);
    if (step->kind == STEP_ELEMENT || step->kind == STEP_UPDATE) {
        schedule_element(executor, step, step->kind == STEP_UPDATE ? output : step->values[0]);
        return;
    }
    if (step->kind == STEP_SET_SLICE) {
        Span slice = {window_of(output), output->rank, step->offset};
        schedule_copy(executor, step, slice, whole_of(step->values[1]),
                      value_elements(step->values[1]), output->type);
        return;
    }
    place_value(executor, output);
    Span from = step->kind == STEP_ZEROS
                    ? (Span){0}
                    : (Span){window_of(step->values[0]), step->values[0]->rank, step->offset};
    if (step->kind == STEP_SCAN)
        schedule_scan(executor, step);
    else if (!step->may_stay_unset)
        schedule_copy(executor, step, whole_of(output), from, value_elements(output), output->type);
}
