/* The plan that stands for a kernel, where one call of an IR kernel does not give its results: a
 * sweep has several fronts, an f16 is collected as f32, or a complex list is collected in parts. */
#include "lang/kernel.h"

static bool is_complex_list(const Output *output) {
    return output->imaginary && output->named->collect == COLLECT_LIST;
}

bool needs_driver(const Kernel *kernel) {
    bool needs = kernel->front != NULL;
    for (const Output *output = kernel->outputs; output < kernel->outputs + kernel->count; output++)
        needs |= output->carried != output->type || is_complex_list(output);
    return needs;
}

/* One item for each output. */
static Item *call_inner(Kernel *plan, const Kernel *inner, const Function *callee,
                        const Item *arguments, int count) {
    Checker *checker = &plan->checker;
    checker->builder->place = callee->place;
    Item called = call_with_items(checker, callee, arguments, count);
    Item *results = NEW_ARRAY(checker->module->scratch, Item, inner->count);
    const Item *next = is_one_value(called) ? &called : called.parts;
    for (int i = 0; i < inner->count; i++) {
        const Output *output = &inner->outputs[i];
        results[i] = is_complex_list(output)
                         ? operate(checker, pair_operation(output->named->name), next++)
                         : *next;
        next++;
    }
    return results;
}

/* What an output is before the first front. */
static Item begin_state(Kernel *plan, const Output *output, Type carried, const Sweep *sweep) {
    Checker *checker = &plan->checker;
    Builder *builder = &plan->builder;
    if (output->named->collects)
        return (Item){.number = new_variables(
                          builder, output->name, carried,
                          collect_identity_number(builder, output->named->collect, carried))};
    if (output->from)
        return own_array(checker, (Item){.view.array = output->from}, output->name);
    Array *array = new_array(checker, output->name, output->type, output->rank, output->extent);
    array->is_covered = !sweep->reads_start;
    return fresh_item(array);
}

/* A parameter that is only a start gets the latest array instead, so that it can be swept in place.
 */
static Item *list_arguments(Kernel *plan, const Function *callee, const Item *state, Node *front) {
    int own = plan->declaration->parameters.count;
    Item *arguments = NEW_ARRAY(plan->checker.module->scratch, Item, own + 1 + plan->per_cell);
    for (int i = 0; i < own; i++) {
        const Array *array = plan->parameters[i].view.array;
        arguments[i] = plan->parameters[i];
        for (int output = 0; array && output < plan->per_cell; output++)
            if (plan->outputs[output].from == array &&
                !count_reads(as_written(callee), array->slot))
                arguments[i] = state[output];
    }
    arguments[own] = real_item(front);
    for (int output = 0; output < plan->per_cell; output++)
        arguments[own + 1 + output] = state[output];
    return arguments;
}

static Item *call_fronts(Kernel *plan, const Kernel *inner, const Function *callee,
                         const Sweep *sweep) {
    Checker *checker = &plan->checker;
    Builder *builder = &plan->builder;
    Item *state = NEW_ARRAY(checker->module->scratch, Item, plan->count);
    for (int i = 0; i < plan->count; i++)
        state[i] = begin_state(plan, &plan->outputs[i], inner->outputs[i].carried, sweep);
    Node *front = NULL;
    begin_loops(builder, (Node *[]){count_fronts(plan, sweep)}, 1, &front);
    Item *results = call_inner(plan, inner, callee, list_arguments(plan, callee, state, front),
                               plan->declaration->parameters.count + 1 + plan->per_cell);
    for (int i = 0; i < plan->count; i++) {
        const Named *named = plan->outputs[i].named;
        if (named->collects)
            results[i] =
                operate(checker, collect_operation(named->name, named->collect),
                        (Item[]){{.number = get_number(builder, state[i].number)}, results[i]});
        assign_to(checker, state[i], results[i], "an output");
    }
    end_loops(builder, &front, 1);
    for (int i = plan->per_cell; i < plan->count; i++)
        state[i].number = get_number(builder, state[i].number);
    return state;
}

static Item finish_output(Checker *checker, const Output *output, Item value) {
    const Named *named = output->named;
    if (item_type(value) != output->type && output->from) {
        Item from =
            cast_item(checker, named->name, item_type(value), (Item){.view.array = output->from});
        value =
            operate(checker, collect_operation(named->name, named->collect), (Item[]){from, value});
    }
    return realise(checker, narrow_total(checker, named->name, output->type, value));
}

Function *build_driver(Module *module, Global *global, const Kernel *inner, const Function *callee,
                       const Sweep *sweep) {
    Kernel *plan = begin_kernel(module, global, FOR_PLAN);
    Builder *builder = &plan->builder;
    builder->block = &builder->function->body;
    plan->checker.has_variables = true;
    Item *results = inner->front ? call_fronts(plan, inner, callee, sweep)
                                 : call_inner(plan, inner, callee, plan->parameters,
                                              plan->declaration->parameters.count);
    for (int i = 0; i < plan->count; i++) {
        const Output *output = &plan->outputs[i];
        add_plan_result(builder, output->name, declared_output(plan, output),
                        finish_output(&plan->checker, output, results[i]));
    }
    compose_finish(builder);
    return builder->function;
}
