/* When a rewrite pays, and the steps that stand in for its kernel's. */
#include "backends/cpu/rewrites.h"

#include <string.h>

#include "base/numbers.h"

/* With fewer cells on the axis, or fewer rounds, whole vectors of cells do as well by themselves.
 */
enum { FEWEST_BINS = 8, FEWEST_COLUMN_CELLS = 256, FEWEST_PREFIXES = 128, FEWEST_SLOTS = 1024 };
enum { FEWEST_ROUNDS = 64 };

/* About how many rounds each line of a fold runs, going by the shapes. */
static int64_t guess_line_rounds(const Step *step) {
    const Binding *binding = step->binding;
    int64_t elements = 0;
    for (int slot = 0; slot < step->input_count; slot++)
        elements = most(elements, value_elements(step->values[slot]));
    const Rewrite *rewrite = binding->kernel->rewrite;
    return most(elements / (binding->cells / rewrite_line(rewrite, &binding->domain)),
                rewrite->shared_slot < 0 ? 0 : value_elements(step->values[rewrite->shared_slot]));
}

bool is_rewritten(const Executor *executor, const Step *step) {
    const Rewrite *rewrite = step->binding ? step->binding->kernel->rewrite : NULL;
    if (!rewrite || rewrite->obstacle || !is_enabled(executor, LK_REWRITES) ||
        !step->binding->cells || step->part ||
        rewrite_line(rewrite, &step->binding->domain) > INT32_MAX)
        return false;
    int64_t fewest = rewrite->kind == SEARCH_PER_SLOT   ? FEWEST_SLOTS
                     : rewrite->walks_columns           ? FEWEST_COLUMN_CELLS
                     : rewrite->kind == PREFIX_PER_CELL ? FEWEST_PREFIXES
                                                        : FEWEST_BINS;
    /* A grain that is given says that even the smallest work is worth the trouble. */
    return executor->options.grain ||
           (rewrite_line(rewrite, &step->binding->domain) >= fewest &&
            (!rewrite->terms || guess_line_rounds(step) >= FEWEST_ROUNDS));
}

/* A call of a derived kernel over `domain`, with the step's inputs and room for its other values.
 */
static Step *derive_step(Executor *executor, const Step *step, const Function *kernel, Box domain) {
    Arena *arena = &executor->arena;
    Binding *binding = arena_copy(arena, step->binding, sizeof *binding);
    binding->kernel = kernel;
    binding->domain = domain;
    binding->cells = box_cells(&domain, kernel->rank);
    binding->slots = NEW_ARRAY(arena, Slot, kernel->slot_count);
    Step *derived = NEW(arena, Step);
    *derived = (Step){STEP_KERNEL,
                      step->place,
                      binding,
                      .input_count = kernel->input_count,
                      .count = kernel->slot_count,
                      .values = NEW_ARRAY(arena, Value *, kernel->slot_count),
                      .source = step->source};
    for (int slot = 0; slot < step->input_count; slot++)
        derived->values[slot] = step->values[slot];
    return derived;
}

/* Reaches stay unbounded, so that nothing is overwritten in place. */
static void fill_slots(const Step *derived) {
    FOR_EACH (array, derived->binding->kernel->arrays) {
        if ((*array)->slot < 0)
            continue;
        Slot *slot = &derived->binding->slots[(*array)->slot];
        slot->array = *array;
        memcpy(slot->extent, derived->values[(*array)->slot]->extent, sizeof slot->extent);
    }
}

static Step *start_step(Executor *executor, const Step *step, int index) {
    const Rewrite *rewrite = step->binding->kernel->rewrite;
    Box domain = step->binding->domain;
    if (rewrite->kind == SEARCH_PER_SLOT)
        domain.high[rewrite->axis] = ceiling_divide(domain.high[rewrite->axis], SEARCH_BLOCK);
    Step *start = derive_step(executor, step, rewrite->start, domain);
    FOR_EACH (port, rewrite->start->results) {
        Value *table = start->values[port->array->slot] = NEW(&executor->arena, Value);
        *table = value_new(port->type, port->rank, domain.high);
        table->holders = 1;
        table->first_step = index;
    }
    fill_slots(start);
    return start;
}

static Step *finish_step(Executor *executor, const Step *step, Value *const *tables) {
    const Rewrite *rewrite = step->binding->kernel->rewrite;
    Step *finish = derive_step(executor, step, rewrite->finish, step->binding->domain);
    for (int i = 0; i < rewrite->table_count; i++)
        finish->values[step->input_count + i] = tables[i];
    for (int slot = step->input_count; slot < step->count; slot++)
        finish->values[slot + rewrite->table_count] = step->values[slot];
    fill_slots(finish);
    return finish;
}

void schedule_rewritten(Executor *executor, const Step *step, int index) {
    uses(executor, LK_REWRITES, true);
    const Step *start = start_step(executor, step, index);
    Value *const *tables = start->values + start->input_count;
    schedule_kernel(executor, start, index);
    if (step->binding->kernel->rewrite->terms)
        schedule_folds(executor, step, tables, guess_line_rounds(step));
    schedule_kernel(executor, finish_step(executor, step, tables), index);
    for (int i = 0; i < start->count - start->input_count; i++)
        drop_value(&executor->backend, tables[i]);
}
