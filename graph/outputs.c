#include "graph/outputs.h"

#include "ir/rebuild.h"

bool outputs_can_be_held(const Function *kernel) {
    int count = 0;
    FOR_EACH_NODE (node, kernel->body)
        for (int i = 0; node->op == OP_OUTPUT && i < node->count; i++)
            count += i == 0 ? 1 : -(node->arguments[i]->op != OP_CONSTANT);
    return count == count_operations(kernel, OP_OUTPUT);
}

HeldOutput hold_output(const Node *old, const Node *model) {
    HeldOutput held = {old->array->slot, .value = model->arguments[0], .place = old->place};
    for (int axis = 0, next = 1; axis < old->array->rank; axis++)
        if (old->array->components >> axis & 1)
            held.components[axis] = model->arguments[next++]->constant.whole;
    return held;
}

void store_output(Builder *builder, Array *array, const HeldOutput *held) {
    Node *arguments[1 + MAX_RANK] = {held->value};
    int count = 1;
    builder->place = held->place;
    for (int axis = 0; axis < array->rank; axis++)
        if (array->components >> axis & 1)
            arguments[count++] = build_number(builder, LK_I32, held->components[axis]);
    build(builder,
          (Node){OP_OUTPUT, array->type, .count = count, .arguments = arguments, .array = array});
}

Builder begin_like(Arena *scratch, const Function *model, const char *name) {
    Builder builder = builder_new(scratch, name, model->place, true, model->math);
    builder.function->written = as_written(model);
    build_scalars_like(&builder, model);
    return builder;
}
