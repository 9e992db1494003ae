#include "ir/interpret.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "ir/evaluate.h"
#include "ir/print.h"
#include "ir/sink.h"

typedef struct Gathered {
    Partial cell; /* the present cell's emits, combined */
    bool listed;  /* the present cell has emitted to this list */
    double partials[SUM_LANES];
    int64_t row_element; /* one more than the element that those are for, or 0 */
} Gathered;

Interpreter interpreter_new(Arena *arena, const Function *function, const Launch *launch) {
    Scalar *values = NEW_ARRAY(arena, Scalar, function->node_count);
    Gathered *gathered =
        function->is_kernel ? NEW_ARRAY(arena, Gathered, function->slot_count) : NULL;
    return (Interpreter){
        arena, function, launch, .values = values, .gathered = gathered, .nest = interpret_nest};
}

static Scalar argument(const Interpreter *interpreter, const Node *node, int i) {
    return interpreter->values[node->arguments[i]->id];
}

/* ---- Faults ---- */

static void add_numbers(Text *text, const int64_t *numbers, int count) {
    for (int i = 0; i < count; i++)
        text_add(text, "%s%" PRId64, i ? ", " : "", numbers[i]);
}

_Noreturn static void throw_fault(const Interpreter *interpreter, const Node *node, Text *cause,
                                  FaultValues *fault) {
    const Function *function = interpreter->function;
    const Lowering *lowering =
        function->lowering && function->lowering->rank ? function->lowering : NULL;
    if (!function->is_built_in) {
        text_add(cause, ", in %s '%s'", function->is_kernel ? "kernel" : "plan", function->name);
        snprintf(fault->function, sizeof fault->function, "%s", function->name);
    }
    fault->cell_rank = !interpreter->in_cell ? 0 : lowering ? lowering->rank : function->rank;
    for (int axis = 0; axis < fault->cell_rank; axis++) {
        fault->cell[axis] = lowering ? interpreter->values[lowering->index[axis]->id].whole
                                     : interpreter->cell[axis];
        text_add(cause, "%s%s = %" PRId64, axis ? ", " : " at ",
                 (lowering ? lowering->index_name : function->index_name)[axis], fault->cell[axis]);
    }
    Error *error = interpreter->arena->error;
    error_set(error, LK_ERROR_RUN, node->place, "%s", text_string(cause));
    error->fault = *fault;
    error->lacks_counters = interpreter->in_cell || node->op == OP_FAIL;
    error_rethrow(error);
}

void throw_outside(const Interpreter *interpreter, const Node *node, const Array *array,
                   const int64_t *index, int count, const int64_t *extent) {
    Text cause = {.arena = interpreter->arena};
    const char *act = node->op == OP_EMIT                           ? "emit to"
                      : node->op == OP_LOAD || node->op == OP_SLICE ? "read of"
                                                                    : "write to";
    text_add(&cause, "%s %s[", act, array->name);
    int rank = array->rank - array->is_complex;
    add_numbers(&cause, index, (int)least(count, rank));
    text_add(&cause, "] is outside '%s', whose shape is [", array->name);
    add_numbers(&cause, extent, rank);
    text_add(&cause, "]");
    FaultValues fault = {LK_FAULT_INDEX, .rank = rank, .index_count = (int)least(count, rank)};
    snprintf(fault.array, sizeof fault.array, "%s", array->name);
    memcpy(fault.index, index, sizeof *index * (size_t)fault.index_count);
    memcpy(fault.shape, extent, sizeof *extent * (size_t)rank);
    throw_fault(interpreter, node, &cause, &fault);
}

void throw_message(const Interpreter *interpreter, const Node *assertion) {
    Text cause = {.arena = interpreter->arena};
    print_message(&cause, assertion, interpreter->values);
    throw_fault(
        interpreter, assertion, &cause,
        &(FaultValues){.kind = assertion->op == OP_FAIL ? LK_FAULT_SHAPE : LK_FAULT_ASSERT});
}

void throw_assertion(Arena *arena, const Function *plan, const Node *assertion) {
    throw_message(&(Interpreter){arena, .function = plan}, assertion);
}

void interpreter_poll(const Interpreter *interpreter) {
    int status = atomic_load_explicit(interpreter->launch->stop, memory_order_relaxed);
    if (status)
        error_throw(interpreter->arena->error, (lk_status)status, NOWHERE, "the run was stopped");
}

/* ---- Arrays ---- */

static bool is_own(const Array *array) {
    return array->kind == ARRAY_LOCAL || array->kind == ARRAY_TABLE;
}

static void *allocate_local(Interpreter *interpreter, const Array *array, int64_t bytes) {
    int64_t limit = interpreter->memory_limit;
    if (limit && bytes > limit - interpreter->local_bytes)
        error_throw(interpreter->arena->error, LK_ERROR_MEMORY, NOWHERE,
                    "the local array '%s' needs %.1f MiB, which would pass the engine's memory "
                    "limit of %.1f MiB",
                    array->name, (double)bytes / (1 << 20), (double)limit / (1 << 20));
    interpreter->local_bytes += bytes;
    return arena_alloc(interpreter->arena, (size_t)bytes);
}

static Window *window_of(Interpreter *interpreter, const Array *array) {
    if (!is_own(array))
        return &interpreter->launch->windows[array->slot];
    if (!interpreter->locals)
        interpreter->locals =
            NEW_ARRAY(interpreter->arena, Window, interpreter->function->arrays.count);
    Window *window = &interpreter->locals[array->id];
    if (!window->origin) {
        int64_t extent[MAX_RANK], bytes = type_size(array->type);
        for (int axis = 0; axis < array->rank; axis++) {
            extent[axis] = most(0, interpreter->values[array->extent[axis]->id].whole);
            bytes = capped_product(bytes, extent[axis]);
        }
        void *data = array->kind == ARRAY_TABLE ? (void *)array->data
                                                : allocate_local(interpreter, array, bytes);
        *window = window_dense(data, array->type, array->rank, extent);
    }
    return window;
}

static const int64_t *extents_of(Interpreter *interpreter, const Array *array) {
    return interpreter->extents_of && !is_own(array) ? interpreter->extents_of(interpreter, array)
                                                     : window_of(interpreter, array)->extent;
}

/* Applies the boundary modes. Returns the first axis that is filled, or -1. */
static int resolve(Interpreter *interpreter, const Node *node, int64_t *index) {
    const int64_t *extent = extents_of(interpreter, node->array);
    int rank = node_index_count(node), filled = -1;
    int64_t written[MAX_RANK] = {0};
    bool outside = false;
    for (int axis = 0; axis < rank; axis++) {
        written[axis] = argument(interpreter, node, axis).whole;
        index[axis] = boundary_index(node->boundary[axis], written[axis], extent[axis]);
        if (index[axis] < 0 && node->boundary[axis] != BOUNDARY_FILL)
            outside = true;
        else if (index[axis] < 0 && filled < 0)
            filled = axis;
    }
    if (outside)
        throw_outside(interpreter, node, node->array, written, rank, extent);
    return filled;
}

int64_t interpret_position(Interpreter *interpreter, const Node *access) {
    int64_t index[MAX_RANK] = {0}, element = 0;
    if (resolve(interpreter, access, index) >= 0)
        return -1;
    for (int axis = 0; axis < access->array->rank; axis++)
        element = element * extents_of(interpreter, access->array)[axis] + index[axis];
    return element;
}

static Scalar load(Interpreter *interpreter, const Node *node) {
    const Array *array = node->array;
    int64_t index[MAX_RANK] = {0};
    int filled = resolve(interpreter, node, index);
    if (filled >= 0)
        return argument(interpreter, node, array->rank + filled);
    if (interpreter->read && !is_own(array) && !array->is_swept)
        return interpreter->read(interpreter, node, index);
    const Window *window = window_of(interpreter, array);
    if (window->unwrapped & 1 && node->boundary[0] == BOUNDARY_WRAP) /* a rank's halo */
        index[0] = argument(interpreter, node, 0).whole;
    return scalar_load(array->type, window_element(window, array->rank, index));
}

static void write_element(Interpreter *interpreter, const Array *array, const int64_t *index,
                          Scalar value) {
    scalar_store(array->type, window_element(window_of(interpreter, array), array->rank, index),
                 value);
}

static void store(Interpreter *interpreter, const Node *node) {
    int64_t index[MAX_RANK] = {0};
    resolve(interpreter, node, index);
    write_element(interpreter, node->array, index, argument(interpreter, node, node->count - 1));
}

static void output(Interpreter *interpreter, const Node *node) {
    int64_t index[MAX_RANK] = {0};
    for (int axis = 0, cell_axis = 0, component = 1; axis < node->array->rank; axis++)
        index[axis] = node->array->components >> axis & 1
                          ? argument(interpreter, node, component++).whole
                          : interpreter->cell[cell_axis++];
    write_element(interpreter, node->array, index, argument(interpreter, node, 0));
}

static void zero_local(Interpreter *interpreter, const Array *array) {
    const Window *window = window_of(interpreter, array);
    memset(window_element(window, 0, NULL), 0, (size_t)(window->extent[0] * window->pitch[0]));
}

static void emit(Interpreter *interpreter, const Node *node) {
    const Array *collector = node->array;
    Sink *sink = &interpreter->launch->sinks[collector->slot];
    Gathered *gathered = &interpreter->gathered[collector->slot];
    if (collector->emits.is_by_cell) {
        exact_sum_add(sink->exact, argument(interpreter, node, 0).f64);
        return;
    }
    Scalar value = scalar_cast(partial_type(collector), collector->type,
                               argument(interpreter, node, node->count - 1));
    if (collector->collect == COLLECT_LIST) {
        if (gathered->listed) {
            Text cause = {.arena = interpreter->arena};
            text_add(&cause, "a cell may emit to the list '%s' only once", collector->name);
            throw_fault(interpreter, node, &cause, &(FaultValues){0});
        }
        gathered->listed = true;
        if (sink->discards || !sink_reserve_list(sink, 1))
            return;
        scalar_store(collector->type, sink->list, value);
        sink->list += type_size(collector->type);
    } else if (collector->rank == 0 || sums_in_blocks(collector)) {
        gathered->row_element = collector->rank ? interpret_position(interpreter, node) + 1 : 0;
        gathered->cell =
            partial_combine(collector, gathered->cell, partial_of_emit(collector, value));
    } else {
        sink_put(sink, interpret_position(interpreter, node), value);
    }
}

/* ---- Control flow: each returns the block or loop that is being left, or null ---- */

uint64_t loop_trips(int64_t start, int64_t end, int64_t step) {
    if (step > 0 && start < end)
        return ((uint64_t)end - (uint64_t)start - 1) / (uint64_t)step + 1;
    if (step < 0 && start > end)
        return ((uint64_t)start - (uint64_t)end - 1) / -(uint64_t)step + 1;
    return 0;
}

Rounds interpret_bounds(const Interpreter *interpreter, const Node *loop) {
    if (loop->op != OP_FOR)
        return (Rounds){.left = UINT64_MAX};
    int64_t start = argument(interpreter, loop, 0).whole,
            end = argument(interpreter, loop, 1).whole, step = argument(interpreter, loop, 2).whole;
    uint64_t trips = loop_trips(start, end, step);
    if (loop->type == LK_U64)
        trips = step && (uint64_t)start < (uint64_t)end
                    ? ((uint64_t)end - (uint64_t)start - 1) / (uint64_t)step + 1
                    : 0;
    return (Rounds){(uint64_t)start, (uint64_t)step, trips};
}

const Node *interpret_round(Interpreter *interpreter, const Node *loop, Rounds *rounds) {
    interpreter_poll(interpreter);
    interpreter->values[loop->id].whole = (int64_t)rounds->counter;
    rounds_skip(rounds, 1);
    return interpret_block(interpreter, &loop->body);
}

const Node *interpret_nest(Interpreter *interpreter, const Node *nest) {
    if (!op_is(nest->op, REPEATS)) {
        bool other = nest->op == OP_IF && !argument(interpreter, nest, 0).whole;
        return interpret_block(interpreter, other ? &nest->otherwise : &nest->body);
    }
    const Node *leaving = NULL;
    for (Rounds rounds = interpret_bounds(interpreter, nest); rounds.left && !leaving;)
        leaving = interpret_round(interpreter, nest, &rounds);
    return leaving;
}

static Scalar evaluate(const Interpreter *interpreter, const Node *node) {
    Scalar arguments[3] = {0};
    for (int i = 0; i < node->count; i++)
        arguments[i] = argument(interpreter, node, i);
    return op_evaluate(node->op, node->type, node->arguments[node->count - 1]->type, arguments,
                       interpreter->function->math);
}

const Node *interpret_block(Interpreter *interpreter, const Block *block) {
    return interpret_nodes(interpreter, block->first, NULL);
}

const Node *interpret_nodes(Interpreter *interpreter, const Node *first, const Node *end) {
    Scalar *values = interpreter->values;
    for (const Node *node = first; node != end; node = node->next) {
        if (interpreter->intercept && interpreter->intercept(interpreter, node))
            continue;
        Scalar *value = &values[node->id];
        switch (node->op) {
        case OP_CONSTANT: *value = node->constant; break;
        case OP_ARGUMENT: *value = interpreter->launch->scalars[node->number]; break;
        case OP_INDEX: value->whole = interpreter->cell[node->number]; break;
        case OP_EXTENT: value->whole = extents_of(interpreter, node->array)[node->number]; break;
        case OP_VARIABLE:
            *value = node->count ? argument(interpreter, node, 0) : (Scalar){0};
            break;
        case OP_GET: *value = values[node->target->id]; break;
        case OP_SET: values[node->target->id] = argument(interpreter, node, 0); break;
        case OP_LOCAL: zero_local(interpreter, node->array); break;
        case OP_LOAD: *value = load(interpreter, node); break;
        case OP_STORE: store(interpreter, node); break;
        case OP_EMIT: (node->array->is_swept ? store : emit)(interpreter, node); break;
        case OP_OUTPUT: output(interpreter, node); break;
        case OP_ASSERT:
            if (!argument(interpreter, node, 0).whole)
                throw_message(interpreter, node);
            break;
        case OP_EXIT: return node->target;
        default:
            if (op_is(node->op, PURE)) {
                *value = evaluate(interpreter, node);
            } else if (op_is(node->op, PLANS)) {
                interpreter->perform(interpreter, node);
            } else {
                const Node *leaving = interpreter->nest(interpreter, node);
                if (leaving && leaving != node)
                    return leaving;
            }
        }
    }
    return NULL;
}

/* ---- Cells ---- */

static void pass_on_emits(Interpreter *interpreter, const Array *collector) {
    Sink *sink = &interpreter->launch->sinks[collector->slot];
    Gathered *gathered = &interpreter->gathered[collector->slot];
    int last = interpreter->function->rank - 1;
    int64_t x = interpreter->cell[last];
    if (!collector_is_ordered(collector)) {
        sink->total = partial_combine(collector, sink->total, gathered->cell);
        return;
    }
    gathered->partials[x % SUM_LANES] += gathered->cell.value.f64;
    if ((x + 1) % SUM_BLOCK == 0 || x + 1 == interpreter->launch->box.high[last]) {
        if (!collector->rank || gathered->row_element)
            sink_add_block(sink, gathered->row_element - 1, gathered->partials);
        gathered->row_element = 0;
        memset(gathered->partials, 0, sizeof gathered->partials);
    }
}

static void run_cell(Interpreter *interpreter) {
    const Function *kernel = interpreter->function;
    interpreter_poll(interpreter);
    FOR_EACH (result, kernel->results) {
        Gathered *gathered = &interpreter->gathered[result->array->slot];
        gathered->cell = partial_of_nothing(result->array);
        gathered->listed = false;
    }
    interpret_block(interpreter, &kernel->body);
    FOR_EACH (result, kernel->results)
        if (result->rank == 0 || sums_in_blocks(result->array))
            pass_on_emits(interpreter, result->array);
}

static void run_cells(Interpreter *interpreter, int axis) {
    const Box *box = &interpreter->launch->box;
    if (axis == interpreter->function->rank) {
        run_cell(interpreter);
        return;
    }
    for (interpreter->cell[axis] = box->low[axis]; interpreter->cell[axis] < box->high[axis];
         interpreter->cell[axis]++)
        run_cells(interpreter, axis + 1);
}

void interpret_box(Interpreter *interpreter) {
    interpret_block(interpreter, &interpreter->function->setup);
    interpreter->in_cell = true;
    if (box_cells(&interpreter->launch->box, interpreter->function->rank))
        run_cells(interpreter, 0);
    interpreter->in_cell = false;
}
