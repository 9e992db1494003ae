/* Constants and defaults, which are worked out by checking them in a function that is thrown away.
 */
#include <math.h>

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
        if (axis == MAX_RANK || value->parts.count == 0)
            FAIL(checker, value->place,
                 "a constant array has from one to %d axes, and at least one element", MAX_RANK);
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
        constant->type = values[i].value->type == LK_F64 ? LK_F64 : constant->type;
        constant->inexact = constant->inexact ? constant->inexact : values[i].inexact;
    }
    for (int i = 0; i < elements.count; i++) {
        Place place = elements.items[i]->place;
        PUSH(checker->module->scratch, constant->elements,
             constant_value(checker, give_type(checker, values[i], constant->type, place, false),
                            place));
    }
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
            type = check_scalar(checker, *element, ANY_TYPE)->type;
    if (type == ANY_TYPE) {
        evaluate_untyped(checker, elements, &constant, least_type);
        return constant;
    }
    constant.type = type;
    FOR_EACH (element, elements)
        PUSH(checker->module->scratch, constant.elements,
             constant_value(checker, check_typed(checker, *element, type, "this constant"),
                            (*element)->place));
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
    for (int axis = 0; named->type.name && axis < MAX_RANK; axis++) {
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

const Constant *find_constant(Checker *checker, const Expression *name) {
    static Scalar pi_value = {.f64 = M_PI};
    static const Constant pi = {true, LK_F64, .elements = {&pi_value, 1, 1}};
    if (name->kind != EXPRESSION_NAME || find_symbol(checker, name->token->text))
        return NULL;
    Global *global = find_global(checker->module, name->token->text);
    if (!global)
        return token_is(name->token, "pi") ? &pi : NULL;
    return global->declaration->kind == DECLARE_CONSTANT
               ? check_constant(checker, global, name->place)
               : NULL;
}

Scalar check_default(Module *module, Global *global, Expression *value, Type type) {
    Builder builder = scratch_builder(module, global);
    Checker checker = {module, &builder, .global = global};
    return constant_value(&checker, check_typed(&checker, value, type, "this default"),
                          value->place);
}

Array *constant_table(Checker *checker, const Constant *constant, const Expression *name,
                      Type type) {
    Builder *builder = checker->builder;
    const char *text =
        find_global(checker->module, name->token->text)->declaration->named.name->text;
    FOR_EACH (array, builder->function->arrays)
        if ((*array)->kind == ARRAY_TABLE && (*array)->name == text && (*array)->type == type)
            return *array;

    /* Each element is converted in a function of its own, to keep the constants out of this one. */
    Builder aside = scratch_builder(checker->module, checker->global);
    checker->builder = &aside;
    char *data =
        arena_alloc(checker->module->arena, (size_t)constant->elements.count * sizeof(Scalar));
    for (int i = 0; i < constant->elements.count; i++) {
        Untyped element = {build_constant(&aside, constant->type, constant->elements.items[i]),
                           .inexact = constant->inexact};
        scalar_store(type, data + (ptrdiff_t)i * type_size(type),
                     give_type(checker, element, type, name->place, false)->constant);
    }
    checker->builder = builder;
    return build_table(builder, text, type, constant->rank, constant->shape, data);
}
