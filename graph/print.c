#include "graph/print.h"

#include "ir/print.h"

enum { PRINTED_ROUNDS = 2 };

typedef struct Printer {
    Text *text;
    LIST(const Value *) values; /* in the order of their numbers */
} Printer;

static void print_value(Printer *printer, const Value *value) {
    int number = 0;
    while (number < printer->values.count && printer->values.items[number] != value)
        number++;
    text_add(printer->text, "v%d", number);
    if (number < printer->values.count)
        return;
    PUSH(printer->text->arena, printer->values, value);
    text_add(printer->text, ": %s%s%s", type_name(value->type),
             value->rank ? shape_text(printer->text->arena, value->extent, value->rank) : "",
             value->planes ? " in planes" : "");
}

static void print_reach(Text *text, const Function *kernel, Reach reach) {
    bool follows = reach.cell_axis != NO_AXIS;
    text_add(text, "%s", !reach.bounded ? "?" : follows ? kernel->index_name[reach.cell_axis] : "");
    if (!reach.bounded)
        return;
    if (follows && reach.times > 1)
        text_add(text, "*%d", reach.times);
    if (follows && reach.over > 1)
        text_add(text, "/%d", reach.over);
    if (!follows || reach.low || reach.high)
        text_add(text, follows ? "%+d" : "%d", reach.low);
    if (reach.high != reach.low)
        text_add(text, follows ? "..%+d" : "..%d", reach.high);
    text_add(text, "%s", reach.wraps ? " wrap" : "");
}

static void print_step(Printer *printer, const Step *step) {
    static const char *const roles[] = {"", "patch ", "probe ", "before ", "after "};
    Text *text = printer->text;
    const Binding *binding = step->binding;
    text_add(text, "  %s%s", roles[step->role], step_name(step));
    if (binding)
        text_add(text, " over %s",
                 shape_text(text->arena, binding->domain.high, binding->kernel->rank));
    text_add(text, ", line %d\n", place_position(step->place).line);
    for (int slot = 0; slot < step->count; slot++) {
        text_add(text, "    %s ", slot < step->input_count ? "reads " : "writes");
        print_value(printer, step->values[slot]);
        bool is_indexed =
            binding && step->values[slot]->rank && binding->slots[slot].array->kind != ARRAY_OUTPUT;
        for (int axis = 0; is_indexed && axis < step->values[slot]->rank; axis++) {
            text_add(text, "%s", axis ? ", " : " at [");
            print_reach(text, binding->kernel, binding->slots[slot].reach[axis]);
        }
        text_add(text, "%s\n", is_indexed ? "]" : "");
    }
}

/* Whether the same call has come often enough before this step. */
static bool is_repeat(const Graph *graph, int index) {
    const Step *step = &graph->steps.items[index];
    int count = 0;
    for (const Step *other = graph->steps.items; other < step; other++)
        count += other->place.offset == step->place.offset && other->kind == step->kind &&
                 values_are_alike(other->values[other->count - 1], step->values[step->count - 1]);
    return count >= PRINTED_ROUNDS;
}

static void print_group(Printer *printer, const Graph *graph, const Group *group) {
    Text *text = printer->text;
    int skipped = 0;
    text_add(text, "group of %d step%s\n", group->end - group->first,
             group->end - group->first > 1 ? "s" : "");
    for (int index = group->first; index < group->end; index++) {
        if (is_repeat(graph, index))
            skipped++;
        else
            print_step(printer, &graph->steps.items[index]);
    }
    if (skipped)
        text_add(text, "  and %d more like those\n", skipped);
    const Obstacle *obstacle = &group->ended_by;
    if (group->end == graph->steps.count)
        return;
    text_add(text, "  ended at line %d: %s", place_position(obstacle->place).line,
             obstacle->reason);
    text_add(text, obstacle->name ? " '%s'\n" : "%s\n", obstacle->name ? obstacle->name : "");
}

void print_graph(Text *text, const Graph *graph) {
    Printer printer = {.text = text};
    int skipped = 0;
    if (!graph->groups.count)
        print_group(&printer, graph, &(Group){.end = graph->steps.count});
    FOR_EACH (group, graph->groups) {
        if (is_repeat(graph, group->first) && is_repeat(graph, group->end - 1))
            skipped++;
        else
            print_group(&printer, graph, group);
    }
    if (skipped)
        text_add(text, "and %d more groups like those\n", skipped);
}
