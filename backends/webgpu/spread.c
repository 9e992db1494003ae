#include "backends/webgpu/spread.h"

#include <inttypes.h>

#include "backends/webgpu/reductions.h"
#include "backends/webgpu/wgsl/collect.h"
#include "backends/webgpu/wgsl/storage.h"
#include "backends/webgpu/wgsl/total.h"
#include "backends/webgpu/wgsl/variation.h"
#include "base/numbers.h"
#include "graph/footprint.h"
#include "graph/in_place.h"
#include "graph/partition.h"
#include "ir/access.h"
#include "ir/sink.h"

enum {
    LARGEST_PACKED = 1024,      /* operations, for the cells that fill a word */
    FEWEST_ROWS = 16,           /* of an axis that is worth cutting into blocks */
    MOST_BLOCKED_ACCESSES = 10, /* a cell with more has enough of them in flight by itself */
    MOST_TURNS = 64,
    MOST_THIN_CELLS = 1 << 15,
    FEWEST_THIN_GROUPS = 128,
    THINNEST_GROUP = 8, /* invocations, which read a whole sector of memory */
    THIN_GROUP = 32,
    WIDEST_GROUP = 1024,
    ROUNDS_AHEAD = 16,
    SOFTWARE_ROUNDS_AHEAD = 3,
    LONG_CELL_WORK = 1000,
    ELEMENTS_PER_SPARSE_EMIT = 8,
    MOST_SPARSE_TURNS = 4,
    WINDOW_BYTES = 1 << 30 /* of scratch for METHOD_WIDE */
};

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
            !collector_is_checked(array) && !(binding->late & job->summary->late.emits) &&
            !(collector_is_float_sum(array) && job->summary->has_loops) &&
            scatter_is_one_to_one(binding, &binding->slots[slot]))
            slots |= 1U << slot;
    }
    return slots;
}

/* A shader cannot have one buffer both to read and to write, so it reads these as it writes them.
 */
static uint32_t find_reads_in_place(const Job *job) {
    const Function *kernel = job->key.kernel;
    uint32_t slots = 0;
    FOR_EACH (result, kernel->results) {
        const Array *array = result->array;
        if (array->kind == ARRAY_COLLECTOR && array->collect == COLLECT_SET && array->from &&
            array->rank && array->slot < 32 && !array->is_swept && !job->step->binding->late &&
            array->planes == array->from->planes && sole_start(job->step, array->slot) >= 0 &&
            job->step->binding->cells <
                value_elements(job->step->values[array->slot]) / ELEMENTS_PER_SPARSE_EMIT &&
            count_reads(kernel, array->from->slot) &&
            footprint_sets_unread(&job->launcher->scratch, job->step->binding,
                                  job->step->binding->slots[array->slot].array))
            slots |= 1U << array->slot;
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

/* Whether a few neighbouring cells could fill whole words of every packed output, of which there is
 * one at least. Otherwise each cell's store takes two atomics. */
static bool can_store_words(const Job *job, int64_t width) {
    bool can = width % PACKED_COLUMNS == 0 && job->summary->size * PACKED_COLUMNS <= LARGEST_PACKED;
    bool has_packed = false;
    FOR_EACH (result, job->key.kernel->results) {
        bool is_packed = result->array->kind == ARRAY_OUTPUT && type_is_packed(result->type);
        has_packed |= is_packed;
        const Array *array = result->array;
        can &=
            !is_packed || !array->components ||
            (!job->summary->has_divergent_outputs &&
             job->key.shape.row_axis == most(job->key.kernel->rank - 2, 0) &&
             !(array->components >> memory_axis(array->rank, array->planes, array->rank - 1) & 1));
    }
    return can && has_packed;
}

/* Several cells for an invocation share loads, or at least keep more of them in flight. */
static void choose_block(Job *job, int64_t rows, int64_t width) {
    const Summary *summary = job->summary;
    const lk_run_options *options = job->launcher->options;
    KernelShape *shape = &job->key.shape;
    int64_t room = job_room(job);
    if (!room || options->disabled & LK_ROW_GROUPS || summary->has_locals ||
        kernel_sweeps(job->key.kernel) || summary->has_divergent_loops)
        return;
    int largest = job_largest_block(job);
    shape->stores_words = can_store_words(job, width);
    if (shape->stores_words) {
        shape->columns = PACKED_COLUMNS;
        shape->rows = room >= 16 && PACKED_COLUMNS * 2 <= largest && rows > 1 ? 2 : 1;
        return;
    }
    if (!summary->shared_loads &&
        (summary->has_loops || (summary->accesses > MOST_BLOCKED_ACCESSES && !options->grain &&
                                !kernel_collects(job->key.kernel))))
        return;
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
    while ((int64_t)shape->rows * shape->columns > largest)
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
    return clamped(job_room(job) / 2 / shape->rows / shape->columns, 1, MOST_TURNS);
}

/* Small workgroups spread a few long cells over the GPU, and a large one does all of a sparse
 * kernel's phases in one dispatch. */
static int choose_group_size(const Job *job) {
    int64_t cells = job->step->binding->cells;
    const WGPULimits *limits = &job->launcher->device->limits;
    if (job->key.shape.is_sparse && cells > GROUP_SIZE && cells <= WIDEST_GROUP &&
        least(limits->maxComputeInvocationsPerWorkgroup, limits->maxComputeWorkgroupSizeX) >=
            WIDEST_GROUP)
        return WIDEST_GROUP;
    bool is_thin =
        job->summary->has_loops && cells <= MOST_THIN_CELLS && !job->key.shape.private_bins;
    FOR_EACH (result, job->key.kernel->results)
        is_thin &= !collect_uses(&job->key.shape, result->array, METHOD_TOTAL);
    return !is_thin                                               ? GROUP_SIZE
           : cells < (int64_t)FEWEST_THIN_GROUPS * THIN_GROUP / 2 ? THINNEST_GROUP
                                                                  : THIN_GROUP;
}

static int choose_rounds_ahead(const Job *job) {
    const lk_run_options *options = job->launcher->options;
    if (job->key.shape.group_size >= GROUP_SIZE || options->disabled & LK_ROW_GROUPS)
        return 0;
    if (!job->launcher->device->adapter.is_hardware)
        return options->grain ? SOFTWARE_ROUNDS_AHEAD : 0;
    return options->grain || likely_work(job->step->binding) > LONG_CELL_WORK ? ROUNDS_AHEAD : 0;
}

/* Whether neighbours in some array's rows belong to cells that are neighbours on another axis. */
static bool transposes(const Binding *binding) {
    for (int slot = 0; slot < binding->kernel->slot_count; slot++) {
        const Array *array = binding->slots[slot].array;
        if (array->rank < 2 || array->kind == ARRAY_OUTPUT || array->planes)
            continue;
        int along = binding->slots[slot].reach[array->rank - 1].cell_axis;
        if (binding->slots[slot].reach[array->rank - 1].bounded && along != NO_AXIS &&
            along != binding->kernel->rank - 1 &&
            axis_following(array, binding->kernel->rank - 1) != NO_AXIS)
            return true;
    }
    return false;
}

/* A workgroup is 2^this invocations wide. */
static int choose_width_bits(const Job *job, int64_t across, int64_t down) {
    int size = job->key.shape.group_size;
    int bits = job->summary->shared_loads ? 4 : transposes(job->step->binding) ? 3 : 6;
    bits = (int)least(bits, __builtin_ctz((unsigned)size));
    while (bits && 1 << (bits - 1) >= across)
        bits--;
    while (size >> bits > 1 && size >> (bits + 1) >= down)
        bits++;
    return bits;
}

static void spread_in_blocks(Job *job, bool plainly) {
    const Binding *binding = job->step->binding;
    const Function *kernel = binding->kernel;
    KernelShape *shape = &job->key.shape;
    shape->row_axis = choose_row_axis(job);
    int64_t width = binding->domain.high[kernel->rank - 1];
    int64_t rows = kernel->rank > 1 ? binding->domain.high[shape->row_axis] : 1;
    if (!plainly && !shape->is_sparse)
        choose_block(job, rows, width);
    shape->group_size = choose_group_size(job);
    shape->rounds_ahead = choose_rounds_ahead(job);
    shape->interior = shape->rows * shape->columns > 1 ? choose_interior(job) : NULL;

    int64_t across = ceiling_divide(width, shape->columns);
    int64_t down = binding->cells / most(width * rows, 1) * ceiling_divide(rows, shape->rows);
    int bits = choose_width_bits(job, across, down);
    int64_t groups_across = ceiling_divide(across, 1 << bits);
    int64_t pieces = groups_across * ceiling_divide(down, shape->group_size >> bits);
    int64_t turns = shape->is_sparse && pieces <= MOST_SPARSE_TURNS ? most(pieces, 1)
                    : plainly                                       ? 1
                                                                    : choose_turns(job);
    job->groups = ceiling_divide(pieces, turns);
    job->fields = (KernelFields){.width_bits = (uint32_t)bits,
                                 .groups_across = (uint32_t)groups_across,
                                 .lines = (uint32_t)down,
                                 .turns = (uint32_t)turns};
}

void spread_cells(Job *job, bool plainly) {
    const Binding *binding = job->step->binding;
    if (binding->cells > UINT32_MAX)
        error_throw(job->launcher->error, LK_ERROR_UNAVAILABLE, job->step->place,
                    "kernel '%s' has %" PRId64 " cells, and a GPU takes fewer than 2^32",
                    binding->kernel->name, binding->cells);
    KernelShape *shape = &job->key.shape;
    job->stencil_axes = find_stencil_axes(binding);
    shape->rows = shape->columns = 1;
    shape->group_size = GROUP_SIZE;
    shape->direct = find_direct_collectors(job);
    shape->read_in_place = find_reads_in_place(job);
    if (!spread_for_folds(job, plainly)) {
        shape->is_sparse = is_sparse(job);
        shape->private_bins = choose_private_bins(job);
        if (plainly || !spread_in_teams(job))
            spread_in_blocks(job, plainly);
    }
    job->fields.groups = (uint32_t)job->groups;
    job->fields.window_size = (uint32_t)window_size(job);
}
