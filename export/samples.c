/* What the passes do depends on how much work a call has, and on how often it is repeated. So the
 * samples go from small grids to vast ones, and from one round to many. */
#include "export/samples.h"

#include "base/numbers.h"
#include "ir/interpret.h"

static const int CELL_POWERS[] = {14, 18, 22, 28}; /* of two */
static const int ROUNDS[] = {1, 2, 10, 1000};

/* Below this, a pass would make a kernel for that one extent. */
enum { SHORTEST_SIDE = 128, USUAL_RANK = 2 };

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

static int free_rank(const Function *plan) {
    int rank = 0;
    FOR_EACH (port, plan->parameters) {
        int free_axes = 0;
        for (int axis = 0; axis < port->rank; axis++)
            free_axes += port->array->extent[axis]->op != OP_CONSTANT;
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

static void add_samples(Sampler *sampler, int64_t side) {
    Error *error = sampler->arena->error;
    for (int axis = 0; axis < MAX_RANK; axis++)
        sampler->sides[axis] = side;
    for (Wholes wholes = 0; wholes < WHOLES; wholes++)
        for (int i = 0; i < COUNT_OF(ROUNDS); i++)
            if (error_try(error, add_sample, &(Choice){sampler, wholes, ROUNDS[i]}) ==
                LK_ERROR_MEMORY)
                error_rethrow(error);
}

SampleList sample_arguments(Arena *arena, const Function *plan, const Argument *own,
                            const bool *given) {
    Sampler sampler = {arena, plan, own, .given = given};
    for (int i = 0; i < COUNT_OF(CELL_POWERS); i++) {
        int64_t side = most(INT64_C(1) << CELL_POWERS[i] / free_rank(plan), SHORTEST_SIDE);
        add_samples(&sampler, side);
        add_samples(&sampler, side + 1); /* as grids of points have, round cells */
    }
    return sampler.samples;
}
