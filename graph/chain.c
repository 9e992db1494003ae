#include "graph/chain.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/group.h"
#include "ir/access.h"

enum { MOST_COMPONENTS = 32, WIDEST_REACH = 8, SEEN_ROUNDS = 3 };

const Array *chain_model(const Chain *chain, int array) {
    return array_in_slot(chain->kernels[chain->arrays[array].step], chain->arrays[array].slot);
}

/* Very many if they are not constant. */
static int64_t components_of(const Array *output) {
    int64_t count = 1;
    for (int axis = 0; axis < output->rank; axis++)
        if (output->components >> axis & 1)
            count = capped_product(count, output->extent[axis]->op == OP_CONSTANT
                                              ? output->extent[axis]->constant.whole
                                              : INT32_MAX);
    return count;
}

int chain_components(const Chain *chain, int array) {
    return (int)components_of(chain_model(chain, array));
}

static bool can_be_link(const Step *step, const Step *first) {
    const Binding *binding = step->binding;
    if (!binding || step->role != ROLE_MEMBER || step->count > MOST_CHAIN_SLOTS ||
        !binding->cells || binding->reads_elements || binding->kernel->rank > CHAIN_RANK ||
        binding->kernel->rank != first->binding->kernel->rank)
        return false;
    for (int axis = 0; axis < binding->kernel->rank; axis++)
        if (llabs(binding->domain.high[axis] - first->binding->domain.high[axis]) > MOST_STAGGER)
            return false;
    for (int slot = step->input_count; slot < step->count; slot++) {
        const Array *output = binding->slots[slot].array;
        if (output->kind != ARRAY_OUTPUT || !components_of(output) ||
            components_of(output) > MOST_COMPONENTS)
            return false;
    }
    return true;
}

/* ---- Reaches ---- */

/* Of a read of an array whose axes of components are these. Adds to `wraps`. */
static bool find_reach(const Binding *binding, int slot, unsigned components, Halo *halo,
                       unsigned *wraps) {
    const Slot *own = &binding->slots[slot];
    *halo = (Halo){0};
    if (!own->array->map[0].modes) /* it is never read */
        return true;
    for (int axis = 0, along = 0; axis < own->array->rank; axis++) {
        if (components >> axis & 1)
            continue;
        Reach reach = binding_stencil(binding, slot, axis, along);
        if (!reach.bounded || -reach.low > WIDEST_REACH || reach.high > WIDEST_REACH)
            return false;
        halo->low[along] = (uint8_t)-reach.low;
        halo->high[along] = (uint8_t)reach.high;
        *wraps |= (unsigned)reach.wraps << along++;
    }
    return true;
}

static void widen(Halo *halo, const Halo *a, const Halo *b) {
    for (int axis = 0; axis < CHAIN_RANK; axis++) {
        halo->low[axis] = (uint8_t)most(halo->low[axis], a->low[axis] + b->low[axis]);
        halo->high[axis] = (uint8_t)most(halo->high[axis], a->high[axis] + b->high[axis]);
    }
}

/* A tile goes on round the domain's ends, and so has no cell for an element past them. */
static bool lies_within_domain(const Step *step, const Value *value) {
    bool does = value->rank == step->binding->kernel->rank;
    for (int axis = 0; does && axis < value->rank; axis++)
        does = value->extent[axis] <= step->binding->domain.high[axis];
    return does;
}

/* Works out what follows from a step's arrays. It changes nothing that matters if it fails. */
static bool measure_step(ChainRun *run, int index) {
    Chain *chain = &run->chain;
    const Step *step = &run->steps[index];
    unsigned wraps = chain->wraps, staggered = chain->staggered, unused = 0;
    Halo spoilt = {0};
    for (int slot = 0; slot < step->input_count; slot++) {
        int array = chain->array_of[index][slot];
        Halo *reach = &chain->reach[index][slot];
        if (chain->arrays[array].origin == ORIGIN_OUTSIDE) {
            if (!lies_within_domain(step, step->values[slot]) ||
                !find_reach(step->binding, slot, 0, reach, &unused))
                *reach = (Halo){0};
            continue;
        }
        if (!find_reach(step->binding, slot, chain_model(chain, array)->components, reach, &wraps))
            return false;
        widen(&spoilt, &chain->arrays[array].spoilt, reach);
    }
    const int64_t *extent = step->binding->domain.high;
    for (int axis = 0; axis < chain->rank; axis++)
        staggered |= (unsigned)(extent[axis] != run->steps->binding->domain.high[axis]) << axis;
    if (wraps & staggered) /* cells past the ends need one period for all */
        return false;
    chain->wraps = wraps;
    chain->staggered = staggered;
    for (int axis = 0; axis < chain->rank; axis++)
        run->extent[axis] = most(run->extent[axis], extent[axis]);
    for (int slot = step->input_count; slot < step->count; slot++)
        chain->arrays[chain->array_of[index][slot]].spoilt = spoilt;
    widen(&chain->rim, &spoilt, &(Halo){0});
    return true;
}

/* ---- Arrays ---- */

/* An array is known by its values in the first few rounds, since two may start as one. */
typedef struct History {
    Value *values[SEEN_ROUNDS];
} History;

/* `period` is the steps in a round, and `rounds` those that are looked at. */
static bool name_arrays(ChainRun *run, History *histories, int index, int period, int rounds) {
    Chain *chain = &run->chain;
    const Step *step = &run->steps[index];
    if (chain->array_count + step->count > MOST_CHAIN_ARRAYS)
        return false;
    chain->kernels[index] = step->binding->kernel;
    chain->late[index] = step->binding->late;
    for (int slot = 0; slot < step->count; slot++) {
        History history = {0};
        for (int round = 0; round < rounds; round++)
            history.values[round] = run->steps[index + round * period].values[slot];
        int array = 0;
        while (array < chain->array_count &&
               memcmp(&histories[array], &history, sizeof history) != 0)
            array++;
        chain->array_of[index][slot] = (uint8_t)array;
        if (array < chain->array_count)
            continue;
        histories[chain->array_count++] = history;
        run->values[array] = history.values[0];
        if (slot < step->input_count && history.values[0]->first_step >= run->first)
            return false;
        ChainArray *own = &chain->arrays[array];
        own->origin = slot < step->input_count ? ORIGIN_OUTSIDE : ORIGIN_MADE;
        own->step = (uint8_t)index;
        own->slot = (uint8_t)slot;
    }
    return true;
}

static void begin(ChainRun *run, const Graph *graph, int first, int end) {
    memset(run, 0, sizeof *run);
    run->steps = &graph->steps.items[first];
    run->first = first;
    run->end = end;
    run->rounds = 1;
    run->chain.rank = run->steps->binding ? run->steps->binding->kernel->rank : 0;
}

static bool outlasts(const Value *value, int end) {
    return value->holders || value->last_step >= end;
}

int chain_find(ChainRun *run, const Graph *graph, int first, int end) {
    History histories[MOST_CHAIN_ARRAYS] = {0};
    Chain *chain = &run->chain;
    begin(run, graph, first, end);
    for (int at = 0; at < least(end - first, MOST_CHAIN_STEPS); at++) {
        int known = chain->array_count;
        if (!can_be_link(&run->steps[at], run->steps) || !name_arrays(run, histories, at, 0, 1) ||
            !measure_step(run, at)) {
            chain->array_count = known;
            break;
        }
        chain->step_count++;
    }
    for (int array = 0; array < chain->array_count; array++) {
        chain->arrays[array].is_stored = chain->arrays[array].origin == ORIGIN_MADE &&
                                         outlasts(run->values[array], first + chain->step_count);
        run->finals[array] = run->values[array];
    }
    return chain->step_count;
}

/* ---- Loops ---- */

static bool link_rounds(Chain *chain, const History *histories, int rounds) {
    uint64_t taken = 0;
    for (int array = 0; array < chain->array_count; array++) {
        Value *const *own = histories[array].values;
        if (chain->arrays[array].origin == ORIGIN_MADE || own[0] == own[rounds - 1])
            continue;
        int next = 0;
        while (next < chain->array_count &&
               memcmp((const void *)histories[next].values, (const void *)(own + 1),
                      sizeof(Value *) * (size_t)(rounds - 1)) != 0)
            next++;
        if (next == chain->array_count)
            return false;
        chain->arrays[array].origin = ORIGIN_CARRIED;
        chain->arrays[array].is_stored = !(taken >> next & 1); /* two may end as one */
        taken |= UINT64_C(1) << next;
        chain->arrays[array].next = (uint8_t)next;
    }
    for (ChainArray *array = chain->arrays; array < chain->arrays + chain->array_count; array++) {
        const ChainArray *maker = array;
        for (int age = 0; age < rounds - 1 && maker->origin == ORIGIN_CARRIED; age++)
            maker = &chain->arrays[maker->next];
        if (maker != array && maker->origin != ORIGIN_MADE)
            return false;
        array->step = maker->step;
        array->slot = maker->slot;
    }
    return true;
}

static bool repeats(const Step *step, const Step *earlier) {
    return step->binding && step->role == ROLE_MEMBER &&
           step->binding->kernel == earlier->binding->kernel &&
           step->binding->late == earlier->binding->late &&
           (step->binding == earlier->binding ||
            memcmp(&step->binding->domain, &earlier->binding->domain, sizeof(Box)) == 0);
}

static bool reaches_no_further(const Chain *chain, const Step *step, int index, int slot) {
    int array = chain->array_of[index][slot];
    Halo own, wider = chain->reach[index][slot];
    unsigned wraps = 0;
    if (chain->arrays[array].origin == ORIGIN_OUTSIDE)
        return true;
    bool is_bounded =
        find_reach(step->binding, slot, chain_model(chain, array)->components, &own, &wraps);
    widen(&wider, &own, &(Halo){0});
    return is_bounded && memcmp(&wider, &chain->reach[index][slot], sizeof wider) == 0;
}

/* Whether a round is like the first, given its inputs in `now`, to which it adds what it makes. */
static bool follow_round(ChainRun *run, int round, Value **now) {
    Chain *chain = &run->chain;
    for (int index = 0; index < chain->step_count; index++) {
        const Step *model = &run->steps[index],
                   *step = model + (ptrdiff_t)round * chain->step_count;
        if (!repeats(step, model))
            return false;
        bool varies = step->binding != model->binding &&
                      memcmp(step->binding->scalars, model->binding->scalars,
                             sizeof(Scalar) * (size_t)chain->kernels[index]->scalar_count) != 0;
        for (int slot = 0; slot < step->count; slot++) {
            Value **value = &now[chain->array_of[index][slot]];
            if (slot >= step->input_count)
                *value = step->values[slot];
            else if (*value != step->values[slot] ||
                     (varies && !reaches_no_further(chain, step, index, slot)))
                return false;
        }
        chain->scalars_vary |= varies;
    }
    return true;
}

/* Fills in the next round's inputs. Returns false if that drops a value which is still needed. */
static bool pass_on(const ChainRun *run, Value *const *now, Value **next, int end) {
    const Chain *chain = &run->chain;
    uint64_t passed = 0;
    for (int array = 0; array < chain->array_count; array++) {
        const ChainArray *own = &chain->arrays[array];
        next[array] = now[own->origin == ORIGIN_CARRIED ? own->next : array];
        passed |= (uint64_t)(own->origin == ORIGIN_CARRIED) << own->next;
    }
    for (int array = 0; array < chain->array_count; array++)
        if (!(passed >> array & 1) && now[array]->first_step >= run->first &&
            outlasts(now[array], end))
            return false;
    return true;
}

void chain_take_rounds(ChainRun *run, int most_rounds) {
    int period = run->chain.step_count;
    size_t bytes = sizeof(Value *) * (size_t)run->chain.array_count;
    Value *now[MOST_CHAIN_ARRAYS], *next[MOST_CHAIN_ARRAYS];
    memcpy((void *)now, (const void *)run->values, bytes);
    most_rounds = (int)least(most_rounds, (run->end - run->first) / period);
    for (run->rounds = 0; run->rounds < most_rounds; run->rounds++) {
        if (!follow_round(run, run->rounds, now) ||
            !pass_on(run, now, next, run->first + (run->rounds + 1) * period))
            return;
        memcpy((void *)now, (const void *)next, bytes);
        memcpy((void *)run->finals, (const void *)next, bytes);
    }
}

/* How many of the first few rounds have the same kernels. */
static int count_rounds(const Step *steps, int count, int period) {
    int alike = period;
    while (alike < least(count, (int64_t)SEEN_ROUNDS * period) &&
           repeats(&steps[alike], &steps[alike - period]))
        alike++;
    return alike / period;
}

static bool find_round(ChainRun *run, int period, int rounds) {
    History histories[MOST_CHAIN_ARRAYS] = {0};
    Chain *chain = &run->chain;
    chain->is_loop = true;
    chain->step_count = period;
    for (int index = 0; index < period; index++)
        if (!name_arrays(run, histories, index, period, rounds))
            return false;
    if (!link_rounds(chain, histories, rounds))
        return false;
    for (int index = 0; index < period; index++)
        if (!measure_step(run, index))
            return false;
    return true;
}

bool chain_find_loop(ChainRun *run, const Graph *graph, int first, int end, int most_rounds) {
    const Step *steps = &graph->steps.items[first];
    for (int period = 1; period <= least((end - first) / 2, MOST_CHAIN_STEPS); period++) {
        if (!can_be_link(&steps[period - 1], steps))
            return false;
        for (int rounds = count_rounds(steps, end - first, period); rounds >= 2; rounds--) {
            begin(run, graph, first, end);
            if (!find_round(run, period, rounds))
                continue;
            chain_take_rounds(run, most_rounds);
            if (run->rounds >= 2)
                return true;
        }
    }
    return false;
}
