#include "graph/passes.h"

#include "graph/cost.h"
#include "graph/group.h"
#include "graph/pass.h"
#include "graph/verify.h"

static const struct {
    lk_optimisation bit;
    const char *name;
    GraphPass *run;
} PASSES[] = {
    {LK_SPECIALISE, "offsets", embed_offsets}, {LK_SPECIALISE, "settings", unpack_settings},
    {LK_LAYOUT, "slices", forward_slices},     {LK_LAYOUT, "stacks", use_stacks},
    {LK_LAYOUT, "views", find_views},          {LK_SPECIALISE, "specialise", specialise_steps},
    {LK_INVERT, "pull", pull_pushes},          {LK_INVERT, "gather", gather_steps},
    {LK_UNROLL, "unroll", unroll_steps},       {LK_SPECIALISE, "periodic", drop_periodic_faces},
    {LK_INVERT, "invert", invert_steps},       {LK_INLINE, "ghosts", forward_ghosts},
    {LK_INLINE, "lines", merge_lines},         {LK_INLINE, "inline", inline_steps},
    {LK_LAYOUT, "pair", pair_tables},          {LK_LAYOUT, "layout", lay_out_values},
};

/* A value that an earlier graph stored in planes needs `layout` whatever the options. */
static unsigned find_needed_passes(const Optimiser *optimiser) {
    unsigned needed = optimiser->target.forced;
    int worth_merging = 0;
    FOR_EACH (step, optimiser->graph->steps) {
        worth_merging += repays_merging(step);
        needed |= step->binding && repays_new_kernel(step) ? optimiser->target.allowed : 0;
        for (int slot = 0; slot < step->input_count; slot++)
            needed |= step->values[slot]->planes ? LK_LAYOUT : 0;
    }
    return (needed | (worth_merging > 1 ? optimiser->target.allowed & LK_INLINE : 0)) &
           GRAPH_PASSES;
}

void optimise_graph(Graph *graph, GraphTarget target, DerivedKernels *kernels) {
    Optimiser optimiser = {graph, target, .kernels = kernels};
    unsigned needed = find_needed_passes(&optimiser);
    if (needed) {
        graph->steps.capacity = graph->steps.count;
        graph->steps.items =
            arena_copy(graph->arena, graph->steps.items, sizeof(Step) * (size_t)graph->steps.count);
    }
    for (int i = 0; needed && i < COUNT_OF(PASSES); i++) {
        if (!(needed & PASSES[i].bit))
            continue;
        graph->steps = PASSES[i].run(&optimiser);
        if (graph->applied)
            link_steps(graph->steps);
        if (target.forced)
            verify_graph(graph, PASSES[i].name);
    }
    find_groups(graph, target.forced & LK_TIME_TILING, target.coarsens);
    if (target.forced)
        verify_graph(graph, "group");
}
