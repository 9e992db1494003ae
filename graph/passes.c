#include "graph/passes.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/cost.h"
#include "graph/group.h"
#include "graph/pass.h"
#include "graph/verify.h"
#include "ir/interpret.h"

enum { REMEMBERED = 64 }; /* bindings */

static const struct {
    lk_optimisation bit;
    const char *name;
    GraphPass *run;
} PASSES[] = {
    {LK_SPECIALISE, "specialise", specialise_steps},
    {LK_UNROLL, "unroll", unroll_steps},
    {LK_INVERT, "invert", invert_steps},
    {LK_INLINE, "inline", inline_steps},
    {LK_LAYOUT, "layout", lay_out_values},
};

GraphTarget graph_target(const lk_run_options *options, unsigned passes) {
    unsigned allowed = (passes | ~(unsigned)GRAPH_PASSES) & ~options->disabled;
    allowed &= allowed & LK_FUSION ? ~0U : ~(unsigned)LK_INLINE;
    allowed &= allowed & LK_INLINE ? ~0U : ~(unsigned)LK_INVERT;
    return (GraphTarget){
        allowed,
        ((unsigned)options->forced | (options->tile_depth > 1 ? LK_TIME_TILING : 0)) & allowed,
        .most_arrays = INT32_MAX};
}

bool pass_applies(const Optimiser *optimiser, lk_optimisation pass, const Step *step) {
    const Binding *binding = step->binding;
    return optimiser->target.allowed & pass && binding && binding->cells &&
           !binding->reads_elements && !binding->kernel->rewrite &&
           (optimiser->target.forced & pass || repays_new_kernel(step));
}

/* ---- Bindings, which the rounds of a loop share as they share the plan's own ---- */

typedef struct Memo {
    const Binding *first, *second, *result;
    Derivation derivation;
} Memo;

static const int64_t *input_extents(Interpreter *interpreter, const Array *array) {
    return ((Value *const *)interpreter->context)[array->slot]->extent;
}

static const Binding *bind(Arena *arena, const Function *kernel, const Binding *first,
                           const Binding *second, Value *const *inputs) {
    static const atomic_int never_stops;
    Scalar *scalars = NEW_ARRAY(arena, Scalar, kernel->scalar_count);
    int own = first ? first->kernel->scalar_count : 0;
    for (int i = 0; i < kernel->scalar_count; i++)
        scalars[i] = i < own ? first->scalars[i] : second->scalars[i - own];
    Launch launch = {.scalars = scalars, .stop = &never_stops};
    Interpreter setup = interpreter_new(arena, kernel, &launch);
    setup.context = (void *)inputs;
    setup.extents_of = input_extents;
    interpret_block(&setup, &kernel->setup);
    Binding *binding = binding_new(arena, kernel, scalars, setup.values);
    binding->late = (first ? first->late : 0) | (second && second->late ? second->late << own : 0);
    return binding;
}

const Binding *bind_derived(Optimiser *optimiser, const Derivation *derivation, Deriver *derive,
                            const Binding *first, const Binding *second, Value *const *inputs) {
    for (int i = optimiser->memos.count; i > most(optimiser->memos.count - REMEMBERED, 0); i--) {
        const Memo *memo = optimiser->memos.items[i - 1];
        if (first && memo->first == first && memo->second == second &&
            memcmp(&memo->derivation, derivation, sizeof *derivation) == 0)
            return memo->result;
    }
    Arena *arena = optimiser->graph->arena;
    const Function *kernel = derived_kernel(optimiser->kernels, arena->error, derivation, derive);
    Memo *memo = NEW(arena, Memo);
    *memo = (Memo){first, second, kernel ? bind(arena, kernel, first, second, inputs) : NULL,
                   *derivation};
    PUSH(arena, optimiser->memos, memo);
    return memo->result;
}

/* ---- The passes in turn ---- */

/* A value that an earlier graph stored in planes needs `layout` whatever the options. */
static unsigned find_needed_passes(const Optimiser *optimiser) {
    unsigned needed = optimiser->target.forced;
    FOR_EACH (step, optimiser->graph->steps) {
        needed |= step->binding && repays_new_kernel(step) ? optimiser->target.allowed : 0;
        for (int slot = 0; slot < step->input_count; slot++)
            needed |= step->values[slot]->planes ? LK_LAYOUT : 0;
    }
    return needed & GRAPH_PASSES;
}

void optimise_graph(Graph *graph, GraphTarget target, DerivedKernels *kernels) {
    Optimiser optimiser = {graph, target, .kernels = kernels};
    unsigned needed = find_needed_passes(&optimiser);
    if (needed) {
        graph->steps.capacity = graph->steps.count;
        graph->steps.items =
            arena_copy(graph->arena, graph->steps.items, sizeof(Step) * (size_t)graph->steps.count);
    }
    for (int i = 0; i < COUNT_OF(PASSES); i++) {
        if (!(needed & PASSES[i].bit))
            continue;
        graph->steps = PASSES[i].run(&optimiser);
        if (graph->applied & PASSES[i].bit)
            link_steps(graph->steps);
        if (target.forced)
            verify_graph(graph, PASSES[i].name);
    }
    find_groups(graph, target.forced & LK_TIME_TILING);
    if (target.forced)
        verify_graph(graph, "group");
}
