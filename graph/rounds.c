#include "graph/rounds.h"

#include <string.h>

#include "base/numbers.h"

enum { OLDEST = 2 }; /* as in a wave equation, which reads the last two rounds */

int round_find_level(const Round *round, TimeLevel level) {
    for (int i = 0; i < round->level_count; i++)
        if (memcmp(&round->levels[i], &level, sizeof level) == 0)
            return i;
    return NO_LEVEL;
}

static const Step *step_at(const StencilLoop *loop, int round, int step) {
    return &loop->steps[round * loop->shape.step_count + step];
}

/* ---- The time levels, from a round that is late enough to read only what the loop made ---- */

static TimeLevel source_of(const StencilLoop *loop, const Value *value, int round) {
    int made = value->first_step - loop->first, period = loop->shape.step_count;
    if (made < 0)
        return (TimeLevel){.step = NO_LEVEL};
    TimeLevel level = {made % period, loop->steps[made].input_count, round - made / period};
    while (loop->steps[made].values[level.slot] != value)
        level.slot++;
    return level;
}

static bool add_level(Round *shape, TimeLevel level) {
    if (round_find_level(shape, level) != NO_LEVEL)
        return true;
    if (shape->level_count == MOST_LEVELS)
        return false;
    shape->levels[shape->level_count++] = level;
    return true;
}

static bool find_levels(StencilLoop *loop, int round) {
    Round *shape = &loop->shape;
    for (int age = 0; age <= OLDEST; age++) {
        for (int at = 0; at < shape->step_count; at++) {
            const Step *step = step_at(loop, round, at);
            for (int slot = 0; slot < step->count; slot++) {
                TimeLevel level = source_of(loop, step->values[slot], round);
                if (level.step != NO_LEVEL && level.age >= age &&
                    !add_level(shape, (TimeLevel){level.step, level.slot, age}))
                    return false;
                shape->level_of[at][slot] = (int16_t)round_find_level(shape, level);
            }
        }
    }
    return true;
}

/* ---- The rounds that follow that pattern ---- */

static bool reads_level(StencilLoop *loop, int round, int number, Value *value) {
    TimeLevel level = loop->shape.levels[number];
    if (level.age <= round)
        return step_at(loop, round - level.age, level.step)->values[level.slot] == value;
    level.age -= round;
    Value **initial = &loop->initial[round_find_level(&loop->shape, level)];
    if (!*initial && value->first_step < loop->first)
        *initial = value;
    return *initial == value;
}

static bool widen(const Binding *binding, int slot, int *low, int *high) {
    for (int axis = 0; axis < binding->kernel->rank; axis++) {
        Reach reach = binding_stencil(binding, slot, axis, axis);
        if (!reach.bounded)
            return false;
        low[axis] = (int)most(low[axis], -reach.low);
        high[axis] = (int)most(high[axis], reach.high);
    }
    return true;
}

static bool follows(StencilLoop *loop, int round) {
    Round *shape = &loop->shape;
    int low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    for (int at = 0; at < shape->step_count; at++) {
        const Step *step = step_at(loop, round, at), *model = step_at(loop, 0, at);
        int own_low[MAX_RANK] = {0}, own_high[MAX_RANK] = {0};
        for (int slot = 0; slot < step->input_count; slot++) {
            int level = shape->level_of[at][slot];
            Value *value = step->values[slot];
            if (level == NO_LEVEL ? value != model->values[slot] || value->first_step >= loop->first
                                  : !reads_level(loop, round, level, value) ||
                                        !widen(step->binding, slot, own_low, own_high))
                return false;
        }
        for (int axis = 0; axis < shape->rank; axis++) {
            low[axis] += own_low[axis];
            high[axis] += own_high[axis];
        }
        shape->scalars_vary |=
            memcmp(step->binding->scalars, model->binding->scalars,
                   sizeof(Scalar) * (size_t)shape->kernels[at]->scalar_count) != 0;
    }
    for (int axis = 0; axis < shape->rank; axis++) {
        loop->low[axis] = (int)most(loop->low[axis], low[axis]);
        loop->high[axis] = (int)most(loop->high[axis], high[axis]);
    }
    return true;
}

static bool is_plain(const Step *step, const Step *first) {
    bool plain = step->binding && step->role == ROLE_MEMBER && step->count <= MOST_ROUND_SLOTS &&
                 memcmp(&step->binding->domain, &first->binding->domain, sizeof(Box)) == 0;
    for (int slot = step->input_count; plain && slot < step->count; slot++)
        plain = step->binding->slots[slot].array->kind == ARRAY_OUTPUT &&
                step->values[slot]->rank == step->binding->kernel->rank;
    return plain;
}

static bool find_with_period(StencilLoop *loop, const Step *steps, int first, int end, int period) {
    int alike = 0;
    while (alike < period && first + alike < end && is_plain(&steps[alike], steps))
        alike++;
    while (alike >= period && first + alike < end && is_plain(&steps[alike], steps) &&
           steps[alike].binding->kernel == steps[alike - period].binding->kernel &&
           steps[alike].binding->late == steps[alike - period].binding->late)
        alike++;
    if (alike < 2 * period)
        return false;
    memset(loop, 0, sizeof *loop);
    loop->steps = steps;
    loop->first = first;
    loop->shape.step_count = period;
    loop->shape.rank = steps->binding->kernel->rank;
    for (int at = 0; at < period; at++) {
        loop->shape.kernels[at] = steps[at].binding->kernel;
        loop->shape.late[at] = steps[at].binding->late;
    }
    if (!find_levels(loop, (int)least(alike / period - 1, OLDEST)))
        return false;
    while (loop->rounds < alike / period && follows(loop, loop->rounds))
        loop->rounds++;
    return loop->rounds >= 2;
}

bool stencil_loop_find(StencilLoop *loop, const Graph *graph, int first, int end, int most_rounds) {
    for (int period = 1; period <= MOST_ROUND_STEPS; period++)
        if (find_with_period(loop, &graph->steps.items[first], first,
                             (int)least(end, first + most_rounds * period), period))
            return true;
    return false;
}

/* ---- Where it may end ---- */

/* The most rounds after which the loop still has this output of this round. */
static int last_chance(const StencilLoop *loop, int round, TimeLevel level) {
    while (round_find_level(&loop->shape, (TimeLevel){level.step, level.slot, level.age + 1}) !=
           NO_LEVEL)
        level.age++;
    return round + level.age;
}

void stencil_loop_cut(StencilLoop *loop, int rounds) {
    const Round *shape = &loop->shape;
    for (loop->rounds = -1; loop->rounds != rounds;) {
        loop->rounds = rounds;
        int end = loop->first + rounds * shape->step_count;
        for (int round = 0; round < loop->rounds; round++) {
            for (int i = 0; i < shape->level_count && shape->levels[i].age == 0; i++) {
                TimeLevel level = shape->levels[i];
                const Value *value = step_at(loop, round, level.step)->values[level.slot];
                if (value->holders || value->last_step >= end)
                    rounds = (int)least(rounds, last_chance(loop, round, level));
            }
        }
    }
}

Value *stencil_loop_final(const StencilLoop *loop, int number) {
    TimeLevel level = loop->shape.levels[number];
    return step_at(loop, loop->rounds - level.age, level.step)->values[level.slot];
}
