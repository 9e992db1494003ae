/* `emit`: to a kernel's collector, or to a plan's result. */
#include "lang/kernel.h"

static Array *array_of_parts(Checker *checker, Number number) {
    Builder *builder = checker->builder;
    Array *array = new_array(checker, "item", number.real->type, 1,
                             (Node *[]){build_number(builder, LK_I32, 2)});
    for (int part = 0; part < 2; part++)
        write_element_of(checker, (View){.array = array},
                         (Node *[]){build_number(builder, LK_I32, part)}, 1,
                         (Number){.real = part ? number.imaginary : number.real});
    return array;
}

static void check_append(Checker *checker, const Statement *statement) {
    Function *plan = checker->builder->function;
    const Token *name = statement->target->token;
    int index = 0;
    while (index < plan->results.count && !token_is(name, plan->results.items[index].name))
        index++;
    if (statement->target->kind != EXPRESSION_NAME || index == plan->results.count)
        FAIL(checker, statement->target->place,
             "a plan emits to one of its results, named after '->'");
    Port *port = &plan->results.items[index];
    if (port->type != ANY_TYPE && !port->streamed)
        FAIL(checker, name->place,
             "'%s' is a variable; a result that is emitted to needs a name of its own", name->text);

    Type wanted = port->streamed ? port_type(port) : ANY_TYPE;
    Item item = *check_several(checker, statement->value, &wanted, 1);
    if (port->streamed)
        require_item(checker, item, wanted, port_rank(port) - 1,
                     text_format(checker->module->scratch, "each item of '%s'", port->name));
    Type type = item_type(item);
    int rank = item_rank(item) + 1 + type_is_complex(type);
    if (rank > MAX_RANK)
        FAIL(checker, item.place, "a complex item has at most %d axes", MOST_AXES - 1);
    *port = (Port){port->name,       "",
                   part_type(type),  rank,
                   .streamed = true, .is_complex = type_is_complex(type)};
    Array *array = item.number.imaginary ? array_of_parts(checker, item.number)
                   : item.view.array ? own_array(checker, item, item.view.array->name).view.array
                                     : NULL;
    checker->builder->place = statement->token->place;
    Node *append = compose_operation(checker->builder, OP_APPEND, &item.number.real, !array);
    append->text = port->name; /* its number is not final until the plan's end */
    if (array)
        PUSH(checker->builder->arena, append->call->reads, array);
}

static void check_collect(Checker *checker, const Statement *statement) {
    Expression *target = statement->target;
    const Token *name =
        target->kind == EXPRESSION_INDEX ? target->parts.items[0]->token : target->token;
    const Symbol *symbol = find_symbol(checker, name->text);
    if (checker->global->declaration->kind != DECLARE_KERNEL)
        FAIL(checker, statement->token->place,
             "a function cannot emit; return the value, and emit it in the kernel");
    if (!symbol)
        fail_unknown(checker, name, "collector");
    const Output *output = symbol->output;
    if (!output || !output->named->collects)
        FAIL(checker, name->place,
             "'%s' is not a collector; declare one among the outputs, as in '-> (total: sum f32)'",
             name->text);
    bool indexed = output->rank > 0;
    if (indexed != (target->kind == EXPRESSION_INDEX))
        FAIL(checker, target->place,
             indexed ? "'%s' is an array, so say which element to emit to" : "'%s' takes no index",
             name->text);

    Node *index[MOST_AXES];
    const char *role = text_format(checker->module->scratch, "a value emitted to '%s'", name->text);
    Item item = check_operand(checker, statement->value, output->type);
    const Subscript *subscripts =
        indexed ? check_subscripts(checker, target, name->text, output->rank) : NULL;
    int ranges = 0;
    for (int axis = 0; axis < output->rank; axis++) {
        index[axis] = subscripts[axis].start;
        ranges += subscripts[axis].is_range;
    }
    require_item(checker, item, output->type, ranges, role);
    checker->builder->place = target->place;
    if (ranges) {
        Item whole = {.view = symbol->view, .place = target->place};
        store_formula(checker, slice_item(checker, whole, subscripts).formula,
                      formula_of(checker, cast_item(checker, name, output->carried, item)));
        return;
    }
    Number value = item.number;
    if (output->carried != output->type)
        value = cast_number(checker->builder, output->carried, value);
    write_element_of(checker, symbol->view, index, output->rank, value);
    if (output->imaginary)
        write_element_of(checker, (View){.array = output->imaginary}, index, 0,
                         (Number){.real = value.imaginary});
}

void check_emit(Checker *checker, const Statement *statement) {
    (in_plan(checker) ? check_append : check_collect)(checker, statement);
}
