#include "backends/mpi/transfers.h"

#include <string.h>

#include "backends/mpi/shard.h"
#include "backends/mpi/sweep.h"
#include "graph/footprint.h"
#include "ir/sink.h"
#include "plan/preview.h"

enum {
    MODEST_TABLE_BYTES = 1 << 20, /* copied if anything else in the kernel is larger */
    LARGEST_TABLE_BYTES = 64 << 20,
    FEW_CELLS = 4096,
    MOST_SAMPLING_CELLS = 1 << 20,
    MUCH_SMALLER = 8
};

/* ---- What a kernel's loads look like ---- */

typedef struct Reads {
    const Node *first, *first_indirect; /* indirect: an array gives one of its indices */
    const Node *looping;                /* it goes through rows that no array lists */
} Reads;

/* What a value is computed from. */
enum { FROM_ARRAY = 1 << 0, FROM_LOOP = 1 << 1 };

typedef struct KernelReads {
    const Function *kernel;
    Reads *slots;
    unsigned char *origins; /* by node id */
    bool has_open_loop;
} KernelReads;

static void note_load(KernelReads *found, const Node *load) {
    Reads *reads = &found->slots[load->array->slot];
    if (!reads->first)
        reads->first = load;
    for (int axis = 0; axis < load->array->rank && !reads->first_indirect; axis++)
        if (found->origins[load->arguments[axis]->id] & FROM_ARRAY)
            reads->first_indirect = load;
    if (!reads->looping && found->origins[load->arguments[0]->id] == FROM_LOOP)
        reads->looping = load;
}

static void note_node(Node *node, void *context) {
    KernelReads *found = context;
    unsigned origin = 0;
    bool is_constant = true;
    for (int i = 0; i < node->count; i++) {
        origin |= node->arguments[i] ? found->origins[node->arguments[i]->id] : 0;
        is_constant &= node->arguments[i] && node->arguments[i]->op == OP_CONSTANT;
    }
    if (node->op == OP_LOAD && node->array->kind == ARRAY_PARAMETER) {
        note_load(found, node);
        origin = FROM_ARRAY;
    } else if (node->op == OP_FOR) {
        found->has_open_loop |= origin & FROM_ARRAY;
        origin = is_constant ? 0 : FROM_LOOP;
    } else if (node->op == OP_GET) {
        origin = found->origins[node->target->id] | FROM_LOOP;
    } else if (node->op == OP_LOAD || node->op == OP_STORE) {
        origin = FROM_ARRAY; /* as far as anything here follows a cell's local arrays */
    }
    found->has_open_loop |= node->op == OP_LOOP;
    found->origins[node->op == OP_SET ? node->target->id : node->id] |= origin;
}

static const KernelReads *reads_of(Cluster *cluster, const Function *kernel) {
    FOR_EACH (known, cluster->kernels)
        if ((*known)->kernel == kernel)
            return *known;
    Arena *arena = &cluster->lasting;
    KernelReads *found = NEW(arena, KernelReads);
    *found = (KernelReads){kernel, NEW_ARRAY(arena, Reads, kernel->input_count),
                           .origins = NEW_ARRAY(arena, unsigned char, kernel->node_count)};
    function_visit(kernel, note_node, found);
    PUSH(arena, cluster->kernels, found);
    return found;
}

/* ---- The decision ---- */

static int64_t elements_of(const Slot *slot) {
    return shape_elements(slot->extent, slot->array->rank);
}

static bool fits_every_rank(const Cluster *cluster, const Binding *binding, Type type,
                            int64_t elements) {
    int64_t largest = binding->cells, bytes = elements * type_size(type);
    for (int i = 0; i < binding->kernel->slot_count; i++)
        largest = most(largest, elements_of(&binding->slots[i]));
    return (uint64_t)bytes <= cluster->options.small_bytes ||
           (bytes <= MODEST_TABLE_BYTES && elements < largest) ||
           (bytes <= LARGEST_TABLE_BYTES && elements * MUCH_SMALLER <= largest);
}

static bool has_few_cells(const Binding *binding, const Slot *slot) {
    return binding->cells <= FEW_CELLS || (binding->cells <= MOST_SAMPLING_CELLS &&
                                           binding->cells * MUCH_SMALLER <= elements_of(slot));
}

/* As a mesh's nodes are by its elements. A copy of them all then costs less than their samples. */
static bool is_mostly_sampled(const Binding *binding, const Slot *slot) {
    int64_t samples = binding->cells * count_reads(binding->kernel, slot->array->slot);
    return has_few_cells(binding, slot) && samples > FEW_CELLS &&
           samples * MUCH_SMALLER > elements_of(slot) &&
           elements_of(slot) * type_size(slot->array->type) <= LARGEST_TABLE_BYTES;
}

_Noreturn static void refuse(Cluster *cluster, const Binding *binding, const Slot *slot,
                             const Reads *reads) {
    const Node *load = reads->looping          ? reads->looping
                       : reads->first_indirect ? reads->first_indirect
                                               : reads->first;
    error_throw(cluster->ranks.error, LK_ERROR_UNAVAILABLE, load->place,
                "the plan cannot be split over ranks: kernel '%s' reads '%s' at places that may be "
                "any distance from the cell's own, and with the shape %s it is too large for every "
                "rank to hold",
                binding->kernel->name, slot->array->name,
                shape_text(&cluster->arena, slot->extent, slot->array->rank));
}

/* A replay looks for the first cell that fails. */
bool needs_cell_order(const Cluster *cluster, const Function *kernel) {
    return cluster->backend.replaying || kernel_scatters(kernel);
}

bool has_float_total(const Function *kernel) {
    FOR_EACH (port, kernel->results)
        if (port->rank == 0 && collector_is_float_sum(port->array))
            return true;
    return false;
}

static unsigned axes_of_kernel(const Cluster *cluster, const Binding *binding) {
    const Function *kernel = binding->kernel;
    int last = kernel->rank - 1;
    if (needs_cell_order(cluster, kernel))
        return 1;
    if (last && has_float_total(kernel) && binding->domain.high[last] <= SUM_BLOCK)
        return (1U << last) - 1;
    return axes_that_may_be_cut(kernel->rank, binding->domain.high);
}

static Input classify(Cluster *cluster, const Binding *binding, int index, unsigned may_cut) {
    const Slot *slot = &binding->slots[index];
    Input input = {TRANSFER_TABLE,
                   .follows = may_cut & footprint_follows(&cluster->arena, binding, index)};
    if (fits_every_rank(cluster, binding, slot->array->type, elements_of(slot)) ||
        (!input.follows && is_mostly_sampled(binding, slot)))
        return input;
    Box read = footprint_of(&cluster->arena, binding, index, &binding->domain);
    input.transfer = TRANSFER_BOX;
    input.is_large =
        !fits_every_rank(cluster, binding, slot->array->type, box_cells(&read, slot->array->rank));
    return input;
}

/* No cut divides all of the large inputs. The plan as written has been checked, so a kernel that a
 * pass has made of it is never refused. Nor is a built-in, such as a sort, which has no other form.
 */
static void sample_or_refuse(Cluster *cluster, const Step *step, Transfers *transfers) {
    const Binding *binding = step->binding;
    const KernelReads *reads = reads_of(cluster, binding->kernel);
    bool is_derived =
        as_written(binding->kernel)->is_built_in ||
        (cluster->graph && binding != cluster->graph->sources.items[step->source].binding);
    int refused = -1;
    unsigned axis = 0; /* as a bit: the first that divides any */
    for (int i = 0; i < step->input_count; i++)
        axis |= transfers->inputs[i].is_large ? transfers->inputs[i].follows : 0;
    axis &= -axis;
    for (int i = step->input_count - 1; i >= 0; i--) {
        const Input *input = &transfers->inputs[i];
        if (input->is_large && !(input->follows & axis) &&
            (reads->slots[i].looping || !has_few_cells(binding, &binding->slots[i])))
            refused = i;
    }
    if (refused >= 0 && !is_derived && !cluster->backend.replaying)
        refuse(cluster, binding, &binding->slots[refused], &reads->slots[refused]);
    transfers->samples = refused < 0;
    transfers->can_cut = axis ? axis : transfers->may_cut;
    for (int i = 0; i < step->input_count; i++) {
        Input *input = &transfers->inputs[i];
        if (input->transfer == TRANSFER_BOX && (transfers->samples || !(input->follows & axis)))
            *input = (Input){.transfer = transfers->samples ? TRANSFER_SAMPLES : TRANSFER_TABLE};
    }
}

Transfers transfers_of(Cluster *cluster, const Step *step, const bool *is_split) {
    const Binding *binding = step->binding;
    const KernelReads *reads = reads_of(cluster, binding->kernel);
    unsigned may_cut = axes_of_kernel(cluster, binding), followed = 0;
    Transfers transfers = {NEW_ARRAY(&cluster->arena, Input, step->input_count), may_cut, may_cut,
                           .has_open_loop = reads->has_open_loop};
    for (int i = 0; i < step->input_count; i++) {
        Input *input = &transfers.inputs[i];
        if (!reads->slots[i].first || binding->cells == 0)
            input->transfer = TRANSFER_UNREAD;
        else if (is_split[i])
            *input = classify(cluster, binding, i, may_cut);
        transfers.can_cut &= input->is_large ? input->follows : ~0U;
        followed |= input->follows;
    }
    if (kernel_sweeps(binding->kernel) && (!transfers.can_cut || !sweep_is_divisible(binding))) {
        for (Input *input = transfers.inputs; input < transfers.inputs + step->input_count; input++)
            *input = (Input){.transfer = input->transfer == TRANSFER_BOX ? TRANSFER_TABLE
                                                                         : input->transfer};
        transfers.is_replicated = true;
        return transfers;
    }
    if (!transfers.can_cut)
        sample_or_refuse(cluster, step, &transfers);
    int64_t few = least(FEW_CELLS, (int64_t)(cluster->options.small_bytes / sizeof(float)));
    transfers.is_replicated = transfers.samples || (!followed && binding->cells <= few);
    return transfers;
}

Transfer transfer_with_cuts(const Input *input, unsigned cuts) {
    return input->transfer == TRANSFER_TABLE && input->follows & cuts ? TRANSFER_BOX
                                                                      : input->transfer;
}

/* ---- Before the run ---- */

/* A preview has shapes but not arrays, so one with the shape of an argument that all ranks hold
 * gets the benefit of the doubt. It is asked about again when its step comes. */
static bool may_be_whole(const Cluster *cluster, const Slot *slot) {
    const lk_run *run = cluster->run;
    for (int i = 0; i < run->plan->function->parameters.count; i++) {
        const Argument *argument = &run->arguments[i];
        if (!shard_of_owned(argument->owned) && argument->view.rank == slot->array->rank &&
            argument->view.type == slot->array->type &&
            memcmp(argument->view.shape, slot->extent, sizeof(int64_t) * slot->array->rank) == 0)
            return true;
    }
    return false;
}

static void check_kernel(void *context, const Step *step) {
    Cluster *cluster = context;
    Arena *arena = &cluster->arena;
    const Binding *binding = step->binding;
    const Function *kernel = binding->kernel;
    arena_reset(arena);
    bool is_known = true;
    for (int i = 0; i < kernel->scalar_count; i++)
        is_known &= binding->scalars[i].whole != UNKNOWN_EXTENT ||
                    !(kernel->indexing_scalars >> i % 64 & 1);
    for (int slot = 0; slot < kernel->input_count; slot++)
        for (int axis = 0; axis < MAX_RANK; axis++)
            is_known &= binding->slots[slot].extent[axis] >= 0 && binding->domain.high[axis] >= 0;
    if (!is_known)
        return;
    bool *is_split = NEW_ARRAY(arena, bool, kernel->input_count);
    for (int i = 0; i < kernel->input_count; i++)
        is_split[i] = !may_be_whole(cluster, &binding->slots[i]);
    transfers_of(cluster, step, is_split);
}

void transfers_check_plan(void *context) {
    Cluster *cluster = context;
    lk_run *run = cluster->run;
    cluster->graph = NULL;
    arena_reset(&run->scratch);
    preview_plan(&run->scratch, run->plan->function, run->arguments, check_kernel, cluster);
}
