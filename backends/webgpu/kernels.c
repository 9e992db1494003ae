#include "backends/webgpu/kernels.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "backends/reference/reference.h"
#include "backends/webgpu/built_ins.h"
#include "backends/webgpu/spread.h"
#include "backends/webgpu/wgsl/collect.h"
#include "backends/webgpu/wgsl/storage.h"
#include "backends/webgpu/wgsl/total.h"
#include "base/numbers.h"
#include "ir/rebuild.h"
#include "ir/sink.h"

enum {
    LOCAL_STORAGE_BYTES = 128 << 20,
    SUSPECT = -2 /* as an index: no value dies at the step, and it has no blocks */
};

/* A dispatch cannot be stopped, so a long step is cut into dispatches of about this many seconds.
 * Each has enough workgroups to fill a large GPU several times, or a few cores. */
static const double LONGEST_DISPATCH = 0.1, LONGEST_SOFTWARE_DISPATCH = 0.01;
enum { RESIDENT_GROUPS = 1024, FEWEST_GROUPS = 4 * RESIDENT_GROUPS, FEWEST_SOFTWARE_GROUPS = 8 };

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

static Fold fold_of(const Job *job, const Array *collector) {
    return job->folds[collector->slot - job->step->input_count];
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
                ? launch_start(launcher, step, job->index, collector->slot, collector->from->slot,
                               is_read_in_place(&job->key.shape, collector))
                : launcher_output(launcher, value, collector->name, step->place);
    if (!collector->from && !collector->is_covered &&
        (method != METHOD_FOLD || fold_of(job, collector).has_start))
        launch_fill(launcher, *data, type, value_elements(value),
                    scalar_cast(type, partial_type(collector), collect_identity(collector)));
    if (method == METHOD_FOLD)
        *scratch = job->key.shape.folds_at_once
                       ? NULL
                       : borrow_totals(launcher, collector, job->groups * GROUP_SIZE);
    else if (method == METHOD_WIDE)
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
    case METHOD_FOLD:
        if (scratch)
            launch_fold(job->launcher, collector, scratch, data, fold_of(job, collector));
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
    int64_t bytes =
        capped_product(job->step->binding->local_bytes, 4 * (int64_t)job->key.shape.group_size);
    if (in_storage)
        job->groups_at_once = clamped(LOCAL_STORAGE_BYTES / most(bytes, 1), 1, job->groups_at_once);
    job->fields.invocations = (uint32_t)(job->groups_at_once * job->key.shape.group_size);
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

/* The buffer of an array that is not a result. */
static Buffer *supply(Job *job, const Array *array) {
    Launcher *launcher = job->launcher;
    if (array->kind == ARRAY_PARAMETER)
        return launcher_input(launcher, job->step->values[array->slot], array->name,
                              job->step->place);
    if (array->kind == ARRAY_TABLE)
        return table_buffer(launcher, array);
    int64_t count = job->fields.invocations;
    for (int axis = 0; axis < array->rank; axis++)
        count = capped_product(count, job->setup[array->extent[axis]->id].whole);
    return launcher_borrow(launcher, array->type, count, array->name, array->place);
}

/* ---- Launching ---- */

static void make_kernel(Shader *shader, const void *key) {
    kernel_shader(shader, ((const Key *)key)->kernel, ((const Key *)key)->shape);
}

static void dispatch_phases(Job *job, Phase phase, Phase last) {
    Launcher *launcher = job->launcher;
    const Function *kernel = job->key.kernel;
    const Program *program = launcher_program(launcher, make_kernel, &job->key, sizeof job->key,
                                              sizeof job->fields, kernel);
    job->buffers[tag_of_deferred(kernel)] =
        job->key.shape.late ? launcher_deferred(launcher) : NULL;
    FOR_EACH (resource, program->shader->resources)
        if (!job->buffers[resource->tag])
            job->buffers[resource->tag] =
                supply(job, kernel->arrays.items[resource->tag / TAGS_OF_ARRAY]);
    KernelFields *fields = launcher_fields(launcher, program);
    *fields = job->fields;
    fields->phase = phase;
    fields->last_phase = last;
    program_set_invariants(program, fields, 0, 0, job->setup);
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

static void dispatch_cells(Job *job, Phase phase) {
    dispatch_phases(job, phase, phase);
}

static void launch_sparse(Job *job) {
    Phase last =
        job->key.kernel->results.items->array->collect == COLLECT_SET ? PHASE_MAIN : PHASE_SETTLE;
    if (job->groups == 1)
        dispatch_phases(job, PHASE_CLEAR, last);
    else
        for (Phase phase = PHASE_CLEAR; phase <= last; phase++)
            dispatch_cells(job, phase);
}

/* Runs the cells for one window of the wide collectors. Returns whether there is another. */
static bool launch_window(Job *job) {
    const Function *kernel = job->key.kernel;
    uint32_t start = job->fields.window_start;
    FOR_EACH (result, kernel->results)
        if (elements_in_window(job, result->array))
            launch_fill(job->launcher, job->buffers[tag_of(result->array, TAG_SCRATCH)], LK_U32,
                        WIDE_WORDS * elements_in_window(job, result->array), (Scalar){0});
    if (collect_needs_claims(&job->key.shape, kernel))
        dispatch_cells(job, PHASE_CLAIM);
    dispatch_cells(job, start ? PHASE_WINDOW : PHASE_MAIN);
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

static void describe(const Job *job) {
    const KernelShape *shape = &job->key.shape;
    const char *name = job->key.kernel->name;
    Text *schedule = &job->launcher->schedule;
    if (!(shape->teams || shape->folded || shape->rows * shape->columns > 1) ||
        !launcher_is_news(job->launcher, job->key.kernel, NEWS_OF_BLOCKS))
        return;
    if (shape->teams)
        text_add(schedule, "%s: each cell's loop is shared by a team of %d\n", name,
                 1 << job->fields.width_bits);
    else if (shape->folded)
        text_add(schedule, "%s: each element is folded from %" PRIu32 " totals\n", name,
                 job->fields.parts << job->fields.width_bits);
    else
        text_add(schedule, "%s: %d x %d cells for each invocation\n", name, shape->rows,
                 shape->columns);
}

void launch_kernel(Launcher *launcher, const Step *step, int index) {
    const Function *kernel = with_collectors_in_planes(launcher, step);
    Job job = {launcher,
               step,
               index,
               summary_of(launcher, kernel),
               launcher_setup(launcher, step, kernel),
               .buffers = NEW_ARRAY(&launcher->scratch, Buffer *, tag_of_deferred(kernel) + 1)};
    memset(&job.key, 0, sizeof job.key);
    job.key.kernel = kernel;
    job.key.shape.late = step->binding->late;
    spread_cells(&job, index == SUSPECT);
    describe(&job);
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
        launch_sparse(&job);
    while (job.groups && !job.key.shape.is_sparse && launch_window(&job))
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
