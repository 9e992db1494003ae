#include "plan/scout.h"

#include <math.h>

enum { LONGEST_CHAIN = 16 };

/* A value that is a monotone function of one guess: the guess itself, or an operation on another
 * such value. Without a guess it is a value of which nothing is known. */
typedef struct Doubt {
    Guess *guess;
    Type type; /* of the guess */
    Scalar likely;
    const struct Doubt *operand;
    const Node *node;
    Scalar arguments[2]; /* of the node, where they are sure */
    bool is_operand[2];
    int length;
} Doubt;

static const Doubt UNKNOWN = {0};

void scout_give_up(Error *error) {
    error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE, "the plan needs what a kernel computes");
}

/* ---- Keys. See Guess. ---- */

static uint64_t sign_bit(Type type) {
    return UINT64_C(1) << (8 * type_size(type) - 1);
}

static uint64_t last_key(Type type) {
    return type == LK_BOOL ? 1 : 2 * sign_bit(type) - 1;
}

static uint64_t key_of(Type type, Scalar value) {
    uint64_t bits = (uint64_t)value.whole & last_key(type), sign = sign_bit(type);
    if (type_is_float(type) && bits & sign)
        return bits ^ last_key(type);
    return type_is_float(type) || type_is_signed(type) ? bits ^ sign : bits;
}

static Scalar value_of(Type type, uint64_t key) {
    uint64_t sign = sign_bit(type);
    if (type_is_float(type))
        return (Scalar){(int64_t)(key ^ (key & sign ? sign : last_key(type)))};
    return scalar_wrap(type, type_is_signed(type) ? key ^ sign : key);
}

/* ---- Narrowing a guess ---- */

static Scalar evaluate(const Scout *scout, const Doubt *doubt, Scalar guessed) {
    if (!doubt->operand)
        return guessed;
    const Node *node = doubt->node;
    Scalar operand = evaluate(scout, doubt->operand, guessed), arguments[2];
    for (int i = 0; i < 2; i++)
        arguments[i] = doubt->is_operand[i] ? operand : doubt->arguments[i];
    return op_evaluate(node->op, node->type, node->arguments[0]->type, arguments,
                       scout->interpreter->function->math);
}

/* A value in doubt, and what it is compared with, which is itself if `bound` is null. */
typedef struct Comparison {
    const Doubt *doubt;
    Type type;
    const Scalar *bound;
} Comparison;

typedef enum Order { BELOW, EQUAL, ABOVE, UNORDERED } Order;

static Order order_at(const Scout *scout, Comparison comparison, uint64_t key) {
    Scalar a = evaluate(scout, comparison.doubt, value_of(comparison.doubt->type, key));
    Scalar b = comparison.bound ? *comparison.bound : a;
    if (!type_is_float(comparison.type))
        return a.whole < b.whole ? BELOW : a.whole == b.whole ? EQUAL : ABOVE;
    double x = scalar_to_double(comparison.type, a), y = scalar_to_double(comparison.type, b);
    return x < y ? BELOW : x == y ? EQUAL : x > y ? ABOVE : UNORDERED;
}

/* The last key on the way from `good` to `end` that has the same order. */
static uint64_t bisect(const Scout *scout, Comparison comparison, uint64_t good, uint64_t end) {
    Order order = order_at(scout, comparison, good);
    if (order == UNORDERED) /* NaNs lie at both ends */
        return good;
    if (order_at(scout, comparison, end) == order)
        return end;
    for (;;) {
        uint64_t middle = good < end ? good + (end - good) / 2 : good - (good - end) / 2;
        if (middle == good)
            return good;
        *(order_at(scout, comparison, middle) == order ? &good : &end) = middle;
    }
}

static void narrow(const Scout *scout, Comparison comparison) {
    Guess *guess = comparison.doubt->guess;
    uint64_t likely = key_of(comparison.doubt->type, comparison.doubt->likely);
    guess->low = bisect(scout, comparison, likely, guess->low);
    guess->high = bisect(scout, comparison, likely, guess->high);
}

/* For a value that the way ahead depends on in full. Only a whole number is likely to repeat. */
static void make_sure(Scout *scout, const Node *value) {
    const Doubt *doubt = value ? scout->doubts[value->id] : NULL;
    if (!doubt)
        return;
    if (!doubt->guess || type_is_float(value->type))
        scout_give_up(scout->interpreter->arena->error);
    narrow(scout, (Comparison){doubt, value->type, &scout->interpreter->values[value->id]});
}

/* ---- Following a guess through operations ---- */

static bool is_monotone(const Node *node, const Doubt *doubt) {
    if (node->op == OP_CAST)
        return type_is_float(node->type);
    if (!type_is_float(node->type) || (doubt->is_operand[0] && doubt->is_operand[1]))
        return false;
    double other = scalar_to_double(node->type, doubt->arguments[doubt->is_operand[0]]);
    switch (node->op) {
    case OP_NEG:
    case OP_ABS: /* on one side of zero */
    case OP_SQRT: return true;
    case OP_ADD:
    case OP_SUB:
    case OP_MIN:
    case OP_MAX: return isfinite(other);
    case OP_MUL: return isnormal(other);
    case OP_DIV: return isnormal(other) && doubt->is_operand[0];
    default: return false;
    }
}

static const Doubt *follow(Scout *scout, const Node *node) {
    const Doubt *operand = NULL;
    Doubt doubt = {.node = node};
    for (int i = 0; i < node->count; i++) {
        const Doubt *own = scout->doubts[node->arguments[i]->id];
        if (own && (node->count > 2 || !own->guess || (operand && own != operand)))
            return &UNKNOWN;
        operand = own ? own : operand;
        if (i < 2) {
            doubt.is_operand[i] = own != NULL;
            doubt.arguments[i] = scout->interpreter->values[node->arguments[i]->id];
        }
    }
    if (!operand)
        return NULL;
    Type type = node->arguments[0]->type;
    if (type == LK_BOOL || op_is(node->op, COMPARES)) {
        const Scalar *bound = type == LK_BOOL ? &doubt.arguments[!doubt.is_operand[0]]
                              : doubt.is_operand[0] && doubt.is_operand[1]
                                  ? NULL
                                  : &doubt.arguments[doubt.is_operand[0]];
        narrow(scout, (Comparison){operand, type, bound});
        return NULL;
    }
    if (!is_monotone(node, &doubt) || operand->length == LONGEST_CHAIN)
        return &UNKNOWN;
    if (node->op == OP_ABS)
        narrow(scout, (Comparison){operand, type, &(Scalar){0}});
    doubt.guess = operand->guess;
    doubt.type = operand->type;
    doubt.likely = operand->likely;
    doubt.operand = operand;
    doubt.length = operand->length + 1;
    return arena_copy(scout->interpreter->arena, &doubt, sizeof doubt);
}

Guess *scout_guess(Scout *scout, const Node *variable, Scalar likely) {
    Arena *arena = scout->interpreter->arena;
    if (scout->guesses.count == MOST_GUESSES)
        scout_give_up(arena->error);
    Doubt *doubt = NEW(arena, Doubt);
    *doubt = (Doubt){NEW(arena, Guess), variable->type, .likely = likely};
    doubt->guess->high = last_key(variable->type);
    scout->doubts[variable->id] = doubt;
    scout->interpreter->values[variable->id] = likely;
    PUSH(arena, scout->guesses, doubt->guess);
    return doubt->guess;
}

/* ---- Control flow: as in the interpreter, each returns the block or loop being left ---- */

static const Node *scout_block(Scout *scout, const Block *block);

static const Node *scout_loop(Scout *scout, const Node *loop, uint64_t trips) {
    Scalar *values = scout->interpreter->values;
    const Node *leaving = NULL;
    for (; trips && !leaving; trips--) {
        if (scout->guesses.count >= scout->wanted || atomic_load(scout->interpreter->launch->stop))
            scout_give_up(scout->interpreter->arena->error);
        leaving = scout_block(scout, &loop->body);
        if (loop->op == OP_FOR)
            values[loop->id].whole = (int64_t)((uint64_t)values[loop->id].whole +
                                               (uint64_t)values[loop->arguments[2]->id].whole);
    }
    return leaving;
}

static const Node *scout_nest(Scout *scout, const Node *nest) {
    Scalar *values = scout->interpreter->values;
    int64_t arguments[3] = {0};
    for (int i = 0; i < nest->count; i++)
        arguments[i] = values[nest->arguments[i]->id].whole;
    values[nest->id].whole = arguments[0];
    const Node *leaving =
        nest->op == OP_FOR
            ? scout_loop(scout, nest, loop_trips(arguments[0], arguments[1], arguments[2]))
        : nest->op == OP_LOOP
            ? scout_loop(scout, nest, UINT64_MAX)
            : scout_block(scout,
                          nest->op == OP_IF && !arguments[0] ? &nest->otherwise : &nest->body);
    return leaving == nest ? NULL : leaving;
}

/* Notes what doubt there is about a node that is about to be done. */
static void weigh(Scout *scout, const Node *node) {
    const Doubt **doubts = scout->doubts;
    if (op_is(node->op, PURE)) {
        doubts[node->id] = follow(scout, node);
    } else if (node->op == OP_GET) {
        doubts[node->id] = doubts[node->target->id];
    } else if (node->op == OP_SET || node->op == OP_VARIABLE) {
        doubts[(node->op == OP_SET ? node->target : node)->id] =
            node->count ? doubts[node->arguments[0]->id] : NULL;
    } else if (node->op == OP_APPEND || (node->array && node->array->kind == ARRAY_LOCAL)) {
        scout_give_up(scout->interpreter->arena->error);
    } else {
        for (int i = 0; i < node->count; i++)
            make_sure(scout, node->arguments[i]);
        for (int i = 0; node->call && i < node->call->variables.count; i++)
            doubts[node->call->variables.items[i]->id] = NULL;
    }
}

static const Node *scout_block(Scout *scout, const Block *block) {
    FOR_EACH_NODE (node, *block) {
        if (node->op == OP_EXIT)
            return node->target;
        if (node->op == OP_APPEND && node->count) /* a scalar, which the walker will emit */
            continue;
        weigh(scout, node);
        if (op_is(node->op, NESTS)) {
            const Node *leaving = scout_nest(scout, node);
            if (leaving)
                return leaving;
        } else {
            Node alone = *node;
            alone.next = NULL;
            interpret_block(scout->interpreter, &(Block){&alone, .last = &alone});
        }
    }
    return NULL;
}

void scout_rounds(Scout *scout, const Node *loop, uint64_t trips) {
    Interpreter *interpreter = scout->interpreter;
    scout->doubts = NEW_ARRAY(interpreter->arena, const Doubt *, interpreter->function->node_count);
    scout_loop(scout, loop, trips);
}
