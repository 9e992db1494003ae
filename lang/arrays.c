/* Whole arrays: a cell's local ones, which are copied element by element, and a plan's, which are
 * moved. */
#include "lang/formula.h"

Array *add_array(Builder *builder, ArrayKind kind, const char *name, Type type, int rank) {
    Array *array = build_array(builder, kind, name, part_type(type), rank + type_is_complex(type));
    array->is_complex = type_is_complex(type);
    if (array->is_complex && kind != ARRAY_VARIABLE)
        array->extent[rank] = build_number(builder, LK_I32, 2);
    return array;
}

void add_operation(Checker *checker, Op op, Node *const *scalars, int count, Array *from,
                   Array *also, Array *to) {
    Arena *arena = checker->builder->arena;
    Call *call = compose_operation(checker->builder, op, scalars, count)->call;
    if (from)
        PUSH(arena, call->reads, from);
    if (also)
        PUSH(arena, call->reads, also);
    PUSH(arena, call->writes, to);
}

static Array *new_local(Checker *checker, const char *name, Type type, int rank,
                        Node *const *extents) {
    Builder *builder = checker->builder;
    Array *array = add_array(builder, ARRAY_LOCAL, name, type, rank);
    for (int axis = 0; axis < rank; axis++) {
        if (!extents[axis]->invariant)
            FAIL(checker, builder->place,
                 "the size of the local array '%s' must be the same for every cell: use only "
                 "constants, extents and scalar parameters",
                 name);
        if (extents[axis]->op == OP_CONSTANT && extents[axis]->constant.whole < 0)
            FAIL(checker, builder->place, "the size of the local array '%s' is negative", name);
        array->extent[axis] = extents[axis];
    }
    build(builder, (Node){OP_LOCAL, array->type, .array = array});
    return array;
}

Node *check_extent_value(Checker *checker, Expression *extent) {
    bool was_in_extent = checker->in_extent;
    checker->in_extent = true;
    Node *value = check_typed(checker, extent, LK_I32, "an extent");
    checker->in_extent = was_in_extent;
    return value;
}

Array *new_array(Checker *checker, const char *name, Type type, int rank, Node *const *extents) {
    if (!checker->has_variables)
        return new_local(checker, name, type, rank, extents);
    Array *array = add_array(checker->builder, ARRAY_VARIABLE, name, type, rank);
    Node *all[MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        all[axis] = axis < rank ? extents[axis] : build_number(checker->builder, LK_I32, 2);
    add_operation(checker, OP_ZEROS, all, array->rank, NULL, NULL, array);
    return array;
}

Array *new_declared_array(Checker *checker, const char *name, const TypeSyntax *type) {
    Node *extents[MOST_AXES];
    for (int axis = 0; axis < type->extents.count; axis++)
        extents[axis] = check_extent_value(checker, type->extents.items[axis]);
    return new_array(checker, name, check_type(checker, type->name), type->extents.count, extents);
}

void require_extent(Checker *checker, Node *actual, Node *wanted, const char *name) {
    Message message = {.text.arena = checker->module->arena};
    text_add(&message.text, "mismatched extents: '%s' has ", name);
    add_value(&message, actual);
    text_add(&message.text, " on an axis where ");
    add_value(&message, wanted);
    text_add(&message.text, " is needed");
    require_at_run(checker, build_binary(checker->builder, OP_EQ, actual, wanted), &message,
                   checker->builder->place);
}

void begin_loops(Builder *builder, Node *const *extents, int rank, Node **index) {
    for (int axis = 0; axis < rank; axis++)
        index[axis] =
            build_begin(builder, (Node){OP_FOR, LK_I32,
                                        ARGUMENTS(build_number(builder, LK_I32, 0), extents[axis],
                                                  build_number(builder, LK_I32, 1))});
}

void end_loops(Builder *builder, Node *const *index, int rank) {
    for (int axis = rank - 1; axis >= 0; axis--)
        build_end(builder, index[axis]);
}

void assign_array(Checker *checker, Array *to, Item from) {
    Builder *builder = checker->builder;
    Array *source = from.view.array;
    if (to->kind == ARRAY_VARIABLE && source->kind != ARRAY_LOCAL) {
        compose_move(builder, to, source);
        return;
    }
    if (to->kind == ARRAY_VARIABLE)
        add_operation(checker, OP_ZEROS, source->extent, source->rank, NULL, NULL, to);
    Node *extents[MOST_AXES] = {0}, *index[MOST_AXES] = {0};
    int rank = array_rank(to);
    for (int axis = 0; axis < rank; axis++) {
        extents[axis] = build_extent(builder, to, axis);
        require_extent(checker, build_extent(builder, source, axis), extents[axis], source->name);
    }
    begin_loops(builder, extents, rank, index);
    write_element_of(checker, (View){.array = to}, index, rank,
                     read_element_of(checker, (View){.array = source}, index));
    end_loops(builder, index, rank);
}

Item own_array(Checker *checker, Item item, const char *name) {
    item = realise(checker, item);
    Array *source = item.view.array;
    if (item.is_fresh && (source->kind == ARRAY_VARIABLE) == checker->has_variables) {
        source->name = name;
        return item;
    }
    Type type = array_type(source);
    int rank = array_rank(source);
    Node *extents[MOST_AXES] = {0};
    for (int axis = 0; axis < rank && !checker->has_variables; axis++)
        extents[axis] = build_extent(checker->builder, source, axis);
    Item copy = item;
    copy.is_fresh = true;
    copy.view.array = checker->has_variables
                          ? add_array(checker->builder, ARRAY_VARIABLE, name, type, rank)
                          : new_local(checker, name, type, rank, extents);
    assign_array(checker, copy.view.array, item);
    return copy;
}

Array *plan_array(Checker *checker, Array *array) {
    return array->kind == ARRAY_LOCAL && checker->has_variables
               ? own_array(checker, (Item){.view.array = array}, array->name).view.array
               : array;
}

Item check_list(Checker *checker, Expression *list, Type wanted) {
    Builder *builder = checker->builder;
    int count = list->parts.count;
    if (count == 0)
        FAIL(checker, list->place, "a list needs at least one element");
    Item *items = NEW_ARRAY(checker->module->scratch, Item, count);
    check_alike(checker, list->parts.items, count, wanted, list->token, items);
    for (int i = 0; i < count; i++)
        items[i] = realise(checker, items[i]);
    int rank = 1 + item_rank(items[0]);
    if (rank > MOST_AXES)
        FAIL(checker, list->place, "an array has at most %d axes", MOST_AXES);
    Node *extents[MOST_AXES] = {build_number(builder, LK_I32, count)};
    for (int axis = 1; axis < rank; axis++)
        extents[axis] = build_extent(builder, items[0].view.array, axis - 1);
    Array *array = new_array(checker, "list", item_type(items[0]), rank, extents);
    for (int i = 0; i < count; i++) {
        require_item(checker, items[i], array_type(array), rank - 1, "each row of this list");
        builder->place = items[i].place;
        for (int axis = 1; axis < rank && !checker->has_variables; axis++)
            require_extent(checker, build_extent(builder, items[i].view.array, axis - 1),
                           extents[axis], "list");
        Subscript *row = check_subscripts(checker, NULL, array->name, rank);
        row[0] = (Subscript){.start = build_number(builder, LK_I32, i), .place = items[i].place};
        write_subscripted(checker, array, row, items[i], NULL);
    }
    return fresh_item(array);
}
