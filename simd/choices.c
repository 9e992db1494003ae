#include "simd/choices.h"

#include "ir/build_affine.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"
#include "simd/lanes.h"

enum { MOST_CHOICES = 4, MOST_SPLIT_READS = 32 };

typedef struct Indices {
    Affine on[MAX_RANK];
    int rank;
    const Node *supposed[MOST_CHOICES]; /* the conditions on the way here */
    bool holds[MOST_CHOICES];
    int depth;
} Indices;

typedef struct Splitter {
    bool *splits; /* by old id */
    int count;
    Lanes lanes;
} Splitter;

static Indices indices_of(const Node *load) {
    Indices indices = {.rank = load->array->rank};
    for (int axis = 0; axis < indices.rank; axis++)
        indices.on[axis] = affine_of(load->arguments[axis]);
    return indices;
}

/* The condition of the first choice among the terms, or null. */
static Node *first_condition(const Indices *indices) {
    for (int axis = 0; axis < indices->rank; axis++) {
        for (int i = 0; i < indices->on[axis].count; i++) {
            const Node *term = indices->on[axis].terms[i].value;
            if (term->op == OP_SELECT && !term->invariant)
                return term->arguments[0];
        }
    }
    return NULL;
}

/* The side that a term takes under what is supposed, or null. */
static Node *side_taken(const Indices *indices, const Node *term) {
    for (int i = 0; i < indices->depth && term->op == OP_SELECT; i++)
        if (term->arguments[0] == indices->supposed[i])
            return term->arguments[indices->holds[i] ? 1 : 2];
    return NULL;
}

/* Returns false if there are too many conditions, or a form grows too large. */
static bool suppose(Indices *indices, const Node *condition, bool holds) {
    if (indices->depth == MOST_CHOICES)
        return false;
    indices->supposed[indices->depth] = condition;
    indices->holds[indices->depth++] = holds;
    for (int axis = 0; axis < indices->rank; axis++) {
        Affine *form = &indices->on[axis];
        for (int i = 0; i < form->count; i++) {
            Node *side = side_taken(indices, form->terms[i].value);
            if (!side)
                continue;
            Affine taken = affine_of(side);
            int64_t factor = form->terms[i].factor;
            form->terms[i] = form->terms[--form->count];
            if (!affine_add(form, factor, &taken))
                return false;
            i = -1; /* the side may hold choices of its own */
        }
    }
    return true;
}

/* Whether one vector load reads them, forwards or backwards. */
static bool is_one_load(const Lanes *lanes, const Indices *indices) {
    for (int axis = 0; axis < indices->rank; axis++) {
        const Affine *form = &indices->on[axis];
        int64_t step = 0;
        for (int i = 0; i < form->count; i++) {
            Lane lane = lanes->of[form->terms[i].value->id];
            if (lane.varying)
                return false;
            step += lane.step * form->terms[i].factor;
        }
        if (step && (axis < indices->rank - 1 || (step != 1 && step != -1)))
            return false;
    }
    return true;
}

/* The loads that a read would become, or more than `most` if that is too many or leaves a gather.
 */
static int count_loads(const Lanes *lanes, const Indices *indices, int most) {
    const Node *condition = first_condition(indices);
    if (!condition || most < 2)
        return !condition && is_one_load(lanes, indices) ? 1 : MOST_CHOICES + 1;
    Indices taken = *indices, other = *indices;
    if (!suppose(&taken, condition, true) || !suppose(&other, condition, false))
        return MOST_CHOICES + 1;
    int count = count_loads(lanes, &taken, most - 1);
    return count + count_loads(lanes, &other, most - count);
}

static void look(Node *node, void *context) {
    Splitter *state = context;
    if (node->op != OP_LOAD || node->array->kind != ARRAY_PARAMETER ||
        classify_access(&state->lanes, node).kind != ACCESS_GATHER ||
        state->count == MOST_SPLIT_READS)
        return;
    Indices indices = indices_of(node);
    state->splits[node->id] = count_loads(&state->lanes, &indices, MOST_CHOICES) <= MOST_CHOICES;
    state->count += state->splits[node->id];
}

static void read_into(Builder *builder, Node *variable, const Node *load, const Indices *indices) {
    Node *condition = first_condition(indices);
    Indices taken = *indices, other = *indices;
    if (condition && suppose(&taken, condition, true) && suppose(&other, condition, false)) {
        Node *branch = build_begin(builder, (Node){OP_IF, ARGUMENTS(condition)});
        read_into(builder, variable, load, &taken);
        build_otherwise(builder, branch);
        read_into(builder, variable, load, &other);
        build_end(builder, branch);
        return;
    }
    Node *arguments[2 * MAX_RANK], model = *load;
    for (int i = 0; i < load->count; i++)
        arguments[i] =
            i < indices->rank ? affine_build_index(builder, &indices->on[i]) : load->arguments[i];
    model.arguments = arguments;
    build_set(builder, variable, build(builder, model));
}

static Node *split(void *context, Builder *builder, const Node *old, Node *model) {
    if (!((Splitter *)context)->splits[old->id])
        return NULL;
    Node *variable = build_variable(builder, model->array->name, model->type, NULL);
    Indices indices = indices_of(model);
    read_into(builder, variable, model, &indices);
    return build_get(builder, variable);
}

Function *split_choices(Arena *arena, Function *kernel) {
    Splitter state = {NEW_ARRAY(arena, bool, kernel->node_count),
                      .lanes = find_lanes(arena, kernel)};
    block_visit(&kernel->body, look, &state);
    return state.count ? simplify(arena, rebuild(arena, kernel, split, &state)) : kernel;
}
