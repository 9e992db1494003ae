/* Arrays: a cell's local ones, which are copied element by element, and a plan's, which are moved.
 */
#include <string.h>

#include "base/text.h"
#include "lang/checker.h"

static Array *new_variable(Checker *checker, const char *name, Type type, int rank) {
    return build_array(checker->builder, ARRAY_VARIABLE, name, type, rank);
}

/* Adds a plan's operation that reads `from` and `also`, where they are given, and writes `to`. */
static void add_operation(Checker *checker, Op op, Node *const *scalars, int count, Array *from,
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
    Array *array = build_array(builder, ARRAY_LOCAL, name, type, rank);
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
    build(builder, (Node){OP_LOCAL, type, .array = array});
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
    if (!in_plan(checker))
        return new_local(checker, name, type, rank, extents);
    Array *array = new_variable(checker, name, type, rank);
    add_operation(checker, OP_ZEROS, extents, rank, NULL, NULL, array);
    return array;
}

Array *new_declared_array(Checker *checker, const char *name, const TypeSyntax *type) {
    Node *extents[MAX_RANK];
    for (int axis = 0; axis < type->extents.count; axis++)
        extents[axis] = check_extent_value(checker, type->extents.items[axis]);
    return new_array(checker, name, check_type(checker, type->name), type->extents.count, extents);
}

void require_extent(Checker *checker, Node *actual, Node *wanted, const char *name) {
    Builder *builder = checker->builder;
    Node *same = build_binary(builder, OP_EQ, actual, wanted);
    if (node_is_whole(same, 0))
        FAIL(checker, builder->place,
             "mismatched extents: '%s' has %d on an axis where %d is needed", name,
             (int)actual->constant.whole, (int)wanted->constant.whole);
    if (!node_is_whole(same, 1))
        build(builder,
              (Node){OP_ASSERT, ARGUMENTS(same),
                     .text = text_format(
                         checker->module->arena,
                         "mismatched extents: '%s' does not have the shape that is needed here",
                         name)});
}

static void store_element(Builder *builder, Array *array, Node *const *indices, Node *value) {
    Node *arguments[MAX_RANK + 1];
    memcpy(arguments, indices, sizeof *indices * (size_t)array->rank);
    arguments[array->rank] = value;
    build(builder, (Node){OP_STORE, array->type, .count = array->rank + 1, .arguments = arguments,
                          .array = array});
}

/* Copies `from` into the part of `to` that the first `count` indices choose. */
static void copy_elements(Checker *checker, Array *to, Node **indices, int count, Array *from) {
    Builder *builder = checker->builder;
    for (int axis = 0; axis < from->rank; axis++)
        require_extent(checker, build_extent(builder, from, axis),
                       build_extent(builder, to, count + axis), from->name);
    for (int axis = count; axis < to->rank; axis++)
        indices[axis] = build_begin(builder, (Node){OP_FOR, LK_I32,
                                                    ARGUMENTS(build_number(builder, LK_I32, 0),
                                                              build_extent(builder, to, axis),
                                                              build_number(builder, LK_I32, 1))});
    write_array(checker, to, indices, to->rank,
                (Item){.scalar = build_load(builder, from, indices + count)});
    for (int axis = to->rank - 1; axis >= count; axis--)
        build_end(builder, indices[axis]);
}

void assign_array(Checker *checker, Array *to, Item from) {
    Array *source = from.view.array;
    Node *indices[MAX_RANK];
    if (to->kind == ARRAY_VARIABLE && source->kind != ARRAY_LOCAL) {
        compose_move(checker->builder, to, source);
        return;
    }
    if (to->kind == ARRAY_VARIABLE)
        add_operation(checker, OP_ZEROS, source->extent, source->rank, NULL, NULL, to);
    copy_elements(checker, to, indices, 0, source);
}

Item own_array(Checker *checker, Item item, const char *name) {
    Array *source = item.view.array;
    if (item.is_fresh && (source->kind == ARRAY_VARIABLE) == in_plan(checker)) {
        source->name = name;
        return item;
    }
    Node *extents[MAX_RANK];
    for (int axis = 0; axis < source->rank && !in_plan(checker); axis++)
        extents[axis] = build_extent(checker->builder, source, axis);
    Item copy = item;
    copy.is_fresh = true;
    copy.view.array = in_plan(checker)
                          ? new_variable(checker, name, source->type, source->rank)
                          : new_local(checker, name, source->type, source->rank, extents);
    assign_array(checker, copy.view.array, item);
    return copy;
}

Item check_list(Checker *checker, Expression *list, Type wanted) {
    Builder *builder = checker->builder;
    int count = list->parts.count;
    if (count == 0)
        FAIL(checker, list->place, "a list needs at least one element");
    Item *items = NEW_ARRAY(checker->module->scratch, Item, count);
    Node *extents[MAX_RANK + 1] = {build_number(builder, LK_I32, count)};
    int rank = 1;
    if (list->parts.items[0]->kind == EXPRESSION_LIST) {
        for (int i = 0; i < count; i++)
            items[i] =
                check_item(checker, list->parts.items[i], i ? items[0].view.array->type : wanted);
        for (; rank <= items[0].view.array->rank; rank++)
            extents[rank] = build_extent(builder, items[0].view.array, rank - 1);
        if (rank > MAX_RANK)
            FAIL(checker, list->place, "an array has at most %d axes", MAX_RANK);
    } else {
        Node **values = NEW_ARRAY(checker->module->scratch, Node *, count);
        check_alike(checker, list->parts.items, count, wanted, list->token, values);
        for (int i = 0; i < count; i++)
            items[i] = (Item){values[i], .place = list->parts.items[i]->place};
    }
    Array *array =
        new_array(checker, "list", rank > 1 ? items[0].view.array->type : items[0].scalar->type,
                  rank, extents);
    for (int i = 0; i < count; i++)
        write_array(checker, array, (Node *[]){build_number(builder, LK_I32, i)}, 1, items[i]);
    return (Item){.view.array = array, .is_fresh = true};
}

View check_view(Checker *checker, Expression *expression, Type wanted) {
    Item item = check_item(checker, expression, wanted);
    if (!item.view.array)
        FAIL(checker, expression->place, "expected an array, but this is %s",
             describe(checker, item));
    return item.view;
}

int check_indices(Checker *checker, Expression *access, const Array *array, Node **indices) {
    int count = access->parts.count - 1;
    if (count > array->rank || (count < array->rank && !in_plan(checker)))
        FAIL(checker, access->token->place, "'%s' has %d ax%ss, so it takes %d ind%s, but got %d",
             array->name, array->rank, array->rank == 1 ? "i" : "e", array->rank,
             array->rank == 1 ? "ex" : "ices", count);
    for (int axis = 0; axis < count; axis++)
        indices[axis] = check_typed(checker, access->parts.items[axis + 1], LK_I32, "an index");
    checker->builder->place = access->place;
    return count;
}

/* A plan's operations cannot take a function's local array. */
static Array *plan_array(Checker *checker, View view) {
    return view.array->kind == ARRAY_LOCAL
               ? own_array(checker, (Item){.view = view}, view.array->name).view.array
               : view.array;
}

Item read_array(Checker *checker, View view, Node *const *indices, int count) {
    Array *array = view.array;
    if (count < array->rank) {
        Array *slice = new_variable(checker, array->name, array->type, array->rank - count);
        add_operation(checker, OP_SLICE, indices, count, plan_array(checker, view), NULL, slice);
        return (Item){.view.array = slice, .is_fresh = true};
    }
    Node *arguments[2 * MAX_RANK];
    Node load = {OP_LOAD, array->type, .count = 2 * count, .arguments = arguments, .array = array};
    for (int axis = 0; axis < count; axis++) {
        arguments[axis] = indices[axis];
        arguments[count + axis] = view.fill[axis];
        load.boundary[axis] = view.boundary[axis];
    }
    return (Item){.scalar = build(checker->builder, load)};
}

void write_array(Checker *checker, Array *array, Node *const *indices, int count, Item value) {
    Node *arguments[MAX_RANK + 1];
    require_item(checker, value, array->type, array->rank - count,
                 text_format(checker->module->scratch, "%s of '%s'",
                             count < array->rank ? "a slice" : "an element", array->name));
    for (int axis = 0; axis < count; axis++)
        arguments[axis] = indices[axis];
    arguments[count] = value.scalar;
    if (array->kind == ARRAY_VARIABLE)
        add_operation(checker, OP_SET_SLICE, arguments, count + (value.scalar != NULL), array,
                      value.scalar ? NULL : plan_array(checker, value.view), array);
    else if (value.scalar)
        store_element(checker->builder, array, indices, value.scalar);
    else
        copy_elements(checker, array, arguments, count, value.view.array);
}

void apply_modes(Checker *checker, View *view, const TypeSyntax *type) {
    for (int axis = 0; axis < type->extents.count; axis++) {
        if (type->boundary[axis] == BOUNDARY_CHECK)
            continue;
        view->boundary[axis] = type->boundary[axis];
        view->fill[axis] = type->fill[axis] ? check_typed(checker, type->fill[axis],
                                                          view->array->type, "a fill value")
                                            : NULL;
    }
}

/* ---- Built-ins on whole arrays ---- */

static Item check_zeros(Checker *checker, Expression *call) {
    ExpressionList parts = call->parts;
    if (parts.count < 2 || parts.count > MAX_RANK + 1 || parts.items[0]->kind != EXPRESSION_NAME)
        FAIL(checker, call->place,
             "'zeros' takes a type and from one to %d extents, as in zeros(f32, h, w)", MAX_RANK);
    TypeSyntax type = {parts.items[0]->token, .extents = {parts.items + 1, parts.count - 1, 0}};
    return (Item){.view.array = new_declared_array(checker, "zeros", &type), .is_fresh = true};
}

/* Null unless that kernel has been made for an array like this one. */
static const Function *find_built_in_kernel(const Module *module, const char *name,
                                            const Array *array) {
    FOR_EACH (kernel, module->built_ins) {
        const Array *input = (*kernel)->arrays.items[0];
        if ((*kernel)->name == name && input->type == array->type && input->rank == array->rank)
            return *kernel;
    }
    return NULL;
}

static const Function *reduction(Checker *checker, Collect collect, const Array *array,
                                 Place place) {
    Module *module = checker->module;
    const Function *kernel = find_built_in_kernel(module, collect_name(collect), array);
    if (!kernel) {
        kernel = compose_reduction(module->arena, collect, array->type, array->rank, place,
                                   module->math);
        PUSH(module->scratch, module->built_ins, kernel);
    }
    return kernel;
}

Item cast_array(Checker *checker, View view, Type type, Place place) {
    Module *module = checker->module;
    Array *array = plan_array(checker, view);
    const Function *kernel = find_built_in_kernel(module, type_name(type), array);
    if (!kernel) {
        kernel = compose_cast(module->arena, type, array->type, array->rank, place, module->math);
        PUSH(module->scratch, module->built_ins, kernel);
    }
    checker->builder->place = place;
    return (Item){.view.array =
                      compose_call(checker->builder, kernel, NULL, &array)->writes.items[0],
                  .is_fresh = true};
}

Item check_array_built_in(Checker *checker, Expression *call) {
    Builder *builder = checker->builder;
    const Token *name = call->token;
    Collect collect = COLLECT_SUM;
    while (collect < COLLECT_SET && !token_is(name, collect_name(collect)))
        collect++;
    if (token_is(name, "zeros"))
        return check_zeros(checker, call);
    if (collect == COLLECT_SET && !token_is(name, "len") && !token_is(name, "scan"))
        fail_unknown(checker, name, "function");
    if (call->parts.count != 1)
        FAIL(checker, name->place, "'%s' takes one array, but got %d arguments", name->text,
             call->parts.count);
    if (!token_is(name, "len") && !in_plan(checker))
        FAIL(checker, name->place,
             "only a plan can take '%s' of a whole array; here, write a loop%s", name->text,
             collect == COLLECT_MIN || collect == COLLECT_MAX ? ", or give it two arguments" : "");

    View view = check_view(checker, call->parts.items[0], ANY_TYPE);
    builder->place = name->place;
    if (token_is(name, "len"))
        return (Item){.scalar = build_extent(builder, view.array, 0)};
    Array *array = plan_array(checker, view);
    if (collect < COLLECT_SET)
        return (Item){
            .scalar = build_get(
                builder,
                compose_call(builder, reduction(checker, collect, array, name->place), NULL, &array)
                    ->variables.items[0])};
    Array *sums = new_variable(checker, "scan", sum_type(array->type), array->rank);
    add_operation(checker, OP_SCAN, NULL, 0, array, NULL, sums);
    return (Item){.view.array = sums, .is_fresh = true};
}
