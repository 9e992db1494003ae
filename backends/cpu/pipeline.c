#include "backends/cpu/pipeline.h"

#include "backends/cpu/prefetch.h"
#include "backends/cpu/sparse.h"
#include "threads/backoff.h"
#include "threads/event_count.h"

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

/* A count that threads share, in cache lines of its own. */
typedef struct Counter {
    _Atomic int64_t value;
    char padding[2 * CACHE_LINE];
} Counter;

/* Its counters go on rising if it is repeated. */
typedef struct Plan {
    Task task;
    const Pipeline *pipeline;
    MemberPlan *members;
    int fronts;
    bool prefetches;
    Counter *started; /* strips; null if they are independent */
    Counter *done;    /* fronts, by strip */
    EventCount *advanced;
} Plan;

/* ---- Running ---- */

/* Goes through the boxes that a member has in one front of one strip. */
typedef struct Boxes {
    const MemberPlan *plan;
    int front, strip;
    int row, column; /* stretches, from the first of those */
} Boxes;

static bool next_box(Boxes *boxes, Box *box) {
    const Stretches *rows = &boxes->plan->along[0], *columns = &boxes->plan->along[1];
    int first_row = rows->starts[boxes->front], first_column = columns->starts[boxes->strip];
    for (; first_row + boxes->row < rows->starts[boxes->front + 1];
         boxes->row++, boxes->column = 0) {
        while (first_column + boxes->column < columns->starts[boxes->strip + 1]) {
            Stretch row = rows->items[first_row + boxes->row];
            Stretch column = columns->items[first_column + boxes->column++];
            if (row.layer != column.layer)
                continue;
            *box = slices_box(boxes->plan->member, row.layer, (int[]){row.first, column.first},
                              (int[]){row.end, column.end});
            return true;
        }
    }
    return false;
}

static bool run_member(Boxes boxes, Upcoming *upcoming, int64_t pace, Worker *worker) {
    const MemberPlan *plan = boxes.plan;
    const Step *step = plan->member->step;
    Launch launch = {.scalars = step->binding->scalars,
                     .windows = plan->windows,
                     .sinks =
                         plan->sinks ? &plan->sinks[(ptrdiff_t)boxes.strip * step->count] : NULL,
                     .stop = worker->executor->stop,
                     .workspace = worker->workspace,
                     .upcoming = upcoming,
                     .pace = pace,
                     .prefetching = plan->prefetches,
                     .counts = counts_for(worker, step)};
    while (next_box(&boxes, &launch.box))
        if (!run_box(worker, step, plan->code, &launch) ||
            (plan->points->count &&
             !apply_points(plan->points, step, plan->windows, worker->executor->math, &launch.box,
                           &launch.box)))
            return false;
    return true;
}

/* Of a stencil's rows, only the furthest on are new. What the strip before has just written is left
 * out, since asking for that early takes it from under the thread that is at work there. */
static void add_upcoming(Prefetcher *prefetcher, const MemberPlan *plan, int slot,
                         const Box *cells) {
    const Step *step = plan->member->step;
    const Slot *own = &step->binding->slots[slot];
    Box box = binding_box(step->binding, slot, cells);
    for (int axis = 0; axis < own->array->rank; axis++) {
        Reach reach = own->reach[axis];
        if (reach.bounded && reach.cell_axis == plan->member->slicing.axis[0]) {
            box.low[axis] += reach.high - reach.low;
            prefetcher_add(prefetcher, step->values[slot], &plan->windows[slot], box, axis);
            return;
        }
    }
}

/* Takes the middle front for a model of all. Returns the cycles that it takes. */
static double list_upcoming(const Plan *plan, int strip, Prefetcher *prefetcher) {
    double cycles = 0;
    for (const MemberPlan *own = plan->members; own < plan->members + plan->pipeline->members;
         own++) {
        const Step *step = own->member->step;
        Boxes boxes = {own, plan->fronts / 2, .strip = strip};
        for (Box cells; next_box(&boxes, &cells);) {
            cycles += spare_cycles(step, own->code) *
                      (double)box_cells(&cells, step->binding->kernel->rank);
            for (uint64_t slots = own->member->met_slots; slots; slots &= slots - 1)
                add_upcoming(prefetcher, own, __builtin_ctzll(slots), &cells);
        }
    }
    return cycles;
}

static bool run_front(const Plan *plan, int front, int strip, Prefetcher *prefetcher,
                      const int64_t *paces, Worker *worker) {
    prefetcher_aim(prefetcher, front + 1 - plan->fronts / 2);
    for (int i = 0; i < plan->pipeline->members; i++)
        if (!run_member((Boxes){&plan->members[i], front, .strip = strip}, &prefetcher->upcoming,
                        paces[i], worker))
            return false;
    return true;
}

static bool is_stopped(const Worker *worker) {
    return atomic_load_explicit(worker->executor->stop, memory_order_relaxed);
}

static void wait_for(const Plan *plan, const Counter *counter, int64_t value,
                     const Worker *worker) {
    static const double LONGEST_SLEEP = 1e-3; /* seconds, between looks at the stop flag */
    for (Backoff backoff = {0}; counter->value < value && !is_stopped(worker);) {
        if (backoff_pause(&backoff) != BACKOFF_SLEEP)
            continue;
        unsigned key = event_count_prepare(plan->advanced);
        if (counter->value < value)
            event_count_wait(plan->advanced, key, LONGEST_SLEEP);
    }
}

/* Strips start in order, whichever items the workers have, so the one waited for is under way. */
static bool run_strip(const Task *task, int item, Worker *worker) {
    const Plan *plan = (const Plan *)task;
    int64_t turn = plan->started ? plan->started->value++ : item;
    int strip = (int)(turn % plan->pipeline->strips);
    int64_t done = turn / plan->pipeline->strips * plan->fronts;
    Prefetcher prefetcher;
    prefetcher.count = 0;
    double cycles = plan->prefetches ? list_upcoming(plan, strip, &prefetcher) : 0;
    double bytes = prefetcher_bytes(&prefetcher);
    int64_t paces[plan->pipeline->members];
    for (int i = 0; i < plan->pipeline->members; i++)
        paces[i] = pace_for(plan->members[i].member->step, plan->members[i].code, bytes, cycles);
    for (int front = 0; front < plan->fronts; front++) {
        if (plan->started && strip > 0)
            wait_for(plan, &plan->done[strip - 1], done + 1, worker);
        if (is_stopped(worker) || !run_front(plan, front, strip, &prefetcher, paces, worker))
            return false;
        if (!plan->started)
            continue;
        plan->done[strip].value = ++done;
        event_count_notify(plan->advanced);
    }
    return true;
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
    plan->fronts = fronts[latest] + 1;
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
    for (int index = skew->first, count = 0; index < pipeline->end; index++) {
        const Step *step = &skew->graph->steps.items[index];
        if (step->role == ROLE_PATCH)
            take_over(executor, step->values[step->count - 1], step->values[patched_slot(step)]);
        if (step->role != ROLE_MEMBER)
            continue;
        MemberPlan *own = &plan->members[count];
        *own = place_member(executor, &skew->members.items[count++], pipeline->strips);
        own->points = &points[index - skew->first];
        own->prefetches = plan->prefetches && own->code->is_light ? own->member->met_slots : 0;
    }
}

void schedule_pipeline(Executor *executor, const Pipeline *pipeline) {
    Arena *arena = &executor->arena;
    const Skew *skew = pipeline->skew;
    Plan *plan = NEW(arena, Plan);
    *plan = (Plan){
        {run_strip, skew->members.items[0].step, pipeline->members == pipeline->end - skew->first},
        pipeline,
        .members = NEW_ARRAY(arena, MemberPlan, pipeline->members)};
    plan->prefetches =
        should_prefetch(executor, (int64_t)skew->members.items[pipeline->members - 1].held_bytes);
    place_steps(executor, plan);
    cut_times(arena, plan);

    int64_t local_bytes = 0;
    for (const MemberPlan *own = plan->members; own < plan->members + pipeline->members; own++) {
        plan->task.can_repeat &= !own->sinks;
        local_bytes = most(local_bytes, capped_product(own->member->step->binding->local_bytes,
                                                       own->code->group_cells));
    }
    if (pipeline->shares > 1 && !skew->members.items[pipeline->members - 1].is_independent) {
        plan->started = NEW(arena, Counter);
        plan->done = NEW_ARRAY(arena, Counter, pipeline->strips);
        plan->advanced = NEW(arena, EventCount);
    }
    add_task(executor, &plan->task, (Pass){pipeline->strips, .shares = pipeline->shares},
             local_bytes);
    for (const MemberPlan *own = plan->members; own < plan->members + pipeline->members; own++)
        if (own->sinks)
            schedule_merges(executor, own->member->step,
                            (int)(own->member->step - skew->graph->steps.items), own->sinks,
                            pipeline->strips, 1, NULL);
    finish_probes(executor, skew->graph, skew->first, pipeline->end, plan->members[0].points);
}
