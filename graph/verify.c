#include "graph/verify.h"

#include "graph/print.h"

static const char *slot_fault(const Step *step, int slot) {
    const Value *value = step->values[slot];
    const Slot *own = &step->binding->slots[slot];
    if (own->array->type != value->type || own->array->rank != value->rank)
        return "a value's type or rank is not its array's";
    for (int axis = 0; axis < value->rank; axis++)
        if (own->extent[axis] != value->extent[axis])
            return "a value's shape is not its array's";
    return NULL;
}

static const char *step_fault(const Graph *graph, int index) {
    const Step *step = &graph->steps.items[index];
    if (step->binding && (step->input_count != step->binding->kernel->input_count ||
                          step->count != step->binding->kernel->slot_count))
        return "the number of values is not the kernel's";
    for (int slot = 0; slot < step->count; slot++) {
        const Value *value = step->values[slot];
        int made = value->first_step, last = value->last_step;
        if (slot < step->input_count ? made >= index : made != index)
            return "a value is read before it is written, or is written twice";
        if (made >= 0 &&
            step_slot(&graph->steps.items[made], graph->steps.items[made].input_count, value) < 0)
            return "an input is written by no step";
        if (last < index || last >= graph->steps.count ||
            step_slot(&graph->steps.items[last], 0, value) < 0)
            return "a value's last step is wrong";
        if (step->binding && slot_fault(step, slot))
            return slot_fault(step, slot);
        if (step->binding && graph->groups.count &&
            step->binding->slots[slot].array->kind != ARRAY_COLLECTOR &&
            step->binding->slots[slot].array->planes != value->planes)
            return "a value is not stored as its kernel takes it to be";
    }
    return NULL;
}

static const char *graph_fault(const Graph *graph) {
    FOR_EACH (source, graph->sources) {
        for (int slot = source->input_count; slot < source->count; slot++) {
            const Value *value = source->values[slot];
            if (value->holders && (value->first_step >= graph->steps.count ||
                                   step_slot(&graph->steps.items[value->first_step], 0, value) < 0))
                return "a value that the plan holds is written by no step";
        }
    }
    int next = 0;
    FOR_EACH (group, graph->groups) {
        if (group->first != next || group->end <= next)
            return "the groups do not follow each other";
        next = group->end;
    }
    return next && next != graph->steps.count ? "the last steps are in no group" : NULL;
}

void verify_graph(const Graph *graph, const char *pass) {
    const char *fault = graph_fault(graph);
    int index = 0;
    while (!fault && index < graph->steps.count)
        fault = step_fault(graph, index++);
    if (!fault)
        return;
    Text text = {.arena = graph->arena};
    print_graph(&text, graph);
    error_throw(graph->arena->error, LK_ERROR_INTERNAL,
                index ? graph->steps.items[index - 1].place : NOWHERE, "bad graph after %s: %s\n%s",
                pass, fault, text_string(&text));
}
