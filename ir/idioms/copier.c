#include "ir/idioms/copier.h"

#include <string.h>

#include "ir/rebuild.h"
#include "ir/simplify.h"
#include "ir/verify.h"

/* The setup block may index an array before all its extents are known. */
static Array *array_for(const Copier *copier, const Array *old) {
    Array *array = copier->arrays[old->id];
    for (int axis = 0; axis < old->rank; axis++)
        if (old->extent[axis])
            array->extent[axis] = copy_of(copier, old->extent[axis]);
    return array;
}

static Array *add_array_like(Copier *copier, const Array *old) {
    Array *array = build_array(&copier->builder, old->kind, old->name, old->type, old->rank);
    array->place = old->place;
    array->collect = old->collect;
    array->data = old->data;
    array->from = old->from ? copier->arrays[old->from->id] : NULL;
    memcpy((void *)array->extent_text, (const void *)old->extent_text, sizeof old->extent_text);
    return copier->arrays[old->id] = array;
}

void copy_node(Copier *copier, const Node *old) {
    Builder *builder = &copier->builder;
    Node *arguments[2 * MAX_RANK] = {0};
    for (int i = 0; i < old->count; i++)
        arguments[i] = old->arguments[i] ? copy_of(copier, old->arguments[i]) : NULL;
    Node model = *old;
    model.arguments = arguments;
    model.target = old->target ? copy_of(copier, old->target) : NULL;
    model.array = old->array ? array_for(copier, old->array) : NULL;
    builder->place = old->place;
    if (!op_is(old->op, NESTS)) {
        copier->copy[old->id] =
            old->op == OP_INDEX ? copier->cell[old->number] : build(builder, model);
        return;
    }
    Node *nest = copier->copy[old->id] = build_begin(builder, model);
    copy_block(copier, &old->body);
    if (old->op == OP_IF) {
        build_otherwise(builder, nest);
        copy_block(copier, &old->otherwise);
    }
    build_end(builder, nest);
}

void copy_block(Copier *copier, const Block *block) {
    FOR_EACH_NODE (node, *block)
        if (!copier->intercept || !copier->intercept(copier, node))
            copy_node(copier, node);
}

void copier_begin(Copier *copier, Arena *scratch, const Function *old) {
    *copier = (Copier){builder_new(scratch, old->name, old->place, true, old->math), old,
                       NEW_ARRAY(scratch, Node *, old->node_count),
                       .arrays = NEW_ARRAY(scratch, Array *, old->arrays.count)};
    Builder *builder = &copier->builder;
    Function *kernel = builder->function;
    FOR_EACH (port, old->parameters) {
        Port own = *port;
        own.array = port->array ? add_array_like(copier, port->array) : NULL;
        PUSH(scratch, kernel->parameters, own);
    }
    kernel->scalar_count = old->scalar_count;
    kernel->input_count = old->input_count;
    FOR_EACH (array, old->arrays)
        if ((*array)->slot < 0)
            add_array_like(copier, *array);

    builder->block = &kernel->setup;
    copy_block(copier, &old->setup);
    builder->block = &kernel->body;
    FOR_EACH (array, old->arrays)
        if (copier->arrays[(*array)->id])
            array_for(copier, *array);
    kernel->rank = old->rank;
    for (int axis = 0; axis < old->rank; axis++) {
        kernel->domain[axis] = copy_of(copier, old->domain[axis]);
        kernel->index_name[axis] = old->index_name[axis];
        copier->cell[axis] = build_index(builder, axis);
    }
}

Node *copier_add_scalar(Copier *copier) {
    Builder *builder = &copier->builder;
    build_parameter(builder, "given", LK_I32, 0);
    return build(builder,
                 (Node){OP_ARGUMENT, LK_I32, .number = builder->function->scalar_count - 1});
}

Array *copier_add_table(Copier *copier, Type type) {
    Builder *builder = &copier->builder;
    Array *table = build_parameter(builder, "table", type, copier->old->rank)->array;
    for (int axis = 0; axis < table->rank; axis++) {
        table->extent[axis] = build_extent(builder, table, axis);
        table->extent_text[axis] = "cells";
    }
    return table;
}

void copier_keep_results(Copier *copier) {
    FOR_EACH (port, copier->old->results) {
        Port own = *port;
        add_array_like(copier, port->array);
        own.array = array_for(copier, port->array);
        PUSH(copier->builder.arena, copier->builder.function->results, own);
    }
}

void copier_output(Copier *copier, Node *variable) {
    Builder *builder = &copier->builder;
    Function *kernel = builder->function;
    Type type = variable->type;
    Array *output = build_array(builder, ARRAY_OUTPUT, variable->text, type, kernel->rank);
    for (int axis = 0; axis < kernel->rank; axis++)
        output->extent[axis] = kernel->domain[axis];
    PUSH(builder->arena, kernel->results,
         (Port){output->name, type_name(type), type, kernel->rank, .array = output});
    build(builder,
          (Node){OP_OUTPUT, type, ARGUMENTS(build_get(builder, variable)), .array = output});
}

Function *copier_end(Copier *copier, Arena *arena) {
    Arena *scratch = copier->builder.arena;
    verify(scratch, copier->builder.function, "a rewrite");
    Function *kernel = rebuild(arena, simplify(scratch, copier->builder.function), NULL, NULL);
    remove_dead_code(scratch, kernel);
    return kernel;
}
