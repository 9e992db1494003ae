#include "backends/mpi/points.h"

#include <stdlib.h>

#include "backends/mpi/built_in.h"
#include "backends/mpi/local.h"

typedef struct Point {
    int64_t row; /* its index on the set's axis */
    int64_t element, order;
    Box at;
    Partial emits;  /* of a patch */
    Scalar *sample; /* of a probe */
} Point;

typedef struct Probe {
    Sampler sampler;
    int first; /* of its samples, among all the probes' */
} Probe;

typedef struct Finder {
    Cluster *cluster;
    const Piece *piece;
    MemberState *members;
} Finder;

static int compare_points(const void *first, const void *second) {
    const Point *a = first, *b = second;
    int64_t difference = a->row != b->row           ? a->row - b->row
                         : a->element != b->element ? a->element - b->element
                                                    : a->order - b->order;
    return (difference > 0) - (difference < 0);
}

static void sort_points(PointSet *set) {
    if (set->points.count > 1)
        qsort(set->points.items, (size_t)set->points.count, sizeof(Point), compare_points);
}

static PointSet *add_set(const Finder *self, const Step *step, const Value *value) {
    const Piece *piece = self->piece;
    const Grid *grid = &piece->grids.items[piece_grid(piece, value)];
    MemberState *member = &self->members[grid->maker];
    PUSH(&self->cluster->arena, member->sets,
         (PointSet){step, maker_of(piece->graph, piece->first, value).slot, .axis = grid->axis[0]});
    return &member->sets.items[member->sets.count - 1];
}

static void add_point(const Finder *self, PointSet *set, const Value *value, Point point) {
    point.at = element_box(value, point.element);
    point.row = point.at.low[set->axis];
    point.order = set->points.count;
    PUSH(&self->cluster->arena, set->points, point);
}

/* Returns which inputs the members make, and gives every rank the others. */
static const bool *prepare_inputs(const Finder *self, const Step *step) {
    bool *is_made = NEW_ARRAY(&self->cluster->arena, bool, step->input_count);
    for (int slot = 0; slot < step->input_count; slot++) {
        is_made[slot] =
            maker_of(self->piece->graph, self->piece->first, step->values[slot]).step >= 0;
        if (!is_made[slot])
            value_replicate(self->cluster, step->values[slot]);
    }
    return is_made;
}

/* ---- Patches ---- */

/* Each element's emits are combined first, in cell order. */
static void combine_emits(PointSet *set, const Array *collector) {
    Point *points = set->points.items;
    int count = 0;
    sort_points(set);
    FOR_EACH (point, set->points) {
        bool is_same = count && points[count - 1].element == point->element;
        Partial before = is_same ? points[--count].emits : partial_of_nothing(collector);
        points[count] = *point;
        points[count++].emits = partial_combine(collector, before, point->emits);
    }
    set->points.count = count;
}

static void add_patch(const Finder *self, const Step *step) {
    Cluster *cluster = self->cluster;
    const Value *value = step->values[patched_slot(step)];
    PointSet *set = add_set(self, step, value);
    if (!step->binding) {
        add_point(self, set, value, (Point){.element = step->offset});
        return;
    }
    Partials partials = partials_new(cluster, step);
    if (local_run_whole(cluster->local, &partials, prepare_inputs(self, step), (Part){0}))
        error_rethrow(cluster->ranks.error);
    const Array *collector = step->binding->slots[step->count - 1].array;
    FOR_EACH (record, partials.slots[step->count - 1].records)
        add_point(self, set, value,
                  (Point){.element = record->element & ~RECORD_CARRY,
                          .emits = partial_of_record(collector, *record)});
    combine_emits(set, collector);
}

/* ---- Probes ---- */

static Probe *list_samples(const Finder *self, const Step *step) {
    Cluster *cluster = self->cluster;
    Probe *probe = NEW(&cluster->arena, Probe);
    probe->sampler = (Sampler){{cluster, .step = step}, .is_sampled = prepare_inputs(self, step)};
    for (int slot = step->input_count; slot < step->count; slot++) {
        Value *output = step->values[slot];
        Split whole = split_none(output->rank, output->extent);
        value_allocate(cluster, output, &whole, NULL);
    }
    if (!step->binding)
        PUSH(&cluster->arena, probe->sampler.samples, (Sample){0, step->offset});
    else if (sampler_run(&probe->sampler))
        error_rethrow(cluster->ranks.error);
    return probe;
}

static void add_probe(const Finder *self, Sampler *sampler) {
    const Step *step = sampler->partials.step;
    for (int slot = 0; slot < step->input_count; slot++) {
        if (!sampler->is_sampled[slot])
            continue;
        PointSet *set = add_set(self, step, step->values[slot]);
        for (int i = 0; i < sampler->samples.count; i++)
            if (sampler->samples.items[i].slot == slot)
                add_point(self, set, step->values[slot],
                          (Point){.element = sampler->samples.items[i].element,
                                  .sample = &sampler->values[i]});
        sort_points(set);
    }
}

void probes_finish(Cluster *cluster, const Superstep *superstep, const Probes *probes) {
    if (probes->count && superstep->split.boxes)
        share_samples(cluster, probes->values, probes->count);
    FOR_EACH (probe, probes->probes) {
        Sampler *sampler = &(*probe)->sampler;
        const Step *step = sampler->partials.step;
        sampler->known = sampler->samples.count;
        if (!step->binding)
            scalar_store(step->values[1]->type, value_distribution(step->values[1]).data,
                         sampler->values[0]);
        else if (sampler_run(sampler))
            error_rethrow(cluster->ranks.error);
    }
}

/* ---- A superstep's ---- */

Probes points_find(Cluster *cluster, const Superstep *superstep, MemberState *members) {
    const Piece *piece = &superstep->piece;
    const Step *first = &piece->graph->steps.items[piece->first];
    const Step *end = &piece->graph->steps.items[piece->end];
    Finder finder = {cluster, piece, members};
    Probes probes = {0};
    for (const Step *step = first; step < end; step++) {
        if (step->role != ROLE_PROBE)
            continue;
        Probe *probe = list_samples(&finder, step);
        probe->first = probes.count;
        probes.count += probe->sampler.samples.count;
        PUSH(&cluster->arena, probes.probes, probe);
    }
    probes.values = NEW_ARRAY(&cluster->arena, Scalar, probes.count);
    int taken = 0;
    for (const Step *step = first; step < end; step++) {
        if (step->role == ROLE_PATCH)
            add_patch(&finder, step);
        if (step->role != ROLE_PROBE)
            continue;
        Probe *probe = probes.probes.items[taken++];
        probe->sampler.values = probes.values + probe->first;
        add_probe(&finder, &probe->sampler);
    }
    return probes;
}

static const Point *first_point_from(const PointSet *set, int64_t row) {
    int first = 0;
    for (int end = set->points.count; first < end;) {
        int middle = (first + end) / 2;
        if (set->points.items[middle].row < row)
            first = middle + 1;
        else
            end = middle;
    }
    return set->points.items + first;
}

static bool apply_set(const MemberState *member, const PointSet *set, const Window *window,
                      const Box *cells) {
    const Step *step = set->step, *maker = member->partials.step;
    const Slot *output = &maker->binding->slots[set->slot];
    int rank = output->array->rank;
    const Point *end = first_point_from(set, cells->high[0]);
    for (const Point *point = first_point_from(set, cells->low[0]); point < end; point++) {
        bool is_inside = true;
        for (int axis = 0; axis < rank; axis++) {
            int along = output->reach[axis].cell_axis;
            is_inside &= output->array->components >> axis & 1 ||
                         (point->at.low[axis] >= cells->low[along] &&
                          point->at.low[axis] < cells->high[along]);
        }
        if (!is_inside)
            continue;
        char *address = window_element(window, rank, point->at.low);
        if (point->sample)
            *point->sample = scalar_load(output->array->type, address);
        else if (!step->binding)
            built_in_update(step, member->partials.cluster->graph->math, address);
        else if (!partial_apply(step->binding->slots[step->count - 1].array, address, point->emits))
            return false;
    }
    return true;
}

bool points_apply(void *member, int slot, const Window *window, const Box *made, const Box *owned) {
    const MemberState *state = member;
    FOR_EACH (set, state->sets)
        if (set->slot == slot && set->points.count &&
            !apply_set(state, set, window, set->step->role == ROLE_PATCH ? made : owned))
            return false;
    return true;
}
