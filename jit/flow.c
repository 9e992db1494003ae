/* A kernel's nodes in order, with its control flow turned into masks where lanes part ways. */
#include "ir/interpret.h"
#include "ir/range.h"
#include "jit/emitter.h"

enum {
    CHEAP_BRANCH = 8,     /* run without asking whether any lane takes it */
    UNPOLLED_TRIPS = 4096 /* an innermost loop of fewer need not look at the stop flag */
};

static Flow flow_of(const Emitter *emitter, const Node *node) {
    return emitter->version->lanes->flow[node->id];
}

static Open *open_of(const Emitter *emitter, const Node *nest) {
    return &emitter->version->open[nest->id];
}

/* ---- The mask ---- */

Ref active_lanes(Emitter *emitter, int part) {
    return emitter->is_full ? LLVMConstAllOnes(emitter->mask_type)
                            : get(emitter, emitter->mask.part[part]);
}

static Pack all_active(Emitter *emitter) {
    Pack mask = {0};
    FOR_EACH_PART (part, emitter)
        mask.part[part] = active_lanes(emitter, part);
    return mask;
}

static void activate(Emitter *emitter, Pack mask) {
    emitter->is_full = false;
    FOR_EACH_PART (part, emitter)
        put(emitter, emitter->mask.part[part], mask.part[part]);
}

/* The lanes of `mask` where the condition is as `wanted`. */
static Pack lanes_where(Emitter *emitter, Pack mask, const Node *condition, bool wanted) {
    FOR_EACH_PART (part, emitter) {
        Ref holds = vector_of(emitter, condition, part);
        mask.part[part] = both(emitter, mask.part[part], wanted ? holds : negated(emitter, holds));
    }
    return mask;
}

static Ref none_of(Emitter *emitter, Pack mask) {
    for (int part = 1; part < emitter->parts; part++)
        mask.part[0] = either(emitter, mask.part[0], mask.part[part]);
    return negated(emitter, any_lane(emitter, mask.part[0]));
}

/* Parks the active lanes at a nest. */
static void park(Emitter *emitter, const Node *nest, Pack lanes) {
    FOR_EACH_PART (part, emitter) {
        Ref slot = open_of(emitter, nest)->parked.part[part];
        put(emitter, slot, either(emitter, get(emitter, slot), lanes.part[part]));
    }
}

static Pack no_lanes(const Emitter *emitter) {
    Pack mask = {0};
    FOR_EACH_PART (part, emitter)
        mask.part[part] = LLVMConstNull(emitter->mask_type);
    return mask;
}

/* ---- Variables ---- */

static Ref value_for(Emitter *emitter, const Node *variable, const Node *value, int part) {
    return emitter->version->lanes->of[variable->id].varying ? vector_of(emitter, value, part)
                                                             : part_of(emitter, value, part);
}

static void emit_variable(Emitter *emitter, const Node *node) {
    const Node *variable = node->op == OP_VARIABLE ? node : node->target;
    Pack *slots = &emitter->version->packs[variable->id];
    FOR_EACH_PART (part, emitter) {
        if (source_part(emitter, variable, part) != part)
            continue;
        if (node->op == OP_GET) {
            emitter->version->packs[node->id].part[part] = get(emitter, slots->part[part]);
            continue;
        }
        Ref value = value_for(emitter, variable, node->arguments[0], part);
        if (node->op == OP_VARIABLE)
            slots->part[part] = new_slot(emitter, LLVMTypeOf(value));
        else if (flow_of(emitter, node).masked)
            value = choose(emitter, active_lanes(emitter, part), value,
                           get(emitter, slots->part[part]));
        put(emitter, slots->part[part], value);
    }
}

/* ---- Branches ---- */

/* Whether a block is quick, and does no harm with no lane active. */
static bool is_cheap(const Block *block) {
    int cost = 0;
    FOR_EACH_NODE (node, *block) {
        bool harmless = op_is(node->op, PURE) || node->op == OP_GET || node->op == OP_SET ||
                        node->op == OP_VARIABLE || node->op == OP_EXIT || node->op == OP_EMIT;
        cost += !harmless || (node->op == OP_EMIT && node->count > 1) ? CHEAP_BRANCH + 1
                : node->op == OP_EMIT                                 ? 1
                                                                      : OP_INFO[node->op].cost;
    }
    return cost <= CHEAP_BRANCH;
}

/* Runs one side of a divergent branch, and returns the lanes that reach its end. */
static Pack emit_side(Emitter *emitter, const Block *side, Pack lanes) {
    if (!side->first)
        return lanes;
    Label outer_idle = emitter->idle, end = emitter->idle = new_label(emitter, "rejoin");
    activate(emitter, lanes);
    if (!is_cheap(side))
        jump_if(emitter, none_of(emitter, lanes), end, EITHER_WAY);
    emit_block(emitter, side);
    jump(emitter, end, end);
    emitter->idle = outer_idle;
    return all_active(emitter);
}

static void emit_divergent_if(Emitter *emitter, const Node *branch) {
    Pack before = all_active(emitter);
    Pack taken =
        emit_side(emitter, &branch->body, lanes_where(emitter, before, branch->arguments[0], true));
    Pack other = emit_side(emitter, &branch->otherwise,
                           lanes_where(emitter, before, branch->arguments[0], false));
    FOR_EACH_PART (part, emitter)
        taken.part[part] = either(emitter, taken.part[part], other.part[part]);
    activate(emitter, taken);
}

static void emit_uniform_if(Emitter *emitter, const Node *node) {
    bool was_full = emitter->is_full;
    Branch branch = begin_if(emitter, part_of(emitter, node->arguments[0], 0), EITHER_WAY);
    emit_block(emitter, &node->body);
    begin_else(emitter, &branch);
    emitter->is_full = was_full;
    emit_block(emitter, &node->otherwise);
    end_if(emitter, &branch);
}

static void emit_exit(Emitter *emitter, const Node *exit) {
    if (!flow_of(emitter, exit).masked) {
        jump(emitter, open_of(emitter, exit->target)->end, NULL);
        return;
    }
    park(emitter, exit->target, all_active(emitter));
    activate(emitter, no_lanes(emitter));
    jump(emitter, emitter->idle, NULL);
}

/* ---- Loops ---- */

static void note_loop(Node *node, void *found) {
    *(bool *)found |= op_is(node->op, REPEATS);
}

void poll_stop_flag(Emitter *emitter, const Node *loop) {
    bool may_be_long = loop->op == OP_LOOP;
    for (int i = 0; i < loop->count; i++)
        may_be_long |= loop->arguments[i]->op != OP_CONSTANT;
    block_visit(&loop->body, note_loop, &may_be_long);
    Node *const *bounds = loop->arguments;
    if (!may_be_long && loop_trips(bounds[0]->constant.whole, bounds[1]->constant.whole,
                                   bounds[2]->constant.whole) < UNPOLLED_TRIPS)
        return;
    fail_if_stopped(emitter);
}

void fail_if_stopped(Emitter *emitter) {
    Ref flag = LLVMBuildLoad2(emitter->builder, emitter->i32, emitter->stop, "");
    LLVMSetVolatile(flag, true);
    fail_if(emitter, compare(emitter, LLVMIntNE, flag, whole32(emitter, 0)));
}

/* The usual loop: the same for all lanes, and with room to count in an i64. */
static bool is_plain_count(const Emitter *emitter, const Node *loop) {
    const Lanes *lanes = emitter->version->lanes;
    return type_size(loop->type) < 8 && loop->arguments[2]->op == OP_CONSTANT &&
           is_uniform(lanes, loop->arguments[0]) && is_uniform(lanes, loop->arguments[1]);
}

static void emit_plain_count(Emitter *emitter, const Node *loop) {
    Open *open = open_of(emitter, loop);
    int64_t step = loop->arguments[2]->constant.whole;
    Ref bounds[2];
    for (int i = 0; i < 2; i++)
        bounds[i] = emit_operation(emitter, OP_CAST, LK_I64, loop->type,
                                   (Ref[]){part_of(emitter, loop->arguments[i], 0)});
    if (emitter->layout->loops && emitter->layout->loops->part[loop->id]) {
        emit_in_lanes(emitter, loop, bounds[0], bounds[1]);
        jump(emitter, open->end, open->end);
        return;
    }
    recurrences_begin_loop(emitter, loop, bounds[0]);
    bounds[0] = emit_steady_rounds(emitter, loop, bounds[0], bounds[1]);
    bounds[0] = emit_walked_rounds(emitter, loop, bounds[0], bounds[1]);
    Label top = new_label(emitter, "for");
    Ref slot = new_slot(emitter, emitter->i64);
    put(emitter, slot, bounds[0]);
    jump(emitter, top, top);
    open->counter = get(emitter, slot);
    jump_if(emitter,
            step == 0
                ? LLVMConstAllOnes(emitter->i1)
                : compare(emitter, step > 0 ? LLVMIntSGE : LLVMIntSLE, open->counter, bounds[1]),
            open->end, EITHER_WAY);
    poll_stop_flag(emitter, loop);
    emitter->version->packs[loop->id].part[0] =
        LLVMBuildTrunc(emitter->builder, open->counter, scalar_type(emitter, loop->type), "");
    emit_block(emitter, &loop->body);
    put(emitter, slot,
        LLVMBuildNSWAdd(emitter->builder, open->counter, whole64(emitter, step), ""));
    jump(emitter, top, open->end);
}

/* Any other loop counts down the distance to its end, which cannot overflow. */
typedef struct Countdown {
    Ref counter, distance; /* slots */
    Ref stride;
} Countdown;

static Ref start_countdown(Emitter *emitter, const Node *loop, int part, bool by_lane,
                           Countdown *countdown) {
    Ref bounds[3];
    for (int i = 0; i < 3; i++)
        bounds[i] = by_lane ? vector_of(emitter, loop->arguments[i], part)
                            : part_of(emitter, loop->arguments[i], part);
    Ref zero = whole_like(bounds[2], 0);
    Ref falls = emit_operation(emitter, OP_LT, LK_BOOL, loop->type, (Ref[]){bounds[2], zero});
    Ref low = choose(emitter, falls, bounds[1], bounds[0]),
        high = choose(emitter, falls, bounds[0], bounds[1]);
    Ref start = value_for(emitter, loop, loop->arguments[0], part);
    *countdown =
        (Countdown){new_slot(emitter, LLVMTypeOf(start)), new_slot(emitter, LLVMTypeOf(low)),
                    choose(emitter, falls, subtract(emitter, zero, bounds[2]), bounds[2])};
    put(emitter, countdown->counter, start);
    put(emitter, countdown->distance, subtract(emitter, high, low));
    return emit_operation(emitter, OP_LT, LK_BOOL, loop->type, (Ref[]){low, high});
}

static Ref step_countdown(Emitter *emitter, const Node *loop, int part,
                          const Countdown *countdown) {
    Ref distance = get(emitter, countdown->distance);
    put(emitter, countdown->counter,
        add(emitter, get(emitter, countdown->counter),
            value_for(emitter, loop, loop->arguments[2], part)));
    put(emitter, countdown->distance, subtract(emitter, distance, countdown->stride));
    return compare(emitter, LLVMIntUGT, distance, countdown->stride);
}

/* Leaves the loop, or parks the lanes that do. */
static void go_on_where(Emitter *emitter, const Node *loop, Pack goes_on) {
    if (!is_vector(goes_on.part[0])) {
        jump_if(emitter, negated(emitter, goes_on.part[0]), open_of(emitter, loop)->end,
                EITHER_WAY);
        return;
    }
    Pack leaving = all_active(emitter);
    FOR_EACH_PART (part, emitter) {
        goes_on.part[part] = both(emitter, goes_on.part[part], leaving.part[part]);
        leaving.part[part] =
            LLVMBuildXor(emitter->builder, leaving.part[part], goes_on.part[part], "");
    }
    park(emitter, loop, leaving);
    activate(emitter, goes_on);
    jump_if(emitter, none_of(emitter, goes_on), open_of(emitter, loop)->end, RARELY);
}

/* Whether all cells go round as often, as in `x - r..x + r`. */
static bool has_even_trips(const Node *loop) {
    Affine length = affine_of(loop->arguments[1]), start = affine_of(loop->arguments[0]);
    bool even = loop->arguments[2]->invariant && affine_add(&length, -1, &start);
    for (int i = 0; even && i < length.count; i++)
        even = length.terms[i].value->invariant;
    return even;
}

static void emit_countdown(Emitter *emitter, const Node *loop) {
    bool by_lane = false;
    for (int i = 0; i < 3; i++)
        by_lane |= !is_uniform(emitter->version->lanes, loop->arguments[i]);
    int parts = by_lane ? emitter->parts : 1;
    Countdown countdowns[MAX_VECTORS] = {0};
    Pack goes_on = {0};
    for (int part = 0; part < parts; part++)
        goes_on.part[part] = start_countdown(emitter, loop, part, by_lane, &countdowns[part]);
    go_on_where(emitter, loop, goes_on);

    Label top = new_label(emitter, "for");
    jump(emitter, top, top);
    poll_stop_flag(emitter, loop);
    for (int part = 0; part < parts; part++)
        emitter->version->packs[loop->id].part[part] = get(emitter, countdowns[part].counter);
    bool is_uneven = by_lane && !has_even_trips(loop);
    emitter->uneven_loops += is_uneven;
    emit_block(emitter, &loop->body);
    emitter->uneven_loops -= is_uneven;
    for (int part = 0; part < parts; part++)
        goes_on.part[part] = step_countdown(emitter, loop, part, &countdowns[part]);
    go_on_where(emitter, loop, goes_on);
    jump(emitter, top, open_of(emitter, loop)->end);
}

/* A block or a loop: something that exits lead to the end of. */
static void emit_region(Emitter *emitter, const Node *nest) {
    Flow flow = flow_of(emitter, nest);
    Open *open = open_of(emitter, nest);
    Label outer_idle = emitter->idle;
    *open = (Open){.end = new_label(emitter, "after")};
    for (int part = 0; flow.parks && part < emitter->parts; part++) {
        open->parked.part[part] = new_slot(emitter, emitter->mask_type);
        put(emitter, open->parked.part[part], LLVMConstNull(emitter->mask_type));
    }
    emitter->idle = flow.parks ? open->end : outer_idle;
    if (op_is(nest->op, REPEATS) && (flow.parks || flow.escapes))
        emitter->is_full = false; /* after the first round */

    transposes_begin_loop(emitter, nest);
    if (nest->op == OP_FOR) {
        (is_plain_count(emitter, nest) ? emit_plain_count : emit_countdown)(emitter, nest);
    } else {
        Label top = new_label(emitter, OP_INFO[nest->op].name);
        jump(emitter, top, top);
        if (nest->op == OP_LOOP)
            poll_stop_flag(emitter, nest);
        emit_block(emitter, &nest->body);
        jump(emitter, nest->op == OP_LOOP ? top : open->end, open->end);
    }
    emitter->idle = outer_idle;
    for (int part = 0; flow.parks && part < emitter->parts; part++)
        put(emitter, emitter->mask.part[part],
            either(emitter, get(emitter, emitter->mask.part[part]),
                   get(emitter, open->parked.part[part])));
}

static void emit_nest(Emitter *emitter, const Node *nest) {
    Flow flow = flow_of(emitter, nest);
    bool was_full = emitter->is_full;
    Pack before = all_active(emitter);
    if (nest->op != OP_IF)
        emit_region(emitter, nest);
    else
        (flow.parks ? emit_divergent_if : emit_uniform_if)(emitter, nest);

    if (!flow.escapes) { /* the same lanes come out as went in */
        activate(emitter, before);
        emitter->is_full = was_full;
        return;
    }
    emitter->is_full = false;
    if (flow.parks)
        jump_if(emitter, none_of(emitter, all_active(emitter)), emitter->idle, EITHER_WAY);
}

static void emit_assert(Emitter *emitter, const Node *node) {
    const Node *condition = node->arguments[0];
    Ref holds = is_uniform(emitter->version->lanes, condition)
                    ? part_of(emitter, condition, 0)
                    : none_of(emitter, lanes_where(emitter, all_active(emitter), condition, false));
    fail_if(emitter, negated(emitter, holds));
}

void emit_node(Emitter *emitter, const Node *node) {
    switch (node->op) {
    case OP_EXTENT:
        emitter->version->packs[node->id].part[0] =
            emitter->storage[node->array->id].extent[node->number];
        break;
    case OP_VARIABLE:
    case OP_GET:
    case OP_SET: emit_variable(emitter, node); break;
    case OP_LOCAL: emit_local(emitter, node); break;
    case OP_LOAD:
        if (!emit_recurrence(emitter, node) && !emit_walked(emitter, node) &&
            !emit_transposed(emitter, node))
            emit_load(emitter, node);
        break;
    case OP_STORE:
        emit_store(emitter, node);
        emit_recurrence(emitter, node);
        break;
    case OP_EMIT:
        if (!emit_walked(emitter, node))
            emit_emit(emitter, node);
        break;
    case OP_OUTPUT:
        estimates_check(emitter);
        if (!emit_walked(emitter, node))
            emit_outputs(emitter, node);
        break;
    case OP_ASSERT: emit_assert(emitter, node); break;
    case OP_EXIT: emit_exit(emitter, node); break;
    default: (op_is(node->op, NESTS) ? emit_nest : emit_pure)(emitter, node);
    }
}

void emit_block(Emitter *emitter, const Block *block) {
    int streams = emitter->streams.count;
    if (emitter->reuse && block == &emitter->version->kernel->body)
        emit_terms(emitter);
    for (const Node *node = block->first, *previous = NULL; node;
         previous = node, node = node->next) {
        if (emitter->layout->counted)
            emit_counts(emitter, node);
        if (skips_its_turn(emitter->layout->loops, node))
            continue;
        look_ahead(emitter, node);
        bool is_done = (emitter->reuse && emitter->reuse->terms[node->id].kind) ||
                       (node->op == OP_OUTPUT && previous && previous->op == OP_OUTPUT);
        if (!is_done)
            emit_node(emitter, node);
    }
    emit_prefetches(emitter, streams);
}
