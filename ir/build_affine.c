#include "ir/build_affine.h"

#include <stdlib.h>

static Node *build_sum(Builder *builder, Type type, const Affine *form) {
    Node *sum = build_number(builder, type, 0);
    for (int i = 0; i < form->count; i++) {
        int64_t factor = form->terms[i].factor;
        Node *term = build_binary(builder, OP_MUL, build_cast(builder, type, form->terms[i].value),
                                  build_number(builder, type, llabs(factor)));
        sum = build_binary(builder, factor < 0 ? OP_SUB : OP_ADD, sum, term);
    }
    return build_binary(builder, OP_ADD, sum, build_number(builder, type, form->constant));
}

Node *affine_build(Builder *builder, const Affine *form) {
    return build_sum(builder, LK_I64, form);
}

Node *affine_build_index(Builder *builder, const Affine *form) {
    return build_sum(builder, LK_I32, form);
}

Node *affine_extreme(Builder *builder, Affine form, int side) {
    Node *reach = build_number(builder, LK_I64, 0);
    for (int axis = 0; axis < builder->function->rank; axis++) {
        int64_t factor = affine_take_index(&form, axis);
        if (factor * side <= 0)
            continue;
        Affine last = {-factor, 1, {{builder->function->domain[axis], factor}}};
        reach = build_binary(builder, OP_ADD, reach, affine_build(builder, &last));
    }
    return build_binary(builder, OP_ADD, affine_build(builder, &form), reach);
}

Node *build_modulus(Builder *builder, const Node *value) {
    Affine modulus;
    if (!affine_modulus(value, &modulus))
        return NULL;
    return value->op == OP_MOD ? value->arguments[1] : affine_build_index(builder, &modulus);
}
