#include "ir/range.h"

#include <stdlib.h>

#include "base/numbers.h"

enum {
    LARGEST_FACTOR = 1 << 24,
    MOST_VISITS = 64 /* values looked through for one answer, since a graph can be a huge tree */
};

static Affine single(Node *value) {
    return (Affine){.count = 1, .terms = {{value, 1}}};
}

static void remove_term(Affine *form, int at) {
    form->terms[at] = form->terms[--form->count];
}

bool affine_add(Affine *sum, int64_t factor, const Affine *other) {
    if (llabs(factor) > LARGEST_FACTOR)
        return false;
    sum->constant += factor * other->constant;
    for (int i = 0; i < other->count && factor; i++) {
        int at = 0;
        while (at < sum->count && sum->terms[at].value != other->terms[i].value)
            at++;
        if (at == MAX_TERMS)
            return false;
        if (at == sum->count) {
            sum->terms[sum->count].value = other->terms[i].value;
            sum->terms[sum->count++].factor = 0;
        }
        sum->terms[at].factor += factor * other->terms[i].factor;
        if (llabs(sum->terms[at].factor) > LARGEST_FACTOR)
            return false;
        if (sum->terms[at].factor == 0)
            remove_term(sum, at);
    }
    return llabs(sum->constant) <= INT64_C(1) << 34;
}

static Affine expand(Node *value, int *visits) {
    if (value->op == OP_CONSTANT)
        return (Affine){.constant = value->constant.whole};
    bool by_constant =
        value->count == 2 && value->op != OP_LOAD && value->arguments[1]->op == OP_CONSTANT;
    int64_t factors[2] = {1, 0};
    if (value->op == OP_ADD || value->op == OP_SUB)
        factors[1] = value->op == OP_ADD ? 1 : -1;
    else if (value->op == OP_NEG)
        factors[0] = -1;
    else if (value->op == OP_MUL && by_constant)
        factors[0] = value->arguments[1]->constant.whole;
    else if (value->op == OP_SHL && by_constant)
        factors[0] = INT64_C(1) << (value->arguments[1]->constant.whole & 31);
    else
        return single(value);

    Affine sum = {0};
    for (int i = 0; i < 2 && factors[i]; i++) {
        if (++*visits > MOST_VISITS)
            return single(value);
        Affine part = expand(value->arguments[i], visits);
        if (!affine_add(&sum, factors[i], &part))
            return single(value);
    }
    return sum;
}

Affine affine_of(Node *value) {
    int visits = 0;
    return expand(value, &visits);
}

int64_t affine_take_index(Affine *form, int axis) {
    int64_t factor = 0;
    for (int i = form->count - 1; i >= 0; i--) {
        if (form->terms[i].value->op == OP_INDEX && form->terms[i].value->number == axis) {
            factor += form->terms[i].factor;
            remove_term(form, i);
        }
    }
    return factor;
}

int affine_axis(const Affine *form) {
    int axis = NO_AXIS;
    for (int i = 0; i < form->count; i++)
        if (form->terms[i].value->op == OP_INDEX)
            axis = axis == NO_AXIS ? form->terms[i].value->number : MANY_AXES;
    return axis;
}

bool affine_same_terms(const Affine *a, const Affine *b) {
    Affine difference = *a;
    return affine_add(&difference, -1, b) && difference.count == 0;
}

int64_t affine_turns(const Affine *form, const Affine *extent) {
    if (extent->count == 0)
        return extent->constant > 0
                   ? floor_divide(form->constant + extent->constant / 2, extent->constant)
                   : 0;
    for (int i = 0; i < form->count; i++)
        if (form->terms[i].value == extent->terms[0].value)
            return form->terms[i].factor / extent->terms[0].factor;
    return 0;
}

int affine_divisor(const Affine *form) {
    if (form->count != 1 || form->terms[0].factor != 1)
        return 1;
    const Node *term = form->terms[0].value;
    if ((term->op != OP_DIV && term->op != OP_SHR) || term->invariant ||
        term->arguments[1]->op != OP_CONSTANT)
        return 1;
    int64_t by = term->arguments[1]->constant.whole;
    int64_t over = term->op == OP_SHR ? INT64_C(1) << (by & 31) : by;
    return over > 1 && over <= LARGEST_SCALE ? (int)over : 1;
}

bool affine_modulus(const Node *value, Affine *modulus) {
    if ((value->op != OP_MOD && value->op != OP_AND) || value->type != LK_I32 ||
        !value->arguments[1]->invariant)
        return false;
    *modulus = affine_of(value->arguments[1]);
    modulus->constant += value->op == OP_AND;
    return true;
}

/* ---- Ranges ---- */

typedef struct Ranger {
    Arena *arena;
    AffineList provided;
    int visits;
} Ranger;

static bool bound_form(Ranger *ranger, const Affine *form, Range *range);

static bool is_count(const Affine *form) {
    return form->count == 1 && form->terms[0].factor == 1 &&
           (form->terms[0].value->op == OP_INDEX || form->terms[0].value->op == OP_EXTENT);
}

static bool is_plain(const Affine *form) {
    return form->count == 0 ? form->constant == (int32_t)form->constant
                            : form->count == 1 && form->terms[0].factor == 1 && form->constant == 0;
}

static bool bound_value(Ranger *ranger, Node *value, Range *range) {
    Affine form = affine_of(value);
    if (!bound_form(ranger, &form, range))
        return false;
    Affine above = {.constant = -(int64_t)INT32_MIN}, below = {.constant = INT32_MAX};
    if (!affine_add(&above, 1, &range->low) || !affine_add(&below, -1, &range->high))
        return false;
    if (!is_plain(&range->low) && !(is_count(&range->low) && range->low.constant >= INT32_MIN))
        PUSH(ranger->arena, ranger->provided, above);
    if (!is_plain(&range->high) && !(is_count(&range->high) && range->high.constant <= 0))
        PUSH(ranger->arena, ranger->provided, below);
    return true;
}

/* A limit on a loop's bound, as in `max(y - 1, 0)..min(y + 2, h)`, only takes rounds away. */
static Node *without_limit(Node *bound, Op limit) {
    for (int side = 0; side < 2 && bound->op == limit && !bound->invariant; side++)
        if (bound->arguments[side]->invariant)
            return bound->arguments[!side];
    return bound;
}

static bool bound_counter(Ranger *ranger, const Node *loop, Range *range) {
    Range start, end;
    bool rises = loop->arguments[2]->constant.whole > 0;
    if (loop->arguments[2]->op != OP_CONSTANT ||
        !bound_value(ranger, without_limit(loop->arguments[0], rises ? OP_MAX : OP_MIN), &start) ||
        !bound_value(ranger, without_limit(loop->arguments[1], rises ? OP_MIN : OP_MAX), &end))
        return false;
    *range = rises ? (Range){start.low, .high = end.high} : (Range){end.low, .high = start.high};
    range->high.constant -= rises;
    range->low.constant += !rises;
    return true;
}

static bool bound_choice(Ranger *ranger, Node *a, Node *b, Range *range) {
    Range other;
    if (!bound_value(ranger, a, range) || !bound_value(ranger, b, &other) ||
        !affine_same_terms(&range->low, &other.low) ||
        !affine_same_terms(&range->high, &other.high))
        return false;
    range->low.constant = least(range->low.constant, other.low.constant);
    range->high.constant = most(range->high.constant, other.high.constant);
    return true;
}

static bool between(int64_t low, int64_t high, Range *range) {
    *range = (Range){.low.constant = low, .high.constant = high};
    return low <= high;
}

static bool bound_table(const Node *load, Range *range) {
    const Array *table = load->array;
    int64_t count = 1, low = INT32_MAX, high = INT32_MIN;
    for (int axis = 0; axis < table->rank; axis++) {
        if (load->boundary[axis] == BOUNDARY_FILL)
            return false;
        count *= table->extent[axis]->constant.whole;
    }
    for (const int32_t *entry = table->data; count; count--, entry++) {
        low = least(low, *entry);
        high = most(high, *entry);
    }
    return between(low, high, range);
}

static bool bound_clamp(const Node *minimum, Range *range) {
    enum { WIDEST = 16 };
    const Node *maximum = minimum->arguments[0], *high = minimum->arguments[1];
    if (maximum->op != OP_MAX || maximum->arguments[1]->op != OP_CONSTANT ||
        high->op != OP_CONSTANT)
        return false;
    int64_t low = maximum->arguments[1]->constant.whole;
    return high->constant.whole - low <= WIDEST && between(low, high->constant.whole, range);
}

static bool bound_term(Ranger *ranger, Node *value, Range *range) {
    if (value->invariant || value->op == OP_INDEX) {
        *range = (Range){single(value), .high = single(value)};
        return true;
    }
    if (++ranger->visits > MOST_VISITS)
        return false;
    Node *const *arguments = value->arguments;
    switch (value->op) {
    case OP_LOAD: return value->array->kind == ARRAY_TABLE && bound_table(value, range);
    case OP_FOR: return bound_counter(ranger, value, range);
    case OP_SELECT: return bound_choice(ranger, arguments[1], arguments[2], range);
    case OP_MIN: return bound_clamp(value, range);
    case OP_AND:
        return arguments[1]->op == OP_CONSTANT && between(0, arguments[1]->constant.whole, range);
    case OP_MOD:
        return arguments[1]->op == OP_CONSTANT &&
               between(0, arguments[1]->constant.whole - 1, range);
    case OP_CAST:
        return type_size(arguments[0]->type) == 1 &&
               between(TYPE_INFO[arguments[0]->type].lowest, TYPE_INFO[arguments[0]->type].highest,
                       range);
    default: return false;
    }
}

static bool bound_form(Ranger *ranger, const Affine *form, Range *range) {
    between(form->constant, form->constant, range);
    for (int i = 0; i < form->count; i++) {
        Range term;
        int64_t factor = form->terms[i].factor;
        if (!bound_term(ranger, form->terms[i].value, &term) ||
            !affine_add(&range->low, factor, factor > 0 ? &term.low : &term.high) ||
            !affine_add(&range->high, factor, factor > 0 ? &term.high : &term.low))
            return false;
    }
    return true;
}

bool range_of(Arena *arena, const Affine *form, Range *range) {
    Ranger ranger = {.arena = arena};
    bool bounded = bound_form(&ranger, form, range);
    range->provided = ranger.provided;
    return bounded;
}

bool range_of_value(Arena *arena, Node *value, Range *range) {
    Ranger ranger = {.arena = arena};
    bool bounded = bound_value(&ranger, value, range);
    range->provided = ranger.provided;
    return bounded;
}
