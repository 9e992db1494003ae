#include "graph/rounds.h"

#include <string.h>

#include "base/numbers.h"

enum { OLDEST = 2 }; /* as in a wave equation, which reads the last two rounds */

int round_find_field(const Round *round, Field field) {
    for (int i = 0; i < round->field_count; i++)
        if (memcmp(&round->fields[i], &field, sizeof field) == 0)
            return i;
    return NO_FIELD;
}

static const Step *step_at(const StencilLoop *loop, int round, int step) {
    return &loop->steps[round * loop->shape.step_count + step];
}

/* ---- The fields, from a round that is late enough to read only what the loop made ---- */

static Field source_of(const StencilLoop *loop, const Value *value, int round) {
    int made = value->first_step - loop->first, period = loop->shape.step_count;
    if (made < 0)
        return (Field){.step = NO_FIELD};
    Field field = {made % period, loop->steps[made].input_count, round - made / period};
    while (loop->steps[made].values[field.slot] != value)
        field.slot++;
    return field;
}

static bool add_field(Round *shape, Field field) {
    if (round_find_field(shape, field) != NO_FIELD)
        return true;
    if (shape->field_count == MOST_FIELDS)
        return false;
    shape->fields[shape->field_count++] = field;
    return true;
}

static bool find_fields(StencilLoop *loop, int round) {
    Round *shape = &loop->shape;
    for (int age = 0; age <= OLDEST; age++) {
        for (int at = 0; at < shape->step_count; at++) {
            const Step *step = step_at(loop, round, at);
            for (int slot = 0; slot < step->count; slot++) {
                Field field = source_of(loop, step->values[slot], round);
                if (field.step != NO_FIELD && field.age >= age &&
                    !add_field(shape, (Field){field.step, field.slot, age}))
                    return false;
                shape->field_of[at][slot] = (int16_t)round_find_field(shape, field);
            }
        }
    }
    return true;
}

/* ---- The rounds that follow that pattern ---- */

static bool reads_field(StencilLoop *loop, int round, int number, Value *value) {
    Field field = loop->shape.fields[number];
    if (field.age <= round)
        return step_at(loop, round - field.age, field.step)->values[field.slot] == value;
    field.age -= round;
    Value **initial = &loop->initial[round_find_field(&loop->shape, field)];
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
            int field = shape->field_of[at][slot];
            Value *value = step->values[slot];
            if (field == NO_FIELD ? value != model->values[slot] || value->first_step >= loop->first
                                  : !reads_field(loop, round, field, value) ||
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
    if (!find_fields(loop, (int)least(alike / period - 1, OLDEST)))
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
static int last_chance(const StencilLoop *loop, int round, Field field) {
    while (round_find_field(&loop->shape, (Field){field.step, field.slot, field.age + 1}) !=
           NO_FIELD)
        field.age++;
    return round + field.age;
}

void stencil_loop_cut(StencilLoop *loop, int rounds) {
    const Round *shape = &loop->shape;
    for (loop->rounds = -1; loop->rounds != rounds;) {
        loop->rounds = rounds;
        int end = loop->first + rounds * shape->step_count;
        for (int round = 0; round < loop->rounds; round++) {
            for (int i = 0; i < shape->field_count && shape->fields[i].age == 0; i++) {
                Field field = shape->fields[i];
                const Value *value = step_at(loop, round, field.step)->values[field.slot];
                if (value->holders || value->last_step >= end)
                    rounds = (int)least(rounds, last_chance(loop, round, field));
            }
        }
    }
}

Value *stencil_loop_final(const StencilLoop *loop, int number) {
    Field field = loop->shape.fields[number];
    return step_at(loop, loop->rounds - field.age, field.step)->values[field.slot];
}
