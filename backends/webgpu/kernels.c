#include "backends/webgpu/kernels.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "backends/reference/reference.h"
#include "backends/webgpu/built_ins.h"
#include "backends/webgpu/summary.h"
#include "backends/webgpu/wgsl/collect.h"
#include "backends/webgpu/wgsl/kernel.h"
#include "backends/webgpu/wgsl/storage.h"
#include "backends/webgpu/wgsl/total.h"
#include "backends/webgpu/wgsl/variation.h"
#include "base/numbers.h"
#include "graph/partition.h"
#include "ir/access.h"
#include "ir/rebuild.h"
#include "ir/sink.h"

enum {
    BUSY_CELLS = 1 << 18,           /* fill a large GPU, with one cell for each invocation */
    LARGEST_BLOCKED = 1024,         /* operations, for all the cells of a block */
    LARGEST_SOFTWARE_BLOCKED = 128, /* where a large one takes seconds to compile */
    FEWEST_ROWS = 16,               /* of an axis that is worth cutting into blocks */
    MOST_TURNS = 64,
    MOST_THIN_CELLS = 1 << 15,
    ELEMENTS_PER_SPARSE_EMIT = 8,
    MOST_SPARSE_TURNS = 4,
    LOCAL_STORAGE_BYTES = 128 << 20,
    WINDOW_BYTES = 1 << 30, /* of scratch for METHOD_WIDE */
    SUSPECT = -2            /* as an index: no value dies at the step, and it has no blocks */
};

/* A dispatch cannot be stopped, so a long step is cut into dispatches of about this many seconds.
 * Each has enough workgroups to fill a large GPU several times, or a few cores. */
static const double LONGEST_DISPATCH = 0.1, LONGEST_SOFTWARE_DISPATCH = 0.01;
enum { RESIDENT_GROUPS = 1024, FEWEST_GROUPS = 4 * RESIDENT_GROUPS, FEWEST_SOFTWARE_GROUPS = 8 };

typedef struct Key {
    const Function *kernel;
    KernelShape shape;
} Key;

/* One step, as it is being launched. */
typedef struct Job {
    Launcher *launcher;
    const Step *step;
    int index;
    const Summary *summary;
    unsigned stencil_axes;
    Key key;
    KernelFields fields;
    int64_t groups, groups_at_once;
    double work_of_group;
    Buffer **buffers; /* by tag */
} Job;

/* ---- The shape of the launch ---- */

/* The workgroup memory that is left beside the totals, of which each type has one array. */
static int64_t room_for_bins(const Job *job) {
    const Function *kernel = job->step->binding->kernel;
    int64_t room = job->launcher->device->limits.maxComputeWorkgroupStorageSize - SHARED_OVERHEAD;
    FOR_EACH (result, kernel->results)
        if (collect_uses(&job->key.shape, result->array, METHOD_TOTAL) &&
            collect_total_rows(kernel, result->array).own == 0)
            room -= (int64_t)GROUP_SIZE * total_bytes(result->array);
    return room;
}

/* A float sum of many terms would lose accuracy, and a checked one needs its scratch. */
static uint32_t find_direct_collectors(const Job *job) {
    const Binding *binding = job->step->binding;
    uint32_t slots = 0;
    for (int slot = job->step->input_count; slot < job->step->count && slot < 32; slot++) {
        const Array *array = binding->slots[slot].array;
        if (array->kind == ARRAY_COLLECTOR && array->rank && array->collect != COLLECT_LIST &&
            !collector_is_checked(array) && !binding->late &&
            !(collector_is_float_sum(array) && job->summary->has_loops) &&
            scatter_is_one_to_one(binding, &binding->slots[slot]))
            slots |= 1U << slot;
    }
    return slots;
}

static int64_t window_size(const Job *job) {
    return least(job->launcher->device->adapter.largest_array, WINDOW_BYTES) / WIDE_WORDS / 4;
}

/* Whether the cells had better visit their own elements twice more than all be swept twice. */
static bool is_sparse(const Job *job) {
    const Function *kernel = job->key.kernel;
    const Array *array = kernel->results.items->array;
    int64_t elements = value_elements(job->step->values[array->slot]);
    return kernel->results.count == 1 && !job->summary->has_loops &&
           (collect_uses(&job->key.shape, array, METHOD_CLAIM) ||
            (collect_uses(&job->key.shape, array, METHOD_WIDE) && collector_is_float_sum(array) &&
             elements <= window_size(job))) &&
           job->step->binding->cells * job->summary->emits * ELEMENTS_PER_SPARSE_EMIT <= elements;
}

static uint32_t choose_private_bins(const Job *job) {
    const Binding *binding = job->step->binding;
    int64_t room = room_for_bins(job);
    uint32_t slots = 0;
    for (int slot = job->step->input_count; slot < job->step->count && slot < 32; slot++) {
        const Array *array = binding->slots[slot].array;
        int64_t bins = shape_elements(binding->slots[slot].extent, array->rank);
        int bytes = collect_private_bytes(&job->key.shape, array);
        if (bytes && bytes <= room && bins <= least(MOST_PRIVATE_BINS, binding->cells / 4) &&
            __builtin_popcount(slots) < 2) {
            slots |= 1U << slot;
            room -= bytes;
        }
    }
    return slots;
}

/* A bit for each axis of the domain along which a cell reads its neighbours. */
static unsigned find_stencil_axes(const Binding *binding) {
    unsigned axes = 0;
    for (int slot = 0; slot < binding->kernel->input_count; slot++) {
        for (int axis = 0; axis < binding->kernel->rank; axis++) {
            int own = axis_following(binding->slots[slot].array, axis);
            Reach reach = binding_stencil(binding, slot, own, axis);
            axes |= (unsigned)(reach.low || reach.high) << axis;
        }
    }
    return axes;
}

/* A workgroup's lines are neighbours on the last axis but one, so a stencil gains most from rows on
 * an earlier one. */
static int choose_row_axis(const Job *job) {
    const Binding *binding = job->step->binding;
    int last = (int)most(binding->kernel->rank - 2, 0);
    for (int axis = 0; axis < last && !job->summary->has_loops; axis++)
        if (job->stencil_axes >> axis & 1 && binding->domain.high[axis] >= FEWEST_ROWS)
            return axis;
    return last;
}

/* The cells that each invocation could take, and still leave the GPU busy. */
static int64_t room_of(const Job *job) {
    int grain = job->launcher->options->grain;
    return job->step->binding->cells / (grain ? grain : BUSY_CELLS);
}

/* Whether a few neighbouring cells could fill whole words of every packed output, of which there is
 * one at least. Otherwise each cell's store takes two atomics. */
static bool can_store_words(const Job *job, int64_t width) {
    bool can =
        width % PACKED_COLUMNS == 0 && job->summary->size * PACKED_COLUMNS <= LARGEST_BLOCKED;
    bool has_packed = false;
    FOR_EACH (result, job->key.kernel->results) {
        bool is_packed = result->array->kind == ARRAY_OUTPUT && type_is_packed(result->type);
        has_packed |= is_packed;
        can &= !is_packed || !result->array->components;
    }
    return can && has_packed;
}

/* Several cells for an invocation share loads, or at least keep more of them in flight. */
static void choose_block(Job *job, int64_t rows, int64_t width) {
    const Summary *summary = job->summary;
    const lk_run_options *options = job->launcher->options;
    KernelShape *shape = &job->key.shape;
    int64_t room = room_of(job);
    if (!room || options->disabled & LK_ROW_GROUPS || summary->has_locals ||
        kernel_sweeps(job->key.kernel) || summary->has_divergent_loops ||
        (summary->has_loops && !summary->shared_loads))
        return;
    int largest =
        job->launcher->device->adapter.is_hardware ? LARGEST_BLOCKED : LARGEST_SOFTWARE_BLOCKED;
    shape->stores_words = can_store_words(job, width);
    if (shape->stores_words) {
        shape->columns = PACKED_COLUMNS;
        shape->rows =
            room >= 16 && summary->size * PACKED_COLUMNS * 2 <= largest && rows > 1 ? 2 : 1;
        return;
    }
    if (summary->shared_loads == BY_CELL) {
        shape->rows = shape->columns = room >= 16 ? 8 : 4;
    } else {
        bool down =
            summary->shared_loads ? summary->shared_loads == BY_COLUMN : rows >= FEWEST_ROWS;
        *(down ? &shape->rows : &shape->columns) = room < 16                          ? 4
                                                   : kernel_collects(job->key.kernel) ? 16
                                                   : job->stencil_axes                ? 8
                                                                                      : 4;
    }
    while (shape->rows > 1 && shape->rows > rows)
        shape->rows /= 2;
    while (shape->columns > 1 && shape->columns > width)
        shape->columns /= 2;
    while ((int64_t)shape->rows * shape->columns > most(largest / most(summary->size, 1), 1))
        *(shape->rows > shape->columns ? &shape->rows : &shape->columns) /= 2;
}

/* A second copy of the body pays where it has fewer tests, or where it lets rows share loads. */
static const Function *choose_interior(const Job *job) {
    const Function *interior = interior_of(job->launcher, job->key.kernel);
    bool pays = job->stencil_axes;
    for (int axis = 0; axis < interior->rank; axis++)
        pays |= !node_is_whole(interior->valid_low[axis], 0) ||
                interior->valid_high[axis]->op != OP_CONSTANT;
    return pays ? interior : NULL;
}

/* A workgroup with bins of its own takes several pieces, since it ends by adding them all up. */
static int64_t choose_turns(const Job *job) {
    const KernelShape *shape = &job->key.shape;
    if (!shape->private_bins || job->summary->has_loops)
        return 1;
    return clamped(room_of(job) / 2 / shape->rows / shape->columns, 1, MOST_TURNS);
}

static bool is_thin(const Job *job) {
    bool is = job->summary->has_loops && job->step->binding->cells <= MOST_THIN_CELLS &&
              !job->key.shape.private_bins;
    FOR_EACH (result, job->key.kernel->results)
        is &= !collect_uses(&job->key.shape, result->array, METHOD_TOTAL);
    return is;
}

static int group_size(const Job *job) {
    return job->key.shape.is_thin ? THIN_GROUP_SIZE : GROUP_SIZE;
}

static void lay_out(Job *job, bool plainly) {
    const Binding *binding = job->step->binding;
    const Function *kernel = binding->kernel;
    if (binding->cells > UINT32_MAX)
        error_throw(job->launcher->error, LK_ERROR_UNAVAILABLE, job->step->place,
                    "kernel '%s' has %" PRId64 " cells, and a GPU takes fewer than 2^32",
                    kernel->name, binding->cells);
    int64_t width = binding->domain.high[kernel->rank - 1];
    KernelShape *shape = &job->key.shape;
    shape->row_axis = choose_row_axis(job);
    int64_t rows = kernel->rank > 1 ? binding->domain.high[shape->row_axis] : 1;
    shape->rows = shape->columns = 1;
    shape->direct = find_direct_collectors(job);
    shape->is_sparse = is_sparse(job);
    shape->private_bins = choose_private_bins(job);
    if (!plainly && !shape->is_sparse)
        choose_block(job, rows, width);
    shape->is_thin = is_thin(job);
    shape->interior = shape->rows * shape->columns > 1 ? choose_interior(job) : NULL;

    int64_t across = ceiling_divide(width, shape->columns);
    int64_t down = binding->cells / most(width * rows, 1) * ceiling_divide(rows, shape->rows);
    int bits = job->summary->shared_loads ? 4 : shape->is_thin ? 5 : 6, size = group_size(job);
    while (bits && 1 << (bits - 1) >= across)
        bits--;
    while (size >> bits > 1 && size >> (bits + 1) >= down)
        bits++;
    int64_t groups_across = ceiling_divide(across, 1 << bits);
    int64_t pieces = groups_across * ceiling_divide(down, size >> bits);
    int64_t turns = shape->is_sparse && pieces <= MOST_SPARSE_TURNS ? most(pieces, 1)
                    : plainly                                       ? 1
                                                                    : choose_turns(job);
    job->groups = ceiling_divide(pieces, turns);
    job->fields = (KernelFields){.width_bits = (uint32_t)bits,
                                 .groups_across = (uint32_t)groups_across,
                                 .lines = (uint32_t)down,
                                 .turns = (uint32_t)turns,
                                 .groups = (uint32_t)job->groups,
                                 .window_size = (uint32_t)window_size(job)};
}

/* ---- Buffers ---- */

static Buffer *borrow_zeros(Job *job, const Array *array, int64_t words) {
    Buffer *buffer = launcher_borrow(job->launcher, LK_U32, words, array->name, array->place);
    launch_fill(job->launcher, buffer, LK_U32, words, (Scalar){0});
    return buffer;
}

static int64_t elements_in_window(const Job *job, const Array *array) {
    if (!collect_uses(&job->key.shape, array, METHOD_WIDE))
        return 0;
    return clamped(value_elements(job->step->values[array->slot]) - job->fields.window_start, 0,
                   job->fields.window_size);
}

static void prepare_collector(Job *job, const Array *collector) {
    Launcher *launcher = job->launcher;
    const Step *step = job->step;
    Value *value = step->values[collector->slot];
    Buffer **data = &job->buffers[tag_of(collector, TAG_DATA)];
    Buffer **scratch = &job->buffers[tag_of(collector, TAG_SCRATCH)];
    Type type = collector->type;
    Method method = collect_method(&job->key.shape, collector);
    if (method == METHOD_LIST) {
        *data = launcher_borrow(launcher, type, step->binding->cells, collector->name, step->place);
        *scratch = borrow_zeros(job, collector, step->binding->cells);
        return;
    }
    if (method == METHOD_TOTAL) {
        TotalRows rows = collect_total_rows(job->key.kernel, collector);
        *scratch = rows.own ? job->buffers[tag_of(rows.first, TAG_SCRATCH)]
                            : borrow_totals(launcher, collector, rows.count * job->groups);
        return;
    }
    *data = collector->from
                ? launch_start(launcher, step, job->index, collector->slot, collector->from->slot)
                : launcher_output(launcher, value, collector->name, step->place);
    if (!collector->from && !collector->is_covered)
        launch_fill(launcher, *data, type, value_elements(value),
                    scalar_cast(type, partial_type(collector), collect_identity(collector)));
    if (method == METHOD_WIDE)
        *scratch =
            launcher_borrow(launcher, LK_U32, WIDE_WORDS * elements_in_window(job, collector),
                            collector->name, collector->place);
    else if (job->key.shape.is_sparse)
        *scratch = launcher_borrow(launcher, LK_U32, value_elements(value), collector->name,
                                   collector->place);
    else if (method == METHOD_CLAIM || collector_is_checked(collector))
        *scratch = borrow_zeros(job, collector, value_elements(value));
    if (method == METHOD_ATOMIC && type_is_packed(type))
        *data = launch_widen(launcher, value, collector);
}

static void finish_collector(Job *job, const Array *collector) {
    Value *value = job->step->values[collector->slot];
    Buffer *data = job->buffers[tag_of(collector, TAG_DATA)];
    Buffer *scratch = job->buffers[tag_of(collector, TAG_SCRATCH)];
    switch (collect_method(&job->key.shape, collector)) {
    case METHOD_TOTAL:
        launch_reduce(job->launcher, collector, scratch,
                      collect_total_rows(job->key.kernel, collector).own * job->groups, job->groups,
                      value->entry);
        break;
    case METHOD_ATOMIC:
        if (collector_is_checked(collector))
            launch_check(job->launcher, collector, scratch, data, value_elements(value));
        if (type_is_packed(collector->type))
            launch_pack(job->launcher, data, value);
        break;
    case METHOD_LIST:
        launch_compact(job->launcher, collector, data, scratch, job->step->binding->cells, value);
        break;
    default: break;
    }
}

static void limit_duration(Job *job) {
    const Binding *binding = job->step->binding;
    job->work_of_group = (double)binding->cells *
                         (gpu_cell_work(binding) + (double)binding->local_bytes) /
                         (double)most(job->groups, 1);
    bool is_hardware = job->launcher->device->adapter.is_hardware;
    double work = (is_hardware ? LONGEST_DISPATCH : LONGEST_SOFTWARE_DISPATCH) *
                  gpu_rate(job->launcher->device->adapter.gpu_class);
    double groups =
        fmax(work / job->work_of_group, is_hardware ? FEWEST_GROUPS : FEWEST_SOFTWARE_GROUPS);
    job->groups_at_once = (int64_t)fmin(groups, (double)job->groups);
}

/* Local arrays in storage have room for one dispatch's invocations, so those may be few. */
static void limit_invocations(Job *job) {
    bool in_storage = false;
    FOR_EACH (array, job->key.kernel->arrays)
        in_storage |= (*array)->kind == ARRAY_LOCAL && local_is_in_storage(*array);
    int64_t bytes = capped_product(job->step->binding->local_bytes, 4 * (int64_t)group_size(job));
    if (in_storage)
        job->groups_at_once = clamped(LOCAL_STORAGE_BYTES / most(bytes, 1), 1, job->groups_at_once);
    job->fields.invocations = (uint32_t)(job->groups_at_once * group_size(job));
}

static Buffer *table_buffer(Launcher *launcher, const Array *table) {
    void **known = launcher_cached(launcher, (const void *)launcher_borrow_filled,
                                   (const void *)&table, sizeof(void *));
    int64_t count = 1;
    for (int axis = 0; axis < table->rank; axis++)
        count *= table->extent[axis]->constant.whole;
    if (!*known) {
        PUSH(&launcher->lasting, launcher->tables, NULL);
        *known = launcher->tables.items[launcher->tables.count - 1] =
            buffer_share(launcher_borrow_filled(launcher, table->type, count, table->data,
                                                table->name, table->place));
    }
    return *known;
}

/* The buffer of an array that is not a result. `setup` has the values of the setup block. */
static Buffer *supply(Job *job, const Array *array, const Scalar *setup) {
    Launcher *launcher = job->launcher;
    if (array->kind == ARRAY_PARAMETER)
        return launcher_input(launcher, job->step->values[array->slot], array->name,
                              job->step->place);
    if (array->kind == ARRAY_TABLE)
        return table_buffer(launcher, array);
    int64_t count = job->fields.invocations;
    for (int axis = 0; axis < array->rank; axis++)
        count = capped_product(count, setup[array->extent[axis]->id].whole);
    return launcher_borrow(launcher, array->type, count, array->name, array->place);
}

/* ---- Launching ---- */

static void make_kernel(Shader *shader, const void *key) {
    kernel_shader(shader, ((const Key *)key)->kernel, ((const Key *)key)->shape);
}

static void dispatch_phases(Job *job, const Scalar *setup, Phase phase, Phase last) {
    Launcher *launcher = job->launcher;
    const Function *kernel = job->key.kernel;
    const Program *program = launcher_program(launcher, make_kernel, &job->key, sizeof job->key,
                                              sizeof job->fields, kernel);
    job->buffers[tag_of_deferred(kernel)] =
        job->key.shape.late ? launcher_deferred(launcher) : NULL;
    FOR_EACH (resource, program->shader->resources)
        if (!job->buffers[resource->tag])
            job->buffers[resource->tag] =
                supply(job, kernel->arrays.items[resource->tag / TAGS_OF_ARRAY], setup);
    KernelFields *fields = launcher_fields(launcher, program);
    *fields = job->fields;
    fields->phase = phase;
    fields->last_phase = last;
    program_set_invariants(program, fields, 0, 0, setup);
    if (job->key.shape.interior)
        program_set_invariants(program, fields, 0, 1,
                               set_up_interior(launcher, job->step, kernel, &fields->margins));
    bool leaves_gpu_idle =
        launcher->device->adapter.is_hardware && job->groups_at_once < job->groups;
    for (int64_t first = 0; first < job->groups; first += job->groups_at_once) {
        int64_t groups = least(job->groups - first, job->groups_at_once);
        if (first && encoder_is_full(&launcher->encoder))
            encoder_submit(&launcher->encoder);
        launcher_dispatch(launcher, program, fields, job->buffers, first, groups,
                          job->work_of_group *
                              (double)most(groups, leaves_gpu_idle ? RESIDENT_GROUPS : 0));
    }
}

static void dispatch_cells(Job *job, const Scalar *setup, Phase phase) {
    dispatch_phases(job, setup, phase, phase);
}

static void launch_sparse(Job *job, const Scalar *setup) {
    Phase last =
        job->key.kernel->results.items->array->collect == COLLECT_SET ? PHASE_MAIN : PHASE_SETTLE;
    if (job->groups == 1)
        dispatch_phases(job, setup, PHASE_CLEAR, last);
    else
        for (Phase phase = PHASE_CLEAR; phase <= last; phase++)
            dispatch_cells(job, setup, phase);
}

/* Runs the cells for one window of the wide collectors. Returns whether there is another. */
static bool launch_window(Job *job, const Scalar *setup) {
    const Function *kernel = job->key.kernel;
    uint32_t start = job->fields.window_start;
    FOR_EACH (result, kernel->results)
        if (elements_in_window(job, result->array))
            launch_fill(job->launcher, job->buffers[tag_of(result->array, TAG_SCRATCH)], LK_U32,
                        WIDE_WORDS * elements_in_window(job, result->array), (Scalar){0});
    if (collect_needs_claims(&job->key.shape, kernel))
        dispatch_cells(job, setup, PHASE_CLAIM);
    dispatch_cells(job, setup, start ? PHASE_WINDOW : PHASE_MAIN);
    bool has_more = false;
    FOR_EACH (result, kernel->results) {
        const Array *array = result->array;
        int64_t count = elements_in_window(job, array);
        if (!count)
            continue;
        launch_settle(job->launcher, array, job->buffers[tag_of(array, TAG_SCRATCH)],
                      job->buffers[tag_of(array, TAG_DATA)], start, count);
        has_more |= start + count < value_elements(job->step->values[array->slot]);
    }
    return has_more;
}

/* A collector that starts from an array in planes stays so, which its kernel does not say. */
static const Function *with_collectors_in_planes(Launcher *launcher, const Step *step) {
    const Function *kernel = step->binding->kernel;
    for (int slot = step->input_count; slot < step->count; slot++) {
        int planes = step->values[slot]->planes, result = slot - step->input_count;
        if (planes == kernel->results.items[result].array->planes)
            continue;
        const uintptr_t key[] = {(uintptr_t)kernel, (uintptr_t)slot, (uintptr_t)planes};
        void **known =
            launcher_cached(launcher, (const void *)with_collectors_in_planes, key, sizeof key);
        if (!*known) {
            Function *copy = duplicate(&launcher->lasting, kernel);
            copy->results.items[result].array->planes = planes;
            *known = copy;
        }
        kernel = *known;
    }
    return kernel;
}

void launch_kernel(Launcher *launcher, const Step *step, int index) {
    const Function *kernel = with_collectors_in_planes(launcher, step);
    Job job = {launcher,
               step,
               index,
               summary_of(launcher, kernel),
               find_stencil_axes(step->binding),
               .buffers = NEW_ARRAY(&launcher->scratch, Buffer *, tag_of_deferred(kernel) + 1)};
    memset(&job.key, 0, sizeof job.key);
    job.key.kernel = kernel;
    job.key.shape.late = step->binding->late;
    const Scalar *setup = launcher_setup(launcher, step, kernel);
    lay_out(&job, index == SUSPECT);
    if (job.key.shape.rows * job.key.shape.columns > 1 &&
        launcher_is_news(launcher, kernel, NEWS_OF_BLOCKS))
        text_add(&launcher->schedule, "%s: %d x %d cells for each invocation\n", kernel->name,
                 job.key.shape.rows, job.key.shape.columns);
    limit_duration(&job);
    limit_invocations(&job);
    FOR_EACH (result, kernel->results) {
        const Array *array = result->array;
        if (array->kind == ARRAY_COLLECTOR)
            prepare_collector(&job, array);
        else
            job.buffers[tag_of(array, TAG_DATA)] =
                launcher_output(launcher, step->values[array->slot], array->name, step->place);
    }
    if (job.key.shape.is_sparse)
        launch_sparse(&job, setup);
    while (job.groups && !job.key.shape.is_sparse && launch_window(&job, setup))
        job.fields.window_start += job.fields.window_size;
    FOR_EACH (result, kernel->results)
        if (result->array->kind == ARRAY_COLLECTOR)
            finish_collector(&job, result->array);
}

/* ---- Finding a fault ---- */

/* Lets the interpreter meet the fault in the cell where the GPU did. */
_Noreturn static void interpret_faulty_cell(Launcher *launcher, const Step *step) {
    Arena *arena = &launcher->scratch;
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    Launch launch = {.scalars = binding->scalars,
                     .windows = NEW_ARRAY(arena, Window, step->count),
                     .stop = launcher->encoder.stop};
    for (int64_t axis = kernel->rank - 1, rest = launcher->seen.cell; axis >= 0; axis--) {
        launch.box.low[axis] = rest % binding->domain.high[axis];
        launch.box.high[axis] = launch.box.low[axis] + 1;
        rest /= binding->domain.high[axis];
    }
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        const Buffer *buffer = value->storage;
        void *data =
            value->host ? (void *)value->host : arena_alloc(arena, (size_t)value_bytes(value));
        if (slot < step->input_count && buffer && !value->host)
            download(&launcher->encoder, &(Download){buffer, 0, value_bytes(value), data}, 1);
        launch.windows[slot] = value_window(value, data);
    }
    reference_find_fault(arena, binding, launch);
    error_throw(launcher->error, LK_ERROR_RUN, kernel->place,
                "kernel '%s' failed an index check or an assert on the GPU, in the cell %s; with "
                "the CPU's rounding it would not",
                kernel->name, shape_text(arena, launch.box.low, kernel->rank));
}

void launch_suspect_kernel(Launcher *launcher, const Step *step) {
    launch_kernel(launcher, step, SUSPECT);
    unsigned trouble = launcher_settle(launcher, NULL, 0);
    launcher_throw_trouble(launcher, trouble);
    if (trouble)
        interpret_faulty_cell(launcher, step);
}
