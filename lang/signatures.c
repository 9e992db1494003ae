/* The parameters of kernels and plans, and the way in to checking either. */
#include "lang/checker.h"

Port imaginary_port(Arena *arena, Port port) {
    return (Port){text_format(arena, "%s.im", port.name), port.declared, port.type,
                  .is_imaginary = true};
}

Array *add_array_parameter(Builder *builder, const char *name, Type type, int rank) {
    bool is_complex = type_is_complex(type);
    Port *port = build_parameter(builder, name, part_type(type), rank + is_complex);
    port->is_complex = port->array->is_complex = is_complex;
    if (is_complex)
        port->array->extent[rank] = build_number(builder, LK_I32, 2);
    return port->array;
}

Number add_scalar_parameter(Builder *builder, const char *name, Type type) {
    Function *function = builder->function;
    Node *parts[2] = {0};
    for (int part = 0; part <= type_is_complex(type); part++) {
        Port *port = build_parameter(builder, name, part_type(type), 0);
        port->is_complex = type_is_complex(type);
        *port = part ? imaginary_port(builder->arena, *port) : *port;
        parts[part] =
            build(builder, (Node){OP_ARGUMENT, port->type, .number = function->scalar_count - 1});
    }
    return (Number){parts[0], parts[1]};
}

/* `port` is the first of as many as the default has parts. */
static void set_default(Port *port, Constant constant) {
    for (int part = 0; part < constant.elements.count; part++) {
        Scalar value = constant.elements.items[part];
        port[part].has_default = true;
        port[part].default_value[0] = value;
        if (part)
            scalar_store(port->type, (char *)port->default_value + type_size(port->type), value);
    }
}

Item *add_parameters(Checker *checker) {
    Builder *builder = checker->builder;
    PortList *ports = &builder->function->parameters;
    NamedList parameters = checker->global->declaration->parameters;
    Item *items = NEW_ARRAY(checker->module->scratch, Item, parameters.count);
    builder->block = &builder->function->setup;
    for (int i = 0; i < parameters.count; i++) {
        const Named *named = &parameters.items[i];
        Type type = check_type(checker, named->type.name);
        int rank = named->type.extents.count, first = ports->count;
        builder->place = named->name->place;
        if (rank)
            items[i].view.array = add_array_parameter(builder, named->name->text, type, rank);
        else
            items[i].number = add_scalar_parameter(builder, named->name->text, type);
        ports->items[first].declared =
            text_format(checker->module->arena, "%s%s", type_name(type), named->type.text);
        if (named->value && rank)
            FAIL(checker, named->value->place, "only a scalar parameter can have a default");
        if (named->value)
            set_default(&ports->items[first],
                        check_default(checker->module, checker->global, named->value, type));
    }
    return items;
}

const Function *check_callable(Module *module, Global *global) {
    if (global->state != UNCHECKED)
        return global->function;
    global->state = CHECKING;
    module->depth += 16;
    if (global->declaration->kind == DECLARE_KERNEL)
        global->function = check_kernel(module, global);
    else
        check_plan(module, global);
    module->depth -= 16;
    global->state = CHECKED;
    return global->function;
}

void check_unused_function(Module *module, Global *global) {
    const Token *name = global->declaration->named.name;
    Builder builder = builder_new(module->scratch, name->text, name->place, true, module->math);
    Checker checker = {module, &builder, .global = global};
    inline_function(&checker, add_parameters(&checker));
}
