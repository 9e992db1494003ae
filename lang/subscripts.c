/* What goes in an array's brackets, and the elements or slices that it chooses. */
#include "lang/formula.h"

Subscript check_subscript(Checker *checker, Expression *expression) {
    Subscript subscript = {expression->kind == EXPRESSION_RANGE, .place = expression->place};
    if (!subscript.is_range) {
        subscript.start = check_typed(checker, expression, LK_I32, "an index");
        return subscript;
    }
    Expression *const *parts = expression->parts.items;
    Node **values[] = {&subscript.start, &subscript.end, &subscript.step};
    for (int i = 0; i < 3; i++)
        if (parts[i])
            *values[i] = check_typed(checker, parts[i], LK_I32,
                                     i < 2 ? "each end of a range" : "a range's step");
    if (subscript.step && node_is_whole(subscript.step, 0))
        FAIL(checker, parts[2]->place, "a range's step cannot be zero");
    return subscript;
}

_Noreturn static void fail_count(Checker *checker, const Expression *access, const char *name,
                                 int rank) {
    FAIL(checker, access->token->place, "'%s' has %d ax%ss, so it takes %d ind%s, but got %d", name,
         rank, rank == 1 ? "i" : "e", rank, rank == 1 ? "ex" : "ices", access->parts.count - 1);
}

/* A range that is added has no place. */
Subscript *check_subscripts(Checker *checker, Expression *access, const char *name, int rank) {
    int count = access ? access->parts.count - 1 : 0;
    if (count > rank)
        fail_count(checker, access, name, rank);
    Subscript *subscripts = NEW_ARRAY(checker->module->scratch, Subscript, rank);
    for (int axis = 0; axis < rank; axis++)
        subscripts[axis] = axis < count ? check_subscript(checker, access->parts.items[axis + 1])
                                        : (Subscript){.is_range = true};
    if (access)
        checker->builder->place = access->place;
    return subscripts;
}

void check_indices(Checker *checker, Expression *access, const char *name, int rank, Node **index) {
    if (access->parts.count - 1 != rank)
        fail_count(checker, access, name, rank);
    const Subscript *subscripts = check_subscripts(checker, access, name, rank);
    for (int axis = 0; axis < rank; axis++) {
        if (subscripts[axis].is_range)
            FAIL(checker, subscripts[axis].place, "expected an index, but this is a range");
        index[axis] = subscripts[axis].start;
    }
}

/* Returns how many there are before the first range. */
static int leading_indices(const Subscript *subscripts, int rank, Node **index) {
    int count = 0;
    for (; count < rank && !subscripts[count].is_range; count++)
        index[count] = subscripts[count].start;
    return count;
}

Item read_subscripted(Checker *checker, Item array, Subscript *subscripts) {
    Node *index[MOST_AXES];
    if (leading_indices(subscripts, item_rank(array), index) < item_rank(array))
        return slice_item(checker, array, subscripts);
    Place place = checker->builder->place;
    View view = realise(checker, array).view;
    checker->builder->place = place;
    return (Item){.number = read_element_of(checker, view, index)};
}

static void write_one(Checker *checker, View view, Node *const *index, Item value,
                      const Operation *operation) {
    Place place = checker->builder->place;
    require_item(checker, value, array_type(view.array), 0,
                 text_format(checker->module->scratch, "an element of '%s'", view.array->name));
    if (operation)
        value.number = operation->apply(
            checker, operation, (Number[]){load_element(checker, view, index), value.number});
    checker->builder->place = place;
    write_element_of(checker, view, index, array_rank(view.array), value.number);
}

void write_subscripted(Checker *checker, Array *array, Subscript *subscripts, Item value,
                       const Operation *operation) {
    Node *index[MOST_AXES];
    int rank = array_rank(array), leading = leading_indices(subscripts, rank, index);
    if (leading == rank) {
        write_one(checker, (View){.array = array}, index, value, operation);
        return;
    }
    Place place = checker->builder->place;
    Item operands[] = {slice_item(checker, (Item){.view.array = array, .place = place}, subscripts),
                       value};
    Formula *target = operands[0].formula;
    require_item(checker, value, target->type,
                 item_rank(value) < target->rank ? item_rank(value) : target->rank,
                 text_format(checker->module->scratch, "a slice of '%s'", array->name));
    if (array->kind == ARRAY_VARIABLE && !operation && !subscripts[leading].place.source &&
        is_run(value.formula))
        value = realise(checker, value);
    checker->builder->place = place;
    bool is_plain_copy = !operation && value.view.array && item_rank(value) == target->rank;
    if (array->kind == ARRAY_VARIABLE && is_plain_copy && !subscripts[leading].place.source) {
        add_operation(checker, OP_SET_SLICE, index, leading, array,
                      plan_array(checker, value.view.array), array);
        return;
    }
    store_formula(checker, target,
                  formula_of(checker, operation ? operate(checker, *operation, operands) : value));
}
