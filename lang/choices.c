/* `?:`, `&&` and `||`. With a scalar condition they work out only the side that they need. */
#include "lang/formula.h"

/* Leaves the builder after a branch whose two sides have come to `values`, and returns the one
 * taken. The variables were declared before their type was known. */
static Number join_numbers(Builder *builder, Node *branch, Number variables, const Number *values) {
    if (!branch->body.first && !branch->otherwise.first) {
        build_end(builder, branch);
        return select_number(builder, branch->arguments[0], values[0], values[1]);
    }
    variables.imaginary = values[0].imaginary ? variables.imaginary : NULL;
    variables.real->type = values[0].real->type;
    if (variables.imaginary)
        variables.imaginary->type = values[0].real->type;
    set_number(builder, variables, values[1]);
    builder->block = &branch->body;
    set_number(builder, variables, values[0]);
    branch->otherwise.open = false;
    build_end(builder, branch);
    return get_number(builder, variables);
}

static Item join_arrays(Checker *checker, Node *branch, const Item *sides) {
    Builder *builder = checker->builder;
    Type type = item_type(sides[0]);
    int rank = item_rank(sides[0]);
    Array *chosen = add_array(builder, ARRAY_VARIABLE, sides[0].view.array->name, type, rank);
    require_item(checker, sides[1], type, rank, "the other side of this choice");
    assign_array(checker, chosen, sides[1]);
    builder->block = &branch->body;
    assign_array(checker, chosen, sides[0]);
    branch->otherwise.open = branch->body.open = false;
    build_end(builder, branch);
    return fresh_item(chosen);
}

/* The type of a long chain of choices between scalars, which is that of its first side that does
 * not adapt. That side is checked in a block that is thrown away. ANY_TYPE for any other choice. */
static Type long_chain_type(Checker *checker, Expression *choice, Type wanted, CheckSide *side,
                            void *context) {
    Expression *typed = NULL;
    int arms = 0;
    for (; choice->kind == EXPRESSION_CHOICE; choice = choice->parts.items[2], arms++)
        if (!typed && !adapts(checker, choice->parts.items[1]))
            typed = choice->parts.items[1];
    if (arms <= LONGEST_NESTED_CHAIN)
        return ANY_TYPE;
    Builder *builder = checker->builder;
    Node *aside = build_begin(builder, (Node){.op = OP_BLOCK});
    Item item = side(checker, typed ? typed : choice, wanted, context);
    aside->body.open = false;
    builder->block = aside->home;
    return item.number.real ? item_type(item) : ANY_TYPE;
}

/* `condition` is the first, which has been checked. */
static Number check_long_chain(Checker *checker, Expression *choice, Node *condition, Type type,
                               CheckSide *side, void *context) {
    Builder *builder = checker->builder;
    Number variables = new_variables(builder, "choice", type, (Number){0});
    Node *chain = build_begin(builder, (Node){.op = OP_BLOCK});
    for (;; choice = choice->parts.items[2], condition = NULL) {
        if (!condition && choice->kind == EXPRESSION_CHOICE)
            condition = check_typed(checker, choice->parts.items[0], LK_BOOL, "a condition");
        Node *branch = condition ? build_begin(builder, (Node){OP_IF, ARGUMENTS(condition)}) : NULL;
        Item item = side(checker, branch ? choice->parts.items[1] : choice, type, context);
        require_item(checker, item, type, 0, "each side of this choice");
        set_number(builder, variables, item.number);
        if (!branch)
            break;
        build_exit(builder, chain);
        build_end(builder, branch);
    }
    build_end(builder, chain);
    return get_number(builder, variables);
}

Item check_choice(Checker *checker, Expression *choice, Type wanted, CheckSide *side,
                  void *context) {
    Builder *builder = checker->builder;
    Expression *const *parts = choice->parts.items;
    Node *condition = check_typed(checker, parts[0], LK_BOOL, "a condition");
    /* A constant or an extent must stay one, and only the nested form folds. */
    Type type =
        condition->invariant ? ANY_TYPE : long_chain_type(checker, choice, wanted, side, context);
    if (type != ANY_TYPE)
        return (Item){.number = check_long_chain(checker, choice, condition, type, side, context)};
    /* A side that adapts must wait for the other's type. */
    bool swap = adapts(checker, parts[1]) && !adapts(checker, parts[2]);
    condition = swap ? build_unary(builder, OP_NOT, condition) : condition;

    Number variables = new_variables(builder, "choice", LK_C64, (Number){0});
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(condition)});
    Item *sides = NEW_ARRAY(checker->module->scratch, Item, 2);
    sides[0] = side(checker, parts[1 + swap], wanted, context);
    build_otherwise(builder, branch);
    sides[1] = side(checker, parts[2 - swap], sides[0].number.real ? item_type(sides[0]) : wanted,
                    context);

    if (sides[0].view.array && checker->has_variables)
        return join_arrays(checker, branch, sides);
    for (int i = 0; i < 2; i++)
        if (!sides[i].number.real)
            FAIL(checker, sides[i].place,
                 "'?:' chooses between single values, but this is %s; use 'if'",
                 describe(checker, sides[i]));
    if (item_type(sides[0]) != item_type(sides[1]))
        fail_mixed(checker, choice->token, item_type(sides[swap]), item_type(sides[!swap]));
    return (Item){.number = join_numbers(builder, branch, variables,
                                         (Number[]){sides[0].number, sides[1].number})};
}

static Item typed_side(Checker *checker, Expression *side, Type wanted, void *context) {
    (void)context;
    return check_item(checker, side, wanted);
}

static Item check_condition(Checker *checker, Expression *expression, const char *role) {
    Item condition = check_operand(checker, expression, LK_BOOL);
    require_item(checker, condition, LK_BOOL, item_rank(condition), role);
    return condition;
}

/* A plan's scalar may choose one of two arrays, whatever their extents. Any other choice that has
 * an array in it is made element by element. */
Item check_typed_choice(Checker *checker, Expression *choice, Type wanted) {
    Expression *const *parts = choice->parts.items;
    bool chooses_whole = checker->has_variables && !rank_of(checker, parts[0]) &&
                         rank_of(checker, parts[1]) == rank_of(checker, parts[2]);
    if (!rank_of(checker, choice) || chooses_whole)
        return check_choice(checker, choice, wanted, typed_side, NULL);
    Item *operands = NEW_ARRAY(checker->module->scratch, Item, 3);
    operands[0] = check_condition(checker, parts[0], "a condition");
    check_alike(checker, parts + 1, 2, wanted, choice->token, operands + 1);
    return operate(checker, select_operation(choice->token), operands);
}

/* `a && b` is `a ? b : false`, and `a || b` is `!a ? b : true`. */
Item check_logic(Checker *checker, Expression *logic) {
    Builder *builder = checker->builder;
    Expression *const *parts = logic->parts.items;
    bool is_or = token_is(logic->token, "||");
    const char *role = is_or ? "each side of '||'" : "each side of '&&'";
    if (rank_of(checker, logic)) {
        Item *sides = NEW_ARRAY(checker->module->scratch, Item, 2);
        for (int i = 0; i < 2; i++)
            sides[i] = check_condition(checker, parts[i], role);
        return operate(checker, binary_operation(logic->token, is_or ? "|" : "&"), sides);
    }
    Node *left = check_typed(checker, parts[0], LK_BOOL, role);
    Node *condition = is_or ? build_unary(builder, OP_NOT, left) : left;
    Number variables = new_variables(builder, "choice", LK_BOOL, (Number){0});
    Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(condition)});
    Number sides[2] = {check_number(checker, parts[1], LK_BOOL, role)};
    build_otherwise(builder, branch);
    sides[1].real = build_number(builder, LK_BOOL, is_or);
    return (Item){.number = join_numbers(builder, branch, variables, sides)};
}
