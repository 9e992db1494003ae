#include "ir/idioms/suppose.h"

enum { MOST_VISITS = 256 };

typedef enum Outcome { ANYTHING, ZERO, ONE, UNCHANGED, NOTHING_YET } Outcome;

typedef struct Question {
    Supposition *supposition;
    const Node *variable; /* that UNCHANGED is about */
    int visits;
} Question;

static Outcome outcome_of(Question *question, const Node *value);

static bool skips(Question *question, const Node *node) {
    const Origins *origins = question->supposition->origins;
    for (const Origin *origin = origin_of(origins, node);
         origin->parent && origin->parent != question->supposition->loop;
         origin = origin_of(origins, origin->parent))
        if (origin->parent->op == OP_IF && outcome_of(question, origin->parent->arguments[0]) ==
                                               (origin->in_otherwise ? ONE : ZERO))
            return true;
    return false;
}

/* For a node that is not skipped: whether it stands in a decided branch just before `later`. */
static bool surely_comes_before(Question *question, const Node *node, const Node *later) {
    const Origins *origins = question->supposition->origins;
    const Node *branch = origin_of(origins, node)->parent;
    if (branch->op != OP_IF || branch->next != later)
        return false;
    Outcome taken = outcome_of(question, branch->arguments[0]);
    return taken == ZERO || taken == ONE;
}

/* A variable of the round's own, as `&&` and inlined functions make. */
static Outcome outcome_of_temporary(Question *question, const Node *get) {
    const Origins *origins = question->supposition->origins;
    Outcome agreed = NOTHING_YET;
    FOR_EACH (each, origin_of(origins, get->target)->assignments) {
        const Node *assignment = *each;
        const Origin *origin = origin_of(origins, assignment);
        if (origin->position > origin_of(origins, get)->position) {
            if (origin->depth > origin_of(origins, get->target)->depth)
                return ANYTHING; /* an inner loop brings it back */
            break;
        }
        if (skips(question, assignment))
            continue;
        Outcome outcome = assignment->count ? outcome_of(question, assignment->arguments[0]) : ZERO;
        agreed = agreed == NOTHING_YET || surely_comes_before(question, assignment, get) ||
                         agreed == outcome
                     ? outcome
                     : ANYTHING;
    }
    return agreed == NOTHING_YET ? ANYTHING : agreed;
}

static Outcome outcome_of_product(Question *question, const Node *value, Outcome a, Outcome b) {
    if (a != ZERO && b != ZERO)
        return ANYTHING;
    question->supposition->multiplied |= type_is_float(value->type);
    return ZERO;
}

static Outcome sum_of(Outcome a, Outcome b) {
    return a == ZERO ? b : b == ZERO ? a : ANYTHING;
}

static Outcome outcome_of_operation(Question *question, const Node *value) {
    Outcome of[3] = {ANYTHING, ANYTHING, ANYTHING};
    for (int i = 0; i < value->count; i++)
        of[i] = outcome_of(question, value->arguments[i]);
    bool is_bool = value->type == LK_BOOL;
    switch (value->op) {
    case OP_CAST: return of[0] == UNCHANGED ? ANYTHING : of[0];
    case OP_NOT: return is_bool && of[0] == ZERO ? ONE : is_bool && of[0] == ONE ? ZERO : ANYTHING;
    case OP_SELECT:
        return of[0] == ONE || of[1] == of[2] ? of[1] : of[0] == ZERO ? of[2] : ANYTHING;
    case OP_AND:
    case OP_MUL: return outcome_of_product(question, value, of[0], of[1]);
    case OP_OR: return is_bool && (of[0] == ONE || of[1] == ONE) ? ONE : sum_of(of[0], of[1]);
    case OP_XOR:
    case OP_ADD: return sum_of(of[0], of[1]);
    case OP_SUB: return of[1] == ZERO ? of[0] : of[0] == ONE && of[1] == ONE ? ZERO : ANYTHING;
    case OP_FMA: return sum_of(outcome_of_product(question, value, of[0], of[1]), of[2]);
    default: return ANYTHING;
    }
}

static Outcome outcome_of(Question *question, const Node *value) {
    const Supposition *supposition = question->supposition;
    if (value == supposition->test)
        return supposition->value ? ONE : ZERO;
    if (value->op == OP_CONSTANT) {
        double number = scalar_to_double(value->type, value->constant);
        return number == 0 ? ZERO : number == 1 ? ONE : ANYTHING;
    }
    if (++question->visits > MOST_VISITS ||
        !is_inside(supposition->origins, value, supposition->loop))
        return ANYTHING;
    if (value->op == OP_GET)
        return value->target == question->variable ? UNCHANGED
               : is_inside(supposition->origins, value->target, supposition->loop)
                   ? outcome_of_temporary(question, value)
                   : ANYTHING;
    /* Nothing before the test can depend on it. */
    bool follows = origin_of(supposition->origins, value)->position >
                   origin_of(supposition->origins, supposition->test)->position;
    return follows && op_is(value->op, PURE) ? outcome_of_operation(question, value) : ANYTHING;
}

bool is_skipped(Supposition *supposition, const Node *node) {
    return skips(&(Question){.supposition = supposition}, node);
}

bool is_idle(Supposition *supposition, const Node *set) {
    return is_skipped(supposition, set) ||
           outcome_of(&(Question){supposition, set->target, 0}, set->arguments[0]) == UNCHANGED;
}
