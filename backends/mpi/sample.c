#include "backends/mpi/sample.h"

#include <limits.h>

#include "backends/mpi/share.h"

enum { SLOT_BITS = 8, FIRST_CAPACITY = 256 };

typedef struct Entry {
    int64_t element;
    int slot, number; /* one more than its place among the samples; 0 in an empty entry */
} Entry;

/* Every rank meets the same elements in the same order, so only their values need to travel. */
typedef struct Sampler {
    Harvest harvest; /* first, so that harvest_take() can be given the sampler */
    const Stage *stage;
    LIST(Scalar) samples; /* a new one is zero on all ranks but its owner */
    int known;            /* how many of them have been shared */
    Entry *entries;       /* an open hash table, at most half full */
    int capacity;
} Sampler;

static Entry *find_entry(const Sampler *self, int slot, int64_t element) {
    uint64_t hash = ((uint64_t)element << SLOT_BITS ^ slot) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    for (;; hash++) {
        Entry *entry = &self->entries[hash & (self->capacity - 1)];
        if (!entry->number || (entry->element == element && entry->slot == slot))
            return entry;
    }
}

static void grow(Sampler *self) {
    Arena *arena = &self->harvest.cluster->arena;
    const Entry *old = self->entries;
    int count = self->capacity;
    if (count > INT_MAX / 4)
        error_need(arena->error, NULL);
    self->entries = NEW_ARRAY(arena, Entry, count ? 2 * count : FIRST_CAPACITY);
    self->capacity = count ? 2 * count : FIRST_CAPACITY;
    for (int i = 0; i < count; i++)
        if (old[i].number)
            *find_entry(self, old[i].slot, old[i].element) = old[i];
}

static Scalar read_sample(void *context, int slot, const int64_t *index) {
    Sampler *self = context;
    Cluster *cluster = self->harvest.cluster;
    const Value *value = self->stage->step->values[slot];
    int64_t in_row = 0, row_elements = 1;
    for (int axis = 1; axis < value->rank; row_elements *= value->extent[axis++])
        in_row = in_row * value->extent[axis] + index[axis];
    if (2 * self->samples.count >= self->capacity)
        grow(self);
    int64_t element = index[0] * row_elements + in_row;
    Entry *entry = find_entry(self, slot, element);
    if (!entry->number) {
        Spread spread = value_spread(value);
        spread.whole.data = NULL;
        const char *row = spread_rows(cluster, &spread, (Rows){index[0], index[0] + 1});
        PUSH(&cluster->arena, self->samples,
             row ? scalar_load(value->type, row + in_row * type_size(value->type)) : (Scalar){0});
        *entry = (Entry){element, slot, self->samples.count};
    }
    if (entry->number <= self->known)
        return self->samples.items[entry->number - 1];
    if (self->stage->approach.has_open_loop)
        error_throw(cluster->ranks.error, LK_ERROR_RUN, NOWHERE, "a sample is not known yet");
    return (Scalar){0};
}

static lk_status run_cells(Sampler *self, const Sweep *sweep, bool skips_faults, Band *band) {
    Cluster *cluster = self->harvest.cluster;
    self->harvest = harvest_new(cluster, self->stage->step);
    Part part = {.context = self,
                 .take_sinks = harvest_take,
                 .read = read_sample,
                 .skips_faults = skips_faults};
    *band = band_prepare(cluster, sweep, ALL_ROWS, part, NULL);
    band->work.backend = cluster->interpreter;
    lk_status status = band_run(cluster, band);
    if (status && status != LK_ERROR_RUN)
        error_rethrow(cluster->ranks.error);
    return status;
}

Band sample_run(Cluster *cluster, const Sweep *sweep, Harvest *harvest) {
    Ranks *ranks = &cluster->ranks;
    Sampler self = {*harvest, .stage = &sweep->stages.items[0]};
    for (;;) {
        Band band;
        lk_status status = run_cells(&self, sweep, false, &band);
        if (self.known == self.samples.count) {
            if (status)
                error_rethrow(ranks->error);
            *harvest = self.harvest;
            return band;
        }
        /* The fault may be the work of a made-up value, and has hidden the later cells' reads. */
        if (status)
            run_cells(&self, sweep, true, &band);
        ranks_agree(ranks, LK_OK);
        TOGETHER(ranks, MPI_Allreduce(MPI_IN_PLACE, self.samples.items + self.known,
                                      self.samples.count - self.known, MPI_UINT64_T, MPI_BOR,
                                      ranks->communicator));
        self.known = self.samples.count;
    }
}
