#include "graph/group.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/idioms/rewrite.h"

enum {
    MOST_SMALL_CELLS = 1 << 14,
    CELLS_PER_SMALL_CELL = 256, /* of the grid; one thread runs a patch or a probe */
    MOST_SLOTS = 64
};

/* The group that is being grown. */
typedef struct Grower {
    Graph *graph;
    Group group;
    const Binding *leader;
    bool is_forced, is_loose, coarsens;
    bool wraps, is_staggered; /* on the first axis */
} Grower;

int patched_slot(const Step *patch) {
    return patch->binding ? patch->binding->kernel->results.items[0].array->from->slot : 0;
}

Maker maker_of(const Graph *graph, int first, const Value *value) {
    while (value->first_step >= first) {
        const Step *step = &graph->steps.items[value->first_step];
        if (step->role == ROLE_MEMBER)
            return (Maker){value->first_step, step_slot(step, step->input_count, value)};
        if (step->role != ROLE_PATCH)
            break;
        value = step->values[patched_slot(step)];
    }
    return (Maker){-1, 0};
}

Reach reach_in_group(const Step *step, int slot, int axis, int cell_axis) {
    if (!(step->halved >> cell_axis & 1) || axis == NO_AXIS)
        return binding_stencil(step->binding, slot, axis, cell_axis);
    Reach reach = step->binding->slots[slot].reach[axis];
    if (!reach.bounded || reach.cell_axis != cell_axis || reach.times != 2 || reach.over != 1 ||
        reach.wraps)
        return (Reach){0};
    int furthest = (int)most(llabs(reach.low), llabs(reach.high));
    reach.low = reach.moves ? -furthest : (int)least(reach.low, 0);
    reach.high = reach.moves ? furthest : (int)most(reach.high, 0);
    return reach;
}

Reach reach_of_made(const Graph *graph, const Step *step, int slot, Maker maker, int cell_axis) {
    const Array *written = graph->steps.items[maker.step].binding->slots[maker.slot].array;
    int axis = axis_following(written, cell_axis);
    Reach reach = reach_in_group(step, slot, axis, cell_axis);
    reach.bounded &= axis == axis_moving_with(step->binding->slots[slot].array, cell_axis) &&
                     -reach.low <= WIDEST_HALO && reach.high <= WIDEST_HALO;
    return reach;
}

/* Whether a value is made by a step that has to wait for the tiles. */
static bool is_late(const Grower *grower, const Value *value) {
    if (value->first_step < grower->group.first)
        return false;
    Role role = grower->graph->steps.items[value->first_step].role;
    return role == ROLE_PROBE || role == ROLE_AFTER;
}

static bool is_small(const Grower *grower, const Step *step) {
    int64_t few = grower->is_forced
                      ? MOST_SMALL_CELLS
                      : least(MOST_SMALL_CELLS, grower->leader->cells / CELLS_PER_SMALL_CELL);
    for (int slot = step->input_count; step->binding && slot < step->count; slot++)
        if (step->values[slot]->rank == 0 || step->values[slot]->extent[0] < 0)
            return false;
    return !step->part && step->count <= MOST_SLOTS &&
           (!step->binding ||
            (step->binding->cells <= few && !kernel_sweeps(step->binding->kernel)));
}

/* ---- Members ---- */

static Obstacle obstacle_to_tiles(const Step *step) {
    if (!step->binding)
        return (Obstacle){"a step that is no kernel comes between the calls", NULL, step->place};
    const Function *kernel = step->binding->kernel;
    if (step->binding->cells == 0 || step->count > MOST_SLOTS)
        return (Obstacle){"the next kernel's domain has another shape", NULL, step->place};
    if (has_rewrite(kernel))
        return (Obstacle){"a rewrite takes the place of", kernel->name, step->place};
    FOR_EACH (port, kernel->results)
        if (port->array->kind == ARRAY_COLLECTOR && port->rank)
            return (Obstacle){port->array->is_swept ? "a sweep sets, in order, the array"
                                                    : "cells emit to the array",
                              port->name, step->place};
    return (Obstacle){0};
}

/* A small step is better off as a probe, if what it reads has no map. */
static Obstacle add_loose_member(Grower *grower, const Step *step) {
    bool is_mapped = true, reads_made = false;
    for (int slot = 0; slot < step->input_count; slot++) {
        const Slot *input = &step->binding->slots[slot];
        if (is_late(grower, step->values[slot]))
            return (Obstacle){"a step that is no stencil makes", input->array->name, step->place};
        bool is_made = maker_of(grower->graph, grower->group.first, step->values[slot]).step >= 0;
        reads_made |= is_made;
        for (int axis = 0; is_made && axis < input->array->rank; axis++)
            is_mapped &= input->reach[axis].bounded;
    }
    if (!(is_mapped && reads_made) && !grower->is_forced && is_small(grower, step))
        return (Obstacle){"the next kernel's domain has another shape", NULL, step->place};
    grower->leader = step->binding->cells > grower->leader->cells ? step->binding : grower->leader;
    return (Obstacle){0};
}

static Obstacle add_member(Grower *grower, const Step *step) {
    Obstacle obstacle = obstacle_to_tiles(step);
    if (obstacle.reason || grower->is_loose)
        return obstacle.reason ? obstacle : add_loose_member(grower, step);
    const Binding *binding = step->binding;
    const Obstacle misfit = {"the next kernel's domain has another shape", NULL, step->place};
    int64_t stagger = llabs(binding->domain.high[0] - grower->leader->domain.high[0]);
    if (binding->kernel->rank != grower->leader->kernel->rank || stagger > MOST_STAGGER)
        return misfit;
    bool wraps = grower->wraps, is_staggered = grower->is_staggered || stagger;
    for (int slot = 0; slot < step->input_count; slot++) {
        const char *name = binding->slots[slot].array->name;
        if (is_late(grower, step->values[slot]))
            return (Obstacle){"a step that is no stencil makes", name, step->place};
        Maker maker = maker_of(grower->graph, grower->group.first, step->values[slot]);
        if (maker.step < 0)
            continue;
        Reach reach = reach_of_made(grower->graph, step, slot, maker, 0);
        if (!reach.bounded)
            return (Obstacle){reach.low || reach.high
                                  ? "a cell reads too far from its own in"
                                  : "a cell's own index does not bound its reads of",
                              name, step->place};
        wraps |= reach.wraps;
    }
    if (wraps && is_staggered) /* rows past the ends need one period for all */
        return misfit;
    grower->wraps = wraps;
    grower->is_staggered = is_staggered;
    return (Obstacle){0};
}

/* Whether it reads something that the group makes, and all of that near its own cells. */
static bool reads_nearby(const Grower *grower, const Step *step) {
    bool reads_made = false;
    for (int slot = 0; slot < step->input_count; slot++) {
        const Value *value = step->values[slot];
        Maker maker = maker_of(grower->graph, grower->group.first, value);
        if (is_late(grower, value))
            return false;
        reads_made |= maker.step >= 0;
        for (int along = 0; maker.step >= 0 && along < step->binding->kernel->rank; along++) {
            Reach reach = reach_of_made(grower->graph, step, slot, maker, along);
            if (!reach.bounded || reach.wraps ||
                value->extent[axis_moving_with(step->binding->slots[slot].array, along)] <=
                    (step->binding->domain.high[along] - 1) << (step->halved >> along & 1))
                return false;
        }
    }
    return reads_made;
}

/* Sets the axes on which a step has half of the group's cells, if it can be a member so. */
static bool add_coarse_member(const Grower *grower, Step *step) {
    const Binding *binding = step->binding, *leader = grower->leader;
    if (!grower->coarsens || obstacle_to_tiles(step).reason || step->part ||
        kernel_collects(binding->kernel) || binding->kernel->rank != leader->kernel->rank ||
        leader->kernel->rank < 2)
        return false;
    bool fits = true;
    for (int axis = 0; axis < leader->kernel->rank; axis++) {
        int64_t fine = leader->domain.high[axis], own = binding->domain.high[axis];
        step->halved |= (unsigned)(own != fine) << axis;
        fits &= own == fine || llabs(2 * own - fine) <= 1;
    }
    step->halved = fits && reads_nearby(grower, step) ? step->halved : 0;
    return step->halved;
}

/* ---- Small steps ---- */

/* Whether one of the group's steps before `index` reads the value, leaving aside probes or not. */
static bool is_read_before(const Grower *grower, const Value *value, int index, bool by_probes) {
    for (int at = (int)most(value->first_step + 1, grower->group.first); at < index; at++) {
        const Step *step = &grower->graph->steps.items[at];
        if ((by_probes || step->role != ROLE_PROBE) && step_slot(step, 0, value) >= 0)
            return true;
    }
    return false;
}

/* `made` has a bit for each input that members make. */
static bool is_patch(const Grower *grower, const Step *step, int index, uint64_t made) {
    const Function *kernel = step->binding ? step->binding->kernel : NULL;
    if (kernel
            ? kernel->results.count != 1 || !kernel->results.items[0].array->from
            : step->kind != STEP_UPDATE && (step->kind != STEP_SET_SLICE || step->values[1]->rank))
        return false;
    int slot = patched_slot(step);
    return made == UINT64_C(1) << slot && value_dies_at(step->values[slot], index) &&
           values_are_alike(step->values[slot], step->values[step->count - 1]) &&
           !is_read_before(grower, step->values[slot], index, false) &&
           !(kernel && count_reads(kernel, slot));
}

static bool is_probe(const Grower *grower, const Step *step, uint64_t made) {
    return step->binding ? !kernel_collects(step->binding->kernel) &&
                               is_oblivious_to(grower->graph->arena, step->binding->kernel, made)
                         : step->kind == STEP_ELEMENT;
}

/* ROLE_MEMBER if it can have no other. */
static Role role_of_small(const Grower *grower, const Step *step, int index) {
    uint64_t made = 0;
    bool waits = false, frees_input = false;
    for (int slot = 0; slot < step->input_count; slot++) {
        const Value *value = step->values[slot];
        made |= (uint64_t)(maker_of(grower->graph, grower->group.first, value).step >= 0) << slot;
        waits |= is_late(grower, value);
        frees_input |= value_dies_at(value, index) && is_read_before(grower, value, index, true);
    }
    if (!made)
        return waits || frees_input ||
                       value_elements(step->values[step->count - 1]) > MOST_SMALL_CELLS
                   ? ROLE_AFTER
                   : ROLE_BEFORE;
    return waits                                 ? ROLE_MEMBER
           : is_patch(grower, step, index, made) ? ROLE_PATCH
           : is_probe(grower, step, made)        ? ROLE_PROBE
                                                 : ROLE_MEMBER;
}

/* ---- Groups ---- */

static const char *const GRAPH_ENDS[] = {
    [BATCH_IS_FULL] = NULL,
    [BATCH_IS_AWAITED] = "the plan needs a result from the kernels after each call",
    [BATCH_IS_LAST] = "the plan ends there",
};

static Group grow_group(Grower grower, int first) {
    Graph *graph = grower.graph;
    Step *leader = &graph->steps.items[first];
    Group *group = &grower.group;
    *group = (Group){first, first + 1, .ended_by = obstacle_to_tiles(leader)};
    grower.leader = leader->binding;
    leader->role = ROLE_MEMBER;
    if (group->ended_by.reason)
        return *group;
    for (; group->end < graph->steps.count; group->end++) {
        Step *step = &graph->steps.items[group->end];
        group->ended_by = add_member(&grower, step);
        step->role = group->ended_by.reason && is_small(&grower, step)
                         ? role_of_small(&grower, step, group->end)
                         : ROLE_MEMBER;
        if (group->ended_by.reason && step->role == ROLE_MEMBER) {
            group->end += add_coarse_member(&grower, step);
            return *group;
        }
    }
    group->ended_by =
        (Obstacle){GRAPH_ENDS[graph->occasion], NULL, graph->steps.items[group->end - 1].place};
    return *group;
}

static void cut_into_groups(Grower grower) {
    Graph *graph = grower.graph;
    FOR_EACH (step, graph->steps)
        step->halved = 0;
    for (int first = 0; first < graph->steps.count;) {
        Group group = grow_group(grower, first);
        PUSH(graph->arena, graph->groups, group);
        first = group.end;
    }
}

void find_groups(Graph *graph, bool is_forced, bool coarsens) {
    graph->groups.count = 0;
    cut_into_groups((Grower){graph, .is_forced = is_forced, .coarsens = coarsens});
}

Graph *with_loose_groups(const Graph *graph, bool is_forced) {
    Graph *loose = arena_copy(graph->arena, graph, sizeof *graph);
    loose->steps.items =
        arena_copy(graph->arena, graph->steps.items, sizeof(Step) * (size_t)graph->steps.count);
    loose->steps.capacity = graph->steps.count;
    loose->groups.items = NULL;
    loose->groups.count = loose->groups.capacity = 0;
    cut_into_groups((Grower){loose, .is_forced = is_forced, .is_loose = true});
    return loose;
}

int piece_end(const Graph *graph, const Group *group, int first, int *members) {
    int wanted = *members, end = first;
    for (*members = 0; end < group->end; end++) {
        const Step *step = &graph->steps.items[end];
        if (step->role == ROLE_MEMBER && *members == wanted)
            break;
        if (step->role == ROLE_PATCH &&
            maker_of(graph, first, step->values[patched_slot(step)]).step < 0)
            break;
        *members += step->role == ROLE_MEMBER;
    }
    return end;
}
