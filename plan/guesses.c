/* Checks the guesses of a speculation. See plan/speculate.c. */
#include <math.h>

#include "base/numbers.h"
#include "plan/frame.h"

enum { MOST_INNER_ROUNDS = 1 << 16, COMPARISON_WITHIN = 16 /* of the last deferred scalars */ };

static double find_gap(const Deferred *deferred, int end) {
    for (int at = end - 1; at >= most(end - COMPARISON_WITHIN, 0); at--) {
        const DeferredEntry *entry = &deferred->entries.items[at];
        Type type = entry->operation.operand_type;
        if (op_is(entry->operation.op, COMPARES) && type_is_float(type))
            return fabs(log(scalar_to_double(type, deferred_value(deferred, entry->operands[0])) /
                            scalar_to_double(type, deferred_value(deferred, entry->operands[1]))));
    }
    return NAN;
}

/* A guess comes before any assert that fails because it was wrong. */
void check_guesses(Walker *walker, int end) {
    Speculation *speculation = &walker->speculation;
    const Deferred *deferred = deferred_of(walker);
    if (end)
        speculation->gap = find_gap(deferred, end);
    if (!speculation->run)
        return;
    speculation->may_guess = false;
    for (int i = 0; i < speculation->guesses.count && !speculation->has_failed; i++) {
        Guess *guess = &speculation->guesses.items[i];
        if (guess->entry >= end ||
            deferred_value(deferred, operand_of_entry(guess->entry)).whole == guess->outcome)
            continue;
        guess->outcome = !guess->outcome;
        speculation->guesses.count = i + 1;
        speculation->has_failed = true;
    }
    if (!speculation->has_failed)
        speculation->guesses.count = 0;
}

bool speculation_is_overdue(Walker *walker) {
    Speculation *speculation = &walker->speculation;
    return speculation->run && speculation->guesses.count && !speculation->has_failed &&
           ++speculation->rounds > MOST_INNER_ROUNDS;
}
