/* What the passes do depends on how much work a call has, and on how often it is repeated. So the
 * samples go from small grids to vast ones, and from one round to many. */
#include "export/samples.h"

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/interpret.h"

static const int CELL_POWERS[] = {14, 18, 22, 28}; /* of two */
static const int ROUNDS[] = {1, 2, 10, 1000};

/* A pass makes a kernel for each small extent. These are the usual ones: of the grids in a batch,
 * and of the components of a cell. A kernel may have a dozen versions in all. */
static const int SMALL_SIDES[] = {8, 16, 24, 32, 48, 64};
static const int COMPONENTS[] = {2, 3, 4};

/* Below this, a pass would make a kernel for that one extent. */
enum { SHORTEST_SIDE = 128, USUAL_RANK = 2, BATCH_CELLS = 1 << 22 };

/* An integer parameter may count rounds or give a size, and its default may be overridden. */
typedef enum Wholes { DEFAULT_OR_ROUNDS, DEFAULT_OR_SIDE, ALL_ROUNDS, ALL_SIDES, WHOLES } Wholes;

typedef struct Sampler {
    Arena *arena;
    const Function *plan;
    const Argument *own;
    const bool *given;
    int64_t sides[MAX_RANK];
    SampleList samples;
} Sampler;

static bool is_free(const Port *port, int axis) {
    return axis < port->rank && port->array->extent[axis]->op != OP_CONSTANT;
}

static int free_rank(const Function *plan) {
    int rank = 0;
    FOR_EACH (port, plan->parameters) {
        int free_axes = 0;
        for (int axis = 0; axis < port->rank; axis++)
            free_axes += is_free(port, axis);
        rank = (int)most(rank, free_axes);
    }
    return rank ? rank : USUAL_RANK;
}

static bool is_given(const Sampler *sampler, const Port *port) {
    return sampler->given && sampler->given[port - sampler->plan->parameters.items];
}

static const int64_t *extents_of(Interpreter *interpreter, const Array *array) {
    const Sampler *sampler = interpreter->context;
    const PortList *ports = &sampler->plan->parameters;
    FOR_EACH (port, *ports)
        if (port->array == array && is_given(sampler, port))
            return sampler->own[port - ports->items].view.shape;
    return sampler->sides;
}

static Scalar read_nothing(Interpreter *interpreter, const Node *load, const int64_t *index) {
    (void)interpreter, (void)load, (void)index;
    return (Scalar){0};
}

static Scalar sample_scalar(const Sampler *sampler, const Port *port, Wholes wholes, int rounds) {
    bool is_whole = type_is_integer(port->type);
    if (port->has_default && (!is_whole || wholes < ALL_ROUNDS))
        return port->default_value[0];
    double value = !is_whole                                          ? 0.5
                   : wholes == DEFAULT_OR_SIDE || wholes == ALL_SIDES ? (double)sampler->sides[0]
                                                                      : rounds;
    return scalar_cast(port->type, LK_F64, (Scalar){.f64 = value});
}

static bool are_alike(const Function *plan, const Argument *a, const Argument *b) {
    for (int i = 0; i < plan->parameters.count; i++) {
        if (a[i].scalar.whole != b[i].scalar.whole)
            return false;
        for (int axis = 0; axis < a[i].view.rank; axis++)
            if (a[i].view.shape[axis] != b[i].view.shape[axis])
                return false;
    }
    return true;
}

typedef struct Choice {
    Sampler *sampler;
    Wholes wholes;
    int rounds;
} Choice;

/* The plan's setup block works out the extents that follow from the free ones. */
static void add_sample(void *context) {
    static const atomic_int never_stops;
    const Choice *choice = context;
    Sampler *sampler = choice->sampler;
    const Function *plan = sampler->plan;
    Argument *sample = NEW_ARRAY(sampler->arena, Argument, plan->parameters.count);
    Scalar *scalars = NEW_ARRAY(sampler->arena, Scalar, plan->parameters.count);
    for (int i = 0, scalar = 0; i < plan->parameters.count; i++) {
        const Port *port = &plan->parameters.items[i];
        sample[i].view = (lk_view){port->type, .rank = port->rank};
        if (!port->rank)
            scalars[scalar++] = sample[i].scalar =
                is_given(sampler, port)
                    ? sampler->own[i].scalar
                    : sample_scalar(sampler, port, choice->wholes, choice->rounds);
    }
    Launch launch = {.scalars = scalars, .stop = &never_stops};
    Interpreter setup = interpreter_new(sampler->arena, plan, &launch);
    setup.context = sampler;
    setup.extents_of = extents_of;
    setup.read = read_nothing;
    interpret_block(&setup, &plan->setup);
    for (int i = 0; i < plan->parameters.count; i++)
        for (int axis = 0; axis < sample[i].view.rank; axis++)
            sample[i].view.shape[axis] =
                most(setup.values[plan->parameters.items[i].array->extent[axis]->id].whole, 0);
    FOR_EACH (known, sampler->samples)
        if (are_alike(plan, *known, sample))
            return;
    PUSH(sampler->arena, sampler->samples, sample);
}

static void set_sides(Sampler *sampler, int64_t side) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        sampler->sides[axis] = side;
}

static void add_samples(Sampler *sampler) {
    Error *error = sampler->arena->error;
    for (Wholes wholes = 0; wholes < WHOLES; wholes++)
        for (int i = 0; i < COUNT_OF(ROUNDS); i++)
            if (error_try(error, add_sample, &(Choice){sampler, wholes, ROUNDS[i]}) ==
                LK_ERROR_MEMORY)
                error_rethrow(error);
}

/* Grids of points have one more on each side than grids of cells. With `components`, that many lie
 * along `axis`. */
static void add_grids(Sampler *sampler, int components, int axis) {
    int rank = free_rank(sampler->plan) - (components > 0);
    for (int i = 0; i < COUNT_OF(CELL_POWERS); i++)
        for (int more = 0; more < 2; more++) {
            set_sides(sampler, most(INT64_C(1) << CELL_POWERS[i] / rank, SHORTEST_SIDE) + more);
            if (components)
                sampler->sides[axis] = components;
            add_samples(sampler);
        }
}

static void add_batches(Sampler *sampler) {
    for (int i = 0; i < COUNT_OF(SMALL_SIDES); i++) {
        int64_t grids = BATCH_CELLS;
        for (int axis = 1; axis < free_rank(sampler->plan); axis++)
            grids /= SMALL_SIDES[i];
        set_sides(sampler, SMALL_SIDES[i]);
        sampler->sides[0] = most(grids, SHORTEST_SIDE);
        add_samples(sampler);
    }
}

/* Sets a bit for each axis along which a kernel reads a cell's neighbours. */
static void note_stencil_axes(Node *node, void *axes) {
    if (node->op != OP_CALL)
        return;
    FOR_EACH (array, node->call->callee->arrays)
        for (int axis = 0; (*array)->kind == ARRAY_PARAMETER && axis < (*array)->rank; axis++) {
            const AxisMap *map = &(*array)->map[axis];
            if (map_is_stencil(map) && !(node_is_whole(map->low, 0) && node_is_whole(map->high, 0)))
                *(unsigned *)axes |= 1U << axis;
        }
}

/* Where a stencil does not reach along the first or last axis, that is not one of the grid's. */
static void add_small_extents(Sampler *sampler) {
    const Function *plan = sampler->plan;
    int last = free_rank(plan) - 1;
    bool has_free_ends = false;
    FOR_EACH (port, plan->parameters)
        has_free_ends |= is_free(port, 0) && is_free(port, last);
    unsigned axes = 0;
    function_visit(plan, note_stencil_axes, &axes);
    bool reaches_first = axes & 1, reaches_last = axes >> last & 1;
    if (!has_free_ends || reaches_first == reaches_last)
        return;
    if (reaches_last)
        add_batches(sampler);
    for (int i = 0; i < COUNT_OF(COMPONENTS) && last >= USUAL_RANK; i++)
        add_grids(sampler, COMPONENTS[i], reaches_last ? 0 : last);
}

SampleList sample_arguments(Arena *arena, const Function *plan, const Argument *own,
                            const bool *given) {
    Sampler sampler = {arena, plan, own, .given = given};
    add_grids(&sampler, 0, 0);
    return sampler.samples;
}

SampleList sample_small_extents(Arena *arena, const Function *plan) {
    Sampler sampler = {arena, .plan = plan};
    add_small_extents(&sampler);
    return sampler.samples;
}
