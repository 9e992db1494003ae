#include "diagnose/census.h"

#include "base/memory.h"
#include "ir/idioms/rewrite.h"

static const Counted *find_counted(const Census *census, const Function *kernel) {
    FOR_EACH (counted, census->kernels)
        if (counted->kernel == kernel)
            return counted;
    return NULL;
}

void census_prepare(Census *census, StepList steps) {
    Arena *arena = census->ledger->arena;
    FOR_EACH (step, steps) {
        if (!step->binding || find_counted(census, step->binding->kernel))
            continue;
        Forms forms = forms_of(step->binding->kernel);
        for (int i = 0; i < forms.count; i++) {
            Counted counted = {forms.of[i], ledger_account(census->ledger, step),
                               .anatomy = anatomy_of(arena, forms.of[i])};
            /* A gap keeps the workers off each other's cache lines. */
            counted.row = counted.anatomy.origins.nodes.count + CACHE_LINE / (int)sizeof(int64_t);
            counted.counts = NEW_ARRAY(arena, NodeCounts,
                                       (int64_t)counted.row * census->ledger->hardware.threads);
            PUSH(arena, census->kernels, counted);
        }
    }
}

NodeCounts *census_counts(void *census, int worker, const Function *kernel) {
    const Counted *counted = find_counted(census, kernel);
    return counted->counts + (ptrdiff_t)worker * counted->row;
}

static void enter_node(const Counted *counted, const Node *node, NodeCounts counts) {
    Measures *measures = &counted->account->measures;
    measures->lanes_active += (double)counts.lanes;
    measures->vectors += (double)counts.vectors;
    measures->operations += (double)counts.lanes * operations_of(&counted->anatomy, node);
    /* A rewrite's tables come after the kernel's own arrays, and are no reads of the user's. */
    if (!is_read(node) || node->array->slot >= counted->account->kernel->input_count)
        return;
    measures->reads += (double)counts.lanes;
    measures->gathers += counts.lines ? (double)counts.vectors : 0;
    measures->lines += (double)counts.lines;
}

void census_close(const Census *census) {
    FOR_EACH (counted, census->kernels) {
        const NodeList *nodes = &counted->anatomy.origins.nodes;
        for (int worker = 0; worker < census->ledger->hardware.threads; worker++)
            for (int at = 0; at < nodes->count; at++)
                enter_node(counted, nodes->items[at],
                           counted->counts[(ptrdiff_t)worker * counted->row + at]);
    }
    FOR_EACH (each, census->ledger->accounts) {
        Account *account = *each;
        if (account->kernel)
            continue;
        account->measures.reads = account->work.reads;
        account->measures.operations = account->work.operations;
    }
}
