#include "diagnose/run_counts.h"

#include "base/memory.h"
#include "diagnose/locality.h"
#include "ir/idioms/rewrite.h"
#include "ir/tally.h"

static const Counted *find_counted(const RunCounts *run_counts, const Function *kernel) {
    FOR_EACH (counted, run_counts->kernels)
        if (counted->kernel == kernel)
            return counted;
    return NULL;
}

static Tally **new_tallies(Arena *arena, const Processor *processor) {
    int64_t lines = 1;
    while (2 * lines * CACHE_LINE <= processor->cache[1])
        lines *= 2;
    Tally **tallies = NEW_ARRAY(arena, Tally *, processor->threads);
    for (int worker = 0; worker < processor->threads; worker++) {
        tallies[worker] = NEW(arena, Tally);
        *tallies[worker] =
            (Tally){NEW_ARRAY(arena, uint64_t, lines), .line_mask = (uint64_t)lines - 1};
    }
    return tallies;
}

void run_counts_prepare(RunCounts *run_counts, StepList steps) {
    Arena *arena = run_counts->costs->arena;
    if (!run_counts->tallies)
        run_counts->tallies = new_tallies(arena, &run_counts->costs->processor);
    FOR_EACH (step, steps) {
        if (!step->binding || find_counted(run_counts, step->binding->kernel))
            continue;
        Forms forms = forms_of(step->binding->kernel);
        for (int i = 0; i < forms.count; i++) {
            Counted counted = {forms.of[i], account_of(run_counts->costs, step),
                               .analysis = analyse_kernel(arena, forms.of[i])};
            /* A gap keeps the workers off each other's cache lines. */
            counted.row = counted.analysis.origins.nodes.count + CACHE_LINE / (int)sizeof(int64_t);
            counted.counts = NEW_ARRAY(arena, NodeCounts,
                                       (int64_t)counted.row * run_counts->costs->processor.threads);
            for (int at = 0; at < counted.row * run_counts->costs->processor.threads; at++)
                counted.counts[at].tally = run_counts->tallies[at / counted.row];
            counted.makes_results = i == 0 || forms.of[i] == step->binding->kernel->rewrite->finish;
            if (i == 0)
                counted.account->nodes = counted.counts;
            PUSH(arena, run_counts->kernels, counted);
        }
    }
}

NodeCounts *run_counts_row(void *run_counts, int worker, const Function *kernel) {
    const Counted *counted = find_counted(run_counts, kernel);
    return counted->counts + (ptrdiff_t)worker * counted->row;
}

static void enter_node(const Counted *counted, const Node *node, NodeCounts counts) {
    Measures *measures = &counted->account->measures;
    measures->lanes_active += (double)counts.lanes;
    measures->vectors += (double)counts.vectors;
    measures->operations += (double)counts.lanes * operations_of(&counted->analysis, node);
    measures->collisions += (double)counts.collisions;
    measures->misses += counts.misses && lands_anywhere(&counted->analysis.origins, node)
                            ? (double)counts.misses
                            : 0;
    measures->writes += is_write(node) && counted->makes_results ? (double)counts.lanes : 0;
    /* A rewrite's tables come after the kernel's own arrays, and are no reads of the user's. */
    if (!is_read(node) || node->array->slot >= counted->account->kernel->input_count)
        return;
    measures->reads += (double)counts.lanes;
    measures->gathers += counts.lines ? (double)counts.vectors : 0;
    measures->lines += (double)counts.lines;
}

void run_counts_close(const RunCounts *run_counts) {
    FOR_EACH (counted, run_counts->kernels) {
        const NodeList *nodes = &counted->analysis.origins.nodes;
        for (int at = 0; at < nodes->count; at++) {
            NodeCounts *sum = &counted->counts[at];
            for (int worker = 1; worker < run_counts->costs->processor.threads; worker++) {
                const NodeCounts *more = sum + (ptrdiff_t)worker * counted->row;
                *sum = (NodeCounts){sum->vectors + more->vectors, sum->lanes + more->lanes,
                                    sum->lines + more->lines, sum->misses + more->misses,
                                    .collisions = sum->collisions + more->collisions};
            }
            enter_node(counted, nodes->items[at], *sum);
        }
    }
    FOR_EACH (each, run_counts->costs->accounts) {
        Account *account = *each;
        if (account->kernel)
            continue;
        account->measures.reads = account->work.reads;
        account->measures.writes = account->work.cells;
        account->measures.operations = account->work.operations;
    }
}
