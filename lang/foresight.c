/* An operand's type may have to wait for its neighbour's, and a choice between arrays is built in
 * another way than one between scalars. So these look at an expression before it is checked. Each
 * notes its answer in the expression, which is the same wherever a function is inlined. */
#include "base/numbers.h"
#include "lang/checker.h"

/* ---- Ranks ---- */

static int highest_rank(Checker *checker, ExpressionList parts) {
    int rank = 0;
    FOR_EACH (part, parts)
        rank = (int)most(rank, rank_of(checker, *part));
    return rank;
}

static int rank_of_call(Checker *checker, Expression *call) {
    Global *global = find_global(checker->module, call->token->text);
    if (!global || global->declaration->kind < DECLARE_FUNCTION) {
        int rank = array_function_rank(checker, call);
        return rank >= 0 ? rank : highest_rank(checker, call->parts);
    }
    NamedList results = global->declaration->results;
    if (results.count != 1 || (global->declaration->kind != DECLARE_FUNCTION && !in_plan(checker)))
        return 0;
    if (global->declaration->kind == DECLARE_FUNCTION)
        return results.items[0].type.extents.count;
    const Function *callee = check_callable(checker->module, global);
    foresee_results(checker, global, call->place);
    return port_rank(callee->results.items);
}

void separate_brackets(Checker *checker, Expression *access) {
    Expression *before = access->before_last_brackets;
    bool has_array = false;
    for (int i = 1; before && i < access->parts.count; i++)
        has_array |= rank_of(checker, access->parts.items[i]) > 0;
    if (!has_array)
        return;
    ExpressionList parts = {0};
    PUSH(checker->module->scratch, parts, before);
    for (int i = before->parts.count; i < access->parts.count; i++)
        PUSH(checker->module->scratch, parts, access->parts.items[i]);
    access->parts = parts;
    access->before_last_brackets = NULL;
}

static int rank_of_subscripted(Checker *checker, Expression *access) {
    separate_brackets(checker, access);
    ExpressionList parts = access->parts;
    int rank = rank_of(checker, parts.items[0]);
    for (int i = 1; i < parts.count; i++)
        if (parts.items[i]->kind != EXPRESSION_RANGE)
            rank += rank_of(checker, parts.items[i]) - 1;
    return (int)most(rank, 0);
}

static int find_rank(Checker *checker, Expression *expression) {
    ExpressionList parts = expression->parts;
    switch (expression->kind) {
    case EXPRESSION_NAME: {
        const Symbol *symbol = find_symbol(checker, expression->token->text);
        const Constant *constant = find_constant(checker, expression);
        return constant                       ? constant->rank
               : symbol && symbol->view.array ? array_rank(symbol->view.array)
                                              : 0;
    }
    case EXPRESSION_UNARY:
    case EXPRESSION_BINARY:
    case EXPRESSION_CHOICE: return highest_rank(checker, parts);
    case EXPRESSION_LIST: return 1 + highest_rank(checker, parts);
    case EXPRESSION_CALL: return rank_of_call(checker, expression);
    case EXPRESSION_INDEX: return rank_of_subscripted(checker, expression);
    default: return 0;
    }
}

int rank_of(Checker *checker, Expression *expression) {
    if (!expression->has_rank) {
        descend(checker, expression->place);
        expression->rank = find_rank(checker, expression);
        expression->has_rank = true;
        ascend(checker);
    }
    return expression->rank;
}

/* ---- Expressions with no type of their own ---- */

static Typing typing_of(Checker *checker, Expression *expression);

static Typing least_typing(Checker *checker, ExpressionList parts, int first) {
    Typing typing = TYPING_ADAPTS;
    for (int i = first; i < parts.count && typing != TYPING_OWN; i++)
        typing = (Typing)least(typing, typing_of(checker, parts.items[i]));
    return typing;
}

static Typing at_most_any(Typing typing) {
    return (Typing)least(typing, TYPING_ANY);
}

static Typing find_typing(Checker *checker, Expression *expression) {
    ExpressionList parts = expression->parts;
    const Constant *constant = NULL;
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        return expression->token->kind == TOKEN_KEYWORD ? TYPING_OWN : TYPING_ADAPTS;
    case EXPRESSION_NAME:
        constant = find_constant(checker, expression);
        return !constant || !constant->adapts ? TYPING_OWN
               : constant->rank               ? TYPING_ANY
                                              : TYPING_ADAPTS;
    case EXPRESSION_INDEX:
        constant = find_constant(checker, parts.items[0]);
        return constant && constant->adapts && constant->rank == parts.count - 1 &&
                       !rank_of(checker, expression)
                   ? TYPING_ADAPTS
                   : at_most_any(typing_of(checker, parts.items[0]));
    case EXPRESSION_LIST: return at_most_any(least_typing(checker, parts, 0));
    case EXPRESSION_UNARY:
    case EXPRESSION_BINARY:
        return is_comparison(expression->sign) || token_is(expression->token, "!") ||
                       token_is(expression->token, "&&") || token_is(expression->token, "||")
                   ? TYPING_OWN
                   : least_typing(checker, parts, 0);
    case EXPRESSION_CHOICE: {
        Typing sides = least_typing(checker, parts, 1);
        return sides == TYPING_ADAPTS && rank_of(checker, parts.items[0]) ? TYPING_ANY : sides;
    }
    case EXPRESSION_CALL: {
        const BuiltIn *built_in = find_built_in(checker, expression);
        return built_in && built_in_keeps_type(built_in) ? least_typing(checker, parts, 0)
                                                         : TYPING_OWN;
    }
    default: return TYPING_OWN;
    }
}

static Typing typing_of(Checker *checker, Expression *expression) {
    if (expression->typing == TYPING_UNKNOWN) {
        descend(checker, expression->place);
        expression->typing = find_typing(checker, expression);
        ascend(checker);
    }
    return expression->typing;
}

bool takes_any_type(Checker *checker, Expression *expression) {
    return typing_of(checker, expression) >= TYPING_ANY;
}

bool adapts(Checker *checker, Expression *expression) {
    return typing_of(checker, expression) == TYPING_ADAPTS;
}

bool is_real(Checker *checker, Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_LITERAL: return expression->token->kind == TOKEN_REAL;
    case EXPRESSION_NAME: return find_constant(checker, expression)->type == LK_F64;
    case EXPRESSION_INDEX: return is_real(checker, expression->parts.items[0]);
    default: break;
    }
    bool real = expression->kind == EXPRESSION_CALL &&
                built_in_needs_floats(find_built_in(checker, expression));
    for (int i = expression->kind == EXPRESSION_CHOICE; i < expression->parts.count && !real; i++)
        real = is_real(checker, expression->parts.items[i]);
    return real;
}
