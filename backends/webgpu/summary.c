#include "backends/webgpu/summary.h"

#include "backends/webgpu/wgsl/shape.h"
#include "backends/webgpu/wgsl/size.h"
#include "backends/webgpu/wgsl/variation.h"
#include "graph/cost.h"
#include "ir/work.h"
#include "simd/regions.h"

static void note_output(Node *node, void *found) {
    *(bool *)found |= node->op == OP_OUTPUT;
}

static bool has_outputs_apart(const Node *node, const uint8_t *variation) {
    bool has = false;
    for (int i = 1; node->op == OP_OUTPUT && i < node->count; i++)
        has |= variation[node->arguments[i]->id] != 0;
    if (variation[node->id]) {
        block_visit(&node->body, note_output, &has);
        block_visit(&node->otherwise, note_output, &has);
    }
    return has;
}

static void summarise(Summary *summary, const uint8_t *variation, const Block *block,
                      bool is_in_loop) {
    FOR_EACH_NODE (node, *block) {
        bool repeats = op_is(node->op, REPEATS);
        summary->has_loops |= repeats;
        summary->has_divergent_loops |= repeats && variation[node->id];
        summary->has_divergent_outputs |= has_outputs_apart(node, variation);
        summary->emits += node->op == OP_EMIT;
        summary->has_locals |= node->op == OP_LOCAL;
        summary->has_tables |= node->op == OP_LOAD && node->array->kind == ARRAY_TABLE;
        if (node->op == OP_LOAD && is_in_loop && variation[node->id] != BY_CELL)
            summary->shared_loads |= variation[node->id];
        summarise(summary, variation, &node->body, is_in_loop || repeats);
        summarise(summary, variation, &node->otherwise, is_in_loop);
    }
}

/* Rows are taken to lie along the last axis but one, as they do in a kernel with loops. */
static Summary *find_summary(Launcher *launcher, const Function *kernel) {
    void **known =
        launcher_cached(launcher, (const void *)summarise, (const void *)&kernel, sizeof(void *));
    if (!*known) {
        Arena *scratch = &launcher->scratch;
        Summary summary = {code_size(&kernel->body), code_accesses(&kernel->body),
                           .late = find_late_limits(scratch, kernel), find_team(scratch, kernel)};
        summarise(&summary, find_variation(scratch, kernel, kernel->rank - 2), &kernel->body,
                  false);
        *known = arena_copy(&launcher->lasting, &summary, sizeof summary);
    }
    return *known;
}

const Summary *summary_of(Launcher *launcher, const Function *kernel) {
    return find_summary(launcher, kernel);
}

uint64_t late_parameters(Launcher *launcher, const Function *kernel) {
    uint32_t bindings = 2; /* the control block, and the buffer of deferred scalars */
    FOR_EACH (array, kernel->arrays)
        bindings += (*array)->kind == ARRAY_COLLECTOR ? TAGS_OF_ARRAY : 1;
    if (bindings > launcher->device->limits.maxStorageBuffersPerShaderStage)
        return 0;
    LateLimits late = summary_of(launcher, kernel)->late;
    return ~(late.shapes | (launcher->backend->queue->computes_wide ? 0 : late.wide));
}

const Function *interior_of(Launcher *launcher, const Function *kernel) {
    Summary *summary = find_summary(launcher, kernel);
    if (!summary->interior) {
        const Function *interior =
            specialise_region(&launcher->lasting, kernel, REGION_INTERIOR, 0);
        summary->late.box = find_late_limits(&launcher->scratch, interior).box;
        summary->interior_work = cell_work(interior, NULL).guessed + gpu_series_work(interior);
        summary->interior = interior;
    }
    return summary->interior;
}

double interior_work(Launcher *launcher, const Function *kernel) {
    interior_of(launcher, kernel);
    return summary_of(launcher, kernel)->interior_work;
}

const Scalar *set_up_interior(Launcher *launcher, const Step *step, const Function *kernel,
                              Margins *margins) {
    const Binding *binding = step->binding;
    const Summary *summary = summary_of(launcher, kernel);
    const Function *interior = summary->interior;
    const Scalar *setup = launcher_setup(launcher, step, interior);
    bool is_unknown = binding->late & summary->late.box;
    for (int axis = 0; axis < interior->rank; axis++) {
        int64_t extent = binding->domain.high[axis];
        int64_t low = is_unknown ? extent : setup[interior->valid_low[axis]->id].whole;
        int64_t high = clamped(setup[interior->valid_high[axis]->id].whole, 0, extent);
        margins->low[axis] = (int32_t)clamped(low, margins->low[axis], extent);
        margins->high[axis] = (int32_t)most(extent - high, margins->high[axis]);
    }
    return setup;
}
