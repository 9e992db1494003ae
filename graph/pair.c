/* The pair pass interleaves two tables that a loop reads at the same scattered indices, as a
 * Fourier sum does its cosines and sines. One gather of 64 bits then serves both, with half the
 * loads and half the cache lines. */
#include "graph/cost.h"
#include "graph/pass.h"
#include "ir/prepare.h"
#include "ir/rebuild.h"
#include "simd/lanes.h"

enum {
    LONGEST_IN_REGISTERS = 32, /* a table that is looked up without a gather */
    WORK_FOR_ELEMENT = 1024    /* of the step, that repays copying one */
};
static const uint64_t PASS = LK_LAYOUT | UINT64_C(1) << 32;

/* ---- Kernels ---- */

/* The facts are the two slots. */
typedef struct Pairing {
    const signed char *slots;
    Arena *scratch;
    NodeList loads[2];
} Pairing;

static int half_read_by(const Pairing *pairing, const Node *node) {
    for (int half = 0; half < 2; half++)
        if (node->op == OP_LOAD && node->array->slot == pairing->slots[half])
            return half;
    return -1;
}

static void note_load(Node *node, void *context) {
    Pairing *pairing = context;
    int half = half_read_by(pairing, node);
    if (half >= 0)
        PUSH(pairing->scratch, pairing->loads[half], node);
}

static void note_loop(Node *node, void *has_loop) {
    *(bool *)has_loop |= op_is(node->op, REPEATS);
}

/* Whether every read of one table is a gather, and has its like from the other. */
static bool are_gathered_alike(Pairing *pairing, const Function *kernel) {
    function_visit(kernel, note_load, pairing);
    Lanes lanes = find_lanes(pairing->scratch, kernel);
    bool are = pairing->loads[0].count && pairing->loads[0].count == pairing->loads[1].count;
    for (int i = 0; are && i < pairing->loads[0].count; i++) {
        const Node *first = pairing->loads[0].items[i], *second = pairing->loads[1].items[i];
        are = first->arguments[0] == second->arguments[0] &&
              first->boundary[0] == second->boundary[0] && first->boundary[0] != BOUNDARY_FILL &&
              classify_access(&lanes, first).kind == ACCESS_GATHER;
    }
    return are;
}

static Node *read_half(void *context, Builder *builder, const Node *old, Node *model) {
    const Pairing *pairing = context;
    int half = half_read_by(pairing, old);
    if (half < 0)
        return NULL;
    Node load = *model;
    load.type = LK_U64;
    load.array = builder->function->arrays.items[pairing->slots[0]];
    Node *bits = build_with(builder, OP_SHR, build(builder, load), INT64_C(32) * half);
    return build_bitcast(builder, LK_F32, build_cast(builder, LK_U32, bits));
}

/* Both slots take the pairs, and only the first is read. */
static Function *with_pairs(Arena *arena, Arena *scratch, const Derivation *derivation) {
    Pairing pairing = {derivation->facts, .scratch = scratch};
    if (!are_gathered_alike(&pairing, derivation->kernels[0]))
        return NULL;
    Function *kernel = duplicate(scratch, derivation->kernels[0]);
    FOR_EACH (port, kernel->parameters)
        if (port->rank &&
            (port->array->slot == pairing.slots[0] || port->array->slot == pairing.slots[1]))
            port->type = port->array->type = LK_U64;
    return prepare_derived(arena, scratch, rebuild(scratch, kernel, read_half, &pairing));
}

/* The one fact is the math mode. */
static Function *interleaving(Arena *arena, Arena *scratch, const Derivation *derivation) {
    Builder builder = builder_new(scratch, "pair", NOWHERE, true, (lk_math)derivation->facts[0]);
    Function *kernel = builder.function;
    Array model = {ARRAY_PARAMETER, .name = "table", .type = LK_F32, .rank = 1}, *tables[2];
    for (int half = 0; half < 2; half++)
        tables[half] = build_port_like(&builder, &model);
    model.kind = ARRAY_OUTPUT;
    model.type = LK_U64;
    Array *pairs = build_port_like(&builder, &model);
    kernel->is_built_in = true;
    kernel->rank = 1;
    kernel->index_name[0] = unnamed_index(0);
    kernel->domain[0] = pairs->extent[0] = tables[1]->extent[0] = tables[0]->extent[0] =
        build_extent(&builder, tables[0], 0);
    Node *index = build_index(&builder, 0), *halves[2];
    for (int half = 0; half < 2; half++) {
        Node *bits = build_bitcast(&builder, LK_U32, build_load(&builder, tables[half], &index));
        halves[half] =
            build_with(&builder, OP_SHL, build_cast(&builder, LK_U64, bits), INT64_C(32) * half);
    }
    Node *pair = build_binary(&builder, OP_OR, halves[0], halves[1]);
    build(&builder, (Node){OP_OUTPUT, LK_U64, ARGUMENTS(pair), .array = pairs});
    return prepare_derived(arena, scratch, kernel);
}

/* ---- Steps ---- */

static bool is_table(const Optimiser *optimiser, const Step *step, int slot) {
    const Slot *own = &step->binding->slots[slot];
    bool repays = own->extent[0] > LONGEST_IN_REGISTERS &&
                  step_work(step) >= WORK_FOR_ELEMENT * (double)own->extent[0];
    return slot <= INT8_MAX && own->array->rank == 1 && own->array->type == LK_F32 &&
           !own->array->map[0].low && (repays || optimiser->target.forced & LK_LAYOUT);
}

/* Adds the step that makes the pairs, and has `step` read them. */
static bool pair_slots(Optimiser *optimiser, StepList *steps, Step *step, int first, int second) {
    Arena *arena = optimiser->graph->arena;
    Derivation reading = {{step->binding->kernel}, PASS, {(signed char)first, (signed char)second}};
    Derivation making = {.pass = PASS, .facts = {(signed char)optimiser->graph->math}};
    const Binding *binding =
        bind_derived(optimiser, &reading, with_pairs, step->binding, NULL, step->values);
    Value pairs = value_new(LK_U64, 1, step->values[first]->extent);
    Value *values[] = {step->values[first], step->values[second], NULL};
    const Binding *made =
        binding ? bind_derived(optimiser, &making, interleaving, NULL, NULL, values) : NULL;
    if (!made)
        return false;
    values[2] = arena_copy(arena, &pairs, sizeof pairs);
    PUSH(arena, *steps,
         (Step){STEP_KERNEL, step->place, made, .input_count = 2, .count = 3,
                .values = (Value **)arena_copy(arena, (const void *)values, sizeof values),
                .source = step->source, .is_added = true});
    step->binding = binding;
    step->values = (Value **)arena_copy(arena, (const void *)step->values,
                                        sizeof(Value *) * (size_t)step->count);
    step->values[first] = step->values[second] = values[2];
    return true;
}

/* A collector may start as a table, so kernels that have one are left alone. */
static bool pair_step(Optimiser *optimiser, StepList *steps, Step *step) {
    for (int second = 1; second < step->input_count; second++)
        for (int first = 0; first < second && is_table(optimiser, step, second); first++) {
            if (!is_table(optimiser, step, first) || kernel_scatters(step->binding->kernel) ||
                step->values[first]->extent[0] != step->values[second]->extent[0])
                continue;
            bool has_loop = false;
            function_visit(step->binding->kernel, note_loop, &has_loop);
            if (has_loop && pair_slots(optimiser, steps, step, first, second))
                return true;
        }
    return false;
}

StepList pair_tables(Optimiser *optimiser) {
    Graph *graph = optimiser->graph;
    StepList steps = {0};
    if (!optimiser->target.shares_memory) /* a GPU may have no 64-bit words */
        return graph->steps;
    FOR_EACH (step, graph->steps) {
        if (pass_applies(optimiser, LK_LAYOUT, step) && !step->part && !step->thin &&
            pair_step(optimiser, &steps, step))
            graph->applied |= LK_LAYOUT;
        PUSH(graph->arena, steps, *step);
    }
    return steps;
}
