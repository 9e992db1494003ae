/* Constants and defaults, which are worked out by checking them in a function that is thrown away.
 */
#include <math.h>

#include "base/numbers.h"
#include "lang/checker.h"

static Scalar constant_value(Checker *checker, const Node *value, Place place) {
    if (value->op != OP_CONSTANT)
        FAIL(checker, place,
             "this must be a constant: it may use only literals, other constants, operators and "
             "built-in functions");
    return value->constant;
}

/* Lists the elements of nested lists, and checks that they are rectangular. */
static void flatten(Checker *checker, Expression *value, int axis, Constant *constant,
                    ExpressionList *elements) {
    bool is_list = value->kind == EXPRESSION_LIST;
    if (elements->count == 0 && is_list) {
        if (axis == MOST_AXES || value->parts.count == 0)
            FAIL(checker, value->place,
                 "a constant array has from one to %d axes, and at least one element", MOST_AXES);
        constant->shape[constant->rank++] = value->parts.count;
    }
    if (is_list != (axis < constant->rank) ||
        (is_list && value->parts.count != constant->shape[axis]))
        FAIL(checker, value->place, "the rows of a constant array must all have the same length");
    if (!is_list) {
        PUSH(checker->module->scratch, *elements, value);
        return;
    }
    FOR_EACH (part, value->parts)
        flatten(checker, *part, axis + 1, constant, elements);
}

static void evaluate_untyped(Checker *checker, ExpressionList elements, Constant *constant,
                             Type least_type) {
    Untyped *values = NEW_ARRAY(checker->module->scratch, Untyped, elements.count);
    constant->adapts = true;
    constant->type = least_type;
    for (int i = 0; i < elements.count; i++) {
        values[i] = check_untyped(checker, elements.items[i]);
        constant->type = wider_untyped(constant->type, values[i].value->type);
        constant->is_hexadecimal |= is_hexadecimal(elements.items[i]);
        constant->inexact = constant->inexact ? constant->inexact : values[i].inexact;
    }
    for (int i = 0; i < elements.count; i++) {
        Place place = elements.items[i]->place;
        PUSH(checker->module->scratch, constant->elements,
             constant_value(checker, give_type(checker, values[i], constant->type, place, false),
                            place));
    }
}

static void add_element(Checker *checker, Constant *constant, Expression *element,
                        const char *role) {
    Number number = check_number(checker, element, constant->type, role);
    Arena *scratch = checker->module->scratch;
    PUSH(scratch, constant->elements, constant_value(checker, number.real, element->place));
    if (number.imaginary)
        PUSH(scratch, constant->elements,
             constant_value(checker, number.imaginary, element->place));
}

static Constant evaluate(Checker *checker, Expression *value, Type type, Type least_type) {
    Constant constant = {0};
    const Constant *other = value->kind == EXPRESSION_NAME ? find_constant(checker, value) : NULL;
    if (other && other->rank)
        return *other;
    ExpressionList elements = {0};
    flatten(checker, value, 0, &constant, &elements);
    FOR_EACH (element, elements)
        if (type == ANY_TYPE && !adapts(checker, *element))
            type = number_type(require_number(checker, check_operand(checker, *element, ANY_TYPE)));
    if (type == ANY_TYPE) {
        evaluate_untyped(checker, elements, &constant, least_type);
        return constant;
    }
    constant.type = type;
    FOR_EACH (element, elements)
        add_element(checker, &constant, *element, "this constant");
    return constant;
}

static Builder scratch_builder(Module *module, const Global *global) {
    const Token *name = global->declaration->named.name;
    return builder_new(module->scratch, name->text, name->place, true, module->math);
}

const Constant *check_constant(Checker *user, Global *global, Place use) {
    const Named *named = &global->declaration->named;
    if (global->state == CHECKING)
        FAIL(user, use, "the constant '%s' is defined in terms of itself", named->name->text);
    if (global->state == CHECKED)
        return &global->constant;
    global->state = CHECKING;
    Builder builder = scratch_builder(user->module, global);
    Checker *checker = NEW(user->module->scratch, Checker);
    *checker = (Checker){user->module, &builder, .global = global};
    user->module->depth += 16;
    Type type = named->type.name ? check_type(checker, named->type.name) : ANY_TYPE;
    Constant *constant = &global->constant;
    *constant = evaluate(checker, named->value, type, LK_I64);
    /* An override keeps the constant's type: -D RATE=1 is as much a float as the 0.5 it replaces.
     */
    if (global->override)
        *constant = evaluate(checker, global->override,
                             constant->adapts ? ANY_TYPE : constant->type, constant->type);
    for (int axis = 0; named->type.name && axis < MOST_AXES; axis++) {
        const ExpressionList *extents = &named->type.extents;
        bool fits = axis < extents->count
                        ? node_is_whole(check_extent_value(checker, extents->items[axis]),
                                        constant->shape[axis])
                        : axis >= constant->rank;
        if (!fits)
            FAIL(checker, named->value->place,
                 "this value does not have the shape declared for '%s'", named->name->text);
    }
    user->module->depth -= 16;
    global->state = CHECKED;
    return constant;
}

static const Constant *find_built_in_constant(const Token *name) {
    static const char *const names[] = {"pi", "inf", "nan"};
    static Scalar values[] = {{.f64 = M_PI}, {.f64 = INFINITY}, {.f64 = NAN}};
    static const Constant constants[] = {{true, LK_F64, .elements = {&values[0], 1, 1}},
                                         {true, LK_F64, .elements = {&values[1], 1, 1}},
                                         {true, LK_F64, .elements = {&values[2], 1, 1}}};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (token_is(name, names[i]))
            return &constants[i];
    return NULL;
}

const Constant *find_constant(Checker *checker, const Expression *name) {
    if (name->kind != EXPRESSION_NAME || find_symbol(checker, name->token->text))
        return NULL;
    Global *global = find_global(checker->module, name->token->text);
    if (!global)
        return find_built_in_constant(name->token);
    return global->declaration->kind == DECLARE_CONSTANT
               ? check_constant(checker, global, name->place)
               : NULL;
}

Number constant_number(Builder *builder, const Constant *constant) {
    Type part = part_type(constant->type);
    const Scalar *parts = constant->elements.items;
    Node *real = build_constant(builder, part, parts[0]);
    return (Number){real, part == constant->type ? NULL : build_constant(builder, part, parts[1])};
}

Constant check_default(Module *module, Global *global, Expression *value, Type type) {
    Builder builder = scratch_builder(module, global);
    Checker checker = {module, &builder, .global = global};
    Constant constant = {.type = type};
    add_element(&checker, &constant, value, "this default");
    return constant;
}

Array *constant_table(Checker *checker, const Constant *constant, const Expression *name,
                      Type type) {
    Builder *builder = checker->builder;
    const char *text =
        find_global(checker->module, name->token->text)->declaration->named.name->text;
    FOR_EACH (array, builder->function->arrays)
        if ((*array)->kind == ARRAY_TABLE && (*array)->name == text && array_type(*array) == type)
            return *array;

    /* Each element is converted in a function of its own, to keep the constants out of this one. */
    Builder aside = scratch_builder(checker->module, checker->global);
    checker->builder = &aside;
    Type part = part_type(type);
    ptrdiff_t pitch = type_size(type_is_complex(constant->type) ? part : type);
    char *data = arena_alloc(checker->module->arena, (size_t)(constant->elements.count * pitch));
    for (int i = 0; i < constant->elements.count; i++) {
        Untyped element = {
            build_constant(&aside, part_type(constant->type), constant->elements.items[i]),
            .inexact = constant->inexact};
        bool is_pattern = type == LK_U64 && constant->is_hexadecimal;
        scalar_store(part, data + i * pitch,
                     give_type(checker, element, part, name->place, is_pattern)->constant);
    }
    checker->builder = builder;
    int64_t shape[MAX_RANK];
    memcpy(shape, constant->shape, sizeof constant->shape);
    shape[constant->rank] = 2;
    Array *table = build_table(builder, text, part, constant->rank + (part != type), shape, data);
    table->is_complex = part != type;
    return table;
}
