#include "diagnose/static_counts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "diagnose/form.h"
#include "diagnose/guess.h"
#include "ir/interpret.h"

enum { FEWEST_SAMPLES = 16, MOST_SAMPLES = 1 << 14 };

/* Steps `first`, `first + stride` and so on, of an axis or of a loop's rounds. */
typedef struct Progression {
    int64_t first, stride, count;
} Progression;

typedef struct Counter {
    const Analysis *analysis;
    const Origins *origins;
    const Binding *binding;
    Form *forms; /* by node id */
    Space space;
    Progression cells[MAX_RANK];

    /* The counts for one point of the space. Each loop adds its own to those of the level round
     * it, unless the space has to be cut and the attempt is thrown away. */
    double *levels, *counts;
    double share;    /* of the points that get here, going by guesses */
    double rounds;   /* of the innermost loop */
    unsigned sloped; /* dimensions over which some loop's rounds were averaged */
    bool *is_forced; /* by id: the test of a `while`, in a round that is known to pass it */

    bool wants_cut;
    Cut cut;
    int64_t limit;
    StaticCounts counted;
} Counter;

/* Each function that counts returns the nest that is surely being left, or null. Once `wants_cut`
 * is set they all return at once, up to the one that owns the cut's dimension. */

static const Node *count_block(Counter *state, const Block *block);

static const Node *want_cut(Counter *state, const Form *form) {
    state->wants_cut = true;
    state->cut = form_cut(&state->space, form);
    return NULL;
}

static bool is_over_budget(const Counter *state) {
    return state->counted.spent > state->limit;
}

int64_t spread_sample(int64_t sample, int axis, int64_t count) {
    static const int PRIMES[MAX_RANK] = {5, 2, 3, 7, 11, 13, 17, 19};
    double irrational = axis ? sqrt(PRIMES[axis]) : (sqrt(PRIMES[0]) - 1) / 2;
    return (int64_t)(fmod(0.5 + (double)sample * irrational, 1) * (double)count);
}

static int part_count(Cut cut, Progression steps) {
    return (int)(cut.modulus ? least(cut.modulus, steps.count) : 2);
}

static Progression part_of(Cut cut, Progression steps, int part) {
    if (cut.modulus)
        return (Progression){steps.first + part * steps.stride, steps.stride * cut.modulus,
                             ceiling_divide(steps.count - part, cut.modulus)};
    return part ? (Progression){steps.first + cut.at * steps.stride, steps.stride,
                                steps.count - cut.at}
                : (Progression){steps.first, steps.stride, cut.at};
}

static Form progression_form(Counter *state, int dimension, Progression steps) {
    state->space.count[dimension] = steps.count;
    Form first = form_constant((Scalar){steps.first}), step = form_step(&state->space, dimension);
    return form_add(&state->space, &first, steps.stride, &step);
}

/* ---- Branches ---- */

static void forget_assigned(Counter *state, const Node *nest, const Node *except) {
    FOR_EACH_INSIDE (node, state->origins, nest)
        if ((*node)->op == OP_SET && (*node)->target != except)
            state->forms[(*node)->target->id] = (Form){0};
}

static void note_guess(Counter *state, const Node *nest) {
    const Node *inside = nest->body.first ? nest->body.first : nest->otherwise.first;
    state->counted.is_estimate |= inside && !runs_by_data(state->analysis, inside);
}

static const Node *count_branch(Counter *state, const Node *branch) {
    const Form *condition = &state->forms[branch->arguments[0]->id];
    if (condition->kind == FORM_CURVED)
        return want_cut(state, condition);
    if (condition->kind == FORM_AFFINE)
        return count_block(state, condition->constant.whole ? &branch->body : &branch->otherwise);

    note_guess(state, branch);
    double chance = guess_chance(state->analysis, state->binding, branch, state->rounds);
    double share = state->share, going_on = 0;
    for (int side = 0; side < 2 && !state->wants_cut; side++) {
        state->share = share * (side ? 1 - chance : chance);
        if (!count_block(state, side ? &branch->otherwise : &branch->body))
            going_on += state->share;
        forget_assigned(state, branch, NULL);
    }
    state->share = going_on;
    return NULL;
}

/* ---- Loops ---- */

typedef struct Loop {
    const Node *node;
    const Counting *counting;
    int dimension;
    Form start;
    int64_t step;
    bool may_break;
} Loop;

/* Counts the body as `weight` rounds. */
static const Node *count_rounds(Counter *state, const Loop *loop, const Form *counter,
                                double weight) {
    const Counting *counting = loop->counting;
    if (counting)
        state->forms[(counting->variable ? counting->variable : loop->node)->id] = *counter;
    int segments = state->analysis->segment_count;
    double share = state->share, *outer = state->counts;
    state->counts += segments;
    memset(state->counts, 0, sizeof(double) * (size_t)segments);
    const Node *leaving = count_block(state, &loop->node->body);
    state->counted.spent++;
    /* Whatever leaves does so in the first of the rounds. */
    for (int i = 0; i < segments && !state->wants_cut; i++)
        outer[i] += state->counts[i] * (leaving ? 1 : weight);
    state->counts = outer;
    state->share = share;
    return leaving;
}

static Form counter_at(const Counter *state, const Loop *loop, Form round) {
    return form_add(&state->space, &loop->start, loop->step, &round);
}

static const Node *count_progression(Counter *state, const Loop *loop, Progression steps,
                                     double weight) {
    forget_assigned(state, loop->node, NULL);
    Form counter = counter_at(state, loop, progression_form(state, loop->dimension, steps));
    const Node *leaving = count_rounds(state, loop, &counter, weight * (double)steps.count);
    if (leaving && steps.count > 1) { /* so that no variable leaves with this dimension in it */
        forget_assigned(state, loop->node, NULL);
        counter = counter_at(state, loop, form_constant((Scalar){steps.first}));
        double share = state->share;
        state->share = 0;
        count_rounds(state, loop, &counter, 1);
        state->share = share;
    }
    if (!state->wants_cut || state->cut.dimension != loop->dimension)
        return leaving;
    state->wants_cut = false;
    if (is_over_budget(state)) {
        state->counted.is_estimate = true;
        int64_t step = spread_sample(state->counted.spent, 0, steps.count);
        return count_progression(state, loop,
                                 (Progression){steps.first + step * steps.stride, 1, 1},
                                 weight * (double)steps.count);
    }
    Cut cut = state->cut;
    if (cut.modulus && loop->may_break) /* rounds must then be taken in order */
        cut = (Cut){cut.dimension, .at = steps.count / 2};
    leaving = NULL;
    for (int part = 0; part < part_count(cut, steps) && !leaving && !state->wants_cut; part++)
        leaving = count_progression(state, loop, part_of(cut, steps, part), weight);
    return leaving;
}

/* For a loop that steers by what it carries from one round to the next. */
static const Node *count_in_turn(Counter *state, const Loop *loop, uint64_t trips) {
    for (uint64_t round = 0; round < trips && !state->wants_cut; round++) {
        bool is_last = is_over_budget(state) && round > 0;
        state->counted.is_estimate |= is_last;
        Form counter = counter_at(state, loop, form_constant((Scalar){(int64_t)round}));
        const Node *leaving = count_rounds(state, loop, &counter,
                                           is_last && loop->counting ? (double)(trips - round) : 1);
        if (leaving || is_last)
            return leaving;
    }
    return NULL;
}

static bool carries_steering(const Counter *state, const Loop *loop) {
    FOR_EACH_INSIDE (each, state->origins, loop->node) {
        const Node *get = *each;
        if (get->op != OP_GET || !state->analysis->steers[get->target->id] ||
            is_inside(state->origins, get->target, loop->node) ||
            (loop->counting && get->target == loop->counting->variable))
            continue;
        if (changes_in(state->origins, get, loop->node) &&
            !(sources_of(state->origins, get) & FROM_DATA) &&
            !is_counter(state->origins, get->target))
            return true;
    }
    return false;
}

/* A loop whose rounds differ from cell to cell, as an affine form: their mean is exact so long as
 * the rounds are alike. */
static const Node *count_sloped(Counter *state, const Loop *loop, const Form *trips) {
    int64_t low = 0, high = 0;
    form_range(&state->space, trips, &low, &high);
    if (low < 0 || trips->moving & state->sloped)
        return want_cut(state, trips);
    state->rounds = ((double)low + (double)high) / 2;
    state->sloped |= trips->moving;
    forget_assigned(state, loop->node, NULL);
    Form counter = {FORM_CURVED, .cut = form_cut(&state->space, trips)};
    const Node *leaving = count_rounds(
        state, loop, &counter, state->rounds * guess_share_run(state->analysis, loop->node));
    state->sloped &= ~trips->moving;
    return leaving ? want_cut(state, trips) : NULL;
}

static const Node *count_guessed(Counter *state, const Loop *loop) {
    note_guess(state, loop->node);
    state->rounds = guess_rounds(state->analysis, state->binding, loop->node);
    forget_assigned(state, loop->node, NULL);
    /* The test of a `while` runs once more than its rounds. */
    count_rounds(state, loop, &(Form){0}, state->rounds + (loop->node->op == OP_LOOP));
    forget_assigned(state, loop->node, NULL);
    return NULL;
}

/* The rounds of a counting loop. Unknown if the data decides them. */
static Form trips_of(Counter *state, Loop *loop) {
    const Counting *counting = loop->counting;
    const Form *step = &state->forms[counting->step->id];
    loop->start = state->forms[(counting->variable ? counting->variable : counting->start)->id];
    const Form *parts[] = {&loop->start, &state->forms[counting->end->id], step};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (parts[i]->kind != FORM_AFFINE)
            return *parts[i];
    if (step->moving)
        return (Form){FORM_CURVED, .cut = form_cut(&state->space, step)};
    loop->step = step->constant.whole;
    Form span = form_add(&state->space, parts[1], -1, &loop->start);
    span.constant.whole += counting->past;
    if (form_is_constant(&span))
        return form_constant((Scalar){(int64_t)loop_trips(0, span.constant.whole, loop->step)});
    if (span.kind == FORM_AFFINE && llabs(loop->step) != 1)
        return (Form){FORM_CURVED, .cut = form_cut(&state->space, &span)};
    Form zero = form_constant((Scalar){0});
    return span.kind == FORM_AFFINE ? form_add(&state->space, &zero, loop->step, &span) : span;
}

/* Rounds that a bound is known to allow. */
static const Node *count_bounded(Counter *state, const Loop *loop, const Form *trips) {
    bool in_turn = loop->dimension >= MAX_DIMENSIONS || carries_steering(state, loop);
    if (trips->moving)
        return in_turn ? want_cut(state, trips) : count_sloped(state, loop, trips);
    int64_t count = trips->constant.whole;
    state->rounds = (double)count;
    if (in_turn || count == 0)
        return count_in_turn(state, loop, (uint64_t)count);
    const Node *leaving = count_progression(state, loop, (Progression){0, 1, count},
                                            guess_share_run(state->analysis, loop->node));
    forget_assigned(state, loop->node, leaving ? loop->counting->variable : NULL);
    return leaving;
}

static const Node *count_loop(Counter *state, const Node *node) {
    const Origin *origin = origin_of(state->origins, node);
    Loop loop = {node, origin->counting, MAX_RANK + origin->depth, form_constant((Scalar){0}),
                 .may_break = origin->exits.count > (node->op == OP_LOOP)};
    if (!loop.counting)
        return origin->leaving & FROM_DATA ? count_guessed(state, &loop)
                                           : count_in_turn(state, &loop, UINT64_MAX);
    Form trips = trips_of(state, &loop);
    if (trips.kind != FORM_AFFINE)
        return trips.kind == FORM_CURVED ? want_cut(state, &trips) : count_guessed(state, &loop);
    if (node->op == OP_FOR)
        return count_bounded(state, &loop, &trips);

    const Node *test = loop.counting->test;
    state->is_forced[test->id] = true;
    state->forms[test->id] = form_constant((Scalar){loop.counting->stays});
    const Node *leaving = count_bounded(state, &loop, &trips);
    if (!leaving && !state->wants_cut) {
        state->forms[test->id].constant.whole ^= 1;
        Form counter = counter_at(state, &loop, trips);
        leaving = count_rounds(state, &loop, &counter, 1);
    }
    state->is_forced[test->id] = false;
    return leaving;
}

/* ---- Blocks ---- */

static const Node *count_nest(Counter *state, const Node *nest) {
    if (nest->op == OP_IF)
        return count_branch(state, nest);
    double share = state->share, rounds = state->rounds;
    const Node *leaving =
        nest->op == OP_BLOCK ? count_block(state, &nest->body) : count_loop(state, nest);
    state->share = share;
    state->rounds = rounds;
    if (origin_of(state->origins, nest)->leaving & FROM_DATA)
        forget_assigned(state, nest, NULL);
    return leaving == nest ? NULL : leaving;
}

static Form read_table(const Counter *state, const Node *load) {
    const Array *table = load->array;
    int64_t element = 0;
    for (int axis = 0; axis < table->rank; axis++) {
        const Form *index = &state->forms[load->arguments[axis]->id];
        if (index->kind == FORM_UNKNOWN)
            return *index;
        if (!form_is_constant(index))
            return (Form){FORM_CURVED, .cut = form_cut(&state->space, index)};
        int64_t extent = table->extent[axis]->constant.whole;
        int64_t at = boundary_index(load->boundary[axis], index->constant.whole, extent);
        if (at < 0)
            return (Form){0};
        element = element * extent + at;
    }
    return form_constant(
        scalar_load(table->type, (const char *)table->data + element * type_size(table->type)));
}

static void follow(Counter *state, const Node *node) {
    Form *forms = state->forms;
    const Form *arguments[3] = {0};
    for (int i = 0; node->op != OP_LOAD && i < node->count; i++)
        arguments[i] = &forms[node->arguments[i]->id];
    switch (node->op) {
    case OP_INDEX:
        forms[node->id] = progression_form(state, node->number, state->cells[node->number]);
        break;
    case OP_GET: forms[node->id] = forms[node->target->id]; break;
    case OP_SET: forms[node->target->id] = forms[node->arguments[0]->id]; break;
    case OP_VARIABLE:
        forms[node->id] = arguments[0] ? *arguments[0] : form_constant((Scalar){0});
        break;
    case OP_LOAD:
        forms[node->id] = node->array->kind == ARRAY_TABLE ? read_table(state, node) : (Form){0};
        break;
    default:
        if (op_is(node->op, PURE) && node->count && !state->is_forced[node->id])
            forms[node->id] =
                form_evaluate(&state->space, node, arguments, state->origins->kernel->math);
    }
}

static const Node *count_block(Counter *state, const Block *block) {
    int segment = -1;
    FOR_EACH_NODE (node, *block) {
        state->counted.spent++;
        if (state->analysis->segment[node->id] != segment) {
            segment = state->analysis->segment[node->id];
            state->counts[segment] += state->share;
        }
        if (node->op == OP_EXIT)
            return node->target;
        if (op_is(node->op, NESTS)) {
            const Node *leaving = count_nest(state, node);
            if (leaving || state->wants_cut)
                return leaving;
        } else if (state->analysis->steers[node->id]) {
            follow(state, node);
        }
    }
    return NULL;
}

/* ---- The domain ---- */

/* Adds the counts of the present cells. Returns false if the budget ran out first. */
static bool count_cells(Counter *state) {
    const Function *kernel = state->origins->kernel;
    int segments = state->analysis->segment_count;
    memset(state->levels, 0, sizeof(double) * (size_t)segments);
    state->counts = state->levels;
    state->share = state->rounds = 1;
    state->wants_cut = false;
    count_block(state, &kernel->body);
    if (!state->wants_cut) {
        double cells = 1;
        for (int axis = 0; axis < kernel->rank; axis++)
            cells *= (double)state->cells[axis].count;
        for (int i = 0; i < segments; i++)
            state->counted.counts[i] += state->levels[i] * cells;
        return true;
    }
    Cut cut = state->cut;
    Progression whole = state->cells[cut.dimension];
    bool finished = true;
    for (int part = 0; finished && part < part_count(cut, whole); part++) {
        state->cells[cut.dimension] = part_of(cut, whole, part);
        finished = !is_over_budget(state) && count_cells(state);
    }
    state->cells[cut.dimension] = whole;
    return finished;
}

static void count_sample(Counter *state, int64_t budget) {
    int segments = state->analysis->segment_count;
    memset(state->counted.counts, 0, sizeof(double) * (size_t)segments);
    state->counted.is_estimate = true;
    int64_t samples = 0, end = state->counted.spent + budget;
    for (; samples < FEWEST_SAMPLES || (samples < MOST_SAMPLES && state->counted.spent < end);
         samples++) {
        for (int axis = 0; axis < state->origins->kernel->rank; axis++)
            state->cells[axis] = (Progression){
                spread_sample(samples, axis, state->binding->domain.high[axis]), 1, 1};
        state->limit = state->counted.spent + budget / FEWEST_SAMPLES;
        count_cells(state);
    }
    for (int i = 0; i < segments; i++)
        state->counted.counts[i] *= (double)state->binding->cells / (double)samples;
}

StaticCounts count_statically(Arena *arena, const Analysis *analysis, const Binding *binding,
                              const Scalar *setup, int64_t budget) {
    const Function *kernel = binding->kernel;
    int64_t depth = 0;
    FOR_EACH (node, analysis->origins.nodes)
        depth = most(depth, origin_of(&analysis->origins, *node)->depth);
    Counter state = {analysis,
                     &analysis->origins,
                     binding,
                     NEW_ARRAY(arena, Form, kernel->node_count),
                     .levels = NEW_ARRAY(arena, double, (depth + 2) * analysis->segment_count),
                     .is_forced = NEW_ARRAY(arena, bool, kernel->node_count),
                     .limit = budget,
                     .counted.counts = NEW_ARRAY(arena, double, analysis->segment_count)};
    FOR_EACH_NODE (node, kernel->setup)
        state.forms[node->id] = form_constant(setup[node->id]);
    for (int axis = 0; axis < kernel->rank; axis++)
        state.cells[axis] = (Progression){0, 1, binding->domain.high[axis]};
    if (binding->cells && !count_cells(&state))
        count_sample(&state, budget / 2);
    return state.counted;
}
