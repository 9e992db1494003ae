/* What expressions come to: their types, and numbers that may have two parts. */
#include "lang/formula.h"

Type item_type(Item item) {
    return item.formula       ? item.formula->type
           : item.view.array  ? array_type(item.view.array)
           : item.number.real ? number_type(item.number)
                              : ANY_TYPE;
}

int item_rank(Item item) {
    return item.formula ? item.formula->rank : item.view.array ? array_rank(item.view.array) : 0;
}

static const char *describe_type(Checker *checker, Type type, int rank) {
    return rank ? text_format(checker->module->scratch, "a %d-D array of %s", rank, type_name(type))
                : type_name(type);
}

const char *describe(Checker *checker, Item item) {
    if (is_one_value(item))
        return describe_type(checker, item_type(item), item_rank(item));
    return item.count ? text_format(checker->module->scratch, "%d values", item.count) : "no value";
}

void require_item(Checker *checker, Item item, Type type, int rank, const char *role) {
    if (item_type(item) == type && item_rank(item) == rank)
        return;
    if (rank || !item.number.real)
        FAIL(checker, item.place, "%s must be %s, but this is %s%s", role,
             describe_type(checker, type, rank), describe(checker, item),
             !rank && item_rank(item) ? "; index it to get an element" : "");
    if (type == LK_BOOL)
        FAIL(checker, item.place, "%s must be bool, but this is %s; compare it, as in x != 0", role,
             describe(checker, item));
    FAIL(checker, item.place, "mixed types: %s must be %s, but this is %s; convert it with %s(...)",
         role, type_name(type), describe(checker, item), type_name(type));
}

Number require_number(Checker *checker, Item item) {
    if (!item.number.real)
        FAIL(checker, item.place, "expected a scalar, but this is %s%s", describe(checker, item),
             item_rank(item) ? "; index it to get an element" : "");
    return item.number;
}

void require_array(Checker *checker, Item item) {
    if (!item_rank(item))
        FAIL(checker, item.place, "expected an array, but this is %s", describe(checker, item));
}

Number zero_number(Builder *builder, Type type) {
    Node *zero = build_number(builder, part_type(type), 0);
    return (Number){zero, type_is_complex(type) ? zero : NULL};
}

Number select_number(Builder *builder, Node *condition, Number a, Number b) {
    Node *real = build_select(builder, condition, a.real, b.real);
    return (Number){real, a.imaginary ? build_select(builder, condition, a.imaginary, b.imaginary)
                                      : NULL};
}

Number new_variables(Builder *builder, const char *name, Type type, Number initial) {
    Node *real = build_variable(builder, name, part_type(type), initial.real);
    return (Number){real, type_is_complex(type)
                              ? build_variable(builder, name, real->type, initial.imaginary)
                              : NULL};
}

Number get_number(Builder *builder, Number variables) {
    Node *real = build_get(builder, variables.real);
    return (Number){real, variables.imaginary ? build_get(builder, variables.imaginary) : NULL};
}

void set_number(Builder *builder, Number variables, Number value) {
    build_set(builder, variables.real, value.real);
    if (variables.imaginary)
        build_set(builder, variables.imaginary, value.imaginary);
}
