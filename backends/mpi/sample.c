#include "backends/mpi/sample.h"

#include <limits.h>

#include "backends/mpi/local.h"

enum { SLOT_BITS = 8, FIRST_CAPACITY = 256 };

static int *find_entry(const Sampler *self, Sample sample) {
    uint64_t hash =
        ((uint64_t)sample.element << SLOT_BITS ^ sample.slot) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    for (;; hash++) {
        int *entry = &self->table[hash & (self->capacity - 1)];
        const Sample *other = *entry ? &self->samples.items[*entry - 1] : NULL;
        if (!other || (other->element == sample.element && other->slot == sample.slot))
            return entry;
    }
}

static void grow(Sampler *self) {
    Arena *arena = &self->partials.cluster->arena;
    if (self->capacity > INT_MAX / 4)
        error_need(arena->error, NULL);
    self->capacity = self->capacity ? 2 * self->capacity : FIRST_CAPACITY;
    self->table = NEW_ARRAY(arena, int, self->capacity);
    for (int i = 0; i < self->samples.count; i++)
        *find_entry(self, self->samples.items[i]) = i + 1;
}

static Scalar read_sample(void *context, int slot, const int64_t *index) {
    Sampler *self = context;
    Cluster *cluster = self->partials.cluster;
    const Value *value = self->partials.step->values[slot];
    Sample sample = {.slot = slot};
    for (int axis = 0; axis < value->rank; axis++)
        sample.element = sample.element * value->extent[axis] + index[axis];
    if (2 * self->samples.count >= self->capacity)
        grow(self);
    int *entry = find_entry(self, sample);
    if (!*entry) {
        PUSH(&cluster->arena, self->samples, sample);
        *entry = self->samples.count;
    }
    if (*entry <= self->known)
        return self->values[*entry - 1];
    if (self->waits)
        error_throw(cluster->ranks.error, LK_ERROR_RUN, NOWHERE, "a sample is not known yet");
    return (Scalar){0};
}

static lk_status run_cells(Sampler *self, bool skips_faults) {
    Cluster *cluster = self->partials.cluster;
    self->partials = partials_new(cluster, self->partials.step);
    lk_status status = local_run_whole(cluster->interpreter, &self->partials, self->stand_ins,
                                       (Part){.read = read_sample, .skips_faults = skips_faults});
    if (status && status != LK_ERROR_RUN)
        error_rethrow(cluster->ranks.error);
    return status;
}

void share_samples(Cluster *cluster, Scalar *values, int count) {
    Ranks *ranks = &cluster->ranks;
    ranks_agree(ranks, LK_OK);
    TOGETHER(ranks, MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_UINT64_T, MPI_BOR,
                                  ranks->communicator));
}

static Scalar own_sample(const Sampler *self, Sample sample) {
    const Value *value = self->partials.step->values[sample.slot];
    Distribution array = value_distribution(value);
    Box own = split_box(&array.split, self->partials.cluster->ranks.own);
    Box at = element_box(value, sample.element);
    if (!box_contains(&own, &at, value->rank))
        return (Scalar){0};
    Window window = own_window(&array);
    return scalar_load(value->type, window_element(&window, value->rank, at.low));
}

void sampler_complete(Sampler *sampler) {
    Cluster *cluster = sampler->partials.cluster;
    for (;;) {
        lk_status status = run_cells(sampler, false);
        int known = sampler->known;
        if (known == sampler->samples.count) {
            if (status)
                error_rethrow(cluster->ranks.error);
            return;
        }
        /* The fault may be the work of a made-up value, and has hidden the later cells' reads. */
        if (status)
            run_cells(sampler, true);
        Scalar *values = NEW_ARRAY(&cluster->arena, Scalar, sampler->samples.count);
        for (int i = 0; i < sampler->samples.count; i++)
            values[i] =
                i < known ? sampler->values[i] : own_sample(sampler, sampler->samples.items[i]);
        share_samples(cluster, values + known, sampler->samples.count - known);
        sampler->values = values;
        sampler->known = sampler->samples.count;
    }
}
