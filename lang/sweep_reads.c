/* A kernel's reads of its own outputs: which cells they wait for, and so how it can be run. */
#include <stdlib.h>

#include "base/numbers.h"
#include "ir/range.h"
#include "lang/kernel.h"

enum { WIDEST_SKEW = 64 };

/* How far a read is from its cell on one axis, in the sweep's order. */
typedef struct Distance {
    bool is_known;
    int64_t steps;
    bool is_moved, wraps; /* by a boundary mode, if it is outside */
} Distance;

typedef struct SweptRead {
    Sweep *sweep;
    const Output *output;
    View view;
    Node *const *index; /* on the domain's axes */
    Distance distance[MOST_AXES];
    bool is_of_no_cell; /* it falls between the indices of a range with a step */
} SweptRead;

static bool is_zero(Distance distance) {
    return distance.is_known && distance.steps == 0;
}

static const Edge *edges_at(const SweptRead *read, int axis) {
    static const Edge none[2];
    return read->view.modes ? read->view.modes->of[read->output->domain_at + axis] : none;
}

static void find_distance(SweptRead *read, int axis) {
    const Kernel *kernel = read->sweep->kernel;
    const Axis *own = &kernel->axes[axis];
    const Edge *edges = edges_at(read, axis);
    Distance *distance = &read->distance[axis];
    Affine form = affine_of(read->index[axis]),
           cell = affine_of(own_index(kernel, read->output, axis));
    for (int side = 0; side < 2; side++)
        distance->is_moved |= edges[side].mode != MODE_NONE && edges[side].mode != MODE_FILL;
    distance->wraps = edges->mode == MODE_WRAP;
    distance->is_known = affine_add(&form, -1, &cell) && form.count == 0;
    if (!distance->is_known || form.constant == 0)
        return;
    const Node *step = own->span.step;
    int64_t stride = !read->output->from ? 1 : step->op == OP_CONSTANT ? step->constant.whole : 0;
    distance->is_known = stride && form.constant % stride == 0;
    distance->steps =
        distance->is_known ? form.constant / stride * (own->direction ? own->direction : 1) : 0;
    read->is_of_no_cell |= stride && !distance->is_known && !distance->is_moved;
}

/* ---- What the reads need ---- */

/* A read that is in another row must lag behind that row, or stay ahead of it. */
static void note_skew(Sweep *sweep, const Distance *distance) {
    if (is_zero(distance[0]) || is_zero(distance[1]))
        return;
    bool has_sign = distance[0].is_known && !distance[0].is_moved && !distance[1].is_moved;
    int64_t skew = !has_sign               ? llabs(distance[1].steps)
                   : distance[0].steps < 0 ? distance[1].steps
                                           : -distance[1].steps;
    sweep->has_no_skew |= !distance[1].is_known || distance[1].wraps || skew > WIDEST_SKEW;
    sweep->skew = (int)clamped(skew, sweep->skew, WIDEST_SKEW);
}

static void note_read(const SweptRead *read) {
    Sweep *sweep = read->sweep;
    int axis = 0, rank = sweep->kernel->rank;
    while (axis < rank && is_zero(read->distance[axis]))
        axis++;
    const Distance *first = &read->distance[least(axis, rank - 1)];
    sweep->reads = true;
    sweep->reads_start |= axis == rank || !first->is_known || first->is_moved || first->steps > 0;
    if (rank > 1 && !read->is_of_no_cell)
        note_skew(sweep, read->distance);
}

static const char *needs_order(Checker *checker, const SweptRead *read, int axis) {
    const char *name = read->sweep->kernel->axes[axis].named->name->text;
    return text_format(checker->module->arena,
                       "this read of '%s' needs an order on the axis '%s', which has none; mark it "
                       "'ascending' or 'descending'",
                       read->output->name, name);
}

/* Whether the read, where its modes leave it, is of the cell's own line or of another front. */
static void require_no_race(Checker *checker, const SweptRead *read, int free_axis) {
    Builder *builder = checker->builder;
    const Kernel *kernel = read->sweep->kernel;
    Node *holds = build_number(builder, LK_BOOL, false);
    for (int axis = 0; axis < kernel->rank; axis++) {
        Landing landing = land_index(builder, edges_at(read, axis), read->index[axis],
                                     read->output->extent[read->output->domain_at + axis]);
        holds = build_binary(builder, OP_OR, holds, landing.is_filled);
        if (axis == free_axis || (axis < free_axis && kernel->axes[axis].direction))
            holds =
                build_binary(builder, OP_OR, holds,
                             build_binary(builder, axis == free_axis ? OP_EQ : OP_NE, landing.index,
                                          own_index(kernel, read->output, axis)));
    }
    build(builder,
          (Node){OP_ASSERT, ARGUMENTS(holds), .text = needs_order(checker, read, free_axis)});
}

/* A read may leave its line on a free axis only if an earlier, ordered axis puts it in another
 * front. Where a mode or an index that is not known could undo that, the run checks it. */
static void check_order(Checker *checker, const SweptRead *read) {
    Sweep *sweep = read->sweep;
    bool may_be_apart = false, is_apart = false;
    for (int axis = 0; axis < sweep->kernel->rank && !read->is_of_no_cell; axis++) {
        Distance distance = read->distance[axis];
        if (is_zero(distance))
            continue;
        if (sweep->kernel->axes[axis].direction) {
            may_be_apart = true;
            is_apart |= distance.is_known && !distance.is_moved;
            continue;
        }
        if (!may_be_apart && !sweep->schedule)
            FAIL(checker, checker->builder->place, "%s", needs_order(checker, read, axis));
        sweep->last_crossed = (int)most(sweep->last_crossed, axis);
        if (!is_apart)
            require_no_race(checker, read, axis);
    }
}

static bool is_of_last_cell(const SweptRead *read) {
    const Sweep *sweep = read->sweep;
    bool is =
        sweep->inner != NO_AXIS && sweep->last_values[read->output - sweep->kernel->outputs].real;
    for (int axis = 0; is && axis < sweep->kernel->rank; axis++)
        is = read->distance[axis].is_known && read->distance[axis].steps == -(axis == sweep->inner);
    return is;
}

static void mark_before_loop(Node *node, void *context) {
    (void)context;
    node->is_before_loop = node->op == OP_LOAD;
}

/* The last cell's value is still in a register, so the loop need not wait for it to be stored. */
Number read_swept(Checker *checker, View view, Node *const *index) {
    Builder *builder = checker->builder;
    Sweep *sweep = checker->sweep;
    const Output *output = sweep->kernel->outputs;
    while (output->array != view.array)
        output++;
    SweptRead read = {sweep, output, view, .index = index + output->domain_at};
    bool has_order = false;
    for (int axis = 0; axis < sweep->kernel->rank; axis++) {
        find_distance(&read, axis);
        has_order |= sweep->kernel->axes[axis].direction != 0;
    }
    check_order(checker, &read);
    if (!has_order)
        FAIL(checker, builder->place,
             "a kernel can read its output '%s' only if an axis is 'ascending' or 'descending'",
             output->name);
    note_read(&read);
    if (!is_of_last_cell(&read))
        return load_element(checker, view, index);
    Number last =
        new_variables(builder, output->name, output->type,
                      get_number(builder, sweep->last_values[output - sweep->kernel->outputs]));
    Node *branch = build_begin(
        builder, (Node){OP_IF, ARGUMENTS(build_unary(builder, OP_NOT, sweep->follows_on))});
    set_number(builder, last, load_element(checker, view, index));
    build_end(builder, branch);
    block_visit(&branch->body, mark_before_loop, NULL);
    return get_number(builder, last);
}

/* ---- The survey ---- */

static Schedule choose_schedule(const Sweep *sweep) {
    const Kernel *kernel = sweep->kernel;
    bool has_free = false, turns_back = false, has_arrays = false, keeps_order = false;
    for (const Axis *axis = kernel->axes; axis < kernel->axes + kernel->rank; axis++) {
        has_free |= axis->direction == 0;
        turns_back |= axis->direction < 0;
    }
    for (const Output *output = kernel->outputs + kernel->per_cell;
         output < kernel->outputs + kernel->count; output++) {
        has_arrays |= output->rank > 0;
        keeps_order |= output->named->collect >= COLLECT_SET;
    }
    if (!sweep->reads && !(turns_back && keeps_order))
        return SCHEDULE_NONE;
    if (has_free && sweep->last_crossed == NO_AXIS && !keeps_order)
        return SCHEDULE_LINES;
    return has_arrays || keeps_order                 ? SCHEDULE_SERIAL
           : has_free                                ? SCHEDULE_FRONTS
           : kernel->rank > 1 && !sweep->has_no_skew ? SCHEDULE_DIAGONALS
                                                     : SCHEDULE_CHUNKS;
}

Sweep survey_sweep(Module *module, Global *global) {
    Sweep sweep = {.last_crossed = NO_AXIS, .inner = NO_AXIS};
    bool may_be_sweep = false;
    FOR_EACH (result, global->declaration->results)
        may_be_sweep |= result->name && !result->collects;
    FOR_EACH (axis, global->declaration->axes)
        may_be_sweep |= axis->direction != 0;
    if (!may_be_sweep)
        return sweep;
    begin_sweep(&sweep, begin_kernel(module, global, FOR_SURVEY));
    build_on_ranges(sweep.kernel);
    sweep.schedule = choose_schedule(&sweep);
    return sweep;
}
