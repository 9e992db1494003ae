#include "backends/mpi/approach.h"

#include <string.h>

#include "backends/mpi/share.h"
#include "base/numbers.h"
#include "ir/range.h"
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
    const Node *first, *first_far; /* far: its row is not the cell's, plus something */
    const Node *sweeping;          /* it goes through rows that no array lists */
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
    Affine row = affine_of(load->arguments[0]);
    if (!reads->first)
        reads->first = load;
    if (!reads->first_far && (affine_take_index(&row, 0) != 1 || row.count > 0))
        reads->first_far = load;
    if (!reads->sweeping && found->origins[load->arguments[0]->id] == FROM_LOOP)
        reads->sweeping = load;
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

static int64_t bytes_of(const Slot *slot) {
    return elements_of(slot) * type_size(slot->array->type);
}

static bool is_table(const Cluster *cluster, const Binding *binding, const Slot *slot) {
    int64_t largest = binding->cells, elements = elements_of(slot), bytes = bytes_of(slot);
    for (int i = 0; i < binding->kernel->slot_count; i++)
        largest = most(largest, elements_of(&binding->slots[i]));
    return (uint64_t)bytes <= cluster->options.small_bytes ||
           (bytes <= MODEST_TABLE_BYTES && elements < largest) ||
           (bytes <= LARGEST_TABLE_BYTES && elements * MUCH_SMALLER <= largest);
}

static bool is_sparse(const Binding *binding, const Slot *slot) {
    return binding->cells <= FEW_CELLS || (binding->cells <= MOST_SAMPLING_CELLS &&
                                           binding->cells * MUCH_SMALLER <= elements_of(slot));
}

_Noreturn static void refuse(Cluster *cluster, const Binding *binding, const Slot *slot,
                             const Node *load) {
    error_throw(cluster->ranks.error, LK_ERROR_UNAVAILABLE, load->place,
                "the plan cannot be split over ranks: kernel '%s' reads '%s' at rows that may be "
                "any distance from the cell's own, and with the shape %s it is too large for every "
                "rank to hold",
                binding->kernel->name, slot->array->name,
                shape_text(&cluster->arena, slot->extent, slot->array->rank));
}

static Supply supply_of(Cluster *cluster, const Binding *binding, int index, const Reads *reads) {
    const Slot *slot = &binding->slots[index];
    if (binding_stencil(binding, index, 0, 0).bounded)
        return SUPPLY_HALO;
    if (is_table(cluster, binding, slot))
        return SUPPLY_TABLE;
    if (!reads->sweeping && is_sparse(binding, slot))
        return SUPPLY_SAMPLED;
    refuse(cluster, binding, slot,
           reads->sweeping    ? reads->sweeping
           : reads->first_far ? reads->first_far
                              : reads->first);
}

Approach approach_kernel(Cluster *cluster, const Binding *binding, const bool *is_whole) {
    const Function *kernel = binding->kernel;
    const KernelReads *reads = reads_of(cluster, kernel);
    Approach approach = {NEW_ARRAY(&cluster->arena, Input, kernel->input_count),
                         .has_open_loop = reads->has_open_loop};
    bool has_halos = false;
    for (int i = 0; i < kernel->input_count; i++) {
        Input *input = &approach.inputs[i];
        *input = (Input){!reads->slots[i].first || binding->cells == 0 ? SUPPLY_NONE
                         : is_whole[i]                                 ? SUPPLY_WHOLE
                                       : supply_of(cluster, binding, i, &reads->slots[i]),
                         binding_stencil(binding, i, 0, 0)};
        approach.samples |= input->supply == SUPPLY_SAMPLED;
        has_halos |= input->supply == SUPPLY_HALO;
    }
    for (int i = 0; i < kernel->input_count && approach.samples; i++)
        if (approach.inputs[i].supply == SUPPLY_HALO)
            approach.inputs[i].supply =
                is_table(cluster, binding, &binding->slots[i]) ? SUPPLY_TABLE : SUPPLY_SAMPLED;
    int64_t few = least(FEW_CELLS, (int64_t)(cluster->options.small_bytes / sizeof(float)));
    approach.everywhere = approach.samples || (!has_halos && binding->cells <= few);
    return approach;
}

/* ---- Before the run ---- */

/* A preview has shapes but not arrays, so one with the shape of an argument that all ranks hold
 * gets the benefit of the doubt. It is asked about again when its step comes. */
static bool may_be_whole(const Cluster *cluster, const Slot *slot) {
    const lk_run *run = cluster->run;
    for (int i = 0; i < run->plan->function->parameters.count; i++) {
        const Argument *argument = &run->arguments[i];
        if (!share_of_owned(argument->owned) && argument->view.rank == slot->array->rank &&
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
    bool *is_whole = NEW_ARRAY(arena, bool, kernel->input_count);
    for (int i = 0; i < kernel->input_count; i++)
        is_whole[i] = may_be_whole(cluster, &binding->slots[i]);
    approach_kernel(cluster, binding, is_whole);
}

void approach_check_plan(void *context) {
    Cluster *cluster = context;
    lk_run *run = cluster->run;
    arena_reset(&run->scratch);
    preview_plan(&run->scratch, run->plan->function, run->arguments, check_kernel, cluster);
}
