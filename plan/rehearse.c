#include "plan/rehearse.h"

#include <string.h>

#include "base/numbers.h"
#include "ir/interpret.h"

enum {
    ROUNDS_IN_FULL = 40,     /* of a loop, before the rest are taken together */
    NODES_IN_FULL = 1 << 16, /* after which no loop or plan call is followed in full */
    NODES_WITH_CARE = 2 * NODES_IN_FULL
};

typedef struct Fact {
    Scalar value;
    bool known;
} Fact;

typedef struct Shape {
    int64_t extent[MAX_RANK + 1];
    int64_t bytes; /* 0 for what the engine does not hold */
    int holders;
} Shape;

typedef struct Stage {
    Arena *arena;
    Rehearsal found;
    int64_t bytes, nodes;
    bool cells_unknown;
    int depth;
    /* While above 0, the code may not run: faults are ignored, and an assignment can only make its
     * variable less known. */
    int doubts;
    KernelVisitor *visit;
    void *context;
} Stage;

typedef struct Frame {
    Stage *stage;
    const Function *function;
    const Fact *scalars;
    Fact *facts;         /* by node id */
    int *doubts_at;      /* by id of a nest: those that there were on entering it */
    bool *may_have_left; /* by id of a nest */
    Shape **shapes;      /* by array id */
    Shape *streams;      /* by result */
} Frame;

static int64_t extent_of(Fact fact) {
    return fact.known ? fact.value.whole : UNKNOWN_EXTENT;
}

static int64_t fact_of(const void *frame, const Node *value) {
    return extent_of(((const Frame *)frame)->facts[value->id]);
}

/* ---- Assignments ---- */

static void set_fact(Frame *frame, const Node *variable, Fact fact) {
    Fact *old = &frame->facts[variable->id];
    if (!frame->stage->doubts)
        *old = fact;
    else if (!fact.known || fact.value.whole != old->value.whole)
        old->known = false;
}

static void hold(Frame *frame, const Array *array, Shape *shape) {
    Stage *stage = frame->stage;
    Shape *old = frame->shapes[array->id];
    frame->shapes[array->id] = shape;
    if (shape && shape->holders++ == 0)
        stage->bytes = least(stage->bytes + shape->bytes, INT64_MAX / 2);
    if (old && --old->holders == 0)
        stage->bytes -= old->bytes;
    if (!stage->doubts)
        stage->found.least_bytes = most(stage->found.least_bytes, stage->bytes);
}

static Shape *new_shape(Frame *frame, const Array *array, const int64_t *extent) {
    Shape *shape = NEW(frame->stage->arena, Shape);
    for (int axis = 0; axis < array->rank; axis++)
        shape->extent[axis] = extent && extent[axis] >= 0 ? extent[axis] : UNKNOWN_EXTENT;
    if (array->kind != ARRAY_PARAMETER && array->kind != ARRAY_TABLE && !frame->stage->doubts)
        shape->bytes = shape_elements(shape->extent, array->rank) * type_size(array->type);
    return shape;
}

static Shape *declared_shape(Frame *frame, const Array *array) {
    int64_t extent[MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        extent[axis] = array->extent[axis] ? fact_of(frame, array->extent[axis]) : UNKNOWN_EXTENT;
    return new_shape(frame, array, extent);
}

static Shape *shape_of(Frame *frame, const Array *array) {
    return frame->shapes[array->id] ? frame->shapes[array->id] : declared_shape(frame, array);
}

static void move(Frame *frame, const Array *array, Shape *shape) {
    const Shape *old = frame->shapes[array->id];
    if (!frame->stage->doubts || !old) {
        hold(frame, array, shape);
        return;
    }
    int64_t agreed[MAX_RANK + 1] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        agreed[axis] =
            old->extent[axis] == shape->extent[axis] ? old->extent[axis] : UNKNOWN_EXTENT;
    if (memcmp(agreed, old->extent, sizeof agreed) != 0)
        hold(frame, array, new_shape(frame, array, agreed));
}

/* ---- Calls ---- */

static const Node *run_block(Frame *frame, const Block *block);

static Frame enter(Stage *stage, const Function *function, const Fact *scalars,
                   Shape *const *inputs, Place place) {
    Arena *arena = stage->arena;
    Frame frame = {stage,
                   function,
                   scalars,
                   NEW_ARRAY(arena, Fact, function->node_count),
                   NEW_ARRAY(arena, int, function->node_count),
                   NEW_ARRAY(arena, bool, function->node_count),
                   NEW_ARRAY(arena, Shape *, function->arrays.count),
                   NEW_ARRAY(arena, Shape, function->results.count)};
    const int64_t **shapes = NEW_ARRAY(arena, const int64_t *, function->input_count);
    FOR_EACH (port, function->parameters) {
        if (port->array) {
            hold(&frame, port->array, inputs[port->array->slot]);
            shapes[port->array->slot] = inputs[port->array->slot]->extent;
        }
    }
    stage->nodes += function->node_count / 16;
    run_block(&frame, &function->setup);
    if (!stage->doubts)
        check_arguments(arena, function, shapes, (Facts){fact_of, .context = &frame}, place);
    return frame;
}

static void count_cells(const Frame *kernel) {
    double cells = 1;
    for (int axis = 0; axis < kernel->function->rank; axis++) {
        int64_t extent = fact_of(kernel, kernel->function->domain[axis]);
        kernel->stage->cells_unknown |= extent < 0;
        cells *= (double)most(extent, 0);
    }
    kernel->stage->cells_unknown |= kernel->stage->doubts > 0;
    kernel->stage->found.cells += cells;
}

static void release_last_uses(Frame *frame, const Node *node) {
    for (int i = 0; i < node->call->reads.count && !frame->stage->doubts; i++)
        if (node->op == OP_RELEASE || node->call->last[i])
            hold(frame, node->call->reads.items[i], NULL);
}

static void take_results(Frame *frame, const Call *call, Frame *callee) {
    int written = 0, assigned = 0;
    for (int i = 0; i < call->callee->results.count; i++) {
        const Port *port = &call->callee->results.items[i];
        if (port->rank == 0) {
            set_fact(frame, call->variables.items[assigned++],
                     callee && port->variable ? callee->facts[port->variable->id] : (Fact){0});
            continue;
        }
        const Array *array = call->writes.items[written++];
        move(frame, array,
             callee && port->array ? shape_of(callee, port->array) : new_shape(frame, array, NULL));
    }
}

/* Visits the variant that batch_bind() will choose, if that can be told yet. */
static void visit_kernel(const Frame *callee, Shape *const *inputs, Place place) {
    Stage *stage = callee->stage;
    Frame chosen = *callee;
    FOR_EACH (variant, callee->function->variants) {
        if (callee->function->recipe)
            break;
        Frame test = enter(stage, variant->test, callee->scalars, inputs, place);
        Fact holds = test.facts[variant->test->requirement->id];
        if (!holds.known)
            return;
        if (holds.value.whole) {
            chosen = enter(stage, variant->kernel, callee->scalars, inputs, place);
            break;
        }
    }
    stage->visit(stage->context, chosen.function, (Facts){fact_of, .context = &chosen});
}

static void call_function(Frame *frame, const Node *node) {
    Stage *stage = frame->stage;
    const Call *call = node->call;
    const Function *function = call->callee;
    if (!function->is_kernel && (stage->depth == DEEPEST_CALL || stage->nodes > NODES_IN_FULL)) {
        stage->cells_unknown = true;
        release_last_uses(frame, node);
        take_results(frame, call, NULL);
        return;
    }
    Fact *scalars = NEW_ARRAY(stage->arena, Fact, node->count);
    Shape **inputs = NEW_ARRAY(stage->arena, Shape *, call->reads.count);
    for (int i = 0; i < node->count; i++)
        scalars[i] = frame->facts[node->arguments[i]->id];
    for (int i = 0; i < call->reads.count; i++)
        inputs[i] = shape_of(frame, call->reads.items[i]);
    release_last_uses(frame, node);

    Frame callee = enter(stage, function, scalars, inputs, node->place);
    if (function->is_kernel) {
        if (!stage->doubts)
            check_results(stage->arena, function, (Facts){fact_of, .context = &callee},
                          node->place);
        count_cells(&callee);
        if (stage->visit)
            visit_kernel(&callee, inputs, node->place);
        FOR_EACH (array, function->arrays) /* an output may take a dead input's place */
            hold(&callee, *array, NULL);
    } else {
        stage->depth++;
        run_block(&callee, &function->body);
        stage->depth--;
    }
    take_results(frame, call, &callee);
    FOR_EACH (array, function->arrays)
        hold(&callee, *array, NULL);
}

static void append(Frame *frame, const Node *node, const Shape *item) {
    Shape *stream = &frame->streams[node->number];
    for (int axis = 1; item && axis <= node->call->reads.items[0]->rank; axis++)
        stream->extent[axis] =
            !frame->stage->doubts || stream->holders ? item->extent[axis - 1] : UNKNOWN_EXTENT;
    stream->holders |= !frame->stage->doubts;
    stream->extent[0] =
        frame->stage->doubts || stream->extent[0] < 0 ? UNKNOWN_EXTENT : stream->extent[0] + 1;
}

static void perform(Frame *frame, const Node *node) {
    const Call *call = node->call;
    Stage *stage = frame->stage;
    if (node->op == OP_CALL) {
        call_function(frame, node);
        return;
    }
    Shape *first = call->reads.count ? shape_of(frame, call->reads.items[0]) : NULL;
    int64_t extent[MAX_RANK] = {0};
    for (int axis = 0; node->op == OP_ZEROS && axis < node->count; axis++) {
        extent[axis] = fact_of(frame, node->arguments[axis]);
        if (!stage->doubts)
            check_extent(stage->arena, (Facts){fact_of, .context = frame}, node->arguments[axis],
                         "zeros", node->place);
    }
    if (node->op == OP_SET_SLICE && call->reads.count == 2 && first && !stage->doubts)
        check_slice(stage->arena, node, first->extent,
                    shape_of(frame, call->reads.items[1])->extent);
    release_last_uses(frame, node);

    const Array *written = call->writes.count ? call->writes.items[0] : NULL;
    if (node->op == OP_APPEND)
        append(frame, node, first);
    else if (written && first && (node->op == OP_MOVE || node->op == OP_SET_SLICE))
        move(frame, written, first);
    else if (written)
        hold(frame, written,
             new_shape(frame, written, first ? first->extent + node->count : extent));
}

/* ---- Control flow: each returns the block or loop that is surely being left, or null ---- */

static void run_in_doubt(Frame *frame, const Block *block) {
    frame->stage->doubts++;
    run_block(frame, block);
    frame->stage->doubts--;
}

/* The unknown extents, and the unknown scalars from before the loop. Rounds in doubt can only add
 * to these, whereas a variable that the loop declares is known afresh in each. */
static int64_t count_unknowns(const Frame *frame, const Node *loop) {
    int64_t unknowns = 0;
    for (int id = 0; id < loop->id; id++)
        unknowns += !frame->facts[id].known;
    FOR_EACH (array, frame->function->arrays) {
        const Shape *shape = frame->shapes[(*array)->id];
        for (int axis = 0; shape && axis < (*array)->rank; axis++)
            unknowns += shape->extent[axis] == UNKNOWN_EXTENT;
    }
    return unknowns;
}

static void forget_assigned(Node *node, void *context) {
    Frame *frame = context;
    if (node->op == OP_SET)
        frame->facts[node->target->id].known = false;
    if (!node->call)
        return;
    FOR_EACH (variable, node->call->variables)
        frame->facts[(*variable)->id].known = false;
    FOR_EACH (array, node->call->writes)
        if (frame->shapes[(*array)->id])
            hold(frame, *array, new_shape(frame, *array, NULL));
}

/* Takes rounds in doubt until nothing more becomes unknown. Nested loops multiply those rounds, and
 * each counts all unknowns, so a long rehearsal gives up at once all that the loop assigns. */
static void run_remaining_rounds(Frame *frame, const Node *loop) {
    frame->facts[loop->id].known = false;
    frame->stage->nodes += (loop->id + frame->function->arrays.count) / 16;
    if (frame->stage->nodes > NODES_WITH_CARE) {
        block_visit(&loop->body, forget_assigned, frame);
        run_in_doubt(frame, &loop->body);
        return;
    }
    for (int64_t before = -1; before < count_unknowns(frame, loop);) {
        before = count_unknowns(frame, loop);
        run_in_doubt(frame, &loop->body);
    }
}

static const Node *run_loop(Frame *frame, const Node *loop) {
    Stage *stage = frame->stage;
    bool counted = loop->op == OP_FOR, known = true;
    Scalar bounds[3] = {0};
    for (int i = 0; i < loop->count; i++) {
        known &= frame->facts[loop->arguments[i]->id].known;
        bounds[i] = frame->facts[loop->arguments[i]->id].value;
    }
    uint64_t trips =
        counted ? loop_trips(bounds[0].whole, bounds[1].whole, bounds[2].whole) : UINT64_MAX;
    uint64_t round = 0;
    double cells_before = stage->found.cells;
    for (; known && round < trips && round < ROUNDS_IN_FULL && !stage->doubts &&
           stage->nodes < NODES_IN_FULL;
         round++) {
        frame->facts[loop->id] = (Fact){
            {(int64_t)((uint64_t)bounds[0].whole + round * (uint64_t)bounds[2].whole)}, true};
        const Node *leaving = run_block(frame, &loop->body);
        if (leaving)
            return leaving;
    }
    if (known && round == trips)
        return NULL;

    bool steady = counted && known && round > 0 && !stage->cells_unknown;
    double cells = cells_before + (stage->found.cells - cells_before) /
                                      (double)most((int64_t)round, 1) * (double)trips;
    run_remaining_rounds(frame, loop);
    if (steady && !frame->may_have_left[loop->id]) {
        stage->found.cells = cells;
        stage->cells_unknown = false;
    }
    return NULL;
}

static const Node *run_nest(Frame *frame, const Node *nest) {
    const Node *leaving = NULL;
    frame->doubts_at[nest->id] = frame->stage->doubts;
    if (nest->op == OP_BLOCK) {
        leaving = run_block(frame, &nest->body);
    } else if (nest->op != OP_IF) {
        leaving = run_loop(frame, nest);
    } else if (frame->facts[nest->arguments[0]->id].known) {
        leaving =
            run_block(frame, frame->facts[nest->arguments[0]->id].value.whole ? &nest->body
                                                                              : &nest->otherwise);
    } else {
        run_in_doubt(frame, &nest->body);
        run_in_doubt(frame, &nest->otherwise);
    }
    frame->stage->doubts -= frame->may_have_left[nest->id];
    frame->may_have_left[nest->id] = false;
    return leaving == nest ? NULL : leaving;
}

static Fact evaluate(Frame *frame, const Node *node) {
    switch (node->op) {
    case OP_CONSTANT: return (Fact){node->constant, true};
    case OP_ARGUMENT: return frame->scalars[node->number];
    case OP_GET: return frame->facts[node->target->id];
    case OP_VARIABLE:
        return node->count ? frame->facts[node->arguments[0]->id] : (Fact){.known = true};
    case OP_EXTENT: {
        int64_t extent = shape_of(frame, node->array)->extent[node->number];
        return (Fact){{extent}, extent != UNKNOWN_EXTENT};
    }
    default: break;
    }
    if (!op_is(node->op, PURE))
        return (Fact){0};
    Scalar arguments[3] = {0};
    for (int i = 0; i < node->count; i++) {
        if (!frame->facts[node->arguments[i]->id].known)
            return (Fact){0};
        arguments[i] = frame->facts[node->arguments[i]->id].value;
    }
    Type operand = node->arguments[node->count - 1]->type;
    return (Fact){op_evaluate(node->op, node->type, operand, arguments, frame->function->math),
                  true};
}

/* An exit that may not be taken puts all up to its target's end in doubt. */
static const Node *take_exit(Frame *frame, const Node *target) {
    if (frame->stage->doubts > frame->doubts_at[target->id] && !frame->may_have_left[target->id]) {
        frame->may_have_left[target->id] = true;
        frame->stage->doubts++;
    }
    return target;
}

static const Node *run_block(Frame *frame, const Block *block) {
    FOR_EACH_NODE (node, *block) {
        const Node *leaving = NULL;
        frame->stage->nodes++;
        if (node->op == OP_EXIT)
            leaving = take_exit(frame, node->target);
        else if (op_is(node->op, NESTS))
            leaving = run_nest(frame, node);
        else if (op_is(node->op, PLANS))
            perform(frame, node);
        else if (node->op == OP_SET)
            set_fact(frame, node->target, frame->facts[node->arguments[0]->id]);
        else
            frame->facts[node->id] = evaluate(frame, node);
        /* The run stops at a failed assert, and its message is the one to give. */
        if (node->op == OP_ASSERT && fact_of(frame, node->arguments[0]) == 0 &&
            !frame->stage->doubts)
            error_throw(frame->stage->arena->error, LK_ERROR_RUN, node->place, "%s, in %s '%s'",
                        node->text, frame->function->is_kernel ? "kernel" : "plan",
                        frame->function->name);
        if (leaving)
            return leaving;
    }
    return NULL;
}

Rehearsal rehearse(Arena *arena, const Function *plan, const Argument *arguments) {
    return rehearse_kernels(arena, plan, arguments, NULL, NULL);
}

Rehearsal rehearse_kernels(Arena *arena, const Function *plan, const Argument *arguments,
                           KernelVisitor *visit, void *context) {
    Stage stage = {.arena = arena, .visit = visit, .context = context};
    Fact *scalars = NEW_ARRAY(arena, Fact, plan->scalar_count);
    Shape **inputs = NEW_ARRAY(arena, Shape *, plan->input_count);
    int scalar_count = 0;
    for (int i = 0; i < plan->parameters.count; i++) {
        const Array *array = plan->parameters.items[i].array;
        if (array)
            inputs[array->slot] =
                new_shape(&(Frame){.stage = &stage}, array, arguments[i].view.shape);
        else
            scalars[scalar_count++] = (Fact){arguments[i].scalar, true};
    }
    Frame frame = enter(&stage, plan, scalars, inputs, NOWHERE);
    run_block(&frame, &plan->body);

    stage.found.results = NEW_ARRAY(arena, lk_view, plan->results.count);
    for (int i = 0; i < plan->results.count; i++) {
        const Port *port = &plan->results.items[i];
        const Shape *shape = port->array ? shape_of(&frame, port->array) : &frame.streams[i];
        stage.found.results[i] = (lk_view){.type = port->type, .rank = port->rank};
        for (int axis = 0; axis < port->rank; axis++)
            stage.found.results[i].shape[axis] = most(shape->extent[axis], -1);
    }
    if (stage.cells_unknown)
        stage.found.cells = -1;
    return stage.found;
}
