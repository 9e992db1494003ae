/* Finds chains in a batch, and works out their margins and rings from the footprints. */
#include "cpu/chain.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "cpu/rewrites.h"

enum {
    MOST_STAGGER = 4, /* by which domains and arrays in a chain may differ in an extent */
    WIDEST_REACH = 64,
    MOST_SPARSE_CELLS = 1 << 14,
    CELLS_PER_SPARSE_CELL = 256, /* of the grid; the interpreter does the sampling */
    MOST_SLOTS = 64
};

typedef struct Finder {
    Executor *executor;
    Chain *chain;

} Finder;

static bool stop(Chain *chain, const char *reason, const char *array) {
    chain->stopped_by = reason;
    chain->stopped_at = array;
    return false;
}

int find_track(const Chain *chain, const Value *value) {
    for (int track = chain->tracks.count - 1; track >= 0; track--)
        if (chain->tracks.items[track].value == value)
            return track;
    return -1;
}

int64_t bytes_in_memory(const Chain *chain) {
    int64_t bytes = 0;
    FOR_EACH (track, chain->tracks)
        bytes += track->born < 0 || track->is_kept ? value_bytes(track->value) : 0;
    return bytes;
}

/* The track of a value that a member makes, or null. */
static Track *made_track(const Chain *chain, const Value *value) {
    int track = value->first_step >= chain->first ? find_track(chain, value) : -1;
    return track >= 0 && chain->tracks.items[track].born >= 0 ? &chain->tracks.items[track] : NULL;
}

/* Whether a value is made by a step that follows the tiles. */
static bool is_late(const Finder *finder, const Value *value) {
    return value->first_step >= finder->chain->first && !made_track(finder->chain, value);
}

/* ---- Members ---- */

static bool is_stencil_read(Chain *chain, const Step *step, int slot, bool *wraps) {
    const Slot *read = &step->binding->slots[slot];
    for (int axis = 0; axis < chain->rank; axis++) {
        Reach reach = read->reach[axis];
        if (axis >= read->array->rank || !reach.bounded)
            return stop(chain, "a cell's own index does not bound its reads of", read->array->name);
        if (-reach.low > WIDEST_REACH || reach.high > WIDEST_REACH)
            return stop(chain, "a cell reads too far from its own in", read->array->name);
        wraps[axis] |= reach.wraps;
    }
    return true;
}

static bool fits_domain(Chain *chain, const Step *step, const bool *wraps) {
    const int64_t *extent = step->binding->domain.high;
    for (int axis = 0; axis < chain->rank && chain->members.count; axis++) {
        int64_t first = chain->members.items[0].step->binding->domain.high[axis];
        bool even = first == extent[axis] && !chain->is_staggered[axis];
        if (llabs(first - extent[axis]) > MOST_STAGGER || (wraps[axis] && !even))
            return stop(chain, "the next kernel's domain has another shape", NULL);
    }
    return true;
}

static bool can_be_member(Finder *finder, const Step *step, bool *wraps) {
    Chain *chain = finder->chain;
    const Binding *binding = step->binding;
    if (binding->kernel->rank != chain->rank || binding->cells == 0 || step->count > MOST_SLOTS)
        return stop(chain, "the next kernel's domain has another shape", NULL);
    if (is_rewritten(finder->executor, step))
        return stop(chain, "a rewrite takes the place of", binding->kernel->name);
    FOR_EACH (port, binding->kernel->results)
        if (port->array->kind == ARRAY_COLLECTOR && port->rank)
            return stop(chain, "cells emit to the array", port->name);
    for (int slot = 0; slot < step->input_count; slot++) {
        if (is_late(finder, step->values[slot]))
            return stop(chain, "a step that is no stencil makes", binding->slots[slot].array->name);
        if (made_track(chain, step->values[slot]) && !is_stencil_read(chain, step, slot, wraps))
            return false;
    }
    return fits_domain(chain, step, wraps);
}

/* A rank's parts make only their own rows. Tiles of one axis must still start on a sum's blocks. */
static void extend_region(Chain *chain, const Step *step) {
    Box box = step_box(step);
    if (chain->rank == 1)
        box.low[0] = round_down(box.low[0], SUM_BLOCK);
    if (chain->members.count == 0)
        chain->region = box;
    for (int axis = 0; axis < chain->rank; axis++) {
        chain->region.low[axis] = least(chain->region.low[axis], box.low[axis]);
        chain->region.high[axis] = most(chain->region.high[axis], box.high[axis]);
    }
}

static bool add_member(Finder *finder, const Step *step) {
    Chain *chain = finder->chain;
    Executor *executor = finder->executor;
    bool wraps[MAX_RANK], repeats = false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        wraps[axis] = chain->wraps[axis];
    FOR_EACH (member, chain->members)
        repeats |= member->step->binding->kernel == step->binding->kernel;
    if (repeats && !is_enabled(executor, LK_TIME_TILING))
        return stop(chain, "time tiling is switched off", NULL);
    if (!can_be_member(finder, step, wraps))
        return false;

    Member member = {step, code_for(executor, step->binding->kernel),
                     .tracks = NEW_ARRAY(&executor->arena, int, step->count)};
    for (int slot = 0; slot < step->count; slot++) {
        bool is_input = slot < step->input_count;
        int track = is_input ? find_track(chain, step->values[slot]) : -1;
        if (track < 0 && step->values[slot]->rank) {
            track = chain->tracks.count;
            PUSH(&executor->arena, chain->tracks,
                 (Track){step->values[slot], is_input ? -1 : chain->members.count,
                         chain->members.count, -1, .ring = -1});
        }
        if (is_input && track >= 0)
            chain->tracks.items[track].last_read = chain->members.count;
        member.tracks[slot] = track;
    }
    for (int axis = 0; axis < chain->rank; axis++) {
        chain->is_staggered[axis] |=
            chain->members.count && chain->extent[axis] != step->binding->domain.high[axis];
        chain->extent[axis] = most(chain->extent[axis], step->binding->domain.high[axis]);
        chain->wraps[axis] = wraps[axis];
    }
    extend_region(chain, step);
    chain->repeats |= repeats;
    PUSH(&executor->arena, chain->members, member);
    return true;
}

/* ---- Sparse steps ---- */

static void add_touch(Finder *finder, const Step *step, int slot, const Array *collector) {
    Chain *chain = finder->chain;
    int track = find_track(chain, step->values[slot]);
    PUSH(&finder->executor->arena, chain->members.items[chain->tracks.items[track].born].touches,
         (Touch){step, track, slot, .collector = collector});
}

/* A few emits into a value that the chain has made and that nothing else needs. */
static bool add_injection(Finder *finder, const Step *step, int index, uint64_t made_slots) {
    const Function *kernel = step->binding->kernel;
    const Array *collector = kernel->results.items[0].array;
    if (kernel->results.count != 1 || !collector->from ||
        made_slots != UINT64_C(1) << collector->from->slot)
        return false;
    Track *track = made_track(finder->chain, step->values[collector->from->slot]);
    if (track->last_read >= 0 || !value_dies_at(track->value, index) ||
        kernel_reads(kernel, collector->from->slot))
        return false;
    add_touch(finder, step, collector->from->slot, collector);
    track->value = step->values[collector->slot];
    return true;
}

static bool add_sampling(Finder *finder, const Step *step, uint64_t made_slots) {
    const Function *kernel = step->binding->kernel;
    if (kernel->results.items[kernel->results.count - 1].array->kind == ARRAY_COLLECTOR ||
        !reads_blindly(&finder->executor->arena, kernel, made_slots))
        return false;
    for (int slot = 0; slot < step->input_count; slot++)
        if (made_slots >> slot & 1)
            add_touch(finder, step, slot, NULL);
    return true;
}

/* Returns false if the step can have no role but a member's. */
static bool add_sparse(Finder *finder, const Step *step, int index, Role *role) {
    const Chain *chain = finder->chain;
    int64_t grid = box_cells(&chain->region, chain->rank);
    int64_t few = finder->executor->options.tile_depth
                      ? MOST_SPARSE_CELLS
                      : least(MOST_SPARSE_CELLS, grid / CELLS_PER_SPARSE_CELL);
    uint64_t made_slots = 0;
    bool waits = false, ends_batch = false;
    for (int slot = 0; slot < step->count && slot < MOST_SLOTS; slot++) {
        made_slots |= (uint64_t)(slot < step->input_count && made_track(chain, step->values[slot]))
                      << slot;
        waits |= slot < step->input_count && is_late(finder, step->values[slot]);
        ends_batch |= slot >= step->input_count &&
                      (step->values[slot]->rank == 0 || step->values[slot]->extent[0] < 0);
    }
    if (step->part || step->count > MOST_SLOTS || ends_batch ||
        (step->binding && step->binding->cells > few))
        return false;
    *role = !made_slots ? ROLE_FOLLOWS : ROLE_INJECTS;
    if (!made_slots || !step->binding || waits)
        return !made_slots;
    if (add_injection(finder, step, index, made_slots))
        return true;
    *role = ROLE_SAMPLES;
    return add_sampling(finder, step, made_slots);
}

/* ---- Margins and rings ---- */

/* A mode that moves an index keeps it within the reach only if the array is as long as the domain.
 */
static Reach reach_in_chain(const Member *member, int slot, int axis) {
    const Binding *binding = member->step->binding;
    Reach reach = binding->slots[slot].reach[axis];
    reach.low -= 2 * (int)most(0, binding->domain.high[axis] - binding->slots[slot].extent[axis]);
    return reach;
}

static void widen_margin(Margin *margin, const Margin *other, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        margin->low[axis] = (int)most(margin->low[axis], other->low[axis]);
        margin->high[axis] = (int)most(margin->high[axis], other->high[axis]);
    }
}

/* From the last member back: each makes what its readers will need, and stays ahead of them. */
static void find_margins(Chain *chain, Member *member) {
    const Step *step = member->step;
    for (int slot = step->input_count; slot < step->count; slot++)
        if (member->tracks[slot] >= 0)
            widen_margin(&member->margin, &chain->tracks.items[member->tracks[slot]].margin,
                         chain->rank);
    widen_margin(&chain->margin, &member->margin, chain->rank);
    for (int slot = 0; slot < step->input_count; slot++) {
        Track *track = &chain->tracks.items[member->tracks[slot]];
        Margin needed = member->margin;
        for (int axis = 0; axis < chain->rank && axis < track->value->rank; axis++) {
            Reach reach = reach_in_chain(member, slot, axis);
            needed.low[axis] -= reach.low;
            needed.high[axis] += reach.high;
        }
        widen_margin(&track->margin, &needed, chain->rank);
        Reach reach = reach_in_chain(member, slot, 0);
        if (track->born < 0) {
            track->newest = (int)most(track->newest, member->ahead + reach.high);
            track->is_swept = chain->rank > 1 && track->value->rank == chain->rank && reach.bounded;
            continue;
        }
        /* Staying ahead by the reach behind, too, is what lets a ring be reused two members on. */
        Member *maker = &chain->members.items[track->born];
        maker->ahead = (int)most(maker->ahead, member->ahead + most(reach.high, -reach.low));
        track->oldest = (int)least(track->oldest, member->ahead + reach.low);
    }
}

static bool has_margin(const Member *member) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (member->margin.low[axis] || member->margin.high[axis])
            return true;
    return false;
}

/* Whether a member may write into a ring, over rows of its latest track that no reader still needs.
 */
static bool can_reuse(const Executor *executor, const Chain *chain, const Ring *ring,
                      const Track *track) {
    const Track *latest = &chain->tracks.items[ring->track];
    const Member *member = &chain->members.items[track->born];
    if (ring->model->type != track->value->type || ring->model->rank != track->value->rank ||
        cell_bytes(chain, ring->model) != cell_bytes(chain, track->value) ||
        latest->born == track->born || latest->last_read > track->born)
        return false;
    if (ring->model->extent[chain->rank - 1] != track->value->extent[chain->rank - 1] &&
        chain->extent[chain->rank - 1] < SHORT_ROW + MOST_STAGGER)
        return false;
    for (int slot = 0; latest->last_read == track->born && slot < member->step->input_count; slot++)
        if (member->tracks[slot] == ring->track &&
            !(is_enabled(executor, LK_IN_PLACE) &&
              is_pointwise_in(member->step, member->step->values[slot]) &&
              have_same_shape(member->step->values[slot], track->value)))
            return false;
    return chain->rank == 1 ||
           member->ahead <= least(latest->oldest, chain->members.items[latest->born].ahead);
}

static void give_ring(Executor *executor, Chain *chain, int index) {
    Track *track = &chain->tracks.items[index];
    const Member *member = &chain->members.items[track->born];
    if (track->is_kept && track->last_read < 0 && !has_margin(member))
        return;
    /* The latest to be used is the likeliest to be in the first cache. */
    for (int ring = 0; ring < chain->rings.count; ring++)
        if (can_reuse(executor, chain, &chain->rings.items[ring], track) &&
            (track->ring < 0 ||
             chain->rings.items[ring].track > chain->rings.items[track->ring].track))
            track->ring = ring;
    if (track->ring < 0) {
        track->ring = chain->rings.count;
        PUSH(&executor->arena, chain->rings,
             (Ring){track->value, .newest = member->ahead, .oldest = member->ahead});
    }
    Ring *ring = &chain->rings.items[track->ring];
    ring->track = index;
    ring->oldest = (int)least(ring->oldest, least(track->oldest, member->ahead));
}

static void lay_out(Executor *executor, Chain *chain) {
    FOR_EACH (track, chain->tracks) {
        track->is_kept =
            track->born >= 0 && (track->value->holders || track->value->last_step >= chain->end);
        track->oldest = INT32_MAX;
    }
    for (int i = chain->members.count - 1; i >= 0; i--)
        find_margins(chain, &chain->members.items[i]);
    for (int i = 0; i < chain->tracks.count; i++)
        if (chain->tracks.items[i].born >= 0)
            give_ring(executor, chain, i);
}

Chain *find_chain(Executor *executor, const Step *steps, int first, int count, int depth) {
    Chain *chain = NEW(&executor->arena, Chain);
    *chain = (Chain){steps, first, first, .rank = steps[first].binding->kernel->rank,
                     .stopped_by = "the plan needs a result from the kernels after each call"};
    Finder finder = {executor, .chain = chain};
    for (; chain->end < count; chain->end++) {
        const Step *step = &steps[chain->end];
        Role role = ROLE_MEMBER;
        bool added = step->binding && chain->members.count < depth && add_member(&finder, step);
        if (!added && !step->binding)
            stop(chain, "a step that is no kernel comes between the calls", NULL);
        if (!added && !(chain->members.count &&
                        (chain->members.count < depth || !step->binding ||
                         step->binding->kernel->rank != chain->rank) &&
                        add_sparse(&finder, step, chain->end, &role)))
            break;
        PUSH(&executor->arena, chain->roles, role);
    }
    lay_out(executor, chain);
    return chain;
}
