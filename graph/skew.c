#include "graph/skew.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/footprint.h"
#include "graph/in_place.h"
#include "ir/access.h"
#include "ir/sink.h"

enum {
    MOST_LAYERS = 27,
    FRAME_MEMBERS = 24, /* that are looked at, to find the frame */
    WIDEST_READ = 64,   /* slices that one slice reads, on average, if they are followed singly */
    COARSEST_GRID = 4,  /* against the frame, that has its own place in it */
    SMALLEST_FIRST = 64 /* times fewer cells than the frame */
};

/* Storage, which holds one value after another. */
typedef struct Home {
    Value *latest;
    int last_use;                /* a member */
    bool is_met;                 /* see SkewedMember */
    bool is_written, is_crossed; /* see note_column() */
    Slicing slicing;
    int *written[FRAME_AXES], *read[FRAME_AXES]; /* the latest times, by layer and then by slice */
} Home;

/* What each slice of a launch reads, where the access map is too loose to say. */
typedef struct SliceReads {
    const Binding *binding;
    Slicing slicing;
    int along;
    Box *boxes; /* by layer, slice and slot */
} SliceReads;

/* ---- Slices ---- */

/* How many of the frame's cells one of these stands for, or 0 if they do not span it. */
static int scale_of(const Skew *skew, int along, int64_t extent, int layers) {
    for (int scale = 1; scale <= (layers > 1 ? 1 : COARSEST_GRID); scale *= 2)
        if (llabs(extent * scale - skew->extent[along]) <= INT64_C(2) * MOST_STAGGER * scale)
            return scale;
    return 0;
}

static void cut(Slicing *slicing, int along, int axis, const int64_t *extent, int64_t unit) {
    slicing->axis[along] = axis;
    slicing->unit[along] = unit;
    slicing->count[along] = axis == NO_AXIS ? 1 : (int)ceiling_divide(extent[axis], unit);
}

/* A domain of fewer axes than the frame lies where its reads of a whole grid say. */
static int axis_along(const Skew *skew, const Binding *binding, int along) {
    int extra = binding->kernel->rank - skew->rank;
    for (int slot = 0; extra < 0 && slot < binding->kernel->input_count; slot++) {
        const Slot *input = &binding->slots[slot];
        if (input->array->rank == skew->rank && input->reach[along].bounded)
            return input->reach[along].cell_axis;
    }
    return (int)most(along + extra, NO_AXIS);
}

static Slicing slice_domain(const Skew *skew, const Binding *binding) {
    const Function *kernel = binding->kernel;
    bool has_layers = kernel->rank > skew->rank && binding->domain.high[0] <= MOST_LAYERS;
    Slicing slicing = {.layer_axis = has_layers ? 0 : NO_AXIS,
                       .layers = has_layers ? (int)binding->domain.high[0] : 1};
    int64_t lane_unit = skew->lane_unit;
    FOR_EACH (port, kernel->results)
        lane_unit = !port->rank && collector_is_ordered(port->array) ? SUM_BLOCK : lane_unit;
    for (int along = 0; along < FRAME_AXES; along++) {
        int axis = axis_along(skew, binding, along);
        cut(&slicing, along, along && axis == slicing.axis[0] ? NO_AXIS : axis,
            binding->domain.high, axis == kernel->rank - 1 ? lane_unit : 1);
    }
    return slicing;
}

/* An array is cut as the first member to touch it is, wherever it follows that. Any way would be
 * right, but another would make slices wait for more than they need. */
static Slicing slice_array(const Skew *skew, const SkewedMember *member, int slot) {
    const Slicing *domain = &member->slicing;
    const Slot *own = &member->step->binding->slots[slot];
    int rank = own->array->rank, extra = rank - skew->rank;
    bool has_layers = extra == 1 && own->extent[0] <= MOST_LAYERS &&
                      (domain->layers > 1 ? own->reach[0].cell_axis == 0 : !own->reach[1].bounded);
    Slicing slicing = {.layer_axis = has_layers ? 0 : NO_AXIS,
                       .layers = has_layers ? (int)own->extent[0] : 1};
    for (int along = 0; along < FRAME_AXES; along++) {
        int axis = extra == 0 || has_layers ? along + extra : NO_AXIS;
        for (int other = 0; other < rank && domain->axis[along] != NO_AXIS; other++)
            if (own->reach[other].bounded && own->reach[other].cell_axis == domain->axis[along])
                axis = other;
        cut(&slicing, along, axis, own->extent, along == skew->rank - 1 ? skew->lane_unit : 1);
    }
    return slicing;
}

Box slices_box(const SkewedMember *member, int layer, const int *first, const int *end) {
    const Slicing *slicing = &member->slicing;
    Box box = member->step->binding->domain;
    if (slicing->layer_axis != NO_AXIS) {
        box.low[slicing->layer_axis] = layer;
        box.high[slicing->layer_axis] = layer + 1;
    }
    for (int along = 0; along < FRAME_AXES; along++) {
        int axis = slicing->axis[along];
        if (axis == NO_AXIS)
            continue;
        box.low[axis] = first[along] * slicing->unit[along];
        box.high[axis] = least(end[along] * slicing->unit[along], box.high[axis]);
    }
    return box;
}

/* Each slice's own place in the frame, or zero. */
static int *places_of(const Skew *skew, const Slicing *slicing, const int64_t *extent, int along) {
    int count = slicing->count[along], axis = slicing->axis[along];
    int *places = NEW_ARRAY(skew->graph->arena, int, count * slicing->layers);
    int64_t step = axis == NO_AXIS ? 0
                                   : slicing->unit[along] *
                                         scale_of(skew, along, extent[axis], slicing->layers);
    for (int i = 0; step && i < count * slicing->layers; i++)
        places[i] = (int)(i % count * step);
    return places;
}

/* ---- Homes ---- */

static Home *find_home(const Skew *skew, const Value *value) {
    FOR_EACH (home, skew->homes)
        if ((*home)->latest == value)
            return *home;
    return NULL;
}

static Home *add_home(Skew *skew, SkewedMember *member, int slot) {
    Arena *arena = skew->graph->arena;
    Value *value = member->step->values[slot];
    Home *home = NEW(arena, Home);
    *home = (Home){value, .slicing = slice_array(skew, member, slot)};
    for (int along = 0; along < FRAME_AXES; along++) {
        home->written[along] = places_of(skew, &home->slicing, value->extent, along);
        home->read[along] =
            NEW_ARRAY(arena, int, home->slicing.count[along] * home->slicing.layers);
    }
    member->held_bytes += (double)value_bytes(value);
    PUSH(arena, skew->homes, home);
    return home;
}

static bool is_pinned(const Skew *skew, const Value *value) {
    FOR_EACH (pinned, skew->pinned)
        if (*pinned == value)
            return true;
    return false;
}

/* An input's, to be updated in place; or else the last to be used of those that are free. */
static Home *home_to_reuse(const Skew *skew, const Step *step, int slot) {
    int input = input_to_replace(step, skew->end, slot, !skew->updates_in_place);
    Home *best = input >= 0 && !is_pinned(skew, step->values[input])
                     ? find_home(skew, step->values[input])
                     : NULL;
    if (best)
        return best;
    FOR_EACH (home, skew->homes) {
        const Value *old = (*home)->latest;
        if (old->last_step < skew->end && can_take_over(step->values[slot], old, old->last_step) &&
            !is_pinned(skew, old) && (!best || (*home)->last_use > best->last_use))
            best = *home;
    }
    return best;
}

/* ---- Times ---- */

static const Box *slice_reads(Skew *skew, const SkewedMember *member, int along) {
    const Binding *binding = member->step->binding;
    FOR_EACH (known, *skew->reads)
        if ((*known)->along == along && bindings_touch_alike((*known)->binding, binding) &&
            memcmp(&(*known)->slicing, &member->slicing, sizeof(Slicing)) == 0)
            return (*known)->boxes;
    Arena *arena = skew->graph->arena;
    const Slicing *slicing = &member->slicing;
    int slots = member->step->count, count = slicing->count[along];
    SliceReads *reads = NEW(arena, SliceReads);
    *reads = (SliceReads){binding, *slicing, along,
                          NEW_ARRAY(arena, Box, slicing->layers * count * slots)};
    Footprints footprints = footprints_new(arena, binding);
    for (int i = 0; i < slicing->layers * count; i++) {
        int first[FRAME_AXES] = {0}, end[] = {slicing->count[0], slicing->count[1]};
        end[along] = (first[along] = i % count) + 1;
        Box cells = slices_box(member, i / count, first, end);
        footprints_find(&footprints, &cells, &reads->boxes[(ptrdiff_t)i * slots]);
    }
    PUSH(arena, *skew->reads, reads);
    return reads->boxes;
}

/* One of a member's arrays, along one axis of the frame. */
typedef struct Meeting {
    int *times;
    bool records; /* it brings the array's times up to the member's, and not the other way */
    int count;
    int64_t extent, unit;
} Meeting;

static void meet_span(const Meeting *meeting, int *array_times, int64_t low, int64_t high) {
    int time = *meeting->times;
    for (int64_t at = low / meeting->unit; low < high && at * meeting->unit < high; at++) {
        if (meeting->records)
            array_times[at] = (int)most(array_times[at], time);
        else
            time = (int)most(time, array_times[at]);
    }
    *meeting->times = time;
}

/* The indices may pass the array's ends, and then go round them. */
static void meet_indices(const Meeting *meeting, int *array_times, int64_t low, int64_t high,
                         bool wraps) {
    int64_t extent = meeting->extent;
    meet_span(meeting, array_times, most(low, 0), least(high, extent));
    if (wraps && low < 0)
        meet_span(meeting, array_times, most(low + extent, 0), extent);
    if (wraps && high > extent)
        meet_span(meeting, array_times, 0, least(high - extent, extent));
}

/* Strips are independent if each array that is written is only ever touched, on the second axis, at
 * the cell's own index, by members that are cut alike and run at their own places. */
static void note_column(const Skew *skew, SkewedMember *member, Home *home, Reach reach) {
    const Slicing *own = &member->slicing;
    home->is_crossed |= own->axis[1] == NO_AXIS || !reach.bounded || reach.low || reach.high ||
                        own->unit[1] != home->slicing.unit[1] ||
                        member->step->binding->domain.high[own->axis[1]] != skew->extent[1];
    member->is_independent &= !(home->is_crossed && home->is_written);
    for (int i = 0; member->is_independent && i < own->layers * own->count[1]; i++)
        member->is_independent = member->times[1][i] == i % own->count[1] * own->unit[1];
}

/* The usual case, in bulk: each of a run of slices meets the array's from `low` to `high` on. */
static void meet_neighbours(int *times, int *array_times, int count, int low, int high,
                            bool records) {
    for (int offset = low; offset <= high; offset++) {
        int *to = records ? array_times + offset : times;
        const int *from = records ? times : array_times + offset;
        for (int slice = 0; slice < count; slice++)
            to[slice] = to[slice] > from[slice] ? to[slice] : from[slice];
    }
}

static bool reads_widely(const SkewedMember *member, const Box *boxes, int slot, int along,
                         const Slicing *theirs) {
    int axis = theirs->axis[along], count = member->slicing.layers * member->slicing.count[along];
    int64_t indices = 0;
    for (int i = 0; axis != NO_AXIS && i < count; i++) {
        const Box *box = &boxes[(ptrdiff_t)i * member->step->count + slot];
        indices += clamped(box->high[axis] - box->low[axis], 0,
                           theirs->count[along] * theirs->unit[along]);
    }
    return indices / theirs->unit[along] > (int64_t)WIDEST_READ * (count + theirs->count[along]);
}

/* Every slice meets every other, in linear time. */
static void meet_all(int *to, int to_count, const int *from, int from_count) {
    int latest = 0;
    for (int i = 0; i < from_count; i++)
        latest = (int)most(latest, from[i]);
    for (int i = 0; i < to_count; i++)
        to[i] = (int)most(to[i], latest);
}

static void meet(Skew *skew, SkewedMember *member, int slot, Home *home, int along,
                 int *array_times, bool records) {
    const Binding *binding = member->step->binding;
    const Slicing *own = &member->slicing, *theirs = &home->slicing;
    int axis = theirs->axis[along], count = own->count[along];
    Meeting meeting = {NULL, records, theirs->count[along],
                       axis == NO_AXIS ? 1 : binding->slots[slot].extent[axis],
                       theirs->unit[along]};
    Reach reach = binding_stencil(binding, slot, axis, own->axis[along]);
    bool is_stencil = reach.bounded && own->axis[along] != NO_AXIS && reach_is_tight(reach);
    const Box *boxes = is_stencil ? NULL : slice_reads(skew, member, along);
    if (is_stencil)
        member->reach[along] = (int)most(member->reach[along], reach.high - reach.low);
    if (along && records)
        note_column(skew, member, home, reach);
    if (boxes && reads_widely(member, boxes, slot, along, theirs)) {
        int own_count = own->layers * count, their_count = theirs->layers * meeting.count;
        member->waits_for_all |= home->is_written && 2 * value_elements(home->latest) > skew->cells;
        if (records)
            meet_all(array_times, their_count, member->times[along], own_count);
        else
            meet_all(member->times[along], own_count, array_times, their_count);
        return;
    }
    for (int layer = 0; layer < own->layers; layer++) {
        Box cells = slices_box(member, layer, (int[FRAME_AXES]){0}, own->count);
        Box whole = binding_box(binding, slot, &cells);
        for (int slice = 0; slice < count; slice++) {
            int at = layer * count + slice;
            const Box *box = boxes ? &boxes[(ptrdiff_t)at * member->step->count + slot] : &whole;
            int64_t low = axis == NO_AXIS ? 0 : box->low[axis],
                    high = axis == NO_AXIS ? 1 : box->high[axis];
            if (is_stencil) {
                low = slice * own->unit[along] + reach.low;
                low = reach.moves ? least(low, meeting.extent - 1) : low;
                high = (slice + 1) * own->unit[along] + reach.high;
            } else if (!box_cells(box, binding->slots[slot].array->rank)) {
                continue;
            }
            int run = 1;
            if (is_stencil && own->unit[along] == meeting.unit && low >= 0)
                run = (int)clamped((meeting.extent - high) / meeting.unit + 1, 1, count - slice);
            meeting.times = &member->times[along][at];
            bool is_some =
                theirs->layer_axis != NO_AXIS && box->low[0] >= 0 && box->high[0] <= theirs->layers;
            for (int64_t other = is_some ? box->low[0] : 0;
                 other < (is_some ? box->high[0] : theirs->layers); other++) {
                int *layer_times = array_times + other * (int64_t)meeting.count;
                if (run > 1)
                    meet_neighbours(meeting.times, layer_times, run, (int)(low / meeting.unit),
                                    (int)((high - 1) / meeting.unit), records);
                else
                    meet_indices(&meeting, layer_times, low, high, reach.wraps);
            }
            slice += run - 1;
        }
    }
}

static void find_times(Skew *skew, SkewedMember *member, Home *const *homes, int along) {
    const Step *step = member->step;
    const Slicing *slicing = &member->slicing;
    int *times = member->times[along] = places_of(skew, slicing, step->binding->domain.high, along);
    int middle = slicing->count[along] / 2, place = times[middle];
    for (int slot = 0; slot < step->count; slot++) {
        if (homes[slot])
            meet(skew, member, slot, homes[slot], along, homes[slot]->written[along], false);
        if (homes[slot] && slot >= step->input_count)
            meet(skew, member, slot, homes[slot], along, homes[slot]->read[along], false);
    }
    for (int slot = 0; slot < step->count; slot++)
        if (homes[slot])
            meet(skew, member, slot, homes[slot], along,
                 (slot < step->input_count ? homes[slot]->read : homes[slot]->written)[along],
                 true);
    if (place)
        member->skew[along] = (int)most(member->skew[along], times[middle] - place);
}

/* ---- Steps ---- */

/* Whether a member goes through all of a large array, row by row. */
static bool sweeps(const Skew *skew, const SkewedMember *member, int slot) {
    const Binding *binding = member->step->binding;
    const Slot *own = &binding->slots[slot];
    int followed = 0;
    for (int axis = 0; axis < own->array->rank; axis++) {
        Reach reach = own->reach[axis];
        if (reach.bounded && reach.cell_axis != NO_AXIS)
            followed += own->extent[axis] <=
                        (binding->domain.high[reach.cell_axis] + MOST_STAGGER) * reach.times;
    }
    return followed == binding->kernel->rank && member->slicing.axis[0] != NO_AXIS &&
           SMALLEST_FIRST * value_elements(member->step->values[slot]) >= skew->cells;
}

static void add_member(Skew *skew, const Step *step) {
    Arena *arena = skew->graph->arena;
    SkewedMember member = skew->members.count ? skew->members.items[skew->members.count - 1]
                                              : (SkewedMember){.is_independent = true};
    member.step = step;
    member.slicing = slice_domain(skew, step->binding);
    member.replaces = NEW_ARRAY(arena, Value *, step->count);
    member.met_slots = 0;
    Home **homes = NEW_ARRAY(arena, Home *, step->count);
    for (int slot = 0; slot < step->count; slot++) {
        Value *value = step->values[slot];
        if (!value->rank || !value_elements(value))
            continue;
        bool is_output = slot >= step->input_count;
        Home *home = is_output ? home_to_reuse(skew, step, slot) : find_home(skew, value);
        member.replaces[slot] = home && is_output ? home->latest : NULL;
        home = homes[slot] = home ? home : add_home(skew, &member, slot);
        member.written_bytes += is_output && !home->is_written ? (double)value_bytes(value) : 0;
        bool meets = !home->is_met && sweeps(skew, &member, slot);
        member.met_slots |= (uint64_t)meets << slot;
        home->is_met |= meets;
        home->is_written |= is_output;
        home->latest = value;
        home->last_use = skew->members.count;
    }
    member.spent_bytes = 0;
    FOR_EACH (home, skew->homes)
        if (!(*home)->is_written && (*home)->latest->last_step < skew->end)
            member.spent_bytes += (double)value_bytes((*home)->latest);
    for (int along = 0; along < FRAME_AXES; along++)
        find_times(skew, &member, homes, along);
    PUSH(arena, skew->members, member);
}

static void add_small_step(Skew *skew, const Step *step) {
    if (step->role == ROLE_PATCH)
        find_home(skew, step->values[patched_slot(step)])->latest = step->values[step->count - 1];
    for (int slot = 0; slot < step->input_count; slot++)
        if ((step->role == ROLE_PROBE || step->role == ROLE_AFTER) &&
            maker_of(skew->graph, skew->first, step->values[slot]).step < 0)
            PUSH(skew->graph->arena, skew->pinned, step->values[slot]);
}

bool skew_extend(Skew *skew, const Group *group) {
    const Step *steps = skew->graph->steps.items;
    if (skew->end == group->end || steps[skew->end].role != ROLE_MEMBER)
        return false;
    add_member(skew, &steps[skew->end]);
    for (skew->end++; skew->end < group->end && steps[skew->end].role != ROLE_MEMBER; skew->end++) {
        const Step *step = &steps[skew->end];
        if (step->role == ROLE_PATCH &&
            maker_of(skew->graph, skew->first, step->values[patched_slot(step)]).step < 0)
            break;
        add_small_step(skew, step);
    }
    return true;
}

Skew *skew_new(const Graph *graph, const Group *group, int first, int64_t lane_unit,
               bool updates_in_place, KnownReads *reads) {
    const Step *steps = graph->steps.items;
    const Binding *largest = steps[first].binding;
    for (int index = first; index < least(group->end, first + FRAME_MEMBERS); index++)
        if (steps[index].role == ROLE_MEMBER && steps[index].binding->cells > largest->cells)
            largest = steps[index].binding;
    int rank = largest->kernel->rank;
    int layered = rank > FRAME_AXES && largest->domain.high[0] <= MOST_LAYERS &&
                  largest->domain.high[1] > MOST_LAYERS;
    if (rank < FRAME_AXES || SMALLEST_FIRST * steps[first].binding->cells < largest->cells)
        return NULL;
    Skew skew = {graph,
                 first,
                 first,
                 rank - layered,
                 {largest->domain.high[layered], largest->domain.high[layered + 1]},
                 largest->cells,
                 lane_unit,
                 updates_in_place,
                 .reads = reads};
    return arena_copy(graph->arena, &skew, sizeof skew);
}
