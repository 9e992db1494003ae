#include "backends/mpi/band.h"

#include <string.h>

#include "backends/mpi/collect.h"
#include "backends/mpi/share.h"
#include "base/numbers.h"

/* An array that the sweep reads or writes. */
typedef struct Strand {
    const Value *value;
    Rows needed;   /* by the band's steps */
    bool has_halo; /* the same on every rank, unlike the rows */
    Value *local;
} Strand;

typedef struct Preparation {
    Cluster *cluster;
    const Sweep *sweep;
    bool is_alone; /* it is the rank's only band, and so may use the margins */
    LIST(Strand) strands;
    Band band;
} Preparation;

static Strand *strand_of(Preparation *self, const Value *value) {
    for (int i = self->strands.count - 1; i >= 0; i--)
        if (self->strands.items[i].value == value)
            return &self->strands.items[i];
    PUSH(&self->cluster->arena, self->strands, (Strand){.value = value});
    return &self->strands.items[self->strands.count - 1];
}

static Rows rows_around(Rows a, Rows b) {
    return !rows_count(a)   ? b
           : !rows_count(b) ? a
                            : (Rows){least(a.first, b.first), most(a.end, b.end)};
}

static Rows owned_rows(const Cluster *cluster, const Stage *stage) {
    return rows_of_rank(stage->starts, stage->step->binding->domain.high[0], cluster->ranks.own);
}

/* Works back from the last step to the rows that each must compute. */
static Rows *find_rows(Preparation *self, Rows limits) {
    Rows *computed = NEW_ARRAY(&self->cluster->arena, Rows, self->sweep->stages.count);
    for (int i = self->sweep->stages.count - 1; i >= 0; i--) {
        const Stage *stage = &self->sweep->stages.items[i];
        const Step *step = stage->step;
        Rows rows = rows_shared(owned_rows(self->cluster, stage), limits);
        for (int slot = step->input_count; slot < step->count; slot++)
            rows = rows_around(rows, strand_of(self, step->values[slot])->needed);
        computed[i] = step->binding->cells ? rows : (Rows){0};
        for (int slot = 0; slot < step->input_count; slot++) {
            Strand *strand = strand_of(self, step->values[slot]);
            strand->needed = rows_around(strand->needed, stage_reads(stage, slot, computed[i]));
            strand->has_halo |= stage->approach.inputs[slot].supply == SUPPLY_HALO;
        }
    }
    return computed;
}

static void provide_input(Preparation *self, Strand *strand, WantList *wants) {
    Cluster *cluster = self->cluster;
    Want want = {value_spread(strand->value), .rows = {0}};
    Rows rows = strand->needed;
    if (rows_count(rows) >= strand->value->extent[0] || want.from.whole.data)
        rows = (Rows){0, strand->value->extent[0]};
    const char *host = rows_count(rows) ? spread_rows(cluster, &want.from, rows) : NULL;
    if (!host && rows_count(rows) && row_bytes(&want.from.whole)) {
        want.rows = rows;
        want.into = self->is_alone ? spread_room(cluster, &want.from, rows) : NULL;
        if (!want.into)
            want.into = cluster_scratch(cluster, rows_count(rows) * row_bytes(&want.from.whole));
        host = want.into;
        self->band.waits = true;
    }
    if (strand->has_halo && self->sweep->exchanges)
        PUSH(&cluster->arena, *wants, want);
    static const Scalar nothing;
    strand->local = local_value(cluster, strand->value, rows, host ? (const void *)host : &nothing);
}

static void keep_output(Preparation *self, const Strand *strand, Rows rows) {
    Cluster *cluster = self->cluster;
    Spread share = value_spread(strand->value);
    char *memory = (self->is_alone ? spread_room : spread_rows)(cluster, &share, rows);
    if (!memory) {
        int64_t bytes = row_bytes(&share.whole);
        Rows own =
            rows_shared(rows, rows_of_rank(share.starts, share.whole.shape[0], cluster->ranks.own));
        memory = cluster_scratch(cluster, rows_count(rows) * bytes);
        if (rows_count(own))
            PUSH(&cluster->arena, self->band.homecomings,
                 (Homecoming){spread_rows(cluster, &share, own),
                              memory + (own.first - rows.first) * bytes, rows_count(own) * bytes});
    }
    local_add_result(cluster, &self->band.work, strand->local, memory);
}

static void add_step(Preparation *self, const Stage *stage, Part part) {
    const Step *step = stage->step;
    Cluster *cluster = self->cluster;
    Value **values = NEW_ARRAY(&cluster->arena, Value *, step->count);
    for (int slot = 0; slot < step->count; slot++) {
        const Array *array = step->binding->slots[slot].array;
        Strand *strand = strand_of(self, step->values[slot]);
        if (array->kind == ARRAY_OUTPUT) {
            strand->local = local_value(cluster, strand->value, part.rows, NULL);
            if (sweep_keeps(self->sweep, strand->value))
                keep_output(self, strand, part.rows);
        } else if (array->kind == ARRAY_COLLECTOR) {
            strand->local = local_value(cluster, strand->value, (Rows){0}, NULL);
            if (array->collect == COLLECT_LIST)
                local_add_result(cluster, &self->band.work, strand->local, NULL);
        } else if (!strand->local) { /* the band has no rows of it, and reads none */
            strand->local = local_value(cluster, strand->value, (Rows){0}, values);
        }
        values[slot] = strand->local;
    }
    if (!kernel_collects(step->binding->kernel))
        part.take_sinks = NULL;
    part.in_one_pass = self->sweep->in_one_pass;
    bool is_plain = !stage->starts && !stage->approach.samples && !part.take_sinks;
    local_add_step(cluster, &self->band.work, step, values, is_plain ? NULL : &part);
}

Band band_prepare(Cluster *cluster, const Sweep *sweep, Rows limits, Part part, WantList *wants) {
    Preparation self = {cluster, sweep, rows_contain(limits, ALL_ROWS),
                        .band.work.backend = cluster->local};
    const Rows *computed = find_rows(&self, limits);
    FOR_EACH (strand, self.strands)
        if (!sweep_makes(sweep, strand->value))
            provide_input(&self, strand, wants);
    for (int i = 0; i < sweep->stages.count; i++) {
        part.rows = computed[i];
        if (rows_count(part.rows))
            add_step(&self, &sweep->stages.items[i], part);
    }
    return self.band;
}

bool band_fits_margins(Cluster *cluster, const Sweep *sweep) {
    Preparation self = {cluster, .sweep = sweep};
    find_rows(&self, ALL_ROWS);
    FOR_EACH (strand, self.strands) {
        if (sweep_makes(sweep, strand->value) || !rows_count(strand->needed))
            continue;
        Spread spread = value_spread(strand->value);
        if (!spread.whole.data && !spread_room(cluster, &spread, strand->needed))
            return false;
    }
    return true;
}

lk_status band_run(Cluster *cluster, Band *band) {
    lk_status status = local_run(cluster, &band->work);
    for (int i = 0; i < band->homecomings.count && !status; i++) {
        const Homecoming *rows = &band->homecomings.items[i];
        memcpy(rows->into, rows->from, (size_t)rows->bytes);
    }
    return status;
}
