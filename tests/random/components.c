/* Kernels that read some axes of an array as a local array, and work on that as a whole. */
#include "tests/random/operations.h"

enum { MOST_COMPONENT_AXES = 2, LONGEST_COMPONENT_AXIS = 5 };

typedef struct Components {
    unsigned axes; /* a bit for each */
    int count, domain_rank;
    int order[MODEL_AXES]; /* the domain's axes, and then those */
} Components;

static Components choose_components(Writer *writer, const Model *model) {
    Components chosen = {.domain_rank = model->rank};
    for (int tries = 0; tries < 3; tries++) {
        int axis = between(writer, 0, model->rank - 1);
        if (chosen.axes >> axis & 1 || model->shape[axis] > LONGEST_COMPONENT_AXIS ||
            chosen.count == MOST_COMPONENT_AXES || chosen.domain_rank == 1)
            continue;
        chosen.axes |= 1U << axis;
        chosen.count++;
        chosen.domain_rank--;
    }
    for (int axis = 0, next[2] = {0, chosen.domain_rank}; axis < model->rank; axis++)
        chosen.order[next[chosen.axes >> axis & 1]++] = axis;
    return chosen;
}

/* Of the cell before this one on the axis `shifted`, or of this one. */
static void write_read(Writer *writer, const Components *chosen, int shifted) {
    int given = chosen->domain_rank + chosen->count;
    while (chosen->axes >> (given - 1) & 1 && chance(writer, 70))
        given--;
    for (int axis = 0; axis < given; axis++) {
        SAY(writer, axis ? ", " : "q[");
        SAY(writer, chosen->axes >> axis & 1 ? ".." : axis == shifted ? "i%d - 1" : "i%d", axis);
    }
    SAY(writer, "]");
}

static Model rolled(Arena *arena, Model model, int axis) {
    Model indices = model_zeros(arena, model.rank, model.shape);
    for (int i = 0; i < model_count(&indices); i++)
        indices.elements[i] =
            (i / indices.strides[axis] + model.shape[axis] - 1) % model.shape[axis];
    return model_take(arena, model, axis, indices);
}

/* Writes the output's extents, with the domain's at a random place among them. */
static Model place_domain(Writer *writer, const Components *chosen, Model cells) {
    int before = between(writer, 0, chosen->count), axes[MODEL_AXES] = {0};
    bool shows_domain = before || chance(writer, 30);
    for (int i = 0, axis = 0; i <= chosen->count; i++) {
        int component = chosen->domain_rank + i - (i > before);
        for (int each = 0; i == before && each < chosen->domain_rank; each++)
            axes[axis++] = each;
        if (i == before && !shows_domain)
            continue;
        SAY(writer, i > !shows_domain ? ", " : "[");
        SAY(writer, i == before ? ".." : "%d", i == before ? 0 : cells.shape[component]);
        if (i != before)
            axes[axis++] = component;
    }
    SAY(writer, "]");
    return model_transpose(cells, axes);
}

/* The value of each cell, as an expression of `a` and `b`, whose components are last. */
static Model cell_values(ArrayProgram *program, const Components *chosen, Model a, Model b) {
    Limits *limits = &program->limits;
    int choice = chosen->count ? between(program->writer, 0, program->is_complex ? 3 : 4) : 0;
    Model result = model_combine(limits, choice == 1 || choice == 2 ? times : plus, a, b);
    while (choice >= 2 && result.rank > chosen->domain_rank)
        result = model_reduce(limits, choice == 4 ? greater : plus, result, result.rank - 1);
    const char *texts[] = {"a + b", "b * a", chosen->count == 1 ? "T(dot(a, b))" : "T(sum(a * b))",
                           "T(sum(a + b))", "max(a + b)"};
    result.text = texts[choice];
    return result;
}

Model through_components(ArrayProgram *program, Model model) {
    Writer *writer = program->writer;
    Components chosen = choose_components(writer, &model);
    int shifted = chosen.order[between(writer, 0, chosen.domain_rank - 1)];
    Model result =
        cell_values(program, &chosen, model_transpose(model, chosen.order),
                    model_transpose(rolled(writer->arena, model, shifted), chosen.order));
    const char *name = fresh_name(writer, "cells");
    SAY(writer, "\nkernel %s(q: T", name);
    for (int axis = 0; axis < model.rank; axis++)
        SAY(writer, chosen.axes >> axis & 1 ? "%s%d" : "%se%d", axis ? ", " : "[",
            chosen.axes >> axis & 1 ? model.shape[axis] : axis);
    SAY(writer, "] wrap) -> T");
    if (result.rank > chosen.domain_rank)
        result = place_domain(writer, &chosen, result);
    for (int i = 0; i < chosen.domain_rank; i++)
        SAY(writer, "%si%d: e%d", i ? ", " : " over (", chosen.order[i], chosen.order[i]);
    SAY(writer, ") {\nlet a = ");
    write_read(writer, &chosen, -1);
    SAY(writer, ";\nlet b = ");
    write_read(writer, &chosen, shifted);
    SAY(writer, ";\nreturn %s;\n}", result.text);
    result.text = text_format(writer->arena, "%s(%s)", name, model.text);
    return result;
}
