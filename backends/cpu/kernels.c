/* One kernel call as one pass over its whole domain, or over a rank's part of it. */
#include <math.h>

#include "backends/cpu/bands.h"
#include "backends/cpu/sharing.h"
#include "backends/cpu/spans.h"
#include "backends/cpu/streaming.h"
#include "backends/reference/reference.h"
#include "base/numbers.h"

/* Items of about this many cycles let workers even out their loads, and see the stop flag. */
static const double ITEM_CYCLES = 1 << 18;
static const double PIECE_CYCLES = 1 << 25;
enum { MOST_ITEMS_IN_SHARE = 1 << 12, MOST_COLLECTING_ITEMS = 8, FAULT_SEARCH_CELLS = 1 << 12 };
enum { GROWING_LIST_CELLS = 1 << 16 }; /* in a piece */

typedef struct KernelTask {
    Task task;
    const Code *code;
    Partition boxes;
    Sink *sinks;
    int owners;         /* see Sharing */
    const Spans *spans; /* likewise */
    Strips strips;      /* each box is an item for each of these */
    Bands bands;
    int first_item; /* of the wave under way */
    bool streams, prefetches, is_vast, grows_lists;
    Window windows[]; /* by slot */
} KernelTask;

static Launch launch_of(const KernelTask *task, const Worker *worker, Box box, Sink *sinks) {
    return (Launch){box,
                    task->task.step->binding->scalars,
                    (Window *)task->windows,
                    sinks,
                    worker->executor->stop,
                    worker->workspace,
                    task->streams,
                    task->prefetches ? UINT64_MAX : 0,
                    .counts = counts_for(worker, task->task.step)};
}

/* An item can be vast, as collecting ones are few. It then runs in pieces, in cell order and cut
 * only between a sum's blocks, with a look at the stop flag between them. */
static bool run_in_pieces(const KernelTask *task, Worker *worker, Launch *launch) {
    const Box box = launch->box;
    int rank = task->boxes.rank;
    int axis = 0;
    while (axis < rank - 1 && box.high[axis] - box.low[axis] == 1)
        axis++;
    int64_t unit = axis == rank - 1 ? SUM_BLOCK : axis == rank - 2 ? task->code->group_rows : 1;
    int64_t middle = (box.low[axis] + box.high[axis]) / 2, cut = round_down(middle, unit);
    if (cut <= box.low[axis])
        cut = axis < rank - 1 ? middle : cut + unit;
    int64_t cells = box_cells(&box, rank);
    if (cut >= box.high[axis] ||
        (cell_cycles(task->task.step, task->code) * (double)cells <= PIECE_CYCLES &&
         (!task->grows_lists || cells <= GROWING_LIST_CELLS)))
        /* A list that cannot grow is reported when it is joined. */
        return (task->grows_lists && !reserve_lists(task->task.step, launch->sinks, cells)) ||
               run_box(worker, task->task.step, task->code, launch);
    launch->box.high[axis] = cut;
    if (!run_in_pieces(task, worker, launch) || atomic_load(launch->stop))
        return false;
    launch->box = box;
    launch->box.low[axis] = cut;
    return run_in_pieces(task, worker, launch);
}

static bool run_launch(const KernelTask *task, Worker *worker, Launch launch) {
    return task->is_vast ? run_in_pieces(task, worker, &launch)
                         : run_box(worker, task->task.step, task->code, &launch);
}

typedef struct Item {
    const KernelTask *task;
    Worker *worker;
    Launch launch; /* that is being cut up, for a part */
} Item;

static bool run_in_part(void *context, const Box *cells, const int64_t *shift, bool are_counted) {
    const Item *item = context;
    const Step *step = item->task->task.step;
    const Part *part = step->part;
    Launch launch = item->launch;
    Window windows[step->count];
    Sink spare[step->count];
    ExactSum unused = {0};
    for (int slot = 0; slot < step->count; slot++) {
        windows[slot] = shifted_window(step, slot, launch.windows[slot], shift);
        spare[slot] = (Sink){step->binding->slots[slot].array, .exact = &unused};
    }
    launch.box = *cells;
    launch.windows = windows;
    launch.sinks = launch.sinks && !are_counted ? spare : launch.sinks;
    bool succeeded = run_launch(item->task, item->worker, launch);
    for (int slot = step->input_count; part->finish && slot < step->count; slot++)
        succeeded = succeeded && part->finish(part->context, slot, &windows[slot], cells, cells);
    return succeeded;
}

static bool run_cells(void *context, Launch launch) {
    Item *item = context;
    const Step *step = item->task->task.step;
    item->launch = launch;
    return step->part ? visit_part(step, &launch.box, run_in_part, item)
                      : run_launch(item->task, item->worker, launch);
}

static bool run_owned_cells(const KernelTask *task, Worker *worker, Launch launch) {
    launch.box.high[0] = 0;
    while (next_owned_box(task->spans, task->task.step, launch.sinks, &launch.box))
        if (!run_launch(task, worker, launch))
            return false;
    return true;
}

static bool run_bands(const KernelTask *task, Worker *worker, Launch launch) {
    const Box box = launch.box;
    for (launch.box = (Box){0}; next_piece(task->bands, &box, &launch.box);)
        if (!run_launch(task, worker, launch) || atomic_load(launch.stop))
            return false;
    return true;
}

static bool run_item(const Task *base, int item, Worker *worker) {
    const KernelTask *task = (const KernelTask *)base;
    const Step *step = base->step;
    item += task->first_item;
    Launch launch =
        launch_of(task, worker, strip_box(task->strips, &task->boxes, item / task->owners),
                  task->sinks ? &task->sinks[(ptrdiff_t)item * step->count] : NULL);
    if (launch.sinks)
        clear_bins(worker, step, launch.sinks);
    bool succeeded = step->binding->cells == 0 ||
                     (task->spans        ? run_owned_cells(task, worker, launch)
                      : task->bands.axis ? run_bands(task, worker, launch)
                                         : run_cells(&(Item){task, .worker = worker}, launch));
    if (succeeded && launch.sinks && has_lost_order(step, launch.sinks))
        succeeded = emit_cell_by_cell(step, launch, run_cells, &(Item){task, .worker = worker});
    if (task->streams)
        finish_streaming();
    return succeeded;
}

/* ---- Facts about kernels ---- */

bool has_block_sum(const Function *kernel) {
    bool found = false;
    FOR_EACH (port, kernel->results)
        found |= sums_in_blocks(port->array);
    return found;
}

/* ---- Scheduling ---- */

/* Loops that the data bounds are likely to go through an input, however few the cells are. */
static double likely_cycles(const Step *step, const Code *code) {
    double cycles = cell_cycles(step, code) * (double)step_cells(step);
    for (int slot = 0;
         step->binding->kernel->may_run_long && code->lanes == 1 && slot < step->input_count;
         slot++)
        cycles = fmax(cycles, (double)value_elements(step->values[slot]));
    return cycles;
}

static Partition choose_boxes(const Executor *executor, const Step *step, const Code *code,
                              int *shares) {
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    Box box = step_box(step);
    double cycles = likely_cycles(step, code);
    *shares = shares_for(executor, cycles, step_cells(step));
    if (*shares == 1 && cycles < ITEM_CYCLES &&
        binding->slots[step->count - 1].array->kind == ARRAY_OUTPUT)
        return (Partition){box, kernel->rank, .count = 1};

    bool scatters = kernel_scatters(kernel);
    int64_t in_share = (int64_t)fmin(cycles / *shares / ITEM_CYCLES, INT32_MAX);
    int64_t limit = scatters         ? (code->is_light ? 1 : MOST_COLLECTING_ITEMS)
                    : code->is_light ? most(4, in_share / 64)
                                     : (kernel->may_run_long ? 512 : 64);
    int items = *shares * (int)clamped(in_share, 1, least(limit, MOST_ITEMS_IN_SHARE));
    int64_t units[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        units[axis] = 1;
    units[kernel->rank - 1] = has_block_sum(kernel)     ? SUM_BLOCK
                              : executor->options.grain ? 1
                                                        : most(code->group_cells / code->group_rows,
                                                               code->is_light ? 64 : 1);
    if (!has_block_sum(kernel) && step_cells(step) < (int64_t)*shares * code->group_cells)
        units[kernel->rank - 1] = least(units[kernel->rank - 1], code->lanes);
    if (kernel->rank > 1 && !executor->options.grain) {
        units[kernel->rank - 2] = code->group_rows;
        /* More items than groups of rows would break the groups up. */
        int64_t groups = box_cells(&box, kernel->rank - 1) / code->group_rows;
        if (code->group_rows > 1 && groups >= INT64_C(4) * *shares)
            items = (int)least(items, groups);
    }
    return scatter_has_chunks(binding) ? scatter_chunks(binding)
                                       : partition_in_units(&box, kernel->rank, items, units);
}

void describe_kernel(Executor *executor, const Step *step, StepSchedule *schedule) {
    int shares = 1;
    const Code *code = code_for(executor, step->binding->kernel);
    Partition boxes = choose_boxes(executor, step, code, &shares);
    Sharing sharing = choose_sharing(executor, step, code, boxes, shares);
    schedule->threads = sharing.shares;
    schedule->boxes = sharing.boxes.count;
    schedule->owners = sharing.owners;
    if (!kernel_scatters(step->binding->kernel))
        return;
    Destination *destinations = NEW_ARRAY(executor->graph->arena, Destination, step->count);
    for (int slot = step->input_count; slot < step->count; slot++)
        destinations[slot] = destination_of(executor, step, &step->binding->slots[slot], &sharing);
    schedule->destinations = destinations;
}

static bool has_rows_outermost(const Value *value) {
    return !value->planes || value->planes < value->rank - 1;
}

/* A pass is local if each share touches only its own rows, and reads only its neighbours', of
 * arrays that any pass may be writing. A run of local passes then needs no wider wait. */
static Locality locality_of(const Executor *executor, const KernelTask *task, int shares) {
    const Step *step = task->task.step;
    const Partition *boxes = &task->boxes;
    int64_t rows = boxes->domain.high[0], room = rows / shares - 4 * most(boxes->unit, 1);
    bool local = shares > 3 && is_enabled(executor, LK_NEIGHBOUR_WAITS) && !task->sinks &&
                 !step->part && task->strips.count == 1 && boxes->axis == 0 &&
                 boxes->count % shares == 0;
    for (int slot = step->input_count; slot < step->count; slot++)
        local &= !(step->binding->slots[slot].array->components & 1) &&
                 has_rows_outermost(step->values[slot]);
    for (int slot = 0; local && slot < step->input_count; slot++) {
        const Value *value = step->values[slot];
        Reach reach = binding_stencil(step->binding, slot, 0, 0);
        bool is_constant = value->first_step < 0 && (value->holders || !value->storage);
        local =
            is_constant || (reach.bounded && has_rows_outermost(value) &&
                            value->extent[0] == rows && -reach.low <= room && reach.high <= room);
    }
    return local && room >= 0 ? (Locality){rows, shares} : (Locality){0};
}

/* Runs small boxes in cell order until one fails, and has the interpreter say why. */
static void find_fault(Executor *executor, const KernelTask *task) {
    const Step *step = task->task.step;
    const Binding *binding = step->binding;
    Box box = step_box(step);
    Partition boxes =
        partition_of(&box, binding->kernel->rank,
                     (int)clamped(step_cells(step) / FAULT_SEARCH_CELLS, 1, 1 << 28), 64);
    Worker worker = {executor, 0, executor->workspaces ? executor->workspaces->data : NULL};
    Sink *sinks = new_sinks(executor, step, 1);
    Box first = partition_box(&boxes, 0);
    char *list =
        (char *)NEW_ARRAY(&executor->arena, Scalar, 4 * box_cells(&first, boxes.rank) + 1024);
    for (int item = 0; item < boxes.count; item++) {
        for (int slot = 0; sinks && slot < step->count; slot++) {
            sinks[slot].discards = true;
            sinks[slot].list = list;
        }
        Launch launch = launch_of(task, &worker, partition_box(&boxes, item), sinks);
        if (!code_run(task->code, &launch))
            reference_find_fault(&executor->arena, binding, launch);
    }
}

static void flush(void *executor) {
    flush_tasks(executor);
}

/* A rank updates its share in place by giving an output the memory of an input. */
static bool overwrites_input(const KernelTask *task, int output) {
    for (int slot = 0; slot < task->task.step->input_count; slot++)
        if (task->windows[slot].origin == task->windows[output].origin)
            return true;
    return false;
}

/* As a block of the caller's array may have. Prefetching would run on into them. */
static bool has_wide_gaps(const Window *window, const Value *value) {
    int last = value->rank - 1;
    int64_t row = last > 0 ? window->pitch[last] * value->extent[last] : 0;
    return last > 0 && !value->planes && !value->box &&
           window->pitch[last - 1] > row + row / 8 + 2 * (int64_t)CACHE_LINE;
}

static void note_if_alone(Executor *executor, const KernelTask *task) {
    const Step *step = task->task.step;
    const Binding *binding = step->binding;
    LoneLaunch *lone = &executor->lone;
    if (executor->graph->sources.count > 1 || executor->graph->repetition || task->sinks ||
        task->boxes.count * task->strips.count > 1 || !binding->cells || binding->local_bytes ||
        binding->reads_elements || binding->kernel->may_run_long || step->count > LONE_SLOTS ||
        binding->kernel->scalar_count > LONE_SCALARS || executor->is_turned ||
        cell_cycles(step, task->code) * (double)binding->cells > ITEM_CYCLES)
        return;
    lone->code = task->code;
    lone->box = binding->domain;
    lone->input_count = step->input_count;
    lone->slot_count = step->count;
    for (int i = 0; i < binding->kernel->scalar_count; i++)
        lone->scalars[i] = binding->scalars[i];
    for (int slot = 0; slot < step->count; slot++)
        lone->windows[slot] = task->windows[slot];
}

void schedule_kernel(Executor *executor, const Step *step, int index) {
    const Binding *binding = step->binding;
    size_t windows = (size_t)step->count;
    KernelTask *task = arena_alloc(&executor->arena, sizeof *task + sizeof(Window) * windows);
    int shares = 1;
    task->task = (Task){run_item, .step = step};
    task->code = code_for(executor, binding->kernel);
    task->boxes = choose_boxes(executor, step, task->code, &shares);
    Sharing sharing = choose_sharing(executor, step, task->code, task->boxes, shares);
    int sink_count = sharing.boxes.count * sharing.owners;
    shares = sharing.shares;
    task->boxes = sharing.boxes;
    task->owners = sharing.owners;
    task->spans = sharing.spans;
    task->bands = choose_bands(executor, step, task->code);
    task->sinks = new_sinks(executor, step, sink_count);
    task->task.can_repeat = !task->sinks;
    task->streams = task->code->is_light;
    task->grows_lists = task->sinks && has_growing_list(executor, step);
    task->is_vast =
        task->grows_lists || cell_cycles(step, task->code) * (double)binding->cells > PIECE_CYCLES;
    task->strips = task->sinks ? (Strips){.count = 1} : choose_strips(executor, step, task->code);
    if (task->strips.count > 1) {
        task->boxes = boxes_for_strips(task->strips, step, shares);
        shares = (int)least(shares, (int64_t)task->boxes.count * task->strips.count);
    }

    int64_t bytes = 0;
    for (int slot = 0; slot < step->count && shares == executor->processor.threads; slot++)
        bytes += value_bytes(step->values[slot]);
    task->prefetches = should_prefetch(executor, bytes);
    /* A transpose writes a little of each row, and would wait to read each of those lines. */
    bool is_turned = task->prefetches && task->code->reads_columns;
    for (int slot = 0; slot < step->input_count; slot++) {
        task->windows[slot] = window_of(step->values[slot]);
        task->prefetches =
            task->prefetches && !has_wide_gaps(&task->windows[slot], step->values[slot]);
    }
    for (int slot = step->input_count; slot < step->count; slot++) {
        Value *output = step->values[slot];
        if (binding->slots[slot].array->kind == ARRAY_COLLECTOR) {
            task->windows[slot] =
                open_collector(executor, step, index, slot, task->sinks, &sharing);
            continue;
        }
        int input = input_to_take(executor, step, index, slot);
        task->windows[slot] = input >= 0 ? take_over(executor, output, step->values[input])
                                         : place_value(executor, output);
        task->streams = task->streams && input < 0 &&
                        !(step->part && overwrites_input(task, slot)) &&
                        should_stream(executor, output, is_turned ? INT64_MAX : bytes);
    }
    uses(executor, LK_STREAMING_STORES, task->streams);
    uses(executor, LK_REWRITES, task->code->lanes == 1);
    uses(executor, LK_ROW_GROUPS, task->code->group_rows > 1);
    Buffer *room = task->sinks ? give_sinks_room(executor, step, task->sinks, &sharing) : NULL;

    Locality locality = locality_of(executor, task, shares);
    bool follows = uses(executor, LK_NEIGHBOUR_WAITS,
                        locality.rows && locality.rows == executor->locality.rows &&
                            locality.shares == executor->locality.shares);
    int items = task->boxes.count * task->strips.count * task->owners;
    int wave = task->sinks ? items_in_wave(executor, step, task->sinks, items, shares) : items;
    for (;; task->first_item += wave) {
        int count = (int)least(wave, items - task->first_item);
        add_task(executor, &task->task, (Pass){count, (int)least(shares, count), follows},
                 capped_product(binding->local_bytes, task->code->group_cells));
        if (executor->backend.replaying && error_try(executor->error, flush, executor)) {
            if (executor->error->status == LK_ERROR_RUN)
                find_fault(executor, task);
            error_rethrow(executor->error);
        }
        if (task->first_item + count == items)
            break;
        end_wave(executor, step, task->sinks, task->first_item + count);
    }
    executor->locality = locality;
    note_if_alone(executor, task);
    if (task->sinks)
        schedule_merges(executor, step, index, task->sinks, task->boxes.count, task->owners, room);
}
