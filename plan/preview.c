#include "plan/preview.h"

#include "base/numbers.h"
#include "plan/frame.h"
#include "plan/unknown.h"
#include "plan/walk.h"

enum {
    ROUNDS_IN_FULL = 40,     /* of a loop, before the rest are taken together */
    NODES_IN_FULL = 1 << 16, /* after which no loop or plan call is followed in full */
    NODES_WITH_CARE = 2 * NODES_IN_FULL
};

/* A backend that only counts. */
typedef struct Previewer {
    Backend backend;
    Walker *walker;
    Preview found;
    int64_t bytes, nodes;
    bool cells_unknown;
    StepVisitor *visit;
    void *context;
} Previewer;

typedef struct NestDoubt {
    int before; /* the walker's doubts, on entering it */
    bool may_have_left;
} NestDoubt;

static Previewer *previewer_of(const Frame *frame) {
    return frame->walker->execution->previewer;
}

/* ---- Assignments ---- */

static void assign_shape(Frame *frame, const Array *array, const int64_t *extent) {
    int64_t unknown[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        unknown[axis] = UNKNOWN_EXTENT;
    assign(frame, array,
           batch_value(&frame->walker->batch, array->type, array->rank, extent ? extent : unknown));
}

static void forget_results(Frame *frame, const Call *call) {
    FOR_EACH (variable, call->variables)
        frame->interpreter.values[(*variable)->id].whole = UNKNOWN_EXTENT;
    FOR_EACH (array, call->writes)
        assign_shape(frame, *array, NULL);
}

static void count_item(Frame *frame, const Node *append) {
    int64_t *shape = frame->streams[append->number].view.shape;
    const Value *item =
        append->call->reads.count ? value_of(frame, append->call->reads.items[0]) : NULL;
    for (int axis = 0; item && axis < item->rank; axis++)
        if (!frame->walker->doubts || !shape[0])
            shape[axis + 1] = frame->walker->doubts ? UNKNOWN_EXTENT : item->extent[axis];
    shape[0] = frame->walker->doubts || shape[0] < 0 ? UNKNOWN_EXTENT : shape[0] + 1;
}

/* Returns whether it has done the operation. The walker does all others as in a run. */
static bool preview_operation(Frame *frame, const Node *node) {
    Previewer *previewer = previewer_of(frame);
    const Call *call = node->call;
    for (int i = 0; node->op != OP_RELEASE && i < call->reads.count; i++)
        if (!value_of(frame, call->reads.items[i]))
            assign_shape(frame, call->reads.items[i], NULL);
    if (node->op == OP_APPEND) {
        count_item(frame, node);
    } else if (node->op == OP_CALL && !call->callee->is_kernel &&
               (frame->depth == DEEPEST_CALL || previewer->nodes > NODES_IN_FULL)) {
        previewer->cells_unknown = true;
        forget_results(frame, call);
    } else {
        previewer->nodes += call->callee ? call->callee->node_count / 16 : 0;
        return false;
    }
    release_last_uses(frame, node);
    return true;
}

static bool preview_node(Interpreter *interpreter, const Node *node) {
    Frame *frame = interpreter->context;
    Walker *walker = frame->walker;
    previewer_of(frame)->nodes++;
    if (op_is(node->op, PLANS))
        return preview_operation(frame, node);
    switch (node->op) {
    case OP_SET:
        if (walker->doubts)
            set_in_doubt(frame, node->target, interpreter->values[node->arguments[0]->id]);
        return walker->doubts;
    case OP_EXIT: { /* one that may not be taken puts all up to its target's end in doubt */
        NestDoubt *target = &frame->doubts[node->target->id];
        if (walker->doubts > target->before && !target->may_have_left) {
            target->may_have_left = true;
            walker->doubts++;
        }
        return false;
    }
    case OP_ASSERT: return walker->doubts || is_unknown(interpreter, node->arguments[0]);
    default: return !op_is(node->op, NESTS) && skip_unknown(interpreter, node);
    }
}

/* ---- Control flow ---- */

static void walk_in_doubt(Frame *frame, const Block *block) {
    frame->walker->doubts++;
    interpret_block(&frame->interpreter, block);
    frame->walker->doubts--;
}

/* The unknown extents, and the unknown scalars from before the loop. Rounds in doubt can only add
 * to these, whereas a variable that the loop declares is known afresh in each. */
static int64_t count_unknowns(const Frame *frame, const Node *loop) {
    int64_t unknowns = 0;
    for (int id = 0; id < loop->id; id++)
        unknowns += frame->interpreter.values[id].whole == UNKNOWN_EXTENT;
    FOR_EACH (array, frame->interpreter.function->arrays) {
        const Value *value = frame->arrays[(*array)->id];
        for (int axis = 0; value && axis < value->rank; axis++)
            unknowns += value->extent[axis] == UNKNOWN_EXTENT;
    }
    return unknowns;
}

static void forget_assigned(Node *node, void *context) {
    Frame *frame = context;
    if (node->op == OP_SET)
        frame->interpreter.values[node->target->id].whole = UNKNOWN_EXTENT;
    if (node->call)
        forget_results(frame, node->call);
}

/* Takes rounds in doubt until nothing more becomes unknown. Nested loops multiply those rounds, and
 * each counts all unknowns, so a long preview gives up at once all that the loop assigns. */
static void walk_remaining_rounds(Frame *frame, const Node *loop) {
    Previewer *previewer = previewer_of(frame);
    frame->interpreter.values[loop->id].whole = UNKNOWN_EXTENT;
    previewer->nodes += (loop->id + frame->interpreter.function->arrays.count) / 16;
    if (previewer->nodes > NODES_WITH_CARE) {
        block_visit(&loop->body, forget_assigned, frame);
        walk_in_doubt(frame, &loop->body);
        return;
    }
    for (int64_t before = -1; before < count_unknowns(frame, loop);) {
        before = count_unknowns(frame, loop);
        walk_in_doubt(frame, &loop->body);
    }
}

static const Node *preview_loop(Frame *frame, const Node *loop) {
    Previewer *previewer = previewer_of(frame);
    bool is_known = !has_unknown_argument(&frame->interpreter, loop);
    Rounds rounds = interpret_bounds(&frame->interpreter, loop);
    double cells_before = previewer->found.cells, trips = (double)rounds.left;
    int walked = 0;
    for (; is_known && rounds.left && walked < ROUNDS_IN_FULL && !frame->walker->doubts &&
           previewer->nodes < NODES_IN_FULL;
         walked++) {
        const Node *leaving = interpret_round(&frame->interpreter, loop, &rounds);
        if (leaving)
            return leaving;
    }
    if (is_known && !rounds.left)
        return NULL;

    bool is_steady = loop->op == OP_FOR && walked && !previewer->cells_unknown;
    double cells =
        cells_before + (previewer->found.cells - cells_before) / (double)most(walked, 1) * trips;
    walk_remaining_rounds(frame, loop);
    if (is_steady && !frame->doubts[loop->id].may_have_left) {
        previewer->found.cells = cells;
        previewer->cells_unknown = false;
    }
    return NULL;
}

static const Node *preview_nest(Interpreter *interpreter, const Node *nest) {
    Frame *frame = interpreter->context;
    NestDoubt *doubt = &frame->doubts[nest->id];
    const Node *leaving = NULL;
    doubt->before = frame->walker->doubts;
    if (op_is(nest->op, REPEATS)) {
        leaving = preview_loop(frame, nest);
    } else if (has_unknown_argument(interpreter, nest)) {
        walk_in_doubt(frame, &nest->body);
        walk_in_doubt(frame, &nest->otherwise);
    } else {
        leaving = interpret_nest(interpreter, nest);
    }
    frame->walker->doubts -= doubt->may_have_left;
    doubt->may_have_left = false;
    return leaving;
}

static void start_previewing(Frame *frame) {
    frame->interpreter.intercept = preview_node;
    frame->interpreter.nest = preview_nest;
    frame->doubts = NEW_ARRAY(&frame->arena, NestDoubt, frame->interpreter.function->node_count);
}

/* ---- The backend ---- */

static void drop(Backend *backend, Value *value) {
    ((Previewer *)backend)->bytes -= value_bytes(value);
    value->storage = NULL;
}

/* An output may take the place of an input that dies. */
static void count_step(Backend *backend, Graph *graph) {
    Previewer *self = (Previewer *)backend;
    const Step *step = graph->steps.items;
    bool is_sure = !self->walker->doubts;
    for (int slot = 0; slot < step->count; slot++) {
        Value *value = step->values[slot];
        if (slot < step->input_count && value->storage && value_dies_at(value, 0))
            drop(backend, value);
        if (slot >= step->input_count && is_sure && self->bytes < INT64_MAX / 2) {
            value->storage = self;
            self->bytes += value_bytes(value);
        }
    }
    self->found.least_bytes = most(self->found.least_bytes, is_sure ? self->bytes : 0);
    if (!step->binding)
        return;
    self->found.cells += (double)step->binding->cells;
    self->cells_unknown |= !is_sure;
    for (int axis = 0; axis < step->binding->kernel->rank; axis++)
        self->cells_unknown |= step->binding->domain.high[axis] < 0;
    if (self->visit)
        self->visit(self->context, step);
}

static void begin(Backend *backend, Result *results, int count) {
    (void)backend, (void)results, (void)count;
}

static void do_nothing(Backend *backend) {
    (void)backend;
}

Preview preview_plan(Arena *arena, const Function *plan, const Argument *arguments,
                     StepVisitor *visit, void *context) {
    static const atomic_int never_stops;
    Previewer self = {{1, begin, count_step, .deliver = do_nothing, .drop = drop, .end = do_nothing,
                       .takes = TAKES_VARIANTS},
                      .found.results = NEW_ARRAY(arena, lk_view, plan->results.count),
                      .visit = visit,
                      .context = context};
    Execution execution = {plan,
                           arguments,
                           NEW_ARRAY(arena, Result, plan->results.count),
                           &self.backend,
                           &never_stops,
                           .take_item = ignore_item,
                           .previewer = &self,
                           .start_previewing = start_previewing};
    self.walker = error_need(arena->error, walker_new(arena->error));
    lk_status status = walk(self.walker, &execution);
    walker_free(self.walker);
    if (status)
        error_rethrow(arena->error);
    for (int i = 0; i < plan->results.count; i++) {
        lk_view *view = &self.found.results[i];
        *view = execution.results[i].view;
        view->data = NULL;
        for (int axis = 0; axis < view->rank; axis++)
            view->shape[axis] = most(view->shape[axis], -1);
    }
    self.found.cells = self.cells_unknown ? -1 : self.found.cells;
    return self.found;
}
