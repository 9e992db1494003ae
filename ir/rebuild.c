#include "ir/rebuild.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "ir/range.h"

enum {
    MOST_UNROLLED_TRIPS = 32,
    SHORTEST_SEARCH = 8, /* trips; it stays a loop */
    DEEPEST_PROBE = 6,
    MOST_UNROLLED_NODES = 1200, /* from one loop, with those inside it */
    MOST_FOLDED_NODES = 6000,   /* the same, if it then needs no table or local array */
    MOST_UNROLLED_SPILLS = 64,  /* accesses to local arrays that stay in memory */
    MOST_SCALARISED = 128       /* elements of a local array */
};

typedef struct Change {
    const Node *variable;
    Node *before;
    bool assigned; /* rather than only read */
} Change;

struct Splice {
    Arena *scratch;
    Builder *builder;
    const Function *kernel;
    Replacer *replace;
    void *context;
    bool keeps_loops;
    Array **arrays;     /* by old id */
    bool *sets_extents; /* by old id */
    Node **copy;        /* by old id */
    LIST(Node *) held;  /* by new id: what a variable is known to hold */
    LIST(Change) trail; /* changes to `held`, to undo where a nested block ends */
    Node ***elements;   /* by array id: the variables that stand for a local array */
    int *element_count;
};

/* ---- What variables hold ---- */

static void learn(Splice *state, const Node *variable, Node *value, bool assigned) {
    while (state->held.count <= variable->id)
        PUSH(state->scratch, state->held, NULL);
    PUSH(state->scratch, state->trail,
         (Change){variable, state->held.items[variable->id], assigned});
    state->held.items[variable->id] = value;
}

static Node *declare(Splice *state, const char *name, Type type, Node *initial) {
    initial = initial ? initial : build_number(state->builder, type, 0);
    Node *variable = build_variable(state->builder, name, type, initial);
    learn(state, variable, initial, false);
    return variable;
}

static Node *get(Splice *state, Node *variable) {
    if (!state->held.items[variable->id])
        learn(state, variable, build_get(state->builder, variable), false);
    return state->held.items[variable->id];
}

static void set(Splice *state, Node *variable, Node *value) {
    if (state->held.items[variable->id] == value)
        return;
    build_set(state->builder, variable, value);
    learn(state, variable, value, true);
}

/* Undoes the changes since `mark`, and lists the variables that were assigned. */
static void undo(Splice *state, int mark, NodeList *assigned) {
    while (state->trail.count > mark) {
        Change change = state->trail.items[--state->trail.count];
        state->held.items[change.variable->id] = change.before;
        if (change.assigned)
            PUSH(state->scratch, *assigned, (Node *)change.variable);
    }
}

static void forget(Splice *state, const Node *variable) {
    if (variable)
        learn(state, variable, NULL, true);
}

/* ---- Local arrays as variables ---- */

/* The position of a constant access in its array, or -1. */
static int element_of(const Node *access) {
    int64_t element = 0;
    for (int axis = 0; axis < access->array->rank; axis++) {
        const Node *index = access->arguments[axis], *extent = access->array->extent[axis];
        if (index->op != OP_CONSTANT || extent->op != OP_CONSTANT ||
            access->boundary[axis] != BOUNDARY_INSIDE)
            return -1;
        element = element * extent->constant.whole + index->constant.whole;
    }
    return element < MOST_SCALARISED ? (int)element : -1;
}

/* Leaves the number of variables that each local array needs, or -1 if it must stay an array. */
static void count_elements(Node *node, void *context) {
    Splice *state = context;
    if (!op_is(node->op, ACCESSES) || node->array->kind != ARRAY_LOCAL)
        return;
    int *count = &state->element_count[node->array->id];
    int element = element_of(node);
    *count = element < 0 || *count < 0 ? -1 : (int)most(*count, element + 1);
}

static bool is_scalarised(const Splice *state, const Node *node) {
    return node->array && node->array->kind == ARRAY_LOCAL && node->op != OP_EXTENT &&
           state->element_count[node->array->id] >= 0;
}

static Node *copy_scalarised(Splice *state, const Node *old) {
    const Array *array = old->array;
    if (old->op == OP_LOAD)
        return get(state, state->elements[array->id][element_of(old)]);
    if (old->op == OP_STORE) {
        set(state, state->elements[array->id][element_of(old)],
            state->copy[old->arguments[array->rank]->id]);
        return NULL;
    }
    int count = state->element_count[array->id];
    state->elements[array->id] = NEW_ARRAY(state->scratch, Node *, count);
    for (int i = 0; i < count; i++)
        state->elements[array->id][i] = declare(state, array->name, array->type, NULL);
    return NULL;
}

/* ---- Control flow ---- */

static bool copy_block(Splice *state, const Block *block);

static void forget_if_assigned(Node *node, void *context) {
    Splice *state = context;
    if (node->op == OP_SET)
        forget(state, state->copy[node->target->id]);
    else if (node->op == OP_STORE && is_scalarised(state, node) && state->elements[node->array->id])
        forget(state, state->elements[node->array->id][element_of(node)]);
}

static void copy_nest(Splice *state, const Node *old, Node model) {
    if (op_is(old->op, REPEATS))
        block_visit(&old->body, forget_if_assigned, state);
    Node *nest = state->copy[old->id] = build_begin(state->builder, model);
    NodeList assigned = {0};
    int mark = state->trail.count;
    copy_block(state, &old->body);
    undo(state, mark, &assigned);
    if (old->op == OP_IF) {
        build_otherwise(state->builder, nest);
        copy_block(state, &old->otherwise);
        undo(state, mark, &assigned);
    }
    build_end(state->builder, nest);
    FOR_EACH (variable, assigned)
        forget(state, *variable);
}

/* The trips of a loop with these bounds, or -1 if they are not small constants. */
/* In a region, a cell's index has room for a small offset. */
static bool is_near_cell(const Function *kernel, const Affine *bound) {
    return kernel->valid_low[0] && bound->count == 1 && bound->terms[0].value->op == OP_INDEX &&
           bound->terms[0].factor == 1 && llabs(bound->constant) < INT16_MAX;
}

static int64_t constant_trips(const Function *kernel, Node *const *bounds) {
    int64_t span = (int64_t)(int32_t)bounds[1]->constant.whole - (int32_t)bounds[0]->constant.whole;
    int first_constant = 0;
    if (bounds[0]->type == LK_I32) {
        Affine start = affine_of(bounds[0]), end = affine_of(bounds[1]);
        if (is_near_cell(kernel, &start) && is_near_cell(kernel, &end) &&
            affine_same_terms(&start, &end)) {
            span = end.constant - start.constant;
            first_constant = 2;
        }
    }
    for (int i = first_constant; i < 3; i++)
        if (bounds[i]->op != OP_CONSTANT ||
            bounds[i]->constant.whole != (int32_t)bounds[i]->constant.whole ||
            (bounds[i]->type == LK_U64 && bounds[i]->constant.whole < 0))
            return -1;
    int64_t step = bounds[2]->constant.whole;
    return step == 0 ? 0
                     : most(0, ceiling_divide(step > 0 ? span : -span, step > 0 ? step : -step));
}

typedef struct Survey {
    const Node *loop;
    bool blocked;       /* by an exit from the loop, or by a loop inside it */
    bool searches;      /* each round waits for the last, and neighbouring cells can share rounds */
    bool folds;         /* its counter is an index of a table or a short local array */
    bool is_triangular; /* a loop inside it is as long as its counter says */
    int size, spills;
} Survey;

/* Whether the block may or may not set the variable, as a branch or a select decides. */
static bool sets_by_choice(const Block *block, const Node *variable, bool in_branch) {
    FOR_EACH_NODE (node, *block)
        if ((node->op == OP_SET && node->target == variable &&
             (in_branch || node->arguments[0]->op == OP_SELECT)) ||
            (node->op == OP_IF && (sets_by_choice(&node->body, variable, true) ||
                                   sets_by_choice(&node->otherwise, variable, true))))
            return true;
    return false;
}

/* Whether an index follows a choice that an earlier round made, as a search's probe does. Its
 * variable is then older than the loop. */
static bool follows_choice(const Node *loop, const Node *index, int depth) {
    if (index->op == OP_GET)
        return index->target->id < loop->id && sets_by_choice(&loop->body, index->target, false);
    bool follows = false;
    for (int i = 0; i < index->count && op_is(index->op, PURE) && depth < DEEPEST_PROBE; i++)
        follows |= follows_choice(loop, index->arguments[i], depth + 1);
    return follows;
}

static bool is_held_in_registers(const Array *array) {
    int64_t elements = 1;
    for (int axis = 0; axis < array->rank && array->kind == ARRAY_LOCAL; axis++)
        elements = capped_product(elements, array->extent[axis]->op == OP_CONSTANT
                                                ? array->extent[axis]->constant.whole
                                                : INT32_MAX);
    return (array->kind == ARRAY_LOCAL || array->kind == ARRAY_TABLE) &&
           elements <= MOST_SCALARISED;
}

/* Whether a loop's bounds are constants once the outer one's counter is, but not before. */
static bool is_bounded_by(const Node *inner, const Node *outer) {
    bool follows = false;
    for (int i = 0; i < inner->count; i++) {
        Affine bound = affine_of(inner->arguments[i]);
        if (bound.count > 1 || (bound.count && bound.terms[0].value != outer))
            return false;
        follows |= bound.count;
    }
    return follows;
}

static void survey(Node *node, void *context) {
    Survey *found = context;
    found->size++;
    found->spills += op_is(node->op, ACCESSES) && node->array->kind == ARRAY_LOCAL &&
                     !is_held_in_registers(node->array);
    for (int axis = 0; op_is(node->op, ACCESSES) && axis < node_index_count(node); axis++)
        found->folds |= node->arguments[axis] == found->loop && is_held_in_registers(node->array);
    if (node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER &&
        found->size < MOST_UNROLLED_NODES)
        found->searches |= follows_choice(found->loop, node->arguments[node->array->rank - 1], 0);
    bool is_triangular =
        node->op == OP_FOR && node->type == LK_I32 && is_bounded_by(node, found->loop);
    found->is_triangular |= is_triangular;
    found->blocked |= (op_is(node->op, REPEATS) && !is_triangular) ||
                      (node->op == OP_EXIT && node->target == found->loop);
}

/* Unrolls from the inside out: an outer loop's turn comes in the next rebuild. */
static bool should_unroll(const Node *loop, int64_t trips) {
    if (trips < 0 || trips > MOST_UNROLLED_TRIPS)
        return false;
    Survey found = {.loop = loop};
    block_visit(&loop->body, survey, &found);
    return trips == 0 || (!found.blocked && !(found.searches && trips >= SHORTEST_SEARCH) &&
                          (found.folds || trips * found.spills <= MOST_UNROLLED_SPILLS) &&
                          trips * (found.is_triangular ? trips : 1) * found.size <=
                              (found.folds ? MOST_FOLDED_NODES : MOST_UNROLLED_NODES));
}

/* Each of these returns whether control can reach the end of what it copied. */

static bool copy_for(Splice *state, const Node *old, Node model) {
    int64_t trips = constant_trips(state->kernel, model.arguments);
    if (state->keeps_loops || !should_unroll(old, trips)) {
        copy_nest(state, old, model);
        return true;
    }
    for (int64_t trip = 0; trip < trips; trip++) {
        Node *offset =
            build_number(state->builder, old->type, trip * model.arguments[2]->constant.whole);
        state->copy[old->id] = build_binary(state->builder, OP_ADD, model.arguments[0], offset);
        if (!copy_block(state, &old->body))
            return false;
    }
    return true;
}

static Node *copy_simple(Splice *state, const Node *old, Node model) {
    if (is_scalarised(state, old))
        return copy_scalarised(state, old);
    Node *instead =
        state->replace ? state->replace(state->context, state->builder, old, &model) : NULL;
    if (instead)
        return instead;
    switch (old->op) {
    case OP_VARIABLE:
        return declare(state, old->text, old->type, old->count ? model.arguments[0] : NULL);
    case OP_GET: return get(state, model.target);
    case OP_SET: set(state, model.target, model.arguments[0]); return NULL;
    case OP_ASSERT:
        return node_is_whole(model.arguments[0], 1) ? NULL : build(state->builder, model);
    default: return build(state->builder, model);
    }
}

/* Extents are set in the setup block, which may index arrays by then. */
static Array *copy_of_array(Splice *state, const Array *old) {
    Array *array = state->arrays[old->id];
    for (int axis = 0; axis < old->rank && state->sets_extents[old->id]; axis++)
        if (old->extent[axis])
            array->extent[axis] = state->copy[old->extent[axis]->id];
    return array;
}

static bool copy_node(Splice *state, const Node *old) {
    Node *arguments[2 * MAX_RANK] = {0}, model = *old;
    /* Only the kernel as written words a fault, so a copy needs no values for the message. */
    model.count = old->op == OP_ASSERT ? 1 : old->count;
    for (int i = 0; i < model.count; i++)
        arguments[i] = old->arguments[i] ? state->copy[old->arguments[i]->id] : NULL;
    model.arguments = arguments;
    model.target = old->target ? state->copy[old->target->id] : NULL;
    model.array = old->array ? copy_of_array(state, old->array) : NULL;
    state->builder->place = old->place;

    if (old->op == OP_FOR)
        return copy_for(state, old, model);
    if (old->op == OP_IF && arguments[0] && arguments[0]->op == OP_CONSTANT)
        return copy_block(state, arguments[0]->constant.whole ? &old->body : &old->otherwise);
    if (op_is(old->op, NESTS))
        copy_nest(state, old, model);
    else
        state->copy[old->id] = copy_simple(state, old, model);
    return old->op != OP_EXIT;
}

static bool copy_block(Splice *state, const Block *block) {
    FOR_EACH_NODE (node, *block)
        if (!copy_node(state, node))
            return false;
    return true;
}

/* ---- The function ---- */

static void copy_root(Node **root, void *context) {
    *root = ((Splice *)context)->copy[(*root)->id];
}

static PortList copy_ports(Arena *arena, const Function *copy, PortList ports) {
    ports.items = arena_copy(arena, ports.items, sizeof(Port) * (size_t)ports.count);
    ports.capacity = ports.count;
    FOR_EACH (port, ports)
        port->array = port->array ? copy->arrays.items[port->array->id] : NULL;
    return ports;
}

static Function *copy_signature(Arena *arena, const Function *kernel) {
    Function *copy = arena_copy(arena, kernel, sizeof *kernel);
    copy->setup = copy->body = (Block){0};
    copy->node_count = 0;
    copy->variants = (VariantList){0};
    copy->rewrite = NULL;
    copy->lowering = NULL;
    copy->checks_launch = false;
    copy->arrays = (ArrayList){0};
    FOR_EACH (old, kernel->arrays) {
        Array *array = arena_copy(arena, *old, sizeof **old);
        array->from = array->from ? copy->arrays.items[array->from->id] : NULL;
        PUSH(arena, copy->arrays, array);
    }
    copy->parameters = copy_ports(arena, copy, kernel->parameters);
    copy->results = copy_ports(arena, copy, kernel->results);
    return copy;
}

static Splice *splice_new(Builder *builder, const Function *kernel, Replacer *replace,
                          void *context) {
    Arena *arena = builder->arena;
    int arrays = kernel->arrays.count;
    Splice *state = NEW(arena, Splice);
    *state = (Splice){arena,
                      builder,
                      kernel,
                      replace,
                      context,
                      .arrays = NEW_ARRAY(arena, Array *, arrays),
                      .sets_extents = NEW_ARRAY(arena, bool, arrays),
                      .copy = NEW_ARRAY(arena, Node *, kernel->node_count),
                      .elements = NEW_ARRAY(arena, Node **, arrays),
                      .element_count = NEW_ARRAY(arena, int, arrays)};
    function_visit(kernel, count_elements, state);
    return state;
}

static void copy_setup(Splice *state) {
    Block *block = state->builder->block;
    state->builder->block = &state->builder->function->setup;
    copy_block(state, &state->kernel->setup);
    state->builder->block = block;
}

static Function *copy_kernel(Splice *state) {
    Function *copy = state->builder->function;
    const Function *kernel = state->kernel;
    for (int id = 0; id < kernel->arrays.count; id++) {
        state->arrays[id] = copy->arrays.items[id];
        state->sets_extents[id] = true;
    }
    copy_setup(state);
    FOR_EACH (array, kernel->arrays) /* back to the old values, which the roots are mapped from */
        for (int axis = 0; axis < MAX_RANK; axis++)
            copy->arrays.items[(*array)->id]->extent[axis] = (*array)->extent[axis];
    function_visit_roots(copy, copy_root, state);
    splice_body(state);
    return copy;
}

Function *rebuild(Arena *arena, const Function *kernel, Replacer *replace, void *context) {
    Builder builder = builder_resume(arena, copy_signature(arena, kernel));
    return copy_kernel(splice_new(&builder, kernel, replace, context));
}

Function *duplicate(Arena *arena, const Function *kernel) {
    Builder builder = builder_resume(arena, copy_signature(arena, kernel));
    Splice *state = splice_new(&builder, kernel, NULL, NULL);
    state->keeps_loops = true;
    return copy_kernel(state);
}

/* ---- Splices ---- */

static Array *build_array_like(Builder *builder, const Array *model) {
    Array *array = build_array(builder, model->kind, model->name, model->type, model->rank);
    array->place = model->place;
    array->components = model->components;
    array->planes = model->planes;
    array->is_complex = model->is_complex;
    array->collect = model->collect;
    array->is_swept = model->is_swept;
    array->is_covered = model->is_covered;
    array->emits = model->emits;
    array->data = model->data;
    return array;
}

Array *build_port_like(Builder *builder, const Array *model) {
    Function *kernel = builder->function;
    Array *array = build_array_like(builder, model);
    Port port = {model->name, type_name(model->type), model->type, model->rank, .array = array};
    kernel->input_count += model->kind == ARRAY_PARAMETER;
    PortList *ports = model->kind == ARRAY_PARAMETER ? &kernel->parameters : &kernel->results;
    PUSH(builder->arena, *ports, port);
    return array;
}

void build_scalars_like(Builder *builder, const Function *model) {
    FOR_EACH (port, model->parameters)
        if (!port->rank)
            build_parameter(builder, port->name, port->type, 0)->magnitude = port->magnitude;
}

Splice *splice_begin(Builder *builder, const Function *kernel, Array *const *arrays,
                     Replacer *replace, void *context) {
    Splice *state = splice_new(builder, kernel, replace, context);
    FOR_EACH (old, kernel->arrays) {
        Array *array = (*old)->slot < 0 ? build_array_like(builder, *old) : arrays[(*old)->slot];
        state->arrays[(*old)->id] = array;
        state->sets_extents[(*old)->id] = array && !array->extent[0];
    }
    copy_setup(state);
    FOR_EACH (old, kernel->arrays)
        copy_of_array(state, *old);
    return state;
}

Node *splice_value(const Splice *splice, const Node *old) {
    return splice->copy[old->id];
}

void splice_domain(const Splice *splice) {
    const Function *old = splice->kernel;
    for (Function *kernel = splice->builder->function; kernel->rank < old->rank; kernel->rank++) {
        kernel->index_name[kernel->rank] = old->index_name[kernel->rank];
        kernel->domain[kernel->rank] = splice_value(splice, old->domain[kernel->rank]);
    }
}

void splice_body(Splice *splice) {
    copy_block(splice, &splice->kernel->body);
}
