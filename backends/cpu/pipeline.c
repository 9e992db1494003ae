#include "backends/cpu/pipeline.h"

#include "backends/cpu/sparse.h"

/* Slices in a row that fall in one front, or one strip. */
typedef struct Stretch {
    int layer, first, end;
} Stretch;

/* A member's stretches along one axis of the frame, sorted. */
typedef struct Stretches {
    Stretch *items;
    int *starts; /* where each front's or strip's begin, and then where the last's end */
} Stretches;

typedef struct MemberPlan {
    const SkewedMember *member;
    const Code *code;
    Stretches along[FRAME_AXES];
    Window *windows;
    Sink *sinks; /* a row for each strip, or null */
    const PointSets *points;
    uint64_t prefetches; /* see Launch */
} MemberPlan;

typedef struct Plan {
    const Pipeline *pipeline;
    MemberPlan *members;
    int fronts;
} Plan;

typedef struct Beat {
    Task task;
    const Plan *plan;
    int number;
} Beat;

/* ---- Running ---- */

static bool run_member(const MemberPlan *plan, int front, int strip, Worker *worker) {
    const Stretches *rows = &plan->along[0], *columns = &plan->along[1];
    const Step *step = plan->member->step;
    Launch launch = {.scalars = step->binding->scalars,
                     .windows = plan->windows,
                     .sinks = plan->sinks ? &plan->sinks[(ptrdiff_t)strip * step->count] : NULL,
                     .stop = worker->executor->stop,
                     .workspace = worker->workspace,
                     .prefetching = plan->prefetches,
                     .counts = counts_for(worker, step)};
    for (int i = rows->starts[front]; i < rows->starts[front + 1]; i++) {
        for (int j = columns->starts[strip]; j < columns->starts[strip + 1]; j++) {
            Stretch row = rows->items[i], column = columns->items[j];
            if (row.layer != column.layer)
                continue;
            launch.box = slices_box(plan->member, row.layer, (int[]){row.first, column.first},
                                    (int[]){row.end, column.end});
            if (!run_box(worker, step, plan->code, &launch) ||
                (plan->points->count &&
                 !apply_points(plan->points, step, plan->windows, worker->executor->math,
                               &launch.box, &launch.box)))
                return false;
        }
    }
    return true;
}

static bool run_front(const Plan *plan, int front, int strip, Worker *worker) {
    for (int i = 0; i < plan->pipeline->members; i++)
        if (!run_member(&plan->members[i], front, strip, worker))
            return false;
    return true;
}

/* In each beat, every thread runs one front. */
static bool run_beat(const Task *task, int share, Worker *worker) {
    const Beat *beat = (const Beat *)task;
    const Plan *plan = beat->plan;
    int own = beat->number - share, strip = own / plan->fronts * plan->pipeline->shares + share;
    return own < 0 || strip >= plan->pipeline->strips ||
           run_front(plan, own % plan->fronts, strip, worker);
}

/* For strips that wait for no other thread. */
static bool run_strip(const Task *task, int strip, Worker *worker) {
    const Plan *plan = ((const Beat *)task)->plan;
    bool succeeded = true;
    for (int front = 0; front < plan->fronts && succeeded; front++)
        succeeded = run_front(plan, front, strip, worker) &&
                    !atomic_load_explicit(worker->executor->stop, memory_order_relaxed);
    return succeeded;
}

/* ---- Cutting times into fronts and strips ---- */

static int slice_count(const SkewedMember *member, int along) {
    return member->slicing.layers * member->slicing.count[along];
}

static int latest_time(const Pipeline *pipeline, int along) {
    int latest = 0;
    for (int i = 0; i < pipeline->members; i++) {
        const SkewedMember *member = &pipeline->skew->members.items[i];
        for (int slice = 0; slice < slice_count(member, along); slice++)
            latest = (int)most(latest, member->times[along][slice]);
    }
    return latest;
}

/* By time: the strip that it falls in. Each gets as much work, in whole groups of rows. */
static int *cut_into_strips(Arena *arena, const Plan *plan) {
    const Pipeline *pipeline = plan->pipeline;
    int count = latest_time(pipeline, 1) + 1, *strips = NEW_ARRAY(arena, int, count), unit = 1;
    double *work = NEW_ARRAY(arena, double, count), total = 0, done = 0;
    for (const MemberPlan *own = plan->members; own < plan->members + pipeline->members; own++) {
        const Step *step = own->member->step;
        double cycles = cell_cycles(step, own->code) * (double)step->binding->cells;
        for (int slice = 0; slice < slice_count(own->member, 1); slice++)
            work[own->member->times[1][slice]] += cycles / slice_count(own->member, 1);
        total += cycles;
        unit = (int)most(unit, pipeline->skew->rank == 3 ? own->code->group_rows : 1);
    }
    unit = 4 * unit * pipeline->strips <= count ? unit : 1;
    for (int time = 0; time < count; done += work[time++])
        strips[time] =
            time % unit
                ? strips[time - 1]
                : (int)least((int64_t)((done + 0.5 * unit * work[time]) / total * pipeline->strips),
                             pipeline->strips - 1);
    for (int time = 1; time < count; time++)
        strips[time] = (int)most(strips[time], strips[time - 1]);
    return strips;
}

/* `bins` has each time's front or strip. */
static Stretches find_stretches(Arena *arena, const SkewedMember *member, int along,
                                const int *bins, int bin_count) {
    const int *times = member->times[along];
    int count = member->slicing.count[along], all = slice_count(member, along);
    Stretches found = {.starts = NEW_ARRAY(arena, int, bin_count + 2)};
    for (int i = 0; i < all; i++)
        found.starts[bins[times[i]] + 2] += i % count == 0 || bins[times[i]] != bins[times[i - 1]];
    for (int bin = 2; bin < bin_count + 2; bin++)
        found.starts[bin] += found.starts[bin - 1];
    found.items = NEW_ARRAY(arena, Stretch, found.starts[bin_count + 1]);
    for (int i = 0; i < all; i++) {
        int *end = &found.starts[bins[times[i]] + 1];
        if (i % count == 0 || bins[times[i]] != bins[times[i - 1]])
            found.items[(*end)++] = (Stretch){i / count, .first = i % count};
        found.items[*end - 1].end = i % count + 1;
    }
    return found;
}

static void cut_times(Arena *arena, Plan *plan) {
    const Pipeline *pipeline = plan->pipeline;
    int latest = latest_time(pipeline, 0), *fronts = NEW_ARRAY(arena, int, latest + 1);
    for (int time = 0; time <= latest; time++)
        fronts[time] = time / pipeline->advance;
    /* A thread's next strip must start behind the last thread's present one. */
    plan->fronts = (int)most(fronts[latest] + 1, pipeline->shares);
    const int *strips = cut_into_strips(arena, plan);
    for (MemberPlan *own = plan->members; own < plan->members + pipeline->members; own++) {
        own->along[0] = find_stretches(arena, own->member, 0, fronts, plan->fronts);
        own->along[1] = find_stretches(arena, own->member, 1, strips, pipeline->strips);
    }
}

/* ---- Scheduling ---- */

static MemberPlan place_member(Executor *executor, const SkewedMember *member, int strips) {
    const Step *step = member->step;
    MemberPlan plan = {member, code_for(executor, step->binding->kernel),
                       .windows = NEW_ARRAY(&executor->arena, Window, step->count),
                       .sinks = new_sinks(executor, step, strips)};
    for (int slot = 0; slot < step->count; slot++) {
        Value *value = step->values[slot];
        if (value->rank)
            plan.windows[slot] = slot < step->input_count ? window_of(value)
                                 : member->replaces[slot]
                                     ? take_over(executor, value, member->replaces[slot])
                                     : place_value(executor, value);
    }
    return plan;
}

static void place_steps(Executor *executor, Plan *plan) {
    const Pipeline *pipeline = plan->pipeline;
    const Skew *skew = pipeline->skew;
    const PointSets *points = find_points(executor, skew->graph, skew->first, pipeline->end);
    bool prefetches =
        should_prefetch(executor, (int64_t)skew->members.items[pipeline->members - 1].held_bytes);
    for (int index = skew->first, count = 0; index < pipeline->end; index++) {
        const Step *step = &skew->graph->steps.items[index];
        if (step->role == ROLE_PATCH)
            take_over(executor, step->values[step->count - 1], step->values[patched_slot(step)]);
        if (step->role != ROLE_MEMBER)
            continue;
        MemberPlan *own = &plan->members[count];
        *own = place_member(executor, &skew->members.items[count++], pipeline->strips);
        own->points = &points[index - skew->first];
        own->prefetches = prefetches ? own->member->met_slots : 0;
    }
}

void schedule_pipeline(Executor *executor, const Pipeline *pipeline) {
    Arena *arena = &executor->arena;
    const Skew *skew = pipeline->skew;
    Plan *plan = NEW(arena, Plan);
    *plan = (Plan){pipeline, .members = NEW_ARRAY(arena, MemberPlan, pipeline->members)};
    place_steps(executor, plan);
    cut_times(arena, plan);

    Task task = {run_beat, skew->members.items[0].step,
                 .can_repeat = pipeline->members == pipeline->end - skew->first};
    int64_t local_bytes = 0;
    for (const MemberPlan *own = plan->members; own < plan->members + pipeline->members; own++) {
        task.can_repeat &= !own->sinks;
        local_bytes = most(local_bytes, capped_product(own->member->step->binding->local_bytes,
                                                       own->code->group_cells));
    }
    int shares = pipeline->shares;
    bool waits = shares > 1 && !skew->members.items[pipeline->members - 1].is_independent;
    int beats = waits ? pipeline->strips / shares * plan->fronts + shares - 1 : 1;
    task.run = waits ? run_beat : run_strip;
    for (int number = 0; number < beats; number++) {
        Beat *beat = NEW(arena, Beat);
        *beat = (Beat){task, plan, number};
        add_task(executor, &beat->task,
                 (Pass){waits ? shares : pipeline->strips, shares,
                        number > 0 && is_enabled(executor, LK_NEIGHBOUR_WAITS)},
                 local_bytes);
    }
    for (const MemberPlan *own = plan->members; own < plan->members + pipeline->members; own++)
        if (own->sinks)
            schedule_merges(executor, own->member->step,
                            (int)(own->member->step - skew->graph->steps.items), own->sinks,
                            pipeline->strips, NULL);
    finish_probes(executor, skew->graph, skew->first, pipeline->end, plan->members[0].points);
}
